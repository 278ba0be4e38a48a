//! [`crate::layer_norm`].

use super::simd::*;
use super::{Buffer, buffer, dims, read, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{LayerNorm, NORM_GUARD};
use burn::backend::Flex;

/// The mean of `row`, and the inverse of its standard deviation.
#[inline(always)]
fn moments<S: Simd>(simd: S, row: &[f32]) -> (f32, f32) {
    let (mut sum, mut squares) = (splat(simd, 0.0), splat(simd, 0.0));
    for values in row.chunks_exact(LANES) {
        sum += load(simd, values, 0);
    }
    let mean = sum.reduce_sum() / row.len() as f32;
    for values in row.chunks_exact(LANES) {
        let centred = load(simd, values, 0) - mean;
        squares = centred.mul_add(centred, squares);
    }
    (mean, (squares.reduce_sum() / row.len() as f32 + NORM_GUARD).sqrt().recip())
}

impl Op<Flex, 3> for LayerNorm {
    fn forward(&self, [x, gain, bias]: [Buffer; 3], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([_, width], gains, biases, mut output) =
            (dims(&x), read(&gain), read(&bias), unwritten_like(&x));
        vectorised!(simd => for (row, out) in read(&x).chunks_exact(width).zip(output.chunks_exact_mut(width)) {
            let (mean, scale) = moments(simd, row);
            for at in (0..width).step_by(LANES) {
                let standard = (load(simd, row, at) - mean) * scale;
                store(standard.mul_add(load(simd, gains, at), load(simd, biases, at)), out, at);
            }
        });
        (buffer(output, width), vec![x, gain])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 3]) -> [Option<Buffer>; 3] {
        let [x, gain] = unpack(saved);
        let ([_, width], gains) = (dims(x), read(gain));
        let (mut d_x, mut d_gain, mut d_bias) = (unwritten_like(x), zeros_like(gain), zeros_like(gain));
        let rows = read(x).chunks_exact(width).zip(read(&gradient).chunks_exact(width));
        vectorised!(simd => for ((row, d_out), d_row) in rows.zip(d_x.chunks_exact_mut(width)) {
            let (mean, scale) = moments(simd, row);
            let (mut sum, mut along) = (splat(simd, 0.0), splat(simd, 0.0));
            for at in (0..width).step_by(LANES) {
                let (standard, d_out) = ((load(simd, row, at) - mean) * scale, load(simd, d_out, at));
                accumulate(d_out * standard, &mut d_gain, at);
                accumulate(d_out, &mut d_bias, at);
                let d_standard = d_out * load(simd, gains, at);
                sum += d_standard;
                along = d_standard.mul_add(standard, along);
            }
            let (sum, along) = (sum.reduce_sum() / width as f32, along.reduce_sum() / width as f32);
            for at in (0..width).step_by(LANES) {
                let standard = (load(simd, row, at) - mean) * scale;
                let d_standard = load(simd, d_out, at) * load(simd, gains, at);
                store((d_standard - standard.mul_add(along, sum)) * scale, d_row, at);
            }
        });
        [d_x, d_gain, d_bias].map(|values| Some(buffer(values, width)))
    }
}
