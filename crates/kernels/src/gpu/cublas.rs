//! cuBLAS on CubeCL's own buffers and stream.
//!
//! CubeCL's matmul is a hundred times slower where the output is small and the inner dimension long, as in every
//! weight gradient. A product here joins the queue of the device's server thread like any launch, so it runs in
//! order, never blocks the host, and can be recorded in a graph.

use super::{Buffer, dims, empty};
use crate::Precision;
use crate::linear::Factor;
use cubecl::device_handle::DeviceHandle;
use cubecl::server::{BufferBinding, ServerError};
use cubecl_environment::{backtrace::BackTrace, stream::StreamId};
use cubecl_server::stream::{ExecuteScope, WriteScoped};
use cubecl_server::{id::KernelId, runtime::Runtime};
use cudarc::cublas::sys::{
    cublasComputeType_t, cublasGemmAlgo_t, cublasHandle_t, cublasOperation_t, cudaStream_t,
};
use cudarc::cublas::{result as blas, sys};
use std::any::TypeId;
use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::error::Error;

type Server = <cubecl::cuda::CudaRuntime as Runtime>::Server;

/// Without a workspace of ours, cuBLAS would allocate while a graph is recorded, which CubeCL rejects.
const WORKSPACE_BYTES: usize = 32 << 20;

/// The sizes of one `cublasGemmEx`, in its column-major terms.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Gemm {
    transposed: [bool; 2],
    /// The result is m × n, and k is the inner dimension.
    mnk: [usize; 3],
    /// The leading dimensions of the two factors.
    leading: [usize; 2],
}

impl Gemm {
    /// The call for the row-major product A·B, given each factor's stored shape and whether to transpose it.
    ///
    /// cuBLAS sees a row-major matrix transposed, so it is asked for Bᵀ·Aᵀ: B is its first factor.
    fn row_major([a, b]: [([usize; 2], bool); 2]) -> Self {
        let used = |([rows, columns], transposed): ([usize; 2], bool)| {
            if transposed { [columns, rows] } else { [rows, columns] }
        };
        let ([rows, inner], [b_inner, columns]) = (used(a), used(b));
        assert_eq!(inner, b_inner, "the inner dimensions of a product");
        Self { transposed: [b.1, a.1], mnk: [columns, rows, inner], leading: [b.0[1], a.0[1]] }
    }
}

/// Whether `tensor` is on a CUDA device.
pub(super) fn serves(tensor: &Buffer) -> bool {
    tensor.client.service_id().service == TypeId::of::<Server>()
}

/// Queues the product of two dense matrices.
pub(super) fn multiply([a, b]: [Factor<Buffer>; 2], precision: Precision) -> Buffer {
    let call = Gemm::row_major([&a, &b].map(|factor| (dims(factor.tensor), factor.transposed)));
    let product = empty(a.tensor, [call.mnk[1], call.mnk[0]]);
    let stream = product.handle.stream;
    let buffers = [b.tensor, a.tensor, &product].map(|tensor| tensor.handle.clone().binding());
    DeviceHandle::<Server>::new(product.client.service_id().device).submit(move |server| {
        // The scope passes failures from the inputs to the output, and tells a recording what is written.
        let written = vec![buffers[2].clone()];
        ExecuteScope::launching(server, KernelId::new::<Gemm>(), stream, buffers[..2].iter(), written)
            .execute(|server| enqueue(server, stream, &buffers, call, precision));
    });
    product
}

/// Runs on the server thread, where the CUDA context is current.
fn enqueue(
    server: &mut Server,
    stream: StreamId,
    buffers: &[BufferBinding; 3],
    call: Gemm,
    precision: Precision,
) -> Result<(), ServerError> {
    // Dropping this releases other streams' buffers, so it must outlive the call.
    let mut streams = server.write_streams().resolve(stream, buffers.iter())?;
    // Addresses are looked up each time, because the pool moves buffers.
    let mut addresses = [0; 3];
    for (address, buffer) in addresses.iter_mut().zip(buffers) {
        streams.current().capturing.touch(buffer.stream, buffer.memory.descriptor().location());
        let memory = &mut streams.get(&buffer.stream).memory_management_gpu;
        *address = memory.get_resource(buffer.memory.clone(), buffer.offset_start, buffer.offset_end)?.ptr;
    }
    // SAFETY: the stream and the buffers are live, and `call` describes those dense buffers.
    unsafe { gemm(streams.current().sys.cast(), addresses, call, precision) }.map_err(|error| {
        ServerError::Generic {
            reason: format!("cuBLAS failed on {call:?}: {error}"),
            backtrace: BackTrace::capture(),
        }
    })
}

/// The handle of `stream`, made at first use and kept until exit. Recording a graph warms up first.
///
/// # Safety
/// `stream` must be live, and its context current.
unsafe fn handle(stream: cudaStream_t) -> Result<cublasHandle_t, Box<dyn Error>> {
    thread_local!(static HANDLES: RefCell<HashMap<cudaStream_t, cublasHandle_t>> = RefCell::default());
    HANDLES.with_borrow_mut(|handles| match handles.entry(stream) {
        Entry::Occupied(entry) => Ok(*entry.get()),
        // SAFETY: the caller's promise. The workspace is never freed.
        Entry::Vacant(entry) => unsafe {
            let (handle, workspace) =
                (blas::create_handle()?, cudarc::driver::result::malloc_sync(WORKSPACE_BYTES)?);
            // In this order, since setting the stream resets the workspace.
            blas::set_stream(handle, stream)?;
            sys::cublasSetWorkspace_v2(handle, workspace as *mut _, WORKSPACE_BYTES).result()?;
            Ok(*entry.insert(handle))
        },
    })
}

/// # Safety
/// As for [`handle`]. The addresses must be those of `f32` matrices of the sizes in `call`.
unsafe fn gemm(
    stream: cudaStream_t,
    [first, second, product]: [u64; 3],
    call: Gemm,
    precision: Precision,
) -> Result<(), Box<dyn Error>> {
    use cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
    let [op_first, op_second] =
        call.transposed.map(|transposed| if transposed { CUBLAS_OP_T } else { CUBLAS_OP_N });
    let ([m, n, k], [ld_first, ld_second]) =
        (call.mnk.map(|size| size as i32), call.leading.map(|size| size as i32));
    // Tensor cores round the f32 factors on the way in, and sum in f32.
    let compute = match precision {
        Precision::Bf16 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_16BF,
        Precision::F32 => cublasComputeType_t::CUBLAS_COMPUTE_32F_FAST_TF32,
    };
    let (f32_type, one, zero) = (sys::cudaDataType::CUDA_R_32F, 1.0f32, 0.0f32);
    #[rustfmt::skip]
    // SAFETY: the caller's promise. The scalars are read before the call returns.
    let status = unsafe {
        blas::gemm_ex(
            handle(stream)?, op_first, op_second, m, n, k,
            (&raw const one).cast(), first as *const _, f32_type, ld_first, second as *const _, f32_type, ld_second,
            (&raw const zero).cast(), product as *mut _, f32_type, m, compute, cublasGemmAlgo_t::CUBLAS_GEMM_DEFAULT,
        )
    };
    Ok(status?)
}

#[cfg(test)]
mod tests {
    use super::Gemm;
    use nalgebra::DMatrix;

    /// Needs no GPU: a column-major library plays cuBLAS.
    #[test]
    fn the_column_major_call_computes_the_row_major_product() {
        let (a, b) = (
            DMatrix::from_fn(2, 3, |i, j| (i * 3 + j) as f32),
            DMatrix::from_fn(3, 5, |i, j| (i + j * j) as f32),
        );
        for flags in [[false, false], [false, true], [true, false], [true, true]] {
            let stored = [(&a, flags[0]), (&b, flags[1])]
                .map(|(used, flag)| if flag { used.transpose() } else { used.clone() });
            let call = Gemm::row_major([0, 1].map(|index| (stored[index].shape().into(), flags[index])));
            let [first, second] = [0, 1].map(|index| {
                let row_major = stored[1 - index].transpose();
                let seen = DMatrix::from_column_slice(
                    call.leading[index],
                    row_major.len() / call.leading[index],
                    row_major.as_slice(),
                );
                if call.transposed[index] { seen.transpose() } else { seen }
            });
            assert_eq!([first.nrows(), second.ncols(), first.ncols()], call.mnk);
            assert_eq!((first * second).as_slice(), (&a * &b).transpose().as_slice());
        }
    }
}
