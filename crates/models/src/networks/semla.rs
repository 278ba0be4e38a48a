//! Semla (Irwin et al. 2025): scalars and vector channels for each atom, under attention from narrow latent messages.
//!
//! It predicts the clean molecule, and is equivariant under rotation and reflection of a centred input.

use super::semla_layer::{Atoms, Attention, FeedForward, Norms};
use super::{check_size, is_width};
use crate::layers::{Builder, Dense, Mlp, Norm};
use crate::network::{BOND_CLASSES, CHARGE_CLASSES};
use crate::{Error, Graph, GraphBatch, Guess, Input, Layout, Network, Prediction, Weights};
use serde::{Deserialize, Serialize};
use ssd_chemistry::Molecule;
use ssd_dynamics::ConfigError;
use ssd_kernels::Activation::Silu;
use ssd_kernels::{Matrix, Packing, pair_features, squared_distances, symmetrise};

/// The atom counts that have an embedding of their own, and its width.
const SIZES: [usize; 2] = [256, 64];

/// The size of Semla.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SemlaConfig {
    /// W, the scalars of an atom.
    pub width: usize,
    /// C, the vectors of an atom.
    pub channels: usize,
    /// The heads that average scalars.
    pub heads: usize,
    /// The width of a message.
    pub latent_width: usize,
    /// P, the width of an edge.
    pub pair_width: usize,
    /// The number of layers.
    pub layers: usize,
    /// Coordinates are divided by this many ångström.
    pub unit: f32,
}

impl Default for SemlaConfig {
    fn default() -> Self {
        Self {
            width: 128,
            channels: 32,
            heads: 32,
            latent_width: 64,
            pair_width: 32,
            layers: 6,
            unit: 1.7233,
        }
    }
}

impl SemlaConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_size(self.width, self.layers)?;
        ConfigError::unless([
            (
                [self.channels, self.heads, self.latent_width, self.pair_width]
                    .iter()
                    .all(|&width| is_width(width, 256)),
                "network.channels, .heads, .latent_width and .pair_width must be multiples of 32, up to 256",
            ),
            (self.width.is_multiple_of(self.heads), "network.width must be a multiple of network.heads"),
            (self.unit > 0.0 && self.unit.is_finite(), "network.unit must be above 0"),
        ])
    }
}

/// From the last layer's edges and the predicted atoms to the bonds' logits.
struct BondHead {
    atom_norm: Norm,
    edge_norm: Norm,
    latent: Dense,
    ends: Dense,
    distance: Dense,
    product: Dense,
    edges: Dense,
    refined: Dense,
    norm: Norm,
    logits: Mlp,
}

impl BondHead {
    fn new(mut add: Builder, &SemlaConfig { width, pair_width: p, .. }: &SemlaConfig) -> Self {
        Self {
            atom_norm: add.norm("atom_norm", width),
            edge_norm: add.norm("edge_norm", p),
            latent: add.dense("latent", width, p),
            ends: add.projection("ends", p, 2 * p),
            distance: add.scaled(2.0).offset("distance", 1, p),
            product: add.scaled(0.3).projection("product", 1, p),
            edges: add.projection("edges", p, p),
            refined: add.dense("refined", p, p),
            norm: add.norm("norm", p),
            logits: add.mlp("logits", &[p, p, BOND_CLASSES], Silu),
        }
    }

    fn of(&self, w: &Weights, scalars: Matrix, x: Matrix, edges: Matrix, packing: &Packing) -> Matrix {
        // x_i·x_j = (‖x_i‖² + ‖x_j‖² − d²)/2, so its layer splits into terms of the atoms and of the distance.
        let (squares, halves) =
            (squared_distances(x.clone(), packing), self.product.of(w, (x.clone() * x).sum_dim(1) * 0.5));
        let unordered = self.product.onto(w, squares.clone() * -0.5, self.distance.of(w, squares));
        let latent = self.latent.of(w, self.atom_norm.of(w, scalars));
        let ends = self.ends.onto(w, latent, Matrix::cat(vec![halves.clone(), halves], 1));
        let hidden =
            pair_features(Some(self.edges.of(w, self.edge_norm.of(w, edges))), unordered, ends, packing);
        self.logits.of(w, symmetrise(self.norm.of(w, self.refined.of(w, hidden)), packing))
    }
}

pub(super) struct Semla {
    config: SemlaConfig,
    layout: Layout,
    sizes: Dense,
    scalars: Mlp,
    vectors: Dense,
    edges: Mlp,
    layers: Vec<(FeedForward, Attention)>,
    last: FeedForward,
    norms: Norms,
    position: Dense,
    elements: Mlp,
    charges: Mlp,
    bonds: BondHead,
}

impl Semla {
    pub fn new(config: &SemlaConfig, elements: usize) -> Self {
        let (mut layout, &SemlaConfig { width: w, channels, pair_width: p, layers, .. }) =
            (Layout::default(), config);
        let mut add = Builder::new(&mut layout, String::new());
        let layer = |mut add: Builder, index: usize| {
            let feed_forward = FeedForward::new(add.within("feed_forward"), config);
            (feed_forward, Attention::new(add.within("attention"), config, [index == 0, index + 1 == layers]))
        };
        Self {
            config: config.clone(),
            sizes: add.embedding("sizes", SIZES[0], SIZES[1]),
            scalars: add.scaled(2.0).mlp("scalars", &[1 + 2 * elements + SIZES[1], w, w], Silu),
            vectors: add.projection("vectors", 2, channels),
            edges: add.scaled(3.0).mlp("edges", &[2 * BOND_CLASSES, p, p], Silu),
            layers: (0..layers).map(|index| layer(add.within(&format!("layers.{index}")), index)).collect(),
            last: FeedForward::new(add.within("last"), config),
            norms: Norms::new(&mut add, config),
            position: add.projection("position", channels, 1).exact(),
            elements: add.mlp("elements", &[w, w, elements], Silu),
            charges: add.mlp("charges", &[w, w, CHARGE_CLASSES], Silu),
            bonds: BondHead::new(add.within("bonds"), config),
            layout,
        }
    }
}

impl Network for Semla {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn describe(&self, molecule: &Molecule) -> Result<Graph, Error> {
        Graph::supports(molecule).map(|()| Graph::blank(molecule.atoms.len()))
    }

    fn pack(&self, graphs: &[&Graph], compute: &ssd_kernels::Compute) -> GraphBatch {
        let mut batch = GraphBatch::new(graphs, compute);
        let one_hot = |size: usize| {
            std::array::from_fn::<_, { SIZES[0] }, _>(|row| f32::from(row == size.min(SIZES[0] - 1)))
        };
        batch.values.push(batch.per_atom(
            graphs.iter().flat_map(|graph| std::iter::repeat_n(one_hot(graph.size()), graph.size())),
        ));
        batch
    }

    fn embed(&self, w: &Weights, graphs: &GraphBatch) -> Vec<Matrix> {
        vec![self.sizes.of(w, graphs.values[0].clone())]
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, embedding: &[Matrix], input: &Input) -> Prediction {
        let (packing, unit) = (&graphs.packing, self.config.unit);
        let (Guess { x, elements, bonds }, previous) = input.state_and_previous();
        let time = input.t.clone().expand([packing.atoms(), 1]);
        let positions = [x.clone(), previous.x].map(|x| (x / unit).reshape([-1, 1]));
        let mut atoms = Atoms {
            scalars: self
                .scalars
                .of(w, Matrix::cat(vec![time, elements, previous.elements, embedding[0].clone()], 1)),
            vectors: self.vectors.of(w, Matrix::cat(positions.into(), 1)),
        };
        let mut edges = self.edges.of(w, Matrix::cat(vec![bonds, previous.bonds], 1));
        for (feed_forward, attention) in &self.layers {
            (atoms, edges) = attention.of(w, feed_forward.of(w, atoms, true, packing), edges, packing);
        }
        let atoms = self.last.of(w, atoms, false, packing);
        let Atoms { scalars, vectors } = self.norms.of(w, &atoms, packing);
        let clean = self.position.of(w, vectors).reshape([-1, 3]);
        Prediction {
            atoms: Some(self.elements.of(w, scalars.clone())),
            charges: Some(self.charges.of(w, scalars)),
            bonds: Some(self.bonds.of(w, atoms.scalars, clean.clone(), edges, packing)),
            ..Prediction::of(clean * unit - x)
        }
    }

    fn cost(&self, atoms: usize) -> usize {
        atoms * (atoms * self.config.latent_width + 5 * self.config.width) / 32
    }
}
