//! The runs and evaluations that studies need. Each is named by its resolved settings, so equal ones are one.

use crate::budget::{Budget, Family};
use crate::study::{Arm, Study};
use anyhow::{Context, ensure};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Values as TOML, under dotted names.
type Settings = BTreeMap<String, String>;

pub struct Plan {
    jobs: BTreeMap<PathBuf, Job>,
    /// By study, experiment and arm: the file of each seed's evaluation.
    evaluations: BTreeMap<(String, usize, usize), Vec<PathBuf>>,
}

/// One training run, and the evaluations of its model.
pub struct Job {
    pub folder: PathBuf,
    pub data: Vec<DataSet>,
    pub training: Task,
    pub evaluations: Vec<Task>,
}

/// One call of `ssd`.
pub struct Task {
    pub arguments: Vec<String>,
    /// The file that exists once it is done.
    pub result: PathBuf,
    /// Molecules trained on, or molecules scored times steps. `None` where all of a test set is scored.
    work: Option<u64>,
    speed: Option<f64>,
}

pub struct DataSet {
    pub source: PathBuf,
    pub pack: PathBuf,
}

/// A preset's every setting.
pub type Presets<'a> = &'a dyn Fn(&str) -> anyhow::Result<Table>;

fn key(of: impl serde::Serialize) -> String {
    format!("{:08x}", crc32fast::hash(&serde_json::to_vec(&of).expect("keys are plain data")))
}

fn flatten(table: &Table, prefix: &str) -> Settings {
    let entry = |(name, value): (&String, &Value)| match value {
        Value::Table(inner) => flatten(inner, &format!("{prefix}{name}.")),
        // Presets print single precision, and 5 is 5.0.
        Value::Float(number) => [(format!("{prefix}{name}"), (*number as f32).to_string())].into(),
        value => [(format!("{prefix}{name}"), value.to_string())].into(),
    };
    table.iter().flat_map(entry).collect()
}

/// `--set` for each of `changes` that `base` does not have already.
fn assignments(base: &Settings, changes: &Settings) -> anyhow::Result<Vec<String>> {
    let mut arguments = Vec::new();
    for (name, value) in changes {
        if base.get(name).with_context(|| format!("the preset has no setting `{name}`"))? != value {
            arguments.push(format!("--set={name}={value}"));
        }
    }
    Ok(arguments)
}

impl DataSet {
    /// Its pack is named after the source's place and size, so other data gives other runs.
    fn find(name: &Path, data: &Path, out: &Path) -> anyhow::Result<Self> {
        let missing = || {
            format!("the budget needs {}; name the data's folder with `--data`", data.join(name).display())
        };
        let source = data.join(name).canonicalize().with_context(missing)?;
        let stem = source.file_prefix().unwrap_or_default().display();
        let pack = out
            .join("packs")
            .join(format!("{stem}-{}.ssdpack", key((source.to_string_lossy(), source.metadata()?.len()))));
        Ok(Self { source, pack })
    }
}

impl Job {
    fn new(
        arm: &Arm,
        family: &Family,
        seed: u64,
        presets: Presets,
        data: &Path,
        out: &Path,
    ) -> anyhow::Result<Self> {
        let preset = format!("{}{}", arm.preset, family.suffix);
        let mut settings = flatten(&presets(&preset)?, "");
        let mut changes = flatten(&family.set, "");
        changes.extend(flatten(&arm.set, ""));
        changes.insert("run.seed".into(), seed.to_string());
        let mut training = vec![preset.clone()];
        training.extend(assignments(&settings, &changes)?);
        settings.extend(changes);

        let mut scoring = vec![format!("--protocol={}", family.protocol)];
        let steps = arm.steps.unwrap_or(family.steps);
        scoring.push(format!("--steps={steps}"));
        scoring.extend(family.molecules.map(|count| format!("--molecules={count}")));
        scoring.extend(family.samples.map(|count| format!("-n={count}")));
        scoring.extend(assignments(&settings, &flatten(&arm.sample, ""))?);

        // A key has the packs' names and not their folder, so the results can be moved.
        let mut sets = Vec::new();
        let mut attach =
            |option: &str, names: &[PathBuf], arguments: &mut Vec<String>| -> anyhow::Result<Vec<String>> {
                let mut packs = Vec::new();
                for name in names {
                    let set = DataSet::find(name, data, out)?;
                    arguments.push(format!("--{option}={}", set.pack.display()));
                    packs.push(set.pack.file_name().unwrap_or_default().to_string_lossy().into());
                    sets.push(set);
                }
                Ok(packs)
            };
        let train = attach("data", &family.train, &mut training)?;
        let validation = attach("val", family.validation.as_slice(), &mut training)?;
        let folder = out.join("runs").join(format!("{preset}-{}", key((&settings, train, validation))));
        let scoring_key = key((scoring.clone(), attach("reference", family.test.as_slice(), &mut scoring)?));

        let count = |name: &str| settings.get(name)?.parse::<u64>().ok();
        let training = Task {
            arguments: training,
            result: folder.join("trained.json"),
            work: count("run.steps")
                .zip(count("run.batch"))
                .map(|(steps, batch)| steps.saturating_mul(batch)),
            speed: family.speed.map(|speed| speed[0]),
        };
        let evaluation = Task {
            arguments: scoring,
            result: folder.join(format!("scores-{scoring_key}.json")),
            work: family.molecules.or(family.samples).map(|count| count.saturating_mul(steps)),
            speed: family.speed.map(|speed| speed[1]),
        };
        Ok(Self { folder, data: sets, training, evaluations: vec![evaluation] })
    }

    fn tasks(&self) -> impl Iterator<Item = &Task> {
        std::iter::once(&self.training).chain(&self.evaluations)
    }

    pub fn is_finished(&self) -> bool {
        self.tasks().all(Task::is_done)
    }
}

impl Task {
    pub fn is_done(&self) -> bool {
        self.result.exists()
    }

    fn seconds(&self) -> Option<f64> {
        Some(self.work? as f64 / self.speed?)
    }
}

impl Plan {
    pub fn new(
        studies: &[Study],
        budget: &Budget,
        presets: Presets,
        data: &Path,
        out: &Path,
    ) -> anyhow::Result<Self> {
        let mut plan = Self { jobs: BTreeMap::new(), evaluations: BTreeMap::new() };
        for study in studies {
            for (number, experiment) in study.experiments.iter().enumerate() {
                for (index, arm) in experiment.arms.iter().enumerate() {
                    let mut add = || -> anyhow::Result<Vec<PathBuf>> {
                        let name = arm.family.as_ref().unwrap_or(&experiment.family);
                        let Some(family) = budget.family(name, &arm.preset)? else { return Ok(Vec::new()) };
                        let seeds = 0..if arm.repeated { family.seeds } else { 1 };
                        seeds
                            .map(|seed| Ok(plan.add(Job::new(arm, family, seed, presets, data, out)?)))
                            .collect()
                    };
                    let files = add().with_context(|| format!("study {}, {}", study.name, arm.name))?;
                    let earlier = plan.evaluations.insert((study.name.clone(), number, index), files);
                    ensure!(earlier.is_none(), "two studies are named `{}`", study.name);
                }
            }
        }
        Ok(plan)
    }

    /// Returns the file of the job's one evaluation.
    fn add(&mut self, job: Job) -> PathBuf {
        let result = job.evaluations[0].result.clone();
        match self.jobs.get_mut(&job.folder) {
            Some(known) if known.tasks().any(|task| task.result == result) => {}
            Some(known) => {
                known.evaluations.extend(job.evaluations);
                known.data.extend(job.data);
            }
            None => drop(self.jobs.insert(job.folder.clone(), job)),
        }
        result
    }

    /// An arm's evaluations, one for each seed. It has none if the budget leaves it out.
    pub fn evaluations(&self, study: &Study, experiment: usize, arm: usize) -> &[PathBuf] {
        &self.evaluations[&(study.name.clone(), experiment, arm)]
    }

    /// The jobs are dealt out, longest first. What is done plays no part, so shares never overlap.
    pub fn share(&self, (share, count): (usize, usize)) -> Vec<&Job> {
        let mut jobs: Vec<_> = self.jobs.values().collect();
        let length =
            |job: &&Job| (job.tasks().filter_map(Task::seconds).sum::<f64>() as u64, job.training.work);
        jobs.sort_by_key(|job| std::cmp::Reverse(length(job)));
        jobs.into_iter().skip(share).step_by(count).collect()
    }
}

/// What is left to do of `jobs`. A run that was interrupted counts in full.
pub fn cost(jobs: &[&Job]) -> String {
    let left =
        |job: &&Job| job.tasks().filter(|task| !task.is_done()).map(Task::seconds).sum::<Option<f64>>();
    let minutes = |seconds: Option<f64>| {
        seconds.map(|seconds| format!(", about {:.1} core-minutes", seconds / 60.0)).unwrap_or_default()
    };
    let (mut lines, mut runs, mut molecules, mut evaluations) = (String::new(), 0, 0, 0);
    for job in jobs.iter().filter(|job| !job.is_finished()) {
        let is_new = !job.training.is_done();
        let training = job.training.work.filter(|_| is_new).unwrap_or(0);
        let scorings = job.evaluations.iter().filter(|task| !task.is_done()).count();
        let name = job.folder.file_name().unwrap_or_default().display().to_string();
        lines += &format!(
            "{name:<30}{training:>10} molecules to train on, {scorings} to evaluate{}\n",
            minutes(left(job))
        );
        (runs, molecules, evaluations) =
            (runs + usize::from(is_new), molecules + training, evaluations + scorings);
    }
    let total = jobs.iter().map(left).sum::<Option<f64>>().filter(|&seconds| seconds > 0.0);
    format!(
        "{lines}To do: {runs} of {} runs, on {molecules} molecules in all, and {evaluations} evaluations{}.",
        jobs.len(),
        minutes(total)
    )
}
