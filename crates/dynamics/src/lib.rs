//! Priors, paths, drifts and integrators of Spherical Shell Diffusion, and the processes that it is compared with.
//!
//! Time runs from t = 0, the centred structure, to t = 1, a draw from the prior. Lengths are in ångström.
//! This crate knows no network and no molecule. A network supplies a displacement, [`Process::velocity`] turns
//! it into the reverse dynamics, and the same call serves training and sampling.
//!
//! ```
//! use rand::SeedableRng;
//! use ssd_dynamics::{Process, ProcessConfig, Scales};
//!
//! let process = Process::new(ProcessConfig::default(), Scales::uniform(2.27, 0.96))?;
//! let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(0);
//! let hydrogen = [[-0.37, 0.0, 0.0], [0.37, 0.0, 0.0]];
//! let sample = process.noise(&mut rng, &hydrogen, 0.0);
//! assert!((ssd_geometry::distance(sample.x_t[0], sample.x_t[1]) - 0.74).abs() < 1e-5);
//! # Ok::<(), ssd_dynamics::ConfigError>(())
//! ```

mod categorical;
mod config;
mod denoise;
mod diffusion;
mod drift;
mod integrate;
mod path;
mod prior;
mod subgraph;

pub use categorical::{next_class, noised_class};
pub use config::{
    Assignment, ConfigError, DriftWeight, Kind, Length, Path, Prior, Process, ProcessConfig, Radius, Scales,
    Target, Times,
};
pub use denoise::{Denoiser, Denoising, Step};
pub use diffusion::{Diffusion, DiffusionConfig, Extent, Level, Schedule};
pub use drift::{State, cap_speed};
pub use integrate::{Integrator, time_grid};
pub use path::PathSample;
pub use prior::gaussian_points;
pub use subgraph::{mask_moves, path_block, staggered_times};
