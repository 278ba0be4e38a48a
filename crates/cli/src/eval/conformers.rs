//! `ssd eval` on conformers: COV and MAT.

use super::{Arguments, Report};
use crate::records::frames_as_xyz;
use crate::terminal;
use serde_json::{Value, json};
use ssd_chemistry::Ensemble;
use ssd_datasets::{Dataset, Reacted, SdfEnsembles, SdfItem};
use ssd_geometry::Point;
use ssd_metrics::{
    Breakdown, Evaluation, Listed, MoleculeResult, Protocol, Reference, Trajectory, evaluate_generated,
    samples_wanted,
};
use ssd_sampling::{Request, Sampler, Scored};
use std::path::Path;
use std::time::Instant;

pub fn score_model(
    sampler: &Sampler,
    references: &[impl Reference],
    rule: (Protocol, f64),
    seed: u64,
) -> Scored {
    let bar =
        terminal::progress(Some(references.iter().map(samples_wanted).sum::<usize>() as u64), "samples");
    let scored = sampler.score(references, rule, seed, |made| bar.inc(made as u64));
    scored.refused.iter().for_each(|(name, reason)| tracing::warn!("{name}: {reason}"));
    if let Some(share) = scored.right_stereo {
        tracing::info!("{share:.1}% of the samples of molecules with stereo are the isomer asked for");
    }
    scored
}

/// The reference at `index`, with the number of conformers that `protocol` takes it to have.
pub fn listed(set: &Dataset, index: usize, protocol: Protocol) -> Listed {
    let tabled = set.tabled_conformer_count(index).filter(|_| protocol.follows_geomol());
    Listed { ensemble: set.ensemble(index), count: tabled.unwrap_or(set.conformer_count(index)) }
}

/// What `take` makes of the molecules of an SDF file, and how many records could not be read.
pub fn read_generated<T>(
    path: &Path,
    take: impl FnOnce(&mut dyn Iterator<Item = Ensemble>) -> T,
) -> anyhow::Result<(T, u64)> {
    let (mut rejected, mut fault) = (0, None);
    let items = SdfEnsembles::open(path)?.map_while(|item| item.map_err(|error| fault = Some(error)).ok());
    let mut generated = items.filter_map(|item| match item {
        SdfItem::Ensemble(ensemble) => Some(ensemble),
        SdfItem::Rejected(rejection) => {
            tracing::warn!("{}: {}", rejection.place, rejection.reason);
            rejected += 1;
            None
        }
    });
    let taken = take(&mut generated);
    fault.map_or(Ok((taken, rejected)), |fault| Err(fault.into()))
}

/// Adds the scores by atom count and by drift, and each molecule's own.
fn add_details(
    report: &mut Report,
    results: &[MoleculeResult],
    references: &[Listed],
    paths: &[Option<Trajectory>],
) {
    let atoms = |result: &MoleculeResult| references[result.index].ensemble.molecule.atoms.len();
    let path = |result: &MoleculeResult| paths.get(result.index).copied().flatten();
    let by_atoms =
        Breakdown::of(results.iter().filter_map(|result| Some((atoms(result) as f64, result.scores?))));
    let by_drift =
        Breakdown::of(results.iter().filter_map(|result| Some((path(result)?.drift, result.scores?))));
    for (name, title, classes, decimals) in
        [("by_atoms", "By atom count", by_atoms, 0), ("by_drift", "By drift, in Å", by_drift, 1)]
    {
        if !classes.0.is_empty() {
            report.text += &format!("\n\n{title}:\n{classes:.decimals$}");
            report.object[name] = json!(classes);
        }
    }
    let row = |result: &MoleculeResult| {
        let (scores, path) = (result.scores, path(result));
        json!({
            "name": result.name, "atoms": atoms(result), "references": result.references,
            "cov_r": scores.map(|s| s.cov_r), "mat_r": scores.map(|s| s.mat_r),
            "cov_p": scores.map(|s| s.cov_p), "mat_p": scores.map(|s| s.mat_p),
            "radial_deviation": path.map(|p| p.radial_deviation), "path_excess": path.map(|p| p.path_excess),
            "drift": path.map(|p| p.drift),
        })
    };
    report.object["per_molecule"] = results.iter().map(row).collect::<Value>();
}

fn report_of(evaluation: &Evaluation, unreadable: u64) -> Report {
    let mut object = json!(evaluation);
    object["unreadable_records"] = unreadable.into();
    object["right_stereo"] = Value::Null;
    let complete = evaluation.molecules > 0 && evaluation.failed == 0 && unreadable == 0;
    Report { object, text: evaluation.to_string(), complete }
}

/// Scores the samples of `sampler`, or else the file of `--generated`.
pub(super) fn report(
    arguments: &Arguments,
    sampler: Option<&Sampler>,
    protocol: Protocol,
) -> anyhow::Result<Report> {
    let reacted = if protocol == Protocol::Geodiff { Reacted::Keep } else { Reacted::Drop };
    let set = arguments.references(reacted)?;
    let references: Vec<_> = (0..set.len()).map(|index| listed(&set, index, protocol)).collect();
    let unreadable = set.report().rejected;
    let rule = (protocol, arguments.threshold.unwrap_or_else(|| protocol.default_threshold(&references)));
    let references = arguments.subset(references, |reference| reference.ensemble.molecule.atoms.len());
    let by_table = set.report().listed_by_table && protocol.follows_geomol();
    // The data set drops molecules of several fragments, so a subset of it has none.
    let is_whole_table = by_table && references.len() == set.len();
    let fragmented_count = if is_whole_table { set.report().fragmented_molecules as usize } else { 0 };
    let (mut report, evaluation, paths) = match (sampler, &arguments.generated) {
        (Some(sampler), _) => {
            if let Some(mut file) = arguments.trajectory_file()? {
                for Ensemble { name, molecule, .. } in references.iter().map(Reference::ensemble) {
                    let text = |frames: &[Vec<Point>]| frames_as_xyz(name, &molecule.atoms, frames);
                    let traced = sampler.trace(&[Request::new(molecule, 1)], arguments.sampling.seed, text);
                    traced.into_iter().flatten().flatten().try_for_each(|text| file.write(&text))?;
                }
                file.finish()?;
            }
            let started = Instant::now();
            let Scored { mut evaluation, right_stereo, trajectories, .. } =
                score_model(sampler, &references, rule, arguments.sampling.seed);
            evaluation.add_fragmented(fragmented_count);
            let (mut report, mean) = (
                report_of(&evaluation, unreadable),
                Trajectory::mean(trajectories.iter().flatten().copied()),
            );
            report.add_cost(
                sampler,
                evaluation.per_molecule.iter().map(|result| result.samples).sum(),
                started,
            );
            report.text.extend(mean.map(|mean| format!("\n\nTrajectories: {mean}")));
            (report.object["right_stereo"], report.object["trajectory"]) = (right_stereo.into(), json!(mean));
            let scored =
                evaluation.per_molecule.iter().map(|result| &references[result.index].ensemble.molecule);
            let seen = sampler.description().molecules.count(scored);
            report
                .text
                .extend(seen.map(|seen| format!("\nThe model was trained on {seen} of these molecules.")));
            report.object["seen_in_training"] = seen.into();
            (report, evaluation, trajectories)
        }
        (None, path) => {
            let (mut evaluation, rejected) =
                read_generated(path.as_ref().expect("without a model there is a file"), |generated| {
                    evaluate_generated(&references, generated, rule.0, rule.1)
                })?;
            evaluation.add_fragmented(fragmented_count);
            (report_of(&evaluation, unreadable + rejected), evaluation, Vec::new())
        }
    };
    let invalid = set.report().invalid_smiles;
    if by_table {
        report.text +=
            "\n\nEach molecule is scored on twice the count in GeoMol's table, reacted conformers included.";
    }
    if invalid > 0 {
        report.text +=
            &format!("\nRows left out for an invalid SMILES, as GeoMol leaves them out: {invalid}.");
    }
    (report.object["listed_by_table"], report.object["invalid_smiles"]) = (by_table.into(), invalid.into());
    if arguments.details {
        add_details(&mut report, &evaluation.per_molecule, &references, &paths);
    }
    Ok(report)
}
