//! A run's folder: its settings, metrics log, checkpoint and model.

use crate::checkpoint::Checkpoint;
use crate::{Config, Error};
use ssd_sampling::MODEL_FILE;
use ssd_sampling::store::write_atomically;
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
/// A line of JSON for each log or validation.
pub const METRICS_FILE: &str = "metrics.jsonl";
/// Every setting.
pub const SETTINGS_FILE: &str = "settings.toml";
/// The page that `ssd train` adds.
pub const REPORT_FILE: &str = "report.html";
/// All that cannot be made again without training.
const RUN_FILES: [&str; 4] = [CHECKPOINT_FILE, MODEL_FILE, METRICS_FILE, SETTINGS_FILE];

/// Whether starting a run in `folder` would overwrite something.
pub fn holds_run(folder: &Path) -> bool {
    let has_content =
        |name: &&str| folder.join(name).metadata().is_ok_and(|file| file.is_file() && file.len() > 0);
    RUN_FILES.iter().chain([&REPORT_FILE]).any(has_content)
}

/// Whether `file` exists, and is a part of some run.
pub fn is_run_file(file: &Path) -> bool {
    let is_part = |file: PathBuf| {
        RUN_FILES.iter().any(|name| file.ends_with(name)) && file.with_file_name(CHECKPOINT_FILE).exists()
    };
    file.canonicalize().is_ok_and(is_part)
}

/// The length of `log` before the first record of a step after `last_step`, or before an unfinished last line.
/// Other lines that are not records, such as blank ones, are kept.
fn find_rewound_length(log: &[u8], last_step: u64) -> usize {
    let parse_step =
        |line: &[u8]| serde_json::from_slice::<serde_json::Value>(line).ok()?.get("step")?.as_u64();
    let is_kept = |line: &&[u8]| parse_step(line).map_or(line.ends_with(b"\n"), |step| step <= last_step);
    log.split_inclusive(|&byte| byte == b'\n').take_while(is_kept).map(<[u8]>::len).sum()
}

/// A folder that this process alone writes to.
pub(crate) struct Folder {
    path: PathBuf,
    /// Holds the lock.
    metrics: File,
}

impl Folder {
    /// If another process holds the lock, waits for it when `should_wait` is set, and otherwise fails.
    fn lock(path: &Path, should_wait: bool) -> Result<Self, Error> {
        std::fs::create_dir_all(path).map_err(Error::io(path))?;
        let file = path.join(METRICS_FILE);
        let metrics =
            File::options().create(true).read(true).append(true).open(&file).map_err(Error::io(&file))?;
        match metrics.try_lock() {
            Err(TryLockError::WouldBlock) if should_wait => {
                tracing::info!("waiting for the process that is training in {} to exit", path.display());
                metrics.lock().map_err(Error::io(&file))?;
            }
            Err(TryLockError::WouldBlock) => return Err(Error::Locked(path.into())),
            // Some cluster file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => {}
        }
        Ok(Self { path: path.into(), metrics })
    }

    pub fn create(path: &Path) -> Result<Self, Error> {
        if holds_run(path) { Err(Error::Occupied(path.into())) } else { Self::lock(path, false) }
    }

    /// The folder, its checkpoint and its preset's name. Waits for a process that is training in it.
    pub fn reopen(path: &Path) -> Result<(Self, Checkpoint, String), Error> {
        if !path.join(CHECKPOINT_FILE).exists() {
            return Err(Error::NoCheckpoint(path.into()));
        }
        // Slurm starts the next task of an array while the previous one is still saving.
        let folder = Self::lock(path, true)?;
        let (checkpoint, preset) = Checkpoint::load(&path.join(CHECKPOINT_FILE))?;
        Ok((folder, checkpoint, preset))
    }

    /// Cuts the log back to step `done`, since the later steps will be taken again.
    pub fn rewind_log(&self, done: u64) -> Result<(), Error> {
        let rewind = |mut file: &File| {
            let mut log = Vec::new();
            file.read_to_end(&mut log)?;
            let length = find_rewound_length(&log, done);
            file.set_len(length as u64)?;
            // An editor may have dropped the last line feed.
            if log[..length].last().is_some_and(|&byte| byte != b'\n') {
                file.write_all(b"\n")
            } else {
                Ok(())
            }
        };
        rewind(&self.metrics).map_err(Error::io(&self.path.join(METRICS_FILE)))
    }

    pub fn log(&self, line: &serde_json::Value) -> Result<(), Error> {
        (&self.metrics)
            .write_all(format!("{line}\n").as_bytes())
            .map_err(Error::io(&self.path.join(METRICS_FILE)))
    }

    pub fn write_settings(&self, config: &Config, preset: &str) -> Result<(), Error> {
        let text = format!("preset = {}\n\n{}", toml::Value::from(preset), config.to_toml());
        Ok(write_atomically(&self.path.join(SETTINGS_FILE), text.as_bytes())?)
    }

    pub fn save(&self, checkpoint: Checkpoint, preset: &str) -> Result<(), Error> {
        checkpoint.save(&self.path.join(CHECKPOINT_FILE), preset)?;
        Ok(checkpoint.into_model().save(self.path.join(MODEL_FILE))?)
    }
}
