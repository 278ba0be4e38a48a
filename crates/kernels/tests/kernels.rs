//! Every fused operation and its gradients, on every device of this build, against its plain definition.

use burn::tensor::Device;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use ssd_kernels::*;

fn devices() -> Vec<Device> {
    Compute::all(Precision::F32).into_iter().map(|compute| compute.device).collect()
}

/// Otherwise a missing driver would leave the GPU kernels untested, and every test green.
#[test]
fn wgpu_opens_if_it_is_built_in() {
    assert_eq!(Compute::open(DeviceChoice::Wgpu, Precision::F32).is_ok(), cfg!(feature = "wgpu"));
}

/// Sizes on both sides of each vector boundary.
const SIZES: [usize; 6] = [5, 1, 17, 2, 16, 35];
const A: usize = 76;
const E: usize = 1800;
const T: usize = (A + E) / 2;

fn packing(device: &Device) -> Packing {
    let mut plan = PackingPlan::default();
    for size in SIZES {
        // Two centres that share corners. The second is one of its own.
        let centres = [(0, [4, 1, 2, 3]), (3, [3, 0, 4, 2])];
        plan.push(size, centres.into_iter().filter(|_| size >= 5));
    }
    plan.upload(device)
}

fn random([rows, columns]: [usize; 2], seed: usize, device: &Device) -> Matrix {
    let mut rng = Pcg64Mcg::seed_from_u64(seed as u64);
    matrix((0..rows * columns).map(|_| rng.random_range(-2.0..2.0)).collect(), columns, device)
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    let scale = expected.iter().fold(0.0, |most: f32, value| most.max(value.abs()));
    assert!(scale > 0.0, "{what} is all zeros");
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance * scale, "{what}[{index}]: {actual}, not {expected}");
    }
}

/// The result, the result outside autodiff, and each input's gradient under a random loss.
fn outcomes<const N: usize>(
    shapes: [[usize; 2]; N],
    device: &Device,
    op: &impl Fn([Matrix; N], &Packing) -> Matrix,
) -> Vec<Vec<f32>> {
    let plain: [Matrix; N] = std::array::from_fn(|input| random(shapes[input], input, device));
    let inputs = plain.clone().map(|input| input.autodiff().require_grad());
    let output = op(inputs.clone(), &packing(device));
    let gradients = (output.clone() * random(output.dims(), N, device)).sum().backward();
    let gradients = inputs.iter().filter_map(|input| input.grad(&gradients));
    [output, op(plain, &packing(device))].into_iter().chain(gradients).map(values).collect()
}

#[track_caller]
fn check<const N: usize>(
    shapes: [[usize; 2]; N],
    tolerance: f32,
    fused: impl Fn([Matrix; N], &Packing) -> Matrix,
    definition: impl Fn([Matrix; N], &Packing) -> Matrix,
) {
    let expected = outcomes(shapes, &Device::flex(), &definition);
    assert_eq!(expected.len(), N + 2);
    for compute in Compute::all(Precision::F32) {
        let (device, tolerance) = (&compute.device, tolerance.max(10.0 * compute.rounding()));
        let actual = outcomes(shapes, device, &fused);
        assert_eq!(actual.len(), N + 2);
        for (index, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
            assert_close(actual, expected, tolerance, &format!("{shapes:?} on {device:?}, outcome {index}"));
        }
    }
}

/// Checks an operation that has the same signature as its definition.
macro_rules! check_op {
    ($name:ident($($input:ident: $shape:expr),*)) => {
        check([$($shape),*], 5e-5, |[$($input),*], p| $name($($input),*, p), |[$($input),*], p| reference::$name($($input),*, p))
    };
}

#[test]
fn linear_matches_its_definition_for_awkward_shapes() {
    let shapes =
        [[1, 1, 1], [7, 1, 128], [13, 128, 1], [20, 33, 8], [101, 32, 50], [431, 45, 96], [12, 401, 70]];
    for ([m, k, n], (precision, tolerance)) in shapes
        .into_iter()
        .flat_map(|shape| [(shape, (Precision::F32, 2e-5)), (shape, (Precision::Bf16, 4e-2))])
    {
        let layer = |weight, bias, activation| Linear {
            weight,
            bias,
            activation,
            precision,
            cache: Some(WeightCache::default()),
        };
        check(
            [[m, k], [k, n], [1, n], [m, n]],
            tolerance,
            |[x, w, b, r], _| layer(w, Some(b), Activation::Silu).apply(x, Some(r)),
            |[x, w, b, r], _| reference::linear(layer(w, Some(b), Activation::Silu), x, Some(r)),
        );
        check(
            [[m, k], [k, n], [m, n]],
            tolerance,
            |[x, w, r], _| Linear { cache: None, ..layer(w, None, Activation::Identity) }.apply(x, Some(r)),
            |[x, w, r], _| reference::linear(layer(w, None, Activation::Identity), x, Some(r)),
        );
    }
}

#[test]
fn row_operations_match_their_definitions() {
    check(
        [[9, 5]; 2],
        1e-6,
        |[x, y], _| blend(1.0, x, -0.3, y),
        |[x, y], _| reference::blend(1.0, x, -0.3, y),
    );
    let shapes = [[11, 96], [1, 96], [1, 96]];
    check(shapes, 1e-5, |[x, g, b], _| layer_norm(x, g, b), |[x, g, b], _| reference::layer_norm(x, g, b));
}

#[test]
fn point_operations_match_their_definitions() {
    check_op!(centre(points: [A, 3]));
    check_op!(radial_basis(points: [A, 3]));
    check_op!(squared_distances(points: [A, 3]));
    check_op!(steer(points: [A, 3], strengths: [E, 1]));
    check_op!(symmetrise(pairs: [E, 5]));
    check_op!(handedness(points: [A, 3]));
    check_op!(push_centres(points: [A, 3], amounts: [A, 1]));
}

#[test]
fn pair_operations_match_their_definitions() {
    for (w, p) in [(32, 32), (160, 64)] {
        check(
            [[E, p], [T, p], [A, 2 * p]],
            5e-5,
            |[o, u, e], p| pair_features(Some(o), u, e, p),
            |[o, u, e], p| reference::pair_features(Some(o), u, e, p),
        );
        check(
            [[T, p], [A, 2 * p]],
            5e-5,
            |[u, e], p| pair_features(None, u, e, p),
            |[u, e], p| reference::pair_features(None, u, e, p),
        );
        check_op!(gated_sum(messages: [E, w], weight: [1, w], bias: [1, 1]));
        check_op!(pair_attention(qkv: [A, 3 * w], pairs: [E, p], bias_weight: [p, HEADS]));
        check_op!(move_along_pairs(points: [A, 3], pairs: [E, p], ends: [A, 2 * p], weight: [1, p]));
    }
}

#[test]
fn the_pair_mlp_matches_its_parts() {
    for (readout, w) in [(Readout::GatedSum, 96), (Readout::Scalars, 32)] {
        let mlp = |[ends, squares, w1, b1, w2, b2, weight, bias]: [Matrix; 8]| {
            let (precision, cache) = (Precision::F32, WeightCache::default());
            (
                PairMlp { ends, squares, first: [w1, b1], second: [w2 * 0.1, b2], precision, cache },
                [weight * 0.1, bias],
            )
        };
        check(
            [[A, 2 * w], [T, 2], [2, w], [1, w], [w, w], [1, w], [1, w], [1, 1]],
            5e-5,
            |inputs, packing| {
                let (mlp, head) = mlp(inputs);
                mlp.read(readout, head, packing)
            },
            |inputs, packing| {
                let (mlp, head) = mlp(inputs);
                mlp.read_in_parts(readout, head, packing)
            },
        );
    }
}

#[test]
fn activations_match_their_definitions() {
    for activation in [Activation::Silu, Activation::Relu, Activation::Gelu, Activation::Softplus] {
        check(
            [[13, 37]],
            1e-5,
            |[x], _| activate(x * 4.0, activation),
            |[x], _| reference::activate(x * 4.0, activation),
        );
    }
    let gelu = activate(matrix(vec![1.0, -2.0], 2, &Device::flex()), Activation::Gelu);
    assert_close(&values(gelu), &[0.841_192, -0.045_402], 1e-5, "GELU");
}

#[test]
fn vector_operations_match_their_definitions() {
    for (w, c) in [(32, 32), (192, 64)] {
        for rescale in [false, true] {
            check(
                [[3 * A, c], [1, c]],
                5e-5,
                |[v, g], p| vector_norm(v, g, rescale, p),
                |[v, g], p| reference::vector_norm(v, g, rescale, p),
            );
        }
        check([[3 * A, c]], 5e-5, |[v], _| channel_lengths(v), |[v], _| reference::channel_lengths(v));
        check_op!(channel_products(vectors: [3 * A, c]));
        check_op!(partner_weights(logits: [E, c]));
        check_op!(average_values(weights: [E, c], values: [A, w]));
        check_op!(average_directions(weights: [E, c], vectors: [3 * A, c]));
    }
}

#[test]
fn edge_operations_match_their_definitions() {
    // An odd count, to which a GPU adds one blank edge. The CPU is given the same rows by a slice.
    const M: usize = 31;
    let ends: Vec<[i32; 2]> = (0..M as i32).map(|edge| [edge % 7, 7 + edge * 5 % 11]).collect();
    let edges = |packing: &Packing| {
        let compute =
            Compute::all(Precision::F32).into_iter().find(|compute| compute.device == packing.device());
        Edges::new(&ends, 20, &compute.unwrap())
    };
    let rows = |values: Matrix, edges: &Edges| values.narrow(0, 0, edges.count());
    macro_rules! check_edges {
        ($shapes:expr, |$inputs:pat_param, $edges:ident, $constant:ident| $name:ident($($argument:expr),*), $kept:expr) => {{
            macro_rules! with {
                ($function:path) => {
                    |$inputs, packing: &Packing| {
                        let $edges = &edges(packing);
                        let $constant = |shape| random(shape, 9, &packing.device());
                        $function($($argument),*, $edges).narrow(0, 0, $kept)
                    }
                };
            }
            check($shapes, 5e-5, with!($name), with!(reference::$name))
        }};
    }
    let (codes, atoms) = ([M + 1, 64], [20, 64]);
    check_edges!([codes, atoms], |[w, h], e, c| convolve(rows(w, e), h, rows(c([M + 1, 1]), e)), 20);
    check_edges!([codes, atoms], |[w, h], e, _c| rectified_sum(rows(w, e), h), 20);
    check_edges!([atoms], |[h], e, _c| edge_products(h), M);
    check_edges!([[M + 1, 1]], |[s], e, c| along_edges(rows(s, e), c([20, 3])), 20);
    for device in devices() {
        let (points, edges) = (random([20, 3], 0, &device), edges(&packing(&device)));
        let expected = values(reference::edge_lengths(points.clone(), &edges));
        assert_close(&values(edge_lengths(points, &edges)), &expected, 1e-3, "lengths");
    }
}

#[test]
fn the_filter_convolution_matches_its_parts() {
    // More than one run of the CPU's, and one less than a GPU's rounded count.
    const M: usize = 415;
    let ends: Vec<[i32; 2]> = (0..M as i32).map(|edge| [edge % 23, 23 + edge * 5 % 29]).collect();
    let with = |convolve: fn(Filters, Matrix, Matrix, Matrix, &Edges) -> Matrix| {
        let ends = &ends;
        move |[codes, atoms, w1, b1, w2, b2]: [Matrix; 6], packing: &Packing| {
            let compute =
                Compute::all(Precision::F32).into_iter().find(|compute| compute.device == packing.device());
            let edges = Edges::new(ends, 52, &compute.unwrap());
            let [codes, scales] = [codes, random([M + 1, 1], 9, &packing.device())]
                .map(|rows| rows.narrow(0, 0, edges.count()));
            let filters = Filters {
                first: [w1 * 0.1, b1],
                second: [w2, b2],
                precision: Precision::F32,
                caches: Default::default(),
            };
            convolve(filters, codes, atoms, scales, &edges)
        }
    };
    check(
        [[M + 1, 64], [52, 64], [64, 64], [1, 64], [64, 64], [1, 64]],
        5e-5,
        with(Filters::convolve),
        with(Filters::convolve_in_parts),
    );
}

#[test]
fn a_table_of_filters_is_read_as_tent_functions_weigh_it() {
    let (cpu, ends) = (Compute::cpu(Precision::F32), (1..20).flat_map(|i| (0..i).map(move |j| [i, j])));
    let edges = Edges::new(&ends.collect::<Vec<_>>(), 20, &cpu);
    // Some lie beyond either end of the table, and some do not count.
    let places = random([edges.count(), 1], 7, &cpu.device) * 3.0 + 4.0;
    let scales = random([edges.count(), 1], 8, &cpu.device).clamp_min(0.0);
    let knots = matrix((0..9).map(|row| row as f32).collect(), 9, &cpu.device);
    let tents = (-(places.clone().clamp(0.0, 8.0) - knots).abs() + 1.0).clamp_min(0.0);
    let shapes = [[9, 64], [20, 64]];
    let actual = outcomes(shapes, &cpu.device, &|[table, atoms], _| {
        convolve_from_table(table, places.clone(), atoms, scales.clone(), &edges)
    });
    let expected = outcomes(shapes, &cpu.device, &|[table, atoms], _| {
        convolve(tents.clone().matmul(table), atoms, scales.clone(), &edges)
    });
    assert_eq!(actual.len(), 4);
    actual.iter().zip(expected).for_each(|(actual, expected)| assert_close(actual, &expected, 5e-5, "table"));
}

#[test]
fn attention_matches_its_definition_and_ignores_padded_keys() {
    for (counts, precision, tolerance) in [
        (None, Precision::F32, 5e-5),
        (Some(vec![1, 35, 16]), Precision::F32, 5e-5),
        (Some(vec![33, 35, 2]), Precision::Bf16, 4e-2),
    ] {
        let sequences = |packing: &Packing| {
            let key_counts = counts.clone().map(|counts| integers(counts, &packing.device()));
            Sequences { count: 3, key_counts, heads: 2, precision }
        };
        check(
            [[3 * 7, 96], [3 * 35, 192]],
            tolerance,
            |[q, kv], p| attention(q, kv, &sequences(p)),
            |[q, kv], p| reference::attention(q, kv, &sequences(p)),
        );
    }
}

#[test]
fn operations_without_gradients_match_their_definitions() {
    let cpu = Device::flex();
    for device in devices() {
        let expected = reference::repulsion(random([A, 3], 0, &cpu), 1.5, &packing(&cpu));
        let actual = repulsion(random([A, 3], 0, &device), 1.5, &packing(&device));
        assert_close(&values(actual), &values(expected), 1e-5, "repulsion");

        let bits = unpack_bits(integers(vec![0b101, 0, 0, i32::MIN], &device), 2);
        assert_eq!(bits.dims(), [2, 64]);
        assert_eq!(
            values(bits),
            (0..128).map(|bit| f32::from([0, 2, 127].contains(&bit))).collect::<Vec<_>>()
        );
    }
}

#[test]
fn orthogonalising_keeps_singular_vectors_and_evens_singular_values() {
    for (device, shape) in
        devices().into_iter().flat_map(|device| [(device.clone(), [32, 72]), (device, [72, 32])])
    {
        let stack = random([2, 32 * 72], 0, &device);
        let result = values(orthogonalise(stack.clone(), shape, Precision::F32));
        for (before, after) in values(stack).chunks(32 * 72).zip(result.chunks(32 * 72)) {
            let [before, after] =
                [before, after].map(|m| nalgebra::DMatrix::from_row_slice(shape[0], shape[1], m));
            let svd = before.svd(true, true);
            let diagonal = svd.u.unwrap().transpose() * after * svd.v_t.unwrap().transpose();
            assert!(diagonal.diagonal().iter().all(|value| (0.65..1.25).contains(value)));
            assert!((diagonal.norm() / diagonal.diagonal().norm() - 1.0).abs() < 1e-3);
        }
    }
}

/// As the momentum of a layer whose units have all died.
#[test]
fn orthogonalising_a_fading_matrix_stays_bounded() {
    for (device, power) in
        devices().into_iter().flat_map(|device| (10..45).map(move |power| (device.clone(), power)))
    {
        let faint = random([1, 32 * 32], 0, &device) * 0.1f64.powi(power);
        let result = values(orthogonalise(faint, [32, 32], Precision::F32));
        assert!(result.iter().all(|value| value.abs() < 1.25), "at 1e-{power}");
    }
}

#[test]
fn coincident_points_give_finite_values_and_gradients() {
    for device in devices() {
        let (points, packing) = (Matrix::zeros([A, 3], &device).autodiff().require_grad(), packing(&device));
        let [pairs, ends, weight, amounts] =
            [[E, 32], [A, 64], [1, 32], [A, 1]].map(|shape| random(shape, 0, &device));
        let moved =
            push_centres(move_along_pairs(points.clone(), pairs, ends, weight, &packing), amounts, &packing);
        let total = radial_basis(moved.clone(), &packing).sum() + handedness(moved, &packing).sum();
        assert!(values(points.grad(&total.backward()).unwrap()).iter().all(|value| value.is_finite()));
        assert_eq!(values(repulsion(points, 1.0, &packing)), [0.0; 3 * A]);
    }
}

#[test]
fn filler_rounds_batches_to_few_shapes() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let mut shapes = std::collections::HashSet::new();
    for _ in 0..200 {
        let mut sizes: Vec<usize> = (0..256).map(|_| rng.random_range(10..60)).collect();
        let mut plan = PackingPlan::default();
        sizes.iter().for_each(|&size| plan.push(size, []));
        let real = plan.upload(&Device::flex());
        sizes.extend(plan.filler());
        let filled = Packing::of_sizes(sizes, &Device::flex());
        assert!(filled.pairs() < real.pairs() * 8 / 7 && filled.atoms() < real.atoms() * 9 / 7);
        shapes.insert((filled.atoms(), filled.pairs()));
    }
    assert!(shapes.len() <= 8, "{shapes:?}");
}

#[test]
fn a_replayed_function_follows_its_arguments() {
    for compute in Compute::all(Precision::F32) {
        let device = &compute.device;
        let function = |(points, packing): &(Matrix, Packing)| centre(points.clone() * 2.0, packing);
        let arguments = |call: usize| {
            (random([7, 3], call, device), Packing::of_sizes([[2, 5], [5, 2]][call % 2], device))
        };
        let replayer = Replayer::new(&compute, function);
        // Read only at the end: a result must survive later calls.
        let results: Vec<Matrix> = (0..12).map(|call| replayer.call(&arguments(call))).collect();
        for (call, result) in results.into_iter().enumerate() {
            assert_close(&values(result), &values(function(&arguments(call))), 1e-6, "a replay");
        }
        assert_eq!(replayer.recorded_graphs(), usize::from(!compute.is_cpu()));
    }
}
