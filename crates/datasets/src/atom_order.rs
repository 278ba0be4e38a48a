//! Moving from one atom order to another.

/// Each atom's value, such as its position, after atom `i` has become atom `map[i]`.
pub(crate) fn renumbered<T: Copy>(values: &[T], map: &[u16]) -> Vec<T> {
    let mut moved = values.to_vec();
    for (&value, &atom) in values.iter().zip(map) {
        moved[usize::from(atom)] = value;
    }
    moved
}
