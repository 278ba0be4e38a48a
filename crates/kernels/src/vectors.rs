//! Operations on C vector channels for each atom, and averages over an atom's partners.
//!
//! Vectors are `[3A, C]`, with an atom's x, y and z in adjacent rows, so that a dense layer without a bias mixes them.

use crate::extension::apply;
use crate::ops::{expect_shape, stepped_width};
use crate::{Matrix, Packing};

/// Added to every squared length.
pub(crate) const LENGTH_GUARD: f32 = 1e-6;

/// Centres each channel of `vectors` in its molecule, divides it by its mean length if `rescale`, and applies `gain` `[1, C]`.
pub fn vector_norm(vectors: Matrix, gain: Matrix, rescale: bool, packing: &Packing) -> Matrix {
    expect_shape("gain", &gain, [1, stepped_width("vectors", &vectors, 3 * packing.atoms())]);
    apply(VectorNorm { packing: packing.clone(), rescale }, [vectors, gain])
}

/// The length of each vector, `[A, C]`.
pub fn channel_lengths(vectors: Matrix) -> Matrix {
    stepped_width("vectors", &vectors, vectors.dims()[0].next_multiple_of(3));
    apply(ChannelLengths, [vectors])
}

/// V_i·V_j in each channel, `[T, C]`.
pub fn channel_products(vectors: Matrix, packing: &Packing) -> Matrix {
    stepped_width("vectors", &vectors, 3 * packing.atoms());
    apply(ChannelProducts(packing.clone()), [vectors])
}

/// w_ij √(Σ_j w_ij²), where w is the softmax of `logits` `[E, H]` over j ≠ i.
pub fn partner_weights(logits: Matrix, packing: &Packing) -> Matrix {
    stepped_width("logits", &logits, packing.pairs());
    apply(PartnerWeights(packing.clone()), [logits])
}

/// Σ_j w_ij ⊙ v_j, `[A, W]`. Channel c of `values` v `[A, W]` takes column c mod H of `weights` w `[E, H]`.
pub fn average_values(weights: Matrix, values: Matrix, packing: &Packing) -> Matrix {
    let heads = stepped_width("weights", &weights, packing.pairs());
    expect_shape("values", &values, [packing.atoms(), values.dims()[1].next_multiple_of(heads)]);
    apply(AverageValues(packing.clone()), [weights, values])
}

/// Σ_j w_ij (V_i − V_j)/‖V_i − V_j‖ in each channel, `[3A, C]`. `weights` w is `[E, C]`.
pub fn average_directions(weights: Matrix, vectors: Matrix, packing: &Packing) -> Matrix {
    expect_shape(
        "vectors",
        &vectors,
        [3 * packing.atoms(), stepped_width("weights", &weights, packing.pairs())],
    );
    apply(AverageDirections(packing.clone()), [weights, vectors])
}

#[derive(Debug)]
pub(crate) struct VectorNorm {
    pub packing: Packing,
    pub rescale: bool,
}
#[derive(Debug)]
pub(crate) struct ChannelLengths;
#[derive(Debug)]
pub(crate) struct ChannelProducts(pub Packing);
#[derive(Debug)]
pub(crate) struct PartnerWeights(pub Packing);
#[derive(Debug)]
pub(crate) struct AverageValues(pub Packing);
#[derive(Debug)]
pub(crate) struct AverageDirections(pub Packing);
