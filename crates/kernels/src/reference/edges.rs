//! The operations on [`Edges`], as products with the matrices that pick each edge's ends.

use crate::ops::DISTANCE_GUARD;
use crate::{Edges, Matrix, matrix};
use burn::tensor::activation::relu;

/// `[M, A]` for each end. A blank edge picks nothing.
fn picks(edges: &Edges) -> [Matrix; 2] {
    let ends: Vec<i32> = edges.ends.to_data().try_into_vec().expect("the ends are i32");
    [0, 1].map(|end| {
        let row = |&ends: &[i32; 2]| {
            (0..edges.atoms() as i32).map(move |atom| f32::from(atom == ends[end] && ends[0] != ends[1]))
        };
        matrix(ends.as_chunks().0.iter().flat_map(row).collect(), edges.atoms(), &edges.ends.device())
    })
}

/// Σ_j of the `message` that each edge makes of h_j.
fn sum_over_edges(atoms: Matrix, edges: &Edges, message: impl Fn(Matrix) -> Matrix) -> Matrix {
    let [first, second] = picks(edges);
    first.clone().transpose().matmul(message(second.clone().matmul(atoms.clone())))
        + second.transpose().matmul(message(first.matmul(atoms)))
}

/// Defines [`crate::edge_lengths`].
pub fn edge_lengths(points: Matrix, edges: &Edges) -> Matrix {
    let [first, second] = picks(edges);
    ((first - second).matmul(points).square().sum_dim(1) + DISTANCE_GUARD).sqrt()
}

/// Defines [`crate::convolve`].
pub fn convolve(filters: Matrix, atoms: Matrix, scales: Matrix, edges: &Edges) -> Matrix {
    sum_over_edges(atoms, edges, |other| other * filters.clone() * scales.clone())
}

/// Defines [`crate::rectified_sum`].
pub fn rectified_sum(codes: Matrix, atoms: Matrix, edges: &Edges) -> Matrix {
    atoms.clone() + sum_over_edges(atoms, edges, |other| relu(other + codes.clone()))
}

/// Defines [`crate::edge_products`].
pub fn edge_products(atoms: Matrix, edges: &Edges) -> Matrix {
    let [first, second] = picks(edges);
    first.matmul(atoms.clone()) * second.matmul(atoms)
}

/// Defines [`crate::along_edges`].
pub fn along_edges(scalars: Matrix, points: Matrix, edges: &Edges) -> Matrix {
    let [first, second] = picks(edges);
    let signs = first - second;
    let directions = signs.clone().matmul(points.clone()) / edge_lengths(points, edges);
    signs.transpose().matmul(directions * scalars)
}
