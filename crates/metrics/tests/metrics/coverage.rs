//! COV and MAT on diatomics, whose RMSD is half the difference of their bond lengths.

use serde_json::json;
use ssd_chemistry::Ensemble;
use ssd_geometry::Point;
use ssd_metrics::Protocol::{Geodiff, Geomol};
use ssd_metrics::{Listed, Problem, Protocol, Scores, evaluate, is_scored};

use crate::{cloud, ensemble, molecule, seeded};

fn rods(lengths: &[f32]) -> Vec<Vec<Point>> {
    lengths.iter().map(|&length| vec![[0.0; 3], [length, 0.0, 0.0]]).collect()
}

fn random_ensemble(smiles: &str) -> Ensemble {
    ensemble(smiles, vec![cloud(&mut seeded(0), &molecule(smiles))])
}

#[test]
fn scores_follow_their_definitions() {
    let references = [ensemble("N#N", rods(&[1.0, 5.0]))];
    // The nearest RMSDs are 0.25 and 0.5 for the references, and 0.25, 0.5, 0.75 and 2 for the samples that count.
    let samples = [rods(&[1.5, 4.0, 2.5, 9.0, 5.0])];
    let scores = |protocol| evaluate(&references, &samples, protocol, 0.5).per_molecule[0].scores;
    assert_eq!(scores(Geomol), Some(Scores { cov_r: 50.0, mat_r: 0.375, cov_p: 25.0, mat_p: 0.875 }));
    assert_eq!(scores(Geodiff), Some(Scores { cov_r: 100.0, mat_r: 0.375, cov_p: 50.0, mat_p: 0.875 }));
}

#[test]
fn a_listed_count_decides_how_many_samples_are_scored() {
    let references = [Listed { ensemble: ensemble("N#N", rods(&[1.0])), count: 2 }];
    let generated = [ensemble("N#N", rods(&[5.0, 5.0, 5.0, 1.0, 1.0]))];
    let evaluation = ssd_metrics::evaluate_generated(&references, generated, Geomol, 0.5);
    assert_eq!((evaluation.cov_r.mean, evaluation.cov_p.mean), (100.0, 25.0));
    assert_eq!(evaluation.matching.unwrap().surplus, 1);
}

#[test]
fn geomol_2021_does_not_swap_the_oxygens_of_an_acid() {
    let references = [random_ensemble("CCC(=O)O")];
    let mut swapped = references[0].conformers[0].clone();
    swapped.swap(3, 4);
    let samples = [vec![swapped; 2]];
    let compute_coverage =
        |name: &str| evaluate(&references, &samples, name.parse().unwrap(), 0.01).cov_r.mean;
    assert_eq!(["geomol", "geomol-2021"].map(compute_coverage), [100.0, 0.0]);
}

fn with_every_failure(protocol: Protocol) -> ssd_metrics::Evaluation {
    let references =
        ["N#N", "O=O", "FF", "ClCl", "BrBr", "[Na+].[Cl-]"].map(|smiles| ensemble(smiles, rods(&[1.0])));
    let samples = [&[1.0, 1.0][..], &[3.0, 5.0], &[1.5], &[], &[1.0, f32::NAN], &[]].map(rods);
    evaluate(&references, &samples, protocol, 0.5)
}

#[test]
fn geomol_counts_a_failure_as_uncovered() {
    let expected = json!({
        "protocol": "geomol", "threshold": 0.5, "molecules": 5, "failed": 2, "skipped": 1, "fragmented": 0,
        "cov_r": {"mean": 40.0, "median": 0.0}, "mat_r": {"mean": 1.25 / 3.0, "median": 0.25},
        "cov_p": {"mean": 40.0, "median": 0.0}, "mat_p": {"mean": 1.75 / 3.0, "median": 0.25},
        "failures": [
            {"index": 3, "name": "ClCl", "kind": "no_samples", "wanted": 2},
            {"index": 4, "name": "BrBr", "kind": "unsound_samples", "count": 1},
        ],
        "warnings": [{"index": 2, "name": "FF", "kind": "too_few_samples", "found": 1, "wanted": 2}],
    });
    assert_eq!(serde_json::to_value(with_every_failure(Geomol)).unwrap(), expected);
}

#[test]
fn geodiff_leaves_a_failure_out() {
    let expected = "\
5 molecules, 3 failed, 1 skipped; geodiff protocol, δ = 0.5 Å

          COV-R %    MAT-R Å    COV-P %    MAT-P Å
mean         50.0      0.500       50.0      0.750
median       50.0      0.500       50.0      0.750

Failed, left out of COV and MAT (3):
  reference 3 `FF`: only 1 of 2 samples; generate twice as many as there are references
  reference 4 `ClCl`: no samples; generate 2, with the reference's hydrogens, charges and bonds
  reference 5 `BrBr`: 1 of its samples lack a finite position for each atom; check the generator";
    assert_eq!(with_every_failure(Geodiff).to_string(), expected);
}

#[test]
fn nothing_to_score_gives_no_number() {
    let evaluation = evaluate(&[] as &[Ensemble], &[], Geomol, 0.5);
    assert_eq!(serde_json::to_value(&evaluation).unwrap()["cov_r"], json!({"mean": null, "median": null}));
    assert!(!evaluation.to_string().contains("NaN"));
}

#[test]
fn a_capped_molecule_is_scored_with_a_warning() {
    // 2 · 6² · 2¹⁴ automorphisms.
    let reference = random_ensemble(&format!("F{}F", "C(F)(F)".repeat(16)));
    let samples = [vec![reference.conformers[0].clone(); 2]];
    let evaluation = evaluate(&[reference], &samples, Geomol, 0.5);
    assert_eq!((evaluation.failed, evaluation.cov_r.mean), (0, 100.0));
    assert_eq!(evaluation.warnings[0].problem, Problem::SymmetryCap);
}

#[test]
fn only_whole_molecules_with_a_shape_are_scored() {
    assert!(is_scored(&random_ensemble("CO")));
    for skipped in
        [random_ensemble("C"), random_ensemble("CO.CO"), ensemble("CO", vec![]), ensemble("CO", rods(&[1.0]))]
    {
        assert!(!is_scored(&skipped), "{}", skipped.name);
    }
}

#[test]
fn the_threshold_follows_the_size_of_the_references() {
    let references = ["CCCCCCCCC", "CCCCCCCCC.O", "CCCCCCCCCC"].map(random_ensemble);
    let thresholds = |references| [Geomol, Geodiff].map(|protocol| protocol.default_threshold(references));
    assert_eq!((thresholds(&references[..2]), thresholds(&references)), ([0.5, 0.5], [0.75, 1.25]));
}

#[test]
fn protocols_are_named() {
    assert_eq!(("GeoDiff".parse(), "geomol".parse()), (Ok(Geodiff), Ok(Geomol)));
    assert!(
        "edm"
            .parse::<Protocol>()
            .unwrap_err()
            .to_string()
            .contains("use `geomol`, `geomol-2021` or `geodiff`")
    );
}
