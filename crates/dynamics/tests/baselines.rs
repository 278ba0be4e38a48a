//! The baselines' schedules, samplers and flows against published values and closed forms.

use burn::tensor::Device;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use ssd_dynamics::*;
use ssd_kernels::{Matrix, matrix, values};

fn diffusion(schedule: Schedule, levels: usize, last_beta: f64) -> Diffusion {
    let config = DiffusionConfig { schedule, levels, last_beta, ..DiffusionConfig::default() };
    Diffusion::new(config, &Scales::uniform(2.0, 1.0)).unwrap()
}

#[track_caller]
fn assert_ratio(actual: f32, expected: f32, tolerance: f32) {
    assert!((actual / expected - 1.0).abs() < tolerance, "{actual}, not {expected}");
}

#[test]
fn the_schedules_have_their_published_ends() {
    let published = [
        (5000, 2e-3, 0.00225, 12.168),
        (1000, 9e-3, 0.00473, 9.517),
        (500, 2e-2, 0.00704, 12.402),
        (200, 5e-2, 0.01112, 12.817),
    ];
    for (levels, last_beta, first, last) in published {
        let sigmoid = diffusion(Schedule::Sigmoid, levels, last_beta);
        assert_ratio(sigmoid.level(0).noise, first, 2e-3);
        assert_ratio(sigmoid.level(levels - 1).noise, last, 1e-4);
        assert_ratio(sigmoid.level(levels - 1).signal, 1.0, 1e-6);
    }
    let (polynomial, cosine) =
        (diffusion(Schedule::Polynomial, 1000, 0.5), diffusion(Schedule::Cosine, 1000, 0.5));
    assert_ratio(polynomial.level(0).noise, 1e-5f32.sqrt(), 1e-4);
    assert_ratio(polynomial.level(500).signal, 0.75, 1e-4);
    assert_ratio(polynomial.level(1000).signal, 1e-5f32.sqrt(), 1e-3);
    let curve = |t: f32| ((t + 0.008) / 1.008 * std::f32::consts::FRAC_PI_2).cos();
    assert_ratio(cosine.level(499).signal, curve(0.5) / curve(0.0), 1e-5);
    assert_ratio(cosine.level(499).signal.hypot(cosine.level(499).noise), 1.0, 1e-6);
}

#[test]
fn any_number_of_steps_strides_the_whole_schedule() {
    let ten = diffusion(Schedule::Cosine, 10, 0.5);
    assert_eq!([1, 3, 10].map(|steps| ten.strided(steps)), [vec![9], vec![9, 6, 3], (0..10).rev().collect()]);
    assert_eq!(ten.strided(20)[..4], [9, 9, 8, 8]);
}

const DRAWS: usize = 6000;

/// The mean and deviation of what `step` makes of the prior, when it is given the exact score of N(1, 0.5²).
fn sampled(diffusion: &Diffusion, steps: usize, step: impl Fn(usize, Option<usize>) -> Step) -> [f32; 2] {
    let mut rng = Pcg64Mcg::seed_from_u64(0);
    let mut normals =
        |width| matrix(gaussian_points(&mut rng, DRAWS / 3, width).into_flattened(), 3, &Device::flex());
    let levels = diffusion.strided(steps);
    let mut x: Matrix = normals(diffusion.level(levels[0]).noise);
    for (index, &from) in levels.iter().enumerate() {
        let Level { signal, noise } = diffusion.level(from);
        let toward = (x.clone() - signal) * (-noise / (0.25 * signal * signal + noise * noise));
        x = step(from, levels.get(index + 1).copied()).apply(x, toward, || normals(1.0));
    }
    let moment = |power| values(x.clone()).iter().map(|x| x.powi(power)).sum::<f32>() / DRAWS as f32;
    [moment(1), (moment(2) - moment(1).powi(2)).sqrt()]
}

#[test]
fn each_sampler_recovers_a_gaussian_from_its_exact_score() {
    let (sigmoid, cosine, polynomial) = (
        diffusion(Schedule::Sigmoid, 5000, 2e-3),
        diffusion(Schedule::Cosine, 1000, 0.5),
        diffusion(Schedule::Polynomial, 1000, 0.5),
    );
    let mut cases =
        vec![(&sigmoid, Denoiser::Langevin, 0.0, 5000), (&sigmoid, Denoiser::Generalised, 1.0, 5000)];
    cases.push((&polynomial, Denoiser::DdpmNoisy, 0.0, 1001));
    for schedule in [&sigmoid, &cosine, &polynomial] {
        cases.extend(
            [(Denoiser::Ddpm, 0.0), (Denoiser::Ddim, 0.0), (Denoiser::Ddim, 0.5)]
                .map(|(rule, eta)| (schedule, rule, eta, 300)),
        );
    }
    for (diffusion, rule, eta, steps) in cases {
        let denoising = Denoising { rule, eta, langevin_step: 0.01 };
        let [mean, deviation] = sampled(diffusion, steps, |from, to| diffusion.step(from, to, denoising));
        // Langevin dynamics lag behind the falling noise, and end a little wide. Deterministic steps keep some of the
        // prior's mean of zero.
        let slack = if steps == 5000 { 0.1 } else { 0.04 };
        assert!(
            (mean - 1.0).abs() < 0.05 && (deviation / 0.5 - 1.0).abs() < slack,
            "{rule:?} {eta}: {mean}, {deviation}"
        );
    }
}

#[test]
fn holding_the_estimate_in_the_box_changes_only_what_lies_outside() {
    let (level, row) =
        (Level { signal: 0.6, noise: 0.8 }, |values: [f32; 2]| matrix(values.into(), 2, &Device::flex()));
    let held = values(level.within_box(row([0.1, 1.0]), row([0.2, 0.5])));
    assert!((held[0] - 0.2).abs() < 1e-6 && (held[1] + 0.5).abs() < 1e-6, "{held:?}");
}

#[test]
fn subgraph_noise_is_the_expectation_over_masks() {
    let diffusion = diffusion(Schedule::Sigmoid, 500, 2e-2);
    let kept = |level: usize| (1.0 + f64::from(diffusion.level(level).noise).powi(2)).recip();
    for level in [1, 25, 26, 260, 499] {
        // An atom that is in every mask follows the plain diffusion.
        assert_ratio(diffusion.subgraph_noise(level, 1.0)[1], diffusion.level(level).noise, 1e-4);
    }
    // Two finished blocks, and eleven levels of the third.
    let (first, second, third) = (kept(24), kept(49) / kept(24), kept(60) / kept(49));
    let shrink = |block: f64| (0.5 * block.sqrt() + 0.5).powi(2);
    let (signal, variance) =
        (shrink(first) * shrink(second), 0.25 * (shrink(second) * (1.0 - first) + 1.0 - second));
    let [outside, inside] = diffusion.subgraph_noise(60, 0.5);
    assert_ratio(outside, (variance / signal).sqrt() as f32, 1e-4);
    assert_ratio(inside, ((third * variance + 1.0 - third) / (third * signal)).sqrt() as f32, 1e-4);
    assert_ratio(diffusion.subgraph_noise(20, 0.5)[0], diffusion.level(2).noise, 1e-4);
}

#[test]
fn the_subgraph_step_is_the_posterior_of_its_own_variances() {
    let diffusion = diffusion(Schedule::Sigmoid, 500, 2e-2);
    for (from, to) in [(499, 498), (260, 255), (30, 27)] {
        let Step { keep, pull, noise } = diffusion.subgraph_step(from, Some(to));
        // For data at one point, the exact f is −x/√D, and the step must take a variance of D to (D − b)/(1 − b).
        let beta = 1.0 - keep.powi(-2);
        let now = (keep * beta / pull).powi(2);
        assert_ratio(
            (keep - pull / now.sqrt()).powi(2) * now + noise * noise,
            (now - beta) / (1.0 - beta),
            5e-3,
        );
    }
    assert_eq!(diffusion.subgraph_step(0, None).noise, 0.0);
}

#[test]
fn staggered_halves_take_turns_and_agree_at_the_ends_of_blocks() {
    for (t, expected, inside_moves) in [
        (0.35, [0.35, 0.35], true),
        (0.36, [0.35, 0.37], true),
        (0.39, [0.38, 0.4], false),
        (1.0, [1.0, 1.0], false),
    ] {
        assert!(staggered_times(t).iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{t}");
        assert_eq!(mask_moves(t), inside_moves);
    }
}

#[test]
fn the_categorical_flow_recovers_a_distribution_from_its_exact_posterior() {
    let (truth, mut rng) = ([0.6, 0.3, 0.1, 0.0], Pcg64Mcg::seed_from_u64(0));
    let noised = (0..DRAWS).filter(|_| noised_class(&mut rng, 2, 4, 0.4) == 2).count();
    assert_ratio(noised as f32 / DRAWS as f32, 0.7, 0.03);
    let mut shares = |noise: f32| {
        let mut shares = [0.0; 4];
        for _ in 0..DRAWS {
            let class = time_grid(100, 1.0).array_windows().fold(
                noised_class(&mut rng, 0, 4, 1.0),
                |class, &[t, next]| {
                    let joint: Vec<f32> = (0..4)
                        .map(|own| truth[usize::from(own)] * (t / 4.0 + (1.0 - t) * f32::from(own == class)))
                        .collect();
                    let posterior: Vec<f32> =
                        joint.iter().map(|part| part / joint.iter().sum::<f32>()).collect();
                    next_class(&mut rng, class, &posterior, [t, next], noise)
                },
            );
            shares[usize::from(class)] += 1.0 / DRAWS as f32;
        }
        shares
    };
    let (exact, noisy) = (shares(0.0), shares(1.0));
    assert!(exact.iter().zip(truth).all(|(a, b)| (a - b).abs() < 0.025), "{exact:?}");
    // SemlaFlow's rates with noise overshoot toward the likely classes.
    assert!(noisy[0] > 0.55 && noisy[0] > noisy[1] && noisy[1] > noisy[2] && noisy[3] < 0.02, "{noisy:?}");
}

#[test]
fn semlas_times_and_jitter_have_their_moments() {
    let config = ProcessConfig {
        times: Times::Semla,
        target: Target::Structure,
        jitter: 0.3,
        ..ProcessConfig::default()
    };
    let (process, mut rng) =
        (Process::new(config, Scales::uniform(2.0, 1.0)).unwrap(), Pcg64Mcg::seed_from_u64(0));
    let mean_time =
        (0..1000).map(|part| process.training_time((part as f32 + 0.5) / 1000.0)).sum::<f32>() / 1000.0;
    assert_ratio(mean_time, 1.0 / 3.0, 1e-3);
    assert!(process.grid(2).iter().zip([1.0, 0.1, 0.0]).all(|(a, b)| (a - b).abs() < 1e-6));

    let origin = vec![[0.0; 3]; DRAWS];
    let mut sample = process.interpolate(&origin, &origin, 0.25);
    process.add_jitter(&mut rng, &mut sample);
    let (x, velocity) = (sample.x_t.as_flattened(), sample.reverse_velocity.as_flattened());
    assert_ratio(x.iter().map(|x| x * x).sum::<f32>() / x.len() as f32, 0.09, 0.03);
    assert!(
        x.iter().zip(velocity).all(|(x, velocity)| (x + 0.25 * velocity).abs() < 1e-6),
        "it leads to the structure"
    );
}
