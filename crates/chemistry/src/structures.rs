//! [`Structure`]s from SDF, MOL and XYZ files, valid molecules or not.
//!
//! ```
//! let file = tempfile::NamedTempFile::with_suffix(".xyz")?;
//! std::fs::write(&file, "2\nnitrogen\nN 0 0 0\nN 0 0 1.1\n")?;
//!
//! let structure = ssd_chemistry::structures::open(file.path())?.next().unwrap()??;
//! assert_eq!(structure.valid_molecule().unwrap().to_smiles()?, "N#N");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io;
use std::path::Path;

use crate::input::{self, Format, InputError, Stream};
use crate::lines::Lines;
use crate::{Rejected, Structure, sdf, xyz};

enum Source {
    Sdf(sdf::Split<Stream>),
    Xyz(xyz::Frames<Stream>),
    Failed,
}

/// Streams a file, or standard input for `-`. An outer error ends the stream; an inner one concerns one entry.
///
/// An entry is rejected only if its text cannot be read, and never for its chemistry or its geometry.
pub fn open(
    argument: &Path,
) -> Result<impl Iterator<Item = Result<Result<Structure, Rejected>, InputError>> + Send + use<>, InputError>
{
    let (name, stream): (String, Stream) = if argument == Path::new("-") {
        ("standard input".into(), Box::new(io::stdin()))
    } else {
        (argument.display().to_string(), input::open_stream(argument)?)
    };
    let mut lines = Lines::new(stream);
    let is_sdf = match input::named_format(argument) {
        (Some(Format::Sdf), ..) => true,
        (_, extension, _) if matches!(&extension[..], "xyz" | "extxyz") => false,
        (_, extension, _) if input::is_generic(&extension) => {
            input::head(&name, &mut lines)?.iter().any(|line| sdf::is_counts_line(line))
        }
        _ => return Err(InputError::NotStructures(name)),
    };
    let mut source =
        if is_sdf { Source::Sdf(sdf::Split::new(lines)) } else { Source::Xyz(xyz::Frames::new(lines)) };
    Ok(std::iter::from_fn(move || {
        let next = match &mut source {
            Source::Sdf(records) => records.next()?.map(|raw| raw.parse_structure()),
            Source::Xyz(frames) => frames.read().transpose()?,
            Source::Failed => return None,
        };
        Some(next.map_err(|cause| {
            source = Source::Failed;
            InputError::Io { name: name.clone(), cause }
        }))
    }))
}
