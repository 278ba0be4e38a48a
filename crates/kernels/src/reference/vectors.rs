//! The operations on vector channels.

use super::{Rows, per_molecule};
use crate::vectors::LENGTH_GUARD;
use crate::{Matrix, Packing};
use burn::tensor::Tensor;
use burn::tensor::activation::softmax;

/// One molecule's vectors, `[n, 3, C]`.
fn own(rows: &Rows, vectors: &Matrix) -> Tensor<3> {
    let width = vectors.dims()[1];
    rows.atoms(&vectors.clone().reshape([-1, 3 * width as i64])).reshape([rows.size(), 3, width])
}

fn lengths<const D: usize>(vectors: Tensor<D>) -> Tensor<D> {
    (vectors.square().sum_dim(D - 2) + LENGTH_GUARD).sqrt()
}

/// Defines [`crate::vector_norm`].
pub fn vector_norm(vectors: Matrix, gain: Matrix, rescale: bool, packing: &Packing) -> Matrix {
    let normed = per_molecule(packing, |rows| {
        let centred = own(rows, &vectors) - own(rows, &vectors).mean_dim(0);
        if rescale { centred.clone() / lengths(centred).mean_dim(0) } else { centred }.flatten(0, 1)
    });
    normed * gain
}

/// Defines [`crate::channel_lengths`].
pub fn channel_lengths(vectors: Matrix) -> Matrix {
    let [rows, width] = vectors.dims();
    lengths(vectors.reshape([rows / 3, 3, width])).flatten(0, 1)
}

/// Defines [`crate::channel_products`].
pub fn channel_products(vectors: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let vectors = own(rows, &vectors);
        rows.lower(
            (vectors.clone().unsqueeze_dim::<4>(1) * vectors.unsqueeze_dim(0)).sum_dim(2).flatten(2, 3),
        )
    })
}

/// Defines [`crate::partner_weights`].
pub fn partner_weights(logits: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let apart = rows.apart(&logits);
        let weights = softmax(rows.pairs(&logits) + (apart.clone() - 1.0) * 1e4, 1);
        (weights.clone() * weights.square().sum_dim(1).sqrt() * apart).flatten(0, 1)
    })
}

/// Defines [`crate::average_values`].
pub fn average_values(weights: Matrix, values: Matrix, packing: &Packing) -> Matrix {
    let (heads, width) = (weights.dims()[1], values.dims()[1]);
    per_molecule(packing, |rows| {
        let values = rows.atoms(&values).reshape([1, rows.size(), width / heads, heads]);
        (rows.pairs(&weights).unsqueeze_dim::<4>(2) * values).sum_dim(1).reshape([rows.size(), width])
    })
}

/// Defines [`crate::average_directions`].
pub fn average_directions(weights: Matrix, vectors: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let vectors = own(rows, &vectors);
        let offsets = vectors.clone().unsqueeze_dim::<4>(1) - vectors.unsqueeze_dim(0);
        let weights = (rows.pairs(&weights) * rows.apart(&weights)).unsqueeze_dim::<4>(2);
        (offsets.clone() / lengths(offsets) * weights).sum_dim(1).flatten(0, 2)
    })
}
