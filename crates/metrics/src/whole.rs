//! Stability, validity, uniqueness and novelty of generated molecules.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::Serialize;
use ssd_chemistry::symmetry::graph_key;
use ssd_chemistry::{Molecule, Structure};

use crate::distributions::Geometries;
use crate::known::as_edm_sees;
use crate::{KnownMolecules, Stability};

/// The scores of a set of generated molecules. Shares are in percent, and a share of nothing is 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WholeEvaluation {
    /// The rules that were followed.
    pub protocol: Stability,
    /// The number of samples.
    pub molecules: usize,
    /// Of all atoms, those with an allowed valence.
    pub atom_stability: f64,
    /// Of the samples, those whose atoms are all stable.
    pub molecule_stability: f64,
    /// Of the samples, those that pass RDKit's sanitisation.
    pub validity: f64,
    /// Of the samples, those that are valid and in one piece.
    pub connected_validity: f64,
    /// Distinct molecules, whatever their stereo, as a share of the valid samples.
    pub uniqueness: f64,
    /// Those absent from the data: of the distinct molecules under `edm`, and otherwise of the valid samples.
    pub novelty: Option<f64>,
    /// The Wasserstein-1 distance of the valid samples' bond lengths from the data's, in ångström.
    /// It is found for each kind of bond, and averaged by the kinds' frequency in the data.
    pub bond_lengths: Option<f64>,
    /// The same for bond angles, by central element, in degrees.
    pub bond_angles: Option<f64>,
    /// One verdict for each sample, in order.
    #[serde(skip)]
    pub per_molecule: Vec<Verdict>,
}

/// What a protocol finds in one sample.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// The sample's title.
    pub title: String,
    /// Its number of atoms.
    pub atoms: usize,
    /// Those with an allowed valence.
    pub stable_atoms: usize,
    /// Whether it passes RDKit's sanitisation.
    pub valid: bool,
    /// Whether it is valid and in one piece.
    pub connected: bool,
    /// For a valid sample, the stereo-free SMILES of what counts for uniqueness: under `edm`, its largest
    /// fragment. Hydrogen atoms are written out, as in the protocols' own code.
    pub smiles: Option<String>,
}

impl Verdict {
    /// Whether every atom is stable.
    pub fn is_stable(&self) -> bool {
        self.atoms > 0 && self.stable_atoms == self.atoms
    }
}

/// Scores every sample, in parallel. Novelty and the distributions need the `known` molecules.
///
/// ```
/// use ssd_chemistry::{Molecule, Structure};
/// use ssd_metrics::{Stability, evaluate_whole};
///
/// let molecule = Molecule::from_smiles("[CH3]")?;
/// let methyl = [Structure { molecule, has_bonds: true, ..Structure::default() }];
/// assert_eq!(evaluate_whole(&methyl, Stability::Semla, None).atom_stability, 100.0);
/// assert_eq!(evaluate_whole(&methyl, Stability::Corrected, None).atom_stability, 75.0);
/// # Ok::<(), ssd_chemistry::Error>(())
/// ```
pub fn evaluate_whole(
    samples: &[Structure],
    protocol: Stability,
    known: Option<&KnownMolecules>,
) -> WholeEvaluation {
    let (per_molecule, valid): (Vec<Verdict>, Vec<Option<Valid>>) =
        samples.par_iter().map(|sample| judge(sample, protocol)).unzip();
    let identified =
        || per_molecule.iter().zip(&valid).filter_map(|(v, valid)| Some((&v.smiles, valid.as_ref()?.key)));
    let keys: Vec<u64> = identified().map(|(_, key)| key).collect();
    let distinct: HashMap<&Option<String>, u64> = identified().collect();
    let known = known.map(|known| known.under(protocol));
    // Keys cost far less than the SMILES of a whole data set would.
    let novelty = known.map(|known| {
        let pool = if protocol == Stability::Edm { &distinct.values().copied().collect() } else { &keys };
        percent(pool.iter().filter(|key| !known.keys.contains(key)).count(), pool.len())
    });
    let distances = known.map_or([None; 2], |known| {
        let mut geometries = Geometries::default();
        for (valid, sample) in valid.iter().zip(samples) {
            valid.iter().for_each(|valid| geometries.add(&valid.molecule, &sample.positions));
        }
        [geometries.length_distance(&known.geometries), geometries.angle_distance(&known.geometries)]
    });
    let total = |count: fn(&Verdict) -> usize| per_molecule.iter().map(count).sum();
    WholeEvaluation {
        protocol,
        molecules: samples.len(),
        atom_stability: percent(total(|verdict| verdict.stable_atoms), total(|verdict| verdict.atoms)),
        molecule_stability: percent(total(|verdict| verdict.is_stable().into()), samples.len()),
        validity: percent(keys.len(), samples.len()),
        connected_validity: percent(total(|verdict| verdict.connected.into()), samples.len()),
        uniqueness: percent(distinct.len(), keys.len()),
        novelty,
        bond_lengths: distances[0],
        bond_angles: distances[1],
        per_molecule,
    }
}

pub(crate) fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

/// A valid sample's sanitised graph, and the key that the data is searched for.
struct Valid {
    molecule: Molecule,
    key: u64,
}

fn judge(sample: &Structure, protocol: Stability) -> (Verdict, Option<Valid>) {
    let is_edm = protocol == Stability::Edm;
    let seen = if is_edm { &as_edm_sees(&sample.molecule.atoms, &sample.positions) } else { sample };
    let graph = seen.graph();
    let counted = |molecule: &Molecule| {
        if is_edm { molecule.largest_fragment_by(<[u16]>::len) } else { molecule.clone() }
    };
    let valid = seen.valid_molecule().map(|molecule| Valid { key: graph_key(&counted(&molecule)), molecule });
    let verdict = Verdict {
        title: sample.title.clone(),
        atoms: graph.atoms.len(),
        stable_atoms: protocol.stable_atoms(&graph),
        valid: valid.is_some(),
        connected: valid.is_some() && graph.fragment_count() == 1,
        smiles: valid.as_ref().and_then(|_| counted(&graph).to_literal_smiles().ok()),
    };
    (verdict, valid)
}
