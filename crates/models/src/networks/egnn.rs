//! EDM's EGNN (Hoogeboom et al. 2022): messages between all atoms, which update the features and then the coordinates.
//!
//! It is equivariant under rotation, translation and reflection.

use crate::layers::{Builder, Dense, Mlp};
use crate::weights::SlotId;
use crate::{Error, Graph, GraphBatch, Input, Layout, Network, Prediction, Weights};
use serde::{Deserialize, Serialize};
use ssd_chemistry::Molecule;
use ssd_kernels::Activation::Silu;
use ssd_kernels::{Matrix, Packing, PairMlp, Readout, blend, squared_distances, steer};

/// The most that one partner moves an atom in one block, in ångström.
const REACH: f32 = 15.0;

/// The size of the EGNN.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EgnnConfig {
    /// W, the width of atoms and messages.
    pub width: usize,
    /// The number of blocks.
    pub layers: usize,
}

impl Default for EgnnConfig {
    fn default() -> Self {
        Self { width: 96, layers: 6 }
    }
}

/// SiLU(MLP([h_i, h_j, a_ij])). Its first layer is split, so that each atom's part is computed once.
struct PairLayers {
    ends: Dense,
    distances: Dense,
    second: Dense,
}

impl PairLayers {
    fn new(mut add: Builder, width: usize) -> Self {
        Self {
            ends: add.scaled(0.7).projection("ends", width, 2 * width),
            distances: add.scaled(0.3).offset("distances", 2, width),
            second: add.dense("second", width, width),
        }
    }

    /// The MLP on `atoms` `[A, W]` and `squares` `[T, 2]`.
    fn of(&self, w: &Weights, atoms: Matrix, squares: Matrix, packing: &Packing) -> PairMlp {
        let width = atoms.dims()[1];
        w.tally((packing.pairs() * (width + 1) + 2 * packing.unordered_pairs()) * width);
        let (first, second, cache) =
            (self.distances.tensors(w), self.second.tensors(w), w.cache(self.second.weight));
        PairMlp { ends: self.ends.of(w, atoms), squares, first, second, precision: w.precision, cache }
    }
}

struct Block {
    messages: PairLayers,
    gate: [SlotId; 2],
    update: Mlp,
    moves: PairLayers,
    strength: Dense,
}

pub(super) struct Egnn {
    width: usize,
    layout: Layout,
    input: Dense,
    blocks: Vec<Block>,
    output: Dense,
}

impl Egnn {
    pub fn new(&EgnnConfig { width, layers }: &EgnnConfig, elements: usize) -> Self {
        let mut layout = Layout::default();
        let mut add = Builder::new(&mut layout, String::new());
        let block = |mut add: Builder| Block {
            messages: PairLayers::new(add.within("messages"), width),
            gate: [add.zeros("gate.weight", [1, width]), add.zeros("gate.bias", [1, 1])],
            update: add.scaled(0.5).mlp("update", &[2 * width, width, width], Silu),
            moves: PairLayers::new(add.within("moves"), width),
            strength: add.scaled(0.02).silent("strength", width, 1),
        };
        Self {
            width,
            input: add.scaled(3.0).offset("input", elements + 2, width),
            blocks: (0..layers).map(|index| block(add.within(&format!("layers.{index}")))).collect(),
            output: add.scaled(0.3).head("output", width, elements + 1).exact(),
            layout,
        }
    }
}

impl Network for Egnn {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn describe(&self, molecule: &Molecule) -> Result<Graph, Error> {
        Graph::supports(molecule).map(|()| Graph::blank(molecule.atoms.len()))
    }

    fn embed(&self, _: &Weights, _: &GraphBatch) -> Vec<Matrix> {
        Vec::new()
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, _: &[Matrix], input: &Input) -> Prediction {
        let (packing, channels) =
            (&graphs.packing, input.atoms.clone().expect("the EGNN is given its channels"));
        let mut atoms =
            self.input.of(w, Matrix::cat(vec![channels, input.t.clone().expand([packing.atoms(), 1])], 1));
        let (mut y, at_input) = (input.x.clone(), squared_distances(input.x.clone(), packing));
        let no_bias = Matrix::zeros([1, 1], &packing.device());
        for Block { messages, gate, update, moves, strength } in &self.blocks {
            let squares = Matrix::cat(vec![squared_distances(y.clone(), packing), at_input.clone()], 1);
            let messages = messages.of(w, atoms.clone(), squares.clone(), packing);
            let received = messages.read(Readout::GatedSum, gate.map(|slot| w.get(slot)), packing);
            atoms = update.onto(w, Matrix::cat(vec![atoms.clone(), received], 1), atoms);
            let head = [w.get(strength.weight).reshape([1, self.width]), no_bias.clone()];
            let strengths =
                moves.of(w, atoms.clone(), squares, packing).read(Readout::Scalars, head, packing);
            y = blend(1.0, y.clone(), REACH, steer(y, strengths, packing));
        }
        Prediction { atoms: Some(self.output.of(w, atoms)), ..Prediction::of(y - input.x.clone()) }
    }

    fn cost(&self, atoms: usize) -> usize {
        atoms * (atoms + 8) * self.width / 48
    }
}
