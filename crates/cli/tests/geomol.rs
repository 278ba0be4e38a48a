//! `ssd eval` on GeoMol's test set.

mod program;

use program::Scratch;

#[test]
fn the_table_sets_the_sample_count_and_an_invalid_smiles_is_left_out() {
    let scratch = Scratch::new();
    scratch.write("test_mols.pkl", include_bytes!("../../datasets/tests/fixtures/test_mols.pkl"));
    // The first molecule lists two conformers, and one has reacted. The second gets a SMILES of the published table.
    let table = include_str!("../../datasets/tests/fixtures/test_smiles.csv");
    scratch.write("test_smiles.csv", table.replace("Cc1cnn(CC=O)n1", "Cn1nnc([NH])cc1F"));
    scratch.ssd("data prepare test_smiles.csv -o test.ssdpack").exits(0);
    for reference in ["test_mols.pkl", "test.ssdpack"] {
        let line = format!("eval --reference {reference} --steps 2 --device cpu");
        let scores = scratch.ssd(&format!("{line} --json")).exits(0).json();
        assert_eq!(
            ["molecules", "samples", "invalid_smiles"].map(|key| scores[key].as_u64().unwrap()),
            [2, 8, 1]
        );
        assert!(scratch.ssd(&line).stdout.contains("invalid SMILES, as GeoMol leaves them out: 1"));
    }
}

#[test]
fn a_molecule_of_several_fragments_is_uncovered() {
    let scratch = Scratch::new();
    scratch.write("test_mols.pkl", include_bytes!("../../datasets/tests/fixtures/test_mols.pkl"));
    let table = include_str!("../../datasets/tests/fixtures/test_smiles.csv");
    scratch.write("test_smiles_corrected.csv", table.replace("Cc1cnn(CC=O)n1", "C=C1C(=O)C=NN1C.N"));
    for (protocol, expected) in
        [("geomol", [3, 1, 66]), ("geomol-2021", [3, 1, 66]), ("geodiff", [2, 0, 100])]
    {
        let line =
            format!("eval --reference . --protocol {protocol} --threshold 99 --steps 2 --device cpu --json");
        let scores = scratch.ssd(&line).exits(0).json();
        let values = [&scores["molecules"], &scores["fragmented"], &scores["cov_r"]["mean"]];
        assert_eq!(values.map(|value| value.as_f64().unwrap() as u32), expected, "{protocol}");
    }
}
