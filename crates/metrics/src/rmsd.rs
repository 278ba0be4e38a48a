//! The best RMSD of a molecule's conformers, over its symmetries.

use rayon::prelude::*;
use ssd_chemistry::symmetry::Automorphisms;
use ssd_chemistry::{BondOrder, Molecule};
use ssd_geometry::{Point, superposed_rmsd};

use crate::branch_and_bound::find_rmsd_below;
use crate::screen::{Nearest, Screen};

/// Superpositions in one parallel task: a few milliseconds. Smaller tasks prune less, as each starts unbounded.
const TASK_SIZE: usize = 1 << 20;
/// With more automorphisms than this, a pair is compared by branch and bound.
const MAX_ENUMERATED: usize = 256;

/// RDKit's `GetBestRMS` after `RemoveHs`, with the molecule's symmetries worked out once.
///
/// The best RMSD is the least √(Σ |R·aᵢ + t − b_π(i)|² / n) over proper rotations R, translations t and
/// [`Automorphisms`] π. Conformers list all the molecule's atoms, hydrogens included, in its order.
#[derive(Clone, Debug)]
pub struct BestRmsd {
    atom_count: usize,
    automorphisms: Automorphisms,
}

/// The best RMSD of one pair. For more pairs of one molecule, keep a [`BestRmsd`].
///
/// # Panics
/// If a conformer does not have one point for each atom.
pub fn best_rmsd(molecule: &Molecule, a: &[Point], b: &[Point]) -> f32 {
    BestRmsd::new(molecule).between(a, b)
}

impl BestRmsd {
    /// Works out the symmetries of `molecule`.
    pub fn new(molecule: &Molecule) -> Self {
        Self { atom_count: molecule.atoms.len(), automorphisms: Automorphisms::of(molecule) }
    }

    /// Like [`new`](Self::new), but conjugated terminal atoms, such as a carboxyl's oxygens, do not swap.
    /// This is `GetBestRMS` with `symmetrizeConjugatedTerminalGroups=False`.
    pub fn without_terminal_symmetry(molecule: &Molecule) -> Self {
        // `Automorphisms` ignores the bond order and charge of these atoms, so their isotope has to encode both.
        let (mut labelled, neighbours) = (molecule.clone(), molecule.neighbours());
        for (index, atom) in
            labelled.atoms.iter_mut().enumerate().filter(|(_, atom)| matches!(atom.element, 7 | 8))
        {
            let has_double_bond = neighbours.orders(index).contains(&BondOrder::Double);
            atom.isotope ^=
                u16::from(has_double_bond) << 10 | u16::from(atom.charge.cast_unsigned() & 15) << 11;
        }
        Self::new(&labelled)
    }

    /// Tries at most `cap` symmetries, for a quick upper bound.
    pub fn with_cap(molecule: &Molecule, cap: usize) -> Self {
        Self { atom_count: molecule.atoms.len(), automorphisms: Automorphisms::with_cap(molecule, cap) }
    }

    /// Whether there are more symmetries than are tried, so that an RMSD may be too high.
    pub fn is_capped(&self) -> bool {
        self.automorphisms.is_capped()
    }

    /// The best RMSD of a pair; infinite if a coordinate that counts is not finite.
    ///
    /// # Panics
    /// If a conformer does not have one point for each atom.
    pub fn between(&self, a: &[Point], b: &[Point]) -> f32 {
        let (a, b) = (self.kept_atoms(a), self.kept_atoms(b));
        if self.automorphisms.count() > MAX_ENUMERATED && !self.is_capped() {
            return find_rmsd_below(&self.automorphisms, &a, &b, f32::INFINITY, 0.0).unwrap_or(f32::INFINITY);
        }
        // Screening costs about as much to set up as a few exact superpositions.
        if self.automorphisms.count() > 8 {
            return Screen::new(&self.automorphisms, &[b]).nearest(&[a]).to_reference[0];
        }
        let mut best = f32::INFINITY;
        let mut permuted = Vec::new();
        self.automorphisms.for_each(|permutation| {
            permute(&a, permutation, &mut permuted);
            best = best.min(superposed_rmsd(&permuted, &b));
        });
        best
    }

    /// Whether the best RMSD of a pair is below `threshold`. With many symmetries, this is much faster than
    /// [`between`](Self::between), and may try more of them than the cap.
    ///
    /// # Panics
    /// If a conformer does not have one point for each atom.
    pub fn is_within(&self, a: &[Point], b: &[Point], threshold: f32) -> bool {
        if self.automorphisms.count() <= MAX_ENUMERATED {
            return self.between(a, b) < threshold;
        }
        find_rmsd_below(&self.automorphisms, &self.kept_atoms(a), &self.kept_atoms(b), threshold, threshold)
            .is_some()
    }

    /// The row and column minima of the matrix of best RMSDs, found in parallel. They are exact, but most of the
    /// matrix is ruled out by bounds and never computed. A conformer with no finite partner gets infinity.
    ///
    /// # Panics
    /// If a conformer does not have one point for each atom.
    pub fn nearest(&self, references: &[Vec<Point>], samples: &[Vec<Point>]) -> Nearest {
        let kept = |conformers: &[Vec<Point>]| -> Vec<_> {
            conformers.iter().map(|conformer| self.kept_atoms(conformer)).collect()
        };
        let (references, samples) = (kept(references), kept(samples));
        let screen = Screen::new(&self.automorphisms, &samples);
        let rows = TASK_SIZE.div_ceil(samples.len().max(1).saturating_mul(self.automorphisms.count()));
        (references.par_chunks(rows).map(|references| screen.nearest(references)))
            .reduce_with(Nearest::stack)
            .unwrap_or_else(|| screen.nearest(&[]))
    }

    fn kept_atoms(&self, conformer: &[Point]) -> Vec<Point> {
        assert_eq!(conformer.len(), self.atom_count, "a conformer needs one point for each atom");
        let mut kept = Vec::new();
        permute(conformer, self.automorphisms.atoms(), &mut kept);
        kept
    }
}

/// Fills `output` with the points that `indices` name.
pub(crate) fn permute(points: &[Point], indices: &[u16], output: &mut Vec<Point>) {
    output.clear();
    output.extend(indices.iter().map(|&index| points[usize::from(index)]));
}
