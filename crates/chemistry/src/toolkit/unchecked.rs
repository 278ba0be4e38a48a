//! RDKit's verdict on a graph that may be no molecule, built atom by atom as generative models build theirs.

use cosmolkit as ck;

use super::rings::kekulize_sanitized;
use super::write::{build, canonical_smiles};
use super::{check_limits, graph_error, guarded, order_of, sanitize};
use crate::element::CARBON;
use crate::{BondOrder, Error, Molecule};

impl Molecule {
    /// Refuses what is no graph of atoms at all, such as a bond to a missing atom. Chemistry is not checked.
    pub(crate) fn check_graph(&self) -> Result<(), Error> {
        guarded(|| self.build_leniently().map(drop))
    }

    /// Sanitises with missing hydrogens taken as implicit. They are not added.
    pub(crate) fn sanitized_leniently(&self) -> Result<Molecule, Error> {
        self.redrawn(|raw| {
            let clean = sanitize(raw)?;
            // A pyrrole's aromatic form cannot be read without its N–H, but its Kekulé form can.
            let lacks_hydrogen =
                clean.topology().atoms.iter().zip(clean.atoms().iter()).any(|(atom, view)| {
                    atom.is_aromatic()
                        && atom.atomic_number() != CARBON
                        && view.total_hydrogens().is_ok_and(|count| count > 0)
                });
            Ok(lacks_hydrogen.then(|| kekulize_sanitized(&clean).ok()).flatten().unwrap_or(clean))
        })
    }

    /// The graph with its aromatic bonds made single or double, and nothing else checked or changed.
    /// Missing hydrogens are taken as implicit. A bond outside any ring may stay aromatic.
    pub fn kekulized(&self) -> Result<Molecule, Error> {
        if self.bonds.iter().all(|bond| bond.order != BondOrder::Aromatic) {
            return Ok(self.clone());
        }
        self.redrawn(|raw| check_limits(raw).and_then(|()| raw.with_kekulized_bonds().map_err(graph_error)))
    }

    /// RDKit's canonical SMILES of the graph as it stands: without stereo, with each hydrogen atom written
    /// out, and with missing ones implicit. Generative models are scored on these.
    pub fn to_literal_smiles(&self) -> Result<String, Error> {
        guarded(|| canonical_smiles(&sanitize(&self.build_leniently()?)?))
    }

    fn build_leniently(&self) -> Result<ck::Molecule, Error> {
        if self.atoms.iter().any(|atom| atom.element == 0) {
            return Err(Error::Query);
        }
        let mut topology = self.export()?;
        topology.atoms.iter_mut().for_each(|atom| atom.set_no_implicit(false));
        build(topology)
    }

    /// The same atoms and bonds, with the charges and orders that `step` gives them.
    fn redrawn(
        &self,
        step: impl FnOnce(&ck::Molecule) -> Result<ck::Molecule, Error>,
    ) -> Result<Molecule, Error> {
        guarded(|| {
            let theirs = step(&self.build_leniently()?)?;
            let mut ours = self.clone();
            for (ours, theirs) in ours.atoms.iter_mut().zip(&theirs.topology().atoms) {
                ours.charge = theirs.formal_charge();
            }
            for (ours, theirs) in ours.bonds.iter_mut().zip(theirs.bonds()) {
                // Sanitising can make a bond to a metal dative, which we have no order for.
                ours.order = order_of(theirs).unwrap_or(ours.order);
            }
            Ok(ours)
        })
    }
}
