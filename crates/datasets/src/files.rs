//! Folders and tar archives with a file for each molecule, as GEOM's `rdkit_folder` and QM9 are.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Read, Write};
use std::iter;
use std::path::Path;

use crate::formats::{Fault, MAX_MOLECULE_BYTES, msgpack, pickled, xyz};
use crate::pack::PackWriter;
use crate::pipeline::{self, Job};
use crate::{Error, Result};

const TAR_BLOCK_BYTES: u64 = 512;
/// `tar` holds a member's long name and attributes in memory, whatever length they claim.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;

/// A file's content, unless it could not be read.
type Content = std::result::Result<Vec<u8>, Fault>;
type Jobs<'a> = Box<dyn Iterator<Item = Result<Job<'static>>> + 'a>;

#[derive(Clone, Copy)]
enum Kind {
    Pickle,
    Xyz,
}

impl Kind {
    fn of(path: &Path) -> Option<Self> {
        has_extension(path, "pickle")
            .then_some(Self::Pickle)
            .or(has_extension(path, "xyz").then_some(Self::Xyz))
    }

    fn job(self, path: &Path, content: Content) -> Job<'static> {
        let size = content.as_ref().map_or(0, Vec::len);
        Job::new((path.display().to_string(), None), size, move |place, report| match self {
            Self::Pickle => pickled::molecule(&content?)?.clean(place, report),
            Self::Xyz => xyz::clean(&content?, place, report),
        })
    }
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    // macOS puts a "._" file of attributes beside each file that it copies or archives.
    let is_attributes = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._"));
    !is_attributes && path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

pub(crate) fn read_xyz(input: impl Read, path: &Path, pack: &mut PackWriter<impl Write>) -> Result<()> {
    pipeline::run(iter::once(Ok(Kind::Xyz.job(path, read_limited(input, 0)))), pack)
}

pub(crate) fn pickle_job(path: &Path) -> Job<'static> {
    Kind::Pickle.job(path, read_file(path))
}

pub(crate) fn read_folder(folder: &Path, pack: &mut PackWriter<impl Write>) -> Result<()> {
    let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let jobs = walk.into_iter().filter_map(|entry| match entry {
        Ok(entry) if entry.file_type().is_dir() => None,
        Ok(entry) => Kind::of(entry.path()).map(|kind| kind.job(entry.path(), read_file(entry.path()))),
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            Some(Kind::Pickle.job(&path, Err(io::Error::from(error).into())))
        }
    });
    pipeline::run(jobs.map(Ok), pack)
}

pub(crate) fn read_archive(input: impl Read, path: &Path, pack: &mut PackWriter<impl Write>) -> Result<()> {
    let failed = |cause| Error::reading(path, cause);
    let allowance = Cell::new(u64::MAX);
    let mut archive = tar::Archive::new(Rationed { input, allowance: &allowance });
    let mut members = archive.entries().map_err(failed)?;
    let members = iter::from_fn(|| {
        allowance.set(MAX_TAR_HEADER_BYTES);
        let member = members.next();
        allowance.set(u64::MAX);
        member
    });
    let jobs = members.flat_map(|member| {
        member.and_then(|member| member_jobs(member, path)).unwrap_or_else(|cause| one(Err(failed(cause))))
    });
    pipeline::run(jobs, pack)?;
    // An archive ends with two empty blocks, and `tar` has read only the first. One cut between two
    // members has neither. Reading to the end also makes gzip check its checksum.
    if io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(failed)? < TAR_BLOCK_BYTES {
        return Err(failed(io::Error::other("the archive has no end mark")));
    }
    Ok(())
}

fn one<'a>(job: Result<Job<'static>>) -> Jobs<'a> {
    Box::new(iter::once(job))
}

/// Reads the member to its end, so that what comes next is a header.
fn member_jobs<'a>(mut member: tar::Entry<'a, impl Read>, archive: &Path) -> io::Result<Jobs<'a>> {
    let (name, size) = (member.path()?.into_owned(), member.size());
    let kind = member.header().entry_type();
    if kind.is_gnu_sparse() {
        return Err(io::Error::other(format!("{} is a sparse file", name.display())));
    }
    if has_extension(&name, "msgpack") {
        return Ok(Box::new(msgpack::jobs(member, archive.join(name))));
    }
    let job = match Kind::of(&name).filter(|_| !kind.is_dir()) {
        None => None,
        Some(kind) => match read_limited(&mut member, size) {
            Err(Fault::Unreadable(cause)) => return Err(cause),
            Ok(bytes) if (bytes.len() as u64) < size => {
                return Err(io::Error::other(format!("it ends inside {}", name.display())));
            }
            content => Some(kind.job(&name, content)),
        },
    };
    io::copy(&mut member, &mut io::sink())?;
    Ok(Box::new(job.map(Ok).into_iter()))
}

/// A stream that fails once its allowance is spent.
struct Rationed<'a, R> {
    input: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a member's header is longer than 1 MiB"))?);
        Ok(count)
    }
}

pub(crate) fn read_file(path: &Path) -> Content {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_limited(file, size)
}

pub(crate) fn read_limited(input: impl Read, stated_size: u64) -> Content {
    const TOO_LARGE: Fault =
        Fault::TooLarge(MAX_MOLECULE_BYTES, "bytes; give a larger pickle by itself, uncompressed");
    if stated_size > MAX_MOLECULE_BYTES as u64 {
        return Err(TOO_LARGE);
    }
    let mut bytes = Vec::with_capacity(stated_size.min(1 << 20) as usize);
    if input.take(MAX_MOLECULE_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_MOLECULE_BYTES {
        return Err(TOO_LARGE);
    }
    Ok(bytes)
}
