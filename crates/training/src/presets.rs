//! The named sets of settings.
//!
//! A preset's file starts with a line on what it is, and lists only what differs from the preset that it builds on.
//! Its tables under `published` are variants: the published sizes and schedules for a data set.

use crate::recipe::flatten;
use toml::{Table, Value};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../presets/", $name, ".toml")))),*]
    };
}

const FILES: [(&str, &str); 13] = files!(
    "flagship",
    "quick",
    "built-in",
    "geodiff",
    "ssd-geodiff",
    "subgdiff",
    "ssd-subgdiff",
    "mcf",
    "ssd-mcf",
    "edm",
    "ssd-edm",
    "semlaflow",
    "ssd-flow"
);
const VARIANTS: [(&str, &str); 2] = [("qm9", "QM9"), ("drugs", "GEOM-Drugs")];

/// A named set of settings.
#[derive(Clone, Debug)]
pub struct Preset {
    /// What `ssd train` calls it.
    pub name: String,
    /// One line on what it is.
    pub summary: String,
    /// What differs from the defaults. A later entry overrides an earlier one.
    pub(crate) settings: Vec<(String, Value)>,
}

/// The settings of the preset `name`, with those that it builds on: its own, and those of its `variant`.
fn settings(name: &str, variant: &str) -> [Vec<(String, Value)>; 2] {
    let (_, text) = FILES.into_iter().find(|file| file.0 == name).expect("a preset builds on a known one");
    let mut table: Table = text.parse().expect("presets are valid");
    let base = table.remove("preset");
    let [mut own, mut varied] =
        base.map(|base| settings(base.as_str().unwrap_or_default(), variant)).unwrap_or_default();
    let published = table.remove("published");
    for part in ["both", variant] {
        let part = published.as_ref().and_then(|variants| variants.get(part)?.as_table().cloned());
        varied.extend(flatten(part.unwrap_or_default(), ""));
    }
    own.extend(flatten(table, ""));
    [own, varied]
}

impl Preset {
    /// Every preset, then every variant.
    pub fn all() -> Vec<Self> {
        let (mut presets, mut variants) = (Vec::new(), Vec::new());
        for (name, text) in FILES {
            let summary = text.lines().next().unwrap_or_default().trim_start_matches("# ").into();
            let [own, _] = settings(name, "");
            presets.push(Self { name: name.into(), summary, settings: own });
            for (variant, data) in VARIANTS {
                let parts = settings(name, variant);
                let summary = format!("`{name}` at the published size and schedule for {data}");
                variants.extend((!parts[1].is_empty()).then(|| Self {
                    name: format!("{name}-{variant}"),
                    summary,
                    settings: parts.concat(),
                }));
            }
        }
        [presets, variants].concat()
    }
}
