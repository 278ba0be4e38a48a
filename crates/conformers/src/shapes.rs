//! The shapes that each fragment can take: from the seeds, and from driving rings and inverting amines.

use crate::Rng;
use crate::metropolis::{CONTACT_SCALE, Chain};
use crate::pucker::{DRIVING_STIFFNESS, sample_pucker};
use crate::relaxer::{Candidate, Relaxer};
use crate::rings::RingSystems;
use crate::torsions::{MoleculeTorsions, RotationSampler, measure_dihedral, sample_index};
use rand::RngExt;
use ssd_chemistry::force_field::{DihedralRestraint, Relaxation};
use ssd_geometry::Point;
use std::sync::Arc;

/// How many bonds of a macrocycle are driven in one trial.
const DRIVEN_BOND_COUNT: usize = 3;
/// In kcal/mol/rad², toward the nearest mode of a ring bond.
const MODE_STIFFNESS: f32 = 5.0;
/// The power of the product of a ring's bond densities. It is under 1 because the bonds are far from independent.
const RING_EXPONENT: f32 = 0.28;
/// The same for drawing trial puckers, which should also find rare ones.
const EXPLORATION_EXPONENT: f32 = 0.15;
/// Two shapes are one if no dihedral of their signatures differs by this much.
const SAME_SHAPE_DEGREES: f32 = 20.0;

struct Shape {
    /// A relaxed structure of the whole molecule in which the fragment has this shape.
    positions: Arc<[Point]>,
    /// The values of `Fragment::signature`.
    angles: Vec<f32>,
    /// The logarithm of its relative frequency.
    log_weight: f32,
}

#[derive(Default)]
struct Fragment {
    /// The indices of its cyclic torsion bonds.
    ring_bonds: Vec<usize>,
    /// Those of them that are in a macrocycle.
    macrocycle_bonds: Vec<usize>,
    small_rings: Vec<Vec<u16>>,
    amines: Vec<u16>,
    /// The dihedrals that tell its shapes apart.
    signature: Vec<[u16; 4]>,
    shapes: Vec<Shape>,
}

impl Fragment {
    /// The number of trial structures that its shapes need, for each unit of `Options::candidates`.
    fn count_trials(&self) -> f32 {
        let ring_trials: usize =
            self.small_rings.iter().map(|ring| ring.len().saturating_sub(4).max(1)).sum();
        1.5 * ring_trials.min(8) as f32
            + 0.75 * self.amines.len().min(4) as f32
            + self.macrocycle_bonds.len().min(24) as f32
    }

    fn add_shape(&mut self, positions: &Arc<[Point]>, torsions: &MoleculeTorsions) {
        let angles: Vec<f32> =
            self.signature.iter().map(|&atoms| measure_dihedral(atoms, positions)).collect();
        let log_density = torsions.sum_log_density(self.ring_bonds.iter().copied(), positions);
        let log_weight = match self.macrocycle_bonds.first() {
            None => RING_EXPONENT * log_density,
            Some(&index) => {
                let get_fragment = |atom: u16| torsions.tree.fragment_indices[usize::from(atom)];
                let is_member =
                    |atom: u16| get_fragment(atom) == get_fragment(torsions.bonds[index].atoms[0]);
                RING_EXPONENT * (log_density - CONTACT_SCALE * torsions.sum_contacts(positions, is_member))
            }
        };
        let min_cosine = SAME_SHAPE_DEGREES.to_radians().cos();
        let is_same =
            |shape: &&mut Shape| shape.angles.iter().zip(&angles).all(|(a, b)| (a - b).cos() > min_cosine);
        match self.shapes.iter_mut().find(is_same) {
            Some(shape) if shape.log_weight >= log_weight => {}
            Some(shape) => *shape = Shape { positions: Arc::clone(positions), angles, log_weight },
            None => self.shapes.push(Shape { positions: Arc::clone(positions), angles, log_weight }),
        }
    }

    /// Restraints that drive some of its rings to new shapes: all small ones if `drives_all` is set.
    fn sample_restraints(
        &self,
        torsions: &MoleculeTorsions,
        positions: &[Point],
        drives_all: bool,
        rng: &mut Rng,
    ) -> Vec<DihedralRestraint> {
        let mut restraints = Vec::new();
        if !drives_all && !self.macrocycle_bonds.is_empty() && rng.random_bool(0.8) {
            let profiles: Vec<_> = self
                .macrocycle_bonds
                .iter()
                .map(|&index| torsions.compute_profile(index, positions))
                .collect();
            // A bond at an unlikely angle, such as a cis amide, is chosen more often.
            for _ in 0..DRIVEN_BOND_COUNT {
                let chosen = sample_index(rng, profiles.iter().map(|profile| -0.5 * profile.0[0]));
                let rotation = RotationSampler::new(&profiles[chosen], 1.0).sample(rng);
                restraints.extend(torsions.restrain_bond(
                    self.macrocycle_bonds[chosen],
                    positions,
                    rotation,
                    DRIVING_STIFFNESS,
                ));
            }
            return restraints;
        }
        let exponent = if drives_all { 2.0 } else { EXPLORATION_EXPONENT };
        let first = rng.random_range(0..self.small_rings.len().max(1));
        for (index, ring) in self.small_rings.iter().enumerate() {
            if drives_all || index == first || rng.random_ratio(1, self.small_rings.len() as u32) {
                restraints.extend(sample_pucker(ring, torsions, positions, exponent, rng));
            }
        }
        restraints
    }
}

/// The known shapes of each fragment of one stereoisomer.
pub(crate) struct ShapeLibrary<'a> {
    pub torsions: &'a MoleculeTorsions<'a>,
    fragments: Vec<Fragment>,
}

impl<'a> ShapeLibrary<'a> {
    /// `seeds` must not be empty. The number of trial structures is in proportion to `candidates`.
    pub fn new(
        torsions: &'a MoleculeTorsions,
        rings: &RingSystems,
        relaxer: &Relaxer,
        seeds: &[Candidate],
        candidates: usize,
        rng: &mut Rng,
    ) -> Self {
        let mut library = Self { torsions, fragments: list_fragments(torsions, rings, relaxer) };
        let trial_count =
            library.fragments.iter().map(Fragment::count_trials).fold(0.0, f32::max) * candidates as f32;
        for seed in seeds {
            if trial_count == 0.0 || !library.add_relaxed(seed.positions.clone(), relaxer) {
                library.add_structure(&seed.positions);
            }
        }
        for trial in 0..trial_count.ceil() as usize {
            let positions = library.perturb_shapes(relaxer, trial < 2, rng);
            library.add_relaxed(positions, relaxer);
        }
        library
    }

    fn add_structure(&mut self, positions: &[Point]) {
        let positions = positions.into();
        self.fragments.iter_mut().for_each(|fragment| fragment.add_shape(&positions, self.torsions));
    }

    /// Relaxes `positions` with the ring bonds drawn to their nearest modes. Returns whether the result is valid.
    fn add_relaxed(&mut self, positions: Vec<Point>, relaxer: &Relaxer) -> bool {
        let restraints =
            self.torsions.restrain_to_modes(&positions, |bond| f32::from(bond.is_cyclic) * MODE_STIFFNESS);
        let relaxation = Relaxation { tolerance: 0.3, ..relaxer.relaxation };
        relaxer
            .relax(positions, &restraints, &relaxation)
            .map(|relaxed| self.add_structure(&relaxed.positions))
            .is_ok()
    }

    /// A structure in which each flexible fragment has been driven away from one of its known shapes.
    fn perturb_shapes(&self, relaxer: &Relaxer, drives_all: bool, rng: &mut Rng) -> Vec<Point> {
        let mut positions = self.sample_template(1.0, rng);
        if let Ok(field) = &relaxer.fields.general {
            for &amine in self.fragments.iter().flat_map(|fragment| &fragment.amines).filter(|_| rng.random())
            {
                field.invert_atom(amine, &mut positions);
            }
        }
        let mut positions =
            Chain::new(self.torsions, positions, 1.0, rng).sample(rng).build_positions(self.torsions);
        let restraints: Vec<_> = self
            .fragments
            .iter()
            .flat_map(|fragment| fragment.sample_restraints(self.torsions, &positions, drives_all, rng))
            .collect();
        if !restraints.is_empty() {
            relaxer.drive(
                &mut positions,
                &restraints,
                &Relaxation { tolerance: 2.0, max_steps: 40, ..relaxer.relaxation },
            );
        }
        positions
    }

    /// A structure with a random shape of each fragment, by their weights raised to `exponent`.
    pub fn sample_template(&self, exponent: f32, rng: &mut Rng) -> Vec<Point> {
        let sources = self.fragments.iter().map(|Fragment { shapes, .. }| {
            &*shapes[sample_index(rng, shapes.iter().map(|shape| exponent * shape.log_weight))].positions
        });
        self.torsions.tree.assemble(&sources.collect::<Vec<_>>())
    }

    /// A rough number of distinct heavy-atom conformers, which bounds the candidates worth drawing.
    pub fn estimate_conformer_count(&self) -> f32 {
        let rotor_count =
            self.torsions.bonds.iter().filter(|bond| !bond.is_cyclic && !bond.moves_only_hydrogens).count();
        self.fragments.iter().map(|fragment| fragment.shapes.len() as f32).product::<f32>()
            * 3f32.powi(rotor_count as i32)
    }
}

fn list_fragments(torsions: &MoleculeTorsions, rings: &RingSystems, relaxer: &Relaxer) -> Vec<Fragment> {
    let mut fragments: Vec<Fragment> =
        (0..torsions.tree.count_fragments()).map(|_| Fragment::default()).collect();
    let get_index = |atom: u16| torsions.tree.fragment_indices[usize::from(atom)];
    for (index, bond) in torsions.bonds.iter().enumerate().filter(|(_, bond)| bond.is_cyclic) {
        let own_index = get_index(bond.atoms[0]);
        let is_member = |&atom: &u16| rings.is_ring_atom[usize::from(atom)] && get_index(atom) == own_index;
        let fragment = &mut fragments[own_index];
        fragment.ring_bonds.push(index);
        fragment.macrocycle_bonds.extend(rings.macrocycle_bonds.contains(&bond.atoms).then_some(index));
        fragment.signature.extend(bond.dihedrals.iter().find(|atoms| atoms.iter().all(is_member)));
    }
    rings.small_rings.iter().for_each(|ring| fragments[get_index(ring[0])].small_rings.push(ring.clone()));
    let is_specified = |atom: u16| relaxer.molecule.stereo.centres.iter().any(|centre| centre.atom == atom);
    for &amine in rings.amines.iter().filter(|amine| !is_specified(amine[0])) {
        fragments[get_index(amine[0])].amines.push(amine[0]);
        fragments[get_index(amine[0])].signature.push(amine);
    }
    fragments
}
