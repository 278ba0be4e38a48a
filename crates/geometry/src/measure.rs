//! Lengths, angles and centres.

use crate::{Point, Vector, narrow, widen};

/// The distance between two points.
#[inline]
pub fn distance(a: Point, b: Point) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (x * x + y * y + z * z).sqrt()
}

/// (b−a)·((c−a)×(d−a)): six times the tetrahedron's volume, with a sign that a mirror flips.
pub fn signed_volume(corners: [Point; 4]) -> f32 {
    let [a, b, c, d] = corners.map(widen);
    (b - a).dot(&(c - a).cross(&(d - a))) as f32
}

/// The torsion angle of the path a–b–c–d in [−π, π], with IUPAC's sign: 0 is cis, and clockwise is positive.
/// Finite but meaningless if three of the points are in line.
pub fn dihedral(path: [Point; 4]) -> f32 {
    let [a, b, c, d] = path.map(widen);
    let (first, axis, last) = (b - a, c - b, d - c);
    let normal = axis.cross(&last);
    (axis.norm() * first.dot(&normal)).atan2(first.cross(&axis).dot(&normal)) as f32
}

pub(crate) fn mean(points: &[Point]) -> Vector {
    points.iter().map(|&point| widen(point)).sum::<Vector>() / points.len().max(1) as f64
}

/// The unweighted mean of the points; the origin if there are none.
pub fn centroid(points: &[Point]) -> Point {
    narrow(mean(points))
}

/// Moves the points so that their centroid is the origin.
pub fn centre(points: &mut [Point]) {
    let middle = mean(points);
    for point in points {
        *point = narrow(widen(*point) - middle);
    }
}

/// The mean distance of the points from their centroid; 0 if there are none.
pub fn mean_radius(points: &[Point]) -> f32 {
    let middle = mean(points);
    let total: f64 = points.iter().map(|&point| (widen(point) - middle).norm()).sum();
    (total / points.len().max(1) as f64) as f32
}
