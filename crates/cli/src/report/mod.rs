//! `ssd report`: its arguments, and the choice of a page.

mod file;
mod model;

pub use model::leave_in;

use crate::options::{Sampling, positive};
use crate::output::{Output, has_extension};
use crate::{Misuse, Outcome};
use anyhow::anyhow;
use file::{plain_file, scored_file};
use model::{Selection, model_page, one_molecule, picture, samples, validation_set};
use ssd_chemistry::{Ensemble, Molecule};
use ssd_datasets::Dataset;
use ssd_report::Document;
use ssd_report::findings::{FINDINGS_FILE, Findings};
use std::path::{Path, PathBuf};

/// Molecules on a page, unless the user says.
const FROM_A_MODEL: usize = 24;
const FROM_A_FILE: usize = 200;

#[derive(clap::Args)]
pub struct Arguments {
    /// A run's folder or a model file, a study's folder, or an SDF or XYZ file [default: the built-in model]
    #[arg(value_name = "DIR|FILE")]
    input: Option<PathBuf>,
    /// The page to write. A name that ends in .svg gets a picture of one sample's path instead
    #[arg(short, long, value_name = "OUT.html")]
    out: PathBuf,
    /// The data set of true conformers [default for a model: its validation set, or the built-in one]
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Show a model's samples of this molecule instead
    #[arg(long, conflicts_with = "reference")]
    smiles: Option<String>,
    /// Molecules to show [default: 24 from a model, 200 from a file]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=5000))]
    molecules: Option<u16>,
    /// The RMSD within which a conformer is covered [default: geomol's, for molecules of this size]
    #[arg(long, value_name = "Å", value_parser = positive)]
    threshold: Option<f64>,
    #[command(flatten)]
    sampling: Sampling,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let Arguments { input, out, reference, smiles, molecules, threshold, sampling } = arguments;
    Output::check(&out, &input.iter().chain(&reference).map(PathBuf::as_path).collect::<Vec<_>>(), None)?;
    let is_picture = has_extension(&out, "svg");
    if !(is_picture || out == Path::new("-") || has_extension(&out, "html") || has_extension(&out, "htm")) {
        return Err(Misuse(format!("{}: the output's name must end in .html or .svg", out.display())).into());
    }
    let is_study = |path: &Path| path.join(FINDINGS_FILE).exists();
    let is_model = |path: &Path| (path.is_dir() && !is_study(path)) || has_extension(path, "safetensors");
    let count = |default| molecules.map_or(default, usize::from);
    let mut unreadable = 0;
    let text = match input.as_deref() {
        Some(path) if !is_model(path) && (is_picture || smiles.is_some()) => {
            let reason = "only a model can be sampled: name a run, or nothing for the built-in model";
            return Err(Misuse(format!("{}: {reason}", path.display())).into());
        }
        Some(folder) if is_study(folder) => study_page(&folder.join(FINDINGS_FILE))?.to_html(),
        Some(file) if !is_model(file) => {
            let blocks = match reference {
                Some(set) => {
                    scored_file(file, &Dataset::open(set)?, threshold, count(FROM_A_FILE), &mut unreadable)?
                }
                None => plain_file(file, count(FROM_A_FILE), &mut unreadable)?,
            };
            Document { title: title_of(file), blocks }.to_html()
        }
        model => {
            let sampler = sampling.sampler(model)?;
            let selection =
                Selection { count: count(FROM_A_MODEL), seed: sampling.seed, threshold, deadline: None };
            let molecule = smiles.map(|name| {
                anyhow::Ok(Ensemble { molecule: Molecule::from_smiles(&name)?, name, conformers: Vec::new() })
            });
            let set = reference.or_else(|| validation_set(model?));
            match molecule.transpose()? {
                Some(_) if sampler.description().makes_molecules() => {
                    return Err(
                        Misuse("this model makes its own molecules: leave out `--smiles`".into()).into()
                    );
                }
                molecule if is_picture => picture(&sampler, molecule, sampling.seed)?,
                Some(molecule) => {
                    model_page(model, one_molecule(&sampler, molecule, sampling.seed)?).to_html()
                }
                None => model_page(model, samples(&sampler, set.as_deref(), &selection)?).to_html(),
            }
        }
    };
    let mut output = Output::create(&out)?;
    output.write(text.as_bytes())?;
    output.finish()?;
    Ok(Outcome::complete_if(unreadable == 0))
}

fn title_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or(path.into());
    path.file_name().unwrap_or(path.as_os_str()).display().to_string()
}

fn study_page(file: &Path) -> anyhow::Result<Document> {
    let read = || anyhow::Ok(serde_json::from_slice::<Findings>(&std::fs::read(file)?)?.document());
    read().map_err(|error| anyhow!("{}: {error}; `cargo xtask reproduce` writes it anew", file.display()))
}
