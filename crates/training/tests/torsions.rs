//! Runs that train a torsion density, or that start from a model.

use ssd_chemistry::Molecule;
use ssd_datasets::{Dataset, Split};
use ssd_kernels::{Compute, DeviceChoice, Precision};
use ssd_sampling::{Environment, Model, Request, Sampler};
use ssd_training::{METRICS_FILE, Recipe, Run};
use std::path::Path;

fn build_recipe(preset: &str, settings: &str) -> Recipe {
    let common = "run.steps=2 run.batch=4 run.validation_samples=200 optimiser.warmup=5";
    [common, settings]
        .into_iter()
        .flat_map(str::split_whitespace)
        .try_fold(Recipe::new(preset), Recipe::set)
        .unwrap()
}

fn train(initial_model: Option<Model>, recipe: &Recipe, directory: &Path) -> Model {
    Run::start_from(initial_model, recipe, directory, DeviceChoice::Cpu)
        .unwrap()
        .train(|_| {}, || false)
        .unwrap();
    Model::load(directory).unwrap()
}

#[test]
fn a_torsion_density_is_learned_stored_and_kept() {
    let scratch = tempfile::tempdir().unwrap();
    let settings = "network.width=32 network.layers=1 data.united_atoms=true data.environments=['vacuum'] torsions.steps=150 \
                    torsions.batch=16 torsions.width=32 torsions.layers=1 torsions.rate=0.01 torsions.contact_samples=256";
    let first = scratch.path().join("first");
    let model = train(None, &build_recipe("flagship", settings), &first);
    let log = std::fs::read_to_string(first.join(METRICS_FILE)).unwrap();
    let read_loss = |line: &str| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["torsions"]["validation_loss"].as_f64()
    };
    // A uniform density has the loss ln 72 = 4.28.
    assert!(log.lines().filter_map(read_loss).next_back().unwrap() < 3.8, "{log}");
    let density = model.description.torsions.clone().unwrap();
    assert!(
        density.contacts[0].iter().all(|&value| value == 0.0)
            && density.contacts[1].iter().any(|&value| value != 0.0)
    );

    let sampler = Sampler::new(&model, &Compute::cpu(Precision::F32)).unwrap();
    assert_eq!(
        sampler.sample(&[Request::new(&Molecule::from_smiles("CCO").unwrap(), 1)], 0)[0].as_ref().unwrap()[0]
            .len(),
        9
    );
    assert!(sampler.with_environment(Environment::Bound).is_err());

    let resumed = Run::resume(&Recipe::default(), &first, DeviceChoice::Cpu).unwrap();
    assert_eq!(resumed.trainer().description().torsions.as_ref(), Some(&density));
    let continued = train(
        Some(model.clone()),
        &build_recipe("flagship", "optimiser.rate=1e-6"),
        &scratch.path().join("second"),
    );
    assert_eq!((continued.description.torsions, continued.description.trained_samples), (Some(density), 16));
    let changes =
        continued.weights.iter().flatten().zip(model.weights.iter().flatten()).map(|(a, b)| (a - b).abs());
    assert!((1e-9..1e-4).contains(&changes.fold(0.0, f32::max)));
    let wider = Run::start_from(
        Some(model),
        &build_recipe("flagship", "network.width=64"),
        &scratch.path().join("third"),
        DeviceChoice::Cpu,
    );
    assert!(wider.err().unwrap().to_string().contains("keeps its network"));
}

#[test]
fn a_resumed_run_does_not_validate_on_molecules_that_it_was_trained_on() {
    let scratch = tempfile::tempdir().unwrap();
    let [trained, unseen] = [Split::Train, Split::Test].map(|split| Dataset::sample(split).unwrap());
    let mut text = Vec::new();
    for each in (0..5).map(|index| trained.ensemble(index)).chain((0..3).map(|index| unseen.ensemble(index)))
    {
        let writer = ssd_chemistry::sdf::Writer::new(&each.molecule).unwrap();
        writer.append(&mut text, &each.name, &each.conformers[0], [("", ""); 0]).unwrap();
    }
    let (validation, directory) = (scratch.path().join("validation.sdf"), scratch.path().join("run"));
    std::fs::write(&validation, text).unwrap();
    train(None, &build_recipe("flagship", "network.width=32 network.layers=1"), &directory);
    let recipe = Recipe::default().with("run.steps", 3).with("data.validation", validation.to_str().unwrap());
    Run::resume(&recipe, &directory, DeviceChoice::Cpu).unwrap().train(|_| {}, || false).unwrap();
    let log = std::fs::read_to_string(directory.join(METRICS_FILE)).unwrap();
    let last: serde_json::Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
    assert_eq!((&last["step"], &last["validation"]["molecules"]), (&3.into(), &3.into()));
}
