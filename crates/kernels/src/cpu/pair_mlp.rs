//! [`crate::PairMlp`], a few atoms' pairs at a time, so that they stay in the cache from the first layer to the readout.
//!
//! Training keeps only the second layer's sums. The gradient computes both activations again.

use super::gemm::{Factors, Target, View, gemm};
use super::readout::{Reader, ReaderGradient, add_weighted, row_dots};
use super::simd::*;
use super::{Buffer, Span, Table, buffer, read, unwritten, zeros_like};
use crate::extension::Op;
use crate::pair_mlp::FusedPairMlp;
use crate::{Readout, WIDTH_STEP};
use burn::backend::Flex;
use std::ops::Range;

/// The pairs of a run. More would leave the cache, and fewer would spend longer on the weight's gradient.
const RUN_PAIRS: usize = 384;

/// Consecutive atoms, each with its molecule, and the rows of their pairs.
struct Run {
    atoms: Vec<(Span, usize)>,
    pairs: Range<usize>,
}

impl Run {
    fn all(table: &Table) -> Vec<Self> {
        let mut runs = Vec::<Self>::new();
        for (span, i) in table.molecules().flat_map(|span| (0..span.n).map(move |i| (span, i))) {
            let own = span.pairs_of(i, 1);
            match runs.last_mut().filter(|run| run.pairs.len() + span.n <= RUN_PAIRS) {
                Some(run) => {
                    run.atoms.push((span, i));
                    run.pairs.end = own.end;
                }
                None => runs.push(Self { atoms: vec![(span, i)], pairs: own }),
            }
        }
        runs
    }

    /// Where an atom's pairs lie in a matrix of the run's own.
    fn of(&self, span: Span, i: usize, width: usize) -> Range<usize> {
        let (all, start) = (span.pairs_of(i, width), self.pairs.start * width);
        all.start - start..all.end - start
    }
}

/// The inputs' values.
struct Layers<'a> {
    width: usize,
    ends: &'a [f32],
    squares: &'a [[f32; 2]],
    first: [&'a [f32]; 2],
    second: [&'a [f32]; 2],
    reader: Reader<'a>,
}

impl<'a> Layers<'a> {
    fn of(op: &FusedPairMlp, inputs: &'a [Buffer]) -> Self {
        let [ends, squares, w1, b1, w2, b2, weight, bias] = std::array::from_fn(|input| read(&inputs[input]));
        let reader = Reader { readout: op.readout, weight, bias: bias[0] };
        Self {
            width: b1.len(),
            ends,
            squares: squares.as_chunks().0,
            first: [w1, b1],
            second: [w2, b2],
            reader,
        }
    }

    /// An atom's part of the output.
    fn place(&self, span: Span, i: usize) -> Range<usize> {
        if self.reader.readout == Readout::GatedSum { span.atom(i, self.width) } else { span.pairs_of(i, 1) }
    }

    /// The first layer's activations for the `run`, and their slopes if `SLOPES`.
    #[inline(always)]
    fn hidden<S: Simd, const SLOPES: bool>(
        &self,
        simd: S,
        run: &Run,
        hidden: &mut [f32],
        slopes: &mut [f32],
    ) {
        let width = self.width;
        for &(span, i) in &run.atoms {
            let (ends, start) = (&self.ends[span.atoms(2 * width)], run.of(span, i, width).start);
            for column in (0..width).step_by(WIDTH_STEP) {
                let (a, bias) =
                    (load_step(simd, ends, 2 * i * width + column), load_step(simd, self.first[1], column));
                let (now, then) =
                    (load_step(simd, self.first[0], column), load_step(simd, self.first[0], width + column));
                let a = [a[0] + bias[0], a[1] + bias[1]];
                for (j, ends) in ends.chunks_exact(2 * width).enumerate() {
                    let (b, [u, v]) =
                        (load_step(simd, ends, width + column), self.squares[span.unordered(i, j)]);
                    let low = silu(now[0].mul_add(u, then[0].mul_add(v, a[0] + b[0])));
                    let high = silu(now[1].mul_add(u, then[1].mul_add(v, a[1] + b[1])));
                    store_step([low.0, high.0], hidden, start + j * width + column);
                    if SLOPES {
                        store_step([low.1, high.1], slopes, start + j * width + column);
                    }
                }
            }
        }
    }
}

/// The activations of `sums`, and their slopes if `SLOPES`.
#[inline(always)]
fn activate<S: Simd, const SLOPES: bool>(simd: S, sums: &[f32], values: &mut [f32], slopes: &mut [f32]) {
    let outputs = values.as_chunks_mut::<LANES>().0.iter_mut().zip(slopes.as_chunks_mut::<LANES>().0);
    for (sums, (values, slopes)) in sums.as_chunks::<LANES>().0.iter().zip(outputs) {
        let (value, slope) = silu(load(simd, sums, 0));
        store(value, values, 0);
        if SLOPES {
            store(slope, slopes, 0);
        }
    }
}

#[inline(always)]
fn multiply(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}

/// `N` matrices with room for the longest of the `runs`.
fn scratch<const N: usize>(runs: &[Run], width: usize) -> [Vec<f32>; N] {
    std::array::from_fn(|_| unwritten(runs.iter().map(|run| run.pairs.len()).max().unwrap_or(0) * width))
}

impl Op<Flex, 8> for FusedPairMlp {
    fn forward(&self, inputs: [Buffer; 8], training: bool) -> (Buffer, Vec<Buffer>) {
        let (layers, runs) = (Layers::of(self, &inputs), Run::all(&Table::of(&self.packing)));
        let (width, pairs) = (layers.width, self.packing.pairs());
        let [rows, columns] =
            if self.readout == Readout::GatedSum { [self.packing.atoms(), width] } else { [pairs, 1] };
        let (mut output, mut kept) =
            (vec![0.0; rows * columns], unwritten(if training { pairs * width } else { 0 }));
        let [mut hidden, mut own_sums, mut messages] = scratch(&runs, width);
        for run in &runs {
            let size = run.pairs.len() * width;
            let sums =
                if training { &mut kept[run.pairs.start * width..][..size] } else { &mut own_sums[..size] };
            vectorised!(simd => layers.hidden::<_, false>(simd, run, &mut hidden, &mut []));
            let (a, b) = (
                View::row_major(&hidden, [run.pairs.len(), width]),
                View::row_major(layers.second[0], [width; 2]),
            );
            let target = Target { output: &mut *sums, bias: Some(layers.second[1]), ..Target::default() };
            gemm(Factors { a, b, cache: Some(self.cache.panels(false)) }, target, self.precision);
            vectorised!(simd => for &(span, i) in &run.atoms {
                let own = run.of(span, i, width);
                activate::<_, false>(simd, &sums[own.clone()], &mut messages, &mut hidden);
                layers.reader.forward(simd, &messages[..own.len()], i, &mut output[layers.place(span, i)]);
            });
        }
        (buffer(output, columns), inputs.into_iter().chain([buffer(kept, width)]).collect())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 8]) -> [Option<Buffer>; 8] {
        let (layers, runs) = (Layers::of(self, saved), Run::all(&Table::of(&self.packing)));
        let (width, kept, d_output) = (layers.width, read(&saved[8]), read(&gradient));
        let [mut d_ends, mut d_squares, mut d_w1, _, mut d_w2, mut d_b2] =
            std::array::from_fn(|input| zeros_like(&saved[input]));
        let (mut d_reader, mut earlier_w2) = (ReaderGradient(vec![0.0; width], 0.0), d_w2.clone());
        let [mut hidden, mut slopes, mut d_sums] = scratch(&runs, width);
        for run in &runs {
            let (shape, sums) = ([run.pairs.len(), width], &kept[run.pairs.start * width..]);
            vectorised!(simd => {
                for &(span, i) in &run.atoms {
                    let own = run.of(span, i, width);
                    let rows = &mut d_sums[own.clone()];
                    activate::<_, true>(simd, &sums[own], rows, &mut slopes);
                    layers.reader.backward(simd, rows, i, &d_output[layers.place(span, i)], &mut d_reader);
                    multiply(rows, &slopes);
                    for rows in rows.chunks(LANES * width) {
                        add_weighted(simd, rows, &[1.0; LANES], &mut d_b2);
                    }
                }
                layers.hidden::<_, true>(simd, run, &mut hidden, &mut slopes);
            });
            let (d_sums, second) =
                (View::row_major(&d_sums, shape), View::row_major(layers.second[0], [width; 2]));
            std::mem::swap(&mut d_w2, &mut earlier_w2);
            let target = Target { output: &mut d_w2, residual: Some(&earlier_w2), ..Target::default() };
            gemm(
                Factors { a: View::row_major(&hidden, shape).transposed(), b: d_sums, cache: None },
                target,
                self.precision,
            );
            let d_hidden = &mut hidden[..shape[0] * width];
            let factors = Factors { a: d_sums, b: second.transposed(), cache: Some(self.cache.panels(true)) };
            gemm(factors, Target { output: &mut *d_hidden, ..Target::default() }, self.precision);
            vectorised!(simd => for &(span, i) in &run.atoms {
                let (own, d_ends) = (run.of(span, i, width), &mut d_ends[span.atoms(2 * width)]);
                let d_inner = &mut d_hidden[own.clone()];
                multiply(d_inner, &slopes[own]);
                for (d_row, d_ends) in d_inner.chunks_exact(width).zip(d_ends.chunks_exact_mut(2 * width)) {
                    d_ends[width..].iter_mut().zip(d_row).for_each(|(sum, term)| *sum += term);
                }
                for (first, rows) in (0..).step_by(LANES).zip(d_inner.chunks(LANES * width)) {
                    add_weighted(simd, rows, &[1.0; LANES], &mut d_ends[2 * i * width..][..width]);
                    for (input, (weight, d_weight)) in layers.first[0].chunks_exact(width).zip(d_w1.chunks_exact_mut(width)).enumerate() {
                        let (mut squares, terms) = ([0.0; LANES], row_dots(simd, rows, weight).to_array());
                        for ((j, square), term) in (first..span.n).zip(&mut squares).zip(terms) {
                            *square = layers.squares[span.unordered(i, j)][input];
                            d_squares[2 * span.unordered(i, j) + input] += term;
                        }
                        add_weighted(simd, rows, &squares, d_weight);
                    }
                }
            });
        }
        // The first bias is added wherever an atom's own term is.
        let mut d_b1 = vec![0.0; width];
        d_ends
            .chunks_exact(2 * width)
            .for_each(|row| d_b1.iter_mut().zip(row).for_each(|(sum, term)| *sum += term));
        let columns = [2 * width, 2, width, width, width, width, width, 1];
        let mut gradients =
            [d_ends, d_squares, d_w1, d_b1, d_w2, d_b2, d_reader.0, vec![d_reader.1]].into_iter();
        columns.map(|columns| gradients.next().map(|values| buffer(values, columns)))
    }
}
