//! The settings of sampling.

use serde::{Deserialize, Serialize};
use ssd_dynamics::{ConfigError, Denoiser, Denoising, Integrator, Kind, ProcessConfig};

/// How the reverse dynamics are integrated. Each process reads its own settings, so one line swaps it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SamplerConfig {
    /// Steps from the prior to the structure.
    pub steps: usize,
    /// The method on an SSD path.
    pub integrator: Integrator,
    /// On an SSD path no atom moves faster, in ångström per unit of time and of the path's pace.
    pub max_speed: f32,
    /// The method of a Gaussian diffusion.
    pub denoiser: Denoiser,
    /// η of the `ddim` and `generalised` denoisers.
    pub eta: f32,
    /// The size of a Langevin step.
    pub langevin_step: f32,
    /// In a Gaussian diffusion, the cap on the length of the network's vector at an atom.
    pub max_force: f32,
    /// GeoDiff's diffusion weights its global branch by this.
    pub global_weight: f32,
    /// It uses that branch only while σ is under this, in ångström.
    pub global_below: f32,
    /// η of the categorical flows: how readily an element or a bond leaves a likely class.
    pub class_noise: f32,
}

impl Default for SamplerConfig {
    fn default() -> Self {
        Self {
            steps: 10,
            integrator: Integrator::Euler,
            max_speed: 30.0,
            denoiser: Denoiser::Ddpm,
            eta: 0.0,
            langevin_step: 0.01,
            max_force: 1000.0,
            global_weight: 1.0,
            global_below: 0.5,
            class_noise: 1.0,
        }
    }
}

impl SamplerConfig {
    /// Checks the limits, and that the noise of `process` would not be ignored.
    pub fn validate(&self, process: &ProcessConfig) -> Result<(), ConfigError> {
        let positive = |values: &[f32]| values.iter().all(|value| *value > 0.0 && value.is_finite());
        let unsigned = |values: &[f32]| values.iter().all(|value| *value >= 0.0 && value.is_finite());
        ConfigError::unless([
            ((1..=10_000).contains(&self.steps), "sampler.steps must be 1 to 10000"),
            (
                positive(&[self.max_speed, self.max_force, self.langevin_step]),
                "sampler.max_speed, .max_force and .langevin_step must be numbers above 0",
            ),
            ((0.0..=1.0).contains(&self.eta), "sampler.eta must be 0 to 1"),
            (
                unsigned(&[self.global_weight, self.global_below, self.class_noise]),
                "sampler.global_weight, .global_below and .class_noise must be 0 or more",
            ),
            (
                process.noise == 0.0 || process.kind != Kind::Ssd || self.integrator.is_stochastic(),
                "process.noise needs sampler.integrator = \"euler-maruyama\"",
            ),
        ])
    }

    pub(crate) fn denoising(&self) -> Denoising {
        Denoising { rule: self.denoiser, eta: self.eta, langevin_step: self.langevin_step }
    }
}
