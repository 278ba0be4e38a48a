//! Faults that stop a whole data set from being read or written. One bad record is a [`crate::Rejection`].

use std::io;
use std::path::{Path, PathBuf};

use crate::formats::Fault;

/// A result whose fault is an [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why a data set could not be fetched, opened, split, written or calibrated.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("{} is cut short or damaged ({cause}); copy or download it again", path.display())]
    Truncated { path: PathBuf, cause: io::Error },
    #[error("{} has no usable molecule: {detail}", path.display())]
    Empty { path: PathBuf, detail: String },
    #[error("{} cannot be used: {fault}", path.display())]
    Unusable { path: PathBuf, fault: Fault },
    #[error("cannot split {}: {reason}", path.display())]
    Split { path: PathBuf, reason: String },
    #[error("cannot fetch {url}: {reason}")]
    Fetch { url: String, reason: String },
    #[error("{} is a data set of another kind; give an SDF file", .0.display())]
    NotSdf(PathBuf),
    #[error("the pack {} is damaged ({detail}); make it again with `ssd data prepare`", path.display())]
    DamagedPack { path: PathBuf, detail: String },
    #[error(
        "{} is a pack of version {found}, and this program reads up to version {supported}; \
         upgrade ssd, or make the pack again with `ssd data prepare`",
        path.display()
    )]
    NewerPack { path: PathBuf, found: u32, supported: u32 },
    #[error("{} is {what}, and will not be overwritten; choose another output", path.display())]
    WouldOverwrite { path: PathBuf, what: &'static str },
    #[error("molecule {name:?} cannot be stored: {reason}")]
    InvalidEnsemble { name: String, reason: &'static str },
    #[error("data set weights must be finite and not negative, and one must be positive, but they are {0:?}")]
    InvalidWeights(Vec<f64>),
}

impl Error {
    /// Tells a fault in the stream itself from one that the operating system reports.
    pub(crate) fn reading(path: &Path, cause: io::Error) -> Self {
        let path = path.to_owned();
        match cause.raw_os_error() {
            Some(_) => Self::Read { path, cause },
            None => Self::Truncated { path, cause },
        }
    }

    pub(crate) fn unusable(path: &Path, fault: Fault) -> Self {
        match fault {
            Fault::Unreadable(cause) => Self::reading(path, cause),
            fault => Self::Unusable { path: path.to_owned(), fault },
        }
    }

    pub(crate) fn writing(path: &Path, cause: io::Error) -> Self {
        Self::Write { path: path.to_owned(), cause }
    }
}
