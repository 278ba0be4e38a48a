//! The force field and the geometry check of one molecule.

use ssd_chemistry::force_field::{DihedralRestraint, ForceField, Relaxation, Unparameterised};
use ssd_chemistry::{Flaw, GeometryCheck, Molecule};
use ssd_geometry::Point;
use ssd_sampling::Environment;

/// A structure that has passed the geometry check.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub positions: Vec<Point>,
    /// In kcal/mol, without restraints. `None` if the molecule has no force field.
    pub energy: Option<f64>,
}

/// The force fields of a molecule, which all its stereoisomers share.
pub(crate) struct ForceFields {
    pub general: Result<ForceField, Unparameterised>,
    /// Plain MMFF94, if the conformers are to be minimised.
    pub plain: Option<Result<ForceField, Unparameterised>>,
}

impl ForceFields {
    pub fn new(molecule: &Molecule, minimize: bool) -> Self {
        Self {
            general: ForceField::general(molecule),
            plain: minimize.then(|| ForceField::general_mmff94(molecule)),
        }
    }
}

/// Relaxes and checks structures of one stereoisomer.
pub(crate) struct Relaxer<'a> {
    pub molecule: &'a Molecule,
    pub fields: &'a ForceFields,
    check: GeometryCheck,
    /// The settings of an unrestrained relaxation in the environment.
    pub relaxation: Relaxation,
}

impl<'a> Relaxer<'a> {
    pub fn new(molecule: &'a Molecule, fields: &'a ForceFields, environment: Environment) -> Self {
        let electrostatics = match environment {
            Environment::Bound => 0.0,
            Environment::Vacuum => 1.0,
        };
        let relaxation =
            Relaxation { tolerance: 0.1, max_steps: 300, electrostatics, ..Relaxation::default() };
        Self { molecule, fields, check: GeometryCheck::new(molecule), relaxation }
    }

    /// Corrects the stereochemistry of a network sample and relaxes it. The flag is set for an inside-out cage.
    pub fn repair_sample(&self, mut positions: Vec<Point>) -> Result<(Candidate, bool), Flaw> {
        let field = self.fields.general.as_ref();
        match field.map(|field| field.repair_stereo(&self.molecule.stereo, &mut positions, &self.relaxation))
        {
            Ok(Some(relaxed)) => Ok((Candidate { positions, energy: Some(relaxed.energy) }, false)),
            _ => Ok((self.relax(positions, &[], &self.relaxation)?, field.is_ok())),
        }
    }

    /// Relaxes `positions` in place without a check, and returns the energy.
    pub fn drive(
        &self,
        positions: &mut [Point],
        restraints: &[DihedralRestraint],
        relaxation: &Relaxation,
    ) -> Option<f64> {
        let field = self.fields.general.as_ref().ok()?;
        Some(field.relax_restrained(&self.molecule.stereo, positions, restraints, relaxation).energy)
    }

    pub fn relax(
        &self,
        mut positions: Vec<Point>,
        restraints: &[DihedralRestraint],
        relaxation: &Relaxation,
    ) -> Result<Candidate, Flaw> {
        let energy = self.drive(&mut positions, restraints, relaxation);
        self.check.check(&positions).map(|()| Candidate { positions, energy })
    }

    /// `candidate` as it is written: with no energy, or at a converged minimum of plain MMFF94 if that was asked for.
    pub fn finalise(&self, Candidate { mut positions, .. }: Candidate) -> Result<Candidate, Flaw> {
        let Some(Ok(field)) = &self.fields.plain else { return Ok(Candidate { positions, energy: None }) };
        let relaxation = Relaxation { max_steps: 10_000, ..Relaxation::default() };
        let relaxed = field.relax_restrained(&self.molecule.stereo, &mut positions, &[], &relaxation);
        self.check.check(&positions)?;
        if !relaxed.converged {
            return Err(Flaw::Unconverged);
        }
        Ok(Candidate { positions, energy: Some(relaxed.energy) })
    }
}
