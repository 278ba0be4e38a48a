//! Geometry against closed forms, and superposition against the conditions for an optimum.

use std::f32::consts::{FRAC_PI_2, PI};

use nalgebra::{Matrix3, Vector3};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use ssd_geometry::*;

fn cloud(rng: &mut Pcg64, count: usize, extent: Point) -> Vec<Point> {
    (0..count).map(|_| extent.map(|side| side * rng.random_range(-1.0..1.0))).collect()
}

fn moved_at_random(rng: &mut Pcg64, points: &[Point]) -> Vec<Point> {
    let shift = RigidMotion::translation(cloud(rng, 1, [5.0; 3])[0]);
    moved(&shift.compose(&RigidMotion::random_rotation(rng)), points)
}

fn moved(motion: &RigidMotion, points: &[Point]) -> Vec<Point> {
    let mut points = points.to_vec();
    motion.apply(&mut points);
    points
}

fn mirrored(points: &[Point]) -> Vec<Point> {
    points.iter().map(|&[x, y, z]| [-x, y, z]).collect()
}

fn rmsd_in_place(a: &[Point], b: &[Point]) -> f32 {
    (a.iter().zip(b).map(|(&a, &b)| distance(a, b).powi(2)).sum::<f32>() / a.len() as f32).sqrt()
}

/// No rotation improves a fit exactly if its covariance M is symmetric and tr(M)·I − M has no negative eigenvalue.
fn is_best_fit(a: &[Point], b: &[Point]) -> bool {
    let wide = |point: Point| Vector3::from(point.map(f64::from));
    let middle = wide(centroid(b));
    let m: Matrix3<f64> =
        a.iter().zip(b).map(|(&a, &b)| (wide(a) - middle) * (wide(b) - middle).transpose()).sum();
    let tolerance = 1e-5 * (1.0 + m.norm());
    distance(centroid(a), centroid(b)) < 1e-5
        && (m - m.transpose()).norm() < tolerance
        && (Matrix3::from_diagonal_element(m.trace() + tolerance) - m).cholesky().is_some()
}

#[track_caller]
fn assert_near(found: f32, expected: f32, tolerance: f32) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

#[track_caller]
fn assert_superposes_to(a: &[Point], b: &[Point], expected: f32) {
    assert_near(superposed_rmsd(a, b), expected, 1e-5);
    let motion = kabsch(a, b);
    assert_near(rmsd_in_place(&moved(&motion, a), b), expected, 1e-5);
    assert_near(signed_volume(moved(&motion, &CORNER).try_into().unwrap()), 1.0, 1e-5);
}

const CORNER: [Point; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];

#[test]
fn measures_have_their_closed_forms() {
    assert_eq!(distance([1.0, 2.0, 3.0], [3.0, 5.0, 9.0]), 7.0);
    assert_eq!(signed_volume(CORNER), 1.0);
    assert_eq!(signed_volume(mirrored(&CORNER).try_into().unwrap()), -1.0);
    let mut pair = [[1.0, 2.0, 3.0], [1.0, 2.0, 7.0]];
    assert_eq!((centroid(&pair), mean_radius(&pair)), ([1.0, 2.0, 5.0], 2.0));
    centre(&mut pair);
    assert_eq!(pair, [[0.0, 0.0, -2.0], [0.0, 0.0, 2.0]]);
    assert_eq!((centroid(&[]), mean_radius(&[]), superposed_rmsd(&[], &[])), ([0.0; 3], 0.0, 0.0));
}

#[test]
fn a_dihedral_is_the_right_handed_turn_about_its_bond() {
    for angle in [0.0, 1.0, -2.0, PI - 0.01] {
        let last = [angle.cos(), angle.sin(), 2.0];
        assert_near(dihedral([[1.0, 0.0, -0.5], [0.0; 3], [0.0, 0.0, 1.5], last]), angle, 1e-6);
    }
}

#[test]
fn motions_compose_and_invert() {
    let turn = RigidMotion::rotation([0.0, 0.0, 2.0], FRAC_PI_2);
    let motion = turn.compose(&RigidMotion::translation([1.0, 0.0, 0.0]));
    let mut point = [[1.0, 0.0, 0.0]];
    assert!(distance(moved(&motion, &point)[0], [0.0, 2.0, 0.0]) < 1e-6);
    assert!(rmsd_in_place(&moved(&motion.inverse(), &moved(&motion, &CORNER)), &CORNER) < 1e-6);
    motion.rotate(&mut point);
    assert!(distance(point[0], [0.0, 1.0, 0.0]) < 1e-6);
}

/// On a sphere, each coordinate of a uniform point is uniform (Archimedes).
fn assert_uniform_on_sphere(points: &[Point], radius: f32) {
    points.iter().for_each(|&point| assert_near(distance(point, [0.0; 3]), radius, 1e-5));
    for axis in 0..3 {
        for height in [-0.8, -0.3, 0.0, 0.5] {
            let below = points.iter().filter(|point| point[axis] < height * radius).count();
            assert_near(below as f32 / points.len() as f32, (height + 1.0) / 2.0, 0.015);
        }
    }
}

#[test]
fn shells_and_rotations_are_uniform() {
    let rng = &mut Pcg64::seed_from_u64(1);
    assert_uniform_on_sphere(&sample_shell(rng, 20_000, 2.27), 2.27);
    let turned: Vec<_> = (0..20_000).map(|_| moved(&RigidMotion::random_rotation(rng), &CORNER)).collect();
    for axis in 1..4 {
        assert_uniform_on_sphere(&turned.iter().map(|corner| corner[axis]).collect::<Vec<_>>(), 1.0);
    }
}

#[test]
fn superposition_is_exact_for_every_shape() {
    let rng = &mut Pcg64::seed_from_u64(2);
    let thicknesses = [0.0, 1e-6, 1e-4, 1e-3, 1e-2, 0.1, 3.0];
    for _ in 0..5000 {
        let count = rng.random_range(1..12);
        let [width, depth, noise] = [(); 3].map(|()| thicknesses[rng.random_range(0..thicknesses.len())]);
        let a = cloud(rng, count, [6.0, width, depth]);
        let mut b = if rng.random() { mirrored(&a) } else { a.clone() };
        b.as_flattened_mut().iter_mut().for_each(|x| *x += noise * rng.random_range(-1.0..1.0));
        let planted = rmsd_in_place(&a, &b);
        let (a, b) = (moved_at_random(rng, &a), moved_at_random(rng, &b));
        let fitted = moved(&kabsch(&a, &b), &a);
        assert!(is_best_fit(&fitted, &b) && superposed_rmsd(&a, &b) <= planted + 1e-5, "{a:?} on {b:?}");
        assert_superposes_to(&a, &b, rmsd_in_place(&fitted, &b));
    }
}

#[test]
fn degenerate_sets_have_their_closed_forms() {
    let rng = &mut Pcg64::seed_from_u64(3);
    let rod = |half: f32| [[-half, 0.0, 0.0], [half, 0.0, 0.0]];
    assert_superposes_to(&[[1.0, 2.0, 3.0]], &[[4.0, 5.0, 6.0]], 0.0);
    assert_superposes_to(&rod(0.0), &rod(2.0), 2.0);
    assert_superposes_to(&rod(1.0), &rod(-1.0), 0.0);
    assert_superposes_to(&rod(1.0), &moved_at_random(rng, &rod(1.5)), 0.5);
    // Against its mirror image, a regular tetrahedron gives a triple root.
    let regular = [[1.0, 1.0, 1.0], [1.0, -1.0, -1.0], [-1.0, 1.0, -1.0], [-1.0, -1.0, 1.0]];
    assert_superposes_to(&regular, &moved_at_random(rng, &mirrored(&regular)), 2.0);
    for axis in &CORNER[1..] {
        assert_superposes_to(&CORNER, &moved(&RigidMotion::rotation(*axis, PI), &CORNER), 0.0);
    }
}

#[test]
fn broken_coordinates_give_nan_and_huge_ones_stay_finite() {
    let with = |x: f32| [[x, 0.0, 0.0], CORNER[1], CORNER[2], CORNER[3]];
    for broken in [with(f32::NAN), with(f32::INFINITY)] {
        assert!(superposed_rmsd(&broken, &CORNER).is_nan());
        assert_eq!(optimal_assignment(&broken, &CORNER), [0, 1, 2, 3]);
    }
    assert_near(superposed_rmsd(&with(4e30), &CORNER) / 1e30, 3f32.sqrt(), 1e-5);
}

#[test]
fn no_assignment_is_cheaper() {
    let rng = &mut Pcg64::seed_from_u64(4);
    for _ in 0..50 {
        let (points, targets) = (cloud(rng, 4, [2.0; 3]), cloud(rng, 5, [2.0; 3]));
        let cost = |choice: &[usize]| {
            let is_one_to_one = (0..4).all(|i| !choice[..i].contains(&choice[i]));
            let chosen: Vec<_> = choice.iter().map(|&target| targets[target]).collect();
            if is_one_to_one { rmsd_in_place(&points, &chosen) } else { f32::INFINITY }
        };
        let least =
            (0..625).map(|code| cost(&[1, 5, 25, 125].map(|digit| code / digit % 5))).reduce(f32::min);
        assert_near(cost(&optimal_assignment(&points, &targets)), least.unwrap(), 1e-6);
    }
}
