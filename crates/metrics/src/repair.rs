//! How close repaired structures come to the true ones.

use serde::Serialize;
use ssd_chemistry::Structure;
use ssd_geometry::{Point, distance, kabsch, superposed_rmsd};

use crate::protocol::is_sound;
use crate::whole::percent;

/// How far, in ångström, an atom may lie from its true place.
const TOLERANCE: f32 = 1.0;

/// The scores of a set of repairs. All atoms count, hydrogens included, each against its namesake.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RepairEvaluation {
    /// The number of structures.
    pub molecules: usize,
    /// Those with a coordinate that is not finite. They count as misses, and are left out of the two means.
    pub failed: usize,
    /// The percentage of all atoms within 1 Å of the truth, after superposition.
    pub atoms_within_1a: f64,
    /// The percentage of structures with every atom that close.
    pub molecules_within_1a: f64,
    /// The mean absolute error over all the truth's bonds, in ångström. NaN if there are none.
    pub bond_length_error: f64,
    /// The mean over structures of the RMSD after superposition, in ångström. NaN if there are none.
    pub rmsd: f64,
}

/// Why two sets of structures cannot be compared. Structures are counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum RepairError {
    #[error("the numbers of repaired and true structures differ ({repaired} and {truth}): give one of each")]
    Count { repaired: usize, truth: usize },
    #[error("structure {number} (`{title}`) has other atoms than its truth: keep both in the same order")]
    Atoms { number: usize, title: String },
    #[error("true structure {number} (`{title}`) lacks finite coordinates for an atom: leave it out")]
    UnsoundTruth { number: usize, title: String },
}

/// Compares each repaired structure with the true one in the same place, which has the same atoms in order.
pub fn evaluate_repair(repaired: &[Structure], truth: &[Structure]) -> Result<RepairEvaluation, RepairError> {
    if repaired.len() != truth.len() {
        return Err(RepairError::Count { repaired: repaired.len(), truth: truth.len() });
    }
    let (mut failed, mut atoms, mut close_atoms, mut close_molecules, mut bonds) = (0, 0, 0, 0, 0);
    let (mut length_errors, mut rmsds) = (0.0, 0.0);
    for (number, (ours, truth)) in (1..).zip(repaired.iter().zip(truth)) {
        let [these, those] = [ours, truth].map(|side| side.molecule.atoms.iter().map(|atom| atom.element));
        if !these.eq(those) {
            return Err(RepairError::Atoms { number, title: ours.title.clone() });
        }
        let (graph, size) = (truth.graph(), truth.positions.len());
        let bonds_dangle = graph.bonds.iter().flat_map(|bond| bond.atoms).any(|end| usize::from(end) >= size);
        if !is_sound(&truth.positions, &graph) || bonds_dangle {
            return Err(RepairError::UnsoundTruth { number, title: truth.title.clone() });
        }
        atoms += size;
        if size == 0 || !is_sound(&ours.positions, &graph) {
            failed += 1;
            continue;
        }
        let mut moved = ours.positions.clone();
        kabsch(&moved, &truth.positions).apply(&mut moved);
        let close =
            moved.iter().zip(&truth.positions).filter(|&(&a, &b)| distance(a, b) <= TOLERANCE).count();
        close_atoms += close;
        close_molecules += usize::from(close == size);
        rmsds += f64::from(superposed_rmsd(&ours.positions, &truth.positions));
        for [a, b] in graph.bonds.iter().map(|bond| bond.atoms.map(usize::from)) {
            let length = |positions: &[Point]| f64::from(distance(positions[a], positions[b]));
            length_errors += (length(&ours.positions) - length(&truth.positions)).abs();
        }
        bonds += graph.bonds.len();
    }
    Ok(RepairEvaluation {
        molecules: truth.len(),
        failed,
        atoms_within_1a: percent(close_atoms, atoms),
        molecules_within_1a: percent(close_molecules, truth.len()),
        bond_length_error: length_errors / bonds as f64,
        rmsd: rmsds / (truth.len() - failed) as f64,
    })
}
