//! The best RMSD of one pair, by branch and bound over the stabiliser chain of the automorphisms.
//!
//! Once the factors of the first k links are chosen, the remaining factors only permute atoms within their
//! orbits. So the sum of squares is at least that of superposing the orbits' centres, plus, for each orbit,
//! the squared difference between the norms of the two conformers' offsets from its centre.

use ssd_chemistry::symmetry::Automorphisms;
use ssd_geometry::{Point, superposed_rmsd};

use crate::rmsd::permute;

/// The relative and absolute tolerance of a bound, which is far above its rounding error.
const TOLERANCE: f32 = 1e-4;

/// The least RMSD of `a` and `b`, if it is below `limit`. The search ends early at an RMSD below `sufficient`.
pub(crate) fn find_rmsd_below(
    automorphisms: &Automorphisms,
    a: &[Point],
    b: &[Point],
    limit: f32,
    sufficient: f32,
) -> Option<f32> {
    let links = automorphisms.links().iter().filter(|link| link.len() > 1);
    let mut orbit_labels: Vec<usize> = (0..b.len()).collect();
    let mut levels = Vec::new();
    for link in links.rev() {
        levels.push(Level {
            link,
            target: OrbitCentres::new(b, &orbit_labels),
            orbit_labels: orbit_labels.clone(),
        });
        link.iter().for_each(|factor| merge_orbits(&mut orbit_labels, factor));
    }
    levels.reverse();
    let mut search = Search { target: b, best: limit, sufficient };
    search.visit(&levels, a);
    (search.best < limit).then_some(search.best)
}

/// One link of the chain, with the orbits of the links after it.
struct Level<'a> {
    link: &'a [Vec<u16>],
    /// For each atom, one atom of its orbit.
    orbit_labels: Vec<usize>,
    target: OrbitCentres,
}

fn merge_orbits(orbit_labels: &mut [usize], permutation: &[u16]) {
    for (atom, &image) in permutation.iter().enumerate() {
        let (kept, replaced) = (orbit_labels[atom], orbit_labels[usize::from(image)]);
        if kept != replaced {
            orbit_labels.iter_mut().filter(|label| **label == replaced).for_each(|label| *label = kept);
        }
    }
}

struct OrbitCentres {
    /// For each atom, the centre of its orbit.
    centres: Vec<Point>,
    /// For each orbit label, √Σ |atom − centre|².
    spreads: Vec<f64>,
}

impl OrbitCentres {
    fn new(points: &[Point], orbit_labels: &[usize]) -> Self {
        let mut sums = vec![([0.0; 3], 0.0); points.len()];
        for (point, &label) in points.iter().zip(orbit_labels) {
            let (sum, count) = sums[label];
            sums[label] = ([0, 1, 2].map(|axis| sum[axis] + f64::from(point[axis])), count + 1.0);
        }
        let mut squares = vec![0.0; points.len()];
        let centres = points.iter().zip(orbit_labels).map(|(point, &label)| {
            let centre = sums[label].0.map(|sum| sum / sums[label].1);
            squares[label] += (0..3).map(|axis| (f64::from(point[axis]) - centre[axis]).powi(2)).sum::<f64>();
            centre.map(|x| x as f32)
        });
        Self { centres: centres.collect(), spreads: squares.into_iter().map(f64::sqrt).collect() }
    }

    fn compute_lower_bound(&self, other: &Self) -> f32 {
        let squares: f64 = self.spreads.iter().zip(&other.spreads).map(|(a, b)| (a - b).powi(2)).sum();
        superposed_rmsd(&self.centres, &other.centres)
            .hypot((squares / self.centres.len() as f64).sqrt() as f32)
    }
}

struct Search<'a> {
    target: &'a [Point],
    best: f32,
    sufficient: f32,
}

impl Search<'_> {
    /// Tries each factor of the first of `levels` on `points`, in order of its lower bound.
    fn visit(&mut self, levels: &[Level], points: &[Point]) {
        let Some((level, remaining)) = levels.split_first() else {
            self.best = self.best.min(superposed_rmsd(points, self.target));
            return;
        };
        let apply_factor = |factor: &Vec<u16>| {
            let mut permuted = Vec::with_capacity(points.len());
            permute(points, factor, &mut permuted);
            (OrbitCentres::new(&permuted, &level.orbit_labels).compute_lower_bound(&level.target), permuted)
        };
        let mut branches: Vec<_> = level.link.iter().map(apply_factor).collect();
        branches.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (bound, permuted) in branches {
            // A bound that is NaN fails this comparison too.
            if bound < self.best * (1.0 + TOLERANCE) + TOLERANCE && self.best >= self.sufficient {
                self.visit(remaining, &permuted);
            }
        }
    }
}
