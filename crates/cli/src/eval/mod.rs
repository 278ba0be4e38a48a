//! `ssd eval`: its arguments, and the choice of what is scored.

pub mod conformers;
pub mod molecules;
mod repair;

use crate::options::{Sampling, positive};
use crate::{Misuse, Outcome};
use serde_json::{Value, json};
use ssd_chemistry::Ensemble;
use ssd_datasets::{Dataset, Reacted, Split};
use ssd_metrics::{Protocol, Stability};
use ssd_sampling::Sampler;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

#[derive(Clone, Copy)]
enum Rules {
    Conformers(Protocol),
    Molecules(Stability),
    Repair,
}

fn rules(name: &str) -> Result<Rules, &'static str> {
    let repair = name.eq_ignore_ascii_case("repair").then_some(Rules::Repair);
    let known = name.parse().map(Rules::Conformers).ok().or(name.parse().map(Rules::Molecules).ok());
    known.or(repair).ok_or("expected geomol, geomol-2021, geodiff, edm, semla, corrected or repair")
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Score the raw samples of this run's folder or model file [default: the built-in model]
    #[arg(long, value_name = "M")]
    model: Option<PathBuf>,
    /// Score the structures of this file instead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "steps", "set", "n", "trajectories", "noise", "without_bonds"])]
    generated: Option<PathBuf>,
    /// The true structures [default: the test molecules of the built-in QM9 sample]; for whole molecules, the training set
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// For conformers: geomol, geomol-2021 or geodiff. For whole molecules: edm, semla or corrected. For `ssd refine`: repair
    /// [default: geomol, or what fits a model of whole molecules]
    #[arg(long, value_parser = rules)]
    protocol: Option<Rules>,
    /// The RMSD within which a conformer is covered [default: the protocol's, for molecules of this size]
    #[arg(long, value_name = "Å", value_parser = positive)]
    threshold: Option<f64>,
    /// Score only the references of at least this many atoms, hydrogens included
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    min_atoms: usize,
    /// Score only this many references, evenly spaced
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    molecules: Option<u32>,
    /// Whole molecules to sample [default: 1000]
    #[arg(short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    n: Option<u32>,
    /// Under `repair`, the Gaussian noise that is added to each coordinate [default: 0.3]
    #[arg(long, value_name = "Å", value_parser = positive)]
    noise: Option<f64>,
    /// Under `repair`, hide the bonds from the model
    #[arg(long)]
    without_bonds: bool,
    /// Write the path of each reference's first sample, or of ten whole molecules, as multi-frame XYZ
    #[arg(long, value_name = "FILE")]
    trajectories: Option<PathBuf>,
    /// Add the scores by atom count and by drift, and to JSON each molecule's
    #[arg(long)]
    details: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    sampling: Sampling,
}

/// The result in both of its forms.
struct Report {
    object: Value,
    text: String,
    complete: bool,
}

impl Report {
    /// Adds what it took `sampler` to make so many `samples` since `started`.
    fn add_cost(&mut self, sampler: &Sampler, samples: usize, started: Instant) {
        self.object["parameters"] = sampler.system().network.layout().parameter_count().into();
        self.object["samples"] = samples.into();
        self.object["steps"] = sampler.description().sampler.steps.into();
        self.object["sampling_seconds"] = json!(started.elapsed().as_secs_f64());
    }
}

pub fn ensembles(set: &Dataset) -> Vec<Ensemble> {
    (0..set.len()).map(|index| set.ensemble(index)).collect()
}

impl Arguments {
    fn references(&self, reacted: Reacted) -> anyhow::Result<Dataset> {
        let set = (self.reference.as_ref())
            .map_or_else(|| Dataset::sample(Split::Test), |path| Dataset::open_with(path, reacted))?;
        tracing::info!("references: {}", set.report().to_string().trim_end());
        (0..set.len()).try_for_each(|index| set.verify(index))?;
        Ok(set)
    }

    /// Those of `all` that `--min-atoms` and `--molecules` leave.
    fn subset<T>(&self, mut all: Vec<T>, atoms: impl Fn(&T) -> usize) -> Vec<T> {
        all.retain(|item| atoms(item) >= self.min_atoms);
        let (total, count) =
            (all.len(), self.molecules.map_or(all.len(), |count| all.len().min(count as usize)));
        let mut places = (0..count).map(|place| (2 * place + 1) * total / (2 * count)).peekable();
        all.into_iter()
            .enumerate()
            .filter_map(|(index, item)| places.next_if_eq(&index).map(|_| item))
            .collect()
    }

    /// Refuses an option that these `rules` would ignore.
    fn check(&self, rules: Rules) -> Result<(), Misuse> {
        let [conformers, molecules, repair] = match rules {
            Rules::Conformers(_) => [true, false, false],
            Rules::Molecules(_) => [false, true, false],
            Rules::Repair => [false, false, true],
        };
        let options = [
            ("--threshold", self.threshold.is_some(), conformers),
            ("--min-atoms", self.min_atoms > 0, !molecules),
            ("--molecules", self.molecules.is_some(), !molecules),
            ("-n", self.n.is_some(), molecules),
            ("--noise", self.noise.is_some(), repair),
            ("--without-bonds", self.without_bonds, repair),
            ("--trajectories", self.trajectories.is_some(), !repair),
        ];
        let ignored = options.into_iter().find(|&(_, given, applies)| given && !applies);
        ignored
            .map_or(Ok(()), |(name, ..)| Err(Misuse(format!("`{name}` does not apply under this protocol"))))
    }

    /// The file for `--trajectories`, once it is clear that it destroys nothing that is read.
    fn trajectory_file(&self) -> anyhow::Result<Option<crate::output::Output>> {
        let Some(path) = &self.trajectories else { return Ok(None) };
        if path == "-" {
            return Err(
                Misuse("the scores go to standard output: give `--trajectories` a file".into()).into()
            );
        }
        crate::extensions::check_trajectory_output(path)?;
        let reference = self.reference.clone().unwrap_or_default();
        crate::output::Output::apart_from(path, &[&reference], self.model.as_deref()).map(Some)
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let steps = matches!(arguments.protocol, Some(Rules::Repair)).then_some(crate::refine::REPAIR_STEPS);
    let sampler = arguments
        .generated
        .is_none()
        .then(|| arguments.sampling.sampler_with(arguments.model.as_deref(), steps))
        .transpose()?;
    let maker = sampler.as_ref().filter(|sampler| sampler.description().makes_molecules());
    let fitting =
        maker.map_or(Rules::Conformers(Protocol::Geomol), |maker| Rules::Molecules(maker.fitting_protocol()));
    let rules = arguments.protocol.unwrap_or(fitting);
    arguments.check(rules)?;
    let Report { object, text, complete } = match rules {
        Rules::Conformers(_) if maker.is_some() => {
            return Err(Misuse(
                "this model makes whole molecules: use `--protocol edm`, `semla` or `corrected`".into(),
            )
            .into());
        }
        Rules::Conformers(protocol) => conformers::report(&arguments, sampler.as_ref(), protocol)?,
        Rules::Molecules(protocol) => molecules::report(&arguments, sampler.as_ref(), protocol)?,
        Rules::Repair => repair::report(&arguments, sampler.as_ref())?,
    };
    writeln!(std::io::stdout(), "{}", if arguments.json { object.to_string() } else { text })?;
    Ok(Outcome::complete_if(complete))
}
