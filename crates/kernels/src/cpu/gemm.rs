//! The matrix product, tuned for the small and skinny shapes of molecular networks.
//!
//! Both factors are read as 32-bit *words* along the inner dimension: one `f32`, or two `bf16`. One blocked
//! loop serves both. A row of the result never depends on the other rows, so batching cannot change it.

use super::activation::activate_in_place;
use super::simd::*;
use crate::{Activation, Precision};
use std::cell::RefCell;
use std::sync::OnceLock;

const PANEL: usize = 4 * LANES;
/// Rows and inner words of a cache block.
const BLOCK_ROWS: usize = 96;
const BLOCK_WORDS: usize = 192;

/// A strided matrix.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    pub row_step: usize,
    pub column_step: usize,
}

impl<'a> View<'a> {
    pub fn row_major(values: &'a [f32], [rows, columns]: [usize; 2]) -> Self {
        Self { values, rows, columns, row_step: columns, column_step: 1 }
    }

    pub fn transposed(self) -> Self {
        Self {
            rows: self.columns,
            columns: self.rows,
            row_step: self.column_step,
            column_step: self.row_step,
            ..self
        }
    }

    /// Row `index` of a view whose rows are contiguous.
    #[inline(always)]
    pub fn row(self, index: usize) -> &'a [f32] {
        &self.values[index * self.row_step..][..self.columns]
    }

    /// At most `count` rows from `first` on.
    fn some_rows(self, first: usize, count: usize) -> Self {
        Self { values: &self.values[first * self.row_step..], rows: count.min(self.rows - first), ..self }
    }

    fn columns_from(self, first: usize) -> Self {
        self.transposed().some_rows(first, usize::MAX).transposed()
    }

    fn assert_in_bounds(self) {
        assert!((self.rows - 1) * self.row_step + (self.columns - 1) * self.column_step < self.values.len());
    }
}

/// The two factors of a product, and where to keep the second if it is a weight.
#[derive(Clone, Copy)]
pub(super) struct Factors<'a> {
    pub a: View<'a>,
    pub b: View<'a>,
    pub cache: Option<&'a OnceLock<Panels>>,
}

/// A second factor in words, cut into panels of columns that each lie in one piece.
#[derive(Debug)]
pub(crate) struct Panels {
    storage: Vec<f32>,
    words: usize,
    /// Of every panel.
    width: usize,
}

impl Panels {
    /// `b` must be in words and whole vectors.
    #[inline(always)]
    fn new(b: View) -> Self {
        let width = b.columns.min(PANEL);
        let count = b.columns.next_multiple_of(width) * b.rows;
        let mut storage = super::unwritten(count + LANES);
        for (panel, lines) in aligned(&mut storage, count).chunks_exact_mut(width * b.rows).enumerate() {
            for (word, line) in lines.chunks_exact_mut(width).enumerate() {
                for (to, from) in
                    line.chunks_exact_mut(LANES).zip(b.row(word)[panel * width..].chunks_exact(LANES))
                {
                    to.copy_from_slice(from);
                }
            }
        }
        Self { storage, words: b.rows, width }
    }

    /// The panel that holds `column`, from there on.
    fn at(&self, column: usize) -> View<'_> {
        let start = self.storage.as_ptr().align_offset(64) + column / self.width * self.width * self.words;
        View::row_major(&self.storage[start..], [self.words, self.width]).columns_from(column % self.width)
    }
}

/// Where a product goes, and what is done to it on the way. Matrices are row-major `[m, n]`.
#[derive(Default)]
pub(super) struct Target<'a> {
    pub output: &'a mut [f32],
    pub bias: Option<&'a [f32]>,
    pub activation: Activation,
    pub slope: Option<&'a mut [f32]>,
    pub residual: Option<&'a [f32]>,
}

impl Target<'_> {
    /// Applies the activation, and then the residual, to a `block` of finished sums that is still in the cache.
    #[inline(always)]
    fn activate<S: Simd>(&mut self, simd: S, block: std::ops::Range<usize>) {
        let (output, slopes) = (&mut self.output[block.clone()], self.slope.as_deref_mut());
        activate_in_place(simd, self.activation, output, slopes.map(|slopes| &mut slopes[block.clone()]));
        if let Some(residual) = self.residual {
            for (sum, term) in output.iter_mut().zip(&residual[block]) {
                *sum += term;
            }
        }
    }
}

/// How the inner dimension is packed into words and multiplied.
pub(super) trait Words<S: Simd>: Copy {
    /// Values in a word.
    const VALUES: usize;

    fn simd(self) -> S;

    /// `view` with its columns packed into words, in whichever layout is cheapest.
    fn pack<'a>(self, view: View<'a>, scratch: &'a mut Vec<f32>) -> View<'a>;

    /// `sum` plus the products of the words of `a` and `b`.
    fn multiply_add(self, a: Lanes<S>, b: Lanes<S>, sum: Lanes<S>) -> Lanes<S>;
}

#[derive(Clone, Copy)]
struct Singles<S>(S);

impl<S: Simd> Words<S> for Singles<S> {
    const VALUES: usize = 1;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    #[inline(always)]
    fn pack<'a>(self, view: View<'a>, _: &'a mut Vec<f32>) -> View<'a> {
        view
    }

    #[inline(always)]
    fn multiply_add(self, a: Lanes<S>, b: Lanes<S>, sum: Lanes<S>) -> Lanes<S> {
        a.mul_add(b, sum)
    }
}

/// Whether this CPU multiplies `bf16` in hardware.
pub(crate) fn has_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return super::bf16::Pairs::detect().is_some();
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Stores `a·b` in `target`. A CPU without `bf16` products uses `f32`.
pub(super) fn gemm(factors @ Factors { a, b, .. }: Factors, target: Target, precision: Precision) {
    thread_local!(static SCRATCH: RefCell<[Vec<f32>; 3]> = RefCell::default());
    assert_eq!((a.columns, target.output.len()), (b.rows, a.rows * b.columns), "the shapes of a product");
    SCRATCH.with_borrow_mut(|scratch| match precision {
        // Packing a short inner dimension costs more than it saves.
        #[cfg(target_arch = "x86_64")]
        Precision::Bf16
            if a.columns >= 32
                && let Some(pairs) = super::bf16::Pairs::detect() =>
        {
            pairs.gemm(factors, target, scratch);
        }
        _ => vectorised!(simd => blocked(Singles(simd), factors, target, scratch)),
    });
}

/// `count` floats of `scratch`, starting on a cache line.
#[inline(always)]
pub(super) fn aligned(scratch: &mut Vec<f32>, count: usize) -> &mut [f32] {
    if scratch.len() < count + LANES {
        scratch.resize(count + LANES, 0.0);
    }
    let start = scratch.as_ptr().align_offset(64);
    &mut scratch[start..start + count]
}

#[inline(always)]
pub(super) fn blocked<S: Simd, W: Words<S>>(
    words: W,
    Factors { a, b, cache }: Factors,
    mut target: Target,
    [packed_a, packed_b, arranged_b]: &mut [Vec<f32>; 3],
) {
    let (k, n, depth) = (a.columns, b.columns, BLOCK_WORDS * W::VALUES);
    // Narrower instruction sets have registers for one 16-lane vector across.
    let widest = if S::f32s::LEN >= LANES { 4 } else { 1 };
    // Not `get_or_init`, whose closure would lose the instruction set.
    if let Some(empty) = cache.filter(|cache| cache.get().is_none()) {
        let _ = empty.set(Panels::new(second_factor(words, b, packed_b, arranged_b)));
    }
    let panels = cache.and_then(OnceLock::get);
    for inner in (0..k).step_by(depth) {
        let b = if panels.is_some() {
            b
        } else {
            second_factor(words, b.some_rows(inner, depth), packed_b, arranged_b)
        };
        let a = a.transposed().some_rows(inner, depth).transposed();
        for first_row in (0..a.rows).step_by(BLOCK_ROWS) {
            let a = words.pack(a.some_rows(first_row, BLOCK_ROWS), packed_a);
            let mut column = 0;
            while column < n {
                let b = match panels {
                    Some(panels) => panels.at(column).some_rows(inner / W::VALUES, BLOCK_WORDS),
                    None => b.columns_from(column),
                };
                let block = Block { a, b, first_row, n, starts: inner == 0, ends: inner + depth >= k };
                column += match (n - column).div_ceil(LANES).min(widest) {
                    // Up to 24 of AVX-512's 32 registers, and enough of them to hide a product's latency.
                    4 => block.panel::<S, W, 6, 4>(words, column, &mut target),
                    2 | 3 => block.panel::<S, W, 8, 2>(words, column, &mut target),
                    _ => block.panel::<S, W, 6, 1>(words, column, &mut target),
                };
            }
            if inner + depth >= k && target.activation != Activation::Identity {
                target.activate(words.simd(), first_row * n..(first_row + a.rows) * n);
            }
        }
    }
}

/// `b` as the register tile reads it.
#[inline(always)]
fn second_factor<'a, S: Simd, W: Words<S>>(
    words: W,
    b: View<'a>,
    packed: &'a mut Vec<f32>,
    arranged: &'a mut Vec<f32>,
) -> View<'a> {
    in_whole_vectors(words.simd(), words.pack(b.transposed(), packed).transposed(), arranged)
}

/// `view` with contiguous rows that are a whole number of vectors long.
#[inline(always)]
fn in_whole_vectors<'a, S: Simd>(simd: S, view: View<'a>, scratch: &'a mut Vec<f32>) -> View<'a> {
    let width = view.columns.next_multiple_of(LANES);
    if view.column_step == 1 && width == view.columns {
        return view;
    }
    let arranged = aligned(scratch, view.rows.next_multiple_of(LANES) * width);
    if view.column_step == 1 {
        for row in 0..view.rows {
            for column in (0..width).step_by(LANES) {
                store(load_partial(simd, &view.row(row)[column..]), arranged, row * width + column);
            }
        }
    } else {
        let source = view.transposed();
        for column in (0..width).step_by(LANES) {
            for row in (0..view.rows).step_by(LANES) {
                let mut square = [splat(simd, 0.0); LANES];
                // The first branch unrolls, and so stays in registers.
                if column + LANES <= source.rows && row + LANES <= source.columns {
                    for (index, lanes) in square.iter_mut().enumerate() {
                        *lanes = load(simd, source.values, (column + index) * source.row_step + row);
                    }
                } else {
                    for (index, lanes) in square.iter_mut().enumerate().take(source.rows - column) {
                        *lanes = load_partial(simd, &source.row(column + index)[row..]);
                    }
                }
                for (index, &lanes) in transpose(square).iter().enumerate() {
                    store(lanes, arranged, (row + index) * width + column);
                }
            }
        }
    }
    View::row_major(arranged, [view.rows, width])
}

#[inline(always)]
fn transpose<S: Simd>(square: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
    #[inline(always)]
    fn shuffle<S: Simd>(rows: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
        let mut mixed = rows;
        for index in 0..LANES / 2 {
            (mixed[2 * index], mixed[2 * index + 1]) = rows[index].interleave(rows[index + LANES / 2]);
        }
        mixed
    }
    shuffle(shuffle(shuffle(shuffle(square))))
}

/// One cache block of a product, in words.
struct Block<'a> {
    a: View<'a>,
    /// From the panel's first column on.
    b: View<'a>,
    first_row: usize,
    /// Columns of the result.
    n: usize,
    /// Whether this is the first and the last block along the inner dimension.
    starts: bool,
    ends: bool,
}

impl Block<'_> {
    /// Computes `V` vectors of every row from `column` on, `ROWS` rows at a time, and returns their width.
    #[inline(always)]
    fn panel<S: Simd, W: Words<S>, const ROWS: usize, const V: usize>(
        &self,
        words: W,
        column: usize,
        target: &mut Target,
    ) -> usize {
        let (simd, a, b) = (words.simd(), self.a, self.b);
        a.assert_in_bounds();
        b.assert_in_bounds();
        assert!(a.columns == b.rows && b.column_step == 1 && V * LANES <= b.columns);
        let mut bias = [splat(simd, 0.0); V];
        if let Some(values) = target.bias.filter(|_| self.starts) {
            for (vector, lanes) in bias.iter_mut().enumerate() {
                *lanes = load_partial(simd, &values[column + vector * LANES..]);
            }
        }
        let width = (self.n - column).min(V * LANES);
        for top in (0..a.rows).step_by(ROWS) {
            // A short last tile repeats the last row.
            let starts: [usize; ROWS] = std::array::from_fn(|row| (top + row).min(a.rows - 1) * a.row_step);
            let at = (self.first_row + top) * self.n + column;
            // The next tile's part of the result is fetched from memory while this one is computed.
            for matrix in
                [Some(&*target.output), target.slope.as_deref(), target.residual].into_iter().flatten()
            {
                for index in 0..ROWS * V {
                    prefetch(matrix, at + (ROWS + index / V) * self.n + index % V * LANES);
                }
            }
            let mut tile = [bias; ROWS];
            for word in 0..a.columns {
                // SAFETY: the assertions above keep `V` vectors of each of `b`'s rows in bounds.
                let b_row = unsafe { b.values.get_unchecked(word * b.row_step..).get_unchecked(..V * LANES) };
                for (sums, start) in tile.iter_mut().zip(starts) {
                    // SAFETY: the row is under `a.rows`, the word is under `a.columns`, and `a` is in bounds.
                    let a_word =
                        splat(simd, unsafe { *a.values.get_unchecked(start + word * a.column_step) });
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum = words.multiply_add(a_word, load(simd, b_row, vector * LANES), *sum);
                    }
                }
            }
            let rows = (a.rows - top).min(ROWS);
            // With constant bounds, the common case unrolls and the tile stays in registers.
            if rows == ROWS && width == V * LANES {
                self.finish(tile, at, [ROWS, V * LANES], target);
            } else {
                self.finish(tile, at, [rows, width], target);
            }
        }
        V * LANES
    }

    #[inline(always)]
    fn finish<S: Simd, const ROWS: usize, const V: usize>(
        &self,
        mut tile: [[Lanes<S>; V]; ROWS],
        at: usize,
        [rows, width]: [usize; 2],
        target: &mut Target,
    ) {
        macro_rules! each_vector {
            (|$lanes:ident, $values:ident| in $matrix:expr => $body:expr) => {
                for (row, sums) in tile[..rows].iter_mut().enumerate() {
                    let line = &$matrix[at + row * self.n..][..width];
                    for (vector, $lanes) in sums.iter_mut().enumerate() {
                        let $values = &line[vector * LANES..];
                        $body;
                    }
                }
            };
            (|$lanes:ident, $values:ident| into $matrix:expr => $body:expr) => {
                for (row, sums) in tile[..rows].iter_mut().enumerate() {
                    let line = &mut $matrix[at + row * self.n..][..width];
                    for (vector, $lanes) in sums.iter_mut().enumerate() {
                        let $values = &mut line[vector * LANES..];
                        $body;
                    }
                }
            };
        }
        if !self.starts {
            each_vector!(|sum, values| in target.output => *sum += load_partial(sum.simd, values));
        }
        if let Some(residual) =
            target.residual.filter(|_| self.ends && target.activation == Activation::Identity)
        {
            each_vector!(|sum, values| in residual => *sum += load_partial(sum.simd, values));
        }
        each_vector!(|sum, values| into target.output => store_partial(*sum, values));
    }
}
