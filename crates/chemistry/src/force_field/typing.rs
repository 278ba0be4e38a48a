//! Atom types and charges for any main-group molecule.
//!
//! MMFF types a surrogate molecule. In it, a heavy element becomes its congener in the third period, and an
//! atom that MMFF cannot describe becomes carbon. The rest of the molecule so keeps its MMFF terms.

use super::lengths::get_element_constants;
use super::tables::AtomType;
use super::{Coverage, Unparameterised};
use crate::element::{self, CARBON, HYDROGEN, NITROGEN};
use crate::toolkit::{Typed, mmff_types};
use crate::vsepr::Shell;
use crate::{Atom, Bond, BondOrder, Molecule, Neighbours};

pub(super) struct Typing {
    /// The graph, aromatic only where MMFF's stricter model says so.
    pub molecule: Molecule,
    /// The type of each atom's surrogate.
    pub atoms: Vec<AtomType>,
    pub charges: Vec<f64>,
    /// Whether each atom is sp2 or sp3. Only bonds between such atoms have torsions.
    pub bent: Vec<bool>,
    /// `Some` for each atom whose bonded terms come from the fallback rules.
    pub fallback: Vec<Option<Shell>>,
}

impl Typing {
    pub fn new(molecule: &Molecule, coverage: Coverage) -> Result<Self, Unparameterised> {
        let atom_count = molecule.atoms.len();
        let mut typed = mmff_types(molecule)?;
        let neighbours = &molecule.neighbours();
        let refuse = |index: usize| Unparameterised::Atom {
            atom: index + 1,
            element: element::symbol(molecule.atoms[index].element),
        };
        // A hydrogen lacks a type when its parent does, so heavy atoms come first.
        let untyped = (0..atom_count).filter(|&index| typed.types[index] == 0);
        if let Some(index) = untyped.min_by_key(|&index| molecule.atoms[index].element == HYDROGEN)
            && coverage == Coverage::Mmff
        {
            return Err(refuse(index));
        }
        let get_shell = |index: usize| Shell::new(&molecule.atoms[index], neighbours.orders(index));
        let mut fallback: Vec<Option<Shell>> = vec![None; atom_count];
        let mut owners: Vec<u16> = (0..atom_count as u16).collect();
        let mut has_congeners = false;
        loop {
            let is_wrong = |&index: &usize| {
                fallback[index].is_none() && !is_type_sound(molecule, neighbours, &typed.types, index)
            };
            let mut wrong: Vec<usize> = (0..atom_count).filter(is_wrong).collect();
            if wrong.iter().any(|&index| molecule.atoms[index].element != HYDROGEN) {
                wrong.retain(|&index| molecule.atoms[index].element != HYDROGEN);
            }
            if wrong.is_empty() {
                break;
            }
            for index in wrong {
                let atom = &molecule.atoms[index];
                let shell = get_element_constants(atom.element).and(get_shell(index)).ok_or(refuse(index))?;
                if has_congeners || find_congener(atom, Some(shell)).is_none() {
                    fallback[index] = Some(shell);
                }
            }
            has_congeners = true;
            let surrogate;
            (surrogate, owners) = build_surrogate(molecule, neighbours, &fallback)?;
            typed = mmff_types(&surrogate)?;
        }
        let get_type = |index: usize| {
            let element = typed.molecule.atoms[index].element;
            let mut atom = AtomType::new(typed.types[index], element).ok_or(refuse(index))?;
            if element != molecule.atoms[index].element {
                atom.van_der_waals = estimate_van_der_waals(molecule.atoms[index].element);
            }
            Ok(atom)
        };
        let atoms = (0..atom_count).map(get_type).collect::<Result<_, Unparameterised>>()?;
        let charges = collect_charges(molecule, &typed, &owners, &fallback);
        let bonds = molecule.bonds.iter().zip(&typed.molecule.bonds);
        let bonds = bonds.map(|(bond, typed)| Bond { order: typed.order, ..*bond }).collect();
        let bent = fallback.iter().zip(&typed.bent);
        Ok(Self {
            molecule: Molecule { atoms: molecule.atoms.clone(), bonds, ..Default::default() },
            atoms,
            charges,
            bent: bent
                .map(|(shell, &bent)| shell.map_or(bent, |s| matches!(s.steric_number(), 3 | 4)))
                .collect(),
            fallback,
        })
    }
}

/// Whether an atom has a type that fits its bonds. RDKit types by element and degree where it has no better rule.
fn is_type_sound(molecule: &Molecule, neighbours: &Neighbours, types: &[u8], index: usize) -> bool {
    let atom = &molecule.atoms[index];
    let Some(atom_type) = AtomType::new(types[index], atom.element) else { return false };
    let around = &neighbours[index];
    if around.is_empty() && atom_type.coordination == 0 {
        return true;
    }
    let Some(shell) = Shell::new(atom, neighbours.orders(index)) else { return false };
    let is_bonded_to = |number: u8| around.iter().any(|&next| types[usize::from(next)] == number);
    let is_exception = match (atom.element, atom_type.number) {
        (CARBON, 60) => !is_bonded_to(61),
        (CARBON, _) => !shell.is_aromatic && shell.valence != 4,
        // Types 62 and 35 carry a charge of −1, which imines of P and S and nitrile oxides lack.
        (NITROGEN, 62) => atom.charge >= 0 && !is_bonded_to(18),
        // Type 74 is for sulfines, C=S=O.
        (_, 74) => around.iter().all(|&next| molecule.atoms[usize::from(next)].element != CARBON),
        (_, 35) => is_bonded_to(61),
        _ => false,
    };
    let has_right_shape = shell.polyhedron().is_none()
        && usize::from(atom_type.coordination) == shell.degree
        && (shell.degree != 2 || atom_type.is_linear == (shell.steric_number() == 2));
    has_right_shape && !shell.is_radical && !is_exception
}

/// The third-period element that MMFF can type in place of a heavier `atom` of ordinary valence.
fn find_congener(atom: &Atom, shell: Option<Shell>) -> Option<u8> {
    let shell = shell.filter(|shell| shell.steric_number() == 4 || shell.is_aromatic)?;
    match (atom.element, atom.charge, shell.valence) {
        (32 | 50 | 82, 0, 4) => Some(14),
        (33 | 51 | 83, 0, 2 | 3 | 5) | (33 | 51 | 83, 1, 4) => Some(15),
        (34 | 52, 0, 2 | 4 | 6) | (34 | 52, -1, 1) | (34 | 52, 1, 3) => Some(16),
        _ => None,
    }
}

/// Returns the surrogate and, for each of its atoms, the atom of `molecule` that receives its charge.
/// The atoms and bonds of `molecule` keep their indices.
fn build_surrogate(
    molecule: &Molecule,
    neighbours: &Neighbours,
    fallback: &[Option<Shell>],
) -> Result<(Molecule, Vec<u16>), Unparameterised> {
    const CARBON_ATOM: Atom = Atom { element: CARBON, charge: 0, isotope: 0 };
    let (mut atoms, mut bonds) = (molecule.atoms.clone(), molecule.kekule_bonds()?);
    let mut owners: Vec<u16> = (0..atoms.len() as u16).collect();
    for (index, atom) in atoms.iter_mut().enumerate() {
        if fallback[index].is_some() {
            *atom = CARBON_ATOM;
        } else if let Some(element) = find_congener(atom, Shell::new(atom, neighbours.orders(index))) {
            *atom = Atom { element, isotope: 0, ..*atom };
        }
    }
    let count_valences = |bonds: &[Bond], atom_count: usize| {
        let mut valences = vec![0; atom_count];
        for bond in bonds {
            bond.atoms.iter().for_each(|&end| valences[usize::from(end)] += bond.order as usize + 1);
        }
        valences
    };
    // An atom with more bonds than carbon has is split into one carbon for each neighbour.
    let valences = count_valences(&bonds, atoms.len());
    for end in bonds.iter_mut().flat_map(|bond| &mut bond.atoms) {
        if fallback[usize::from(*end)].is_some() && valences[usize::from(*end)] > 4 {
            owners.push(std::mem::replace(end, atoms.len() as u16));
            atoms.push(CARBON_ATOM);
        }
    }
    for (parent, valence) in count_valences(&bonds, atoms.len()).into_iter().enumerate() {
        let owner = owners[parent];
        for _ in (valence..4).filter(|_| fallback[usize::from(owner)].is_some()) {
            bonds.push(Bond { atoms: [parent as u16, atoms.len() as u16], order: BondOrder::Single });
            atoms.push(Atom { element: HYDROGEN, ..CARBON_ATOM });
            owners.push(owner);
        }
    }
    Ok((Molecule { atoms, bonds, ..Default::default() }, owners))
}

/// The surrogate's charges. Fallback atoms take their formal charges, and share what is missing from the total.
fn collect_charges(
    molecule: &Molecule,
    typed: &Typed,
    owners: &[u16],
    fallback: &[Option<Shell>],
) -> Vec<f64> {
    let mut charges = vec![0.0; molecule.atoms.len()];
    owners.iter().zip(&typed.charges).for_each(|(&owner, charge)| charges[usize::from(owner)] += charge);
    let indices: Vec<usize> = (0..charges.len()).filter(|&index| fallback[index].is_some()).collect();
    indices.iter().for_each(|&index| charges[index] += f64::from(molecule.atoms[index].charge));
    let total: f64 = molecule.atoms.iter().map(|atom| f64::from(atom.charge)).sum();
    let missing = total - charges.iter().sum::<f64>();
    indices.iter().for_each(|&index| charges[index] += missing / indices.len() as f64);
    charges
}

/// The van der Waals parameters of the MMFF type nearest in size to `element`.
fn estimate_van_der_waals(element: u8) -> [f64; 5] {
    let number = match element {
        HYDROGEN => 5,
        2..=CARBON => 2,
        NITROGEN => 8,
        8 => 6,
        9 => 11,
        10..=14 => 19,
        15 => 25,
        16 => 15,
        17 => 12,
        18..=36 => 13,
        _ => 14,
    };
    AtomType::new(number, element).expect("the embedded tables list these types").van_der_waals
}
