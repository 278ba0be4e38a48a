//! The commands, as a user types them.

mod program;

use program::{Ran, Scratch};

const TINY: &str =
    "--set network.width=32 --set network.layers=1 --set run.batch=4 --set run.validation_samples=10";
const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../datasets/data/qm9/val.sdf.gz");

fn with_sample() -> Scratch {
    let scratch = Scratch::new();
    std::fs::copy(SAMPLE, scratch.path("val.sdf.gz")).unwrap();
    scratch
}

#[test]
fn train_with_no_data_prints_the_table_and_never_reuses_a_folder() {
    let scratch = Scratch::new();
    for folder in ["runs/quick", "runs/quick-2"] {
        let ran = scratch.ssd(&format!("train {TINY} --set run.steps=2 --device cpu")).exits(0);
        assert!(
            ran.stdout.contains("200 molecules, 0 failed") && ran.stdout.contains("COV-R"),
            "{}",
            ran.stdout
        );
        assert!(ran.says("on cpu") && ran.says("r = 2.27 Å, d_min = 0.96 Å") && ran.says(folder));
    }
    assert!(scratch.ssd("train --out runs/quick").exits(1).says("--resume"));
}

#[test]
fn a_run_that_is_out_of_time_can_be_used_and_resumed() {
    let scratch = with_sample();
    scratch.ssd("data prepare val.sdf.gz -o val.ssdpack").exits(0);
    let first = scratch
        .ssd(&format!("train flagship --data val.ssdpack --out run --max-time 0s {TINY} --set run.steps=3"));
    assert!(first.exits(0).says("stopped at step 0 of 3"));
    assert!(scratch.ssd("train --resume --out run").exits(0).says("from step 0"));
    assert!(scratch.ssd("train --resume --out run --set run.steps=5").exits(0).says("from step 3"));
    let scores = scratch
        .ssd("eval --model run --reference val.ssdpack --protocol geodiff --steps 2 --json")
        .exits(0)
        .json();
    assert_eq!((&scores["molecules"], &scores["failed"]), (&100.into(), &0.into()));
}

#[test]
fn settings_files_read_the_same_however_they_were_saved() {
    let scratch = Scratch::new();
    let text = "preset = \"quick\"\n\n[run]\nsteps = 7\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (index, bytes) in [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16]
        .iter()
        .enumerate()
    {
        scratch.write(&format!("{index}.toml"), bytes);
        assert!(
            scratch.ssd(&format!("train {index}.toml --max-time 0s {TINY}")).exits(0).says("step 0 of 7")
        );
    }
}

#[test]
fn data_info_counts_and_calibrates() {
    let info = with_sample().ssd("data info val.sdf.gz --json").exits(0).json();
    assert_eq!((&info["molecules"], &info["conformers"]), (&100.into(), &100.into()));
    assert!((info["shell_radius"].as_f64().unwrap() - 2.27).abs() < 0.1);
    assert!((info["min_bond"].as_f64().unwrap() - 0.96).abs() < 0.01);
}

#[test]
fn eval_scores_a_file_and_counts_what_it_lacks() {
    let scratch = with_sample();
    let itself = scratch.ssd("eval --generated val.sdf.gz --reference val.sdf.gz --json").exits(0).json();
    assert!(itself["cov_r"]["mean"] == 100.0 && itself["mat_p"]["median"].as_f64().unwrap() < 1e-4);
    let others = scratch.ssd("eval --generated val.sdf.gz --json").exits(1).json();
    assert_eq!((&others["failed"], &others["cov_r"]["mean"]), (&200.into(), &0.0.into()));
}

#[test]
fn the_built_in_model_covers_held_out_molecules() {
    let scores =
        with_sample().ssd("eval --reference val.sdf.gz --steps 10 --json --device cpu").exits(0).json();
    assert!(
        scores["cov_r"]["mean"].as_f64().unwrap() > 60.0 && scores["right_stereo"].as_f64().unwrap() > 90.0,
        "{scores}"
    );
}

#[test]
fn misuse_exits_with_two_and_a_missing_file_with_one() {
    let scratch = Scratch::new();
    let cases = [
        ("train flagshp", 2, "`flagship`"),
        ("train --set run.step=1", 2, "`run.steps`"),
        ("train --resume", 2, "--out"),
        ("generate CCO --device tpu", 2, "auto, cpu, cuda and wgpu"),
        ("generate CCO -n 0", 2, "-n"),
        ("eval --threshold=-1", 2, "above 0"),
        ("generate CCO --model nowhere", 1, "nowhere"),
        ("train --data nowhere.tar.gz", 1, "nowhere.tar.gz"),
    ];
    for (line, status, message) in cases {
        assert!(scratch.ssd(line).exits(status).says(message), "{line}");
    }
    assert!(!scratch.path("runs").exists(), "a refused run leaves nothing behind");
    assert!(scratch.ssd("presets").exits(0).stdout.starts_with("flagship "));
}

#[test]
fn a_device_either_works_or_gets_one_sentence() {
    for device in ["cuda", "wgpu"] {
        let ran: Ran = Scratch::new().ssd(&format!("generate CCO -n 1 --steps 3 --device {device}"));
        let works = ran.status == 0 && ran.says(&format!("on {device}")) && ran.stdout.ends_with("$$$$\n");
        let refuses = ran.status == 1 && ran.stderr.lines().count() == 1 && ran.says("--device cpu");
        assert!(works || refuses, "{}", ran.stderr);
    }
}

/// One tensor would take 9 GB, and wgpu gives a buffer 4 GB at most.
#[cfg(feature = "wgpu")]
#[test]
fn a_device_that_is_out_of_memory_names_the_setting_to_lower() {
    let scratch = Scratch::new();
    scratch
        .ssd(&format!("generate {} -n 1 --candidates 1 --device cpu -o long.sdf", "C".repeat(60)))
        .exits(0);
    let settings =
        "--set network.width=256 --set network.layers=1 --set run.steps=1 --set run.validation_samples=0";
    let ran = scratch
        .ssd(&format!("train edm --data long.sdf --out run --device wgpu --set run.batch=256 {settings}"));
    assert!(
        ran.exits(1)
            .says("out of memory; the last checkpoint is intact, so resume with a `run.batch` under 256")
    );
    scratch.ssd("train --resume --out run --device wgpu --set run.batch=1").exits(0);
}
