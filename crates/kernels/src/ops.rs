//! The operations other than [`Linear`](crate::Linear): their contracts and shape checks.
//!
//! A, E and T are the row counts of a [`Packing`]. d is a distance, guarded at zero.

use crate::extension::{Gpu, apply, on_cpu, primitive};
use crate::{Integers, Matrix, Packing, Precision};
use burn::backend::Flex;
use burn::backend::tensor::{FloatTensor, IntTensor};

/// Attention heads. Channel c belongs to head c mod 8, so a SIMD register holds every head.
pub const HEADS: usize = 8;
/// Gaussians of [`radial_basis`].
pub const RADIAL_FUNCTIONS: usize = 16;
/// The widths of [`layer_norm`] and the pair operations are multiples of this.
pub const WIDTH_STEP: usize = 32;

/// Between the Gaussians' centres, in ln(1 + d). The last lies at 19 Å.
pub(crate) const RADIAL_SPACING: f32 = 0.2;
/// Added to every squared distance, in Å².
pub(crate) const DISTANCE_GUARD: f32 = 1e-10;
pub(crate) const NORM_GUARD: f32 = 1e-5;
/// In Å³. A carbon centre has about 8.
pub(crate) const VOLUME_SCALE: f32 = 10.0;
/// The quintic of the Newton–Schulz iteration in Muon (Jordan et al. 2024), and how often it is applied.
pub(crate) const NEWTON_SCHULZ: ([f32; 3], usize) = ([3.4445, -4.775, 2.0315], 5);
/// The least norm that a matrix is divided by first. The squares of a fainter one underflow, and so hide its size.
pub(crate) const FAINTEST_NORM: f32 = 1e-15;

/// The factor of a query's dot product with a key, for atoms of this width.
pub(crate) fn logit_scale(width: usize) -> f32 {
    ((width / HEADS) as f32).sqrt().recip()
}

#[track_caller]
pub(crate) fn expect_shape(name: &str, matrix: &Matrix, shape: [usize; 2]) {
    assert_eq!(matrix.dims(), shape, "the shape of {name}");
}

#[track_caller]
pub(crate) fn stepped_width(name: &str, matrix: &Matrix, rows: usize) -> usize {
    let width = matrix.dims()[1];
    expect_shape(name, matrix, [rows, width.next_multiple_of(WIDTH_STEP)]);
    width
}

/// `a·x + b·y` for two matrices of one shape.
pub fn blend(a: f32, x: Matrix, b: f32, y: Matrix) -> Matrix {
    expect_shape("y", &y, x.dims());
    apply(Blend([a, b]), [x, y])
}

/// Standardises each row of `x` `[m, W]`, then applies `gain` and `bias`, both `[1, W]`.
pub fn layer_norm(x: Matrix, gain: Matrix, bias: Matrix) -> Matrix {
    let width = stepped_width("x", &x, x.dims()[0]);
    expect_shape("gain", &gain, [1, width]);
    expect_shape("bias", &bias, [1, width]);
    apply(LayerNorm, [x, gain, bias])
}

/// Subtracts each molecule's mean from its rows of `points` `[A, 3]`.
pub fn centre(points: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    apply(Centre(packing.clone()), [points])
}

/// exp(−(ln(1 + d)/0.2 − k)²) for k in 0..16: `points` `[A, 3]` to `[T, 16]`.
pub fn radial_basis(points: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    apply(RadialBasis(packing.clone()), [points])
}

/// SiLU(ordered_ij + unordered_ij + a_i + b_j), `[E, P]`.
///
/// `ordered` is `[E, P]` if there is one, `unordered` is `[T, P]`, and `ends` `[A, 2P]` holds a, then b.
pub fn pair_features(ordered: Option<Matrix>, unordered: Matrix, ends: Matrix, packing: &Packing) -> Matrix {
    let width = stepped_width("unordered", &unordered, packing.unordered_pairs());
    expect_shape("ends", &ends, [packing.atoms(), 2 * width]);
    let Some(ordered) = ordered else { return apply(PairFeatures(packing.clone()), [unordered, ends]) };
    expect_shape("ordered", &ordered, [packing.pairs(), width]);
    apply(PairFeatures(packing.clone()), [unordered, ends, ordered])
}

/// pairs_ij + pairs_ji, for `pairs` `[E, C]`.
pub fn symmetrise(pairs: Matrix, packing: &Packing) -> Matrix {
    expect_shape("pairs", &pairs, [packing.pairs(), pairs.dims()[1]]);
    apply(Symmetrise(packing.clone()), [pairs])
}

/// d²: `points` `[A, 3]` to `[T, 1]`.
pub fn squared_distances(points: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    apply(SquaredDistances(packing.clone()), [points])
}

/// Σ_{j≠i} sigmoid(w·m_ij + b) m_ij, `[A, P]`: `messages` m is `[E, P]`, `weight` w `[1, P]` and `bias` b `[1, 1]`.
pub fn gated_sum(messages: Matrix, weight: Matrix, bias: Matrix, packing: &Packing) -> Matrix {
    expect_shape("weight", &weight, [1, stepped_width("messages", &messages, packing.pairs())]);
    expect_shape("bias", &bias, [1, 1]);
    apply(GatedSum(packing.clone()), [messages, weight, bias])
}

/// Σ_j tanh(s_ij) (y_i − y_j)/(d_ij + 1), `[A, 3]`: `points` y is `[A, 3]`, and `strengths` s is `[E, 1]`.
pub fn steer(points: Matrix, strengths: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    expect_shape("strengths", &strengths, [packing.pairs(), 1]);
    apply(Steer(packing.clone()), [points, strengths])
}

/// Attention within each molecule, which averages the atoms' values and the pairs' features: `[A, W + P]`.
///
/// `qkv` `[A, 3W]` holds queries, keys and values, `pairs` is `[E, P]`, and their product with `bias_weight` `[P, 8]`
/// joins the logits.
pub fn pair_attention(qkv: Matrix, pairs: Matrix, bias_weight: Matrix, packing: &Packing) -> Matrix {
    expect_shape("qkv", &qkv, [packing.atoms(), qkv.dims()[1].next_multiple_of(3 * WIDTH_STEP)]);
    expect_shape("bias_weight", &bias_weight, [stepped_width("pairs", &pairs, packing.pairs()), HEADS]);
    apply(PairAttention(packing.clone()), [qkv, pairs, bias_weight])
}

/// y_i + Σ_j w·SiLU(pairs_ij + a_i + b_j) (y_i − y_j)/(d_ij² + 1), `[A, 3]`.
///
/// `points` y is `[A, 3]`, `pairs` is `[E, P]`, `ends` `[A, 2P]` holds a, then b, and `weight` w is `[1, P]`.
pub fn move_along_pairs(
    points: Matrix,
    pairs: Matrix,
    ends: Matrix,
    weight: Matrix,
    packing: &Packing,
) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    let width = stepped_width("pairs", &pairs, packing.pairs());
    expect_shape("ends", &ends, [packing.atoms(), 2 * width]);
    expect_shape("weight", &weight, [1, width]);
    apply(MoveAlongPairs(packing.clone()), [points, pairs, ends, weight])
}

/// tanh(V/10) at each tetrahedral centre of signed volume V, and 0 elsewhere: `points` `[A, 3]` to `[A, 1]`.
pub fn handedness(points: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    apply(Handedness(packing.clone()), [points])
}

/// Each centre moves its corners by its row of `amounts` `[A, 1]` times ∇V/√(‖∇V‖² + 1). `points` is `[A, 3]`.
pub fn push_centres(points: Matrix, amounts: Matrix, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    expect_shape("amounts", &amounts, [packing.atoms(), 1]);
    apply(PushCentres(packing.clone()), [points, amounts])
}

/// Calls a method of [`Constants`] on the backend of `$device`.
macro_rules! on_backend {
    ($device:expr, $backend:ident => $call:expr) => {
        if on_cpu(&$device) {
            type $backend = Flex;
            Matrix::from_primitive::<$backend>($call)
        } else {
            type $backend = Gpu;
            Matrix::from_primitive::<$backend>($call)
        }
    };
}

/// Σ_j max(reach − d_ij, 0) (x_i − x_j)/d_ij for `points` x `[A, 3]`. No gradient flows through it.
pub fn repulsion(points: Matrix, reach: f32, packing: &Packing) -> Matrix {
    expect_shape("points", &points, [packing.atoms(), 3]);
    on_backend!(points.device(), B => B::repulsion(primitive::<B>(points), reach, packing))
}

/// The bits of `codes`, lowest first, as zeros and ones: `[codes / words, 32·words]`.
///
/// A [`Linear`](crate::Linear) on the result is a sum of embeddings, with a product as its gradient.
pub fn unpack_bits(codes: Integers, words: usize) -> Matrix {
    let rows = codes.dims()[0] / words;
    let codes = codes.without_autodiff();
    on_backend!(codes.device(), B => B::unpack_bits(codes.try_into_primitive::<B>().expect("a known backend")))
        .reshape([rows, 32 * words])
}

/// Takes the singular values of each `shape` matrix, one to a row of `stack`, close to 1. It has no gradient.
pub fn orthogonalise(stack: Matrix, shape: [usize; 2], precision: Precision) -> Matrix {
    expect_shape("stack", &stack, [stack.dims()[0], shape[0] * shape[1]]);
    if on_cpu(&stack.device()) {
        Matrix::from_primitive::<Flex>(crate::cpu::orthogonalise(primitive::<Flex>(stack), shape, precision))
    } else {
        // A few batched products of small square matrices, which burn does well enough.
        crate::reference::orthogonalise(stack, shape)
    }
}

/// The operations that have no gradient.
pub(crate) trait Constants: burn::backend::Backend {
    fn repulsion(points: FloatTensor<Self>, reach: f32, packing: &Packing) -> FloatTensor<Self>;
    /// `[codes, 32]`.
    fn unpack_bits(codes: IntTensor<Self>) -> FloatTensor<Self>;
}

#[derive(Debug)]
pub(crate) struct Blend(pub [f32; 2]);
#[derive(Debug)]
pub(crate) struct LayerNorm;
#[derive(Debug)]
pub(crate) struct Centre(pub Packing);
#[derive(Debug)]
pub(crate) struct RadialBasis(pub Packing);
/// Its inputs are the unordered term, the ends, and the ordered term if there is one.
#[derive(Debug)]
pub(crate) struct PairFeatures(pub Packing);
#[derive(Debug)]
pub(crate) struct Symmetrise(pub Packing);
#[derive(Debug)]
pub(crate) struct SquaredDistances(pub Packing);
#[derive(Debug)]
pub(crate) struct GatedSum(pub Packing);
#[derive(Debug)]
pub(crate) struct Steer(pub Packing);
#[derive(Debug)]
pub(crate) struct PairAttention(pub Packing);
#[derive(Debug)]
pub(crate) struct MoveAlongPairs(pub Packing);
#[derive(Debug)]
pub(crate) struct Handedness(pub Packing);
#[derive(Debug)]
pub(crate) struct PushCentres(pub Packing);

impl Blend {
    pub(crate) fn gradients<B: burn::backend::Backend>(
        &self,
        gradient: FloatTensor<B>,
    ) -> [Option<FloatTensor<B>>; 2] {
        let scaled = |factor: f32| B::float_mul_scalar(gradient.clone(), factor.into());
        self.0.map(|factor| Some(if factor == 1.0 { gradient.clone() } else { scaled(factor) }))
    }
}
