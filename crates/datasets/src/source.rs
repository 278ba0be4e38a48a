//! Tells what a path holds, by content, and hands it to the right reader.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use memmap2::Mmap;

use crate::formats::{geomol, msgpack, npy, pickled, xyz};
use crate::pack::{self, Pack, PackWriter};
use crate::{Error, ReadReport, Result, files, pipeline, sdf};

const TAR_MAGIC: &[u8] = b"ustar";
const TAR_MAGIC_OFFSET: usize = 257;

pub(crate) type Stream = Box<dyn Read + Send>;

pub(crate) enum Source {
    Pack(Box<Pack>),
    Folder,
    Archive(Stream),
    Pickle(Box<dyn AsRef<[u8]>>),
    /// GeoMol's test molecules, and the table that goes with them.
    TestSet {
        molecules: PathBuf,
        table: PathBuf,
    },
    Msgpack(Stream),
    Xyz(Stream),
    Sdf(Stream),
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Folder);
        }
        let (head, file) = File::open(path).and_then(peek).map_err(|cause| Error::reading(path, cause))?;
        if head.starts_with(&pack::MAGIC) {
            Ok(Self::Pack(Pack::map(path)?.into()))
        } else if let Some((molecules, table)) = geomol::test_set_at(path) {
            Ok(Self::TestSet { molecules, table })
        } else if pickled::starts(&head) && path.is_file() {
            Ok(Self::Pickle(Box::new(map(path)?)))
        } else {
            of_stream(file, path)
        }
    }

    pub fn read_into(self, path: &Path, writer: &mut PackWriter<impl Write>) -> Result<()> {
        match self {
            Self::Pack(pack) => copy_pack(&pack, writer),
            Self::Folder => read_directory(path, writer),
            Self::Archive(input) => files::read_archive(input, path, writer),
            Self::Pickle(bytes) => pipeline::run(pickled::jobs((*bytes).as_ref(), path)?.map(Ok), writer),
            Self::TestSet { molecules, table } => geomol::read_test_set(&molecules, &table, writer),
            Self::Msgpack(input) => pipeline::run(msgpack::jobs(input, path.to_owned()), writer),
            Self::Xyz(input) => files::read_xyz(input, path, writer),
            Self::Sdf(input) => sdf::read(input, path, writer),
        }
    }
}

/// Reads the files of single molecules under `path` or, if there are none, GeoMol's test set.
fn read_directory(path: &Path, writer: &mut PackWriter<impl Write>) -> Result<()> {
    let before = (writer.len(), writer.report.clone());
    files::read_folder(path, writer)?;
    match geomol::find_test_set_in(path) {
        Some((molecules, table)) if (writer.len(), &writer.report) == (before.0, &before.1) => {
            geomol::read_test_set(&molecules, &table, writer)
        }
        _ => Ok(()),
    }
}

/// Recognises the formats that can be streamed. `path` only names the stream in errors.
pub(crate) fn of_stream(input: impl Read + Send + 'static, path: &Path) -> Result<Source> {
    let (head, input) = inflated(input).and_then(peek).map_err(|cause| Error::reading(path, cause))?;
    let refuse = |detail: &str| Err(Error::Empty { path: path.to_owned(), detail: detail.into() });
    match head[..] {
        _ if head.get(TAR_MAGIC_OFFSET..).is_some_and(|rest| rest.starts_with(TAR_MAGIC)) => {
            Ok(Source::Archive(input))
        }
        _ if head.starts_with(&pack::MAGIC) => {
            refuse("it is a compressed pack; decompress it, so that it can be mapped")
        }
        [b'P', b'K', 3, 4, ..] => refuse("it is a zip archive; unpack it first"),
        _ if head.starts_with(npy::MAGIC) => {
            refuse("it is a NumPy array; if it is GeoMol's split, give it to `ssd data split geomol`")
        }
        _ if pickled::starts(&head) => {
            let bytes = files::read_limited(input, 0).map_err(|fault| Error::unusable(path, fault))?;
            Ok(Source::Pickle(Box::new(bytes)))
        }
        _ if msgpack::starts(&head) => Ok(Source::Msgpack(input)),
        _ if xyz::starts(&head) => Ok(Source::Xyz(input)),
        _ => Ok(Source::Sdf(input)),
    }
}

pub(crate) fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: the map is read-only, and we replace files by renaming and never change one in place.
    // As with any mapped file, another program must not rewrite it while it is open.
    let map = File::open(path).and_then(|file| unsafe { Mmap::map(&file) });
    map.map_err(|cause| Error::Read { path: path.to_owned(), cause })
}

pub(crate) fn starts_like_a_pack(path: &Path) -> io::Result<bool> {
    Ok(peek(File::open(path)?)?.0.starts_with(&pack::MAGIC))
}

fn inflated(input: impl Read + Send + 'static) -> io::Result<Stream> {
    let (head, input) = peek(input)?;
    let decoder: Stream = match &head[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(input)),
        [b'B', b'Z', b'h', _, block @ ..] if block.starts_with(b"1AY&SY") => {
            Box::new(MultiBzDecoder::new(input))
        }
        _ => return Ok(input),
    };
    // Inflating is slow when it is asked for as little as a tar header at a time.
    Ok(Box::new(BufReader::with_capacity(1 << 18, decoder)))
}

/// The first bytes of a stream, and the stream with them put back.
fn peek(mut input: impl Read + Send + 'static) -> io::Result<(Vec<u8>, Stream)> {
    let mut head = Vec::new();
    input.by_ref().take((TAR_MAGIC_OFFSET + TAR_MAGIC.len()) as u64).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(io::Cursor::new(head).chain(input))))
}

fn copy_pack(pack: &Pack, writer: &mut PackWriter<impl Write>) -> Result<()> {
    writer.report.absorb(ReadReport { molecules: 0, conformers: 0, ..pack.report.clone() });
    pack.entries().iter().try_for_each(|entry| writer.copy(pack, entry))
}
