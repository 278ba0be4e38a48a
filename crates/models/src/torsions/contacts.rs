//! A potential on the distances of heavy atoms, which couples the torsions: clashes, hydrogen bonds and extension.
//!
//! It is piecewise linear, with one curve for each pair of atom types and each separation in bonds.

use super::{ANGLE_COUNT, ANGLE_STEP, TorsionBond, TorsionProfile};
use crate::Environment;
use ssd_chemistry::{Atom, BondOrder, Molecule};
use ssd_geometry::{Point, RigidMotion, distance};

/// Saturated carbon, unsaturated carbon, donor, acceptor, and any heavier atom.
const ATOM_TYPE_COUNT: usize = 5;
const DONOR: usize = 2;
const ACCEPTOR: usize = 3;
/// 4, 5, 6, and 7 or more bonds apart.
const SEPARATION_COUNT: usize = 4;
const CURVE_COUNT: usize = SEPARATION_COUNT * ATOM_TYPE_COUNT * (ATOM_TYPE_COUNT + 1) / 2;
/// In ångström. A curve is constant outside them.
const KNOTS: [f32; 17] =
    [2.2, 2.5, 2.75, 3.0, 3.25, 3.5, 3.8, 4.1, 4.5, 5.0, 5.5, 6.0, 7.0, 8.5, 10.5, 13.0, 16.0];
/// The number of learned values for one environment.
pub const CONTACT_PARAMETERS: usize = CURVE_COUNT * KNOTS.len();

/// Further curves: those of a cation and an anion, then the zero curve of atoms up to three bonds apart.
const ION_PAIR_CURVES: usize = CURVE_COUNT;
const ZERO_CURVE: usize = ION_PAIR_CURVES + SEPARATION_COUNT;
/// Curves are tabulated at this many distances, up to the last knot.
const BIN_COUNT: usize = 256;
const BINS_PER_ANGSTROM: f32 = BIN_COUNT as f32 / KNOTS[KNOTS.len() - 1];
/// A bound ligand's ions pair with the protein or with water. Its own are kept this far apart, in ångström.
const ION_PAIR_DISTANCE: f32 = 4.3;
/// The fit uses every third rotation of a profile.
const FIT_STRIDE: usize = 3;

fn get_curve_index(first_type: usize, second_type: usize, separation: usize) -> usize {
    let (low, high) = (first_type.min(second_type), first_type.max(second_type));
    (high * (high + 1) / 2 + low) * SEPARATION_COUNT + separation
}

/// The knot below `distance`, and the weight of the next one.
fn locate_knot(distance: f32) -> (usize, f32) {
    let index = KNOTS.partition_point(|&knot| knot <= distance).clamp(1, KNOTS.len() - 1) - 1;
    (index, ((distance - KNOTS[index]) / (KNOTS[index + 1] - KNOTS[index])).clamp(0.0, 1.0))
}

/// A fixed repulsion at distances that the data lacks, so that no curve has to be learned there.
fn compute_wall(distance: f32) -> f32 {
    20.0 * (2.6 - distance).max(0.0)
}

/// Which curve applies to each pair of some heavy atoms.
#[derive(Clone, Debug)]
pub struct ContactTypes {
    atom_count: usize,
    /// `[n, n]`.
    curves: Vec<u8>,
}

impl ContactTypes {
    /// For the heavy `atoms` of `molecule`, in that order.
    pub fn new(molecule: &Molecule, atoms: &[u16]) -> Self {
        let (neighbours, separations) = (molecule.neighbours(), molecule.graph_distances());
        let get_atom = |index: u16| molecule.atoms[usize::from(index)];
        let get_type = |index: u16| match get_atom(index).element {
            6 => usize::from(neighbours.orders(index.into()).iter().any(|&order| order != BondOrder::Single)),
            7 | 8 if neighbours[index.into()].iter().any(|&next| get_atom(next).element == 1) => DONOR,
            7 if neighbours[index.into()].len() > 2 => 1,
            7..=9 => ACCEPTOR,
            _ => 4,
        };
        // The net charge of a group is shared by its like atoms, as in a carboxylate or a guanidinium.
        let get_group_charge = |index: u16| -> i32 {
            let group = |centre: u16| neighbours[centre.into()].iter().copied().chain([centre]);
            let sum = |centre: u16| group(centre).map(|atom| i32::from(get_atom(atom).charge)).sum::<i32>();
            let is_like = |atom: u16| get_atom(atom).element == get_atom(index).element;
            let is_charged =
                |&centre: &u16| group(centre).any(|atom| is_like(atom) && get_atom(atom).charge != 0);
            match get_atom(index) {
                Atom { element: 7 | 8, charge: 0, .. } => {
                    neighbours[index.into()].iter().copied().find(is_charged).map_or(0, sum)
                }
                Atom { element: 7 | 8, .. } => sum(index),
                _ => 0,
            }
        };
        let properties: Vec<_> =
            atoms.iter().map(|&atom| (atom, get_type(atom), get_group_charge(atom))).collect();
        let mut curves = Vec::with_capacity(atoms.len().pow(2));
        for &(first, first_type, first_charge) in &properties {
            let row = &separations[usize::from(first) * molecule.atoms.len()..];
            curves.extend(properties.iter().map(|&(second, second_type, second_charge)| {
                (match usize::from(row[usize::from(second)].min(7)).checked_sub(4) {
                    None => ZERO_CURVE,
                    Some(separation) if first_charge * second_charge < 0 => ION_PAIR_CURVES + separation,
                    Some(separation) => get_curve_index(first_type, second_type, separation),
                }) as u8
            }));
        }
        Self { atom_count: atoms.len(), curves }
    }

    /// The curves of the atom at `index` with every atom.
    #[inline]
    pub fn get_row(&self, index: usize) -> &[u8] {
        &self.curves[index * self.atom_count..][..self.atom_count]
    }
}

/// The tabulated curves of one environment, in nats.
#[derive(Clone, Debug)]
pub struct ContactPotential(Vec<[f32; BIN_COUNT]>);

impl ContactPotential {
    /// `parameters` has [`CONTACT_PARAMETERS`] values.
    pub fn new(parameters: &[f32], environment: Environment) -> Self {
        let tabulate = |curve: usize, ion_repulsion: f32| {
            std::array::from_fn(|bin| {
                let distance = (bin as f32 + 0.5) / BINS_PER_ANGSTROM;
                let ((knot, weight), values) = (locate_knot(distance), &parameters[curve * KNOTS.len()..]);
                let fixed = compute_wall(distance) + ion_repulsion * (ION_PAIR_DISTANCE - distance).max(0.0);
                values[knot] * (1.0 - weight) + values[knot + 1] * weight + fixed
            })
        };
        let ion_repulsion = if environment == Environment::Bound { 4.0 } else { 0.0 };
        let ion_pairs = (0..SEPARATION_COUNT)
            .map(|separation| tabulate(get_curve_index(DONOR, ACCEPTOR, separation), ion_repulsion));
        Self(
            (0..CURVE_COUNT)
                .map(|curve| tabulate(curve, 0.0))
                .chain(ion_pairs)
                .chain([[0.0; BIN_COUNT]])
                .collect(),
        )
    }

    /// The energy of a pair that has this `curve` of [`ContactTypes`] and this `distance` in ångström.
    #[inline]
    pub fn evaluate(&self, curve: u8, distance: f32) -> f32 {
        self.0[usize::from(curve)][usize::from((distance * BINS_PER_ANGSTROM) as u8)]
    }
}

/// Adds to `gradient` that of the negative pseudo-log-likelihood of `positions`, and returns its value.
///
/// Each of `bonds` is acyclic, and contributes the probability of its observed angle given all other angles.
pub fn add_contact_gradient(
    parameters: &[f32],
    (molecule, positions): (&Molecule, &[Point]),
    bonds: &[(TorsionBond, TorsionProfile)],
    gradient: &mut [f32],
) -> f32 {
    let atom_count = molecule.atoms.len();
    let heavy: Vec<u16> =
        (0..).zip(&molecule.atoms).filter(|(_, atom)| atom.element > 1).map(|(i, _)| i).collect();
    let (types, separations) = (ContactTypes::new(molecule, &heavy), molecule.graph_distances());
    let get_position = |index: usize| positions[usize::from(heavy[index])];
    let (mut loss, mut terms) = (0.0, vec![Vec::new(); ANGLE_COUNT / FIT_STRIDE]);
    for (bond, profile) in bonds {
        let [near, far] = bond.atoms.map(|atom| &separations[usize::from(atom) * atom_count..]);
        let (moving, fixed): (Vec<usize>, Vec<usize>) = (0..heavy.len())
            .partition(|&index| far[usize::from(heavy[index])] < near[usize::from(heavy[index])]);
        let axis = bond.atoms.map(|atom| positions[usize::from(atom)]);
        let mut logits = [f32::NEG_INFINITY; ANGLE_COUNT];
        for (index, terms) in (0..).step_by(FIT_STRIDE).zip(&mut terms) {
            let mut rotated: Vec<Point> = moving.iter().map(|&atom| get_position(atom)).collect();
            RigidMotion::rotation_about(axis, index as f32 * ANGLE_STEP).apply(&mut rotated);
            terms.clear();
            logits[index] = profile.0[index];
            for (&atom, &position) in moving.iter().zip(&rotated) {
                let curves = fixed.iter().map(|&other| (other, usize::from(types.get_row(atom)[other])));
                for (other, curve) in curves.filter(|&(_, curve)| curve < CURVE_COUNT) {
                    let distance = distance(position, get_position(other));
                    let (knot, weight) = locate_knot(distance);
                    let slot = curve * KNOTS.len() + knot;
                    logits[index] -= parameters[slot] * (1.0 - weight)
                        + parameters[slot + 1] * weight
                        + compute_wall(distance);
                    terms.push((slot, weight));
                }
            }
        }
        let conditional = TorsionProfile::from_logits(logits);
        loss -= conditional.0[0];
        for (index, terms) in (0..).step_by(FIT_STRIDE).zip(&terms) {
            let factor = f32::from(index == 0) - conditional.0[index].exp();
            for &(slot, weight) in terms.iter().filter(|_| factor.abs() > 1e-5) {
                gradient[slot] += factor * (1.0 - weight);
                gradient[slot + 1] += factor * weight;
            }
        }
    }
    loss
}
