//! Random access to a cleaned data set, whatever it was read from.

use std::fmt;
use std::io::{self, Write};
use std::path::Path;

use ssd_chemistry::{Ensemble, Molecule};
use ssd_geometry::Point;

use crate::formats::geomol::MAX_LISTED;
use crate::pack::{self, AlignedBytes, Entry, Pack, PackWriter};
use crate::source::{self, Source};
use crate::{Error, ReadReport, Result};

/// What to do with conformers whose graph is not that of their molecule's SMILES.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reacted {
    /// Hide them, and molecules that have no others. Right for training and the `geomol` protocol.
    #[default]
    Drop,
    /// Show them after the intact ones, on the first conformer's graph, as the `geodiff` protocol does.
    Keep,
}

/// A part of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// To train on.
    Train,
    /// To choose settings on.
    Val,
    /// To report on.
    Test,
}

/// Molecules with their conformers. It is never empty, and each molecule has at least one conformer.
///
/// Methods that take an index panic if it is out of range, as slices do.
pub struct Dataset {
    pack: Pack,
    reacted: Reacted,
    /// The pack's entries that `reacted` shows.
    shown: Vec<usize>,
}

#[allow(clippy::len_without_is_empty, reason = "it is never empty")]
impl Dataset {
    /// Maps a pack, or reads an SDF file or one of the field's [`formats`](crate::formats) into memory.
    /// The format is told by content, and all but a pack may be compressed. Reacted conformers are hidden.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, Reacted::Drop)
    }

    /// Like [`open`](Self::open), with a choice about reacted conformers.
    pub fn open_with(path: impl AsRef<Path>, reacted: Reacted) -> Result<Self> {
        let path = path.as_ref();
        match Source::open(path)? {
            Source::Pack(pack) => Self::new(*pack, reacted),
            source => Self::build(path, reacted, |pack| source.read_into(path, pack)),
        }
    }

    /// A sample of QM9 that is built into the program, with one geometry for each molecule:
    /// 4,000, 100 or 200 of them. No molecule is in two parts.
    pub fn sample(split: Split) -> Result<Self> {
        let (name, bytes): (_, &[u8]) = match split {
            Split::Train => ("QM9 sample (train)", include_bytes!("../data/qm9/train.sdf.gz")),
            Split::Val => ("QM9 sample (val)", include_bytes!("../data/qm9/val.sdf.gz")),
            Split::Test => ("QM9 sample (test)", include_bytes!("../data/qm9/test.sdf.gz")),
        };
        Self::from_bytes(name, bytes)
    }

    /// Like [`open`](Self::open), for a file's content. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        let path = Path::new(name);
        if bytes.as_ref().starts_with(&pack::MAGIC) {
            let mut aligned = AlignedBytes::default();
            aligned.write_all(bytes.as_ref()).expect("writing to memory cannot fail");
            let pack = Pack::new(aligned, path)?;
            pack.entries().iter().try_for_each(|entry| pack.verify(entry))?;
            return Self::new(pack, Reacted::Drop);
        }
        let source = source::of_stream(io::Cursor::new(bytes), path)?;
        Self::build(path, Reacted::Drop, |pack| source.read_into(path, pack))
    }

    /// Stores ensembles as they are, with equal weights and no cleaning.
    pub fn from_ensembles(ensembles: impl IntoIterator<Item = Ensemble>) -> Result<Self> {
        Self::build(Path::new("the list of ensembles"), Reacted::Drop, |pack| {
            ensembles.into_iter().try_for_each(|ensemble| pack.push(&ensemble.into()))
        })
    }

    /// The number of molecules.
    pub fn len(&self) -> usize {
        self.shown.len()
    }

    /// GEOM's SMILES, or the title of an SDF record.
    pub fn name(&self, index: usize) -> &str {
        self.pack.graph(self.entry(index)).name
    }

    /// The number of atoms, hydrogens included. Nothing is decoded.
    pub fn atom_count(&self, index: usize) -> usize {
        self.entry(index).counts.atoms.into()
    }

    /// The number of conformers shown.
    pub fn conformer_count(&self, index: usize) -> usize {
        self.reacted.shown(self.entry(index))
    }

    /// The number of conformers that the source listed, before any were dropped.
    pub fn listed_conformer_count(&self, index: usize) -> usize {
        self.entry(index).listed as usize
    }

    /// The listed number, if it comes from GeoMol's table. Its protocol scores twice as many samples.
    pub fn tabled_conformer_count(&self, index: usize) -> Option<usize> {
        self.report().listed_by_table.then(|| self.listed_conformer_count(index).clamp(1, MAX_LISTED))
    }

    /// The number of conformers shown, over all molecules.
    pub fn total_conformers(&self) -> usize {
        (0..self.len()).map(|index| self.conformer_count(index)).sum()
    }

    /// The graph, with the stereochemistry of the first conformer.
    pub fn molecule(&self, index: usize) -> Molecule {
        self.pack.graph(self.entry(index)).molecule()
    }

    /// One conformer, as the source has it: not centred.
    pub fn conformer(&self, index: usize, conformer: usize) -> &[Point] {
        self.conformers(index).nth(conformer).expect("conformer index out of range")
    }

    /// A molecule's conformers: GEOM's by descending weight, and an SDF file's in the order of the file.
    pub fn conformers(&self, index: usize) -> impl ExactSizeIterator<Item = &[Point]> {
        let (_, positions) = self.pack.geometry(self.entry(index));
        positions.chunks_exact(self.atom_count(index)).take(self.conformer_count(index))
    }

    /// The conformers' Boltzmann weights as GEOM gives them, which need not sum to one, or else equal weights.
    pub fn weights(&self, index: usize) -> &[f32] {
        &self.pack.geometry(self.entry(index)).0[..self.conformer_count(index)]
    }

    /// A copy of a molecule with its name and conformers.
    pub fn ensemble(&self, index: usize) -> Ensemble {
        self.pack.ensemble(self.entry(index), self.conformer_count(index))
    }

    /// What was kept and dropped when the sources were read.
    pub fn report(&self) -> &ReadReport {
        &self.pack.report
    }

    /// Checks one molecule's conformers against their checksum, which opening a pack of over 256 MiB does not.
    pub fn verify(&self, index: usize) -> Result<()> {
        self.pack.verify(self.entry(index))
    }

    fn entry(&self, index: usize) -> &Entry {
        &self.pack.entries()[self.shown[index]]
    }

    fn build(
        path: &Path,
        reacted: Reacted,
        fill: impl FnOnce(&mut PackWriter<AlignedBytes>) -> Result<()>,
    ) -> Result<Self> {
        let mut writer = PackWriter::new(AlignedBytes::default(), path)?;
        fill(&mut writer)?;
        let (bytes, _) = writer.finish()?;
        Self::new(Pack::new(bytes, path)?, reacted)
    }

    fn new(pack: Pack, reacted: Reacted) -> Result<Self> {
        let entries = pack.entries();
        let shown: Vec<_> = (0..entries.len()).filter(|&index| reacted.shown(&entries[index]) > 0).collect();
        if shown.is_empty() {
            return Err(Error::Empty { detail: pack.report.explain_emptiness(), path: pack.path });
        }
        Ok(Self { pack, reacted, shown })
    }
}

impl Reacted {
    fn shown(self, entry: &Entry) -> usize {
        match self {
            Self::Drop => entry.intact as usize,
            Self::Keep => entry.stored as usize,
        }
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dataset({} molecules from {})", self.len(), self.pack.path.display())
    }
}
