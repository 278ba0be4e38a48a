//! [`crate::pair_attention`]. Heads are interleaved along the channels, so no step needs a sum across lanes.

use super::logit_bias::Rotated;
use super::simd::*;
use super::{Buffer, Table, buffer, dims, read, unwritten, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{HEADS, PairAttention, WIDTH_STEP, logit_scale};
use burn::backend::Flex;

/// Rows that lie `step` values apart.
#[derive(Clone, Copy)]
struct Rows<'a> {
    values: &'a [f32],
    step: usize,
}

impl<'a> Rows<'a> {
    fn from(values: &'a [f32], start: usize, step: usize) -> Self {
        Self { values: &values[start..], step }
    }
}

#[inline(always)]
fn heads<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x8<S> {
    f32x8::from_slice(simd, &values[at..at + HEADS])
}

/// Runs `$block` over `$width` channels, as many vectors at a time as the registers hold.
macro_rules! in_blocks {
    ($width:expr, $block:ident($($argument:expr),*)) => {{
        let mut column = 0;
        while S::f32s::LEN >= LANES && column + 8 * LANES <= $width {
            $block::<S, 8>(column, $($argument),*);
            column += 8 * LANES;
        }
        for column in (column..$width).step_by(WIDTH_STEP) {
            $block::<S, 2>(column, $($argument),*);
        }
    }};
}

/// Adds to `dots` `[n, 8]` each head's dot product of `scale·vector` with each of n rows.
#[inline(always)]
fn add_head_dots<S: Simd>(simd: S, vector: &[f32], scale: f32, rows: Rows, dots: &mut [f32]) {
    #[inline(always)]
    fn block<S: Simd, const V: usize>(
        column: usize,
        simd: S,
        vector: &[f32],
        scale: f32,
        rows: Rows,
        dots: &mut [f32],
    ) {
        let mut factors = [splat(simd, 0.0); V];
        for (index, factor) in factors.iter_mut().enumerate() {
            *factor = load(simd, vector, column + index * LANES) * scale;
        }
        for (j, dot) in dots.chunks_exact_mut(HEADS).enumerate() {
            let row = &rows.values[j * rows.step + column..][..V * LANES];
            let mut sum = factors[0] * load(simd, row, 0);
            for (index, factor) in factors.iter().enumerate().skip(1) {
                sum = factor.mul_add(load(simd, row, index * LANES), sum);
            }
            let (low, high) = sum.split();
            (heads(simd, dot, 0) + low + high).store_slice(dot);
        }
    }
    in_blocks!(vector.len(), block(simd, vector, scale, rows, dots));
}

/// Stores in `sum` the sum of `n` rows, each channel weighted by its head's entry in that row of `weights`.
#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, n: usize, weights: Rows, rows: Rows, sum: &mut [f32]) {
    #[inline(always)]
    fn block<S: Simd, const V: usize>(
        column: usize,
        simd: S,
        n: usize,
        weights: Rows,
        rows: Rows,
        sum: &mut [f32],
    ) {
        let mut sums = [splat(simd, 0.0); V];
        for j in 0..n {
            let weight = heads(simd, weights.values, j * weights.step);
            let row = &rows.values[j * rows.step + column..][..V * LANES];
            for (index, sum) in sums.iter_mut().enumerate() {
                *sum = weight.combine(weight).mul_add(load(simd, row, index * LANES), *sum);
            }
        }
        for (index, lanes) in sums.into_iter().enumerate() {
            store(lanes, sum, column + index * LANES);
        }
    }
    in_blocks!(sum.len(), block(simd, n, weights, rows, sum));
}

/// Softmax down the columns of `logits` `[n, 8]`, in place.
#[inline(always)]
fn softmax<S: Simd>(simd: S, logits: &mut [f32]) {
    let mut highest = heads(simd, logits, 0);
    for row in logits.chunks_exact(HEADS) {
        highest = highest.max(heads(simd, row, 0));
    }
    let mut total = f32x8::splat(simd, 0.0);
    for rows in logits.chunks_mut(LANES) {
        let powers = exp(load_partial(simd, rows) - highest.combine(highest));
        store_partial(powers, rows);
        let (first, second) = powers.split();
        total += if rows.len() == LANES { first + second } else { first };
    }
    let scale = f32x8::splat(simd, 1.0) / total;
    for rows in logits.chunks_mut(LANES) {
        store_partial(load_partial(simd, rows) * scale.combine(scale), rows);
    }
}

impl Op<Flex, 3> for PairAttention {
    fn forward(&self, [qkv, pairs, bias_weight]: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let (step, pair_width) = (dims(&qkv)[1], dims(&pairs)[1]);
        let (width, mut weights) = (step / 3, unwritten(self.0.pairs() * HEADS));
        let bias = Rotated::new(read(&bias_weight));
        let mut output = unwritten(self.0.atoms() * (width + pair_width));
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let (qkv, pairs) = (&read(&qkv)[span.atoms(step)], read(&pairs));
            // Separate passes, so that neighbouring rows overlap in the pipeline.
            bias.apply(simd, &pairs[span.pairs(pair_width)], &mut weights[span.pairs(HEADS)]);
            for i in 0..span.n {
                let logits = &mut weights[span.pairs_of(i, HEADS)];
                add_head_dots(simd, &qkv[i * step..][..width], logit_scale(width), Rows::from(qkv, width, step), logits);
            }
            for i in 0..span.n {
                softmax(simd, &mut weights[span.pairs_of(i, HEADS)]);
            }
            for i in 0..span.n {
                let weights = Rows::from(&weights, span.pairs_of(i, HEADS).start, HEADS);
                let pairs = Rows::from(pairs, span.pairs_of(i, pair_width).start, pair_width);
                let (of_atoms, of_pairs) = output[span.atom(i, width + pair_width)].split_at_mut(width);
                weighted_sum(simd, span.n, weights, Rows::from(qkv, 2 * width, step), of_atoms);
                weighted_sum(simd, span.n, weights, pairs, of_pairs);
            }
        });
        (buffer(output, width + pair_width), vec![qkv, pairs, buffer(weights, HEADS), bias_weight])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let [qkv, pairs, weights, bias_weight] = unpack(saved);
        let (bias, mut d_bias) = (Rotated::new(read(bias_weight)), Rotated::new(&zeros_like(bias_weight)));
        let (step, pair_width, output_step) = (dims(qkv)[1], dims(pairs)[1], dims(&gradient)[1]);
        let width = step / 3;
        let (mut d_qkv, mut d_pairs, mut d_logits) = (unwritten_like(qkv), unwritten_like(pairs), Vec::new());
        let (pairs, weights) = (read(pairs), read(weights));
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let (n, qkv, d_output) = (span.n, &read(qkv)[span.atoms(step)], &read(&gradient)[span.atoms(output_step)]);
            d_logits.clear();
            d_logits.resize(n * n * HEADS, 0.0);
            for (i, d_row) in d_output.chunks_exact(output_step).enumerate() {
                let (of_atoms, of_pairs) = d_row.split_at(width);
                let (weights, d_logits) = (&weights[span.pairs_of(i, HEADS)], &mut d_logits[i * n * HEADS..][..n * HEADS]);
                let row_of_pairs = span.pairs_of(i, pair_width);
                add_head_dots(simd, of_atoms, 1.0, Rows::from(qkv, 2 * width, step), d_logits);
                add_head_dots(simd, of_pairs, 1.0, Rows::from(pairs, row_of_pairs.start, pair_width), d_logits);
                let mut mean = f32x8::splat(simd, 0.0);
                for at in (0..n * HEADS).step_by(HEADS) {
                    mean = heads(simd, weights, at).mul_add(heads(simd, d_logits, at), mean);
                }
                let d_pairs = &mut d_pairs[row_of_pairs.clone()];
                for ((weight, d_logit), d_pair) in
                    weights.chunks_exact(HEADS).zip(d_logits.chunks_exact_mut(HEADS)).zip(d_pairs.chunks_exact_mut(pair_width))
                {
                    let weight = heads(simd, weight, 0);
                    (weight * (heads(simd, d_logit, 0) - mean)).store_slice(d_logit);
                    for at in (0..pair_width).step_by(WIDTH_STEP) {
                        let ([low, high], weight) = (load_step(simd, of_pairs, at), weight.combine(weight));
                        store_step([low * weight, high * weight], d_pair, at);
                    }
                }
                bias.backward(simd, &pairs[row_of_pairs], d_logits, d_pairs, &mut d_bias);
            }
            let (weights, d_logits) = (&weights[span.pairs(HEADS)], d_logits.as_slice());
            for (i, d_row) in d_qkv[span.atoms(step)].chunks_exact_mut(step).enumerate() {
                let (d_qk, d_value) = d_row.split_at_mut(2 * width);
                let (d_query, d_key) = d_qk.split_at_mut(width);
                let (across, down) = (Rows::from(d_logits, i * n * HEADS, HEADS), Rows::from(d_logits, i * HEADS, n * HEADS));
                weighted_sum(simd, n, across, Rows::from(qkv, width, step), d_query);
                weighted_sum(simd, n, down, Rows::from(qkv, 0, step), d_key);
                weighted_sum(simd, n, Rows::from(weights, i * HEADS, n * HEADS), Rows::from(d_output, 0, output_step), d_value);
                for lanes in d_qk.chunks_exact_mut(LANES) {
                    store(load(simd, lanes, 0) * logit_scale(width), lanes, 0);
                }
            }
        });
        [buffer(d_qkv, step), buffer(d_pairs, pair_width), buffer(d_bias.row_major(), HEADS)].map(Some)
    }
}
