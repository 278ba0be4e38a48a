//! Drawing a pucker of a small ring from the densities of its bonds.
//!
//! To first order, the dihedrals of a closed ring of N atoms are φ_j = Σ_m A_m cos(2πmj/N + ψ_m), for m from 2 to N/2.

use crate::Rng;
use crate::torsions::{MoleculeTorsions, measure_dihedral, sample_index};
use rand::RngExt;
use ssd_chemistry::force_field::DihedralRestraint;
use ssd_geometry::Point;
use std::f32::consts::TAU;

/// The number of random puckers that one is chosen from.
const TRIAL_COUNT: usize = 300;
/// The largest A_m in degrees, for rings of 4 to 8 atoms.
const MAX_AMPLITUDES: [f32; 5] = [30.0, 48.0, 66.0, 95.0, 100.0];
/// The standard deviation of the dihedral about a double or aromatic bond, in radians.
const RIGID_BOND_WIDTH: f32 = 0.1;
/// The least that the largest dihedral of a non-aromatic six-membered ring may be, in radians: 14°.
const MIN_PUCKER: f32 = 0.25;
/// In kcal/mol/rad²: enough to carry a ring over its barriers.
pub(crate) const DRIVING_STIFFNESS: f32 = 60.0;

/// Restraints that drive `ring` to a pucker, drawn from the product of its bonds' densities raised to `exponent`.
pub(crate) fn sample_pucker(
    ring: &[u16],
    torsions: &MoleculeTorsions,
    positions: &[Point],
    exponent: f32,
    rng: &mut Rng,
) -> Vec<DihedralRestraint> {
    let size = ring.len();
    let describe_bond = |first: usize| {
        let atoms @ [_, b, c, _] = std::array::from_fn(|offset| ring[(first + offset) % size]);
        let index = torsions.bonds.iter().position(|bond| bond.atoms == [b, c] || bond.atoms == [c, b]);
        (
            atoms,
            measure_dihedral(atoms, positions),
            index.map(|index| torsions.compute_profile(index, positions)),
        )
    };
    let bonds: Vec<_> = (0..size).map(describe_bond).collect();
    let waves: Vec<_> = (0..size).map(|index| (TAU * index as f32 / size as f32).sin_cos()).collect();
    let sample_angles = |_| {
        let mut angles = vec![0.0; size];
        for order in 2..=size / 2 {
            let amplitude = rng.random::<f32>() * MAX_AMPLITUDES[size - 4].to_radians();
            let (sin, cos) = (rng.random::<f32>() * TAU).sin_cos();
            // The highest order of an even ring has a sign but no phase.
            let cos = if 2 * order == size { cos.signum() } else { cos };
            for (index, angle) in angles.iter_mut().enumerate() {
                let (wave_sin, wave_cos) = waves[order * index % size];
                *angle += amplitude * (cos * wave_cos - sin * wave_sin);
            }
        }
        angles
    };
    let trials: Vec<Vec<f32>> = (0..TRIAL_COUNT).map(sample_angles).collect();
    let compute_logit = |angles: &Vec<f32>| {
        let terms = bonds.iter().zip(angles).map(|((_, current, profile), angle)| match profile {
            Some(profile) => profile.interpolate(angle - current),
            None => -0.5 * (angle / RIGID_BOND_WIDTH).powi(2),
        });
        exponent * terms.sum::<f32>()
    };
    let chosen = bonds.iter().zip(&trials[sample_index(rng, trials.iter().map(compute_logit))]);
    (chosen.filter(|((_, _, profile), _)| profile.is_some()))
        .map(|(&(atoms, ..), &angle)| DihedralRestraint { atoms, angle, stiffness: DRIVING_STIFFNESS })
        .collect()
}

/// Restraints that fold `ring` into a shallow boat at its first atom, unless it is puckered more than that already.
///
/// MMFF leaves dihydropyridines and their like flat, where they fold at almost no cost. Pose checkers reject a flat one.
pub(crate) fn restrain_flat_ring(ring: &[u16; 6], positions: &[Point]) -> Vec<DihedralRestraint> {
    let paths: [[u16; 4]; 6] =
        std::array::from_fn(|bond| std::array::from_fn(|offset| ring[(bond + offset + 5) % 6]));
    let angles = paths.map(|atoms| measure_dihedral(atoms, positions));
    if angles.iter().any(|angle| angle.abs() > MIN_PUCKER) {
        return Vec::new();
    }
    let amplitude = MIN_PUCKER.copysign(angles[0]);
    (paths.into_iter().zip([1.0, 0.0, -1.0, 1.0, 0.0, -1.0]))
        .map(|(atoms, factor)| DihedralRestraint {
            atoms,
            angle: factor * amplitude,
            stiffness: DRIVING_STIFFNESS,
        })
        .collect()
}
