//! Conformers that come as bare atoms. They get the bonds of their SMILES, if their geometry has those bonds.

use std::collections::HashMap;

use ssd_chemistry::element::covalent_radius;
use ssd_chemistry::symmetry::{Automorphisms, isomorphism};
use ssd_chemistry::{Atom, Bond, BondOrder, Molecule};
use ssd_geometry::{Point, distance};

use super::{Cleaned, Conformer, Variant, assemble, check_numbers, declared_graph};
use crate::{ReadReport, Rejection};

/// Distances as a share of the sum of covalent radii. Between the last two, only the SMILES tells a long bond
/// from a pair that a small cage holds close.
const SHORTEST_BOND: f32 = 0.6;
const SHORTEST_NON_BOND: f32 = 1.1;
const LONGEST_BOND: f32 = 1.3;
/// How many of a skeleton's symmetries are tried for the place of its double bonds.
const SYMMETRIES_TRIED: usize = 1024;

/// One conformer, in any order of atoms.
#[derive(Clone)]
pub(crate) struct Cloud {
    pub elements: Vec<u8>,
    pub positions: Vec<Point>,
    pub weight: f32,
}

/// A molecule's conformers.
pub(crate) struct Clouds {
    pub name: String,
    pub smiles: String,
    pub clouds: Vec<Cloud>,
}

impl Clouds {
    /// Drops are counted in `report`.
    pub fn clean(self, place: &str, report: &mut ReadReport) -> Cleaned {
        let Some(declared) = declared_graph(&self.smiles, report)? else { return Ok(None) };
        let (listed, wanted) = (self.clouds.len(), skeleton(&declared));
        let (mut conformers, mut variants, mut numbers) = (Vec::new(), Vec::new(), HashMap::new());
        for (number, cloud) in (1..).zip(self.clouds) {
            if let Err(fault) = check_numbers(&cloud.positions, cloud.weight) {
                let place = format!("{place}, conformer {number}");
                report.reject(Rejection { place, reason: fault.to_string() });
                continue;
            }
            let graph = *numbers.entry(cloud.skeleton_like(&declared)).or_insert_with_key(|found| {
                let placed = isomorphism(&wanted, found)
                    .map(|map| with_shortest_double_bonds(renumbered(&declared, &map), &cloud.positions));
                let intact = placed.is_some();
                variants.push(Variant {
                    molecule: placed.unwrap_or_else(|| found.clone()),
                    intact,
                    usable: intact,
                });
                variants.len() - 1
            });
            conformers.push(Conformer { graph, weight: cloud.weight, positions: cloud.positions });
        }
        Ok(assemble(self.name, conformers, &variants, listed, report))
    }
}

impl Cloud {
    /// Joins the closest pairs, as many as `declared` has bonds. It has none if the distances rule that out.
    fn skeleton_like(&self, declared: &Molecule) -> Molecule {
        if self.elements.len() != declared.atoms.len() {
            return Molecule::default();
        }
        let pairs = self.closest_pairs(declared.bonds.len()).unwrap_or_default();
        Molecule {
            atoms: self.elements.iter().map(|&element| Atom { element, charge: 0, isotope: 0 }).collect(),
            bonds: pairs.into_iter().map(|atoms| Bond { atoms, order: BondOrder::Single }).collect(),
            ..Molecule::default()
        }
    }

    fn closest_pairs(&self, count: usize) -> Option<Vec<[u16; 2]>> {
        let radii: Vec<f32> = self.elements.iter().map(|&element| covalent_radius(element)).collect();
        let mut close = Vec::new();
        for b in 0..radii.len() {
            let stretch = |a: usize| distance(self.positions[a], self.positions[b]) / (radii[a] + radii[b]);
            close.extend(
                (0..b).map(|a| (stretch(a), [a as u16, b as u16])).filter(|pair| pair.0 < LONGEST_BOND),
            );
            if close.len() > 2 * count {
                return None;
            }
        }
        close.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (bonded, others) = close.split_at_checked(count)?;
        let is_under = |pairs: &[(f32, _)], limit| pairs.first().is_some_and(|pair| pair.0 < limit);
        if is_under(bonded, SHORTEST_BOND) || is_under(others, SHORTEST_NON_BOND) {
            return None;
        }
        let mut pairs: Vec<_> = bonded.iter().map(|pair| pair.1).collect();
        pairs.sort_unstable();
        Some(pairs)
    }
}

/// The graph without charges and bond orders.
fn skeleton(molecule: &Molecule) -> Molecule {
    Molecule {
        atoms: molecule.atoms.iter().map(|&atom| Atom { charge: 0, ..atom }).collect(),
        bonds: molecule.bonds.iter().map(|&bond| Bond { order: BondOrder::Single, ..bond }).collect(),
        ..Molecule::default()
    }
}

/// The stereo-free graph after atom `i` has become atom `map[i]`.
fn renumbered(molecule: &Molecule, map: &[u16]) -> Molecule {
    let moved = |bond: &Bond| Bond { atoms: bond.atoms.map(|atom| map[usize::from(atom)]), ..*bond };
    Molecule {
        atoms: crate::atom_order::renumbered(&molecule.atoms, map),
        bonds: molecule.bonds.iter().map(moved).collect(),
        ..Molecule::default()
    }
}

/// A skeleton can be more symmetric than its molecule, as cyclooctatetraene's is. Then lengths decide.
fn with_shortest_double_bonds(molecule: Molecule, positions: &[Point]) -> Molecule {
    // Symmetries are of the heavy atoms alone. Labelling each by its degree keeps its count of hydrogens.
    let (mut labelled, neighbours) = (skeleton(&molecule), molecule.neighbours());
    for (index, atom) in labelled.atoms.iter_mut().enumerate().filter(|(_, atom)| atom.element > 1) {
        atom.isotope = neighbours[index].len() as u16;
    }
    let symmetries = Automorphisms::with_cap(&labelled, SYMMETRIES_TRIED);
    let mut map: Vec<u16> = (0..molecule.atoms.len() as u16).collect();
    let mut best = (f32::INFINITY, map.clone());
    symmetries.for_each(|permutation| {
        for (&atom, &image) in symmetries.atoms().iter().zip(permutation) {
            map[usize::from(atom)] = symmetries.atoms()[usize::from(image)];
        }
        let cost = molecule.bonds.iter().map(|bond| {
            let [a, b] = bond.atoms.map(|atom| positions[usize::from(map[usize::from(atom)])]);
            match bond.order {
                BondOrder::Single => 0.0,
                BondOrder::Aromatic => 0.5 * distance(a, b),
                BondOrder::Double => distance(a, b),
                BondOrder::Triple => 2.0 * distance(a, b),
            }
        });
        let cost: f32 = cost.sum();
        if cost < best.0 {
            best = (cost, map.clone());
        }
    });
    let mut moved = renumbered(&molecule, &best.1);
    // Hydrogens stay with the atoms that they are next to.
    for (moved, &bond) in moved.bonds.iter_mut().zip(&molecule.bonds) {
        if bond.atoms.iter().any(|atom| symmetries.atoms().binary_search(atom).is_err()) {
            *moved = bond;
        }
    }
    moved
}
