//! Products of `bf16` pairs, summed in `f32`, on AVX-512 BF16.

use super::gemm::{Factors, Target, View, Words, aligned, blocked};
use super::simd::*;
use fearless_simd::{Avx512, Level, u16x32};
use std::arch::x86_64::{__m512, __m512bh, _mm512_cvtne2ps_pbh, _mm512_dpbf16_ps};
use std::mem::transmute;

/// Proof that the CPU has AVX-512 BF16.
#[derive(Clone, Copy)]
pub(super) struct Pairs(Avx512);

impl Pairs {
    pub fn detect() -> Option<Self> {
        Level::new().as_avx512().filter(|_| is_x86_feature_detected!("avx512bf16")).map(Self)
    }

    pub fn gemm(self, factors: Factors, target: Target, scratch: &mut [Vec<f32>; 3]) {
        // fearless_simd's operations inline only where all of its AVX-512 level's features are on.
        #[target_feature(
            enable = "avx512bf16,adx,aes,avx512bitalg,avx512bw,avx512cd,avx512dq,avx512f,avx512ifma"
        )]
        #[target_feature(
            enable = "avx512vbmi,avx512vbmi2,avx512vl,avx512vnni,avx512vpopcntdq,bmi1,bmi2,cmpxchg16b"
        )]
        #[target_feature(
            enable = "fma,fxsr,gfni,lzcnt,movbe,pclmulqdq,popcnt,rdrand,rdseed,sha,vaes,vpclmulqdq"
        )]
        #[target_feature(enable = "xsave,xsavec,xsaveopt,xsaves")]
        fn enabled(pairs: Pairs, factors: Factors, target: Target, scratch: &mut [Vec<f32>; 3]) {
            blocked(pairs, factors, target, scratch);
        }
        // SAFETY: `self` proves these features.
        unsafe { enabled(self, factors, target, scratch) }
    }

    /// The 32 values of `low`, then `high`, rounded to `bf16`.
    #[inline(always)]
    fn round(self, low: Lanes<Avx512>, high: Lanes<Avx512>) -> Lanes<Avx512> {
        // SAFETY: `self` proves the instruction, and both types are 512 plain bits.
        unsafe { transmute::<__m512bh, __m512>(_mm512_cvtne2ps_pbh(high.into(), low.into())) }
            .simd_into(self.0)
    }
}

impl Words<Avx512> for Pairs {
    const VALUES: usize = 2;

    #[inline(always)]
    fn simd(self) -> Avx512 {
        self.0
    }

    #[inline(always)]
    fn pack<'a>(self, view: View<'a>, scratch: &'a mut Vec<f32>) -> View<'a> {
        let (simd, words) = (self.0, view.columns.div_ceil(2));
        if view.column_step == 1 {
            let step = words.next_multiple_of(LANES);
            let packed = aligned(scratch, view.rows * step);
            for (row, line) in packed.chunks_exact_mut(step).enumerate() {
                let (whole, rest) = view.row(row).as_chunks::<{ 2 * LANES }>();
                for (values, line) in whole.iter().zip(line.chunks_exact_mut(LANES)) {
                    store(self.round(load(simd, values, 0), load(simd, values, LANES)), line, 0);
                }
                if !rest.is_empty() {
                    let (low, high) = rest.split_at(rest.len().min(LANES));
                    store(self.round(load_partial(simd, low), load_partial(simd, high)), line, step - LANES);
                }
            }
            return View { values: packed, rows: view.rows, columns: words, row_step: step, column_step: 1 };
        }
        // The two halves of a word lie in neighbouring rows of the source.
        let (source, step) = (view.transposed(), view.rows.next_multiple_of(LANES));
        let packed = aligned(scratch, words * step);
        for (word, line) in packed.chunks_exact_mut(step).enumerate() {
            let even = source.row(2 * word);
            let odd = (2 * word + 1 < source.rows).then(|| source.row(2 * word + 1));
            for at in (0..step).step_by(LANES) {
                let high = match odd {
                    Some(odd) => load_partial(simd, &odd[at..]),
                    None => splat(simd, 0.0),
                };
                let halves: u16x32<_> = self.round(load_partial(simd, &even[at..]), high).bitcast();
                store(halves.zip_low(halves.rotate_elements_left::<LANES>()).bitcast(), line, at);
            }
        }
        View { values: packed, rows: view.rows, columns: words, row_step: 1, column_step: step }
    }

    #[inline(always)]
    fn multiply_add(self, a: Lanes<Avx512>, b: Lanes<Avx512>, sum: Lanes<Avx512>) -> Lanes<Avx512> {
        // SAFETY: `self` proves the instruction, and both types are 512 plain bits.
        unsafe {
            let [a, b] = transmute::<[__m512; 2], [__m512bh; 2]>([a.into(), b.into()]);
            _mm512_dpbf16_ps(sum.into(), a, b).simd_into(self.0)
        }
    }
}
