//! Every setting of a run. The defaults are the `flagship` preset.

use serde::{Deserialize, Serialize};
use ssd_dynamics::{ConfigError, DiffusionConfig, ProcessConfig};
use ssd_kernels::Precision;
use ssd_models::{Augmentation, Environment, FlagshipConfig, LossWeights, NetworkConfig};
use ssd_sampling::SamplerConfig;
use std::path::PathBuf;

/// Every setting of a run, a TOML table to a field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Config {
    pub network: NetworkConfig,
    pub process: ProcessConfig,
    pub diffusion: DiffusionConfig,
    pub sampler: SamplerConfig,
    pub data: DataConfig,
    pub augmentation: Augmentation,
    pub loss: LossWeights,
    pub optimiser: OptimiserConfig,
    pub run: RunConfig,
    pub torsions: TorsionConfig,
}

/// What is trained on, and how often each conformer is drawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataConfig {
    /// Data sets. With none, the built-in sample of QM9.
    pub train: Vec<PathBuf>,
    /// Each data set's share of the draws. With none, the shares are equal.
    pub weights: Vec<f64>,
    /// Each data set's environment. With none, the model cannot be asked for an environment.
    pub environments: Vec<Environment>,
    /// The validation set. If it is empty, one training molecule in a hundred is held out.
    pub validation: PathBuf,
    /// The environment that is validated, if the data sets have `environments`.
    pub validation_environment: Environment,
    /// Whether hydrogens on carbon are left out of the network's input.
    pub united_atoms: bool,
    /// A molecule gives its first K conformers, up to this many. In GEOM, those have the highest weights.
    pub conformers: usize,
    /// A molecule is drawn in proportion to K to this power.
    pub conformer_power: f64,
}

impl Default for DataConfig {
    fn default() -> Self {
        Self {
            train: Vec::new(),
            weights: Vec::new(),
            environments: Vec::new(),
            validation: PathBuf::new(),
            validation_environment: Environment::Vacuum,
            united_atoms: false,
            conformers: 20,
            conformer_power: 0.3,
        }
    }
}

impl DataConfig {
    /// `None` if the data sets have no environments.
    pub(crate) fn get_validation_environment(&self) -> Option<Environment> {
        (!self.environments.is_empty()).then_some(self.validation_environment)
    }
}

/// The rule for the hidden matrices. All other parameters always get AdamW.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimiserKind {
    /// Orthogonalised Nesterov momentum, scaled to AdamW's size so that one rate serves both.
    Muon,
    /// Adam with decoupled weight decay.
    AdamW,
}

/// The optimiser and its schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OptimiserConfig {
    /// The rule for the hidden matrices.
    pub kind: OptimiserKind,
    /// The peak learning rate.
    pub rate: f64,
    /// AdamW's decay of the gradient's mean and of its square.
    pub betas: [f64; 2],
    /// Steps of linear warm-up.
    pub warmup: u64,
    /// The last share of the run, over which the rate falls linearly to zero.
    pub decay_share: f64,
    /// The cap on the norm of the whole gradient.
    pub clip: f64,
    /// Decoupled decay of the hidden matrices.
    pub weight_decay: f64,
    /// The decay of the average of the weights, which is the model. Early steps use a lower one.
    pub ema: f64,
}

impl Default for OptimiserConfig {
    fn default() -> Self {
        let kind = OptimiserKind::Muon;
        Self {
            kind,
            rate: 5e-3,
            betas: [0.9, 0.99],
            warmup: 150,
            decay_share: 0.5,
            clip: 1.0,
            weight_decay: 0.05,
            ema: 0.999,
        }
    }
}

/// The run's length and its bookkeeping.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunConfig {
    /// Decides the initial weights and every batch.
    pub seed: u64,
    /// Optimiser steps in all.
    pub steps: u64,
    /// Conformers in a step.
    pub batch: usize,
    /// Of the matrix products.
    pub precision: Precision,
    /// Steps between lines of the metrics log.
    pub log_every: u64,
    /// Steps between checkpoints.
    pub checkpoint_every: u64,
    /// Steps between validations.
    pub validate_every: u64,
    /// The most samples that one validation draws. 0 turns validation off.
    pub validation_samples: usize,
}

impl Default for RunConfig {
    fn default() -> Self {
        Self {
            seed: 0,
            steps: 12_000,
            batch: 128,
            precision: Precision::Bf16,
            log_every: 50,
            checkpoint_every: 500,
            validate_every: 2_000,
            validation_samples: 2_000,
        }
    }
}

/// The training of the torsion density, which comes before that of the coordinate network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TorsionConfig {
    /// Optimiser steps. With 0, no density is trained.
    pub steps: u64,
    /// Conformers in a step.
    pub batch: usize,
    /// The peak learning rate.
    pub rate: f64,
    /// Decoupled decay of the hidden matrices.
    pub weight_decay: f64,
    /// The width of an atom.
    pub width: usize,
    /// The width of a pair.
    pub pair_width: usize,
    /// The number of layers.
    pub layers: usize,
    /// The conformers that each environment's contact potential is fitted to.
    pub contact_samples: usize,
}

impl Default for TorsionConfig {
    fn default() -> Self {
        Self {
            steps: 0,
            batch: 256,
            rate: 4e-3,
            weight_decay: 0.1,
            width: 128,
            pair_width: 32,
            layers: 4,
            contact_samples: 40_000,
        }
    }
}

impl TorsionConfig {
    pub(crate) fn get_network_size(&self) -> FlagshipConfig {
        FlagshipConfig { width: self.width, pair_width: self.pair_width, layers: self.layers, mlp_ratio: 2 }
    }
}

impl Config {
    /// Checks what the types cannot.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let Self { network, process, diffusion, sampler, data, loss, optimiser, run, torsions, .. } = self;
        network
            .validate()
            .and(process.validate())
            .and(diffusion.validate())
            .and(sampler.validate(process))?;
        let terms = [loss.coordinates, loss.elements, loss.charges, loss.bonds, loss.mask];
        let positive = |value: f64| value > 0.0 && value.is_finite();
        ConfigError::unless([
            (
                data.weights.is_empty() || data.train.is_empty() || data.weights.len() == data.train.len(),
                "data.weights needs one number for each data set",
            ),
            (data.weights.iter().all(|&weight| positive(weight)), "data.weights must be above 0"),
            (
                data.environments.is_empty()
                    || data.train.is_empty()
                    || data.environments.len() == data.train.len(),
                "data.environments needs one of \"bound\" and \"vacuum\" for each data set",
            ),
            (
                data.environments.is_empty() || data.environments.contains(&data.validation_environment),
                "data.validation_environment must be one of data.environments",
            ),
            (
                torsions.get_network_size().validate().is_ok(),
                "torsions.width and .pair_width must be multiples of 32, up to 1024 and 256, and torsions.layers 1 to 48",
            ),
            ((1..=8192).contains(&torsions.batch), "torsions.batch must be 1 to 8192"),
            (positive(torsions.rate), "torsions.rate must be above 0"),
            ((0.0..=1.0).contains(&torsions.weight_decay), "torsions.weight_decay must be 0 to 1"),
            (data.conformers > 0, "data.conformers must be 1 or more"),
            ((0.0..=1.0).contains(&data.conformer_power), "data.conformer_power must be 0 to 1"),
            (
                terms.into_iter().all(|weight| positive(weight.into())),
                "the weights under [loss] must be above 0",
            ),
            (
                optimiser.betas.iter().all(|beta| (0.0..1.0).contains(beta)),
                "optimiser.betas must be at least 0 and under 1",
            ),
            (positive(optimiser.rate), "optimiser.rate must be above 0"),
            ((0.0..=1.0).contains(&optimiser.decay_share), "optimiser.decay_share must be 0 to 1"),
            (positive(optimiser.clip), "optimiser.clip must be above 0"),
            ((0.0..=1.0).contains(&optimiser.weight_decay), "optimiser.weight_decay must be 0 to 1"),
            ((0.0..1.0).contains(&optimiser.ema), "optimiser.ema must be at least 0 and under 1"),
            (run.steps > 0, "run.steps must be 1 or more"),
            ((1..=8192).contains(&run.batch), "run.batch must be 1 to 8192"),
            (
                run.log_every.min(run.checkpoint_every).min(run.validate_every) > 0,
                "run.log_every, run.checkpoint_every and run.validate_every must be 1 or more",
            ),
        ])
    }

    /// Whether weights trained under `other` mean the same under these settings.
    pub(crate) fn has_same_model(&self, other: &Self) -> bool {
        (&self.network, &self.process, &self.diffusion, self.data.united_atoms)
            == (&other.network, &other.process, &other.diffusion, other.data.united_atoms)
    }

    /// The learning rate of the step that follows `done` steps.
    pub fn rate_at(&self, done: u64) -> f64 {
        let rising = (done + 1) as f64 / self.optimiser.warmup as f64;
        let falling =
            self.run.steps.saturating_sub(done) as f64 / (self.optimiser.decay_share * self.run.steps as f64);
        self.optimiser.rate * rising.min(falling).min(1.0)
    }

    /// The settings as TOML, which `ssd train` reads back.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings are plain data")
    }
}
