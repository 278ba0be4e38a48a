//! Lists the stereoisomers that a molecule leaves open.

use std::collections::HashMap;

use super::bridges::is_cage_atom;
use super::sites::{hash_isomer, mix};
use crate::graph::Search;
use crate::symmetry::stereo_isomorphism;
use crate::{Molecule, Neighbours, Stereo, StereoBond};

/// A double bond or an axis in a ring of at least this many atoms can take either configuration.
const MIN_FREE_RING: u16 = 11;
/// The enumeration ends after this many repeated isomers in a row, which takes over 12 sites and high symmetry.
const MAX_REPEATS: usize = 4096;

/// Yields each distinct stereoisomer of a molecule once, lazily, in an order that a seed sets.
///
/// It specifies the stereo groups and each open site that can take either configuration whatever the others do.
/// Bridgeheads, the fusion atoms of cages and of rings under five atoms, and double bonds in rings under eleven
/// stay open. A molecule with nothing else open yields itself.
///
/// ```
/// use ssd_chemistry::{IsomerEnumerator, Molecule};
///
/// let tartaric_acid = Molecule::from_smiles("OC(=O)C(O)C(O)C(=O)O")?;
/// assert_eq!(IsomerEnumerator::new(&tartaric_acid, 0).count(), 3);
/// # Ok::<(), ssd_chemistry::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct IsomerEnumerator {
    molecule: Molecule,
    neighbours: Neighbours,
    /// The sets of sites that invert together: one free site, or one group.
    units: Vec<Stereo>,
    seed: u64,
    /// The number of configurations tried.
    index: u64,
    /// The stereochemistry of the isomers yielded, by their hashes.
    yielded: HashMap<u64, Vec<Stereo>>,
}

impl IsomerEnumerator {
    /// Finds the free sites and the groups.
    pub fn new(molecule: &Molecule, seed: u64) -> Self {
        let neighbours = molecule.neighbours();
        let mut open = molecule.open_sites();
        open.retain_by(&molecule.stereo.flatten_groups(), false);
        let mut search = Search::new(&neighbours);
        let mut units = Vec::new();
        for centre in open.centres {
            let around = neighbours[centre.atom.into()].iter();
            let rings: Vec<u16> =
                around.filter_map(|&next| search.ring_through([centre.atom, next])).collect();
            // A spiro atom has four ring bonds.
            let is_small_fusion = rings.len() == 3 && rings.iter().any(|&size| size < 5);
            if rings.len() < 3
                || !(is_small_fusion || is_cage_atom(&neighbours, molecule.atoms.len(), centre.atom))
            {
                units.push(Stereo { centres: vec![centre], ..Stereo::default() });
            }
        }
        // The ends of an allene are not bonded. Either hand of one is possible in any ring.
        let mut is_free = |[b, c]: [u16; 2]| {
            neighbours.order(b, c).is_none()
                || search.ring_through([b, c]).is_none_or(|size| size >= MIN_FREE_RING)
        };
        for bond in open.double_bonds.into_iter().filter(|bond| is_free(bond.ends())) {
            units.push(Stereo { double_bonds: vec![bond], ..Stereo::default() });
        }
        for axis in open.axes.into_iter().filter(|axis| is_free(axis.ends())) {
            units.push(Stereo { axes: vec![axis], ..Stereo::default() });
        }
        for group in molecule.stereo.groups.iter().cloned() {
            units.push(Stereo { centres: group.centres, axes: group.axes, ..Stereo::default() });
        }
        Self { molecule: molecule.clone(), neighbours, units, seed, index: 0, yielded: HashMap::new() }
    }

    /// The isomer of configuration number `index`.
    fn build_isomer(&self, index: u64) -> Molecule {
        let bits = permute_index(index, self.units.len().min(64) as u32, self.seed);
        let mut stereo = self.molecule.stereo.clone();
        for (position, unit) in self.units.iter().enumerate() {
            // The first 64 units tell all configurations apart, and the rest follow from them.
            let word = if position < 64 { bits } else { mix(mix(self.seed, bits), position as u64 / 64) };
            let mut unit = unit.clone();
            if word >> (position % 64) & 1 == 1 {
                unit.centres.iter_mut().for_each(|centre| *centre = centre.invert());
                unit.double_bonds.iter_mut().for_each(|bond| bond.cis ^= true);
                unit.axes.iter_mut().for_each(|axis| axis.is_positive ^= true);
            }
            stereo.extend(&unit);
        }
        stereo.centres.sort_unstable_by_key(|centre| centre.atom);
        stereo.double_bonds.sort_unstable_by_key(StereoBond::ends);
        stereo.axes.sort_unstable_by_key(|axis| axis.ends());
        let mut isomer = self.molecule.clone();
        if !self.units.is_empty() {
            isomer.set_stereo(stereo);
        }
        isomer
    }
}

impl Iterator for IsomerEnumerator {
    type Item = Molecule;

    fn next(&mut self) -> Option<Molecule> {
        let end = 1u64.checked_shl(self.units.len() as u32).unwrap_or(u64::MAX);
        for index in (self.index..end).take(MAX_REPEATS) {
            let isomer = self.build_isomer(index);
            let similar = self.yielded.entry(hash_isomer(&isomer, &self.neighbours)).or_default();
            let is_same = |stereo: &Stereo| {
                stereo_isomorphism(&Molecule { stereo: stereo.clone(), ..isomer.clone() }, &isomer).is_some()
            };
            if !similar.iter().any(is_same) {
                similar.push(isomer.stereo.clone());
                self.index = index + 1;
                return Some(isomer);
            }
        }
        self.index = end;
        None
    }
}

/// A bijection of the integers below 2^`bit_count`, chosen by `seed`.
fn permute_index(index: u64, bit_count: u32, seed: u64) -> u64 {
    let mask = u64::MAX.checked_shr(64 - bit_count).unwrap_or(0);
    (0..4).fold(index, |value, round| {
        let key = mix(seed, round);
        // An odd factor, a sum and an xorshift are each invertible.
        let value = value.wrapping_mul(key | 1).wrapping_add(mix(key, 0)) & mask;
        value ^ value >> bit_count.div_ceil(2)
    })
}
