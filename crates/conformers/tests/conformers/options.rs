//! Counts, isomers, environments and older models.

use crate::{MODEL, build_generator, generate_with};
use ssd_conformers::{Compute, ConformerGenerator, Environment, Model, Molecule, Options, Precision};
use std::collections::BTreeMap;

#[test]
fn a_smaller_count_gives_a_prefix() {
    for environment in [Environment::Bound, Environment::Vacuum].map(Some) {
        for smiles in ["CN1CCC(CC1)OCCc1ccccc1", "CC=CC(C)O", "CC12CCC(CC1=O)C2(C)C"] {
            let generate =
                |count| generate_with(smiles, Options { count, environment, ..Options::default() }).1;
            let all = generate(55);
            for count in [1, 3, 12] {
                assert!(generate(count) == all[..count], "{smiles}: {count} in {environment:?}");
            }
        }
    }
}

#[test]
fn open_isomers_take_turns() {
    let cases = [
        ("CC=CC", 100, vec![50, 50]),
        ("CC(C)Cc1ccc(cc1)C(C)C(O)=O", 2, vec![1, 1]),
        ("CC(O)C(C)O", 10, vec![3, 3, 4]),
        ("CC12CCC(CC1=O)C2(C)C", 7, vec![3, 4]),
        ("OC1C2CC3CC(C2)CC1C3", 5, vec![5]),
    ];
    for (smiles, count, expected) in cases {
        let molecule = Molecule::from_smiles(smiles).unwrap();
        let set = build_generator(Options { count, ..Options::default() })
            .generate(&[&molecule])
            .remove(0)
            .unwrap();
        let mut counts = BTreeMap::new();
        set.conformers.iter().for_each(|conformer| *counts.entry(&conformer.isomer).or_insert(0) += 1);
        let mut actual: Vec<_> = counts.into_values().collect();
        actual.sort_unstable();
        assert_eq!(actual, expected, "{smiles}");
    }
}

#[test]
fn minimising_defaults_to_vacuum_and_converges() {
    let generate =
        |environment| generate_with("NCCCCO", Options { minimize: true, environment, ..Options::default() });
    let (molecule, conformers) = generate(None);
    assert!(
        conformers == generate(Some(Environment::Vacuum)).1
            && conformers != generate(Some(Environment::Bound)).1
    );
    let field = ssd_chemistry::force_field::ForceField::mmff94(&molecule).unwrap();
    for positions in conformers {
        assert!(
            field.energy_and_gradient(&positions).1.as_flattened().iter().all(|force| force.abs() < 0.06)
        );
    }
}

#[test]
fn options_out_of_range_are_refused() {
    let default = Options::default;
    for (options, name) in [
        (Options { count: 0, ..default() }, "count"),
        (Options { candidates: 0, ..default() }, "candidates"),
        (Options { steps: Some(0), ..default() }, "steps"),
        (Options { diversity: Some(f64::NAN), ..default() }, "diversity"),
        (Options { prune: Some(-1.0), ..default() }, "prune"),
    ] {
        let error = ConformerGenerator::new(&MODEL, &Compute::cpu(Precision::F32), options).err().unwrap();
        assert!(error.to_string().contains(name), "{error}");
    }
}

#[test]
fn the_released_model_of_format_1_generates_but_has_no_environment() {
    let model =
        Model::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../benchmarks/flagship.safetensors")).unwrap();
    let build = |count, environment| {
        ConformerGenerator::new(
            &model,
            &Compute::cpu(Precision::F32),
            Options { count, environment, ..Options::default() },
        )
    };
    let molecule = Molecule::from_smiles("CCC[C@H](O)CC").unwrap();
    let [few, many] =
        [3, 14].map(|count| build(count, None).unwrap().generate(&[&molecule]).remove(0).unwrap().conformers);
    assert!(many.len() == 14 && few == many[..3] && many[0] != many[1]);
    assert!(many.iter().all(|conformer| molecule.check_geometry(&conformer.positions).is_ok()));
    assert!(build(1, Some(Environment::Bound)).err().unwrap().to_string().contains("`bound`"));
}
