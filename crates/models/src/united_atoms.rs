//! The united-atom representation: a network does not see hydrogens on carbon, which are placed geometrically.

use nalgebra::Vector3;
use ssd_chemistry::{Bond, Centre, Molecule, Neighbours};
use ssd_geometry::{Point, RigidMotion, distance, optimal_assignment};
use std::f32::consts::FRAC_PI_3;

/// In ångström.
const CH_BOND_LENGTH: f32 = 1.09;

type Vector = Vector3<f32>;

/// The atoms of a molecule that a network sees.
#[derive(Clone, Debug)]
pub struct ExplicitAtoms {
    /// Their indices in the molecule, ascending.
    indices: Vec<usize>,
    /// For each atom of the molecule, its row in the network's input.
    rows: Vec<Option<u16>>,
    neighbours: Neighbours,
}

fn normalise(vector: Vector) -> Vector {
    vector.try_normalize(1e-5).unwrap_or(Vector::new(0.48, 0.6, 0.64))
}

impl ExplicitAtoms {
    /// All atoms or, if `united_atoms` is set, all but the hydrogens on carbon that have no isotope label.
    pub fn new(molecule: &Molecule, united_atoms: bool) -> Self {
        let neighbours = molecule.neighbours();
        let is_implicit = |index: usize| {
            let atom = molecule.atoms[index];
            (atom.element, atom.isotope) == (1, 0)
                && matches!(neighbours[index], [parent] if molecule.atoms[usize::from(parent)].element == 6)
        };
        let indices: Vec<usize> =
            (0..molecule.atoms.len()).filter(|&index| !(united_atoms && is_implicit(index))).collect();
        let mut rows = vec![None; molecule.atoms.len()];
        (0..).zip(&indices).for_each(|(row, &index)| rows[index] = Some(row));
        Self { indices, rows, neighbours }
    }

    pub(crate) fn indices(&self) -> &[usize] {
        &self.indices
    }

    /// The row of `atom` in the network's input, if it is explicit.
    pub fn get_row(&self, atom: u16) -> Option<u16> {
        self.rows[usize::from(atom)]
    }

    /// The entries of `values`, one for each atom of the molecule, that belong to explicit atoms.
    pub fn select<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.indices.iter().map(|&index| values[index]).collect()
    }

    /// `centre` in rows, with the atom standing in for an implicit hydrogen. `None` if it has several of those.
    pub(crate) fn reduce_centre(&self, centre: &Centre) -> Option<Centre> {
        let (atom, corners) = (self.get_row(centre.atom)?, centre.corners.map(|corner| self.get_row(corner)));
        (corners.iter().flatten().count() >= 3)
            .then(|| Centre { atom, corners: corners.map(|corner| corner.unwrap_or(atom)) })
    }

    /// The explicit atoms of `molecule`, with their bonds and tetrahedral centres.
    pub(crate) fn reduce_molecule(&self, molecule: &Molecule) -> Molecule {
        let reduce_bond = |&Bond { atoms: [a, b], order }: &Bond| {
            Some(Bond { atoms: [self.get_row(a)?, self.get_row(b)?], order })
        };
        let mut reduced = Molecule {
            atoms: self.select(&molecule.atoms),
            bonds: molecule.bonds.iter().filter_map(reduce_bond).collect(),
            ..Molecule::default()
        };
        reduced.stereo.centres.extend(molecule.stereo.centres.iter().filter_map(|c| self.reduce_centre(c)));
        reduced
    }

    fn list_neighbours(&self, atom: usize, explicit: bool) -> Vec<usize> {
        let all = self.neighbours[atom].iter().map(|&other| usize::from(other));
        all.filter(|&other| self.rows[other].is_some() == explicit).collect()
    }

    /// The positions of all atoms, given those of the explicit ones. Methyl groups are staggered.
    pub fn add_hydrogens(&self, explicit_positions: &[Point]) -> Vec<Point> {
        if self.indices.len() == self.rows.len() {
            return explicit_positions.into();
        }
        let mut positions = vec![Vector::zeros(); self.rows.len()];
        self.indices
            .iter()
            .zip(explicit_positions)
            .for_each(|(&index, &point)| positions[index] = point.into());
        for &parent in &self.indices {
            let hydrogens = self.list_neighbours(parent, false);
            if !hydrogens.is_empty() {
                let directions = self.compute_directions(parent, hydrogens.len(), &positions);
                for (atom, direction) in hydrogens.into_iter().zip(directions) {
                    positions[atom] = positions[parent] + CH_BOND_LENGTH * direction;
                }
            }
        }
        positions.into_iter().map(Into::into).collect()
    }

    /// Unit vectors from `parent` to its `count` implicit hydrogens.
    fn compute_directions(&self, parent: usize, count: usize, positions: &[Vector]) -> Vec<Vector> {
        let direction = |from: usize, to: usize| normalise(positions[to] - positions[from]);
        let bonded = self.list_neighbours(parent, true);
        let bonds: Vec<Vector> = bonded.iter().map(|&atom| direction(parent, atom)).collect();
        let outward = normalise(-bonds.iter().sum::<Vector>());
        match (bonds.as_slice(), count) {
            (&[a, b, c], 1) => {
                let normal = normalise((b - a).cross(&(c - a)));
                vec![normal * normal.dot(&outward).signum()]
            }
            (&[a, b], 2) => [0.81, -0.81].map(|side| 0.586 * outward + side * normalise(a.cross(&b))).into(),
            (_, 1) => vec![outward],
            _ => {
                let substituent = bonded.first().and_then(|&next| {
                    let other = self.list_neighbours(next, true).into_iter().find(|&atom| atom != parent)?;
                    outward.cross(&direction(next, other)).try_normalize(1e-2)
                });
                let normal =
                    substituent.unwrap_or_else(|| normalise(outward.cross(&Vector::new(0.8, -0.6, 0.0))));
                let (radial, cone_count) = (outward.cross(&normal), count.min(3));
                let (axial, lateral) = if cone_count == 3 { (0.334, 0.943) } else { (0.5, 0.866) };
                let cone = (0..cone_count).map(|index| {
                    let (sin, cos) = (std::f32::consts::TAU * index as f32 / cone_count as f32).sin_cos();
                    axial * outward + lateral * (cos * radial + sin * normal)
                });
                cone.chain([-outward]).collect()
            }
        }
    }

    /// Permutes the implicit hydrogens of each carbon in `positions` to lie nearest to their `original` positions.
    /// A methyl group also turns by 60° if that brings it nearer.
    pub fn match_hydrogens(&self, positions: &mut [Point], original: &[Point]) {
        for &parent in &self.indices {
            let hydrogens = self.list_neighbours(parent, false);
            if hydrogens.len() < 2 {
                continue;
            }
            let [placed, expected] = [&*positions, original]
                .map(|all| hydrogens.iter().map(|&atom| all[atom]).collect::<Vec<_>>());
            let turned =
                self.list_neighbours(parent, true).first().filter(|_| hydrogens.len() == 3).map(|&next| {
                    let mut turned = placed.clone();
                    RigidMotion::rotation_about([positions[next], positions[parent]], FRAC_PI_3)
                        .apply(&mut turned);
                    turned
                });
            let assign = |points: Vec<Point>| -> Vec<Point> {
                optimal_assignment(&expected, &points).into_iter().map(|index| points[index]).collect()
            };
            let measure_error = |points: &Vec<Point>| {
                points.iter().zip(&expected).map(|(&a, &b)| distance(a, b)).sum::<f32>()
            };
            let nearest = turned
                .into_iter()
                .chain([placed])
                .map(assign)
                .min_by(|a, b| measure_error(a).total_cmp(&measure_error(b)));
            hydrogens
                .iter()
                .zip(nearest.into_iter().flatten())
                .for_each(|(&atom, point)| positions[atom] = point);
        }
    }
}
