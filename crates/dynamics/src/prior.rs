//! Drawing from the prior, and pairing a draw with a structure.

use crate::{Assignment, Prior, Process};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use ssd_geometry::{Point, RigidMotion, centre, kabsch, optimal_assignment, sample_shell};

/// `count` points whose coordinates are independent normals of width `sigma`.
pub fn gaussian_points(rng: &mut impl Rng, count: usize, sigma: f32) -> Vec<Point> {
    (0..count).map(|_| std::array::from_fn(|_| sigma * rng.sample::<f32, _>(StandardNormal))).collect()
}

impl Process {
    /// A draw z for `atoms` atoms, about the origin but not centred.
    pub fn draw_prior(&self, rng: &mut impl Rng, atoms: usize) -> Vec<Point> {
        match self.config.prior {
            Prior::Shell | Prior::GaussianShell => sample_shell(rng, atoms, self.prior_size(atoms)),
            Prior::Gaussian => gaussian_points(rng, atoms, self.prior_size(atoms)),
        }
    }

    /// The two ends of a training path: `structure` centred and turned, and the point that each atom goes to.
    pub fn couple(&self, rng: &mut impl Rng, structure: &[Point]) -> (Vec<Point>, Vec<Point>) {
        let (mut x, mut z) = (structure.to_vec(), self.draw_prior(rng, structure.len()));
        centre(&mut x);
        RigidMotion::random_rotation(rng).rotate(&mut x);
        if self.config.assignment == Assignment::Nearest {
            z = optimal_assignment(&x, &z).into_iter().map(|target| z[target]).collect();
        }
        if self.config.align {
            kabsch(&x, &z).rotate(&mut x);
        }
        (x, z)
    }
}
