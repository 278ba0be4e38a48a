//! Distance geometry in four dimensions, where centres can invert and rings can pass through each other.

use ssd_geometry::Point;

use super::ForceField;
use super::bonded::Bend;
use super::lanes::Quad;
use super::minimise::{Objective, minimise};
use super::surface::keep_open;
use super::vector::{add_scaled, difference, dot, padded, unpad};
use crate::element::HYDROGEN;
use crate::{Stereo, StereoBond};

/// Bonds and angles as distances, a soft core on every other pair, and the wanted stereo.
pub(super) struct Tangle<'a> {
    stereo: &'a Stereo,
    /// Two atoms, their distance at rest, and a weight.
    springs: Vec<([u16; 2], f32, f32)>,
    /// The least squared distance from each atom to each earlier one.
    contacts: Vec<f32>,
    atom_count: usize,
    /// The weight on the square of each fourth coordinate.
    squeeze: f32,
}

impl<'a> Tangle<'a> {
    pub fn new(field: &ForceField, stereo: &'a Stereo) -> Self {
        let atoms = &field.molecule.atoms;
        let mut springs: Vec<_> =
            field.bonded.stretches.iter().map(|(ends, [_, rest])| (ends, rest, 2.0)).collect();
        let bonds = springs.clone();
        let rest = |a: u16, b: u16| {
            bonds.iter().find(|bond| bond.0 == [a, b] || bond.0 == [b, a]).map_or(1.5, |bond| bond.1)
        };
        springs.extend(field.bonded.bends.iter().map(|([a, _, c], bend)| ([a, c], Bend::span(bend), 1.0)));
        springs.extend(
            field.bonded.straights.iter().map(|([a, b, c], _)| ([a, c], rest(a, b) + rest(b, c), 1.0)),
        );
        for &StereoBond { atoms: [a, b, c, d], cis } in &stereo.double_bonds {
            for near in field.neighbours.except(b, c) {
                for far in field.neighbours.except(c, b) {
                    // Both substituents leave at 120°.
                    let (x, y) = (rest(near, b), rest(c, far));
                    let across = if cis ^ (near != a) ^ (far != d) { x - y } else { x + y };
                    springs.push(([near, far], (rest(b, c) + 0.5 * (x + y)).hypot(0.866 * across), 2.0));
                }
            }
        }
        let radius = |atom: usize| if atoms[atom].element == HYDROGEN { 1.0f32 } else { 1.5 };
        let mut contacts = Vec::new();
        for (i, row) in field.molecule.graph_distances().chunks(atoms.len()).enumerate() {
            contacts.extend(row[..i].iter().enumerate().map(|(j, bonds)| match bonds {
                ..=2 => 0.0,
                3 => (0.87 * (radius(i) + radius(j))).powi(2),
                _ => (radius(i) + radius(j)).powi(2),
            }));
        }
        Self { stereo, springs, contacts, atom_count: atoms.len(), squeeze: 0.0 }
    }

    /// Lifts the conformer into four dimensions, moving each atom by `shake()`, and presses it flat again.
    pub fn untangle(&mut self, positions: &mut [Point], mut shake: impl FnMut() -> Quad) {
        let mut points = padded(positions);
        points[..self.atom_count].iter_mut().for_each(|point| *point = add_scaled(*point, shake(), 1.0));
        for squeeze in [0.003, 0.1, 1.0] {
            self.squeeze = squeeze;
            minimise(self, &mut points, 0.03, 60);
        }
        unpad(&points, positions);
    }
}

impl Objective for Tangle<'_> {
    fn evaluate(&mut self, points: &[Quad], gradient: &mut [Quad]) -> f64 {
        let mut energy = 0.0;
        for (point, gradient) in points.iter().zip(gradient.iter_mut()) {
            energy += self.squeeze * point[3] * point[3];
            *gradient = [0.0, 0.0, 0.0, 2.0 * self.squeeze * point[3]];
        }
        let mut pull = |[i, j]: [usize; 2], rest: f32, weight: f32| {
            let offset = difference(points[i], points[j]);
            let length = dot(offset, offset).sqrt().max(1e-4);
            let slope = 2.0 * weight * (length - rest) / length;
            gradient[i] = add_scaled(gradient[i], offset, slope);
            gradient[j] = add_scaled(gradient[j], offset, -slope);
            energy += weight * (length - rest).powi(2);
        };
        for &(atoms, rest, weight) in &self.springs {
            pull(atoms.map(usize::from), rest, weight);
        }
        let mut contacts = self.contacts.iter();
        for i in 0..self.atom_count {
            for ((j, &other), &least) in points[..i].iter().enumerate().zip(&mut contacts) {
                let offset = difference(points[i], other);
                if dot(offset, offset) < least {
                    pull([i, j], least.sqrt(), 0.3);
                }
            }
        }
        for centre in &self.stereo.centres {
            energy += keep_open(centre, 0.8, 5.0, points, gradient).1;
        }
        for axis in &self.stereo.axes {
            energy += keep_open(&axis.to_centre(), 0.45, 5.0, points, gradient).1;
        }
        energy.into()
    }

    fn precondition(&self, vector: &mut [Quad]) {
        vector.as_flattened_mut().iter_mut().for_each(|x| *x *= 0.15);
    }
}
