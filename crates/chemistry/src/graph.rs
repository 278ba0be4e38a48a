//! Adjacency, fragments, rings and path lengths.

use std::ops::Index;

use crate::element::HYDROGEN;
use crate::{BondOrder, Molecule};

/// Adjacency lists: `neighbours[atom]` is the atoms bonded to it, in the order of the molecule's bonds.
#[derive(Clone, Debug)]
pub struct Neighbours {
    starts: Vec<usize>,
    atoms: Vec<u16>,
    orders: Vec<BondOrder>,
}

impl Neighbours {
    /// The orders of an atom's bonds, parallel to `self[atom]`.
    pub fn orders(&self, atom: usize) -> &[BondOrder] {
        &self.orders[self.starts[atom]..self.starts[atom + 1]]
    }

    /// The atoms bonded to `atom`, apart from `other`.
    pub fn except(&self, atom: u16, other: u16) -> impl Iterator<Item = u16> + '_ {
        self[atom.into()].iter().copied().filter(move |&next| next != other)
    }

    /// The order of the bond between two atoms, if there is one.
    pub(crate) fn order(&self, a: u16, b: u16) -> Option<BondOrder> {
        let index = self[a.into()].iter().position(|&next| next == b)?;
        Some(self.orders(a.into())[index])
    }

    /// The atoms that can be reached from `root` without passing through `atom`.
    pub(crate) fn beyond(&self, atom: u16, root: u16) -> Vec<u16> {
        let mut search = Search::new(self);
        search.depth[usize::from(atom)] = 0;
        search.spread(root, None);
        search.reached
    }

    /// Whether `atom` has two double bonds and no others, as in the middle of an allene.
    pub(crate) fn is_cumulated(&self, atom: usize) -> bool {
        self.orders(atom) == [BondOrder::Double; 2]
    }

    /// The first four neighbours, with the atom itself standing in for a lone pair.
    pub(crate) fn corners(&self, atom: u16) -> [u16; 4] {
        std::array::from_fn(|k| self[atom.into()].get(k).copied().unwrap_or(atom))
    }

    fn atom_count(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Index<usize> for Neighbours {
    type Output = [u16];

    fn index(&self, atom: usize) -> &[u16] {
        &self.atoms[self.starts[atom]..self.starts[atom + 1]]
    }
}

/// Breadth-first search that reuses its buffers.
pub(crate) struct Search<'a> {
    neighbours: &'a Neighbours,
    depth: Vec<u16>,
    reached: Vec<u16>,
}

const UNREACHED: u16 = u16::MAX;

impl<'a> Search<'a> {
    pub(crate) fn new(neighbours: &'a Neighbours) -> Self {
        let count = neighbours.atom_count();
        Self { neighbours, depth: vec![UNREACHED; count], reached: Vec::with_capacity(count) }
    }

    /// Spreads from `start`. Given a neighbour as `goal`, avoids the bond to it and stops on arrival.
    fn spread(&mut self, start: u16, goal: Option<u16>) {
        for atom in self.reached.drain(..) {
            self.depth[usize::from(atom)] = UNREACHED;
        }
        self.depth[usize::from(start)] = 0;
        self.reached.push(start);
        let mut head = 0;
        while let Some(&atom) = self.reached.get(head) {
            head += 1;
            for &next in &self.neighbours[atom.into()] {
                let arrived = Some(next) == goal;
                if self.depth[usize::from(next)] == UNREACHED && !(arrived && atom == start) {
                    self.depth[usize::from(next)] = self.depth[usize::from(atom)] + 1;
                    self.reached.push(next);
                    if arrived {
                        return;
                    }
                }
            }
        }
    }

    /// The size of the smallest ring through a bond.
    pub(crate) fn ring_through(&mut self, [a, b]: [u16; 2]) -> Option<u16> {
        self.spread(a, Some(b));
        self.depth[usize::from(b)].checked_add(1)
    }
}

fn saturate(count: u16) -> u8 {
    count.try_into().unwrap_or(u8::MAX)
}

impl Molecule {
    /// The adjacency lists.
    pub fn neighbours(&self) -> Neighbours {
        let mut starts = vec![0; self.atoms.len() + 1];
        for atom in self.bonds.iter().flat_map(|bond| bond.atoms) {
            starts[usize::from(atom)] += 1;
        }
        for atom in 1..starts.len() {
            starts[atom] += starts[atom - 1];
        }
        let mut atoms = vec![0; 2 * self.bonds.len()];
        let mut orders = vec![BondOrder::Single; atoms.len()];
        for bond in self.bonds.iter().rev() {
            let [a, b] = bond.atoms;
            for (from, to) in [(a, b), (b, a)] {
                let slot = &mut starts[usize::from(from)];
                *slot -= 1;
                (atoms[*slot], orders[*slot]) = (to, bond.order);
            }
        }
        Neighbours { starts, atoms, orders }
    }

    /// The number of atoms other than hydrogen.
    pub fn heavy_atom_count(&self) -> usize {
        self.atoms.iter().filter(|atom| atom.element != HYDROGEN).count()
    }

    /// The number of connected pieces: more than one for a salt or a mixture.
    pub fn fragment_count(&self) -> usize {
        self.fragments().len()
    }

    /// The atoms of each connected piece.
    pub(crate) fn fragments(&self) -> Vec<Vec<u16>> {
        let neighbours = self.neighbours();
        let mut search = Search::new(&neighbours);
        let mut seen = vec![false; self.atoms.len()];
        let mut fragments = Vec::new();
        for atom in 0..self.atoms.len() {
            if !seen[atom] {
                search.spread(atom as u16, None);
                search.reached.iter().for_each(|&member| seen[usize::from(member)] = true);
                fragments.push(search.reached.clone());
            }
        }
        fragments
    }

    /// The piece with the most heavy atoms, then the most atoms, then the first. Order and stereo are kept.
    pub fn largest_fragment(&self) -> Molecule {
        self.largest_fragment_by(|atoms| {
            let heavy = atoms.iter().filter(|&&atom| self.atoms[usize::from(atom)].element != HYDROGEN);
            (heavy.count(), atoms.len())
        })
    }

    /// The first of the pieces whose atoms have the greatest `size`. Order and stereo are kept.
    pub fn largest_fragment_by<K: Ord>(&self, size: impl Fn(&[u16]) -> K) -> Molecule {
        let mut kept = self.fragments().into_iter().rev().max_by_key(|atoms| size(atoms)).unwrap_or_default();
        kept.sort_unstable();
        let renumber = |atom: &mut u16| kept.binary_search(atom).map(|new| *atom = new as u16).is_ok();
        let mut piece = self.clone();
        piece.atoms = kept.iter().map(|&atom| self.atoms[usize::from(atom)]).collect();
        piece.bonds.retain_mut(|bond| bond.atoms.iter_mut().all(renumber));
        piece.stereo.renumber_atoms(renumber);
        piece
    }

    /// For each atom, the size of the smallest ring through it, or 0 if there is none. Saturates at 255.
    pub fn smallest_rings(&self) -> Vec<u8> {
        let neighbours = self.neighbours();
        // Peeling off side chains leaves few bonds to search from.
        let mut degree: Vec<usize> = (0..self.atoms.len()).map(|atom| neighbours[atom].len()).collect();
        for mut atom in 0..degree.len() {
            while degree[atom] == 1 {
                degree[atom] = 0;
                let Some(&stem) = neighbours[atom].iter().find(|&&next| degree[usize::from(next)] > 0) else {
                    break;
                };
                atom = stem.into();
                degree[atom] -= 1;
            }
        }
        let mut search = Search::new(&neighbours);
        let mut sizes = vec![0; self.atoms.len()];
        for bond in &self.bonds {
            let ends = bond.atoms.map(usize::from);
            if ends.iter().all(|&end| degree[end] > 0)
                && let Some(size) = search.ring_through(bond.atoms).map(saturate)
            {
                for end in ends {
                    sizes[end] = if sizes[end] == 0 { size } else { size.min(sizes[end]) };
                }
            }
        }
        sizes
    }

    /// For each bond, the atoms of a smallest ring through it, in ring order. The list is empty for an acyclic bond.
    pub fn find_bond_rings(&self) -> Vec<Vec<u16>> {
        let (neighbours, ring_sizes) = (self.neighbours(), self.smallest_rings());
        let mut search = Search::new(&neighbours);
        let mut find_ring = |[a, b]: [u16; 2]| {
            let size = [a, b]
                .iter()
                .all(|&end| ring_sizes[usize::from(end)] > 0)
                .then(|| search.ring_through([a, b]))??;
            let mut ring = vec![b];
            for depth in (0..size - 1).rev() {
                let mut bonded = neighbours[ring[ring.len() - 1].into()].iter();
                ring.push(*bonded.find(|&&next| search.depth[usize::from(next)] == depth)?);
            }
            Some(ring)
        };
        self.bonds.iter().map(|bond| find_ring(bond.atoms).unwrap_or_default()).collect()
    }

    /// The number of bonds between each pair of atoms, as n rows of n. 255 means that or more, or no path.
    pub fn graph_distances(&self) -> Vec<u8> {
        let neighbours = self.neighbours();
        let count = self.atoms.len();
        let mut search = Search::new(&neighbours);
        let mut distances: Vec<u8> = Vec::with_capacity(count * count);
        for atom in 0..count {
            match neighbours[atom] {
                // A terminal atom is one step further from everything than its neighbour.
                [stem] if usize::from(stem) < atom => {
                    let stem_row = usize::from(stem) * count;
                    distances.extend_from_within(stem_row..stem_row + count);
                    let row = &mut distances[atom * count..];
                    row.iter_mut().for_each(|distance| *distance = distance.saturating_add(1));
                    row[atom] = 0;
                }
                _ => {
                    search.spread(atom as u16, None);
                    distances.extend(search.depth.iter().copied().map(saturate));
                }
            }
        }
        distances
    }
}
