//! Every backbone's size and symmetries, the moments of its examples, and the gradient of its loss.

use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_pcg::Pcg64Mcg;
use serde_json::json;
use ssd_chemistry::Molecule;
use ssd_dynamics::*;
use ssd_geometry::{Point, RigidMotion, centre, distance};
use ssd_kernels::{Compute, Matrix, Precision, values};
use ssd_models::*;
use std::collections::BTreeMap;

const CHIRAL: &str = "C/C=C\\[C@H](O)c1ccc2[nH]ccc2c1";
const ELEMENTS: [u8; 5] = [1, 6, 7, 8, 9];
const BACKBONES: [&str; 7] = ["flagship", "geodiff", "subgdiff", "mcf", "egnn", "semla", "shell-flow"];

fn system_of(
    network: serde_json::Value,
    kind: Kind,
    diffusion: DiffusionConfig,
    compute: &Compute,
) -> System {
    let scales = Scales::uniform(2.0, 1.0);
    let process = Process::new(ProcessConfig { kind, ..ProcessConfig::default() }, scales.clone()).unwrap();
    let (network, diffusion) =
        (serde_json::from_value(network).unwrap(), Diffusion::new(diffusion, &scales).unwrap());
    System::new(&network, process, diffusion, &ELEMENTS, &compute.device).unwrap()
}

/// A small system with no weight left at zero.
fn small(backbone: &str, kind: Kind, compute: &Compute) -> (System, Vec<Vec<f32>>) {
    let system = system_of(
        json!({ "backbone": backbone, "width": 64, "layers": 2 }),
        kind,
        DiffusionConfig::default(),
        compute,
    );
    let (layout, mut rng) = (system.network.layout(), Pcg64Mcg::seed_from_u64(0));
    let mut weights = layout.initial_values(0);
    for (values, slot) in weights.iter_mut().zip(layout.slots()) {
        values.iter_mut().for_each(|weight| *weight += slot.scale.min(1.0) * rng.random_range(-0.1..0.1));
    }
    (system, weights)
}

/// Each atom's displacement, and its invariant outputs.
struct Outputs {
    vectors: Vec<Point>,
    scalars: Vec<Vec<f32>>,
}

/// A whole-molecule network is shown the molecule's true classes, as its state and as its last guess.
fn predict_on(backbone: &str, compute: &Compute, batch: &[(&Molecule, &[Point])]) -> Outputs {
    let (system, weights) = small(backbone, Kind::Ssd, compute);
    let (network, weights) = (&system.network, Weights::upload(system.network.layout(), &weights, compute));
    let graphs: Vec<_> = batch.iter().map(|(molecule, _)| network.describe(molecule).unwrap()).collect();
    let graphs = network.pack(&graphs.iter().collect::<Vec<_>>(), compute);
    let x: Vec<Point> = batch.iter().flat_map(|(_, x)| *x).copied().collect();
    let mut input = Input::new(graphs.per_atom(x.clone()), graphs.per_atom(x.iter().map(|_| [0.3])));
    let classes = || batch.iter().map(|(molecule, _)| Classes::of(molecule, &ELEMENTS).unwrap());
    let (atoms, pairs) = (graphs.packing.atoms(), graphs.packing.pairs());
    if system.identity == Identity::Diffused {
        input.atoms =
            Some(graphs.filled(classes().flat_map(|each| each.channels(&ELEMENTS)).collect(), [atoms, 6]));
    } else if system.identity == Identity::Flowed {
        let elements =
            graphs.one_hot(classes().flat_map(|each| each.elements).map(|class| (class, 1.0)), [atoms, 5]);
        let bonds = graphs
            .one_hot(classes().flat_map(|each| each.bonds).map(|class| (class, 1.0)), [pairs, BOND_CLASSES]);
        (input.atoms, input.bonds) = (Some(elements.clone()), Some(bonds.clone()));
        input.previous = Some(Guess { x: input.x.clone() * 0.8, elements, bonds });
    }
    let found = network.predict(&weights, &graphs, &network.embed(&weights, &graphs), &input);
    let mut scalars = vec![Vec::new(); x.len()];
    for output in [&found.mask, &found.atoms, &found.charges].into_iter().flatten() {
        scalars
            .iter_mut()
            .zip(values(output.clone()).chunks(output.dims()[1]))
            .for_each(|(all, row)| all.extend(row));
    }
    // Each atom's bond logits, summed over its partners.
    if let Some(logits) = found.bonds.clone().map(values) {
        let (mut logits, sizes) = (logits.iter(), batch.iter().flat_map(|(_, x)| vec![x.len(); x.len()]));
        scalars
            .iter_mut()
            .zip(sizes)
            .for_each(|(all, size)| all.push(logits.by_ref().take(5 * size).sum::<f32>() / size as f32));
    }
    Outputs { vectors: values(found.whole_displacement()).as_chunks().0[..x.len()].to_vec(), scalars }
}

fn predict(backbone: &str, molecule: &Molecule, x: &[Point]) -> Outputs {
    predict_on(backbone, &Compute::cpu(Precision::F32), &[(molecule, x)])
}

fn noisy(smiles: &str, seed: u64) -> (Molecule, Vec<Point>) {
    let molecule = Molecule::from_smiles(smiles).unwrap();
    let mut x = gaussian_points(&mut Pcg64Mcg::seed_from_u64(seed), molecule.atoms.len(), 1.5);
    centre(&mut x);
    (molecule, x)
}

impl Outputs {
    /// The largest difference, as a share of the largest value.
    fn gap(&self, other: &Self) -> f32 {
        let flat = |outputs: &Self| [outputs.vectors.as_flattened(), &outputs.scalars.concat()].concat();
        let (a, b) = (flat(self), flat(other));
        assert!(a.len() == b.len() && a.iter().chain(&b).all(|value| value.is_finite()));
        let largest = self.vectors.as_flattened().iter().fold(0.0, |most: f32, value| most.max(value.abs()));
        assert!(largest > 0.01, "the network moves nothing");
        let scale = a.iter().fold(0.0, |most: f32, value| most.max(value.abs()));
        a.iter().zip(b).map(|(a, b)| (a - b).abs() / scale).fold(0.0, f32::max)
    }

    fn mirrored(self) -> Self {
        Self { vectors: mirrored(&self.vectors), ..self }
    }
}

fn mirrored(points: &[Point]) -> Vec<Point> {
    points.iter().map(|&[x, y, z]| [-x, y, z]).collect()
}

#[test]
fn the_published_sizes_have_their_parameter_counts_under_either_process() {
    let count = |network: serde_json::Value| {
        let counts = [Kind::Ssd, Kind::Diffusion].map(|kind| {
            system_of(network.clone(), kind, DiffusionConfig::default(), &Compute::cpu(Precision::F32))
                .network
                .layout()
                .parameter_count()
        });
        assert_eq!(counts[0], counts[1]);
        counts[0]
    };
    // The published 793,858 include a second edge encoder that is never called.
    assert_eq!(count(json!({ "backbone": "geodiff" })), 793_858 - 29_568);
    assert_eq!(count(json!({ "backbone": "subgdiff" })), 789_123);
    assert_eq!((count(json!({ "backbone": "egnn", "width": 256, "layers": 9 })) as f32 / 1e4).round(), 534.0);
    let semla = json!({ "backbone": "semla", "width": 384, "channels": 64, "latent_width": 128, "pair_width": 128, "layers": 12 });
    assert!((count(semla) as f32 / 23.3e6 - 1.0).abs() < 0.01);
    assert_eq!(count(json!({})), 1_149_382);
    count(json!({ "backbone": "mcf" }));
}

#[test]
fn all_but_mcf_turn_with_their_input() {
    for (seed, backbone) in (0..).zip(BACKBONES) {
        let (molecule, mut x) = noisy(CHIRAL, seed);
        let mut expected = predict(backbone, &molecule, &x);
        let turn = RigidMotion::random_rotation(&mut Pcg64Mcg::seed_from_u64(seed));
        // Semla predicts a centred structure, so it has no such symmetry.
        let shift = if backbone == "semla" { [0.0; 3] } else { [3.0, -1.0, 2.0] };
        RigidMotion::translation(shift).compose(&turn).apply(&mut x);
        turn.rotate(&mut expected.vectors);
        let gap = predict(backbone, &molecule, &x).gap(&expected);
        assert!(if backbone == "mcf" { gap > 0.01 } else { gap < 2e-4 }, "{backbone}: {gap}");
    }
}

/// MCF's eigenvectors have signs that depend on the order of the atoms.
#[test]
fn all_but_mcf_follow_a_renumbering_of_the_atoms() {
    let molecules = (0..).zip([CHIRAL, "C12C3C4C1C5C2C3C45", "O=C1NC2(CC1)C1C=CC2CC1"]);
    for (backbone, (seed, smiles)) in
        BACKBONES.into_iter().flat_map(|backbone| molecules.clone().map(move |each| (backbone, each)))
    {
        let (molecule, x) = noisy(smiles, seed);
        let mut place: Vec<u16> = (0..x.len() as u16).collect();
        place.shuffle(&mut Pcg64Mcg::seed_from_u64(seed));
        let to = |atom: u16| place[usize::from(atom)];
        let mut order: Vec<usize> = (0..x.len()).collect();
        order.sort_by_key(|&atom| place[atom]);
        fn reordered<T: Clone>(order: &[usize], rows: &[T]) -> Vec<T> {
            order.iter().map(|&atom| rows[atom].clone()).collect()
        }
        let mut shuffled = Molecule { atoms: reordered(&order, &molecule.atoms), ..molecule.clone() };
        shuffled.bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(to));
        shuffled.stereo.double_bonds.iter_mut().for_each(|bond| bond.atoms = bond.atoms.map(to));
        shuffled
            .stereo
            .centres
            .iter_mut()
            .for_each(|c| (c.atom, c.corners) = (to(c.atom), c.corners.map(to)));
        let Outputs { vectors, scalars } = predict(backbone, &molecule, &x);
        let expected = Outputs { vectors: reordered(&order, &vectors), scalars: reordered(&order, &scalars) };
        let gap = predict(backbone, &shuffled, &reordered(&order, &x)).gap(&expected);
        assert!(gap < 2e-4 || backbone == "mcf", "{backbone}, {smiles}: {gap}");
    }
}

#[test]
fn only_the_flagship_tells_stereoisomers_apart() {
    let (molecule, x) = noisy(CHIRAL, 0);
    let [enantiomer, trans] = [CHIRAL.replace('@', "@@"), CHIRAL.replace('\\', "/")].map(|s| noisy(&s, 0).0);
    for backbone in BACKBONES.into_iter().filter(|&backbone| backbone != "mcf") {
        let (reflected, tells) = (predict(backbone, &molecule, &x).mirrored(), backbone == "flagship");
        assert_eq!(predict(backbone, &molecule, &mirrored(&x)).gap(&reflected) > 1e-3, tells, "{backbone}");
        assert!(predict(backbone, &enantiomer, &mirrored(&x)).gap(&reflected) < 2e-4, "{backbone}");
        assert_eq!(
            predict(backbone, &trans, &x).gap(&predict(backbone, &molecule, &x)) > 2e-4,
            tells,
            "{backbone}"
        );
    }
}

/// A GPU pads the batch with filler atoms. The CPU has none.
#[test]
fn neighbours_and_padding_change_nothing_on_any_device() {
    let inputs =
        [noisy("[F-]", 1), noisy(CHIRAL, 2), noisy("N[C@@H](C)C(=O)NCCCCCCCCCCCC", 3), noisy("O", 4)];
    let batch: Vec<_> = inputs.iter().map(|(molecule, x)| (molecule, x.as_slice())).collect();
    for compute in [Precision::F32, Precision::Bf16].into_iter().flat_map(Compute::all) {
        for backbone in BACKBONES {
            let (together, cpu) = (predict_on(backbone, &compute, &batch), Compute::cpu(compute.precision));
            let (vectors, scalars): (Vec<_>, Vec<_>) = batch
                .iter()
                .map(|&one| predict_on(backbone, &cpu, &[one]))
                .map(|each| (each.vectors, each.scalars))
                .unzip();
            let gap = together.gap(&Outputs { vectors: vectors.concat(), scalars: scalars.concat() });
            assert!(
                gap <= if compute.is_cpu() { 0.0 } else { 100.0 * compute.rounding() },
                "{backbone} on {compute}: {gap}"
            );
        }
    }
}

/// On the CPU, this also holds GeoDiff's table of filters to the network that it stands for.
#[test]
fn bf16_changes_no_network_by_much_more_than_its_rounding() {
    let (molecule, x) = noisy("N[C@@H](C)C(=O)NCCCCCCCCCCCC", 3);
    // Wide enough that some pairs lie beyond GeoDiff's cutoff.
    let x: Vec<Point> = x.iter().map(|point| point.map(|x| 2.0 * x)).collect();
    for backbone in BACKBONES.into_iter().filter(|&backbone| backbone != "semla") {
        let rounded = predict_on(backbone, &Compute::cpu(Precision::Bf16), &[(&molecule, &x)]);
        let gap = predict(backbone, &molecule, &x).gap(&rounded);
        assert!(gap < 0.03, "{backbone}: {gap}");
    }
}

/// The loss of these `examples`, given in these `parts`.
fn loss_of(
    system: &System,
    weights: &Weights,
    examples: &[Example],
    parts: usize,
    self_conditioned: bool,
) -> Matrix {
    let lesson = Lesson::new(examples, LossWeights::default(), self_conditioned);
    let loss = |part: &[Example]| {
        system.loss(
            weights,
            &system.batch(&part.iter().collect::<Vec<_>>(), &lesson, &Compute::cpu(Precision::F32)),
        )
    };
    examples.chunks(examples.len() / parts).map(loss).reduce(Matrix::add).unwrap()
}

/// The parameters whose gradient on two examples is not the loss's slope, each with that slope and its length.
///
/// The step is meant to `change` the loss by this share: enough to outweigh rounding, and little enough to be linear.
fn gradient_misses(backbone: &str, kind: Kind, seed: u64, change: f32) -> BTreeMap<String, [f32; 2]> {
    let cpu = Compute::cpu(Precision::F32);
    let ((system, start), mut rng) = (small(backbone, kind, &cpu), Pcg64Mcg::seed_from_u64(seed));
    let examples = [(0.3, noisy("C/C=C\\[C@H](O)N", 0)), (0.6, noisy("C[C@H](N)F", 1))].map(
        |(quantile, (molecule, x))| {
            system.draw(&mut rng, quantile, Default::default(), (molecule, &x), Environment::Vacuum).unwrap()
        },
    );
    let layout = system.network.layout();
    let loss_at = |weights: &[Vec<f32>], parts, guesses| {
        values(loss_of(&system, &Weights::upload(layout, weights, &cpu), &examples, parts, guesses))[0]
    };
    let whole = loss_at(&start, 1, false);
    assert!((loss_at(&start, 2, false) / whole - 1.0).abs() < 1e-5, "the parts' losses sum to the whole's");
    assert_eq!(loss_at(&start, 1, true) != whole, system.identity == Identity::Flowed);

    let weights = Weights::upload(layout, &start, &cpu).tracked();
    let gradients = loss_of(&system, &weights, &examples, 1, false).backward();
    let mut misses = BTreeMap::new();
    for (index, slot) in layout.slots().iter().enumerate() {
        let gradient = values(weights.tensors()[index].grad(&gradients).unwrap());
        let length = gradient.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-12);

        let step = (change * whole / length).min(0.02);
        let [ahead, behind] = [step, -step].map(|step| {
            let mut moved = start.clone();
            moved[index]
                .iter_mut()
                .zip(&gradient)
                .for_each(|(weight, slope)| *weight += step * slope / length);
            loss_at(&moved, 1, false)
        });

        let slope = (ahead - behind) / (2.0 * step);
        if (slope - length).abs() > 0.03 * length + 1e-4 * whole {
            misses.insert(slot.name.clone(), [slope, length]);
        }
    }
    misses
}

#[test]
fn the_gradient_of_every_loss_matches_finite_differences() {
    for backbone in BACKBONES {
        for kind in [Kind::Ssd, Kind::Diffusion] {
            let mut misses = gradient_misses(backbone, kind, 0, 5e-4);
            // Where two of Semla's vectors nearly meet, their direction turns too sharply for any step that `f32`
            // resolves. That is the luck of a draw, while a wrong gradient would miss in all of them.
            for (seed, change) in
                [(1, 5e-4), (2, 1e-4), (3, 1e-4), (4, 3e-5)].into_iter().filter(|_| backbone == "semla")
            {
                let again = gradient_misses(backbone, kind, seed, change);
                misses.retain(|name, _| again.contains_key(name));
            }
            assert!(misses.is_empty(), "{backbone} {kind:?}: {misses:#?}");
        }
    }
}

/// 2,000 examples of one structure at one time, as a batch.
fn many(system: &System, quantile: f32, (molecule, x): &(Molecule, Vec<Point>)) -> Batch {
    let (mut rng, plain) =
        (Pcg64Mcg::seed_from_u64(0), Augmentation { match_twins: false, extra_centres: false });
    let examples: Vec<_> = (0..2000)
        .map(|_| system.draw(&mut rng, quantile, plain, (molecule.clone(), x), Environment::Vacuum).unwrap())
        .collect();
    let lesson = Lesson::new(&examples, LossWeights::default(), false);
    system.batch(&examples.iter().collect::<Vec<_>>(), &lesson, &Compute::cpu(Precision::F32))
}

/// Holds the rows of `found`, which repeat every `means.len()` values, to these means and this variance.
#[track_caller]
fn assert_moments(found: &Matrix, means: &[f32], variance: f32) {
    let found = values(found.clone());
    let errors: Vec<f32> = found.iter().zip(means.iter().cycle()).map(|(value, mean)| value - mean).collect();
    for place in 0..means.len() {
        let bias = errors.iter().skip(place).step_by(means.len()).sum::<f32>() / 2000.0;
        assert!(bias.abs() < 0.1 * variance.sqrt(), "value {place} is off by {bias}");
    }
    let spread = errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32;
    assert!((spread / variance - 1.0).abs() < 0.04, "a variance of {spread}, not {variance}");
}

#[test]
fn each_diffusion_noises_to_its_closed_form_moments() {
    let (cpu, water @ (molecule, x)) = (Compute::cpu(Precision::F32), &noisy("O", 0));
    let with = |schedule, extent| DiffusionConfig { schedule, extent, ..DiffusionConfig::default() };
    let cases = [
        ("geodiff", with(Schedule::Sigmoid, Extent::None)),
        ("mcf", with(Schedule::Cosine, Extent::Axes([4.0, 2.0, 1.0]))),
        ("egnn", DiffusionConfig { scale: 0.5, ..with(Schedule::Polynomial, Extent::None) }),
    ];
    for (backbone, config) in cases {
        let system = system_of(json!({ "backbone": backbone }), Kind::Diffusion, config, &cpu);
        let (batch, sides) = (many(&system, 0.5, water), system.diffusion.extent().unwrap_or([1.0; 3]));
        let Level { signal, noise } = system.diffusion.level(500);
        let means: Vec<f32> =
            x.iter().flat_map(|point| [0, 1, 2].map(|axis| signal * point[axis] / sides[axis])).collect();
        // Centring takes a third of the variance of three atoms.
        assert_moments(&batch.input.x, &means, noise * noise * 2.0 / 3.0);
        if backbone != "geodiff" {
            let restored = values(batch.input.x.clone() + batch.vectors.target * noise);
            assert!(
                restored.iter().zip(means.iter().cycle()).all(|(a, b)| (a - b).abs() < 1e-5),
                "the target undoes the noise"
            );
        }
        if let Some(channels) = &batch.input.atoms {
            let clean = Classes::of(molecule, &ELEMENTS).unwrap().channels(&ELEMENTS);
            assert_eq!(clean[..6], [0.0, 0.0, 0.0, 0.25, 0.0, 0.8]);
            assert_moments(
                channels,
                &clean.iter().map(|value| signal * value).collect::<Vec<_>>(),
                noise * noise,
            );
        }
    }
}

#[test]
fn geodiffs_target_pulls_a_bond_back_twice_over() {
    let sigmoid = DiffusionConfig { schedule: Schedule::Sigmoid, ..DiffusionConfig::default() };
    let system =
        system_of(json!({ "backbone": "geodiff" }), Kind::Diffusion, sigmoid, &Compute::cpu(Precision::F32));
    let nitrogen = (Molecule::from_smiles("N#N").unwrap(), vec![[0.0; 3], [1.1, 0.0, 0.0]]);
    let batch = many(&system, 0.5, &nitrogen);
    let [x, target] =
        [batch.input.x, batch.vectors.target].map(|rows| values(rows).as_chunks::<3>().0.to_vec());
    let quarter_step = system.diffusion.level(500).noise / 4.0;
    for (x, target) in x.chunks(2).zip(target.chunks(2)) {
        let [a, b] =
            [0, 1].map(|atom| [0, 1, 2].map(|axis| x[atom][axis] + quarter_step * target[atom][axis]));
        assert!((distance(a, b) - 1.1).abs() < 1e-4);
    }
}

#[test]
fn subgraph_examples_noise_and_score_one_side_of_a_bond() {
    // Its masks are its two halves: atoms 0 and 2, or 1 and 3.
    let (peroxide, cpu) = (noisy("OO", 0), Compute::cpu(Precision::F32));
    let sigmoid = DiffusionConfig {
        schedule: Schedule::Sigmoid,
        levels: 500,
        last_beta: 2e-2,
        ..DiffusionConfig::default()
    };
    for (kind, quantile) in [(Kind::Diffusion, 0.099), (Kind::Ssd, 0.01f32.powf(1.0 / 1.5))] {
        let system = system_of(json!({ "backbone": "subgdiff" }), kind, sigmoid.clone(), &cpu);
        let batch = many(&system, quantile, &peroxide);
        let (x, shares, mut errors) = (values(batch.input.x), values(batch.vectors.shares), [0.0; 2]);
        for (x, shares) in x.as_chunks::<3>().0.chunks(4).zip(shares.chunks(4)) {
            assert!(
                shares[0] == shares[2] && shares[1] == shares[3] && (shares[0] > 0.0) != (shares[1] > 0.0)
            );
            for half in 0..2 {
                let error = distance(x[half], x[half + 2]) - distance(peroxide.1[half], peroxide.1[half + 2]);
                errors[usize::from(shares[half] > 0.0)] += error * error / 2000.0;
            }
        }
        if kind == Kind::Ssd {
            assert!(errors[0] < 1e-10 && errors[1] > 1e-4, "only the mask has left: {errors:?}");
        } else {
            let sigmas = system.diffusion.subgraph_noise(50, 0.5);
            assert!(
                errors
                    .iter()
                    .zip(sigmas)
                    .all(|(error, sigma)| (error / (2.0 * sigma * sigma) - 1.0).abs() < 0.1),
                "{errors:?}, {sigmas:?}"
            );
        }
    }
    let mut rng = Pcg64Mcg::seed_from_u64(0);
    assert_eq!(Mask::draw(&mut rng, &noisy("C1CC1", 0).0), Mask { inside: vec![true; 9], share: 1.0 });
    let methylcyclopropane = noisy("CC1CC1", 0).0;
    let sizes: std::collections::BTreeSet<usize> = (0..40)
        .map(|_| Mask::draw(&mut rng, &methylcyclopropane).inside.iter().filter(|&&inside| inside).count())
        .collect();
    assert_eq!(sizes, [4, 8].into());
}

#[test]
fn classes_describe_a_molecule_whole() {
    let molecule = noisy("[NH3+]c1ccoc1C#CC(=O)[O-]", 0).0;
    let restored = Classes::of(&molecule, &ELEMENTS).unwrap().to_molecule(&ELEMENTS);
    assert_eq!(
        (&restored.atoms, restored.to_smiles().unwrap()),
        (&molecule.atoms, molecule.to_smiles().unwrap())
    );
    assert_eq!(Classes::of(&noisy("S", 0).0, &ELEMENTS), Err(Error::Element("S")));
}

#[test]
fn splitting_covers_a_batch_in_even_runs() {
    let mut rng = Pcg64Mcg::seed_from_u64(0);
    for workers in 1..9 {
        let costs: Vec<usize> = (0..rng.random_range(0..400)).map(|_| rng.random_range(1..3600)).collect();
        let runs = split_by_cost(&costs, 16_000, workers);
        assert!(runs.iter().cloned().flatten().eq(0..costs.len()));
        assert!(runs.iter().all(|run| costs[run.clone()].iter().sum::<usize>() < 16_000 + 3600));
    }
    assert_eq!(split_by_cost(&[10; 8], 1_000_000, 4), [0..2, 2..4, 4..6, 6..8]);
}
