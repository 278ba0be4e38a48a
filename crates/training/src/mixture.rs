//! Several data sets as one source of examples.

use crate::{Config, Error};
use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::{Rng, RngExt};
use rayon::prelude::*;
use ssd_chemistry::{Ensemble, Molecule, symmetry::graph_key};
use ssd_datasets::{Calibration, Dataset, Split};
use ssd_dynamics::Scales;
use ssd_geometry::Point;
use ssd_models::{Augmentation, Environment, Example, Graph, System};
use ssd_sampling::{Description, SeenMolecules, seeded_rng};
use std::collections::HashSet;
use std::path::Path;

/// Without a validation set, one molecule in this many is held out.
const HOLD_OUT: u64 = 100;

/// The training sets with their shares, and the molecules that are kept for validation.
pub struct Mixture {
    sets: Vec<(Dataset, f64)>,
    /// One for each set, or none.
    environments: Vec<Environment>,
    /// Each drawable molecule's set and index.
    molecules: Vec<(usize, usize)>,
    /// Their graph keys.
    keys: Vec<u64>,
    chooser: WeightedIndex<f64>,
    conformers: usize,
    augmentation: Augmentation,
    validation: Option<Dataset>,
    /// The validation molecules: indices into `validation` if there is one, and else into `sets`.
    held_out: Vec<(usize, usize)>,
}

fn open(path: &Path) -> Result<Dataset, Error> {
    let set = Dataset::open(path)?;
    tracing::info!("{}: {}", path.display(), set.report().to_string().trim_end());
    Ok(set)
}

/// Each molecule's stereo-free identity, or `None` if no network can take it.
fn keys(set: &Dataset) -> Vec<Option<u64>> {
    let key = |molecule| Graph::supports(&molecule).is_ok().then(|| graph_key(&molecule));
    (0..set.len()).into_par_iter().map(|index| key(set.molecule(index))).collect()
}

impl Mixture {
    /// Reads the data. A molecule that is in the validation set is never trained on.
    pub fn open(&Config { data: ref config, augmentation, .. }: &Config) -> Result<Self, Error> {
        let mut sets: Vec<Dataset> = config.train.iter().map(|path| open(path)).collect::<Result<_, _>>()?;
        let mut validation =
            (!config.validation.as_os_str().is_empty()).then(|| open(&config.validation)).transpose()?;
        if sets.is_empty() {
            tracing::info!("no data was named, so this trains on the built-in sample of QM9");
            sets.push(Dataset::sample(Split::Train)?);
            validation = Some(validation.map_or_else(|| Dataset::sample(Split::Val), Ok)?);
        }
        let reserved: Option<HashSet<u64>> =
            validation.as_ref().map(|set| keys(set).into_iter().flatten().collect());
        let is_reserved =
            |key: u64| reserved.as_ref().map_or(key.is_multiple_of(HOLD_OUT), |keys| keys.contains(&key));

        let shares = config.weights.iter().copied().chain(std::iter::repeat(1.0));
        let sets: Vec<(Dataset, f64)> = sets.into_iter().zip(shares).collect();
        let (mut molecules, mut drawn_keys, mut chances, mut held_out) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (number, (set, share)) in sets.iter().enumerate() {
            let name =
                config.train.get(number).map_or("the sample".into(), |path| path.display().to_string());
            let usable = keys(set).into_iter().enumerate().filter_map(|(index, key)| Some((index, key?)));
            let (kept_back, drawable): (Vec<_>, Vec<_>) = usable.partition(|&(_, key)| is_reserved(key));
            if drawable.is_empty() {
                return Err(Error::NoMolecules(format!("{name}, less the molecules kept for validation,")));
            } else if drawable.len() < set.len() {
                let (reserved, unusable) = (kept_back.len(), set.len() - drawable.len() - kept_back.len());
                tracing::info!(
                    "{name}: {reserved} molecules are kept for validation, and no network takes {unusable}"
                );
            }
            let weight = |&(index, _): &(usize, u64)| {
                (set.conformer_count(index).min(config.conformers) as f64).powf(config.conformer_power)
            };
            let total: f64 = drawable.iter().map(weight).sum();
            chances.extend(drawable.iter().map(|molecule| share * weight(molecule) / total));
            molecules.extend(drawable.iter().map(|&(index, _)| (number, index)));
            drawn_keys.extend(drawable.iter().map(|&(_, key)| key));
            held_out.extend(kept_back.iter().map(|&(index, _)| (number, index)));
        }
        if let Some(set) = &validation {
            held_out = (0..set.len()).map(|index| (0, index)).collect();
        }
        let chooser = WeightedIndex::new(chances).map_err(Error::setting)?;
        Ok(Self {
            environments: config.environments.iter().copied().take(sets.len()).collect(),
            sets,
            molecules,
            keys: drawn_keys,
            chooser,
            conformers: config.conformers,
            augmentation,
            validation,
            held_out,
        })
    }

    /// The default model's description for this data: its calibration and its elements.
    pub fn calibrate(&self) -> Result<Description, Error> {
        let sets: Vec<_> = self.sets.iter().map(|(set, share)| (set, *share)).collect();
        let Calibration {
            shell_radius,
            min_bond,
            max_atom_radius,
            median_atoms,
            radius_fit,
            elements,
            atom_counts,
            ..
        } = Calibration::of(&sets)?;
        let radius_by_size = [radius_fit.scale, radius_fit.exponent];
        let scales = Scales { shell_radius, radius_by_size, min_bond, max_atom_radius, median_atoms };
        Ok(Description { atom_counts, ..Description::new(scales, elements) })
    }

    /// The environment of the set at `index`. Data without labels counts as vacuum.
    fn get_environment(&self, index: usize) -> Environment {
        self.environments.get(index).copied().unwrap_or(Environment::Vacuum)
    }

    /// Whether any set is in `environment`.
    pub(crate) fn has_environment(&self, environment: Environment) -> bool {
        (0..self.sets.len()).any(|index| self.get_environment(index) == environment)
    }

    /// A random training conformer, with its molecule and its environment.
    pub(crate) fn draw_conformer(&self, rng: &mut impl Rng) -> (Molecule, &[Point], Environment) {
        let (set_index, index) = self.molecules[self.chooser.sample(rng)];
        let set = &self.sets[set_index].0;
        let conformer =
            set.conformer(index, rng.random_range(0..set.conformer_count(index).min(self.conformers)));
        (set.molecule(index), conformer, self.get_environment(set_index))
    }

    /// The molecules that are `seen` already, and all that can be drawn.
    pub fn added_to(&self, seen: &SeenMolecules) -> SeenMolecules {
        seen.with(self.keys.iter().copied())
    }

    /// `count` examples, smallest first. They depend only on the data, `seed` and `step`.
    pub fn batch(&self, system: &System, [seed, step]: [u64; 2], count: usize) -> Vec<Example> {
        let draw = |slot: usize| {
            let mut rng = seeded_rng(&[seed, step, slot as u64]);
            let (molecule, conformer, environment) = self.draw_conformer(&mut rng);
            // Examples come in pairs at opposite times, which steadies a step's loss.
            let quantile: f32 = seeded_rng(&[seed, step, slot as u64 / 2, 0]).random();
            let quantile = if slot.is_multiple_of(2) { quantile } else { 1.0 - quantile };
            system
                .draw(&mut rng, quantile, self.augmentation, (molecule, conformer), environment)
                .expect("only usable molecules are listed")
        };
        let mut examples: Vec<Example> = (0..count).into_par_iter().map(draw).collect();
        examples.sort_by_key(Example::size);
        examples
    }

    /// Drops the validation molecules that are among `seen`, and returns their number.
    pub(crate) fn exclude_from_validation(&mut self, seen: &SeenMolecules) -> usize {
        let mut held_out = std::mem::take(&mut self.held_out);
        let count = held_out.len();
        held_out
            .retain(|&(set, index)| seen.count([&self.get_validation_set(set).molecule(index)]) != Some(1));
        self.held_out = held_out;
        count - self.held_out.len()
    }

    /// The set that the entries of `held_out` with this set `index` refer to.
    fn get_validation_set(&self, index: usize) -> &Dataset {
        self.validation.as_ref().unwrap_or(&self.sets[index].0)
    }

    /// Validation molecules in a fixed random order, taken while their samples fit in `budget`.
    pub(crate) fn references(&self, budget: usize) -> Vec<Ensemble> {
        let mut candidates: Vec<(&Dataset, usize)> =
            self.held_out.iter().map(|&(set, index)| (self.get_validation_set(set), index)).collect();
        rand::seq::SliceRandom::shuffle(candidates.as_mut_slice(), &mut seeded_rng(&[]));
        let mut left = budget;
        // No one molecule may take more than a fifth of a budget that could hold several.
        let mut fits = |samples: usize| {
            let fits = samples <= left.min((budget / 5).max(2));
            left -= if fits { samples } else { 0 };
            fits
        };
        candidates.retain(|(set, index)| fits(2 * set.conformer_count(*index)));
        candidates.into_iter().map(|(set, index)| set.ensemble(index)).collect()
    }
}
