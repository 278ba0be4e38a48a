//! [`crate::attention`], as small products for each molecule and head.

use super::gemm::{Factors, Target, View, gemm};
use super::simd::*;
use super::{Buffer, buffer, dims, host_integers, read, unwritten, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::tokens::Attention;
use burn::backend::Flex;

/// One head's part of one molecule's tokens, in a row-major matrix.
#[derive(Clone, Copy)]
struct Patch {
    start: usize,
    rows: usize,
    depth: usize,
    row_step: usize,
}

impl Patch {
    fn of(self, values: &[f32]) -> View<'_> {
        let Self { start, rows, depth, row_step } = self;
        View { values: &values[start..], rows, columns: depth, row_step, column_step: 1 }
    }

    fn write(self, rows: &[f32], values: &mut [f32]) {
        for (from, to) in rows.chunks_exact(self.depth).zip(values[self.start..].chunks_mut(self.row_step)) {
            to[..self.depth].copy_from_slice(from);
        }
    }
}

impl Attention {
    /// The queries, keys and values of each molecule and head.
    fn patches(&self, [queries, pairs]: [&Buffer; 2]) -> Vec<[Patch; 3]> {
        let ([rows, width], count, heads) = (dims(queries), self.0.count, self.0.heads);
        let (asking, length, depth) = (rows / count, dims(pairs)[0] / count, width / heads);
        let counts = self.0.key_counts.as_ref().map(host_integers);
        let counts = counts.as_ref().map(|counts| counts.as_slice::<i32>().expect("counts are i32"));
        let patches = |(molecule, head): (usize, usize)| {
            let rows = counts.map_or(length, |counts| counts[molecule] as usize);
            let start = 2 * molecule * length * width + head * depth;
            let keys = Patch { start, rows, depth, row_step: 2 * width };
            let queries = Patch {
                start: molecule * asking * width + head * depth,
                rows: asking,
                depth,
                row_step: width,
            };
            [queries, keys, Patch { start: start + width, ..keys }]
        };
        (0..count).flat_map(|molecule| (0..heads).map(move |head| (molecule, head))).map(patches).collect()
    }

    /// `a·b`, in `output`.
    fn product<'a>(&self, a: View, b: View, output: &'a mut Vec<f32>) -> &'a mut [f32] {
        output.resize(output.len().max(a.rows * b.columns), 0.0);
        let output = &mut output[..a.rows * b.columns];
        gemm(
            Factors { a, b, cache: None },
            Target { output: &mut *output, ..Target::default() },
            self.0.precision,
        );
        output
    }
}

/// Replaces each row of `length` logits by the softmax of `scale` times it. `logits` has a vector to spare at its end.
#[inline(always)]
fn softmax_rows<S: Simd>(
    simd: S,
    logits: &[f32],
    weights: &mut [f32],
    [rows, length]: [usize; 2],
    scale: f32,
) {
    let (whole, absent) = (length - 1 - (length - 1) % LANES, splat(simd, f32::MIN));
    let in_tail = lane_numbers(simd).simd_lt((length - whole) as f32);
    // A row's last vector spills into the next row, which is written afterwards.
    for start in (0..rows).map(|row| row * length) {
        let tail = in_tail.select(load(simd, logits, start + whole), absent);
        let mut most = tail;
        for at in (start..start + whole).step_by(LANES) {
            most = most.max(load(simd, logits, at));
        }
        let most = most.reduce_max();
        let tail = in_tail.select(exp((tail - most) * scale), splat(simd, 0.0));
        let mut sum = tail;
        for at in (start..start + whole).step_by(LANES) {
            let weight = exp((load(simd, logits, at) - most) * scale);
            store(weight, weights, at);
            sum += weight;
        }
        let share = sum.reduce_sum().recip();
        for at in (start..start + whole).step_by(LANES) {
            store(load(simd, weights, at) * share, weights, at);
        }
        store(tail * share, weights, start + whole);
    }
}

impl Op<Flex, 2> for Attention {
    fn forward(&self, [queries, pairs]: [Buffer; 2], training: bool) -> (Buffer, Vec<Buffer>) {
        let patches = self.patches([&queries, &pairs]);
        let sizes = patches.iter().map(|[q, k, _]| q.rows * k.rows);
        let largest = sizes.clone().max().unwrap_or(0);
        let mut weights = unwritten(if training { sizes.sum() } else { largest } + LANES);
        let (mut output, mut scratch, mut at) = (unwritten_like(&queries), vec![0.0; largest + LANES], 0);
        let (asked, known) = (read(&queries), read(&pairs));
        for [q, k, v] in patches {
            let (shape, weights) = ([q.rows, k.rows], &mut weights[at..]);
            self.product(q.of(asked), k.of(known).transposed(), &mut scratch);
            vectorised!(simd => softmax_rows(simd, &scratch, weights, shape, (q.depth as f32).sqrt().recip()));
            q.write(self.product(View::row_major(weights, shape), v.of(known), &mut scratch), &mut output);
            at += if training { q.rows * k.rows } else { 0 };
        }
        let output = buffer(output, dims(&queries)[1]);
        (output.clone(), vec![queries, pairs, buffer(weights, 1), output])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [queries, pairs, weights, output] = unpack(saved);
        let ([asked, known, mut weights, output], d_output) =
            ([queries, pairs, weights, output].map(read), read(&gradient));
        let (mut d_queries, mut d_pairs) = (unwritten_like(queries), zeros_like(pairs));
        let (mut d_weights, mut scratch) = (Vec::new(), Vec::new());
        for [q, k, v] in self.patches([queries, pairs]) {
            let (shape, scale) = ([q.rows, k.rows], (q.depth as f32).sqrt().recip());
            let own =
                View::row_major(weights.split_off(..q.rows * k.rows).expect("forward kept them"), shape);
            v.write(self.product(own.transposed(), q.of(d_output), &mut scratch), &mut d_pairs);
            let d_logits = self.product(q.of(d_output), v.of(known).transposed(), &mut d_weights);
            vectorised!(simd => for (row, d_row) in d_logits.chunks_exact_mut(k.rows).enumerate() {
                // The weighted mean of the row's gradients is the output's dot product with its own.
                let (made, d_made, mut mean) = (q.of(output).row(row), q.of(d_output).row(row), splat(simd, 0.0));
                for at in (0..q.depth).step_by(LANES) {
                    mean = load_partial(simd, &made[at..]).mul_add(load_partial(simd, &d_made[at..]), mean);
                }
                let mean = mean.reduce_sum();
                d_row.iter_mut().zip(own.row(row)).for_each(|(d, weight)| *d = (*d - mean) * weight * scale);
            });
            let d_logits = View::row_major(d_logits, shape);
            q.write(self.product(d_logits, k.of(known), &mut scratch), &mut d_queries);
            k.write(self.product(d_logits.transposed(), q.of(asked), &mut scratch), &mut d_pairs);
        }
        [Some(buffer(d_queries, dims(queries)[1])), Some(buffer(d_pairs, dims(pairs)[1]))]
    }
}
