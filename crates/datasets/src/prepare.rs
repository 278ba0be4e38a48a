//! Writes a pack file, whole or not at all.

use std::fs::File;
use std::io::BufWriter;
use std::mem;
use std::path::Path;

use crate::draft::Draft;
use crate::pack::PackWriter;
use crate::source::{Source, starts_like_a_pack};
use crate::{Error, ReadReport, Result};

/// Cleans the inputs, which may be anything that [`crate::Dataset::open`] reads, and joins them in one pack.
///
/// Conformers stream to the disk; only the graphs stay in memory. An existing `output` is replaced only
/// if it is a pack and not an input, and only once the new one is complete.
pub fn prepare(inputs: &[impl AsRef<Path>], output: impl AsRef<Path>) -> Result<ReadReport> {
    let output = output.as_ref();
    check_paths(inputs, output)?;
    let draft = Draft::beside(output)?;
    let report = write_pack(&draft.path, output, |writer| {
        let mut total = ReadReport::default();
        for input in inputs.iter().map(AsRef::as_ref) {
            let before = writer.len();
            Source::open(input)?.read_into(input, writer)?;
            let report = mem::take(&mut writer.report);
            if writer.len() == before {
                return Err(Error::Empty { path: input.to_owned(), detail: report.explain_emptiness() });
            }
            total.absorb(report);
        }
        writer.report = total;
        Ok(())
    })?;
    draft.finish().map(|()| report)
}

pub(crate) type FileWriter<'a> = PackWriter<BufWriter<&'a File>>;

/// Writes a pack at `path`. Messages call it `name`.
pub(crate) fn write_pack(
    path: &Path,
    name: &Path,
    fill: impl FnOnce(&mut FileWriter) -> Result<()>,
) -> Result<ReadReport> {
    let failed = |cause| Error::writing(name, cause);
    let file = File::create_new(path).map_err(failed)?;
    let mut writer = PackWriter::new(BufWriter::with_capacity(1 << 20, &file), name)?;
    fill(&mut writer)?;
    let (_, report) = writer.finish()?;
    file.sync_all().map_err(failed)?;
    Ok(report)
}

/// Finds a mistyped path before hours of reading, and not after.
fn check_paths(inputs: &[impl AsRef<Path>], output: &Path) -> Result<()> {
    if inputs.is_empty() {
        return Err(Error::Empty { path: output.to_owned(), detail: "no input was given".into() });
    }
    let refuse = |what| Err(Error::WouldOverwrite { path: output.to_owned(), what });
    let existing = output.canonicalize().ok();
    for input in inputs.iter().map(AsRef::as_ref) {
        input.metadata().map_err(|cause| Error::reading(input, cause))?;
        if existing.is_some() && input.canonicalize().ok() == existing {
            return refuse("one of the inputs");
        }
    }
    let is_pack = || starts_like_a_pack(output).map_err(|cause| Error::writing(output, cause));
    if existing.is_some() && !(output.is_file() && (is_pack()? || is_blank(output))) {
        return refuse("not a pack");
    }
    Ok(())
}

/// Scripts often reserve a name by making an empty file.
fn is_blank(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() == 0)
}
