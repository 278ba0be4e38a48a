//! Tidying a molecule's finished conformers.

use crate::Conformer;
use rayon::prelude::*;
use ssd_chemistry::Molecule;
use ssd_geometry::{Point, centre, kabsch};
use ssd_metrics::BestRmsd;

/// Keeps each conformer that is at least `threshold` from every kept one of its isomer.
pub(crate) fn prune(molecule: &Molecule, conformers: Vec<Conformer>, threshold: f32) -> Vec<Conformer> {
    let (rmsd, mut kept) = (BestRmsd::new(molecule), Vec::<Conformer>::new());
    for conformer in conformers {
        let repeats = |other: &Conformer| {
            other.isomer == conformer.isomer
                && rmsd.is_within(&other.positions, &conformer.positions, threshold)
        };
        if !kept.par_iter().with_min_len(64).any(repeats) {
            kept.push(conformer);
        }
    }
    kept
}

/// Centres the first conformer, and superposes the others on it by their heavy atoms.
pub(crate) fn align(molecule: &Molecule, conformers: &mut [Conformer]) {
    let Some((first, others)) = conformers.split_first_mut() else { return };
    // Under three points fix no orientation.
    let use_all = molecule.heavy_atom_count() < 3;
    let fitted = |positions: &[Point]| -> Vec<Point> {
        let chosen = positions.iter().zip(&molecule.atoms).filter(|(_, atom)| use_all || atom.element > 1);
        chosen.map(|(&position, _)| position).collect()
    };
    centre(&mut first.positions);
    let target = fitted(&first.positions);
    others
        .iter_mut()
        .for_each(|other| kabsch(&fitted(&other.positions), &target).apply(&mut other.positions));
}
