//! A network's parameters: their names and shapes, and their values on a device.

use rand::{RngExt, SeedableRng};
use ssd_kernels::{Activation, Compute, Linear, Matrix, Precision, WeightCache, matrix};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One parameter matrix.
#[derive(Clone, Debug)]
pub struct Slot {
    /// Its name in a model file.
    pub name: String,
    /// Inputs, then outputs.
    pub shape: [usize; 2],
    /// Whether it maps one wide hidden space to another, which is what Muon is for.
    pub is_hidden: bool,
    /// The scale of its values. Initial values and the learning rate are both multiplied by it.
    pub scale: f32,
    /// Initial values are uniform within `spread` of `mean`.
    pub(crate) mean: f32,
    pub(crate) spread: f32,
}

impl Slot {
    /// The number of values.
    pub fn size(&self) -> usize {
        self.shape[0] * self.shape[1]
    }
}

/// A slot's place in its [`Layout`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct SlotId(usize);

/// All of a network's parameters, in a fixed order.
#[derive(Clone, Debug, Default)]
pub struct Layout(Vec<Slot>);

impl Layout {
    pub(crate) fn add(&mut self, slot: Slot) -> SlotId {
        self.0.push(slot);
        SlotId(self.0.len() - 1)
    }

    /// The slots.
    pub fn slots(&self) -> &[Slot] {
        &self.0
    }

    /// The number of values in all slots.
    pub fn parameter_count(&self) -> usize {
        self.0.iter().map(Slot::size).sum()
    }

    /// Each slot's values before training. They are the same on every device.
    pub fn initial_values(&self, seed: u64) -> Vec<Vec<f32>> {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(seed);
        let mut draw = |slot: &Slot| slot.mean + slot.scale * slot.spread * rng.random_range(-1.0..1.0);
        self.0.iter().map(|slot| (0..slot.size()).map(|_| draw(slot)).collect()).collect()
    }
}

/// A tensor for each slot of a [`Layout`], and the precision of the products with them.
#[derive(Clone, Debug)]
pub struct Weights {
    tensors: Vec<Matrix>,
    caches: Arc<[WeightCache]>,
    pub(crate) precision: Precision,
    tally: Option<Arc<AtomicUsize>>,
}

impl Weights {
    /// `tensors` are in the order of the slots.
    pub fn new(tensors: Vec<Matrix>, precision: Precision) -> Self {
        Self {
            caches: tensors.iter().map(|_| WeightCache::default()).collect(),
            tensors,
            precision,
            tally: None,
        }
    }

    /// The tensors, in the order of the slots.
    pub fn tensors(&self) -> &[Matrix] {
        &self.tensors
    }

    /// Copies each slot's row-major `values` to the device.
    pub fn upload(layout: &Layout, values: &[Vec<f32>], compute: &Compute) -> Self {
        let upload =
            |(slot, values): (&Slot, &Vec<f32>)| matrix(values.clone(), slot.shape[1], &compute.device);
        Self::new(layout.0.iter().zip(values).map(upload).collect(), compute.precision)
    }

    /// The same values as the leaves of a new autodiff graph, which shares nothing with other threads' graphs.
    pub fn tracked(&self) -> Self {
        self.map(|tensor| tensor.autodiff().require_grad())
    }

    /// The same values outside autodiff.
    pub(crate) fn untracked(&self) -> Self {
        self.map(Matrix::without_autodiff)
    }

    fn map(&self, change: impl Fn(Matrix) -> Matrix) -> Self {
        let tensors = self.tensors.iter().cloned().map(change).collect();
        Self {
            tensors,
            caches: Arc::clone(&self.caches),
            precision: self.precision,
            tally: self.tally.clone(),
        }
    }

    /// The multiply-adds of the products and attention that `work` does with these weights.
    pub fn multiply_adds(&self, work: impl FnOnce(&Self)) -> usize {
        let tally = Arc::default();
        work(&Self { tally: Some(Arc::clone(&tally)), ..self.clone() });
        tally.load(Relaxed)
    }

    pub(crate) fn tally(&self, multiply_adds: usize) {
        self.tally.iter().for_each(|tally| _ = tally.fetch_add(multiply_adds, Relaxed));
    }

    /// `x·weight` in full precision, for a small `weight` that is made of slots.
    pub(crate) fn product(&self, x: Matrix, weight: Matrix) -> Matrix {
        let (activation, precision) = (Activation::Identity, Precision::F32);
        Linear { weight, bias: None, activation, precision, cache: None }.apply(x, None)
    }

    /// The sum of the rows of `table` that `bits` `[m, k]` pick among its first k.
    pub(crate) fn look_up(&self, table: SlotId, bits: Matrix) -> Matrix {
        let rows = self.get(table).narrow(0, 0, bits.dims()[1]);
        self.product(bits, rows)
    }

    pub(crate) fn cache(&self, slot: SlotId) -> WeightCache {
        self.caches[slot.0].clone()
    }

    pub(crate) fn get(&self, slot: SlotId) -> Matrix {
        self.tensors[slot.0].clone()
    }
}
