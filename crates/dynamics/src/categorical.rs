//! SemlaFlow's flow on one variable of C classes, from a uniform prior.

use rand::{Rng, RngExt};

/// The variable at time `t`: its `truth` with probability 1 − t, and otherwise any of the `classes`.
pub fn noised_class(rng: &mut impl Rng, truth: u8, classes: usize, t: f32) -> u8 {
    if rng.random::<f32>() < t { rng.random_range(0..classes as u8) } else { truth }
}

/// The variable at the time `next`, given its `class` at `t` and the predicted `chances` of its truth.
///
/// With `noise` η above 0 it keeps leaving and regaining likely classes, which lets early mistakes be mended.
pub fn next_class(rng: &mut impl Rng, class: u8, chances: &[f32], [t, next]: [f32; 2], noise: f32) -> u8 {
    let toward = (1.0 + 2.0 * noise * (chances.len() - 1) as f32 * (1.0 - t)) / t;
    let away = noise * chances[usize::from(class)];
    let others = (0..).zip(chances).filter(|&(other, _)| other != class);
    let mut jumps = others.map(|(other, chance)| (other, ((t - next) * (chance * toward + away)).min(1.0)));
    let mut left = rng.random::<f32>() * jumps.clone().map(|(_, jump)| jump).sum::<f32>().max(1.0);
    let landed = jumps.find(|&(_, jump)| {
        left -= jump;
        left < 0.0
    });
    landed.map_or(class, |(other, _)| other)
}
