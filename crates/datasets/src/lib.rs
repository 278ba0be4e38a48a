//! Conformer data sets: GEOM, QM9 and SDF files, fetched, cleaned, split, calibrated and packed for random access.
//!
//! ```
//! use ssd_datasets::{Calibration, Dataset, Split};
//!
//! // `Dataset::open` takes a pack, an SDF file, or any of the field's `formats`.
//! let data = Dataset::sample(Split::Val)?;
//! assert_eq!(data.len(), 100);
//! assert_eq!(data.conformer(0, 0).len(), data.molecule(0).atoms.len());
//!
//! let calibration = Calibration::of(&[(&data, 1.0)])?;
//! assert!((2.1..2.4).contains(&calibration.shell_radius));
//! # Ok::<(), ssd_datasets::Error>(())
//! ```

mod atom_order;
mod calibration;
mod clean;
mod dataset;
mod draft;
mod error;
mod fetch;
mod files;
pub mod formats;
mod pack;
mod pipeline;
mod prepare;
mod report;
mod sdf;
mod source;
mod split;

pub use calibration::{Calibration, RadiusFit};
pub use dataset::{Dataset, Reacted, Split};
pub use draft::discard_draft;
pub use error::{Error, Result};
pub use fetch::{Progress, Published, RemoteFile};
pub use prepare::prepare;
pub use report::{ReadReport, Rejection};
pub use sdf::{SdfEnsembles, SdfItem};
pub use split::{Part, Scheme, SplitReport, scaffold_key, shuffle, split};
