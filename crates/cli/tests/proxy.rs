//! `ssd data fetch` and the proxy variables, with a server and a proxy of the test's own on loopback.

mod program;

use program::Scratch;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

/// Answers every request with an error whose text is `name`. It accepts a tunnel, and answers inside it.
fn start_server(name: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().map(Result::unwrap) {
            let mut lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let mut read_head = || lines.by_ref().take_while(|line| !line.is_empty()).collect::<String>();
            if read_head().starts_with("CONNECT") {
                (&stream).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                read_head();
            }
            (&stream).write_all(format!("HTTP/1.1 403 Forbidden\r\n\r\n{name}").as_bytes()).unwrap();
        }
    });
    address
}

#[test]
fn the_proxy_variables_are_honoured() {
    let (server, proxy) = (start_server("the server"), start_server("the proxy") + "/");
    for (variables, expected) in [
        (&[("https_proxy", &proxy[..])][..], "the proxy"),
        (&[("HTTPS_PROXY", &proxy)], "the proxy"),
        (&[("https_proxy", &proxy), ("no_proxy", "localhost, 127.0.0.1")], "the server"),
        (&[], "the server"),
    ] {
        let scratch = Scratch::new();
        let mut command = scratch.command(&format!("data fetch qm9 --server {server}"));
        let output = command.env_clear().envs(variables.iter().copied()).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains(&format!("403 Forbidden: {expected}")), "{variables:?}: {message}");
    }
}
