//! The activations of a dense layer, with their derivatives.

use super::simd::*;
use crate::Activation;
use crate::linear::GELU;

#[inline(always)]
fn relu<S: Simd>(z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    (z.max(0.0), z.simd_gt(0.0).select(splat(z.simd, 1.0), splat(z.simd, 0.0)))
}

#[inline(always)]
fn gelu<S: Simd>(z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let (square, [linear, cubic]) = (z * z, GELU);
    let gate = sigmoid(z * square.mul_add(cubic, linear));
    let value = z * gate;
    (value, (-value).mul_add(gate, value).mul_add(square.mul_add(3.0 * cubic, linear), gate))
}

#[inline(always)]
fn softplus<S: Simd>(z: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    // ln((1 + u)/2) on [0, 1], within 2e-6.
    const LOG: [f32; 7] =
        [-0.01741486, 0.082694896, -0.1903603, 0.31575173, -0.49737474, 0.99984795, -0.6931457];
    let small = exp2(z.abs() * -std::f32::consts::LOG2_E);
    (z.max(0.0) + polynomial(small, LOG), z.simd_gt(0.0).select(splat(z.simd, 1.0), small) / (small + 1.0))
}

/// Replaces `values` by their activation, and fills `slopes` with its derivative.
#[inline(always)]
pub(super) fn activate_in_place<S: Simd>(
    simd: S,
    activation: Activation,
    values: &mut [f32],
    slopes: Option<&mut [f32]>,
) {
    let (whole, rest) = values.as_chunks_mut::<LANES>();
    // A loop for each function, since a closure would lose the instruction set.
    macro_rules! apply {
        ($function:ident) => {{
            let (last, last_slope) = $function(load_partial(simd, rest));
            store_partial(last, rest);
            if let Some((whole_slopes, other_slopes)) = slopes.map(<[f32]>::as_chunks_mut::<LANES>) {
                store_partial(last_slope, other_slopes);
                for (values, slopes) in whole.iter_mut().zip(whole_slopes) {
                    let (value, slope) = $function(load(simd, values, 0));
                    store(value, values, 0);
                    store(slope, slopes, 0);
                }
            } else {
                for values in whole {
                    store($function(load(simd, values, 0)).0, values, 0);
                }
            }
        }};
    }
    match activation {
        Activation::Identity => slopes.into_iter().for_each(|slopes| slopes.fill(1.0)),
        Activation::Silu => apply!(silu),
        Activation::Relu => apply!(relu),
        Activation::Gelu => apply!(gelu),
        Activation::Softplus => apply!(softplus),
    }
}
