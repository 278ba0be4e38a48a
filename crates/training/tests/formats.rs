//! A file of each format version, which must open whole in every release. Never write these again.

use ssd_chemistry::{Molecule, symmetry::graph_key};
use ssd_datasets::Dataset;
use ssd_kernels::{Compute, DeviceChoice, Precision};
use ssd_metrics::Protocol;
use ssd_sampling::{Model, Sampler};
use ssd_training::{Config, Mixture, Recipe, Run, Trainer};
use std::path::{Path, PathBuf};

fn version_1(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/v1").join(name)
}

#[test]
fn a_model_and_a_pack_score_as_when_they_were_written() {
    let (pack, model) = (
        Dataset::open(version_1("six.ssdpack")).unwrap(),
        Model::load(version_1("model.safetensors")).unwrap(),
    );
    let references: Vec<_> = (0..pack.len()).map(|index| pack.ensemble(index)).collect();
    let sampler = Sampler::new(&model, &Compute::cpu(Precision::F32)).unwrap();
    let scores = sampler.score(&references, (Protocol::Geomol, 0.5), 0, |_| {}).evaluation;
    assert!(scores.molecules == 6 && (scores.mat_r.mean - 1.698).abs() < 1e-3, "{scores}");
}

#[test]
fn a_checkpoint_resumes_with_its_model() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(version_1("checkpoint.safetensors"), folder.path().join("checkpoint.safetensors")).unwrap();
    let mut run =
        Run::resume(&Recipe::default().with("run.steps", 32), folder.path(), DeviceChoice::Cpu).unwrap();
    assert_eq!(
        run.trainer().model().unwrap().weights,
        Model::load(version_1("model.safetensors")).unwrap().weights
    );
    run.train(|_| {}, || false).unwrap();
    assert_eq!(Model::load(folder.path()).unwrap().description.trained_samples, 32 * 4);
}

/// Model files remember their training molecules by it.
#[test]
fn the_graph_key_stays_the_same() {
    assert_eq!(graph_key(&Molecule::from_smiles("CC(=O)Nc1ccc(O)cc1").unwrap()), 8_673_020_178_410_612_332);
}

/// Weights mean something only under the features, layers and noising that they were trained with.
#[test]
fn a_model_of_each_other_backbone_has_the_loss_that_it_was_written_with() {
    let mut config = Config::default();
    config.data.train = vec![version_1("six.ssdpack")];
    let mixture = Mixture::open(&config).unwrap();
    for (preset, expected) in [
        ("subgdiff", 1220.7),
        ("mcf", 0.04189),
        ("edm", 0.71644),
        ("semlaflow", 0.57796),
        ("ssd-flow", 2.2819),
    ] {
        let model = Model::load(version_1(&format!("{preset}.safetensors"))).unwrap();
        let trainer = Trainer::new(model, config.clone(), Compute::cpu(Precision::F32)).unwrap();
        let loss = trainer.loss(&mixture.batch(trainer.system(), [0, 0], 16)).unwrap();
        assert!((loss / expected - 1.0).abs() < 1e-3, "{preset}: {loss}");
    }
}
