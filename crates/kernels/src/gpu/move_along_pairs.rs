//! [`crate::move_along_pairs`]. Each thread carries its channels' share of a shift, and the row sums them once.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::linear::Products;
use crate::ops::MoveAlongPairs;
use cubecl::prelude::*;

#[cube(launch)]
fn forward(
    table: &[i32],
    points: &[f32],
    pairs: &[f32],
    ends: &[f32],
    weight: &[f32],
    moved: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    let mut shift = Vec3::zero();
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let (a, w) = (ends[2 * atom.row * width + column], weight[column]);
        for j in 0..atom.n {
            let (offset, b) =
                (atom.offset(points, j), ends[(2 * (atom.first_atom + j) + 1) * width + column]);
            shift.gain(offset.times(
                w * silu(pairs[atom.outgoing(j) * width + column] + a + b) / (offset.dot(offset) + 1.0),
            ));
        }
    }
    Vec3::read(points, atom.row).plus(shift.row_sum()).write(moved, atom.row);
}

#[cube(launch)]
fn backward(
    table: &[i32],
    points: &[f32],
    pairs: &[f32],
    ends: &[f32],
    weight: &[f32],
    d_moved: &[f32],
    d_points: &mut [f32],
    d_pairs: &mut [f32],
    d_ends: &mut [f32],
    d_weight_terms: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    let own_gradient = Vec3::read(d_moved, atom.row);
    let mut d_point = Vec3::zero();
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let (a_at, b_at, w) =
            (2 * atom.row * width + column, (2 * atom.row + 1) * width + column, weight[column]);
        let mut d_a = 0.0f32;
        let mut d_b = 0.0f32;
        let mut d_w = 0.0f32;
        for j in 0..atom.n {
            // The pair (i, j) moves this atom, and the pair (j, i) moves the other along the opposite offset.
            let other = atom.first_atom + j;
            let out = pairs[atom.outgoing(j) * width + column]
                + ends[a_at]
                + ends[(2 * other + 1) * width + column];
            let back =
                pairs[atom.incoming(j) * width + column] + ends[2 * other * width + column] + ends[b_at];
            let (offset, other_gradient) = (atom.offset(points, j), Vec3::read(d_moved, other));
            let damping = 1.0 / (offset.dot(offset) + 1.0);
            let d_strength = offset.dot(own_gradient) * damping;
            let d_out = d_strength * w * silu_slope(out);
            d_pairs[atom.outgoing(j) * width + column] = d_out;
            d_a += d_out;
            d_b -= offset.dot(other_gradient) * damping * w * silu_slope(back);
            d_w += d_strength * silu(out);
            let pull =
                own_gradient.times(silu(out)).minus(other_gradient.times(silu(back))).times(w * damping);
            d_point.gain(pull.minus(offset.times(2.0 * offset.dot(pull) * damping)));
        }
        d_ends[a_at] = d_a;
        d_ends[b_at] = d_b;
        d_weight_terms[atom.row * width + column] = d_w;
    }
    own_gradient.plus(d_point.row_sum()).write(d_points, atom.row);
}

impl Op<Gpu, 4> for MoveAlongPairs {
    fn forward(&self, inputs: [Buffer; 4], _: bool) -> (Buffer, Vec<Buffer>) {
        let [points, pairs, ends, weight] = &inputs;
        let moved = empty_like(points);
        launch!(
            forward,
            self.0.atoms(),
            [table(&self.0), points, pairs, ends, weight, moved],
            dims(pairs)[1]
        );
        (moved, inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 4]) -> [Option<Buffer>; 4] {
        let [points, pairs, ends, weight] = unpack(saved);
        let (table, atoms, width) = (table(&self.0), self.0.atoms(), dims(pairs)[1]);
        let ([d_points, d_pairs, d_ends], terms) =
            ([points, pairs, ends].map(empty_like), empty(pairs, [atoms, width]));
        launch!(
            backward,
            atoms,
            [table, points, pairs, ends, weight, gradient, d_points, d_pairs, d_ends, terms],
            width
        );
        [d_points, d_pairs, d_ends, Gpu::column_sums(&terms)].map(Some)
    }
}
