//! Finding a GPU, without the panics that burn has for one that is absent.

use crate::DeviceError;
use burn::tensor::{Device, DeviceType};
use cubecl::config::{CubeClRuntimeConfig, RuntimeConfig, cache::CacheConfig};

/// Keeps compiled kernels in the user's cache folder. NVRTC takes about a second for each.
fn cache_kernels() {
    let mut config = CubeClRuntimeConfig::default();
    config.compilation.cache = true;
    config.environment.path = CacheConfig::Global;
    // A program that has configured CubeCL already keeps its choice.
    CubeClRuntimeConfig::try_set(config.override_from_env());
}

#[cfg(feature = "cuda")]
pub(crate) fn open_cuda(index: usize) -> Result<Device, DeviceError> {
    use cudarc::driver::CudaContext;
    let require = |present: bool, what| if present { Ok(()) } else { Err(DeviceError::Missing(what)) };
    cache_kernels();
    require(index < Device::enumerate(DeviceType::Cuda).len(), "NVIDIA GPU and driver")?;
    let capability = CudaContext::new(index).and_then(|context| context.compute_capability());
    require(capability.is_ok_and(|(major, _)| major >= 8), "NVIDIA GPU of compute capability 8.0 or later")?;
    // SAFETY: these only try to load the libraries.
    let libraries =
        unsafe { cudarc::nvrtc::sys::is_culib_present() && cudarc::cublas::sys::is_culib_present() };
    let headers =
        cubecl::cuda::install::cuda_path().is_some_and(|path| path.join("include/cuda_runtime.h").exists());
    require(
        libraries && headers,
        "CUDA toolkit (NVRTC and cuBLAS on the library path, headers under CUDA_PATH)",
    )?;
    Ok(Device::cuda(index))
}

/// CubeCL makes the same test before it lets GPUs talk to each other.
#[cfg(feature = "cuda")]
pub(crate) fn has_nccl() -> bool {
    // SAFETY: this only tries to load the library.
    unsafe { cudarc::nccl::sys::is_culib_present() }
}

#[cfg(feature = "wgpu")]
pub(crate) fn open_wgpu(allow_software: bool, index: usize) -> Result<Device, DeviceError> {
    use burn::tensor::DeviceKind::{Cpu, DiscreteGpu, IntegratedGpu, VirtualGpu};
    cache_kernels();
    let present = Device::enumerate(DeviceType::Wgpu).into_vec();
    let best_first = [DiscreteGpu(index), IntegratedGpu(index), VirtualGpu(index)]
        .into_iter()
        .chain(allow_software.then_some(Cpu));
    let best = best_first.map(Device::wgpu).find(|device| present.contains(device));
    best.ok_or(DeviceError::Missing("Vulkan, Metal or DirectX 12 driver"))
}
