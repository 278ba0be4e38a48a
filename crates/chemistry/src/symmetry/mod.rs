//! Graph symmetry and graph matching.
//!
//! ```
//! use ssd_chemistry::symmetry::{graph_key, isomorphism};
//! use ssd_chemistry::{Atom, Bond, BondOrder, Molecule};
//!
//! let diatomic = |elements: [u8; 2]| Molecule {
//!     atoms: elements.map(|element| Atom { element, charge: 0, isotope: 0 }).into(),
//!     bonds: vec![Bond { atoms: [0, 1], order: BondOrder::Single }],
//!     ..Molecule::default()
//! };
//! let (hcl, clh) = (diatomic([1, 17]), diatomic([17, 1]));
//! assert_eq!(graph_key(&hcl), graph_key(&clh));
//! assert_eq!(isomorphism(&hcl, &clh), Some(vec![1, 0]));
//! ```

mod automorphisms;
mod graph;
mod key;
mod matching;
mod search;
#[cfg(test)]
mod tests;

pub use automorphisms::{AUTOMORPHISM_CAP, Automorphisms};
pub use key::graph_key;
pub use matching::{isomorphism, stereo_isomorphism};
