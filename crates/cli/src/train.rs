//! `ssd train` and `ssd presets`.

use crate::{Misuse, Outcome, eval, terminal};
use ssd_datasets::{Dataset, Split};
use ssd_kernels::DeviceChoice;
use ssd_metrics::Protocol;
use ssd_sampling::{Model, Sampler, Scored};
use ssd_training::{Devices, Event, Preset, Recipe, Run, Validated, holds_run};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    /// A preset's name, or a file of settings [default: quick]
    #[arg(value_name = "PRESET|FILE.toml")]
    recipe: Option<String>,
    /// A data set to train on; repeat it to mix several [default: a built-in sample of QM9]
    #[arg(long, value_name = "PATH")]
    data: Vec<String>,
    /// A data set to validate on [default: one training molecule in a hundred]
    #[arg(long, value_name = "PATH")]
    val: Option<String>,
    /// The run's folder [default: a new one under runs/, or with --resume the newest]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Change a setting, such as run.steps=3000; `ssd presets flagship` lists them
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Seed of the initial weights and of the batches
    #[arg(long, value_name = "S", value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// Save and stop this long after the command starts, such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    max_time: Option<Duration>,
    /// Go on from the run's checkpoint
    #[arg(long)]
    resume: bool,
    /// Start from the weights of this run, model file or `built-in`
    #[arg(long, value_name = "M", conflicts_with = "resume")]
    from: Option<PathBuf>,
    /// auto, cpu, cuda or wgpu
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Share each batch among this many of the machine's GPUs
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    gpus: u8,
}

impl Arguments {
    fn recipe(&self) -> anyhow::Result<Recipe> {
        let mut recipe = match &self.recipe {
            Some(name) if name.contains(['.', '/']) => Recipe::from_file(Path::new(name))?,
            Some(name) => Recipe::new(name),
            // Someone who brings data wants the real thing.
            None if !self.data.is_empty() && !self.resume => Recipe::new("flagship"),
            None => Recipe::default(),
        };
        if !self.data.is_empty() {
            recipe = recipe.with("data.train", self.data.clone());
        }
        if let Some(path) = &self.val {
            recipe = recipe.with("data.validation", path.as_str());
        }
        if let Some(seed) = self.seed {
            recipe = recipe.with("run.seed", seed);
        }
        Ok(self.set.iter().try_fold(recipe, |recipe, assignment| recipe.set(assignment))?)
    }

    /// Runs are numbered runs/NAME, runs/NAME-2 and so on.
    fn folder(&self) -> anyhow::Result<PathBuf> {
        if let Some(folder) = &self.out {
            return Ok(folder.clone());
        }
        let stem = self.recipe.as_ref().and_then(|name| Path::new(name).file_stem()?.to_str());
        let name = stem.unwrap_or(if self.data.is_empty() { "quick" } else { "flagship" });
        let numbered = |number| {
            Path::new("runs").join(if number == 1 { name.into() } else { format!("{name}-{number}") })
        };
        let taken = (1..).take_while(|&number| holds_run(&numbered(number))).count();
        match (self.resume, taken) {
            (true, 0) => {
                Err(Misuse(format!("there is no runs/{name} to resume: name the run with `--out`")).into())
            }
            (true, newest) => Ok(numbered(newest)),
            (false, _) => Ok(numbered(taken + 1)),
        }
    }
}

pub fn run(arguments: Arguments) -> anyhow::Result<Outcome> {
    let started = Instant::now();
    let (recipe, folder) = (arguments.recipe()?, arguments.folder()?);
    let devices = Devices { choice: arguments.device, count: arguments.gpus.into() };
    let load = |path: &Path| if path == "built-in" { Ok(Model::built_in()) } else { Model::load(path) };
    let mut run = match arguments.resume {
        true => Run::resume(&recipe, &folder, devices)?,
        false => {
            Run::start_from(arguments.from.as_deref().map(load).transpose()?, &recipe, &folder, devices)?
        }
    };
    let config = run.trainer().config().clone();

    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    terminal::on_interrupt(|| INTERRUPTED.store(true, Relaxed))?;
    let (bar, mut table) = (terminal::progress(Some(config.run.steps), "steps"), None);
    bar.set_position(run.trainer().done());
    bar.reset_eta();
    let report = |event: Event| match event {
        Event::Step(done) => bar.set_position(done),
        Event::Loss(loss, speed) => bar.set_message(format!("loss {loss:.3}, {speed:.0} molecules/s")),
        Event::Validated(done, scored) => {
            tracing::info!("step {done}: {}; validation {}", bar.message(), one_line(scored));
            table = Some(scored.to_string());
        }
    };
    let max_time = arguments.max_time;
    run.train(report, move || {
        INTERRUPTED.load(Relaxed) || max_time.is_some_and(|limit| started.elapsed() >= limit)
    })?;
    drop(bar);

    let makes_molecules = run.trainer().description().makes_molecules();
    let (done, shown) = (run.trainer().done(), folder.display());
    if done < config.run.steps {
        tracing::info!(
            "stopped at step {done} of {}; `ssd train --resume --out {shown}` goes on",
            config.run.steps
        );
    } else if config.data.train.is_empty() && !makes_molecules {
        tracing::info!("scores on the sample's test molecules:");
        let sampler = Sampler::new(&run.trainer().model()?, run.trainer().compute())?;
        let references = eval::ensembles(&Dataset::sample(Split::Test)?);
        let rule = (Protocol::Geomol, Protocol::Geomol.default_threshold(&references));
        writeln!(
            std::io::stdout(),
            "{}",
            eval::conformers::score_model(&sampler, &references, rule, 0).evaluation
        )?;
    } else if let Some(table) = table {
        tracing::info!("scores of the last validation:");
        writeln!(std::io::stdout(), "{table}")?;
    }
    let time_left = max_time.map(|limit| limit.saturating_sub(started.elapsed()));
    let may_sample = done == config.run.steps && time_left.is_none_or(|left| left > Duration::from_secs(5));
    crate::report::leave_in(&folder, may_sample.then(|| run.trainer().model()).transpose()?);
    let command = if makes_molecules { "sample" } else { "generate CCO" };
    tracing::info!("the model is in {shown}; try `ssd {command} --model {shown}`");
    Ok(Outcome::complete_if(!INTERRUPTED.load(Relaxed)))
}

fn one_line(scores: &Validated) -> String {
    let Scored { evaluation, right_stereo, .. } = match scores {
        Validated::Conformers(scored) => &**scored,
        Validated::Molecules(scores) => {
            let (stable, valid) = (scores.molecule_stability, scores.validity);
            return format!("{stable:.1}% stable and {valid:.1}% valid under `{}`", scores.protocol);
        }
    };
    let [cov_r, mat_r, cov_p, mat_p] =
        [&evaluation.cov_r, &evaluation.mat_r, &evaluation.cov_p, &evaluation.mat_p].map(|score| score.mean);
    let stereo = right_stereo.map(|share| format!(", right stereo {share:.1}%")).unwrap_or_default();
    let failed =
        if evaluation.failed > 0 { format!(", {} failed", evaluation.failed) } else { String::new() };
    format!("COV-R {cov_r:.1}, MAT-R {mat_r:.3}, COV-P {cov_p:.1}, MAT-P {mat_p:.3}{stereo}{failed}")
}

pub fn presets(name: Option<String>) -> anyhow::Result<Outcome> {
    let mut out = std::io::stdout();
    match name {
        Some(name) => write!(out, "{}", Recipe::new(&name).config()?.to_toml())?,
        None => Preset::all()
            .iter()
            .try_for_each(|preset| writeln!(out, "{:<20}{}", preset.name, preset.summary))?,
    }
    Ok(Outcome::Complete)
}
