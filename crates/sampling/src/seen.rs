//! Which molecules a model was trained on, in four bytes each.

use ssd_chemistry::{Molecule, symmetry::graph_key};
use std::sync::Arc;

/// The low halves of the molecules' graph keys, which ignore stereochemistry.
///
/// With m molecules, a new one is taken for one of them with a chance of m in four billion.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SeenMolecules(Arc<[u32]>);

impl SeenMolecules {
    pub(crate) fn from_keys(mut keys: Vec<u32>) -> Self {
        keys.sort_unstable();
        keys.dedup();
        Self(keys.into())
    }

    pub(crate) fn keys(&self) -> &[u32] {
        &self.0
    }

    /// These molecules, and those of more [`graph_key`]s.
    pub fn with(&self, keys: impl IntoIterator<Item = u64>) -> Self {
        Self::from_keys(self.0.iter().copied().chain(keys.into_iter().map(|key| key as u32)).collect())
    }

    /// How many of `molecules` are among them, in any stereoisomer. `None` if none is remembered.
    pub fn count<'a>(&self, molecules: impl IntoIterator<Item = &'a Molecule>) -> Option<usize> {
        let is_seen = |molecule: &&Molecule| self.0.binary_search(&(graph_key(molecule) as u32)).is_ok();
        (!self.0.is_empty()).then(|| molecules.into_iter().filter(is_seen).count())
    }
}
