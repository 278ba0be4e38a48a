//! `ssd eval --protocol repair`: how close repaired structures come to the true ones.

use super::molecules::read;
use super::{Arguments, Report};
use crate::refine::USUAL_NOISE;
use serde_json::json;
use ssd_chemistry::{Ensemble, Structure};
use ssd_datasets::Reacted;
use ssd_dynamics::gaussian_points;
use ssd_metrics::evaluate_repair;
use ssd_sampling::{Sampler, seeded_rng};

/// What `sampler` makes of each of the true structures with noise. One that it refuses is left without a position.
fn repaired(arguments: &Arguments, sampler: &Sampler, truth: &[Structure]) -> anyhow::Result<Vec<Structure>> {
    let (noise, seed) = (arguments.noise.unwrap_or(USUAL_NOISE) as f32, arguments.sampling.seed);
    let disturb = |(number, mut structure): (u64, Structure)| {
        let shifts = gaussian_points(&mut seeded_rng(&[seed, number]), structure.positions.len(), noise);
        structure
            .positions
            .as_flattened_mut()
            .iter_mut()
            .zip(shifts.as_flattened())
            .for_each(|(x, shift)| *x += shift);
        if arguments.without_bonds {
            (structure.molecule.bonds, structure.molecule.stereo, structure.has_bonds) = Default::default();
        }
        structure
    };
    let noisy: Vec<_> = (0..).zip(truth.iter().cloned()).map(disturb).collect();
    let or_lost = |(result, noisy): (Result<_, _>, Structure)| {
        result.unwrap_or_else(|reason| {
            tracing::warn!("{}: {reason}", noisy.title);
            Structure { positions: vec![[f32::NAN; 3]; noisy.positions.len()], ..noisy }
        })
    };
    Ok(sampler.refine(&noisy, noise, seed)?.into_iter().zip(noisy).map(or_lost).collect())
}

/// Scores the repairs of `sampler`, or else the file of `--generated`, against each reference's first conformer.
pub(super) fn report(arguments: &Arguments, sampler: Option<&Sampler>) -> anyhow::Result<Report> {
    let set = arguments.references(Reacted::Drop)?;
    let (references, mut unreadable) = (super::ensembles(&set), set.report().rejected);
    let first = |Ensemble { name, molecule, mut conformers }| Structure {
        title: name,
        molecule,
        positions: conformers.swap_remove(0),
        has_bonds: true,
        fields: Vec::new(),
    };
    let subset = |all| arguments.subset(all, |structure: &Structure| structure.positions.len());
    let truth = subset(references.into_iter().map(first).collect());
    let found = match sampler {
        Some(sampler) => repaired(arguments, sampler, &truth)?,
        None => {
            let (found, rejected) =
                read(arguments.generated.as_ref().expect("without a model there is a file"))?;
            unreadable += rejected;
            subset(found)
        }
    };
    let scores = evaluate_repair(&found, &truth)?;
    Ok(Report {
        object: json!(scores),
        text: scores.to_string(),
        complete: scores.failed == 0 && unreadable == 0,
    })
}
