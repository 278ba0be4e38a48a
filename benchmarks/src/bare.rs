//! What the peer of a preset's network is given. It runs that network alone, under a mean-square loss.

use crate::exchange::Tensors;
use crate::inputs::{self, exact, packed};
use crate::rows::Set;
use anyhow::ensure;
use ssd_chemistry::Molecule;
use ssd_datasets::{Dataset, Split};
use ssd_kernels::{Matrix, values};
use ssd_models::{Batch, Example, Guess, Prediction, System, Weights};
use ssd_sampling::{Description, Model};
use std::path::Path;

/// Small molecules in a check of agreement, which has one drug too.
const CHECKED: usize = 5;

/// Each atom's and each pair's share of the loss, in a batch that holds so many `steps` of training.
fn shares(Batch { graphs, .. }: &Batch, steps: usize) -> [Matrix; 2] {
    let share = |rows: usize| Matrix::full([rows, 1], steps as f32 / rows as f32, &exact().device);
    [graphs.packing.atoms(), graphs.packing.pairs()].map(share)
}

/// The graphs, the noisy state and the shares of a `batch`.
fn state(description: &Description, batch: &Batch, steps: usize) -> Tensors {
    let (Batch { graphs, input, .. }, [atoms, pairs]) = (batch, shares(batch, steps));
    let is_mcf = matches!(description.network, ssd_models::NetworkConfig::Mcf(_));
    // MCF's features have a row for each token, and its second list is each atom's token.
    let features = is_mcf.then(|| graphs.values[0].clone().select(0, graphs.indices[1].clone()));
    let previous = input.previous.as_ref();
    Tensors::of_graphs(graphs).matrices([
        ("state.x", Some(&input.x)),
        ("state.t", Some(&input.t)),
        ("state.atoms", input.atoms.as_ref()),
        ("pairs.state.bonds", input.bonds.as_ref()),
        ("state.previous.x", previous.map(|guess| &guess.x)),
        ("state.previous.atoms", previous.map(|guess| &guess.elements)),
        ("pairs.state.previous.bonds", previous.map(|guess| &guess.bonds)),
        ("features", features.as_ref()),
        ("shares", Some(&atoms)),
        ("pairs.pair_shares", input.bonds.as_ref().and(Some(&pairs))),
    ])
}

/// The `examples` of so many `calls` of the sampler or of training.
pub fn examples(model: &Model, system: &System, examples: &[Example], calls: usize) -> Tensors {
    state(&model.description, &packed(system, examples, calls), calls)
}

fn outputs(prediction: &Prediction) -> [(&'static str, Option<&Matrix>); 6] {
    let Prediction { displacement, distant, mask, atoms, charges, bonds } = prediction;
    [
        ("output.displacement", Some(displacement)),
        ("output.distant", distant.as_ref()),
        ("output.mask", mask.as_ref()),
        ("output.atoms", atoms.as_ref()),
        ("output.charges", charges.as_ref()),
        ("pairs.output.bonds", bonds.as_ref()),
    ]
}

/// Writes ssd's f32 results on the CPU: every output, and the mean-square loss with its gradient.
pub fn expected(model: &Model, folder: &Path) -> anyhow::Result<()> {
    let (system, data) = (model.description.build(&exact().device)?, Dataset::sample(Split::Val)?);
    let mut molecules: Vec<_> = (0..CHECKED).map(|index| data.molecule(index)).collect();
    molecules.push(Molecule::from_smiles(Set::Drugs.smiles())?);
    let mut batch = packed(&system, &inputs::clouds(&system, &molecules)?, 1);
    // Any guess will do that differs from the state in each part.
    batch.input.previous =
        batch.input.atoms.clone().zip(batch.input.bonds.clone()).map(|(elements, bonds)| Guess {
            x: batch.input.x.clone().sin(),
            elements: elements * -0.2 + 0.3,
            bonds: bonds * -0.2 + 0.3,
        });

    let (network, graphs) = (&system.network, &batch.graphs);
    let weights = Weights::upload(network.layout(), &model.weights, &exact()).tracked();
    let prediction = network.predict(&weights, graphs, &network.embed(&weights, graphs), &batch.input);
    state(&model.description, &batch, 1)
        .matrices(outputs(&prediction))
        .save(&folder.join("examples.safetensors"))?;

    let mean_square = |output: &Matrix| (output.clone() * output.clone()).sum() / output.dims()[0] as f32;
    let terms = outputs(&prediction).into_iter().filter_map(|(_, output)| output).map(mean_square);
    let loss: Matrix = terms.reduce(|sum, term| sum + term).expect("there is a displacement").reshape([1, 1]);
    ensure!(values(loss.clone())[0].is_finite(), "the network's outputs are not finite");
    Tensors::of_gradient(loss, network.layout(), &weights).save(&folder.join("gradient.safetensors"))
}
