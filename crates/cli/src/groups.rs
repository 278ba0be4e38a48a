//! Reads a stream in groups of bounded memory.

/// A group ends with the entry that takes it past this size.
const MAX_GROUP_BYTES: usize = 32 << 20;

/// The next entries: at most `max_count`, and fewer if they are large. It is empty at the end of the stream.
pub fn take_group<T>(
    entries: &mut impl Iterator<Item = T>,
    max_count: usize,
    estimate_size: impl Fn(&T) -> usize,
) -> Vec<T> {
    let (mut group, mut byte_count) = (Vec::new(), 0);
    while group.len() < max_count && byte_count < MAX_GROUP_BYTES {
        let Some(entry) = entries.next() else { break };
        byte_count += estimate_size(&entry);
        group.push(entry);
    }
    group
}
