//! The layers that networks share.

use crate::weights::{Layout, Slot, SlotId, Weights};
use burn::tensor::Device;
use ssd_kernels::{Activation, Linear, Matrix, Precision, layer_norm, matrix};

/// Adds named layers to a [`Layout`].
pub(crate) struct Builder<'a> {
    layout: &'a mut Layout,
    prefix: String,
    scale: f32,
}

impl<'a> Builder<'a> {
    /// Names will start with `prefix`.
    pub fn new(layout: &'a mut Layout, prefix: String) -> Self {
        Self { layout, prefix, scale: 1.0 }
    }

    /// A builder of layers whose values are `scale` times the usual size, and move that much faster.
    pub fn scaled(&mut self, scale: f32) -> Builder<'_> {
        Builder { layout: self.layout, prefix: self.prefix.clone(), scale }
    }

    /// A builder whose names go on with `part`.
    pub fn within(&mut self, part: &str) -> Builder<'_> {
        Builder { layout: self.layout, prefix: format!("{}{part}.", self.prefix), scale: self.scale }
    }

    fn slot(&mut self, name: &str, shape: [usize; 2], [mean, spread]: [f32; 2], is_hidden: bool) -> SlotId {
        self.layout.add(Slot {
            name: format!("{}{name}", self.prefix),
            shape,
            is_hidden,
            scale: self.scale,
            mean,
            spread,
        })
    }

    /// A matrix that starts at zero.
    pub fn zeros(&mut self, name: &str, shape: [usize; 2]) -> SlotId {
        self.slot(name, shape, [0.0, 0.0], false)
    }

    /// A row that starts at one.
    pub fn ones(&mut self, name: &str, width: usize) -> SlotId {
        self.slot(name, [1, width], [1.0, 0.0], false)
    }

    fn weight(&mut self, name: &str, shape: [usize; 2], spread: f32, is_hidden: bool) -> Dense {
        let weight = self.slot(&format!("{name}.weight"), shape, [0.0, spread], is_hidden);
        Dense { weight, bias: None, activation: Activation::Identity, exact: false }
    }

    /// A linear map without a bias.
    pub fn projection(&mut self, name: &str, inputs: usize, outputs: usize) -> Dense {
        self.weight(name, [inputs, outputs], (inputs as f32).sqrt().recip(), inputs.min(outputs) >= 16)
    }

    /// A linear map with a bias.
    pub fn dense(&mut self, name: &str, inputs: usize, outputs: usize) -> Dense {
        let dense = self.projection(name, inputs, outputs);
        Dense { bias: Some(self.zeros(&format!("{name}.bias"), [1, outputs])), ..dense }
    }

    /// A linear map of a few numbers, in full precision. Its bias starts at random, so that what follows bends at
    /// many different values of them.
    pub fn offset(&mut self, name: &str, inputs: usize, outputs: usize) -> Dense {
        let dense = self.projection(name, inputs, outputs).exact();
        Dense { bias: Some(self.slot(&format!("{name}.bias"), [1, outputs], [0.0, 1.5], false)), ..dense }
    }

    /// Dense layers of these `widths`, with `activation` between them.
    pub fn mlp(&mut self, name: &str, widths: &[usize], activation: Activation) -> Mlp {
        let mut layer =
            |index: usize| self.dense(&format!("{name}.{index}"), widths[index], widths[index + 1]);
        let first = Mlp::new(layer(0), activation);
        (1..widths.len() - 1).fold(first, |mlp, index| mlp.then(layer(index)))
    }

    /// A sum of learned rows, weighted by features of which few are large.
    pub fn embedding(&mut self, name: &str, features: usize, outputs: usize) -> Dense {
        self.weight(name, [features, outputs], 0.5, false)
    }

    /// A linear map without a bias, which starts at zero.
    pub fn silent(&mut self, name: &str, inputs: usize, outputs: usize) -> Dense {
        self.weight(name, [inputs, outputs], 0.0, false)
    }

    /// The same with a bias.
    pub fn head(&mut self, name: &str, inputs: usize, outputs: usize) -> Dense {
        let dense = self.silent(name, inputs, outputs);
        Dense { bias: Some(self.zeros(&format!("{name}.bias"), [1, outputs])), ..dense }
    }

    pub fn norm(&mut self, name: &str, width: usize) -> Norm {
        let gain = self.ones(&format!("{name}.gain"), width);
        Norm { gain, bias: self.zeros(&format!("{name}.bias"), [1, width]) }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Dense {
    pub weight: SlotId,
    bias: Option<SlotId>,
    activation: Activation,
    exact: bool,
}

impl Dense {
    pub fn activated(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Keeps `f32` products, for inputs whose fine detail matters.
    pub fn exact(self) -> Self {
        Self { exact: true, ..self }
    }

    /// The weight and the bias, for an operation that applies them itself.
    pub fn tensors(&self, weights: &Weights) -> [Matrix; 2] {
        [self.weight, self.bias.expect("the layer has a bias")].map(|slot| weights.get(slot))
    }

    fn apply(&self, weights: &Weights, x: Matrix, residual: Option<Matrix>) -> Matrix {
        let weight = weights.get(self.weight);
        weights.tally(x.dims()[0] * weight.dims().iter().product::<usize>());
        let linear = Linear {
            weight,
            bias: self.bias.map(|bias| weights.get(bias)),
            activation: self.activation,
            precision: if self.exact { Precision::F32 } else { weights.precision },
            cache: Some(weights.cache(self.weight)),
        };
        linear.apply(x, residual)
    }

    /// `[m, inputs]` to `[m, outputs]`.
    pub fn of(&self, weights: &Weights, x: Matrix) -> Matrix {
        self.apply(weights, x, None)
    }

    /// `residual` `[m, outputs]` plus the layer of `x`.
    pub fn onto(&self, weights: &Weights, x: Matrix, residual: Matrix) -> Matrix {
        self.apply(weights, x, Some(residual))
    }
}

/// Dense layers with an activation between them.
#[derive(Clone, Debug)]
pub(crate) struct Mlp {
    hidden: Vec<Dense>,
    last: Dense,
    activation: Activation,
}

impl Mlp {
    /// One layer, to which others will be added.
    pub fn new(first: Dense, activation: Activation) -> Self {
        Self { hidden: Vec::new(), last: first, activation }
    }

    pub fn then(mut self, layer: Dense) -> Self {
        self.hidden.push(self.last.activated(self.activation));
        Self { last: layer, ..self }
    }

    /// With the activation after the last layer too.
    pub fn activated(self) -> Self {
        Self { last: self.last.activated(self.activation), ..self }
    }

    fn apply(&self, weights: &Weights, x: Matrix, residual: Option<Matrix>) -> Matrix {
        self.last.apply(weights, self.hidden.iter().fold(x, |x, layer| layer.of(weights, x)), residual)
    }

    pub fn of(&self, weights: &Weights, x: Matrix) -> Matrix {
        self.apply(weights, x, None)
    }

    pub fn onto(&self, weights: &Weights, x: Matrix, residual: Matrix) -> Matrix {
        self.apply(weights, x, Some(residual))
    }
}

/// A fixed code of one number: its sines and cosines at geometrically spaced frequencies.
#[derive(Clone, Debug)]
pub(crate) struct Sinusoids {
    /// Both `[1, width]`.
    frequencies: Matrix,
    phases: Matrix,
}

impl Sinusoids {
    pub fn new(width: usize, [lowest, highest]: [f32; 2], device: &Device) -> Self {
        let frequency =
            |column: usize| lowest * (highest / lowest).powf((column / 2) as f32 / (width / 2 - 1) as f32);
        let phase = |column: usize| (column % 2) as f32 * std::f32::consts::FRAC_PI_2;
        let row = |value: &dyn Fn(usize) -> f32| matrix((0..width).map(value).collect(), width, device);
        Self { frequencies: row(&frequency), phases: row(&phase) }
    }

    /// `[m, 1]` to `[m, width]`.
    pub fn of(&self, numbers: Matrix) -> Matrix {
        (numbers * self.frequencies.clone() + self.phases.clone()).sin()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Norm {
    gain: SlotId,
    bias: SlotId,
}

impl Norm {
    /// `[m, width]` to the same.
    pub fn of(&self, weights: &Weights, x: Matrix) -> Matrix {
        layer_norm(x, weights.get(self.gain), weights.get(self.bias))
    }
}
