//! [`crate::pair_attention`]. A thread's channels all belong to one head, its lane modulo 8.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch, table};
use crate::Precision;
use crate::extension::{Gpu, Op, unpack};
use crate::linear::{Epilogue, Factor, Products};
use crate::ops::{HEADS, PairAttention, logit_scale};
use cubecl::prelude::*;

const PAIRS_AT_ONCE: usize = ROW_THREADS / HEADS;

/// Where this thread's head lies in a row of `[E, 8]`.
#[cube]
fn head_of(pair: usize) -> usize {
    pair * HEADS + lane() % HEADS
}

/// The dot product of this thread's head of two vectors.
#[cube]
fn head_dot(left: &[f32], left_at: usize, right: &[f32], right_at: usize, #[comptime] width: usize) -> f32 {
    let mut sum = 0.0f32;
    for channel in range_stepped(lane() % HEADS, width, HEADS) {
        sum += left[left_at + channel] * right[right_at + channel];
    }
    sum
}

#[cube(launch)]
fn score(
    table: &[i32],
    qkv: &[f32],
    bias: &[f32],
    logits: &mut [f32],
    rows: usize,
    scale: f32,
    #[comptime] w: usize,
) {
    let atom = Atom::own(table, rows);
    for j in range_stepped(lane() / HEADS, atom.n, PAIRS_AT_ONCE) {
        let at = head_of(atom.outgoing(j));
        logits[at] =
            bias[at] + scale * head_dot(qkv, 3 * atom.row * w, qkv, (3 * (atom.first_atom + j) + 1) * w, w);
    }
}

#[cube(launch)]
fn average(
    table: &[i32],
    qkv: &[f32],
    pairs: &[f32],
    logits: &[f32],
    weights: &mut [f32],
    output: &mut [f32],
    rows: usize,
    #[comptime] w: usize,
    #[comptime] p: usize,
) {
    let atom = Atom::own(table, rows);
    let mut highest = logits[head_of(atom.outgoing(0))];
    for j in 1..atom.n {
        highest = highest.max(logits[head_of(atom.outgoing(j))]);
    }
    let mut total = 0.0f32;
    for j in 0..atom.n {
        total += (logits[head_of(atom.outgoing(j))] - highest).exp();
    }
    // Threads of one head write the same values, so each can read them back without a barrier.
    for j in 0..atom.n {
        weights[head_of(atom.outgoing(j))] = (logits[head_of(atom.outgoing(j))] - highest).exp() / total;
    }
    for column in range_stepped(lane(), w + p, ROW_THREADS) {
        let mut sum = 0.0f32;
        for j in 0..atom.n {
            let value = if column < w {
                qkv[(3 * (atom.first_atom + j) + 2) * w + column]
            } else {
                pairs[atom.outgoing(j) * p + column - w]
            };
            sum += weights[head_of(atom.outgoing(j))] * value;
        }
        output[atom.row * (w + p) + column] = sum;
    }
}

#[cube(launch)]
fn back_to_weights(
    table: &[i32],
    qkv: &[f32],
    pairs: &[f32],
    d_output: &[f32],
    d_weights: &mut [f32],
    rows: usize,
    #[comptime] w: usize,
    #[comptime] p: usize,
) {
    let atom = Atom::own(table, rows);
    let start = atom.row * (w + p);
    for j in range_stepped(lane() / HEADS, atom.n, PAIRS_AT_ONCE) {
        let of_atom = head_dot(d_output, start, qkv, (3 * (atom.first_atom + j) + 2) * w, w);
        d_weights[head_of(atom.outgoing(j))] =
            of_atom + head_dot(d_output, start + w, pairs, atom.outgoing(j) * p, p);
    }
}

#[cube(launch)]
fn back_to_pairs(
    table: &[i32],
    weights: &[f32],
    d_weights: &[f32],
    d_output: &[f32],
    d_logits: &mut [f32],
    d_pairs: &mut [f32],
    rows: usize,
    #[comptime] w: usize,
    #[comptime] p: usize,
) {
    let atom = Atom::own(table, rows);
    let mut mean = 0.0f32;
    for j in 0..atom.n {
        mean += weights[head_of(atom.outgoing(j))] * d_weights[head_of(atom.outgoing(j))];
    }
    for j in 0..atom.n {
        let at = head_of(atom.outgoing(j));
        d_logits[at] = weights[at] * (d_weights[at] - mean);
        for column in range_stepped(lane(), p, ROW_THREADS) {
            d_pairs[atom.outgoing(j) * p + column] = weights[at] * d_output[atom.row * (w + p) + w + column];
        }
    }
}

#[cube(launch)]
fn back_to_atoms(
    table: &[i32],
    qkv: &[f32],
    weights: &[f32],
    d_logits: &[f32],
    d_output: &[f32],
    d_qkv: &mut [f32],
    rows: usize,
    scale: f32,
    #[comptime] w: usize,
    #[comptime] p: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), w, ROW_THREADS) {
        let mut d_query = 0.0f32;
        let mut d_key = 0.0f32;
        let mut d_value = 0.0f32;
        for j in 0..atom.n {
            let other = atom.first_atom + j;
            d_query += d_logits[head_of(atom.outgoing(j))] * qkv[(3 * other + 1) * w + column];
            d_key += d_logits[head_of(atom.incoming(j))] * qkv[3 * other * w + column];
            d_value += weights[head_of(atom.incoming(j))] * d_output[other * (w + p) + column];
        }
        d_qkv[3 * atom.row * w + column] = d_query * scale;
        d_qkv[(3 * atom.row + 1) * w + column] = d_key * scale;
        d_qkv[(3 * atom.row + 2) * w + column] = d_value;
    }
}

fn product(factors: [Factor<Buffer>; 2], residual: Option<&Buffer>) -> Buffer {
    Gpu::product(factors, Epilogue { residual, ..Epilogue::default() }, Precision::F32).0
}

impl Op<Gpu, 3> for PairAttention {
    fn forward(&self, [qkv, pairs, bias_weight]: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let bias = product([Factor::of(&pairs), Factor::of(&bias_weight)], None);
        let (table, atoms, w, p) = (table(&self.0), self.0.atoms(), dims(&qkv)[1] / 3, dims(&pairs)[1]);
        let (logits, weights, output) = (empty_like(&bias), empty_like(&bias), empty(&qkv, [atoms, w + p]));
        launch!(score, atoms, [table, qkv, bias, logits], logit_scale(w), w);
        launch!(average, atoms, [table, qkv, pairs, logits, weights, output], w, p);
        (output, vec![qkv, pairs, weights, bias_weight])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let [qkv, pairs, weights, bias_weight] = unpack(saved);
        let (table, atoms, w, p) = (table(&self.0), self.0.atoms(), dims(qkv)[1] / 3, dims(pairs)[1]);
        let [d_weights, d_logits, d_pairs, d_qkv] = [weights, weights, pairs, qkv].map(empty_like);
        launch!(back_to_weights, atoms, [table, qkv, pairs, gradient, d_weights], w, p);
        launch!(back_to_pairs, atoms, [table, weights, d_weights, gradient, d_logits, d_pairs], w, p);
        launch!(back_to_atoms, atoms, [table, qkv, weights, d_logits, gradient, d_qkv], logit_scale(w), w, p);
        let d_pairs = product([Factor::of(&d_logits), Factor::transpose_of(bias_weight)], Some(&d_pairs));
        [d_qkv, d_pairs, product([Factor::transpose_of(pairs), Factor::of(&d_logits)], None)].map(Some)
    }
}
