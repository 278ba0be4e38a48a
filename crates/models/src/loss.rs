//! Examples on a device, and their loss.

use crate::example::{Atoms, Coordinates};
use crate::network::{BOND_CLASSES, CHARGE_CLASSES};
use crate::{Classes, Example, GraphBatch, Identity, Input, System, Weights};
use burn::tensor::activation::log_softmax;
use serde::{Deserialize, Serialize};
use ssd_dynamics::State;
use ssd_geometry::Point;
use ssd_kernels::{Activation, Compute, Matrix, activate, bundle, centre};
use std::iter::repeat_n;

/// GeoDiff's weights on an atom's squared error over its local edges and over the others.
const EDGE_WEIGHTS: [f32; 2] = [5.0, 2.0];
/// SubGDiff's weight on its mask, and one for an SSD path, whose error is about a thousandth of GeoDiff's.
const MASK_WEIGHTS: [f32; 2] = [100.0, 0.1];

/// The weights of the loss's terms. A term that a system lacks is left out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LossWeights {
    /// On the mean squared error of a coordinate.
    pub coordinates: f32,
    /// On an atom's cross-entropy, or on the squared error of EDM's channels.
    pub elements: f32,
    /// On an atom's cross-entropy.
    pub charges: f32,
    /// On a pair's cross-entropy.
    pub bonds: f32,
    /// A factor on the weight of SubGDiff's mask.
    pub mask: f32,
}

impl Default for LossWeights {
    fn default() -> Self {
        Self { coordinates: 1.0, elements: 1.0, charges: 1.0, bonds: 1.0, mask: 1.0 }
    }
}

/// What the parts of one step have in common. The losses of its parts sum to that of the whole.
#[derive(Clone, Copy, Debug)]
pub struct Lesson {
    /// The weights, each divided by the number of rows that its term has in the whole step.
    shares: LossWeights,
    self_conditioned: bool,
}

impl Lesson {
    /// For a step on `examples`. If it is `self_conditioned`, a flow is also given its own first guess.
    pub fn new(examples: &[Example], weights: LossWeights, self_conditioned: bool) -> Self {
        let total = |count: fn(&Example) -> usize| examples.iter().map(count).sum::<usize>().max(1) as f32;
        let scored = total(|example| example.coordinates.scored.iter().filter(|&&scored| scored).count());
        let shares = LossWeights {
            coordinates: weights.coordinates / (3.0 * scored),
            elements: weights.elements / total(Example::size),
            charges: weights.charges / total(Example::size),
            bonds: weights.bonds / total(|example| example.size().pow(2)),
            mask: weights.mask / scored,
        };
        Self { shares, self_conditioned }
    }
}

/// One output's target, and each row's share of the loss `[rows, 1]`, which is zero for filler.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Term {
    pub target: Matrix,
    pub shares: Matrix,
}

bundle!(Term { target, shares });

impl Term {
    fn squared_error(&self, found: Matrix) -> Matrix {
        let error = found - self.target.clone();
        total(error.clone() * error * self.shares.clone())
    }

    fn binary_cross_entropy(&self, logits: Matrix) -> Matrix {
        let softplus = activate(logits.clone(), Activation::Softplus) + std::f32::consts::LN_2;
        total((softplus - logits * self.target.clone()) * self.shares.clone())
    }
}

fn total(terms: Matrix) -> Matrix {
    terms.sum().reshape([1, 1])
}

/// Examples on a device.
#[derive(Clone, Debug)]
pub struct Batch {
    /// The molecules.
    pub graphs: GraphBatch,
    /// Their noisy state.
    pub input: Input,
    /// What their velocity or displacement should be.
    pub vectors: Term,
    /// `[A, 1]`.
    pace: Matrix,
    distant: Option<Term>,
    mask: Option<Term>,
    channels: Option<Term>,
    /// The true elements, charges and bonds, one-hot and times their shares.
    classes: Vec<Matrix>,
    self_conditioned: bool,
}

bundle!(Batch { graphs, input, vectors, pace, distant, mask, channels, classes, self_conditioned });

impl System {
    /// Packs `examples`, which are some or all of those of the `lesson`.
    pub fn batch(&self, examples: &[&Example], lesson: &Lesson, compute: &Compute) -> Batch {
        let graphs =
            self.network.pack(&examples.iter().map(|example| &example.graph).collect::<Vec<_>>(), compute);
        let all = || examples.iter().map(|example| &example.coordinates);
        let repeated = |value: &dyn Fn(&Coordinates) -> f32| {
            graphs.per_atom(all().flat_map(|each| repeat_n([value(each)], each.x.len())))
        };
        let points = |of: fn(&Coordinates) -> &[Point]| graphs.per_atom(all().flat_map(of).copied());
        let shares = |factor: f32| {
            let weight = |t| if self.follows_path() { self.process.loss_weight(t) } else { 1.0 };
            let share = |t, scored| [factor * lesson.shares.coordinates * weight(t) * f32::from(scored)];
            graphs
                .per_atom(all().flat_map(|each| each.scored.iter().map(move |&scored| share(each.t, scored))))
        };
        let on_edges = self.on_edges && !self.follows_path();
        let mask = self.subgraphs.then(|| {
            let inside = examples.iter().flat_map(|example| &example.mask).flat_map(|mask| &mask.inside);
            let share = lesson.shares.mask * MASK_WEIGHTS[usize::from(self.follows_path())];
            Term {
                target: graphs.per_atom(inside.map(|&inside| [f32::from(inside)])),
                shares: repeated(&|_| share),
            }
        });
        let mut batch = Batch {
            input: Input::new(points(|each| &each.x), repeated(&|each| each.t)),
            vectors: Term {
                target: points(|each| &each.target),
                shares: shares(if on_edges { 3.0 * EDGE_WEIGHTS[0] } else { 1.0 }),
            },
            pace: repeated(&|each| self.process.pace(each.x.len())),
            distant: on_edges.then(|| Term {
                target: points(|each| &each.distant),
                shares: shares(3.0 * EDGE_WEIGHTS[1]),
            }),
            mask,
            channels: None,
            classes: Vec::new(),
            self_conditioned: lesson.self_conditioned && self.identity == Identity::Flowed,
            graphs,
        };
        self.add_atoms(&mut batch, examples, lesson.shares);
        batch
    }

    fn add_atoms(&self, batch: &mut Batch, examples: &[&Example], shares: LossWeights) {
        let (graphs, elements) = (&batch.graphs, self.elements.len());
        let (atoms, pairs) = (graphs.packing.atoms(), graphs.packing.pairs());
        let (mut noisy, mut toward, mut weights, mut classes) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for example in examples {
            match &example.atoms {
                Atoms::Given => return,
                Atoms::Diffused { state, target } => {
                    noisy.extend(state);
                    toward.extend(target);
                    // At the lowest level EDM's loss asks only that each channel rounds to its true value, as it does.
                    let counts = self.diffusion.level_at(example.coordinates.t) > 0;
                    weights.extend(repeat_n([shares.elements / 3.0 * f32::from(counts)], example.size()));
                }
                Atoms::Flowed { state, truth } => classes.push([state, truth]),
            }
        }
        if self.identity == Identity::Diffused {
            batch.input.atoms = Some(graphs.filled(noisy, [atoms, elements + 1]));
            batch.channels = Some(Term {
                target: graphs.filled(toward, [atoms, elements + 1]),
                shares: graphs.per_atom(weights),
            });
            return;
        }
        let one_hot = |truth: bool, of: fn(&Classes) -> &[u8], value: f32, shape| {
            graphs.one_hot(
                classes.iter().flat_map(|both| of(both[usize::from(truth)])).map(|&class| (class, value)),
                shape,
            )
        };
        batch.input.atoms = Some(one_hot(false, |each| &each.elements, 1.0, [atoms, elements]));
        batch.input.bonds = Some(one_hot(false, |each| &each.bonds, 1.0, [pairs, BOND_CLASSES]));
        batch.classes = vec![
            one_hot(true, |each| &each.elements, shares.elements, [atoms, elements]),
            one_hot(true, |each| &each.charges, shares.charges, [atoms, CHARGE_CLASSES]),
            one_hot(true, |each| &each.bonds, shares.bonds, [pairs, BOND_CLASSES]),
        ];
    }

    /// The batch's part of its lesson's loss, `[1, 1]`.
    pub fn loss(&self, weights: &Weights, batch: &Batch) -> Matrix {
        let (graphs, packing, mut input) = (&batch.graphs, &batch.graphs.packing, batch.input.clone());
        let predict = |weights: &Weights, input: &Input| {
            self.network.predict(weights, graphs, &self.network.embed(weights, graphs), input)
        };
        let state = State { x: input.x.clone(), t: input.t.clone(), pace: batch.pace.clone() };
        if batch.self_conditioned {
            input.previous = self.guess(&state, &predict(&weights.untracked(), &input), packing);
        }
        let found = predict(weights, &input);
        let vectors = match self.follows_path() {
            true => self.process.velocity(&state, found.whole_displacement(), packing),
            false => centre(found.displacement, packing),
        };
        let others = [
            batch.distant.as_ref().zip(found.distant).map(|(term, found)| term.squared_error(found)),
            batch.mask.as_ref().zip(found.mask).map(|(term, logits)| term.binary_cross_entropy(logits)),
            batch.channels.as_ref().zip(found.atoms.clone()).map(|(term, found)| term.squared_error(found)),
        ];
        let logits = [found.atoms, found.charges, found.bonds].into_iter().flatten();
        let classes = batch
            .classes
            .iter()
            .zip(logits)
            .map(|(truth, logits)| -total(log_softmax(logits, 1) * truth.clone()));
        others.into_iter().flatten().chain(classes).fold(batch.vectors.squared_error(vectors), Matrix::add)
    }
}
