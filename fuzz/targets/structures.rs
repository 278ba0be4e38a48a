//! SDF and MOL, as molecules and as given, and XYZ.
#![no_main]

use ssd_chemistry::{sdf, structures};

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    for record in sdf::split(bytes).flatten().flat_map(|raw| raw.parse()) {
        ssd_fuzz::use_molecule(&record.molecule);
    }
    let Ok(entries) = structures::open(&ssd_fuzz::file("input.txt", bytes)) else { return };
    for structure in entries.flatten().flatten() {
        _ = (structure.valid_molecule(), structure.append_sdf(&mut Vec::new()));
    }
});
