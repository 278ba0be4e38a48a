//! PyTorch tensors inside a pickle.

use super::pickle::{Pickle, Value};

/// A saved storage names its type within this many bytes.
const PREAMBLE_BYTES: usize = 400;
const FLOAT_STORAGE: &[u8] = b"torch\nFloatStorage\n";

/// The elements, if these arguments of `_rebuild_tensor_v2` make a float32 vector or matrix that is the whole
/// of its storage, row by row.
pub(super) fn floats<'a>(pickle: &Pickle<'a>, arguments: &[Value<'a>]) -> Option<&'a [u8]> {
    use Value::Number;
    let &[Value::Bytes(saved), Number(0.0), shape, strides, ..] = arguments else { return None };
    let count = match (pickle.list(shape)?, pickle.list(strides)?) {
        (&[Number(length)], [Number(1.0)]) => length,
        (&[Number(rows), Number(columns)], &[Number(stride), Number(1.0)]) if stride == columns => {
            rows * columns
        }
        _ => return None,
    } as usize;
    // `torch.save` ends with the number of elements and then the elements.
    let (preamble, elements) = saved.split_at(saved.len().checked_sub(count.checked_mul(size_of::<f32>())?)?);
    let mut names = preamble.windows(FLOAT_STORAGE.len()).take(PREAMBLE_BYTES);
    (preamble.ends_with(&(count as u64).to_le_bytes()) && names.any(|name| name == FLOAT_STORAGE))
        .then_some(elements)
}
