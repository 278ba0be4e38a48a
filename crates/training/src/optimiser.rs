//! AdamW, Muon and the moving average, for one block of parameters.

use crate::blocks::Block;
use crate::{Config, OptimiserKind};
use ssd_kernels::{Matrix, Precision, blend, orthogonalise};

const ADAM_GUARD: f32 = 1e-8;
const MUON_MOMENTUM: f32 = 0.95;

/// All that training keeps for some parameters.
#[derive(Clone, Debug)]
pub(crate) struct Moments<T> {
    pub weights: T,
    /// The moving average of the weights, which is the model.
    pub average: T,
    /// The moving averages of the gradient and of its square. Muon leaves the second at zero.
    pub first: T,
    pub second: T,
}

impl<T> Moments<T> {
    pub fn parts(&self) -> [&T; 4] {
        [&self.weights, &self.average, &self.first, &self.second]
    }
}

impl Moments<Vec<Vec<f32>>> {
    /// The state before the first step from `weights`, which has the values of each slot.
    pub fn from_weights(weights: Vec<Vec<f32>>) -> Self {
        let zeros: Vec<_> = weights.iter().map(|values| vec![0.0; values.len()]).collect();
        Self { average: weights.clone(), weights, first: zeros.clone(), second: zeros }
    }
}

impl Moments<Matrix> {
    /// Takes the step that follows `done` steps. Every tensor is `[1, block.size]`.
    pub fn update(
        &mut self,
        gradient: Matrix,
        block: &Block,
        config: &Config,
        done: u64,
        precision: Precision,
    ) {
        let (direction, factor) = match block.hidden {
            Some(shape) if config.optimiser.kind == OptimiserKind::Muon => {
                self.muon(gradient, shape, precision)
            }
            _ => self.adam(gradient, config.optimiser.betas.map(|beta| beta as f32), done + 1),
        };
        let rate = config.rate_at(done) as f32;
        let decay = if block.hidden.is_some() { config.optimiser.weight_decay as f32 } else { 0.0 };
        self.weights =
            blend(1.0 - rate * decay, self.weights.clone(), -rate * factor * block.scale, direction);
        // Early on, the average spans the last twentieth of the run, so that a run stopped at any time is usable.
        let kept = config.optimiser.ema.min(done as f64 / (done as f64 + 20.0)) as f32;
        self.average = blend(kept, self.average.clone(), 1.0 - kept, self.weights.clone());
    }

    /// The direction, and its factor.
    fn adam(&mut self, gradient: Matrix, betas: [f32; 2], step: u64) -> (Matrix, f32) {
        let [first, second] = betas;
        self.first = blend(first, self.first.clone(), 1.0 - first, gradient.clone());
        self.second = blend(second, self.second.clone(), 1.0 - second, gradient.clone() * gradient);
        let [first, second] = betas.map(|beta| 1.0 - beta.powf(step as f32));
        (self.first.clone() / ((self.second.clone() / second).sqrt() + ADAM_GUARD), first.recip())
    }

    /// The direction, and the factor that gives its entries a root mean square of about 0.2, as AdamW's have.
    fn muon(&mut self, gradient: Matrix, [rows, columns]: [usize; 2], precision: Precision) -> (Matrix, f32) {
        self.first = blend(MUON_MOMENTUM, self.first.clone(), 1.0, gradient.clone());
        let ahead = blend(MUON_MOMENTUM, self.first.clone(), 1.0, gradient);
        let stack = ahead.reshape([-1, (rows * columns) as i64]);
        (
            orthogonalise(stack, [rows, columns], precision).reshape([1, -1]),
            0.2 * (rows.max(columns) as f32).sqrt(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use burn::tensor::Device;
    use ssd_kernels::{matrix, values};

    /// The weights and their average after two steps from ones, at a constant rate of 0.1.
    fn two_steps(kind: OptimiserKind, gradients: [[f32; 4]; 2]) -> [Vec<f32>; 2] {
        let mut config = Config::default();
        config.optimiser =
            crate::OptimiserConfig { kind, rate: 0.1, warmup: 0, weight_decay: 0.5, ..config.optimiser };
        let row = |values: [f32; 4]| matrix(values.into(), 4, &Device::flex());
        let (weights, zeros) = (row([1.0; 4]), row([0.0; 4]));
        let mut moments = Moments { average: weights.clone(), weights, first: zeros.clone(), second: zeros };
        let block = Block { slots: vec![0], hidden: Some([2, 2]), scale: 1.0, size: 4 };
        for (done, gradient) in gradients.into_iter().enumerate() {
            moments.update(row(gradient), &block, &config, done as u64, Precision::F32);
        }
        [moments.weights, moments.average].map(values)
    }

    #[test]
    fn adamw_follows_its_closed_form() {
        let [weights, average] =
            two_steps(OptimiserKind::AdamW, [[2.0, -3.0, 0.0, 1.0], [2.0, -3.0, 0.0, -1.0]]);
        // A steady gradient moves by the rate. One that flips leaves a first moment of −0.01/0.19.
        let (first, second) = ([0.85, 1.05, 0.95, 0.85], [-0.1, 0.1, 0.0, 0.1 / 19.0]);
        for index in 0..4 {
            let expected = 0.95 * first[index] + second[index];
            assert!((weights[index] - expected).abs() < 1e-5, "{weights:?}");
            assert!((average[index] - (first[index] + 20.0 * expected) / 21.0).abs() < 1e-5, "{average:?}");
        }
    }

    #[test]
    fn muon_moves_weak_and_strong_directions_alike() {
        let [weights, _] = two_steps(OptimiserKind::Muon, [[10.0, 0.0, 0.0, -0.5]; 2]);
        let full = 1.95 * 0.1 * 0.2 * 2f32.sqrt();
        let moved: Vec<f32> = weights.iter().map(|weight| (0.95 * 0.95 - weight) / full).collect();
        assert!((0.65..1.25).contains(&moved[0]) && (0.65..1.25).contains(&-moved[3]), "{moved:?}");
        assert!(moved[1].abs() + moved[2].abs() < 1e-4);
    }
}
