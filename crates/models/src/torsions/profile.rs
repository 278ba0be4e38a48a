//! The density of one bond's rotation: ln p(θ) = Σ_dihedrals Σ_k A_k cos k(φ + θ), less a normalising constant.
//!
//! Cosines make it symmetric under reflection. Chirality enters through the offsets between the dihedrals φ.

use super::bonds::{TorsionBond, is_defined};
use ssd_geometry::{Point, dihedral};
use std::f32::consts::TAU;
use std::sync::LazyLock;

pub(super) const HARMONIC_COUNT: usize = 16;
/// The number of rotations at which a profile is evaluated.
pub const ANGLE_COUNT: usize = 72;
/// Their spacing, in radians.
pub const ANGLE_STEP: f32 = TAU / ANGLE_COUNT as f32;
/// The standard deviation with which an observed angle is smoothed, in units of [`ANGLE_STEP`].
const OBSERVATION_WIDTH: f32 = 0.7;

/// The network's output for one dihedral: A_k for k from 1, before damping.
pub type Coefficients = [f32; HARMONIC_COUNT];

/// `[2K, ANGLE_COUNT]`: cos kθ, then −sin kθ.
pub(super) static BASIS: LazyLock<[[f32; ANGLE_COUNT]; 2 * HARMONIC_COUNT]> = LazyLock::new(|| {
    std::array::from_fn(|row| {
        std::array::from_fn(|index| {
            let angle = ((row % HARMONIC_COUNT + 1) * index % ANGLE_COUNT) as f32 * ANGLE_STEP;
            if row < HARMONIC_COUNT { angle.cos() } else { -angle.sin() }
        })
    })
});

/// The distribution that training fits: the rotation 0, smoothed.
pub(super) static OBSERVATION: LazyLock<[f32; ANGLE_COUNT]> = LazyLock::new(|| {
    let weights: [f32; ANGLE_COUNT] = std::array::from_fn(|index| {
        (-0.5 * (index.min(ANGLE_COUNT - index) as f32 / OBSERVATION_WIDTH).powi(2)).exp()
    });
    let total: f32 = weights.iter().sum();
    weights.map(|weight| weight / total)
});

/// cos kφ, then sin kφ, damped at high k. All zero if a bond angle is nearly straight, so that φ is undefined.
pub(super) fn compute_harmonics(atoms: [u16; 4], positions: &[Point]) -> [f32; 2 * HARMONIC_COUNT] {
    let mut harmonics = [0.0; 2 * HARMONIC_COUNT];
    if is_defined(atoms, positions) {
        let (unit_sin, unit_cos) = dihedral(atoms.map(|atom| positions[usize::from(atom)])).sin_cos();
        let (mut sin, mut cos) = (0.0, 1.0);
        for index in 0..HARMONIC_COUNT {
            (sin, cos) = (sin * unit_cos + cos * unit_sin, cos * unit_cos - sin * unit_sin);
            let damping = (3.0 / (index + 1) as f32).powi(2).min(1.0);
            (harmonics[index], harmonics[HARMONIC_COUNT + index]) = (damping * cos, damping * sin);
        }
    }
    harmonics
}

/// The log-probability of each rotation of a bond, in steps of [`ANGLE_STEP`] from its present angle.
#[derive(Clone, Debug)]
pub struct TorsionProfile(pub [f32; ANGLE_COUNT]);

impl TorsionProfile {
    /// `coefficients` has an entry for each dihedral of `bond`, and `positions` one for each atom.
    pub fn new(bond: &TorsionBond, coefficients: &[Coefficients], positions: &[Point]) -> Self {
        let mut amplitudes = [0.0; 2 * HARMONIC_COUNT];
        for (&atoms, coefficients) in bond.dihedrals.iter().zip(coefficients) {
            for (index, harmonic) in compute_harmonics(atoms, positions).into_iter().enumerate() {
                amplitudes[index] += coefficients[index % HARMONIC_COUNT] * harmonic;
            }
        }
        let mut logits = [0.0; ANGLE_COUNT];
        for (amplitude, row) in amplitudes.iter().zip(BASIS.iter()) {
            logits.iter_mut().zip(row).for_each(|(logit, value)| *logit += amplitude * value);
        }
        Self::from_logits(logits)
    }

    /// Normalises `logits`.
    pub fn from_logits(logits: [f32; ANGLE_COUNT]) -> Self {
        let maximum = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let offset = maximum + logits.iter().map(|logit| (logit - maximum).exp()).sum::<f32>().ln();
        Self(logits.map(|logit| logit - offset))
    }

    /// The log-probability after a `rotation` in radians, interpolated linearly.
    pub fn interpolate(&self, rotation: f32) -> f32 {
        let position = (rotation / ANGLE_STEP).rem_euclid(ANGLE_COUNT as f32);
        let (index, fraction) = (position as usize, position.fract());
        self.0[index % ANGLE_COUNT] * (1.0 - fraction) + self.0[(index + 1) % ANGLE_COUNT] * fraction
    }

    /// The rotation to the local maximum that is uphill from the present angle, in radians.
    pub fn find_nearest_mode(&self) -> f32 {
        let value = |index: isize| self.0[index.rem_euclid(ANGLE_COUNT as isize) as usize];
        let (direction, mut index) = (if value(1) > value(-1) { 1 } else { -1 }, 0);
        while value(index + direction) > value(index) {
            index += direction;
        }
        let curvature = (2.0 * value(index) - value(index - 1) - value(index + 1)).max(1e-6);
        (index as f32 + 0.5 * (value(index + 1) - value(index - 1)) / curvature) * ANGLE_STEP
    }

    /// The training loss if the present angle is the observed one, in nats. A uniform density gives ln 72.
    pub fn compute_loss(&self) -> f32 {
        -self.0.iter().zip(OBSERVATION.iter()).map(|(value, weight)| value * weight).sum::<f32>()
    }
}
