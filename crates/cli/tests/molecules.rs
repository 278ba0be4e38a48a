//! The other backbones, `sample`, `refine` and their scores, as a user types them.

mod program;

use program::Scratch;
use ssd_chemistry::{Structure, structures};
use ssd_geometry::distance;

const TINY: &str = "--set network.width=32 --set network.layers=1 --set run.batch=4 --set run.steps=2 \
                    --set run.validation_samples=0 --set sampler.steps=3";

fn trained(preset: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.ssd(&format!("train {preset} --out run {TINY}")).exits(0);
    scratch
}

fn read(scratch: &Scratch, name: &str) -> Vec<Structure> {
    structures::open(&scratch.path(name)).unwrap().map(|entry| entry.unwrap().unwrap()).collect()
}

#[test]
fn eval_measures_and_writes_trajectories() {
    let scratch = trained("ssd-subgdiff");
    let line = "eval --model run --molecules 8 --steps 4 --details --json --trajectories paths.xyz";
    let scores = scratch.ssd(line).exits(0).json();
    assert_eq!(
        (&scores["molecules"], &scores["steps"], &scores["samples"]),
        (&8.into(), &4.into(), &16.into())
    );
    assert!(scores["trajectory"]["path_excess"].as_f64().unwrap() >= 1.0);
    for classes in ["by_atoms", "by_drift"] {
        let counts =
            scores[classes].as_array().unwrap().iter().map(|class| class["molecules"].as_u64().unwrap());
        assert_eq!(counts.sum::<u64>(), 8);
    }
    let frames = read(&scratch, "paths.xyz");
    assert_eq!(
        (frames.len(), frames[0].positions.len()),
        (8 * 5, scores["per_molecule"][0]["atoms"].as_u64().unwrap() as usize)
    );
    assert!(
        scratch
            .ssd("eval --model run --trajectories run/model.safetensors")
            .exits(2)
            .says("choose another name")
    );
    assert!(scratch.ssd("eval --model run --set process.radius=3").exits(2).says("only sampler.*"));
    assert!(scratch.ssd("eval --model run -n 5").exits(2).says("`-n` does not apply"));
    scratch.write("kept.sdf", "precious");
    assert!(scratch.ssd("sample --model run -o kept.sdf").exits(1).says("ssd generate"));
    assert_eq!(scratch.read("kept.sdf"), "precious");
}

#[test]
fn sample_writes_every_sample_and_its_file_scores_as_the_model_does() {
    for (preset, protocol) in [("ssd-flow", "corrected"), ("edm", "edm")] {
        let scratch = trained(preset);
        scratch.ssd("sample --model run -n 12 -o all.sdf").exits(0);
        let [model, file] =
            ["--model run -n 12".into(), format!("--generated all.sdf --protocol {protocol}")]
                .map(|source: String| scratch.ssd(&format!("eval {source} --json")).exits(0).json());
        for score in
            ["protocol", "molecules", "atom_stability", "molecule_stability", "validity", "uniqueness"]
        {
            assert_eq!(model[score], file[score], "{preset}: {score}");
        }
        assert_eq!((&model["molecules"], &model["protocol"]), (&12.into(), &protocol.into()));
        scratch.ssd("sample --model run -n 12 --valid-only -o valid.sdf").exits(0);
        let valid = model["connected_validity"].as_f64().unwrap() * 0.12;
        assert_eq!(scratch.read("valid.sdf").matches("$$$$").count(), valid.round() as usize);
        scratch.ssd("sample --model run -n 3 --atoms 7 -o seven.xyz").exits(0);
        assert!(read(&scratch, "seven.xyz").iter().map(|each| each.positions.len()).eq([7; 3]));
        assert!(scratch.ssd("generate CCO --model run").exits(1).says("ssd sample"));
    }
}

#[test]
fn refine_repairs_in_place_and_keeps_the_isomer() {
    let scratch = Scratch::new();
    scratch.ssd("generate C/C=C/[C@H](N)C(=O)O -n 1 -o true.sdf").exits(0);
    let mut truth = read(&scratch, "true.sdf").remove(0);
    truth.positions.iter_mut().for_each(|point| point[0] += 40.0);
    let (mut noisy, mut text) = (truth.clone(), Vec::new());
    (0..)
        .zip(noisy.positions.as_flattened_mut())
        .for_each(|(place, x)| *x += 0.3 * (place as f32 * 2.4).sin());
    noisy.append_sdf(&mut text).unwrap();
    scratch.write("noisy.sdf", text);

    scratch.ssd("refine noisy.sdf -o mended.sdf").exits(0);
    let mended = read(&scratch, "mended.sdf").remove(0);
    assert_eq!(
        (&mended.molecule, &mended.title, &mended.fields),
        (&truth.molecule, &truth.title, &truth.fields)
    );
    assert!(
        mended.positions.iter().zip(&truth.positions).all(|(&a, &b)| distance(a, b) < 0.8),
        "the frame is kept"
    );
    let error = |name: &str| {
        let scores =
            scratch.ssd(&format!("eval --protocol repair --generated {name} --reference true.sdf --json"));
        scores.exits(0).json()["bond_length_error"].as_f64().unwrap()
    };
    assert!(error("noisy.sdf") > 0.1 && error("mended.sdf") < 0.02, "{}", error("mended.sdf"));
    assert!(scratch.ssd("refine noisy.sdf -o noisy.sdf").exits(2).says("named twice"));
}

#[test]
fn refine_refuses_what_it_cannot_make_sound() {
    let scratch = Scratch::new();
    scratch.ssd("generate CCO -n 1 -o true.sdf").exits(0);
    let ethanol = read(&scratch, "true.sdf").remove(0);
    let (mut bare, mut collapsed, mut text) = (ethanol.clone(), ethanol.clone(), Vec::new());
    bare.molecule.atoms.truncate(3);
    bare.molecule.bonds.retain(|bond| bond.atoms.iter().all(|&atom| atom < 3));
    bare.positions.truncate(3);
    collapsed.positions.fill([0.0; 3]);
    [bare, collapsed, ethanol].iter().for_each(|structure| structure.append_sdf(&mut text).unwrap());
    scratch.write("in.sdf", text);
    let ran = scratch.ssd("refine in.sdf -o out.sdf").exits(1);
    assert!(
        ran.says("atom 1 is short of bonds") && ran.says("structure 2 (CCO): it could not be repaired"),
        "{}",
        ran.stderr
    );
    assert_eq!(read(&scratch, "out.sdf").len(), 1);
}

#[test]
fn refine_takes_xyz_with_a_model_of_whole_molecules() {
    let (scratch, water) = (Scratch::new(), "3\nwater\nO 10 0 0\nH 11.2 0 0\nH 9.8 0.8 0\n");
    scratch.write("in.xyz", format!("{water}1\nodd\nXe 0 0 0\n{water}"));
    assert!(scratch.ssd("refine in.xyz").exits(1).says("no bonds"));
    scratch.ssd("generate O -n 1 -o water.sdf").exits(0);
    for (preset, steps) in [("ssd-flow", 400), ("ssd-edm", 2500)] {
        let longer = format!(
            "--set run.steps={steps} --set run.batch=16 --set optimiser.warmup=10 --set network.layers=2"
        );
        scratch.ssd(&format!("train {preset} --data water.sdf --out {preset} {TINY} {longer}")).exits(0);
        let ran = scratch.ssd(&format!("refine in.xyz --model {preset} -o out.sdf")).exits(1);
        assert!(ran.says("structure 2 (odd): the model has never seen Xe"), "{}", ran.stderr);
        let mended = read(&scratch, "out.sdf");
        assert!(mended.len() == 2 && mended[0] == mended[1], "{}", ran.stderr);
        let Structure { molecule, positions, .. } = &mended[0];
        assert!(molecule.atoms.iter().map(|atom| atom.element).eq([8, 1, 1]) && molecule.bonds.len() == 2);
        assert!(distance(positions[0], [10.0, 0.0, 0.0]) < 0.3, "the frame is kept");
        assert!(
            (1..3).all(|atom| (distance(positions[0], positions[atom]) - 0.96).abs() < 0.11),
            "{preset}: {positions:?}"
        );
    }
}
