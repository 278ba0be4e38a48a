//! Spherical Shell Diffusion with a network of your own, in plain burn tensors: it learns white phosphorus, a regular
//! tetrahedron. Run it with `cargo run --release --example own_network`.

use burn::tensor::activation::silu;
use burn::tensor::{Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use ssd_dynamics::{ConfigError, Integrator, Process, ProcessConfig, Scales, State};
use ssd_geometry::{Point, distance};
use ssd_kernels::{Matrix, Packing, centre, matrix, values};

const EDGE: f32 = 2.21;
const BATCH: usize = 32;
const HIDDEN: usize = 32;
const STEPS: usize = 2000;

/// Each pair pushes or pulls by an MLP of its distance and the time. The result is `[4·BATCH, 3]`.
fn displacement([first, second]: &[Matrix; 2], state: &State) -> Matrix {
    let x = state.x.clone().reshape([BATCH, 4, 3]);
    let offsets: Tensor<4> = x.clone().unsqueeze_dim(2) - x.unsqueeze_dim(1);
    let lengths = (offsets.clone().square().sum_dim(3) + 1e-6).sqrt();
    let times = state.t.clone().reshape([BATCH, 4, 1, 1]).expand(lengths.dims());
    let features = Tensor::cat(vec![lengths.clone() - 2.0, times.sqrt() * 3.0, lengths.ones_like()], 3)
        .reshape([16 * BATCH, 3]);
    let strengths = silu(features.matmul(first.clone())).matmul(second.clone()).reshape(lengths.dims());
    (offsets / lengths * strengths).sum_dim(2).reshape([4 * BATCH, 3])
}

/// The mean error of the samples' edges, after training.
fn learn_and_sample() -> Result<f32, ConfigError> {
    let (device, mut rng) = (Device::flex(), Pcg64Mcg::seed_from_u64(0));
    let corners = [[1., 1., 1.], [1., -1., -1.], [-1., 1., -1.], [-1., -1., 1.]];
    let tetrahedron = corners.map(|corner: Point| corner.map(|x| x * EDGE / 8f32.sqrt()));
    let process = Process::new(ProcessConfig::default(), Scales::uniform(1.35, EDGE))?;
    let packing = Packing::of_sizes([4; BATCH], &device);
    let points = |rows: Vec<Point>| matrix(rows.into_flattened(), 3, &device);
    let state =
        |x, t: Vec<f32>| State { x, t: matrix(t, 1, &device), pace: Matrix::ones([4 * BATCH, 1], &device) };

    let first = matrix((0..3 * HIDDEN).map(|_| rng.random_range(-1.0..1.0)).collect(), HIDDEN, &device);
    let mut weights = [first, Matrix::zeros([HIDDEN, 1], &device)];
    let mut momenta = weights.clone().map(|weight| weight.zeros_like());
    for step in 0..STEPS {
        let mut draw = |_| {
            let t = process.training_time(rng.random());
            process.noise(&mut rng, &tetrahedron, t)
        };
        let paths: Vec<_> = (0..BATCH).map(&mut draw).collect();
        let x = points(paths.iter().flat_map(|path| path.x_t.clone()).collect());
        let noisy = state(x, paths.iter().flat_map(|path| [path.t; 4]).collect());
        let target = points(paths.into_iter().flat_map(|path| path.reverse_velocity).collect());

        let tracked = weights.clone().map(|weight| weight.autodiff().require_grad());
        let velocity = process.velocity(&noisy, displacement(&tracked, &noisy), &packing);
        let gradients = (velocity - target).square().mean().backward();
        let rate = 0.02 * (1.0 - step as f32 / STEPS as f32);
        for ((weight, momentum), tracked) in weights.iter_mut().zip(&mut momenta).zip(tracked) {
            *momentum = momentum.clone() * 0.9 + tracked.grad(&gradients).expect("both are used");
            *weight = weight.clone() - momentum.clone().sign() * rate;
        }
    }

    let prior = centre(points(process.draw_prior(&mut rng, 4 * BATCH)), &packing);
    let field = |x, t| {
        let now = state(x, vec![t; 4 * BATCH]);
        process.velocity(&now, displacement(&weights, &now), &packing)
    };
    let samples = values(Integrator::Euler.integrate(prior, &process.grid(50), field, |_| unreachable!()));
    let edges = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
    let errors = samples
        .as_chunks::<3>()
        .0
        .chunks(4)
        .flat_map(|x| edges.map(|[i, j]| (distance(x[i], x[j]) - EDGE).abs()));
    Ok(errors.sum::<f32>() / (6 * BATCH) as f32)
}

fn main() -> Result<(), ConfigError> {
    println!("the samples' edges are off by {:.3} Å on average", learn_and_sample()?);
    Ok(())
}

#[test]
fn it_learns_the_tetrahedron() {
    let error = learn_and_sample().unwrap();
    assert!(error < 0.15, "{error}");
}
