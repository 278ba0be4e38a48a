//! [`crate::pair_features`].

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::ops::PairFeatures;
use cubecl::prelude::*;

#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn forward(
    table: &[i32],
    ordered: &[f32],
    unordered: &[f32],
    ends: &[f32],
    features: &mut [f32],
    slopes: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
    #[comptime] training: bool,
    #[comptime] has_ordered: bool,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let a = ends[2 * atom.row * width + column];
        for j in 0..atom.n {
            let (at, b) =
                (atom.outgoing(j) * width + column, ends[(2 * (atom.first_atom + j) + 1) * width + column]);
            let mut inner = unordered[atom.unordered(j) * width + column] + a + b;
            if has_ordered {
                inner += ordered[at];
            }
            features[at] = silu(inner);
            if training {
                slopes[at] = silu_slope(inner);
            }
        }
    }
}

#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn backward(
    table: &[i32],
    slopes: &[f32],
    d_features: &[f32],
    d_ordered: &mut [f32],
    d_unordered: &mut [f32],
    d_ends: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut d_a = 0.0f32;
        let mut d_b = 0.0f32;
        for j in 0..atom.n {
            let (out, back) = (atom.outgoing(j) * width + column, atom.incoming(j) * width + column);
            let (d_out, d_back) = (slopes[out] * d_features[out], slopes[back] * d_features[back]);
            d_ordered[out] = d_out;
            d_a += d_out;
            d_b += d_back;
            if j <= atom.i {
                d_unordered[atom.unordered(j) * width + column] = select(j == atom.i, d_out, d_out + d_back);
            }
        }
        d_ends[2 * atom.row * width + column] = d_a;
        d_ends[(2 * atom.row + 1) * width + column] = d_b;
    }
}

impl<const N: usize> Op<Gpu, N> for PairFeatures {
    fn forward(&self, inputs: [Buffer; N], training: bool) -> (Buffer, Vec<Buffer>) {
        let (unordered, ends, ordered) = (&inputs[0], &inputs[1], &inputs[N - 1]);
        let (pairs, width) = (self.0.pairs(), dims(unordered)[1]);
        let features = empty(ends, [pairs, width]);
        let slopes = empty(ends, [if training { pairs } else { 1 }, width]);
        launch!(
            forward,
            self.0.atoms(),
            [table(&self.0), ordered, unordered, ends, features, slopes],
            width,
            training,
            N > 2
        );
        (features, vec![slopes])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; N]) -> [Option<Buffer>; N] {
        let [slopes] = unpack(saved);
        let ([_, width], atoms, d_ordered) = (dims(slopes), self.0.atoms(), empty_like(slopes));
        let (d_unordered, d_ends) =
            (empty(slopes, [self.0.unordered_pairs(), width]), empty(slopes, [atoms, 2 * width]));
        launch!(backward, atoms, [table(&self.0), slopes, gradient, d_ordered, d_unordered, d_ends], width);
        let mut gradients = [d_unordered, d_ends, d_ordered].into_iter();
        std::array::from_fn(|_| gradients.next())
    }
}
