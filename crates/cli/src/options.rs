//! The options of every command that samples from a model.

use crate::Misuse;
use crate::output::has_extension;
use crate::records::Format;
use ssd_kernels::{Compute, DeviceChoice, Precision};
use ssd_sampling::{Model, Sampler};
use ssd_training::{Config, Recipe};
use std::path::{Path, PathBuf};

/// Parses a length or an energy.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|number: &f64| *number > 0.0 && number.is_finite())
        .ok_or("expected a number above 0")
}

#[derive(clap::Args)]
pub struct Writing {
    /// The file to write: SDF, or XYZ if it ends in .xyz, and gzipped if it ends in .gz
    #[arg(short, long, value_name = "OUT", default_value = "-")]
    pub out: PathBuf,
    /// The output's format [default: by its name]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
}

impl Writing {
    pub fn format(&self) -> Format {
        self.format.unwrap_or(if has_extension(&self.out, "xyz") { Format::Xyz } else { Format::Sdf })
    }
}

#[derive(clap::Args)]
pub struct Sampling {
    /// Seed of the samples
    #[arg(long, value_name = "S", default_value_t = 0)]
    pub seed: u64,
    /// Steps from the prior to the structure [default: the model's; a repair takes 10]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    pub steps: Option<u16>,
    /// Change a setting under sampler, such as sampler.denoiser=ddim, or process.noise
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// auto, cpu, cuda or wgpu
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Of matrix products: bf16 (where the hardware has it) or f32
    #[arg(long, default_value = "bf16")]
    precision: Precision,
}

impl Sampling {
    pub fn sampler(&self, model: Option<&Path>) -> anyhow::Result<Sampler> {
        self.sampler_with(model, None)
    }

    /// The same with these `steps` in place of the model's, unless the user names others.
    pub fn sampler_with(&self, model: Option<&Path>, steps: Option<usize>) -> anyhow::Result<Sampler> {
        let compute = Compute::open(self.device, self.precision)?;

        let mut model = model.map_or_else(|| Ok(Model::built_in()), Model::load)?;
        let ssd_sampling::Description { sampler: config, process, .. } = &mut model.description;
        config.steps = steps.unwrap_or(config.steps);
        let is_free = |setting: &&String| {
            setting.trim().starts_with("sampler.") || setting.trim().starts_with("process.noise")
        };
        if let Some(fixed) = self.set.iter().find(|setting| !is_free(setting)) {
            return Err(Misuse(format!(
                "`{fixed}`: only sampler.* and process.noise can change after training"
            ))
            .into());
        }
        let recipe = self.set.iter().try_fold(Recipe::default(), |recipe, setting| recipe.set(setting))?;
        let changed =
            recipe.over(Config { sampler: config.clone(), process: process.clone(), ..Config::default() })?;
        (*config, *process) = (changed.sampler, changed.process);
        config.steps = self.steps.map_or(config.steps, usize::from);
        tracing::info!("sampling in up to {} steps on {compute}", config.steps);
        Ok(Sampler::new(&model, &compute)?)
    }
}
