//! Nearest conformers, without superposing every reference on every sample under every automorphism.
//!
//! With both sets centred, n·RMSD² = |a|² + |b|² − 2λ, where the overlap λ is the largest root of a quartic
//! whose coefficients come from the covariance. A superposition matters only if it beats the best so far of its
//! reference or of its sample, which takes a known overlap. The quartic's signs at that one value rule most
//! out, with a sample in each SIMD lane and no iteration. The few that are left are computed exactly.
//!
//! Each atom is split into the centre of its orbit, which no automorphism changes, and an offset. The centres
//! give a covariance that all automorphisms share, and the offsets can add at most |offsets a|·|offsets b| to its
//! overlap. That often rules out all the automorphisms at once.

use fearless_simd::{Level, dispatch, prelude::*};
use ssd_chemistry::symmetry::Automorphisms;
use ssd_geometry::{Point, superposed_rmsd};

use crate::rmsd::permute;

/// Samples are padded to a multiple of the widest vector.
const WIDEST: usize = 8;
/// Automorphisms held at a time.
const BATCH: usize = 256;
/// Far above the relative rounding error of the quartic, so that rounding rules nothing out.
const MARGIN: f64 = 1e-12;

/// For each conformer, the best RMSD to the nearest one of the other set, in ångström.
#[derive(Clone, Debug, PartialEq)]
pub struct Nearest {
    /// For each reference, the distance to its nearest sample. Recall is made of these.
    pub to_sample: Vec<f32>,
    /// For each sample, the distance to its nearest reference. Precision is made of these.
    pub to_reference: Vec<f32>,
}

impl Nearest {
    /// Joins the results of two sets of references against the same samples.
    pub(crate) fn stack(mut self, other: Self) -> Self {
        self.to_sample.extend(other.to_sample);
        for (ours, theirs) in self.to_reference.iter_mut().zip(other.to_reference) {
            *ours = ours.min(theirs);
        }
        self
    }
}

/// A conformer about its centroid, as orbit centres plus offsets.
struct Split {
    centres: Vec<[f64; 3]>,
    offsets: Vec<[f64; 3]>,
    /// Σ |centre + offset|².
    squares: f64,
    /// √Σ |offset|².
    spread: f64,
}

impl Split {
    fn new(points: &[Point], orbits: &[Vec<u16>]) -> Self {
        let middle = mean(points.iter().map(|point| point.map(f64::from)));
        let mut centres: Vec<_> = points.iter().map(|point| minus(point.map(f64::from), middle)).collect();
        let squares = sum_of_squares(&centres);
        let mut offsets = vec![[0.0; 3]; points.len()];
        for orbit in orbits {
            let centre = mean(orbit.iter().map(|&atom| centres[usize::from(atom)]));
            for atom in orbit.iter().map(|&atom| usize::from(atom)) {
                offsets[atom] = minus(std::mem::replace(&mut centres[atom], centre), centre);
            }
        }
        Self { spread: sum_of_squares(&offsets).sqrt(), centres, offsets, squares }
    }
}

fn mean(points: impl ExactSizeIterator<Item = [f64; 3]>) -> [f64; 3] {
    let count = points.len() as f64;
    points
        .fold([0.0; 3], |[x, y, z], point| [x + point[0], y + point[1], z + point[2]])
        .map(|sum| sum / count)
}

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn sum_of_squares(points: &[[f64; 3]]) -> f64 {
    points.as_flattened().iter().map(|x| x * x).sum()
}

/// One number for each of [`WIDEST`] samples.
type Lanes = [f64; WIDEST];

/// [`WIDEST`] samples side by side.
struct Block {
    /// Centred positions, by atom and axis.
    positions: Vec<[Lanes; 3]>,
    squares: Lanes,
    spread: Lanes,
}

impl Block {
    fn new(samples: &[Vec<Point>], orbits: &[Vec<u16>]) -> Self {
        let positions = vec![[[0.0; WIDEST]; 3]; samples[0].len()];
        // An empty lane is so far from any reference that it is always ruled out.
        let mut block = Self { positions, squares: [1e60; WIDEST], spread: [0.0; WIDEST] };
        for (lane, sample) in samples.iter().enumerate() {
            let split = Split::new(sample, orbits);
            (block.squares[lane], block.spread[lane]) = (split.squares, split.spread);
            for (atom, position) in block.positions.iter_mut().enumerate() {
                for (axis, lanes) in position.iter_mut().enumerate() {
                    lanes[lane] = split.centres[atom][axis] + split.offsets[atom][axis];
                }
            }
        }
        block
    }
}

/// Samples, laid out to be compared with references. Conformers hold only the atoms that count.
pub(crate) struct Screen<'a> {
    automorphisms: &'a Automorphisms,
    orbits: Vec<Vec<u16>>,
    /// The atoms of all the orbits.
    moved: Vec<u16>,
    samples: &'a [Vec<Point>],
    blocks: Vec<Block>,
}

impl<'a> Screen<'a> {
    pub fn new(automorphisms: &'a Automorphisms, samples: &'a [Vec<Point>]) -> Self {
        let orbits = automorphisms.orbits();
        let blocks = samples.chunks(WIDEST).map(|samples| Block::new(samples, &orbits)).collect();
        Self { automorphisms, moved: orbits.concat(), orbits, samples, blocks }
    }

    pub fn nearest(&self, references: &[Vec<Point>]) -> Nearest {
        self.nearest_at(Level::new(), references)
    }

    fn nearest_at(&self, level: Level, references: &[Vec<Point>]) -> Nearest {
        let splits: Vec<_> = references.iter().map(|points| Split::new(points, &self.orbits)).collect();
        let mut rows = vec![f64::INFINITY; references.len()];
        let mut columns = vec![[0.0; WIDEST]; self.blocks.len()];
        columns.as_flattened_mut()[..self.samples.len()].fill(f64::INFINITY);
        let (mut batch, mut seen) = (Vec::new(), 0);
        self.automorphisms.for_each(|permutation| {
            batch.push(permutation.to_vec());
            seen += 1;
            if batch.len() == BATCH || seen == self.automorphisms.count() {
                for ((points, split), row) in references.iter().zip(&splits).zip(&mut rows) {
                    dispatch!(level, simd => self.improve(simd, points, split, &batch, row, &mut columns));
                }
                batch.clear();
            }
        });
        let narrow = |distances: &[f64]| distances.iter().map(|&distance| distance as f32).collect();
        Nearest {
            to_sample: narrow(&rows),
            to_reference: narrow(&columns.as_flattened()[..self.samples.len()]),
        }
    }

    /// Lowers one reference's best RMSD (`row`) and each sample's (`columns`) by a batch of automorphisms.
    #[inline(always)]
    fn improve<S: Simd>(
        &self,
        simd: S,
        reference: &[Point],
        split: &Split,
        permutations: &[Vec<u16>],
        row: &mut f64,
        columns: &mut [Lanes],
    ) {
        let width = S::f64s::LEN;
        let atom_count = reference.len() as f64;
        let mut permuted = Vec::new();
        for ((block, samples), columns) in self.blocks.iter().zip(self.samples.chunks(WIDEST)).zip(columns) {
            for first in (0..samples.len()).step_by(width) {
                let squares = load(simd, &block.squares, first) + split.squares;
                let mut needed =
                    overlap_needed::<S>(squares, load(simd, columns, first).max(*row), atom_count);
                let mut shared = Covariance::zero(simd);
                for (centre, position) in split.centres.iter().zip(&block.positions) {
                    shared.add(simd, centre, position, first);
                }
                if shared.may_reach(needed - load(simd, &block.spread, first) * split.spread) == 0 {
                    continue;
                }
                for permutation in permutations {
                    let mut covariance = shared;
                    for &atom in &self.moved {
                        let offset = &split.offsets[usize::from(permutation[usize::from(atom)])];
                        covariance.add(simd, offset, &block.positions[usize::from(atom)], first);
                    }
                    let open = covariance.may_reach(needed);
                    if open == 0 {
                        continue;
                    }
                    permute(reference, permutation, &mut permuted);
                    for lane in (first..samples.len()).filter(|lane| open >> (lane - first) & 1 == 1) {
                        let rmsd = f64::from(superposed_rmsd(&permuted, &samples[lane]));
                        (*row, columns[lane]) = (row.min(rmsd), columns[lane].min(rmsd));
                    }
                    needed = overlap_needed::<S>(squares, load(simd, columns, first).max(*row), atom_count);
                }
            }
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, lanes: &Lanes, first: usize) -> S::f64s {
    S::f64s::from_slice(simd, &lanes[first..first + S::f64s::LEN])
}

/// The overlap at which a pair has this RMSD.
#[inline(always)]
fn overlap_needed<S: Simd>(squares: S::f64s, rmsd: S::f64s, atom_count: f64) -> S::f64s {
    (squares - rmsd * rmsd * atom_count) * 0.5
}

/// Σ aᵢ bᵢᵀ for one reference a, with a sample b in each lane.
#[derive(Clone, Copy)]
struct Covariance<S: Simd>([[S::f64s; 3]; 3]);

impl<S: Simd> Covariance<S> {
    #[inline(always)]
    fn zero(simd: S) -> Self {
        Self([[S::f64s::splat(simd, 0.0); 3]; 3])
    }

    #[inline(always)]
    fn add(&mut self, simd: S, a: &[f64; 3], b: &[Lanes; 3], first: usize) {
        for (sums, lanes) in self.0.iter_mut().zip(b) {
            let b = load(simd, lanes, first);
            for (sum, &a) in sums.iter_mut().zip(a) {
                *sum = b.mul_add(a, *sum);
            }
        }
    }

    /// A bit for each lane, clear only if its overlap is certainly below `x`.
    ///
    /// The quartic (λ² − |M|²)² − 8·det(M)·λ − 4·|adj M|² has only real roots, so `x` is above them all exactly
    /// when the quartic and all its derivatives are positive there.
    #[inline(always)]
    fn may_reach(&self, x: S::f64s) -> u64 {
        let [u, v, w] = self.0;
        let adjugate = [Self::cross(v, w), Self::cross(w, u), Self::cross(u, v)];
        let (norm, linear) = (Self::norm_squared(self.0), Self::dot(u, adjugate[0]) * 8.0);
        let square = x * x;
        let gap = square - norm;
        let value = gap * gap - linear * x - Self::norm_squared(adjugate) * 4.0;
        let above = value.simd_gt(square * square * MARGIN)
            & (gap * x * 4.0).simd_gt(linear)
            & (square * 3.0).simd_gt(norm)
            & x.simd_gt(0.0);
        (!above).to_bitmask()
    }

    #[inline(always)]
    fn norm_squared([u, v, w]: [[S::f64s; 3]; 3]) -> S::f64s {
        Self::dot(u, u) + Self::dot(v, v) + Self::dot(w, w)
    }

    #[inline(always)]
    fn dot(a: [S::f64s; 3], b: [S::f64s; 3]) -> S::f64s {
        a[0].mul_add(b[0], a[1].mul_add(b[1], a[2] * b[2]))
    }

    #[inline(always)]
    fn cross(a: [S::f64s; 3], b: [S::f64s; 3]) -> [S::f64s; 3] {
        [a[1].mul_sub(b[2], a[2] * b[1]), a[2].mul_sub(b[0], a[0] * b[2]), a[0].mul_sub(b[1], a[1] * b[0])]
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use ssd_chemistry::Molecule;

    use super::*;

    /// The integration tests check the widest instruction set against a plain search.
    #[test]
    fn the_narrowest_instruction_set_agrees_with_the_widest() {
        let automorphisms = Automorphisms::of(&Molecule::from_smiles("CC(C)(C)c1ccccc1").unwrap());
        let rng = &mut rand_pcg::Pcg64::seed_from_u64(0);
        let mut cloud = || (0..10).map(|_| [(); 3].map(|()| rng.random_range(-3.0..3.0))).collect();
        let conformers: Vec<Vec<Point>> = (0..20).map(|_| cloud()).collect();
        let (references, samples) = conformers.split_at(7);
        let screen = Screen::new(&automorphisms, samples);
        assert_eq!(screen.nearest_at(Level::baseline(), references), screen.nearest(references));
    }
}
