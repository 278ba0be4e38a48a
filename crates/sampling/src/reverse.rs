//! The one loop of sampling: a batch from the prior to its structures, under any process.

use crate::field::{Answer, Field, Question};
use crate::identity::{Identities, Known};
use crate::plan::{Plan, Stage};
use crate::seeded_rng;
use crate::streams::Streams;
use ssd_dynamics::{Denoiser, path_block, staggered_times};
use ssd_geometry::Point;
use ssd_kernels::{Compute, DeviceError, Matrix, Replayer, centre, try_values};
use ssd_models::{Classes, Graph, Identity, Input};

/// One sample to be made. In a batch, either all are `known` or none.
pub(crate) struct Job<'a> {
    pub graph: &'a Graph,
    pub stream: [u64; 3],
    /// Where it starts, if not at a draw from the prior.
    pub start: Option<Vec<Point>>,
    pub known: Option<&'a Known>,
}

impl<'a> Job<'a> {
    pub fn new(graph: &'a Graph, stream: [u64; 3]) -> Self {
        Self { graph, stream, start: None, known: None }
    }
}

/// One finished sample.
pub(crate) struct Outcome {
    /// In ångström, centred: the structure, after every earlier state if the plan is traced.
    pub frames: Vec<Vec<Point>>,
    /// `None` if the graph was given.
    pub classes: Option<Classes>,
}

impl Outcome {
    pub fn structure(&self) -> &[Point] {
        self.frames.last().expect("the structure is always kept")
    }
}

/// A batch on its way.
pub(crate) struct Reverse<'a> {
    field: &'a Field,
    replayer: &'a Replayer<Question, Answer>,
    question: Question,
    streams: Streams,
    /// SubGDiff's block, and its mask `[A, 1]` of ones and zeros.
    mask: Option<(usize, Matrix)>,
}

/// `[A, 1]`: the first value outside the `mask`, and the second inside it.
fn by_mask(mask: &Matrix, [outside, inside]: [f32; 2]) -> Matrix {
    mask.clone() * (inside - outside) + outside
}

impl<'a> Reverse<'a> {
    pub fn run(
        field: &'a Field,
        replayer: &'a Replayer<Question, Answer>,
        compute: &Compute,
        plan: &Plan,
        jobs: &[Job],
        stop: &dyn Fn() -> bool,
    ) -> Result<Vec<Outcome>, DeviceError> {
        let (system, first) = (&field.system, plan.stages[0]);
        let graphs = system.network.pack(&jobs.iter().map(|job| job.graph).collect::<Vec<_>>(), compute);
        let mut streams =
            Streams(jobs.iter().map(|job| (seeded_rng(&job.stream), job.graph.size())).collect());
        let start = if system.follows_path() {
            let draws = streams.0.iter_mut().zip(jobs).flat_map(|((rng, size), job)| {
                job.start.clone().unwrap_or_else(|| system.process.draw_prior(rng, *size))
            });
            centre(graphs.per_atom(draws), &graphs.packing)
        } else {
            streams.shifts(&graphs, system.diffusion.level(first.from).noise)
        };
        let paces =
            streams.0.iter().flat_map(|&(_, size)| std::iter::repeat_n([system.process.pace(size)], size));
        let (pace, embedding) = (graphs.per_atom(paces), system.network.embed(&field.weights, &graphs));
        let mut input = Input::new(start, pace.clone());
        let mut identities = Identities { field, graphs: &graphs, jobs, classes: Vec::new() };
        identities.start(&mut input, first, &mut streams);

        let question = Question { graphs: graphs.clone(), embedding, pace, input, global: true };
        let (mut batch, mut frames, mut last) =
            (Self { field, replayer, question, streams, mask: None }, Vec::new(), None);
        for &stage in &plan.stages {
            if stop() {
                return Err(DeviceError::Stopped);
            }
            frames.extend(plan.traced.then(|| batch.question.input.x.clone()));
            let (answer, x) =
                if system.follows_path() { batch.follow_path(stage) } else { batch.denoise(stage) };
            batch.question.input.x = if system.subgraphs { centre(x, &graphs.packing) } else { x };
            identities.advance(&mut batch.question.input, stage, &answer, &mut batch.streams)?;
            last = Some(answer);
        }
        let (input, last) = (batch.question.input, last.expect("a plan has stages"));
        frames.push(input.x.clone());
        let classes = if system.identity == Identity::Given {
            Vec::new()
        } else {
            identities.conclude(&input, &last)?
        };
        let sides = system.diffusion.extent().filter(|_| !system.follows_path());
        let frames = frames.into_iter().map(try_values).collect::<Result<_, _>>()?;
        Ok(outcomes(jobs, frames, sides.unwrap_or([1.0; 3]), classes))
    }

    fn ask(replayer: &Replayer<Question, Answer>, question: &mut Question, t: f32) -> Answer {
        question.input.t = Matrix::full([1, 1], t, &question.pace.device());
        replayer.call(question)
    }

    /// Takes the predicted mask, unless `block` already has one.
    fn mask_for(&mut self, block: usize, answer: &Answer) -> Option<Matrix> {
        if self.mask.as_ref().is_none_or(|(held, _)| *held != block) {
            self.mask = Some((block, answer.prediction.mask.clone()?.greater_elem(0.0).float()));
        }
        self.mask.as_ref().map(|(_, mask)| mask.clone())
    }

    /// One step on an SSD path: its answer, and the next coordinates.
    fn follow_path(&mut self, Stage { times: times @ [t, next], .. }: Stage) -> (Answer, Matrix) {
        let answer = Self::ask(self.replayer, &mut self.question, t);
        // With a mask, each atom moves for as long as its own time falls.
        let before = self.mask.as_ref().map(|(_, mask)| by_mask(mask, staggered_times(t)));
        let speeds = self.mask_for(path_block(next), &answer).map(|mask| {
            let after = by_mask(&mask, staggered_times(next));
            before.map_or_else(|| -after.clone() + t, |before| before - after.clone()) / (t - next)
        });
        let slope = |answer: &Answer| speeds.iter().cloned().fold(answer.direction.clone(), Matrix::mul);
        let at_end = |x| {
            let mut question = self.question.clone();
            question.input.x = x;
            slope(&Self::ask(self.replayer, &mut question, next))
        };
        let noise = || self.streams.shifts(&self.question.graphs, self.field.system.process.config().noise);
        let x = self.field.config.integrator.step(
            self.question.input.x.clone(),
            slope(&answer),
            times,
            at_end,
            noise,
        );
        (answer, x)
    }

    /// One step of a Gaussian diffusion: its answer, and the next coordinates.
    fn denoise(&mut self, Stage { times, from, to, .. }: Stage) -> (Answer, Matrix) {
        let Field { system, config, .. } = self.field;
        let (diffusion, x) = (&system.diffusion, self.question.input.x.clone());
        let (level, block) = (diffusion.level(from), diffusion.block_of(from));
        let needs_mask = system.subgraphs && self.mask.as_ref().is_none_or(|(held, _)| *held != block);
        self.question.global = level.noise < config.global_below * level.signal;
        self.question.input.local_only = system.has_global_branch() && !self.question.global && !needs_mask;
        let answer = Self::ask(self.replayer, &mut self.question, times[0]);
        let mask = self.mask_for(block, &answer);

        let (graphs, mut toward) = (&self.question.graphs, answer.direction.clone());
        if diffusion.extent().is_some() {
            toward = centre(level.within_box(x.clone(), toward), &graphs.packing);
        }
        let step = match config.denoiser {
            Denoiser::Ddpm if system.subgraphs => diffusion.subgraph_step(from, to),
            _ => diffusion.step(from, to, config.denoising()),
        };
        let moved = step.apply(x.clone(), toward, || self.streams.shifts(graphs, 1.0));
        (answer, mask.into_iter().fold(moved, |moved, mask| (moved - x.clone()) * mask + x.clone()))
    }
}

/// Divides the batch's `frames`, which are in units of `sides`, and its `classes` among the jobs.
fn outcomes(jobs: &[Job], frames: Vec<Vec<f32>>, sides: Point, classes: Vec<Classes>) -> Vec<Outcome> {
    let mut classes = classes.into_iter();
    let mut outcomes: Vec<_> =
        jobs.iter().map(|_| Outcome { frames: Vec::new(), classes: classes.next() }).collect();
    for frame in frames {
        let mut points =
            frame.as_chunks::<3>().0.iter().map(|point| [0, 1, 2].map(|axis| point[axis] * sides[axis]));
        for (outcome, job) in outcomes.iter_mut().zip(jobs) {
            outcome.frames.push(points.by_ref().take(job.graph.size()).collect());
        }
    }
    outcomes
}
