//! Training that is killed, stopped or short of space, and work that is cut into shards.

mod program;

use program::Scratch;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::time::Duration;

const PACK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../training/tests/formats/v1/six.ssdpack");
const RESUME: &str = "train --resume --out run --threads 1";

/// An endless run at step 0, which saves at every step.
fn started() -> Scratch {
    let scratch = Scratch::new();
    std::fs::copy(PACK, scratch.path("six.ssdpack")).unwrap();
    let settings = "network.width=32 network.layers=1 run.batch=2 run.steps=1000000 run.checkpoint_every=1 run.validation_samples=0";
    scratch
        .ssd(&format!(
            "train flagship --data six.ssdpack --out run --max-time 0s --set {}",
            settings.replace(' ', " --set ")
        ))
        .exits(0);
    scratch
}

/// The resumed run, once it has read its checkpoint, and the step that it found there.
fn resumed(scratch: &Scratch) -> (Child, u64) {
    let mut child = scratch.command(RESUME).stderr(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let step =
        lines.filter_map(|line| line.split_once("from step ")?.1.split(' ').next()?.parse().ok()).next();
    (child, step.expect("it resumes"))
}

#[test]
fn a_run_that_is_killed_a_hundred_times_always_resumes() {
    let (scratch, mut reached) = (started(), 0);
    for kill in 0..100 {
        let (mut child, step) = resumed(&scratch);
        assert!(step >= reached, "it fell back from step {reached} to {step}");
        reached = step;
        std::thread::sleep(Duration::from_micros(kill * 7919 % 40_000));
        child.kill().and_then(|()| child.wait()).unwrap();
        ssd_sampling::Model::load(scratch.path("run")).unwrap();
    }
    scratch.ssd(&format!("{RESUME} --set run.steps={}", reached + 200)).exits(0);
    let step = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["step"].as_u64().unwrap();
    assert!(
        scratch.read("run/metrics.jsonl").lines().map(step).eq(1..=reached + 200),
        "each step is logged once"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_the_last_checkpoint() {
    let scratch = started();
    let checkpoint = || std::fs::read(scratch.path("run/checkpoint.safetensors")).unwrap();
    let good = checkpoint();
    std::os::unix::fs::symlink("/dev/full", scratch.path("run/checkpoint.safetensors.partial")).unwrap();
    assert!(scratch.ssd(RESUME).exits(1).says("checkpoint.safetensors: No space left on device"));
    assert!(checkpoint() == good);
    scratch.ssd(&format!("{RESUME} --set run.steps=2")).exits(0);
}

#[test]
fn resuming_keeps_the_log_after_a_blank_line() {
    let scratch = started();
    scratch.ssd(&format!("{RESUME} --set run.steps=3")).exits(0);
    let log =
        [b"\n\xb5 note\n", scratch.read("run/metrics.jsonl").replace('\n', "\n\n").trim_end().as_bytes()]
            .concat();
    for tail in ["", "\n{\"step\": 4, \"lo", "\n{\"step\": 4}\n"] {
        scratch.write("run/metrics.jsonl", [&log, tail.as_bytes()].concat());
        scratch.ssd(RESUME).exits(0);
        assert_eq!(std::fs::read(scratch.path("run/metrics.jsonl")).unwrap(), [&log[..], b"\n"].concat());
    }
}

#[test]
fn resuming_waits_for_the_lock() {
    let scratch = started();
    let lock = std::fs::File::open(scratch.path("run/metrics.jsonl")).unwrap();
    lock.lock().unwrap();
    let mut child =
        scratch.command(&format!("{RESUME} --set run.steps=1")).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("waiting for the process"));
    lock.unlock().unwrap();
    assert_eq!(lines.filter(|line| line.contains("from step 0")).count(), 1);
    assert!(child.wait().unwrap().success());
}

#[test]
fn eval_counts_the_molecules_that_a_model_was_trained_on() {
    let scratch = started();
    let seen = |arguments: &str| {
        scratch.ssd(&format!("eval --steps 1 --json {arguments}")).json()["seen_in_training"].clone()
    };
    assert_eq!([seen("--model run --reference six.ssdpack"), seen("--model run --molecules 20")], [6, 0]);
    assert_eq!(seen("--molecules 20"), 0, "the built-in model has seen no test molecule");
}

#[test]
fn shards_together_are_the_whole_run() {
    let scratch = Scratch::new();
    scratch.write("in.smi", "CCO a\nC1CC b\nCCN c\nCC(O)CC d\nCOC e\n");
    let records = |shard: &str, status| {
        let text = scratch.ssd(&format!("generate in.smi -n 1 {shard}")).exits(status).stdout;
        text.split_inclusive("$$$$\n").map(String::from).collect::<Vec<_>>()
    };
    let mut shards = [records("--shard 0/2", 0), records("--shard 1/2", 1)].concat();
    shards.sort();
    assert_eq!((shards.len(), shards), (4, records("", 1)));
    assert!(records("--shard 7/8", 0).is_empty() && records("--shard 2/2", 2).is_empty());
}

#[test]
fn completions_know_the_commands() {
    assert!(Scratch::new().ssd("completions bash").exits(0).stdout.contains("--valid-only"));
}

#[test]
fn no_output_replaces_a_run_or_a_pack() {
    let scratch = started();
    let files = ["run/checkpoint.safetensors", "run/model.safetensors", "run/settings.toml", "six.ssdpack"];
    let contents = || files.map(|file| std::fs::read(scratch.path(file)).unwrap());
    let before = contents();
    scratch.ssd("generate O -n 1 -o run/water.sdf").exits(0);
    for file in files {
        for command in
            ["generate O -o", "generate O --failed", "refine run/water.sdf -o", "eval --trajectories"]
        {
            assert!(scratch.ssd(&format!("{command} {file}")).exits(2).says("choose another name"));
        }
        scratch.ssd(&format!("data prepare six.ssdpack -o {file}")).exits(1);
    }
    scratch.ssd("train --out run").exits(1);
    assert!(contents() == before);
}

#[cfg(unix)]
#[test]
fn sigterm_ends_even_a_long_validation_and_the_step_is_saved() {
    let scratch = Scratch::new();
    let endless = "--set sampler.steps=10000 --set run.validation_samples=100000 --set run.validate_every=3";
    let mut child =
        scratch.command(&format!("train --out run {endless}")).stderr(Stdio::null()).spawn().unwrap();
    // The save comes before the validation, which would take hours.
    let saved = || {
        ssd_sampling::Model::load(scratch.path("run")).map_or(0, |model| model.description.trained_samples)
    };
    while saved() == 0 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    std::process::Command::new("sh").arg("-c").arg(format!("kill -TERM {}", child.id())).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert!(!scratch.read("run/metrics.jsonl").contains("validation"), "half a validation is not logged");
    assert!(scratch.ssd("train --resume --out run --max-time 0s").exits(0).says("from step 3 "));
}
