//! SSD-Flow's network: the flagship's attention and coordinate updates, with pooling over each atom's bonded subgraph.
//!
//! It is equivariant under rotation, translation and reflection.

use super::FlagshipConfig;
use super::flagship::{Layer, TimeCode};
use crate::layers::{Builder, Dense, Mlp, Norm};
use crate::network::{BOND_CLASSES, CHARGE_CLASSES};
use crate::weights::SlotId;
use crate::{Error, Graph, GraphBatch, Guess, Input, Layout, Network, Prediction, Weights};
use burn::tensor::Device;
use ssd_chemistry::Molecule;
use ssd_kernels::Activation::Silu;
use ssd_kernels::{
    Compute, Matrix, RADIAL_FUNCTIONS, WIDTH_STEP, average_values, pair_features, radial_basis, symmetrise,
};

/// A pair's noisy class in both directions, and its last predicted one.
const PAIR_INPUTS: usize = 2 * BOND_CLASSES;
/// What an atom shows to its neighbours.
const POOLED: usize = 2 * WIDTH_STEP;

/// Sums, where attention averages, so that an atom can count its bonds.
struct Pooling {
    norm: Norm,
    shown: Dense,
    pooled: Dense,
}

pub(super) struct ShellFlow {
    config: FlagshipConfig,
    layout: Layout,
    time: TimeCode,
    atoms: Dense,
    pairs: Dense,
    previous_radial: Dense,
    previous_ends: Dense,
    /// A row for each kind of bond among a pair's inputs.
    subgraph: SlotId,
    layers: Vec<(Pooling, Layer)>,
    norm: Norm,
    elements: Mlp,
    charges: Dense,
    bond_radial: Dense,
    bond_ends: Dense,
    bonds: Dense,
}

impl ShellFlow {
    pub fn new(config: &FlagshipConfig, elements: usize, device: &Device) -> Self {
        let (mut layout, w, p) = (Layout::default(), config.width, config.pair_width);
        let mut add = Builder::new(&mut layout, String::new());
        let layer = |mut add: Builder| {
            let (norm, shown) = (add.norm("pool_norm", w), add.dense("shown", w, POOLED));
            (
                Pooling { norm, shown, pooled: add.projection("pooled", POOLED, w) },
                Layer::new(add, config, false),
            )
        };
        Self {
            config: config.clone(),
            time: TimeCode::new(&mut add, w, device),
            atoms: add.scaled(2.0).embedding("atoms", 2 * elements + 1, w),
            pairs: add.scaled(3.0).embedding("pairs", PAIR_INPUTS, p),
            previous_radial: add.scaled(4.0).projection("previous_radial", RADIAL_FUNCTIONS, p),
            previous_ends: add.scaled(0.3).dense("previous_ends", w, 2 * p),
            subgraph: add.embedding("subgraph", PAIR_INPUTS - 2, WIDTH_STEP).weight,
            layers: (0..config.layers).map(|index| layer(add.within(&format!("layers.{index}")))).collect(),
            norm: add.norm("norm", w),
            elements: add.mlp("elements", &[w, w, elements], Silu),
            charges: add.head("charges", w, CHARGE_CLASSES),
            bond_radial: add.scaled(8.0).projection("bond_radial", RADIAL_FUNCTIONS, p),
            bond_ends: add.dense("bond_ends", w, 2 * p),
            bonds: add.head("bonds", p, BOND_CLASSES),
            layout,
        }
    }

    /// The pooling weights of each pair input, `[10, 32]`. A pair without a bond has none.
    fn bonded_rows(&self, w: &Weights) -> Matrix {
        let rows = w.get(self.subgraph).chunk(2, 0);
        let none = Matrix::zeros([1, WIDTH_STEP], &rows[0].device());
        Matrix::cat(rows.into_iter().flat_map(|rows| [none.clone(), rows]).collect(), 0)
    }
}

impl Network for ShellFlow {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn describe(&self, molecule: &Molecule) -> Result<Graph, Error> {
        Graph::supports(molecule).map(|()| Graph::blank(molecule.atoms.len()))
    }

    /// Adds the logarithm of each atom's molecule's size, which attention cannot see.
    fn pack(&self, graphs: &[&Graph], compute: &Compute) -> GraphBatch {
        let mut batch = GraphBatch::new(graphs, compute);
        let sizes = graphs
            .iter()
            .flat_map(|graph| std::iter::repeat_n([(graph.size() as f32 / 20.0).ln()], graph.size()));
        batch.values.push(batch.per_atom(sizes));
        batch
    }

    fn embed(&self, _: &Weights, _: &GraphBatch) -> Vec<Matrix> {
        Vec::new()
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, _: &[Matrix], input: &Input) -> Prediction {
        let (packing, (Guess { x, elements, bonds }, previous)) =
            (&graphs.packing, input.state_and_previous());
        let atoms =
            self.atoms.of(w, Matrix::cat(vec![elements, previous.elements, graphs.values[0].clone()], 1));
        let mut atoms = self.time.onto(w, input.t.clone(), atoms);
        let classes = Matrix::cat(vec![symmetrise(bonds, packing) * 0.5, previous.bonds], 1);
        let radial = self.previous_radial.of(w, radial_basis(previous.x, packing));
        let mut pairs = pair_features(
            Some(self.pairs.of(w, classes.clone())),
            radial,
            self.previous_ends.of(w, atoms.clone()),
            packing,
        );
        let subgraph = w.product(classes, self.bonded_rows(w));

        let mut y = x.clone();
        for (Pooling { norm, shown, pooled }, layer) in &self.layers {
            w.tally(packing.pairs() * POOLED);
            let shown = shown.of(w, norm.of(w, atoms.clone()));
            atoms = pooled.onto(w, average_values(subgraph.clone(), shown, packing), atoms);
            (atoms, pairs, y) = layer.of(w, atoms, pairs, y, packing);
        }
        let (atoms, radial) =
            (self.norm.of(w, atoms), self.bond_radial.of(w, radial_basis(y.clone(), packing)));
        let hidden = pair_features(Some(pairs), radial, self.bond_ends.of(w, atoms.clone()), packing);
        Prediction {
            atoms: Some(self.elements.of(w, atoms.clone())),
            charges: Some(self.charges.of(w, atoms)),
            bonds: Some(symmetrise(self.bonds.of(w, hidden), packing)),
            ..Prediction::of(y - x)
        }
    }

    fn cost(&self, atoms: usize) -> usize {
        self.config.cost(atoms)
    }
}
