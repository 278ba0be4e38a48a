//! Model files and checkpoints. The input is a file's header, and the tensors are a fixture's.
#![no_main]

use serde::Deserialize;
use ssd_sampling::store::Format;
use ssd_sampling::{Compute, Description, Model, Molecule, Precision, Request, Sampler};
use ssd_training::{Config, Recipe};

const MODEL: &[u8] = include_bytes!("../../crates/training/tests/formats/v1/model.safetensors");
const CHECKPOINT: &[u8] = include_bytes!("../../crates/training/tests/formats/v1/checkpoint.safetensors");

#[derive(Deserialize)]
struct Checkpoint {
    config: Config,
    description: Description,
}

fn with_header(file: &[u8], header: &[u8]) -> Vec<u8> {
    let (length, rest) = file.split_first_chunk().unwrap();
    [&(header.len() as u64).to_le_bytes(), header, &rest[u64::from_le_bytes(*length) as usize..]].concat()
}

/// Resuming would open whatever data the header names, so this takes only the steps before that.
fn read_checkpoint(file: Vec<u8>) -> Option<()> {
    let format = Format { kind: "checkpoint", version: 2 };
    let (Checkpoint { config, mut description }, stored) =
        format.parse(file.into(), "input".as_ref()).ok()?;
    _ = Recipe::default().over(config).map(|config| config.to_toml());
    stored
        .read_tensors(&mut description, ["weights.", "average.", "first_moment.", "second_moment."])
        .ok()
        .map(drop)
}

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    if !bytes.starts_with(b"{") {
        _ = Model::load(ssd_fuzz::file("input", bytes));
    } else if bytes.windows(10).any(|word| word == b"checkpoint") {
        read_checkpoint(with_header(CHECKPOINT, bytes));
    } else if let Ok(mut model) = Model::load(ssd_fuzz::file("input", &with_header(MODEL, bytes))) {
        model.description.sampler.steps = 1;
        let sampler = Sampler::new(&model, &Compute::cpu(Precision::F32)).unwrap();
        sampler.sample(&[Request::new(&Molecule::from_smiles("O").unwrap(), 1)], 0);
    }
});
