//! SMILES lists and tables.
#![no_main]

use ssd_chemistry::input::{Format, Inputs};

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    // As a .csv file or as a .txt file.
    let format = bytes.starts_with(b",").then_some(Format::Table);
    let Ok(inputs) = Inputs::new("input", std::io::Cursor::new(bytes.to_vec()), format) else { return };
    inputs.flatten().flatten().for_each(|record| ssd_fuzz::use_molecule(&record.molecule.split_main_fragment().0));
});
