//! Calling cargo with the features that a device needs.

use anyhow::ensure;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The workspace's folder.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace").into()
}

/// Where release builds go.
pub fn release_folder() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), PathBuf::from).join("release")
}

/// The value of `--device` among a command's arguments.
fn device(arguments: &[String]) -> Option<String> {
    let value = |(index, argument): (usize, &String)| match argument.strip_prefix("--device")? {
        "" => arguments.get(index + 1).map(|value| value.to_lowercase()),
        rest => rest.strip_prefix('=').map(str::to_lowercase),
    };
    arguments.iter().enumerate().find_map(value)
}

fn has_nvidia_card() -> bool {
    Command::new("nvidia-smi").arg("-L").output().is_ok_and(|listing| listing.stdout.starts_with(b"GPU"))
}

/// A cargo command on the whole workspace in release. Building and testing alike, the two share their dependencies.
pub fn command(verb: &str, arguments: &[String]) -> anyhow::Result<Command> {
    let feature = match device(arguments).as_deref() {
        Some("wgpu") => Some("ssd-cli/wgpu"),
        Some("cuda") => {
            // Said now rather than after a long build.
            ensure!(
                has_nvidia_card(),
                "no NVIDIA GPU and driver was found: install one, or use `--device cpu`"
            );
            Some("ssd-cli/cuda")
        }
        // `--device cpu` keeps the same features, so that switching does not rebuild.
        _ => has_nvidia_card().then_some("ssd-cli/cuda"),
    };
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args([verb, "--release", "--locked", "--workspace", "--manifest-path"])
        .arg(root().join("Cargo.toml"));
    cargo.args(feature.iter().flat_map(|feature| ["--features", feature]));
    Ok(cargo)
}

/// Builds every program, for the `--device` in `arguments`.
pub fn build(arguments: &[String]) -> anyhow::Result<()> {
    ensure!(command("build", arguments)?.status()?.success(), "the build failed");
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_device_in_either_spelling() {
        let device = |line: &str| super::device(&line.split(' ').map(String::from).collect::<Vec<_>>());
        assert_eq!(device("train --device WGPU --seed 1").as_deref(), Some("wgpu"));
        assert_eq!(device("train --device=cuda").as_deref(), Some("cuda"));
        assert_eq!(device("train --devices cuda --device"), None);
    }
}
