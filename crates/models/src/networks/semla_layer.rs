//! The two halves of a Semla layer, on scalars `[A, W]` and vectors `[3A, C]`.

use super::SemlaConfig;
use crate::Weights;
use crate::layers::{Builder, Dense, Mlp, Norm};
use crate::weights::SlotId;
use ssd_kernels::Activation::Silu;
use ssd_kernels::{
    Matrix, Packing, average_directions, average_values, channel_lengths, channel_products, pair_features,
    partner_weights, vector_norm,
};

#[derive(Clone)]
pub(super) struct Atoms {
    pub scalars: Matrix,
    pub vectors: Matrix,
}

/// The norms of both kinds of feature.
pub(super) struct Norms(Norm, SlotId);

impl Norms {
    pub fn new(add: &mut Builder, config: &SemlaConfig) -> Self {
        Self(add.norm("norm", config.width), add.ones("vector_gain", config.channels))
    }

    pub fn of(&self, w: &Weights, atoms: &Atoms, packing: &Packing) -> Atoms {
        let vectors = vector_norm(atoms.vectors.clone(), w.get(self.1), true, packing);
        Atoms { scalars: self.0.of(w, atoms.scalars.clone()), vectors }
    }
}

pub(super) struct FeedForward {
    norms: Norms,
    mlp: Mlp,
    spread: SlotId,
    gates: Mlp,
    mix: Dense,
}

impl FeedForward {
    pub fn new(mut add: Builder, config: &SemlaConfig) -> Self {
        let (w, c) = (config.width, config.channels);
        Self {
            norms: Norms::new(&mut add, config),
            mlp: add.mlp("mlp", &[w + c, 4 * w, w], Silu),
            // Its columns are summed, so each moves less.
            spread: add.scaled(0.1).embedding("spread", c, 2 * c).weight,
            gates: add.mlp("gates", &[w, 2 * c, 2 * c], Silu),
            mix: add.projection("mix", 2 * c, c),
        }
    }

    /// The layer's output, plus `atoms` if it is `residual`.
    pub fn of(&self, w: &Weights, atoms: Atoms, residual: bool, packing: &Packing) -> Atoms {
        let Atoms { scalars, vectors } = self.norms.of(w, &atoms, packing);
        let ([rows, channels], count) = (vectors.dims(), packing.atoms());
        // An atom's 2C gated copies of one vector, mixed, are that vector times the mixed gates.
        let vector = w.product(vectors.clone(), w.get(self.spread).sum_dim(1)).reshape([count, 3, 1]);
        let gates = self.mix.of(w, self.gates.of(w, scalars.clone())).reshape([count, 1, channels]);
        let (gained, both) = (
            (vector * gates).reshape([rows, channels]),
            Matrix::cat(vec![scalars, channel_lengths(vectors)], 1),
        );
        match residual {
            true => Atoms { scalars: self.mlp.onto(w, both, atoms.scalars), vectors: atoms.vectors + gained },
            false => Atoms { scalars: self.mlp.of(w, both), vectors: gained },
        }
    }
}

/// Latent messages between all atoms, and the attention that they weight.
pub(super) struct Attention {
    message_norms: (Norm, SlotId),
    latent: Dense,
    ends: Dense,
    products: Dense,
    edges_in: Option<Dense>,
    scalar_logits: Dense,
    vector_logits: Dense,
    edges_out: Option<Dense>,
    norms: Norms,
    values: Dense,
    scalars_out: Dense,
    directions: Dense,
    vectors_out: Dense,
}

impl Attention {
    /// The first layer reads the edges, and the last one writes them.
    pub fn new(mut add: Builder, config: &SemlaConfig, [reads, writes]: [bool; 2]) -> Self {
        let &SemlaConfig { width, channels, heads, latent_width, pair_width, .. } = config;
        let outputs = heads + channels + if writes { pair_width } else { 0 };
        let hidden = if reads || writes { outputs } else { latent_width };
        Self {
            message_norms: (add.norm("message_norm", width), add.ones("message_gain", channels)),
            latent: add.dense("latent", width, latent_width),
            ends: add.projection("ends", latent_width, 2 * hidden),
            products: add.dense("products", channels, hidden),
            edges_in: reads.then(|| add.scaled(2.0).projection("edges_in", pair_width, hidden)),
            scalar_logits: add.scaled(2.0).dense("scalar_logits", hidden, heads),
            vector_logits: add.scaled(2.0).dense("vector_logits", hidden, channels),
            edges_out: writes.then(|| add.dense("edges_out", hidden, pair_width)),
            norms: Norms::new(&mut add, config),
            values: add.dense("values", width, width),
            scalars_out: add.dense("scalars_out", width, width),
            directions: add.projection("directions", channels, channels).exact(),
            vectors_out: add.projection("vectors_out", channels, channels),
        }
    }

    /// The new atoms, and the edges `[E, P]`, which most layers pass on unread.
    pub fn of(&self, w: &Weights, atoms: Atoms, edges: Matrix, packing: &Packing) -> (Atoms, Matrix) {
        let ends = self.ends.of(w, self.latent.of(w, self.message_norms.0.of(w, atoms.scalars.clone())));
        let centred = vector_norm(atoms.vectors.clone(), w.get(self.message_norms.1), false, packing);
        let products = self.products.of(w, channel_products(centred, packing));
        let ordered = self.edges_in.as_ref().map(|layer| layer.of(w, edges.clone()));
        let hidden = pair_features(ordered, products, ends, packing);
        let weights = |logits: &Dense| partner_weights(logits.of(w, hidden.clone()), packing);

        let normed = self.norms.of(w, &atoms, packing);
        let scalars =
            average_values(weights(&self.scalar_logits), self.values.of(w, normed.scalars), packing);
        let vectors =
            average_directions(weights(&self.vector_logits), self.directions.of(w, normed.vectors), packing);
        let atoms = Atoms {
            scalars: self.scalars_out.onto(w, scalars, atoms.scalars),
            vectors: self.vectors_out.onto(w, vectors, atoms.vectors),
        };
        (atoms, self.edges_out.as_ref().map_or(edges, |layer| layer.of(w, hidden)))
    }
}
