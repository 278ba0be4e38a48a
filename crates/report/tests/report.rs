//! Intervals against closed forms, overlays against known motions, and text that must stay text.

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_chemistry::Molecule;
use ssd_geometry::{Point, RigidMotion, distance, sample_shell};
use ssd_report::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)> | <!-- \"&";

#[test]
fn bootstrap_agrees_with_the_normal_interval() {
    // 300 successes in 1,000: 0.3 ± 1.96 √(0.21 / 1000).
    let [low, high] =
        Observations::of((0..1000).map(|index| Some(f64::from(index < 300)))).interval().unwrap();
    assert!((low - 0.2716).abs() < 0.003 && (high - 0.3284).abs() < 0.003, "{low} {high}");
    assert_eq!(Observations::of([Some(1.0), None]).interval(), None);
    assert_eq!(Observations::of([None, None]).mean(), None);
    assert_eq!(Observations(vec![[1.0, 1.0], [0.0, 3.0]]).mean(), Some(0.25));
}

#[test]
fn paired_intervals_cover_the_truth_nineteen_times_in_twenty() {
    let mut rng = Pcg64::seed_from_u64(1);
    let covers = |_: &u32| {
        let difficulty: Vec<f64> = (0..60).map(|_| rng.random_range(0.0..100.0)).collect();
        let mut arm =
            |shift: f64| Observations::of(difficulty.iter().map(|x| Some(x + shift + rng.random::<f64>())));
        let [low, high] = arm(0.5).paired_interval(&arm(0.0)).unwrap();
        assert!(high - low < 0.35, "what the arms share must cancel");
        (low..high).contains(&0.5)
    };
    let covered = (0..300).filter(covers).count();
    assert!((272..=296).contains(&covered), "{covered}");
}

#[test]
fn student_interval_is_the_textbooks() {
    // −3 ± 2.776 √(2/3).
    let [low, high] = student_interval(&[1.0, 2.0, 3.0], &[4.0, 5.0, 6.0]).unwrap();
    assert!((low + 5.267).abs() < 1e-3 && (high + 0.733).abs() < 1e-3);
    assert_eq!(student_interval(&[1.0], &[4.0, 5.0]), None);
    assert_eq!(standard_deviation(&[1.0, 2.0, 3.0]), Some(1.0));
}

#[test]
fn the_nearest_reference_is_laid_over_a_sample_despite_symmetry() {
    let (molecule, mut rng) = (Molecule::from_smiles("OCC(F)(F)F").unwrap(), Pcg64::seed_from_u64(2));
    let [sample, decoy] = [(); 2].map(|()| sample_shell(&mut rng, molecule.atoms.len(), 2.0));
    let mut twin = sample.clone();
    twin.swap(3, 4);
    RigidMotion::random_rotation(&mut rng).apply(&mut twin);
    let lost = vec![[f32::NAN; 3]; sample.len()];
    let exhibit =
        serde_json::to_value(Exhibit::conformers("", &molecule, &[lost, sample.clone()], &[decoy, twin]))
            .unwrap();
    let mut laid: Vec<Point> = serde_json::from_value(exhibit["poses"][0]["reference"].clone()).unwrap();
    laid.swap(3, 4);
    assert!(laid.iter().zip(&sample).all(|(&a, &b)| distance(a, b) < 0.02));
}

#[test]
fn text_stays_text_in_every_format() {
    let molecule = Molecule::from_smiles("O").unwrap();
    let frames = [vec![[0.0, 0.1, 0.0], [0.8, -0.5, 0.0], [-0.8, -0.5, 0.0]]];
    let series = vec![Series::through(MARKUP, [(0.0, 1.0), (1.0, f64::NAN)])];
    let plots = vec![Plot::Lines { title: MARKUP.into(), x_label: MARKUP.into(), series }];
    let exhibit = Exhibit::conformers(MARKUP, &molecule, &frames, &[]);
    let blocks = vec![
        Block::Heading(MARKUP.into()),
        Block::Paragraph(MARKUP.into()),
        Block::Figure(Figure { name: "plot".into(), plots }),
        Block::Gallery(Table::new(&[MARKUP], [vec![MARKUP.into()]]), vec![exhibit]),
    ];
    let document = Document { title: MARKUP.into(), blocks };
    let picture = trajectory_svg(MARKUP, &molecule.atoms, &molecule.bonds, &frames).unwrap();
    for text in [document.to_html(), picture] {
        assert!(!text.contains("<img src=x") && !text.contains("<!--") && text.contains("&lt;img src=x"));
    }
    assert!(!document.figures().any(|figure| figure.to_svg().contains("NaN")));
    assert!(!document.to_markdown().replace("\\<", "").contains('<'));
    assert!(document.to_markdown().contains("(1)> \\| \\<!--"));
}

#[test]
fn a_log_may_be_empty_or_end_in_half_a_line() {
    let log = TrainingLog::parse(
        "{\"step\":1,\"loss\":2}\r\n{\"step\":1,\"validation\":{\"mat_r\":0.5}}\n{\"step\":2,\"lo",
    );
    assert_eq!((log.curve("/loss"), log.curve("/validation/mat_r")), (vec![(1.0, 2.0)], vec![(1.0, 0.5)]));
    assert_eq!(log.figure().unwrap().plots.len(), 2);
    assert_eq!(TrainingLog::parse("").figure(), None);
}
