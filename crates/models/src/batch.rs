//! Graphs packed together on a device, and how many to pack at once.

use crate::Graph;
use crate::graph::ATOM_WORDS;
use ssd_kernels::{Compute, Edges, Integers, Matrix, Packing, PackingPlan, bundle, integers, matrix};
use std::ops::Range;

/// The features of several molecules. On a GPU, filler atoms follow them to round the shapes up.
#[derive(Clone, Debug)]
pub struct GraphBatch {
    /// Where each molecule lies.
    pub packing: Packing,
    /// `[A, 4]`: the bits of each atom's features.
    pub atom_codes: Integers,
    /// `[E]`: those of each pair's.
    pub pair_codes: Integers,
    /// The edges that a backbone adds in [`Network::pack`](crate::Network::pack).
    pub edges: Vec<Edges>,
    /// Its lists of integers.
    pub indices: Vec<Integers>,
    /// Its matrices.
    pub values: Vec<Matrix>,
}

bundle!(GraphBatch { packing, atom_codes, pair_codes, edges, indices, values });

impl GraphBatch {
    /// Packs `graphs` in order.
    pub fn new(graphs: &[&Graph], compute: &Compute) -> Self {
        let (mut plan, mut atom_codes, mut pair_codes) = (PackingPlan::default(), Vec::new(), Vec::new());
        for graph in graphs {
            plan.push(graph.size(), graph.centres.iter().copied());
            atom_codes.extend(
                graph.atoms.iter().flat_map(|bits| (0..ATOM_WORDS).map(move |w| (bits >> (32 * w)) as i32)),
            );
            pair_codes.extend(graph.pairs.iter().map(|&bits| bits as i32));
        }
        if !compute.is_cpu() {
            plan.filler().into_iter().for_each(|size| plan.push(size, []));
        }
        let packing = plan.upload(&compute.device);
        atom_codes.resize(packing.atoms() * ATOM_WORDS, 0);
        pair_codes.resize(packing.pairs(), 0);
        let [atom_codes, pair_codes] = [atom_codes, pair_codes].map(|codes| integers(codes, &compute.device));
        Self { packing, atom_codes, pair_codes, edges: Vec::new(), indices: Vec::new(), values: Vec::new() }
    }

    /// `[A, N]` from a row for each real atom. Filler atoms get zeros.
    pub fn per_atom<const N: usize>(&self, rows: impl IntoIterator<Item = [f32; N]>) -> Matrix {
        self.filled(rows.into_iter().flatten().collect(), [self.packing.atoms(), N])
    }

    /// A matrix of this shape, which starts with `values` and goes on with zeros.
    pub fn filled(&self, mut values: Vec<f32>, [rows, columns]: [usize; 2]) -> Matrix {
        values.resize(rows * columns, 0.0);
        matrix(values, columns, &self.packing.device())
    }

    /// A matrix of this shape, whose first rows are zero but for one place. Each of `marks` is that column and its value.
    pub fn one_hot(&self, marks: impl IntoIterator<Item = (u8, f32)>, [rows, columns]: [usize; 2]) -> Matrix {
        let mut values = vec![0.0; rows * columns];
        values
            .chunks_exact_mut(columns)
            .zip(marks)
            .for_each(|(row, (class, value))| row[usize::from(class)] = value);
        self.filled(values, [rows, columns])
    }
}

/// Cuts molecules of these `costs` into runs of about equal cost, each within about `budget`.
///
/// The number of runs is a multiple of `workers`, if there are molecules enough.
pub fn split_by_cost(costs: &[usize], budget: usize, workers: usize) -> Vec<Range<usize>> {
    let total: usize = costs.iter().sum();
    let runs = total.div_ceil(budget).next_multiple_of(workers);
    let (mut ranges, mut done, mut last_run) = (Vec::<Range<usize>>::new(), 0, None);
    for (index, &cost) in costs.iter().enumerate() {
        let run = Some((done + cost / 2) * runs / total);
        match ranges.last_mut() {
            Some(range) if run == last_run => range.end += 1,
            _ => ranges.push(index..index + 1),
        }
        (done, last_run) = (done + cost, run);
    }
    ranges
}
