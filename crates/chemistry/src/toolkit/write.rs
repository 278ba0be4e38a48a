//! Molecules to the toolkit, for what only it can say: aromaticity, a Kekulé form and canonical SMILES.

use cosmolkit as ck;

use super::{ORDERS, check_size, graph_error, guarded, import, sanitize};
use crate::element::NITROGEN;
use crate::stereo::{add_missing_marks, is_even, slashes};
use crate::{Bond, BondOrder, Centre, Error, Molecule};

impl Molecule {
    /// Checks a graph built elsewhere, and gives it the aromaticity and charge conventions of the readers.
    /// Atoms and bonds keep their order, and no hydrogens are added.
    pub fn sanitized(&self) -> Result<Molecule, Error> {
        guarded(|| {
            let mut molecule = import(&sanitize(&build(self.export()?)?)?)?;
            molecule.set_stereo(self.stereo.clone());
            Ok(molecule)
        })
    }

    /// The canonical isomeric SMILES, as RDKit writes it. A hydrogen is written only if stereo needs it.
    ///
    /// Unlike RDKit's, it has the marks of allenes and of all amine centres, and ends in the CXSMILES fields `wU`
    /// and `wD` if a hindered axis is specified. The sites of stereo groups are written as open.
    pub fn to_smiles(&self) -> Result<String, Error> {
        let is_amine = |centre: &Centre| {
            self.atoms
                .get(usize::from(centre.atom))
                .is_some_and(|atom| atom.element == NITROGEN && atom.charge == 0)
        };
        if self.stereo.axes.is_empty() && !self.stereo.centres.iter().any(is_amine) {
            return self.write_toolkit_smiles();
        }
        let mut base = self.clone();
        base.stereo.centres.retain(|centre| !is_amine(centre));
        (base.stereo.axes, base.stereo.groups) = Default::default();
        let plain = base.write_toolkit_smiles()?;
        add_missing_marks(self, base, &plain)
    }

    fn write_toolkit_smiles(&self) -> Result<String, Error> {
        guarded(|| {
            let marked = sanitize(&build(self.with_stereo_marks(self.export()?)?)?)?;
            // With explicit hydrogens, the toolkit can write a double bond in a ring the wrong way round.
            canonical_smiles(&marked.without_hydrogens().map_err(graph_error)?)
        })
    }

    /// The bonds, in order, with single and double bonds in place of aromatic ones.
    pub fn kekule_bonds(&self) -> Result<Vec<Bond>, Error> {
        Ok(self.kekule_form()?.0)
    }

    /// The Kekulé bonds, and for each atom whether it has unpaired electrons.
    pub(crate) fn kekule_form(&self) -> Result<(Vec<Bond>, Vec<bool>), Error> {
        guarded(|| {
            let kekule = super::rings::kekulize_sanitized(&sanitize(&build(self.export()?)?)?)?;
            let radicals = kekule.topology().atoms.iter().map(|atom| atom.radical_electrons() > 0);
            let mut bonds = import(&kekule)?.bonds;
            // Sanitising may also redraw groups such as nitro, and the caller keeps the old charges.
            for (new, old) in bonds.iter_mut().zip(&self.bonds) {
                if old.order != BondOrder::Aromatic {
                    *new = *old;
                }
            }
            Ok((bonds, radicals.collect()))
        })
    }

    /// The stereo-free graph.
    pub(super) fn export(&self) -> Result<ck::TopologyBlock, Error> {
        check_size(self.atoms.len())?;
        let mut atoms = Vec::with_capacity(self.atoms.len());
        for (index, atom) in self.atoms.iter().enumerate() {
            let element = ck::Element::from_atomic_number(atom.element).ok_or(Error::Query)?;
            let spec = ck::AtomSpec::new(element).with_formal_charge(atom.charge).with_no_implicit(true);
            let spec = if atom.isotope == 0 { spec } else { spec.with_isotope(atom.isotope) };
            atoms.push(ck::Atom::from_spec(ck::AtomId::new(index), spec));
        }
        let mut bonds = Vec::with_capacity(self.bonds.len());
        for (index, bond) in self.bonds.iter().enumerate() {
            let aromatic = bond.order == BondOrder::Aromatic;
            for end in bond.atoms {
                let missing = || Error::Graph(format!("bond {} ends at a missing atom", index + 1));
                let atom = atoms.get_mut(usize::from(end)).ok_or_else(missing)?;
                atom.set_aromatic(aromatic || atom.is_aromatic());
            }
            let [begin, end] = bond.atoms.map(|atom| ck::AtomId::new(atom.into()));
            let spec = ck::BondSpec::new(begin, end, ORDERS[bond.order as usize].1).with_aromatic(aromatic);
            bonds.push(ck::Bond::from_spec(ck::BondId::new(index), spec));
        }
        ck::TopologyBlock::try_from_parts(atoms, bonds, Vec::new(), Vec::new())
            .map_err(|_| Error::Graph("a bond is listed twice or joins an atom to itself".into()))
    }

    fn with_stereo_marks(&self, mut topology: ck::TopologyBlock) -> Result<ck::TopologyBlock, Error> {
        let neighbours = self.neighbours();
        for centre in &self.stereo.centres {
            let clockwise = is_even(neighbours.corners(centre.atom)) == is_even(centre.corners);
            let tag = if clockwise { ck::ChiralTag::TetrahedralCw } else { ck::ChiralTag::TetrahedralCcw };
            topology.atoms[usize::from(centre.atom)].set_chiral_tag(tag);
        }
        let inexpressible = || Error::Graph("SMILES cannot express the double bonds of its ring".into());
        let rises = slashes(self).ok_or_else(inexpressible)?;
        for (ours, theirs) in self.bonds.iter().zip(&mut topology.bonds) {
            match rises.get(&ours.atoms) {
                Some(true) => theirs.set_direction(ck::BondDirection::EndUpRight),
                Some(false) => theirs.set_direction(ck::BondDirection::EndDownRight),
                None => {}
            }
        }
        Ok(topology)
    }
}

pub(super) fn canonical_smiles(molecule: &ck::Molecule) -> Result<String, Error> {
    let canonical = molecule.to_smiles().map_err(graph_error)?;
    Ok(String::from_utf8_lossy(canonical.as_bytes()).into_owned())
}

pub(super) fn build(topology: ck::TopologyBlock) -> Result<ck::Molecule, Error> {
    ck::Molecule::from_parts(topology, Default::default(), Default::default()).map_err(graph_error)
}
