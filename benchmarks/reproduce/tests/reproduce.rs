//! The driver with the real `ssd`, which a build of the workspace puts beside it.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

const BUDGETS: &str = r#"
[tiny]
note = "Tiny."
all = { seeds = 2, steps = 2, protocol = "geodiff", molecules = 3 }
one.set = { network = { width = 32, layers = 1 }, run = { steps = 2, batch = 2, validation_samples = 0 } }
none = { like = "one", only = [] }
absent = { like = "one", train = ["no-such-set.sdf"] }
"#;

/// Three runs: the shell's two seeds, and the Gaussian.
const STUDY: &str = r#"
title = "Trial"
[[experiment]]
title = "Priors"
about = ""
family = "one"
metrics = ["mat_r", "parameters"]
arms = [
  { name = "shell", preset = "flagship", repeated = true, paper.mat_r = 0.25 },
  { name = "spelled out", preset = "flagship", set.process = { prior = "shell", time_warp = 1.5 } },
  { name = "longer", preset = "flagship", steps = 3 },
  { name = "Gaussian", preset = "flagship", set.process.prior = "gaussian" },
  { name = "left out", preset = "flagship", family = "none" },
]
claims = [{ says = "Same size", arm = "shell", against = ["Gaussian"], metrics = ["parameters"], within = 0 }]
"#;

/// Whether it succeeded, and all that it printed.
fn reproduce(folder: &Path, study: &str, options: &[&str]) -> (bool, String) {
    std::fs::write(folder.join("budgets.toml"), BUDGETS).unwrap();
    std::fs::write(folder.join("trial.toml"), study).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ssd-reproduce"));
    command.args(["trial.toml", "--budget=tiny", "--budgets=budgets.toml", "--out=out", "--device=cpu"]);
    let output = command.args(options).current_dir(folder).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn expect((succeeded, printed): (bool, String), success: bool, message: &str) {
    assert!(succeeded == success && printed.contains(message), "{printed}");
}

fn read(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

#[test]
fn work_is_shared_sharded_and_taken_up_again() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    expect(
        reproduce(folder, STUDY, &["--dry-run"]),
        true,
        "3 of 3 runs, on 12 molecules in all, and 4 evaluations",
    );
    assert!(!folder.join("out").exists());
    expect(reproduce(folder, STUDY, &["--shard=1/2"]), true, "1 of 1 runs");
    expect(reproduce(folder, STUDY, &["--jobs=2"]), true, "2 of 3 runs");

    let results = folder.join("out/tiny/trial/results.json");
    let first = read(&results);
    let (arms, claims) = (&first["experiments"][0]["arms"], &first["experiments"][0]["claims"]);
    let evaluation = folder.join(arms[0]["evaluations"][0].as_str().unwrap());
    let (ours, evals) = (&arms[0]["estimates"][0]["seeds"][0], &read(&evaluation)["mat_r"]["mean"]);
    assert!((ours.as_f64().unwrap() - evals.as_f64().unwrap()).abs() < 1e-6);
    assert_eq!(arms[1]["evaluations"][0], arms[0]["evaluations"][0]);
    assert_eq!(arms[4]["remark"], "not run at this budget");
    assert_eq!(claims[0]["verdict"], "held");

    // As if it had been killed before the run was marked as done.
    std::fs::remove_file(evaluation.with_file_name("trained.json")).unwrap();
    std::fs::remove_file(&evaluation).unwrap();
    expect(reproduce(folder, STUDY, &[]), true, "1 of 3 runs, on 4 molecules in all, and 1 evaluations");
    assert_eq!(read(&results), first);
}

#[test]
fn a_failed_run_leaves_the_others_their_results() {
    let scratch = tempfile::tempdir().unwrap();
    expect(
        reproduce(scratch.path(), &STUDY.replace("\"gaussian\"", "\"cube\""), &[]),
        false,
        "1 of the runs failed",
    );
    let text = std::fs::read_to_string(scratch.path().join("out/tiny/trial/results.md")).unwrap();
    assert!(text.contains("Gaussian: 1 of 1 runs failed") && text.contains(" ± "), "{text}");
}

#[test]
fn slips_are_named_before_anything_runs() {
    let scratch = tempfile::tempdir().unwrap();
    for (right, wrong, message) in [
        ("process.prior", "process.priors", "no setting `process.priors`"),
        ("against = [\"Gaussian\"]", "against = [\"Gauss\"]", "no arm is named `Gauss`"),
        ("[\"mat_r\",", "[\"mat\",", "there is no metric `mat`"),
        ("family = \"none\"", "family = \"other\"", "no family `other`"),
        ("family = \"none\"", "family = \"absent\"", "no-such-set.sdf; name the data's folder"),
    ] {
        expect(reproduce(scratch.path(), &STUDY.replace(right, wrong), &[]), false, message);
        assert!(!scratch.path().join("out").exists());
    }
}
