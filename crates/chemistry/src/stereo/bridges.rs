//! Bridgeheads and ring-fusion atoms.

use crate::Neighbours;

/// The most bonds in a bridge that still forces its bridgeheads to point outwards.
const LONGEST_BRIDGE: usize = 4;

/// The atoms that three short, separate bridges join to `atom`.
pub(super) fn opposite_bridgeheads(neighbours: &Neighbours, atom: u16) -> Vec<u16> {
    let mut paths = vec![vec![atom]];
    let mut next = 0;
    while let Some(path) = paths.get(next).filter(|path| path.len() <= LONGEST_BRIDGE).cloned() {
        let onward = neighbours[path[path.len() - 1].into()].iter().copied();
        let onward = onward.filter(|&step| neighbours[step.into()].len() > 1 && !path.contains(&step));
        paths.extend(onward.map(|step| [&path[..], &[step]].concat()));
        next += 1;
    }
    paths.retain(|path| path.len() > 2);
    paths.sort_by_key(|path| path[path.len() - 1]);
    let apart = |a: &[u16], b: &[u16]| !a[1..a.len() - 1].iter().any(|inner| b.contains(inner));
    let has_three = |bridges: &&[Vec<u16>]| {
        let is_third = |a: &[u16], b: &[u16]| bridges.iter().any(|c| apart(a, c) && apart(b, c));
        bridges.iter().any(|a| bridges.iter().any(|b| apart(a, b) && is_third(a, b)))
    };
    let by_end = paths.chunk_by(|a, b| a.last() == b.last());
    by_end.filter(has_three).filter_map(|bridges| bridges[0].last().copied()).collect()
}

/// Whether `atom` is a bridgehead, or a fusion atom that is not simply one end of a bond shared by two rings.
/// The configuration of such an atom can depend on those of the others.
pub(super) fn is_cage_atom(neighbours: &Neighbours, atom_count: usize, atom: u16) -> bool {
    let around = &neighbours[atom.into()];
    // The most neighbours that stay connected to each other without the atoms `removed`.
    let count_connected = |removed: [u16; 2]| {
        let mut is_seen = vec![false; atom_count];
        removed.iter().for_each(|&atom| is_seen[usize::from(atom)] = true);
        let count_from = |&root: &u16| {
            let (mut pending, mut count) = (vec![root], 0);
            while let Some(next) = pending.pop() {
                if !std::mem::replace(&mut is_seen[usize::from(next)], true) {
                    count += usize::from(around.contains(&next));
                    pending.extend(&neighbours[next.into()]);
                }
            }
            count
        };
        around.iter().map(count_from).max().unwrap_or(0)
    };
    count_connected([atom; 2]) >= 3 && around.iter().all(|&other| count_connected([atom, other]) >= 2)
}
