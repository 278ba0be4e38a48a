//! The choices that make a process, and the lengths that it takes from the training data.

use serde::{Deserialize, Serialize};

/// Which process the coordinates follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A path to a draw from the prior, as the rest of [`ProcessConfig`] describes it.
    Ssd,
    /// A Gaussian [`Diffusion`](crate::Diffusion).
    Diffusion,
}

/// What training measures the error of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Target {
    /// The reverse velocity.
    Velocity,
    /// The structure that the velocity leads to, as in SemlaFlow.
    Structure,
}

/// The times that training and sampling visit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Times {
    /// Both follow the `time_warp`.
    Warped,
    /// SemlaFlow's: training draws 1 − t from Beta(2, 1), and the grid falls geometrically toward 0.01.
    Semla,
}

/// The distribution at t = 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prior {
    /// Each atom uniform on the sphere of the radius r.
    Shell,
    /// Each coordinate normal, of width σ.
    Gaussian,
    /// A shell at σ√(3·median atom count): the norm of a whole Gaussian draw, given to each atom.
    GaussianShell,
}

/// The radius r.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected \"calibrated\", \"by-size\" or a number")]
pub enum Radius {
    /// The training molecules' mean radius.
    Calibrated,
    /// A power law in the atom count, fitted to the training molecules.
    BySize,
    /// A number.
    #[serde(untagged)]
    Fixed(f32),
}

/// A length that follows from the training data unless it is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "expected \"calibrated\" or a number")]
pub enum Length {
    /// From the data.
    Calibrated,
    /// A number.
    #[serde(untagged)]
    Fixed(f32),
}

impl Length {
    fn or(self, calibrated: f32) -> f32 {
        if let Self::Fixed(length) = self { length } else { calibrated }
    }
}

/// Which point of the prior each atom goes to in training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Assignment {
    /// Any.
    Random,
    /// The matching of least squared distance. Training then sees another prior than sampling: it is a control.
    Nearest,
}

/// How an atom travels from x⁰ to its point z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Path {
    /// x⁰ + t(z − x⁰).
    Linear,
    /// Along the same line at the common speed L, then at rest: the paper's equation 8.
    UnitSpeed,
}

/// The weight α(t) of the analytic drift.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DriftWeight {
    /// α = t.
    Fading,
    /// α = 1.
    Constant,
}

/// Every choice of a [`Process`]. The default is full SSD on the linear path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProcessConfig {
    /// Whether the other choices apply, or a Gaussian diffusion takes their place.
    pub kind: Kind,
    /// The distribution at t = 1.
    pub prior: Prior,
    /// The radius r.
    pub radius: Radius,
    /// The Gaussian priors' σ. Calibrated, it is r√(π/8), which matches the shell's mean radius.
    pub sigma: Length,
    /// Which point each atom goes to.
    pub assignment: Assignment,
    /// Whether training turns x⁰ onto z by one proper Kabsch fit.
    pub align: bool,
    /// How atoms travel.
    pub path: Path,
    /// Whether the drift pulls each atom to the centre at unit speed.
    pub attraction: bool,
    /// Whether the drift pushes apart atoms that are closer than `min_distance`.
    pub repulsion: bool,
    /// d_min. Calibrated, it is the shortest bond in training.
    pub min_distance: Length,
    /// The weight of both analytic terms.
    pub weight: DriftWeight,
    /// σ_t, the noise of the reverse dynamics. Only Euler–Maruyama adds it.
    pub noise: f32,
    /// Training draws t = uʷ for uniform u, and the sampling grid has the same warp.
    pub time_warp: f32,
    /// The times that are visited.
    pub times: Times,
    /// What training measures the error of.
    pub target: Target,
    /// The width of Gaussian noise on the states of training.
    pub jitter: f32,
    /// The share of training examples whose categorical flows lag behind the coordinates, and so must be read from them.
    pub lagging: f32,
}

impl Default for ProcessConfig {
    fn default() -> Self {
        Self {
            kind: Kind::Ssd,
            prior: Prior::Shell,
            radius: Radius::Calibrated,
            sigma: Length::Calibrated,
            assignment: Assignment::Random,
            align: true,
            path: Path::Linear,
            attraction: true,
            repulsion: true,
            min_distance: Length::Calibrated,
            weight: DriftWeight::Fading,
            noise: 0.0,
            time_warp: 1.5,
            times: Times::Warped,
            target: Target::Velocity,
            jitter: 0.0,
            lagging: 0.0,
        }
    }
}

/// A setting that is out of range or conflicts with another.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(&'static str);

impl ConfigError {
    /// The message of the first of these `rules` that does not hold.
    pub fn unless<const N: usize>(rules: [(bool, &'static str); N]) -> Result<(), Self> {
        rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, message)| Err(Self(message)))
    }
}

impl ProcessConfig {
    /// Checks what the types cannot.
    pub fn validate(&self) -> Result<(), ConfigError> {
        let positive = |value: f32| value > 0.0 && value.is_finite();
        ConfigError::unless([
            (
                !matches!(self.radius, Radius::Fixed(radius) if !positive(radius)),
                "process.radius must be above 0",
            ),
            (positive(self.sigma.or(1.0)), "process.sigma must be above 0"),
            (positive(self.min_distance.or(1.0)), "process.min_distance must be above 0"),
            (self.noise == 0.0 || positive(self.noise), "process.noise must be 0 or more"),
            (positive(self.time_warp), "process.time_warp must be above 0"),
            (
                self.path == Path::Linear || self.prior != Prior::Gaussian,
                "the unit-speed path needs a shell prior: no speed reaches every Gaussian draw in time",
            ),
            ((0.0..=1.0).contains(&self.lagging), "process.lagging must be 0 to 1"),
            (self.jitter == 0.0 || positive(self.jitter), "process.jitter must be 0 or more"),
            (
                self.path == Path::Linear || self.target == Target::Velocity,
                "the unit-speed path needs process.target = \"velocity\"",
            ),
        ])
    }
}

/// Lengths measured on the training data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scales {
    /// The mean, over molecules, of the mean atom-to-centroid distance.
    pub shell_radius: f32,
    /// The same quantity fitted as a·nᵇ in the atom count n: a, then b.
    pub radius_by_size: [f32; 2],
    /// The shortest bond.
    pub min_bond: f32,
    /// The largest atom-to-centroid distance.
    pub max_atom_radius: f32,
    /// The median atom count.
    pub median_atoms: usize,
}

impl Scales {
    /// Scales for toy data: ten atoms, one radius, and no atom beyond twice that.
    pub fn uniform(shell_radius: f32, min_bond: f32) -> Self {
        let (radius_by_size, max_atom_radius) = ([shell_radius, 0.0], 2.0 * shell_radius);
        Self { shell_radius, radius_by_size, min_bond, max_atom_radius, median_atoms: 10 }
    }
}

/// A valid configuration with the scales of its data.
#[derive(Clone, Debug)]
pub struct Process {
    pub(crate) config: ProcessConfig,
    scales: Scales,
}

impl Process {
    /// Checks `config`.
    pub fn new(config: ProcessConfig, scales: Scales) -> Result<Self, ConfigError> {
        config.validate().map(|()| Self { config, scales })
    }

    /// The choices.
    pub fn config(&self) -> &ProcessConfig {
        &self.config
    }

    /// The size of the prior for a molecule of `atoms`: a shell's radius, or the Gaussian's σ.
    pub fn prior_size(&self, atoms: usize) -> f32 {
        let radius = match self.config.radius {
            Radius::Calibrated => self.scales.shell_radius,
            Radius::BySize => {
                self.scales.radius_by_size[0] * (atoms as f32).powf(self.scales.radius_by_size[1])
            }
            Radius::Fixed(radius) => radius,
        };
        let sigma = self.config.sigma.or(radius * std::f32::consts::FRAC_PI_8.sqrt());
        match self.config.prior {
            Prior::Shell => radius,
            Prior::Gaussian => sigma,
            Prior::GaussianShell => sigma * (3.0 * self.scales.median_atoms as f32).sqrt(),
        }
    }

    /// L, the factor of the reverse dynamics: the unit-speed path's speed, and 1 on the linear path.
    pub fn pace(&self, atoms: usize) -> f32 {
        match self.config.path {
            Path::Linear => 1.0,
            Path::UnitSpeed => self.prior_size(atoms) + self.scales.max_atom_radius,
        }
    }

    /// d_min.
    pub fn min_distance(&self) -> f32 {
        self.config.min_distance.or(self.scales.min_bond)
    }
}
