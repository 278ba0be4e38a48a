//! Weights over an atom's partners, and the averages that they make. A thread takes one channel of one atom.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::vectors::{channel, guarded_length, set_channel};
use super::{Buffer, dims, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::vectors::{AverageDirections, AverageValues, PartnerWeights};
use cubecl::prelude::*;

#[cube(launch)]
fn weigh(table: &[i32], logits: &[f32], weights: &mut [f32], rows: usize, #[comptime] width: usize) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut most = f32::new(-1e30f32);
        for j in 0..atom.n {
            most = select(j == atom.i, most, most.max(logits[atom.outgoing(j) * width + column]));
        }
        let mut sum = 0.0f32;
        let mut squares = 0.0f32;
        for j in 0..atom.n {
            let weight = select(
                j == atom.i,
                0.0f32,
                (logits[atom.outgoing(j) * width + column] - most).min(0.0).exp(),
            );
            sum += weight;
            squares += weight * weight;
        }
        let factor = squares.sqrt() / (sum * sum).max(1.0);
        for j in 0..atom.n {
            let at = atom.outgoing(j) * width + column;
            weights[at] = select(j == atom.i, 0.0f32, (logits[at] - most).min(0.0).exp() * factor);
        }
    }
}

#[cube(launch)]
fn weigh_backward(
    table: &[i32],
    weights: &[f32],
    d_weights: &[f32],
    d_logits: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = 0.0f32;
        let mut along = 0.0f32;
        for j in 0..atom.n {
            let at = atom.outgoing(j) * width + column;
            sum += weights[at];
            along += weights[at] * d_weights[at];
        }
        let inverse = 1.0 / sum.max(1e-3);
        for j in 0..atom.n {
            let at = atom.outgoing(j) * width + column;
            d_logits[at] = weights[at]
                * (d_weights[at] + along * inverse * (weights[at] * inverse * inverse * inverse - 2.0));
        }
    }
}

impl Op<Gpu, 1> for PartnerWeights {
    fn forward(&self, [logits]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let weights = empty_like(&logits);
        launch!(weigh, self.0.atoms(), [table(&self.0), logits, weights], dims(&logits)[1]);
        (weights.clone(), vec![weights])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let d_logits = empty_like(&gradient);
        launch!(
            weigh_backward,
            self.0.atoms(),
            [table(&self.0), saved[0], gradient, d_logits],
            dims(&gradient)[1]
        );
        [Some(d_logits)]
    }
}

#[cube(launch)]
fn average(
    table: &[i32],
    weights: &[f32],
    values: &[f32],
    sums: &mut [f32],
    rows: usize,
    #[comptime] heads: usize,
    #[comptime] width: usize,
    #[comptime] reversed: bool,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = 0.0f32;
        for j in 0..atom.n {
            let pair = if reversed { atom.incoming(j) } else { atom.outgoing(j) };
            sum += weights[pair * heads + column % heads] * values[(atom.first_atom + j) * width + column];
        }
        sums[atom.row * width + column] = sum;
    }
}

#[cube(launch)]
fn average_to_weights(
    table: &[i32],
    values: &[f32],
    d_sums: &[f32],
    d_weights: &mut [f32],
    rows: usize,
    #[comptime] heads: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for head in range_stepped(lane(), heads, ROW_THREADS) {
        for j in 0..atom.n {
            let mut sum = 0.0f32;
            for column in range_stepped(head, width, heads) {
                sum += d_sums[atom.row * width + column] * values[(atom.first_atom + j) * width + column];
            }
            d_weights[atom.outgoing(j) * heads + head] = sum;
        }
    }
}

impl Op<Gpu, 2> for AverageValues {
    fn forward(&self, [weights, values]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([atoms, width], sums) = (dims(&values), empty_like(&values));
        launch!(average, atoms, [table(&self.0), weights, values, sums], dims(&weights)[1], width, false);
        (sums, vec![weights, values])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([weights, values], [atoms, width], table) = (unpack(saved), dims(&gradient), table(&self.0));
        let (heads, [d_weights, d_values]) = (dims(weights)[1], [weights, values].map(empty_like));
        launch!(average_to_weights, atoms, [table, values, gradient, d_weights], heads, width);
        launch!(average, atoms, [table, weights, gradient, d_values], heads, width, true);
        [d_weights, d_values].map(Some)
    }
}

#[cube(launch)]
fn direct(
    table: &[i32],
    weights: &[f32],
    vectors: &[f32],
    sums: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let own = channel(vectors, atom.row, column, width);
        let mut sum = Vec3::zero();
        for j in 0..atom.n {
            let offset = own.minus(channel(vectors, atom.first_atom + j, column, width));
            sum.gain(offset.times(weights[atom.outgoing(j) * width + column] / guarded_length(offset)));
        }
        set_channel(sum, sums, atom.row, column, width);
    }
}

#[cube(launch)]
fn direct_backward(
    table: &[i32],
    weights: &[f32],
    vectors: &[f32],
    d_sums: &[f32],
    d_weights: &mut [f32],
    d_vectors: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let (own, g_own) =
            (channel(vectors, atom.row, column, width), channel(d_sums, atom.row, column, width));
        let mut sum = Vec3::zero();
        for j in 0..atom.n {
            let (out, back) = (atom.outgoing(j) * width + column, atom.incoming(j) * width + column);
            let offset = own.minus(channel(vectors, atom.first_atom + j, column, width));
            let inverse = select(j == atom.i, 0.0f32, 1.0 / guarded_length(offset));
            let direction = offset.times(inverse);
            d_weights[out] = g_own.dot(direction);
            let pull = g_own
                .times(weights[out])
                .minus(channel(d_sums, atom.first_atom + j, column, width).times(weights[back]));
            sum.gain(pull.minus(direction.times(pull.dot(direction))).times(inverse));
        }
        set_channel(sum, d_vectors, atom.row, column, width);
    }
}

impl Op<Gpu, 2> for AverageDirections {
    fn forward(&self, [weights, vectors]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let sums = empty_like(&vectors);
        launch!(direct, self.0.atoms(), [table(&self.0), weights, vectors, sums], dims(&vectors)[1]);
        (sums, vec![weights, vectors])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [weights, vectors] = unpack(saved);
        let [d_weights, d_vectors] = [weights, vectors].map(empty_like);
        launch!(
            direct_backward,
            self.0.atoms(),
            [table(&self.0), weights, vectors, gradient, d_weights, d_vectors],
            dims(vectors)[1]
        );
        [d_weights, d_vectors].map(Some)
    }
}
