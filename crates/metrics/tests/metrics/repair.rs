use ssd_chemistry::Structure;
use ssd_geometry::RigidMotion;
use ssd_metrics::{RepairError, evaluate_repair};

use crate::seeded;
use crate::whole::{placed, read};

fn dioxide(length: f32) -> Structure {
    placed("O=C=O", &[[-length, 0.0, 0.0], [0.0; 3], [length, 0.0, 0.0]])
}

#[test]
fn a_rigid_motion_is_a_perfect_repair() {
    let (truth, mut rng) = (read("crates/datasets/data/qm9/val.sdf.gz"), seeded(4));
    let mut moved = truth.clone();
    moved.iter_mut().for_each(|copy| RigidMotion::random_rotation(&mut rng).apply(&mut copy.positions));
    let scores = evaluate_repair(&moved, &truth).unwrap();
    assert_eq!((scores.molecules, scores.atoms_within_1a, scores.molecules_within_1a), (100, 100.0, 100.0));
    assert!(scores.rmsd < 1e-4 && scores.bond_length_error < 1e-5, "{scores}");
}

#[test]
fn stretching_has_a_closed_form_and_a_blow_up_is_a_miss() {
    let repaired = [1.7, 2.7, f32::NAN, f32::INFINITY].map(dioxide);
    for has_bonds in [true, false] {
        let truth = vec![Structure { has_bonds, ..dioxide(1.2) }; 4];
        let scores = evaluate_repair(&repaired, &truth).unwrap();
        assert_eq!(
            (scores.failed, scores.atoms_within_1a.round(), scores.molecules_within_1a),
            (2, 33.0, 25.0)
        );
        assert!((scores.bond_length_error - 1.0).abs() < 1e-6, "{scores}");
        assert!((scores.rmsd - (2.0f64 / 3.0).sqrt()).abs() < 1e-6, "{scores}");
    }
    assert_eq!(evaluate_repair(&[dioxide(f32::MAX)], &[dioxide(1.2)]).unwrap().molecules_within_1a, 0.0);
}

#[test]
fn sets_that_do_not_correspond_are_refused() {
    let (truth, other) = ([dioxide(1.2)], [placed("C(=O)=O", &[[0.0; 3]; 3])]);
    assert_eq!(evaluate_repair(&[], &truth), Err(RepairError::Count { repaired: 0, truth: 1 }));
    assert!(matches!(evaluate_repair(&other, &truth), Err(RepairError::Atoms { number: 1, .. })));
    assert!(matches!(evaluate_repair(&truth, &[dioxide(f32::NAN)]), Err(RepairError::UnsoundTruth { .. })));
}
