//! Networks for Spherical Shell Diffusion and its baselines, and their objectives.
//!
//! A [`Network`] is a pure function of its [`Weights`], so threads, averaged copies and recorded GPU graphs can
//! share one definition. It knows no process: a [`System`] puts it under one. This crate opens no file.
//!
//! ```
//! use ssd_chemistry::Molecule;
//! use ssd_kernels::{Compute, Precision, matrix, values};
//! use ssd_models::{Input, NetworkConfig, Weights};
//!
//! let cpu = Compute::cpu(Precision::F32);
//! let network = NetworkConfig::default().build(&[1, 8], true, &cpu.device)?;
//! let weights = Weights::upload(network.layout(), &network.layout().initial_values(0), &cpu);
//! let graphs = network.pack(&[&network.describe(&Molecule::from_smiles("O")?)?], &cpu);
//! let x = matrix(vec![0., 0., 0., 1., 0., 0., 0., 1., 0.], 3, &cpu.device);
//! let input = Input::new(x, matrix(vec![0.5], 1, &cpu.device));
//! let prediction = network.predict(&weights, &graphs, &network.embed(&weights, &graphs), &input);
//! assert_eq!(values(prediction.displacement), [0.0; 9], "an untrained network moves nothing");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod augment;
mod batch;
mod classes;
mod environment;
mod example;
mod graph;
mod layers;
mod loss;
mod network;
mod networks;
mod rings;
mod subgraphs;
mod system;
pub mod torsions;
mod united_atoms;
mod weights;

pub use augment::Augmentation;
pub use batch::{GraphBatch, split_by_cost};
pub use classes::Classes;
pub use environment::Environment;
pub use example::Example;
pub use graph::{Graph, MAX_ATOMS};
pub use loss::{Batch, Lesson, LossWeights, Term};
pub use network::{BOND_CLASSES, CHARGE_CLASSES, Guess, Input, Network, Prediction};
pub use networks::{
    EgnnConfig, FlagshipConfig, GeoDiffConfig, Identity, McfConfig, NetworkConfig, SemlaConfig,
};
pub use subgraphs::Mask;
pub use system::System;
pub use united_atoms::ExplicitAtoms;
pub use weights::{Layout, Slot, Weights};

/// Why a network cannot take a molecule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("it has {0} atoms, and the networks take 1 to {MAX_ATOMS}")]
    Size(usize),
    #[error("the network has no embedding for {0}")]
    Element(&'static str),
}
