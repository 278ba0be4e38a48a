//! The stereoisomers of one molecule, each with its seeds: network samples that were repaired and relaxed.

use crate::Options;
use crate::relaxer::{Candidate, ForceFields, Relaxer};
use crate::rings::RingSystems;
use rayon::prelude::*;
use ssd_chemistry::{Flaw, Isomer, IsomerEnumerator, Isomers, Molecule};
use ssd_geometry::Point;
use ssd_sampling::{Environment, Refusal, Request};

/// An isomer counts as impossible after this many failed samples. A molecule of over 100 atoms gets fewer.
const MAX_FAILED_SAMPLES: usize = 16;
/// The enumeration ends after this many impossible isomers in a row.
const MAX_IMPOSSIBLE_ISOMERS: usize = 8;
/// The least number of seeds if the network has to show which configurations a ring system allows.
const OPEN_RING_SEED_COUNT: usize = 8;

/// A stereoisomer that has seeds.
pub(crate) struct SeededIsomer {
    /// With every site specified.
    pub molecule: Molecule,
    pub label: Isomer,
    pub seeds: Vec<Candidate>,
    /// The number of network samples that were drawn for it.
    pub sample_count: usize,
}

/// An enumerated isomer whose seeds are being sampled. Its bridgeheads may still be open.
struct PendingIsomer {
    molecule: Molecule,
    /// Each with whether it is an inside-out cage.
    seeds: Vec<(Candidate, bool)>,
    required_count: usize,
    sample_count: usize,
    last_flaw: Option<Flaw>,
}

impl PendingIsomer {
    /// The number of samples to draw next.
    fn count_missing(&self) -> usize {
        let limit = (MAX_FAILED_SAMPLES * 100 / self.molecule.atoms.len()).clamp(2, MAX_FAILED_SAMPLES);
        let failure_count = self.sample_count - self.seeds.len();
        let required_count =
            if self.sample_count == 0 { self.required_count.min(4) } else { self.required_count };
        (required_count - self.seeds.len()).min((limit + self.seeds.len()).saturating_sub(failure_count))
    }
}

/// Finds up to `options.count` isomers, in an order that does not depend on that count.
pub(crate) struct IsomerSearch<'a> {
    pub molecule: &'a Molecule,
    pub fields: ForceFields,
    pub rings: RingSystems,
    pub isomers: Vec<SeededIsomer>,
    options: &'a Options,
    environment: Environment,
    enumerator: IsomerEnumerator,
    labels: Isomers,
    pending: Vec<PendingIsomer>,
    /// The impossible isomers since the last possible one.
    impossible_count: usize,
}

impl<'a> IsomerSearch<'a> {
    pub fn new(molecule: &'a Molecule, options: &'a Options, environment: Environment) -> Self {
        let mut search = Self {
            molecule,
            fields: ForceFields::new(molecule, options.minimize),
            rings: RingSystems::new(molecule),
            isomers: Vec::new(),
            options,
            environment,
            enumerator: IsomerEnumerator::new(molecule, options.seed),
            labels: Isomers::new(molecule),
            pending: Vec::new(),
            impossible_count: 0,
        };
        search.enumerate_isomers();
        search
    }

    fn enumerate_isomers(&mut self) {
        let missing_count = self.options.count.saturating_sub(self.isomers.len());
        // Batches start small, since the molecule may be impossible as a whole.
        for molecule in
            self.enumerator.by_ref().take(missing_count.min(MAX_IMPOSSIBLE_ISOMERS + self.isomers.len()))
        {
            let minimum = if molecule.open_sites().is_empty() { 1 } else { OPEN_RING_SEED_COUNT };
            let required_count = self.rings.count_seeds(self.options.candidates).max(minimum);
            self.pending.push(PendingIsomer {
                molecule,
                seeds: Vec::new(),
                required_count,
                sample_count: 0,
                last_flaw: None,
            });
        }
    }

    /// The network samples that it needs next. The search is complete when there are none.
    pub fn list_requests(&self) -> impl Iterator<Item = Request<'_>> {
        self.pending.iter().map(|isomer| Request {
            molecule: &isomer.molecule,
            numbers: isomer.sample_count..isomer.sample_count + isomer.count_missing(),
        })
    }

    /// Takes the `samples` of each of its requests. Fails if the search ends without an isomer.
    pub fn add_samples(&mut self, samples: Vec<Vec<Vec<Point>>>) -> Result<(), Refusal> {
        self.pending.par_iter_mut().zip(samples).for_each(|(isomer, samples)| {
            let relaxer = Relaxer::new(&isomer.molecule, &self.fields, self.environment);
            isomer.sample_count += samples.len();
            for result in
                samples.into_par_iter().map(|sample| relaxer.repair_sample(sample)).collect::<Vec<_>>()
            {
                result.map_or_else(|flaw| isomer.last_flaw = Some(flaw), |seed| isomer.seeds.push(seed));
            }
        });
        if self.pending.is_empty() || self.pending.iter().any(|isomer| isomer.count_missing() > 0) {
            return Ok(());
        }
        let mut failure = None;
        for isomer in std::mem::take(&mut self.pending) {
            if self.impossible_count == MAX_IMPOSSIBLE_ISOMERS {
                break;
            }
            self.impossible_count = if isomer.seeds.is_empty() { self.impossible_count + 1 } else { 0 };
            failure =
                isomer.last_flaw.map(|flaw| Refusal::Unsound { sound: 0, tries: isomer.sample_count, flaw });
            self.group_seeds(isomer)?;
        }
        self.isomers.truncate(self.options.count);
        if self.impossible_count < MAX_IMPOSSIBLE_ISOMERS {
            self.enumerate_isomers();
        }
        failure.filter(|_| self.isomers.is_empty() && self.pending.is_empty()).map_or(Ok(()), Err)
    }

    /// Adds an isomer for each configuration that the seeds, or their mirror images, give the sites that are still open.
    fn group_seeds(
        &mut self,
        PendingIsomer { molecule, mut seeds, sample_count, .. }: PendingIsomer,
    ) -> Result<(), Refusal> {
        if seeds.iter().any(|(_, is_inside_out)| !is_inside_out) {
            seeds.retain(|(_, is_inside_out)| !is_inside_out);
        }
        let (open_sites, first_index) = (molecule.open_sites(), self.isomers.len());
        let mirror = |seed: &Candidate| Candidate {
            positions: seed.positions.iter().map(|&[x, y, z]| [-x, y, z]).collect(),
            ..*seed
        };
        let images = seeds.into_iter().flat_map(|(seed, _)| [mirror(&seed), seed].into_iter().rev());
        for seed in images.filter(|seed| molecule.stereo.matches(&seed.positions)) {
            let label = self.labels.of(&seed.positions)?;
            // Enumerated isomers differ even where their SMILES do not, unless a cage makes them the same.
            let mut earlier = if open_sites.is_empty() { first_index } else { 0 }..self.isomers.len();
            match earlier.find(|&index| self.isomers[index].label.smiles == label.smiles) {
                // The same isomer with its atoms numbered otherwise cannot share ring shapes.
                Some(index)
                    if index < first_index
                        || !self.isomers[index].molecule.stereo.matches(&seed.positions) => {}
                Some(index) => self.isomers[index].seeds.push(seed),
                None => {
                    let mut molecule = molecule.clone();
                    molecule.stereo.extend(&open_sites.read_from(&seed.positions));
                    self.isomers.push(SeededIsomer {
                        molecule,
                        label: label.clone(),
                        seeds: vec![seed],
                        sample_count,
                    });
                }
            }
        }
        Ok(())
    }
}
