//! The pack: our memory-mapped file format, and the in-memory form of every other data set.
//!
//! ```text
//! Header | geometries | graphs | Entry for each molecule | report as JSON | Trailer
//! ```
//!
//! Geometries are nearly all of the file. They are written as they come and have a checksum for each
//! molecule. The rest, the catalogue, has one checksum and is checked in full on opening.

mod graph;
mod reader;
mod writer;

use bytemuck::{Pod, Zeroable};
use ssd_chemistry::Ensemble;
use ssd_geometry::Point;

pub(crate) use reader::Pack;
pub(crate) use writer::{AlignedBytes, PackWriter};

#[cfg(target_endian = "big")]
compile_error!("packs are little-endian and are read in place");

pub(crate) const MAGIC: [u8; 8] = *b"\x89SSDPACK";
const VERSION: u32 = 1;

/// One molecule on its way into or out of a pack.
pub(crate) struct Record {
    /// Intact conformers first, then reacted ones.
    pub ensemble: Ensemble,
    /// One for each conformer.
    pub weights: Vec<f32>,
    pub intact: usize,
    /// How many conformers the source listed.
    pub listed: usize,
}

impl From<Ensemble> for Record {
    fn from(ensemble: Ensemble) -> Self {
        let count = ensemble.conformers.len();
        Self { ensemble, weights: vec![1.0 / count as f32; count], intact: count, listed: count }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Trailer {
    /// Offsets from the start of the file.
    graphs: u64,
    entries: u64,
    report: u64,
    magic: [u8; 8],
}

/// Ends the file, and covers everything from the graphs to the trailer.
type Checksum = u32;

/// Where one molecule lies, and its sizes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Entry {
    /// From the start of the file: the weights, then the conformers.
    geometry: u64,
    /// From the start of the graphs.
    graph: u64,
    geometry_checksum: Checksum,
    pub intact: u32,
    pub stored: u32,
    pub listed: u32,
    pub counts: graph::Counts,
}

impl Entry {
    fn geometry_bytes(&self) -> u64 {
        let conformer = size_of::<f32>() + usize::from(self.counts.atoms) * size_of::<Point>();
        u64::from(self.stored) * conformer as u64
    }
}
