//! The periodic table, by atomic number.

pub use crate::toolkit::elements::{covalent_radius, number, symbol};

/// The last element's number.
pub const HEAVIEST: u8 = 118;

pub(crate) const HYDROGEN: u8 = 1;
pub(crate) const CARBON: u8 = 6;
pub(crate) const NITROGEN: u8 = 7;
