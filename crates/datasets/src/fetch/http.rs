//! One GET request. The client follows redirects, and takes its proxy from the environment.

use std::io::Read;
use std::time::Duration;

use ureq::{Agent, BodyReader};

/// The unit of waiting between attempts.
pub(super) const PAUSE: Duration = Duration::from_millis(500);
const TIMEOUT: Option<Duration> = Some(Duration::from_secs(60));
/// How much of an error response is quoted.
const MAX_ERROR_BYTES: u64 = 500;

pub(super) struct Response {
    /// Where in the file the body starts: where it was asked to, or 0 if the server cannot resume.
    pub start: u64,
    pub body: BodyReader<'static>,
}

impl Response {
    pub fn get(url: &str, from: u64) -> Result<Self, String> {
        let config = Agent::config_builder()
            .user_agent(concat!("ssd/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_resolve(TIMEOUT)
            .timeout_connect(TIMEOUT)
            .timeout_per_read(TIMEOUT)
            .timeout_per_write(TIMEOUT);
        let mut request = config.build().new_agent().get(url);
        if from > 0 {
            request = request.header("Range", format!("bytes={from}-"));
        }
        let (head, body) = request.call().map_err(|error| error.to_string())?.into_parts();
        let (range, body) = (head.headers.get("content-range"), body.into_reader());
        let expected_range = format!("bytes {from}-");
        match head.status.as_u16() {
            200 => Ok(Self { start: 0, body }),
            206 if range.is_some_and(|range| range.as_bytes().starts_with(expected_range.as_bytes())) => {
                Ok(Self { start: from, body })
            }
            206 => Err("the server sent another part of the file than was asked for".into()),
            _ => Err(format!("the server answered {}{}", head.status, read_error_text(body))),
        }
    }
}

/// The start of an error response on one line, after a colon, or nothing if it is empty.
fn read_error_text(body: impl Read) -> String {
    let mut bytes = Vec::new();
    // If the connection fails, the bytes that did arrive are still of use.
    _ = body.take(MAX_ERROR_BYTES).read_to_end(&mut bytes);
    let text = String::from_utf8_lossy(&bytes).replace(char::is_control, " ");
    let words: Vec<_> = text.split_whitespace().collect();
    if words.is_empty() { String::new() } else { format!(": {}", words.join(" ")) }
}
