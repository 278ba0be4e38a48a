//! SDF and MOL files, V2000 and V3000.
//!
//! ```
//! use ssd_chemistry::{Molecule, sdf};
//!
//! let writer = sdf::Writer::new(&Molecule::from_smiles("Cl")?)?;
//! let mut file = Vec::new();
//! writer.append(&mut file, "acid", &[[0.0, 0.0, 0.0], [0.0, 0.0, 1.27]], [("source", "example")])?;
//!
//! for raw in sdf::split(&file[..]) {
//!     let record = raw?.parse()?;
//!     assert_eq!((&record.title[..], record.positions.unwrap()[1][2]), ("acid", 1.27));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod parse;
mod split;
mod tangle;
mod writer;

pub(crate) use block::is_counts_line;
pub use split::{MAX_RECORD_BYTES, RawRecord, Split, split};
pub use writer::Writer;
pub(crate) use writer::as_written;
