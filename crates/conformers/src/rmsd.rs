//! Matrices of heavy-atom RMSD for selection: approximate in their symmetry, and sixteen pairs at a time.
//!
//! Equivalent atoms that are close in the graph, such as a phenyl's ortho carbons, form a group. Two structures are
//! superposed on their groups' centres, and each member is then matched to the nearest member of the other's group.
//! So the cost does not grow with the product of the groups' symmetries. A few other symmetries are tried in turn.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use ssd_chemistry::Molecule;
use ssd_chemistry::symmetry::Automorphisms;
use ssd_geometry::{Point, centre, centroid};
use std::ops::Range;

const LANE_COUNT: usize = 16;
/// The most automorphisms that are searched for symmetries between groups, and the most of those that are kept.
const MAX_AUTOMORPHISMS: usize = 4096;
const MAX_PERMUTATIONS: usize = 4;
/// The weight of the members' offsets in the superposition. It fixes the rotation if the centres are in line.
const OFFSET_WEIGHT: f32 = 0.1;
const NEWTON_ITERATIONS: usize = 9;

type Lanes = [f32; LANE_COUNT];
type Rows<S> = [[f32x16<S>; 3]; 3];

/// The distances from each of some structures to each of others, in ångström.
pub(crate) struct DistanceMatrix {
    values: Vec<f32>,
    column_count: usize,
    stride: usize,
}

impl DistanceMatrix {
    pub fn get_row(&self, row: usize) -> &[f32] {
        &self.values[row * self.stride..][..self.column_count]
    }
}

/// A structure as its groups' centres, each times the root of its size, then the members' offsets from them.
struct Reduced {
    points: Vec<Point>,
    /// Σ |centre|², and Σ |offset|².
    squares: [f32; 2],
}

/// The RMSD between structures of one molecule.
pub(crate) struct GroupRmsd {
    /// For each symmetry that is tried, the members of each group.
    permutations: Vec<Vec<Vec<usize>>>,
    /// The offsets of each group that has several members, as a range of `Reduced::points`.
    offset_ranges: Vec<Range<usize>>,
    atom_count: usize,
}

impl GroupRmsd {
    /// For structures that list the positions of `heavy_atoms`, in that order.
    pub fn new(molecule: &Molecule, heavy_atoms: &[u16]) -> Self {
        let (automorphisms, distances) =
            (Automorphisms::with_cap(molecule, MAX_AUTOMORPHISMS), molecule.graph_distances());
        let kept = automorphisms.atoms();
        let rows: Vec<Option<usize>> =
            kept.iter().map(|atom| heavy_atoms.iter().position(|heavy| heavy == atom)).collect();
        let mut labels: Vec<usize> = (0..kept.len()).collect();
        for orbit in automorphisms.orbits() {
            for (a, b) in
                orbit.iter().flat_map(|&a| orbit.iter().map(move |&b| (usize::from(a), usize::from(b))))
            {
                if distances[usize::from(kept[a]) * molecule.atoms.len() + usize::from(kept[b])] <= 2
                    && labels[a] != labels[b]
                {
                    let (merged, label) = (labels[a], labels[b]);
                    labels.iter_mut().filter(|each| **each == merged).for_each(|each| *each = label);
                }
            }
        }
        let list_members = |label: usize| {
            (0..kept.len()).filter(|&atom| labels[atom] == label && rows[atom].is_some()).collect()
        };
        let groups: Vec<Vec<usize>> =
            (0..kept.len()).map(list_members).filter(|group: &Vec<_>| !group.is_empty()).collect();
        let (mut images, mut permutations) = (Vec::<Vec<usize>>::new(), Vec::new());
        automorphisms.for_each(|permutation| {
            let image = groups.iter().map(|group| labels[usize::from(permutation[group[0]])]);
            if images.len() < MAX_PERMUTATIONS
                && !images.iter().any(|known| image.clone().eq(known.iter().copied()))
            {
                images.push(image.collect());
                let map_group = |group: &Vec<usize>| {
                    group.iter().filter_map(|&atom| rows[usize::from(permutation[atom])]).collect()
                };
                permutations.push(groups.iter().map(map_group).collect());
            }
        });
        let mut end = groups.len();
        let allocate = |group: &Vec<usize>| {
            end += group.len();
            end - group.len()..end
        };
        let offset_ranges = groups.iter().filter(|group| group.len() > 1).map(allocate).collect();
        Self { permutations, offset_ranges, atom_count: heavy_atoms.len().max(1) }
    }

    fn reduce(&self, positions: &[Point], groups: &[Vec<usize>]) -> Reduced {
        let (mut positions, mut points, mut offsets) = (positions.to_vec(), Vec::new(), Vec::new());
        centre(&mut positions);
        for group in groups {
            if let [atom] = group[..] {
                points.push(positions[atom]);
                continue;
            }
            let mut members: Vec<Point> = group.iter().map(|&atom| positions[atom]).collect();
            points.push(centroid(&members).map(|x| x * (group.len() as f32).sqrt()));
            centre(&mut members);
            offsets.extend(members);
        }
        let squares = [&points, &offsets].map(|all| all.as_flattened().iter().map(|x| x * x).sum());
        points.extend(offsets);
        Reduced { points, squares }
    }

    /// The distance from each of `rows` to each of `columns`.
    pub fn compute_matrix(&self, rows: &[&[Point]], columns: &[&[Point]]) -> DistanceMatrix {
        let transpose = |structures: &[&[Point]]| {
            let (mut points, mut squares) = (Vec::new(), [[0.0; LANE_COUNT]; 2]);
            for (lane, positions) in structures.iter().enumerate() {
                let reduced = self.reduce(positions, &self.permutations[0]);
                points.resize(reduced.points.len(), [[0.0; LANE_COUNT]; 3]);
                let values = points.as_flattened_mut().iter_mut().chain(&mut squares);
                values
                    .zip(reduced.points.as_flattened().iter().chain(&reduced.squares))
                    .for_each(|(lanes, &x)| lanes[lane] = x);
            }
            (points, squares)
        };
        let blocks: Vec<_> = columns.chunks(LANE_COUNT).map(transpose).collect();
        let (stride, level) = (blocks.len() * LANE_COUNT, Level::new());
        let mut values = vec![f32::INFINITY; rows.len() * stride];
        for (positions, output) in rows.iter().zip(values.chunks_mut(stride.max(1))) {
            for reduced in self.permutations.iter().map(|groups| self.reduce(positions, groups)) {
                dispatch!(level, simd => {
                    for ((points, squares), output) in blocks.iter().zip(output.as_chunks_mut::<LANE_COUNT>().0) {
                        let rmsd = self.compute_block(simd, &reduced, points, squares);
                        *output = rmsd.min(load(simd, output)).to_array();
                    }
                });
            }
        }
        DistanceMatrix { values, column_count: columns.len(), stride }
    }

    /// The RMSD from `row` to the structure in each lane of `points` and `squares`.
    #[inline(always)]
    fn compute_block<S: Simd>(
        &self,
        simd: S,
        row: &Reduced,
        points: &[[Lanes; 3]],
        squares: &[Lanes; 2],
    ) -> f32x16<S> {
        let (zero, group_count) = (f32x16::splat(simd, 0.0), self.permutations[0].len());
        let mut covariance = [[zero; 3]; 3];
        for (index, (a, b)) in row.points.iter().zip(points).enumerate() {
            let weight = if index < group_count { 1.0 } else { OFFSET_WEIGHT };
            for i in 0..3 {
                let b = load(simd, &b[i]);
                for j in 0..3 {
                    covariance[i][j] = b.mul_add(a[j] * weight, covariance[i][j]);
                }
            }
        }
        let offset_squares = load(simd, &squares[1]) + row.squares[1];
        let total = load(simd, &squares[0]) + row.squares[0] + offset_squares * OFFSET_WEIGHT + 1e-6;
        let scale = 2.0 / total;
        for value in covariance.as_flattened_mut() {
            *value *= scale;
        }
        let (overlap, rotation) = fit_rotation(simd, &covariance);
        let (mut labelled, mut matched) = (zero, zero);
        for range in &self.offset_ranges {
            for index in range.clone() {
                let [x, y, z] = row.points[index];
                let mut rotated = [zero; 3];
                for i in 0..3 {
                    rotated[i] = rotation[i][0].mul_add(x, rotation[i][1].mul_add(y, rotation[i][2] * z));
                }
                let mut nearest = f32x16::splat(simd, f32::MAX);
                for other in range.clone() {
                    let mut square = zero;
                    for i in 0..3 {
                        let difference = rotated[i] - load(simd, &points[other][i]);
                        square = difference.mul_add(difference, square);
                    }
                    nearest = nearest.min(square);
                    if other == index {
                        labelled += square;
                    }
                }
                matched += nearest;
            }
        }
        let centres = total * (1.0 - overlap) - labelled.min(offset_squares * 2.0) * OFFSET_WEIGHT;
        ((centres.max(0.0) + matched.min(offset_squares)) / self.atom_count as f32).sqrt()
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes) -> f32x16<S> {
    f32x16::from_slice(simd, lanes)
}

#[inline(always)]
fn dot<S: Simd>(a: &[f32x16<S>; 3], b: &[f32x16<S>; 3]) -> f32x16<S> {
    a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
}

/// The largest tr(RᵀM), which must be at most 1, and its rotation R, by Markley's FOAM (J. Astronaut. Sci. 41, 261, 1993).
#[inline(always)]
fn fit_rotation<S: Simd>(simd: S, m: &Rows<S>) -> (f32x16<S>, Rows<S>) {
    let (mut cofactors, mut gram) = (*m, *m);
    for i in 0..3 {
        let (u, v) = (&m[(i + 1) % 3], &m[(i + 2) % 3]);
        for j in 0..3 {
            cofactors[i][j] = u[(j + 1) % 3] * v[(j + 2) % 3] - u[(j + 2) % 3] * v[(j + 1) % 3];
            gram[i][j] = dot(&m[i], &m[j]);
        }
    }
    let (norm, determinant) = (gram[0][0] + gram[1][1] + gram[2][2], dot(&m[0], &cofactors[0]));
    let cofactor_norm = dot(&cofactors[0], &cofactors[0])
        + dot(&cofactors[1], &cofactors[1])
        + dot(&cofactors[2], &cofactors[2]);
    // The root is the sum of the signed singular values, and this bounds it from above.
    let mut root = (norm + (cofactor_norm * 12.0).sqrt()).sqrt().min(f32x16::splat(simd, 1.0));
    for _ in 0..NEWTON_ITERATIONS {
        let kappa = (root * root - norm) * 0.5;
        let value = kappa * kappa - determinant * root * 2.0 - cofactor_norm;
        root -= value.max(0.0) / ((kappa * root - determinant).max(1e-5) * 2.0);
    }
    let kappa = (root * root - norm) * 0.5;
    let (scale, mut rotation) = (1.0 / (kappa * root - determinant).max(1e-5), *m);
    for i in 0..3 {
        for j in 0..3 {
            let cubic = dot(&gram[i], &[m[0][j], m[1][j], m[2][j]]);
            rotation[i][j] = ((kappa + norm) * m[i][j] + root * cofactors[i][j] - cubic) * scale;
        }
    }
    (root, rotation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;
    use ssd_geometry::{RigidMotion, sample_shell, superposed_rmsd};

    fn build_rmsd(smiles: &str) -> (GroupRmsd, usize) {
        let molecule = Molecule::from_smiles(smiles).unwrap();
        let count = molecule.heavy_atom_count();
        (GroupRmsd::new(&molecule, &(0..count as u16).collect::<Vec<_>>()), count)
    }

    #[test]
    fn without_symmetry_it_equals_the_exact_rmsd() {
        let ((rmsd, count), rng) = (build_rmsd("CCOCCNCCF"), &mut crate::Rng::seed_from_u64(0));
        let structures: Vec<_> = (0..21).map(|_| sample_shell(rng, count, 3.0)).collect();
        let views: Vec<_> = structures.iter().map(Vec::as_slice).collect();
        let matrix = rmsd.compute_matrix(&views[..5], &views);
        for (row, a) in structures[..5].iter().enumerate() {
            for (actual, b) in matrix.get_row(row).iter().zip(&structures) {
                assert!((actual - superposed_rmsd(a, b)).abs() < 0.01, "{actual}");
            }
        }
    }

    #[test]
    fn swapping_equivalent_atoms_changes_nothing() {
        let ((rmsd, count), rng) =
            (build_rmsd("FC(F)(F)CCOc1cc(Cl)cc(Cl)c1"), &mut crate::Rng::seed_from_u64(1));
        let original = sample_shell(rng, count, 3.0);
        let mut swapped = original.clone();
        [(0, 2), (8, 14), (9, 12), (10, 13)].into_iter().for_each(|(a, b)| swapped.swap(a, b));
        RigidMotion::random_rotation(rng).apply(&mut swapped);
        assert!(superposed_rmsd(&original, &swapped) > 1.0);
        assert!(rmsd.compute_matrix(&[&original], &[&swapped]).get_row(0)[0] < 0.15);
    }
}
