//! The flagship: attention over atoms, biased by narrow pair features, which moves the atoms in every layer.
//!
//! It is equivariant under rotation and translation. Signed volumes at tetrahedral centres break reflection.

use super::{check_size, is_width};
use crate::graph::ATOM_WORDS;
use crate::layers::{Builder, Dense, Norm};
use crate::weights::SlotId;
use crate::{GraphBatch, Input, Layout, Network, Prediction, Weights};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use ssd_dynamics::ConfigError;
use ssd_kernels::{
    Activation, HEADS, Matrix, Packing, RADIAL_FUNCTIONS, WIDTH_STEP, handedness, matrix, move_along_pairs,
    pair_attention, pair_features, push_centres, radial_basis, unpack_bits,
};

/// The time code is cos(πk√t) for k below this.
const TIME_FREQUENCIES: usize = 16;

/// The size of the flagship, or of SSD-Flow's network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FlagshipConfig {
    /// W, the width of an atom.
    pub width: usize,
    /// P, the width of a pair.
    pub pair_width: usize,
    /// The number of layers.
    pub layers: usize,
    /// The MLP's hidden width over W.
    pub mlp_ratio: usize,
}

impl Default for FlagshipConfig {
    fn default() -> Self {
        Self { width: 128, pair_width: 32, layers: 6, mlp_ratio: 3 }
    }
}

impl FlagshipConfig {
    /// Checks the limits.
    pub fn validate(&self) -> Result<(), ConfigError> {
        check_size(self.width, self.layers)?;
        ConfigError::unless([
            (is_width(self.pair_width, 256), "network.pair_width must be a multiple of 32, up to 256"),
            ((1..=8).contains(&self.mlp_ratio), "network.mlp_ratio must be 1 to 8"),
        ])
    }

    pub(crate) fn cost(&self, atoms: usize) -> usize {
        atoms * (atoms * self.pair_width + 5 * self.width) / WIDTH_STEP
    }
}

/// A learned map of cos(πk√t).
pub(super) struct TimeCode {
    /// `[1, 16]`.
    frequencies: Matrix,
    map: Dense,
}

impl TimeCode {
    pub fn new(add: &mut Builder, width: usize, device: &Device) -> Self {
        let frequencies = (0..TIME_FREQUENCIES).map(|k| k as f32 * std::f32::consts::PI).collect();
        let map = add.embedding("time", TIME_FREQUENCIES, width).exact();
        Self { frequencies: matrix(frequencies, TIME_FREQUENCIES, device), map }
    }

    /// `atoms` `[A, W]` plus the code of `t`.
    pub fn onto(&self, w: &Weights, t: Matrix, atoms: Matrix) -> Matrix {
        // The higher frequencies are damped, so that the code starts smooth in t and no larger than the atoms'.
        let code = (t.sqrt() * self.frequencies.clone()).cos() / (self.frequencies.clone() * 0.2 + 1.0);
        self.map.onto(w, code.expand([atoms.dims()[0], TIME_FREQUENCIES]), atoms)
    }
}

pub(super) struct Flagship {
    config: FlagshipConfig,
    layout: Layout,
    atoms: Dense,
    pairs: Dense,
    time: TimeCode,
    layers: Vec<Layer>,
}

impl Flagship {
    pub fn new(config: &FlagshipConfig, device: &Device) -> Self {
        let mut layout = Layout::default();
        let mut add = Builder::new(&mut layout, String::new());
        Self {
            config: config.clone(),
            atoms: add.embedding("atoms", 32 * ATOM_WORDS, config.width),
            pairs: add.scaled(3.0).embedding("pairs", 32, config.pair_width),
            time: TimeCode::new(&mut add, config.width, device),
            layers: (0..config.layers)
                .map(|index| Layer::new(add.within(&format!("layers.{index}")), config, true))
                .collect(),
            layout,
        }
    }
}

impl Network for Flagship {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn embed(&self, w: &Weights, graphs: &GraphBatch) -> Vec<Matrix> {
        let atoms = self.atoms.of(w, unpack_bits(graphs.atom_codes.clone(), ATOM_WORDS));
        vec![atoms, self.pairs.of(w, unpack_bits(graphs.pair_codes.clone(), 1))]
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, embedding: &[Matrix], input: &Input) -> Prediction {
        let start =
            (self.time.onto(w, input.t.clone(), embedding[0].clone()), embedding[1].clone(), input.x.clone());
        let (_, _, y) = self
            .layers
            .iter()
            .fold(start, |(atoms, pairs, y), layer| layer.of(w, atoms, pairs, y, &graphs.packing));
        Prediction::of(y - input.x.clone())
    }

    fn cost(&self, atoms: usize) -> usize {
        self.config.cost(atoms)
    }
}

/// Attention, then a move of the atoms. Only a layer that is told the stereochemistry has `hand` and `push`.
pub(super) struct Layer {
    hand: Option<Dense>,
    attention_norm: Norm,
    radial: Dense,
    ends: Dense,
    qkv: Dense,
    logit_bias: SlotId,
    attended: Dense,
    mlp_norm: Norm,
    mlp_in: Dense,
    mlp_out: Dense,
    messages: Dense,
    shift_norm: Norm,
    shift_ends: Dense,
    shift_weight: SlotId,
    push: Option<Dense>,
}

impl Layer {
    pub fn new(mut add: Builder, config: &FlagshipConfig, stereo: bool) -> Self {
        let (w, p, hidden) = (config.width, config.pair_width, config.width * config.mlp_ratio);
        // The scales let a pair's own distance outweigh its atoms' terms, and damp the moves, which sum over all pairs.
        Self {
            hand: stereo.then(|| add.embedding("hand", 1, w)),
            attention_norm: add.norm("attention_norm", w),
            radial: add.scaled(8.0).projection("radial", RADIAL_FUNCTIONS, p).exact(),
            ends: add.scaled(0.3).dense("ends", w, 2 * p),
            qkv: add.dense("qkv", w, 3 * w),
            logit_bias: add.projection("logit_bias", p, HEADS).weight,
            attended: add.dense("attended", w + p, w),
            mlp_norm: add.norm("mlp_norm", w),
            mlp_in: add.dense("mlp_in", w, hidden).activated(Activation::Silu),
            mlp_out: add.dense("mlp_out", hidden, w),
            messages: add.projection("messages", p, p),
            shift_norm: add.norm("shift_norm", w),
            shift_ends: add.scaled(0.3).dense("shift_ends", w, 2 * p),
            shift_weight: add.scaled(0.3).zeros("shift_weight", [1, p]),
            push: stereo.then(|| add.scaled(0.3).head("push", w, 1)),
        }
    }

    /// The new `atoms` `[A, W]`, `pairs` `[E, P]` and coordinates `y` `[A, 3]`.
    pub fn of(
        &self,
        w: &Weights,
        atoms: Matrix,
        pairs: Matrix,
        y: Matrix,
        packing: &Packing,
    ) -> (Matrix, Matrix, Matrix) {
        // Attention's own products, and the logits' bias and the strengths of the moves.
        w.tally(packing.pairs() * (2 * atoms.dims()[1] + (HEADS + 2) * pairs.dims()[1]));
        let (atoms, pairs) = self.attend(w, atoms, pairs, y.clone(), packing);
        let y = self.shift(w, atoms.clone(), pairs.clone(), y, packing);
        (atoms, pairs, y)
    }

    fn attend(
        &self,
        w: &Weights,
        atoms: Matrix,
        pairs: Matrix,
        y: Matrix,
        packing: &Packing,
    ) -> (Matrix, Matrix) {
        let atoms =
            self.hand.iter().fold(atoms, |atoms, hand| hand.onto(w, handedness(y.clone(), packing), atoms));
        let normed = self.attention_norm.of(w, atoms.clone());
        let (ends, qkv) = (self.ends.of(w, normed.clone()), self.qkv.of(w, normed));
        let features =
            pair_features(Some(pairs.clone()), self.radial.of(w, radial_basis(y, packing)), ends, packing);
        let attended = pair_attention(qkv, features.clone(), w.get(self.logit_bias), packing);
        let pairs = self.messages.onto(w, features, pairs);
        let atoms = self.attended.onto(w, attended, atoms);
        let hidden = self.mlp_in.of(w, self.mlp_norm.of(w, atoms.clone()));
        (self.mlp_out.onto(w, hidden, atoms), pairs)
    }

    fn shift(&self, w: &Weights, atoms: Matrix, pairs: Matrix, y: Matrix, packing: &Packing) -> Matrix {
        let normed = self.shift_norm.of(w, atoms);
        let y = move_along_pairs(
            y,
            pairs,
            self.shift_ends.of(w, normed.clone()),
            w.get(self.shift_weight),
            packing,
        );
        self.push.iter().fold(y, |y, push| push_centres(y, push.of(w, normed.clone()), packing))
    }
}
