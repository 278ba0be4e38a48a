//! The lengths and sizes that a model takes from its training data.

use std::collections::BTreeSet;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use ssd_geometry::{centroid, distance};

use crate::{Dataset, Error, Result};

/// The exponent of a compact body, used when all molecules have one size and none can be fitted.
const COMPACT_EXPONENT: f64 = 1.0 / 3.0;

/// Statistics of one or more data sets. Lengths are in ångström, and hydrogens count as atoms.
///
/// A molecule's radius is its mean atom-to-centroid distance, averaged over its conformers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The mean radius of a molecule: r in the paper.
    pub shell_radius: f32,
    /// The shortest bond, or 0 if there is none: d_min in the paper.
    pub min_bond: f32,
    /// The largest distance of any atom from its conformer's centroid.
    pub max_atom_radius: f32,
    /// The median atom count; the lower one in a tie.
    pub median_atoms: usize,
    /// The largest atom count.
    pub max_atoms: usize,
    /// Radius as a function of atom count.
    pub radius_fit: RadiusFit,
    /// The atomic numbers that occur, ascending.
    pub elements: Vec<u8>,
    /// The shares of the molecules that have 1, 2, 3 and more atoms.
    pub atom_counts: Vec<f32>,
}

/// The power law radius = scale · atomsᵉˣᵖᵒⁿᵉⁿᵗ, fitted by least squares in the logarithms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RadiusFit {
    /// The factor a in a·nᵇ.
    pub scale: f32,
    /// The exponent b.
    pub exponent: f32,
}

impl RadiusFit {
    /// The expected radius of a molecule with this many atoms.
    pub fn radius(&self, atoms: usize) -> f32 {
        self.scale * (atoms as f32).powf(self.exponent)
    }

    fn of(molecules: &[Measures]) -> Self {
        // A lone atom has no radius to take the logarithm of.
        let sized = || molecules.iter().filter(|molecule| molecule.radius > 0.0);
        let total: f64 = sized().map(|molecule| molecule.weight).sum();
        if total == 0.0 {
            return Self { scale: 0.0, exponent: COMPACT_EXPONENT as f32 };
        }
        let mean = |f: &dyn Fn(f64, f64) -> f64| {
            sized().map(|m| m.weight * f((m.atoms as f64).ln(), m.radius.ln())).sum::<f64>() / total
        };
        let (x_mean, y_mean) = (mean(&|x, _| x), mean(&|_, y| y));
        let variance = mean(&|x, _| (x - x_mean).powi(2));
        let covariance = mean(&|x, y| (x - x_mean) * (y - y_mean));
        let exponent = if variance > 1e-12 { covariance / variance } else { COMPACT_EXPONENT };
        Self { scale: (y_mean - exponent * x_mean).exp() as f32, exponent: exponent as f32 }
    }
}

impl Calibration {
    /// Calibrates on a mixture. A weight is the share of draws that a data set gets, whatever its size;
    /// a data set of weight 0 plays no part.
    ///
    /// This reads every conformer, and so also checks them against their checksums.
    pub fn of(mixture: &[(&Dataset, f64)]) -> Result<Self> {
        let total: f64 = mixture.iter().map(|(_, weight)| weight).sum();
        if !(total.is_finite() && total > 0.0) || mixture.iter().any(|&(_, weight)| weight < 0.0) {
            return Err(Error::InvalidWeights(mixture.iter().map(|&(_, weight)| weight).collect()));
        }
        let mut molecules = Vec::new();
        for &(dataset, weight) in mixture.iter().filter(|&&(_, weight)| weight > 0.0) {
            let weight = weight / total / dataset.len() as f64;
            let measured = (0..dataset.len()).into_par_iter().map(|i| Measures::of(dataset, i, weight));
            molecules.append(&mut measured.collect::<Result<Vec<_>>>()?);
        }
        let elements: BTreeSet<u8> = molecules.iter().flat_map(|m| &m.elements).copied().collect();
        let mut shares = vec![0.0; molecules.iter().map(|m| m.atoms).max().unwrap_or(0)];
        molecules.iter().for_each(|molecule| shares[molecule.atoms - 1] += molecule.weight);
        Ok(Self {
            shell_radius: molecules.iter().map(|m| m.weight * m.radius).sum::<f64>() as f32,
            min_bond: molecules.iter().filter_map(|m| m.min_bond).reduce(f32::min).unwrap_or(0.0),
            max_atom_radius: molecules.iter().map(|m| m.max_atom_radius).fold(0.0, f32::max),
            median_atoms: median_atoms(&shares),
            max_atoms: shares.len(),
            radius_fit: RadiusFit::of(&molecules),
            elements: elements.into_iter().collect(),
            atom_counts: shares.iter().map(|&share| share as f32).collect(),
        })
    }
}

/// What one molecule contributes.
struct Measures {
    /// Its share of the mixture. The shares sum to one.
    weight: f64,
    atoms: usize,
    radius: f64,
    max_atom_radius: f32,
    min_bond: Option<f32>,
    elements: Vec<u8>,
}

impl Measures {
    fn of(dataset: &Dataset, index: usize, weight: f64) -> Result<Self> {
        dataset.verify(index)?;
        let molecule = dataset.molecule(index);
        let atoms = molecule.atoms.len();
        let (mut radius_sum, mut max_atom_radius) = (0.0, 0.0f32);
        for positions in dataset.conformers(index) {
            let centre = centroid(positions);
            for &position in positions {
                let radius = distance(position, centre);
                radius_sum += f64::from(radius);
                max_atom_radius = max_atom_radius.max(radius);
            }
        }
        let bond_lengths = dataset.conformers(index).flat_map(|positions| {
            let ends = molecule.bonds.iter().map(|bond| bond.atoms.map(|atom| positions[usize::from(atom)]));
            ends.map(|[a, b]| distance(a, b))
        });
        let elements: BTreeSet<u8> = molecule.atoms.iter().map(|atom| atom.element).collect();
        Ok(Self {
            weight,
            atoms,
            radius: radius_sum / (atoms * dataset.conformer_count(index)) as f64,
            max_atom_radius,
            min_bond: bond_lengths.reduce(f32::min),
            elements: elements.into_iter().collect(),
        })
    }
}

fn median_atoms(shares: &[f64]) -> usize {
    let mut below = 0.0;
    let median = shares.iter().position(|share| {
        below += share;
        // The margin keeps rounding from breaking an exact tie.
        below >= 0.5 - 1e-9
    });
    median.map_or(0, |place| place + 1)
}
