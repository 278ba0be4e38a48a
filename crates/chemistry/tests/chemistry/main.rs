//! Tests of the crate through its public interface.

mod enumeration;
mod fallback;
mod force_field;
mod geometry;
mod graph;
mod input;
mod isomers;
mod limits;
mod salts;
mod sdf;
mod shared;
mod smiles;
mod stereo;
mod structures;

use ssd_chemistry::{Molecule, Record, Rejected};

/// L-alanine from RDKit's ETKDG and MMFF: no wedges, an empty title, and a header that says 2D.
const ALANINE: &str = include_str!("alanine.mol");

fn molecule(smiles: &str) -> Molecule {
    Molecule::from_smiles(smiles).unwrap_or_else(|error| panic!("{smiles}: {error}"))
}

fn read_sdf(bytes: impl AsRef<[u8]>) -> Vec<Result<Record, Rejected>> {
    ssd_chemistry::sdf::split(bytes.as_ref()).map(|raw| raw.unwrap().parse()).collect()
}

fn read_one(bytes: impl AsRef<[u8]>) -> Record {
    let [record] = read_sdf(bytes).try_into().unwrap();
    record.unwrap()
}
