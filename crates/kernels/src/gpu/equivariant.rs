//! The operations of an EGNN block, and [`crate::symmetrise`].

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::linear::Products;
use crate::ops::{GatedSum, SquaredDistances, Steer, Symmetrise};
use cubecl::prelude::*;

#[cube(launch)]
fn symmetrise(table: &[i32], pairs: &[f32], sums: &mut [f32], rows: usize, #[comptime] width: usize) {
    let atom = Atom::own(table, rows);
    for at in range_stepped(lane(), atom.n * width, ROW_THREADS) {
        let out = atom.outgoing(0) * width + at;
        sums[out] = pairs[out] + pairs[atom.incoming(at / width) * width + at % width];
    }
}

impl Op<Gpu, 1> for Symmetrise {
    fn forward(&self, [pairs]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let sums = empty_like(&pairs);
        launch!(symmetrise, self.0.atoms(), [table(&self.0), pairs, sums], dims(&pairs)[1]);
        (sums, Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [Some(Op::<Gpu, 1>::forward(self, [gradient], false).0)]
    }
}

#[cube(launch)]
fn square(table: &[i32], points: &[f32], squares: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    for j in range_stepped(lane(), atom.i + 1, ROW_THREADS) {
        let offset = atom.offset(points, j);
        squares[atom.unordered(j)] = offset.dot(offset);
    }
}

#[cube(launch)]
fn square_backward(table: &[i32], points: &[f32], d_squares: &[f32], d_points: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        sum.gain(atom.offset(points, j).times(2.0 * d_squares[atom.unordered(j)]));
    }
    sum.row_sum().write(d_points, atom.row);
}

impl Op<Gpu, 1> for SquaredDistances {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let squares = empty(&points, [self.0.unordered_pairs(), 1]);
        launch!(square, self.0.atoms(), [table(&self.0), points, squares]);
        (squares, vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let d_points = empty_like(&saved[0]);
        launch!(square_backward, self.0.atoms(), [table(&self.0), saved[0], gradient, d_points]);
        [Some(d_points)]
    }
}

/// The dot product of the `width` values from each start on.
#[cube]
fn dot(a: &[f32], a_start: usize, b: &[f32], b_start: usize, #[comptime] width: usize) -> f32 {
    let mut sum = 0.0f32;
    for column in 0..width {
        sum += a[a_start + column] * b[b_start + column];
    }
    sum
}

#[cube(launch)]
fn open_gates(
    table: &[i32],
    messages: &[f32],
    weight: &[f32],
    bias: &[f32],
    gates: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        let gate = sigmoid(dot(messages, atom.outgoing(j) * width, weight, 0usize, width) + bias[0]);
        gates[atom.outgoing(j)] = select(j == atom.i, 0.0f32, gate);
    }
}

/// Σ_j factors_ij · messages_ij.
#[cube(launch)]
fn weighted_sum(
    table: &[i32],
    messages: &[f32],
    factors: &[f32],
    sums: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = 0.0f32;
        for j in 0..atom.n {
            sum += factors[atom.outgoing(j)] * messages[atom.outgoing(j) * width + column];
        }
        sums[atom.row * width + column] = sum;
    }
}

#[cube(launch)]
fn to_logits(
    table: &[i32],
    messages: &[f32],
    gates: &[f32],
    d_sums: &[f32],
    d_logits: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        let pair = atom.outgoing(j);
        d_logits[pair] =
            dot(messages, pair * width, d_sums, atom.row * width, width) * gates[pair] * (1.0 - gates[pair]);
    }
}

#[cube(launch)]
fn to_messages(
    table: &[i32],
    weight: &[f32],
    gates: &[f32],
    d_sums: &[f32],
    d_logits: &[f32],
    d_messages: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        for j in 0..atom.n {
            let pair = atom.outgoing(j);
            d_messages[pair * width + column] =
                gates[pair] * d_sums[atom.row * width + column] + d_logits[pair] * weight[column];
        }
    }
}

impl Op<Gpu, 3> for GatedSum {
    fn forward(&self, [messages, weight, bias]: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([pairs, width], atoms, table) = (dims(&messages), self.0.atoms(), table(&self.0));
        let (gates, sums) = (empty(&weight, [pairs, 1]), empty(&weight, [atoms, width]));
        launch!(open_gates, atoms, [table, messages, weight, bias, gates], width);
        launch!(weighted_sum, atoms, [table, messages, gates, sums], width);
        (sums, vec![messages, weight, gates])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let ([messages, weight, gates], [atoms, width], table) =
            (unpack(saved), dims(&gradient), table(&self.0));
        let [d_messages, d_logits, d_weight_terms] = [messages, gates, &gradient].map(empty_like);
        launch!(to_logits, atoms, [table, messages, gates, gradient, d_logits], width);
        launch!(to_messages, atoms, [table, weight, gates, gradient, d_logits, d_messages], width);
        launch!(weighted_sum, atoms, [table, messages, d_logits, d_weight_terms], width);
        [d_messages, Gpu::column_sums(&d_weight_terms), Gpu::column_sums(&d_logits)].map(Some)
    }
}

/// tanh, from a function that cannot overflow.
#[cube]
fn bounded(strength: f32) -> f32 {
    2.0 * sigmoid(2.0 * strength) - 1.0
}

#[cube(launch)]
fn steer(table: &[i32], points: &[f32], strengths: &[f32], shifts: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        let offset = atom.offset(points, j);
        sum.gain(offset.times(bounded(strengths[atom.outgoing(j)]) / (offset.length() + 1.0)));
    }
    sum.row_sum().write(shifts, atom.row);
}

#[cube(launch)]
fn steer_backward(
    table: &[i32],
    points: &[f32],
    strengths: &[f32],
    d_shifts: &[f32],
    d_points: &mut [f32],
    d_strengths: &mut [f32],
    rows: usize,
) {
    let atom = Atom::own(table, rows);
    let own = Vec3::read(d_shifts, atom.row);
    let mut sum = Vec3::zero();
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        let offset = atom.offset(points, j);
        let (out, damping) = (bounded(strengths[atom.outgoing(j)]), 1.0 / (offset.length() + 1.0));
        d_strengths[atom.outgoing(j)] = own.dot(offset) * damping * (1.0 - out * out);
        let back = Vec3::read(d_shifts, atom.first_atom + j).times(bounded(strengths[atom.incoming(j)]));
        let pull = own.times(out).minus(back).times(damping);
        sum.gain(pull.minus(offset.times(pull.dot(offset) * damping / offset.length())));
    }
    sum.row_sum().write(d_points, atom.row);
}

impl Op<Gpu, 2> for Steer {
    fn forward(&self, [points, strengths]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let shifts = empty_like(&points);
        launch!(steer, self.0.atoms(), [table(&self.0), points, strengths, shifts]);
        (shifts, vec![points, strengths])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [points, strengths] = unpack(saved);
        let [d_points, d_strengths] = [points, strengths].map(empty_like);
        launch!(
            steer_backward,
            self.0.atoms(),
            [table(&self.0), points, strengths, gradient, d_points, d_strengths]
        );
        [d_points, d_strengths].map(Some)
    }
}
