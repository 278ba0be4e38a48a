//! Copies between the host and a device.

use crate::{DeviceError, Integers, Matrix};
use burn::tensor::{DType, Device, Tensor, TensorData};

/// Row-major `values` as a `[values.len() / columns, columns]` matrix.
pub fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Matrix {
    let count = values.len();
    // Uploaded flat, since CUDA would pad the rows of a matrix and every kernel would then copy it.
    Tensor::<1>::from_data(TensorData::new(values, [count]), (device, DType::F32))
        .reshape([count / columns, columns])
}

/// `values` on `device`.
pub fn integers(values: Vec<i32>, device: &Device) -> Integers {
    let count = values.len();
    Tensor::from_data(TensorData::new(values, [count]), (device, DType::I32))
}

/// The row-major values of `matrix`. Waits for the device, and fails if any of the work behind them did.
pub fn try_values(matrix: Matrix) -> Result<Vec<f32>, DeviceError> {
    let data = matrix.try_into_data().map_err(|error| DeviceError::from_report(&error.to_string()))?;
    Ok(data.try_into_vec().expect("a matrix holds f32"))
}

/// [`try_values`] for tests and examples: it panics if the device has failed.
pub fn values(matrix: Matrix) -> Vec<f32> {
    try_values(matrix).expect("the device works")
}
