//! The parts of a molecule that change shape without the rotation of an acyclic bond.

use ssd_chemistry::{BondOrder, Molecule};

/// Larger rings are macrocycles, which have no small set of puckers.
pub(crate) const MAX_SMALL_RING_SIZE: usize = 8;

/// The flexible rings and the amines of a molecule.
pub(crate) struct RingSystems {
    /// The atoms of each small ring that can pucker, in ring order.
    pub small_rings: Vec<Vec<u16>>,
    /// Those of six atoms that are fused to no other ring, each starting at an atom with four neighbours.
    pub isolated_six_rings: Vec<[u16; 6]>,
    /// The bonds whose smallest ring is a macrocycle.
    pub macrocycle_bonds: Vec<[u16; 2]>,
    /// Each pyramidal nitrogen with two or more heavy neighbours, then its three neighbours.
    pub amines: Vec<[u16; 4]>,
    pub is_ring_atom: Vec<bool>,
}

impl RingSystems {
    pub fn new(molecule: &Molecule) -> Self {
        let (neighbours, bond_rings) = (molecule.neighbours(), molecule.find_bond_rings());
        let element = |atom: u16| molecule.atoms[usize::from(atom)].element;
        let is_saturated =
            |atom: u16| neighbours.orders(atom.into()).iter().all(|&order| order == BondOrder::Single);
        let (mut small_rings, mut macrocycle_bonds) = (Vec::<Vec<u16>>::new(), Vec::new());
        let mut ring_bond_counts = vec![0; molecule.atoms.len()];
        for (bond, ring) in molecule.bonds.iter().zip(bond_rings).filter(|(_, ring)| !ring.is_empty()) {
            bond.atoms.iter().for_each(|&atom| ring_bond_counts[usize::from(atom)] += 1);
            let is_tetrahedral =
                |&atom: &u16| neighbours[atom.into()].len() == 4 || element(atom) > 10 && is_saturated(atom);
            let is_same =
                |other: &Vec<u16>| other.len() == ring.len() && ring.iter().all(|atom| other.contains(atom));
            if ring.len() > MAX_SMALL_RING_SIZE {
                macrocycle_bonds.push(bond.atoms);
            } else if bond.order == BondOrder::Single
                && (ring.len() > 6 || ring.len() > 3 && ring.iter().any(is_tetrahedral))
                && !small_rings.iter().any(is_same)
            {
                small_rings.push(ring);
            }
        }
        let describe_amine = |atom: u16| {
            let bonded @ [a, b, c] = <[u16; 3]>::try_from(&neighbours[atom.into()]).ok()?;
            let is_amine = element(atom) == 7
                && is_saturated(atom)
                && ring_bond_counts[usize::from(atom)] < 3
                && bonded.iter().all(|&next| is_saturated(next) || element(next) > 10)
                && bonded.iter().filter(|&&next| element(next) > 1).count() >= 2;
            is_amine.then_some([atom, a, b, c])
        };
        let describe_six_ring = |ring: &Vec<u16>| {
            let mut ring = <[u16; 6]>::try_from(&ring[..]).ok()?;
            let first = ring.iter().position(|&atom| neighbours[atom.into()].len() == 4)?;
            ring.rotate_left(first);
            ring.iter().all(|&atom| ring_bond_counts[usize::from(atom)] == 2).then_some(ring)
        };
        Self {
            isolated_six_rings: small_rings.iter().filter_map(describe_six_ring).collect(),
            amines: (0..molecule.atoms.len() as u16).filter_map(describe_amine).collect(),
            is_ring_atom: ring_bond_counts.iter().map(|&count| count > 0).collect(),
            small_rings,
            macrocycle_bonds,
        }
    }

    /// The number of network samples that supply the first shapes, given `Options::candidates`.
    pub fn count_seeds(&self, candidates: usize) -> usize {
        match (self.macrocycle_bonds.is_empty(), self.small_rings.is_empty()) {
            (false, _) => 6 * candidates,
            (true, false) => candidates.div_ceil(2),
            (true, true) => 1,
        }
    }
}
