//! `ssd eval` on whole molecules: stability, validity, uniqueness and novelty.

use super::{Arguments, Report};
use crate::records::frames_as_xyz;
use crate::terminal;
use serde_json::json;
use ssd_chemistry::{Structure, structures};
use ssd_datasets::Reacted;
use ssd_metrics::{KnownMolecules, Stability, evaluate_whole};
use ssd_sampling::{Invented, Sampler};
use std::path::Path;
use std::time::Instant;

const SAMPLES: u32 = 1000;
/// The samples whose paths `--trajectories` writes.
const TRACED: usize = 10;

/// Every structure of a file, and how many of its records could not be read.
pub fn read(path: &Path) -> anyhow::Result<(Vec<Structure>, u64)> {
    let (mut found, mut unreadable) = (Vec::new(), 0);
    for entry in structures::open(path)? {
        match entry? {
            Ok(structure) => found.push(structure),
            Err(rejected) => {
                tracing::warn!("{rejected}");
                unreadable += 1;
            }
        }
    }
    anyhow::ensure!(!found.is_empty(), "{} holds no structures", path.display());
    Ok((found, unreadable))
}

/// Scores the samples of `sampler`, or else the file of `--generated`.
pub(super) fn report(
    arguments: &Arguments,
    sampler: Option<&Sampler>,
    protocol: Stability,
) -> anyhow::Result<Report> {
    let known = arguments.reference.as_ref().map(|_| arguments.references(Reacted::Drop)).transpose()?;
    let known = known.map(|training| KnownMolecules::of(&super::ensembles(&training)));
    let report_of = |samples: &[Structure], unreadable: u64| {
        let scores = evaluate_whole(samples, protocol, known.as_ref());
        let mut object = json!(scores);
        object["unreadable_records"] = unreadable.into();
        if arguments.details {
            object["per_molecule"] = json!(scores.per_molecule);
            for other in [Stability::Edm, Stability::Semla, Stability::Corrected] {
                object["by_protocol"][other.to_string()] =
                    json!(evaluate_whole(samples, other, known.as_ref()));
            }
        }
        Report { object, text: scores.to_string(), complete: unreadable == 0 }
    };
    let Some(sampler) = sampler else {
        let (samples, unreadable) =
            read(arguments.generated.as_ref().expect("without a model there is a file"))?;
        return Ok(report_of(&samples, unreadable));
    };
    let (count, seed) = (arguments.n.unwrap_or(SAMPLES) as usize, arguments.sampling.seed);
    if let Some(mut file) = arguments.trajectory_file()? {
        let paths = sampler.invent(0..count.min(TRACED), None, seed, |sample, frames| {
            frames_as_xyz(&sample.title, &sample.molecule.atoms, frames)
        })?;
        file.write(&paths.concat())?;
        file.finish()?;
    }
    let (bar, started) = (terminal::progress(Some(count as u64), "samples"), Instant::now());
    let Invented { structures, trajectory } =
        sampler.invent_for_scoring(count, seed, |made| bar.inc(made as u64))?;
    let mut report = report_of(&structures, 0);
    report.add_cost(sampler, count, started);
    report.text.extend(trajectory.map(|mean| format!("\n\nTrajectories: {mean}")));
    report.object["trajectory"] = json!(trajectory);
    Ok(report)
}
