//! The account of what reading kept, dropped and could not understand.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many rejections a report names. All of them are counted.
const NAMED_REJECTIONS: usize = 1000;
/// How many of those its `Display` lists.
const SHOWN_REJECTIONS: usize = 10;

/// A file, record or conformer that could not be used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    /// The file, and where in it.
    pub place: String,
    /// What is wrong with it.
    pub reason: String,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.reason)
    }
}

/// What cleaning did to a data set's sources. It is the same whichever [`crate::Reacted`] is chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReadReport {
    /// Molecules with at least one intact conformer.
    pub molecules: u64,
    /// Intact conformers.
    pub conformers: u64,
    /// Molecules dropped for having several fragments.
    pub fragmented_molecules: u64,
    /// Molecules none of whose conformers is intact.
    pub reacted_molecules: u64,
    /// Conformers whose stereo-free graph is not that of their molecule's SMILES.
    pub reacted_conformers: u64,
    /// Those of the reacted conformers that fit no stored graph, so that no option brings them back.
    pub unplaced_conformers: u64,
    /// Rows of GeoMol's table whose SMILES is not valid, which its protocol skips.
    pub invalid_smiles: u64,
    /// Whether GeoMol's table gave the listed numbers of conformers.
    pub listed_by_table: bool,
    /// Files, records and conformers that could not be read or used.
    pub rejected: u64,
    /// The first thousand of those.
    pub rejections: Vec<Rejection>,
}

impl ReadReport {
    pub(crate) fn reject(&mut self, rejection: Rejection) {
        self.absorb(Self { rejected: 1, rejections: vec![rejection], ..Self::default() });
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        for (total, more) in [
            (&mut self.molecules, other.molecules),
            (&mut self.conformers, other.conformers),
            (&mut self.fragmented_molecules, other.fragmented_molecules),
            (&mut self.reacted_molecules, other.reacted_molecules),
            (&mut self.reacted_conformers, other.reacted_conformers),
            (&mut self.unplaced_conformers, other.unplaced_conformers),
            (&mut self.invalid_smiles, other.invalid_smiles),
            (&mut self.rejected, other.rejected),
        ] {
            *total = total.saturating_add(more);
        }
        self.listed_by_table |= other.listed_by_table;
        let room = NAMED_REJECTIONS.saturating_sub(self.rejections.len());
        self.rejections.extend(other.rejections.into_iter().take(room));
    }

    /// Why nothing was kept.
    pub(crate) fn explain_emptiness(&self) -> String {
        if *self == Self::default() {
            "expected GEOM's .pickle files or QM9's .xyz files (in a folder or a tar archive), a pickle, \
             a msgpack or SDF file, or a pack"
                .into()
        } else {
            self.to_string()
        }
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for ReadReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", counted(self.molecules, "molecule"), counted(self.conformers, "conformer"))?;
        let drops: Vec<String> = [
            (self.reacted_conformers, "reacted conformer", ""),
            (self.reacted_molecules, "molecule", " with no intact conformer"),
            (self.fragmented_molecules, "molecule", " of several fragments"),
            (self.invalid_smiles, "molecule", " whose SMILES is not valid, as GeoMol does"),
            (self.rejected, "unusable record", ""),
        ]
        .into_iter()
        .filter(|&(count, ..)| count > 0)
        .map(|(count, noun, detail)| counted(count, noun) + detail)
        .collect();
        if !drops.is_empty() {
            write!(f, "; dropped {}", drops.join(", "))?;
        }
        for rejection in self.rejections.iter().take(SHOWN_REJECTIONS) {
            write!(f, "\n  {rejection}")?;
        }
        match self.rejected.saturating_sub(SHOWN_REJECTIONS as u64) {
            0 => Ok(()),
            more => write!(f, "\n  and {more} more"),
        }
    }
}
