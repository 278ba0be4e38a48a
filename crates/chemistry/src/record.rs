//! What reading one entry of a file gives.

use ssd_geometry::Point;

use crate::{Error, Molecule};

/// One molecule of a file, with what came with it.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// The title line or the name. A SMILES without a name is its own title.
    pub title: String,
    /// The graph and its stereochemistry.
    pub molecule: Molecule,
    /// One position for each atom. `None` for SMILES, for drawings, and when hydrogens had to be added.
    pub positions: Option<Vec<Point>>,
    /// SDF data fields or table columns, as names and values, in order.
    pub fields: Vec<(String, String)>,
    /// Which record of the file this is, from 1, counting rejected ones.
    pub number: usize,
    /// The line it starts on, from 1.
    pub line: usize,
    /// The record's bytes, with LF line ends.
    pub text: Vec<u8>,
}

impl Record {
    /// The approximate memory of its text and fields, in bytes.
    pub fn estimate_size(&self) -> usize {
        self.text.len() + estimate_fields_size(&self.fields)
    }
}

/// The approximate memory of data fields, in bytes.
pub fn estimate_fields_size(fields: &[(String, String)]) -> usize {
    size_of_val(fields) + fields.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
}

/// An entry that could not be read. Its neighbours are unaffected.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("line {line} (record {number}): {error}")]
pub struct Rejected {
    /// The reason.
    pub error: Error,
    /// Which record of the file this is, from 1.
    pub number: usize,
    /// The line at fault where it is known, or else the record's first line.
    pub line: usize,
    /// The record's bytes, with LF line ends. Cut short if it was over a size limit.
    pub text: Vec<u8>,
}
