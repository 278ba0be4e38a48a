//! Matching one molecule's atoms onto another's.

use super::graph::Graph;
use super::search::Search;
use crate::{Centre, Molecule, Stereo, StereoBond};

/// For each atom of `from`, its counterpart in `onto`, if the two have the same graph: elements, charges,
/// isotopes and bonds, hydrogens included. Stereochemistry is ignored.
pub fn isomorphism(from: &Molecule, onto: &Molecule) -> Option<Vec<u16>> {
    if from.atoms == onto.atoms && from.bonds == onto.bonds {
        return Some(identity(from));
    }
    let (from, onto) = (Graph::of(from), Graph::of(onto));
    Search::new(&from, &onto).find(&from.colouring(), &onto.colouring())
}

/// Like [`isomorphism`], but the two must also be the same stereoisomer, with the same parts left open.
/// The sites of stereo groups count as open.
pub fn stereo_isomorphism(from: &Molecule, onto: &Molecule) -> Option<Vec<u16>> {
    if from == onto {
        return Some(identity(from));
    }
    let (ours, theirs) = (&from.stereo, &onto.stereo);
    let [our_bonds, their_bonds] = [ours, theirs].map(|stereo| list_bonds(stereo).collect::<Vec<_>>());
    let agrees = |image: &dyn Fn(u16) -> Option<u16>| {
        let centres = ours.centres.iter().filter_map(|centre| {
            Some(Centre { atom: image(centre.atom)?, corners: map_all(centre.corners, image)? })
        });
        let mut bonds = our_bonds
            .iter()
            .filter_map(|bond| Some(StereoBond { atoms: map_all(bond.atoms, image)?, ..*bond }));
        { centres }.all(|centre| theirs.centres.iter().any(|other| same_handedness(&centre, other)))
            && bonds.all(|bond| their_bonds.iter().any(|other| same_sides(&bond, other)))
    };
    let involved = ours.centres.iter().flat_map(|centre| centre.corners.into_iter().chain([centre.atom]));
    let involved = involved.chain(our_bonds.iter().flat_map(|bond| bond.atoms));
    let (from, onto) = (with_stereo_marks(from), with_stereo_marks(onto));
    Search::new(&from, &onto).constrained(involved, &agrees).find(&from.colouring(), &onto.colouring())
}

/// The double bonds and the axes.
fn list_bonds(stereo: &Stereo) -> impl Iterator<Item = StereoBond> {
    stereo.double_bonds.iter().copied().chain(stereo.axes.iter().map(|axis| axis.to_bond()))
}

fn identity(molecule: &Molecule) -> Vec<u16> {
    (0..molecule.atoms.len()).map(|atom| atom as u16).collect()
}

/// The graph, in which an atom of specified stereochemistry differs from an open one.
fn with_stereo_marks(molecule: &Molecule) -> Graph {
    let mut graph = Graph::of(molecule);
    let centres = molecule.stereo.centres.iter().map(|centre| centre.atom);
    let ends = list_bonds(&molecule.stereo).flat_map(|bond| [bond.atoms[1], bond.atoms[2]]);
    for atom in centres.chain(ends) {
        graph.labels[usize::from(atom)] += 1 << 32;
    }
    graph
}

fn map_all([a, b, c, d]: [u16; 4], image: &dyn Fn(u16) -> Option<u16>) -> Option<[u16; 4]> {
    Some([image(a)?, image(b)?, image(c)?, image(d)?])
}

/// Two orders of the same corners have the same handedness if an even permutation relates them.
fn same_handedness(a: &Centre, b: &Centre) -> bool {
    let inversions = |corners: [u16; 4]| -> usize {
        (0..4).map(|i| corners[i..].iter().filter(|&&later| later < corners[i]).count()).sum()
    };
    a.atom == b.atom && inversions(a.corners) % 2 == inversions(b.corners) % 2
}

/// Naming the other substituent at one end turns cis into trans.
fn same_sides(a: &StereoBond, b: &StereoBond) -> bool {
    let [p, q, r, s] = b.atoms;
    [[p, q, r, s], [s, r, q, p]].iter().any(|path| {
        path[1..3] == a.atoms[1..3] && (a.cis == b.cis) ^ (path[0] != a.atoms[0]) ^ (path[3] != a.atoms[3])
    })
}
