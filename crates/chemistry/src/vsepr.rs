//! The shape of a main-group atom, from its count of bonds and lone pairs (VSEPR).

use crate::{Atom, BondOrder};

/// The electrons around one atom.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shell {
    /// The number of bonded atoms.
    pub degree: usize,
    /// The sum of the bond orders. Aromatic bonds count 1.
    pub valence: usize,
    /// Lone pairs outside any aromatic system.
    pub lone_pairs: usize,
    pub is_radical: bool,
    pub is_aromatic: bool,
}

fn count_valence_electrons(element: u8) -> Option<u8> {
    match element {
        1 => Some(1),
        3..=9 => Some(element - 2),
        11..=17 => Some(element - 10),
        31..=36 => Some(element - 28),
        49..=54 => Some(element - 46),
        81..=85 => Some(element - 78),
        _ => None,
    }
}

impl Shell {
    /// Returns `None` unless `atom` is of a main-group element. `orders` are those of all its bonds.
    pub fn new(atom: &Atom, orders: &[BondOrder]) -> Option<Self> {
        let get_multiplicity = |order: &BondOrder| match order {
            BondOrder::Single | BondOrder::Aromatic => 1,
            BondOrder::Double => 2,
            BondOrder::Triple => 3,
        };
        let (degree, valence) = (orders.len(), orders.iter().map(get_multiplicity).sum::<usize>());
        let electrons = i16::from(count_valence_electrons(atom.element)?) - i16::from(atom.charge);
        let unshared = (electrons.max(0) as usize).saturating_sub(valence);
        let is_aromatic = orders.contains(&BondOrder::Aromatic);
        let lone_pairs = if is_aromatic { 3usize.saturating_sub(degree) } else { unshared / 2 };
        Some(Self { degree, valence, lone_pairs, is_radical: !is_aromatic && unshared % 2 == 1, is_aromatic })
    }

    /// 2 is linear, 3 trigonal, 4 tetrahedral, 5 trigonal-bipyramidal and 6 octahedral.
    pub fn steric_number(&self) -> usize {
        // The unpaired electron bends a two-coordinate radical, and leaves a three-coordinate one planar.
        let is_bent_radical = self.is_radical && self.degree == 2 && self.lone_pairs == 0;
        self.degree + self.lone_pairs + usize::from(is_bent_radical)
    }

    /// The directions of the bonds of a trigonal-bipyramidal or octahedral atom, and `None` for other shapes.
    /// Lone pairs take equatorial vertices of the bipyramid, and opposite vertices of the octahedron.
    pub fn polyhedron(&self) -> Option<&'static [[f32; 3]]> {
        const BIPYRAMID: [[f32; 3]; 5] =
            [[0.0, 0.0, 1.0], [0.0, 0.0, -1.0], [1.0, 0.0, 0.0], [-0.5, 0.866, 0.0], [-0.5, -0.866, 0.0]];
        const OCTAHEDRON: [[f32; 3]; 6] = [
            [0.0, 0.0, 1.0],
            [0.0, 0.0, -1.0],
            [1.0, 0.0, 0.0],
            [-1.0, 0.0, 0.0],
            [0.0, 1.0, 0.0],
            [0.0, -1.0, 0.0],
        ];
        match self.steric_number() {
            _ if self.degree < 2 => None,
            5 => BIPYRAMID.get(..self.degree),
            6.. => OCTAHEDRON.get(..self.degree),
            _ => None,
        }
    }
}

/// The dot product: for two vertices of [`Shell::polyhedron`], the cosine of their angle.
pub(crate) fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}
