//! SchNet's continuous-filter convolution, together with the MLP that makes its filters.

use crate::extension::{apply_on, on_cpu};
use crate::ops::{expect_shape, stepped_width};
use crate::{Activation, Edges, Linear, Matrix, Precision, WeightCache, convolve};
use burn::backend::Flex;

/// W_ij = `second`(softplus(`first`(e_ij))), of width W. Each layer is a weight `[W, W]` and a bias `[1, W]`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Filters {
    pub first: [Matrix; 2],
    pub second: [Matrix; 2],
    pub precision: Precision,
    /// One for each layer. They must never be used with other weights or another precision.
    pub caches: [WeightCache; 2],
}

impl Filters {
    /// [`convolve`] with the filters of the edges' `codes` e `[M, W]`. The CPU takes a few edges at a time through all of it.
    pub fn convolve(self, codes: Matrix, atoms: Matrix, scales: Matrix, edges: &Edges) -> Matrix {
        let width = stepped_width("codes", &codes, edges.count());
        expect_shape("atoms", &atoms, [edges.atoms(), width]);
        expect_shape("scales", &scales, [edges.count(), 1]);
        for [weight, bias] in [&self.first, &self.second] {
            expect_shape("a weight", weight, [width; 2]);
            expect_shape("a bias", bias, [1, width]);
        }
        if !on_cpu(&codes.device()) {
            return self.convolve_in_parts(codes, atoms, scales, edges);
        }
        let Self { first: [w1, b1], second: [w2, b2], precision, caches } = self;
        apply_on::<Flex, _, 7>(
            FusedFilters { edges: edges.clone(), precision, caches },
            [codes, atoms, w1, b1, w2, b2, scales],
        )
    }

    /// Defines [`convolve`](Self::convolve) by the other operations, which is also how a GPU runs it.
    pub fn convolve_in_parts(self, codes: Matrix, atoms: Matrix, scales: Matrix, edges: &Edges) -> Matrix {
        convolve(self.of(codes), atoms, scales, edges)
    }

    /// The filters `[M, W]` of `codes` `[M, W]`.
    pub fn of(self, codes: Matrix) -> Matrix {
        let layer = |[weight, bias]: [Matrix; 2], cache, activation, x| {
            Linear { weight, bias: Some(bias), activation, precision: self.precision, cache: Some(cache) }
                .apply(x, None)
        };
        let [first, second] = self.caches;
        let hidden = layer(self.first, first, Activation::Softplus, codes);
        layer(self.second, second, Activation::Identity, hidden)
    }
}

/// [`convolve`] with filters that are interpolated linearly between the rows of `table` `[K, W]`. Only the CPU has it.
///
/// The constant `places` `[M, 1]` count in rows, and are held to the table's ends.
pub fn convolve_from_table(
    table: Matrix,
    places: Matrix,
    atoms: Matrix,
    scales: Matrix,
    edges: &Edges,
) -> Matrix {
    let rows = table.dims()[0];
    assert!(rows >= 2 && on_cpu(&table.device()), "a table has two rows or more, and is on the CPU");
    expect_shape("atoms", &atoms, [edges.atoms(), stepped_width("table", &table, rows)]);
    expect_shape("places", &places, [edges.count(), 1]);
    expect_shape("scales", &scales, [edges.count(), 1]);
    apply_on::<Flex, _, 4>(FilterTable(edges.clone()), [table, atoms, places, scales])
}

/// Its inputs are the table, the atoms, the places and the scales.
#[derive(Debug)]
pub(crate) struct FilterTable(pub Edges);

/// Its inputs are the codes, the atoms, each layer's weight and bias, and the scales.
#[derive(Debug)]
pub(crate) struct FusedFilters {
    pub edges: Edges,
    pub precision: Precision,
    pub caches: [WeightCache; 2],
}
