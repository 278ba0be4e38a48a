//! Conformers of a bound ligand: the medoids of the learned density, relaxed with their torsions restrained.

use crate::medoids::{MedoidSelection, find_nearest};
use crate::metropolis::{Chain, TorsionSample};
use crate::pucker::restrain_flat_ring;
use crate::quotas::Quotas;
use crate::relaxer::{Candidate, Relaxer};
use crate::rings::RingSystems;
use crate::rmsd::GroupRmsd;
use crate::shapes::ShapeLibrary;
use crate::{Options, Rng};
use ssd_chemistry::force_field::Relaxation;
use ssd_geometry::Point;
use ssd_sampling::Refusal;

/// Selection ends in failure after this many invalid candidates, and 8 more for each valid one.
pub(crate) const BASE_FAILURE_LIMIT: usize = 64;

/// The conformers that are selected from the candidates of the first round, of the second, and of each later one.
const ROUND_QUOTAS: [usize; 3] = [10, 40, 50];
/// The candidates of a round, and the samples that they are to represent, for each unit of `Options::candidates`.
const CANDIDATE_COUNT: f32 = 120.0;
const TARGET_COUNT: f32 = 200.0;
const SAMPLES_PER_CHAIN: usize = 6;
/// The power of the density for the first round's candidates, and for later ones. It puts conformers near the modes.
const CANDIDATE_EXPONENTS: [f32; 2] = [1.7, 1.4];
/// The same for the samples that they are to represent.
const TARGET_EXPONENT: f32 = 1.1;
/// For each quota that a candidate exceeds, in ångström of mean RMSD: more than any gain.
const QUOTA_PENALTY: f32 = 10.0;
/// Above this number of heavy atoms, the number of candidates falls so that a round's time grows slowly.
const FULL_EFFORT_HEAVY_ATOMS: f32 = 60.0;

/// At least `count` samples of the density raised to `exponent`.
fn draw_samples(library: &ShapeLibrary, count: usize, exponent: f32, rng: &mut Rng) -> Vec<TorsionSample> {
    let mut samples = Vec::new();
    while samples.len() < count {
        let mut chain = Chain::new(library.torsions, library.sample_template(exponent, rng), exponent, rng);
        samples.extend((0..SAMPLES_PER_CHAIN).map(|_| chain.sample(rng)));
    }
    samples
}

fn list_heavy_positions(samples: &[TorsionSample]) -> Vec<&[Point]> {
    samples.iter().map(|sample| &sample.heavy_positions[..]).collect()
}

/// `count` conformers, the most representative first.
pub(crate) fn select_bound(
    library: &ShapeLibrary,
    relaxer: &Relaxer,
    rings: &RingSystems,
    options: &Options,
    count: usize,
    rng: &mut Rng,
) -> Result<Vec<Candidate>, Refusal> {
    let (torsions, diversity) = (library.torsions, options.get_relative_diversity());
    let heavy_atoms = &torsions.tree.heavy_atoms;
    let mut quotas = Quotas::new(relaxer.molecule, torsions, &rings.small_rings);
    let rmsd = GroupRmsd::new(relaxer.molecule, heavy_atoms);
    let effort = options.candidates as f32 * (FULL_EFFORT_HEAVY_ATOMS / heavy_atoms.len() as f32).min(1.0);
    let effort = effort * (library.estimate_conformer_count() / 30.0).clamp(0.1, 1.0);
    let relaxation =
        Relaxation { chain_stiffness: 20.0, ring_stiffness: 5.0, tolerance: 0.3, ..relaxer.relaxation };
    let (mut conformers, mut heavy_positions, mut failure_count) = (Vec::new(), Vec::new(), 0);
    for round in 0.. {
        let quota = ROUND_QUOTAS[round.min(ROUND_QUOTAS.len() - 1)];
        let end = count.min(conformers.len() + quota);
        let exponent = CANDIDATE_EXPONENTS[round.min(1)] / diversity;
        let candidates = draw_samples(library, quota.max((CANDIDATE_COUNT * effort) as usize), exponent, rng);
        let targets = draw_samples(
            library,
            (TARGET_COUNT * effort).max(1.0) as usize,
            TARGET_EXPONENT / diversity,
            rng,
        );
        let targets = list_heavy_positions(&targets);
        let mut selection = MedoidSelection::new(
            rmsd.compute_matrix(&list_heavy_positions(&candidates), &targets),
            vec![1.0; targets.len()],
            find_nearest(&rmsd, &heavy_positions, &targets),
            vec![0.0; candidates.len()],
        );
        quotas.set_fractions(&targets);
        let rare_sites: Vec<_> =
            candidates.iter().map(|each| quotas.list_rare_sites(&each.heavy_positions)).collect();
        while conformers.len() < end {
            for (penalty, sites) in
                selection.penalties.iter_mut().zip(&rare_sites).filter(|(penalty, _)| penalty.is_finite())
            {
                *penalty = QUOTA_PENALTY * (targets.len() * quotas.count_violations(sites)) as f32;
            }
            let Some(index) = selection.find_best() else { break };
            selection.penalties[index] = f32::INFINITY;
            let positions = candidates[index].build_positions(torsions);
            let restraints: Vec<_> = rings
                .isolated_six_rings
                .iter()
                .flat_map(|ring| restrain_flat_ring(ring, &positions))
                .collect();
            let relaxed = relaxer.relax(positions, &restraints, &relaxation);
            match relaxed.and_then(|relaxed| relaxer.finalise(relaxed)) {
                Ok(conformer) => {
                    selection.accept(index);
                    quotas.add_conformer(&rare_sites[index]);
                    heavy_positions.push(candidates[index].heavy_positions.clone());
                    conformers.push(conformer);
                }
                Err(flaw) if failure_count >= BASE_FAILURE_LIMIT + 8 * conformers.len() => {
                    return Err(Refusal::Unsound {
                        sound: conformers.len(),
                        tries: conformers.len() + failure_count + 1,
                        flaw,
                    });
                }
                Err(_) => failure_count += 1,
            }
        }
        if conformers.len() == count {
            break;
        }
    }
    Ok(conformers)
}
