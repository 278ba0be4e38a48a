//! The published rules for which atoms have a proper valence.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use ssd_chemistry::{Atom, BondOrder, Molecule, element};

/// A convention for scoring whole molecules. Scores under different ones cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stability {
    /// As in EDM: bonds come from distances, and there are no charges.
    Edm,
    /// As in MiDi and SemlaFlow: the given bonds, with the bug that counts an aromatic one as single.
    Semla,
    /// As in Nikitin et al., arXiv 2505.00169: the given bonds, kekulised where they can be.
    Corrected,
}

/// A name that is no [`Stability`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a protocol for whole molecules; use `edm`, `semla` or `corrected`")]
pub struct UnknownStability(String);

impl Stability {
    /// The number of atoms whose valence the protocol allows.
    pub(crate) fn stable_atoms(self, graph: &Molecule) -> usize {
        let kekule = (self == Self::Corrected).then(|| graph.kekulized().ok()).flatten();
        let mut valences = vec![(0, 0); graph.atoms.len()];
        for bond in &kekule.as_ref().unwrap_or(graph).bonds {
            for end in bond.atoms {
                let Some((aromatic, others)) = valences.get_mut(usize::from(end)) else { continue };
                match bond.order {
                    BondOrder::Aromatic => *aromatic += 1,
                    BondOrder::Single => *others += 1,
                    BondOrder::Double => *others += 2,
                    BondOrder::Triple => *others += 3,
                }
            }
        }
        graph.atoms.iter().zip(valences).filter(|&(&atom, valence)| self.allows(atom, valence)).count()
    }

    fn allows(self, atom: Atom, (aromatic, others): (u32, u32)) -> bool {
        let symbol = element::symbol(atom.element);
        match self {
            Self::Edm => edm_valences(symbol).contains(&others),
            Self::Semla => legacy_valences(symbol, atom.charge).contains(&(aromatic + others)),
            Self::Corrected => corrected_valences(symbol, atom.charge).contains(&(aromatic, others)),
        }
    }
}

fn edm_valences(symbol: &str) -> &'static [u32] {
    match symbol {
        "H" | "F" | "Cl" | "Br" | "I" => &[1],
        "O" => &[2],
        "B" | "N" | "Al" | "As" => &[3],
        "C" | "Si" | "S" => &[4],
        "P" | "Bi" => &[3, 5],
        "Hg" => &[1, 2],
        _ => &[],
    }
}

fn legacy_valences(symbol: &str, charge: i8) -> &'static [u32] {
    match (symbol, charge) {
        ("H", 1 | -1) | ("F", -1) => &[0],
        ("H" | "F" | "Br", 0) | ("O", -1) | ("Cl" | "I", _) => &[1],
        ("N", -1) | ("O", 0) | ("Br", 1) => &[2],
        ("C", 1 | -1) | ("O", 1) | ("S", -1) | ("B" | "Al" | "As", _) => &[3],
        ("P", 1) | ("S", 2) | ("Si", _) => &[4],
        ("S", 3) => &[5],
        ("C", 0) => &[3, 4],
        ("N", 0) | ("S", 1) => &[2, 3],
        ("N", 1) => &[2, 3, 4],
        ("P", 0) | ("Bi", _) => &[3, 5],
        ("S", 0) => &[2, 6],
        ("Hg", _) => &[1, 2],
        ("Se", _) => &[2, 4, 6],
        _ => &[],
    }
}

/// Pairs of the number of aromatic bonds and the sum of the other orders.
fn corrected_valences(symbol: &str, charge: i8) -> &'static [(u32, u32)] {
    match (symbol, charge) {
        ("H" | "F" | "Cl" | "Br" | "I", 0) | ("N", -2) | ("O" | "S", -1) => &[(0, 1)],
        ("Cl" | "Br" | "I", 1) => &[(0, 2)],
        ("B" | "Bi", 0) | ("O", 1) | ("I", 2) => &[(0, 3)],
        ("B", -1) | ("Si", 0) | ("P", 1) => &[(0, 4)],
        ("Si", 1) | ("Bi", 2) => &[(0, 5)],
        ("C", 0) => &[(0, 4), (2, 1), (2, 2), (3, 0)],
        ("C", 1 | -1) => &[(0, 3), (2, 1), (3, 0)],
        ("N", 0) | ("S", 1) => &[(0, 3), (2, 0), (2, 1), (3, 0)],
        ("N", 1) => &[(0, 4), (2, 0), (2, 1), (2, 2), (3, 0)],
        ("N", -1) | ("O", 0) => &[(0, 2), (2, 0)],
        ("P", 0) => &[(0, 3), (0, 5)],
        ("S", 0) => &[(0, 2), (0, 3), (0, 6), (2, 0)],
        ("S", 2) => &[(0, 4), (2, 1), (2, 2)],
        ("S", 3) => &[(0, 2), (0, 5)],
        _ => &[],
    }
}

impl fmt::Display for Stability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Edm => "edm",
            Self::Semla => "semla",
            Self::Corrected => "corrected",
        })
    }
}

impl FromStr for Stability {
    type Err = UnknownStability;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        [Self::Edm, Self::Semla, Self::Corrected]
            .into_iter()
            .find(|protocol| name.eq_ignore_ascii_case(&protocol.to_string()))
            .ok_or_else(|| UnknownStability(name.to_owned()))
    }
}
