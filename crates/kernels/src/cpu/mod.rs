//! The operations on the CPU, in SIMD that is chosen at run time.

mod activation;
mod attention;
mod averages;
#[cfg(target_arch = "x86_64")]
mod bf16;
mod centres;
mod cloud;
mod edges;
mod elementwise;
mod equivariant;
mod filter_table;
mod filters;
mod gemm;
mod logit_bias;
mod move_along_pairs;
mod norm;
mod pair_features;
mod pair_mlp;
mod products;
mod radial;
mod readout;
mod simd;
mod tokens;
mod vectors;

pub(crate) use gemm::{Panels, has_bf16};
pub(crate) use products::orthogonalise;

use crate::Packing;
use crate::extension::Native;
use crate::packing::Entry;
use burn::backend::Flex;
use burn::backend::tensor::FloatTensor;
use burn::tensor::TensorData;
use std::ops::Range;

type Buffer = FloatTensor<Flex>;

impl Native for Flex {
    fn dense(tensor: Buffer) -> Buffer {
        if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() }
    }
}

fn read(buffer: &Buffer) -> &[f32] {
    buffer.as_slice().expect("a dense f32 tensor")
}

/// The values of an `i32` tensor.
fn host_integers(integers: &crate::Integers) -> Buffer {
    Flex::dense(integers.clone().try_into_primitive::<Flex>().expect("they are on the CPU"))
}

fn dims(buffer: &Buffer) -> [usize; 2] {
    buffer.layout().shape().dims()
}

fn buffer(values: Vec<f32>, columns: usize) -> Buffer {
    let rows = values.len() / columns;
    Buffer::from_data(TensorData::new(values, [rows, columns]))
}

/// Zeros, as many as `buffer` has values.
fn zeros_like(buffer: &Buffer) -> Vec<f32> {
    vec![0.0; buffer.layout().num_elements()]
}

/// `count` arbitrary values, for a result that is written in full. Zeroing would cost a pass through memory.
fn unwritten(count: usize) -> Vec<f32> {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    {
        let mut values = Vec::with_capacity(count);
        // SAFETY: the compiler must assume that the empty block fills the buffer, and any bits are an `f32`.
        unsafe {
            std::arch::asm!("/* {0} */", in(reg) values.as_mut_ptr(), options(nostack, preserves_flags));
            values.set_len(count);
        }
        // Tests then catch any value that is read before it is written.
        if cfg!(debug_assertions) {
            values.fill(f32::NAN);
        }
        values
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    vec![0.0; count]
}

fn unwritten_like(buffer: &Buffer) -> Vec<f32> {
    unwritten(buffer.layout().num_elements())
}

/// The host's view of a [`Packing`].
struct Table(Buffer);

impl Table {
    fn of(packing: &Packing) -> Self {
        Self(host_integers(&packing.table))
    }

    fn entries(&self) -> &[Entry] {
        bytemuck::cast_slice(self.0.as_slice::<i32>().expect("the table holds i32"))
    }

    fn molecules(&self) -> impl Iterator<Item = Span> {
        let span = |entry: &Entry| Span {
            n: entry.size as usize,
            first_atom: entry.first_atom as usize,
            first_pair: entry.first_pair as usize,
        };
        let entries = self.entries();
        std::iter::successors(entries.first().map(span), move |last| {
            entries.get(last.first_atom + last.n).map(span)
        })
    }
}

/// One molecule of a batch. Its methods give ranges of values in row-major matrices of `width` columns.
#[derive(Clone, Copy)]
struct Span {
    n: usize,
    first_atom: usize,
    first_pair: usize,
}

impl Span {
    fn atoms(self, width: usize) -> Range<usize> {
        self.first_atom * width..(self.first_atom + self.n) * width
    }

    fn atom(self, i: usize, width: usize) -> Range<usize> {
        (self.first_atom + i) * width..(self.first_atom + i + 1) * width
    }

    fn pairs(self, width: usize) -> Range<usize> {
        self.first_pair * width..(self.first_pair + self.n * self.n) * width
    }

    /// The pairs (i, j) for every j.
    fn pairs_of(self, i: usize, width: usize) -> Range<usize> {
        (self.first_pair + i * self.n) * width..(self.first_pair + (i + 1) * self.n) * width
    }

    /// The row of the unordered pair of i and j.
    #[inline(always)]
    fn unordered(self, i: usize, j: usize) -> usize {
        (self.first_pair + self.first_atom + i.max(j) * (i.max(j) + 1)) / 2 + i.min(j)
    }
}
