//! What every network takes and gives.

use crate::{Error, Graph, GraphBatch, Layout, Weights};
use ssd_chemistry::Molecule;
use ssd_kernels::{Compute, Matrix, bundle};

/// The classes of a pair: no bond, then single, double, triple and aromatic.
pub const BOND_CLASSES: usize = 5;
/// The formal charges that a flow can give an atom, from −3 to 3.
pub const CHARGE_CLASSES: usize = 7;

/// A noisy batch of A atoms and E ordered pairs.
#[derive(Clone, Debug)]
pub struct Input {
    /// `[A, 3]`, each molecule centred.
    pub x: Matrix,
    /// `[A, 1]`, or `[1, 1]` if all share it.
    pub t: Matrix,
    /// Noisy elements: one-hot `[A, K]` for a flow, and `[A, K + 1]` channels for EDM.
    pub atoms: Option<Matrix>,
    /// `[E, 5]`, one-hot: a flow's noisy bonds.
    pub bonds: Option<Matrix>,
    /// What a flow last made of the molecule.
    pub previous: Option<Guess>,
    /// Whether GeoDiff may leave out its global branch, which is most of its work.
    pub local_only: bool,
}

bundle!(Input { x, t, atoms, bonds, previous, local_only });

impl Input {
    /// The input of a network that is given the graph.
    pub fn new(x: Matrix, t: Matrix) -> Self {
        Self { x, t, atoms: None, bonds: None, previous: None, local_only: false }
    }

    /// A flow's noisy molecule, and its last guess or zeros.
    pub(crate) fn state_and_previous(&self) -> (Guess, Guess) {
        let [elements, bonds] =
            [&self.atoms, &self.bonds].map(|part| part.clone().expect("a flow is given its classes"));
        let blank =
            || Guess { x: self.x.zeros_like(), elements: elements.zeros_like(), bonds: bonds.zeros_like() };
        let previous = self.previous.clone().unwrap_or_else(blank);
        (Guess { x: self.x.clone(), elements, bonds }, previous)
    }
}

/// A flow's estimate of the clean molecule.
#[derive(Clone, Debug)]
pub struct Guess {
    /// `[A, 3]`.
    pub x: Matrix,
    /// `[A, K]`, probabilities.
    pub elements: Matrix,
    /// `[E, 5]`, probabilities.
    pub bonds: Matrix,
}

bundle!(Guess { x, elements, bonds });

/// A network's output. Vectors point from the noisy state toward the clean one.
#[derive(Clone, Debug)]
pub struct Prediction {
    /// `[A, 3]`. For GeoDiff, what the local edges contribute.
    pub displacement: Matrix,
    /// `[A, 3]`: what GeoDiff's other edges contribute.
    pub distant: Option<Matrix>,
    /// `[A, 1]`: SubGDiff's logits for being in the mask.
    pub mask: Option<Matrix>,
    /// A flow's logits of the elements `[A, K]`, or the negative of the noise in EDM's channels `[A, K + 1]`.
    pub atoms: Option<Matrix>,
    /// `[A, 7]`, logits.
    pub charges: Option<Matrix>,
    /// `[E, 5]`, logits, the same for both orders of a pair.
    pub bonds: Option<Matrix>,
}

bundle!(Prediction { displacement, distant, mask, atoms, charges, bonds });

impl Prediction {
    /// A displacement and nothing else.
    pub fn of(displacement: Matrix) -> Self {
        Self { displacement, distant: None, mask: None, atoms: None, charges: None, bonds: None }
    }

    /// The displacement with its distant part, `[A, 3]`.
    pub fn whole_displacement(&self) -> Matrix {
        self.distant.iter().cloned().fold(self.displacement.clone(), Matrix::add)
    }
}

/// A backbone: a pure function of its [`Weights`], which knows no process.
pub trait Network: Send + Sync {
    /// Its parameters.
    fn layout(&self) -> &Layout;

    /// What it is told about `molecule`. Runs on the host, once for all of the molecule's samples.
    fn describe(&self, molecule: &Molecule) -> Result<Graph, Error> {
        Graph::of(molecule)
    }

    /// Puts described molecules on a device.
    fn pack(&self, graphs: &[&Graph], compute: &Compute) -> GraphBatch {
        GraphBatch::new(graphs, compute)
    }

    /// The part of its work that depends on the graphs alone, and so serves every step of sampling.
    fn embed(&self, weights: &Weights, graphs: &GraphBatch) -> Vec<Matrix>;

    /// The rest of its work. `embedding` is what [`embed`](Self::embed) gave.
    fn predict(
        &self,
        weights: &Weights,
        graphs: &GraphBatch,
        embedding: &[Matrix],
        input: &Input,
    ) -> Prediction;

    /// The size of a molecule's tensors in rows of 32 values, which sets how many molecules share a batch.
    fn cost(&self, atoms: usize) -> usize;
}
