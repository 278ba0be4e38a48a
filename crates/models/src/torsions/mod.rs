//! The learned torsion density: a graph network for each bond's rotation, and a potential on atom contacts.
//!
//! The density of a conformer is Π p_bond(θ_bond) · exp(−Σ u_pair(d_pair)).

mod bonds;
mod contacts;
mod network;
mod profile;

pub use bonds::{TorsionBond, list_torsion_bonds};
pub use contacts::{CONTACT_PARAMETERS, ContactPotential, ContactTypes, add_contact_gradient};
pub use network::{TorsionBatch, TorsionExample, TorsionGraph, TorsionNetwork};
pub use profile::{ANGLE_COUNT, ANGLE_STEP, Coefficients, TorsionProfile};

use crate::FlagshipConfig;
use serde::{Deserialize, Serialize};

/// A trained torsion density. A model file has its size in the header, and its parameters as tensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TorsionDensity {
    /// The size of the network.
    pub network: FlagshipConfig,
    /// Row-major values for each slot of the network's layout.
    #[serde(skip)]
    pub weights: Vec<Vec<f32>>,
    /// `[2, CONTACT_PARAMETERS]`: the contact potential of each [`Environment`](crate::Environment).
    #[serde(skip)]
    pub contacts: Vec<Vec<f32>>,
}
