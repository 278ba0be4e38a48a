use std::collections::HashSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::*;
use crate::Molecule;

fn molecule(smiles: &str) -> Molecule {
    Molecule::from_smiles(smiles).unwrap()
}

/// The same molecule with its atoms and bonds in another order.
fn shuffled(molecule: &Molecule, seed: u64) -> Molecule {
    let rng = &mut rand_pcg::Pcg64::seed_from_u64(seed);
    let mut images: Vec<u16> = (0..molecule.atoms.len() as u16).collect();
    images.shuffle(rng);
    let mut copy = renumbered(molecule, &images);
    copy.bonds.shuffle(rng);
    copy
}

fn renumbered(molecule: &Molecule, images: &[u16]) -> Molecule {
    let image = |atom: u16| images[usize::from(atom)];
    let mut copy = molecule.clone();
    images.iter().zip(&molecule.atoms).for_each(|(&to, &atom)| copy.atoms[usize::from(to)] = atom);
    copy.bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(image));
    copy.stereo.double_bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(image));
    for centre in &mut copy.stereo.centres {
        (centre.atom, centre.corners) = (image(centre.atom), centre.corners.map(image));
    }
    copy
}

fn bond_set(molecule: &Molecule) -> HashSet<(u16, u16, crate::BondOrder)> {
    molecule.bonds.iter().map(|&crate::Bond { atoms: [a, b], order }| (a.min(b), a.max(b), order)).collect()
}

/// All different. Colour refinement alone confuses decalin with bicyclopentyl, and cubane with cuneane.
const GRAPHS: [&str; 19] = [
    "CCO",
    "COC",
    "CC[O-]",
    "[13CH3]CO",
    "[2H]OCC",
    "[H][H]",
    "[Na+].[Na+].[O-]S(=O)(=O)[O-]",
    "Cc1c[nH]cn1",
    "Cc1cnc[nH]1",
    "C1CCC2CCCCC2C1",
    "C1CCCC1C1CCCC1",
    "C12C3C4C1C5C2C3C45",
    "C12C3C1C1C4C1C3C24",
    "N1C2C1C1NC21",
    "N1C2C3NC2C13",
    "C1CC1.C1CC1",
    "C1CCCCC1",
    "C1CC1.C1CC1.C1CCCCC1",
    "N[C@@H](C)C(=O)N[C@@H](C)C(=O)O",
];

#[test]
fn only_the_same_graph_matches_in_any_atom_order() {
    let molecules = GRAPHS.map(molecule);
    for (i, a) in molecules.iter().enumerate() {
        for (j, b) in molecules.iter().enumerate() {
            for b in (0..4).map(|seed| shuffled(b, seed)) {
                let map = isomorphism(a, &b);
                let verdicts =
                    [graph_key(a) == graph_key(&b), map.is_some(), stereo_isomorphism(a, &b).is_some()];
                assert_eq!(verdicts, [i == j; 3], "{} and {}", GRAPHS[i], GRAPHS[j]);
                if let Some(mapped) = map.map(|map| renumbered(a, &map)) {
                    assert_eq!((&mapped.atoms, bond_set(&mapped)), (&b.atoms, bond_set(&b)));
                }
            }
        }
    }
}

#[test]
fn keys_do_not_change_between_versions() {
    assert_eq!(graph_key(&molecule("CCO")), 4_000_372_567_398_647_977);
}

#[test]
fn stereoisomers_match_only_without_stereo() {
    let bulk = "C(C(C)(C)C)(C(C)(C)C)".repeat(12);
    let (bulky_r, bulky_s) = (format!("C{bulk}[C@H](F)Cl"), format!("C{bulk}[C@@H](F)Cl"));
    let cases = [
        ("C[C@H](O)CC", "CC[C@H](C)O", true),
        ("C[C@H](O)CC", "C[C@@H](O)CC", false),
        ("C[C@H](O)CC", "CC(O)CC", false),
        ("C[C@H](O)[C@@H](O)C", "C[C@@H](O)[C@H](O)C", false),
        // A meso compound and a ring's cis or trans isomer are their own mirror images.
        ("C[C@H](O)[C@H](O)C", "C[C@@H](O)[C@@H](O)C", true),
        ("C[C@H]1CC[C@H](C)CC1", "C[C@@H]1CC[C@@H](C)CC1", true),
        ("C[C@H]1CC[C@H](C)CC1", "C[C@H]1CC[C@@H](C)CC1", false),
        ("C[S@](=O)CC", "C[S@@](=O)CC", false),
        ("F/C(Cl)=C/C", "C/C=C(Cl)/F", true),
        ("F/C(Cl)=C/C", "Cl/C(F)=C\\C", true),
        ("F/C(Cl)=C/C", "Cl/C(F)=C/C", false),
        ("C/C=C/C=C\\C", "C/C=C\\C=C\\C", true),
        // More than 10²⁰ symmetries, none of which helps.
        (&bulky_r, &bulky_s, false),
    ];
    for (a, b, same) in cases {
        let (from, onto) = (molecule(a), shuffled(&molecule(b), 1));
        assert!(graph_key(&from) == graph_key(&onto) && isomorphism(&from, &onto).is_some());
        assert_eq!(stereo_isomorphism(&from, &onto).is_some(), same, "{a} and {b}");
    }
}

#[test]
fn automorphisms_are_those_of_the_textbook() {
    // The SMILES, the atoms kept and the order of the group.
    let cases = [
        ("[Cl-]", 1, 1),
        ("[H][H]", 2, 2),
        ("[2H]C([2H])O", 4, 2),
        ("c1ccccc1", 6, 12),
        ("c1c[nH]cn1", 5, 2),
        ("C12C3C4C1C5C2C3C45", 8, 48),
        ("C12C3C1C1C4C1C3C24", 8, 4),
        ("C1CC1.C1CC1.C1CCCCC1", 12, 72 * 12),
        ("CCC(=O)[O-]", 5, 2),
        ("CC(=O)N", 4, 1),
        ("CC(=O)OC", 5, 1),
        ("CC([O-])O", 4, 1),
        ("CS(=O)(=O)O", 5, 6),
        ("CC(=N)N", 4, 2),
        ("[H]/N=C(/C)N", 5, 1),
        ("C[C@H](O)[C@@H](O)C", 6, 2),
        ("CC(C)(C)c1cc(C(C)(C)C)cc(C(C)(C)C)c1", 18, 1296),
    ];
    for (smiles, kept, order) in cases {
        let automorphisms = Automorphisms::of(&shuffled(&molecule(smiles), 2));
        let mut group = Vec::new();
        automorphisms.for_each(|permutation| group.push(permutation.to_vec()));
        let distinct: HashSet<_> = group.iter().collect();
        let found = (automorphisms.atoms().len(), automorphisms.count(), group.len(), distinct.len());
        assert_eq!(found, (kept, order, order, order), "{smiles}");
        assert!(group[0].is_sorted() && !automorphisms.is_capped());
        for (a, b) in group.iter().zip(group.iter().rev()) {
            let product: Vec<u16> = b.iter().map(|&atom| a[usize::from(atom)]).collect();
            assert!(distinct.contains(&product), "{smiles}");
        }
    }
}

#[test]
fn orbits_hold_the_atoms_that_move() {
    assert_eq!(Automorphisms::of(&molecule("Cc1ccccc1")).orbits(), [[2, 6], [3, 5]]);
}

#[test]
fn a_cap_is_reported_only_when_it_cuts() {
    for (cap, count, capped) in [(12, 12, false), (11, 11, true), (6, 6, true), (0, 1, true)] {
        let automorphisms = Automorphisms::with_cap(&molecule("c1ccccc1"), cap);
        let mut visited = 0;
        automorphisms.for_each(|_| visited += 1);
        assert_eq!((visited, automorphisms.is_capped()), (count, capped));
    }
}
