//! The training loop, optimisers, checkpoints and presets.
//!
//! ```
//! use ssd_kernels::DeviceChoice;
//! use ssd_training::{Recipe, Run};
//!
//! // With no data named, it trains on the built-in sample of QM9.
//! let recipe = Recipe::new("flagship").set("run.steps=2")?.set("run.batch=4")?.set("run.validation_samples=4")?;
//! let folder = tempfile::tempdir()?;
//! let mut run = Run::start(&recipe, folder.path(), DeviceChoice::Cpu)?;
//! run.train(|_event| {}, || false)?;
//! assert_eq!(ssd_sampling::Model::load(folder.path())?.description.trained_samples, 8);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod checkpoint;
mod config;
mod contacts;
mod error;
mod folder;
mod mixture;
mod objective;
mod optimiser;
mod presets;
mod recipe;
mod replica;
mod run;
mod torsions;
mod trainer;
mod validation;

pub use config::{Config, DataConfig, OptimiserConfig, OptimiserKind, RunConfig, TorsionConfig};
pub use error::Error;
pub use folder::{METRICS_FILE, REPORT_FILE, SETTINGS_FILE, holds_run, is_run_file};
pub use mixture::Mixture;
pub use presets::Preset;
pub use recipe::Recipe;
pub use run::{Devices, Event, Run, Stop};
pub use trainer::{Progress, Trainer};
pub use validation::Validated;
