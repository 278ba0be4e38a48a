//! MMFF's atom types and partial charges.

use cosmolkit as ck;

use super::write::build;
use super::{graph_error, guarded, import, sanitize};
use crate::{Error, Molecule};

/// A molecule as MMFF sees it.
pub(crate) struct Typed {
    /// The graph, aromatic only where MMFF's stricter model says so.
    pub(crate) molecule: Molecule,
    /// Each atom's numeric type, or 0 if it has none.
    pub(crate) types: Vec<u8>,
    pub(crate) charges: Vec<f64>,
    /// Whether each atom is sp2 or sp3. Only bonds between such atoms have torsions.
    pub(crate) bent: Vec<bool>,
}

pub(crate) fn mmff_types(molecule: &Molecule) -> Result<Typed, Error> {
    guarded(|| {
        let clean = sanitize(&build(molecule.export()?)?)?;
        let properties = clean.mmff_properties().map_err(graph_error)?;
        let model = ck::AromaticityParams { model: ck::AromaticityModel::Mmff94 };
        let aromatised = clean.with_assigned_aromaticity_with_params(&model).map_err(graph_error)?;
        let mut typed = Molecule { atoms: molecule.atoms.clone(), ..Default::default() };
        typed.bonds = import(&aromatised)?.bonds;
        let is_bent =
            |atom: &ck::Atom| matches!(atom.hybridization(), ck::Hybridization::Sp2 | ck::Hybridization::Sp3);
        Ok(Typed {
            molecule: typed,
            types: properties.atoms().iter().map(|atom| atom.atom_type).collect(),
            charges: properties.atoms().iter().map(|atom| atom.partial_charge).collect(),
            bent: clean.topology().atoms.iter().map(is_bent).collect(),
        })
    })
}
