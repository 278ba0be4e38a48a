//! A labelled graph, and colour refinement on it.

use crate::{Atom, BondOrder, Molecule};

/// SplitMix64's step. Written out because keys must not change with the platform or the Rust version.
pub(super) fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

pub(super) fn atom_label(atom: Atom) -> u64 {
    u64::from(atom.element) | u64::from(atom.charge.cast_unsigned()) << 8 | u64::from(atom.isotope) << 16
}

pub(super) fn bond_label(order: BondOrder) -> u8 {
    match order {
        BondOrder::Single => 1,
        BondOrder::Double => 2,
        BondOrder::Triple => 3,
        BondOrder::Aromatic => 4,
    }
}

/// Adjacency lists, with a label on each node and each edge.
pub(super) struct Graph {
    pub labels: Vec<u64>,
    starts: Vec<usize>,
    edges: Vec<(u16, u8)>,
}

impl Graph {
    pub fn new(labels: Vec<u64>, bonds: impl Iterator<Item = ([u16; 2], u8)> + Clone) -> Self {
        let mut starts = vec![0; labels.len() + 1];
        for end in bonds.clone().flat_map(|(ends, _)| ends) {
            starts[usize::from(end)] += 1;
        }
        for node in 0..labels.len() {
            starts[node + 1] += starts[node];
        }
        // Each list is filled from its end, which leaves `starts` at its beginning.
        let mut edges = vec![(0, 0); starts[labels.len()]];
        for ([a, b], label) in bonds {
            for (from, to) in [(a, b), (b, a)] {
                starts[usize::from(from)] -= 1;
                edges[starts[usize::from(from)]] = (to, label);
            }
        }
        Self { labels, starts, edges }
    }

    pub fn of(molecule: &Molecule) -> Self {
        let labels = molecule.atoms.iter().copied().map(atom_label).collect();
        Self::new(labels, molecule.bonds.iter().map(|bond| (bond.atoms, bond_label(bond.order))))
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    /// Each neighbour with the label of the edge to it.
    pub fn neighbours(&self, node: usize) -> &[(u16, u8)] {
        &self.edges[self.starts[node]..self.starts[node + 1]]
    }

    pub fn degree(&self, node: usize) -> usize {
        self.neighbours(node).len()
    }

    /// The colouring that the labels alone lead to.
    pub fn colouring(&self) -> Colouring {
        self.refine(self.labels.iter().copied().map(mix).collect())
    }

    /// The colouring that follows once `node` has a colour of its own.
    pub fn single_out(&self, colouring: &Colouring, node: usize) -> Colouring {
        let mut colours = colouring.colours.clone();
        colours[node] = mix(!colours[node]);
        self.refine(colours)
    }

    /// Recolours each node by its neighbours' colours until no class splits.
    fn refine(&self, mut colours: Vec<u64>) -> Colouring {
        let (mut next, mut sorted) = (colours.clone(), colours.clone());
        let mut classes = 0;
        loop {
            for (node, colour) in next.iter_mut().enumerate() {
                let around = self.neighbours(node).iter().fold(0u64, |sum, &(other, label)| {
                    sum.wrapping_add(colours[usize::from(other)].wrapping_mul(mix(label.into()) | 1))
                });
                *colour = mix(colours[node].rotate_left(23) ^ around);
            }
            std::mem::swap(&mut colours, &mut next);
            sorted.copy_from_slice(&colours);
            sorted.sort_unstable();
            let before = std::mem::replace(&mut classes, sorted.chunk_by(u64::eq).count());
            if classes <= before {
                return Colouring { colours, sorted };
            }
        }
    }
}

/// Hashes that do not depend on the node order. An isomorphism maps each node to one of the same colour.
pub(super) struct Colouring {
    pub colours: Vec<u64>,
    pub sorted: Vec<u64>,
}

impl Colouring {
    /// Whether no other node has this one's colour.
    pub fn is_unique(&self, node: usize) -> bool {
        let colour = self.colours[node];
        self.sorted.get(self.sorted.partition_point(|&other| other < colour) + 1) != Some(&colour)
    }

    pub fn nodes_of(&self, colour: u64) -> impl Iterator<Item = usize> {
        (0..self.colours.len()).filter(move |&node| self.colours[node] == colour)
    }

    /// Pairs nodes of equal colour, in the order of their indices.
    pub fn pair_with(&self, other: &Self) -> Vec<u16> {
        let by_colour = |colouring: &Self| {
            let mut nodes: Vec<usize> = (0..colouring.colours.len()).collect();
            nodes.sort_by_key(|&node| colouring.colours[node]);
            nodes
        };
        let mut map = vec![0; self.colours.len()];
        for (from, to) in by_colour(self).into_iter().zip(by_colour(other)) {
            map[from] = to as u16;
        }
        map
    }
}
