//! Scoring a model's raw samples, as the published protocols do.

use crate::{Error, Refusal, Request, Sampler};
use ssd_chemistry::Structure;
use ssd_geometry::Point;
use ssd_metrics::{Evaluation, Protocol, Reference, Stability, Trajectory, evaluate, samples_wanted};
use ssd_models::Identity;

/// A model's scores on some references.
#[derive(Debug)]
pub struct Scored {
    /// COV and MAT. Refused molecules are among its failures.
    pub evaluation: Evaluation,
    /// The percentage of samples that are the stereoisomer asked for, among molecules that have stereo.
    pub right_stereo: Option<f64>,
    /// The references that the model cannot take, by name.
    pub refused: Vec<(String, Refusal)>,
    /// The mean of the measures of each reference's samples, where it has any.
    pub trajectories: Vec<Option<Trajectory>>,
}

/// Whole molecules that are ready to be scored.
#[derive(Debug)]
pub struct Invented {
    /// Every sample, valid or not.
    pub structures: Vec<Structure>,
    /// The mean of their measures.
    pub trajectory: Option<Trajectory>,
}

impl Sampler {
    /// Radial deviation is from the calibrated shell, whatever the model's prior, so that models compare.
    fn measure(&self, frames: &[Vec<Point>]) -> Trajectory {
        Trajectory::of(frames, self.description().scales.shell_radius)
    }

    /// The protocol that judges what a model of whole molecules makes: its bonds, or else its geometry.
    pub fn fitting_protocol(&self) -> Stability {
        if self.system().identity == Identity::Flowed { Stability::Corrected } else { Stability::Edm }
    }

    /// The first `count` molecules of the model. `progress` is told how many have just been made.
    pub fn invent_for_scoring(
        &self,
        count: usize,
        seed: u64,
        mut progress: impl FnMut(usize),
    ) -> Result<Invented, Error> {
        let (mut all, group) = (Vec::new(), self.group_size());
        for first in (0..count).step_by(group) {
            let numbers = first..count.min(first + group);
            all.extend(self.invent(numbers.clone(), None, seed, |structure, frames| {
                (structure, self.measure(frames))
            })?);
            progress(numbers.len());
        }
        let (structures, measures): (_, Vec<_>) = all.into_iter().unzip();
        Ok(Invented { structures, trajectory: Trajectory::mean(measures) })
    }

    /// Makes twice as many samples as each reference lists conformers, and scores them.
    ///
    /// `progress` is told how many samples have just been made.
    pub fn score(
        &self,
        references: &[impl Reference],
        (protocol, threshold): (Protocol, f64),
        seed: u64,
        mut progress: impl FnMut(usize),
    ) -> Scored {
        let (mut samples, mut refused, mut chiral, mut right) = (Vec::new(), Vec::new(), 0, 0);
        let mut trajectories = Vec::new();
        for group in references.chunks(64) {
            let requests: Vec<_> =
                group.iter().map(|r| Request::new(&r.ensemble().molecule, samples_wanted(r))).collect();
            let traced = self
                .trace(&requests, seed, |frames| (frames[frames.len() - 1].clone(), self.measure(frames)));
            for (reference, result) in group.iter().zip(traced) {
                let (wanted, reference) = (samples_wanted(reference), reference.ensemble());
                refused.extend(
                    result
                        .as_ref()
                        .err()
                        .filter(|_| wanted > 0)
                        .map(|why| (reference.name.clone(), why.clone())),
                );
                let (made, measures): (Vec<_>, Vec<_>) = result.unwrap_or_default().into_iter().unzip();
                trajectories.push(Trajectory::mean(measures));
                let stereo = &reference.molecule.stereo;
                if !stereo.is_empty() {
                    chiral += made.len();
                    right += made.iter().filter(|sample| stereo.matches(sample)).count();
                }
                samples.push(made);
                progress(wanted);
            }
        }
        let right_stereo = (chiral > 0).then(|| 100.0 * right as f64 / chiral as f64);
        Scored {
            evaluation: evaluate(references, &samples, protocol, threshold),
            right_stereo,
            refused,
            trajectories,
        }
    }
}
