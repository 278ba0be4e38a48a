//! Checks a pack once, then reads it in place.

use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{cast_slice, pod_read_unaligned, try_cast_slice};
use ssd_chemistry::Ensemble;
use ssd_geometry::Point;

use super::graph::Graph;
use super::{Checksum, Entry, Header, MAGIC, Record, Trailer, VERSION};
use crate::{Error, ReadReport, Result, source};

/// Files up to this size have their geometries checked on opening too.
const EAGER_CHECK_BYTES: usize = 256 << 20;

pub(crate) struct Pack {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    graphs: Range<usize>,
    entries: Range<usize>,
    pub path: PathBuf,
    pub report: ReadReport,
}

impl Pack {
    pub fn map(path: &Path) -> Result<Self> {
        let pack = Self::new(source::map(path)?, path)?;
        if pack.bytes().len() <= EAGER_CHECK_BYTES {
            pack.entries().iter().try_for_each(|entry| pack.verify(entry))?;
        }
        Ok(pack)
    }

    /// Checks the catalogue, after which no accessor can go out of bounds.
    pub fn new(storage: impl AsRef<[u8]> + Send + Sync + 'static, path: &Path) -> Result<Self> {
        let damaged = |detail: &str| Error::DamagedPack { path: path.to_owned(), detail: detail.into() };
        let bytes = storage.as_ref();
        let header = bytes.get(..size_of::<Header>()).ok_or_else(|| damaged("it is cut short"))?;
        match pod_read_unaligned::<Header>(header).version {
            VERSION => {}
            0 => return Err(damaged("it has no version")),
            found => return Err(Error::NewerPack { path: path.to_owned(), found, supported: VERSION }),
        }
        let [graphs, entries, report] = sections(bytes).map_err(damaged)?;
        let report =
            serde_json::from_slice(&bytes[report]).map_err(|_| damaged("its report is unreadable"))?;
        let pack = Self { bytes: Box::new(storage), graphs, entries, path: path.to_owned(), report };
        if !pack.has_room_for_all() || !pack.entries().iter().all(|entry| pack.is_sound(entry)) {
            return Err(damaged("its catalogue contradicts itself"));
        }
        Ok(pack)
    }

    pub fn entries(&self) -> &[Entry] {
        cast_slice(&self.bytes()[self.entries.clone()])
    }

    pub fn graph(&self, entry: &Entry) -> Graph<'_> {
        self.find_graph(entry).expect("checked on opening")
    }

    /// The weights of all stored conformers, and their positions end to end.
    pub fn geometry(&self, entry: &Entry) -> (&[f32], &[Point]) {
        let (weights, positions) = self.geometry_numbers(entry).split_at(entry.stored as usize);
        (weights, positions.as_chunks().0)
    }

    /// The molecule with its first `count` conformers.
    pub fn ensemble(&self, entry: &Entry, count: usize) -> Ensemble {
        let graph = self.graph(entry);
        let conformers = self.geometry(entry).1.chunks(entry.counts.atoms.into()).take(count);
        Ensemble {
            name: graph.name.to_owned(),
            molecule: graph.molecule(),
            conformers: conformers.map(<[Point]>::to_vec).collect(),
        }
    }

    pub fn record(&self, entry: &Entry) -> Record {
        Record {
            ensemble: self.ensemble(entry, entry.stored as usize),
            weights: self.geometry(entry).0.to_vec(),
            intact: entry.intact as usize,
            listed: entry.listed as usize,
        }
    }

    /// Checks one molecule's weights and coordinates against their checksum.
    pub fn verify(&self, entry: &Entry) -> Result<()> {
        if crc32fast::hash(cast_slice(self.geometry_numbers(entry))) == entry.geometry_checksum {
            return Ok(());
        }
        let detail = format!("the conformers of {:?} fail their checksum", self.graph(entry).name);
        Err(Error::DamagedPack { path: self.path.clone(), detail })
    }

    fn bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    fn find_graph(&self, entry: &Entry) -> Option<Graph<'_>> {
        let bytes = self.bytes()[self.graphs.clone()].get(entry.graph.try_into().ok()?..)?;
        Graph::at(try_cast_slice(bytes).ok()?, entry.counts)
    }

    fn find_geometry(&self, entry: &Entry) -> Option<&[f32]> {
        let rest = self.bytes()[..self.graphs.start].get(entry.geometry.try_into().ok()?..)?;
        try_cast_slice(rest.get(..entry.geometry_bytes().try_into().ok()?)?).ok()
    }

    fn geometry_numbers(&self, entry: &Entry) -> &[f32] {
        self.find_geometry(entry).expect("checked on opening")
    }

    /// Entries that shared their bytes would let a small file stand for any amount of work.
    fn has_room_for_all(&self) -> bool {
        let sizes = self.entries().iter().flat_map(|entry| [entry.geometry_bytes(), entry.counts.bytes()]);
        sizes.fold(0, u64::saturating_add) <= self.graphs.end as u64
    }

    fn is_sound(&self, entry: &Entry) -> bool {
        entry.intact.max(1) <= entry.stored
            && self.find_geometry(entry).is_some()
            && self.find_graph(entry).is_some_and(|graph| graph.is_sound())
    }
}

/// Where the graphs, the entries and the report lie.
fn sections(bytes: &[u8]) -> std::result::Result<[Range<usize>; 3], &'static str> {
    let (covered, checksum) = bytes.split_last_chunk().ok_or("it is cut short")?;
    let (body, trailer) = covered.split_last_chunk::<{ size_of::<Trailer>() }>().ok_or("it is cut short")?;
    let trailer: Trailer = pod_read_unaligned(trailer);
    if trailer.magic != MAGIC {
        return Err("it is cut short");
    }
    let [graphs, entries, report] =
        [trailer.graphs, trailer.entries, trailer.report].map(|at| usize::try_from(at).unwrap_or(usize::MAX));
    if ![size_of::<Header>(), graphs, entries, report, body.len()].is_sorted()
        || try_cast_slice::<u8, Entry>(&body[entries..report]).is_err()
    {
        return Err("its sections are out of place");
    }
    if crc32fast::hash(&covered[graphs..]) != Checksum::from_le_bytes(*checksum) {
        return Err("its catalogue fails its checksum");
    }
    Ok([graphs..entries, entries..report, report..body.len()])
}
