//! What is measured.

use serde::{Deserialize, Serialize};
use ssd_models::NetworkConfig;
use ssd_training::{Config, Recipe};
use std::fmt;
use std::sync::LazyLock;

/// The presets that have rows without being asked for by name: one for each network.
const PRESETS: [&str; 6] = ["geodiff", "subgdiff", "mcf", "edm", "semlaflow", "ssd-flow"];
/// The molecules of [`Work::List`], and the conformers of each.
pub const LIST_MOLECULES: usize = 40;
pub const LIST_CONFORMERS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Set {
    Qm9,
    Drugs,
}

impl Set {
    pub const ALL: [Self; 2] = [Self::Qm9, Self::Drugs];

    pub fn name(self) -> &'static str {
        match self {
            Self::Qm9 => "qm9",
            Self::Drugs => "drugs",
        }
    }

    /// Atom counts. The few giants among the drugs would cost RDKit most of its time.
    pub fn typical_sizes(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Self::Qm9 => 10..=29,
            Self::Drugs => 25..=56,
        }
    }

    /// A typical molecule: 3-hydroxybutanal, of 14 atoms, or ibuprofen, of 33.
    pub fn smiles(self) -> &'static str {
        match self {
            Self::Qm9 => "C[C@H](O)CC=O",
            Self::Drugs => "CC(C)Cc1ccc(cc1)[C@H](C)C(=O)O",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Work {
    /// Calls of the sampler, each for some conformers of each of some molecules.
    Sample {
        molecules: usize,
        conformers: usize,
    },
    /// Steps of training on so many conformers.
    Train {
        batch: usize,
    },
    /// From the start of the process to one conformer.
    Generate,
    /// The whole process `ssd generate` on a list of SMILES.
    List,
    Rmsd,
    /// ssd always cleans what it reads. This says whether its peer does.
    Read {
        clean: bool,
    },
}

/// A preset of a network other than the flagship's, by its place among all presets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Preset(usize);

static ALL_PRESETS: LazyLock<Vec<ssd_training::Preset>> = LazyLock::new(ssd_training::Preset::all);

impl Preset {
    fn named(name: &str) -> Option<Self> {
        let preset = Self(ALL_PRESETS.iter().position(|preset| preset.name == name)?);
        (!matches!(preset.config().network, NetworkConfig::Flagship(_))).then_some(preset)
    }

    pub fn name(self) -> &'static str {
        &ALL_PRESETS[self.0].name
    }

    pub fn config(self) -> Config {
        Recipe::new(self.name()).config().expect("presets are valid")
    }

    fn rows(self) -> impl Iterator<Item = Row> {
        let works = [Work::Sample { molecules: 32, conformers: 1 }, Work::Train { batch: 64 }];
        works.into_iter().flat_map(move |work| Set::ALL.map(|set| Row { work, set, preset: Some(self) }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row {
    pub work: Work,
    pub set: Set,
    /// `None` for the flagship, and for rows with no network.
    pub preset: Option<Preset>,
}

impl Row {
    pub fn all() -> impl Iterator<Item = Self> {
        let sampling = [(1, 1), (32, 1), (1024, 1), (32, 32)];
        let sampling = sampling.map(|(molecules, conformers)| Work::Sample { molecules, conformers });
        let reading = [false, true].map(|clean| Work::Read { clean });
        let works = sampling
            .into_iter()
            .chain([Work::Train { batch: 128 }, Work::Generate, Work::List, Work::Rmsd])
            .chain(reading);
        let presets = PRESETS.into_iter().filter_map(Preset::named).flat_map(Preset::rows);
        works.flat_map(|work| Set::ALL.map(|set| Self { work, set, preset: None })).chain(presets)
    }

    /// The rows whose names contain `filter`. One that starts with a preset's name has only that preset's.
    pub fn matching(filter: &str) -> Vec<Self> {
        let mut rows: Vec<Self> = match filter.split('/').next().and_then(Preset::named) {
            Some(preset) => preset.rows().collect(),
            None => Self::all().collect(),
        };
        rows.retain(|row| row.to_string().contains(filter));
        rows
    }

    /// The conformers in one call of the network's rows, and the calls in one timed pass.
    pub fn batches(self) -> Option<(usize, usize)> {
        match self.work {
            Work::Sample { molecules, conformers } => {
                let batch = molecules * conformers;
                Some((batch, if self.preset.is_some() { 1 } else { (128 / batch).clamp(1, 32) }))
            }
            // A flow conditions itself on one step of the two.
            Work::Train { batch } => Some((batch, 2)),
            Work::Generate => Some((1, 1)),
            Work::List | Work::Rmsd | Work::Read { .. } => None,
        }
    }

    /// The name of its model.
    pub fn model(self) -> &'static str {
        self.preset.map_or("flagship", Preset::name)
    }

    /// Whether its peer is held to the results of ssd's network.
    pub fn is_checked(self) -> bool {
        matches!(self.work, Work::Sample { .. } | Work::Train { .. })
    }

    pub fn has_pytorch_peer(self) -> bool {
        self.batches().is_some()
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (model, set) = (self.model(), self.set.name());
        f.pad(&match self.work {
            Work::Sample { molecules, conformers: 1 } => format!("{model}/sample/{set}/{molecules}"),
            Work::Sample { molecules, conformers } => {
                format!("{model}/sample/{set}/{molecules}x{conformers}")
            }
            Work::Train { batch } => format!("{model}/train/{set}/{batch}"),
            Work::Generate => format!("generate/first/{set}"),
            Work::List => format!("generate/list/{set}"),
            Work::Rmsd => format!("rmsd/{set}"),
            Work::Read { clean } => format!("read/{set}/{}", if clean { "clean" } else { "unpickle" }),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_that_names_a_preset_selects_only_its_rows() {
        let names = |filter| Row::matching(filter).iter().map(Row::to_string).collect::<Vec<_>>();
        assert_eq!(names("ssd-mcf-drugs/train/q"), ["ssd-mcf-drugs/train/qm9/64"]);
        assert_eq!(names("flagship/train/qm9"), ["flagship/train/qm9/128"]);
        assert_eq!(["edm", "flow", "train/qm9", "quick"].map(|filter| names(filter).len()), [4, 8, 7, 0]);
    }
}
