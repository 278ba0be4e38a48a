//! COV and MAT over a set of molecules.

use rayon::prelude::*;
use serde::Serialize;
use ssd_chemistry::symmetry::AUTOMORPHISM_CAP;
use ssd_geometry::Point;

use crate::protocol::is_sound;
use crate::{BestRmsd, MatchReport, Protocol, Reference, samples_wanted};

/// One molecule's scores. Coverage is in percent and matching in ångström.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Scores {
    /// The share of references with a sample within the threshold.
    pub cov_r: f64,
    /// The mean, over references, of the RMSD to the nearest sample.
    pub mat_r: f64,
    /// The share of samples with a reference within the threshold.
    pub cov_p: f64,
    /// The mean, over samples, of the RMSD to the nearest reference.
    pub mat_p: f64,
}

/// How one reference molecule did.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct MoleculeResult {
    /// Its position among the references, from 0.
    pub index: usize,
    /// The reference's name.
    pub name: String,
    /// How many reference conformers it has.
    pub references: usize,
    /// How many samples it has, up to twice the listed number.
    pub samples: usize,
    /// `None` if it failed.
    pub scores: Option<Scores>,
    /// Why it failed or, if it has scores, why they need care.
    pub problems: Vec<Problem>,
}

/// What went wrong with a molecule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Problem {
    #[error("no samples; generate {wanted}, with the reference's hydrogens, charges and bonds")]
    NoSamples { wanted: usize },
    #[error("only {found} of {wanted} samples; generate twice as many as there are references")]
    TooFewSamples { found: usize, wanted: usize },
    #[error("{count} of its samples lack a finite position for each atom; check the generator")]
    UnsoundSamples { count: usize },
    #[error(
        "more than {AUTOMORPHISM_CAP} symmetries, of which the rest were not tried; RMSDs may be too high"
    )]
    SymmetryCap,
}

/// A molecule with a [`Problem`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Notice {
    /// Its position among the references, from 0.
    pub index: usize,
    /// The reference's name.
    pub name: String,
    /// What went wrong.
    #[serde(flatten)]
    pub problem: Problem,
}

/// The unweighted mean and median over molecules. Both are NaN, and `null` in JSON, if there are none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Summary {
    pub mean: f64,
    pub median: f64,
}

impl Summary {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        let median = if count == 0 { f64::NAN } else { values[(count - 1) / 2].midpoint(values[count / 2]) };
        Self { mean: values.iter().sum::<f64>() / count as f64, median }
    }
}

/// The result of [`evaluate`]. It serialises to the object of `ssd eval --json`, and displays as a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Evaluation {
    /// The protocol used.
    pub protocol: Protocol,
    /// δ, in ångström.
    pub threshold: f64,
    /// The references that the protocol scores, failed ones included.
    pub molecules: usize,
    /// How many of those have no scores.
    pub failed: usize,
    /// The references that are not [scored](crate::is_scored).
    pub skipped: usize,
    /// How many of `molecules` come from [`add_fragmented`](Self::add_fragmented). They are not among `failed`.
    pub fragmented: usize,
    /// Recall coverage, in percent.
    pub cov_r: Summary,
    /// Recall matching, in ångström.
    pub mat_r: Summary,
    /// Precision coverage, in percent.
    pub cov_p: Summary,
    /// Precision matching, in ångström.
    pub mat_p: Summary,
    /// One entry for each failed molecule.
    pub failures: Vec<Notice>,
    /// Problems of molecules that were scored nonetheless.
    pub warnings: Vec<Notice>,
    /// What became of a generated file's conformers. Set by [`evaluate_generated`](crate::evaluate_generated).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matching: Option<MatchReport>,
    /// Every molecule's own result, in the references' order. Not serialised.
    #[serde(skip)]
    pub per_molecule: Vec<MoleculeResult>,
}

impl Evaluation {
    /// Counts `count` molecules of several fragments as uncovered, if the protocol follows GeoMol's script.
    /// Its generator makes no samples of them.
    pub fn add_fragmented(&mut self, count: usize) {
        if !self.protocol.follows_geomol() {
            return;
        }
        self.fragmented += count;
        self.molecules += count;
        let summarize_coverage = |get_coverage: fn(Scores) -> f64| {
            let values = self.per_molecule.iter().map(|result| result.scores.map_or(0.0, get_coverage));
            Summary::of(values.chain(std::iter::repeat_n(0.0, self.fragmented)))
        };
        (self.cov_r, self.cov_p) = (summarize_coverage(|s| s.cov_r), summarize_coverage(|s| s.cov_p));
    }
}

/// Scores `samples[i]` against `references[i]`, whose atom order they have. Runs on rayon's pool; the result does
/// not depend on the number of threads.
///
/// For a molecule with K [listed](Reference::listed) conformers, the first 2K samples count. With R\[k,l\] the best RMSD, aₖ = minₗ R\[k,l\] and
/// bₗ = minₖ R\[k,l\]: COV-R is the share of aₖ within `threshold` and MAT-R their mean; COV-P and MAT-P are the same
/// for bₗ. The [crate's example](crate) shows a call.
///
/// # Panics
/// If `samples` does not have one list, empty or not, for each reference.
pub fn evaluate(
    references: &[impl Reference],
    samples: &[Vec<Vec<Point>>],
    protocol: Protocol,
    threshold: f64,
) -> Evaluation {
    assert_eq!(references.len(), samples.len(), "each reference needs its list of samples");
    // Molecules differ in cost by orders of magnitude, so each is a task of its own.
    let per_molecule: Vec<_> = (references.par_iter().zip(samples).enumerate().with_max_len(1))
        .filter_map(|(index, (reference, samples))| score(index, reference, samples, protocol, threshold))
        .collect();
    let notices = |of_failed: bool| -> Vec<Notice> {
        let results = per_molecule.iter().filter(|result| result.scores.is_none() == of_failed);
        let problems =
            results.flat_map(|result| result.problems.iter().map(move |&problem| (result, problem)));
        problems
            .map(|(result, problem)| Notice { index: result.index, name: result.name.clone(), problem })
            .collect()
    };
    let summary = |pick: fn(Scores) -> f64, if_failed: Option<f64>| {
        Summary::of(per_molecule.iter().filter_map(|result| result.scores.map(pick).or(if_failed)))
    };
    let failed_coverage = protocol.follows_geomol().then_some(0.0);
    let failures = notices(true);
    Evaluation {
        protocol,
        threshold,
        molecules: per_molecule.len(),
        failed: failures.len(),
        skipped: references.len() - per_molecule.len(),
        fragmented: 0,
        cov_r: summary(|scores| scores.cov_r, failed_coverage),
        mat_r: summary(|scores| scores.mat_r, None),
        cov_p: summary(|scores| scores.cov_p, failed_coverage),
        mat_p: summary(|scores| scores.mat_p, None),
        failures,
        warnings: notices(false),
        matching: None,
        per_molecule,
    }
}

/// `None` if the reference is skipped.
fn score(
    index: usize,
    reference: &impl Reference,
    samples: &[Vec<Point>],
    protocol: Protocol,
    threshold: f64,
) -> Option<MoleculeResult> {
    let wanted = Some(samples_wanted(reference)).filter(|&wanted| wanted > 0)?;
    let reference = reference.ensemble();
    let samples = &samples[..wanted.min(samples.len())];
    let result = |scores, problems| MoleculeResult {
        index,
        name: reference.name.clone(),
        references: reference.conformers.len(),
        samples: samples.len(),
        scores,
        problems,
    };
    let shortage =
        (samples.len() < wanted).then_some(Problem::TooFewSamples { found: samples.len(), wanted });
    let failure = match samples.iter().filter(|sample| !is_sound(sample, &reference.molecule)).count() {
        0 if samples.is_empty() => Some(Problem::NoSamples { wanted }),
        0 => shortage.filter(|_| protocol == Protocol::Geodiff),
        count => Some(Problem::UnsoundSamples { count }),
    };
    if let Some(failure) = failure {
        return Some(result(None, vec![failure]));
    }

    let rmsd = match protocol {
        Protocol::Geomol2021 => BestRmsd::without_terminal_symmetry(&reference.molecule),
        Protocol::Geomol | Protocol::Geodiff => BestRmsd::new(&reference.molecule),
    };
    let nearest = rmsd.nearest(&reference.conformers, samples);
    let coverage_and_matching = |distances: &[f32]| {
        let (count, distances) = (distances.len() as f64, distances.iter().copied().map(f64::from));
        let covered = distances.clone().filter(|&distance| protocol.covers(distance, threshold)).count();
        (100.0 * covered as f64 / count, distances.sum::<f64>() / count)
    };
    let (cov_r, mat_r) = coverage_and_matching(&nearest.to_sample);
    let (cov_p, mat_p) = coverage_and_matching(&nearest.to_reference);
    let warnings = shortage.into_iter().chain(rmsd.is_capped().then_some(Problem::SymmetryCap));
    Some(result(Some(Scores { cov_r, mat_r, cov_p, mat_p }), warnings.collect()))
}
