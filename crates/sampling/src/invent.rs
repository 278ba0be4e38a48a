//! Whole new molecules: their sizes, elements, bonds and coordinates.

use crate::reverse::{Job, Outcome};
use crate::{Error, Sampler, seeded_rng};
use rand::distr::{Distribution, weighted::WeightedIndex};
use ssd_chemistry::Structure;
use ssd_geometry::Point;
use ssd_models::{Graph, Identity, MAX_ATOMS};
use std::collections::HashMap;
use std::ops::Range;

impl Sampler {
    /// What `finish` makes of each of these `numbers` in the model's endless series of unchecked molecules.
    ///
    /// Each has so many `atoms`, hydrogens included, or as many as a random training molecule. `finish` also gets
    /// its states from the prior on.
    pub fn invent<T: Send>(
        &self,
        numbers: Range<usize>,
        atoms: Option<usize>,
        seed: u64,
        finish: impl Fn(Structure, &[Vec<Point>]) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        let description = self.description();
        if !description.makes_molecules() {
            return Err(Error::MakesConformers);
        } else if let Some(count) = atoms.filter(|count| !(1..=MAX_ATOMS).contains(count)) {
            return Err(Error::Size(count));
        }
        let prior = WeightedIndex::new(description.atom_counts.iter().take(MAX_ATOMS).copied());
        let size = |number: usize| match (atoms, &prior) {
            (Some(count), _) => Ok(count),
            (None, Ok(prior)) => Ok(1 + prior.sample(&mut seeded_rng(&[seed, number as u64]))),
            (None, Err(_)) => Err(Error::Size(0)),
        };
        let sizes: Vec<usize> = numbers.clone().map(size).collect::<Result<_, _>>()?;
        let mut graphs = HashMap::new();
        sizes.iter().for_each(|&size| _ = graphs.entry(size).or_insert_with(|| Graph::blank(size)));
        let jobs: Vec<_> = numbers
            .clone()
            .zip(&sizes)
            .map(|(number, size)| Job::new(&graphs[size], [seed, 0, number as u64]))
            .collect();
        Ok(self.run(&self.whole().traced(), &jobs, |index, outcome| {
            let title = format!("sample-{}", numbers.start + index + 1);
            finish(Structure { title, ..self.structure_of(&outcome) }, &outcome.frames)
        })?)
    }

    pub(crate) fn structure_of(&self, outcome: &Outcome) -> Structure {
        let (system, classes) =
            (self.system(), outcome.classes.as_ref().expect("the system makes molecules"));
        Structure {
            molecule: classes.to_molecule(&system.elements),
            positions: outcome.structure().into(),
            has_bonds: system.identity == Identity::Flowed,
            ..Structure::default()
        }
    }
}
