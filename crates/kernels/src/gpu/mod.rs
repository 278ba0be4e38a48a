//! The operations on CUDA and wgpu, as CubeCL kernels.
//!
//! Thirty-two neighbouring threads take one atom, and stride over its channels or its partners. No kernel uses
//! atomics, so results repeat exactly. Products, and sums over all rows, go to cuBLAS where there is one.

mod attention;
mod averages;
mod centres;
#[cfg(feature = "cuda")]
mod cublas;
mod edges;
mod elementwise;
mod equivariant;
mod graphs;
mod move_along_pairs;
mod norm;
mod open;
mod pair_features;
mod products;
mod radial;
mod thread;
mod vectors;

pub(crate) use graphs::Graphs;
pub(crate) use open::*;

use crate::Packing;
use crate::extension::{Gpu, Native};
use burn::tensor::{DType, Shape};
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::empty_device_contiguous_dtype;
use burn_cubecl::tensor::CubeTensor as Buffer;

impl Native for Gpu {
    fn dense(tensor: Buffer) -> Buffer {
        into_contiguous(tensor)
    }
}

fn dims(buffer: &Buffer) -> [usize; 2] {
    buffer.meta.shape().dims()
}

/// An uninitialised `f32` matrix on the device of `neighbour`.
fn empty(neighbour: &Buffer, shape: [usize; 2]) -> Buffer {
    empty_device_contiguous_dtype(
        neighbour.client.clone(),
        neighbour.device.clone(),
        Shape::new(shape),
        DType::F32,
    )
}

fn empty_like(buffer: &Buffer) -> Buffer {
    empty(buffer, dims(buffer))
}

fn device_integers(integers: &crate::Integers) -> Buffer {
    into_contiguous(integers.clone().try_into_primitive::<Gpu>().expect("they are on the GPU"))
}

fn table(packing: &Packing) -> Buffer {
    device_integers(&packing.table)
}

/// Launches `$kernel` with a row of threads for each of `$rows`, which it gets after its buffers.
macro_rules! launch {
    ($kernel:ident, $rows:expr, [$first:expr $(, $buffer:expr)*] $(, $scalar:expr)*) => {{
        use $crate::gpu::thread::{CUBE_ROWS, ROW_THREADS};
        let (first, rows): (&$crate::gpu::Buffer, usize) = (&$first, $rows);
        let cube = cubecl::CubeDim::new_2d(ROW_THREADS as u32, CUBE_ROWS as u32);
        let count = cubecl::calculate_cube_count_elemwise(&first.client, rows * ROW_THREADS, cube);
        $kernel::launch(
            &first.client,
            count,
            cube,
            first.clone().into_buffer_arg(),
            $($buffer.clone().into_buffer_arg(),)*
            rows,
            $($scalar),*
        )
    }};
}
use launch;

/// Launches `$kernel` with a thread for each of `$count` values. It gets the rows, then `$count`, after its buffers.
macro_rules! launch_flat {
    ($kernel:ident, $count:expr, $buffers:tt $(, $scalar:expr)*) => {{
        let count: usize = $count;
        $crate::gpu::launch!($kernel, count.div_ceil($crate::gpu::thread::ROW_THREADS), $buffers, count $(, $scalar)*)
    }};
}
use launch_flat;
