//! Tells a usable conformer from a broken one.

mod contacts;
mod shapes;

use std::ops::RangeInclusive;

use ssd_geometry::{Point, dihedral, distance, signed_volume};

use self::contacts::list_contact_limits;
use self::shapes::Shapes;
use crate::element::{CARBON, HYDROGEN, NITROGEN, covalent_radius};
use crate::stereo::{MIN_AXIS_SINE, gather};
use crate::{BondOrder, Molecule, Neighbours, Stereo};

/// What is wrong with a conformer. Fields hold atom indices; messages count atoms from 1.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Flaw {
    #[error("there are {positions} positions for {atoms} atoms")]
    PositionCount { positions: usize, atoms: usize },
    #[error("the position of atom {} is not finite", .atom + 1)]
    NotFinite { atom: u16 },
    #[error("the stereocentre at atom {} is inverted or flat", .atom + 1)]
    Centre { atom: u16 },
    #[error("the double bond {}={} has the wrong stereo or is twisted", .atoms[0] + 1, .atoms[1] + 1)]
    DoubleBond { atoms: [u16; 2] },
    #[error("the axis {}-{} is inverted or planar", .atoms[0] + 1, .atoms[1] + 1)]
    Axis { atoms: [u16; 2] },
    #[error("the bond {}-{} is {length:.2} Å long", .atoms[0] + 1, .atoms[1] + 1)]
    BondLength { atoms: [u16; 2], length: f32 },
    #[error("the angle {}-{}-{} is {degrees:.0}°", .atoms[0] + 1, .atoms[1] + 1, .atoms[2] + 1)]
    Angle { atoms: [u16; 3], degrees: f32 },
    #[error("atoms {} and {} clash at {distance:.2} Å", .atoms[0] + 1, .atoms[1] + 1)]
    Clash { atoms: [u16; 2], distance: f32 },
    #[error("the ends {} and {} of a cumulene are twisted by {degrees:.0}°", .atoms[0] + 1, .atoms[1] + 1)]
    Cumulene { atoms: [u16; 2], degrees: f32 },
    #[error("the bonds of atom {} do not point to the vertices of its coordination polyhedron", .atom + 1)]
    Polyhedron { atom: u16 },
    #[error("atom {} is {distance:.2} Å from the plane of its aromatic ring or double bond", .atom + 1)]
    NotPlanar { atom: u16, distance: f32 },
    #[error("the saturated six-membered ring at atom {} is planar", .atom + 1)]
    PlanarRing { atom: u16 },
    #[error("its minimisation did not converge")]
    Unconverged,
}

impl Flaw {
    /// Whether the conformer is of the wrong stereoisomer, or too close to call.
    pub fn is_stereo(&self) -> bool {
        matches!(self, Flaw::Centre { .. } | Flaw::DoubleBond { .. } | Flaw::Axis { .. })
    }
}

/// The least volume spanned by unit vectors along a centre's bonds, as a share of the ideal.
const LEAST_VOLUME: f32 = 0.35;
/// How far a double bond may twist from planar, in degrees.
const MOST_TWIST: f32 = 60.0;

/// The limits of one molecule, worked out once for checking many conformers.
#[derive(Clone, Debug)]
pub struct GeometryCheck {
    atom_count: usize,
    stereo: Stereo,
    lengths: Vec<([u16; 2], RangeInclusive<f32>)>,
    cosines: Vec<([u16; 3], RangeInclusive<f32>)>,
    shapes: Shapes,
    /// The least squared distance from each atom to each earlier one.
    contacts: Vec<f32>,
}

impl Molecule {
    /// Checks one conformer. For many, make a [`GeometryCheck`] once.
    pub fn check_geometry(&self, positions: &[Point]) -> Result<(), Flaw> {
        GeometryCheck::new(self).check(positions)
    }
}

impl GeometryCheck {
    /// Works out the limits.
    pub fn new(molecule: &Molecule) -> Self {
        let atom_count = molecule.atoms.len();
        let element = |atom: u16| molecule.atoms[usize::from(atom)].element;
        let neighbours = molecule.neighbours();
        let rings = molecule.smallest_rings();
        let lengths = molecule.bonds.iter().map(|b| (b.atoms, length_range(b.atoms.map(element), b.order)));
        let mut cosines = Vec::new();
        for apex in 0..atom_count as u16 {
            let around = &neighbours[apex.into()];
            for (index, &a) in around.iter().enumerate() {
                for &c in &around[..index] {
                    let degrees =
                        angle_range([a, apex, c], element(apex), rings[usize::from(apex)], &neighbours);
                    let [least, most] = degrees.map(|degrees| degrees.to_radians().cos());
                    cosines.push(([a, apex, c], most..=least));
                }
            }
        }
        Self {
            atom_count,
            stereo: molecule.stereo.clone(),
            lengths: lengths.collect(),
            cosines,
            shapes: Shapes::new(molecule, &neighbours, &rings),
            contacts: list_contact_limits(molecule, &neighbours),
        }
    }

    /// The first flaw among: finite coordinates, specified stereo, bond lengths, angles, clashes and shapes.
    pub fn check(&self, positions: &[Point]) -> Result<(), Flaw> {
        if positions.len() != self.atom_count {
            return Err(Flaw::PositionCount { positions: positions.len(), atoms: self.atom_count });
        }
        if let Some(atom) = positions.iter().position(|point| !point.iter().all(|x| x.is_finite())) {
            return Err(Flaw::NotFinite { atom: atom as u16 });
        }
        self.check_stereo(positions)?;
        let between = |a: u16, b: u16| distance(positions[usize::from(a)], positions[usize::from(b)]);
        for &(atoms, ref range) in &self.lengths {
            let length = between(atoms[0], atoms[1]);
            if !range.contains(&length) {
                return Err(Flaw::BondLength { atoms, length });
            }
        }
        for &(atoms @ [a, b, c], ref range) in &self.cosines {
            let [x, y, z] = [between(a, b), between(b, c), between(a, c)];
            let cosine = ((x * x + y * y - z * z) / (2.0 * x * y)).clamp(-1.0, 1.0);
            if !range.contains(&cosine) {
                return Err(Flaw::Angle { atoms, degrees: cosine.acos().to_degrees() });
            }
        }
        let mut limits = self.contacts.iter();
        for (i, a) in positions.iter().enumerate() {
            for ((j, b), &limit) in positions[..i].iter().enumerate().zip(&mut limits) {
                let squared: f32 = (0..3).map(|k| (a[k] - b[k]).powi(2)).sum();
                if squared < limit {
                    return Err(Flaw::Clash { atoms: [j as u16, i as u16], distance: squared.sqrt() });
                }
            }
        }
        self.shapes.check(positions)
    }

    fn check_stereo(&self, positions: &[Point]) -> Result<(), Flaw> {
        for centre in &self.stereo.centres {
            let middle = positions[usize::from(centre.atom)];
            let directions = gather(centre.corners, positions).map(|corner| {
                let length = distance(corner, middle).max(f32::MIN_POSITIVE);
                std::array::from_fn(|k| (corner[k] - middle[k]) / length)
            });
            let ideal = if centre.corners.contains(&centre.atom) { 0.770 } else { 3.079 };
            if signed_volume(directions) < LEAST_VOLUME * ideal {
                return Err(Flaw::Centre { atom: centre.atom });
            }
        }
        for bond in &self.stereo.double_bonds {
            let turn = dihedral(gather(bond.atoms, positions)).abs().to_degrees();
            if (if bond.cis { turn } else { 180.0 - turn }) > MOST_TWIST {
                return Err(Flaw::DoubleBond { atoms: bond.ends() });
            }
        }
        match self.stereo.axes.iter().find(|axis| axis.measure_twist(positions) < MIN_AXIS_SINE) {
            Some(axis) => Err(Flaw::Axis { atoms: axis.ends() }),
            None => Ok(()),
        }
    }
}

/// Shares of the sum of covalent radii. They are wide because resonance blurs the drawn order.
fn length_range(elements: [u8; 2], order: BondOrder) -> RangeInclusive<f32> {
    let [least, most] = match order {
        _ if elements.contains(&HYDROGEN) => [0.85, 1.22],
        // The N-O bond of an oxadiazole is nearly broken.
        BondOrder::Single | BondOrder::Aromatic if matches!(elements, [7, 8] | [8, 7]) => [0.82, 1.25],
        // Lone pairs repel across bonds from fluorine to N, O and F.
        BondOrder::Single if matches!(elements, [7..=9, 9] | [9, 7..=9]) => [0.82, 1.30],
        BondOrder::Single => [0.82, 1.16],
        BondOrder::Aromatic => [0.82, 1.08],
        BondOrder::Double => [0.78, 1.02],
        BondOrder::Triple => [0.72, 0.88],
    };
    let sum = covalent_radius(elements[0]) + covalent_radius(elements[1]);
    least * sum..=most * sum
}

/// The least and the greatest angle at `apex`, in degrees. `ring` is the smallest ring through it.
fn angle_range([a, apex, c]: [u16; 3], element: u8, ring: u8, neighbours: &Neighbours) -> [f32; 2] {
    let orders = neighbours.orders(apex.into());
    let is_linear = matches!(element, CARBON | NITROGEN)
        && (orders.contains(&BondOrder::Triple) || neighbours.is_cumulated(apex.into()));
    let closes = |atom: u16| neighbours[atom.into()].contains(&c);
    match ring {
        3 if closes(a) => [35.0, 90.0],
        3 | 4 if neighbours.except(a, apex).any(closes) => [60.0, 125.0],
        0 if is_linear => [150.0, 180.0],
        _ if is_linear => [110.0, 180.0],
        3 | 4 => [80.0, 180.0],
        _ if orders.len() > 4 || element > 10 => [70.0, 180.0],
        // Siloxanes, ylides and nitrilimines open nearly straight.
        _ if orders.len() == 2 => [85.0, 180.0],
        5 => [85.0, 162.0],
        _ => [88.0, 146.0],
    }
}
