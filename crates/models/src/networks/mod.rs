//! The backbones, and the choice among them.

mod egnn;
mod flagship;
mod geodiff;
mod mcf;
mod mcf_features;
mod semla;
mod semla_layer;
mod shell_flow;

pub use egnn::EgnnConfig;
pub use flagship::FlagshipConfig;
pub use geodiff::GeoDiffConfig;
pub(crate) use geodiff::{CUTOFF, edge_type};
pub use mcf::McfConfig;
pub use semla::SemlaConfig;

use crate::Network;
use burn::tensor::Device;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use ssd_dynamics::ConfigError;
use ssd_kernels::WIDTH_STEP;

/// A backbone and its size. In settings, `backbone` names it, and is `flagship` if left out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", tag = "backbone", rename_all = "kebab-case")]
pub enum NetworkConfig {
    /// The stereo-aware conformer network.
    Flagship(FlagshipConfig),
    /// GeoDiff's SchNet and GIN.
    Geodiff(GeoDiffConfig),
    /// The same with a mask head. It is trained on subgraphs.
    Subgdiff(GeoDiffConfig),
    /// MCF's PerceiverIO.
    Mcf(McfConfig),
    /// EDM's EGNN, which makes elements too.
    Egnn(EgnnConfig),
    /// SemlaFlow's latent attention, which makes elements, charges and bonds too.
    Semla(SemlaConfig),
    /// SSD-Flow's network: the flagship's layers with subgraph pooling. It makes the same as `Semla`.
    ShellFlow(FlagshipConfig),
}

impl Default for NetworkConfig {
    fn default() -> Self {
        Self::Flagship(FlagshipConfig::default())
    }
}

impl Serialize for NetworkConfig {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for NetworkConfig {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut settings = serde_json::Map::deserialize(deserializer)?;
        settings.entry("backbone").or_insert("flagship".into());
        Self::deserialize(serde_json::Value::Object(settings)).map_err(serde::de::Error::custom)
    }
}

/// How a system comes by a molecule's elements and bonds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Identity {
    /// They are given, and it makes conformers.
    Given,
    /// Elements come from Gaussian diffusion, and there are no bonds.
    Diffused,
    /// Both come from categorical flows.
    Flowed,
}

/// Whether the kernels take this `width`, and it is at most `most`.
fn is_width(width: usize, most: usize) -> bool {
    (1..=most).contains(&width) && width.is_multiple_of(WIDTH_STEP)
}

/// The limits that every backbone shares.
fn check_size(width: usize, layers: usize) -> Result<(), ConfigError> {
    ConfigError::unless([
        (is_width(width, 1024), "network.width must be a multiple of 32, up to 1024"),
        ((1..=48).contains(&layers), "network.layers must be 1 to 48"),
    ])
}

impl NetworkConfig {
    /// Checks the limits.
    pub fn validate(&self) -> Result<(), ConfigError> {
        match self {
            Self::Flagship(config) | Self::ShellFlow(config) => config.validate(),
            Self::Geodiff(config) | Self::Subgdiff(config) => config.validate(),
            Self::Mcf(config) => config.validate(),
            Self::Egnn(config) => check_size(config.width, config.layers),
            Self::Semla(config) => config.validate(),
        }
    }

    /// How the backbone comes by elements and bonds.
    pub fn identity(&self) -> Identity {
        match self {
            Self::Flagship(_) | Self::Geodiff(_) | Self::Subgdiff(_) | Self::Mcf(_) => Identity::Given,
            Self::Egnn(_) => Identity::Diffused,
            Self::Semla(_) | Self::ShellFlow(_) => Identity::Flowed,
        }
    }

    /// The network for data of these `elements`. `timed` gives GeoDiff the time, which the others always get.
    pub fn build(
        &self,
        elements: &[u8],
        timed: bool,
        device: &Device,
    ) -> Result<Box<dyn Network>, ConfigError> {
        self.validate()?;
        Ok(match self {
            Self::Flagship(config) => Box::new(flagship::Flagship::new(config, device)),
            Self::Geodiff(config) => Box::new(geodiff::GeoDiff::new(config, false, timed, device)),
            Self::Subgdiff(config) => Box::new(geodiff::GeoDiff::new(config, true, timed, device)),
            Self::Mcf(config) => Box::new(mcf::Mcf::new(config, elements, device)),
            Self::Egnn(config) => Box::new(egnn::Egnn::new(config, elements.len())),
            Self::Semla(config) => Box::new(semla::Semla::new(config, elements.len())),
            Self::ShellFlow(config) => Box::new(shell_flow::ShellFlow::new(config, elements.len(), device)),
        })
    }
}
