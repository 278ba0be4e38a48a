//! [`crate::move_along_pairs`]. The activations are never stored: the gradient computes them again.

use super::cloud::Cloud;
use super::simd::*;
use super::{Buffer, Table, buffer, dims, read, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{MoveAlongPairs, WIDTH_STEP};
use burn::backend::Flex;

impl Op<Flex, 4> for MoveAlongPairs {
    fn forward(&self, inputs: [Buffer; 4], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([points, pairs, ends, weight], [_, width]) = (inputs.each_ref().map(read), dims(&inputs[1]));
        let (mut moved, mut cloud) = (points.to_vec(), Cloud::default());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let ends = &ends[span.atoms(2 * width)];
            cloud.fill(&points[span.atoms(3)]);
            for i in 0..span.n {
                let (pairs, mut shift) = (&pairs[span.pairs_of(i, width)], [splat(simd, 0.0); 3]);
                for first in (0..span.n).step_by(LANES) {
                    let mut terms = [splat(simd, 0.0); LANES];
                    for column in (0..width).step_by(WIDTH_STEP) {
                        let (a, w) = (load_step(simd, ends, i * 2 * width + column), load_step(simd, weight, column));
                        for (j, term) in (first..span.n).zip(&mut terms) {
                            let b = load_step(simd, ends, (2 * j + 1) * width + column);
                            let p = load_step(simd, pairs, j * width + column);
                            for half in 0..2 {
                                *term = silu(p[half] + a[half] + b[half]).0.mul_add(w[half], *term);
                            }
                        }
                    }
                    let (offsets, distance) = cloud.separations(simd, i, first);
                    let scale = lane_sums(terms) / distance.mul_add(distance, 1.0);
                    for axis in 0..3 {
                        shift[axis] = offsets[axis].mul_add(scale, shift[axis]);
                    }
                }
                for (value, shift) in moved[span.atom(i, 3)].iter_mut().zip(shift) {
                    *value += shift.reduce_sum();
                }
            }
        });
        (buffer(moved, 3), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 4]) -> [Option<Buffer>; 4] {
        let inputs: &[Buffer; 4] = unpack(saved);
        let ([points, pairs, ends, weight], [_, width]) = (inputs.each_ref().map(read), dims(&inputs[1]));
        let (mut d_pairs, mut d_ends, mut d_weight) =
            (unwritten_like(&inputs[1]), zeros_like(&inputs[2]), zeros_like(&inputs[3]));
        let (d_moved, mut cloud, mut d_cloud) = (read(&gradient), Cloud::default(), Cloud::default());
        let mut d_points = d_moved.to_vec();
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let (ends, d_ends) = (&ends[span.atoms(2 * width)], &mut d_ends[span.atoms(2 * width)]);
            cloud.fill(&points[span.atoms(3)]);
            d_cloud.clear(span.n);
            for (i, first) in (0..span.n).flat_map(|i| (0..span.n).step_by(LANES).map(move |j| (i, j))) {
                let (pairs, d_pairs) = (&pairs[span.pairs_of(i, width)], &mut d_pairs[span.pairs_of(i, width)]);
                let (g, ([x, y, z], distance)) = (&d_moved[span.atom(i, 3)], cloud.separations(simd, i, first));
                let damping = splat(simd, 1.0) / distance.mul_add(distance, 1.0);
                let d_strength = (x * g[0] + y * g[1] + z * g[2]) * damping;
                let (d_strengths, mut terms) = (d_strength.to_array(), [splat(simd, 0.0); LANES]);
                for column in (0..width).step_by(WIDTH_STEP) {
                    let (a, w) = (load_step(simd, ends, i * 2 * width + column), load_step(simd, weight, column));
                    let (mut d_a, mut d_w) = ([splat(simd, 0.0); 2], [splat(simd, 0.0); 2]);
                    for ((j, term), &d_strength) in (first..span.n).zip(&mut terms).zip(&d_strengths) {
                        let b = load_step(simd, ends, (2 * j + 1) * width + column);
                        let mut d_inner = load_step(simd, pairs, j * width + column);
                        for half in 0..2 {
                            let (value, slope) = silu(d_inner[half] + a[half] + b[half]);
                            *term = value.mul_add(w[half], *term);
                            d_w[half] = value.mul_add(d_strength, d_w[half]);
                            d_inner[half] = slope * w[half] * d_strength;
                            d_a[half] += d_inner[half];
                        }
                        store_step(d_inner, d_pairs, j * width + column);
                        accumulate_step(d_inner, d_ends, (2 * j + 1) * width + column);
                    }
                    accumulate_step(d_a, d_ends, i * 2 * width + column);
                    accumulate_step(d_w, &mut d_weight, column);
                }
                let (scale, inward) = (lane_sums(terms) * damping, d_strength * -2.0);
                let d_offsets = [x.mul_add(inward, g[0]), y.mul_add(inward, g[1]), z.mul_add(inward, g[2])];
                d_cloud.spread(i, first, [d_offsets[0] * scale, d_offsets[1] * scale, d_offsets[2] * scale]);
            }
            d_cloud.add_to(&mut d_points[span.atoms(3)]);
        });
        [buffer(d_points, 3), buffer(d_pairs, width), buffer(d_ends, 2 * width), buffer(d_weight, width)]
            .map(Some)
    }
}
