//! The files that the field distributes. Nothing in them is executed.
//!
//! [`Dataset::open`](crate::Dataset::open) and [`Dataset::from_bytes`](crate::Dataset::from_bytes) read GEOM's
//! pickles and msgpack files, the pickles of ConfGF, GeoDiff and GeoMol, and QM9's XYZ files. The functions here
//! read the pieces that are not data sets.

mod cursor;
mod geodiff;
pub(crate) mod geomol;
pub(crate) mod msgpack;
pub(crate) mod npy;
mod pickle;
pub(crate) mod pickled;
pub(crate) mod rdkit;
mod summary;
mod tensor;
pub(crate) mod xyz;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use ssd_chemistry::Ensemble;

pub use self::geomol::{TestRow, test_table};
pub use self::npy::split_indices;
pub use self::summary::{SummaryRow, summary};
pub use self::xyz::uncharacterised;

/// The most that one molecule's file or record may hold.
pub(crate) const MAX_MOLECULE_BYTES: usize = 128 << 20;

/// Why a file, or one molecule or conformer in it, cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Fault {
    #[error("it ends too early; copy or download it again")]
    Truncated,
    #[error(
        "it names the Python object {0}; only molecules and their data are read, and nothing is executed"
    )]
    ForeignObject(String),
    #[error(
        "it is not a pickle of conformers: opcode {opcode:#04x} at byte {offset} is not one that they use"
    )]
    Opcode { opcode: u8, offset: usize },
    #[error("{0}")]
    Malformed(&'static str),
    #[error("{0}")]
    Syntax(String),
    #[error("it is past the limit of {0} {1}")]
    TooLarge(usize, &'static str),
    #[error("its molecule is in RDKit's binary format {0}, and 11 to 16 are read; convert it to SDF")]
    RdkitVersion(u32),
    #[error("its molecule has {0}")]
    Molecule(&'static str),
    #[error("its SMILES cannot be read: {0}")]
    Smiles(String),
    #[error("{0}")]
    Unreadable(#[from] std::io::Error),
}

/// What RDKit's `Mol.ToBinary` writes, as it is stored: not sanitised, and with no name or stereo marks.
pub fn rdkit_molecule(binary: &[u8]) -> Result<Ensemble, Fault> {
    let (molecule, spelling) = rdkit::read_graph(binary)?;
    Ok(Ensemble {
        name: String::new(),
        molecule,
        conformers: rdkit::read_conformers(binary, spelling.len())?,
    })
}

/// UTF-8, or UTF-16 with a byte order mark.
fn text(bytes: &[u8]) -> String {
    let mut decoded = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    decoder.read_to_end(&mut decoded).expect("reading from memory cannot fail");
    String::from_utf8_lossy(&decoded).into_owned()
}
