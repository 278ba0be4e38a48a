//! The surroundings in which a conformer is observed.

use serde::{Deserialize, Serialize};

/// The surroundings of a molecule, which decide its preferred conformers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Environment {
    /// Bound to a protein.
    Bound,
    /// In the gas phase.
    Vacuum,
}

impl std::str::FromStr for Environment {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.to_lowercase().as_str() {
            "bound" => Ok(Self::Bound),
            "vacuum" => Ok(Self::Vacuum),
            _ => Err("expected bound or vacuum".into()),
        }
    }
}

impl std::fmt::Display for Environment {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Bound => "bound",
            Self::Vacuum => "vacuum",
        })
    }
}
