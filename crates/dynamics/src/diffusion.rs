//! Gaussian diffusion on a discrete schedule: the process of the baselines.

use crate::{ConfigError, Scales};
use serde::{Deserialize, Serialize};
use ssd_geometry::Point;

/// How the noise grows from level to level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Schedule {
    /// GeoDiff's: β rises along a sigmoid. The structure is not shrunk, so the noise grows without bound.
    Sigmoid,
    /// MCF's: ᾱ falls as a squared cosine.
    Cosine,
    /// EDM's: ᾱ = (1 − t²)². It has one level more, since it counts from 0 to T.
    Polynomial,
}

/// The box that coordinates are mapped into [−1, 1] by, and that samplers hold their estimate of the structure in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected \"none\", \"calibrated\" or three numbers")]
pub enum Extent {
    /// Coordinates stay in ångström.
    None,
    /// The largest atom radius in training, along every axis.
    Calibrated,
    /// Half of the box's side along each axis.
    #[serde(untagged)]
    Axes(Point),
}

/// Every choice of a [`Diffusion`]. The default is EDM's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiffusionConfig {
    /// How the noise grows.
    pub schedule: Schedule,
    /// T, the number of noise levels.
    pub levels: usize,
    /// The sigmoid schedule's highest β.
    pub last_beta: f64,
    /// A factor on all noise.
    pub scale: f32,
    /// k: SubGDiff keeps one mask for this many levels.
    pub block: usize,
    /// The box of the coordinates.
    pub extent: Extent,
}

impl Default for DiffusionConfig {
    fn default() -> Self {
        let (schedule, extent) = (Schedule::Polynomial, Extent::None);
        Self { schedule, levels: 1000, last_beta: 2e-3, scale: 1.0, block: 25, extent }
    }
}

impl DiffusionConfig {
    /// Checks what the types cannot.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let sides = if let Extent::Axes(sides) = self.extent { sides } else { [1.0; 3] };
        ConfigError::unless([
            ((2..=100_000).contains(&self.levels), "diffusion.levels must be 2 to 100000"),
            (self.last_beta > 0.0 && self.last_beta < 1.0, "diffusion.last_beta must be between 0 and 1"),
            (
                self.schedule != Schedule::Sigmoid || self.last_beta * self.levels as f64 <= 50.0,
                "diffusion.last_beta times diffusion.levels must be at most 50; GeoDiff's is 10",
            ),
            (self.scale > 0.0 && self.scale.is_finite(), "diffusion.scale must be above 0"),
            (self.block > 0, "diffusion.block must be 1 or more"),
            (sides.iter().all(|side| *side > 0.0 && side.is_finite()), "diffusion.extent must be above 0"),
        ])
    }

    fn betas(&self) -> Vec<f64> {
        let levels = self.levels as f64;
        let from_curve = |curve: &dyn Fn(f64) -> f64| -> Vec<f64> {
            let beta = |level: usize| 1.0 - curve((level + 1) as f64 / levels) / curve(level as f64 / levels);
            (0..self.levels).map(|level| beta(level).min(0.999)).collect()
        };
        match self.schedule {
            Schedule::Sigmoid => {
                let rise = |level| 1.0 / (1.0 + (6.0 - 12.0 * level as f64 / (levels - 1.0)).exp());
                (0..self.levels).map(|level| 1e-7 + (self.last_beta - 1e-7) * rise(level)).collect()
            }
            Schedule::Cosine => {
                from_curve(&|t| ((t + 0.008) / 1.008 * std::f64::consts::FRAC_PI_2).cos().powi(2))
            }
            Schedule::Polynomial => [vec![0.0], from_curve(&|t| (1.0 - t * t).powi(2))].concat(),
        }
    }
}

/// The state at one level is `signal`·x⁰ + `noise`·ε, for a standard normal ε.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Level {
    pub signal: f32,
    pub noise: f32,
}

/// A valid schedule. Level 0 is the least noisy.
#[derive(Clone, Debug)]
pub struct Diffusion {
    pub(crate) config: DiffusionConfig,
    /// ᾱ at each level.
    kept: Vec<f64>,
    extent: Option<Point>,
}

impl Diffusion {
    /// Checks `config`.
    pub fn new(config: DiffusionConfig, scales: &Scales) -> Result<Self, ConfigError> {
        config.validate()?;
        // EDM keeps its ends off 0 and 1.
        let margin = if config.schedule == Schedule::Polynomial { 1e-5 } else { 0.0 };
        let kept = config.betas().into_iter().scan(1.0, |kept, beta| {
            *kept *= 1.0 - beta;
            Some((1.0 - 2.0 * margin) * *kept + margin)
        });
        let extent = match config.extent {
            Extent::None => None,
            Extent::Calibrated => Some([scales.max_atom_radius.max(1.0); 3]),
            Extent::Axes(sides) => Some(sides),
        };
        Ok(Self { kept: kept.collect(), config, extent })
    }

    /// The noisiest level.
    pub fn last(&self) -> usize {
        self.kept.len() - 1
    }

    /// The time of `level`, from 0 to 1.
    pub fn time_of(&self, level: usize) -> f32 {
        level as f32 / self.last() as f32
    }

    /// The level nearest to the time `t`.
    pub fn level_at(&self, t: f32) -> usize {
        (t * self.last() as f32).round() as usize
    }

    /// `steps` evenly spaced levels, the noisiest first. With more steps than levels, some repeat.
    pub fn strided(&self, steps: usize) -> Vec<usize> {
        (1..=steps).rev().map(|left| (left * self.kept.len()).div_ceil(steps) - 1).collect()
    }

    /// ᾱ at `level`, or 1 for the clean structure.
    pub(crate) fn kept(&self, level: Option<usize>) -> f64 {
        level.map_or(1.0, |level| self.kept[level.min(self.last())])
    }

    /// The state is this times that of a variance-preserving diffusion.
    pub(crate) fn stretch(&self, level: Option<usize>) -> f64 {
        if self.config.schedule == Schedule::Sigmoid { self.kept(level).sqrt().recip() } else { 1.0 }
    }

    /// The shares of signal and noise at `level`.
    pub fn level(&self, level: usize) -> Level {
        let (kept, stretch) = (self.kept(Some(level)), self.stretch(Some(level)));
        let noise = ((1.0 - kept).sqrt() * stretch) as f32 * self.config.scale;
        Level { signal: (kept.sqrt() * stretch) as f32, noise }
    }

    /// Half of the sides of the box that states are measured in, if they are not in ångström.
    pub fn extent(&self) -> Option<Point> {
        self.extent
    }
}
