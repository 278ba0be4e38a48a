//! An output that takes its name only when it is complete.

use std::fs;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The place of a file or folder that is being written. Whatever is there is removed unless it is finished.
pub(crate) struct Draft<'a> {
    /// Beside the output, so that renaming is atomic, and not hidden, so that one left by a crash is noticed.
    pub path: PathBuf,
    output: &'a Path,
}

impl<'a> Draft<'a> {
    pub fn beside(output: &'a Path) -> Result<Self> {
        let path = draft_path(output);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(|cause| Error::writing(output, cause))?;
        // In a container, a process that was killed had the same id as this one.
        discard_draft(output);
        Ok(Self { path, output })
    }

    pub fn finish(self) -> Result<()> {
        fs::rename(&self.path, self.output).map_err(|cause| Error::writing(self.output, cause))
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        discard_draft(self.output);
    }
}

/// Removes what this process has written towards `output`. Call it before exiting on a signal.
pub fn discard_draft(output: &Path) {
    let path = draft_path(output);
    // There may be none.
    fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok();
}

fn draft_path(output: &Path) -> PathBuf {
    let mut name = output.file_name().unwrap_or_default().to_owned();
    name.push(format!(".{}.part", std::process::id()));
    output.with_file_name(name)
}
