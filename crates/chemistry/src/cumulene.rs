//! Chains of cumulated double bonds, as in allenes, butatrienes and carbodiimides.

use crate::element::{CARBON, NITROGEN};
use crate::graph::Search;
use crate::{Molecule, Neighbours};

/// Two or more consecutive double bonds, with a substituent at each end.
#[derive(Clone, Debug)]
pub(crate) struct Cumulene {
    /// The atoms of the double bonds, in order. The first has a lower index than the last.
    pub chain: Vec<u16>,
}

impl Cumulene {
    pub fn ends(&self) -> [u16; 2] {
        [self.chain[0], self.chain[self.chain.len() - 1]]
    }

    /// Whether the planes of the two ends are perpendicular. Otherwise they coincide.
    pub fn is_perpendicular(&self) -> bool {
        self.chain.len() % 2 == 1
    }

    /// The substituents of each end.
    pub fn list_substituents(&self, neighbours: &Neighbours) -> [Vec<u16>; 2] {
        let last = self.chain.len() - 1;
        [[0, 1], [last, last - 1]]
            .map(|[end, inner]| neighbours.except(self.chain[end], self.chain[inner]).collect())
    }

    /// Every dihedral from a substituent of one end, through both ends, to a substituent of the other.
    pub fn list_dihedrals(&self, neighbours: &Neighbours) -> Vec<[u16; 4]> {
        let ([b, c], [near, far]) = (self.ends(), self.list_substituents(neighbours));
        near.iter()
            .flat_map(|&a| far.iter().map(move |&d| [a, b, c, d]))
            .filter(|path| path[0] != path[3])
            .collect()
    }

    /// Whether a ring of fewer than ten atoms bends and twists the chain.
    pub fn is_strained(&self, neighbours: &Neighbours) -> bool {
        Search::new(neighbours).ring_through([self.chain[0], self.chain[1]]).is_some_and(|size| size < 10)
    }
}

pub(crate) fn find_cumulenes(molecule: &Molecule, neighbours: &Neighbours) -> Vec<Cumulene> {
    let is_inner = |atom: u16| {
        matches!(molecule.atoms[usize::from(atom)].element, CARBON | NITROGEN)
            && neighbours.is_cumulated(atom.into())
    };
    let is_end = |atom: u16| !is_inner(atom) && matches!(neighbours[atom.into()].len(), 2 | 3);
    let mut cumulenes = Vec::new();
    for start in (0..molecule.atoms.len() as u16).filter(|&atom| is_end(atom)) {
        for &second in neighbours[start.into()].iter().filter(|&&atom| is_inner(atom)) {
            let (mut chain, mut previous, mut tip) = (vec![start, second], start, second);
            while is_inner(tip) {
                (previous, tip) = (tip, neighbours.except(tip, previous).next().unwrap_or(start));
                chain.push(tip);
            }
            if start < tip
                && is_end(tip)
                && !chain[1..].iter().any(|&atom| neighbours.order(start, atom).is_some() && atom != second)
            {
                cumulenes.push(Cumulene { chain });
            }
        }
    }
    cumulenes
}
