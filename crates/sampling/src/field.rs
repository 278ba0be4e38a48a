//! One evaluation of the network, and the direction that it gives the coordinates. A GPU replays it as one graph.

use crate::SamplerConfig;
use ssd_dynamics::{State, cap_speed};
use ssd_kernels::{Matrix, blend, bundle, centre};
use ssd_models::{GraphBatch, Guess, Input, Prediction, System, Weights};

/// A model on a device.
pub(crate) struct Field {
    pub system: System,
    pub weights: Weights,
    pub config: SamplerConfig,
}

/// A batch in some state.
#[derive(Clone)]
pub(crate) struct Question {
    pub graphs: GraphBatch,
    pub embedding: Vec<Matrix>,
    /// `[A, 1]`.
    pub pace: Matrix,
    pub input: Input,
    /// Whether the direction of a diffusion includes GeoDiff's global branch.
    pub global: bool,
}

bundle!(Question { graphs, embedding, pace, input, global });

#[derive(Clone)]
pub(crate) struct Answer {
    /// `[A, 3]`, centred: the velocity on an SSD path, or a diffusion's estimate of the negative noise.
    pub direction: Matrix,
    pub prediction: Prediction,
    pub guess: Option<Guess>,
}

bundle!(Answer { direction, prediction, guess });

impl Field {
    pub fn answer(&self, Question { graphs, embedding, pace, input, global }: &Question) -> Answer {
        let (Self { system, weights, config }, packing) = (self, &graphs.packing);
        let prediction = system.network.predict(weights, graphs, embedding, input);
        let state = State { x: input.x.clone(), t: input.t.clone(), pace: pace.clone() };
        let direction = if system.follows_path() {
            // Filler atoms have no pace.
            let limit = pace.clone().clamp_min(1.0);
            let velocity = system.process.velocity(&state, prediction.whole_displacement(), packing);
            cap_speed(velocity / limit.clone(), config.max_speed) * limit
        } else {
            let capped = |vectors: &Matrix| cap_speed(vectors.clone(), config.max_force);
            let distant = prediction.distant.iter().filter(|_| *global).map(capped);
            distant.fold(capped(&prediction.displacement), |local, far| {
                blend(1.0, local, config.global_weight, far)
            })
        };
        Answer {
            direction: centre(direction, packing),
            guess: system.guess(&state, &prediction, packing),
            prediction,
        }
    }
}
