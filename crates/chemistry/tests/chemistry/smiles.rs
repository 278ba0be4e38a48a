use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::{Bond, BondOrder, Error, MAX_ATOMS, Molecule, Stereo, element};

use crate::molecule;

/// Spellings, and RDKit 2026.09's canonical form of each.
const CANONICAL: &[(&str, &str)] = &[
    ("N[C@@H](C)C(=O)N[C@@H](C)C(=O)O", "C[C@H](N)C(=O)N[C@@H](C)C(=O)O"),
    (r"OC/C=C(/C)CCC=C(C)C", r"CC(C)=CCC/C(C)=C\CO"),
    ("C[S@@](=O)c1ccc(C)cc1", "Cc1ccc([S@@](C)=O)cc1"),
    ("[P@](C)(CC)c1ccccc1", "CC[P@@](C)c1ccccc1"),
    ("C[P@H]CC", "CC[P@@H]C"),
    ("[H]/N=C(/C)CC", "[H]/N=C(/C)CC"),
    ("C[C@H]1CC[C@@H](C)CC1", "C[C@H]1CC[C@@H](C)CC1"),
    ("C[C@H]1CC[C@H](C)CC1", "C[C@H]1CC[C@H](C)CC1"),
    ("C[C@H]1CCCCC1", "CC1CCCCC1"),
    (r"C1CCC/C=C\CC1", r"C1=C\CCCCCC/1"),
    ("C1=CCCCCCCC1 |t:0|", "C1=C/CCCCCCC/1"),
    (r"O=C1/C=C\C/C=C\CO1", r"O=C1/C=C\C/C=C\CO1"),
    (r"C1=C\C=C\C=C/CCCC/1", r"C1=C\CCCC\C=C/C=C/1"),
    (r"C/C=C/C=C\C=C\Cl", r"C/C=C/C=C\C=C\Cl"),
    ("O[C@H]1[C@H](O)[C@H](O)[C@@H](O)[C@H](O)[C@H]1O", "O[C@H]1[C@H](O)[C@H](O)[C@@H](O)[C@H](O)[C@H]1O"),
    ("c1ccccc1/N=c1/cc[nH]c(C)c1", r"Cc1c/c(=N\c2ccccc2)cc[nH]1"),
    ("CC1=CNC=N1", "Cc1c[nH]cn1"),
    ("CC1=CN=CN1", "Cc1cnc[nH]1"),
    ("CN(=O)=O", "C[N+](=O)[O-]"),
    ("[2H][C@H](C)O", "[2H][C@H](C)O"),
    ("[CH3]", "[CH3]"),
    ("[Cl-]", "[Cl-]"),
    ("[H][H]", "[H][H]"),
    ("[Na+].[O-]C(C)=O", "CC(=O)[O-].[Na+]"),
    ("C[C@H](O)CC |&1:1|", "CCC(C)O"),
    ("C[C@H](O)CC |o1:1|", "CCC(C)O"),
    ("C[C@H](O)CC |a:1|", "CC[C@H](C)O"),
];

#[test]
fn canonical_smiles_are_rdkits() {
    for (spelling, canonical) in CANONICAL {
        assert_eq!(molecule(spelling).to_smiles().unwrap(), *canonical, "{spelling}");
    }
}

/// The same isomer with its atoms and bonds in a random order.
pub fn shuffled(original: &Molecule, rng: &mut Pcg64) -> Molecule {
    let mut new: Vec<u16> = (0..original.atoms.len() as u16).collect();
    new.shuffle(rng);
    let renumber = |atom: u16| new[usize::from(atom)];
    let mut copy = original.clone();
    for (&index, &atom) in new.iter().zip(&original.atoms) {
        copy.atoms[usize::from(index)] = atom;
    }
    for bond in &mut copy.bonds {
        bond.atoms = bond.atoms.map(renumber);
        bond.atoms.rotate_left(rng.random_range(0..2));
    }
    copy.bonds.shuffle(rng);
    let Stereo { centres, axes, groups, .. } = &mut copy.stereo;
    for axis in axes.iter_mut().chain(groups.iter_mut().flat_map(|group| &mut group.axes)) {
        axis.atoms = axis.atoms.map(renumber);
    }
    for centre in centres.iter_mut().chain(groups.iter_mut().flat_map(|group| &mut group.centres)) {
        (centre.atom, centre.corners) = (renumber(centre.atom), centre.corners.map(renumber));
    }
    copy.stereo.double_bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(renumber));
    copy
}

#[test]
fn atom_order_changes_neither_smiles_nor_sites() {
    let mut rng = Pcg64::seed_from_u64(1);
    let mut wrong = std::collections::BTreeSet::new();
    for (spelling, canonical) in CANONICAL {
        let original = molecule(spelling);
        for _ in 0..40 {
            let copy = shuffled(&original, &mut rng);
            assert_eq!(copy.stereo_sites().len(), original.stereo_sites().len(), "{spelling}");
            assert_eq!(copy.sanitized().unwrap(), copy, "{spelling}");
            wrong.extend(Some(copy.to_smiles().unwrap()).filter(|s| s != canonical).map(|s| (canonical, s)));
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn hydrogens_follow_the_written_atoms() {
    let symbols =
        |smiles| molecule(smiles).atoms.iter().map(|a| element::symbol(a.element)).collect::<String>();
    assert_eq!(symbols("OCN"), "OCNHHHHH");
    assert_eq!(symbols("[H]OC"), "HOCHHH");
    assert_eq!((element::number("Cl"), element::number("Zz"), element::number("*")), (Some(17), None, None));
}

#[test]
fn open_sites_are_those_that_would_make_another_isomer() {
    for (smiles, centres, double_bonds) in [
        ("CC=CC(C)O", 1, 1),
        (r"CC(C)=CCC/C(C)=C\CO", 0, 0),
        ("CS(=O)CC", 1, 0),
        ("CS(=O)(=O)CC", 0, 0),
        ("CP(CC)CCC", 1, 0),
        ("CN(CC)CCC", 0, 0),
        ("C[N+](CC)(CCC)CCCC", 1, 0),
        ("N=C(C)CC", 0, 1),
        ("N=C(C)C", 0, 0),
        ("CC1CCC(C)CC1", 2, 0),
        ("CC1CCCCC1", 0, 0),
        ("C1CCC2CCCCC2C1", 2, 0),
        ("CC1CC2(C1)CCC2", 0, 0),
        ("CC1CC2(C1)CC(C)C2", 3, 0),
        ("CC=C1CCC(C)CC1", 1, 1),
        ("OC(C1CCCCC1)C1CCCCC1", 0, 0),
        ("C1=CCCCCC1", 0, 0),
        ("C1=CCCCCCC1", 0, 1),
        ("CN=[N+]=[N-]", 0, 0),
        // The middle of pentanetriol matters only if the two arms are mirror images.
        ("CC(O)C(O)C(C)O", 3, 0),
        ("C[C@H](O)C(O)[C@H](C)O", 0, 0),
        ("C[C@H](O)C(O)[C@@H](C)O", 1, 0),
        ("C/C=C/C(O)/C=C/C", 0, 0),
        (r"C/C=C/C(O)/C=C\C", 1, 0),
    ] {
        let open = molecule(smiles).open_sites();
        assert_eq!((open.centres.len(), open.double_bonds.len()), (centres, double_bonds), "{smiles}");
    }
}

#[test]
fn refusals_name_their_cause() {
    for (smiles, cause) in [
        ("c1ccnc1", "kekulised"),
        ("CN(C)(C)(C)C", "atom 2 (N) exceeds its valence"),
        ("C1CC", "unclosed ring"),
        ("", "empty"),
        ("cC", "atom 1 is written as aromatic"),
        ("C*", "wildcards"),
        ("CCOCC |Sg:n:1,2::ht|", "polymer"),
        ("C–C", "'–'"),
        ("CCO ethanol", "not a valid SMILES"),
        (r"C/C(\F)=C/C", "one side"),
        ("CN=[C@]=NC", "axial"),
        ("C/C=C=C=C/C", "axial"),
        ("[NH3][Pt@SP1]([NH3])(Cl)Cl", "Pt"),
        ("F[Pt@SP1](F)(Cl)Cl", "Pt"),
    ] {
        let message = Molecule::from_smiles(smiles).expect_err(smiles).to_string();
        assert!(message.contains(cause), "{smiles}: {message}");
    }
}

#[test]
fn size_limits_hold() {
    let longest = format!("C{}", "S".repeat(MAX_ATOMS - 5));
    assert_eq!(molecule(&longest).to_smiles().unwrap(), longest);
    assert_eq!(Molecule::from_smiles(&(longest + "S")), Err(Error::TooManyAtoms(MAX_ATOMS + 1)));
    assert_eq!(Molecule::from_smiles(&"C(".repeat(20_000)), Err(Error::SmilesTooLong));
    assert!(Molecule::from_smiles(&("C(".repeat(10_000) + "C" + &")".repeat(10_000))).is_err());
}

#[test]
fn a_kekule_graph_from_outside_becomes_the_aromatic_one() {
    let aromatic = molecule("c1ccc2[nH]ccc2c1");
    let kekule = Molecule { bonds: aromatic.kekule_bonds().unwrap(), ..aromatic.clone() };
    assert_eq!(kekule.bonds.iter().filter(|bond| bond.order == BondOrder::Double).count(), 4);
    assert_eq!(kekule.sanitized().unwrap(), aromatic);
    for atoms in [[0, 99], [0, 0], [0, 1]] {
        let mut broken = aromatic.clone();
        broken.bonds.push(Bond { atoms, order: BondOrder::Single });
        assert!(matches!(broken.sanitized(), Err(Error::Graph(_))));
    }
}

#[test]
fn mistyped_smiles_are_refused_or_round_trip() {
    let mut rng = Pcg64::seed_from_u64(2);
    let typos = br"CNOcn()[]=#@/\12%.+-H|:*";
    let mut accepted = 0;
    for _ in 0..3_000 {
        let mut text = CANONICAL[rng.random_range(0..CANONICAL.len())].0.as_bytes().to_vec();
        let place = rng.random_range(0..text.len());
        text[place] = typos[rng.random_range(0..typos.len())];
        let text = String::from_utf8(text).unwrap();
        match Molecule::from_smiles(&text) {
            Ok(read) => {
                assert_eq!(molecule(&read.to_smiles().expect(&text)).atoms.len(), read.atoms.len(), "{text}");
                accepted += 1;
            }
            Err(error) => assert!(!error.to_string().contains("toolkit"), "{text}"),
        }
    }
    assert!(accepted > 100);
}
