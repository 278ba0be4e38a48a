//! Fused tensor operations with hand-derived gradients, for burn on the CPU, CUDA and wgpu.
//!
//! Molecules are packed end to end with no padding (see [`Packing`]), and every tensor is an `f32` matrix.
//! Each operation has a plain-tensor definition in [`mod@reference`], a SIMD version for the CPU and a
//! CubeCL version for GPUs. A CPU operation runs on the calling thread: give each core its own small batch.
//!
//! ```
//! use burn::tensor::Device;
//! use ssd_kernels::{Packing, centre, matrix, values};
//!
//! let device = Device::flex();
//! let packing = Packing::of_sizes([2, 1], &device);
//! let points = matrix(vec![0., 0., 0., 2., 0., 0., 5., 5., 5.], 3, &device);
//! assert_eq!(values(centre(points, &packing)), [-1., 0., 0., 1., 0., 0., 0., 0., 0.]);
//! ```

#[allow(clippy::chunks_exact_to_as_chunks, reason = "the SIMD loads and stores take slices")]
mod cpu;
mod device;
mod edges;
mod extension;
mod filters;
#[cfg(feature = "gpu")]
mod gpu;
mod linear;
mod ops;
mod packing;
mod pair_mlp;
pub mod reference;
mod replay;
mod team;
mod tokens;
mod transfer;
mod vectors;

pub use device::{Compute, DeviceChoice, DeviceError, Precision};
pub use edges::{Edges, along_edges, convolve, edge_lengths, edge_products, rectified_sum};
pub use filters::{Filters, convolve_from_table};
pub use linear::{Activation, Linear, WeightCache, activate};
pub use ops::*;
pub use packing::{Packing, PackingPlan};
pub use pair_mlp::{PairMlp, Readout};
pub use replay::{Bundle, Part, Replayer};
pub use team::Team;
pub use tokens::{Sequences, attention};
pub use transfer::{integers, matrix, try_values, values};
pub use vectors::{
    average_directions, average_values, channel_lengths, channel_products, partner_weights, vector_norm,
};

/// The one tensor type of the operations: `[rows, columns]` of `f32`.
pub type Matrix = burn::tensor::Tensor<2>;
/// A flat list of `i32`.
pub type Integers = burn::tensor::Tensor<1, burn::tensor::Int>;
