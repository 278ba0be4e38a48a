//! The pack, with its checksums made right.
#![no_main]

use ssd_datasets::Dataset;

const ENTRY_BYTES: usize = 48;
const TRAILER_BYTES: usize = 36;

/// The little-endian number in `width` bytes from `at`.
fn number(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..)?.get(..width)?.iter().rfold(0, |sum, &byte| sum << 8 | usize::from(byte)))
}

fn mend_entry(bytes: &mut [u8], at: usize) -> Option<()> {
    let size = number(bytes, at + 24, 4)? * (4 + 12 * number(bytes, at + 32, 2)?);
    let checksum = crc32fast::hash(bytes.get(number(bytes, at, 8)?..)?.get(..size)?);
    bytes[at + 16..at + 20].copy_from_slice(&checksum.to_le_bytes());
    Some(())
}

fn mend(bytes: &mut [u8]) -> Option<()> {
    let trailer = bytes.len().checked_sub(TRAILER_BYTES)?;
    let [graphs, entries, report] = [0, 8, 16].map(|offset| number(bytes, trailer + offset, 8));
    (entries?..report?.min(trailer)).step_by(ENTRY_BYTES).for_each(|at| _ = mend_entry(bytes, at));
    let (covered, checksum) = bytes.split_last_chunk_mut()?;
    *checksum = crc32fast::hash(covered.get(graphs?..)?).to_le_bytes();
    Some(())
}

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    if bytes.starts_with(b"\x89SSDPACK") {
        let mut bytes = bytes.to_vec();
        mend(&mut bytes);
        ssd_fuzz::use_dataset(Dataset::from_bytes("input", bytes));
    }
});
