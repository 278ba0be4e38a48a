//! What a replica needs from a network to train it.

use ssd_kernels::{Bundle, Compute, Matrix};
use ssd_models::torsions::{TorsionBatch, TorsionExample, TorsionNetwork};
use ssd_models::{Batch, Example, Layout, Lesson, System, Weights};

/// A network with its loss.
pub(crate) trait Objective: Send + Sync + 'static {
    type Example: Sync;
    /// What the batches of one step share, so that their losses sum to that of the step.
    type Context: Sync;
    type Batch: Bundle;

    fn get_layout(&self) -> &Layout;

    /// The size of the example's tensors, which sets how many share a batch.
    fn compute_cost(&self, example: &Self::Example) -> usize;

    fn build_batch(
        &self,
        examples: &[&Self::Example],
        context: &Self::Context,
        compute: &Compute,
    ) -> Self::Batch;

    /// `[1, 1]`.
    fn compute_loss(&self, weights: &Weights, batch: &Self::Batch) -> Matrix;
}

impl Objective for System {
    type Example = Example;
    type Context = Lesson;
    type Batch = Batch;

    fn get_layout(&self) -> &Layout {
        self.network.layout()
    }

    fn compute_cost(&self, example: &Example) -> usize {
        self.network.cost(example.size())
    }

    fn build_batch(&self, examples: &[&Example], lesson: &Lesson, compute: &Compute) -> Batch {
        self.batch(examples, lesson, compute)
    }

    fn compute_loss(&self, weights: &Weights, batch: &Batch) -> Matrix {
        self.loss(weights, batch)
    }
}

impl Objective for TorsionNetwork {
    type Example = TorsionExample;
    /// The weight of one bond.
    type Context = f32;
    type Batch = TorsionBatch;

    fn get_layout(&self) -> &Layout {
        self.layout()
    }

    fn compute_cost(&self, example: &TorsionExample) -> usize {
        self.compute_cost(example)
    }

    fn build_batch(
        &self,
        examples: &[&TorsionExample],
        bond_weight: &f32,
        compute: &Compute,
    ) -> TorsionBatch {
        self.build_batch(examples, *bond_weight, compute)
    }

    fn compute_loss(&self, weights: &Weights, batch: &TorsionBatch) -> Matrix {
        self.compute_loss(weights, batch)
    }
}
