//! What a network is told about a molecule. Features are bits, so that embedding them is one product.
//!
//! Model files depend on the meaning of each bit. A new feature takes a free one.

use crate::rings::RingBond;
use crate::{Environment, Error, ExplicitAtoms};
use ssd_chemistry::{BondOrder, Centre, Molecule, Neighbours, element};

/// The most atoms that a network takes, hydrogens included. Time and memory grow with the square.
pub const MAX_ATOMS: usize = 512;

/// 32-bit words of an atom's features.
pub(crate) const ATOM_WORDS: usize = 4;

/// The first bit of each feature of an atom. Those with a range are one-hot.
mod atom_bit {
    pub const ELEMENT: usize = 0;
    /// −2 to 2.
    pub const CHARGE: usize = 96;
    /// 0 to 6.
    pub const DEGREE: usize = 101;
    /// Its smallest ring: none, 3 to 8, or larger.
    pub const RING: usize = 108;
    pub const CENTRE: usize = 116;
    /// It has a double, a triple, an aromatic bond.
    pub const MULTIPLE_BOND: usize = 117;
    /// 0 to 3.
    pub const HYDROGENS: usize = 120;
    /// A neighbour has a multiple bond.
    pub const CONJUGATED: usize = 124;
    /// A neighbour has a double bond to a terminal atom, as at an amide's N.
    pub const ACYLATED: usize = 125;
    /// The molecule is bound to a protein.
    pub const BOUND: usize = 126;
}

/// The first bit of each feature of a pair. Those with a range are one-hot.
mod pair_bit {
    /// 0 to 15 bonds apart.
    pub const DISTANCE: usize = 0;
    /// Single, double, triple or aromatic.
    pub const BOND: usize = 16;
    /// The ends of a torsion about a bond that holds them on one side, or on opposite sides.
    pub const CIS: usize = 20;
    pub const TRANS: usize = 21;
    /// The ends of a torsion about a ring bond.
    pub const RING_TORSION: usize = 22;
    /// The ends of a torsion about a bond whose atoms both have under four neighbours.
    pub const FLAT_TORSION: usize = 23;
    /// They share a ring of 3 to 7, or a larger one.
    pub const RING: usize = 24;
}

/// A ring up to this size cannot hold a trans double bond.
const LARGEST_CIS_RING: usize = 7;

/// The features of one molecule of n atoms. They depend on its graph and stereochemistry alone.
#[derive(Clone, Debug)]
pub struct Graph {
    /// `[n]`.
    pub(crate) atoms: Vec<u128>,
    /// `[n, n]`.
    pub(crate) pairs: Vec<u32>,
    pub(crate) centres: Vec<(u16, [u16; 4])>,
    /// Features of one backbone's own.
    pub(crate) values: Vec<f32>,
}

/// The order of a pair's bond, from 0 for single to 3 for aromatic.
pub(crate) fn bond_order(pair: u32) -> Option<usize> {
    Some((pair >> pair_bit::BOND).trailing_zeros() as usize).filter(|&order| order < 4)
}

/// How many bonds lie between a pair's atoms, up to 15.
pub(crate) fn bonds_apart(pair: u32) -> u8 {
    (pair >> pair_bit::DISTANCE).trailing_zeros() as u8
}

impl Graph {
    /// Whether the networks can take `molecule`.
    pub fn supports(molecule: &Molecule) -> Result<(), Error> {
        if !(1..=MAX_ATOMS).contains(&molecule.atoms.len()) {
            return Err(Error::Size(molecule.atoms.len()));
        }
        let exotic = molecule.atoms.iter().find(|atom| usize::from(atom.element) >= atom_bit::CHARGE);
        exotic.map_or(Ok(()), |atom| Err(Error::Element(element::symbol(atom.element))))
    }

    /// The features of `molecule`.
    pub fn of(molecule: &Molecule) -> Result<Self, Error> {
        Self::supports(molecule)?;
        let (neighbours, rings) = (molecule.neighbours(), molecule.smallest_rings());
        Ok(Self {
            atoms: atom_features(molecule, &neighbours, &rings),
            pairs: pair_features(molecule, &neighbours, &rings),
            centres: molecule.stereo.centres.iter().map(|centre| (centre.atom, centre.corners)).collect(),
            values: Vec::new(),
        })
    }

    /// The features of the `explicit` atoms alone, in `environment`.
    pub(crate) fn restrict(mut self, explicit: &ExplicitAtoms, environment: Environment) -> Self {
        if explicit.indices().len() < self.size() {
            self.centres.retain_mut(|(atom, corners)| {
                let reduced = explicit.reduce_centre(&Centre { atom: *atom, corners: *corners });
                if reduced.is_none() {
                    self.atoms[usize::from(*atom)] &= !(1 << atom_bit::CENTRE);
                }
                reduced.map(|centre| (*atom, *corners) = (centre.atom, centre.corners)).is_some()
            });
            let rows = explicit.indices().iter().map(|&index| &self.pairs[index * self.size()..]);
            self.pairs = rows.flat_map(|row| explicit.select(row)).collect();
            self.atoms = explicit.select(&self.atoms);
        }
        if environment == Environment::Bound {
            self.atoms.iter_mut().for_each(|bits| *bits |= 1 << atom_bit::BOUND);
        }
        self
    }

    /// A molecule of which only the `size` is known.
    pub fn blank(size: usize) -> Self {
        Self { atoms: vec![0; size], pairs: vec![0; size * size], centres: Vec::new(), values: Vec::new() }
    }

    pub(crate) fn pair(&self, i: usize, j: usize) -> u32 {
        self.pairs[i * self.size() + j]
    }

    /// The number of atoms.
    pub fn size(&self) -> usize {
        self.atoms.len()
    }
}

fn atom_features(molecule: &Molecule, neighbours: &Neighbours, rings: &[u8]) -> Vec<u128> {
    let around = |atom: usize| neighbours[atom].iter().map(|&other| usize::from(other));
    let is_unsaturated =
        |atom: usize| neighbours.orders(atom).iter().any(|&order| order != BondOrder::Single);
    let is_acyl = |atom: usize| {
        let mut bonds = around(atom).zip(neighbours.orders(atom));
        bonds.any(|(other, &order)| order == BondOrder::Double && neighbours[other].len() == 1)
    };
    let features = |index: usize| {
        let (atom, orders) = (molecule.atoms[index], neighbours.orders(index));
        let hydrogens = around(index).filter(|&other| molecule.atoms[other].element == 1).count();
        let one_hot = [
            atom_bit::ELEMENT + usize::from(atom.element),
            atom_bit::CHARGE + (atom.charge.clamp(-2, 2) + 2) as usize,
            atom_bit::DEGREE + orders.len().min(6),
            atom_bit::RING + usize::from(rings[index].clamp(2, 9) - 2),
            atom_bit::HYDROGENS + hydrogens.min(3),
        ];
        let multiple = orders
            .iter()
            .filter_map(|&order| Some(atom_bit::MULTIPLE_BOND + (order as usize).checked_sub(1)?));
        let conjugated = around(index).any(is_unsaturated).then_some(atom_bit::CONJUGATED);
        let acylated = around(index).any(is_acyl).then_some(atom_bit::ACYLATED);
        one_hot
            .into_iter()
            .chain(multiple)
            .chain(conjugated)
            .chain(acylated)
            .fold(0, |bits, bit| bits | 1 << bit)
    };
    let mut atoms: Vec<u128> = (0..molecule.atoms.len()).map(features).collect();
    molecule
        .stereo
        .centres
        .iter()
        .for_each(|centre| atoms[usize::from(centre.atom)] |= 1 << atom_bit::CENTRE);
    atoms
}

fn pair_features(molecule: &Molecule, neighbours: &Neighbours, rings: &[u8]) -> Vec<u32> {
    let distance = |bonds: u8| 1 << (pair_bit::DISTANCE + usize::from(bonds.min(15)));
    let (n, mut pairs) =
        (rings.len(), molecule.graph_distances().into_iter().map(distance).collect::<Vec<u32>>());
    let mut mark = |ends: [u16; 2], bit: usize| {
        let [i, j] = ends.map(usize::from);
        pairs[i * n + j] |= 1 << bit;
        pairs[j * n + i] |= 1 << bit;
    };
    let torsions = |[b, c]: [u16; 2]| {
        neighbours.except(b, c).flat_map(move |a| neighbours.except(c, b).map(move |d| [a, d]))
    };
    let side = |cis: bool| if cis { pair_bit::CIS } else { pair_bit::TRANS };
    for bond in &molecule.bonds {
        mark(bond.atoms, pair_bit::BOND + bond.order as usize);
        if bond.atoms.iter().all(|&atom| neighbours[usize::from(atom)].len() < 4) {
            torsions(bond.atoms).for_each(|ends| mark(ends, pair_bit::FLAT_TORSION));
        }
        let Some(ring) = RingBond::of(bond.atoms, neighbours, rings) else { continue };
        for (end, &member) in
            bond.atoms.into_iter().flat_map(|end| ring.members.iter().map(move |m| (end, m)))
        {
            mark([end, member], pair_bit::RING + ring.size.min(8) - 3);
        }
        for ends in torsions(bond.atoms) {
            mark(ends, pair_bit::RING_TORSION);
            if bond.order != BondOrder::Single && ring.size <= LARGEST_CIS_RING && ring.is_alone() {
                mark(ends, side(ring.members.contains(&ends[0]) == ring.members.contains(&ends[1])));
            }
        }
    }
    for bond in &molecule.stereo.double_bonds {
        let [a, b, c, d] = bond.atoms;
        torsions([b, c]).for_each(|ends| mark(ends, side(bond.cis == ((ends[0] == a) == (ends[1] == d)))));
    }
    pairs
}
