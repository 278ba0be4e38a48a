//! Molecules from a command-line argument: a SMILES, a file, or `-` for standard input.
//!
//! ```
//! let mut inputs = ssd_chemistry::input::open("CCO grain alcohol")?;
//! let record = inputs.next().unwrap()??;
//! assert_eq!((&record.title[..], record.molecule.atoms.len()), ("grain alcohol", 9));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod columns;
mod head;
mod header;
mod layout;
mod rows;
mod smiles;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::lines::Lines;
use crate::{Error, Record, Rejected, sdf};
use table::Table;

const FORMATS: &str = ".smi, .csv, .tsv, .sdf or .mol, gzipped or not";
/// How many lines, apart from blank ones and comments, determine a stream's format and layout.
const HEAD_CONTENT_LINES: usize = 20;
/// Limits on the head with its blank lines and comments.
const MAX_HEAD_LINES: usize = 10_000;
const MAX_HEAD_BYTES: usize = 4 << 20;

/// Why the input as a whole cannot be read, or cannot be read further.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum InputError {
    #[error("no such file: {0}")]
    NoSuchFile(String),
    #[error("no such file: {0} (nor is it a SMILES)")]
    NeitherFileNorSmiles(String),
    #[error("{0} is not in a known format: give a file that ends in {FORMATS}")]
    UnknownFormat(String),
    #[error("{0} is not a file of 3D structures: give one that ends in .sdf, .mol or .xyz, gzipped or not")]
    NotStructures(String),
    #[error("{0} has no SMILES column: put the word \"smiles\" at the head of one")]
    NoSmilesColumn(String),
    #[error("{name} has several SMILES columns ({}): name the one to use \"smiles\"", .columns.join(", "))]
    SeveralSmilesColumns { name: String, columns: Vec<String> },
    #[error("cannot read {name}: {cause}")]
    Io { name: String, cause: io::Error },
}

/// How a stream is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A SMILES on each line, and then its name.
    Smiles,
    /// Columns separated by commas, semicolons or tabs.
    Table,
    /// SDF or MOL.
    Sdf,
}

pub(crate) type Stream = Box<dyn Read + Send>;

enum Source {
    Smiles(Lines<Stream>, smiles::List),
    Table(Lines<Stream>, Table),
    Sdf(sdf::Split<Stream>),
    Failed,
}

/// A stream of molecules, in constant memory. An outer error ends it; an inner one concerns one entry.
pub struct Inputs {
    name: String,
    source: Source,
    format: Format,
    count: usize,
}

/// Opens a SMILES string, a file of molecules, or `-` for standard input.
pub fn open(argument: &str) -> Result<Inputs, InputError> {
    if argument == "-" {
        return Inputs::new("standard input", io::stdin(), None);
    }
    let path = Path::new(argument);
    // Outside its brackets, a SMILES uses few letters.
    let structure = argument.split_whitespace().next().unwrap_or_default();
    let mut unbracketed = structure.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
    let is_word =
        unbracketed.any(|part| part.contains(|c: char| c.is_alphabetic() && !"BCNOPSFIbcnopslr".contains(c)));
    if named_format(path).0.is_some() || path.exists() && smiles::parse(argument).is_err() {
        open_file(path)
    } else if is_word {
        Err(InputError::NeitherFileNorSmiles(argument.into()))
    } else {
        let text = if argument.trim().is_empty() { "\"\"" } else { argument };
        let lines = Lines::new(Box::new(io::Cursor::new(text.to_owned())) as Stream);
        let source = Source::Smiles(lines, smiles::List::default());
        Ok(Inputs { name: "the SMILES".into(), source, format: Format::Smiles, count: 0 })
    }
}

/// The format that a file's name implies, its extension apart from `.gz`, and whether it has that too.
pub(crate) fn named_format(path: &Path) -> (Option<Format>, String, bool) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let plain = name.strip_suffix(".gz");
    let extension = plain.unwrap_or(&name).rsplit_once('.').map_or("", |(_, extension)| extension);
    let format = match extension {
        "smi" | "smiles" | "cxsmiles" | "ism" => Some(Format::Smiles),
        "csv" | "tsv" => Some(Format::Table),
        "sdf" | "sd" | "mol" => Some(Format::Sdf),
        _ => None,
    };
    (format, extension.to_owned(), plain.is_some())
}

/// Whether an extension leaves the format to be told by the first lines.
pub(crate) fn is_generic(extension: &str) -> bool {
    matches!(extension, "" | "txt")
}

/// A file's bytes, unzipped if its name asks for that.
pub(crate) fn open_stream(path: &Path) -> Result<Stream, InputError> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => InputError::NoSuchFile(name.clone()),
        _ => InputError::Io { name: name.clone(), cause },
    })?;
    Ok(if named_format(path).2 { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// The lines that tell a stream's format. They stay to be read.
pub(crate) fn head(name: &str, lines: &mut Lines<Stream>) -> Result<Vec<String>, InputError> {
    let (mut head, mut content_count, mut byte_count) = (Vec::new(), 0, 0);
    while content_count < HEAD_CONTENT_LINES && head.len() < MAX_HEAD_LINES && byte_count < MAX_HEAD_BYTES {
        let line = lines.peek(head.len()).map_err(|cause| InputError::Io { name: name.into(), cause })?;
        let Some(line) = line else { break };
        content_count += usize::from(!line.trim().is_empty() && !is_comment(&line));
        byte_count += line.len();
        head.push(line);
    }
    Ok(head)
}

/// Whether a line starts with `#`, and not with a spreadsheet's error value such as `#N/A`.
fn is_comment(line: &str) -> bool {
    const ERROR_VALUES: [&str; 5] = ["N/A", "NAME?", "NULL!", "REF!", "VALUE!"];
    let rest = line.trim_start_matches('\u{feff}').trim_start().strip_prefix('#');
    rest.is_some_and(|rest| !ERROR_VALUES.iter().any(|value| rest.starts_with(value)))
}

/// Opens a file of molecules. A `.txt` file, or one with no extension, is told by its first lines.
pub fn open_file(path: &Path) -> Result<Inputs, InputError> {
    let (name, stream) = (path.display().to_string(), open_stream(path)?);
    match named_format(path) {
        (None, extension, _) if !is_generic(&extension) => Err(InputError::UnknownFormat(name)),
        (format, ..) => Inputs::new(&name, stream, format),
    }
}

impl Inputs {
    /// Reads an uncompressed stream. Without a `format`, its first lines decide. `name` is for messages.
    pub fn new(
        name: &str,
        reader: impl Read + Send + 'static,
        format: Option<Format>,
    ) -> Result<Self, InputError> {
        let mut lines = Lines::new(Box::new(reader) as Stream);
        let head = head(name, &mut lines)?;
        let is_sdf = format.map_or(head.iter().any(|line| sdf::is_counts_line(line)), |f| f == Format::Sdf);
        let (format, source) = if is_sdf {
            (Format::Sdf, Source::Sdf(sdf::Split::new(lines)))
        } else if let Some(table) =
            layout::infer_table(name, &mut lines, &head, format == Some(Format::Table))?
        {
            (Format::Table, Source::Table(lines, table))
        } else {
            (Format::Smiles, Source::Smiles(lines, smiles::List::default()))
        };
        Ok(Self { name: name.into(), source, format, count: 0 })
    }

    /// The format being read.
    pub fn format(&self) -> Format {
        self.format
    }

    /// What must come before the `text` of some entries to make a file of them: a table's header line.
    pub fn header(&self) -> &[u8] {
        if let Source::Table(_, table) = &self.source { &table.header } else { &[] }
    }

    /// A message that names a table's header, if lines above it are skipped or its SMILES column is inferred.
    pub fn notice(&self) -> Option<&str> {
        if let Source::Table(_, table) = &self.source { table.notice.as_deref() } else { None }
    }
}

/// One entry of a SMILES list or a table, not yet numbered.
struct Entry {
    line: usize,
    /// With its line ends.
    text: Vec<u8>,
    parsed: Result<Parsed, Error>,
}

struct Parsed {
    title: String,
    molecule: crate::Molecule,
    fields: Vec<(String, String)>,
}

impl Entry {
    fn numbered(self, number: usize) -> Result<Record, Rejected> {
        let (line, text) = (self.line, self.text);
        match self.parsed {
            Ok(Parsed { title, molecule, fields }) => {
                Ok(Record { title, molecule, positions: None, fields, number, line, text })
            }
            Err(error) => Err(Rejected { error, number, line, text }),
        }
    }
}

impl Iterator for Inputs {
    type Item = Result<Result<Record, Rejected>, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.count += 1;
        let numbered = |entry: Entry| entry.numbered(self.count);
        let next = match &mut self.source {
            Source::Smiles(lines, list) => list.read_entry(lines).transpose()?.map(numbered),
            Source::Table(lines, table) => table.next_entry(lines).transpose()?.map(numbered),
            Source::Sdf(records) => records.next()?.map(|raw| raw.parse()),
            Source::Failed => return None,
        };
        Some(next.map_err(|cause| {
            self.source = Source::Failed;
            InputError::Io { name: self.name.clone(), cause }
        }))
    }
}
