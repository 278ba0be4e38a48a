//! The reverse dynamics, in τ = 1 − t: the paper's equation 10.

use crate::{DriftWeight, Path, Process, Target};
use ssd_kernels::{Matrix, Packing, centre, repulsion};

/// A batch of A packed atoms at some time.
#[derive(Clone, Debug)]
pub struct State {
    /// `[A, 3]`, each molecule centred.
    pub x: Matrix,
    /// `[A, 1]`, or `[1, 1]` if all share it.
    pub t: Matrix,
    /// `[A, 1]`: the [`Process::pace`] of each atom's molecule.
    pub pace: Matrix,
}

/// The length of each row of `vectors` `[A, 3]`, as `[A, 1]`. Never zero.
fn lengths(vectors: Matrix) -> Matrix {
    ((vectors.clone() * vectors).sum_dim(1) + 1e-10).sqrt()
}

/// `velocity` `[A, 3]` with no atom faster than `limit`.
pub fn cap_speed(velocity: Matrix, limit: f32) -> Matrix {
    velocity.clone() / (lengths(velocity) / limit).clamp_min(1.0)
}

impl Process {
    /// α(t)·(−x_i/‖x_i‖ + F_i), with the terms that are on: `[A, 3]`, not centred.
    pub fn analytic_drift(&self, State { x, t, .. }: &State, packing: &Packing) -> Matrix {
        let mut drift = match self.config.repulsion {
            true => repulsion(x.clone(), self.min_distance(), packing),
            false => x.zeros_like(),
        };
        if self.config.attraction {
            drift = drift - x.clone() / lengths(x.clone());
        }
        match self.config.weight {
            DriftWeight::Fading => drift * t.clone(),
            DriftWeight::Constant => drift,
        }
    }

    /// dx/dτ = L·(analytic drift + s_θ), centred: `[A, 3]`.
    ///
    /// `displacement` `[A, 3]` is a network's output. It is divided by the way left to go, softened near t = 0,
    /// so that the network has to predict a length and not a speed.
    pub fn velocity(&self, state: &State, displacement: Matrix, packing: &Packing) -> Matrix {
        let softening = match (self.config.target, self.config.path) {
            (Target::Structure, _) => 1e-6,
            (Target::Velocity, Path::Linear) => 0.05,
            (Target::Velocity, Path::UnitSpeed) => 0.15,
        };
        let learned = displacement / (state.pace.clone() * state.t.clone() + softening);
        centre((self.analytic_drift(state, packing) + learned) * state.pace.clone(), packing)
    }
}
