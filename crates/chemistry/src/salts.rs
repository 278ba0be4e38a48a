//! Separates a compound from its counter-ions and solvents.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::element::{CARBON, HYDROGEN};
use crate::symmetry::graph_key;
use crate::{Atom, Bond, BondOrder, Molecule};

/// Of the fragments of a mixture, one of the greatest kind is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FragmentKind {
    /// A listed inorganic ion, or any fragment of one heavy atom.
    Inorganic,
    Solvent,
    /// Not listed, and without carbon.
    CarbonFree,
    /// An organic anion, or its acid.
    Acid,
    /// An organic cation, or its base.
    Base,
    Compound,
}

/// The kinds of the fragments in `salts.tsv`, by [`compute_skeleton_key`].
static KNOWN_FRAGMENTS: LazyLock<HashMap<u64, FragmentKind>> = LazyLock::new(|| {
    let parse_row = |row: &str| {
        let cells: Vec<_> = row.split('\t').collect();
        let kind = match cells[0] {
            "inorganic" => FragmentKind::Inorganic,
            "solvent" => FragmentKind::Solvent,
            "acid" => FragmentKind::Acid,
            "base" => FragmentKind::Base,
            other => panic!("salts.tsv has the unknown kind {other:?}"),
        };
        (compute_skeleton_key(&Molecule::from_smiles(cells[1]).expect("salts.tsv has valid SMILES")), kind)
    };
    include_str!("salts.tsv").lines().map(parse_row).collect()
});

/// A hash that ignores stereochemistry, isotopes, charges, bond orders and hydrogens on heteroatoms,
/// so that an acid and its anions have the same one.
fn compute_skeleton_key(molecule: &Molecule) -> u64 {
    let get_element = |atom: u16| molecule.atoms[usize::from(atom)].element;
    let is_kept = |bond: &&Bond| {
        let elements = bond.atoms.map(get_element);
        !elements.contains(&HYDROGEN) || elements.contains(&CARBON)
    };
    let skeleton = Molecule {
        atoms: molecule.atoms.iter().map(|atom| Atom { charge: 0, isotope: 0, ..*atom }).collect(),
        bonds: molecule
            .bonds
            .iter()
            .filter(is_kept)
            .map(|bond| Bond { order: BondOrder::Single, ..*bond })
            .collect(),
        ..Molecule::default()
    };
    graph_key(&skeleton.largest_fragment())
}

fn classify_fragment(fragment: &Molecule) -> FragmentKind {
    if fragment.heavy_atom_count() < 2 {
        return FragmentKind::Inorganic;
    }
    let has_carbon = fragment.atoms.iter().any(|atom| atom.element == CARBON);
    let unlisted = if has_carbon { FragmentKind::Compound } else { FragmentKind::CarbonFree };
    KNOWN_FRAGMENTS.get(&compute_skeleton_key(fragment)).copied().unwrap_or(unlisted)
}

impl Molecule {
    /// The main fragment of a salt or a mixture, and the other fragments. Charges, order and stereo are kept.
    ///
    /// Common counter-ions and solvents are dropped first. Of the remaining fragments, the main one has the most
    /// heavy atoms, then the most atoms, then the lowest index.
    pub fn split_main_fragment(&self) -> (Molecule, Vec<Molecule>) {
        let atom_lists = self.fragments();
        if atom_lists.len() < 2 {
            return (self.clone(), Vec::new());
        }
        let extract_fragment = |atoms: &Vec<u16>| self.largest_fragment_by(|other| other[0] == atoms[0]);
        let mut fragments: Vec<_> = atom_lists.iter().map(extract_fragment).collect();
        let rank_fragment = |&index: &usize| {
            let fragment = &fragments[index];
            (classify_fragment(fragment), fragment.heavy_atom_count(), fragment.atoms.len())
        };
        let main_index = (0..fragments.len()).rev().max_by_key(rank_fragment).unwrap_or(0);
        (fragments.remove(main_index), fragments)
    }
}
