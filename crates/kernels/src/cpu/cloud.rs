//! One molecule's points, an axis to an array, so that an atom meets sixteen others at once.

use super::simd::*;
use crate::ops::DISTANCE_GUARD;

#[derive(Default)]
pub(super) struct Cloud {
    /// Each padded with zeros to whole vectors.
    axes: [Vec<f32>; 3],
    count: usize,
}

impl Cloud {
    /// Makes it `count` points at the origin.
    pub fn clear(&mut self, count: usize) {
        self.count = count;
        for axis in &mut self.axes {
            axis.clear();
            axis.resize(count.next_multiple_of(LANES), 0.0);
        }
    }

    /// Copies row-major `points` `[n, 3]`.
    pub fn fill(&mut self, points: &[f32]) {
        self.clear(points.len() / 3);
        for (index, &value) in points.iter().enumerate() {
            self.axes[index % 3][index / 3] = value;
        }
    }

    /// Adds the points to row-major `sums` `[n, 3]`.
    pub fn add_to(&self, sums: &mut [f32]) {
        for (index, sum) in sums.iter_mut().enumerate() {
            *sum += self.axes[index % 3][index / 3];
        }
    }

    /// 1 for each of the sixteen points from `j` on that exists, else 0.
    #[inline(always)]
    pub fn present<S: Simd>(&self, simd: S, j: usize) -> Lanes<S> {
        (-lane_numbers(simd) + (self.count - j) as f32).max(0.0).min(1.0)
    }

    /// y_i − y_j and its guarded length, for the sixteen points from `j` on.
    #[inline(always)]
    pub fn separations<S: Simd>(&self, simd: S, i: usize, j: usize) -> ([Lanes<S>; 3], Lanes<S>) {
        let (mut offsets, mut squared) = ([splat(simd, 0.0); 3], splat(simd, DISTANCE_GUARD));
        for (offset, axis) in offsets.iter_mut().zip(&self.axes) {
            *offset = splat(simd, axis[i]) - load(simd, axis, j);
            squared = offset.mul_add(*offset, squared);
        }
        (offsets, squared.sqrt())
    }

    /// Takes the gradients of sixteen offsets y_i − y_j to their two ends.
    #[inline(always)]
    pub fn spread<S: Simd>(&mut self, i: usize, j: usize, gradients: [Lanes<S>; 3]) {
        for (axis, gradient) in self.axes.iter_mut().zip(gradients) {
            accumulate(-gradient, axis, j);
            axis[i] += gradient.reduce_sum();
        }
    }
}
