//! The operations that are made of matrix products.

use super::activation::activate_in_place;
use super::gemm::{Factors, Target, View, gemm};
use super::simd::*;
use super::{Buffer, buffer, dims, read, unwritten, unwritten_like};
use crate::linear::{Epilogue, Factor, Products};
use crate::ops::{FAINTEST_NORM, NEWTON_SCHULZ};
use crate::{Activation, Precision};
use burn::backend::Flex;
use rayon::prelude::*;

impl Products for Flex {
    fn product(
        factors: [Factor<Buffer>; 2],
        epilogue: Epilogue<Buffer>,
        precision: Precision,
    ) -> (Buffer, Option<Buffer>) {
        let cache = factors[1].cache;
        let [a, b] = factors.map(|Factor { tensor, transposed, .. }| {
            let view = View::row_major(read(tensor), dims(tensor));
            if transposed { view.transposed() } else { view }
        });
        let mut output = unwritten(a.rows * b.columns);
        let mut slope = epilogue.keep_slope.then(|| unwritten(output.len()));
        let target = Target {
            output: &mut output,
            bias: epilogue.bias.map(read),
            activation: epilogue.activation,
            slope: slope.as_deref_mut(),
            residual: epilogue.residual.map(read),
        };
        gemm(Factors { a, b, cache }, target, precision);
        (buffer(output, b.columns), slope.map(|slope| buffer(slope, b.columns)))
    }

    fn activate(x: Buffer, activation: Activation, keep_slope: bool) -> (Buffer, Option<Buffer>) {
        let (mut output, mut slope) = (read(&x).to_vec(), keep_slope.then(|| unwritten_like(&x)));

        vectorised!(simd => activate_in_place(simd, activation, &mut output, slope.as_deref_mut()));
        (buffer(output, dims(&x)[1]), slope.map(|slope| buffer(slope, dims(&x)[1])))
    }

    fn column_sums(tensor: &Buffer) -> Buffer {
        let (values, [_, width]) = (read(tensor), dims(tensor));
        let mut sums = vec![0.0; width];
        vectorised!(simd => for column in (0..width).step_by(LANES) {
            let mut sum = splat(simd, 0.0);
            for row in values.chunks_exact(width) {
                sum += load_partial(simd, &row[column..]);
            }
            store_partial(sum, &mut sums[column..]);
        });
        buffer(sums, width)
    }
}

/// [`crate::orthogonalise`], a matrix to a thread.
pub(crate) fn orthogonalise(stack: Buffer, shape: [usize; 2], precision: Precision) -> Buffer {
    let (([a, b, c], iterations), [rows, columns]) = (NEWTON_SCHULZ, shape);
    let (side, tall) = (rows.min(columns), rows > columns);
    let product = |left: View, right: View| {
        let mut output = unwritten(left.rows * right.columns);
        gemm(
            Factors { a: left, b: right, cache: None },
            Target { output: &mut output, ..Target::default() },
            precision,
        );
        output
    };
    let mut result = read(&stack).to_vec();
    result.par_chunks_exact_mut(rows * columns).for_each(|matrix| {
        let flat = View::row_major(matrix, shape);
        let square = |sum: f32, &value: &f32| sum + value * value;
        let norm = (0..rows).map(|row| flat.row(row).iter().fold(0.0, square)).sum::<f32>().sqrt();
        let scale = norm.max(FAINTEST_NORM).recip();
        let mut x: Vec<f32> = matrix.iter().map(|value| value * scale).collect();
        for _ in 0..iterations {
            let view = View::row_major(&x, shape);
            let gram = if tall { product(view.transposed(), view) } else { product(view, view.transposed()) };
            let mut factor = product(View::row_major(&gram, [side; 2]), View::row_major(&gram, [side; 2]));
            factor.iter_mut().zip(&gram).for_each(|(squared, gram)| *squared = b * gram + c * *squared);
            factor.iter_mut().step_by(side + 1).for_each(|diagonal| *diagonal += a);
            let factor = View::row_major(&factor, [side; 2]);
            x = if tall { product(view, factor) } else { product(factor, view) };
        }
        matrix.copy_from_slice(&x);
    });
    buffer(result, rows * columns)
}
