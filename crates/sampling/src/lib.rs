//! Model files and raw samples: coordinates of given molecules, whole new molecules, and repaired structures.
//!
//! ```
//! use ssd_sampling::{Compute, Model, Molecule, Precision, Request, Sampler};
//!
//! let sampler = Sampler::new(&Model::built_in(), &Compute::cpu(Precision::default()))?;
//! let alanine = Molecule::from_smiles("C[C@H](N)C(=O)O")?;
//! let samples = sampler.sample(&[Request::new(&alanine, 4)], 0).remove(0)?;
//! assert_eq!((samples.len(), samples[0].len()), (4, 13));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod error;
mod evaluate;
mod field;
mod identity;
mod invent;
mod memory;
mod model;
mod plan;
mod refine;
mod reverse;
mod sampler;
mod seed;
mod seen;
pub mod store;
mod streams;

pub use config::SamplerConfig;
pub use error::{Error, Refusal};
pub use evaluate::{Invented, Scored};
pub use model::{Description, MODEL_FILE, Model};
pub use sampler::{Request, Sampler};
pub use seed::seeded_rng;
pub use seen::SeenMolecules;
pub use ssd_chemistry::{Molecule, Structure};
pub use ssd_kernels::{Compute, DeviceChoice, Precision};
pub use ssd_models::{Environment, MAX_ATOMS};
