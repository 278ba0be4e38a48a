//! The data that generated molecules are compared with.

use std::collections::HashSet;

use rayon::prelude::*;
use ssd_chemistry::symmetry::graph_key;
use ssd_chemistry::{Atom, Ensemble, Molecule, Structure};
use ssd_geometry::Point;

use crate::Stability;
use crate::distributions::Geometries;

/// A data set's molecules, for novelty, and the bond lengths and angles of their first conformers.
#[derive(Clone, Debug, Default)]
pub struct KnownMolecules {
    given: Known,
    /// EDM compares like with like: it infers the data's bonds too.
    inferred: Known,
}

/// The data under one way of finding bonds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Known {
    pub(crate) keys: HashSet<u64>,
    pub(crate) geometries: Geometries,
}

impl KnownMolecules {
    /// Surveys the data, in parallel.
    pub fn of(ensembles: &[Ensemble]) -> Self {
        let add = |mut known: Self, ensemble: &Ensemble| {
            let positions = ensemble.conformers.first().map_or(&[][..], Vec::as_slice);
            known.given.add(&ensemble.molecule, positions);
            if let Some(molecule) = as_edm_sees(&ensemble.molecule.atoms, positions).valid_molecule() {
                known.inferred.add(&molecule, positions);
            }
            known
        };
        ensembles.par_iter().fold(Self::default, add).reduce(Self::default, |mut all, part| {
            all.given.merge(part.given);
            all.inferred.merge(part.inferred);
            all
        })
    }

    pub(crate) fn under(&self, protocol: Stability) -> &Known {
        if protocol == Stability::Edm { &self.inferred } else { &self.given }
    }
}

impl Known {
    fn add(&mut self, molecule: &Molecule, positions: &[Point]) {
        self.keys.insert(graph_key(molecule));
        self.geometries.add(molecule, positions);
    }

    fn merge(&mut self, other: Self) {
        self.keys.extend(other.keys);
        self.geometries.merge(other.geometries);
    }
}

/// Neutral atoms, bonded by their distances.
pub(crate) fn as_edm_sees(atoms: &[Atom], positions: &[Point]) -> Structure {
    let atoms = atoms.iter().map(|atom| Atom { element: atom.element, charge: 0, isotope: 0 }).collect();
    let molecule = Molecule { atoms, ..Molecule::default() };
    Structure { molecule, positions: positions.to_vec(), ..Structure::default() }.with_inferred_bonds()
}
