//! Where a command's records go.

use crate::Misuse;
use crate::partial::{Digest, PartialFile, get_partial_path};
use crate::resume::get_progress_path;
use flate2::{Compression, write::GzEncoder};
use ssd_sampling::MODEL_FILE;
use ssd_training::is_run_file;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Standard output or a file. Nothing is buffered, so what has been written is whole.
pub struct Output {
    path: PathBuf,
    sink: Sink,
}

enum Sink {
    StandardOutput,
    /// A device or a pipe.
    Stream(File),
    Partial(PartialFile),
    Closed,
}

/// Whether the name ends in `.extension`, before any `.gz`.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).ends_with(&format!(".{extension}"))
}

/// The file that `input` stands for, which may be where standard input comes from.
pub fn as_file(input: &Path) -> &Path {
    if input == "-" { Path::new("/dev/stdin") } else { input }
}

/// Refuses an `output` that is one of the files in `others`.
fn ensure_apart(output: &Path, others: &[&Path]) -> Result<(), Misuse> {
    let is_same = |other: &&Path| match output.is_file() && other.is_file() {
        true => same_file::is_same_file(output, other).unwrap_or(false),
        false => !output.exists() && std::path::absolute(output).ok() == std::path::absolute(other).ok(),
    };
    match output != "-" && others.iter().any(is_same) {
        true => {
            Err(Misuse(format!("{} is named twice: choose another name for the output", output.display())))
        }
        false => Ok(()),
    }
}

impl Output {
    /// The same as [`create`](Self::create), unless that would destroy one of the `others` or the `model`.
    pub fn apart_from(path: &Path, others: &[&Path], model: Option<&Path>) -> anyhow::Result<Self> {
        Self::check(path, others, model)?;
        Self::create(path)
    }

    /// Refuses a `path` that is one of the `others`, the `model`, any other model, a pack or a part of a run.
    pub fn check(path: &Path, others: &[&Path], model: Option<&Path>) -> Result<(), Misuse> {
        ensure_apart(path, others)?;
        let partial_path = get_partial_path(path);
        ensure_apart(&get_progress_path(&partial_path), others)?;
        ensure_apart(&partial_path, others)?;
        model.map_or(Ok(()), |model| ensure_apart(path, &[model, &model.join(MODEL_FILE)]))?;
        let is_stored = ["safetensors", "ssdpack"].iter().any(|extension| has_extension(path, extension));
        if is_run_file(path) || is_stored && path.exists() {
            let path = path.display();
            return Err(Misuse(format!(
                "{path} is a model, a pack or a part of a run: choose another name for the output"
            )));
        }
        Ok(())
    }

    /// Starts an empty output. It replaces the file at `path` only when it is [finished](Self::finish).
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let mut output = Self::open(path)?;
        output.truncate(Digest::default())?;
        Ok(output)
    }

    /// Opens an output and leaves the content of its partial file. `-` is standard output.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        // `/dev/stdout` may link to a regular file, which must not be replaced under the shell that holds it.
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|root| path.starts_with(root));
        let sink = if path == "-" {
            Ok(Sink::StandardOutput)
        } else if is_descriptor || path.exists() && !path.is_file() {
            File::create(path).map(Sink::Stream)
        } else {
            PartialFile::open(path).map(Sink::Partial)
        };
        Ok(Self { sink: sink.map_err(|error| describe_error(path, error))?, path: path.into() })
    }

    fn get_partial_file(&self) -> Option<&PartialFile> {
        if let Sink::Partial(file) = &self.sink { Some(file) } else { None }
    }

    pub fn get_partial_path(&self) -> Option<&Path> {
        self.get_partial_file().map(|file| file.path.as_path())
    }

    /// The existing file that finishing would replace.
    pub fn get_replaced_path(&self) -> Option<PathBuf> {
        self.get_partial_file().filter(|file| file.final_path.exists()).map(|_| self.path.clone())
    }

    /// The digest of the partial file, or of nothing for a stream.
    pub fn get_digest(&self) -> Digest {
        self.get_partial_file().map(|file| file.digest).unwrap_or_default()
    }

    /// Whether the partial file starts with the bytes that have this `digest`.
    pub fn starts_with(&self, digest: Digest) -> anyhow::Result<bool> {
        let is_prefix = self.get_partial_file().map_or(Ok(true), |file| file.starts_with(digest));
        is_prefix.map_err(|error| describe_error(&self.path, error))
    }

    /// Cuts the partial file to the prefix that has this `digest`.
    pub fn truncate(&mut self, digest: Digest) -> anyhow::Result<()> {
        let Sink::Partial(file) = &mut self.sink else { return Ok(()) };
        file.truncate(digest).map_err(|error| describe_error(&self.path, error))
    }

    /// Appends whole records. A name that ends in `.gz` gets them as one gzip member.
    pub fn write(&mut self, records: &[u8]) -> anyhow::Result<()> {
        let mut bytes = Cow::Borrowed(records);
        if self.path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            let mut member = GzEncoder::new(Vec::new(), Compression::fast());
            member.write_all(records)?;
            bytes = member.finish()?.into();
        }
        let written = match &mut self.sink {
            // `main` recognises a broken pipe by its `io::Error`.
            Sink::StandardOutput => return Ok(io::stdout().write_all(&bytes)?),
            Sink::Stream(file) => file.write_all(&bytes),
            Sink::Partial(file) => file.append(&bytes),
            Sink::Closed => Err(io::Error::other("it is closed")),
        };
        written.map_err(|error| describe_error(&self.path, error))
    }

    /// Gives a complete output its final name.
    pub fn finish(&mut self) -> anyhow::Result<()> {
        if self.get_digest().is_empty() {
            // An empty file is not valid gzip.
            self.write(b"")?;
        }
        let renamed = self.get_partial_file().map_or(Ok(()), PartialFile::rename_to_final);
        renamed.map_err(|error| describe_error(&self.path, error))?;
        self.sink = Sink::Closed;
        Ok(())
    }

    /// Removes the partial file, and leaves the file under the final name as it is.
    pub fn discard(&mut self) {
        if let Sink::Partial(file) = std::mem::replace(&mut self.sink, Sink::Closed) {
            // If this fails, the next run overwrites the file.
            _ = std::fs::remove_file(&file.path);
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.get_partial_file().is_some_and(PartialFile::is_empty) {
            self.discard();
        }
    }
}

fn describe_error(path: &Path, error: io::Error) -> anyhow::Error {
    anyhow::anyhow!("{}: {error}", path.display())
}
