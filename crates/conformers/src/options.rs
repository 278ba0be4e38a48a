//! The options of generation.

use ssd_dynamics::ConfigError;
use ssd_sampling::Environment;

/// What a [`ConformerGenerator`](crate::ConformerGenerator) makes of each molecule.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The number of conformers, before pruning: 1 to 10,000.
    pub count: usize,
    /// The same seed gives the same conformers.
    pub seed: u64,
    /// `None` is `Bound`, or `Vacuum` if `minimize` is set or the model has no bound data.
    pub environment: Option<Environment>,
    /// A factor on the number of candidates that conformers are selected from: 1 to 64.
    pub candidates: usize,
    /// The steps of each network sample. `None` is the model's number.
    pub steps: Option<usize>,
    /// The energy that a new shape may cost, in kcal/mol. `None` is [`Options::DEFAULT_DIVERSITY`].
    pub diversity: Option<f64>,
    /// Whether to minimise with plain MMFF94, and rank by its energy.
    pub minimize: bool,
    /// Drops a conformer whose best RMSD to an earlier one of its isomer is under this, in ångström.
    pub prune: Option<f32>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            count: 10,
            seed: 0,
            environment: None,
            candidates: 4,
            steps: None,
            diversity: None,
            minimize: false,
            prune: None,
        }
    }
}

impl Options {
    /// In kcal/mol: the energy window of GEOM's ensembles.
    pub const DEFAULT_DIVERSITY: f64 = 6.0;

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        ConfigError::unless([
            ((1..=10_000).contains(&self.count), "the conformer count must be 1 to 10000"),
            ((1..=64).contains(&self.candidates), "candidates must be 1 to 64"),
            (self.steps.is_none_or(|steps| (1..=10_000).contains(&steps)), "steps must be 1 to 10000"),
            (self.diversity.is_none_or(is_positive), "diversity must be a finite number above 0"),
            (self.prune.is_none_or(|rmsd| is_positive(rmsd.into())), "prune must be a finite number above 0"),
        ])
    }

    /// `diversity` as a multiple of its default.
    pub(crate) fn get_relative_diversity(&self) -> f32 {
        self.diversity.map_or(1.0, |diversity| (diversity / Self::DEFAULT_DIVERSITY).clamp(1e-2, 1e2) as f32)
    }
}
