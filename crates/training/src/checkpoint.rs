//! All that a run needs to go on. Batches follow from the seed and the step, so no generator is stored.

use crate::optimiser::Moments;
use crate::{Config, Error};
use serde::{Deserialize, Serialize};
use ssd_sampling::store::Format;
use ssd_sampling::{Description, Model};
use std::path::Path;

const FORMAT: Format = Format { kind: "checkpoint", version: 2 };
const PREFIXES: [&str; 4] = ["weights.", "average.", "first_moment.", "second_moment."];

pub(crate) struct Checkpoint {
    pub config: Config,
    pub description: Description,
    pub done: u64,
    /// The values of each slot.
    pub moments: Moments<Vec<Vec<f32>>>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    preset: String,
    config: Config,
    description: Description,
    done: u64,
}

impl Checkpoint {
    pub fn fresh(Model { description, weights }: Model, config: Config) -> Self {
        Self { config, description, done: 0, moments: Moments::from_weights(weights) }
    }

    /// The checkpoint, and the name of the preset that its run began from.
    pub fn load(path: &Path) -> Result<(Self, String), Error> {
        let (Header { preset, config, mut description, done }, stored) = FORMAT.read(path)?;
        let [weights, average, first, second] = stored.read_tensors(&mut description, PREFIXES)?;
        let moments = Moments { weights, average, first, second };
        Ok((Self { config, description, done, moments }, preset))
    }

    /// Refuses to replace a good checkpoint with one that is not finite.
    pub fn save(&self, path: &Path, preset: &str) -> Result<(), Error> {
        let sets: Vec<_> = PREFIXES.into_iter().zip(self.moments.parts().map(Vec::as_slice)).collect();
        if !sets.iter().flat_map(|(_, set)| *set).flatten().all(|value| value.is_finite()) {
            return Err(Error::Diverged(self.done));
        }
        let (config, description) = (self.config.clone(), self.description.clone());
        let header = Header { preset: preset.into(), config, description, done: self.done };
        Ok(FORMAT.write(path, &header, &self.description, &sets)?)
    }

    pub fn into_model(self) -> Model {
        Model { description: self.description, weights: self.moments.average }
    }
}
