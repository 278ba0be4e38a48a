//! Greedy k-medoids: each conformer most lowers the weighted distance from a target to its nearest conformer.

use crate::rmsd::{DistanceMatrix, GroupRmsd};
use ssd_geometry::Point;

/// A target is compared with at most this many of the latest conformers, which bounds the time of a round.
const MAX_COMPARED_CONFORMERS: usize = 1024;
/// In ångström: the distance of a target before the first conformer.
const INITIAL_DISTANCE: f32 = 100.0;

/// For each of `targets`, its distance to the nearest of `conformers`.
pub(crate) fn find_nearest(rmsd: &GroupRmsd, conformers: &[Vec<Point>], targets: &[&[Point]]) -> Vec<f32> {
    let latest: Vec<_> = conformers.iter().rev().take(MAX_COMPARED_CONFORMERS).map(Vec::as_slice).collect();
    let (matrix, mut nearest) =
        (rmsd.compute_matrix(&latest, targets), vec![INITIAL_DISTANCE; targets.len()]);
    (0..latest.len()).for_each(|row| lower_distances(&mut nearest, matrix.get_row(row)));
    nearest
}

fn lower_distances(nearest: &mut [f32], distances: &[f32]) {
    nearest.iter_mut().zip(distances).for_each(|(nearest, &distance)| *nearest = nearest.min(distance));
}

/// The state of one round of selection. Rows of the matrix are candidates, and columns are targets.
pub(crate) struct MedoidSelection {
    distances: DistanceMatrix,
    weights: Vec<f32>,
    nearest: Vec<f32>,
    /// Subtracted from each candidate's gain. Infinity excludes a candidate.
    pub penalties: Vec<f32>,
    /// Each candidate's gain when it was last computed. Gains only fall, so these are upper bounds.
    gains: Vec<f32>,
}

impl MedoidSelection {
    /// `weights` and `nearest` have an entry for each target, and `penalties` one for each candidate.
    pub fn new(distances: DistanceMatrix, weights: Vec<f32>, nearest: Vec<f32>, penalties: Vec<f32>) -> Self {
        Self { distances, weights, nearest, gains: vec![f32::MAX; penalties.len()], penalties }
    }

    fn compute_gain(&self, candidate: usize) -> f32 {
        let terms = self.distances.get_row(candidate).iter().zip(&self.nearest).zip(&self.weights);
        terms
            .map(|((distance, nearest), weight)| (nearest - distance).max(0.0) * weight)
            .fold(0.0, f32::algebraic_add)
    }

    /// The candidate whose gain most exceeds its penalty, unless all are excluded.
    pub fn find_best(&mut self) -> Option<usize> {
        let mut order: Vec<usize> =
            (0..self.gains.len()).filter(|&index| self.penalties[index].is_finite()).collect();
        order.sort_by(|&a, &b| {
            (self.gains[b] - self.penalties[b]).total_cmp(&(self.gains[a] - self.penalties[a]))
        });
        let (mut best, mut best_score) = (None, f32::NEG_INFINITY);
        for index in order {
            if self.gains[index] - self.penalties[index] <= best_score {
                break;
            }
            self.gains[index] = self.compute_gain(index);
            if self.gains[index] - self.penalties[index] > best_score {
                (best, best_score) = (Some(index), self.gains[index] - self.penalties[index]);
            }
        }
        best
    }

    /// Counts `candidate` as a conformer from now on.
    pub fn accept(&mut self, candidate: usize) {
        lower_distances(&mut self.nearest, self.distances.get_row(candidate));
    }
}
