//! Conformers in the gas phase: relaxed candidates, weighted by their energy, and their medoids.

use crate::bound::BASE_FAILURE_LIMIT;
use crate::medoids::{MedoidSelection, find_nearest};
use crate::metropolis::Chain;
use crate::relaxer::{Candidate, ForceFields, Relaxer};
use crate::rmsd::GroupRmsd;
use crate::shapes::ShapeLibrary;
use crate::{Options, Rng};
use rayon::prelude::*;
use ssd_chemistry::{Flaw, Molecule};
use ssd_geometry::Point;
use ssd_sampling::{Environment, Refusal};

/// The most minima that stay in the pool from one round to the next, of those selected and of the others.
const MAX_SELECTED_MINIMA: usize = 128;
const MAX_UNSELECTED_MINIMA: usize = 512;
/// Two minima are one if they are within this RMSD in ångström, and this score.
const DUPLICATE_LIMITS: [f32; 2] = [0.08, 0.15];
const MAX_ROUND_QUOTA: usize = 80;
/// The powers of the weights of ring shapes, and of the torsion density. They are under 1 because the score judges again.
const SHAPE_EXPONENT: f32 = 0.3;
const TORSION_EXPONENT: f32 = 0.45;
/// In kcal/mol/rad², toward the nearest mode of each bond.
const MODE_STIFFNESS: f32 = 12.0;
/// The score's weights on the energy in kcal/mol, and on the log-densities of acyclic and of ring bonds.
const SCORE_WEIGHTS: [f32; 3] = [0.2, 0.5, 0.12];
/// The weight on the energy where there is no density.
const ENERGY_ONLY_WEIGHT: f32 = 0.4;
/// A minimum's weight is a logistic function of its score above the lowest, with this midpoint and width.
const WINDOW: f32 = 1.8;
const WINDOW_WIDTH: f32 = 1.2;
/// The cost of a selection in ångström: for a weight of zero, for each unit of score, and for each earlier use.
const WINDOW_PENALTY: f32 = 0.6;
const SCORE_PENALTY: f32 = 0.002;
const REPEAT_PENALTY: f32 = 0.001;

/// The number of conformers that are selected after each round of candidates. It never depends on the count.
pub(crate) fn list_round_quotas() -> impl Iterator<Item = usize> {
    [10, 10, 20, 40].into_iter().chain(std::iter::repeat(MAX_ROUND_QUOTA))
}

/// A relaxed structure, with its score. Lower is better.
pub(crate) type Scored = Result<(Candidate, f32), Flaw>;

/// A network sample after repair and relaxation, scored by the force field alone.
pub(crate) fn score_sample(relaxer: &Relaxer, sample: Vec<Point>) -> Scored {
    relaxer.repair_sample(sample).map(|(candidate, _)| score_by_energy(candidate))
}

pub(crate) fn score_by_energy(candidate: Candidate) -> (Candidate, f32) {
    let energy = ENERGY_ONLY_WEIGHT * candidate.energy.unwrap_or(0.0) as f32;
    (candidate, energy)
}

/// `count` structures from the learned density, relaxed toward its modes, and scored by it and by the force field.
pub(crate) fn draw_minima(
    library: &ShapeLibrary,
    relaxer: &Relaxer,
    count: usize,
    rng: &mut Rng,
) -> Vec<Scored> {
    let torsions = library.torsions;
    let draw = |_| {
        let template = library.sample_template(SHAPE_EXPONENT, rng);
        Chain::new(torsions, template, TORSION_EXPONENT, rng).sample(rng).build_positions(torsions)
    };
    let relax = |positions: Vec<Point>| {
        let restraints = torsions.restrain_to_modes(&positions, |_| MODE_STIFFNESS);
        let candidate = relaxer.relax(positions, &restraints, &relaxer.relaxation)?;
        let energy = candidate.energy.unwrap_or(0.0) as f32;
        let [cyclic, acyclic] = [true, false].map(|is_cyclic| {
            let indices =
                (0..torsions.bonds.len()).filter(|&index| torsions.bonds[index].is_cyclic == is_cyclic);
            torsions.sum_log_density(indices, &candidate.positions)
        });
        Ok((candidate, SCORE_WEIGHTS[0] * energy - SCORE_WEIGHTS[1] * acyclic - SCORE_WEIGHTS[2] * cyclic))
    };
    (0..count).map(draw).collect::<Vec<_>>().into_par_iter().map(relax).collect()
}

struct Minimum {
    candidate: Candidate,
    heavy_positions: Vec<Point>,
    score: f32,
    /// How often it has been selected.
    use_count: usize,
}

/// The distinct minima that are known, lowest score first.
struct Pool {
    heavy_atoms: Vec<u16>,
    rmsd: GroupRmsd,
    minima: Vec<Minimum>,
}

impl Pool {
    fn list_heavy_positions(&self) -> Vec<&[Point]> {
        self.minima.iter().map(|minimum| &minimum.heavy_positions[..]).collect()
    }

    fn add_minima(&mut self, candidates: Vec<(Candidate, f32)>) {
        for (candidate, score) in candidates {
            let heavy_positions =
                self.heavy_atoms.iter().map(|&atom| candidate.positions[usize::from(atom)]).collect();
            self.minima.push(Minimum { candidate, heavy_positions, score, use_count: 0 });
        }
        self.minima.sort_by(|a, b| a.score.total_cmp(&b.score));
        let positions = self.list_heavy_positions();
        let distances = self.rmsd.compute_matrix(&positions, &positions);
        let mut distinct = Vec::<(usize, Minimum)>::new();
        for (index, minimum) in std::mem::take(&mut self.minima).into_iter().enumerate() {
            let mut close = distinct
                .iter_mut()
                .rev()
                .take_while(|(_, kept)| minimum.score - kept.score < DUPLICATE_LIMITS[1]);
            match close.find(|(column, _)| distances.get_row(index)[*column] < DUPLICATE_LIMITS[0]) {
                Some((_, kept)) => kept.use_count += minimum.use_count,
                None => distinct.push((index, minimum)),
            }
        }
        let mut capacities = [MAX_UNSELECTED_MINIMA, MAX_SELECTED_MINIMA];
        self.minima.extend(distinct.into_iter().map(|(_, minimum)| minimum).filter(|minimum| {
            let capacity = &mut capacities[usize::from(minimum.use_count > 0)];
            std::mem::replace(capacity, capacity.saturating_sub(1)) > 0
        }));
    }

    /// A selection in which a minimum counts by the probability that it lies in the energy window.
    fn start_selection(&self, selected: &[Vec<Point>], diversity: f32) -> MedoidSelection {
        let (positions, lowest) =
            (self.list_heavy_positions(), self.minima.first().map_or(0.0, |minimum| minimum.score));
        let excesses = self.minima.iter().map(|minimum| (minimum.score - lowest) / diversity);
        let weights: Vec<f32> =
            excesses.clone().map(|excess| 1.0 / (1.0 + ((excess - WINDOW) / WINDOW_WIDTH).exp())).collect();
        let penalties = (self.minima.iter().zip(&weights).zip(excesses))
            .map(|((minimum, weight), excess)| {
                WINDOW_PENALTY * (1.0 - weight)
                    + SCORE_PENALTY * excess
                    + REPEAT_PENALTY * minimum.use_count as f32
            })
            .collect();
        let nearest = find_nearest(&self.rmsd, selected, &positions);
        MedoidSelection::new(self.rmsd.compute_matrix(&positions, &positions), weights, nearest, penalties)
    }
}

/// `count` conformers, starting with the lowest score. `draw_round` is given a round's quota, and returns its candidates.
pub(crate) fn select_minima(
    relaxer: &Relaxer,
    options: &Options,
    count: usize,
    mut draw_round: impl FnMut(usize) -> Vec<Scored>,
) -> Result<Vec<Candidate>, Refusal> {
    let atoms = (0..).zip(&relaxer.molecule.atoms);
    let heavy_atoms: Vec<u16> = atoms.filter(|(_, atom)| atom.element > 1).map(|(index, _)| index).collect();
    let mut pool =
        Pool { rmsd: GroupRmsd::new(relaxer.molecule, &heavy_atoms), heavy_atoms, minima: Vec::new() };
    let (mut conformers, mut selected, mut flaws) = (Vec::new(), Vec::new(), Vec::new());
    for quota in list_round_quotas() {
        pool.add_minima(
            draw_round(quota)
                .into_iter()
                .filter_map(|result| result.map_err(|flaw| flaws.push(flaw)).ok())
                .collect(),
        );
        let (mut selection, start) =
            (pool.start_selection(&selected, options.get_relative_diversity()), conformers.len());
        while conformers.len() < count.min(start + quota) {
            let lowest = selection
                .penalties
                .iter()
                .position(|penalty| penalty.is_finite())
                .filter(|_| conformers.is_empty());
            let Some(index) = lowest.or_else(|| selection.find_best()) else { break };
            let minimum = &mut pool.minima[index];
            match relaxer.finalise(minimum.candidate.clone()) {
                Ok(conformer) => {
                    selection.accept(index);
                    selection.penalties[index] += REPEAT_PENALTY;
                    minimum.use_count += 1;
                    selected.push(minimum.heavy_positions.clone());
                    conformers.push(conformer);
                }
                Err(flaw) => {
                    selection.penalties[index] = f32::INFINITY;
                    flaws.push(flaw);
                }
            }
        }
        if conformers.len() == count {
            break;
        } else if conformers.len() == start && (flaws.len() > BASE_FAILURE_LIMIT || quota == MAX_ROUND_QUOTA)
        {
            let flaw = flaws.last().copied().unwrap_or(Flaw::Unconverged);
            return Err(Refusal::Unsound { sound: start, tries: start + flaws.len(), flaw });
        }
    }
    Ok(conformers)
}

/// `options.count` conformers from another generator's `structures`, relaxed and selected as those of a vacuum
/// ensemble are, but scored by the force field alone.
pub fn select_low_energy(
    molecule: &Molecule,
    structures: Vec<Vec<Point>>,
    options: &Options,
) -> Result<Vec<Vec<Point>>, Refusal> {
    let fields = ForceFields::new(molecule, options.minimize);
    let (relaxer, mut structures) =
        (Relaxer::new(molecule, &fields, Environment::Vacuum), structures.into_iter());
    let draw_round = |_| structures.by_ref().map(|structure| score_sample(&relaxer, structure)).collect();
    let selected = select_minima(&relaxer, options, options.count, draw_round)?;
    Ok(selected.into_iter().map(|conformer| conformer.positions).collect())
}
