//! The arithmetic that the network needs, and the most that this CPU can do.

use crate::inputs::{exact, packed};
use crate::process::fastest;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;
use ssd_models::{Example, Weights};
use ssd_sampling::Model;
use std::hint::black_box;

/// Independent sums: enough to fill the pipelines, and few enough to stay in registers.
const SUMS: usize = 12;
const ROUNDS: usize = 1 << 20;

/// The operations in the products and attention of one embedding and so many `evaluations` of `examples`.
///
/// Norms, activations and geometry count for nothing.
pub fn of_network(model: &Model, examples: &[Example], evaluations: usize) -> anyhow::Result<f64> {
    let system = model.description.build(&exact().device)?;
    let (network, weights) =
        (&system.network, Weights::upload(system.network.layout(), &model.weights, &exact()));
    // One at a time, since MCF would count its padding.
    let count = |example: &[Example]| {
        let (batch, mut embedding) = (packed(&system, example, 1), Vec::new());
        let once = weights.multiply_adds(|weights| embedding = network.embed(weights, &batch.graphs));
        let each = weights
            .multiply_adds(|weights| _ = network.predict(weights, &batch.graphs, &embedding, &batch.input));
        once + evaluations * each
    };
    Ok(2.0 * examples.par_chunks(1).map(count).sum::<usize>() as f64)
}

/// Operations a second on all threads, of a `kernel` that returns its operations in one round of one sum.
fn rate(kernel: impl Fn() -> usize + Sync) -> Option<f64> {
    let mut operations = 0;
    let pass = || {
        operations = rayon::broadcast(|_| kernel()).into_iter().sum::<usize>() * SUMS * ROUNDS;
        Ok(())
    };
    fastest(0.25, pass).ok().map(|seconds| operations as f64 / seconds)
}

/// The peak rate of `f32` multiply-adds.
pub fn f32_peak() -> Option<f64> {
    #[inline(always)]
    fn kernel<S: Simd>(simd: S) -> usize {
        let (factor, mut sums) = black_box((S::f32s::splat(simd, 0.5), [S::f32s::splat(simd, 1.0); SUMS]));
        for _ in 0..ROUNDS {
            for sum in &mut sums {
                *sum = factor.mul_add(factor, *sum);
            }
        }
        2 * size_of_val(&black_box(sums)[0]) / size_of::<f32>()
    }
    rate(|| dispatch!(Level::new(), simd => kernel(simd)))
}

/// The peak rate of `bf16` multiply-adds, where the CPU has AVX-512 BF16.
pub fn bf16_peak() -> Option<f64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512f") {
        use std::arch::x86_64::{_mm512_cvtne2ps_pbh, _mm512_dpbf16_ps, _mm512_set1_ps};
        #[target_feature(enable = "avx512f,avx512bf16")]
        fn kernel() -> usize {
            let half = _mm512_set1_ps(0.5);
            let (factor, mut sums) = black_box((_mm512_cvtne2ps_pbh(half, half), [half; SUMS]));
            for _ in 0..ROUNDS {
                for sum in &mut sums {
                    *sum = _mm512_dpbf16_ps(*sum, factor, factor);
                }
            }
            black_box(sums);
            2 * 32
        }
        // SAFETY: both features were detected above.
        return rate(|| unsafe { kernel() });
    }
    None
}
