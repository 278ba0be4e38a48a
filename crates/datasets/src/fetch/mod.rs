//! Downloads GEOM and QM9 from their official homes.

mod catalogue;
mod http;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use md5::{Digest, Md5};

pub use self::catalogue::{Published, RemoteFile};
use self::http::Response;
use crate::{Error, Result};

/// How many attempts in a row may bring nothing new.
const FRUITLESS_ATTEMPTS: u32 = 3;

/// How far a download is, in bytes of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// This much is on the disk.
    Received(u64),
    /// This much has gone into the checksum.
    Checked(u64),
}

impl RemoteFile {
    /// Downloads it into `folder`, and gives it its name only once its checksum is right.
    ///
    /// What has arrived is kept as `NAME.part`, and a later call goes on from there. A file that is already in
    /// place is checked and never replaced.
    pub fn fetch(&self, folder: &Path, mut progress: impl FnMut(Progress)) -> Result<PathBuf> {
        let (path, part) = (folder.join(&self.name), folder.join(format!("{}.part", self.name)));
        if path.exists() {
            return match File::open(&path).and_then(|file| self.matches(&file, &mut progress)) {
                Ok(true) => Ok(path),
                Ok(false) => Err(Error::WouldOverwrite { path, what: "not the published file of that name" }),
                Err(cause) => Err(Error::Read { path, cause }),
            };
        }
        let failed = |cause| Error::writing(&part, cause);
        fs::create_dir_all(folder).map_err(failed)?;
        let file = File::options().read(true).append(true).create(true).open(&part).map_err(failed)?;
        // Some cluster file systems have no locks. There the checksum still catches a second writer.
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(self.failure(format!("another process is writing {}", part.display())));
        }
        let length = || file.metadata().map(|metadata| metadata.len()).map_err(failed);
        let (mut most, mut fruitless) = (length()?, 0);
        while length()? < self.size {
            let fault = self.append_rest(&file, &mut progress).map_err(failed)?;
            fruitless = if length()? > most { 0 } else { fruitless + 1 };
            most = most.max(length()?);
            if fruitless == FRUITLESS_ATTEMPTS {
                let reason = fault.unwrap_or_else(|| "the server closed the connection".into());
                return Err(
                    self.failure(format!("{reason}; fetch it again to go on from byte {}", length()?))
                );
            }
            std::thread::sleep(http::PAUSE * fruitless * fruitless);
        }
        if !self.matches(&file, &mut progress).map_err(failed)? {
            fs::remove_file(&part).map_err(failed)?;
            return Err(self.failure("what arrived fails its MD5 checksum and was removed; fetch it again"));
        }
        file.sync_all().and_then(|()| fs::rename(&part, &path)).map_err(failed)?;
        Ok(path)
    }

    /// Makes one request. An `Err` is the disk's fault, and a message is the network's.
    fn append_rest(
        &self,
        mut file: &File,
        progress: &mut impl FnMut(Progress),
    ) -> io::Result<Option<String>> {
        let mut length = file.metadata()?.len();
        let mut response = match Response::get(&self.url, length) {
            Ok(response) => response,
            Err(fault) => return Ok(Some(fault)),
        };
        if response.start != length {
            length = response.start;
            file.set_len(length)?;
        }
        let mut buffer = vec![0; 1 << 16];
        while length < self.size {
            let count = match response.body.read(&mut buffer) {
                Ok(0) => break,
                Ok(count) => count,
                Err(error) => return Ok(Some(error.to_string())),
            };
            file.write_all(&buffer[..count])?;
            length += count as u64;
            progress(Progress::Received(length));
        }
        Ok(None)
    }

    fn matches(&self, mut file: &File, progress: &mut impl FnMut(Progress)) -> io::Result<bool> {
        if file.metadata()?.len() != self.size {
            return Ok(false);
        }
        file.rewind()?;
        let (mut hasher, mut buffer, mut checked) = (Md5::new(), vec![0; 1 << 20], 0);
        while let count @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            checked += count as u64;
            progress(Progress::Checked(checked));
        }
        Ok(u128::from_str_radix(&self.md5, 16) == Ok(u128::from_be_bytes(hasher.finalize().into())))
    }

    fn failure(&self, reason: impl Into<String>) -> Error {
        Error::Fetch { url: self.url.clone(), reason: reason.into() }
    }
}
