//! Why training cannot start or go on.

use std::path::{Path, PathBuf};

/// Why training cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    /// A mistake in the settings.
    #[error("{0}")]
    Setting(String),
    #[error("{}: {reason}", path.display())]
    Io { path: PathBuf, reason: std::io::Error },
    #[error("{} already holds a run: go on with `--resume`, or choose another `--out`", .0.display())]
    Occupied(PathBuf),
    #[error("another process is training in {}", .0.display())]
    Locked(PathBuf),
    #[error("{} has no checkpoint to resume: leave out `--resume` to start", .0.display())]
    NoCheckpoint(PathBuf),
    #[error("{0} has no molecule to train on")]
    NoMolecules(String),
    #[error("the data has {0}, which this run's model was not started with: start a new run")]
    NewElement(&'static str),
    #[error(
        "the loss or the weights stopped being finite by step {0}; the last checkpoint is intact, \
         so resume with a lower `optimiser.rate`"
    )]
    Diverged(u64),
    #[error(
        "the GPU ran out of memory; the last checkpoint is intact, so resume with a `run.batch` under {0}, \
         or with more `--gpus`"
    )]
    OutOfMemory(usize),
    #[error("`run.batch` is shared among the GPUs, so it must be at least their number")]
    FewExamples,
    #[error(transparent)]
    Data(#[from] ssd_datasets::Error),
    #[error(transparent)]
    Device(#[from] ssd_kernels::DeviceError),
    #[error(transparent)]
    Model(#[from] ssd_sampling::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |reason| Self::Io { path: path.into(), reason }
    }

    pub(crate) fn setting(reason: impl ToString) -> Self {
        Self::Setting(reason.to_string())
    }
}
