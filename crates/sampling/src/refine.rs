//! Repairing a given structure, by entering the path at the time whose noise is like its own.

use crate::identity::Known;
use crate::plan::Plan;
use crate::reverse::{Job, Outcome};
use crate::{Error, Refusal, Sampler};
use rayon::prelude::*;
use ssd_chemistry::force_field::{ForceField, Relaxation};
use ssd_chemistry::{BondOrder, Molecule, Structure, symmetry::graph_key};
use ssd_dynamics::{Path, Prior};
use ssd_geometry::{Point, kabsch};
use ssd_kernels::DeviceError;
use ssd_models::{Classes, ExplicitAtoms, Graph, Identity};

/// Steps in which a flow finds bonds that are not given, before the coordinates move.
const BOND_STEPS: usize = 20;
/// Each further try of a structure takes its noise to be half as large again.
const TRIES: usize = 4;

/// A structure that is ready for the network.
struct Patient<'a> {
    structure: &'a Structure,
    /// With the conventions of the training data.
    molecule: Molecule,
    graph: Graph,
    explicit: ExplicitAtoms,
    known: Option<Known>,
    seeks_bonds: bool,
}

/// The graph of `structure`, if it is a valid molecule in which no C, N or O is short of bonds.
fn whole_molecule(structure: &Structure) -> Result<Molecule, Refusal> {
    let molecule = structure.valid_molecule().ok_or(Refusal::Invalid)?;
    let neighbours = molecule.kekulized().map_err(|_| Refusal::Invalid)?.neighbours();
    let short = molecule.atoms.iter().enumerate().position(|(index, atom)| {
        let needed = match atom.element {
            6 => 4 - atom.charge.saturating_abs(),
            7 | 8 => atom.charge.saturating_add(10 - atom.element as i8),
            _ => 0,
        };
        let order = |&order: &BondOrder| order as i32 + 1;
        neighbours.orders(index).iter().map(order).sum::<i32>() < needed.into()
    });
    short.map_or(Ok(Molecule { stereo: structure.molecule.stereo.clone(), ..molecule }), |atom| {
        Err(Refusal::LacksHydrogens(atom))
    })
}

impl Sampler {
    fn is_linear(&self) -> bool {
        self.system().follows_path() && self.system().process.config().path == Path::Linear
    }

    /// `positions` at the size that a structure has on average at time `t`. Aligned with its draw, it shrinks less.
    fn scale_to_time(&self, positions: &[Point], t: f32) -> Vec<Point> {
        let scale = 1.0 - t * if self.system().process.config().align { 0.7 } else { 1.0 };
        positions.iter().map(|point| point.map(|x| x * scale)).collect()
    }

    fn admit<'a>(&self, structure: &'a Structure) -> Result<Patient<'a>, Refusal> {
        let (system, has_bonds) = (self.system(), structure.has_bonds);
        self.knows_atoms(&structure.molecule)?;
        let seeks_bonds = !has_bonds && system.identity == Identity::Flowed;
        if structure.positions.as_flattened().iter().any(|x| !x.is_finite()) {
            return Err(Refusal::NotFinite);
        } else if !has_bonds && system.identity == Identity::Given
            || seeks_bonds && system.process.config().lagging == 0.0
        {
            return Err(Refusal::NoBonds);
        }
        let molecule = if has_bonds { whole_molecule(structure)? } else { structure.molecule.clone() };
        if let (true, count @ 2..) = (has_bonds, molecule.fragment_count()) {
            return Err(Refusal::Fragments(count));
        }
        let classes = (system.identity != Identity::Given).then(|| Classes::of(&molecule, &system.elements));
        let known = classes.transpose()?.map(|classes| Known { classes, has_bonds });
        let (graph, explicit) = system.featurise(&molecule, self.environment())?;
        Ok(Patient { structure, graph, explicit, known, molecule, seeks_bonds })
    }

    /// The time whose noise is this `noise` on each coordinate, for a structure of so many `atoms`.
    fn entry(&self, atoms: usize, noise: f32) -> f32 {
        let process = &self.system().process;
        let axes: f32 = if process.config().prior == Prior::Gaussian { 1.0 } else { 3.0 };
        (noise / (noise + process.prior_size(atoms) / axes.sqrt())).clamp(1e-3, 0.9)
    }

    /// The patient's structure as the `outcome` has it, in its own frame, if that passes every check.
    fn discharge(&self, patient: &Patient, outcome: &Outcome) -> Result<Structure, Refusal> {
        let positions = patient.explicit.add_hydrogens(outcome.structure());
        let mut repaired = Structure { positions, ..patient.structure.clone() };
        if repaired.positions.as_flattened().iter().any(|x| !x.is_finite()) {
            return Err(Refusal::NotFinite);
        }
        let superpose =
            |positions: &mut [Point]| kabsch(positions, &patient.structure.positions).apply(positions);
        if self.description().united_atoms {
            superpose(&mut repaired.positions);
            patient.explicit.match_hydrogens(&mut repaired.positions, &patient.structure.positions);
        }
        let mut molecule = patient.molecule.clone();
        if patient.seeks_bonds {
            let found = self.structure_of(outcome).molecule;
            repaired
                .molecule
                .atoms
                .iter_mut()
                .zip(found.atoms)
                .for_each(|(atom, found)| atom.charge = found.charge);
            (repaired.molecule.bonds, repaired.has_bonds) = (found.bonds, true);
            let is_one_piece = |found: &Molecule| found.fragment_count() == 1;
            molecule = whole_molecule(&repaired).ok().filter(is_one_piece).ok_or(Refusal::NoGraph)?;
        } else if !repaired.has_bonds {
            // EDM's table of distances is too coarse to judge valences by, so it only shows what to measure.
            molecule = repaired.graph().into_owned();
            if molecule.fragment_count() > 1 {
                return Err(Refusal::NoGraph);
            }
        } else if !molecule.stereo.matches(&repaired.positions)
            && let Ok(field) = ForceField::mmff94s(&molecule)
        {
            field.repair_stereo(&molecule.stereo, &mut repaired.positions, &Relaxation::default());
        }
        molecule.check_geometry(&repaired.positions).map_err(Refusal::Unrepaired)?;
        superpose(&mut repaired.positions);
        Ok(repaired)
    }

    /// One try of `patients` that all enter at the same time, and all or none of which seek bonds.
    fn treat(
        &self,
        patients: &[&Patient],
        entry: f32,
        [seed, attempt]: [u64; 2],
    ) -> Result<Vec<Result<Structure, Refusal>>, DeviceError> {
        let grid = self.system().process.grid(self.description().sampler.steps);
        let plan = Plan::on_grid(self.system(), &grid.into_iter().map(|t| t * entry).collect::<Vec<_>>());
        let plan = plan.after_classes(if patients[0].seeks_bonds { BOND_STEPS } else { 0 });
        let jobs: Vec<_> = (patients.iter())
            .map(|Patient { structure, molecule, graph, explicit, known, .. }| Job {
                start: Some(self.scale_to_time(&explicit.select(&structure.positions), entry)),
                known: known.as_ref(),
                ..Job::new(graph, [seed, graph_key(molecule), attempt])
            })
            .collect();
        self.run(&plan, &jobs, |place, outcome| self.discharge(patients[place], &outcome))
    }

    /// Each structure repaired, with the same atoms in the same order, and superposed on the original.
    ///
    /// `noise` is about how far each coordinate is off, in ångström. A given graph and its stereochemistry are kept.
    /// A structure without bonds gets those that a flow finds. Every result has passed the geometry check.
    /// Each depends only on its structure and `seed`.
    pub fn refine(
        &self,
        structures: &[Structure],
        noise: f32,
        seed: u64,
    ) -> Result<Vec<Result<Structure, Refusal>>, Error> {
        if !self.is_linear() {
            return Err(Error::NoPath);
        }
        let patients: Vec<_> = structures.par_iter().map(|structure| self.admit(structure)).collect();
        let mut results: Vec<_> = patients
            .iter()
            .map(|patient| patient.as_ref().map(|patient| patient.structure.clone()).map_err(Refusal::clone))
            .collect();
        let mut waiting: Vec<_> = patients
            .iter()
            .enumerate()
            .filter_map(|(index, patient)| Some((index, patient.as_ref().ok()?)))
            .collect();
        for attempt in 0..TRIES {
            let entry =
                |patient: &Patient| self.entry(patient.graph.size(), noise * 1.5f32.powi(attempt as i32));
            let kind = |&(_, patient): &(usize, &Patient)| (entry(patient).to_bits(), patient.seeks_bonds);
            waiting.sort_by_key(kind);
            for group in waiting.chunk_by(|a, b| kind(a) == kind(b)) {
                let (places, group): (Vec<usize>, Vec<&Patient>) = group.iter().copied().unzip();
                let treated = self.treat(&group, entry(group[0]), [seed, attempt as u64])?;
                places.into_iter().zip(treated).for_each(|(place, result)| results[place] = result);
            }
            waiting.retain(|&(index, _)| results[index].is_err());
        }
        Ok(results)
    }
}
