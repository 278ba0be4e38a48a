//! Bounds-checked reading of binary formats.

use super::Fault;

/// The unread rest of a byte string. Numbers are little-endian.
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Fault> {
        self.0.split_off(..count).ok_or(Fault::Truncated)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let (head, rest) = self.0.split_first_chunk().ok_or(Fault::Truncated)?;
        self.0 = rest;
        Ok(*head)
    }

    pub fn u8(&mut self) -> Result<u8, Fault> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32, Fault> {
        self.array().map(u32::from_le_bytes)
    }

    /// Bytes that follow their own one-byte length.
    pub fn short_run(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.u8()?;
        self.take(length.into())
    }

    /// Bytes that follow their own four-byte length.
    pub fn long_run(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    /// Bytes up to a newline, which is consumed.
    pub fn line(&mut self) -> Result<&'a [u8], Fault> {
        let length = self.0.iter().position(|&byte| byte == b'\n').ok_or(Fault::Truncated)?;
        Ok(&self.take(length + 1)?[..length])
    }
}
