//! The learned torsion density of one molecule.

use crate::Rng;
use crate::tree::TorsionTree;
use rand::RngExt;
use ssd_chemistry::force_field::DihedralRestraint;
use ssd_chemistry::{Axis, BondOrder, Molecule};
use ssd_geometry::{Point, dihedral, distance};
use ssd_models::Weights;
use ssd_models::torsions::{
    ANGLE_COUNT, ANGLE_STEP, Coefficients, ContactPotential, ContactTypes, TorsionBond, TorsionDensity,
    TorsionGraph, TorsionNetwork, TorsionProfile,
};
use ssd_sampling::{Compute, Environment, Error, Precision, Refusal};

/// The concentration of the von Mises density that keeps a bound ligand's carboxylic acid syn.
const ACID_CONCENTRATION: f32 = 30.0;

/// An axis pays this many nats for each unit by which the sine of its dihedral, in its own hand, is under one half.
const AXIS_PENALTY: f32 = 100.0;

pub(crate) fn measure_dihedral(atoms: [u16; 4], positions: &[Point]) -> f32 {
    dihedral(atoms.map(|atom| positions[usize::from(atom)]))
}

/// A model's torsion density in one environment. Its network is small, and always runs on the CPU.
pub(crate) struct TorsionPredictor {
    network: TorsionNetwork,
    weights: Weights,
    compute: Compute,
    contacts: ContactPotential,
    environment: Environment,
}

impl TorsionPredictor {
    pub fn new(density: &TorsionDensity, environment: Environment) -> Result<Self, Error> {
        let (network, compute) = (TorsionNetwork::new(&density.network)?, Compute::cpu(Precision::F32));
        Ok(Self {
            weights: Weights::upload(network.layout(), &density.weights, &compute),
            contacts: ContactPotential::new(&density.contacts[environment as usize], environment),
            network,
            compute,
            environment,
        })
    }

    pub fn predict(&self, molecule: &Molecule) -> Result<MoleculeTorsions<'_>, Refusal> {
        let graph = TorsionGraph::new(molecule, self.environment)?;
        let coefficients = self.network.predict(&self.weights, &graph, &self.compute)?;
        let (tree, neighbours) = (TorsionTree::new(molecule, &graph.bonds), molecule.neighbours());
        let element = |atom: u16| molecule.atoms[usize::from(atom)].element;
        let is_acid = |[oxo, carbon, oxygen, hydrogen]: [u16; 4]| {
            [oxo, carbon, oxygen, hydrogen].map(element) == [8, 6, 8, 1]
                && neighbours.orders(oxo.into()) == [BondOrder::Double]
        };
        let find_acid = |bond: &TorsionBond| {
            let mut dihedrals =
                bond.dihedrals.iter().copied().filter(|_| self.environment == Environment::Bound);
            dihedrals.find(|&[a, b, c, d]| is_acid([a, b, c, d]) || is_acid([d, c, b, a]))
        };
        let find_axis = |&TorsionBond { atoms: [b, c], .. }: &TorsionBond| {
            molecule.stereo.axes.iter().copied().find(|axis| axis.ends() == [b.min(c), b.max(c)])
        };
        Ok(MoleculeTorsions {
            axes: graph.bonds.iter().map(find_axis).collect(),
            acids: graph.bonds.iter().map(find_acid).collect(),
            contact_types: ContactTypes::new(molecule, &tree.heavy_atoms),
            contacts: &self.contacts,
            bonds: graph.bonds,
            coefficients,
            tree,
        })
    }
}

/// The density of each torsion bond of a molecule, and its contact potential.
pub(crate) struct MoleculeTorsions<'a> {
    pub bonds: Vec<TorsionBond>,
    pub tree: TorsionTree,
    /// In the order of `tree.heavy_atoms`.
    pub contact_types: ContactTypes,
    pub contacts: &'a ContactPotential,
    coefficients: Vec<Vec<Coefficients>>,
    /// For each bond, its dihedral O=C–O–H if that is held syn. Crystal poses have no hydrogens to learn it from.
    acids: Vec<Option<[u16; 4]>>,
    /// For each bond, the stereogenic axis that it is.
    axes: Vec<Option<Axis>>,
}

impl MoleculeTorsions<'_> {
    /// The density of rotating the bond at `index` away from `positions`.
    pub fn compute_profile(&self, index: usize, positions: &[Point]) -> TorsionProfile {
        let list_angles = |atoms: [u16; 4]| -> [f32; ANGLE_COUNT] {
            let angle = measure_dihedral(atoms, positions);
            std::array::from_fn(|step| angle + step as f32 * ANGLE_STEP)
        };
        if let Some(atoms) = self.acids[index] {
            return TorsionProfile::from_logits(
                list_angles(atoms).map(|angle| ACID_CONCENTRATION * angle.cos()),
            );
        }
        let mut profile = TorsionProfile::new(&self.bonds[index], &self.coefficients[index], positions);
        if let Some(axis) = self.axes[index] {
            for (logit, angle) in profile.0.iter_mut().zip(list_angles(axis.atoms)) {
                let twist = if axis.is_positive { angle.sin() } else { -angle.sin() };
                *logit -= AXIS_PENALTY * (0.5 - twist).max(0.0);
            }
            profile = TorsionProfile::from_logits(profile.0);
        }
        profile
    }

    /// The sum of the log-probabilities of the bonds at `indices`.
    pub fn sum_log_density(&self, indices: impl IntoIterator<Item = usize>, positions: &[Point]) -> f32 {
        indices.into_iter().map(|index| self.compute_profile(index, positions).0[0]).sum()
    }

    /// The contact energy among the heavy atoms that `is_included` accepts.
    pub fn sum_contacts(&self, positions: &[Point], is_included: impl Fn(u16) -> bool) -> f32 {
        let atoms = self.tree.heavy_atoms.iter().enumerate().filter(|&(_, &atom)| is_included(atom));
        let atoms: Vec<_> = atoms.map(|(index, &atom)| (index, positions[usize::from(atom)])).collect();
        let pairs =
            atoms.iter().enumerate().flat_map(|(count, a)| atoms[..count].iter().map(move |b| (a, b)));
        pairs
            .map(|(a, b)| self.contacts.evaluate(self.contact_types.get_row(a.0)[b.0], distance(a.1, b.1)))
            .sum()
    }

    /// Restraints that turn the bond at `index` by `rotation` from `positions`, with a total `stiffness`.
    pub fn restrain_bond(
        &self,
        index: usize,
        positions: &[Point],
        rotation: f32,
        stiffness: f32,
    ) -> Vec<DihedralRestraint> {
        let dihedrals: Vec<_> = self.bonds[index].list_defined_dihedrals(positions).collect();
        let restrain = |&atoms: &[u16; 4]| DihedralRestraint {
            atoms,
            angle: measure_dihedral(atoms, positions) + rotation,
            stiffness: stiffness / dihedrals.len() as f32,
        };
        dihedrals.iter().map(restrain).collect()
    }

    /// Restraints toward the nearest mode of each bond to which `get_stiffness` gives more than zero.
    pub fn restrain_to_modes(
        &self,
        positions: &[Point],
        get_stiffness: impl Fn(&TorsionBond) -> f32,
    ) -> Vec<DihedralRestraint> {
        let stiffnesses =
            self.bonds.iter().map(get_stiffness).enumerate().filter(|&(_, stiffness)| stiffness > 0.0);
        stiffnesses
            .flat_map(|(index, stiffness)| {
                self.restrain_bond(
                    index,
                    positions,
                    self.compute_profile(index, positions).find_nearest_mode(),
                    stiffness,
                )
            })
            .collect()
    }
}

/// Draws rotations from a profile that is raised to a power.
pub(crate) struct RotationSampler([f32; ANGLE_COUNT]);

impl RotationSampler {
    pub fn new(profile: &TorsionProfile, exponent: f32) -> Self {
        let (maximum, mut total) = (profile.0.iter().copied().fold(f32::MIN, f32::max), 0.0);
        Self(profile.0.map(|value| {
            total += ((value - maximum) * exponent).exp();
            total
        }))
    }

    /// In radians.
    pub fn sample(&self, rng: &mut Rng) -> f32 {
        let threshold = rng.random::<f32>() * self.0[ANGLE_COUNT - 1];
        (self.0.partition_point(|&total| total < threshold) as f32 + rng.random::<f32>() - 0.5) * ANGLE_STEP
    }
}

/// An index with a probability in proportion to exp(`logits[index]`).
pub(crate) fn sample_index(rng: &mut Rng, logits: impl IntoIterator<Item = f32>) -> usize {
    let perturbed = logits.into_iter().map(|logit| logit - (-rng.random::<f32>().ln()).ln());
    perturbed.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index)
}
