//! GeoMol's split files: a NumPy array of three arrays or lists, which NumPy stores as a pickle.

use super::Fault;
use super::cursor::Cursor;
use super::pickle::{Pickle, Value};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// Reads GeoMol's `split0.npy`: the training, validation and test indices into a sorted list of file names.
pub fn split_indices(bytes: &[u8]) -> Result<[Vec<usize>; 3], Fault> {
    const OTHER_FILE: Fault =
        Fault::Malformed("it is not a NumPy array of three lists of indices, as split0.npy is");
    let mut input = Cursor(bytes.strip_prefix(MAGIC).ok_or(OTHER_FILE)?);
    let header = match input.array()? {
        [1, _] => input.array().and_then(|length| input.take(u16::from_le_bytes(length).into()))?,
        _ => input.long_run()?,
    };
    if !String::from_utf8_lossy(header).contains("'|O'") {
        return Err(OTHER_FILE);
    }
    let pickle = Pickle::parse(input.0, &mut |_, _| Ok(()))?;
    let parts = array(&pickle, pickle.root).and_then(|(_, parts)| pickle.list(parts));
    let Some(&[train, val, test]) = parts else { return Err(OTHER_FILE) };
    let read = |part| indices(&pickle, part).ok_or(OTHER_FILE);
    Ok([read(train)?, read(val)?, read(test)?])
}

/// An array's type and its content.
fn array<'a>(pickle: &Pickle<'a>, array: Value<'a>) -> Option<(Value<'a>, Value<'a>)> {
    let &[_version, _shape, dtype, _order, content] = pickle.list(pickle.object(array)?.1)? else {
        return None;
    };
    Some((dtype, content))
}

fn indices<'a>(pickle: &Pickle<'a>, part: Value<'a>) -> Option<Vec<usize>> {
    if let Some(items) = pickle.list(part) {
        let index = |item: &Value| match *item {
            Value::Number(index) if index >= 0.0 && index.fract() == 0.0 => Some(index as usize),
            _ => None,
        };
        return items.iter().map(index).collect();
    }
    let (dtype, Value::Bytes(bytes)) = array(pickle, part)? else { return None };
    let (arguments, state) = pickle.object(dtype)?;
    match (arguments.first()?, pickle.list(state)?.get(1)?) {
        (Value::Text(b"i8"), Value::Text(b"<")) => {
            bytes.as_chunks().0.iter().map(|&word| i64::from_le_bytes(word).try_into().ok()).collect()
        }
        (Value::Text(b"i4"), Value::Text(b"<")) => {
            bytes.as_chunks().0.iter().map(|&word| i32::from_le_bytes(word).try_into().ok()).collect()
        }
        _ => None,
    }
}
