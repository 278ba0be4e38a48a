//! The bonds whose rotation the density describes.

use ssd_chemistry::{BondOrder, Molecule};
use ssd_geometry::Point;

/// A single bond with substituents at both ends, in a ring or not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TorsionBond {
    /// The bonded atoms. A positive rotation turns the side of the second atom and increases every dihedral.
    pub atoms: [u16; 2],
    /// Its dihedrals a–b–c–d. Along an alkyne, b and c are the two ends of the linear chain.
    pub dihedrals: Vec<[u16; 4]>,
    /// Whether it is in a ring.
    pub is_cyclic: bool,
    /// Whether one end has only hydrogens, as in a hydroxyl group.
    pub moves_only_hydrogens: bool,
}

/// Whether neither bond angle of the dihedral of `atoms` is nearly straight.
pub(super) fn is_defined(atoms: [u16; 4], positions: &[Point]) -> bool {
    let [a, b, c, d] = atoms.map(|atom| nalgebra::Vector3::from(positions[usize::from(atom)]));
    [b - a, d - c].iter().all(|bond| bond.normalize().dot(&(c - b).normalize()).abs() < 0.95)
}

impl TorsionBond {
    /// Its dihedrals, less those that a nearly straight bond angle in `positions` leaves undefined.
    pub fn list_defined_dihedrals(&self, positions: &[Point]) -> impl Iterator<Item = [u16; 4]> {
        self.dihedrals.iter().copied().filter(|&atoms| is_defined(atoms, positions))
    }
}

/// The torsion bonds of `molecule`. Hydrogens on carbon never define a dihedral, so a methyl group has none.
pub fn list_torsion_bonds(molecule: &Molecule) -> Vec<TorsionBond> {
    let neighbours = molecule.neighbours();
    let element = |atom: u16| molecule.atoms[usize::from(atom)].element;
    let is_linear = |atom: u16| match neighbours.orders(atom.into()) {
        [BondOrder::Triple, _] | [_, BondOrder::Triple] => true,
        [BondOrder::Double, BondOrder::Double] => element(atom) <= 7,
        _ => false,
    };
    let list_ends = |atom: u16, other: u16| -> Vec<u16> {
        let (heavy, hydrogens): (Vec<_>, _) =
            neighbours.except(atom, other).partition(|&end| element(end) > 1);
        if heavy.is_empty() && element(atom) != 6 { hydrogens } else { heavy }
    };
    let describe = |[b, next]: [u16; 2], is_cyclic: bool| {
        let [b, next] = if is_linear(b) { [next, b] } else { [b, next] };
        if is_linear(b) || is_cyclic && is_linear(next) {
            return None;
        }
        let (mut previous, mut c) = (b, next);
        while is_linear(c) {
            (previous, c) = (c, neighbours.except(c, previous).next()?);
        }
        let (first_ends, last_ends) = (list_ends(b, next), list_ends(c, previous));
        let paths = first_ends.iter().flat_map(|&a| last_ends.iter().map(move |&d| [a, b, c, d]));
        let dihedrals: Vec<_> = paths.filter(|[a, _, _, d]| a != d).collect();
        let moves_only_hydrogens = [dihedrals.first()?[0], dihedrals[0][3]].map(element).contains(&1);
        // A linear chain is reached from both of its ends.
        (c == next || b < c).then_some(TorsionBond {
            atoms: [b, next],
            dihedrals,
            is_cyclic,
            moves_only_hydrogens,
        })
    };
    (molecule.bonds.iter().zip(molecule.find_bond_rings()))
        .filter(|(bond, ring)| bond.order == BondOrder::Single && ring.len() != 3)
        .filter_map(|(bond, ring)| describe(bond.atoms, !ring.is_empty()))
        .collect()
}
