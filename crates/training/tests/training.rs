//! Whole runs: what they learn, how they resume, and how they refuse.

use rand::RngExt;
use rayon::prelude::*;
use ssd_chemistry::{Ensemble, Molecule, sdf};
use ssd_datasets::{Dataset, Split};
use ssd_dynamics::{DriftWeight, Integrator, Prior, Scales};
use ssd_geometry::{Point, distance};
use ssd_kernels::{Compute, DeviceChoice, Precision, Team};
use ssd_models::{Example, McfConfig, NetworkConfig};
use ssd_sampling::{Description, Environment, Model, Request, Sampler, seeded_rng};
use ssd_training::*;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

fn write_sdf(path: PathBuf, ensembles: impl IntoIterator<Item = Ensemble>) -> String {
    let mut text = Vec::new();
    for Ensemble { name, molecule, conformers } in ensembles {
        sdf::Writer::new(&molecule).unwrap().append(&mut text, &name, &conformers[0], [("", ""); 0]).unwrap();
    }
    std::fs::write(&path, text).unwrap();
    path.to_str().unwrap().into()
}

/// Twelve steps of a tiny network on forty molecules.
fn tiny(scratch: &Path) -> Recipe {
    tiny_of("flagship", scratch)
}

fn tiny_of(preset: &str, scratch: &Path) -> Recipe {
    let sample = Dataset::sample(Split::Val).unwrap();
    let [train, validation] = [("train", 0..40), ("val", 40..44)]
        .map(|(name, range)| write_sdf(scratch.join(name), range.map(|index| sample.ensemble(index))));
    let settings = "network.width=32 network.layers=2 run.steps=12 run.batch=6 run.log_every=2 run.checkpoint_every=4 \
                    run.validate_every=6 run.validation_samples=8 optimiser.warmup=2";
    let recipe = Recipe::new(preset).with("data.train", vec![train]).with("data.validation", validation);
    settings.split_whitespace().try_fold(recipe, Recipe::set).unwrap()
}

fn train_until(mut run: Run, last: u64) -> Result<(), Error> {
    let done = Arc::new(AtomicU64::new(0));
    let seen = Arc::clone(&done);
    run.train(
        |event| {
            if let Event::Step(step) = event {
                done.store(step, Relaxed)
            }
        },
        move || seen.load(Relaxed) >= last,
    )
}

#[test]
fn a_resumed_run_equals_an_unbroken_one() {
    for (preset, kind) in [("flagship", "muon"), ("flagship", "adamw"), ("ssd-flow", "muon")] {
        let scratch = tempfile::tempdir().unwrap();
        let recipe = tiny_of(preset, scratch.path()).with("optimiser.kind", kind);
        let [whole, broken] = ["whole", "broken"].map(|name| scratch.path().join(name));
        train_until(Run::start(&recipe, &whole, DeviceChoice::Cpu).unwrap(), 99).unwrap();
        train_until(Run::start(&recipe, &broken, DeviceChoice::Cpu).unwrap(), 5).unwrap();
        assert_ne!(Model::load(&broken).unwrap().weights, Model::load(&whole).unwrap().weights);
        // As if it had been killed later, in the middle of a line.
        let log = std::fs::read_to_string(broken.join("metrics.jsonl")).unwrap();
        std::fs::write(broken.join("metrics.jsonl"), log + "{\"step\":6}\n{\"st").unwrap();
        train_until(Run::resume(&Recipe::default(), &broken, DeviceChoice::Cpu).unwrap(), 99).unwrap();
        for file in ["model.safetensors", "checkpoint.safetensors"] {
            assert!(
                std::fs::read(whole.join(file)).unwrap() == std::fs::read(broken.join(file)).unwrap(),
                "{file}"
            );
        }
        let log = std::fs::read_to_string(broken.join("metrics.jsonl")).unwrap();
        let step = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["step"].as_u64().unwrap();
        assert_eq!(log.lines().map(step).collect::<Vec<_>>(), [2, 4, 5, 6, 6, 8, 10, 12, 12]);
    }
}

#[test]
fn no_run_is_overwritten_shared_or_changed_under_its_weights() {
    let scratch = tempfile::tempdir().unwrap();
    let (recipe, folder) = (tiny(scratch.path()), scratch.path().join("run"));
    let resume = |recipe: &Recipe| Run::resume(recipe, &folder, DeviceChoice::Cpu).err();
    assert!(matches!(resume(&recipe), Some(Error::NoCheckpoint(_))));
    let running = Run::start(&recipe, &folder, DeviceChoice::Cpu).unwrap();
    drop(running);
    assert!(matches!(Run::start(&recipe, &folder, DeviceChoice::Cpu).err(), Some(Error::Occupied(_))));
    assert!(matches!(resume(&recipe.clone().with("process.prior", "gaussian")), Some(Error::Setting(_))));
    assert!(matches!(resume(&Recipe::new("quick")), Some(Error::Setting(_))));
    let written = Recipe::from_file(&folder.join("settings.toml")).unwrap();
    assert_eq!(written.config().unwrap(), recipe.config().unwrap());
}

#[test]
fn divergence_leaves_the_last_good_checkpoint() {
    let scratch = tempfile::tempdir().unwrap();
    let (recipe, folder) = (tiny(scratch.path()), scratch.path().join("run"));
    train_until(Run::start(&recipe, &folder, DeviceChoice::Cpu).unwrap(), 4).unwrap();
    let good = Model::load(&folder).unwrap();
    let reckless =
        Run::resume(&Recipe::default().with("optimiser.rate", 1e30), &folder, DeviceChoice::Cpu).unwrap();
    assert!(matches!(train_until(reckless, 99), Err(Error::Diverged(_))));
    assert_eq!(Model::load(&folder).unwrap(), good);
}

#[test]
fn a_bad_setting_is_named_with_its_remedy() {
    let cases = [
        ("run.step=3", "the nearest is `run.steps`"),
        ("batch=3", "the nearest is `run.batch`"),
        ("run.steps=many", "run.steps = \"many\""),
        ("run.steps", "KEY=VALUE"),
        ("network.width=100", "multiple of 32"),
        ("process.prior=sphere", "`shell`, `gaussian`, `gaussian-shell`"),
        ("process.radius=big", "\"by-size\" or a number"),
        ("process.radius=-1", "above 0"),
        ("process.noise=1e-6", "euler-maruyama"),
        ("optimiser.rate=nan", "above 0"),
        ("data.weights=[1, 2]", "one number for each"),
    ];
    for (assignment, expected) in cases {
        let error = Recipe::new("flagship")
            .with("data.train", vec!["one.sdf"])
            .set(assignment)
            .and_then(|recipe| recipe.config())
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{assignment}: {error}");
    }
    assert!(Recipe::new("flagshp").config().unwrap_err().to_string().contains("`flagship`"));
    assert!(
        Preset::all()
            .iter()
            .all(|preset| Recipe::new(&preset.name).config().is_ok() && !preset.summary.is_empty())
    );
    let numeric = Recipe::new("flagship").set("process.radius=6").unwrap().config().unwrap();
    assert_eq!(numeric.process.radius, ssd_dynamics::Radius::Fixed(6.0));
}

#[test]
fn one_line_swaps_the_process_under_a_backbone() {
    for (name, variant) in ["geodiff", "subgdiff", "mcf", "edm"]
        .into_iter()
        .flat_map(|name| ["", "-qm9", "-drugs"].map(|end| (name, end)))
    {
        let baseline = Recipe::new(&format!("{name}{variant}"));
        let under_ssd = Recipe::new(&format!("ssd-{name}{variant}")).config().unwrap();
        assert_ne!(baseline.config().unwrap(), under_ssd);
        assert_eq!(baseline.with("process.kind", "ssd").config().unwrap(), under_ssd);
    }
    let published = Recipe::new("subgdiff-drugs").config().unwrap();
    assert_eq!((published.sampler.steps, published.run.batch, published.optimiser.rate), (500, 32, 1e-3));
    // A backbone brings its own sizes, and takes those that are set in any order.
    let swapped =
        Recipe::new("flagship").with("network.latents", 8).with("network.backbone", "mcf").config().unwrap();
    assert_eq!(swapped.network, NetworkConfig::Mcf(McfConfig { latents: 8, ..McfConfig::default() }));
    assert!(Recipe::new("geodiff").with("network.latents", 8).config().is_err());
}

#[test]
fn the_rate_rises_holds_and_falls() {
    let config =
        Recipe::new("flagship").with("run.steps", 1000).with("optimiser.warmup", 100).config().unwrap();
    let shares = [0, 49, 99, 500, 750, 999].map(|done| config.rate_at(done) / config.optimiser.rate);
    assert!(
        shares.iter().zip([0.01, 0.5, 1.0, 1.0, 0.5, 0.002]).all(|(a, b)| (a - b).abs() < 1e-9),
        "{shares:?}"
    );
}

#[test]
fn sets_are_mixed_by_weight_and_validation_molecules_are_never_drawn() {
    let (scratch, sample) = (tempfile::tempdir().unwrap(), Dataset::sample(Split::Val).unwrap());
    let sized = |sizes: std::ops::Range<usize>| {
        let indices = (0..sample.len()).filter(|&index| sizes.contains(&sample.atom_count(index)));
        write_sdf(scratch.path().join(format!("{sizes:?}")), indices.map(|index| sample.ensemble(index)))
            .into()
    };
    let (train, validation) = (vec![sized(0..15), sized(15..99)], sized(18..20));
    let data = DataConfig { train, weights: vec![3.0, 1.0], validation, ..DataConfig::default() };
    let mixture = Mixture::open(&Config { data, ..Config::default() }).unwrap();
    let system = mixture.calibrate().unwrap().build(&Compute::cpu(Precision::F32).device).unwrap();
    let sizes: Vec<usize> = mixture.batch(&system, [0, 0], 4000).iter().map(Example::size).collect();
    assert!(sizes.is_sorted() && !sizes.contains(&18) && !sizes.contains(&19) && sizes.contains(&17));
    assert!(sizes.iter().filter(|&&size| size < 15).count().abs_diff(3000) < 100);
}

/// Each step's loss and gradient norm, and the first steps of some samples.
fn outcome(config: &Config, mixture: &Mixture, team: impl Into<Team>) -> (Vec<f32>, Vec<Point>) {
    let Config { network, process, diffusion, sampler, .. } = config.clone();
    let description = Description { network, process, diffusion, sampler, ..mixture.calibrate().unwrap() };
    let mut trainer = Trainer::new(Model::untrained(description, 0).unwrap(), config.clone(), team).unwrap();
    // Two batches in turn, so that a GPU goes on to record and replay both.
    let step = |step: u64| {
        trainer.step(&mixture.batch(trainer.system(), [0, step % 2], 6)).unwrap();
        trainer.progress().map(|Progress { loss, gradient_norm, .. }| [loss, gradient_norm]).unwrap()
    };
    let losses = (0..12).flat_map(step).collect();
    let (sampler, molecule) = (
        Sampler::new(&trainer.model().unwrap(), trainer.compute()).unwrap(),
        Molecule::from_smiles("C[C@H](O)CC=O").unwrap(),
    );
    // Later states hang on masks and classes, which rounding can tip.
    let early = |frames: &[Vec<Point>]| frames[1].clone();
    let sample = |seed| match sampler.description().makes_molecules() {
        true => sampler.invent(0..2, Some(9), seed, |_, frames| early(frames)).unwrap().concat(),
        false => sampler.trace(&[Request::new(&molecule, 2)], seed, early).remove(0).unwrap().concat(),
    };
    (losses, (0..3).flat_map(sample).collect())
}

#[test]
fn every_device_trains_and_samples_as_the_cpu_does() {
    for preset in ["flagship", "subgdiff", "ssd-geodiff", "mcf", "ssd-edm", "semlaflow", "ssd-flow"] {
        let scratch = tempfile::tempdir().unwrap();
        // Gentle steps, so that rounding errors do not grow. Semla's unit vectors magnify them most.
        let config = tiny_of(preset, scratch.path())
            .with("optimiser.rate", if preset == "semlaflow" { 3e-5 } else { 3e-4 })
            .with("sampler.steps", 4)
            .config()
            .unwrap();
        let mixture = Mixture::open(&config).unwrap();
        let (losses, samples) = outcome(&config, &mixture, Compute::cpu(Precision::F32));
        assert!(losses[22] < 0.995 * losses[2], "{preset} learns: {losses:?}");
        // wgpu has no `bf16`, and would only repeat itself.
        let rounded = Compute::all(Precision::Bf16).into_iter().filter(|compute| compute.rounding() > 1e-3);
        for compute in Compute::all(Precision::F32).into_iter().chain(rounded) {
            let ((other_losses, other_samples), tolerance) =
                (outcome(&config, &mixture, compute.clone()), (50.0 * compute.rounding()).max(5e-3));
            // Semla's unit vectors make its gradient's norm and its samples too touchy for `bf16`.
            let is_touchy = preset == "semlaflow" && compute.rounding() > 1e-4;
            let stride = 1 + usize::from(is_touchy);
            assert!(
                losses
                    .iter()
                    .zip(&other_losses)
                    .step_by(stride)
                    .all(|(a, b)| (a / b - 1.0).abs() < tolerance),
                "{preset}: {other_losses:?} on {compute}, not {losses:?}"
            );
            let agree = samples
                .iter()
                .zip(other_samples)
                .all(|(&a, b)| distance(a, b) < tolerance * distance(a, [0.0; 3]).max(1.0));
            assert!(agree || is_touchy, "{preset} on {compute}");
        }
    }
}

#[test]
fn replicas_on_any_device_equal_one_with_the_whole_batch() {
    // Between them, these have every term whose weight hangs on the whole batch.
    for preset in ["subgdiff", "ssd-flow"] {
        let scratch = tempfile::tempdir().unwrap();
        let recipe = tiny_of(preset, scratch.path()).with("optimiser.rate", 3e-4).with("sampler.steps", 4);
        let config = recipe.config().unwrap();
        let mixture = Mixture::open(&config).unwrap();
        for compute in Compute::all(Precision::F32) {
            let (losses, samples) = outcome(&config, &mixture, compute.clone());
            let tolerance = (10.0 * compute.rounding()).max(1e-3);
            // Two real GPUs where there are any, and one device twice in any case.
            let real = Team::open(DeviceChoice::Auto, Precision::F32, 2).ok();
            let real = real.filter(|team| team.members()[0].device == compute.device);
            for team in real.into_iter().chain([Team::of(vec![compute.clone(); 2])]) {
                let name = format!("{preset} on {team}");
                let (shared_losses, shared_samples) = outcome(&config, &mixture, team);
                let is_close = |(a, b): (&f32, &f32)| (a / b - 1.0).abs() < tolerance;
                assert!(
                    losses.iter().zip(&shared_losses).all(is_close),
                    "{name}: {shared_losses:?}, not {losses:?}"
                );
                assert!(
                    samples.iter().zip(shared_samples).all(|(&a, b)| distance(a, b) < 10.0 * tolerance),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn more_devices_than_there_are_gpus_or_examples_are_refused() {
    let scratch = tempfile::tempdir().unwrap();
    let (recipe, folder) = (tiny(scratch.path()), scratch.path().join("run"));
    let refusal = |count| {
        Run::start(&recipe, &folder, Devices { choice: DeviceChoice::Cpu, count }).err().unwrap().to_string()
    };
    assert_eq!(refusal(2), "2 GPUs were asked for, and 0 can be used: lower `--gpus`");
    assert!(refusal(7).contains("`run.batch`") && !folder.exists());
}

/// O, F and H, with bond lengths and an angle that are each uniform in a range.
fn toy(rng: &mut impl rand::Rng) -> [Point; 3] {
    let (long, short, angle): (f32, f32, f32) =
        (rng.random_range(1.2..2.2), rng.random_range(0.8..1.4), rng.random_range(1.4..2.6));
    [[0.0; 3], [long, 0.0, 0.0], [short * angle.cos(), short * angle.sin(), 0.0]]
}

/// The mean and the standard deviation of each side.
fn invariants(triangles: &[Vec<Point>]) -> [[f32; 2]; 3] {
    [[0, 1], [0, 2], [1, 2]].map(|[i, j]| {
        let moment = |power| {
            triangles.iter().map(|x| distance(x[i], x[j]).powi(power)).sum::<f32>() / triangles.len() as f32
        };
        [moment(1), (moment(2) - moment(1).powi(2)).sqrt()]
    })
}

#[test]
fn the_sampler_recovers_a_toy_distribution_under_every_prior_and_drift() {
    let molecule = Molecule::from_smiles("OF").unwrap();
    let truth =
        invariants(&(0..20_000).map(|draw| toy(&mut seeded_rng(&[draw])).to_vec()).collect::<Vec<_>>());
    let weighted = [(true, false), (false, true), (true, true)]
        .map(|terms| [DriftWeight::Fading, DriftWeight::Constant].map(|w| (terms, w)));
    let drifts = [weighted.as_flattened(), &[((false, false), DriftWeight::Fading)]].concat();
    let cases: Vec<_> = [Prior::Shell, Prior::Gaussian, Prior::GaussianShell]
        .into_iter()
        .flat_map(|prior| drifts.iter().map(move |&drift| (prior, drift)))
        .collect();
    cases.into_par_iter().for_each(|(prior, ((attraction, repulsion), weight))| {
        let settings =
            "network.width=32 network.layers=2 run.steps=500 optimiser.warmup=20 optimiser.rate=0.01";
        let config =
            settings.split(' ').try_fold(Recipe::new("flagship"), Recipe::set).unwrap().config().unwrap();
        let mut description =
            Description::new(Scales { median_atoms: 3, ..Scales::uniform(1.1, 1.0) }, vec![1, 8, 9]);
        description.network = config.network.clone();
        description.process =
            ssd_dynamics::ProcessConfig { prior, attraction, repulsion, weight, ..description.process };
        (description.sampler.integrator, description.sampler.steps) = (Integrator::Heun, 20);
        let cpu = Compute::cpu(Precision::F32);
        let (mut trainer, mut rng) = (
            Trainer::new(Model::untrained(description, 0).unwrap(), config, cpu.clone()).unwrap(),
            seeded_rng(&[]),
        );
        for _ in 0..500 {
            let draw = |_| {
                let triangle = toy(&mut rng);
                let quantile = rng.random();
                trainer
                    .system()
                    .draw(
                        &mut rng,
                        quantile,
                        Default::default(),
                        (molecule.clone(), &triangle),
                        Environment::Vacuum,
                    )
                    .unwrap()
            };
            let examples: Vec<_> = (0..128).map(draw).collect();
            trainer.step(&examples).unwrap();
        }
        let samples = Sampler::new(&trainer.model().unwrap(), &cpu)
            .unwrap()
            .sample(&[Request::new(&molecule, 2000)], 0);
        let found = invariants(samples[0].as_ref().unwrap());
        let recovered = found
            .iter()
            .zip(truth)
            .all(|(a, b)| (a[0] - b[0]).abs() < 0.05 && (a[1] / b[1] - 1.0).abs() < 0.2);
        assert!(recovered, "{prior:?}, {attraction}, {repulsion}, {weight:?}: {found:?}, not {truth:?}");
    });
}
