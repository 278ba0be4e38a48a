//! Preconditioned L-BFGS with a backtracking line search.

use std::collections::VecDeque;

use fearless_simd::{Level, dispatch};

use super::lanes::*;

/// A function of positions, which come in whole groups of sixteen.
pub(super) trait Objective {
    /// Returns the value and sets `gradient`. Infinity forbids a place.
    fn evaluate(&mut self, points: &[Quad], gradient: &mut [Quad]) -> f64;

    /// Fits the preconditioner to `points`, where the largest force on an atom is `force`.
    fn adapt(&mut self, _points: &[Quad], _force: f32) {}

    /// Multiplies by an estimate of the inverse Hessian.
    fn precondition(&self, vector: &mut [Quad]);
}

/// One earlier step, the change of gradient over it, and their dot product.
struct Memory {
    step: Vec<Quad>,
    change: Vec<Quad>,
    curvature: f32,
}

/// The furthest that an atom moves in one step, or before the preconditioner is refitted, in ångströms.
const STRIDE: f32 = 0.5;
const MEMORIES: usize = 6;
const BACKTRACKS: usize = 12;

/// Moves `points` downhill. Returns the number of steps, and whether every force fell below `tolerance`.
pub(super) fn minimise(
    objective: &mut impl Objective,
    points: &mut Vec<Quad>,
    tolerance: f32,
    most_steps: usize,
) -> (usize, bool) {
    let level = Level::new();
    let size = points.len();
    let zeros = || vec![[0.0; 4]; size];
    let (mut gradient, mut direction, mut trial, mut trial_gradient) = (zeros(), zeros(), zeros(), zeros());
    let mut memories: VecDeque<Memory> = VecDeque::with_capacity(MEMORIES);
    let mut energy = objective.evaluate(points, &mut gradient);
    // How far atoms have moved since the preconditioner was fitted, and the force then.
    let (mut travel, mut fitted_force) = (f32::INFINITY, 0.0);
    for steps in 0..=most_steps {
        let force = longest(&gradient);
        if !energy.is_finite() || force <= tolerance || steps == most_steps {
            return (steps, energy.is_finite() && force <= tolerance);
        }
        if travel > STRIDE || force < 0.2 * fitted_force {
            objective.adapt(points, force);
            (travel, fitted_force) = (0.0, force);
        }
        direction.copy_from_slice(&gradient);
        let mut weights = [0.0; MEMORIES];
        for (memory, weight) in memories.iter().zip(&mut weights).rev() {
            *weight = dot(level, &memory.step, &direction) / memory.curvature;
            add(level, &mut direction, &memory.change, -*weight);
        }
        objective.precondition(&mut direction);
        for (memory, weight) in memories.iter().zip(weights) {
            let correction = weight - dot(level, &memory.change, &direction) / memory.curvature;
            add(level, &mut direction, &memory.step, correction);
        }

        let (slope, reach) = (f64::from(dot(level, &direction, &gradient)), longest(&direction));
        // Near a minimum, the fall in energy is lost in single-precision rounding.
        let noise = 1e-6 * size as f64 + 2e-7 * energy.abs();
        let mut length = f64::from((STRIDE / reach).min(1.0));
        let accepted = (0..BACKTRACKS).take_while(|_| slope > 0.0 && reach.is_finite()).find_map(|_| {
            trial.copy_from_slice(points);
            add(level, &mut trial, &direction, -length as f32);
            let reached = objective.evaluate(&trial, &mut trial_gradient);
            if reached <= energy - 1e-4 * length * slope + noise {
                return Some(reached);
            }
            let parabola = 0.5 * length * slope / (reached - energy + length * slope);
            length *= if reached.is_finite() { parabola.clamp(0.1, 0.5) } else { 0.3 };
            None
        });
        let Some(reached) = accepted else {
            if memories.is_empty() && travel == 0.0 {
                return (steps, false);
            }
            memories.clear();
            travel = f32::INFINITY;
            continue;
        };

        let recycled = if memories.len() == MEMORIES { memories.pop_front() } else { None };
        let mut memory =
            recycled.unwrap_or_else(|| Memory { step: zeros(), change: zeros(), curvature: 0.0 });
        memory.step.copy_from_slice(&trial);
        add(level, &mut memory.step, points, -1.0);
        memory.change.copy_from_slice(&trial_gradient);
        add(level, &mut memory.change, &gradient, -1.0);
        memory.curvature = dot(level, &memory.step, &memory.change);
        if memory.curvature > 1e-12 {
            memories.push_back(memory);
        }
        std::mem::swap(points, &mut trial);
        std::mem::swap(&mut gradient, &mut trial_gradient);
        energy = reached;
        travel += length as f32 * reach;
    }
    (most_steps, false)
}

fn longest(vectors: &[Quad]) -> f32 {
    vectors.iter().map(|[x, y, z, w]| (x * x + y * y) + (z * z + w * w)).fold(0.0, f32::max).sqrt()
}

fn dot(level: Level, a: &[Quad], b: &[Quad]) -> f32 {
    dispatch!(level, simd => {
        let mut sum = Lanes::splat(simd, 0.0);
        let [a, b] = [a, b].map(|quads| quads.as_flattened().as_chunks::<LANES>().0);
        for (a, b) in a.iter().zip(b) {
            sum += Lanes::from_slice(simd, a) * Lanes::from_slice(simd, b);
        }
        sum.reduce_sum()
    })
}

fn add(level: Level, sum: &mut [Quad], vector: &[Quad], factor: f32) {
    dispatch!(level, simd => {
        let sums = sum.as_flattened_mut().as_chunks_mut::<LANES>().0;
        for (a, b) in sums.iter_mut().zip(vector.as_flattened().as_chunks::<LANES>().0) {
            Lanes::from_slice(simd, b).mul_add(factor, Lanes::from_slice(simd, a)).store_slice(a);
        }
    })
}
