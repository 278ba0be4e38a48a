//! A molecule's elements, charges and bonds, as the numbers that whole-molecule systems work on.

use crate::Error;
use crate::network::{BOND_CLASSES, CHARGE_CLASSES};
use rand::Rng;
use ssd_chemistry::{Atom, Bond, BondOrder, Molecule, element};
use ssd_dynamics::noised_class;

const ORDERS: [BondOrder; 4] = [BondOrder::Single, BondOrder::Double, BondOrder::Triple, BondOrder::Aromatic];
const NEUTRAL: i8 = CHARGE_CLASSES as i8 / 2;

/// The classes of a molecule of n atoms.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Classes {
    /// `[n]`: places in the system's list of elements.
    pub elements: Vec<u8>,
    /// `[n]`: formal charges plus 3.
    pub charges: Vec<u8>,
    /// `[n, n]`: 0 for no bond, then single, double, triple and aromatic.
    pub bonds: Vec<u8>,
}

impl Classes {
    /// Neutral atoms of the first element, without bonds.
    pub fn blank(atoms: usize) -> Self {
        Self { elements: vec![0; atoms], charges: vec![NEUTRAL as u8; atoms], bonds: vec![0; atoms * atoms] }
    }

    /// The classes of `molecule`, among these `elements`.
    pub fn of(molecule: &Molecule, elements: &[u8]) -> Result<Self, Error> {
        let (n, mut classes) = (molecule.atoms.len(), Self::blank(molecule.atoms.len()));
        for (index, atom) in molecule.atoms.iter().enumerate() {
            let place = elements.iter().position(|&known| known == atom.element);
            classes.elements[index] = place.ok_or(Error::Element(element::symbol(atom.element)))? as u8;
            classes.charges[index] = (atom.charge.clamp(-NEUTRAL, NEUTRAL) + NEUTRAL) as u8;
        }
        for bond in &molecule.bonds {
            let ([i, j], class) = (bond.atoms.map(usize::from), bond.order as u8 + 1);
            (classes.bonds[i * n + j], classes.bonds[j * n + i]) = (class, class);
        }
        Ok(classes)
    }

    /// The molecule of the classes, unchecked. Its bonds are those of the lower triangle.
    pub fn to_molecule(&self, elements: &[u8]) -> Molecule {
        let n = self.elements.len();
        let atom = |(&class, &charge): (&u8, &u8)| Atom {
            element: elements[usize::from(class)],
            charge: charge as i8 - NEUTRAL,
            isotope: 0,
        };
        let bond = |(i, j): (usize, usize)| {
            let order = ORDERS[usize::from(self.bonds[i * n + j].checked_sub(1)?)];
            Some(Bond { atoms: [j as u16, i as u16], order })
        };
        let bonds = (0..n).flat_map(|i| (0..i).map(move |j| (i, j))).filter_map(bond).collect();
        Molecule {
            atoms: self.elements.iter().zip(&self.charges).map(atom).collect(),
            bonds,
            ..Molecule::default()
        }
    }

    /// The classes at these `times` of the flows of the elements and of the bonds, among so many `elements`.
    ///
    /// Charges are never noised.
    pub fn noised(&self, rng: &mut impl Rng, elements: usize, times: [f32; 2]) -> Self {
        let mut noise =
            |truth: &[u8], count, t| truth.iter().map(|&class| noised_class(rng, class, count, t)).collect();
        Self {
            elements: noise(&self.elements, elements, times[0]),
            bonds: noise(&self.bonds, BOND_CLASSES, times[1]),
            charges: self.charges.clone(),
        }
    }

    /// EDM's channels `[n, K + 1]`: the element one-hot over 4, then its atomic number over 10.
    pub fn channels(&self, elements: &[u8]) -> Vec<f32> {
        let row = |&class: &u8| {
            let one_hot = (0..elements.len()).map(move |place| f32::from(place == usize::from(class)) / 4.0);
            one_hot.chain([f32::from(elements[usize::from(class)]) / 10.0])
        };
        self.elements.iter().flat_map(row).collect()
    }
}
