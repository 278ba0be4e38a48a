//! Matrix products: cuBLAS on CUDA, burn's own on wgpu, and one kernel for all that follows a product.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, dims, empty, empty_like, launch_flat};
use crate::extension::{Gpu, Native};
use crate::linear::{Epilogue, Factor, GELU, Products};
use crate::{Activation, Precision};
use burn::backend::ops::FloatTensorOps;
use cubecl::prelude::*;

/// The activation and its derivative.
#[cube]
fn activated(z: f32, #[comptime] activation: Activation) -> (f32, f32) {
    let mut value = z;
    let mut slope = 1.0f32;
    if comptime!(activation == Activation::Silu) {
        value = silu(z);
        slope = silu_slope(z);
    } else if comptime!(activation == Activation::Relu) {
        value = z.max(0.0);
        slope = select(z > 0.0, 1.0f32, 0.0f32);
    } else if comptime!(activation == Activation::Gelu) {
        let (linear, cubic) = (comptime!(GELU[0]), comptime!(GELU[1]));
        let gate = sigmoid(z * (z * z * cubic + linear));
        value = z * gate;
        slope = gate + value * (1.0 - gate) * (z * z * cubic * 3.0 + linear);
    } else if comptime!(activation == Activation::Softplus) {
        value = z.max(0.0) + (0.5 + 0.5 * (-z.abs()).exp()).ln();
        slope = sigmoid(z);
    }
    (value, slope)
}

#[cube(launch)]
fn finish(
    product: &[f32],
    bias: &[f32],
    residual: &[f32],
    output: &mut [f32],
    slopes: &mut [f32],
    rows: usize,
    count: usize,
    width: usize,
    #[comptime] activation: Activation,
    #[comptime] steps: [bool; 3],
) {
    let at = own_value(rows, count);
    let mut value = product[at];
    if comptime!(steps[0]) {
        value += bias[at % width];
    }
    let (mut result, slope) = activated(value, activation);
    if comptime!(steps[1]) {
        slopes[at] = slope;
    }
    if comptime!(steps[2]) {
        result += residual[at];
    }
    output[at] = result;
}

fn finished(product: Buffer, epilogue: Epilogue<Buffer>) -> (Buffer, Option<Buffer>) {
    let Epilogue { bias, activation, keep_slope, residual } = epilogue;
    let steps = [bias.is_some(), keep_slope, residual.is_some()];
    if steps == [false; 3] && activation == Activation::Identity {
        return (product, None);
    }
    // A step that is left out still needs a buffer in its place.
    let ([m, n], output) = (dims(&product), empty_like(&product));
    let slopes = empty(&product, [if keep_slope { m } else { 1 }, n]);
    let (bias, residual) = (bias.unwrap_or(&product), residual.unwrap_or(&product));
    launch_flat!(finish, m * n, [product, bias, residual, output, slopes], n, activation, steps);
    (output, keep_slope.then_some(slopes))
}

fn multiply(factors: [Factor<Buffer>; 2], _precision: Precision) -> Buffer {
    #[cfg(feature = "cuda")]
    if super::cublas::serves(factors[0].tensor) {
        return super::cublas::multiply(factors, _precision);
    }
    let [a, b] = factors.map(|Factor { tensor, transposed, .. }| match transposed {
        true => Gpu::float_transpose(tensor.clone()),
        false => tensor.clone(),
    });
    Gpu::dense(Gpu::float_matmul(a, b))
}

impl Products for Gpu {
    fn product(
        factors: [Factor<Buffer>; 2],
        epilogue: Epilogue<Buffer>,
        precision: Precision,
    ) -> (Buffer, Option<Buffer>) {
        finished(multiply(factors, precision), epilogue)
    }

    fn activate(x: Buffer, activation: Activation, keep_slope: bool) -> (Buffer, Option<Buffer>) {
        finished(x, Epilogue { activation, keep_slope, ..Epilogue::default() })
    }

    fn column_sums(tensor: &Buffer) -> Buffer {
        // Burn's sum over a long leading dimension takes hundreds of times longer than this product.
        #[cfg(feature = "cuda")]
        if super::cublas::serves(tensor) {
            let shape = burn::tensor::Shape::new([1, dims(tensor)[0]]);
            let ones = Self::dense(Self::float_ones(shape, &tensor.device, burn::tensor::FloatDType::F32));
            return multiply([&ones, tensor].map(Factor::of), Precision::F32);
        }
        Self::dense(Self::float_sum_dim(tensor.clone(), 0))
    }
}
