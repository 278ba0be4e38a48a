//! The MMFF94 force field with general fallback parameters: energies, relaxation and the repair of wrong stereo.
//!
//! ```
//! use ssd_chemistry::Molecule;
//! use ssd_chemistry::force_field::{ForceField, Relaxation};
//!
//! let water = ForceField::mmff94(&Molecule::from_smiles("O")?)?;
//! let mut positions = [[0.0, 0.0, 0.0], [1.2, 0.0, 0.0], [0.0, 0.8, 0.0]];
//! let relaxed = water.relax(&mut positions, &Relaxation::default());
//! assert!(relaxed.converged && relaxed.energy.abs() < 1e-3);
//! assert!((ssd_geometry::distance(positions[0], positions[1]) - 0.969).abs() < 1e-3);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bonded;
mod fallback;
mod flip;
mod lanes;
mod lengths;
mod minimise;
mod pairs;
mod parameters;
mod repair;
mod rules;
mod stiffness;
mod surface;
mod tables;
mod terms;
mod typing;
mod untangle;
mod vector;

use ssd_geometry::Point;

use self::bonded::Bonded;
use self::minimise::Objective;
use self::pairs::Pairs;
use self::parameters::Parameters;
use self::stiffness::Pattern;
use self::surface::Surface;
use self::typing::Typing;
use self::vector::{padded, point};
use crate::graph::Search;
use crate::{Molecule, Neighbours, Stereo};

/// Why MMFF cannot describe a molecule. Messages count atoms from 1.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Unparameterised {
    #[error("MMFF94 has no parameters for atom {atom} ({element}) as it is bonded here")]
    Atom { atom: usize, element: &'static str },
    #[error("MMFF94 has no parameters for a {}-{} bond", .0[0], .0[1])]
    Bond([&'static str; 2]),
    #[error(transparent)]
    Molecule(#[from] crate::Error),
}

/// How to relax a conformer. The default is a plain minimisation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relaxation {
    /// Stop once no atom feels a larger force than this, in kcal/mol/Å.
    pub tolerance: f32,
    /// Stop after this many steps.
    pub max_steps: usize,
    /// A factor on the electrostatic term: the inverse of a dielectric constant.
    pub electrostatics: f32,
    /// k of a restraint k (1 − cos Δφ) that holds each heavy-atom dihedral about an acyclic single bond at
    /// its starting value, in kcal/mol/rad².
    pub chain_stiffness: f32,
    /// The same, for dihedrals about ring bonds.
    pub ring_stiffness: f32,
}

impl Default for Relaxation {
    fn default() -> Self {
        Self {
            tolerance: 0.05,
            max_steps: 1000,
            electrostatics: 1.0,
            chain_stiffness: 0.0,
            ring_stiffness: 0.0,
        }
    }
}

/// The energy term k (1 − cos(φ − φ₀)) on one dihedral.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DihedralRestraint {
    /// The atoms that define φ, in either direction. They need not be bonded.
    pub atoms: [u16; 4],
    /// φ₀ in radians, with the sign of [`ssd_geometry::dihedral`].
    pub angle: f32,
    /// k in kcal/mol. It must not be negative.
    pub stiffness: f32,
}

/// The outcome of a relaxation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Relaxed {
    /// [`ForceField::energy`] at the final positions: no restraints, and full electrostatics.
    pub energy: f64,
    /// Whether the tolerance was met.
    pub converged: bool,
    /// The number of steps taken.
    pub steps: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Variant {
    Plain,
    Static,
}

/// Which molecules a constructor accepts.
#[derive(Clone, Copy, PartialEq)]
enum Coverage {
    /// Those in which every atom gets an MMFF type.
    Mmff,
    /// All of main-group elements.
    General,
}

/// MMFF's terms for one molecule. Its methods panic unless they get one position for each atom.
#[derive(Clone, Debug)]
pub struct ForceField {
    molecule: Molecule,
    neighbours: Neighbours,
    /// The ends of each ring bond, lower first, sorted.
    ring_bonds: Vec<[u16; 2]>,
    bonded: Bonded,
    pairs: Pairs,
    pattern: Pattern,
    has_fallback_atoms: bool,
}

impl ForceField {
    /// MMFF94, as RDKit defines it, with corrections where that gives a wrong geometry. Fails if MMFF has no
    /// type for an atom.
    pub fn mmff94(molecule: &Molecule) -> Result<Self, Unparameterised> {
        Self::new(molecule, Variant::Plain, Coverage::Mmff)
    }

    /// MMFF94s, which keeps amide and other conjugated nitrogens flat.
    pub fn mmff94s(molecule: &Molecule) -> Result<Self, Unparameterised> {
        Self::new(molecule, Variant::Static, Coverage::Mmff)
    }

    /// [`mmff94s`](Self::mmff94s), with fallback parameters at each main-group atom that MMFF has no type for.
    pub fn general(molecule: &Molecule) -> Result<Self, Unparameterised> {
        Self::new(molecule, Variant::Static, Coverage::General)
    }

    /// [`mmff94`](Self::mmff94), with the fallback parameters of [`general`](Self::general).
    pub fn general_mmff94(molecule: &Molecule) -> Result<Self, Unparameterised> {
        Self::new(molecule, Variant::Plain, Coverage::General)
    }

    /// Whether any atom has parameters other than those of its own MMFF type.
    pub fn has_fallback_atoms(&self) -> bool {
        self.has_fallback_atoms
    }

    fn new(molecule: &Molecule, variant: Variant, coverage: Coverage) -> Result<Self, Unparameterised> {
        let typed = Typing::new(molecule, coverage)?;
        let parameters = Parameters::new(&typed, variant, coverage)?;
        let (neighbours, distances) = (molecule.neighbours(), molecule.graph_distances());
        let has_congeners = typed.atoms.iter().zip(&molecule.atoms).any(|(a, b)| a.element != b.element);
        let mut search = Search::new(&neighbours);
        let ends = molecule.bonds.iter().map(|bond| bond.atoms).map(|[a, b]| [a.min(b), a.max(b)]);
        let mut ring_bonds: Vec<_> = ends.filter(|&[a, b]| search.ring_through([b, a]).is_some()).collect();
        ring_bonds.sort_unstable();
        Ok(Self {
            molecule: molecule.clone(),
            neighbours,
            ring_bonds,
            bonded: parameters.bonded()?,
            pairs: Pairs::new(&typed.atoms, &typed.charges, &distances),
            pattern: Pattern::new(molecule.atoms.len(), &distances),
            has_fallback_atoms: has_congeners || typed.fallback.iter().any(Option::is_some),
        })
    }

    /// The energy in kcal/mol. It is infinite if a coordinate is not finite or is beyond 10,000 Å.
    pub fn energy(&self, positions: &[Point]) -> f64 {
        self.energy_and_gradient(positions).0
    }

    /// The energy, and its gradient in kcal/mol/Å.
    pub fn energy_and_gradient(&self, positions: &[Point]) -> (f64, Vec<Point>) {
        if !self.accepts(positions) {
            return (f64::INFINITY, vec![[0.0; 3]; positions.len()]);
        }
        let points = padded(positions);
        let mut gradient = points.clone();
        let energy = Surface::plain(self).evaluate(&points, &mut gradient);
        (energy, gradient.into_iter().take(positions.len()).map(point).collect())
    }

    /// Moves the atoms to a nearby minimum. A specified site that starts right stays right.
    pub fn relax(&self, positions: &mut [Point], options: &Relaxation) -> Relaxed {
        self.relax_restrained(&self.molecule.stereo, positions, &[], options)
    }

    /// Like [`relax`](Self::relax), but keeps the sites of `stereo` and adds `restraints` to the energy.
    ///
    /// A restraint replaces the `chain_stiffness` or `ring_stiffness` term on the same four atoms. Other
    /// dihedrals about the same bond keep theirs.
    ///
    /// # Panics
    /// If a restraint has an atom index that is out of range.
    pub fn relax_restrained(
        &self,
        stereo: &Stereo,
        positions: &mut [Point],
        restraints: &[DihedralRestraint],
        options: &Relaxation,
    ) -> Relaxed {
        if !self.accepts(positions) {
            return Relaxed { energy: f64::INFINITY, converged: false, steps: 0 };
        }
        Surface::restrained(self, stereo, positions, restraints, options).descend(positions, options)
    }

    /// Inverts a pyramidal or tetrahedral atom by rotating the smallest substituents. Relax afterwards.
    pub fn invert_atom(&self, atom: u16, positions: &mut [Point]) {
        assert_eq!(positions.len(), self.molecule.atoms.len(), "there must be one position for each atom");
        flip::flip_centre(&self.neighbours, atom, positions);
    }

    /// Whether the coordinates are small enough for no term to overflow.
    fn accepts(&self, positions: &[Point]) -> bool {
        assert_eq!(positions.len(), self.molecule.atoms.len(), "there must be one position for each atom");
        positions.as_flattened().iter().all(|x| x.abs() <= 1e4)
    }

    fn is_ring_bond(&self, a: u16, b: u16) -> bool {
        self.ring_bonds.binary_search(&[a.min(b), a.max(b)]).is_ok()
    }
}
