//! An EGNN's distances and moves, and [`crate::symmetrise`].

use super::cloud::Cloud;
use super::simd::*;
use super::{Buffer, Table, buffer, dims, read, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{SquaredDistances, Steer, Symmetrise};
use burn::backend::Flex;

impl Op<Flex, 1> for Symmetrise {
    fn forward(&self, [pairs]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([_, width], mut sums) = (dims(&pairs), read(&pairs).to_vec());
        vectorised!(_simd => for span in Table::of(&self.0).molecules() {
            let pairs = &read(&pairs)[span.pairs(width)];
            for i in 0..span.n {
                for (j, sum) in sums[span.pairs_of(i, width)].chunks_exact_mut(width).enumerate() {
                    sum.iter_mut().zip(&pairs[(j * span.n + i) * width..]).for_each(|(sum, back)| *sum += back);
                }
            }
        });
        (buffer(sums, width), Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [Some(Op::<Flex, 1>::forward(self, [gradient], false).0)]
    }
}

impl Op<Flex, 1> for SquaredDistances {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let mut squares = Vec::with_capacity(self.0.unordered_pairs());
        for span in Table::of(&self.0).molecules() {
            let points = read(&points)[span.atoms(3)].as_chunks::<3>().0;
            for (i, a) in points.iter().enumerate() {
                squares.extend(
                    points[..=i].iter().map(|b| (0..3).map(|axis| (a[axis] - b[axis]).powi(2)).sum::<f32>()),
                );
            }
        }
        (buffer(squares, 1), vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let (points, d_squares, mut d_points) = (read(&saved[0]), read(&gradient), zeros_like(&saved[0]));
        for span in Table::of(&self.0).molecules() {
            let (points, d_points) = (&points[span.atoms(3)], &mut d_points[span.atoms(3)]);
            for (i, j) in (0..span.n).flat_map(|i| (0..i).map(move |j| (i, j))) {
                for axis in 0..3 {
                    let pull =
                        2.0 * d_squares[span.unordered(i, j)] * (points[3 * i + axis] - points[3 * j + axis]);
                    d_points[3 * i + axis] += pull;
                    d_points[3 * j + axis] -= pull;
                }
            }
        }
        [Some(buffer(d_points, 3))]
    }
}

/// tanh of up to sixteen `strengths`, then zeros.
#[inline(always)]
fn bounded<S: Simd>(simd: S, strengths: &[f32]) -> Lanes<S> {
    // Near zero, where most of them lie, the series keeps the digits that the difference would lose.
    let s = load_partial(simd, strengths);
    let series = s * polynomial(s * s, [2.0 / 15.0, -1.0 / 3.0, 1.0]);
    s.abs().simd_lt(0.15).select(series, sigmoid(s * 2.0).mul_add(2.0, -1.0))
}

impl Op<Flex, 2> for Steer {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let [points, strengths] = inputs.each_ref().map(read);
        let (mut shifts, mut cloud) = (zeros_like(&inputs[0]), Cloud::default());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            cloud.fill(&points[span.atoms(3)]);
            for (i, first) in (0..span.n).flat_map(|i| (0..span.n).step_by(LANES).map(move |j| (i, j))) {
                let (offsets, distance) = cloud.separations(simd, i, first);
                let scale = bounded(simd, &strengths[span.pairs_of(i, 1)][first..]) / (distance + 1.0);
                for (shift, offset) in shifts[span.atom(i, 3)].iter_mut().zip(offsets) {
                    *shift += (offset * scale).reduce_sum();
                }
            }
        });
        (buffer(shifts, 3), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [points, strengths] = unpack(saved).each_ref().map(read);
        let (mut d_points, mut d_strengths) = (zeros_like(&saved[0]), unwritten_like(&saved[1]));
        let (mut cloud, mut d_cloud) = (Cloud::default(), Cloud::default());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            cloud.fill(&points[span.atoms(3)]);
            d_cloud.clear(span.n);
            for (i, first) in (0..span.n).flat_map(|i| (0..span.n).step_by(LANES).map(move |j| (i, j))) {
                let (g, ([x, y, z], distance)) = (&read(&gradient)[span.atom(i, 3)], cloud.separations(simd, i, first));
                let strength = bounded(simd, &strengths[span.pairs_of(i, 1)][first..]);
                let damping = splat(simd, 1.0) / (distance + 1.0);
                let d_strength = (x * g[0] + y * g[1] + z * g[2]) * damping;
                let d_inner = d_strength * (-strength).mul_add(strength, 1.0);
                store_partial(d_inner, &mut d_strengths[span.pairs_of(i, 1)][first..]);
                let (scale, inward) = (strength * damping, -d_strength / distance);
                d_cloud.spread(i, first, [x.mul_add(inward, g[0]) * scale, y.mul_add(inward, g[1]) * scale, z.mul_add(inward, g[2]) * scale]);
            }
            d_cloud.add_to(&mut d_points[span.atoms(3)]);
        });
        [Some(buffer(d_points, 3)), Some(buffer(d_strengths, 1))]
    }
}
