//! Priors, paths, drifts and integrators against closed forms.

use burn::tensor::Device;
use rand::SeedableRng;
use rand_pcg::Pcg64Mcg;
use ssd_dynamics::*;
use ssd_geometry::{Point, RigidMotion, centre, centroid, distance, superposed_rmsd};
use ssd_kernels::{Matrix, Packing, matrix, values};

const ORIGIN: Point = [0.0; 3];

fn process(edit: impl FnOnce(&mut ProcessConfig)) -> Process {
    let mut config = ProcessConfig::default();
    edit(&mut config);
    Process::new(config, Scales { radius_by_size: [0.5, 0.5], ..Scales::uniform(2.0, 1.0) }).unwrap()
}

fn cloud(count: usize, seed: u64) -> Vec<Point> {
    let mut points = gaussian_points(&mut Pcg64Mcg::seed_from_u64(seed), count, 0.8);
    centre(&mut points);
    points
}

#[track_caller]
fn assert_near(actual: &[Point], expected: &[Point], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    assert!(
        actual.iter().zip(expected).all(|(&a, &b)| distance(a, b) < tolerance),
        "{actual:?} is not {expected:?}"
    );
}

#[test]
fn each_prior_has_its_mean_radius() {
    let matched_sigma = 2.0 * std::f32::consts::FRAC_PI_8.sqrt();
    let cases = [
        (Prior::Shell, Radius::Calibrated, Length::Calibrated, 2.0),
        (Prior::Shell, Radius::BySize, Length::Calibrated, 0.5 * 200.0),
        (Prior::Shell, Radius::Fixed(6.37), Length::Calibrated, 6.37),
        (Prior::Gaussian, Radius::Calibrated, Length::Calibrated, 2.0),
        (Prior::Gaussian, Radius::Calibrated, Length::Fixed(3.0), 3.0 * (8.0 / std::f32::consts::PI).sqrt()),
        (Prior::GaussianShell, Radius::Calibrated, Length::Calibrated, matched_sigma * 30f32.sqrt()),
    ];
    for (prior, radius, sigma, expected) in cases {
        let process = process(|config| (config.prior, config.radius, config.sigma) = (prior, radius, sigma));
        let z = process.draw_prior(&mut Pcg64Mcg::seed_from_u64(0), 40_000);
        let radii: Vec<f32> = z.iter().map(|&point| distance(point, ORIGIN) / expected).collect();
        assert!((radii.iter().sum::<f32>() / 40_000.0 - 1.0).abs() < 0.01, "{prior:?}");
        assert_eq!(radii.iter().all(|radius| (radius - 1.0).abs() < 1e-4), prior != Prior::Gaussian);
        assert!(distance(centroid(&z), ORIGIN) < 0.02 * expected);
    }
}

#[test]
fn alignment_and_assignment_shorten_the_way_and_keep_the_structure() {
    let mean_square = |assignment, align| {
        let process = process(|config| (config.assignment, config.align) = (assignment, align));
        let way = |seed| {
            let (x, z) = process.couple(&mut Pcg64Mcg::seed_from_u64(seed + 1000), &cloud(12, seed));
            assert!(superposed_rmsd(&x, &cloud(12, seed)) < 1e-4, "a proper rotation");
            x.iter().zip(&z).map(|(&x, &z)| distance(x, z).powi(2)).sum::<f32>()
        };
        (0..300).map(way).sum::<f32>() / (300.0 * 12.0)
    };
    let independent = mean_square(Assignment::Random, false);
    assert!((independent - (4.0 + 3.0 * 0.64 * 11.0 / 12.0)).abs() < 0.15, "{independent}");
    assert!(mean_square(Assignment::Random, true) < 0.8 * independent);
    assert!(mean_square(Assignment::Nearest, false) < 0.4 * independent);
}

#[test]
fn paths_follow_their_closed_forms() {
    // Two atoms on an axis, 3 and 1 from their points. L is 2 + 4.
    let on_axis = |half: f32| [[half, 0.0, 0.0], [-half, 0.0, 0.0]];
    let (x, z) = (on_axis(1.0), [[-2.0, 0.0, 0.0]; 2]);
    let cases = [
        (Path::Linear, 0.0, 1.0, 1.0),
        (Path::Linear, 0.25, 0.75, 1.0),
        (Path::Linear, 1.0, 0.0, 1.0),
        (Path::UnitSpeed, 0.1, 1.0, 0.0),
        (Path::UnitSpeed, 0.25, 0.75, 3.0),
        (Path::UnitSpeed, 0.6, 0.0, 0.0),
    ];
    for (path, t, half, speed) in cases {
        let sample = process(|config| config.path = path).interpolate(&x, &z, t);
        assert_near(&sample.x_t, &on_axis(half), 1e-6);
        assert_near(&sample.reverse_velocity, &on_axis(speed), 1e-6);
    }
}

#[test]
fn paths_end_on_the_prior_and_their_velocity_is_their_derivative() {
    for (seed, path) in (0..20).flat_map(|seed| [(seed, Path::Linear), (seed, Path::UnitSpeed)]) {
        let process = process(|config| config.path = path);
        let (x, z) = process.couple(&mut Pcg64Mcg::seed_from_u64(seed + 1000), &cloud(7, seed));
        let mut centred = z.clone();
        centre(&mut centred);
        assert_near(&process.interpolate(&x, &z, 1.0).x_t, &centred, 1e-5);
        // Summing the reverse velocity over the whole path leads back to the structure, kinks and all.
        for step in 0..4000 {
            let velocity = process.interpolate(&x, &z, (step as f32 + 0.5) / 4000.0).reverse_velocity;
            centred
                .as_flattened_mut()
                .iter_mut()
                .zip(velocity.as_flattened())
                .for_each(|(x, v)| *x += v / 4000.0);
        }
        assert_near(&centred, &x, 5e-3);
    }
}

fn velocity(process: &Process, x: &[Point], displacement: &[Point], t: f32) -> Vec<Point> {
    let device = Device::flex();
    let upload = |points: &[Point]| matrix(points.as_flattened().to_vec(), 3, &device);
    let pace = Matrix::full([x.len(), 1], process.pace(x.len()), &device);
    let state = State { x: upload(x), t: matrix(vec![t], 1, &device), pace };
    values(process.velocity(&state, upload(displacement), &Packing::of_sizes([x.len()], &device)))
        .as_chunks()
        .0
        .to_vec()
}

#[test]
fn each_drift_has_its_closed_form() {
    // Half an ångström apart, each atom is pulled in at 1 and pushed out at d_min − d = 0.5.
    let along = |value: f32| [[0.0, value, 0.0], [0.0, -value, 0.0]];
    let cases = [
        (true, false, DriftWeight::Constant, Path::Linear, -1.0 + 1.0 / 0.45),
        (false, true, DriftWeight::Constant, Path::Linear, 0.5 + 1.0 / 0.45),
        (true, true, DriftWeight::Fading, Path::Linear, 0.4 * -0.5 + 1.0 / 0.45),
        (false, false, DriftWeight::Fading, Path::Linear, 1.0 / 0.45),
        (true, true, DriftWeight::Constant, Path::UnitSpeed, 6.0 * (-0.5 + 1.0 / (6.0 * 0.4 + 0.15))),
    ];
    for (attraction, repulsion, weight, path, expected) in cases {
        let process = process(|c| {
            (c.attraction, c.repulsion, c.weight, c.path) = (attraction, repulsion, weight, path)
        });
        assert_near(&velocity(&process, &along(0.25), &along(1.0), 0.4), &along(expected), 1e-5);
        assert_near(&velocity(&process, &along(0.0), &along(0.0), 0.4), &along(0.0), 1e-9);
    }
}

#[test]
fn each_drift_is_equivariant_and_centred() {
    for (seed, (attraction, repulsion)) in
        (0..12).zip([(true, false), (false, true), (true, true)].into_iter().cycle())
    {
        let process = process(|config| (config.attraction, config.repulsion) = (attraction, repulsion));
        let (mut x, still) = (cloud(20, seed), [ORIGIN; 20]);
        let mut expected = velocity(&process, &x, &still, 0.7);
        assert!(
            distance(centroid(&expected), ORIGIN) < 1e-5
                && expected.iter().any(|&v| distance(v, ORIGIN) > 0.1)
        );
        let turn = RigidMotion::random_rotation(&mut Pcg64Mcg::seed_from_u64(seed));
        for points in [&mut x, &mut expected] {
            turn.rotate(points);
            points.reverse();
        }
        assert_near(&velocity(&process, &x, &still, 0.7), &expected, 1e-4);
    }
}

#[test]
fn the_speed_cap_keeps_directions() {
    let capped = cap_speed(matrix(vec![0.0, 30.0, 40.0, 1.0, 2.0, 2.0], 3, &Device::flex()), 5.0);
    assert_near(values(capped).as_chunks().0, &[[0.0, 3.0, 4.0], [1.0, 2.0, 2.0]], 1e-5);
}

#[test]
fn each_integrator_has_its_order() {
    // dx/dτ = 2τx has the solution x₀·exp(τ²).
    let error = |integrator: Integrator, steps| {
        let one = matrix(vec![1.0], 1, &Device::flex());
        let end = integrator.integrate(
            one.clone(),
            &time_grid(steps, 1.5),
            |x, t| x * (2.0 * (1.0 - t)),
            |_| one.zeros_like(),
        );
        (values(end)[0] - std::f32::consts::E).abs()
    };
    for (integrator, order) in
        [(Integrator::Euler, 1.0), (Integrator::Heun, 2.0), (Integrator::EulerMaruyama, 1.0)]
    {
        let measured = (error(integrator, 40) / error(integrator, 80)).log2();
        assert!((measured - order).abs() < 0.1, "{integrator:?} has order {measured}");
    }
}

#[test]
fn euler_maruyama_has_strong_order_one_on_an_ornstein_uhlenbeck_process() {
    // dx = −x dτ + dw from 1 ends at e⁻¹ + ∫ exp(τ − 1) dw.
    const FINE: usize = 1024;
    let (device, mut rng) = (Device::flex(), Pcg64Mcg::seed_from_u64(0));
    let mut kick =
        || matrix(gaussian_points(&mut rng, 300, (FINE as f32).sqrt().recip()).into_flattened(), 3, &device);
    let kicks: Vec<Matrix> = (0..FINE).map(|_| kick()).collect();
    let damped =
        kicks.iter().enumerate().map(|(k, kick)| kick.clone() * ((k as f32 + 0.5) / FINE as f32 - 1.0).exp());
    let exact = damped.reduce(Matrix::add).unwrap() + (-1f32).exp();
    let error = |steps: usize| {
        let noise =
            |step| kicks.chunks(FINE / steps).nth(step).unwrap().iter().cloned().reduce(Matrix::add).unwrap();
        let standard = |step| noise(step) * (steps as f32).sqrt();
        let end = Integrator::EulerMaruyama.integrate(
            exact.ones_like(),
            &time_grid(steps, 1.0),
            |x, _| -x,
            standard,
        );
        (end - exact.clone()).square().mean().sqrt().into_scalar::<f32>()
    };
    let measured = (error(8) / error(32)).log2() / 2.0;
    assert!((measured - 1.0).abs() < 0.1, "order {measured}");
}

#[test]
fn the_unit_speed_path_refuses_a_gaussian_prior() {
    let config = ProcessConfig { prior: Prior::Gaussian, path: Path::UnitSpeed, ..ProcessConfig::default() };
    assert!(config.validate().unwrap_err().to_string().contains("needs a shell prior"));
}
