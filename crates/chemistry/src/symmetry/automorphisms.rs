//! The symmetries that a best RMSD is taken over.

use super::graph::{Graph, atom_label, bond_label};
use super::search::Search;
use crate::{Atom, BondOrder, Molecule};

/// The most automorphisms that RDKit's `GetBestRMS` tries by default.
pub const AUTOMORPHISM_CAP: usize = 1_000_000;

/// The label of a bond whose order is ignored.
const CONJUGATED: u8 = 0;

/// The atoms that RDKit's `RemoveHs` keeps, and the ways in which `GetBestRMS` matches them onto themselves.
///
/// Matches respect elements, charges, isotopes and bond orders, but neither stereochemistry nor hydrogen
/// counts. The terminal O and N atoms of a conjugated group (carboxyl, nitro, amidine) may swap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automorphisms {
    atoms: Vec<u16>,
    /// For each link of a stabiliser chain, one permutation for each place that its base atom can go to.
    /// The first is the identity. Every automorphism is one product, with a factor from each link.
    links: Vec<Vec<Vec<u16>>>,
    count: usize,
    capped: bool,
}

impl Automorphisms {
    /// The automorphisms of `molecule`, up to [`AUTOMORPHISM_CAP`] of them.
    pub fn of(molecule: &Molecule) -> Self {
        Self::with_cap(molecule, AUTOMORPHISM_CAP)
    }

    /// Up to `cap` automorphisms, and always the identity.
    pub fn with_cap(molecule: &Molecule, cap: usize) -> Self {
        let atoms = kept_atoms(molecule);
        let graph = skeleton(molecule, &atoms);
        let search = Search::new(&graph, &graph);
        let cap = cap.max(1);
        let (mut links, mut order) = (Vec::new(), 1usize);
        let mut colouring = graph.colouring();
        for base in 0..graph.len() {
            if order > cap {
                break;
            }
            if colouring.is_unique(base) {
                continue;
            }
            let fixed = graph.single_out(&colouring, base);
            let others = colouring.nodes_of(colouring.colours[base]).filter(|&image| image != base);
            let mut link = vec![(0..graph.len()).map(|atom| atom as u16).collect()];
            link.extend(others.filter_map(|image| search.find(&fixed, &graph.single_out(&colouring, image))));
            order = order.saturating_mul(link.len());
            links.push(link);
            colouring = fixed;
        }
        Self { atoms, links, count: order.min(cap), capped: order > cap }
    }

    /// The indices of the kept atoms in the molecule, ascending: the heavy atoms, and any hydrogen that is an
    /// isotope, is not simply bonded to one heavy atom, or alone fixes a double bond's configuration.
    pub fn atoms(&self) -> &[u16] {
        &self.atoms
    }

    /// The stabiliser chain. Each automorphism is `f₁[f₂[…[position]]]`, with one factor from each link.
    pub fn links(&self) -> &[Vec<Vec<u16>>] {
        &self.links
    }

    /// How many permutations [`for_each`](Self::for_each) visits.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Whether the molecule has more automorphisms than the cap. A best RMSD may then be too high.
    pub fn is_capped(&self) -> bool {
        self.capped
    }

    /// The sets of positions in [`atoms`](Self::atoms) that the automorphisms mix. Fixed atoms are left out.
    pub fn orbits(&self) -> Vec<Vec<u16>> {
        let mut seen = vec![false; self.atoms.len()];
        let mut orbits = Vec::new();
        for start in 0..self.atoms.len() {
            let (mut orbit, mut pending) = (Vec::new(), vec![start as u16]);
            while let Some(position) = pending.pop() {
                if !std::mem::replace(&mut seen[usize::from(position)], true) {
                    orbit.push(position);
                    pending.extend(self.links.iter().flatten().map(|factor| factor[usize::from(position)]));
                }
            }
            if orbit.len() > 1 {
                orbits.push(orbit);
            }
        }
        orbits
    }

    /// Visits each automorphism, the identity first, as a permutation of the positions in
    /// [`atoms`](Self::atoms). They are multiplied out on the way, so a million of them take no memory.
    pub fn for_each(&self, mut visit: impl FnMut(&[u16])) {
        let size = self.atoms.len();
        // Row i holds the product of the factors chosen from the first i links.
        let mut products: Vec<u16> =
            (0..=self.links.len()).flat_map(|_| (0..size).map(|i| i as u16)).collect();
        let mut chosen = vec![0; self.links.len()];
        for _ in 0..self.count {
            visit(&products[self.links.len() * size..]);
            let Some(link) = (0..chosen.len()).rfind(|&link| chosen[link] + 1 < self.links[link].len())
            else {
                return;
            };
            chosen[link] += 1;
            chosen[link + 1..].fill(0);
            let (before, after) = products[link * size..].split_at_mut(size);
            for row in after.chunks_exact_mut(size) {
                for (image, &atom) in row.iter_mut().zip(&self.links[link][chosen[link]]) {
                    *image = before[usize::from(atom)];
                }
            }
        }
    }
}

fn kept_atoms(molecule: &Molecule) -> Vec<u16> {
    const PLAIN_HYDROGEN: Atom = Atom { element: 1, charge: 0, isotope: 0 };
    let graph = Graph::of(molecule);
    let ends_stereo_bond =
        |atom| molecule.stereo.double_bonds.iter().any(|bond| bond.atoms[1..3].contains(&atom));
    let is_removed = |atom: usize| match graph.neighbours(atom) {
        &[(parent, _)] if molecule.atoms[atom] == PLAIN_HYDROGEN => {
            molecule.atoms[usize::from(parent)].element > 1
                && !(graph.degree(parent.into()) == 2 && ends_stereo_bond(parent))
        }
        _ => false,
    };
    (0..graph.len()).filter(|&atom| !is_removed(atom)).map(|atom| atom as u16).collect()
}

/// The graph of the kept atoms, without the charges and bond orders of conjugated terminal atoms.
fn skeleton(molecule: &Molecule, kept: &[u16]) -> Graph {
    let position = |atom| kept.binary_search(&atom).ok().map(|position| position as u16);
    let mut atoms: Vec<Atom> = kept.iter().map(|&atom| molecule.atoms[usize::from(atom)]).collect();
    let mut bonds: Vec<([u16; 2], u8)> = (molecule.bonds.iter())
        .filter_map(|bond| {
            Some(([position(bond.atoms[0])?, position(bond.atoms[1])?], bond_label(bond.order)))
        })
        .collect();
    let plain = Graph::new(vec![0; atoms.len()], bonds.iter().copied());
    let is_terminal = |atom: u16| {
        plain.degree(atom.into()) == 1
            && matches!(molecule.atoms[usize::from(kept[usize::from(atom)])].element, 7 | 8)
    };
    let orders = [BondOrder::Single, BondOrder::Double].map(bond_label);
    let has_both_orders = |hub: u16| {
        let edges = plain.neighbours(hub.into());
        orders.iter().all(|&order| edges.iter().any(|&(atom, label)| label == order && is_terminal(atom)))
    };
    for &mut ([a, b], ref mut label) in &mut bonds {
        for (end, hub) in [(a, b), (b, a)] {
            if orders.contains(label) && is_terminal(end) && has_both_orders(hub) {
                atoms[usize::from(end)].charge = 0;
                *label = CONJUGATED;
            }
        }
    }
    Graph::new(atoms.into_iter().map(atom_label).collect(), bonds.into_iter())
}
