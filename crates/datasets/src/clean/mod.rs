//! Turns a SMILES and its conformers into one molecule: every conformer on one graph, the reacted ones set apart.

mod bonded;
mod unbonded;

use ssd_chemistry::symmetry::isomorphism;
use ssd_chemistry::{Ensemble, Molecule};
use ssd_geometry::Point;

pub(crate) use self::bonded::{Listing, Pickled};
pub(crate) use self::unbonded::{Cloud, Clouds};
use crate::ReadReport;
use crate::atom_order::renumbered;
use crate::formats::Fault;
use crate::pack::Record;

/// A molecule, unless it is dropped whole.
pub(crate) type Cleaned = Result<Option<Record>, Fault>;

struct Conformer {
    /// Which of the molecule's distinct graphs it has.
    graph: usize,
    weight: f32,
    positions: Vec<Point>,
}

/// One of the distinct graphs among a molecule's conformers.
struct Variant {
    molecule: Molecule,
    /// Whether it is the graph of the SMILES.
    intact: bool,
    /// Whether it is a valid molecule in one piece.
    usable: bool,
}

/// The graph that the conformers should have, unless it is in several pieces.
fn declared_graph(smiles: &str, report: &mut ReadReport) -> Result<Option<Molecule>, Fault> {
    let mut declared = Molecule::from_smiles(smiles).map_err(|error| Fault::Smiles(error.to_string()))?;
    if declared.fragment_count() > 1 {
        report.fragmented_molecules += 1;
        return Ok(None);
    }
    forget_isotopes(&mut declared);
    Ok(Some(declared))
}

/// GEOM perceived its graphs from coordinates, which show no isotopes.
fn forget_isotopes(molecule: &mut Molecule) {
    molecule.atoms.iter_mut().for_each(|atom| atom.isotope = 0);
}

fn check_numbers(positions: &[Point], weight: f32) -> Result<(), Fault> {
    if !positions.as_flattened().iter().all(|x| x.is_finite()) {
        Err(Fault::Molecule("a coordinate that is not finite"))
    } else if !(0.0..=f32::MAX).contains(&weight) {
        Err(Fault::Malformed("its `boltzmannweight` is missing, negative or not finite"))
    } else {
        Ok(())
    }
}

/// Sorts, counts and renumbers the conformers that could be read.
fn assemble(
    name: String,
    mut conformers: Vec<Conformer>,
    variants: &[Variant],
    listed: usize,
    report: &mut ReadReport,
) -> Option<Record> {
    if conformers.is_empty() {
        return None;
    }
    let is_intact = |conformer: &Conformer| variants[conformer.graph].intact;
    conformers.sort_by(|a, b| is_intact(b).cmp(&is_intact(a)).then(b.weight.total_cmp(&a.weight)));
    let intact = conformers.partition_point(is_intact);
    let read = conformers.len();
    report.reacted_conformers += (read - intact) as u64;
    report.reacted_molecules += u64::from(intact == 0);

    let placed = on_one_graph(conformers, variants);
    report.unplaced_conformers += (read - placed.as_ref().map_or(0, |(_, kept)| kept.len())) as u64;
    let (mut molecule, conformers) = placed?;
    let (weights, conformers): (_, Vec<_>) = conformers.into_iter().map(|c| (c.weight, c.positions)).unzip();
    molecule.perceive_stereo(&conformers[0]);
    Some(Record { ensemble: Ensemble { name, molecule, conformers }, weights, intact, listed })
}

/// Puts conformers in the atom order of the first usable one, and leaves out those that cannot be.
fn on_one_graph(mut conformers: Vec<Conformer>, variants: &[Variant]) -> Option<(Molecule, Vec<Conformer>)> {
    let first = conformers.iter().position(|conformer| variants[conformer.graph].usable)?;
    let anchor = &variants[conformers[first].graph].molecule;
    let maps: Vec<_> = variants
        .iter()
        .map(|Variant { molecule, .. }| {
            let unmoved = || (0..molecule.atoms.len() as u16).collect();
            if molecule == anchor {
                return Some(unmoved());
            }
            // As in GeoDiff, a reacted conformer's coordinates are taken in the order that they come.
            isomorphism(molecule, anchor)
                .or_else(|| (molecule.atoms.len() == anchor.atoms.len()).then(unmoved))
        })
        .collect();
    // The graph's own conformer leads, because the stereochemistry is read from it.
    conformers[..=first].rotate_right(1);
    let placed = conformers.into_iter().filter_map(|conformer| {
        let map = maps[conformer.graph].as_ref()?;
        Some(Conformer { positions: renumbered(&conformer.positions, map), ..conformer })
    });
    Some((anchor.clone(), placed.collect()))
}
