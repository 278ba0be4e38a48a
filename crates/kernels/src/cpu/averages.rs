//! Weights over an atom's partners, and the averages that they make.

use super::simd::*;
use super::vectors::{Channels, Vectors};
use super::{Buffer, Table, buffer, dims, read, unwritten, unwritten_like, zeros_like};
use crate::WIDTH_STEP;
use crate::extension::{Op, unpack};
use crate::vectors::{AverageDirections, AverageValues, PartnerWeights};
use burn::backend::Flex;

impl Op<Flex, 1> for PartnerWeights {
    fn forward(&self, [input]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let (logits, [_, width], mut weights) = (read(&input), dims(&input), unwritten_like(&input));
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.0), width) {
            let n = channels.span.n;
            for i in 0..n {
                let (mut most, mut sum, mut squares) = (splat(simd, f32::MIN), splat(simd, 0.0), splat(simd, 0.0));
                for j in (0..n).filter(|&j| j != i) {
                    most = most.max(load(simd, logits, channels.pair(i, j)));
                }
                for j in 0..n {
                    let weight = exp(load(simd, logits, channels.pair(i, j)) - most) * f32::from(j != i);
                    store(weight, &mut weights, channels.pair(i, j));
                    (sum, squares) = (sum + weight, weight.mul_add(weight, squares));
                }
                // The sum is at least 1, unless the atom is alone.
                let factor = squares.sqrt() / (sum * sum).max(1.0);
                for j in 0..n {
                    store(load(simd, &weights, channels.pair(i, j)) * factor, &mut weights, channels.pair(i, j));
                }
            }
        });
        let weights = buffer(weights, width);
        (weights.clone(), vec![weights])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let (weights, d_weights, [_, width]) = (read(&saved[0]), read(&gradient), dims(&gradient));
        let mut d_logits = unwritten(weights.len());
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.0), width) {
            for i in 0..channels.span.n {
                // The weights u sum to s = √Σw², and ∂/∂logit_j = u_j (g_j + (u·g)(u_j/s⁴ − 2/s)).
                let (mut sum, mut along) = (splat(simd, 0.0), splat(simd, 0.0));
                for j in 0..channels.span.n {
                    let weight = load(simd, weights, channels.pair(i, j));
                    (sum, along) = (sum + weight, weight.mul_add(load(simd, d_weights, channels.pair(i, j)), along));
                }
                let inverse = splat(simd, 1.0) / sum.max(1e-3);
                let (slope, offset) = (along * (inverse * inverse) * (inverse * inverse), along * inverse * -2.0);
                for at in (0..channels.span.n).map(|j| channels.pair(i, j)) {
                    let weight = load(simd, weights, at);
                    store(weight * (load(simd, d_weights, at) + weight.mul_add(slope, offset)), &mut d_logits, at);
                }
            }
        });
        [Some(buffer(d_logits, width))]
    }
}

impl AverageValues {
    /// Σ_j w_ij ⊙ v_j, or Σ_j w_ji ⊙ v_j if `reversed`.
    fn sum(&self, inputs: [&Buffer; 2], reversed: bool) -> Buffer {
        let ([weights, values], [heads, width]) = (inputs.map(read), inputs.map(|input| dims(input)[1]));
        let mut sums = unwritten(values.len());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let (weights, values) = (&weights[span.pairs(heads)], &values[span.atoms(width)]);
            let [by_i, by_j] = if reversed { [heads, span.n * heads] } else { [span.n * heads, heads] };
            for (i, column) in (0..span.n).flat_map(|i| (0..width).step_by(WIDTH_STEP).map(move |c| (i, c))) {
                let (first, mut sum) = (i * by_i + column % heads, [splat(simd, 0.0); 2]);
                for j in 0..span.n {
                    let (w, v) = (load_step(simd, weights, first + j * by_j), load_step(simd, values, j * width + column));
                    sum = [w[0].mul_add(v[0], sum[0]), w[1].mul_add(v[1], sum[1])];
                }
                store_step(sum, &mut sums[span.atom(i, width)], column);
            }
        });
        buffer(sums, width)
    }
}

impl Op<Flex, 2> for AverageValues {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        (self.sum(inputs.each_ref(), false), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [weights, values] = unpack(saved);
        let (heads, width, mut d_weights) = (dims(weights)[1], dims(values)[1], unwritten_like(weights));
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let values = &read(values)[span.atoms(width)];
            for (i, head) in (0..span.n).flat_map(|i| (0..heads).step_by(WIDTH_STEP).map(move |h| (i, h))) {
                let d_sum = &read(&gradient)[span.atom(i, width)];
                for (value, d_pair) in values.chunks_exact(width).zip(d_weights[span.pairs_of(i, heads)].chunks_exact_mut(heads)) {
                    let (mut sum, mut column) = ([splat(simd, 0.0); 2], head);
                    while column < width {
                        let (g, v) = (load_step(simd, d_sum, column), load_step(simd, value, column));
                        (sum, column) = ([g[0].mul_add(v[0], sum[0]), g[1].mul_add(v[1], sum[1])], column + heads);
                    }
                    store_step(sum, d_pair, head);
                }
            }
        });
        [buffer(d_weights, heads), self.sum([weights, &gradient], true)].map(Some)
    }
}

impl Op<Flex, 2> for AverageDirections {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([weights, vectors], [_, width]) = (inputs.each_ref().map(read), dims(&inputs[0]));
        let mut sums = unwritten(vectors.len());
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.0), width) {
            // Each direction serves both of its ends.
            for i in 0..channels.span.n {
                let (own, mut sum) = (channels.load(simd, vectors, i), Vectors::zero(simd));
                for j in 0..i {
                    let offset = own.minus(channels.load(simd, vectors, j));
                    let direction = offset.times(splat(simd, 1.0) / offset.length());
                    sum = sum.plus(direction, load(simd, weights, channels.pair(i, j)));
                    let other = channels.load(simd, &sums, j).plus(direction, -load(simd, weights, channels.pair(j, i)));
                    channels.store(other, &mut sums, j);
                }
                channels.store(sum, &mut sums, i);
            }
        });
        (buffer(sums, width), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([weights, vectors], d_sums, [_, width]) =
            (unpack(saved).each_ref().map(read), read(&gradient), dims(&gradient));
        let (mut d_weights, mut d_vectors) = (unwritten(weights.len()), zeros_like(&gradient));
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.0), width) {
            for i in 0..channels.span.n {
                let (own, g_own, mut sum) = (channels.load(simd, vectors, i), channels.load(simd, d_sums, i), Vectors::zero(simd));
                for j in 0..i {
                    let (offset, g_other) = (own.minus(channels.load(simd, vectors, j)), channels.load(simd, d_sums, j));
                    let (inverse, out, back) = (splat(simd, 1.0) / offset.length(), channels.pair(i, j), channels.pair(j, i));
                    let direction = offset.times(inverse);
                    store(g_own.dot(direction), &mut d_weights, out);
                    store(-g_other.dot(direction), &mut d_weights, back);
                    let pull = g_own.times(load(simd, weights, out)).plus(g_other, -load(simd, weights, back));
                    let across = pull.plus(direction, -pull.dot(direction));
                    sum = sum.plus(across, inverse);
                    channels.store(channels.load(simd, &d_vectors, j).plus(across, -inverse), &mut d_vectors, j);
                }
                store(splat(simd, 0.0), &mut d_weights, channels.pair(i, i));
                channels.store(sum, &mut d_vectors, i);
            }
        });
        [d_weights, d_vectors].map(|values| Some(buffer(values, width)))
    }
}
