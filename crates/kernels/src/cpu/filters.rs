//! [`crate::Filters`], a run of edges at a time, so that they stay in the cache from their codes to the atoms.
//!
//! Training keeps both layers' sums. The gradient computes the activation again.

use super::activation::activate_in_place;
use super::edges::Lists;
use super::gemm::{Factors, Target, View, gemm};
use super::readout::add_weighted;
use super::simd::*;
use super::{Buffer, buffer, dims, read, unwritten, zeros_like};
use crate::Activation::Softplus;
use crate::extension::Op;
use crate::filters::FusedFilters;
use burn::backend::Flex;

/// The edges of a run. More would leave the cache, and fewer would spend longer on the weights' gradients.
const RUN_EDGES: usize = 384;

/// Adds each edge's scaled filter, times the row of `atoms` at either end, to the row of `sums` at the other.
#[inline(always)]
pub(super) fn scatter<S: Simd>(
    simd: S,
    (ends, scales): (&[[usize; 2]], &[f32]),
    filters: &[f32],
    atoms: &[f32],
    sums: &mut [f32],
) {
    let width = filters.len() / ends.len();
    for ((&[i, j], &scale), filter) in ends.iter().zip(scales).zip(filters.chunks_exact(width)) {
        let Ok([sum_i, sum_j]) = sums.get_disjoint_mut([i, j].map(|atom| atom * width..(atom + 1) * width))
        else {
            // A blank edge.
            continue;
        };
        let (atom_i, atom_j) = (&atoms[i * width..][..width], &atoms[j * width..][..width]);
        for at in (0..width).step_by(LANES) {
            let filter = load(simd, filter, at) * scale;
            store(filter.mul_add(load(simd, atom_j, at), load(simd, sum_i, at)), sum_i, at);
            store(filter.mul_add(load(simd, atom_i, at), load(simd, sum_j, at)), sum_j, at);
        }
    }
}

impl FusedFilters {
    /// `x` times the weight of `layer`, or times its transpose.
    fn product(&self, x: &[f32], (layer, transposed): (usize, bool), inputs: &[Buffer], output: &mut [f32]) {
        let (weight, bias) = (&inputs[2 + 2 * layer], read(&inputs[3 + 2 * layer]));
        let (a, b) = (
            View::row_major(x, [x.len() / bias.len(), bias.len()]),
            View::row_major(read(weight), dims(weight)),
        );
        let factors = Factors {
            a,
            b: if transposed { b.transposed() } else { b },
            cache: Some(self.caches[layer].panels(transposed)),
        };
        gemm(
            factors,
            Target { output, bias: (!transposed).then_some(bias), ..Target::default() },
            self.precision,
        );
    }

    /// Adds the run's part of a layer's gradients, given its input `x` and the gradient of its sums.
    fn learn(&self, x: &[f32], d_sums: &[f32], [d_weight, d_bias]: &mut [Vec<f32>; 2]) {
        let (shape, mut output) = ([x.len() / d_bias.len(), d_bias.len()], unwritten(d_weight.len()));
        let factors = Factors {
            a: View::row_major(x, shape).transposed(),
            b: View::row_major(d_sums, shape),
            cache: None,
        };
        gemm(
            factors,
            Target { output: &mut output, residual: Some(d_weight), ..Target::default() },
            self.precision,
        );
        *d_weight = output;
        vectorised!(simd => for rows in d_sums.chunks(LANES * shape[1]) {
            add_weighted(simd, rows, &[1.0; LANES], d_bias);
        });
    }
}

impl Op<Flex, 7> for FusedFilters {
    fn forward(&self, inputs: [Buffer; 7], training: bool) -> (Buffer, Vec<Buffer>) {
        let ([codes, atoms, .., scales], [edges, width]) = (inputs.each_ref().map(read), dims(&inputs[0]));
        let (ends, mut received) =
            (Lists::of(&self.edges).ends().collect::<Vec<_>>(), vec![0.0; atoms.len()]);
        let room = edges.min(RUN_EDGES) * width;
        let [mut sums, mut filters] =
            [0, room].map(|size| unwritten(if training { codes.len() } else { size }));
        let mut hidden = unwritten(room);
        for (number, run) in ends.chunks(RUN_EDGES).zip(scales.chunks(RUN_EDGES)).enumerate() {
            let (start, size) = (number * room, run.0.len() * width);
            let (hidden, filters) =
                (&mut hidden[..size], &mut filters[if training { start } else { 0 }..][..size]);
            self.product(&codes[start..][..size], (0, false), &inputs, hidden);
            if training {
                sums[start..][..size].copy_from_slice(hidden);
            }
            vectorised!(simd => activate_in_place(simd, Softplus, hidden, None));
            self.product(hidden, (1, false), &inputs, filters);
            vectorised!(simd => scatter(simd, run, filters, atoms, &mut received));
        }
        (
            buffer(received, width),
            inputs.into_iter().chain([sums, filters].map(|kept| buffer(kept, width))).collect(),
        )
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 7]) -> [Option<Buffer>; 7] {
        let [codes, atoms, scales, sums, filters] = [0, 1, 6, 7, 8].map(|index| read(&saved[index]));
        let ([edges, width], d_received) = (dims(&saved[0]), read(&gradient));
        let (ends, room) = (Lists::of(&self.edges).ends().collect::<Vec<_>>(), edges.min(RUN_EDGES) * width);
        let (mut d_codes, mut d_atoms) = (unwritten(codes.len()), vec![0.0; atoms.len()]);
        let [mut d_first, mut d_second] =
            [[2, 3], [4, 5]].map(|layer| layer.map(|index| zeros_like(&saved[index])));
        let mut scratch = [room; 3].map(unwritten);
        for (number, run) in ends.chunks(RUN_EDGES).zip(scales.chunks(RUN_EDGES)).enumerate() {
            let own = number * room..number * room + run.0.len() * width;
            let [hidden, slopes, d_filters] = scratch.each_mut().map(|values| &mut values[..own.len()]);
            hidden.copy_from_slice(&sums[own.clone()]);
            vectorised!(simd => {
                activate_in_place(simd, Softplus, hidden, Some(&mut *slopes));
                scatter(simd, run, &filters[own.clone()], d_received, &mut d_atoms);
                for ((&ends, &scale), row) in run.0.iter().zip(run.1).zip(d_filters.chunks_exact_mut(width)) {
                    super::edges::cross(simd, ends, [d_received, atoms], scale, row);
                }
            });
            self.learn(hidden, d_filters, &mut d_second);
            let d_hidden = hidden;
            self.product(d_filters, (1, true), saved, d_hidden);
            vectorised!(_simd => d_hidden.iter_mut().zip(&*slopes).for_each(|(value, slope)| *value *= slope));
            self.learn(&codes[own.clone()], d_hidden, &mut d_first);
            self.product(d_hidden, (0, true), saved, &mut d_codes[own]);
        }
        let mut gradients = [[d_codes, d_atoms], d_first, d_second].into_iter().flatten();
        std::array::from_fn(|_| gradients.next().map(|values| buffer(values, width)))
    }
}
