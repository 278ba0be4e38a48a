//! The quantities that a study can ask for, and where each is found.

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;
use ssd_report::{Observations, TrainingLog, findings, mean};
use std::collections::HashSet;
use std::path::Path;

/// Key, label and decimals. An arrow up marks those of which more is better.
const KNOWN: [(&str, &str, u8); 15] = [
    ("cov_r", "COV-R, % ↑", 1),
    ("mat_r", "MAT-R, Å ↓", 3),
    ("cov_p", "COV-P, % ↑", 1),
    ("mat_p", "MAT-P, Å ↓", 3),
    ("atom_stability", "stable atoms, % ↑", 1),
    ("molecule_stability", "stable molecules, % ↑", 1),
    ("validity", "valid, % ↑", 1),
    ("connected_validity", "valid and connected, % ↑", 1),
    ("uniqueness", "unique, % ↑", 1),
    ("radial_deviation", "radial deviation, Å ↓", 3),
    ("path_excess", "path excess ↓", 2),
    ("drift", "drift, Å ↓", 1),
    ("parameters", "parameters, M ↓", 2),
    ("training_time", "training, min ↓", 2),
    ("step_time", "sampling step, ms ↓", 3),
];
/// A key may begin with one of these and a dot.
const SCOPES: [&str; 4] = ["curve", "edm", "semla", "corrected"];
/// The training time is that of so many molecules, which is an epoch of QM9.
const EPOCH: f64 = 100_000.0;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Metric {
    pub key: String,
    pub field: String,
    /// The mean over a run's validations, or the score under another protocol.
    scope: Option<String>,
    pub shown: findings::Metric,
}

impl TryFrom<String> for Metric {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        let scoped = SCOPES
            .into_iter()
            .find_map(|scope| Some((Some(scope), key.strip_prefix(scope)?.strip_prefix('.')?)));
        let (scope, name) = scoped.unwrap_or((None, &key));
        let unknown =
            || format!("there is no metric `{key}`; use one of: {}", KNOWN.map(|known| known.0).join(", "));
        let (field, label, decimals) = KNOWN.into_iter().find(|known| known.0 == name).ok_or_else(unknown)?;
        let label = match scope {
            Some("curve") => format!("validation {label}"),
            Some(protocol) => format!("{protocol}: {label}"),
            None => label.into(),
        };
        Ok(Self {
            key,
            field: field.into(),
            scope: scope.map(String::from),
            shown: findings::Metric { label, decimals },
        })
    }
}

impl Metric {
    pub fn rises(&self) -> bool {
        self.shown.label.ends_with('↑')
    }
}

/// One seed of one arm.
pub struct Scored {
    pub scores: Value,
    pub log: TrainingLog,
}

impl Scored {
    pub fn read(evaluation: &Path) -> anyhow::Result<Self> {
        let read = || {
            let log =
                TrainingLog::parse(&std::fs::read_to_string(evaluation.with_file_name("metrics.jsonl"))?);
            anyhow::Ok(Self { scores: serde_json::from_slice(&std::fs::read(evaluation)?)?, log })
        };
        read().with_context(|| format!("{}; delete its folder to run it again", evaluation.display()))
    }

    pub fn molecules(&self) -> &[Value] {
        self.scores["per_molecule"].as_array().map_or(&[], Vec::as_slice)
    }

    /// A score for each molecule, or else a single one, which then has no interval.
    pub fn observe(&self, Metric { field, scope, .. }: &Metric) -> Observations {
        let (scores, molecules) = (&self.scores, self.molecules().iter());
        let single = |value: Option<f64>| Observations::of([value]);
        let logged =
            |pointer: &str| self.log.curve(pointer).into_iter().map(|point| point.1).collect::<Vec<_>>();
        let share = |counts: &dyn Fn(&Value) -> bool| {
            Observations::of(
                molecules.clone().map(|molecule| Some(if counts(molecule) { 100.0 } else { 0.0 })),
            )
        };
        match (scope.as_deref(), field.as_str()) {
            (Some("curve"), _) => single(mean(&logged(&format!("/validation/{field}")))),
            (Some(protocol), _) => single(scores["by_protocol"][protocol][field].as_f64()),
            (None, "parameters") => single(scores[field].as_f64().map(|count| count / 1e6)),
            (None, "training_time") => {
                single(median(logged("/samples_per_second")).map(|speed| EPOCH / speed / 60.0))
            }
            (None, "step_time") => {
                let time = || {
                    Some(
                        1e3 * scores["sampling_seconds"].as_f64()?
                            / scores["samples"].as_f64()?
                            / scores["steps"].as_f64()?,
                    )
                };
                single(time())
            }
            (None, "atom_stability") => {
                let counts = |molecule: &Value| {
                    Some([100.0 * molecule["stable_atoms"].as_f64()?, molecule["atoms"].as_f64()?])
                };
                Observations(molecules.map(|molecule| counts(molecule).unwrap_or_default()).collect())
            }
            (None, "molecule_stability") => share(&|molecule| molecule["stable_atoms"] == molecule["atoms"]),
            (None, "validity") => share(&|molecule| molecule["valid"] == true),
            (None, "connected_validity") => {
                share(&|molecule| molecule["valid"] == true && molecule["connected"] == true)
            }
            // Resampling makes duplicates of its own, so first sightings are marked before it.
            (None, "uniqueness") => {
                let mut seen = HashSet::new();
                let smiles = molecules
                    .map(|molecule| molecule["smiles"].as_str().filter(|_| molecule["valid"] == true));
                Observations::of(smiles.map(|smiles| Some(if seen.insert(smiles?) { 100.0 } else { 0.0 })))
            }
            _ if molecules.clone().all(|molecule| molecule.get(field).is_none()) => {
                single(scores["trajectory"][field].as_f64())
            }
            _ => Observations::of(molecules.map(|molecule| molecule[field].as_f64())),
        }
    }
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(values[(values.len() - 1) / 2]))
}
