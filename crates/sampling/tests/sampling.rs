//! Model files, and what raw samples depend on.

use rand::RngExt;
use ssd_chemistry::Molecule;
use ssd_dynamics::{Integrator, Kind, Scales};
use ssd_geometry::{centroid, distance};
use ssd_kernels::{Compute, Precision};
use ssd_sampling::*;

/// Small, untrained, and with no weight left at zero.
fn random_model(backbone: &str) -> Model {
    let mut description = Description::new(Scales::uniform(2.27, 0.96), vec![1, 6, 7, 8]);
    description.network =
        serde_json::from_value(serde_json::json!({ "backbone": backbone, "width": 32, "layers": 2 }))
            .unwrap();
    description.atom_counts = vec![0.0, 0.0, 0.25, 0.0, 0.75];
    let (mut model, mut rng) = (Model::untrained(description, 0).unwrap(), seeded_rng(&[]));
    model.weights.iter_mut().flatten().for_each(|weight| *weight += rng.random_range(-0.02..0.02));
    model
}

#[test]
fn a_model_survives_its_file_and_damage_is_named() {
    let (folder, model) = (tempfile::tempdir().unwrap(), random_model("flagship"));
    let path = folder.path().join(MODEL_FILE);
    model.save(&path).unwrap();
    assert_eq!(Model::load(folder.path()).unwrap(), model);

    let whole = std::fs::read(&path).unwrap();
    let replaced = |old: &str, new: &str| {
        let at = whole.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
        [&whole[..at], new.as_bytes(), &whole[at + old.len()..]].concat()
    };
    let cases = [
        (whole[..whole.len() / 2].to_vec(), "not a whole ssd model"),
        (Vec::new(), "not a whole ssd model"),
        ([&whole[..whole.len() - 1], &[!whole[whole.len() - 1]]].concat(), "checksum"),
        (replaced(r#"format_version\":2"#, r#"format_version\":7"#), "upgrade ssd"),
        (replaced(r#"\"width\":32"#, r#"\"width\":64"#), "checksum"),
    ];
    for (bytes, expected) in cases {
        std::fs::write(&path, bytes).unwrap();
        let error = Model::load(&path).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_sample_depends_only_on_its_molecule_its_number_and_the_seed() {
    let [molecule, other] =
        ["CCCCCNCCCC", "c1ccccc1[C@H](C)O"].map(|smiles| Molecule::from_smiles(smiles).unwrap());
    let cases = [
        ("flagship", Kind::Ssd, Integrator::Euler, 0.0),
        ("flagship", Kind::Ssd, Integrator::EulerMaruyama, 0.1),
        ("subgdiff", Kind::Ssd, Integrator::Heun, 0.0),
        ("subgdiff", Kind::Diffusion, Integrator::Euler, 0.0),
        ("mcf", Kind::Ssd, Integrator::Heun, 0.0),
    ];
    for (backbone, kind, integrator, noise) in cases {
        let mut model = random_model(backbone);
        model.description.process.kind = kind;
        (model.description.sampler.integrator, model.description.process.noise) = (integrator, noise);
        let sampler = Sampler::new(&model, &Compute::cpu(Precision::Bf16)).unwrap();
        let last = |threads, requests: &[Request], seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| sampler.sample(requests, seed)).pop().unwrap().unwrap()
        };
        let alone = last(1, &[Request::new(&molecule, 10)], 0);
        assert_eq!(last(3, &[Request::new(&other, 7), Request::new(&molecule, 10)], 0), alone);
        assert_eq!(last(2, &[Request { molecule: &molecule, numbers: 8..9 }], 0), alone[8..9]);
        assert!(alone[0] != alone[1] && alone[0] != last(1, &[Request::new(&molecule, 1)], 1)[0]);
        assert!(alone.iter().all(
            |sample| distance(centroid(sample), [0.0; 3]) < 1e-4 * distance(sample[0], [0.0; 3]).max(1.0)
        ));
    }
}

#[test]
fn a_new_molecule_depends_only_on_its_number_and_the_seed() {
    for backbone in ["egnn", "semla", "shell-flow"] {
        let sampler = Sampler::new(&random_model(backbone), &Compute::cpu(Precision::Bf16)).unwrap();
        let invent = |numbers, seed| sampler.invent(numbers, None, seed, |structure, _| structure).unwrap();
        let all = invent(0..200, 0);
        assert!(invent(7..9, 0) == all[7..9] && invent(7..9, 1) != all[7..9], "{backbone}");
        let of_size = |size| all.iter().filter(|sample| sample.positions.len() == size).count();
        assert!(of_size(3) + of_size(5) == 200 && of_size(3).abs_diff(50) < 20);
    }
}

/// With no learned or analytic drift but the constant attraction, every atom has the same speed, whichever half it is in.
#[test]
fn staggered_halves_go_as_far_as_a_whole() {
    let molecule = Molecule::from_smiles("CCOCC").unwrap();
    let sample = |backbone: &str, steps| {
        let mut description = random_model(backbone).description;
        (description.process.repulsion, description.process.weight) =
            (false, ssd_dynamics::DriftWeight::Constant);
        description.sampler.steps = steps;
        let mut model = Model::untrained(description, 0).unwrap();
        let layout = model.description.layout().unwrap();
        // Heavy atoms and hydrogens then get different logits.
        for (slot, weights) in
            layout.slots().iter().zip(&mut model.weights).filter(|(slot, _)| slot.name == "mask.2.weight")
        {
            *weights = (0..slot.size()).map(|place| (place as f32).sin()).collect();
        }
        let sampler = Sampler::new(&model, &Compute::cpu(Precision::F32)).unwrap();
        sampler.trace(&[Request::new(&molecule, 1)], 0, <[_]>::to_vec).remove(0).unwrap().remove(0)
    };
    for steps in [7, 100] {
        let (whole, staggered) = (sample("geodiff", steps), sample("subgdiff", steps));
        let gap = |step: usize| {
            whole[step].iter().zip(&staggered[step]).map(|(&a, &b)| distance(a, b)).fold(0.0, f32::max)
        };
        assert!(gap(1) > 5e-3 && gap(steps) < 0.02, "{steps}: {}, {}", gap(1), gap(steps));
    }
}
