//! Checked conformer ensembles, for molecules that are bound to a protein or in the gas phase.
//!
//! ```
//! use ssd_conformers::{Compute, ConformerGenerator, Model, Molecule, Options, Precision};
//!
//! let options = Options { count: 4, ..Options::default() };
//! let generator = ConformerGenerator::new(&Model::built_in(), &Compute::cpu(Precision::default()), options)?;
//! let alanine = Molecule::from_smiles("C[C@H](N)C(=O)O")?;
//! let generated = generator.generate(&[&alanine]).remove(0)?;
//! assert_eq!(generated.conformers.len(), 4);
//! assert_eq!(generated.conformers[0].isomer, "C[C@H](N)C(=O)O");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arrange;
mod bound;
mod generator;
mod isomers;
mod medoids;
mod metropolis;
mod options;
mod pucker;
mod quotas;
mod relaxer;
mod rings;
mod rmsd;
mod shapes;
mod torsions;
mod tree;
mod vacuum;

pub use generator::{Conformer, ConformerGenerator, ConformerSet};
pub use options::Options;
pub use ssd_sampling::{Compute, Environment, Error, Model, Molecule, Precision, Refusal};
pub use vacuum::select_low_energy;

type Rng = rand_pcg::Pcg64Mcg;
