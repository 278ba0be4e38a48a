//! Norms, lengths and products of vector channels, sixteen channels at a time.

use super::simd::*;
use super::{Buffer, Span, Table, buffer, dims, read, unwritten, unwritten_like, zeros_like};
use crate::extension::{Op, unpack};
use crate::vectors::{ChannelLengths, ChannelProducts, LENGTH_GUARD, VectorNorm};
use burn::backend::Flex;

/// One atom's vectors in sixteen channels.
#[derive(Clone, Copy)]
pub(super) struct Vectors<S: Simd>([Lanes<S>; 3]);

/// Sixteen channels of a molecule in a `[3A, C]` matrix.
#[derive(Clone, Copy)]
pub(super) struct Channels {
    pub span: Span,
    pub column: usize,
    pub width: usize,
}

impl Channels {
    pub fn all(table: &Table, width: usize) -> impl Iterator<Item = Self> {
        table
            .molecules()
            .flat_map(move |span| (0..width).step_by(LANES).map(move |column| Self { span, column, width }))
    }

    #[inline(always)]
    pub fn load<S: Simd>(self, simd: S, values: &[f32], i: usize) -> Vectors<S> {
        let values = &values[self.span.atom(i, 3 * self.width)][self.column..];
        Vectors([load(simd, values, 0), load(simd, values, self.width), load(simd, values, 2 * self.width)])
    }

    #[inline(always)]
    pub fn store<S: Simd>(self, vectors: Vectors<S>, values: &mut [f32], i: usize) {
        let values = &mut values[self.span.atom(i, 3 * self.width)][self.column..];
        for (axis, lanes) in vectors.0.into_iter().enumerate() {
            store(lanes, values, axis * self.width);
        }
    }

    /// Where these channels of the pair (i, j) lie in an `[E, C]` matrix.
    #[inline(always)]
    pub fn pair(self, i: usize, j: usize) -> usize {
        (self.span.first_pair + i * self.span.n + j) * self.width + self.column
    }

    #[inline(always)]
    fn mean<S: Simd>(self, simd: S, values: &[f32]) -> Vectors<S> {
        let (mut mean, share) = (Vectors::zero(simd), splat(simd, (self.span.n as f32).recip()));
        for i in 0..self.span.n {
            mean = mean.plus(self.load(simd, values, i), share);
        }
        mean
    }
}

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self([splat(simd, 0.0); 3])
    }

    /// `self + factor·other`.
    #[inline(always)]
    pub fn plus(self, Self([x, y, z]): Self, factor: Lanes<S>) -> Self {
        Self([x.mul_add(factor, self.0[0]), y.mul_add(factor, self.0[1]), z.mul_add(factor, self.0[2])])
    }

    #[inline(always)]
    pub fn minus(self, Self([x, y, z]): Self) -> Self {
        Self([self.0[0] - x, self.0[1] - y, self.0[2] - z])
    }

    #[inline(always)]
    pub fn times(self, factor: Lanes<S>) -> Self {
        Self([self.0[0] * factor, self.0[1] * factor, self.0[2] * factor])
    }

    #[inline(always)]
    pub fn dot(self, Self([x, y, z]): Self) -> Lanes<S> {
        self.0[0].mul_add(x, self.0[1].mul_add(y, self.0[2] * z))
    }

    #[inline(always)]
    pub fn length(self) -> Lanes<S> {
        (self.dot(self) + LENGTH_GUARD).sqrt()
    }
}

impl VectorNorm {
    /// The mean of the vectors, and what they are divided by.
    #[inline(always)]
    fn moments<S: Simd>(&self, simd: S, channels: Channels, vectors: &[f32]) -> (Vectors<S>, Lanes<S>) {
        let (mean, mut sum) = (channels.mean(simd, vectors), splat(simd, 0.0));
        if !self.rescale {
            return (mean, splat(simd, 1.0));
        }
        for i in 0..channels.span.n {
            sum += channels.load(simd, vectors, i).minus(mean).length();
        }
        (mean, sum / channels.span.n as f32)
    }
}

impl Op<Flex, 2> for VectorNorm {
    fn forward(&self, inputs: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([vectors, gain], mut normed) = (inputs.each_ref().map(read), unwritten_like(&inputs[0]));
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.packing), gain.len()) {
            let (mean, size) = self.moments(simd, channels, vectors);
            let factor = load(simd, gain, channels.column) / size;
            for i in 0..channels.span.n {
                channels.store(channels.load(simd, vectors, i).minus(mean).times(factor), &mut normed, i);
            }
        });
        (buffer(normed, gain.len()), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([vectors, gain], d_normed) = (unpack(saved).each_ref().map(read), read(&gradient));
        let (mut d_vectors, mut d_gain) = (unwritten(vectors.len()), vec![0.0; gain.len()]);
        vectorised!(simd => for channels in Channels::all(&Table::of(&self.packing), gain.len()) {
            let ((mean, size), n, mut along) = (self.moments(simd, channels, vectors), channels.span.n, splat(simd, 0.0));
            for i in 0..n {
                along += channels.load(simd, vectors, i).minus(mean).dot(channels.load(simd, d_normed, i));
            }
            accumulate(along / size, &mut d_gain, channels.column);
            let factor = load(simd, gain, channels.column) / size;
            let inward = -along * factor / size * (f32::from(self.rescale) / n as f32);
            for i in 0..n {
                let centred = channels.load(simd, vectors, i).minus(mean);
                let d_centred = channels.load(simd, d_normed, i).times(factor).plus(centred, inward / centred.length());
                channels.store(d_centred, &mut d_vectors, i);
            }
            let d_mean = channels.mean(simd, &d_vectors);
            for i in 0..n {
                channels.store(channels.load(simd, &d_vectors, i).minus(d_mean), &mut d_vectors, i);
            }
        });
        [d_vectors, d_gain].map(|values| Some(buffer(values, gain.len())))
    }
}

impl Op<Flex, 1> for ChannelLengths {
    fn forward(&self, [vectors]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let [rows, width] = dims(&vectors);
        let mut lengths = unwritten(rows / 3 * width);
        vectorised!(simd => for (atom, row) in read(&vectors).chunks_exact(3 * width).zip(lengths.chunks_exact_mut(width)) {
            for at in (0..width).step_by(LANES) {
                let vectors = Vectors([load(simd, atom, at), load(simd, atom, at + width), load(simd, atom, at + 2 * width)]);
                store(vectors.length(), row, at);
            }
        });
        let lengths = buffer(lengths, width);
        (lengths.clone(), vec![vectors, lengths])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let ([vectors, lengths], [_, width], d_lengths) =
            (unpack(saved).each_ref().map(read), dims(&gradient), read(&gradient));
        let mut d_vectors = unwritten(vectors.len());
        vectorised!(simd => for row in 0..vectors.len() / width {
            for column in (0..width).step_by(LANES) {
                let (at, atom) = (row * width + column, row / 3 * width + column);
                store(load(simd, vectors, at) * load(simd, d_lengths, atom) / load(simd, lengths, atom), &mut d_vectors, at);
            }
        });
        [Some(buffer(d_vectors, width))]
    }
}

impl Op<Flex, 1> for ChannelProducts {
    fn forward(&self, [input]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let (vectors, [_, width]) = (read(&input), dims(&input));
        let mut products = unwritten(self.0.unordered_pairs() * width);
        vectorised!(simd => for channels @ Channels { span, column, .. } in Channels::all(&Table::of(&self.0), width) {
            for i in 0..span.n {
                let own = channels.load(simd, vectors, i);
                for j in 0..=i {
                    store(own.dot(channels.load(simd, vectors, j)), &mut products, span.unordered(i, j) * width + column);
                }
            }
        });
        (buffer(products, width), vec![input])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let (vectors, d_products, [_, width]) = (read(&saved[0]), read(&gradient), dims(&gradient));
        let mut d_vectors = zeros_like(&saved[0]);
        vectorised!(simd => for channels @ Channels { span, column, .. } in Channels::all(&Table::of(&self.0), width) {
            for i in 0..span.n {
                let mut sum = Vectors::zero(simd);
                // An atom's product with itself has it twice.
                for j in (0..span.n).chain([i]) {
                    sum = sum.plus(channels.load(simd, vectors, j), load(simd, d_products, span.unordered(i, j) * width + column));
                }
                channels.store(sum, &mut d_vectors, i);
            }
        });
        [Some(buffer(d_vectors, width))]
    }
}
