//! Numbered lines of bounded length.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::Error;

/// The longest line that is read.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark, with LF, CRLF or CR line ends.
pub(crate) struct Lines<R> {
    reader: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    ahead: VecDeque<Vec<u8>>,
    after_carriage_return: bool,
    /// The number of the line last taken.
    pub(crate) number: usize,
}

impl<R: Read> Lines<R> {
    pub(crate) fn new(reader: R) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader);
        let reader = BufReader::with_capacity(1 << 16, decoded);
        Self { reader, ahead: VecDeque::new(), after_carriage_return: false, number: 0 }
    }

    /// Appends the next line to `out` without its end, or returns false when there is none.
    /// A line over the limit is cut to one byte more than the limit.
    pub(crate) fn take_into(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        let found = match self.ahead.pop_front() {
            Some(line) => {
                out.extend(line);
                true
            }
            None => self.read_into(out)?,
        };
        self.number += usize::from(found);
        Ok(found)
    }

    pub(crate) fn take(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        Ok(self.take_into(&mut line)?.then(|| String::from_utf8_lossy(&line).into_owned()))
    }

    /// The line that comes `skip` lines after the next.
    pub(crate) fn peek(&mut self, skip: usize) -> io::Result<Option<String>> {
        while self.ahead.len() <= skip {
            let mut line = Vec::new();
            if !self.read_into(&mut line)? {
                return Ok(None);
            }
            self.ahead.push_back(line);
        }
        Ok(Some(String::from_utf8_lossy(&self.ahead[skip]).into_owned()))
    }

    /// The bytes of a line that [`peek`](Self::peek) has returned for this `skip`.
    pub(crate) fn get_peeked(&self, skip: usize) -> &[u8] {
        &self.ahead[skip]
    }

    fn read_into(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        let start = out.len();
        loop {
            let buffer = self.reader.fill_buf()?;
            let Some(&first) = buffer.first() else { return Ok(out.len() > start) };
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                self.reader.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.unwrap_or(buffer.len());
            out.extend_from_slice(&buffer[..length.min(start + MAX_LINE_BYTES + 1 - out.len())]);
            self.after_carriage_return = end.is_some_and(|end| buffer[end] == b'\r');
            self.reader.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

/// Refuses a line that [`Lines`] has cut.
pub(crate) fn check_length(line: &[u8]) -> Result<(), Error> {
    if line.len() > MAX_LINE_BYTES {
        Err(Error::TooLong { what: "line", limit: MAX_LINE_BYTES })
    } else {
        Ok(())
    }
}
