//! Message passing over a list of M undirected edges, whose features are the same in both directions.
//!
//! Each edge is one row, so a dense layer on edges does half the work that it would on ordered pairs.

use crate::extension::{Native, Op, apply, unpack};
use crate::ops::{expect_shape, stepped_width};
use crate::packing::round_up;
use crate::{Compute, Integers, Matrix, integers};
use burn::backend::tensor::FloatTensor;

/// Edges between the atoms of a batch. A few blank ones, which carry nothing, may follow the real ones.
#[derive(Clone, Debug)]
pub struct Edges {
    /// `[M, 2]`: each edge's atoms. A blank edge has the same one twice.
    pub(crate) ends: Integers,
    /// `[A + 1]`: where each atom's part of `incident` starts.
    pub(crate) starts: Integers,
    /// `[2M, 2]`: an edge, and the atom at its other end.
    pub(crate) incident: Integers,
}

crate::bundle!(Edges { ends, starts, incident });

impl Edges {
    /// The edges between these pairs of rows, in a batch of `atoms`.
    ///
    /// # Panics
    /// If an end is not a row, or an edge joins an atom to itself.
    pub fn new(ends: &[[i32; 2]], atoms: usize, compute: &Compute) -> Self {
        assert!(ends.iter().all(|[i, j]| i != j), "an edge joins two atoms");
        // No tensor may be empty, and a GPU wants its shapes to recur.
        let count = if compute.is_cpu() { ends.len().max(1) } else { round_up(ends.len() + 1) };
        let mut starts = vec![0; atoms + 1];
        ends.iter().flatten().for_each(|&atom| starts[1..][atom as usize] += 1);
        (0..atoms).for_each(|atom| starts[atom + 1] += starts[atom]);
        let (mut next, mut incident) = (starts.clone(), vec![[0; 2]; 2 * count]);
        for (edge, &[i, j]) in (0..).zip(ends) {
            for (atom, other) in [(i, j), (j, i)] {
                incident[next[atom as usize] as usize] = [edge, other];
                next[atom as usize] += 1;
            }
        }
        let mut ends = ends.as_flattened().to_vec();
        ends.resize(2 * count, 0);
        let [ends, starts, incident] =
            [ends, starts, incident.into_flattened()].map(|list| integers(list, &compute.device));
        Self { ends, starts, incident }
    }

    /// M, blank edges included.
    pub fn count(&self) -> usize {
        self.ends.dims()[0] / 2
    }

    /// A, the number of atoms.
    pub fn atoms(&self) -> usize {
        self.starts.dims()[0] - 1
    }
}

/// The length of each edge: `points` `[A, 3]` to `[M, 1]`. No gradient flows through it.
pub fn edge_lengths(points: Matrix, edges: &Edges) -> Matrix {
    expect_shape("points", &points, [edges.atoms(), 3]);
    apply(EdgeLengths(edges.clone()), [points.without_autodiff()])
}

/// Σ_j c_ij W_ij ⊙ h_j, `[A, W]`: `filters` W is `[M, W]`, `atoms` h is `[A, W]`, and the constant `scales` c `[M, 1]`.
pub fn convolve(filters: Matrix, atoms: Matrix, scales: Matrix, edges: &Edges) -> Matrix {
    expect_shape("atoms", &atoms, [edges.atoms(), stepped_width("filters", &filters, edges.count())]);
    expect_shape("scales", &scales, [edges.count(), 1]);
    apply(Convolve(edges.clone()), [filters, atoms, scales])
}

/// h_i + Σ_j ReLU(h_j + e_ij), `[A, W]`: `codes` e is `[M, W]`, and `atoms` h is `[A, W]`.
pub fn rectified_sum(codes: Matrix, atoms: Matrix, edges: &Edges) -> Matrix {
    expect_shape("atoms", &atoms, [edges.atoms(), stepped_width("codes", &codes, edges.count())]);
    apply(RectifiedSum(edges.clone()), [codes, atoms])
}

/// h_i ⊙ h_j: `atoms` h `[A, W]` to `[M, W]`.
pub fn edge_products(atoms: Matrix, edges: &Edges) -> Matrix {
    stepped_width("atoms", &atoms, edges.atoms());
    apply(EdgeProducts(edges.clone()), [atoms])
}

/// Σ_j s_ij (x_i − x_j)/d_ij, `[A, 3]`: `scalars` s is `[M, 1]`, and the constant `points` x `[A, 3]`.
pub fn along_edges(scalars: Matrix, points: Matrix, edges: &Edges) -> Matrix {
    expect_shape("scalars", &scalars, [edges.count(), 1]);
    expect_shape("points", &points, [edges.atoms(), 3]);
    apply(AlongEdges(edges.clone()), [scalars, points])
}

/// The primitives of the operations on edges. Each is the other's gradient.
pub(crate) trait Messages: Native {
    /// Σ_j c_ij v_ij ⊙ h_j for `[values, atoms]`, with c = 1 if there are no `scales`.
    fn gather(
        edges: &Edges,
        inputs: [&FloatTensor<Self>; 2],
        scales: Option<&FloatTensor<Self>>,
    ) -> FloatTensor<Self>;
    /// c_ij (a_i ⊙ b_j + a_j ⊙ b_i) for `[a, b]`, with c = ½ if there are no `scales`.
    fn cross(
        edges: &Edges,
        inputs: [&FloatTensor<Self>; 2],
        scales: Option<&FloatTensor<Self>>,
    ) -> FloatTensor<Self>;
}

#[derive(Debug)]
pub(crate) struct EdgeLengths(pub Edges);
#[derive(Debug)]
struct Convolve(Edges);
#[derive(Debug)]
pub(crate) struct RectifiedSum(pub Edges);
#[derive(Debug)]
struct EdgeProducts(Edges);
#[derive(Debug)]
pub(crate) struct AlongEdges(pub Edges);

impl<B: Messages> Op<B, 3> for Convolve {
    fn forward(&self, inputs: [FloatTensor<B>; 3], _: bool) -> (FloatTensor<B>, Vec<FloatTensor<B>>) {
        (B::gather(&self.0, [&inputs[0], &inputs[1]], Some(&inputs[2])), inputs.into())
    }

    fn backward(
        &self,
        saved: &[FloatTensor<B>],
        gradient: FloatTensor<B>,
        _: [bool; 3],
    ) -> [Option<FloatTensor<B>>; 3] {
        let [filters, atoms, scales] = unpack(saved);
        let d_filters = B::cross(&self.0, [&gradient, atoms], Some(scales));
        [Some(d_filters), Some(B::gather(&self.0, [filters, &gradient], Some(scales))), None]
    }
}

impl<B: Messages> Op<B, 1> for EdgeProducts {
    fn forward(&self, [atoms]: [FloatTensor<B>; 1], _: bool) -> (FloatTensor<B>, Vec<FloatTensor<B>>) {
        (B::cross(&self.0, [&atoms, &atoms], None), vec![atoms])
    }

    fn backward(
        &self,
        saved: &[FloatTensor<B>],
        gradient: FloatTensor<B>,
        _: [bool; 1],
    ) -> [Option<FloatTensor<B>>; 1] {
        [Some(B::gather(&self.0, [&gradient, &saved[0]], None))]
    }
}
