//! An EGNN's two-layer MLP on every pair, together with what reads it.

use crate::extension::{apply_on, on_cpu};
use crate::ops::{expect_shape, stepped_width};
use crate::{Activation, Linear, Matrix, Packing, Precision, WeightCache, gated_sum, pair_features};
use burn::backend::Flex;

/// m_ij = SiLU(`second`(SiLU(a_i + b_j + `squares`_ij·`first`))), of width W.
#[derive(Clone, Debug)]
pub struct PairMlp {
    /// `[A, 2W]`: a, then b.
    pub ends: Matrix,
    /// `[T, 2]`.
    pub squares: Matrix,
    /// The weight `[2, W]` and the bias `[1, W]`, applied in full precision.
    pub first: [Matrix; 2],
    /// The weight `[W, W]` and the bias `[1, W]`.
    pub second: [Matrix; 2],
    /// Of the products with `second`.
    pub precision: Precision,
    /// Must never be used with another `second` or precision.
    pub cache: WeightCache,
}

/// What is made of a [`PairMlp`]'s output with a weight w `[1, W]` and a bias b `[1, 1]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readout {
    /// Σ_{j≠i} sigmoid(w·m_ij + b) m_ij, `[A, W]`.
    GatedSum,
    /// w·m_ij + b, `[E, 1]`.
    Scalars,
}

impl PairMlp {
    /// The `readout` with this weight and bias. The CPU takes a few atoms' pairs at a time through all of it.
    pub fn read(self, readout: Readout, [weight, bias]: [Matrix; 2], packing: &Packing) -> Matrix {
        let width = stepped_width("second", &self.second[0], self.second[0].dims()[1]);
        expect_shape("ends", &self.ends, [packing.atoms(), 2 * width]);
        expect_shape("squares", &self.squares, [packing.unordered_pairs(), 2]);
        expect_shape("first", &self.first[0], [2, width]);
        [&self.first[1], &self.second[1], &weight]
            .into_iter()
            .for_each(|row| expect_shape("a row", row, [1, width]));
        expect_shape("bias", &bias, [1, 1]);
        if !on_cpu(&weight.device()) {
            return self.read_in_parts(readout, [weight, bias], packing);
        }
        let Self { ends, squares, first: [w1, b1], second: [w2, b2], precision, cache } = self;
        let op = FusedPairMlp { packing: packing.clone(), readout, precision, cache };
        apply_on::<Flex, _, 8>(op, [ends, squares, w1, b1, w2, b2, weight, bias])
    }

    /// Defines [`read`](Self::read) by the other operations, which is also how a GPU runs it.
    pub fn read_in_parts(self, readout: Readout, [weight, bias]: [Matrix; 2], packing: &Packing) -> Matrix {
        let layer = |[weight, bias]: [Matrix; 2], activation, precision, x| {
            Linear { weight, bias: Some(bias), activation, precision, cache: None }.apply(x, None)
        };
        let unordered = layer(self.first, Activation::Identity, Precision::F32, self.squares);
        let hidden = pair_features(None, unordered, self.ends, packing);
        let messages = layer(self.second, Activation::Silu, self.precision, hidden);
        match readout {
            Readout::GatedSum => gated_sum(messages, weight, bias, packing),
            Readout::Scalars => {
                layer([weight.reshape([-1, 1]), bias], Activation::Identity, Precision::F32, messages)
            }
        }
    }
}

/// Its inputs are the ends, the squares, and the weight and bias of each layer and of the readout.
#[derive(Debug)]
pub(crate) struct FusedPairMlp {
    pub packing: Packing,
    pub readout: Readout,
    pub precision: Precision,
    pub cache: WeightCache,
}
