//! Model files and settings that are cut short, absurd, or something else altogether.

use ssd_sampling::Model;
use ssd_training::Recipe;
use std::path::Path;

const MODEL: &[u8] = include_bytes!("formats/v1/model.safetensors");

fn refusal<T, E: ToString>(bytes: impl AsRef<[u8]>, read: fn(&Path) -> Result<T, E>) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path()).err().expect("it should be refused").to_string()
}

/// The model with some text of its header changed, which the checksum of format 1 does not cover.
fn edited(from: &str, to: &str) -> Vec<u8> {
    let (length, rest) = MODEL.split_first_chunk().unwrap();
    let (header, tensors) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let header = str::from_utf8(header).unwrap().replacen(from, to, 1);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), tensors].concat()
}

#[test]
fn a_bad_model_file_gets_an_error_that_names_the_cause() {
    for (bytes, cause) in [
        (MODEL[..MODEL.len() - 1].to_vec(), "not a whole ssd model"),
        ([&[0xff; 8], &MODEL[8..]].concat(), "not a whole ssd model"),
        (edited("[128,32]", "[4000000000,4000000000]"), "not a whole ssd model"),
        (edited("[1,6,7,8,9]", &"[".repeat(100_000)), "recursion limit"),
        (edited(r#"layers\":1"#, r#"layers\":4000000000"#), "network.layers"),
        (edited(r#"width\":32"#, r#"width\":1024"#), "is not an f32 matrix of shape"),
        (edited("[1,6,7,8,9]", "[0,6,7,8,200]"), "atomic numbers"),
        (edited("2.2733202", "1e99"), "calibrated lengths"),
        (edited("0.9600869", "-1"), "calibrated lengths"),
    ] {
        let message = refusal(bytes, |path| Model::load(path));
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn no_flipped_bit_in_a_header_gives_another_model() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model.safetensors");
    std::fs::write(&path, MODEL).unwrap();
    let model = Model::load(&path).unwrap();
    model.save(&path).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    for index in 8..8 + u64::from_le_bytes(*bytes.first_chunk().unwrap()) as usize {
        let mut damaged = bytes.clone();
        damaged[index] ^= 1 << (index % 4);
        std::fs::write(&path, damaged).unwrap();
        assert!(Model::load(&path).ok().is_none_or(|loaded| loaded == model), "byte {index}");
    }
}

#[test]
fn a_format_1_header_that_omits_layers_is_refused() {
    let bytes = include_bytes!("../../../benchmarks/flagship.safetensors");
    let index = bytes.windows(10).position(|window| window == br#"layers\":6"#).unwrap() + 9;
    let message = refusal([&bytes[..index], b"5", &bytes[index + 1..]].concat(), |path| Model::load(path));
    assert!(message.contains("does not account for the tensor layers.5."), "{message}");
}

#[cfg(unix)]
#[test]
fn an_endless_file_is_not_read_to_its_end() {
    assert!(Model::load("/dev/zero").unwrap_err().to_string().contains("not a whole ssd model"));
    assert!(Recipe::from_file("/dev/zero".as_ref()).unwrap_err().to_string().contains("1 MiB"));
}

#[test]
fn bad_settings_get_an_error_that_names_the_cause() {
    for (text, cause) in [
        (format!("a = {}", "[".repeat(100_000)), "recurs"),
        (format!("{}a = 1", "a.".repeat(100_000)), "recurs"),
        (format!("{} = 1", "a".repeat(500_000)), "there is no setting"),
        ("network.width = 4_000_000_000".into(), "network.width"),
        ("diffusion.levels = 4_000_000_000".into(), "diffusion.levels"),
    ] {
        let message = refusal(text, |path| Recipe::from_file(path)?.config());
        assert!(message.contains(cause), "{cause}: {message:.300}");
    }
}

#[test]
fn settings_as_people_type_them_equal_tidy_ones() {
    let config =
        |settings: [&str; 4]| settings.into_iter().try_fold(Recipe::new("quick"), Recipe::set)?.config();
    let typed =
        config(["network.backbone=Flagship", "optimiser.kind=AdamW", "run.steps=1e5", "data.validation=QM9"])
            .unwrap();
    let tidy = config([
        "network.backbone=flagship",
        "optimiser.kind=adamw",
        "run.steps=100000",
        "data.validation=QM9",
    ])
    .unwrap();
    assert_eq!((&typed, typed.data.validation.to_str()), (&tidy, Some("QM9")));
    assert!(config(["run.steps=1.5"; 4]).unwrap_err().to_string().contains("run.steps = 1.5"));
}
