//! The forward process: where the atoms are at time t, and how fast they return.

use crate::{Path, Process, Target, Times, gaussian_points, time_grid};
use rand::{Rng, RngExt};
use ssd_geometry::{Point, centre, distance};

/// One point of a path. Both lists have a row for each atom, and both are centred.
#[derive(Clone, Debug, PartialEq)]
pub struct PathSample {
    /// The time.
    pub t: f32,
    /// The state.
    pub x_t: Vec<Point>,
    /// −dx_t/dt, on which training regresses [`Process::velocity`].
    pub reverse_velocity: Vec<Point>,
}

impl Process {
    /// The training time at this `quantile`, from 0 to 1. A uniform quantile gives a random time.
    pub fn training_time(&self, quantile: f32) -> f32 {
        match self.config.times {
            Times::Warped => quantile.powf(self.config.time_warp),
            Times::Semla => (1.0 - (1.0 - quantile).sqrt()).max(1e-3),
        }
    }

    /// The time of a categorical flow that may lag, in a training example whose coordinates are at `t`.
    pub fn lagging_time(&self, rng: &mut impl Rng, t: f32) -> f32 {
        let lags = self.config.lagging > 0.0 && rng.random::<f32>() < self.config.lagging;
        if lags { t + (1.0 - t) * rng.random::<f32>().sqrt() } else { t }
    }

    /// The `steps + 1` times of sampling, from 1 down to 0.
    pub fn grid(&self, steps: usize) -> Vec<f32> {
        match self.config.times {
            Times::Warped => time_grid(steps, self.config.time_warp),
            Times::Semla => {
                (0..steps).map(|step| 0.01f32.powf(step as f32 / steps as f32)).chain([0.0]).collect()
            }
        }
    }

    /// The weight of the velocity's squared error at time `t`.
    pub fn loss_weight(&self, t: f32) -> f32 {
        if self.config.target == Target::Structure { t * t } else { 1.0 }
    }

    /// Adds the jitter to `sample`. A velocity that must reach the structure then has to undo it.
    pub fn add_jitter(&self, rng: &mut impl Rng, sample: &mut PathSample) {
        if self.config.jitter == 0.0 {
            return;
        }
        let mut jitter = gaussian_points(rng, sample.x_t.len(), self.config.jitter);
        centre(&mut jitter);
        let undone = if self.config.target == Target::Structure { sample.t.max(1e-6).recip() } else { 0.0 };
        let rows = sample.x_t.as_flattened_mut().iter_mut().zip(sample.reverse_velocity.as_flattened_mut());
        for ((x, velocity), shift) in rows.zip(jitter.as_flattened()) {
            (*x, *velocity) = (*x + shift, *velocity - undone * shift);
        }
    }

    /// The path from `x` to `z`, at time `t`.
    pub fn interpolate(&self, x: &[Point], z: &[Point], t: f32) -> PathSample {
        self.interpolate_each(x, z, t, |_| t)
    }

    /// The same, where each atom has come only as far as its `own_time`.
    pub fn interpolate_each(
        &self,
        x: &[Point],
        z: &[Point],
        t: f32,
        own_time: impl Fn(usize) -> f32,
    ) -> PathSample {
        let pace = self.pace(x.len());
        let atom = |(atom, (&x, &z)): (usize, (&Point, &Point))| -> (Point, Point) {
            let t = own_time(atom);
            // The share of the way that lies behind the atom, and its rate.
            let (share, rate) = match (self.config.path, distance(x, z)) {
                (Path::Linear, _) => (t, 1.0),
                (Path::UnitSpeed, length) if pace * t < length => (pace * t / length, pace / length),
                (Path::UnitSpeed, _) => (1.0, 0.0),
            };
            let back = [0, 1, 2].map(|axis| x[axis] - z[axis]);
            ([0, 1, 2].map(|axis| x[axis] - share * back[axis]), back.map(|length| rate * length))
        };
        let (mut x_t, mut reverse_velocity): (Vec<_>, Vec<_>) = x.iter().zip(z).enumerate().map(atom).unzip();
        centre(&mut x_t);
        centre(&mut reverse_velocity);
        PathSample { t, x_t, reverse_velocity }
    }

    /// `structure` at time `t` on its way to a fresh draw from the prior.
    pub fn noise(&self, rng: &mut impl Rng, structure: &[Point], t: f32) -> PathSample {
        let (x, z) = self.couple(rng, structure);
        self.interpolate(&x, &z, t)
    }
}
