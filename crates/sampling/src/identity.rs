//! The elements and bonds of a batch on their way from the prior, in the systems that make them.

use crate::field::{Answer, Field};
use crate::plan::Stage;
use crate::reverse::Job;
use crate::streams::Streams;
use ssd_dynamics::next_class;
use ssd_kernels::{DeviceError, Matrix, blend, try_values};
use ssd_models::{BOND_CLASSES, CHARGE_CLASSES, Classes, GraphBatch, Identity, Input};

/// What is known of a molecule that is being repaired. It is held at that, while the rest is sampled.
#[derive(Clone, Debug)]
pub(crate) struct Known {
    pub classes: Classes,
    pub has_bonds: bool,
}

pub(crate) struct Identities<'a> {
    pub field: &'a Field,
    pub graphs: &'a GraphBatch,
    pub jobs: &'a [Job<'a>],
    /// A flow's current classes.
    pub classes: Vec<Classes>,
}

/// The place of the largest value in each row of `matrix`, among its first `columns`.
fn likeliest(matrix: &Matrix, columns: usize) -> Result<Vec<u8>, DeviceError> {
    let place = |row: &[f32]| (0..columns).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0) as u8;
    Ok(try_values(matrix.clone())?.chunks_exact(matrix.dims()[1]).map(place).collect())
}

impl Identities<'_> {
    fn elements(&self) -> usize {
        self.field.system.elements.len()
    }

    /// Gives `input` its state at the first stage.
    pub fn start(&mut self, input: &mut Input, first: Stage, streams: &mut Streams) {
        match self.field.system.identity {
            Identity::Given => {}
            Identity::Diffused => {
                let noise = self.field.system.diffusion.level(first.from).noise;
                let prior = || streams.normals(self.graphs, self.elements() + 1, noise);
                input.atoms = Some(self.known_channels(first.from, prior));
            }
            Identity::Flowed => {
                let prior = streams
                    .0
                    .iter_mut()
                    .map(|(rng, size)| Classes::blank(*size).noised(rng, self.elements(), [1.0; 2]));
                self.classes = prior.collect();
                self.show_classes(input);
            }
        }
    }

    /// EDM's channels at `level`: `noise`, plus the signal of known elements.
    fn known_channels(&self, level: usize, noise: impl FnOnce() -> Matrix) -> Matrix {
        let (system, noise) = (&self.field.system, noise());
        let known = self
            .jobs
            .iter()
            .flat_map(|job| job.known)
            .flat_map(|known| known.classes.channels(&system.elements));
        blend(
            system.diffusion.level(level).signal,
            self.graphs.filled(known.collect(), noise.dims()),
            1.0,
            noise,
        )
    }

    fn show_classes(&mut self, input: &mut Input) {
        for (classes, known) in self.classes.iter_mut().zip(self.jobs.iter().flat_map(|job| job.known)) {
            classes.elements.clone_from(&known.classes.elements);
            if known.has_bonds {
                classes.bonds.clone_from(&known.classes.bonds);
            }
        }
        let one_hot = |of: fn(&Classes) -> &[u8], shape| {
            self.graphs.one_hot(self.classes.iter().flat_map(of).map(|&class| (class, 1.0)), shape)
        };
        input.atoms = Some(one_hot(|each| &each.elements, [self.graphs.packing.atoms(), self.elements()]));
        input.bonds = Some(one_hot(|each| &each.bonds, [self.graphs.packing.pairs(), BOND_CLASSES]));
    }

    /// Takes `input` through `stage`, which had this `answer`.
    pub fn advance(
        &mut self,
        input: &mut Input,
        stage: Stage,
        answer: &Answer,
        streams: &mut Streams,
    ) -> Result<(), DeviceError> {
        let Field { system, config, .. } = self.field;
        if let Some(guess) = &answer.guess {
            let (elements, bonds) = (try_values(guess.elements.clone())?, try_values(guess.bonds.clone())?);
            let (mut elements, mut bonds) =
                (elements.chunks_exact(self.elements()), bonds.chunks(BOND_CLASSES));
            for (classes, (rng, _)) in self.classes.iter_mut().zip(&mut streams.0) {
                let variables = classes
                    .elements
                    .iter_mut()
                    .zip(&mut elements)
                    .chain(classes.bonds.iter_mut().zip(&mut bonds));
                variables.for_each(|(class, chances)| {
                    *class = next_class(rng, *class, chances, stage.class_times, config.class_noise)
                });
            }
            self.show_classes(input);
            input.previous = Some(guess.clone());
        } else if let (Some(channels), Some(toward)) = (input.atoms.take(), answer.prediction.atoms.clone()) {
            let mut noise = |width| streams.normals(self.graphs, self.elements() + 1, width);
            input.atoms = Some(match stage.to.filter(|_| self.jobs[0].known.is_some()) {
                Some(level) => self.known_channels(level, || noise(system.diffusion.level(level).noise)),
                None => system.diffusion.step(stage.from, stage.to, config.denoising()).apply(
                    channels,
                    toward,
                    || noise(1.0),
                ),
            });
        }
        Ok(())
    }

    /// Each molecule's classes, from the final `input` and the last `answer`. A flow's are its last prediction.
    pub fn conclude(self, input: &Input, answer: &Answer) -> Result<Vec<Classes>, DeviceError> {
        let mut all: Vec<_> = self.jobs.iter().map(|job| Classes::blank(job.graph.size())).collect();
        let mut fill = |of: fn(&mut Classes) -> &mut [u8], scores: &Option<Matrix>, columns| {
            let found = scores.as_ref().map_or(Ok(Vec::new()), |scores| likeliest(scores, columns))?;
            all.iter_mut().flat_map(of).zip(found).for_each(|(class, found)| *class = found);
            Ok(())
        };
        let elements = if answer.guess.is_some() { &answer.prediction.atoms } else { &input.atoms };
        fill(|each| &mut each.elements, elements, self.elements())?;
        fill(|each| &mut each.charges, &answer.prediction.charges, CHARGE_CLASSES)?;
        fill(|each| &mut each.bonds, &answer.prediction.bonds, BOND_CLASSES)?;
        Ok(all)
    }
}
