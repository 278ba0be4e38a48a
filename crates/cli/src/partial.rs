//! A file that is written as `NAME.partial`, under a lock, and renamed when it is complete.

use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

/// The length and the CRC-32 of a sequence of bytes.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    length: u64,
    checksum: u32,
}

impl Digest {
    pub fn update(&mut self, bytes: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(bytes);
        *self = Self { length: self.length + bytes.len() as u64, checksum: hasher.finalize() };
    }

    pub fn from_reader(mut reader: impl Read) -> io::Result<Self> {
        let (mut digest, mut buffer) = (Self::default(), vec![0; 1 << 16]);
        while let count @ 1.. = reader.read(&mut buffer)? {
            digest.update(&buffer[..count]);
        }
        Ok(digest)
    }

    pub fn is_empty(self) -> bool {
        self.length == 0
    }
}

/// `NAME.partial`, beside the file that `final_path` names or links to.
pub fn get_partial_path(final_path: &Path) -> PathBuf {
    resolve_link(final_path).with_added_extension("partial")
}

fn resolve_link(path: &Path) -> PathBuf {
    path.is_symlink().then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.into())
}

pub struct PartialFile {
    file: File,
    pub path: PathBuf,
    pub final_path: PathBuf,
    /// Of what has been written.
    pub digest: Digest,
}

impl PartialFile {
    /// Opens and locks the partial file, and leaves its content. Call [`truncate`](Self::truncate) before writing.
    pub fn open(final_path: &Path) -> io::Result<Self> {
        if final_path.exists() {
            // Renaming would replace even a write-protected file.
            File::options().append(true).open(final_path)?;
        }
        let path = get_partial_path(final_path);
        let file = File::options().read(true).append(true).create(true).open(&path)?;
        // Some cluster file systems have no locks, which is another error.
        let is_locked = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        // The previous holder of the lock may have renamed the file since it was opened.
        let is_renamed = same_file::Handle::from_path(&path).ok()
            != Some(same_file::Handle::from_file(file.try_clone()?)?);
        if is_locked || is_renamed {
            return Err(io::Error::other(
                "another process is writing it: wait for that, or choose another name",
            ));
        }
        Ok(Self { file, path, final_path: resolve_link(final_path), digest: Digest::default() })
    }

    /// Whether the file starts with the bytes that have this `digest`.
    pub fn starts_with(&self, digest: Digest) -> io::Result<bool> {
        (&self.file).rewind()?;
        Ok(Digest::from_reader((&self.file).take(digest.length))? == digest)
    }

    /// Cuts the file to the prefix that has this `digest`.
    pub fn truncate(&mut self, digest: Digest) -> io::Result<()> {
        self.digest = digest;
        self.file.set_len(digest.length)
    }

    /// Appends all of `bytes` or, as on a full disk, none.
    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes).inspect_err(|_| _ = self.file.set_len(self.digest.length))?;
        self.digest.update(bytes);
        Ok(())
    }

    pub fn rename_to_final(&self) -> io::Result<()> {
        if let Ok(replaced) = self.final_path.metadata() {
            // Some file systems have no permissions.
            _ = self.file.set_permissions(replaced.permissions());
        }
        self.file.sync_all()?;
        fs::rename(&self.path, &self.final_path)
    }

    pub fn is_empty(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.len() == 0)
    }
}
