//! Divides a data set into training, validation and test packs.

mod confgf;
mod edm;
mod geodiff;
mod geomol;
mod scaffold;
pub mod shuffle;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use ssd_chemistry::symmetry::graph_key;

pub use self::scaffold::scaffold_key;
use crate::draft::Draft;
use crate::pack::Pack;
use crate::prepare::{FileWriter, write_pack};
use crate::source::Source;
use crate::{Error, ReadReport, Result, Split};

const PARTS: [Split; 3] = [Split::Train, Split::Val, Split::Test];

/// A way to divide a data set.
#[derive(Clone, Debug, PartialEq)]
pub enum Scheme {
    /// By Bemis–Murcko scaffold, so that no two parts share a scaffold or a molecule. For any data set.
    Scaffold {
        /// The share of the molecules to validate on.
        val: f64,
        /// The share to test on.
        test: f64,
        /// Orders scaffolds that have equally many molecules.
        seed: u64,
    },
    /// ConfGF's draw from `rdkit_folder/qm9` or `rdkit_folder/drugs`.
    Confgf {
        /// How many molecules are drawn, of which 80% are for training and 10% for validation. 50,000 in the paper.
        molecules: usize,
        /// How many test molecules are drawn. 200 in the paper.
        test_molecules: usize,
    },
    /// The 200 molecules of `test_data_1k.pkl` that GeoDiff scores. It has only a test part.
    Geodiff,
    /// GeoMol's division of `rdkit_folder/qm9` or `rdkit_folder/drugs`.
    Geomol {
        /// Its `split0.npy`.
        indices: PathBuf,
    },
    /// EDM's division of the original QM9.
    Edm {
        /// QM9's `uncharacterized.txt`.
        uncharacterised: PathBuf,
    },
}

/// One pack of a split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Which it is.
    pub split: Split,
    /// Where it is.
    pub path: PathBuf,
    /// What it holds, and what was dropped from it.
    pub report: ReadReport,
    /// How many of its molecules have the stereo-free graph of a training molecule. 0 for the training part.
    pub also_in_training: usize,
}

/// What a split made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SplitReport {
    /// The cleaning of the input, if the scheme reads all of it before dividing it.
    pub input: Option<ReadReport>,
    /// The packs.
    pub parts: Vec<Part>,
}

/// Writes `train.ssdpack`, `val.ssdpack` and `test.ssdpack` into a new folder, all or none.
pub fn split(input: impl AsRef<Path>, scheme: &Scheme, folder: impl AsRef<Path>) -> Result<SplitReport> {
    let (input, folder) = (input.as_ref(), folder.as_ref());
    input.metadata().map_err(|cause| Error::reading(input, cause))?;
    if folder.symlink_metadata().is_ok() {
        return Err(Error::WouldOverwrite { path: folder.to_owned(), what: "there already" });
    }
    let draft = Draft::beside(folder)?;
    fs::create_dir(&draft.path).map_err(|cause| Error::writing(folder, cause))?;
    let (trained, made) = Default::default();
    let mut splitter = Splitter { input, folder, draft: &draft.path, trained, made };
    match *scheme {
        Scheme::Scaffold { val, test, seed } => scaffold::split(&mut splitter, val, test, seed),
        Scheme::Confgf { molecules, test_molecules } => {
            confgf::split(&mut splitter, molecules, test_molecules)
        }
        Scheme::Geodiff => geodiff::split(&mut splitter),
        Scheme::Geomol { ref indices } => geomol::split(&mut splitter, indices),
        Scheme::Edm { ref uncharacterised } => edm::split(&mut splitter, uncharacterised),
    }?;
    let made = splitter.made;
    draft.finish().map(|()| made)
}

/// A split in progress.
struct Splitter<'a> {
    input: &'a Path,
    folder: &'a Path,
    draft: &'a Path,
    /// The graph keys of the training part, which is written first.
    trained: HashSet<u64>,
    made: SplitReport,
}

impl Splitter<'_> {
    fn refuse<T>(&self, reason: impl Into<String>) -> Result<T> {
        Err(Error::Split { path: self.input.to_owned(), reason: reason.into() })
    }

    fn write(&mut self, split: Split, fill: impl FnOnce(&mut FileWriter) -> Result<()>) -> Result<()> {
        let name = match split {
            Split::Train => "train.ssdpack",
            Split::Val => "val.ssdpack",
            Split::Test => "test.ssdpack",
        };
        let (draft, path) = (self.draft.join(name), self.folder.join(name));
        let report = write_pack(&draft, &path, fill)?;
        if report.molecules == 0 {
            return self.refuse(format!("{name} would be empty: {report}"));
        }
        let pack = Pack::map(&draft)?;
        let intact = pack.entries().par_iter().filter(|entry| entry.intact > 0);
        let keys: Vec<u64> = intact.map(|entry| graph_key(&pack.graph(entry).molecule())).collect();
        let also_in_training = keys.iter().filter(|key| self.trained.contains(key)).count();
        if split == Split::Train {
            self.trained.extend(keys);
        }
        self.made.parts.push(Part { split, path, report, also_in_training });
        Ok(())
    }

    /// Cleans the whole input, on disk, and copies each molecule to the part that `assign` gives it, if any.
    fn distribute(&mut self, assign: impl FnOnce(&Self, &Pack) -> Result<Vec<Option<Split>>>) -> Result<()> {
        let scratch = self.draft.join("whole.ssdpack");
        let whole = match Source::open(self.input)? {
            Source::Pack(pack) => *pack,
            source => {
                write_pack(&scratch, &scratch, |writer| source.read_into(self.input, writer))?;
                Pack::map(&scratch)?
            }
        };
        if whole.entries().is_empty() {
            return Err(Error::Empty {
                path: self.input.to_owned(),
                detail: whole.report.explain_emptiness(),
            });
        }
        self.made.input = Some(whole.report.clone());
        let parts = assign(self, &whole)?;
        for split in PARTS {
            let mut chosen = whole.entries().iter().zip(&parts).filter(|&(_, &part)| part == Some(split));
            self.write(split, |writer| chosen.try_for_each(|(entry, _)| writer.copy(&whole, entry)))?;
        }
        drop(whole);
        if scratch.exists() {
            fs::remove_file(&scratch).map_err(|cause| Error::writing(&scratch, cause))?;
        }
        Ok(())
    }
}
