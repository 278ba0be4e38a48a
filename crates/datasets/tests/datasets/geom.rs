use ssd_datasets::{Dataset, Error, Reacted, ReadReport};

use crate::fixtures::*;

#[test]
fn conformers_come_back_exactly_by_descending_weight() {
    let smiles = "N#Cc1ccc(cc1)[N+](=O)[O-]";
    let conformers = [0.125, 0.5, 0.25].map(|weight| Conformer::new(smiles, weight));
    let data = Scratch::new().open(pickle(smiles, &conformers)).unwrap();
    assert_eq!((data.len(), data.name(0), data.atom_count(0)), (1, smiles, 15));
    assert_eq!(data.weights(0), [0.5, 0.25, 0.125]);
    for (stored, given) in [1, 2, 0].into_iter().enumerate() {
        assert_eq!(data.conformer(0, stored), conformers[given].positions);
    }
    assert_eq!(data.molecule(0).atoms, conformers[0].molecule.atoms);
    assert_eq!(data.molecule(0).bonds, conformers[0].molecule.bonds);
}

#[test]
fn another_atom_order_is_mapped_onto_the_first() {
    // No two atoms are alike, so only one mapping is right.
    let [first, second] = [0.6, 0.4].map(|weight| Conformer::new("OC(F)Cl", weight));
    let data = Scratch::new().open(pickle("FC(Cl)O", &[first, second.clone().reversed()])).unwrap();
    assert_eq!(data.conformer(0, 1), second.positions);
}

#[test]
fn stereo_is_that_of_the_first_conformer_and_other_isomers_stay() {
    let mut right = Conformer::new("FC(Cl)Br", 0.6);
    right.positions =
        vec![[0.8, 0.8, 0.8], [0.0; 3], [1.0, -1.0, -1.0], [-1.1, 1.1, -1.1], [-0.6, -0.6, 0.6]];
    let mut mirrored = Conformer { weight: 0.4, ..right.clone() };
    mirrored.positions.iter_mut().for_each(|position| position[0] *= -1.0);
    let data = Scratch::new().open(pickle("F[C@H](Cl)Br", &[mirrored, right])).unwrap();
    let [centre] = data.molecule(0).stereo.centres[..] else { panic!("expected one centre") };
    let volume =
        |k| ssd_geometry::signed_volume(centre.corners.map(|atom| data.conformer(0, k)[atom as usize]));
    assert!(volume(0) > 0.0 && volume(1) < 0.0);
}

#[test]
fn a_kekulised_conformer_has_not_reacted() {
    use ssd_chemistry::BondOrder::{Aromatic, Double, Single};
    let mut benzene = Conformer::new("c1ccccc1", 1.0);
    for bond in benzene.molecule.bonds.iter_mut().filter(|bond| bond.order == Aromatic) {
        bond.order = if bond.atoms[0] / 2 == bond.atoms[1] / 2 { Double } else { Single };
    }
    let data = Scratch::new().open(pickle("c1ccccc1", &[benzene])).unwrap();
    assert_eq!(data.molecule(0).bonds.iter().filter(|bond| bond.order == Aromatic).count(), 6);
}

#[test]
fn reacted_conformers_and_fragments_are_dropped_and_counted() {
    let scratch = Scratch::new();
    let path = scratch.write("dirty.tar", tar(&dirty_files()));
    let data = Dataset::open(&path).unwrap();
    assert_eq!((data.len(), data.weights(0), data.listed_conformer_count(0)), (1, &[0.3, 0.2][..], 3));
    let expected = ReadReport {
        molecules: 1,
        conformers: 2,
        fragmented_molecules: 1,
        reacted_molecules: 1,
        reacted_conformers: 2,
        ..ReadReport::default()
    };
    assert_eq!(*data.report(), expected);
    assert_eq!(
        expected.to_string(),
        "1 molecule, 2 conformers; dropped 2 reacted conformers, 1 molecule with no intact conformer, \
         1 molecule of several fragments"
    );

    let all = Dataset::open_with(&path, Reacted::Keep).unwrap();
    assert_eq!((all.len(), all.name(0), all.weights(1)), (2, "C=CO", &[0.3, 0.2, 0.5][..]));
    assert_eq!(all.molecule(0).bonds, Conformer::new("CC=O", 1.0).molecule.bonds);
    assert_eq!(all.molecule(1), data.molecule(0));
    assert_eq!(all.conformer(1, 2), Conformer::new("C=C.O", 0.5).positions);
}

#[test]
fn a_reacted_conformer_with_another_atom_count_is_never_shown() {
    let scratch = Scratch::new();
    let conformers = [Conformer::new("CCO", 0.4), Conformer::new("CC=O", 0.6)];
    let data =
        Dataset::open_with(scratch.write("a.pickle", pickle("CCO", &conformers)), Reacted::Keep).unwrap();
    assert_eq!((data.conformer_count(0), data.report().unplaced_conformers), (1, 1));
}

#[test]
fn a_folder_and_its_archives_give_the_same_molecules_in_the_same_order() {
    let scratch = Scratch::new();
    let files = [
        ("rdkit_folder/qm9/CO.pickle", clean_pickle("CO")),
        ("rdkit_folder/summary_qm9.json", b"{}".to_vec()),
        ("rdkit_folder/qm9/._CO.pickle", b"attributes".to_vec()),
        ("rdkit_folder/qm9/CC.PICKLE", clean_pickle("CC")),
        ("rdkit_folder/qm9/CN.pickle", clean_pickle("CN")),
    ];
    for (name, bytes) in &files {
        scratch.write(name, bytes);
    }
    let folder = Dataset::open(scratch.path("rdkit_folder")).unwrap();
    assert_eq!([0, 1, 2].map(|index| folder.name(index)), ["CC", "CN", "CO"]);
    assert_eq!(folder.report().rejected, 0);
    for archive in [tar(&files), gzip(&tar(&files))] {
        assert_eq!(ensembles(&scratch.open(archive).unwrap()), ensembles(&folder));
    }
}

#[test]
fn bad_files_are_named_and_the_rest_go_on() {
    let good = clean_pickle("CO");
    let mut newer = good.clone();
    let version = good.windows(4).position(|bytes| bytes == 0xDEAD_BEEFu32.to_le_bytes()).unwrap() + 8;
    newer[version] = 17;
    let mut not_finite = Conformer::new("CO", 1.0);
    not_finite.positions[1][2] = f32::NAN;
    let cases = [
        (good[..good.len() / 2].to_vec(), "ends too early"),
        (Vec::new(), "ends too early"),
        (b"\x80\x03B\xff\xff\xff\xff".to_vec(), "ends too early"),
        (b"\x80\x03Nr\xff\xff\xff\x7f.".to_vec(), "memo index"),
        (b"\x80\x03cbuiltins\nlen\n]\x85R.".to_vec(), "builtins.len"),
        ([&b"\x80\x03N"[..], &[0x85; 200_000], b"."].concat(), "no `smiles`"),
        (b"version 1\n".to_vec(), "opcode 0x76 at byte 0"),
        (newer, "binary format 17"),
        (pickle("C1CC", &[Conformer::new("CO", 1.0)]), "SMILES"),
        (pickle("CO", &[Conformer::new("[C][O]", 1.0)]), "no hydrogens"),
        (pickle("CO", &[]), "no `conformers`"),
        (pickle("CO", &[not_finite]), "not finite"),
        (pickle("CO", &[Conformer::new("CO", -1.0)]), "boltzmannweight"),
    ];
    for (bytes, cause) in cases {
        let files = [("a.pickle", good.clone()), ("b.pickle", bytes), ("c.pickle", good.clone())];
        let data = Scratch::new().open(tar(&files)).unwrap();
        let [rejection] = &data.report().rejections[..] else { panic!("{cause}: {}", data.report()) };
        assert!(rejection.place.starts_with("b.pickle") && rejection.reason.contains(cause), "{rejection}");
        assert_eq!(data.len(), 2);
    }
}

#[test]
fn an_archive_cut_anywhere_is_an_error() {
    let scratch = Scratch::new();
    let plain = tar(&dirty_files());
    // Multiples of 64 include every boundary between members.
    for (archive, step) in [(gzip(&plain), 5), (plain, 64)] {
        for length in (512..archive.len()).step_by(step).chain([archive.len() - 1]) {
            let result = scratch.open(&archive[..length]);
            assert!(matches!(result, Err(Error::Truncated { .. })), "{length}: {result:?}");
        }
    }
}

#[test]
fn a_damaged_pickle_is_accounted_for_and_spares_its_neighbour() {
    let scratch = Scratch::new();
    let (whole, neighbour) = (clean_pickle("c1ccoc1C=O"), clean_pickle("CO"));
    let cut = (0..whole.len()).step_by(7).map(|length| whole[..length].to_vec());
    for bytes in damaged(&whole, 1500).chain(cut) {
        let data = scratch.open(tar(&[("a.pickle", neighbour.clone()), ("b.pickle", bytes)])).unwrap();
        assert_eq!((data.name(0), data.conformer_count(0)), ("CO", 2));
        let report = data.report();
        assert!(
            data.len() == 2 || report.rejected + report.reacted_molecules + report.fragmented_molecules > 0
        );
    }
}

#[test]
fn nothing_to_read_is_an_error_that_says_why() {
    let scratch = Scratch::new();
    let message = |result: ssd_datasets::Result<Dataset>| result.unwrap_err().to_string();
    assert!(message(Dataset::open(scratch.0.path())).contains("expected GEOM's .pickle files"));
    assert!(message(Dataset::open(scratch.path("absent"))).starts_with("cannot read"));
    assert!(message(scratch.open(b"")).contains("no usable molecule"));
    assert!(message(scratch.open(b"PK\x03\x04")).contains("zip archive"));
    assert!(message(scratch.open(clean_pickle("O.O"))).contains("several fragments"));
}
