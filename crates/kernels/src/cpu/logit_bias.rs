//! The product of the pair features with a `[P, 8]` weight, inside attention, and its gradients.
//!
//! A general product would leave half of each vector empty. Here every channel stays in its lane, and meets
//! the eight heads in turn as they rotate past it.

use super::simd::*;
use crate::{HEADS, WIDTH_STEP};

/// Values for one [`WIDTH_STEP`] of channels: a row of them for each turn.
const STEP_VALUES: usize = HEADS * WIDTH_STEP;

/// A weight or its gradient. In turn r, channel c holds the entry of head (c + r) mod 8.
pub(super) struct Rotated(Vec<f32>);

/// The place in a [`Rotated`] of the value at `index` of the row-major weight.
fn place(index: usize) -> usize {
    let (channel, head) = (index / HEADS, index % HEADS);
    channel / WIDTH_STEP * STEP_VALUES
        + head.wrapping_sub(channel) % HEADS * WIDTH_STEP
        + channel % WIDTH_STEP
}

impl Rotated {
    pub fn new(weight: &[f32]) -> Self {
        let mut rotated = vec![0.0; weight.len()];
        weight.iter().enumerate().for_each(|(index, &value)| rotated[place(index)] = value);
        Self(rotated)
    }

    pub fn row_major(&self) -> Vec<f32> {
        (0..self.0.len()).map(|index| self.0[place(index)]).collect()
    }

    /// Stores the product of `pairs` `[n, P]` in `logits` `[n, 8]`.
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, pairs: &[f32], logits: &mut [f32]) {
        for (step, weights) in self.0.chunks_exact(STEP_VALUES).enumerate() {
            let mut factors = [[splat(simd, 0.0); 2]; HEADS];
            for (turn, factors) in factors.iter_mut().enumerate() {
                *factors = load_step(simd, weights, turn * WIDTH_STEP);
            }
            for (j, logit) in logits.chunks_exact_mut(HEADS).enumerate() {
                let [low, high] = load_step(simd, pairs, j * (self.0.len() / HEADS) + step * WIDTH_STEP);
                let mut turns = [low; HEADS];
                for (sum, factors) in turns.iter_mut().zip(&factors) {
                    *sum = low.mul_add(factors[0], high * factors[1]);
                }
                // Turn r is r lanes short of its heads.
                for turn in [0, 2, 4, 6] {
                    turns[turn] += turns[turn + 1].rotate_elements_right::<1>();
                }
                for turn in [0, 4] {
                    turns[turn] += turns[turn + 2].rotate_elements_right::<2>();
                }
                let (low, high) = (turns[0] + turns[4].rotate_elements_right::<4>()).split();
                (if step == 0 { low + high } else { low + high + f32x8::from_slice(simd, logit) })
                    .store_slice(logit);
            }
        }
    }

    /// Adds the gradients of [`apply`](Self::apply) to `d_pairs` `[n, P]` and to `d_self`.
    #[inline(always)]
    pub fn backward<S: Simd>(
        &self,
        simd: S,
        pairs: &[f32],
        d_logits: &[f32],
        d_pairs: &mut [f32],
        d_self: &mut Self,
    ) {
        let width = self.0.len() / HEADS;
        for (step, (weights, d_weights)) in
            self.0.chunks_exact(STEP_VALUES).zip(d_self.0.chunks_exact_mut(STEP_VALUES)).enumerate()
        {
            let mut sums = [[splat(simd, 0.0); 2]; HEADS];
            for (j, d_logit) in d_logits.chunks_exact(HEADS).enumerate() {
                let (at, d_logit) = (j * width + step * WIDTH_STEP, f32x8::from_slice(simd, d_logit));
                let (features, mut d_features) = (load_step(simd, pairs, at), load_step(simd, d_pairs, at));
                let mut d_heads = d_logit.combine(d_logit);
                for (turn, sums) in sums.iter_mut().enumerate() {
                    let weights = load_step(simd, weights, turn * WIDTH_STEP);
                    for half in 0..2 {
                        sums[half] = features[half].mul_add(d_heads, sums[half]);
                        d_features[half] = weights[half].mul_add(d_heads, d_features[half]);
                    }
                    d_heads = d_heads.rotate_elements_left::<1>();
                }
                store_step(d_features, d_pairs, at);
            }
            for (turn, &sums) in sums.iter().enumerate() {
                accumulate_step(sums, d_weights, turn * WIDTH_STEP);
            }
        }
    }
}
