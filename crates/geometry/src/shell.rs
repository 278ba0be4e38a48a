//! Random points on a sphere.

use rand::Rng;
use rand_distr::{Distribution, UnitSphere};

use crate::{Point, Vector, narrow};

/// `count` independent points, each uniform on the sphere of `radius` about the origin. They are not centred.
pub fn sample_shell<R: Rng + ?Sized>(rng: &mut R, count: usize, radius: f32) -> Vec<Point> {
    let mut direction = || -> [f64; 3] { UnitSphere.sample(rng) };
    (0..count).map(|_| narrow(Vector::from(direction()) * f64::from(radius))).collect()
}
