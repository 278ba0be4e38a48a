//! [`crate::pair_features`].

use super::simd::*;
use super::{Buffer, Table, buffer, dims, read, unwritten, unwritten_like};
use crate::extension::{Op, unpack};
use crate::ops::{PairFeatures, WIDTH_STEP};
use burn::backend::Flex;

/// One `row` of a matrix that is `count` steps wide.
#[inline(always)]
fn steps(values: &[f32], row: usize, count: usize) -> &[[f32; WIDTH_STEP]] {
    &values.as_chunks().0[row * count..][..count]
}

#[inline(always)]
fn steps_mut(values: &mut [f32], row: usize, count: usize) -> &mut [[f32; WIDTH_STEP]] {
    &mut values.as_chunks_mut().0[row * count..][..count]
}

impl<const N: usize> Op<Flex, N> for PairFeatures {
    fn forward(&self, inputs: [Buffer; N], training: bool) -> (Buffer, Vec<Buffer>) {
        let [_, width] = dims(&inputs[0]);
        let mut features = unwritten(self.0.pairs() * width);
        let mut slopes = unwritten(if training { features.len() } else { 0 });
        let (unordered, ends, ordered) = (read(&inputs[0]), read(&inputs[1]), inputs.get(2).map(read));
        let count = width / WIDTH_STEP;
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let ends = &ends[span.atoms(2 * width)];
            for i in 0..span.n {
                let (a, rows) = (steps(ends, 2 * i, count), span.first_pair + i * span.n);
                for j in 0..span.n {
                    let (b, r) = (steps(ends, 2 * j + 1, count), steps(unordered, span.unordered(i, j), count));
                    let p = ordered.map(|ordered| steps(ordered, rows + j, count));
                    let features = steps_mut(&mut features, rows + j, count);
                    let mut slopes = training.then(|| steps_mut(&mut slopes, rows + j, count));
                    for step in 0..count {
                        for at in [0, LANES] {
                            let mut inner = load(simd, &r[step], at) + (load(simd, &a[step], at) + load(simd, &b[step], at));
                            if let Some(p) = p {
                                inner += load(simd, &p[step], at);
                            }
                            let (feature, slope) = silu(inner);
                            store(feature, &mut features[step], at);
                            if let Some(slopes) = &mut slopes {
                                store(slope, &mut slopes[step], at);
                            }
                        }
                    }
                }
            }
        });
        (buffer(features, width), vec![buffer(slopes, width)])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; N]) -> [Option<Buffer>; N] {
        let [slopes] = unpack(saved);
        let [_, width] = dims(slopes);
        let mut d_ordered = if N > 2 { unwritten_like(slopes) } else { Vec::new() };
        let mut d_unordered = unwritten(self.0.unordered_pairs() * width);
        let mut d_ends = vec![0.0; self.0.atoms() * 2 * width];
        let (slopes, d_features, count) = (read(slopes), read(&gradient), width / WIDTH_STEP);
        let mut d_a = vec![[0.0; WIDTH_STEP]; count];
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            let d_ends = &mut d_ends[span.atoms(2 * width)];
            let d_a = &mut d_a[..count];
            for i in 0..span.n {
                d_a.fill([0.0; WIDTH_STEP]);
                for j in 0..span.n {
                    let row = span.first_pair + i * span.n + j;
                    let (slopes, d_features) = (steps(slopes, row, count), steps(d_features, row, count));
                    let mut d_p = (N > 2).then(|| steps_mut(&mut d_ordered, row, count));
                    let (d_r, d_b) = (steps_mut(&mut d_unordered, span.unordered(i, j), count), steps_mut(d_ends, 2 * j + 1, count));
                    for step in 0..count {
                        for at in [0, LANES] {
                            let d_inner = load(simd, &slopes[step], at) * load(simd, &d_features[step], at);
                            if let Some(d_p) = &mut d_p {
                                store(d_inner, &mut d_p[step], at);
                            }
                            // Of (i, j) and (j, i), the one in the earlier row comes first.
                            if j >= i { store(d_inner, &mut d_r[step], at) } else { accumulate(d_inner, &mut d_r[step], at) }
                            accumulate(d_inner, &mut d_a[step], at);
                            accumulate(d_inner, &mut d_b[step], at);
                        }
                    }
                }
                steps_mut(d_ends, 2 * i, count).copy_from_slice(d_a);
            }
        });
        let mut gradients =
            [buffer(d_unordered, width), buffer(d_ends, 2 * width), buffer(d_ordered, width)].into_iter();
        std::array::from_fn(|_| gradients.next())
    }
}
