//! Sixteen-lane arithmetic. Everything here must inline, to take on its caller's instruction set.

use crate::WIDTH_STEP;
pub(super) use fearless_simd::prelude::*;
pub(super) use fearless_simd::{f32x8, f32x16 as Lanes};
use fearless_simd::{i32x16, u32x16};
use std::f32::consts::LOG2_E;

pub(super) const LANES: usize = 16;

/// Evaluates `$body` with `$simd` bound to the best instruction set of this CPU.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}
pub(super) use vectorised;

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f32) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// 0, 1, …, 15.
#[inline(always)]
pub(super) fn lane_numbers<S: Simd>(simd: S) -> Lanes<S> {
    load(simd, &[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.], 0)
}

#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Lanes<S> {
    Lanes::from_slice(simd, &values[at..at + LANES])
}

#[inline(always)]
pub(super) fn store<S: Simd>(lanes: Lanes<S>, values: &mut [f32], at: usize) {
    lanes.store_slice(&mut values[at..at + LANES]);
}

#[inline(always)]
pub(super) fn accumulate<S: Simd>(lanes: Lanes<S>, values: &mut [f32], at: usize) {
    store(load(lanes.simd, values, at) + lanes, values, at);
}

/// The [`WIDTH_STEP`] values from `at` on.
#[inline(always)]
pub(super) fn load_step<S: Simd>(simd: S, values: &[f32], at: usize) -> [Lanes<S>; 2] {
    let values = &values[at..at + WIDTH_STEP];
    [load(simd, values, 0), load(simd, values, LANES)]
}

#[inline(always)]
pub(super) fn store_step<S: Simd>([low, high]: [Lanes<S>; 2], values: &mut [f32], at: usize) {
    let values = &mut values[at..at + WIDTH_STEP];
    store(low, values, 0);
    store(high, values, LANES);
}

#[inline(always)]
pub(super) fn accumulate_step<S: Simd>([low, high]: [Lanes<S>; 2], values: &mut [f32], at: usize) {
    let sums = load_step(low.simd, values, at);
    store_step([sums[0] + low, sums[1] + high], values, at);
}

/// Asks for the cache line of `values[at]`, which need not exist.
#[inline(always)]
pub(super) fn prefetch(_values: &[f32], _at: usize) {
    // SAFETY: a prefetch never faults, and every x86-64 has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_values.as_ptr().wrapping_add(_at).cast());
    }
}

/// Up to 16 values, then zeros.
#[inline(always)]
pub(super) fn load_partial<S: Simd>(simd: S, values: &[f32]) -> Lanes<S> {
    match values.len() {
        LANES.. => load(simd, values, 0),
        8 => f32x8::from_slice(simd, values).combine(f32x8::splat(simd, 0.0)),
        _ => {
            let mut lanes = [0.0; LANES];
            lanes[..values.len()].copy_from_slice(values);
            load(simd, &lanes, 0)
        }
    }
}

/// As many lanes as fit.
#[inline(always)]
pub(super) fn store_partial<S: Simd>(lanes: Lanes<S>, values: &mut [f32]) {
    match values.len() {
        LANES.. => store(lanes, values, 0),
        8 => lanes.split().0.store_slice(values),
        1 => values[0] = lanes[0],
        count => values.copy_from_slice(&lanes.to_array()[..count]),
    }
}

#[inline(always)]
pub(super) fn polynomial<S: Simd, const N: usize>(x: Lanes<S>, highest_first: [f32; N]) -> Lanes<S> {
    let mut sum = splat(x.simd, highest_first[0]);
    for &coefficient in &highest_first[1..] {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn as_register<S: Simd>(lanes: Lanes<S>) -> std::arch::x86_64::__m512 {
    // SAFETY: both types are 512 plain bits.
    unsafe { std::mem::transmute(lanes.to_array()) }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn as_lanes<S: Simd>(simd: S, register: std::arch::x86_64::__m512) -> Lanes<S> {
    // SAFETY: both types are 512 plain bits.
    load(simd, &unsafe { std::mem::transmute::<std::arch::x86_64::__m512, [f32; LANES]>(register) }, 0)
}

/// 2ˣ within 4e-6, relative. x is held within ±58, so that products of results stay clear of slow subnormals.
#[inline(always)]
pub(super) fn exp2<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // 2ˣ on [0, 1], exact at both ends, so that the pieces join.
    const MANTISSA: [f32; 5] = [0.0135557465, 0.05203237, 0.24137977, 0.69303215, 1.0];
    let x = x.max(-58.0).min(58.0);
    // AVX-512 takes the fraction, and applies the whole part, in one instruction each.
    #[cfg(target_arch = "x86_64")]
    if x.simd.level().as_avx512().is_some() {
        use std::arch::x86_64::{_MM_FROUND_FLOOR, _mm512_reduce_ps, _mm512_scalef_ps};
        let power = as_register(x);
        // SAFETY: the level proves AVX-512 F and DQ.
        return unsafe {
            let fraction = as_lanes(x.simd, _mm512_reduce_ps::<_MM_FROUND_FLOOR>(power));
            as_lanes(x.simd, _mm512_scalef_ps(as_register(polynomial(fraction, MANTISSA)), power))
        };
    }
    // Adding this leaves a whole number in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let whole = x.floor();
    (polynomial(x - whole, MANTISSA).bitcast::<u32x16<S>>() + ((whole + ROUND).bitcast::<u32x16<S>>() << 23))
        .bitcast()
}

#[inline(always)]
pub(super) fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    exp2(x * LOG2_E)
}

/// ln x for normal, positive x.
#[inline(always)]
pub(super) fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    // x = m·2ᵉ with m in [√½, √2), and ln m = 2 artanh((m − 1)/(m + 1)).
    let bits = x.bitcast::<i32x16<S>>();
    let exponent = (bits - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa: Lanes<S> = (bits - (exponent << 23)).bitcast();
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let series = polynomial(s * s, [2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0]);
    exponent.to_float::<Lanes<S>>().mul_add(std::f32::consts::LN_2, s * series)
}

#[inline(always)]
pub(super) fn sigmoid<S: Simd>(z: Lanes<S>) -> Lanes<S> {
    splat(z.simd, 1.0) / (exp2(z * -LOG2_E) + 1.0)
}

/// The sum of each vector's lanes, as one vector.
#[inline(always)]
pub(super) fn lane_sums<S: Simd>(mut vectors: [Lanes<S>; LANES]) -> Lanes<S> {
    for count in [8, 4, 2, 1] {
        for index in 0..count {
            let (even, odd) = vectors[2 * index].deinterleave(vectors[2 * index + 1]);
            vectors[index] = even + odd;
        }
    }
    vectors[0]
}

/// SiLU and its derivative.
#[inline(always)]
pub(super) fn silu<S: Simd>(z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let gate = sigmoid(z);
    let value = z * gate;
    (value, (-value).mul_add(gate, value) + gate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_match_the_standard_library() {
        for step in -3900..3900 {
            let x = step as f32 / 100.0;
            let (power, log) = vectorised!(simd => (exp(splat(simd, x))[0], ln(splat(simd, x.exp()))[0]));
            assert!((power / x.exp() - 1.0).abs() < 8e-6, "exp({x}) = {power}");
            assert!((log - x).abs() < 2e-7 * x.abs().max(1.0), "ln(exp({x})) = {log}");
        }
    }
}
