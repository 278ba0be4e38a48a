//! Judging a model in training on held-out molecules, by its loss and by its samples.

use crate::{Error, Mixture, Stop, Trainer};
use rand::RngExt;
use serde_json::{Value, json};
use ssd_chemistry::Ensemble;
use ssd_metrics::{Protocol, WholeEvaluation, evaluate_whole};
use ssd_models::{Environment, Example};
use ssd_sampling::{Sampler, Scored, seeded_rng};

/// Noised conformers behind the validation loss.
const EXAMPLES: usize = 512;

/// A model's scores in one validation. It displays as a table.
#[derive(Debug)]
pub enum Validated {
    /// COV and MAT under the `geomol` protocol.
    Conformers(Box<Scored>),
    /// Stability and validity of new molecules, under `corrected` if the model makes bonds and else under `edm`.
    Molecules(WholeEvaluation),
}

impl Validated {
    /// The object of the metrics log.
    pub(crate) fn summary(&self, loss: f32) -> Value {
        match self {
            Self::Conformers(scored) => {
                let evaluation = &scored.evaluation;
                json!({
                    "loss": loss, "molecules": evaluation.molecules, "failed": evaluation.failed,
                    "cov_r": evaluation.cov_r.mean, "mat_r": evaluation.mat_r.mean,
                    "cov_p": evaluation.cov_p.mean, "mat_p": evaluation.mat_p.mean, "right_stereo": scored.right_stereo,
                })
            }
            Self::Molecules(scores) => json!({
                "loss": loss, "molecules": scores.molecules, "protocol": scores.protocol,
                "atom_stability": scores.atom_stability, "molecule_stability": scores.molecule_stability,
                "validity": scores.validity, "uniqueness": scores.uniqueness,
            }),
        }
    }
}

impl std::fmt::Display for Validated {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Conformers(scored) => scored.evaluation.fmt(formatter),
            Self::Molecules(scores) => scores.fmt(formatter),
        }
    }
}

/// The same molecules, noise and seeds every time, so that scores of different steps and runs compare.
pub(crate) struct Validation {
    references: Vec<Ensemble>,
    examples: Vec<Example>,
}

impl Validation {
    /// `None` if there is nothing to validate on.
    pub fn new(mixture: &Mixture, trainer: &Trainer) -> Option<Self> {
        let budget = trainer.config().run.validation_samples;
        let references = mixture.references(budget);
        let draw = |(slot, reference): (usize, &Ensemble)| {
            let conformer = &reference.conformers[slot / references.len() % reference.conformers.len()];
            let mut rng = seeded_rng(&[slot as u64]);
            let quantile = rng.random();
            trainer
                .system()
                .draw(
                    &mut rng,
                    quantile,
                    trainer.config().augmentation,
                    (reference.molecule.clone(), conformer),
                    trainer.config().data.get_validation_environment().unwrap_or(Environment::Vacuum),
                )
                .ok()
        };
        let examples: Vec<_> =
            references.iter().cycle().take(EXAMPLES.min(budget)).enumerate().filter_map(draw).collect();
        if examples.is_empty() && budget > 0 {
            tracing::warn!(
                "no molecule fits the validation: name a set with `--val`, or raise run.validation_samples"
            );
        }
        (!examples.is_empty()).then_some(Self { references, examples })
    }

    /// The loss and the scores, or `None` if `stop` has cut them short.
    pub fn run(&self, trainer: &Trainer, stop: impl Stop) -> Result<Option<(f32, Validated)>, Error> {
        let mut sampler = Sampler::new(&trainer.model()?, trainer.compute())?.until(stop.clone());
        if let Some(environment) = trainer.config().data.get_validation_environment() {
            sampler = sampler.with_environment(environment)?;
        }
        match self.score(&sampler, trainer) {
            _ if stop() => Ok(None),
            scores => Ok(Some((trainer.loss(&self.examples)?, scores?))),
        }
    }

    fn score(&self, sampler: &Sampler, trainer: &Trainer) -> Result<Validated, Error> {
        let scores = if sampler.description().makes_molecules() {
            let samples =
                sampler.invent_for_scoring(trainer.config().run.validation_samples, 0, |_| {})?.structures;
            Validated::Molecules(evaluate_whole(&samples, sampler.fitting_protocol(), None))
        } else {
            let rule = (Protocol::Geomol, Protocol::Geomol.default_threshold(&self.references));
            Validated::Conformers(sampler.score(&self.references, rule, 0, |_| {}).into())
        };
        Ok(scores)
    }
}
