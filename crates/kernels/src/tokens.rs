//! Plain multi-head attention between two sets of tokens, each padded to one length for all molecules.

use crate::extension::{apply_on, on_cpu};
use crate::ops::expect_shape;
use crate::{Integers, Matrix, Precision};
use burn::backend::Flex;
use burn::tensor::activation::softmax;
use burn::tensor::{Int, Tensor};

/// How the rows of [`attention`] divide.
#[derive(Clone, Debug)]
pub struct Sequences {
    /// B, the number of molecules.
    pub count: usize,
    /// `[B]`: how many of each molecule's keys are real, if not all are.
    pub key_counts: Option<Integers>,
    /// Each head has an equal run of the channels.
    pub heads: usize,
    /// Of the products, on the CPU.
    pub precision: Precision,
}

/// softmax(QKᵀ/√depth)·V for each molecule and head, `[B·Q, W]`.
///
/// `queries` is `[B·Q, W]`, and `pairs` `[B·K, 2W]` holds the keys, then the values.
pub fn attention(queries: Matrix, pairs: Matrix, sequences: &Sequences) -> Matrix {
    let ([rows, width], &Sequences { count, heads, .. }) = (queries.dims(), sequences);
    expect_shape("queries", &queries, [rows.next_multiple_of(count), width.next_multiple_of(heads)]);
    expect_shape("pairs", &pairs, [pairs.dims()[0].next_multiple_of(count), 2 * width]);
    if on_cpu(&queries.device()) {
        apply_on::<Flex, _, 2>(Attention(sequences.clone()), [queries, pairs])
    } else {
        // Large batched products, which burn runs on tensor cores.
        in_plain_tensors(queries, pairs, sequences)
    }
}

#[derive(Debug)]
pub(crate) struct Attention(pub Sequences);

/// Defines [`attention`].
pub fn in_plain_tensors(queries: Matrix, pairs: Matrix, sequences: &Sequences) -> Matrix {
    let ([rows, width], &Sequences { count, heads, .. }) = (queries.dims(), sequences);
    let by_head = |tokens: Matrix| -> Tensor<4> {
        let length = tokens.dims()[0] / count;
        tokens.reshape([count, length, heads, width / heads]).swap_dims(1, 2)
    };
    let [keys, values] = [0, width].map(|start| by_head(pairs.clone().narrow(1, start, width)));
    let (length, device) = (keys.dims()[2], keys.device());
    let mut logits = by_head(queries / ((width / heads) as f32).sqrt()).matmul(keys.swap_dims(2, 3));
    if let Some(counts) = &sequences.key_counts {
        // Counted on the device, since a recorded graph may copy nothing from the host.
        let places = Tensor::<1, Int>::ones([length], &device.without_autodiff()).float().cumsum(0);
        let excess = places.reshape([1, 1, 1, length]) - counts.clone().float().reshape([count, 1, 1, 1]);
        logits = logits - excess.clamp(0.0, 1.0) * 1e9;
    }
    softmax(logits, 3).matmul(values).swap_dims(1, 2).reshape([rows, width])
}
