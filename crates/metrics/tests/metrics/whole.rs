use std::path::Path;

use ssd_chemistry::{BondOrder, Ensemble, Structure, structures};
use ssd_metrics::Stability::{self, Corrected, Edm, Semla};
use ssd_metrics::{KnownMolecules, evaluate_whole};

use crate::{ensemble, jittered, molecule, seeded};

pub fn placed(smiles: &str, positions: &[[f32; 3]]) -> Structure {
    let (molecule, positions) = (molecule(smiles), positions.to_vec());
    Structure { title: smiles.into(), molecule, positions, has_bonds: true, fields: Vec::new() }
}

/// `path` is from the workspace's root.
pub fn read(path: impl AsRef<Path>) -> Vec<Structure> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path);
    structures::open(&path).unwrap().map(|entry| entry.unwrap().unwrap()).collect()
}

fn as_data(structures: &[Structure]) -> KnownMolecules {
    let ensemble = |structure: &Structure| Ensemble {
        name: structure.title.clone(),
        molecule: structure.valid_molecule().unwrap(),
        conformers: vec![structure.positions.clone()],
    };
    KnownMolecules::of(&Vec::from_iter(structures.iter().map(ensemble)))
}

fn unstable_atoms(sample: &Structure, protocol: Stability) -> usize {
    let verdict = &evaluate_whole(std::slice::from_ref(sample), protocol, None).per_molecule[0];
    verdict.atoms - verdict.stable_atoms
}

#[test]
fn fused_valence() {
    let aromatic = placed("c1ccc2ccccc2c1", &[]);
    let kekule = Structure { molecule: aromatic.molecule.kekulized().unwrap(), ..aromatic.clone() };
    assert_eq!(kekule.molecule.bonds.iter().filter(|bond| bond.order == BondOrder::Double).count(), 5);
    let scores = evaluate_whole(&[aromatic, kekule], Corrected, None);
    assert_eq!((scores.atom_stability, scores.molecule_stability, scores.uniqueness), (100.0, 100.0, 50.0));
    for radical in ["[CH3]", "C[NH]"].map(|smiles| placed(smiles, &[])) {
        assert_eq!([Corrected, Semla].map(|protocol| unstable_atoms(&radical, protocol)), [1, 0]);
    }
}

#[test]
fn aromatic_bonds_are_kekulised_or_else_looked_up() {
    // The table of aromatic valences lacks the oxygen of pyrylium, but has its Kekulé form.
    assert_eq!(unstable_atoms(&placed("c1cc[o+]cc1", &[]), Corrected), 0);
    let mut ring = placed("c1cc[cH-]c1", &[]);
    ring.molecule.atoms[3].charge = 0;
    let scores = evaluate_whole(std::slice::from_ref(&ring), Corrected, None);
    assert_eq!((scores.validity, scores.molecule_stability), (0.0, 100.0));
    ring.molecule.bonds[0].order = BondOrder::Triple;
    assert_eq!(unstable_atoms(&ring, Corrected), 2);
    // Truncation leaves an aromatic carbon without its hydrogen at 2.
    assert_eq!(unstable_atoms(&placed("[c]1ccccc1", &[]), Semla), 1);
}

#[test]
fn shares_follow_each_protocols_definitions() {
    let along = |xs: &[f32]| Vec::from_iter(xs.iter().map(|&x| [x, 0.0, 0.0]));
    let nitrogen = placed("N#N", &along(&[0.0, 1.1]));
    let mut overfull = placed("FF", &along(&[0.0, 1.4]));
    overfull.molecule.bonds[0].order = BondOrder::Double;
    let samples = [
        nitrogen.clone(),
        nitrogen.clone(),
        placed("N#N.[F-]", &along(&[0.0, 1.1, 9.0])),
        placed("[C-]#[O+]", &along(&[0.0, 1.13])),
        overfull,
    ];
    let known = as_data(&[nitrogen]);
    let shares = |protocol| {
        let s = evaluate_whole(&samples, protocol, Some(&known));
        let all = [s.atom_stability, s.molecule_stability, s.validity, s.connected_validity, s.uniqueness];
        (all.map(f64::round), s.novelty.unwrap())
    };
    assert_eq!(shares(Edm), ([73.0, 60.0, 80.0, 60.0, 50.0], 50.0));
    assert_eq!(shares(Semla), ([82.0, 80.0, 80.0, 60.0, 75.0], 50.0));
    assert_eq!(shares(Corrected), ([73.0, 60.0, 80.0, 60.0, 75.0], 50.0));
    let novelty =
        |protocol| evaluate_whole(&[0, 1, 1, 4].map(|i| samples[i].clone()), protocol, Some(&known)).novelty;
    assert_eq!([Edm, Semla].map(novelty), [Some(50.0), Some(0.0)]);

    let scores = evaluate_whole(&samples, "EDM".parse().unwrap(), None);
    assert_eq!(scores.per_molecule[2].smiles.as_deref(), Some("N#N"));
    assert!(scores.to_string().starts_with("5 molecules; edm protocol"));
    assert_eq!(serde_json::to_value(&scores).unwrap()["protocol"], "edm");
    assert_eq!(evaluate_whole(&[], Edm, Some(&known)).validity, 0.0);
    let mirror_images = ["C[C@H](N)O", "C[C@@H](N)O"].map(|smiles| placed(smiles, &[]));
    assert_eq!(evaluate_whole(&mirror_images, Semla, None).uniqueness, 50.0);
}

#[test]
fn distributions_match_the_closed_form() {
    let water = |length: f32, degrees: f32| {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        vec![[0.0; 3], [length, 0.0, 0.0], [length * cosine, length * sine, 0.0]]
    };
    let nitrogen = vec![[0.0; 3], [1.1, 0.0, 0.0]];
    let known = KnownMolecules::of(&[
        ensemble("O", vec![water(0.96, 104.0)]),
        ensemble("N#N", vec![nitrogen.clone()]),
    ]);
    let samples = [
        placed("O", &water(0.93, 100.0)),
        placed("O", &water(1.05, 110.0)),
        placed("N#N", &nitrogen),
        placed("FF", &nitrogen),
    ];
    for protocol in [Edm, Corrected] {
        let scores = evaluate_whole(&samples, protocol, Some(&known));
        // Two of the data's three bonds are O–H, which are 0.06 Å off on average.
        assert!((scores.bond_lengths.unwrap() - 0.04).abs() < 1e-6, "{scores}");
        assert!((scores.bond_angles.unwrap() - 5.0).abs() < 1e-6, "{scores}");
    }
    let blown_up = [placed("O", &water(f32::NAN, 0.0))];
    assert_eq!(evaluate_whole(&blown_up, Corrected, Some(&known)).bond_lengths, None);
}

#[test]
fn the_data_is_neither_novel_nor_distant_from_itself() {
    let data = read("crates/datasets/data/qm9/test.sdf.gz");
    let scores = evaluate_whole(&data, Corrected, Some(&as_data(&data)));
    assert_eq!((scores.validity, scores.molecule_stability, scores.uniqueness), (100.0, 100.0, 100.0));
    assert_eq!([scores.novelty, scores.bond_lengths, scores.bond_angles], [Some(0.0); 3]);
    let others = as_data(&read("crates/datasets/data/qm9/val.sdf.gz"));
    assert_eq!(evaluate_whole(&data, Corrected, Some(&others)).novelty, Some(100.0));
}

#[test]
fn a_file_scores_as_its_samples_do() {
    let (mut samples, mut rng, mut text) =
        (read("crates/datasets/data/qm9/test.sdf.gz"), seeded(3), Vec::new());
    let known = as_data(&samples);
    for (index, sample) in samples.iter_mut().enumerate() {
        sample.positions = jittered(&mut rng, &sample.positions, 0.06);
        match index % 5 {
            0 => sample.has_bonds = false,
            1 => sample.molecule = sample.valid_molecule().unwrap(),
            2 => sample.molecule.bonds[0].order = BondOrder::Aromatic,
            3 => sample.positions[0] = [f32::NAN, 1e20, 0.0],
            _ => drop(sample.molecule.bonds.pop()),
        }
        sample.append_sdf(&mut text).unwrap();
    }
    let file = tempfile::NamedTempFile::with_suffix(".sdf").unwrap();
    std::fs::write(&file, text).unwrap();
    let copies = read(file.path());
    for protocol in [Edm, Semla, Corrected] {
        let [ours, saved] = [&samples, &copies].map(|set| evaluate_whole(set, protocol, Some(&known)));
        assert!(ours.validity < 100.0 && ours.molecule_stability > 0.0, "{ours}");
        assert_eq!(
            (&ours.per_molecule, ours.uniqueness, ours.novelty),
            (&saved.per_molecule, saved.uniqueness, saved.novelty)
        );
        assert!((ours.bond_lengths.unwrap() - saved.bond_lengths.unwrap()).abs() < 1e-4);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_qm9_has_its_known_stability() {
    let data = read("../shared/data/qm9/test.sdf.gz");
    let scores = evaluate_whole(&data, Edm, None);
    assert_eq!(
        format!("{} {:.2} {:.2}", scores.molecules, scores.atom_stability, scores.molecule_stability),
        "13098 99.37 95.35"
    );
}
