//! Expresses double-bond stereo as the `/` and `\` of SMILES.

use std::collections::BTreeMap;

use crate::element::HYDROGEN;
use crate::{BondOrder, Molecule, StereoBond};

/// For each bond `[from, to]` that needs a slash, in both directions, whether it rises.
/// `None` if a ring of conjugated double bonds leaves no consistent choice.
pub(crate) fn slashes(molecule: &Molecule) -> Option<BTreeMap<[u16; 2], bool>> {
    let neighbours = molecule.neighbours();
    let specified = &molecule.stereo.double_bonds;
    // The substituent bonds at each end, and whether each lies on the side of the first reference atom.
    let arms = |&StereoBond { atoms: [a, b, c, d], cis }: &StereoBond| {
        [(a, b, c, true), (d, c, b, cis)].map(|(reference, end, far, side)| {
            neighbours
                .except(end, far)
                .map(|atom| ([end, atom], (atom == reference) == side))
                .collect::<Vec<_>>()
        })
    };
    let mut pending: Vec<_> = specified.iter().map(arms).collect();
    let mut rises = BTreeMap::new();
    while !pending.is_empty() {
        // A slash shared with a finished double bond fixes which way up the next one is drawn.
        let linked = pending.iter().enumerate().find_map(|(index, ends)| {
            ends.iter().flatten().find_map(|(bond, side)| Some((index, rises.get(bond)? == side)))
        });
        let (index, upright) = linked.unwrap_or((0, true));
        for end in pending.swap_remove(index) {
            // Hydrogens get removed, and a slash next to an open double bond might specify it.
            let cost = |atom: u16| {
                let is_hydrogen = molecule.atoms[usize::from(atom)].element == HYDROGEN;
                (is_hydrogen, neighbours.orders(atom.into()).contains(&BondOrder::Double))
            };
            let is_shared = |atom| specified.iter().any(|bond| bond.ends().contains(&atom));
            let best =
                end.iter().map(|([_, atom], _)| *atom).min_by_key(|&atom| (!is_shared(atom), cost(atom)));
            for ([from, to], side) in
                end.into_iter().filter(|&([_, to], _)| is_shared(to) || Some(to) == best)
            {
                let up = side == upright;
                rises.insert([to, from], !up);
                if rises.insert([from, to], up) == Some(!up) {
                    return None;
                }
            }
        }
    }
    Some(rises)
}
