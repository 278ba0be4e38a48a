//! Pairing two point sets.

use crate::{Point, widen};

/// For each point, the index of its own target, such that the sum of squared distances is least.
/// Takes O(n³) time. If a coordinate is not finite, no pairing is best, and point i gets target i.
///
/// # Panics
/// If there are fewer targets than points.
pub fn optimal_assignment(points: &[Point], targets: &[Point]) -> Vec<usize> {
    assert!(points.len() <= targets.len(), "every point needs a target of its own");
    let mut costs = Vec::with_capacity(points.len() * targets.len());
    for &point in points {
        costs.extend(targets.iter().map(|&target| (widen(point) - widen(target)).norm_squared()));
    }
    lsap::solve(points.len(), targets.len(), &costs, false)
        .map_or_else(|_| (0..points.len()).collect(), |(_, columns)| columns)
}
