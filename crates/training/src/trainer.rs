//! One optimiser step, on one device or shared among several.

use crate::checkpoint::Checkpoint;
use crate::optimiser::Moments;
use crate::replica::{Gradient, Replica, deal};
use crate::{Config, Error};
use ssd_kernels::{Compute, DeviceError, Matrix, Team, try_values};
use ssd_models::torsions::TorsionDensity;
use ssd_models::{Example, Lesson, System};
use ssd_sampling::{Description, Model};
use std::sync::Arc;

/// A model in training. It opens no file.
///
/// Each member of its team holds all the weights and takes a share of every batch. Their gradients are summed, so
/// the steps are those of one device, up to rounding.
pub struct Trainer {
    config: Config,
    description: Description,
    team: Team,
    replicas: Vec<Replica<System>>,
    /// The loss and the gradient's norm, `[1, 2]`, of each step that has not been asked about.
    unread: Vec<Matrix>,
    done: u64,
}

/// The means over some steps.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Progress {
    pub steps: usize,
    pub loss: f32,
    pub gradient_norm: f32,
}

impl Trainer {
    /// Starts from `model`, whose network and process are the ones that count, with a fresh optimiser.
    ///
    /// `team` may be one [`Compute`].
    pub fn new(model: Model, config: Config, team: impl Into<Team>) -> Result<Self, Error> {
        Self::resume(Checkpoint::fresh(model, config), team.into())
    }

    pub(crate) fn resume(checkpoint: Checkpoint, team: Team) -> Result<Self, Error> {
        let Checkpoint { config, description, done, moments } = checkpoint;
        let replicas = team.each(team.members(), |compute| {
            description.build(&compute.device).map(|system| Replica::new(system, &moments, compute))
        });
        let replicas = replicas.into_iter().collect::<Result<_, _>>()?;
        Ok(Self { config, description, team, replicas, unread: Vec::new(), done })
    }

    /// The settings.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// What the model is.
    pub fn description(&self) -> &Description {
        &self.description
    }

    pub(crate) fn set_torsions(&mut self, density: TorsionDensity) {
        self.description.torsions = Some(density);
    }

    /// The first device.
    pub fn compute(&self) -> &Compute {
        &self.team.members()[0]
    }

    /// What examples must be drawn from.
    pub fn system(&self) -> &Arc<System> {
        &self.replicas[0].objective
    }

    /// The steps taken so far.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// Learns from `examples`, which come smallest first. A lone GPU is not waited for, so its failure shows later.
    pub fn step(&mut self, examples: &[Example]) -> Result<(), Error> {
        // A flow learns with and without its own guess in turn.
        let lesson = Lesson::new(examples, self.config.loss, self.done % 2 == 1);
        let hands = deal(&examples.iter().collect::<Vec<_>>(), &**self.system(), self.replicas.len());
        if hands.len() < self.replicas.len() {
            return Err(Error::FewExamples);
        }
        let mut gradients = self.team.each(self.replicas.iter().zip(hands), |(replica, mut hand)| {
            hand.reverse();
            replica.gradient(&hand, &lesson)
        });
        if gradients.len() > 1 {
            gradients = self.summed(gradients).map_err(|error| self.explain(error))?;
        }
        let mut reports = self.team.each(self.replicas.iter_mut().zip(gradients), |(replica, gradient)| {
            replica.update(gradient, &self.config, self.done)
        });
        self.unread.push(reports.swap_remove(0));
        self.done += 1;
        self.description.trained_samples += examples.len() as u64;
        Ok(())
    }

    /// Each replica's copy of the sum of `parts`. They travel as one row, since a collective call has a fixed cost.
    fn summed(&self, parts: Vec<Gradient>) -> Result<Vec<Gradient>, DeviceError> {
        let sizes: Vec<usize> = parts[0].1.iter().map(|block| block.dims()[1]).chain([1]).collect();
        let rows = self.team.each(parts, |(loss, blocks)| Matrix::cat([blocks, vec![loss]].concat(), 1));
        Ok(self.team.each(self.team.sum(rows)?, |row| {
            let mut blocks = row.split_with_sizes(sizes.clone(), 1);
            (blocks.pop().expect("the loss is last"), blocks)
        }))
    }

    fn explain(&self, error: DeviceError) -> Error {
        match error {
            DeviceError::OutOfMemory => Error::OutOfMemory(self.config.run.batch),
            other => other.into(),
        }
    }

    /// What `read` gets from the first replica, on that replica's thread.
    fn ask<T: Send>(
        &self,
        read: impl Fn(&Replica<System>) -> Result<T, DeviceError> + Sync,
    ) -> Result<T, Error> {
        self.team.each(&self.replicas[..1], read).remove(0).map_err(|error| self.explain(error))
    }

    /// The means over the steps since the last call, of which there must be one or more. Waits for the device.
    pub fn progress(&mut self) -> Result<Progress, Error> {
        let steps = std::mem::take(&mut self.unread);
        let means = self.ask(|_| try_values(Matrix::cat(steps.clone(), 0).mean_dim(0)))?;
        Ok(Progress { steps: steps.len(), loss: means[0], gradient_norm: means[1] })
    }

    /// The model so far: the moving average of the weights.
    pub fn model(&self) -> Result<Model, Error> {
        let weights = self.ask(|replica| replica.download(|all| &all.average))?;
        Ok(Model { description: self.description.clone(), weights })
    }

    /// The model's loss on `examples`.
    pub fn loss(&self, examples: &[Example]) -> Result<f32, Error> {
        let lesson = Lesson::new(examples, self.config.loss, false);
        // No more than a device's share of a step, so that `run.batch` bounds the memory.
        let at_once = (self.config.run.batch / self.replicas.len()).clamp(1, 32);
        self.ask(|replica| replica.loss(examples, &lesson, at_once))
    }

    pub(crate) fn checkpoint(&self) -> Result<Checkpoint, Error> {
        let moments = self.ask(|replica| {
            Ok(Moments {
                weights: replica.download(|all| &all.weights)?,
                average: replica.download(|all| &all.average)?,
                first: replica.download(|all| &all.first)?,
                second: replica.download(|all| &all.second)?,
            })
        })?;
        Ok(Checkpoint {
            config: self.config.clone(),
            description: self.description.clone(),
            done: self.done,
            moments,
        })
    }
}
