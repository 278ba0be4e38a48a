//! Finds the centres, double bonds and axes whose inversion gives another molecule.
//!
//! A site is not stereogenic if a symmetry swaps two of its substituents and inverts no other site. Atoms
//! are coloured by their surroundings, and two substituents of one colour are taken as such a symmetry.

use super::candidates::{find_candidates, list_substituents};
use super::is_even;
use crate::{Atom, Centre, Molecule, Neighbours, Stereo, StereoBond};

pub(super) fn mix(a: u64, b: u64) -> u64 {
    let x = (a.rotate_left(23) ^ b).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// One colour for each atom, shared by atoms that have not been told apart.
#[derive(Clone)]
struct Colours<'a> {
    neighbours: &'a Neighbours,
    values: Vec<u64>,
}

impl<'a> Colours<'a> {
    fn new(molecule: &Molecule, neighbours: &'a Neighbours) -> Self {
        let kind =
            |a: &Atom| u64::from(a.element) << 32 | u64::from(a.charge as u8) << 16 | u64::from(a.isotope);
        Self { neighbours, values: molecule.atoms.iter().map(kind).collect() }
    }

    fn of(&self, atom: u16) -> u64 {
        self.values[usize::from(atom)]
    }

    fn tint(&mut self, atom: u16, tint: u64) {
        self.values[usize::from(atom)] = mix(self.of(atom), tint);
    }

    /// Spreads differences along bonds until `enough` holds or no colour splits.
    fn refine(&mut self, enough: impl Fn(&Self) -> bool) {
        let mut scratch = Vec::with_capacity(self.values.len());
        let mut classes = 0;
        while !enough(self) {
            scratch.clear();
            scratch.extend((0..self.values.len()).map(|atom| {
                let bonds = self.neighbours[atom].iter().zip(self.neighbours.orders(atom));
                let around = bonds.map(|(&next, &order)| mix(self.of(next), order as u64));
                mix(self.values[atom], around.fold(0, u64::wrapping_add))
            }));
            self.values.copy_from_slice(&scratch);
            scratch.sort_unstable();
            scratch.dedup();
            if std::mem::replace(&mut classes, scratch.len()) == classes {
                break;
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Site {
    Centre(Centre),
    Bond(StereoBond),
}

impl Site {
    fn atoms(&self) -> &[u16] {
        match self {
            Site::Centre(centre) => std::slice::from_ref(&centre.atom),
            Site::Bond(bond) => &bond.atoms[1..3],
        }
    }

    /// The configuration in terms of colours, so free of atom numbers. `None` if two substituents tie.
    fn label(&self, colours: &Colours) -> Option<bool> {
        match *self {
            Site::Centre(centre) => {
                let corners = centre.corners.map(|corner| colours.of(corner));
                (1..4).all(|k| !corners[..k].contains(&corners[k])).then(|| is_even(corners))
            }
            Site::Bond(StereoBond { atoms: [a, b, c, d], cis }) => {
                let leads =
                    |first: u16, end: u16, far: u16| match list_substituents(colours.neighbours, end, far)
                        .find(|&second| second != first)
                    {
                        Some(second) if colours.of(second) == colours.of(first) => None,
                        second => Some(second.is_none_or(|second| colours.of(second) < colours.of(first))),
                    };
                Some(cis ^ leads(a, b, c)? ^ leads(d, c, b)?)
            }
        }
    }
}

/// The sites that can be stereogenic, given the configurations in `known`.
pub(super) fn stereogenic(molecule: &Molecule, known: &Stereo) -> Stereo {
    let neighbours = molecule.neighbours();
    let mut found = find_candidates(molecule, &neighbours, known);
    let centres = found.centres.iter().map(|&centre| {
        (Site::Centre(centre), known.centres.iter().find(|c| c.atom == centre.atom).map(|&c| Site::Centre(c)))
    });
    let bonds = found.double_bonds.iter().map(|&bond| {
        (
            Site::Bond(bond),
            known.double_bonds.iter().find(|b| b.ends() == bond.ends()).map(|&b| Site::Bond(b)),
        )
    });
    let axes = found.axes.iter().map(|axis| {
        let known = known.axes.iter().find(|other| other.ends() == axis.ends());
        (Site::Bond(axis.to_bond()), known.map(|known| Site::Bond(known.to_bond())))
    });
    // Each site that may yet be dropped or tell two branches apart, with its configuration if known.
    let mut pending: Vec<(Site, Option<Site>)> = centres.chain(bonds).chain(axes).collect();

    let mut colours = Colours::new(molecule, &neighbours);
    loop {
        let untied = |colours: &Colours| pending.iter().all(|(site, _)| site.label(colours).is_some());
        colours.refine(untied);
        if untied(&colours) {
            return found;
        }
        let before = pending.len();
        let plain = colours.clone();
        pending.retain(|(site, known)| {
            let Some(label) = known.and_then(|known| known.label(&plain)) else { return true };
            site.atoms().iter().for_each(|&atom| colours.tint(atom, label.into()));
            false
        });
        if pending.len() < before {
            continue;
        }
        let mut index = 0;
        while index < pending.len() {
            let site = pending[index].0;
            if site.label(&colours).is_none() && inverts_alone(index, &pending, colours.clone()) {
                found.centres.retain(|centre| [centre.atom] != site.atoms());
                found.double_bonds.retain(|bond| bond.ends() != site.atoms());
                found.axes.retain(|axis| axis.ends() != site.atoms());
                pending.remove(index);
            } else {
                index += 1;
            }
        }
        if pending.len() == before {
            return found;
        }
    }
}

/// Whether a site's substituents still tie once all the other sites and their substituents are held fixed.
fn inverts_alone(index: usize, pending: &[(Site, Option<Site>)], mut colours: Colours) -> bool {
    let neighbours = colours.neighbours;
    for (other, (site, _)) in pending.iter().enumerate() {
        for &atom in site.atoms() {
            let substituents = if other == index { &[] } else { &neighbours[atom.into()] };
            for &fixed in substituents.iter().chain([&atom]) {
                colours.tint(fixed, u64::from(fixed) + 2);
            }
        }
    }
    let untied = |colours: &Colours| pending[index].0.label(colours).is_some();
    colours.refine(untied);
    !untied(&colours)
}

/// A hash of the graph and its stereochemistry that does not depend on the atom order. Different isomers can
/// share it.
pub(super) fn hash_isomer(molecule: &Molecule, neighbours: &Neighbours) -> u64 {
    let Stereo { centres, double_bonds, axes, .. } = &molecule.stereo;
    let bonds = double_bonds.iter().copied().chain(axes.iter().map(|axis| axis.to_bond()));
    let mut pending: Vec<Site> =
        centres.iter().copied().map(Site::Centre).chain(bonds.map(Site::Bond)).collect();
    let mut colours = Colours::new(molecule, neighbours);
    loop {
        colours.refine(|_| false);
        let (plain, pending_count) = (colours.clone(), pending.len());
        pending.retain(|site| {
            let Some(label) = site.label(&plain) else { return true };
            site.atoms().iter().for_each(|&atom| colours.values[usize::from(atom)] ^= mix(label.into(), 0));
            false
        });
        if pending.len() == pending_count {
            return colours.values.into_iter().fold(0, u64::wrapping_add);
        }
    }
}
