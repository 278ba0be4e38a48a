//! A study's file: what is compared, what the paper found, and what it claims.

use crate::metrics::Metric;
use anyhow::{Context, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Study {
    /// Its file's stem, less the number that puts the studies in order.
    #[serde(skip)]
    pub name: String,
    pub title: String,
    #[serde(rename = "experiment")]
    pub experiments: Vec<Experiment>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Experiment {
    pub title: String,
    pub about: String,
    /// The budget's entry that gives its data and sizes.
    pub family: String,
    pub metrics: Vec<Metric>,
    #[serde(default)]
    pub figure: Picture,
    pub arms: Vec<Arm>,
    #[serde(default)]
    pub claims: Vec<Claim>,
}

/// What an experiment's metrics are plotted against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Picture {
    #[default]
    Arms,
    /// The training step.
    Curves,
    /// The arms' sampling steps, with a line for each preset.
    Steps,
    /// The molecules' atom counts.
    Atoms,
    /// The molecules' drift under the first arm.
    Drift,
    None,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arm {
    pub name: String,
    pub preset: String,
    /// In place of the experiment's.
    pub family: Option<String>,
    /// Settings of the training.
    #[serde(default)]
    pub set: toml::Table,
    /// Settings of the sampling alone, which need no run of their own.
    #[serde(default)]
    pub sample: toml::Table,
    /// Sampling steps, in place of the budget's.
    pub steps: Option<u64>,
    /// Whether it is trained with each of the budget's seeds.
    #[serde(default)]
    pub repeated: bool,
    /// The paper's figures, by metric.
    #[serde(default)]
    pub paper: BTreeMap<String, f64>,
}

/// That `arm` is better than each of `against`, in each metric.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub says: String,
    pub arm: String,
    pub against: Vec<String>,
    /// In place of the experiment's.
    pub metrics: Option<Vec<Metric>>,
    /// Claims sameness instead: the difference is within this share of the other arm's score.
    pub within: Option<f64>,
    /// Counts only the molecules above this on the figure's axis of atoms or drift.
    pub above: Option<Cut>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cut {
    Median,
    #[serde(untagged)]
    At(f64),
}

fn name_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split_once('-')
        .filter(|(number, _)| number.parse::<u8>().is_ok())
        .map_or(&*stem, |parts| parts.1)
        .into()
}

impl Study {
    /// The studies of `folder` that are `wanted`, by name or path, or else all.
    pub fn load(folder: &Path, wanted: &[String]) -> anyhow::Result<Vec<Self>> {
        let entries = folder.read_dir().with_context(|| folder.display().to_string())?;
        let mut files: Vec<PathBuf> =
            entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
        files.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
        files.sort();
        let find = |name: &String| {
            let known = || files.iter().map(|path| name_of(path)).collect::<Vec<_>>().join(", ");
            let listed = files.iter().find(|path| name_of(path).eq_ignore_ascii_case(name)).cloned();
            let found = listed.or(Some(PathBuf::from(name)).filter(|path| path.is_file()));
            found.with_context(|| format!("there is no study `{name}`; give a file, or one of: {}", known()))
        };
        let chosen = if wanted.is_empty() {
            files.clone()
        } else {
            wanted.iter().map(find).collect::<Result<_, _>>()?
        };
        chosen.iter().map(|path| Self::read(path)).collect()
    }

    fn read(path: &Path) -> anyhow::Result<Self> {
        let study = Self { name: name_of(path), ..crate::read_toml(path)? };
        for experiment in &study.experiments {
            experiment.check().with_context(|| format!("{}: {}", path.display(), experiment.title))?;
        }
        Ok(study)
    }
}

impl Experiment {
    pub fn arm_named(&self, name: &str) -> anyhow::Result<usize> {
        self.arms.iter().position(|arm| arm.name == name).with_context(|| format!("no arm is named `{name}`"))
    }

    /// Finds a slip of the pen before hours of training, and not after.
    fn check(&self) -> anyhow::Result<()> {
        ensure!(!self.arms.is_empty() && !self.metrics.is_empty(), "it needs an arm and a metric");
        for (index, arm) in self.arms.iter().enumerate() {
            ensure!(self.arm_named(&arm.name)? == index, "two arms are named `{}`", arm.name);
            ensure!(self.figure != Picture::Steps || arm.steps.is_some(), "`{}` needs its `steps`", arm.name);
            for key in arm.paper.keys() {
                let is_shown = self.metrics.iter().any(|metric| &metric.key == key);
                ensure!(is_shown, "`{}` has a figure for `{key}`, which is not among the metrics", arm.name);
            }
        }
        for claim in &self.claims {
            claim.against.iter().chain([&claim.arm]).try_for_each(|name| self.arm_named(name).map(drop))?;
            let has_axis = matches!(self.figure, Picture::Atoms | Picture::Drift);
            ensure!(claim.above.is_none() || has_axis, "`above` needs the figure \"atoms\" or \"drift\"");
        }
        Ok(())
    }
}
