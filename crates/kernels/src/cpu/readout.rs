//! [`Readout`]s of one atom's messages, and [`crate::gated_sum`].

use super::simd::*;
use super::{Buffer, Table, buffer, dims, read};
use crate::extension::{Op, unpack};
use crate::ops::GatedSum;
use crate::{Readout, WIDTH_STEP};
use burn::backend::Flex;

/// The dot products of up to sixteen `rows` with `other`.
#[inline(always)]
pub(super) fn row_dots<S: Simd>(simd: S, rows: &[f32], other: &[f32]) -> Lanes<S> {
    let mut terms = [splat(simd, 0.0); LANES];
    for (row, term) in rows.chunks_exact(other.len()).zip(&mut terms) {
        let mut sum = splat(simd, 0.0);
        for (values, others) in row.as_chunks::<WIDTH_STEP>().0.iter().zip(other.as_chunks::<WIDTH_STEP>().0)
        {
            let (values, others) = (load_step(simd, values, 0), load_step(simd, others, 0));
            sum += values[0].mul_add(others[0], values[1] * others[1]);
        }
        *term = sum;
    }
    lane_sums(terms)
}

/// Adds `rows`, each times its one of `factors`, to `sum`.
#[inline(always)]
pub(super) fn add_weighted<S: Simd>(simd: S, rows: &[f32], factors: &[f32], sum: &mut [f32]) {
    let width = sum.len();
    for column in (0..width).step_by(WIDTH_STEP) {
        let mut total = load_step(simd, sum, column);
        for (row, &factor) in rows.chunks_exact(width).zip(factors) {
            let values = load_step(simd, row, column);
            total = [values[0].mul_add(factor, total[0]), values[1].mul_add(factor, total[1])];
        }
        store_step(total, sum, column);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub readout: Readout,
    pub weight: &'a [f32],
    pub bias: f32,
}

/// The gradients of a [`Reader`]'s weight and bias.
pub(super) struct ReaderGradient(pub Vec<f32>, pub f32);

impl Reader<'_> {
    /// The gates of up to sixteen of atom i's `messages`, from its partner `first` on. Its own is zero.
    #[inline(always)]
    fn gates<S: Simd>(self, simd: S, messages: &[f32], [i, first]: [usize; 2]) -> Lanes<S> {
        let is_own = (lane_numbers(simd) + first as f32).simd_eq(i as f32);
        is_own.select(splat(simd, 0.0), sigmoid(row_dots(simd, messages, self.weight) + self.bias))
    }

    /// Reads the `messages` `[n, W]` of atom `i` into its part of the `output`, which starts at zero.
    #[inline(always)]
    pub fn forward<S: Simd>(self, simd: S, messages: &[f32], i: usize, output: &mut [f32]) {
        for (block, rows) in messages.chunks(LANES * self.weight.len()).enumerate() {
            match self.readout {
                Readout::GatedSum => {
                    add_weighted(simd, rows, &self.gates(simd, rows, [i, block * LANES]).to_array(), output)
                }
                Readout::Scalars => {
                    store_partial(row_dots(simd, rows, self.weight) + self.bias, &mut output[block * LANES..])
                }
            }
        }
    }

    /// Replaces the `messages` by their gradient, given that of the atom's part of the output.
    #[inline(always)]
    pub fn backward<S: Simd>(
        self,
        simd: S,
        messages: &mut [f32],
        i: usize,
        d_output: &[f32],
        own: &mut ReaderGradient,
    ) {
        let width = self.weight.len();
        for (block, rows) in messages.chunks_mut(LANES * width).enumerate() {
            let (gates, d_logits, d_sum) = match self.readout {
                Readout::GatedSum => {
                    let gates = self.gates(simd, rows, [i, block * LANES]);
                    (gates, row_dots(simd, rows, d_output) * (-gates).mul_add(gates, gates), d_output)
                }
                Readout::Scalars => {
                    (splat(simd, 0.0), load_partial(simd, &d_output[block * LANES..]), self.weight)
                }
            };
            own.1 += d_logits.reduce_sum();
            add_weighted(simd, rows, &d_logits.to_array(), &mut own.0);
            for ((row, gate), d_logit) in
                rows.chunks_exact_mut(width).zip(gates.to_array()).zip(d_logits.to_array())
            {
                let sources = d_sum.as_chunks::<LANES>().0.iter().zip(self.weight.as_chunks::<LANES>().0);
                for (values, (d_sum, weight)) in row.as_chunks_mut::<LANES>().0.iter_mut().zip(sources) {
                    store(load(simd, d_sum, 0).mul_add(gate, load(simd, weight, 0) * d_logit), values, 0);
                }
            }
        }
    }
}

impl Op<Flex, 3> for GatedSum {
    fn forward(&self, inputs: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([messages, weight, bias], [_, width]) = (inputs.each_ref().map(read), dims(&inputs[0]));
        let (reader, mut sums) =
            (Reader { readout: Readout::GatedSum, weight, bias: bias[0] }, vec![0.0; self.0.atoms() * width]);
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            for i in 0..span.n {
                reader.forward(simd, &messages[span.pairs_of(i, width)], i, &mut sums[span.atom(i, width)]);
            }
        });
        (buffer(sums, width), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let ([messages, weight, bias], [_, width]) = (unpack(saved).each_ref().map(read), dims(&gradient));
        let reader = Reader { readout: Readout::GatedSum, weight, bias: bias[0] };
        let (mut d_messages, mut own) = (messages.to_vec(), ReaderGradient(vec![0.0; width], 0.0));
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            for i in 0..span.n {
                reader.backward(simd, &mut d_messages[span.pairs_of(i, width)], i, &read(&gradient)[span.atom(i, width)], &mut own);
            }
        });
        [buffer(d_messages, width), buffer(own.0, width), buffer(vec![own.1], 1)].map(Some)
    }
}
