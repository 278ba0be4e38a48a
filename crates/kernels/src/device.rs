//! Choosing a device and the precision of its products.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// How matrix products round their factors. Sums, weights and every stored tensor are always `f32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// To `bf16` where the hardware multiplies it: CUDA, and CPUs with AVX-512 BF16. Elsewhere as `F32`.
    #[default]
    Bf16,
    /// Not at all. CUDA uses TF32.
    F32,
}

/// The device that a user asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    /// CUDA if it works, else a real GPU under wgpu, else the CPU.
    #[default]
    Auto,
    /// The CPU.
    Cpu,
    /// An NVIDIA GPU: the first of `CUDA_VISIBLE_DEVICES`.
    Cuda,
    /// The best Vulkan, Metal or DirectX adapter, a software one included.
    Wgpu,
}

/// Why a device cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum DeviceError {
    #[error("`{0}` is not one of {1}")]
    Unknown(String, &'static str),
    #[error("this program was built without {0}: rebuild it with `--features {0}`, or use `--device cpu`")]
    NotBuilt(&'static str),
    #[error("no {0} was found: install one, or use `--device cpu`")]
    Missing(&'static str),
    #[error("{wanted} GPUs were asked for, and {found} can be used: lower `--gpus`")]
    TooFew { wanted: usize, found: usize },
    #[error("the GPU ran out of memory: free some, or use `--device cpu`")]
    OutOfMemory,
    #[error("the GPU failed: {0}")]
    Failed(String),
    #[error("the work was called off")]
    Stopped,
}

impl DeviceError {
    /// burn hands a failure on only as text. These are the words of CubeCL, CUDA and cuBLAS for a lack of memory.
    pub(crate) fn from_report(report: &str) -> Self {
        let signs =
            ["can't allocate", "out of device memory", "out-of-memory", "out_of_memory", "alloc_failed"];
        let lowered = report.to_lowercase();
        match signs.iter().any(|sign| lowered.contains(sign)) {
            true => Self::OutOfMemory,
            false => Self::Failed(report.into()),
        }
    }
}

impl FromStr for DeviceChoice {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<Self, DeviceError> {
        match name.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda),
            "wgpu" => Ok(Self::Wgpu),
            _ => Err(DeviceError::Unknown(name.into(), "auto, cpu, cuda and wgpu")),
        }
    }
}

impl FromStr for Precision {
    type Err = DeviceError;

    fn from_str(name: &str) -> Result<Self, DeviceError> {
        match name.to_lowercase().as_str() {
            "bf16" => Ok(Self::Bf16),
            "f32" => Ok(Self::F32),
            _ => Err(DeviceError::Unknown(name.into(), "bf16 and f32")),
        }
    }
}

/// An open device, and the precision that its products really have. It displays as both.
#[derive(Clone, Debug)]
pub struct Compute {
    /// Without autodiff.
    pub device: Device,
    /// `F32` where the hardware has no `bf16` products.
    pub precision: Precision,
    /// Never `Auto`.
    kind: DeviceChoice,
    name: String,
}

impl Compute {
    /// The CPU, with as many threads as rayon's pool has.
    pub fn cpu(precision: Precision) -> Self {
        let precision = if crate::cpu::has_bf16() { precision } else { Precision::F32 };
        let threads = rayon::current_num_threads();
        let name = format!("cpu ({threads} thread{})", if threads == 1 { "" } else { "s" });
        Self { device: Device::flex(), precision, kind: DeviceChoice::Cpu, name }
    }

    /// Opens the device of `choice`.
    pub fn open(choice: DeviceChoice, precision: Precision) -> Result<Self, DeviceError> {
        match choice {
            DeviceChoice::Auto => Ok(Self::cuda(precision, 0)
                .or_else(|_| Self::wgpu(false, 0))
                .unwrap_or_else(|_| Self::cpu(precision))),
            DeviceChoice::Cpu => Ok(Self::cpu(precision)),
            DeviceChoice::Cuda => Self::cuda(precision, 0),
            DeviceChoice::Wgpu => Self::wgpu(true, 0),
        }
    }

    /// The GPU of this one's kind that has this `index`, among the `wanted`.
    pub(crate) fn sibling(&self, index: usize, wanted: usize) -> Result<Self, DeviceError> {
        let (sibling, found) = match self.kind {
            DeviceChoice::Cuda => (Self::cuda(self.precision, index).ok(), index),
            DeviceChoice::Wgpu => (Self::wgpu(false, index).ok(), index),
            _ => (None, 0),
        };
        sibling.ok_or(DeviceError::TooFew { wanted, found })
    }

    pub(crate) fn has_nccl(&self) -> bool {
        #[cfg(feature = "cuda")]
        return self.kind == DeviceChoice::Cuda && crate::gpu::has_nccl();
        #[cfg(not(feature = "cuda"))]
        false
    }

    /// Every kind of device that opens, the CPU first.
    pub fn all(precision: Precision) -> Vec<Self> {
        let choices = [DeviceChoice::Cpu, DeviceChoice::Cuda, DeviceChoice::Wgpu];
        choices.into_iter().filter_map(|choice| Self::open(choice, precision).ok()).collect()
    }

    /// The relative error to expect of a matrix product here.
    pub fn rounding(&self) -> f32 {
        match self.precision {
            Precision::Bf16 => 4e-3,
            Precision::F32 if self.kind == DeviceChoice::Cuda => 5e-4,
            Precision::F32 => 2e-6,
        }
    }

    /// Whether work should come as a small batch for each core, rather than as one large batch.
    pub fn is_cpu(&self) -> bool {
        crate::extension::on_cpu(&self.device)
    }

    #[cfg(feature = "gpu")]
    fn gpu(kind: DeviceChoice, device: Device, precision: Precision) -> Self {
        let model = device.identity().map(|identity| format!(" ({})", identity.name)).unwrap_or_default();
        Self { device, precision, kind, name: format!("{kind:?}").to_lowercase() + &model }
    }

    fn cuda(_precision: Precision, _index: usize) -> Result<Self, DeviceError> {
        #[cfg(feature = "cuda")]
        return Ok(Self::gpu(DeviceChoice::Cuda, crate::gpu::open_cuda(_index)?, _precision));
        #[cfg(not(feature = "cuda"))]
        Err(DeviceError::NotBuilt("cuda"))
    }

    fn wgpu(_allow_software: bool, _index: usize) -> Result<Self, DeviceError> {
        #[cfg(feature = "wgpu")]
        return Ok(Self::gpu(
            DeviceChoice::Wgpu,
            crate::gpu::open_wgpu(_allow_software, _index)?,
            Precision::F32,
        ));
        #[cfg(not(feature = "wgpu"))]
        Err(DeviceError::NotBuilt("wgpu"))
    }
}

impl std::fmt::Display for Compute {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let precision = if self.precision == Precision::Bf16 { "bf16" } else { "f32" };
        write!(formatter, "{}, {precision} products", self.name)
    }
}
