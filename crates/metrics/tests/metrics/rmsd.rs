//! The best RMSD of pairs, and the screened search for nearest conformers.

use rand::RngExt;
use ssd_chemistry::Molecule;
use ssd_chemistry::symmetry::Automorphisms;
use ssd_geometry::{Point, RigidMotion, superposed_rmsd};
use ssd_metrics::{BestRmsd, best_rmsd};

use crate::{cloud, jittered, mirrored, molecule, seeded};

const TRI_TERT_BUTYLBENZENE: &str = "CC(C)(C)c1cc(C(C)(C)C)cc(C(C)(C)C)c1";

fn plain_search(automorphisms: &Automorphisms, a: &[Point], b: &[Point]) -> f32 {
    let atom = |position: u16| usize::from(automorphisms.atoms()[usize::from(position)]);
    let b: Vec<_> = automorphisms.atoms().iter().map(|&atom| b[usize::from(atom)]).collect();
    let mut best = f32::INFINITY;
    automorphisms.for_each(|permutation| {
        let a: Vec<_> = permutation.iter().map(|&position| a[atom(position)]).collect();
        best = best.min(superposed_rmsd(&a, &b));
    });
    best
}

/// The heavy atoms' positions, with the hydrogens anywhere.
fn with_hydrogens(molecule: &Molecule, heavy: &[Point]) -> Vec<Point> {
    let mut points = heavy.to_vec();
    points.resize(molecule.atoms.len(), [9.0; 3]);
    points
}

#[test]
fn one_atom_and_a_linear_molecule_are_exact() {
    assert_eq!(best_rmsd(&molecule("[Cl-]"), &[[1.0, 2.0, 3.0]], &[[-4.0, 0.0, 0.0]]), 0.0);
    let cyanide = molecule("C#N");
    let along_x = with_hydrogens(&cyanide, &[[0.0; 3], [1.15, 0.0, 0.0]]);
    let along_z = with_hydrogens(&cyanide, &[[0.0; 3], [0.0, 0.0, -1.25]]);
    assert!(best_rmsd(&cyanide, &along_x, &along_x) < 1e-6);
    assert!((best_rmsd(&cyanide, &along_x, &along_z) - 0.05).abs() < 1e-6);
}

#[test]
fn carboxylate_oxygens_swap_and_amide_ends_do_not() {
    let heavy = [[-1.5, 0.4, 0.3], [-0.5, -0.6, -0.2], [0.9, -0.1, 0.0], [1.1, 1.1, 0.3], [1.8, -1.0, -0.2]];
    let swapped = [0, 1, 2, 4, 3].map(|atom| heavy[atom]);
    let rmsd = |smiles| {
        let molecule = molecule(smiles);
        best_rmsd(&molecule, &with_hydrogens(&molecule, &heavy), &with_hydrogens(&molecule, &swapped))
    };
    for smiles in ["CCC(=O)[O-]", "CCC(=O)O", "CC[N+](=O)[O-]", "CCC(=[NH2+])N"] {
        assert!(rmsd(smiles) < 1e-6, "{smiles}");
    }
    assert!(rmsd("CCC(=O)N") > 0.3);
}

#[test]
fn a_mirror_image_is_not_the_same() {
    let alanine = molecule("N[C@@H](C)C(=O)O");
    let points = cloud(&mut seeded(1), &alanine);
    assert!(best_rmsd(&alanine, &points, &mirrored(&points)) > 0.3);
}

#[test]
fn a_relabelled_copy_is_found_among_1296_automorphisms() {
    let (molecule, rng) = (molecule(TRI_TERT_BUTYLBENZENE), &mut seeded(2));
    let points = cloud(rng, &molecule);
    // Turn the ring by two places, and swap two methyl groups.
    let order = [9, 7, 8, 10, 6, 11, 12, 13, 14, 15, 16, 17, 4, 1, 0, 2, 3, 5];
    let mut copy = with_hydrogens(&molecule, &order.map(|atom| points[atom]));
    RigidMotion::random_rotation(rng).apply(&mut copy);
    assert!(best_rmsd(&molecule, &points, &copy) < 1e-5);
}

#[test]
fn screening_never_changes_a_minimum() {
    let rng = &mut seeded(3);
    let cases = [
        "CCO",
        "C#CC#CC#C",
        "c1ccccc1",
        "OC(=O)Cc1ccc(C(F)(F)F)cc1",
        "C12C3C4C1C5C2C3C45",
        TRI_TERT_BUTYLBENZENE,
    ];
    for smiles in cases {
        let molecule = molecule(smiles);
        let (rmsd, automorphisms) = (BestRmsd::new(&molecule), Automorphisms::of(&molecule));
        // Solid, flat and linear shapes, from indistinguishable to unrelated and blown up.
        for shape in [[1.0, 1.0, 1.0], [1.0, 1.0, 0.0], [3.0, 0.0, 0.0]] {
            for reach in [0.0, 1e-4, 0.02, 2.0, 1e30] {
                let base: Vec<Point> = (cloud(rng, &molecule).iter())
                    .map(|point| [0, 1, 2].map(|axis| point[axis] * shape[axis]))
                    .collect();
                let mut draw = |most: usize| -> Vec<Vec<Point>> {
                    let count = rng.random_range(1..=most.min(1 + 3000 / automorphisms.count()));
                    let conformers = (0..count).map(|_| {
                        let reach = reach * rng.random::<f32>();
                        let mut points = jittered(rng, &base, reach);
                        RigidMotion::random_rotation(rng).apply(&mut points);
                        points
                    });
                    conformers.collect()
                };
                let (references, samples) = (draw(6), draw(19));
                let matrix: Vec<Vec<f32>> = (references.iter())
                    .map(|a| samples.iter().map(|b| plain_search(&automorphisms, a, b)).collect())
                    .collect();
                let rows = matrix.iter().map(|row| row.iter().copied().fold(f32::MAX, f32::min));
                let columns =
                    (0..samples.len()).map(|l| matrix.iter().map(|row| row[l]).fold(f32::MAX, f32::min));
                let nearest = rmsd.nearest(&references, &samples);
                let found = [nearest.to_sample, nearest.to_reference].concat();
                assert_eq!(found.len(), references.len() + samples.len());
                for (found, expected) in found.into_iter().zip(rows.chain(columns)) {
                    assert!(
                        (found - expected).abs() <= 1e-6 * (1.0 + expected),
                        "{smiles}: {found} for {expected}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_molecule_split_over_tasks_keeps_its_order() {
    let (molecule, rng) = (molecule(TRI_TERT_BUTYLBENZENE), &mut seeded(4));
    let references: Vec<_> = (0..30).map(|_| cloud(rng, &molecule)).collect();
    let samples: Vec<_> = (0..30).rev().map(|k| jittered(rng, &references[k], 0.01 * k as f32)).collect();
    let rmsd = BestRmsd::new(&molecule);
    let mut expected: Vec<_> = (0..30).map(|k| rmsd.between(&references[k], &samples[29 - k])).collect();
    let nearest = rmsd.nearest(&references, &samples);
    assert_eq!(nearest.to_sample, expected);
    expected.reverse();
    assert_eq!(nearest.to_reference, expected);
}

#[test]
fn branch_and_bound_agrees_with_a_plain_search() {
    let rng = &mut seeded(5);
    for smiles in [TRI_TERT_BUTYLBENZENE, "FC(F)(F)C(F)(F)N(C(F)(F)C(F)(F)F)C(F)(F)C(F)(F)F"] {
        let molecule = molecule(smiles);
        let (rmsd, automorphisms) = (BestRmsd::new(&molecule), Automorphisms::of(&molecule));
        for amplitude in [0.0, 0.3, 3.0] {
            let a = cloud(rng, &molecule);
            let mut b = jittered(rng, &a, amplitude);
            RigidMotion::random_rotation(rng).apply(&mut b);
            let expected = plain_search(&automorphisms, &a, &b);
            assert_eq!(rmsd.between(&a, &b), expected, "{smiles}");
            assert!(rmsd.is_within(&a, &b, expected + 1e-3) && !rmsd.is_within(&a, &b, expected));
            b[0][0] = f32::NAN;
            assert_eq!((rmsd.between(&a, &b), rmsd.is_within(&a, &b, 9.0)), (f32::INFINITY, false));
        }
    }
}

#[test]
fn a_relabelled_perfluorotributylamine_is_found_among_663552_automorphisms() {
    let chain = "C(F)(F)C(F)(F)C(F)(F)C(F)(F)F";
    let (molecule, rng) = (molecule(&format!("N({chain})({chain}){chain}")), &mut seeded(6));
    let (rmsd, points) = (BestRmsd::new(&molecule), cloud(rng, &molecule));
    let mut copy = jittered(rng, &points, 0.1);
    let expected = superposed_rmsd(&points, &copy);
    // Each chain has 13 atoms. Exchange the chains, and then two fluorines of one carbon.
    copy[1..].rotate_left(13);
    copy.swap(2, 3);
    assert!((rmsd.between(&points, &copy) - expected).abs() < 1e-5);
    assert!(rmsd.is_within(&points, &copy, 0.5) && !rmsd.is_within(&points, &cloud(rng, &molecule), 0.5));
}

#[test]
fn without_terminal_symmetry_only_identical_terminal_atoms_swap() {
    let heavy = [[-1.5, 0.4, 0.3], [-0.5, -0.6, -0.2], [0.9, -0.1, 0.0], [1.1, 1.1, 0.3], [1.8, -1.0, -0.2]];
    let swapped = [0, 1, 2, 4, 3].map(|atom| heavy[atom]);
    for (smiles, is_symmetric) in [("CCC(=O)O", false), ("CC[N+](=O)[O-]", false), ("CCC(O)O", true)] {
        let molecule = molecule(smiles);
        let [a, b] = [heavy, swapped].map(|points| with_hydrogens(&molecule, &points));
        assert_eq!(BestRmsd::without_terminal_symmetry(&molecule).is_within(&a, &b, 0.01), is_symmetric);
    }
}
