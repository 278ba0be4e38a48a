//! Molecules, their file formats, stereochemistry and symmetry.
//!
//! ```
//! use ssd_chemistry::Molecule;
//!
//! let alanine = Molecule::from_smiles("N[C@@H](C)C(=O)O")?;
//! assert_eq!((alanine.atoms.len(), alanine.heavy_atom_count()), (13, 6));
//! assert_eq!(alanine.to_smiles()?, "C[C@H](N)C(=O)O");
//!
//! let open = Molecule::from_smiles("CC=CC(C)O")?.open_sites();
//! assert_eq!((open.centres.len(), open.double_bonds.len()), (1, 1));
//! # Ok::<(), ssd_chemistry::Error>(())
//! ```

mod bond_table;
mod check;
mod cumulene;
pub mod element;
mod error;
pub mod force_field;
mod graph;
pub mod input;
mod lines;
mod molecule;
mod record;
mod salts;
pub mod sdf;
mod stereo;
mod structure;
pub mod structures;
pub mod symmetry;
mod toolkit;
mod vsepr;
pub mod xyz;

pub use check::{Flaw, GeometryCheck};
pub use error::Error;
pub use graph::Neighbours;
pub use lines::MAX_LINE_BYTES;
pub use molecule::{
    Atom, Axis, Bond, BondOrder, Centre, Ensemble, Molecule, Stereo, StereoBond, StereoGroup,
};
pub use record::{Record, Rejected, estimate_fields_size};
pub use stereo::{Isomer, IsomerEnumerator, Isomers};
pub use structure::Structure;
pub use toolkit::{MAX_ATOMS, MAX_RINGS, MAX_SMILES_BYTES};
