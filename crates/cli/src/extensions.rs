//! Refuses an output whose name promises another format than the one that is written.

use crate::Misuse;
use clap::ArgMatches;
use ssd_chemistry::input::Format;
use std::path::{Path, PathBuf};

const SDF: [&str; 3] = ["sdf", "sd", "mol"];
const TEXT: [&str; 6] = ["smi", "smiles", "cxsmiles", "ism", "csv", "tsv"];
const OTHER_STRUCTURES: [&str; 9] = ["xyz", "pdb", "pdbqt", "mol2", "cif", "mae", "maegz", "sdfgz", "pkl"];
const UNSUPPORTED_COMPRESSION: [&str; 9] = ["bz2", "xz", "zst", "lz4", "lzma", "zip", "7z", "tar", "tgz"];

/// The extension in lower case, before any `.gz`, or an empty string.
fn get_extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = Path::new(name.strip_suffix(".gz").unwrap_or(&name)).extension();
    extension.unwrap_or_default().to_string_lossy().into_owned()
}

fn check_extension(path: &Path, is_allowed: impl Fn(&str) -> bool, formats: &str) -> Result<(), Misuse> {
    let extension = get_extension(path);
    if is_allowed(&extension) && !UNSUPPORTED_COMPRESSION.contains(&&extension[..]) {
        return Ok(());
    }
    Err(Misuse(format!("cannot write {} as .{extension}; choose another name: {formats}", path.display())))
}

/// Checks `--out` of the subcommands that write structures.
pub fn check_structure_output(matches: &ArgMatches) -> Result<(), Misuse> {
    let Some((_, options)) = matches.subcommand() else { return Ok(()) };
    let writes_structures = matches!(matches.subcommand_name(), Some("generate" | "sample" | "refine"));
    let Some(path) = writes_structures.then(|| options.get_one::<PathBuf>("out")).flatten() else {
        return Ok(());
    };
    let is_allowed = |extension: &str| {
        options.contains_id("format") || SDF.contains(&extension) || matches!(extension, "xyz" | "txt" | "")
    };
    let formats = "the formats are SDF (.sdf, .sd, .mol) and XYZ (.xyz), each also gzipped (.gz); \
                   `--format` writes one under another extension";
    check_extension(path, is_allowed, formats)
}

/// `--failed` is a copy of entries in `input_format`.
pub fn check_failed_output(path: &Path, input_format: Format) -> Result<(), Misuse> {
    let (other_inputs, formats): (&[&str], _) = match input_format {
        Format::Sdf => (&TEXT, "`--failed` copies the input's records, as .sdf or .sdf.gz"),
        _ => (&SDF, "`--failed` copies the input's lines, as .smi, .csv or .tsv, each also gzipped (.gz)"),
    };
    check_extension(path, |name| !other_inputs.contains(&name) && !OTHER_STRUCTURES.contains(&name), formats)
}

pub fn check_trajectory_output(path: &Path) -> Result<(), Misuse> {
    let is_allowed = |extension: &str| matches!(extension, "xyz" | "extxyz" | "txt" | "");
    check_extension(path, is_allowed, "`--trajectories` writes .xyz or .xyz.gz")
}

pub fn check_pack_output(path: &Path) -> Result<(), Misuse> {
    let formats = "`ssd data prepare` writes an uncompressed pack, such as data.ssdpack";
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        return Err(Misuse(format!(
            "cannot write {} as .gz; choose another name: {formats}",
            path.display()
        )));
    }
    let is_allowed =
        |name: &str| !SDF.iter().chain(&TEXT).chain(&OTHER_STRUCTURES).any(|other| *other == name);
    check_extension(path, is_allowed, formats)
}
