//! The files that hand a peer its molecules, and the results that it must reproduce.
//!
//! Features come from ssd as bits, so the peer knows nothing of their meaning.

use crate::bare;
use crate::inputs::{self, Inputs, SEED, exact, packed};
use crate::rows::{Row, Set, Work};
use anyhow::ensure;
use bytemuck::cast_slice;
use safetensors::tensor::{Dtype, TensorView};
use serde_json::{Value, json};
use ssd_chemistry::{Molecule, sdf, symmetry::graph_key};
use ssd_datasets::{Dataset, Split};
use ssd_dynamics::{Integrator, ProcessConfig, time_grid};
use ssd_kernels::{Matrix, values};
use ssd_models::{Batch, Example, Graph, GraphBatch, Identity, Layout, System, Weights};
use ssd_sampling::{Description, Environment, Model, Request, Sampler, seeded_rng};
use ssd_training::Trainer;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Matrices of 4-byte values, on their way to a safetensors file.
#[derive(Default)]
pub struct Tensors(Vec<(String, Dtype, usize, Vec<u8>)>);

impl Tensors {
    fn floats(mut self, name: &str, columns: usize, values: &[f32]) -> Self {
        self.0.push((name.into(), Dtype::F32, columns, cast_slice(values).into()));
        self
    }

    fn integers(mut self, name: &str, columns: usize, values: &[i32]) -> Self {
        self.0.push((name.into(), Dtype::I32, columns, cast_slice(values).into()));
        self
    }

    fn matrix(self, name: &str, matrix: &Matrix) -> Self {
        self.floats(name, matrix.dims()[1], &values(matrix.clone()))
    }

    /// Adds those that there are.
    pub fn matrices<'a>(self, named: impl IntoIterator<Item = (&'a str, Option<&'a Matrix>)>) -> Self {
        let present = named.into_iter().filter_map(|(name, matrix)| Some((name, matrix?)));
        present.fold(self, |tensors, (name, matrix)| tensors.matrix(name, matrix))
    }

    /// A `loss` of tracked `weights`, and its gradient.
    pub fn of_gradient(loss: Matrix, layout: &Layout, weights: &Weights) -> Self {
        let (gradients, mut tensors) = (loss.backward(), Self::default().matrix("loss", &loss));
        for (slot, weight) in layout.slots().iter().zip(weights.tensors()) {
            tensors = tensors.matrix(&slot.name, &weight.grad(&gradients).expect("every parameter is used"));
        }
        tensors
    }

    pub fn of_graphs(graphs: &GraphBatch) -> Self {
        let atoms = graphs.packing.atoms();
        let [table, atom_codes, pair_codes]: [Vec<i32>; 3] =
            [&graphs.packing.table(), &graphs.atom_codes, &graphs.pair_codes]
                .map(|tensor| tensor.to_data().try_into_vec().expect("they hold i32"));
        // An atom's entry is its molecule's first atom and size, two more numbers, and its four corners.
        let entries = table.as_chunks::<8>().0;
        let sizes: Vec<_> = entries.chunk_by(|a, b| a[0] == b[0]).map(|molecule| molecule[0][1]).collect();
        let corners: Vec<_> = entries.iter().flat_map(|entry| &entry[4..]).copied().collect();
        let tensors = Self::default().integers("sizes", 1, &sizes).integers("corners", 4, &corners);
        tensors.integers("atom_codes", atom_codes.len() / atoms, &atom_codes).integers(
            "pair_codes",
            1,
            &pair_codes,
        )
    }

    pub fn save(self, path: &Path) -> anyhow::Result<()> {
        let views = self.0.iter().map(|(name, dtype, columns, bytes)| {
            Ok((name, TensorView::new(*dtype, vec![bytes.len() / 4 / columns, *columns], bytes)?))
        });
        Ok(std::fs::write(path, safetensors::serialize(views.collect::<anyhow::Result<Vec<_>>>()?, None)?)?)
    }
}

/// The graphs, and the draws from the prior that the sampler starts from.
fn draws(description: &Description, molecules: &[Molecule], conformers: usize) -> anyhow::Result<Tensors> {
    let process = description.build(&exact().device)?.process;
    let graphs = molecules.iter().map(Graph::of).collect::<Result<Vec<_>, _>>()?;
    let graphs = graphs.iter().flat_map(|graph| std::iter::repeat_n(graph, conformers));
    let graphs = GraphBatch::new(&graphs.collect::<Vec<_>>(), &exact());
    let mut prior = Vec::new();
    for molecule in molecules {
        for number in 0..conformers {
            let mut rng = seeded_rng(&[SEED, graph_key(molecule), number as u64]);
            prior.extend(process.draw_prior(&mut rng, molecule.atoms.len()));
        }
    }
    Ok(Tensors::of_graphs(&graphs).floats("prior", 3, prior.as_flattened()))
}

/// Noised examples.
fn examples(Batch { graphs, input, vectors, .. }: &Batch) -> Tensors {
    let named = [("x", &input.x), ("t", &input.t), ("target", &vectors.target), ("shares", &vectors.shares)];
    Tensors::of_graphs(graphs).matrices(named.map(|(name, matrix)| (name, Some(matrix))))
}

/// Writes the molecules of a row of the network, and describes it.
pub fn row(inputs: &Inputs, row: Row) -> anyhow::Result<Value> {
    let (model, (batch, calls)) = (Model::load(inputs.model(row))?, row.batches().unwrap_or_default());
    let system = model.description.build(&exact().device)?;
    let tensors = match row.work {
        Work::Sample { molecules, conformers } => {
            let molecules = inputs.molecules(row.set, molecules * calls, &model)?;
            match row.preset {
                Some(_) => bare::examples(&model, &system, &inputs::clouds(&system, &molecules)?, calls),
                None => draws(&model.description, &molecules, conformers)?,
            }
        }
        Work::Train { .. } => {
            let mixture = inputs.mixture(row)?;
            let drawn: Vec<_> =
                (0..calls).flat_map(|step| mixture.batch(&system, [SEED, step as u64], batch)).collect();
            match row.preset {
                Some(_) => bare::examples(&model, &system, &drawn, calls),
                None => examples(&packed(&system, &drawn, calls)),
            }
        }
        _ => draws(&model.description, &[Molecule::from_smiles(row.set.smiles())?], 1)?,
    };
    let path = inputs.folder.join(row.to_string().replace('/', "-"));
    tensors.save(&path)?;
    Ok(json!({
        "model": inputs.model(row), "settings": settings(row, &model.description, &system)?,
        "expected": inputs.model_folder(row), "molecules": path, "batch": batch,
        "training": matches!(row.work, Work::Train { .. }),
    }))
}

/// What the peer needs to know besides the weights.
fn settings(row: Row, description: &Description, system: &System) -> anyhow::Result<Value> {
    let Description { process: config, sampler, .. } = description;
    let drift = |config: &ProcessConfig| (config.path, config.attraction, config.repulsion, config.weight);
    ensure!(
        row.preset.is_some()
            || (drift(config) == drift(&ProcessConfig::default()) && sampler.integrator == Integrator::Euler),
        "the PyTorch peer has only the default path, drift and integrator: use another model, or `--no-peers`"
    );
    let System { network, process, .. } = system;
    let hidden = network.layout().slots().iter().filter(|slot| slot.is_hidden).map(|slot| &slot.name);
    Ok(json!({
        "network": description.network,
        "timed": system.follows_path(),
        "self_conditions": system.identity == Identity::Flowed,
        "time_grid": time_grid(sampler.steps, config.time_warp),
        "max_speed": sampler.max_speed,
        "min_distance": process.min_distance(),
        "hidden": hidden.collect::<Vec<_>>(),
        "scales": network.layout().slots().iter().map(|slot| (&slot.name, slot.scale)).collect::<BTreeMap<_, _>>(),
        "optimiser": inputs::training_config().optimiser,
    }))
}

/// Writes the results that the row's peer must reproduce, unless they are there.
pub fn expected(inputs: &Inputs, row: Row) -> anyhow::Result<()> {
    let (folder, write) =
        (inputs.model_folder(row), if row.preset.is_some() { bare::expected } else { of_flagship });
    if folder.join("gradient.safetensors").exists() {
        return Ok(());
    }
    write(&Model::load(inputs.model(row))?, &folder)
}

/// Writes ssd's f32 results on the CPU: a displacement, a sample, a loss with its gradient, and an update.
fn of_flagship(model: &Model, folder: &Path) -> anyhow::Result<()> {
    const MOLECULES: usize = 12;
    let (compute, data) = (exact(), Dataset::sample(Split::Val)?);
    let system = model.description.build(&compute.device)?;
    let network = &system.network;
    let sampler = Sampler::new(model, &compute)?;
    let mut molecules: Vec<_> = (0..MOLECULES).map(|index| data.molecule(index)).collect();
    molecules.push(Molecule::from_smiles(Set::Drugs.smiles())?);
    molecules.retain(|molecule| sampler.supports(molecule).is_ok());
    let requests: Vec<_> = molecules.iter().map(|molecule| Request::new(molecule, 1)).collect();
    let samples = sampler.sample(&requests, SEED).into_iter().collect::<Result<Vec<_>, _>>()?.concat();
    let tensors =
        draws(&model.description, &molecules, 1)?.floats("sample", 3, samples.concat().as_flattened());
    tensors.save(&folder.join("draws.safetensors"))?;

    let mut rng = seeded_rng(&[SEED]);
    let quantile = |index: usize| (index as f32 + 0.5) / samples.len() as f32;
    let noised = molecules.into_iter().zip(&samples).enumerate().map(|(index, (each, x))| {
        system.draw(&mut rng, quantile(index), Default::default(), (each, x), Environment::Vacuum)
    });
    let noised: Vec<Example> = noised.collect::<Result<_, _>>()?;
    let (batch, weights) =
        (packed(&system, &noised, 1), Weights::upload(network.layout(), &model.weights, &compute));
    let embedding = network.embed(&weights, &batch.graphs);
    let displacement = network.predict(&weights, &batch.graphs, &embedding, &batch.input).displacement;
    ensure!(
        values(displacement.clone()).iter().any(|&length| length != 0.0),
        "the model moves no atom, so agreeing with it would show nothing: use a trained one"
    );
    examples(&batch).matrix("displacement", &displacement).save(&folder.join("examples.safetensors"))?;

    let weights = weights.tracked();
    Tensors::of_gradient(system.loss(&weights, &batch), network.layout(), &weights)
        .save(&folder.join("gradient.safetensors"))?;

    // After one step, the average of the weights is the weights.
    let mut trainer = Trainer::new(model.clone(), inputs::training_config(), compute.clone())?;
    trainer.step(&noised)?;
    Ok(trainer.model()?.save(folder.join("updated.safetensors"))?)
}

/// Writes each scored molecule's graph, references and samples into a folder.
pub fn ensembles(inputs: &Inputs, set: Set) -> anyhow::Result<PathBuf> {
    let references = inputs.references(set)?;
    let (mut graphs, mut counts, mut positions) = (Vec::new(), Vec::new(), Vec::new());
    for (each, samples) in references.iter().zip(inputs::samples(set, &references)) {
        sdf::Writer::new(&each.molecule)?.append(&mut graphs, "", &each.conformers[0], [("", ""); 0])?;
        counts.extend([each.conformers.len() as i32, samples.len() as i32]);
        positions.extend(each.conformers.iter().chain(&samples).flatten().flatten());
    }
    std::fs::write(inputs.folder.join("graphs.sdf"), graphs)?;
    let tensors = Tensors::default().integers("counts", 2, &counts).floats("positions", 3, &positions);
    tensors.save(&inputs.folder.join("conformers.safetensors"))?;
    Ok(inputs.folder.clone())
}
