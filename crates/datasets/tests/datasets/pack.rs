use std::fs;

use ssd_chemistry::Ensemble;
use ssd_datasets::{Dataset, Error, Reacted, Split, prepare};

use crate::fixtures::*;

/// The first five molecules of the sample's validation part, packed by version 1. Never regenerate it.
const VERSION_1: &[u8] = include_bytes!("../fixtures/qm9-v1.ssdpack");

#[test]
fn a_version_1_pack_still_opens() {
    let packed = ensembles(&Scratch::new().open(VERSION_1).unwrap());
    assert_eq!(packed.len(), 5);
    assert!(packed.iter().any(|ensemble| !ensemble.molecule.stereo.is_empty()));
    for (old, new) in packed.into_iter().zip(ensembles(&Dataset::sample(Split::Val).unwrap())) {
        assert!(old.molecule.stereo.matches(&new.conformers[0]));
        assert_eq!((old.name, old.conformers), (new.name, new.conformers));
        assert_eq!((old.molecule.atoms, old.molecule.bonds), (new.molecule.atoms, new.molecule.bonds));
    }
}

#[test]
fn a_pack_serves_both_choices_as_its_source_does() {
    let scratch = Scratch::new();
    let (source, pack, copy) =
        (scratch.write("a.tar", tar(&dirty_files())), scratch.path("new/a"), scratch.path("b"));
    let report = prepare(&[&source], &pack).unwrap();
    assert_eq!(prepare(&[&pack], &copy).unwrap(), report);
    for reacted in [Reacted::Drop, Reacted::Keep] {
        let [direct, packed] = [&source, &copy].map(|path| Dataset::open_with(path, reacted).unwrap());
        assert_eq!(ensembles(&packed), ensembles(&direct));
        assert_eq!((packed.weights(0), packed.report()), (direct.weights(0), &report));
        assert_eq!(packed.listed_conformer_count(0), direct.listed_conformer_count(0));
    }
}

#[test]
fn inputs_are_joined_in_order() {
    let scratch = Scratch::new();
    let inputs = [scratch.write("z.pickle", clean_pickle("CO")), scratch.write("a.ssdpack", VERSION_1)];
    let report = prepare(&inputs, scratch.path("out")).unwrap();
    assert_eq!((report.molecules, report.conformers), (6, 7));
    let parts: Vec<_> = inputs.iter().flat_map(|path| ensembles(&Dataset::open(path).unwrap())).collect();
    assert_eq!(ensembles(&Dataset::open(scratch.path("out")).unwrap()), parts);
}

#[test]
fn preparing_never_destroys_a_file() {
    let scratch = Scratch::new();
    let (pack, notes) = (scratch.write("a.ssdpack", VERSION_1), scratch.write("folder/notes.txt", "mine"));
    for output in [&pack, &scratch.path("folder/../a.ssdpack"), &notes, &scratch.path("folder")] {
        assert!(matches!(prepare(&[&pack], output), Err(Error::WouldOverwrite { .. })), "{output:?}");
    }
    let good = scratch.write("good.pickle", clean_pickle("CO"));
    let cut = scratch.write("cut.tar", &tar(&dirty_files())[..2000]);
    assert!(matches!(prepare(&[&good, &cut], &pack), Err(Error::Truncated { .. })));
    assert!(matches!(prepare(&[&good, &notes], &pack), Err(Error::Empty { .. })));
    assert_eq!((fs::read(&pack).unwrap(), fs::read(&notes).unwrap()), (VERSION_1.to_vec(), b"mine".to_vec()));
    assert_eq!(fs::read_dir(scratch.0.path()).unwrap().count(), 4, "a draft was left behind");

    prepare(&[&good], &pack).unwrap();
    assert_eq!(Dataset::open(&pack).unwrap().name(0), "CO");
}

#[test]
fn any_changed_or_missing_byte_is_noticed() {
    let scratch = Scratch::new();
    for at in 0..VERSION_1.len() {
        let mut changed = VERSION_1.to_vec();
        changed[at] ^= 1 << (at % 8);
        assert!(scratch.open(changed).is_err(), "changed byte {at}");
        assert!(scratch.open(&VERSION_1[..at]).is_err(), "cut at {at}");
    }
}

#[test]
fn a_wrong_catalogue_with_a_right_checksum_never_panics() {
    let scratch = Scratch::new();
    let end = VERSION_1.len() - 4;
    let catalogue = u64::from_le_bytes(VERSION_1[end - 32..][..8].try_into().unwrap()) as usize;
    let mut opened = 0;
    for changed in damaged(&VERSION_1[catalogue..end], 2000) {
        let bytes = [&VERSION_1[..catalogue], &changed, &crc32fast::hash(&changed).to_le_bytes()].concat();
        for Ensemble { molecule, conformers, .. } in scratch.open(bytes).iter().flat_map(ensembles) {
            assert!(
                molecule
                    .bonds
                    .iter()
                    .flat_map(|bond| bond.atoms)
                    .all(|a| usize::from(a) < conformers[0].len())
            );
            opened += 1;
        }
    }
    assert!(opened > 0, "the checksum was not mended, so nothing was tested");
}

#[test]
fn a_newer_version_says_to_upgrade() {
    let mut newer = VERSION_1.to_vec();
    newer[8] = 2;
    let message = Scratch::new().open(newer).unwrap_err().to_string();
    assert!(message.contains("version 2") && message.contains("upgrade"), "{message}");
}

#[test]
fn ensembles_are_stored_as_given_or_refused() {
    let smiles = "[13CH3]/C=C/[C@H]([NH3+])c1ccccc1C#N";
    let Conformer { molecule, positions, .. } = Conformer::new(smiles, 1.0);
    let whole = Ensemble { name: "β-form ".repeat(3) + "x", molecule, conformers: vec![positions; 2] };
    let data = Dataset::from_ensembles([whole.clone()]).unwrap();
    assert_eq!((data.ensemble(0), data.weights(0)), (whole.clone(), &[0.5, 0.5][..]));

    let faults: [fn(&mut Ensemble); 4] = [
        |ensemble| ensemble.conformers.clear(),
        |ensemble| ensemble.conformers[1].truncate(3),
        |ensemble| ensemble.conformers[1][0][0] = f32::INFINITY,
        |ensemble| ensemble.molecule.bonds[0].atoms[0] = 999,
    ];
    for fault in faults {
        let mut broken = whole.clone();
        fault(&mut broken);
        assert!(matches!(Dataset::from_ensembles([broken]), Err(Error::InvalidEnsemble { .. })));
    }
}

#[test]
fn a_data_set_can_be_shared_between_threads() {
    let data = std::sync::Arc::new(Dataset::sample(Split::Val).unwrap());
    assert_eq!(std::thread::spawn(move || data.total_conformers()).join().unwrap(), 100);
}

#[test]
fn a_catalogue_that_no_writer_makes_is_refused() {
    let end = VERSION_1.len() - 4;
    let [graphs, entries] =
        [32, 24].map(|back| u64::from_le_bytes(VERSION_1[end - back..][..8].try_into().unwrap()) as usize);
    let open = |at: usize, new: &[u8]| {
        let mut bytes = VERSION_1[..end].to_vec();
        bytes[at..][..new.len()].copy_from_slice(new);
        bytes.extend(crc32fast::hash(&bytes[graphs..]).to_le_bytes());
        Dataset::from_bytes("pack", bytes)
    };
    let largest = VERSION_1[entries..].chunks(48).take(5).max_by_key(|entry| entry[32]).unwrap();
    assert!(open(0, &[]).is_ok());
    // An element that does not exist, absurd numbers of conformers and of name bytes, and one molecule five times.
    for (at, new) in [
        (graphs, &[200][..]),
        (entries + 24, &[0xff; 4]),
        (entries + 40, &[0xff; 8]),
        (entries, &largest.repeat(5)),
    ] {
        assert!(matches!(open(at, new), Err(Error::DamagedPack { .. })), "at {at}");
    }
}
