//! Conformers that come as RDKit molecules, each with a graph of its own.

use std::collections::HashMap;

use ssd_chemistry::Molecule;
use ssd_chemistry::symmetry::isomorphism;
use ssd_geometry::Point;

use super::{Cleaned, Conformer, Variant, assemble, check_numbers, declared_graph, forget_isotopes};
use crate::formats::{Fault, rdkit};
use crate::{ReadReport, Rejection};

/// A molecule as a pickle lists it.
#[derive(Default)]
pub(crate) struct Listing<'a> {
    pub smiles: String,
    pub entries: Vec<Pickled<'a>>,
    /// GEOM's `uniqueconfs`, which is not always the number of entries.
    pub unique: Option<usize>,
}

/// An RDKit molecule with one geometry or more.
#[derive(Clone, Copy)]
pub(crate) struct Pickled<'a> {
    /// `None` if something else stands in its place.
    pub binary: Option<&'a [u8]>,
    /// `None` for an equal share.
    pub weight: Option<f32>,
    /// Float32 coordinates that replace the molecule's own.
    pub positions: Option<&'a [u8]>,
}

impl Pickled<'_> {
    /// About how many bytes cleaning it touches.
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.binary.map_or(0, <[u8]>::len) + self.positions.map_or(0, <[u8]>::len)
    }
}

impl Listing<'_> {
    pub fn size(&self) -> usize {
        size_of::<Self>() + self.smiles.len() + self.entries.iter().map(Pickled::size).sum::<usize>()
    }

    /// Drops are counted in `report`.
    pub fn clean(self, place: &str, report: &mut ReadReport) -> Cleaned {
        if self.entries.is_empty() {
            return Err(Fault::Malformed("it has no `conformers`"));
        }
        let Some(declared) = declared_graph(&self.smiles, report)? else { return Ok(None) };
        let (mut reader, mut unreadable) = (Reader::default(), 0);
        for (number, &entry) in (1..).zip(&self.entries) {
            match reader.read(entry) {
                Ok(()) => {}
                // These are faults of the file, which every conformer would repeat.
                Err(fault @ (Fault::RdkitVersion(_) | Fault::TooLarge(..))) => return Err(fault),
                Err(fault) => {
                    unreadable += 1;
                    let place = format!("{place}, conformer {number}");
                    report.reject(Rejection { place, reason: fault.to_string() });
                }
            }
        }
        let Reader { graphs, mut conformers, .. } = reader;
        let is_bare = |graph: &Molecule| graph.heavy_atom_count() == graph.atoms.len();
        if !conformers.is_empty() && !is_bare(&declared) && graphs.iter().all(is_bare) {
            return Err(Fault::Molecule("no hydrogens, and every atom needs coordinates"));
        }
        let listed = conformers.len() + unreadable;
        if self.entries.iter().any(|entry| entry.weight.is_none()) {
            conformers.iter_mut().for_each(|conformer| conformer.weight = 1.0 / listed as f32);
        }
        let variants: Vec<_> = graphs.into_iter().map(|graph| Variant::new(graph, &declared)).collect();
        Ok(assemble(self.smiles, conformers, &variants, listed, report))
    }
}

/// Collects conformers, and parses a graph only when it differs from the one before.
#[derive(Default)]
struct Reader<'a> {
    conformers: Vec<Conformer>,
    graphs: Vec<Molecule>,
    numbers: HashMap<Molecule, usize>,
    /// The bytes of the latest graph, and its number.
    latest: Option<(&'a [u8], usize)>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, entry: Pickled<'a>) -> Result<(), Fault> {
        let binary = entry.binary.ok_or(Fault::Malformed("it has no RDKit molecule"))?;
        let (spelling, graph) = match self.latest {
            Some(latest) if binary.starts_with(latest.0) => latest,
            _ => {
                let (mut molecule, spelling) = rdkit::read_graph(binary)?;
                forget_isotopes(&mut molecule);
                let number = self.numbers.entry(molecule).or_insert_with_key(|molecule| {
                    self.graphs.push(molecule.clone());
                    self.graphs.len() - 1
                });
                *self.latest.insert((spelling, *number))
            }
        };
        let stride = self.graphs[graph].atoms.len() * size_of::<Point>();
        let geometries = match entry.positions {
            None => rdkit::read_conformers(binary, spelling.len())?,
            Some(bytes) if !bytes.is_empty() && bytes.len().is_multiple_of(stride) => {
                bytes.chunks(stride).map(bytemuck::pod_collect_to_vec).collect()
            }
            Some(_) => return Err(Fault::Molecule("positions that are not a float32 row for each atom")),
        };
        let weight = entry.weight.unwrap_or(1.0);
        geometries.iter().try_for_each(|positions| check_numbers(positions, weight))?;
        self.conformers.extend(geometries.into_iter().map(|positions| Conformer {
            graph,
            weight,
            positions,
        }));
        Ok(())
    }
}

impl Variant {
    fn new(stored: Molecule, declared: &Molecule) -> Self {
        // Sanitising is slow, and a graph that already equals a sanitised one has no need of it.
        if isomorphism(&stored, declared).is_some() {
            return Self { molecule: stored, intact: true, usable: true };
        }
        match stored.sanitized() {
            Ok(molecule) if molecule.fragment_count() == 1 => {
                Self { intact: isomorphism(&molecule, declared).is_some(), molecule, usable: true }
            }
            _ => Self { molecule: stored, intact: false, usable: false },
        }
    }
}
