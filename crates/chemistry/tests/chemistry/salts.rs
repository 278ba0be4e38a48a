//! Removing counter-ions and solvents.

use crate::molecule;

const PAMOATE: &str = "[O-]C(=O)c1cc2ccccc2c(Cc2c(O)c(C([O-])=O)cc3ccccc23)c1O";

#[test]
fn counter_ions_and_solvents_are_dropped_before_smaller_compounds() {
    for (expected, others) in [
        ("NC1CCC1", "OC(=O)C(F)(F)F"),
        ("[NH3+]C1CCC1", "[O-]C(=O)C(F)(F)F.O.O"),
        ("CN(C)C(=N)NC(N)=[NH2+]", PAMOATE),
        ("C[C@H](N)C#N", "O[C@@H](C(O)=O)[C@@H](O)C(O)=O"),
        ("CCN", "Cc1ccccc1.[O-]S([O-])(=O)=O"),
        ("NN", "OS(O)(=O)=O.CCO"),
        ("CC(=O)[O-]", "[Na+].C1CCOC1"),
        ("c1ccncc1", "Cl"),
        ("C1CNCCN1", "OC(=O)CC(O)(CC(O)=O)C(O)=O"),
        ("[O-]C(=O)C1CC1", "C[NH2+]CC(O)C(O)C(O)C(O)CO"),
        ("CCCCCN", "CCCN"),
    ] {
        for mixture in [format!("{expected}.{others}"), format!("{others}.{expected}")] {
            let (main, dropped) = molecule(&mixture).split_main_fragment();
            assert_eq!((main, dropped.len()), (molecule(expected), others.split('.').count()), "{mixture}");
        }
    }
    assert_eq!(molecule(PAMOATE).split_main_fragment(), (molecule(PAMOATE), Vec::new()));
}
