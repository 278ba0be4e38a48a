//! The only code that names cosmolkit, a port of RDKit. It supplies the SMILES and MOL grammars, valences,
//! aromaticity, canonical order and MMFF atom types. Its CIP labels, substructure search and force-field
//! builders replace the process's SIGINT handler, so nothing here calls them.

mod axes;
pub(crate) mod elements;
mod mmff;
mod read;
mod rings;
mod unchecked;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind};

use cosmolkit as ck;

pub(crate) use mmff::{Typed, mmff_types};
pub(crate) use read::{MolBlock, read_mol_block, read_smiles_marks, read_written_graph};
pub use rings::MAX_RINGS;
pub(crate) use rings::check_rings;

use crate::element::{self, HYDROGEN};
use crate::{Atom, Bond, BondOrder, Error, Molecule};

/// The most atoms that a molecule may have, hydrogens included.
pub const MAX_ATOMS: usize = 2_000;
/// The longest SMILES that is read.
pub const MAX_SMILES_BYTES: usize = 32_768;

const ORDERS: [(BondOrder, ck::BondOrder); 4] = [
    (BondOrder::Single, ck::BondOrder::Single),
    (BondOrder::Double, ck::BondOrder::Double),
    (BondOrder::Triple, ck::BondOrder::Triple),
    (BondOrder::Aromatic, ck::BondOrder::Aromatic),
];

/// Turns a panic in the toolkit into an error, so that one odd molecule cannot end a long run.
fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Graph("the chemistry toolkit failed on it".into())))
}

pub(crate) fn check_size(atoms: usize) -> Result<(), Error> {
    match atoms {
        0 => Err(Error::Empty),
        1..=MAX_ATOMS => Ok(()),
        _ => Err(Error::TooManyAtoms(atoms)),
    }
}

/// Refuses too many atoms, and wildcards.
fn check_atoms(raw: &ck::Molecule) -> Result<(), Error> {
    check_size(raw.num_atoms())?;
    if raw.topology().atoms.iter().any(|atom| atom.atomic_number() == 0) {
        return Err(Error::Query);
    }
    Ok(())
}

/// Must pass before the toolkit looks for rings, or kekulises them, which tries every subset of their wildcards.
fn check_limits(raw: &ck::Molecule) -> Result<(), Error> {
    check_atoms(raw)?;
    check_rings(raw.num_atoms(), raw.topology().bonds.iter().map(|bond| ends(bond).map(usize::from)))
}

fn graph_error(error: impl std::fmt::Display) -> Error {
    Error::Graph(error.to_string())
}

fn ends(bond: &ck::Bond) -> [u16; 2] {
    [bond.begin(), bond.end()].map(|atom| atom.index() as u16)
}

/// Checks valences and perceives aromaticity.
fn sanitize(raw: &ck::Molecule) -> Result<ck::Molecule, Error> {
    check_limits(raw)?;
    raw.sanitize().map_err(|error| {
        // The typed causes are nested differently for each stage, so the message is the stable part.
        let message = error.to_string();
        let after_atom = message.split("atom").nth(1).unwrap_or_default();
        let index = after_atom.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok());
        match index.and_then(|index: usize| Some((index + 1, raw.topology().atoms.get(index)?))) {
            _ if message.contains("could not kekulize") => Error::Kekulisation,
            _ if message.contains("Atropisomer") => Error::AxialStereo,
            Some((atom, _)) if message.contains("not in a ring") => Error::AromaticOutsideRing { atom },
            Some((atom, at)) if message.contains("valence") => {
                Error::Valence { atom, element: at.element().symbol() }
            }
            _ => Error::Graph(message),
        }
    })
}

fn order_of(bond: &ck::Bond) -> Option<BondOrder> {
    ORDERS.iter().find(|(_, theirs)| *theirs == bond.order()).map(|&(ours, _)| ours)
}

/// The stereo-free graph of the atoms that are written out.
fn written_graph(source: &ck::Molecule) -> Result<Molecule, Error> {
    check_atoms(source)?;
    let mut molecule = Molecule::default();
    for atom in &source.topology().atoms {
        let (element, charge) = (atom.atomic_number(), atom.formal_charge());
        molecule.atoms.push(Atom { element, charge, isotope: atom.isotope().unwrap_or(0) });
    }
    for bond in source.bonds() {
        let atoms = ends(bond);
        let Some(order) = order_of(bond) else {
            return Err(Error::BondKind(
                atoms.map(|a| element::symbol(molecule.atoms[usize::from(a)].element)),
            ));
        };
        molecule.bonds.push(Bond { atoms, order });
    }
    Ok(molecule)
}

/// The stereo-free graph of a sanitised molecule, with its implicit hydrogens appended.
fn import(source: &ck::Molecule) -> Result<Molecule, Error> {
    let mut molecule = written_graph(source)?;
    let aromatic = molecule.bonds.iter().filter(|bond| bond.order == BondOrder::Aromatic);
    let mut ends = aromatic.flat_map(|bond| bond.atoms.map(usize::from));
    if let Some(atom) = ends.find(|&atom| !source.topology().atoms[atom].is_aromatic()) {
        return Err(Error::AromaticOutsideRing { atom: atom + 1 });
    }
    for (parent, atom) in source.atoms().iter().enumerate() {
        for _ in 0..atom.total_hydrogens().map_err(graph_error)? {
            let atoms = [parent as u16, molecule.atoms.len() as u16];
            molecule.bonds.push(Bond { atoms, order: BondOrder::Single });
            molecule.atoms.push(Atom { element: HYDROGEN, charge: 0, isotope: 0 });
        }
    }
    check_size(molecule.atoms.len())?;
    Ok(molecule)
}
