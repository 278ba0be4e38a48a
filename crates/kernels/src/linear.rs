//! The dense layer. Its gradients are written once, on the products that each backend supplies.

use crate::cpu::Panels;
use crate::extension::{Native, Op, apply};
use crate::{Matrix, Precision};
use burn::backend::tensor::FloatTensor;
use std::sync::{Arc, OnceLock};

/// What follows the bias of a [`Linear`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Activation {
    /// Nothing.
    #[default]
    Identity,
    /// z / (1 + e⁻ᶻ).
    Silu,
    /// max(z, 0).
    Relu,
    /// GELU in its tanh form.
    Gelu,
    /// ln(1 + eᶻ) − ln 2, SchNet's shifted softplus.
    Softplus,
}

/// GELU is z·sigmoid(az + bz³), with these a and b.
pub(crate) const GELU: [f32; 2] = [1.595_769, 0.071_354_814];

/// `activation` of each value of `x`, for where no product comes right before it.
pub fn activate(x: Matrix, activation: Activation) -> Matrix {
    apply(Activate(activation), [x])
}

#[derive(Debug)]
struct Activate(Activation);

impl<B: Products> Op<B, 1> for Activate {
    fn forward(&self, [x]: [FloatTensor<B>; 1], training: bool) -> (FloatTensor<B>, Vec<FloatTensor<B>>) {
        let (output, slope) = B::activate(x, self.0, training);
        (output, slope.into_iter().collect())
    }

    fn backward(
        &self,
        saved: &[FloatTensor<B>],
        gradient: FloatTensor<B>,
        _: [bool; 1],
    ) -> [Option<FloatTensor<B>>; 1] {
        [Some(B::float_mul(gradient, saved[0].clone()))]
    }
}

/// `activation(x·weight + bias) + residual` in one pass.
#[derive(Clone, Debug)]
pub struct Linear {
    /// `[k, n]`.
    pub weight: Matrix,
    /// `[1, n]`.
    pub bias: Option<Matrix>,
    /// Applied before the residual is added.
    pub activation: Activation,
    /// Of the product and of its two gradients.
    pub precision: Precision,
    /// Must never be used with another weight or precision.
    pub cache: Option<WeightCache>,
}

/// A weight as the CPU's products read it, and its transpose. Each is made at first use, and shared by clones.
#[derive(Clone, Debug, Default)]
pub struct WeightCache(Arc<[OnceLock<Panels>; 2]>);

impl WeightCache {
    pub(crate) fn panels(&self, transposed: bool) -> &OnceLock<Panels> {
        &self.0[usize::from(transposed)]
    }
}

impl Linear {
    /// Maps `x` `[m, k]`, with an optional `residual` `[m, n]`, to `[m, n]`.
    pub fn apply(self, x: Matrix, residual: Option<Matrix>) -> Matrix {
        let ([m, k], [rows, n]) = (x.dims(), self.weight.dims());
        assert_eq!(k, rows, "the input is as wide as the weight is tall");
        assert!(self.bias.as_ref().is_none_or(|bias| bias.dims() == [1, n]), "the bias is [1, n]");
        assert!(residual.as_ref().is_none_or(|residual| residual.dims() == [m, n]), "the residual is [m, n]");
        let op = LinearOp {
            has_bias: self.bias.is_some(),
            activation: self.activation,
            precision: self.precision,
            cache: self.cache,
        };
        match (self.bias, residual) {
            (None, None) => apply(op, [x, self.weight]),
            (Some(term), None) | (None, Some(term)) => apply(op, [x, self.weight, term]),
            (Some(bias), Some(residual)) => apply(op, [x, self.weight, bias, residual]),
        }
    }
}

/// A factor of a product.
#[derive(Clone, Copy)]
pub(crate) struct Factor<'a, T> {
    pub tensor: &'a T,
    pub transposed: bool,
    /// Where the CPU keeps a second factor that it will see again.
    pub cache: Option<&'a OnceLock<Panels>>,
}

impl<'a, T> Factor<'a, T> {
    pub fn of(tensor: &'a T) -> Self {
        Self { tensor, transposed: false, cache: None }
    }

    pub fn transpose_of(tensor: &'a T) -> Self {
        Self { transposed: true, ..Self::of(tensor) }
    }
}

/// What is done to a product before it is stored.
pub(crate) struct Epilogue<'a, T> {
    pub bias: Option<&'a T>,
    pub activation: Activation,
    /// Whether to return the activation's derivative too.
    pub keep_slope: bool,
    pub residual: Option<&'a T>,
}

impl<T> Default for Epilogue<'_, T> {
    fn default() -> Self {
        Self { bias: None, activation: Activation::Identity, keep_slope: false, residual: None }
    }
}

/// The primitives of the dense layer.
pub(crate) trait Products: Native {
    /// The finished product, and the slope if it was asked for.
    fn product(
        factors: [Factor<FloatTensor<Self>>; 2],
        epilogue: Epilogue<FloatTensor<Self>>,
        precision: Precision,
    ) -> (FloatTensor<Self>, Option<FloatTensor<Self>>);

    /// The activation of `x`, and its slope if that is to be kept.
    fn activate(
        x: FloatTensor<Self>,
        activation: Activation,
        keep_slope: bool,
    ) -> (FloatTensor<Self>, Option<FloatTensor<Self>>);

    /// `[m, n]` to `[1, n]`.
    fn column_sums(tensor: &FloatTensor<Self>) -> FloatTensor<Self>;
}

#[derive(Debug)]
struct LinearOp {
    has_bias: bool,
    activation: Activation,
    precision: Precision,
    cache: Option<WeightCache>,
}

impl LinearOp {
    fn weight<'a, T>(&'a self, tensor: &'a T, transposed: bool) -> Factor<'a, T> {
        Factor { tensor, transposed, cache: self.cache.as_ref().map(|cache| cache.panels(transposed)) }
    }
}

/// The inputs are x and the weight, then the bias and the residual where they exist.
impl<B: Products, const N: usize> Op<B, N> for LinearOp {
    fn forward(&self, inputs: [FloatTensor<B>; N], training: bool) -> (FloatTensor<B>, Vec<FloatTensor<B>>) {
        let epilogue = Epilogue {
            bias: inputs.get(2).filter(|_| self.has_bias),
            activation: self.activation,
            keep_slope: training && self.activation != Activation::Identity,
            residual: inputs.get(2 + usize::from(self.has_bias)),
        };
        let factors = [Factor::of(&inputs[0]), self.weight(&inputs[1], false)];
        let (output, slope) = B::product(factors, epilogue, self.precision);
        (output, inputs.into_iter().take(2).chain(slope).collect())
    }

    fn backward(
        &self,
        saved: &[FloatTensor<B>],
        gradient: FloatTensor<B>,
        wanted: [bool; N],
    ) -> [Option<FloatTensor<B>>; N] {
        // Without a residual to share it with, the gradient is overwritten where it lies.
        let passed = (N > 2 + usize::from(self.has_bias)).then(|| gradient.clone());
        let inner = saved
            .iter()
            .skip(2)
            .fold(gradient, |gradient, slope| B::dense(B::float_mul(gradient, slope.clone())));
        let product = |factors| B::product(factors, Epilogue::default(), self.precision).0;
        std::array::from_fn(|input| {
            wanted[input].then(|| match input {
                0 => product([Factor::of(&inner), self.weight(&saved[1], true)]),
                1 => product([Factor::transpose_of(&saved[0]), Factor::of(&inner)]),
                2 if self.has_bias => B::column_sums(&inner),
                _ => passed.clone().expect("there is a residual"),
            })
        })
    }
}
