//! Pickles of every layout, RDKit's binary molecules, and GeoMol's split files.
#![no_main]

use ssd_datasets::{Dataset, formats};

/// A pickle in GeoMol's layout, so that a bare molecule reaches the cleaning too.
fn pickled(binary: &[u8]) -> Vec<u8> {
    let length = (binary.len() as u32).to_le_bytes();
    [b"\x80\x03}\x8c\x03CCO]crdkit.Chem.rdchem\nMol\nB", &length[..], binary, b"\x85Ras."].concat()
}

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    _ = formats::split_indices(bytes);
    if formats::rdkit_molecule(bytes).is_ok() {
        ssd_fuzz::use_dataset(Dataset::from_bytes("input", pickled(bytes)));
    } else if bytes.starts_with(&[0x80]) {
        ssd_fuzz::use_dataset(Dataset::from_bytes("input", bytes.to_vec()));
    }
});
