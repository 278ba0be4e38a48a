//! [`crate::layer_norm`].

use super::thread::*;
use super::{Buffer, dims, empty_like, launch};
use crate::extension::{Gpu, Op, unpack};
use crate::linear::Products;
use crate::ops::{LayerNorm, NORM_GUARD};
use cubecl::prelude::*;

/// The mean of the row that starts at `start`, and the inverse of its standard deviation.
#[cube]
fn moments(x: &[f32], start: usize, #[comptime] width: usize) -> (f32, f32) {
    let mut sum = 0.0f32;
    for column in range_stepped(lane(), width, ROW_THREADS) {
        sum += x[start + column];
    }
    let mean = row_sum(sum) / width as f32;
    let mut squares = 0.0f32;
    for column in range_stepped(lane(), width, ROW_THREADS) {
        squares += (x[start + column] - mean) * (x[start + column] - mean);
    }
    (mean, 1.0 / (row_sum(squares) / width as f32 + NORM_GUARD).sqrt())
}

#[cube(launch)]
fn forward(x: &[f32], gain: &[f32], bias: &[f32], output: &mut [f32], rows: usize, #[comptime] width: usize) {
    let start = own_row(rows) * width;
    let (mean, scale) = moments(x, start, width);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        output[start + column] = (x[start + column] - mean) * scale * gain[column] + bias[column];
    }
}

#[cube(launch)]
fn backward(
    x: &[f32],
    gain: &[f32],
    d_output: &[f32],
    d_x: &mut [f32],
    d_gain_terms: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let start = own_row(rows) * width;
    let (mean, scale) = moments(x, start, width);
    let mut sum = 0.0f32;
    let mut along = 0.0f32;
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let term = d_output[start + column] * (x[start + column] - mean) * scale;
        d_gain_terms[start + column] = term;
        sum += d_output[start + column] * gain[column];
        along += term * gain[column];
    }
    let (sum, along) = (row_sum(sum) / width as f32, row_sum(along) / width as f32);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let standard = (x[start + column] - mean) * scale;
        d_x[start + column] = (d_output[start + column] * gain[column] - standard * along - sum) * scale;
    }
}

impl Op<Gpu, 3> for LayerNorm {
    fn forward(&self, [x, gain, bias]: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([rows, width], output) = (dims(&x), empty_like(&x));
        launch!(forward, rows, [x, gain, bias, output], width);
        (output, vec![x, gain])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let [x, gain] = unpack(saved);
        let ([rows, width], d_x, d_gain_terms) = (dims(x), empty_like(x), empty_like(x));
        launch!(backward, rows, [x, gain, gradient, d_x, d_gain_terms], width);
        [d_x, Gpu::column_sums(&d_gain_terms), Gpu::column_sums(&gradient)].map(Some)
    }
}
