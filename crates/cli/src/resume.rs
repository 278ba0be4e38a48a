//! The progress file beside a partial output, from which `--resume` continues.

use crate::Misuse;
use crate::partial::Digest;
use anyhow::anyhow;
use clap::CommandFactory;
use serde::{Deserialize, Serialize};
use ssd_sampling::MODEL_FILE;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

/// The arguments that may change when a command is resumed. The input is compared by its content.
const FREE_ARGUMENTS: [&str; 5] = ["input", "out", "resume", "device", "threads"];
/// Trailing spaces that cover the previous text when the checksums get shorter.
const PADDING_BYTES: usize = 32;

/// What a command has done.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Progress {
    pub input_count: usize,
    /// Of the text of those inputs.
    pub inputs: Digest,
    pub output: Digest,
    pub failures: Digest,
    pub conformer_count: usize,
    pub written_count: usize,
    pub failed_count: usize,
}

/// The values of all that determines the output, by name.
type Settings = BTreeMap<String, String>;

pub fn get_progress_path(partial_path: &Path) -> PathBuf {
    partial_path.with_added_extension("progress")
}

/// This process's settings, defaults included. A model is identified by its checksum.
fn collect_settings() -> anyhow::Result<Settings> {
    let command = crate::Arguments::command();
    let matches = command.clone().get_matches();
    let (name, options) = matches.subcommand().expect("a subcommand is required");
    let mut settings =
        Settings::from([("the program".into(), format!("ssd {} {name}", env!("CARGO_PKG_VERSION")))]);
    let arguments = command.find_subcommand(name).into_iter().flat_map(clap::Command::get_arguments);
    for argument in arguments.filter(|argument| !FREE_ARGUMENTS.contains(&argument.get_id().as_str())) {
        let id = argument.get_id().as_str();
        let values: Vec<_> =
            options.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy()).collect();
        let value = match &values[..] {
            [] => continue,
            [_] if id == "model" => {
                let path = options.get_one::<PathBuf>(id).expect("it has a value");
                let file = File::open(if path.is_dir() { path.join(MODEL_FILE) } else { path.clone() })?;
                serde_json::to_string(&Digest::from_reader(file)?)?
            }
            _ => values.join(" "),
        };
        settings.insert(argument.get_long().map_or(format!("`-{id}`"), |long| format!("`--{long}`")), value);
    }
    Ok(settings)
}

pub struct ProgressFile {
    path: PathBuf,
    /// Opened by the first save.
    file: Option<File>,
    settings: Settings,
}

impl ProgressFile {
    pub fn new(partial_path: &Path) -> anyhow::Result<Self> {
        Ok(Self { path: get_progress_path(partial_path), file: None, settings: collect_settings()? })
    }

    /// The saved progress, if it can be read. It is an error if that was made with other settings.
    pub fn load(&self) -> Result<Option<Progress>, Misuse> {
        let saved = fs::read(&self.path).ok().and_then(|text| serde_json::from_slice(&text).ok());
        let Some((settings, progress)): Option<(Settings, Progress)> = saved else { return Ok(None) };
        let mut names = settings.keys().chain(self.settings.keys());
        let Some(name) = names.find(|&name| settings.get(name) != self.settings.get(name)) else {
            return Ok(Some(progress));
        };
        let [old, new] = [&settings, &self.settings].map(|all| all.get(name).map_or("unset", String::as_str));
        Err(Misuse(format!(
            "cannot resume: {name} was {old} and is now {new}; repeat the command, or omit `--resume` to start again"
        )))
    }

    /// Overwrites the file in place, which takes no more space on a full disk.
    pub fn save(&mut self, progress: &Progress) -> anyhow::Result<()> {
        let mut text = serde_json::to_vec(&(&self.settings, progress))?;
        text.extend([b' '; PADDING_BYTES]);
        let mut write_text = || {
            let file = match &mut self.file {
                Some(file) => file,
                unopened => unopened
                    .insert(File::options().write(true).create(true).truncate(false).open(&self.path)?),
            };
            file.rewind().and_then(|()| file.write_all(&text))
        };
        write_text().map_err(|error| anyhow!("{}: {error}", self.path.display()))
    }

    pub fn remove(&self) {
        // It may not exist.
        _ = fs::remove_file(&self.path);
    }
}
