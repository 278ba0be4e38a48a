use std::collections::BTreeSet;

use ssd_chemistry::Isomers;

use crate::force_field::embedded;
use crate::molecule;

#[test]
fn conformers_are_labelled_with_as_many_isomers_as_exist() {
    for (smiles, centres, double_bonds, labels) in [
        ("CC=CC(C)O", 1, 1, 4),
        (r"CC(C)=CCC/C(C)=C\CO", 0, 0, 1),
        ("CC1CCC(C)CC1", 2, 0, 2),
        ("C1CCC2CCCCC2C1", 2, 0, 2),
        ("OC(=O)C(O)C(O)C(=O)O", 2, 0, 3),
        ("C1C2CC3CC1CC(C2)C3", 0, 0, 1),
        ("OC1C2CC3CC(C2)CC1C3", 0, 0, 1),
        ("CC(N)C12CC3CC(CC(C3)C1)C2", 1, 0, 2),
        ("C1=CC2CCC1C2", 0, 0, 1),
        ("CC12CCC(CC1=O)C2(C)C", 2, 0, 2),
        ("CN1C2CCC1CC(O)C2", 3, 0, 2),
    ] {
        let open = molecule(smiles);
        let mut isomers = Isomers::new(&open);
        let mut seen = BTreeSet::new();
        for positions in (0..60).filter_map(|seed| embedded(&open, seed)) {
            let isomer = isomers.of(&positions).unwrap();
            let counts = (isomer.open.centres.len(), isomer.open.double_bonds.len());
            assert_eq!(counts, (centres, double_bonds), "{smiles} as {}", isomer.smiles);
            assert!(isomer.stereo.matches(&positions));
            seen.insert(isomer.smiles.clone());
        }
        assert_eq!(seen.len(), labels, "{smiles}: {seen:?}");
    }
}

#[test]
fn a_conformer_gets_the_label_of_the_isomer_that_it_was_built_as() {
    let mut isomers = Isomers::new(&molecule("CC=CC(C)O"));
    for smiles in ["C/C=C/[C@H](C)O", r"C/C=C\[C@@H](C)O"] {
        assert_eq!(isomers.of(&embedded(&molecule(smiles), 0).unwrap()).unwrap().smiles, smiles);
    }
    assert!(isomers.of(&[]).is_err());
}
