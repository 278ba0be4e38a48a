//! A molecule as a tree of fragments, joined by its rotatable bonds.

use ssd_chemistry::Molecule;
use ssd_geometry::{Point, RigidMotion, kabsch};
use ssd_models::torsions::TorsionBond;
use std::ops::Range;

/// A rotatable bond, directed away from the root.
pub(crate) struct Rotor {
    /// Its index among the torsion bonds.
    pub bond_index: usize,
    /// The atom of the parent fragment, then that of the child.
    pub axis: [u16; 2],
    /// The same two, as indices into `TorsionTree::heavy_atoms`.
    pub heavy_axis: [usize; 2],
    /// The atoms beyond the bond, as a range of `TorsionTree::atoms`.
    atoms: Range<usize>,
    /// Likewise of `TorsionTree::heavy_atoms`.
    pub heavy_atoms: Range<usize>,
}

/// Fragments in depth-first order. Fragment 0 is the root, and rotor i leads to fragment i + 1.
#[derive(Default)]
pub(crate) struct TorsionTree {
    /// All atoms, fragment after fragment.
    atoms: Vec<u16>,
    /// The heavy ones among them.
    pub heavy_atoms: Vec<u16>,
    pub rotors: Vec<Rotor>,
    /// The fragment of each atom of the molecule.
    pub fragment_indices: Vec<usize>,
    /// For each fragment, its atoms, and the first atom of each child.
    placed_atoms: Vec<Vec<u16>>,
}

impl TorsionTree {
    /// The root is the fragment at the centre of the graph, so that a rotation moves few atoms.
    pub fn new(molecule: &Molecule, bonds: &[TorsionBond]) -> Self {
        let (atom_count, distances) = (molecule.atoms.len(), molecule.graph_distances());
        let total_distance = |&atom: &usize| {
            distances[atom * atom_count..][..atom_count].iter().map(|&d| usize::from(d)).sum::<usize>()
        };
        let mut tree = Self { fragment_indices: vec![usize::MAX; atom_count], ..Self::default() };
        let root = (0..atom_count).min_by_key(total_distance).unwrap_or(0) as u16;
        tree.add_fragment(root, molecule, &molecule.neighbours(), bonds);
        tree
    }

    /// Adds the fragment of `start`, then its descendants.
    fn add_fragment(
        &mut self,
        start: u16,
        molecule: &Molecule,
        neighbours: &ssd_chemistry::Neighbours,
        bonds: &[TorsionBond],
    ) {
        let (fragment, mut members, mut exits) = (self.placed_atoms.len(), vec![start], Vec::new());
        self.fragment_indices[usize::from(start)] = fragment;
        let mut head = 0;
        while let Some(&atom) = members.get(head) {
            head += 1;
            for &next in &neighbours[atom.into()] {
                if self.fragment_indices[usize::from(next)] != usize::MAX {
                    continue;
                }
                let is_rotor = |bond: &TorsionBond| {
                    !bond.is_cyclic && (bond.atoms == [atom, next] || bond.atoms == [next, atom])
                };
                match bonds.iter().position(is_rotor) {
                    Some(bond_index) => exits.push((bond_index, [atom, next])),
                    None => {
                        self.fragment_indices[usize::from(next)] = fragment;
                        members.push(next);
                    }
                }
            }
        }
        self.atoms.extend(&members);
        self.heavy_atoms
            .extend(members.iter().filter(|&&atom| molecule.atoms[usize::from(atom)].element > 1));
        members.extend(exits.iter().map(|(_, axis)| axis[1]));
        self.placed_atoms.push(members);
        for (bond_index, axis) in exits {
            let (index, first, first_heavy) = (self.rotors.len(), self.atoms.len(), self.heavy_atoms.len());
            let parent = self.heavy_atoms.iter().position(|&atom| atom == axis[0]).unwrap_or(0);
            let heavy_axis = [parent, first_heavy];
            self.rotors.push(Rotor { bond_index, axis, heavy_axis, atoms: 0..0, heavy_atoms: 0..0 });
            self.add_fragment(axis[1], molecule, neighbours, bonds);
            self.rotors[index].atoms = first..self.atoms.len();
            self.rotors[index].heavy_atoms = first_heavy..self.heavy_atoms.len();
        }
    }

    pub fn count_fragments(&self) -> usize {
        self.placed_atoms.len()
    }

    /// A structure in which each fragment has the shape that it has in its own one of `sources`. Torsions are arbitrary.
    pub fn assemble(&self, sources: &[&[Point]]) -> Vec<Point> {
        let mut positions = sources[0].to_vec();
        for ((rotor, source), atoms) in self.rotors.iter().zip(&sources[1..]).zip(&self.placed_atoms[1..]) {
            let [from, to] =
                [source, &positions[..]].map(|all| rotor.axis.map(|atom| all[usize::from(atom)]));
            let motion = kabsch(&from, &to);
            for atom in atoms.iter().map(|&atom| usize::from(atom)) {
                positions[atom] = source[atom];
                motion.apply(std::slice::from_mut(&mut positions[atom]));
            }
        }
        positions
    }

    /// Turns each rotor by its entry of `rotations`, in radians.
    pub fn rotate(&self, positions: &mut [Point], rotations: &[f32]) {
        for (rotor, &rotation) in self.rotors.iter().zip(rotations) {
            let motion =
                RigidMotion::rotation_about(rotor.axis.map(|atom| positions[usize::from(atom)]), rotation);
            for &atom in &self.atoms[rotor.atoms.clone()] {
                motion.apply(std::slice::from_mut(&mut positions[usize::from(atom)]));
            }
        }
    }
}
