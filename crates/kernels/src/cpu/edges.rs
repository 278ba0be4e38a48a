//! The operations on [`Edges`].

use super::simd::*;
use super::{Buffer, buffer, dims, host_integers, read, unwritten, unwritten_like};
use crate::edges::{AlongEdges, EdgeLengths, Messages, RectifiedSum};
use crate::extension::{Op, unpack};
use crate::ops::DISTANCE_GUARD;
use crate::{Edges, WIDTH_STEP};
use burn::backend::Flex;

/// The host's view of [`Edges`].
pub(super) struct Lists([Buffer; 3]);

impl Lists {
    pub fn of(edges: &Edges) -> Self {
        Self([&edges.ends, &edges.starts, &edges.incident].map(host_integers))
    }

    fn list(&self, index: usize) -> &[i32] {
        self.0[index].as_slice().expect("the lists hold i32")
    }

    /// Each edge's two atoms.
    pub fn ends(&self) -> impl Iterator<Item = [usize; 2]> {
        self.list(0).as_chunks().0.iter().map(|ends: &[i32; 2]| ends.map(|atom| atom as usize))
    }

    /// For each atom, its edges and their other ends.
    fn stars(&self) -> impl Iterator<Item = &[[i32; 2]]> {
        let incident = self.list(2).as_chunks().0;
        self.list(1).windows(2).map(|range| &incident[range[0] as usize..range[1] as usize])
    }
}

/// Sums `$term` over each atom's edges into `$sums`, a step of columns at a time.
macro_rules! sum_stars {
    ($simd:ident, $lists:expr, $sums:expr, $width:expr, |$atom:ident, $edge:ident, $other:ident, $column:ident, $sum:ident| $term:block) => {
        for ($atom, (star, row)) in $lists.stars().zip($sums.chunks_exact_mut($width)).enumerate() {
            for $column in (0..$width).step_by(WIDTH_STEP) {
                let mut $sum = [splat($simd, 0.0); 2];
                for &[edge, other] in star {
                    let ($edge, $other) = (edge as usize, other as usize);
                    $term
                }
                store_step($sum, row, $column);
            }
        }
    };
}

/// `scale`·(a_i ⊙ b_j + a_j ⊙ b_i) in the edge's `row`, or zeros if it is blank.
#[inline(always)]
pub(super) fn cross<S: Simd>(simd: S, [i, j]: [usize; 2], [a, b]: [&[f32]; 2], scale: f32, row: &mut [f32]) {
    let (width, scale) = (row.len(), if i == j { 0.0 } else { scale });
    let (a_i, a_j) = (&a[i * width..][..width], &a[j * width..][..width]);
    let (b_i, b_j) = (&b[i * width..][..width], &b[j * width..][..width]);
    for at in (0..width).step_by(LANES) {
        let sum = load(simd, a_i, at).mul_add(load(simd, b_j, at), load(simd, a_j, at) * load(simd, b_i, at));
        store(sum * scale, row, at);
    }
}

impl Messages for Flex {
    fn gather(edges: &Edges, inputs: [&Buffer; 2], scales: Option<&Buffer>) -> Buffer {
        let ([values, atoms], [_, width], scales) = (inputs.map(read), dims(inputs[1]), scales.map(read));
        let (mut sums, lists) = (unwritten_like(inputs[1]), Lists::of(edges));
        vectorised!(simd => sum_stars!(simd, lists, sums, width, |_atom, edge, other, column, sum| {
            let scale = scales.map_or(1.0, |scales| scales[edge]);
            let (v, h) = (load_step(simd, values, edge * width + column), load_step(simd, atoms, other * width + column));
            sum = [(v[0] * scale).mul_add(h[0], sum[0]), (v[1] * scale).mul_add(h[1], sum[1])];
        }));
        buffer(sums, width)
    }

    fn cross(edges: &Edges, inputs: [&Buffer; 2], scales: Option<&Buffer>) -> Buffer {
        let ([a, b], [_, width], scales) = (inputs.map(read), dims(inputs[0]), scales.map(read));
        let (mut products, lists) = (unwritten(edges.count() * width), Lists::of(edges));
        vectorised!(simd => for (edge, (ends, row)) in lists.ends().zip(products.chunks_exact_mut(width)).enumerate() {
            cross(simd, ends, [a, b], scales.map_or(0.5, |scales| scales[edge]), row);
        });
        buffer(products, width)
    }
}

/// `values` where `a + b` is positive, and zero elsewhere.
#[inline(always)]
fn where_active<S: Simd>(values: Lanes<S>, a: Lanes<S>, b: Lanes<S>) -> Lanes<S> {
    (a + b).simd_gt(0.0).select(values, splat(a.simd, 0.0))
}

impl Op<Flex, 2> for RectifiedSum {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([codes, atoms], [_, width]) = (inputs.each_ref().map(read), dims(&inputs[1]));
        let (mut sums, lists) = (unwritten_like(&inputs[1]), Lists::of(&self.0));
        vectorised!(simd => {
            sum_stars!(simd, lists, sums, width, |_atom, edge, other, column, sum| {
                let (e, h) = (load_step(simd, codes, edge * width + column), load_step(simd, atoms, other * width + column));
                sum = [sum[0] + (e[0] + h[0]).max(0.0), sum[1] + (e[1] + h[1]).max(0.0)];
            });
            sums.iter_mut().zip(atoms).for_each(|(sum, own)| *sum += own);
        });
        (buffer(sums, width), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([codes, atoms], [_, width]) = (unpack(saved).each_ref().map(read), dims(&gradient));
        let (d_sums, lists) = (read(&gradient), Lists::of(&self.0));
        let (mut d_codes, mut d_atoms) = (unwritten(codes.len()), d_sums.to_vec());
        vectorised!(simd => for (edge, [i, j]) in lists.ends().enumerate() {
            for column in (0..width).step_by(LANES) {
                let (at_i, at_j, code) = (i * width + column, j * width + column, load(simd, codes, edge * width + column));
                let real = f32::from(i != j);
                let to_i = where_active(load(simd, d_sums, at_j) * real, code, load(simd, atoms, at_i));
                let to_j = where_active(load(simd, d_sums, at_i) * real, code, load(simd, atoms, at_j));
                store(to_i + to_j, &mut d_codes, edge * width + column);
                accumulate(to_i, &mut d_atoms, at_i);
                accumulate(to_j, &mut d_atoms, at_j);
            }
        });
        [d_codes, d_atoms].map(|values| Some(buffer(values, width)))
    }
}

/// x_i − x_j, and its guarded length.
fn separation(points: &[f32], [i, j]: [usize; 2]) -> ([f32; 3], f32) {
    let points = points.as_chunks::<3>().0;
    let offset = [0, 1, 2].map(|axis| points[i][axis] - points[j][axis]);
    (offset, offset.iter().fold(DISTANCE_GUARD, |sum, x| sum + x * x).sqrt())
}

impl Op<Flex, 1> for EdgeLengths {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let points = read(&points);
        (buffer(Lists::of(&self.0).ends().map(|ends| separation(points, ends).1).collect(), 1), Vec::new())
    }

    fn backward(&self, _: &[Buffer], _: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [None]
    }
}

impl Op<Flex, 2> for AlongEdges {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let [scalars, points] = inputs.each_ref().map(read);
        let mut vectors = vec![0.0; points.len()];
        for (ends @ [i, j], scalar) in Lists::of(&self.0).ends().zip(scalars) {
            let (offset, length) = separation(points, ends);
            for (axis, part) in offset.map(|x| x * (scalar / length)).into_iter().enumerate() {
                vectors[3 * i + axis] += part;
                vectors[3 * j + axis] -= part;
            }
        }
        (buffer(vectors, 3), vec![inputs[1].clone()])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let (points, d_vectors) = (read(&saved[0]), read(&gradient));
        let along = |ends| {
            let ((offset, length), (pull, _)) = (separation(points, ends), separation(d_vectors, ends));
            offset.iter().zip(pull).map(|(x, y)| x * y).sum::<f32>() / length
        };
        [Some(buffer(Lists::of(&self.0).ends().map(along).collect(), 1)), None]
    }
}
