//! Cuts a stream into records without interpreting them.

use std::io::{self, Read};

use crate::Error;
use crate::lines::{Lines, check_length};

/// The largest record that is read.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// One record's text. [`RawRecord::parse`] does the costly work, and may be called on any thread.
#[derive(Clone, Debug)]
pub struct RawRecord {
    /// Which record of the file this is, from 1.
    pub number: usize,
    /// The line it starts on, from 1.
    pub line: usize,
    /// With LF line ends, and without the `$$$$`.
    pub(super) bytes: Vec<u8>,
    pub(super) oversize: Option<Error>,
}

impl RawRecord {
    /// The size of its text, in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }
}

/// The iterator of [`split`].
pub struct Split<R> {
    lines: Lines<R>,
    number: usize,
    last_size: usize,
    failed: bool,
}

/// The records of an uncompressed SDF or MOL stream. An I/O error ends the iteration.
pub fn split<R: Read>(reader: R) -> Split<R> {
    Split::new(Lines::new(reader))
}

impl<R: Read> Split<R> {
    pub(crate) fn new(lines: Lines<R>) -> Self {
        Self { lines, number: 0, last_size: 0, failed: false }
    }

    fn read(&mut self) -> io::Result<Option<RawRecord>> {
        let mut bytes = Vec::with_capacity(self.last_size);
        let mut line = self.lines.number + 1;
        let mut oversize = None;
        loop {
            let start = bytes.len();
            let more = self.lines.take_into(&mut bytes)?;
            if !more || bytes[start..].trim_ascii() == b"$$$$" {
                bytes.truncate(start);
                if !bytes.trim_ascii().is_empty() || oversize.is_some() {
                    self.number += 1;
                    self.last_size = (start + 64).min(1 << 16);
                    return Ok(Some(RawRecord { number: self.number, line, bytes, oversize }));
                } else if !more {
                    return Ok(None);
                }
                bytes.clear();
                line = self.lines.number + 1;
                continue;
            }
            if let Err(error) = check_length(&bytes[start..]) {
                oversize = Some(error);
            } else if bytes.len() > MAX_RECORD_BYTES {
                oversize = Some(Error::TooLong { what: "record", limit: MAX_RECORD_BYTES });
            }
            if oversize.is_some() { bytes.truncate(start) } else { bytes.push(b'\n') }
        }
    }
}

impl<R: Read> Iterator for Split<R> {
    type Item = io::Result<RawRecord>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.failed {
            return None;
        }
        self.read().inspect_err(|_| self.failed = true).transpose()
    }
}
