//! One device's copy of a model in training: the gradient of its examples, and the update.

use crate::Config;
use crate::blocks::Blocks;
use crate::objective::Objective;
use crate::optimiser::Moments;
use rayon::prelude::*;
use ssd_kernels::{Compute, DeviceError, Matrix, Replayer, try_values};
use ssd_models::{Weights, split_by_cost};
use std::sync::Arc;

/// The cost of one core's batch. Less spends more on reading the weights, and more only takes memory.
const CPU_BUDGET: usize = 16_000;

/// The loss `[1, 1]`, and a gradient for each slot or each block.
pub(crate) type Gradient = (Matrix, Vec<Matrix>);

pub(crate) struct Replica<O: Objective> {
    compute: Compute,
    pub objective: Arc<O>,
    blocks: Blocks,
    /// From a batch and the blocks of weights to the loss and the blocks' gradients.
    replayer: Replayer<(O::Batch, Vec<Matrix>), Gradient>,
    moments: Vec<Moments<Matrix>>,
}

fn slot_gradients<O: Objective>(objective: &O, batch: &O::Batch, weights: &Weights) -> Gradient {
    let weights = weights.tracked();
    let loss = objective.compute_loss(&weights, batch);
    let mut gradients = loss.backward();
    let of = |weight: &Matrix| weight.grad_remove(&mut gradients).expect("every parameter is used");
    (loss.without_autodiff(), weights.tensors().iter().map(of).collect())
}

fn add((loss, gradients): Gradient, (more_loss, more): Gradient) -> Gradient {
    (loss + more_loss, gradients.into_iter().zip(more).map(|(sum, term)| sum + term).collect())
}

/// Deals `examples`, which come smallest first, into `count` hands of equal cost, each largest first.
pub(crate) fn deal<'a, O: Objective>(
    examples: &[&'a O::Example],
    objective: &O,
    count: usize,
) -> Vec<Vec<&'a O::Example>> {
    let mut hands = vec![(0, Vec::new()); count.min(examples.len())];
    for &example in examples.iter().rev() {
        let (load, hand) = hands.iter_mut().min_by_key(|(load, _)| *load).expect("there is a hand");
        *load += objective.compute_cost(example);
        hand.push(example);
    }
    hands.into_iter().map(|(_, hand)| hand).collect()
}

impl<O: Objective> Replica<O> {
    /// `slots` has the values of each slot.
    pub fn new(objective: O, slots: &Moments<Vec<Vec<f32>>>, compute: &Compute) -> Self {
        let objective = Arc::new(objective);
        let blocks = Blocks::new(objective.get_layout(), compute);
        let [weights, average, first, second] = slots.parts().map(|set| blocks.upload(set, compute));
        let moments = (weights.into_iter().zip(average).zip(first).zip(second))
            .map(|(((weights, average), first), second)| Moments { weights, average, first, second })
            .collect();
        let (replayed, division, precision) = (Arc::clone(&objective), blocks.clone(), compute.precision);
        let replayer = Replayer::new(compute, move |(batch, weights): &(O::Batch, Vec<Matrix>)| {
            let (loss, slots) =
                slot_gradients(&*replayed, batch, &Weights::new(division.split(weights), precision));
            (loss, division.blocks.iter().map(|block| block.join(&slots)).collect())
        });
        Self { compute: compute.clone(), objective, blocks, replayer, moments }
    }

    /// Maps items on all cores, or in order for a GPU, where each thread would get a stream of its own.
    fn each<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        map: impl Fn(T) -> U + Send + Sync,
    ) -> Vec<U> {
        match self.compute.is_cpu() {
            true => items.into_iter().collect::<Vec<_>>().into_par_iter().with_max_len(1).map(map).collect(),
            false => items.into_iter().map(map).collect(),
        }
    }

    fn blocks_of(&self, part: fn(&Moments<Matrix>) -> &Matrix) -> Vec<Matrix> {
        self.moments.iter().map(part).cloned().collect()
    }

    /// The part of the step's loss and of the blocks' gradients that is due to `examples`, which come smallest first.
    pub fn gradient(&self, examples: &[&O::Example], context: &O::Context) -> Gradient {
        let (objective, compute, weights) =
            (&*self.objective, &self.compute, self.blocks_of(|all| &all.weights));
        if !compute.is_cpu() {
            return self.replayer.call(&(objective.build_batch(examples, context, compute), weights));
        }
        // Each thread sums a fixed share of small batches, so the result depends only on the number of threads.
        let weights = Weights::new(self.blocks.split(&weights), compute.precision);
        let gradient_of = |hand: Vec<&O::Example>| {
            let costs: Vec<usize> = hand.iter().map(|example| objective.compute_cost(example)).collect();
            (split_by_cost(&costs, CPU_BUDGET, 1).into_iter())
                .map(|batch| {
                    slot_gradients(
                        objective,
                        &objective.build_batch(&hand[batch], context, compute),
                        &weights,
                    )
                })
                .reduce(add)
                .expect("a hand has examples")
        };
        let (losses, shares): (Vec<_>, Vec<_>) = self
            .each(deal(examples, objective, rayon::current_num_threads()), gradient_of)
            .into_iter()
            .unzip();
        let gradients = self.each(&self.blocks.blocks, |block| {
            shares.iter().map(|slots| block.join(slots)).reduce(Matrix::add).expect("a batch has examples")
        });
        (Matrix::cat(losses, 1).sum_dim(1), gradients)
    }

    /// Takes the step that follows `done` steps. Returns the loss and the gradient's norm, `[1, 2]`.
    pub fn update(&mut self, (loss, gradients): Gradient, config: &Config, done: u64) -> Matrix {
        let squares = self.each(&gradients, |gradient| (gradient.clone() * gradient.clone()).sum_dim(1));
        let norm = Matrix::cat(squares, 1).sum_dim(1).sqrt();
        let excess = (norm.clone() / config.optimiser.clip).clamp_min(1.0);
        let blocks = std::mem::take(&mut self.moments).into_iter().zip(gradients).zip(&self.blocks.blocks);
        self.moments = self.each(blocks, |((mut moments, gradient), block)| {
            moments.update(gradient / excess.clone(), block, config, done, self.compute.precision);
            moments
        });
        Matrix::cat(vec![loss, norm], 1)
    }

    /// The values of each slot in one `part` of the state.
    pub fn download(&self, part: fn(&Moments<Matrix>) -> &Matrix) -> Result<Vec<Vec<f32>>, DeviceError> {
        self.blocks.download(self.blocks_of(part))
    }

    /// The loss of the averaged weights on `examples`, so many `at_once`.
    pub fn loss(
        &self,
        examples: &[O::Example],
        context: &O::Context,
        at_once: usize,
    ) -> Result<f32, DeviceError> {
        let weights =
            Weights::new(self.blocks.split(&self.blocks_of(|all| &all.average)), self.compute.precision);
        let loss = |part: &[O::Example]| {
            let batch = self.objective.build_batch(&part.iter().collect::<Vec<_>>(), context, &self.compute);
            Ok(try_values(self.objective.compute_loss(&weights, &batch))?[0])
        };
        self.each(examples.chunks(at_once), loss).into_iter().sum()
    }
}
