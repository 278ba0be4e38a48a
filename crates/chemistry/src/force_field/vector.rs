//! Arithmetic on single vectors of four coordinates.

use ssd_geometry::Point;

use super::lanes::{LANES, Quad, TINY};

pub(super) fn quad([x, y, z]: Point) -> Quad {
    [x, y, z, 0.0]
}

pub(super) fn point([x, y, z, _]: Quad) -> Point {
    [x, y, z]
}

/// The positions, then zeros up to a whole group of sixteen.
pub(super) fn padded(positions: &[Point]) -> Vec<Quad> {
    let mut points: Vec<Quad> = positions.iter().copied().map(quad).collect();
    points.resize(points.len().next_multiple_of(LANES), [0.0; 4]);
    points
}

pub(super) fn unpad(points: &[Quad], positions: &mut [Point]) {
    positions.iter_mut().zip(points).for_each(|(position, &quad)| *position = point(quad));
}

#[inline(always)]
pub(super) fn add_scaled(sum: Quad, vector: Quad, factor: f32) -> Quad {
    std::array::from_fn(|k| sum[k] + vector[k] * factor)
}

#[inline(always)]
pub(super) fn difference(a: Quad, b: Quad) -> Quad {
    add_scaled(a, b, -1.0)
}

#[inline(always)]
pub(super) fn dot(a: Quad, b: Quad) -> f32 {
    (a[0] * b[0] + a[2] * b[2]) + (a[1] * b[1] + a[3] * b[3])
}

/// The cross product of the first three coordinates.
pub(super) fn cross(a: Quad, b: Quad) -> Quad {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0], 0.0]
}

/// The direction of a vector, or the x axis if it has none.
pub(super) fn unit(vector: Quad) -> Quad {
    let square = dot(vector, vector);
    if square > TINY { vector.map(|x| x / square.sqrt()) } else { [1.0, 0.0, 0.0, 0.0] }
}
