//! Changes to a training example that keep its structure and make it a better lesson.

use rand::{Rng, RngExt};
use ssd_chemistry::{Centre, Molecule};
use ssd_geometry::{Point, optimal_assignment};

/// Which changes are made. Both are on by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Augmentation {
    /// Renumbers like terminal atoms, such as a methyl's hydrogens, to shorten their paths.
    pub match_twins: bool,
    /// Declares some atoms that are not stereocentres to be centres, so that handedness gets more practice.
    pub extra_centres: bool,
}

impl Default for Augmentation {
    fn default() -> Self {
        Self { match_twins: true, extra_centres: true }
    }
}

/// Swaps the positions in `x` of like terminal atoms on one parent, so that they lie as near their points in `z`
/// as they can. The structure stays the same, but twins no longer have to pass through each other on the way.
pub(crate) fn match_twins(molecule: &Molecule, x: &mut [Point], z: &[Point]) {
    let neighbours = molecule.neighbours();
    let is_centre =
        |atom: &usize| molecule.stereo.centres.iter().any(|centre| usize::from(centre.atom) == *atom);
    for parent in (0..x.len()).filter(|atom| !is_centre(atom)) {
        let bonds = neighbours[parent].iter().map(|&atom| usize::from(atom)).zip(neighbours.orders(parent));
        let kind = |(atom, &order): (usize, _)| {
            let ssd_chemistry::Atom { element, charge, isotope } = molecule.atoms[atom];
            ((element, charge, isotope, order), atom)
        };
        let mut terminals: Vec<_> =
            bonds.filter(|&(atom, _)| neighbours[atom].len() == 1).map(kind).collect();
        terminals.sort_unstable();
        for twins in terminals.chunk_by(|a, b| a.0 == b.0).filter(|twins| twins.len() > 1) {
            let [positions, points] =
                [&*x, z].map(|all| twins.iter().map(|&(_, atom)| all[atom]).collect::<Vec<_>>());
            for (&(_, atom), chosen) in twins.iter().zip(optimal_assignment(&points, &positions)) {
                x[atom] = positions[chosen];
            }
        }
    }
}

/// Declares some atoms of four neighbours to be centres, in an arbitrary hand that the caller must then read from
/// the conformer. Numbered neighbours have a hand even where they are alike, and true centres are too few to
/// teach it quickly.
pub(crate) fn add_centres(rng: &mut impl Rng, molecule: &mut Molecule) {
    // Half of the examples stay as sampling will see them.
    if rng.random() {
        return;
    }
    let (neighbours, centres) = (molecule.neighbours(), &mut molecule.stereo.centres);
    for atom in 0..molecule.atoms.len() as u16 {
        let Ok(corners) = <[u16; 4]>::try_from(&neighbours[atom.into()][..]) else { continue };
        let branches = corners.iter().filter(|&&corner| neighbours[corner.into()].len() > 1).count();
        if branches > 1 && centres.iter().all(|centre| centre.atom != atom) && rng.random() {
            centres.push(Centre { atom, corners });
        }
    }
}
