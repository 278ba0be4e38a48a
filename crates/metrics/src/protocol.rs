//! The published ways of scoring an ensemble, and which molecules they score.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ssd_chemistry::{Ensemble, Molecule};
use ssd_geometry::Point;

/// The most heavy atoms in a QM9 molecule.
const QM9_HEAVY_ATOMS: usize = 9;

/// A convention for COV and MAT. Scores under different ones cannot be compared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// As in GeoMol and Torsional Diffusion: covered means RMSD < δ, and a failed molecule has a coverage of 0.
    #[default]
    Geomol,
    /// As in GeoMol's paper: like [`Geomol`](Self::Geomol), but conjugated terminal groups are not symmetrised,
    /// and δ for GEOM-Drugs is 1.25 Å.
    #[serde(rename = "geomol-2021")]
    Geomol2021,
    /// As in GeoDiff and SubGDiff: covered means RMSD ≤ δ, and a molecule short of samples is left out.
    Geodiff,
}

/// A name that is no [`Protocol`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a conformer protocol; use `geomol`, `geomol-2021` or `geodiff`")]
pub struct UnknownProtocol(String);

impl Protocol {
    /// δ in ångström: 0.5 if no scored reference has more than nine heavy atoms, as in QM9.
    /// Otherwise the value for GEOM-Drugs, 0.75 under `geomol` and 1.25 under the others.
    pub fn default_threshold(self, references: &[impl Reference]) -> f64 {
        let is_large = |reference: &Ensemble| reference.molecule.heavy_atom_count() > QM9_HEAVY_ATOMS;
        let mut ensembles = references.iter().map(Reference::ensemble);
        match (ensembles.any(|reference| is_large(reference) && is_scored(reference)), self) {
            (false, _) => 0.5,
            (true, Self::Geomol) => 0.75,
            (true, Self::Geomol2021 | Self::Geodiff) => 1.25,
        }
    }

    /// Whether it follows GeoMol's script, which takes sample counts from a table and counts failures as uncovered.
    pub fn follows_geomol(self) -> bool {
        self != Self::Geodiff
    }

    pub(crate) fn covers(self, rmsd: f64, threshold: f64) -> bool {
        match self {
            Self::Geomol | Self::Geomol2021 => rmsd < threshold,
            Self::Geodiff => rmsd <= threshold,
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Geomol => "geomol",
            Self::Geomol2021 => "geomol-2021",
            Self::Geodiff => "geodiff",
        })
    }
}

impl FromStr for Protocol {
    type Err = UnknownProtocol;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Geomol, Self::Geomol2021, Self::Geodiff]
            .into_iter()
            .find(|protocol| name.eq_ignore_ascii_case(&protocol.to_string()))
            .ok_or_else(|| UnknownProtocol(name.to_owned()))
    }
}

/// Whether a reference is scored: it is one fragment of two or more heavy atoms, and has conformers, all sound.
pub fn is_scored(reference: &Ensemble) -> bool {
    let Ensemble { molecule, conformers, .. } = reference;
    molecule.heavy_atom_count() >= 2
        && molecule.fragment_count() == 1
        && !conformers.is_empty()
        && conformers.iter().all(|conformer| is_sound(conformer, molecule))
}

/// A molecule's true conformers: an [`Ensemble`], or a [`Listed`] one.
pub trait Reference: Sync {
    /// The molecule and its conformers.
    fn ensemble(&self) -> &Ensemble;

    /// K: it is scored on 2K samples.
    fn listed(&self) -> usize {
        self.ensemble().conformers.len()
    }
}

impl Reference for Ensemble {
    fn ensemble(&self) -> &Ensemble {
        self
    }
}

/// A reference whose number of conformers was taken before reacted ones were dropped, as in GeoMol's test table.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Listed {
    pub ensemble: Ensemble,
    pub count: usize,
}

impl Reference for Listed {
    fn ensemble(&self) -> &Ensemble {
        &self.ensemble
    }

    fn listed(&self) -> usize {
        self.count
    }
}

/// How many samples a reference is scored on: twice its listed conformers, or 0 if it is not scored.
pub fn samples_wanted(reference: &impl Reference) -> usize {
    if is_scored(reference.ensemble()) { 2 * reference.listed() } else { 0 }
}

/// Whether there is one finite point for each atom.
pub(crate) fn is_sound(conformer: &[Point], molecule: &Molecule) -> bool {
    conformer.len() == molecule.atoms.len() && conformer.as_flattened().iter().all(|x| x.is_finite())
}
