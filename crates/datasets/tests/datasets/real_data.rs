//! The full archives, against counts that were made with Python and RDKit.

use std::path::{Path, PathBuf};

use ssd_datasets::formats::{split_indices, test_table};
use ssd_datasets::{Calibration, Dataset};

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data").join(name)
}

fn open(name: &str) -> Dataset {
    let data = Dataset::open(path(name)).unwrap();
    assert_eq!(data.report().rejected, 0, "{name}: {}", data.report());
    data
}

#[test]
#[ignore = "needs ../shared"]
fn shared_geom_archives_are_cleaned_as_rdkit_cleans_them() {
    // Molecules in the archive, then the molecules and conformers that survive.
    for (name, files, molecules, conformers) in [
        ("qm9-train", 2348, 2328, 45393),
        ("qm9-val", 155, 153, 2906),
        ("qm9-test", 341, 340, 8529),
        ("drugs-train", 3079, 3025, 80885),
        ("drugs-val", 219, 215, 9233),
        ("drugs-test", 400, 391, 14103),
    ] {
        let data = open(&format!("geom/{name}.tar.gz"));
        let report = data.report();
        assert_eq!((data.len(), data.total_conformers()), (molecules, conformers), "{name}");
        assert_eq!(
            report.molecules + report.reacted_molecules + report.fragmented_molecules,
            files,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_qm9_loads_whole_and_calibrates() {
    assert_eq!(open("qm9/val.sdf.gz").len(), 6580);
    assert_eq!(open("qm9/test.sdf.gz").len(), 13098);
    let train = open("qm9/train.sdf.gz");
    assert_eq!((train.len(), train.total_conformers()), (100_569, 100_569));
    let Calibration { shell_radius, min_bond, .. } = Calibration::of(&[(&train, 1.0)]).unwrap();
    assert_eq!(format!("{shell_radius:.2} {min_bond:.2}"), "2.27 0.96");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_files_of_geomol_and_cremp_are_read() {
    let read = |name| std::fs::read(path(name)).unwrap();
    let parts = split_indices(&read("formats/geomol-qm9-split0.npy")).unwrap();
    assert_eq!(
        parts.each_ref().map(|part| (part.len(), part[0])),
        [(106_586, 18599), (13_323, 118_643), (13_323, 55589)]
    );
    let mut all = parts.concat();
    all.sort_unstable();
    assert!(all.into_iter().eq(0..133_232));
    for (name, first) in
        [("formats/geomol-qm9-test-smiles.csv", 29), ("formats/geomol-drugs-test-smiles.csv", 69)]
    {
        let rows: Vec<_> = test_table(&read(name)).unwrap().into_iter().map(Result::unwrap).collect();
        assert_eq!((rows.len(), rows[0].conformers), (1000, first));
    }
    let peptide = open("formats/cremp-F.G.A.T.pickle");
    assert_eq!((peptide.len(), peptide.conformer_count(0)), (1, 49));
    assert!(peptide.conformers(0).all(|positions| peptide.molecule(0).check_geometry(positions).is_ok()));
}
