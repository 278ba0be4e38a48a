//! The stages of generation, for many molecules at once.

use crate::Options;
use crate::arrange::{align, prune};
use crate::bound::select_bound;
use crate::isomers::{IsomerSearch, SeededIsomer};
use crate::relaxer::{Candidate, Relaxer};
use crate::shapes::ShapeLibrary;
use crate::torsions::TorsionPredictor;
use crate::vacuum::{draw_minima, list_round_quotas, score_by_energy, score_sample, select_minima};
use rayon::prelude::*;
use ssd_chemistry::force_field::Unparameterised;
use ssd_chemistry::{Molecule, symmetry::graph_key};
use ssd_geometry::Point;
use ssd_sampling::{Compute, Environment, Error, Model, Refusal, Request, Sampler, seeded_rng};

/// A conformer that has passed every check.
#[derive(Clone, Debug, PartialEq)]
pub struct Conformer {
    /// One for each atom, superposed on the molecule's first conformer.
    pub positions: Vec<Point>,
    /// The canonical SMILES of the stereoisomer that it is.
    pub isomer: String,
    /// MMFF94's energy in kcal/mol, if it was minimised.
    pub energy: Option<f64>,
}

/// The conformers of one molecule.
#[derive(Clone, Debug, PartialEq)]
pub struct ConformerSet {
    /// Ranked by energy if minimised. Otherwise a smaller count gives a prefix of them.
    pub conformers: Vec<Conformer>,
    /// The number of centres that the molecule left open, and that were sampled.
    pub open_centres: usize,
    /// Likewise for double bonds.
    pub open_double_bonds: usize,
    /// Likewise for allenes and hindered biaryls.
    pub open_axes: usize,
    /// Why the conformers were not relaxed, and have no energy.
    pub no_force_field: Option<Unparameterised>,
    /// Whether the energies include general parameters, for atoms that MMFF94 has no type for.
    pub has_fallback_energies: bool,
}

/// For each request of a molecule, its samples.
type Samples = Vec<Vec<Vec<Point>>>;

/// Makes checked conformers with a model.
pub struct ConformerGenerator {
    sampler: Sampler,
    /// Without a torsion density, every candidate is a network sample.
    predictor: Option<TorsionPredictor>,
    options: Options,
}

impl ConformerGenerator {
    /// Fails if `options` are out of range, or name an environment that `model` was not trained for.
    pub fn new(model: &Model, compute: &Compute, options: Options) -> Result<Self, Error> {
        Self::from_sampler(Sampler::new(model, compute)?, options)
    }

    /// The same for a model that is on its device already.
    pub fn from_sampler(mut sampler: Sampler, options: Options) -> Result<Self, Error> {
        options.validate()?;
        let known = &sampler.description().environments;
        let default = if options.minimize { known.last() } else { known.first() };
        if let Some(environment) = options.environment.or(default.copied()) {
            sampler = sampler.with_environment(environment)?;
        }
        let density = sampler.description().torsions.as_ref();
        let predictor =
            density.map(|density| TorsionPredictor::new(density, sampler.environment())).transpose()?;
        Ok(Self { sampler, predictor, options })
    }

    /// Checked conformers of each molecule, or why there are none.
    ///
    /// On the CPU they depend only on the model, the molecule and the options: not on threads or other molecules.
    pub fn generate(&self, molecules: &[&Molecule]) -> Vec<Result<ConformerSet, Refusal>> {
        let start = |&molecule| {
            self.sampler.supports(molecule)?;
            Ok(IsomerSearch::new(molecule, &self.options, self.sampler.environment()))
        };
        let mut searches: Vec<Result<IsomerSearch, Refusal>> = molecules.par_iter().map(start).collect();
        while searches.iter().flatten().any(|search| search.list_requests().next().is_some()) {
            let samples = self.sample_network(&searches, |search| search.list_requests().collect());
            searches = (searches.into_par_iter().zip(samples).with_max_len(1))
                .map(|(search, samples)| {
                    search.and_then(|mut search| search.add_samples(samples?).map(|()| search))
                })
                .collect();
        }
        let samples = self.sample_network(&searches, |search| self.list_candidate_requests(search));
        (searches.into_par_iter().zip(samples).with_max_len(1))
            .map(|(search, samples)| self.build_conformer_set(&search?, samples?))
            .collect()
    }

    /// Runs the requests of all `searches` as one batch.
    fn sample_network<'a, 'b>(
        &self,
        searches: &'a [Result<IsomerSearch<'b>, Refusal>],
        list_requests: impl Fn(&'a IsomerSearch<'b>) -> Vec<Request<'a>>,
    ) -> Vec<Result<Samples, Refusal>> {
        let requests: Vec<_> =
            searches.iter().map(|search| search.as_ref().map_or(Vec::new(), &list_requests)).collect();
        let step_count = self.options.steps.unwrap_or(self.sampler.description().sampler.steps);
        let mut samples =
            self.sampler.sample_in_steps(&requests.concat(), self.options.seed, step_count).into_iter();
        let groups = requests.iter().map(|own| samples.by_ref().take(own.len()).collect::<Vec<_>>());
        groups.map(|group| group.into_iter().collect()).collect()
    }

    /// The isomers take turns, so the one at `index` gets this many conformers.
    fn count_conformers(&self, index: usize, isomer_count: usize) -> usize {
        (self.options.count - index).div_ceil(isomer_count)
    }

    /// Without a torsion density, the network samples that are each isomer's candidates.
    fn list_candidate_requests<'a>(&self, search: &'a IsomerSearch) -> Vec<Request<'a>> {
        let build_request = |(index, isomer): (usize, &'a SeededIsomer)| {
            let count = self.count_conformers(index, search.isomers.len());
            let mut totals =
                list_round_quotas().scan(0, |total, quota| Some(*total + quota).inspect(|&sum| *total = sum));
            let sample_count =
                totals.find(|&total| total >= count).unwrap_or(count) * self.options.candidates;
            Request {
                molecule: &isomer.molecule,
                numbers: isomer.sample_count..isomer.sample_count + sample_count,
            }
        };
        search.isomers.iter().enumerate().filter(|_| self.predictor.is_none()).map(build_request).collect()
    }

    /// The conformers of the isomer at `index`: ring shapes, torsions, selection, and the final relaxation.
    fn generate_isomer(
        &self,
        search: &IsomerSearch,
        index: usize,
        samples: &[Vec<Point>],
    ) -> Result<Vec<Candidate>, Refusal> {
        let (isomer, options, environment) =
            (&search.isomers[index], &self.options, self.sampler.environment());
        let count = self.count_conformers(index, search.isomers.len());
        let relaxer = Relaxer::new(&isomer.molecule, &search.fields, environment);
        let Some(predictor) = &self.predictor else {
            let (mut seeds, mut samples) =
                (isomer.seeds.iter().cloned().map(score_by_energy).map(Ok), samples.iter());
            return select_minima(&relaxer, options, count, |quota| {
                let round: Vec<_> = samples.by_ref().take(quota * options.candidates).cloned().collect();
                let scored: Vec<_> =
                    round.into_par_iter().map(|sample| score_sample(&relaxer, sample)).collect();
                seeds.by_ref().chain(scored).collect()
            });
        };
        let rng = &mut seeded_rng(&[options.seed, graph_key(search.molecule), index as u64, u64::MAX]);
        let torsions = predictor.predict(&isomer.molecule)?;
        let library =
            ShapeLibrary::new(&torsions, &search.rings, &relaxer, &isomer.seeds, options.candidates, rng);
        match environment {
            Environment::Bound => select_bound(&library, &relaxer, &search.rings, options, count, rng),
            Environment::Vacuum => select_minima(&relaxer, options, count, |quota| {
                draw_minima(&library, &relaxer, 2 * quota * options.candidates, rng)
            }),
        }
    }

    fn build_conformer_set(&self, search: &IsomerSearch, samples: Samples) -> Result<ConformerSet, Refusal> {
        let IsomerSearch { molecule, isomers, fields, .. } = search;
        let generate = |index: usize| match self.sampler.is_cancelled() {
            true => Err(ssd_kernels::DeviceError::Stopped.into()),
            false => self
                .generate_isomer(search, index, samples.get(index).map_or(&[], Vec::as_slice))
                .map(Vec::into_iter),
        };
        let results: Vec<_> = (0..isomers.len()).into_par_iter().map(generate).collect();
        let mut ensembles = results.into_iter().collect::<Result<Vec<_>, _>>()?;
        let take_turn = |index: usize| {
            let Candidate { positions, energy } = ensembles[index].next()?;
            Some(Conformer { positions, isomer: isomers[index].label.smiles.clone(), energy })
        };
        let mut conformers: Vec<_> =
            (0..isomers.len()).cycle().take(self.options.count).filter_map(take_turn).collect();
        conformers.sort_by(|a, b| a.energy.unwrap_or(0.0).total_cmp(&b.energy.unwrap_or(0.0)));
        if let Some(threshold) = self.options.prune {
            conformers = prune(molecule, conformers, threshold);
        }
        align(molecule, &mut conformers);
        let open_sites = || isomers.iter().map(|isomer| &isomer.label.open);
        Ok(ConformerSet {
            conformers,
            open_centres: open_sites().map(|open| open.centres.len()).max().unwrap_or(0),
            open_double_bonds: open_sites().map(|open| open.double_bonds.len()).max().unwrap_or(0),
            open_axes: open_sites().map(|open| open.axes.len()).max().unwrap_or(0),
            no_force_field: fields.general.as_ref().err().cloned(),
            has_fallback_energies: matches!(&fields.plain, Some(Ok(field)) if field.has_fallback_atoms()),
        })
    }
}
