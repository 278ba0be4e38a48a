//! Raw samples: from the prior to a structure, for many molecules at once.

use crate::field::{Answer, Field, Question};
use crate::memory::Budget;
use crate::plan::Plan;
use crate::reverse::{Job, Outcome, Reverse};
use crate::{Description, Error, Model, Refusal};
use rayon::prelude::*;
use ssd_chemistry::{Molecule, element, symmetry::graph_key};
use ssd_geometry::{Point, centre};
use ssd_kernels::{Compute, DeviceError, Replayer};
use ssd_models::{Environment, Graph, System, Weights, split_by_cost};
use std::ops::Range;
use std::sync::Arc;

/// The cost of one batch. A core's batch keeps its pair tensors in the second-level cache.
const CPU_BUDGET: usize = 4_000;

/// Samples wanted of one molecule.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The molecule. Stereo that it leaves open comes out as the network pleases.
    pub molecule: &'a Molecule,
    /// Which of its endless series of samples.
    pub numbers: Range<usize>,
}

impl<'a> Request<'a> {
    /// The first `count` samples of `molecule`.
    pub fn new(molecule: &'a Molecule, count: usize) -> Self {
        Self { molecule, numbers: 0..count }
    }
}

/// A model on a device.
pub struct Sampler {
    description: Description,
    field: Arc<Field>,
    replayer: Replayer<Question, Answer>,
    compute: Compute,
    environment: Environment,
    gpu_budget: Budget,
    stop: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Sampler {
    /// Puts `model` on a device. To change the steps or the method, edit its description first.
    pub fn new(model: &Model, compute: &Compute) -> Result<Self, Error> {
        let (description, system) = (model.description.clone(), model.description.build(&compute.device)?);
        let weights = Weights::upload(system.network.layout(), &model.weights, compute);
        let field = Arc::new(Field { system, weights, config: description.sampler.clone() });
        let replayed = Arc::clone(&field);
        let replayer = Replayer::new(compute, move |question| replayed.answer(question));
        Ok(Self {
            description,
            field,
            replayer,
            compute: compute.clone(),
            environment: Environment::Vacuum,
            gpu_budget: Budget::new(),
            stop: Box::new(|| false),
        })
    }

    /// The same, but its work fails within a step once `stop` says so.
    pub fn until(self, stop: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self { stop: Box::new(stop), ..self }
    }

    /// The same for `environment`, which the model must list. Without this call, it samples in vacuum.
    pub fn with_environment(self, environment: Environment) -> Result<Self, Error> {
        match self.description.environments.contains(&environment) {
            true => Ok(Self { environment, ..self }),
            false => Err(Error::Environment(environment)),
        }
    }

    /// The environment that it samples in.
    pub fn environment(&self) -> Environment {
        self.environment
    }

    /// Whether the function given to [`until`](Self::until) asks for a stop.
    pub fn is_cancelled(&self) -> bool {
        (self.stop)()
    }

    /// What the model is.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Its network and its process.
    pub fn system(&self) -> &System {
        &self.field.system
    }

    /// A number of samples that keeps the device busy, for callers that work through many in groups.
    pub fn group_size(&self) -> usize {
        if self.compute.is_cpu() { 64 * rayon::current_num_threads() } else { 2048 }
    }

    /// Whether the model can make conformers of `molecule`.
    pub fn supports(&self, molecule: &Molecule) -> Result<(), Refusal> {
        if self.description.makes_molecules() {
            return Err(Refusal::MakesMolecules);
        } else if let count @ 2.. = molecule.fragment_count() {
            return Err(Refusal::Fragments(count));
        }
        self.knows_atoms(molecule)
    }

    pub(crate) fn knows_atoms(&self, molecule: &Molecule) -> Result<(), Refusal> {
        let elements = &self.description.elements;
        if let Some(atom) = molecule.atoms.iter().find(|atom| !elements.contains(&atom.element)) {
            let known: Vec<_> = elements.iter().map(|&number| element::symbol(number)).collect();
            return Err(Refusal::Element { element: element::symbol(atom.element), known: known.join(", ") });
        }
        Ok(Graph::supports(molecule)?)
    }

    /// The network's unchecked samples for each request, centred.
    ///
    /// On the CPU a sample depends only on the model, the molecule, its number and `seed`, to the last bit.
    pub fn sample(&self, requests: &[Request], seed: u64) -> Vec<Result<Vec<Vec<Point>>, Refusal>> {
        self.sample_in_steps(requests, seed, self.description.sampler.steps)
    }

    /// The same in `step_count` steps, in place of the model's number.
    pub fn sample_in_steps(
        &self,
        requests: &[Request],
        seed: u64,
        step_count: usize,
    ) -> Vec<Result<Vec<Vec<Point>>, Refusal>> {
        self.serve(&Plan::whole(self.system(), step_count), requests, seed, |outcome| {
            outcome.structure().into()
        })
    }

    /// What `finish` makes of the same samples, given all of each one's states from the prior to the structure.
    pub fn trace<T: Send>(
        &self,
        requests: &[Request],
        seed: u64,
        finish: impl Fn(&[Vec<Point>]) -> T + Sync,
    ) -> Vec<Result<Vec<T>, Refusal>> {
        self.serve(&self.whole().traced(), requests, seed, |outcome| finish(&outcome.frames))
    }

    pub(crate) fn whole(&self) -> Plan {
        Plan::whole(self.system(), self.description.sampler.steps)
    }

    pub(crate) fn serve<T: Send>(
        &self,
        plan: &Plan,
        requests: &[Request],
        seed: u64,
        finish: impl Fn(Outcome) -> T + Sync,
    ) -> Vec<Result<Vec<T>, Refusal>> {
        // Neighbouring requests for one molecule share its features.
        let runs: Vec<_> = requests.chunk_by(|a, b| std::ptr::eq(a.molecule, b.molecule)).collect();
        let prepare = |molecule: &Molecule| -> Result<_, Refusal> {
            self.supports(molecule)?;
            Ok((self.system().featurise(molecule, self.environment)?, graph_key(molecule)))
        };
        let graphs: Vec<_> = runs.par_iter().map(|run| prepare(run[0].molecule)).collect();
        let each = || {
            runs.iter().zip(&graphs).flat_map(|(run, graph)| run.iter().map(move |request| (request, graph)))
        };
        let (mut jobs, mut explicit_atoms) = (Vec::new(), Vec::new());
        for (request, prepared) in each() {
            if let Ok(((graph, explicit), key)) = prepared {
                explicit_atoms.extend(request.numbers.clone().map(|_| explicit));
                jobs.extend(
                    request.numbers.clone().map(|number| Job::new(graph, [seed, *key, number as u64])),
                );
            }
        }
        let complete = |index: usize, mut outcome: Outcome| {
            for frame in outcome.frames.iter_mut().filter(|_| self.description.united_atoms) {
                *frame = explicit_atoms[index].add_hydrogens(frame);
                centre(frame);
            }
            finish(outcome)
        };
        let mut samples = self.run(plan, &jobs, complete).map(Vec::into_iter);
        let take = |(request, prepared): (&Request, &Result<_, Refusal>)| match prepared {
            Ok(_) => {
                Ok(samples.as_mut().map_err(|error| error.clone())?.take(request.numbers.len()).collect())
            }
            Err(refusal) => Err(refusal.clone()),
        };
        each().map(take).collect()
    }

    /// What `finish` makes of each job's place and outcome.
    pub(crate) fn run<T: Send>(
        &self,
        plan: &Plan,
        jobs: &[Job],
        finish: impl Fn(usize, Outcome) -> T + Sync,
    ) -> Result<Vec<T>, DeviceError> {
        let costs: Vec<usize> = jobs.iter().map(|job| self.system().network.cost(job.graph.size())).collect();
        let run = |batch: Range<usize>| {
            let outcomes = Reverse::run(
                &self.field,
                &self.replayer,
                &self.compute,
                plan,
                &jobs[batch.clone()],
                &self.stop,
            )?;
            Ok(batch.zip(outcomes).map(|(place, outcome)| finish(place, outcome)).collect::<Vec<_>>())
        };
        if self.compute.is_cpu() {
            let batches = split_by_cost(&costs, CPU_BUDGET, rayon::current_num_threads());
            let batches: Result<Vec<_>, _> = batches.into_par_iter().with_max_len(1).map(run).collect();
            return Ok(batches?.into_iter().flatten().collect());
        }
        self.gpu_budget.spend(&costs, run, || {
            self.replayer.forget();
            self.compute.device.memory_cleanup();
        })
    }
}
