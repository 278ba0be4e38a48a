//! Integrators. They take a vector field, and know nothing of atoms or networks.

use serde::{Deserialize, Serialize};
use ssd_kernels::{Matrix, blend};

/// `steps + 1` times from 1 down to 0. A `warp` above 1 makes them denser near 0.
pub fn time_grid(steps: usize, warp: f32) -> Vec<f32> {
    (0..=steps).rev().map(|step| (step as f32 / steps as f32).powf(warp)).collect()
}

/// A method for dx = f(x, t) dτ + σ dw, where τ = 1 − t.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Integrator {
    /// Order 1, with one evaluation a step. It leaves out the noise.
    Euler,
    /// Order 2, with two evaluations a step. It leaves out the noise.
    Heun,
    /// Euler with the noise. Strong order 1, since the noise is additive.
    EulerMaruyama,
}

impl Integrator {
    /// Whether it draws noise.
    pub fn is_stochastic(self) -> bool {
        self == Self::EulerMaruyama
    }

    /// One step from `x`, whose `slope` f(x, t) is known, to the second of the two `times`.
    ///
    /// `field` gives f at that time, and `noise` σ times a standard normal. Each is called only if it is needed.
    pub fn step(
        self,
        x: Matrix,
        slope: Matrix,
        times: [f32; 2],
        field: impl FnOnce(Matrix) -> Matrix,
        noise: impl FnOnce() -> Matrix,
    ) -> Matrix {
        let length = times[0] - times[1];
        let euler = blend(1.0, x.clone(), length, slope.clone());
        match self {
            Self::Euler => euler,
            Self::Heun => blend(1.0, x, length / 2.0, slope + field(euler)),
            Self::EulerMaruyama => blend(1.0, euler, length.sqrt(), noise()),
        }
    }

    /// Carries `x` along the descending times of `grid`. Nothing returns to the host on the way.
    ///
    /// `field` gives f(x, t). `noise` gives σ times a standard normal of x's shape, for a step's number.
    pub fn integrate(
        self,
        mut x: Matrix,
        grid: &[f32],
        mut field: impl FnMut(Matrix, f32) -> Matrix,
        mut noise: impl FnMut(usize) -> Matrix,
    ) -> Matrix {
        for (step, &[t, next]) in grid.array_windows().enumerate() {
            let slope = field(x.clone(), t);
            x = self.step(x, slope, [t, next], |x| field(x, next), || noise(step));
        }
        x
    }
}
