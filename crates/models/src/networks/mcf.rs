//! MCF (Wang et al. 2024): a PerceiverIO, in which learned latents read the atoms and the atoms then read the latents.
//!
//! It is not equivariant. Its tokens are the atoms, padded to N for each of the B molecules.

use super::{check_size, is_width, mcf_features};
use crate::layers::{Builder, Dense, Mlp, Norm, Sinusoids};
use crate::weights::SlotId;
use crate::{Error, Graph, GraphBatch, Input, Layout, Network, Prediction, Weights};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use ssd_chemistry::Molecule;
use ssd_dynamics::ConfigError;
use ssd_kernels::Activation::{Gelu, Silu};
use ssd_kernels::{Compute, Integers, Matrix, Sequences, activate, attention, integers, matrix};

/// The width of the codes of an atom's features, its position and the time.
const CODE: usize = 128;

/// The size of MCF's network.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct McfConfig {
    /// W, the width of a latent.
    pub width: usize,
    /// D, the width of an atom's token.
    pub token_width: usize,
    /// L, the number of latents.
    pub latents: usize,
    /// Blocks of one cross-attention and two self-attention layers.
    pub layers: usize,
    /// Attention heads.
    pub heads: usize,
}

impl Default for McfConfig {
    fn default() -> Self {
        Self { width: 128, token_width: 128, latents: 32, layers: 3, heads: 4 }
    }
}

impl McfConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_size(self.width, self.layers)?;
        ConfigError::unless([
            (is_width(self.token_width, 1024), "network.token_width must be a multiple of 32, up to 1024"),
            ((1..=1024).contains(&self.latents), "network.latents must be 1 to 1024"),
            ([1, 2, 4, 8, 16].contains(&self.heads), "network.heads must be 1, 2, 4, 8 or 16"),
        ])
    }
}

/// Linear, then LayerNorm, then GELU.
struct Code(Dense, Norm);

impl Code {
    fn new(add: &mut Builder, name: &str, inputs: usize, outputs: usize) -> Self {
        // The norm would erase the length of a position, but for a bias that starts away from zero.
        let dense =
            if inputs == 3 { add.offset(name, inputs, outputs) } else { add.dense(name, inputs, outputs) };
        Self(dense, add.norm(&format!("{name}_norm"), outputs))
    }

    fn of(&self, w: &Weights, x: Matrix) -> Matrix {
        activate(self.1.of(w, self.0.of(w, x)), Gelu)
    }
}

/// Makes the tokens that the latents read, or those that read the latents.
struct Tokeniser {
    features: Code,
    position: Code,
    time: Code,
    joined: Code,
}

impl Tokeniser {
    fn new(mut add: Builder, width: usize) -> Self {
        let mut code = |name, inputs, outputs| Code::new(&mut add, name, inputs, outputs);
        let (features, position, time) =
            (code("features", CODE, CODE), code("position", 3, CODE), code("time", CODE, CODE));
        Self { features, position, time, joined: code("joined", 3 * CODE, width) }
    }

    /// The tokens `[B·N, D]` and their positions' codes. `time` has one row, or one for each molecule.
    fn of(&self, w: &Weights, features: Matrix, x: Matrix, time: Matrix) -> (Matrix, Matrix) {
        let (rows, times, position) = (x.dims()[0], time.dims()[0], self.position.of(w, x));
        let time = self.time.of(w, time).unsqueeze_dim::<3>(1).expand([times, rows / times, CODE]);
        (
            self.joined.of(w, Matrix::cat(vec![features, position.clone(), time.reshape([rows, CODE])], 1)),
            position,
        )
    }
}

/// Attention and a feed-forward, both residual and pre-normalised.
struct Layer {
    norm: Norm,
    /// Of the other tokens, in cross-attention.
    source_norm: Option<Norm>,
    queries: Dense,
    pairs: Dense,
    attended: Dense,
    mlp_norm: Norm,
    mlp: Mlp,
}

impl Layer {
    fn new(mut add: Builder, width: usize, source_width: Option<usize>) -> Self {
        Self {
            norm: add.norm("norm", width),
            source_norm: source_width.map(|width| add.norm("source_norm", width)),
            queries: add.dense("queries", width, width),
            pairs: add.dense("pairs", source_width.unwrap_or(width), 2 * width),
            attended: add.dense("attended", width, width),
            mlp_norm: add.norm("mlp_norm", width),
            mlp: add.mlp("mlp", &[width; 3], Gelu),
        }
    }

    /// The new `tokens`. Only cross-attention reads `source`.
    fn of(&self, w: &Weights, tokens: Matrix, source: &Matrix, sequences: &Sequences) -> Matrix {
        let normed = self.norm.of(w, tokens.clone());
        let source =
            self.source_norm.as_ref().map_or_else(|| normed.clone(), |norm| norm.of(w, source.clone()));
        let [rows, width] = normed.dims();
        w.tally(2 * rows * width * source.dims()[0] / sequences.count);
        let attended = attention(self.queries.of(w, normed), self.pairs.of(w, source), sequences);
        let tokens = self.attended.onto(w, attended, tokens);
        self.mlp.onto(w, self.mlp_norm.of(w, tokens.clone()), tokens)
    }
}

pub(super) struct Mcf {
    config: McfConfig,
    elements: Vec<u8>,
    layout: Layout,
    time: Sinusoids,
    features: Mlp,
    context: Tokeniser,
    queries: Tokeniser,
    latents: SlotId,
    layers: Vec<Layer>,
    decoder: Layer,
    output: Dense,
}

impl Mcf {
    pub fn new(config: &McfConfig, elements: &[u8], device: &Device) -> Self {
        let (mut layout, &McfConfig { width, token_width, .. }) = (Layout::default(), config);
        let mut add = Builder::new(&mut layout, String::new());
        let layer = |add: &mut Builder, index: usize| {
            Layer::new(
                add.within(&format!("layers.{index}")),
                width,
                index.is_multiple_of(3).then_some(token_width),
            )
        };
        Self {
            config: config.clone(),
            elements: elements.into(),
            time: Sinusoids::new(CODE, [0.1, 1000.0], device),
            features: add.mlp("features", &[mcf_features::width(elements.len()), CODE, CODE, CODE], Silu),
            context: Tokeniser::new(add.within("context"), token_width),
            queries: Tokeniser::new(add.within("queries"), token_width),
            latents: add.embedding("latents", config.latents, width).weight,
            layers: (0..3 * config.layers).map(|index| layer(&mut add, index)).collect(),
            decoder: Layer::new(add.within("decoder"), token_width, Some(width)),
            output: add.scaled(0.3).head("output", token_width + CODE, 3).exact(),
            layout,
        }
    }
}

impl Network for Mcf {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn describe(&self, molecule: &Molecule) -> Result<Graph, Error> {
        Graph::supports(molecule)?;
        Ok(Graph { values: mcf_features::of(molecule, &self.elements), ..Graph::blank(molecule.atoms.len()) })
    }

    /// Adds the tokens' features; then each token's atom, each atom's token, and each molecule's first atom and size.
    fn pack(&self, graphs: &[&Graph], compute: &Compute) -> GraphBatch {
        let (mut batch, width) = (GraphBatch::new(graphs, compute), mcf_features::width(self.elements.len()));
        let longest = graphs.iter().map(|graph| graph.size()).max().unwrap_or(0);
        let longest = longest.next_multiple_of(if compute.is_cpu() { 1 } else { 8 });
        let (mut features, [mut atoms, mut tokens, mut firsts, mut sizes]) =
            (Vec::new(), [const { Vec::new() }; 4]);
        for graph in graphs {
            let (first_atom, first_token, size) =
                (tokens.len() as i32, atoms.len() as i32, graph.size() as i32);
            atoms.extend((0..longest as i32).map(|token| first_atom + token.min(size - 1)));
            tokens.extend(first_token..first_token + size);
            firsts.push(first_atom);
            sizes.push(size);
            features.extend(&graph.values);
            features.resize(atoms.len() * width, 0.0);
        }
        tokens.resize(batch.packing.atoms(), 0);
        batch.values.push(matrix(features, width, &compute.device));
        batch.indices = [atoms, tokens, firsts, sizes].map(|list| integers(list, &compute.device)).into();
        batch
    }

    fn embed(&self, w: &Weights, graphs: &GraphBatch) -> Vec<Matrix> {
        let (features, McfConfig { latents, width, .. }) =
            (self.features.of(w, graphs.values[0].clone()), &self.config);
        let count = graphs.indices[3].dims()[0];
        let latents = w
            .get(self.latents)
            .unsqueeze::<3>()
            .expand([count, *latents, *width])
            .reshape([count * latents, *width]);
        vec![self.context.features.of(w, features.clone()), self.queries.features.of(w, features), latents]
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, embedding: &[Matrix], input: &Input) -> Prediction {
        let [atoms, tokens, firsts, sizes]: [Integers; 4] =
            std::array::from_fn(|list| graphs.indices[list].clone());
        let (x, t) = (input.x.clone().select(0, atoms), input.t.clone());
        let time = self.time.of(if t.dims()[0] == 1 { t } else { t.select(0, firsts) });
        let (context, _) = self.context.of(w, embedding[0].clone(), x.clone(), time.clone());
        let (queries, position) = self.queries.of(w, embedding[1].clone(), x, time);

        let (count, heads) = (sizes.dims()[0], self.config.heads);
        let of_latents = Sequences { count, key_counts: None, heads, precision: w.precision };
        let of_atoms = Sequences { key_counts: Some(sizes), ..of_latents.clone() };
        let latents = self.layers.iter().fold(embedding[2].clone(), |latents, layer| {
            layer.of(w, latents, &context, if layer.source_norm.is_some() { &of_atoms } else { &of_latents })
        });
        let decoded = self.decoder.of(w, queries, &latents, &of_latents);
        Prediction::of(self.output.of(w, Matrix::cat(vec![decoded, position], 1)).select(0, tokens))
    }

    fn cost(&self, atoms: usize) -> usize {
        (self.config.latents * self.config.width + atoms * self.config.token_width) / 8
    }
}
