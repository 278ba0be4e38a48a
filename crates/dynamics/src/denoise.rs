//! The samplers of a Gaussian diffusion. Each of their steps is linear in the state, the network's output and fresh noise.

use crate::{Diffusion, Level};
use serde::{Deserialize, Serialize};
use ssd_kernels::{Matrix, blend};

/// How a step removes noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Denoiser {
    /// A draw from the posterior, given the estimated structure. MCF, EDM and SubGDiff use it.
    Ddpm,
    /// The same with η times the noise: deterministic at η = 0, and `Ddpm` at η = 1.
    Ddim,
    /// Annealed Langevin dynamics, GeoDiff's default.
    Langevin,
    /// GeoDiff's DDPM: noise of variance β, and no regard for whether the schedule shrinks the structure.
    DdpmNoisy,
    /// GeoDiff's generalised sampler: the smaller of Langevin's step and a multiple of DDIM's.
    Generalised,
}

/// A [`Denoiser`] with its settings.
#[derive(Clone, Copy, Debug)]
pub struct Denoising {
    /// The rule.
    pub rule: Denoiser,
    /// η, the share of the posterior's noise that `Ddim` and `Generalised` add.
    pub eta: f32,
    /// A Langevin step is this times σ² times the score.
    pub langevin_step: f32,
}

/// x ← `keep`·x + `pull`·f + `noise`·ε, where f estimates the negative of the noise in x.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Step {
    pub keep: f32,
    pub pull: f32,
    pub noise: f32,
}

impl Step {
    /// The next state. `noise` gives a standard normal of x's shape, and is called only if it is needed.
    pub fn apply(self, x: Matrix, f: Matrix, noise: impl FnOnce() -> Matrix) -> Matrix {
        let mean = blend(self.keep, x, self.pull, f);
        if self.noise > 0.0 { blend(1.0, mean, self.noise, noise()) } else { mean }
    }
}

impl Level {
    /// `f`, changed so that the structure that it estimates from `x` lies within [−1, 1].
    pub fn within_box(self, x: Matrix, f: Matrix) -> Matrix {
        let shrunk = blend(1.0, x.clone(), self.noise, f).clamp(-self.signal, self.signal);
        blend(self.noise.recip(), shrunk, -self.noise.recip(), x)
    }
}

impl Diffusion {
    /// The step from the level `from` to any lower one, or to the clean structure.
    pub fn step(&self, from: usize, to: Option<usize>, denoising: Denoising) -> Step {
        let (now, then) = (self.kept(Some(from)), self.kept(to));
        let (beta, sigma) = (1.0 - now / then, (1.0 - now).sqrt() * self.stretch(Some(from)));
        let ddim = |eta: f64| {
            let fresh = eta * (beta * (1.0 - then) / (1.0 - now)).sqrt();
            let (growth, old) = ((then / now).sqrt(), (1.0 - then - fresh * fresh).max(0.0).sqrt());
            let unstretched = [growth / self.stretch(Some(from)), growth * (1.0 - now).sqrt() - old, fresh];
            unstretched.map(|factor| factor * self.stretch(to))
        };
        let (eta, size) = (f64::from(denoising.eta), f64::from(denoising.langevin_step));
        let langevin = [1.0, size * sigma, (2.0 * size).sqrt() * sigma];
        self.scaled(match denoising.rule {
            Denoiser::Ddpm => ddim(1.0),
            Denoiser::Ddim => ddim(eta),
            Denoiser::Langevin => langevin,
            Denoiser::DdpmNoisy => {
                let keep = (1.0 - beta).sqrt().recip();
                [keep, keep * beta / (1.0 - now).sqrt(), to.map_or(0.0, |_| beta.sqrt())]
            }
            Denoiser::Generalised => {
                let [_, pull, noise] = ddim(eta);
                [1.0, langevin[1].min(5.0 * pull), langevin[2].min(3.0 * noise)]
            }
        })
    }

    pub(crate) fn scaled(&self, [keep, pull, noise]: [f64; 3]) -> Step {
        let scale = self.config.scale;
        Step { keep: keep as f32, pull: pull as f32 * scale, noise: noise as f32 * scale }
    }
}
