//! A whole run: starting or resuming it, and the loop with its logs, validations and checkpoints.

use crate::checkpoint::Checkpoint;
use crate::folder::Folder;
use crate::torsions::train_torsions;
use crate::validation::{Validated, Validation};
use crate::{Config, Error, Mixture, Progress, Recipe, RunConfig, Trainer};
use serde_json::json;
use ssd_kernels::{DeviceChoice, Team};
use ssd_models::Example;
use ssd_sampling::{Description, Model};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

/// What a run reports while it trains.
#[derive(Debug)]
pub enum Event<'a> {
    /// So many steps are done.
    Step(u64),
    /// The mean loss since the last such event, and the conformers learned from in a second.
    Loss(f32, f64),
    /// Scores on the validation molecules after a step.
    Validated(u64, &'a Validated),
}

/// A closure that says whether to stop. Sampling asks it from any thread.
pub trait Stop: Fn() -> bool + Clone + Send + Sync + 'static {}

impl<F: Fn() -> bool + Clone + Send + Sync + 'static> Stop for F {}

/// Where a run trains. A [`DeviceChoice`] converts into one such device.
#[derive(Clone, Copy, Debug)]
pub struct Devices {
    /// Their kind.
    pub choice: DeviceChoice,
    /// How many share each batch. More than one must be GPUs.
    pub count: usize,
}

impl From<DeviceChoice> for Devices {
    fn from(choice: DeviceChoice) -> Self {
        Self { choice, count: 1 }
    }
}

impl Devices {
    fn open(self, config: &Config) -> Result<Team, Error> {
        if config.run.batch < self.count {
            return Err(Error::FewExamples);
        }
        Ok(Team::open(self.choice, config.run.precision, self.count)?)
    }
}

/// A run that is ready to train.
pub struct Run {
    preset: String,
    folder: Folder,
    mixture: Mixture,
    trainer: Trainer,
}

/// Paths that still hold when the run is resumed from another directory.
fn with_absolute_paths(mut config: Config) -> Result<Config, Error> {
    let named = config.data.train.iter_mut().chain([&mut config.data.validation]);
    for path in named.filter(|path| !path.as_os_str().is_empty()) {
        *path = std::path::absolute(&path).map_err(Error::io(path))?;
    }
    Ok(config)
}

fn merge_sorted<T: Copy + Ord>(first: &[T], second: &[T]) -> Vec<T> {
    BTreeSet::from_iter(first.iter().chain(second).copied()).into_iter().collect()
}

/// Gives `config` the settings that the weights of `model` depend on. Fails if the user's `recipe` changes one.
fn inherit_settings(config: &mut Config, model: &Description, recipe: &Recipe) -> Result<(), Error> {
    let Description { network, process, diffusion, sampler, .. } = model.clone();
    let mut inherited = Config { network, process, diffusion, sampler, ..config.clone() };
    inherited.data.united_atoms = model.united_atoms;
    *config = with_absolute_paths(recipe.over(inherited.clone())?)?;
    if model.makes_molecules() || !config.has_same_model(&inherited) {
        return Err(Error::setting(
            "`--from` takes a conformer model, and keeps its network, process, diffusion and data.united_atoms",
        ));
    }
    Ok(())
}

impl Run {
    /// Begins a run in `folder`, which must not hold one.
    pub fn start(recipe: &Recipe, folder: &Path, devices: impl Into<Devices>) -> Result<Self, Error> {
        Self::start_from(None, recipe, folder, devices)
    }

    /// The same from the weights of `initial_model`, if there is one, with a new optimiser.
    ///
    /// Its network, process and calibration replace those of `recipe`. Its torsion density is kept unless
    /// `torsions.steps` asks for a new one.
    pub fn start_from(
        initial_model: Option<Model>,
        recipe: &Recipe,
        folder: &Path,
        devices: impl Into<Devices>,
    ) -> Result<Self, Error> {
        let mut config = with_absolute_paths(recipe.config()?)?;
        let team = devices.into().open(&config)?;
        if crate::holds_run(folder) {
            return Err(Error::Occupied(folder.into()));
        }
        let mixture = Mixture::open(&config)?;
        let calibrated = mixture.calibrate()?;
        let model = match initial_model {
            Some(mut model) => {
                inherit_settings(&mut config, &model.description, recipe)?;
                let description = &mut model.description;
                description.elements = merge_sorted(&description.elements, &calibrated.elements);
                description.torsions.take_if(|_| config.torsions.steps > 0);
                model
            }
            None => {
                let Config { network, process, diffusion, sampler, .. } = config.clone();
                let united_atoms = config.data.united_atoms;
                let description =
                    Description { network, process, diffusion, sampler, united_atoms, ..calibrated };
                Model::untrained(description, config.run.seed)?
            }
        };
        Self::ready(
            recipe.preset().into(),
            Folder::create(folder)?,
            mixture,
            Checkpoint::fresh(model, config),
            team,
        )
    }

    /// Takes up the run in `folder` with its own settings, under those that `recipe` lays over its preset.
    pub fn resume(recipe: &Recipe, folder: &Path, devices: impl Into<Devices>) -> Result<Self, Error> {
        let (folder, mut checkpoint, preset) = Folder::reopen(folder)?;
        if recipe.preset.as_ref().is_some_and(|named| !named.eq_ignore_ascii_case(&preset)) {
            return Err(Error::Setting(format!(
                "this run began from the preset `{preset}`, not `{}`",
                recipe.preset()
            )));
        }
        let (old, config) =
            (&checkpoint.config, with_absolute_paths(recipe.over(checkpoint.config.clone())?)?);
        if !old.has_same_model(&config) || old.optimiser.kind != config.optimiser.kind {
            return Err(Error::setting(
                "a resumed run keeps its network, its process, its diffusion, data.united_atoms and its optimiser.kind",
            ));
        }
        let team = devices.into().open(&config)?;
        let mixture = Mixture::open(&config)?;
        let is_new = |element: &u8| !checkpoint.description.elements.contains(element);
        if let Some(element) = mixture.calibrate()?.elements.into_iter().find(is_new) {
            return Err(Error::NewElement(ssd_chemistry::element::symbol(element)));
        }
        folder.rewind_log(checkpoint.done)?;
        checkpoint.config = config;
        Self::ready(preset, folder, mixture, checkpoint, team)
    }

    fn ready(
        preset: String,
        folder: Folder,
        mut mixture: Mixture,
        mut start: Checkpoint,
        team: Team,
    ) -> Result<Self, Error> {
        if let count @ 1.. = mixture.exclude_from_validation(&start.description.molecules) {
            tracing::warn!("validation molecules left out because the model was trained on them: {count}");
        }
        start.description.sampler = start.config.sampler.clone();
        start.description.environments =
            merge_sorted(&start.description.environments, &start.config.data.environments);
        start.description.molecules = mixture.added_to(&start.description.molecules);
        let (scales, parameters) = (&start.description.scales, start.description.layout()?.parameter_count());
        tracing::info!("calibration: r = {:.2} Å, d_min = {:.2} Å", scales.shell_radius, scales.min_bond);
        tracing::info!("training {parameters} parameters from step {} on {team}", start.done);
        let run = Self { preset, folder, mixture, trainer: Trainer::resume(start, team)? };
        run.save()?;
        run.folder.write_settings(run.trainer.config(), &run.preset)?;
        Ok(run)
    }

    /// The model in training.
    pub fn trainer(&self) -> &Trainer {
        &self.trainer
    }

    fn save(&self) -> Result<(), Error> {
        self.folder.save(self.trainer.checkpoint()?, &self.preset)
    }

    /// Trains until the last step, or until `stop` says so. Either way the folder is left usable and resumable.
    pub fn train(&mut self, mut report: impl FnMut(Event), stop: impl Stop) -> Result<(), Error> {
        let settings = self.trainer.config().run.clone();
        if self.trainer.config().torsions.steps > 0 && self.trainer.description().torsions.is_none() {
            let log = |scores| self.folder.log(&json!({ "step": self.trainer.done(), "torsions": scores }));
            let density =
                train_torsions(&self.mixture, self.trainer.config(), self.trainer.compute(), &stop, log)?;
            let Some(density) = density else { return Ok(()) };
            self.trainer.set_torsions(density);
            self.save()?;
        }
        let validation = Validation::new(&self.mixture, &self.trainer);
        let (mut since, mut stopping, mut next) = (Instant::now(), stop(), None);
        while self.trainer.done() < settings.steps && !stopping {
            next = self.step(next)?;
            let done = self.trainer.done();
            report(Event::Step(done));
            stopping = stop();
            let due = |period: u64| done.is_multiple_of(period) || done == settings.steps;
            let validation = validation.as_ref().filter(|_| due(settings.validate_every) && !stopping);
            // Saving first lets a validation be dropped at any moment.
            let saving = due(settings.checkpoint_every) || stopping || validation.is_some();
            if !(due(settings.log_every) || saving) {
                continue;
            }
            report(self.log_losses(since)?);
            if saving {
                self.save()?;
            }
            if let Some(validation) = validation {
                let Some((loss, scored)) = validation.run(&self.trainer, stop.clone())? else { break };
                self.folder.log(&json!({ "step": done, "validation": scored.summary(loss) }))?;
                report(Event::Validated(done, &scored));
            }
            since = Instant::now();
        }
        Ok(())
    }

    /// Takes a step, on `drawn` if its examples are ready. A GPU's next ones are drawn meanwhile, and returned.
    fn step(&mut self, drawn: Option<Vec<Example>>) -> Result<Option<Vec<Example>>, Error> {
        let (system, done) = (Arc::clone(self.trainer.system()), self.trainer.done());
        let RunConfig { seed, batch, .. } = self.trainer.config().run;
        let draw = |step| self.mixture.batch(&system, [seed, step], batch);
        let (examples, mut next) = (drawn.unwrap_or_else(|| draw(done)), None);
        rayon::in_place_scope(|scope| {
            if !self.trainer.compute().is_cpu() {
                scope.spawn(|_| next = Some(draw(done + 1)));
            }
            self.trainer.step(&examples)
        })?;
        Ok(next)
    }

    /// Logs the steps that were taken `since` the last time.
    fn log_losses(&mut self, since: Instant) -> Result<Event<'static>, Error> {
        let Progress { steps, loss, gradient_norm } = self.trainer.progress()?;
        let (config, done) = (self.trainer.config(), self.trainer.done());
        let samples = steps * config.run.batch;
        if !(loss.is_finite() && gradient_norm.is_finite()) {
            return Err(Error::Diverged(done));
        }
        let (speed, rate) = (samples as f64 / since.elapsed().as_secs_f64(), config.rate_at(done - 1));
        self.folder.log(&json!({
            "step": done, "loss": loss, "gradient_norm": gradient_norm, "rate": rate, "samples_per_second": speed.round(),
        }))?;
        Ok(Event::Loss(loss, speed))
    }
}
