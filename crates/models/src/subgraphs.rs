//! SubGDiff's masks: either side of a bond whose removal leaves two parts of at least two atoms each.

use rand::{Rng, RngExt};
use ssd_chemistry::{Molecule, Neighbours};

/// A part of a molecule.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// Whether each atom is in it.
    pub inside: Vec<bool>,
    /// The share of the molecule's masks that hold any one atom: ½, or 1 if its only mask is all of it.
    pub share: f32,
}

/// The atoms that `near` reaches without its bond to `far`, unless `far` is among them.
fn side([near, far]: [u16; 2], neighbours: &Neighbours, atoms: usize) -> Option<Vec<bool>> {
    let (mut reached, mut open) = (vec![false; atoms], neighbours.except(near, far).collect::<Vec<_>>());
    reached[usize::from(near)] = true;
    while let Some(atom) = open.pop() {
        if atom == far {
            return None;
        } else if !std::mem::replace(&mut reached[usize::from(atom)], true) {
            open.extend(&neighbours[atom.into()]);
        }
    }
    Some(reached)
}

impl Mask {
    /// One of the molecule's masks, each as likely as another.
    pub fn draw(rng: &mut impl Rng, molecule: &Molecule) -> Self {
        let (neighbours, atoms) = (molecule.neighbours(), molecule.atoms.len());
        let inner = molecule
            .bonds
            .iter()
            .filter(|bond| bond.atoms.iter().all(|&atom| neighbours[atom.into()].len() > 1));
        let mut sides: Vec<_> = inner.filter_map(|bond| side(bond.atoms, &neighbours, atoms)).collect();
        if sides.is_empty() {
            return Self { inside: vec![true; atoms], share: 1.0 };
        }
        let (chosen, other_side) =
            (sides.swap_remove(rng.random_range(0..sides.len())), rng.random::<bool>());
        Self { inside: chosen.into_iter().map(|inside| inside != other_side).collect(), share: 0.5 }
    }
}
