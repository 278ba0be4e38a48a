//! Sampling the torsions of a structure: proposals from each bond's density, accepted by the contact potential.

use crate::Rng;
use crate::torsions::{MoleculeTorsions, RotationSampler};
use crate::tree::Rotor;
use rand::RngExt;
use ssd_geometry::{Point, RigidMotion, distance};
use std::sync::Arc;

/// The factor on the contact potential. Pseudo-likelihood overstates it, since the bonds' densities know some contacts.
pub(crate) const CONTACT_SCALE: f32 = 0.75;
const BURN_IN_SWEEPS: usize = 3;

/// One state of a [`Chain`].
pub(crate) struct TorsionSample {
    template: Arc<[Point]>,
    /// Of each rotor from `template`, in radians.
    rotations: Vec<f32>,
    /// In the order of `TorsionTree::heavy_atoms`.
    pub heavy_positions: Vec<Point>,
}

impl TorsionSample {
    /// The positions of all atoms.
    pub fn build_positions(&self, torsions: &MoleculeTorsions) -> Vec<Point> {
        let mut positions = self.template.to_vec();
        torsions.tree.rotate(&mut positions, &self.rotations);
        positions
    }
}

/// A Markov chain over the rotors of one structure, whose fragments stay rigid.
pub(crate) struct Chain<'a> {
    torsions: &'a MoleculeTorsions<'a>,
    state: TorsionSample,
    proposals: Vec<RotationSampler>,
    /// The factor on the contact potential.
    contact_scale: f32,
    /// Scratch space for the atoms that a move turns.
    moved: Vec<Point>,
}

impl<'a> Chain<'a> {
    /// A chain that has been burnt in, for the density raised to `exponent`.
    pub fn new(torsions: &'a MoleculeTorsions, template: Vec<Point>, exponent: f32, rng: &mut Rng) -> Self {
        let tree = &torsions.tree;
        let build_proposal = |rotor: &Rotor| {
            RotationSampler::new(&torsions.compute_profile(rotor.bond_index, &template), exponent)
        };
        let proposals: Vec<_> = tree.rotors.iter().map(build_proposal).collect();
        let rotations = proposals.iter().map(|proposal| proposal.sample(rng)).collect();
        let mut state = TorsionSample { template: template.into(), rotations, heavy_positions: Vec::new() };
        let positions = state.build_positions(torsions);
        state.heavy_positions.extend(tree.heavy_atoms.iter().map(|&atom| positions[usize::from(atom)]));
        let contact_scale = CONTACT_SCALE * exponent.sqrt();
        let mut chain = Self { torsions, state, proposals, contact_scale, moved: Vec::new() };
        (0..BURN_IN_SWEEPS).for_each(|_| chain.sweep(rng));
        chain
    }

    /// The state after another sweep.
    pub fn sample(&mut self, rng: &mut Rng) -> TorsionSample {
        self.sweep(rng);
        let TorsionSample { template, rotations, heavy_positions } = &self.state;
        TorsionSample {
            template: Arc::clone(template),
            rotations: rotations.clone(),
            heavy_positions: heavy_positions.clone(),
        }
    }

    /// The contact energy between the atoms beyond `rotor`, if they were at `moved`, and all others.
    fn compute_contact_energy(&self, rotor: &Rotor, moved: &[Point]) -> f32 {
        let (positions, range) = (&self.state.heavy_positions, &rotor.heavy_atoms);
        let mut energy = 0.0;
        // The first atom lies on the axis.
        for (index, &position) in range.clone().zip(moved).skip(1) {
            let curves = self.torsions.contact_types.get_row(index);
            for others in [0..range.start, range.end..positions.len()] {
                let pairs = positions[others.clone()].iter().zip(&curves[others]);
                energy += pairs
                    .map(|(&other, &curve)| self.torsions.contacts.evaluate(curve, distance(position, other)))
                    .fold(0.0, f32::algebraic_add);
            }
        }
        energy
    }

    /// Proposes a new angle for each rotor in turn.
    fn sweep(&mut self, rng: &mut Rng) {
        for (index, rotor) in self.torsions.tree.rotors.iter().enumerate() {
            let rotation = self.proposals[index].sample(rng);
            if !self.torsions.bonds[rotor.bond_index].moves_only_hydrogens {
                let positions = &self.state.heavy_positions;
                let current = &positions[rotor.heavy_atoms.clone()];
                current.clone_into(&mut self.moved);
                let axis = rotor.heavy_axis.map(|atom| positions[atom]);
                RigidMotion::rotation_about(axis, rotation - self.state.rotations[index])
                    .apply(&mut self.moved);
                let increase = self.compute_contact_energy(rotor, &self.moved)
                    - self.compute_contact_energy(rotor, current);
                if increase > 0.0 && rng.random::<f32>() > (-self.contact_scale * increase).exp() {
                    continue;
                }
                self.state.heavy_positions[rotor.heavy_atoms.clone()].copy_from_slice(&self.moved);
            }
            self.state.rotations[index] = rotation;
        }
    }
}
