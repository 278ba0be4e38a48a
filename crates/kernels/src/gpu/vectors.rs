//! Norms, lengths and products of vector channels. A thread takes one channel of one atom.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::linear::Products;
use crate::vectors::{ChannelLengths, ChannelProducts, LENGTH_GUARD, VectorNorm};
use cubecl::prelude::*;

/// The vector of the atom in `row`, in one channel.
#[cube]
pub(super) fn channel(vectors: &[f32], row: usize, column: usize, #[comptime] width: usize) -> Vec3 {
    let at = 3 * row * width + column;
    Vec3 { x: vectors[at], y: vectors[at + width], z: vectors[at + 2 * width] }
}

#[cube]
pub(super) fn set_channel(
    vector: Vec3,
    vectors: &mut [f32],
    row: usize,
    column: usize,
    #[comptime] width: usize,
) {
    let at = 3 * row * width + column;
    vectors[at] = vector.x;
    vectors[at + width] = vector.y;
    vectors[at + 2 * width] = vector.z;
}

#[cube]
pub(super) fn guarded_length(vector: Vec3) -> f32 {
    (vector.dot(vector) + LENGTH_GUARD).sqrt()
}

#[cube]
fn molecule_mean(atom: Atom, vectors: &[f32], column: usize, #[comptime] width: usize) -> Vec3 {
    let mut sum = Vec3::zero();
    for j in 0..atom.n {
        sum.gain(channel(vectors, atom.first_atom + j, column, width));
    }
    sum.times(1.0 / atom.n as f32)
}

#[cube]
fn divisor(
    atom: Atom,
    vectors: &[f32],
    mean: Vec3,
    column: usize,
    #[comptime] width: usize,
    #[comptime] rescale: bool,
) -> f32 {
    let mut size = 1.0f32;
    if rescale {
        let mut sum = 0.0f32;
        for j in 0..atom.n {
            sum += guarded_length(channel(vectors, atom.first_atom + j, column, width).minus(mean));
        }
        size = sum / atom.n as f32;
    }
    size
}

#[cube(launch)]
fn normalise(
    table: &[i32],
    vectors: &[f32],
    gain: &[f32],
    normed: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
    #[comptime] rescale: bool,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mean = molecule_mean(atom, vectors, column, width);
        let factor = gain[column] / divisor(atom, vectors, mean, column, width, rescale);
        set_channel(
            channel(vectors, atom.row, column, width).minus(mean).times(factor),
            normed,
            atom.row,
            column,
            width,
        );
    }
}

#[cube(launch)]
fn normalise_backward(
    table: &[i32],
    vectors: &[f32],
    gain: &[f32],
    d_normed: &[f32],
    d_vectors: &mut [f32],
    d_gain_terms: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
    #[comptime] rescale: bool,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mean = molecule_mean(atom, vectors, column, width);
        let size = divisor(atom, vectors, mean, column, width, rescale);
        let (centred, own) = (
            channel(vectors, atom.row, column, width).minus(mean),
            channel(d_normed, atom.row, column, width),
        );
        d_gain_terms[atom.row * width + column] = centred.dot(own) / size;
        let mut result = Vec3::zero();
        result.gain(own.minus(molecule_mean(atom, d_normed, column, width)));
        if rescale {
            let mut along = 0.0f32;
            let mut directions = Vec3::zero();
            for j in 0..atom.n {
                let other = channel(vectors, atom.first_atom + j, column, width).minus(mean);
                along += other.dot(channel(d_normed, atom.first_atom + j, column, width));
                directions.gain(other.times(1.0 / (guarded_length(other) * atom.n as f32)));
            }
            let outward = centred.times(1.0 / guarded_length(centred)).minus(directions);
            result.gain(outward.times(-along / (size * atom.n as f32)));
        }
        set_channel(result.times(gain[column] / size), d_vectors, atom.row, column, width);
    }
}

impl Op<Gpu, 2> for VectorNorm {
    fn forward(&self, [vectors, gain]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let (normed, Self { packing, rescale }) = (empty_like(&vectors), self);
        launch!(
            normalise,
            packing.atoms(),
            [table(packing), vectors, gain, normed],
            dims(&gain)[1],
            *rescale
        );
        (normed, vec![vectors, gain])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([vectors, gain], Self { packing, rescale }, [_, width]) = (unpack(saved), self, dims(&gradient));
        let (d_vectors, terms) = (empty_like(vectors), empty(gain, [packing.atoms(), width]));
        launch!(
            normalise_backward,
            packing.atoms(),
            [table(packing), vectors, gain, gradient, d_vectors, terms],
            width,
            *rescale
        );
        [d_vectors, Gpu::column_sums(&terms)].map(Some)
    }
}

#[cube(launch)]
fn measure(vectors: &[f32], lengths: &mut [f32], rows: usize, #[comptime] width: usize) {
    let row = own_row(rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        lengths[row * width + column] = guarded_length(channel(vectors, row, column, width));
    }
}

#[cube(launch)]
fn measure_backward(
    vectors: &[f32],
    d_lengths: &[f32],
    d_vectors: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let row = own_row(rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let vector = channel(vectors, row, column, width);
        set_channel(
            vector.times(d_lengths[row * width + column] / guarded_length(vector)),
            d_vectors,
            row,
            column,
            width,
        );
    }
}

impl Op<Gpu, 1> for ChannelLengths {
    fn forward(&self, [vectors]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let [rows, width] = dims(&vectors);
        let lengths = empty(&vectors, [rows / 3, width]);
        launch!(measure, rows / 3, [vectors, lengths], width);
        (lengths, vec![vectors])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let ([rows, width], d_vectors) = (dims(&gradient), empty_like(&saved[0]));
        launch!(measure_backward, rows, [saved[0], gradient, d_vectors], width);
        [Some(d_vectors)]
    }
}

#[cube(launch)]
fn multiply(table: &[i32], vectors: &[f32], products: &mut [f32], rows: usize, #[comptime] width: usize) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let own = channel(vectors, atom.row, column, width);
        for j in 0..atom.i + 1 {
            products[atom.unordered(j) * width + column] =
                own.dot(channel(vectors, atom.first_atom + j, column, width));
        }
    }
}

#[cube(launch)]
fn multiply_backward(
    table: &[i32],
    vectors: &[f32],
    d_products: &[f32],
    d_vectors: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = Atom::own(table, rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = Vec3::zero();
        for j in 0..atom.n {
            let factor = d_products[atom.unordered(j) * width + column] * select(j == atom.i, 2.0f32, 1.0f32);
            sum.gain(channel(vectors, atom.first_atom + j, column, width).times(factor));
        }
        set_channel(sum, d_vectors, atom.row, column, width);
    }
}

impl Op<Gpu, 1> for ChannelProducts {
    fn forward(&self, [vectors]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let width = dims(&vectors)[1];
        let products = empty(&vectors, [self.0.unordered_pairs(), width]);
        launch!(multiply, self.0.atoms(), [table(&self.0), vectors, products], width);
        (products, vec![vectors])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let d_vectors = empty_like(&saved[0]);
        launch!(
            multiply_backward,
            self.0.atoms(),
            [table(&self.0), saved[0], gradient, d_vectors],
            dims(&gradient)[1]
        );
        [Some(d_vectors)]
    }
}
