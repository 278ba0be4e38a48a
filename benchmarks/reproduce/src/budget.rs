//! A budget: for each family of runs, the data, the sizes and the evaluation.

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// The entry that every family of a budget starts from.
const COMMON: &str = "all";

#[derive(Debug)]
pub struct Budget {
    /// How it differs from the paper's, for the head of the results.
    pub note: String,
    families: BTreeMap<String, Family>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Family {
    /// Data sets, under `--data`. Without them, the built-in sample of QM9.
    pub train: Vec<PathBuf>,
    pub validation: Option<PathBuf>,
    pub test: Option<PathBuf>,
    /// The presets that are run, if not all.
    pub only: Option<Vec<String>>,
    /// Appended to a preset's name, to choose its published size.
    pub suffix: String,
    /// Settings of the training, under an arm's own.
    pub set: Table,
    /// How many seeds a repeated arm has.
    pub seeds: u64,
    pub protocol: String,
    /// Test molecules, if not all.
    pub molecules: Option<u64>,
    /// Whole molecules to sample.
    pub samples: Option<u64>,
    /// Sampling steps.
    pub steps: u64,
    /// For the estimate of the cost: molecules trained on, and molecules scored for one step, in a second of a core.
    pub speed: Option<[f64; 2]>,
}

/// `base` with `over` laid on it, table by table.
fn merged(mut base: Table, over: &Table) -> Table {
    for (key, value) in over {
        let value = match (base.remove(key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merged(under, over).into(),
            _ => value.clone(),
        };
        base.insert(key.clone(), value);
    }
    base
}

/// An entry over the one that it is `like`, or else over the common one.
fn inherited(entries: &BTreeMap<String, Table>, name: &str, depth: usize) -> anyhow::Result<Table> {
    ensure!(depth <= entries.len(), "`like` goes in a circle");
    let mut entry = entries.get(name).with_context(|| format!("there is no family `{name}`"))?.clone();
    let base = match entry.remove("like") {
        Some(Value::String(parent)) => inherited(entries, &parent, depth + 1)?,
        Some(_) => bail!("`like` must be a family's name in quotes"),
        None => entries.get(COMMON).cloned().unwrap_or_default(),
    };
    Ok(merged(base, &entry))
}

impl Budget {
    pub fn load(path: &Path, name: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Written {
            note: String,
            #[serde(flatten)]
            entries: BTreeMap<String, Table>,
        }

        let budgets: BTreeMap<String, Written> = crate::read_toml(path)?;
        let known = || budgets.keys().cloned().collect::<Vec<_>>().join(", ");
        let Written { note, entries } = budgets
            .get(name)
            .with_context(|| format!("there is no budget `{name}`; use one of: {}", known()))?;
        let family = |name: &str| {
            let family: Family = inherited(entries, name, 0)?.try_into()?;
            let is_whole = family.steps > 0 && family.seeds > 0 && !family.protocol.is_empty();
            ensure!(is_whole, "it needs `steps`, `seeds` and `protocol`");
            Ok(family)
        };
        let families = entries.keys().filter(|&key| key != COMMON).map(|key| {
            Ok((key.clone(), family(key).with_context(|| format!("{}: {name}.{key}", path.display()))?))
        });
        Ok(Self { note: note.trim().into(), families: families.collect::<anyhow::Result<_>>()? })
    }

    /// `None` if the budget does not run `preset` in this family.
    pub fn family(&self, name: &str, preset: &str) -> anyhow::Result<Option<&Family>> {
        let missing = || format!("the budget has no family `{name}`; to leave it out, give it `only = []`");
        let family = self.families.get(name).with_context(missing)?;
        Ok(family.only.as_ref().is_none_or(|only| only.iter().any(|name| name == preset)).then_some(family))
    }
}
