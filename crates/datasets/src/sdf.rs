//! Groups the records of an SDF file into molecules with several conformers.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{iter, vec};

use rayon::prelude::*;
use ssd_chemistry::Ensemble;
use ssd_chemistry::sdf::{RawRecord, Split, split};
use ssd_chemistry::symmetry::isomorphism;

use crate::atom_order::renumbered;
use crate::pack::PackWriter;
use crate::source::{Source, Stream};
use crate::{Error, Rejection, Result};

/// Parsing is much faster for the later conformers of a run, so a thread takes this many adjacent records.
const RECORDS_PER_TASK: usize = 32;
const TASKS_PER_THREAD: usize = 8;
/// Huge records end a batch early.
const BATCH_BYTES_PER_THREAD: usize = 8 << 20;

/// What comes next in an SDF file.
#[derive(Clone, Debug, PartialEq)]
pub enum SdfItem {
    /// A run of adjacent records with one title and one stereo-free graph, in the atom order of the first.
    Ensemble(Ensemble),
    /// A record that cannot be read, or is not a 3D structure with hydrogens. It does not end a run.
    Rejected(Rejection),
}

/// Streams an SDF file, gzipped or not, and parses it on all threads. Nothing is dropped, not even a salt.
///
/// An `Err` means that the rest of the file cannot be read, and ends the iteration.
pub struct SdfEnsembles {
    path: PathBuf,
    records: iter::Fuse<Split<Stream>>,
    /// Read while the batch before it was being parsed.
    upcoming: Vec<io::Result<RawRecord>>,
    parsed: vec::IntoIter<Result<SdfItem>>,
    run: Option<Ensemble>,
}

impl SdfEnsembles {
    /// Opens a file. Other kinds of data set are refused.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        match Source::open(path)? {
            Source::Sdf(input) => Ok(Self::new(input, path)),
            _ => Err(Error::NotSdf(path.to_owned())),
        }
    }

    fn new(input: Stream, path: &Path) -> Self {
        let mut records = split(input).fuse();
        let upcoming = next_batch(&mut records);
        Self { path: path.to_owned(), records, upcoming, parsed: Vec::new().into_iter(), run: None }
    }

    /// The next record, as an ensemble of one conformer.
    fn next_record(&mut self) -> Option<Result<SdfItem>> {
        if self.parsed.len() == 0 {
            let batch = std::mem::take(&mut self.upcoming).into_par_iter();
            let batch = batch.with_min_len(RECORDS_PER_TASK).with_max_len(2 * RECORDS_PER_TASK);
            let parse = |raw| parse(raw, &self.path);
            let (upcoming, parsed) =
                rayon::join(|| next_batch(&mut self.records), || batch.map(parse).collect::<Vec<_>>());
            (self.upcoming, self.parsed) = (upcoming, parsed.into_iter());
        }
        self.parsed.next()
    }
}

impl Iterator for SdfEnsembles {
    type Item = Result<SdfItem>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let record = match self.next_record() {
                Some(Ok(SdfItem::Ensemble(record))) => record,
                Some(Ok(rejected)) => return Some(Ok(rejected)),
                Some(Err(error)) => {
                    // The run may be incomplete.
                    self.run = None;
                    return Some(Err(error));
                }
                None => return self.run.take().map(|run| Ok(SdfItem::Ensemble(run))),
            };
            let unjoined = match &mut self.run {
                Some(run) => join(run, record),
                None => Some(record),
            };
            if let Some(finished) = unjoined.and_then(|record| self.run.replace(record)) {
                return Some(Ok(SdfItem::Ensemble(finished)));
            }
        }
    }
}

/// Adds a record to the run, or gives it back if it is another molecule.
fn join(run: &mut Ensemble, mut record: Ensemble) -> Option<Ensemble> {
    if record.name != run.name {
        return Some(record);
    }
    if record.molecule.atoms == run.molecule.atoms && record.molecule.bonds == run.molecule.bonds {
        run.conformers.append(&mut record.conformers);
        return None;
    }
    let Some(map) = isomorphism(&record.molecule, &run.molecule) else { return Some(record) };
    run.conformers.push(renumbered(&record.conformers[0], &map));
    None
}

fn next_batch(records: &mut impl Iterator<Item = io::Result<RawRecord>>) -> Vec<io::Result<RawRecord>> {
    let (mut batch, mut bytes, threads) = (Vec::new(), 0, rayon::current_num_threads());
    while bytes < BATCH_BYTES_PER_THREAD * threads
        && batch.len() < RECORDS_PER_TASK * TASKS_PER_THREAD * threads
    {
        let Some(record) = records.next() else { break };
        bytes += record.as_ref().map_or(0, RawRecord::size);
        batch.push(record);
    }
    batch
}

fn parse(raw: io::Result<RawRecord>, path: &Path) -> Result<SdfItem> {
    let raw = raw.map_err(|cause| Error::reading(path, cause))?;
    let (line, reason) = match raw.parse() {
        Ok(ssd_chemistry::Record { title, molecule, positions: Some(positions), .. }) => {
            let name = title.trim_end().to_owned();
            return Ok(SdfItem::Ensemble(Ensemble { name, molecule, conformers: vec![positions] }));
        }
        Ok(record) => {
            (record.line, "it is a drawing or lacks hydrogens: give 3D coordinates for every atom".into())
        }
        Err(rejected) => (rejected.line, rejected.error.to_string()),
    };
    let place = format!("{}, line {line} (record {})", path.display(), raw.number);
    Ok(SdfItem::Rejected(Rejection { place, reason }))
}

pub(crate) fn read(input: Stream, path: &Path, pack: &mut PackWriter<impl Write>) -> Result<()> {
    for item in SdfEnsembles::new(input, path) {
        match item? {
            SdfItem::Rejected(rejection) => pack.report.reject(rejection),
            SdfItem::Ensemble(run) if run.molecule.fragment_count() > 1 => {
                pack.report.fragmented_molecules += 1
            }
            SdfItem::Ensemble(run) => pack.push(&run.into())?,
        }
    }
    Ok(())
}
