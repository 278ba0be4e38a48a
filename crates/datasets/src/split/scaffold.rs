//! The split by Bemis–Murcko scaffold.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rayon::prelude::*;
use ssd_chemistry::symmetry::graph_key;
use ssd_chemistry::{Atom, Bond, BondOrder, Molecule};

use super::Splitter;
use super::shuffle::PythonRandom;
use crate::{Result, Split};

/// A hash of the rings, the chains between them, and the atoms doubly bonded to either, as RDKit's
/// `MurckoScaffold` keeps them. Hydrogens, isotopes and stereo play no part. All acyclic molecules have one key.
pub fn scaffold_key(molecule: &Molecule) -> u64 {
    let neighbours = molecule.neighbours();
    let mut degree: Vec<usize> = (0..molecule.atoms.len()).map(|atom| neighbours[atom].len()).collect();
    let mut ends: Vec<usize> = (0..degree.len()).filter(|&atom| degree[atom] == 1).collect();
    while let Some(end) = ends.pop() {
        degree[end] = 0;
        for &stem in &neighbours[end] {
            let stem = usize::from(stem);
            degree[stem] = degree[stem].saturating_sub(1);
            if degree[stem] == 1 {
                ends.push(stem);
            }
        }
    }
    let (mut scaffold, mut numbers) = (Molecule::default(), vec![None; degree.len()]);
    for bond in &molecule.bonds {
        let inner_ends = bond.atoms.iter().filter(|&&atom| degree[usize::from(atom)] > 0).count();
        if inner_ends == 2 || inner_ends == 1 && bond.order == BondOrder::Double {
            let atoms = bond.atoms.map(usize::from).map(|atom| {
                *numbers[atom].get_or_insert_with(|| {
                    scaffold.atoms.push(Atom { charge: 0, isotope: 0, ..molecule.atoms[atom] });
                    scaffold.atoms.len() as u16 - 1
                })
            });
            scaffold.bonds.push(Bond { atoms, ..*bond });
        }
    }
    graph_key(&scaffold)
}

/// Common scaffolds go first, each to the first part with room for it, so the rare ones are held out.
pub(super) fn split(splitter: &mut Splitter, val: f64, test: f64, seed: u64) -> Result<()> {
    if !(val > 0.0 && test > 0.0 && val + test < 1.0) {
        return splitter.refuse("the shares to validate and test on must be above 0, and below 1 together");
    }
    splitter.distribute(|splitter, pack| {
        let entries = pack.entries().par_iter();
        let keys: Vec<u64> = entries.map(|entry| scaffold_key(&pack.graph(entry).molecule())).collect();
        let mut groups = BTreeMap::<u64, Vec<usize>>::new();
        keys.iter().enumerate().for_each(|(index, &key)| groups.entry(key).or_default().push(index));
        let mut groups: Vec<_> = groups.into_values().collect();
        PythonRandom::seed(seed).shuffle(&mut groups);
        groups.sort_by_key(|group| Reverse(group.len()));

        let [val, test] = [val, test].map(|share| (share * keys.len() as f64).round() as usize);
        let mut room = [(Split::Train, keys.len().saturating_sub(val + test)), (Split::Val, val), (Split::Test, test)];
        let mut parts = vec![None; keys.len()];
        for group in &groups {
            let chosen = room.iter().position(|&(_, room)| group.len() <= room).unwrap_or(0);
            let (part, room) = &mut room[chosen];
            *room = room.saturating_sub(group.len());
            group.iter().for_each(|&index| parts[index] = Some(*part));
        }
        if !super::PARTS.iter().all(|&part| parts.contains(&Some(part))) {
            let (molecules, scaffolds) = (keys.len(), groups.len());
            return splitter.refuse(format!(
                "a part would be empty, with {molecules} molecules on {scaffolds} scaffolds; hold out larger shares"
            ));
        }
        Ok(parts)
    })
}
