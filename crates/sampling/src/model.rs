//! A trained model: everything that sampling needs, in one file.

use crate::store::{Format, Stored};
use crate::{Error, SamplerConfig, SeenMolecules};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use ssd_chemistry::element;
use ssd_dynamics::{ConfigError, Diffusion, DiffusionConfig, Process, ProcessConfig, Scales};
use ssd_models::torsions::TorsionDensity;
use ssd_models::{Environment, Identity, Layout, NetworkConfig, System};
use std::path::Path;

/// The model's name in a run's folder.
pub const MODEL_FILE: &str = "model.safetensors";

const FORMAT: Format = Format { kind: "model", version: 2 };

/// All of a model but its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    /// The backbone and its size.
    pub network: NetworkConfig,
    /// The process that it was trained under.
    pub process: ProcessConfig,
    /// Its Gaussian diffusion, where it has one.
    #[serde(default)]
    pub diffusion: DiffusionConfig,
    /// The default sampler.
    pub sampler: SamplerConfig,
    /// The calibration.
    pub scales: Scales,
    /// The atomic numbers seen in training.
    pub elements: Vec<u8>,
    /// The shares of the training molecules that have 1, 2, 3 and more atoms.
    #[serde(default)]
    pub atom_counts: Vec<f32>,
    /// The molecules that it was trained on. A file keeps them as a tensor.
    #[serde(skip)]
    pub molecules: SeenMolecules,
    /// How many conformers it was trained on, repeats included.
    pub trained_samples: u64,
    /// Whether hydrogens on carbon are placed geometrically, and not by the network.
    #[serde(default)]
    pub united_atoms: bool,
    /// The environments that it can be asked for. Empty if its training data had no such labels.
    #[serde(default)]
    pub environments: Vec<Environment>,
    /// The learned torsion density, if it has one.
    #[serde(default)]
    pub torsions: Option<TorsionDensity>,
}

impl Description {
    /// The default flagship for data of these `scales` and `elements`.
    pub fn new(scales: Scales, elements: Vec<u8>) -> Self {
        let (network, process, diffusion, sampler, atom_counts, molecules) = Default::default();
        Self {
            network,
            process,
            diffusion,
            sampler,
            scales,
            elements,
            atom_counts,
            molecules,
            trained_samples: 0,
            united_atoms: false,
            environments: Vec::new(),
            torsions: None,
        }
    }

    /// Whether it makes whole molecules, rather than conformers of given ones.
    pub fn makes_molecules(&self) -> bool {
        self.network.identity() != Identity::Given
    }

    /// The network, for `device`, under its process.
    pub fn build(&self, device: &Device) -> Result<System, Error> {
        self.sampler.validate(&self.process)?;
        self.check_calibration()?;
        let process = Process::new(self.process.clone(), self.scales.clone())?;
        let diffusion = Diffusion::new(self.diffusion.clone(), &self.scales)?;
        ConfigError::unless([(
            matches!(self.network, NetworkConfig::Flagship(_))
                || !self.united_atoms && self.environments.is_empty(),
            "data.united_atoms and data.environments need network.backbone = \"flagship\"",
        )])?;
        let mut system = System::new(&self.network, process, diffusion, &self.elements, device)?;
        system.united_atoms = self.united_atoms;
        Ok(system)
    }

    fn check_calibration(&self) -> Result<(), ConfigError> {
        let Scales { shell_radius, radius_by_size: [scale, exponent], min_bond, max_atom_radius, .. } =
            self.scales;
        let lengths = [shell_radius, scale, min_bond, max_atom_radius];
        ConfigError::unless([
            (
                (1..=element::HEAVIEST.into()).contains(&self.elements.len())
                    && self.elements.iter().all(|number| (1..=element::HEAVIEST).contains(number)),
                "a model needs 1 to 118 elements, by their atomic numbers",
            ),
            (
                lengths.iter().all(|length| (0.0..=f32::MAX).contains(length)) && exponent.is_finite(),
                "the calibrated lengths must be finite, and 0 or more",
            ),
            (
                self.atom_counts.iter().all(|share| (0.0..=1.0).contains(share)),
                "the shares of the atom counts must be 0 to 1",
            ),
        ])
    }

    /// The network's parameters.
    pub fn layout(&self) -> Result<Layout, Error> {
        Ok(self.build(&Device::flex())?.network.layout().clone())
    }
}

/// A model on the host.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it is.
    pub description: Description,
    /// Row-major values for each slot of the description's layout.
    pub weights: Vec<Vec<f32>>,
}

impl Model {
    /// A model with initial weights.
    pub fn untrained(description: Description, seed: u64) -> Result<Self, Error> {
        Ok(Self { weights: description.layout()?.initial_values(seed), description })
    }

    /// Reads a model file, or the one in a run's folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = if path.is_dir() { &path.join(MODEL_FILE) } else { path };
        Self::from_parts(FORMAT.read(file)?)
    }

    /// The model that ships with the program, for organic molecules of up to 200 atoms.
    pub fn built_in() -> Self {
        let parts = FORMAT
            .parse(include_bytes!("../model/built-in.safetensors").into(), Path::new("the built-in model"));
        parts.and_then(Self::from_parts).expect("the built-in model is whole")
    }

    fn from_parts((mut description, stored): (Description, Stored)) -> Result<Self, Error> {
        let [weights] = stored.read_tensors(&mut description, [""])?;
        Ok(Self { weights, description })
    }

    /// Writes a model file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        FORMAT.write(path.as_ref(), &self.description, &self.description, &[("", &self.weights)])
    }
}
