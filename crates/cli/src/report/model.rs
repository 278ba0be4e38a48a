//! The page of a model or a run, and the picture of a path.

use super::{FROM_A_MODEL, title_of};
use crate::Misuse;
use crate::eval::conformers::listed;
use crate::output::has_extension;
use anyhow::anyhow;
use ssd_chemistry::{Ensemble, Molecule, Structure};
use ssd_datasets::{Dataset, Split};
use ssd_geometry::Point;
use ssd_kernels::{Compute, Precision};
use ssd_metrics::{Protocol, samples_wanted};
use ssd_report::{
    Block, Compared, Document, TrainingLog, conformer_blocks, ensemble_gallery, trajectory_svg, whole_blocks,
};
use ssd_sampling::{Model, Request, Sampler};
use ssd_training::{METRICS_FILE, REPORT_FILE, Recipe, SETTINGS_FILE};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// What keeps the page after a run cheap: time for sampling, steps, references of a molecule, and bytes of data to read.
const QUICK_TIME: Duration = Duration::from_millis(500);
const QUICK_STEPS: usize = 20;
const QUICK_REFERENCES: usize = 8;
const QUICK_BYTES: u64 = 2 << 20;

type Frames = Vec<Vec<Point>>;

/// Which samples of a model are shown.
pub struct Selection {
    pub count: usize,
    pub seed: u64,
    pub threshold: Option<f64>,
    /// With one, only cheap molecules are taken, and none is begun after it.
    pub deadline: Option<Instant>,
}

/// Leaves `report.html` in a run's folder. It has samples if there is a `model`. A failure is only a warning.
pub fn leave_in(folder: &Path, model: Option<Model>) {
    let sampled = |mut model: Model| {
        let steps = &mut model.description.sampler.steps;
        *steps = QUICK_STEPS.min(*steps);
        // A GPU would spend longer on compiling kernels for new shapes.
        let sampler = Sampler::new(&model, &Compute::cpu(Precision::default()))?;
        let is_quick = |path: &PathBuf| {
            has_extension(path, "ssdpack")
                || path.metadata().is_ok_and(|file| file.is_file() && file.len() <= QUICK_BYTES)
        };
        let selection = Selection {
            count: FROM_A_MODEL,
            seed: 0,
            threshold: None,
            deadline: Some(Instant::now() + QUICK_TIME),
        };
        samples(&sampler, validation_set(folder).filter(is_quick).as_deref(), &selection)
    };
    let mut blocks = model.map_or(Ok(Vec::new()), sampled).unwrap_or_else(|error| {
        tracing::warn!("the report has no samples: {error}");
        Vec::new()
    });
    blocks.push(Block::Paragraph(
        "This page was made in a moment, as training ended. ssd report makes a fuller one.".into(),
    ));
    let path = folder.join(REPORT_FILE);
    match ssd_sampling::store::write_atomically(&path, model_page(Some(folder), blocks).to_html().as_bytes())
    {
        Ok(()) => tracing::info!("the report is {}", path.display()),
        Err(error) => tracing::warn!("no report was written: {error}"),
    }
}

/// The validation set that a run names, if it is still there.
pub fn validation_set(run: &Path) -> Option<PathBuf> {
    let config = Recipe::from_file(&run.join(SETTINGS_FILE)).and_then(|recipe| recipe.config()).ok()?;
    Some(config.data.validation).filter(|path| path.exists())
}

/// `samples`, then the curves and settings if `model` is a run's folder.
pub fn model_page(model: Option<&Path>, samples: Vec<Block>) -> Document {
    let read =
        |name: &str| Some(String::from_utf8_lossy(&std::fs::read(model?.join(name)).ok()?).into_owned());
    let mut blocks = vec![Block::Heading("Samples".into())];
    blocks.extend(samples);
    if let Some(curves) = read(METRICS_FILE).and_then(|log| TrainingLog::parse(&log).figure()) {
        blocks.extend([Block::Heading("Training".into()), Block::Figure(curves)]);
    }
    if let Some(settings) = read(SETTINGS_FILE) {
        blocks.extend([Block::Heading("Settings".into()), Block::Listing(settings)]);
    }
    Document { title: model.map_or("The built-in model".into(), title_of), blocks }
}

fn path_of(sampler: &Sampler, molecule: &Molecule, seed: u64) -> anyhow::Result<Frames> {
    Ok(sampler.trace(&[Request::new(molecule, 1)], seed, <[_]>::to_vec).remove(0)?.remove(0))
}

fn invented(sampler: &Sampler, number: usize, seed: u64) -> anyhow::Result<(Structure, Frames)> {
    Ok(sampler
        .invent(number..number + 1, None, seed, |structure, frames| (structure, frames.to_vec()))?
        .remove(0))
}

pub fn picture(sampler: &Sampler, molecule: Option<Ensemble>, seed: u64) -> anyhow::Result<String> {
    let (name, graph, frames) = match molecule {
        Some(Ensemble { name, molecule, .. }) => {
            let frames = path_of(sampler, &molecule, seed)?;
            (name, molecule, frames)
        }
        None if sampler.description().makes_molecules() => {
            let (structure, frames) = invented(sampler, 0, seed)?;
            ("A new molecule".into(), structure.graph().into_owned(), frames)
        }
        None => return Err(Misuse("name the molecule to draw with `--smiles`".into()).into()),
    };
    trajectory_svg(&name, &graph.atoms, &graph.bonds, &frames)
        .ok_or_else(|| anyhow!("the sample is not finite; try another `--seed`"))
}

pub fn one_molecule(sampler: &Sampler, mut ensemble: Ensemble, seed: u64) -> anyhow::Result<Vec<Block>> {
    ensemble.conformers = sampler.sample(&[Request::new(&ensemble.molecule, 8)], seed).remove(0)?;
    let path = path_of(sampler, &ensemble.molecule, seed)?;
    Ok(vec![introduction(sampler, &ensemble.name), ensemble_gallery(&[ensemble], &[path])])
}

fn introduction(sampler: &Sampler, subject: &str) -> Block {
    let steps = sampler.description().sampler.steps;
    Block::Paragraph(format!("Raw samples, made in {steps} steps, of {subject}."))
}

/// Whole molecules, or conformers of evenly spaced molecules of `set`.
pub fn samples(sampler: &Sampler, set: Option<&Path>, selection: &Selection) -> anyhow::Result<Vec<Block>> {
    let &Selection { count, seed, threshold, deadline } = selection;
    let has_time = |made: usize| made == 0 || deadline.is_none_or(|deadline| Instant::now() < deadline);
    if sampler.description().makes_molecules() {
        let made =
            (0..count).take_while(|&number| has_time(number)).map(|number| invented(sampler, number, seed));
        let (structures, paths): (Vec<_>, Vec<_>) = made.collect::<anyhow::Result<_>>()?;
        return Ok([vec![introduction(sampler, "new molecules")], whole_blocks(&structures, &paths)].concat());
    }

    let mut subject = set.map_or("the built-in validation sample of QM9".into(), title_of);
    let set = set.map_or_else(|| Dataset::sample(Split::Val), Dataset::open)?;
    let is_cheap = |&index: &usize| deadline.is_none() || set.conformer_count(index) <= QUICK_REFERENCES;
    let candidates: Vec<usize> = (0..set.len()).filter(is_cheap).collect();
    if candidates.len() < set.len() {
        subject += &format!(" that have at most {QUICK_REFERENCES} conformers");
    }
    let (mut references, mut samples, mut paths) = (Vec::new(), Vec::new(), Vec::new());
    let count = count.min(candidates.len());
    for index in (0..count).map(|place| candidates[place * candidates.len() / count]) {
        if !has_time(references.len()) {
            break;
        }
        let reference = listed(&set, index, Protocol::Geomol);
        let molecule = &reference.ensemble.molecule;
        // A molecule that the model refuses is listed as failed.
        let request = Request::new(molecule, samples_wanted(&reference));
        samples.push(sampler.sample(&[request], seed).remove(0).unwrap_or_default());
        paths.push(path_of(sampler, molecule, seed).unwrap_or_default());
        references.push(reference);
    }
    let threshold = threshold.unwrap_or_else(|| Protocol::Geomol.default_threshold(&references));
    let blocks = conformer_blocks(
        Compared { references: &references, samples: &samples, paths: &paths, threshold },
        count,
    );
    Ok([vec![introduction(sampler, &format!("molecules of {subject}"))], blocks].concat())
}
