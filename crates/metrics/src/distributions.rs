//! Bond lengths and angles by kind, and how far two sets of them lie apart.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use ssd_chemistry::Molecule;
use ssd_geometry::{Point, distance};

/// The width of a bin of lengths, in ångström.
const LENGTH_STEP: f64 = 1e-4;
/// The width of a bin of angles, in degrees.
const ANGLE_STEP: f64 = 1e-2;

/// The bond lengths and angles of a set of structures.
#[derive(Clone, Debug, Default)]
pub(crate) struct Geometries {
    /// By the two elements and the order.
    lengths: Histograms<([u8; 2], u8)>,
    /// By the element at the apex.
    angles: Histograms<u8>,
}

impl Geometries {
    /// Adds a valid graph's bonds and angles, apart from those that are not finite.
    pub(crate) fn add(&mut self, molecule: &Molecule, positions: &[Point]) {
        if positions.len() != molecule.atoms.len() {
            return;
        }
        let span = |a: u16, b: u16| f64::from(distance(positions[usize::from(a)], positions[usize::from(b)]));
        for bond in &molecule.bonds {
            let mut elements = bond.atoms.map(|atom| molecule.atoms[usize::from(atom)].element);
            elements.sort_unstable();
            self.lengths.add((elements, bond.order as u8), span(bond.atoms[0], bond.atoms[1]) / LENGTH_STEP);
        }
        let neighbours = molecule.neighbours();
        for (apex, atom) in (0..).zip(&molecule.atoms) {
            let arms = &neighbours[usize::from(apex)];
            for (index, &first) in arms.iter().enumerate() {
                for &second in &arms[..index] {
                    let (a, b, across) = (span(apex, first), span(apex, second), span(first, second));
                    let cosine = (a * a + b * b - across * across) / (2.0 * a * b);
                    self.angles.add(atom.element, cosine.clamp(-1.0, 1.0).acos().to_degrees() / ANGLE_STEP);
                }
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.lengths.merge(other.lengths);
        self.angles.merge(other.angles);
    }

    /// In ångström.
    pub(crate) fn length_distance(&self, data: &Self) -> Option<f64> {
        Some(self.lengths.distance(&data.lengths)? * LENGTH_STEP)
    }

    /// In degrees.
    pub(crate) fn angle_distance(&self, data: &Self) -> Option<f64> {
        Some(self.angles.distance(&data.angles)? * ANGLE_STEP)
    }
}

/// Counts by kind and bin. Only occupied bins are stored, so no value is out of range.
#[derive(Clone, Debug, Default)]
struct Histograms<K>(HashMap<(K, i64), u64>);

impl<K: Copy + Ord + Hash> Histograms<K> {
    fn add(&mut self, kind: K, value: f64) {
        if value.is_finite() {
            *self.0.entry((kind, value.round() as i64)).or_default() += 1;
        }
    }

    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, count)| *self.0.entry(key).or_default() += count);
    }

    /// The Wasserstein-1 distance in bins, averaged over the kinds that both have by their frequency in `data`.
    fn distance(&self, data: &Self) -> Option<f64> {
        let mut kinds: BTreeMap<K, BTreeMap<i64, [u64; 2]>> = BTreeMap::new();
        for (side, histograms) in [self, data].into_iter().enumerate() {
            for (&(kind, bin), &count) in &histograms.0 {
                kinds.entry(kind).or_default().entry(bin).or_default()[side] = count;
            }
        }
        let (mut sum, mut weight) = (0.0, 0.0);
        for bins in kinds.values() {
            let totals = [0, 1].map(|side| bins.values().map(|counts| counts[side]).sum::<u64>() as f64);
            if totals.contains(&0.0) {
                continue;
            }
            // The area between the two cumulative distributions.
            let mut below = [0.0; 2];
            for ((bin, counts), next) in bins.iter().zip(bins.keys().skip(1)) {
                below = [0, 1].map(|side| below[side] + counts[side] as f64);
                sum += totals[1]
                    * (below[0] / totals[0] - below[1] / totals[1]).abs()
                    * next.abs_diff(*bin) as f64;
            }
            weight += totals[1];
        }
        (weight > 0.0).then(|| sum / weight)
    }
}
