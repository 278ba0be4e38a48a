//! Which reference a generated conformer goes to.

use ssd_chemistry::Ensemble;
use ssd_geometry::Point;
use ssd_metrics::{MatchReport, Protocol, Unmatched, evaluate_generated, match_generated};

use crate::{cloud, ensemble, mirrored, molecule, seeded};

/// Every atom is unique, so a conformer has one right atom order.
const CHIRAL: &str = "FC(Cl)Br";

/// Conformer number `label` of one enantiomer.
fn left(label: u8) -> Vec<Point> {
    vec![
        [1.0, 1.0, 1.0],
        [0.0; 3],
        [1.0, -1.0, -1.0],
        [-1.0, 1.0, -1.0],
        [-1.0, -1.0, 1.0 + f32::from(label)],
    ]
}

fn right(label: u8) -> Vec<Point> {
    mirrored(&left(label))
}

fn named(name: &str, conformers: &[Vec<Point>]) -> Ensemble {
    Ensemble { name: name.into(), ..ensemble(CHIRAL, conformers.to_vec()) }
}

/// The same, with the atoms in another order.
fn respelled(name: &str, conformers: &[Vec<Point>]) -> Ensemble {
    let conformers =
        conformers.iter().map(|points| [2, 1, 3, 0, 4].map(|atom| points[atom]).into()).collect();
    Ensemble { name: name.into(), ..ensemble("ClC(Br)F", conformers) }
}

#[test]
fn titles_atom_order_and_adjacency_do_not_matter() {
    let rng = &mut seeded(1);
    let mut random = |smiles| ensemble(smiles, vec![cloud(rng, &molecule(smiles))]);
    let references = [random("CCO"), named("wanted", &[left(0)]), random("O")];
    let generated =
        [respelled("CCO", &[right(1)]), random("COC"), random("O"), named("", &[left(2), left(3)])];
    let (samples, report) = match_generated(&references, generated);
    assert_eq!(samples, [vec![], vec![right(1), left(2)], vec![]]);
    let unmatched = vec![Unmatched { name: "COC".into(), conformers: 1 }];
    assert_eq!(report, MatchReport { used: 2, without_stereo: 1, surplus: 2, unmatched });
}

#[test]
fn mixed_stereoisomers_are_sorted_before_the_rest_is_dealt() {
    let references = [named("left", &[left(0)]), respelled("right", &[right(0)])];
    let generated = [named("right", &[left(1), left(2), left(3)]), respelled("left", &[left(4), right(5)])];
    let (samples, report) = match_generated(&references, generated);
    assert_eq!(samples, [vec![left(1), left(2)], respelled("", &[right(5), left(3)]).conformers]);
    assert_eq!(report, MatchReport { used: 4, without_stereo: 1, surplus: 1, unmatched: vec![] });
}

#[test]
fn duplicate_references_each_get_their_own_conformers() {
    let references = [named("first", &[left(0), left(1)]), named("second", &[left(2), left(3)])];
    let own = references.clone().map(|reference| reference.conformers);
    let untitled = own.iter().map(|conformers| named("", conformers));
    assert_eq!(match_generated(&references, untitled).0, own);
    assert_eq!(match_generated(&references, references.iter().rev().cloned()).0, own);

    let one_run: Vec<_> = (0..8).map(left).collect();
    assert_eq!(match_generated(&references, [named("", &one_run)]).0, [&one_run[..4], &one_run[4..]]);
}

#[test]
fn broken_and_unmatched_conformers_are_reported() {
    let references = [named("left", &[left(0)]), named("right", &[right(0)])];
    let generated = [named("", &[left(1), left(2), vec![[0.0; 3]], right(3)]), ensemble("CC", vec![vec![]])];
    let evaluation = evaluate_generated(&references, generated, Protocol::Geomol, 0.5);
    assert_eq!((evaluation.failed, &evaluation.failures[0].name[..]), (1, "right"));
    assert!(evaluation.to_string().ends_with("no reference has the same graph (1):\n  `CC`: 1 conformer"));
}
