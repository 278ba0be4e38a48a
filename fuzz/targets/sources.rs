//! The telling of formats, compression, tar archives, msgpack and QM9's XYZ files.
#![no_main]

use ssd_datasets::Dataset;

/// Gives each tar header its right checksum.
fn mend(bytes: &mut [u8]) {
    for header in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
}

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    let mut bytes = bytes.to_vec();
    mend(&mut bytes);
    ssd_fuzz::use_dataset(Dataset::from_bytes("input", bytes));
});
