use std::collections::HashSet;

use rand::SeedableRng;
use rand_pcg::Pcg64;
use ssd_chemistry::{IsomerEnumerator, Molecule};

use crate::smiles::shuffled;
use crate::{molecule, read_one};

fn list_isomers(molecule: &Molecule, seed: u64) -> Vec<String> {
    let mut isomers: Vec<_> = IsomerEnumerator::new(molecule, seed).map(|m| m.to_smiles().unwrap()).collect();
    isomers.sort();
    isomers
}

/// `benchmarks/oracles/stereo_fixture.py` made the fixture.
#[test]
fn isomers_equal_rdkits_for_any_seed_and_atom_order() {
    let mut rng = Pcg64::seed_from_u64(1);
    for line in include_str!("enumeration.tsv").lines().skip(1) {
        let (smiles, isomers) = line.split_once('\t').unwrap();
        let mut expected: Vec<_> = isomers.split('\t').map(|s| molecule(s).to_smiles().unwrap()).collect();
        expected.sort();
        let open = molecule(smiles);
        assert_eq!(list_isomers(&open, 0), expected, "{smiles}");
        for seed in 1..3 {
            assert_eq!(list_isomers(&shuffled(&open, &mut rng), seed), expected, "{smiles}, seed {seed}");
        }
    }
}

#[test]
fn isomer_counts_are_right_where_rdkit_differs() {
    for (smiles, isomer_count) in [
        ("CC=C=CC", 2),
        ("CC=C=C(C)C", 1),
        ("CC=C=CC(C)O", 4),
        ("CC=C=CCC=C=CC", 3),
        ("CC=[C@]=C[C@H](C)O |&1:2,4|", 2),
        ("Oc1ccc2ccccc2c1-c1c(O)ccc2ccccc12", 2),
        ("Cc1cccc(F)c1-c1c(C)cccc1Cl |wU:7.7,&1:7|", 2),
        ("Cc1cccc(C)c1-c1c(C)cccc1Cl", 1),
        ("Cc1ccccc1-c1ccccc1C", 1),
        ("CCOP(=O)([O-])OC", 1),
        ("CN1CC1(C)C", 1),
    ] {
        let isomers = list_isomers(&molecule(smiles), 0);
        let distinct: HashSet<_> = isomers.iter().collect();
        assert_eq!((isomers.len(), distinct.len()), (isomer_count, isomer_count), "{smiles}: {isomers:?}");
    }
}

#[test]
fn constrained_sites_stay_open() {
    for (smiles, isomer_count, open_count) in [
        ("CC12CCC(CC1=O)C2(C)C", 1, 2),
        ("OC1CC2CCC1C2", 2, 2),
        ("CC12CCCC1CCCC2", 4, 0),
        ("CC12CC1CCC2", 1, 2),
        ("C1CCCC=CCC1", 1, 1),
        ("Cc1ccc2c(c1)CN1CN2Cc2cc(C)ccc21", 1, 2),
    ] {
        let open_counts: Vec<_> =
            IsomerEnumerator::new(&molecule(smiles), 0).map(|m| m.open_sites().len()).collect();
        assert_eq!(open_counts, vec![open_count; isomer_count], "{smiles}");
    }
    let specified = molecule("C/C=C/[C@H](C)O");
    assert_eq!(IsomerEnumerator::new(&specified, 3).collect::<Vec<_>>(), [specified]);
}

#[test]
fn many_open_centres_are_enumerated_lazily_in_a_seeded_order() {
    for centre_count in [60, 70] {
        let polyol = molecule(&format!("OC{}CO", "C(O)".repeat(centre_count)));
        let take_isomers = |seed| IsomerEnumerator::new(&polyol, seed).take(10).collect::<Vec<_>>();
        let isomers = take_isomers(1);
        assert!(isomers.iter().all(|isomer| isomer.stereo.centres.len() == centre_count));
        assert_eq!(isomers.iter().collect::<HashSet<_>>().len(), 10);
        assert!(isomers == take_isomers(1) && isomers != take_isomers(2));
    }
}

#[test]
fn a_v3000_group_inverts_as_a_whole() {
    for kind in ["STERAC1", "STEREL1"] {
        let text =
            include_str!("racemic.mol").replace("STERAC1 ATOMS=(1 5)", &format!("{kind} ATOMS=(2 2 5)"));
        let expected = list_isomers(&molecule("C[C@H](N)C[C@@H](C)O |&1:1,4|"), 0);
        assert_eq!(expected.len(), 2);
        assert_eq!(list_isomers(&read_one(text).molecule, 0), expected);
    }
}

#[test]
fn the_largest_fragment_keeps_its_groups_and_axes() {
    let salt = molecule("Cl.N[C@@H]1CCCC[C@H]1C=[C@]=CC |&1:2,7|");
    assert_eq!(salt.largest_fragment(), molecule("N[C@@H]1CCCC[C@H]1C=[C@]=CC |&1:1,6|"));
}
