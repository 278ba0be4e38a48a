//! GeoDiff (Xu et al. 2022): a SchNet over all edges and a GIN over the local ones, whose edge scalars become vectors.
//! SubGDiff (Zhang et al. 2024) adds a head for the mask.
//!
//! It is equivariant under rotation, translation and reflection. Every edge feature is the same in both directions,
//! so each edge is computed once.

use super::check_size;
use crate::graph::{ATOM_WORDS, bond_order, bonds_apart};
use crate::layers::{Builder, Dense, Mlp, Sinusoids};
use crate::weights::SlotId;
use crate::{Graph, GraphBatch, Input, Layout, Network, Prediction, Weights};
use burn::tensor::Device;
use serde::{Deserialize, Serialize};
use ssd_dynamics::ConfigError;
use ssd_kernels::Activation::{Relu, Softplus};
use ssd_kernels::{
    Compute, Edges, Filters, Matrix, Precision, along_edges, convolve_from_table, edge_lengths,
    edge_products, integers, matrix, rectified_sum, unpack_bits,
};

/// In ångström. Beyond it, only local edges remain, and SchNet ignores those.
pub(crate) const CUTOFF: f32 = 10.0;
/// A distant edge's filters depend on its length alone. Where the CPU rounds to `bf16`, they are worked out for this
/// many lengths up to the cutoff, and interpolated. That errs no more than the rounding does.
const KNOTS: usize = 256;
/// Rows of each embedding table, as published. Few of them are ever read.
const TABLE_ROWS: usize = 100;
/// The bits of an atom's code that are its element, one-hot.
const ELEMENT_BITS: usize = 96;

/// The size of GeoDiff's network. The default is the published one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GeoDiffConfig {
    /// W, the width of atoms and edges.
    pub width: usize,
    /// SchNet's blocks.
    pub layers: usize,
    /// GIN's layers.
    pub local_layers: usize,
    /// Whether SchNet's filters fade toward the cutoff as a cosine, as published for Drugs.
    pub smooth_cutoff: bool,
}

impl Default for GeoDiffConfig {
    fn default() -> Self {
        Self { width: 128, layers: 6, local_layers: 4, smooth_cutoff: false }
    }
}

impl GeoDiffConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_size(self.width, self.layers)?;
        ConfigError::unless([((1..=48).contains(&self.local_layers), "network.local_layers must be 1 to 48")])
    }
}

/// The published type of a pair with these feature bits. It is 0 unless the pair is local: at most three bonds apart.
pub(crate) fn edge_type(pair: u32) -> u8 {
    match (bond_order(pair), bonds_apart(pair)) {
        (Some(order), _) => [1, 2, 3, 12][order],
        (None, apart @ (2 | 3)) => 21 + apart,
        _ => 0,
    }
}

pub(super) struct GeoDiff {
    config: GeoDiffConfig,
    layout: Layout,
    time: Option<Sinusoids>,
    edge_types: SlotId,
    edge_lengths: Mlp,
    global_atoms: SlotId,
    blocks: Vec<Interaction>,
    global_head: Mlp,
    local_atoms: SlotId,
    local_layers: Vec<Mlp>,
    local_head: Mlp,
    mask_head: Option<Mlp>,
}

/// A block of SchNet.
struct Interaction {
    filter: [Dense; 2],
    source: Dense,
    update: Mlp,
}

impl Interaction {
    /// Its filter network, which is about to be applied to so many `edges`.
    fn filters(&self, w: &Weights, edges: usize) -> Filters {
        let [first, second] = self.filter.each_ref().map(|layer| layer.tensors(w));
        w.tally(2 * edges * first[0].dims()[0].pow(2));
        let caches = self.filter.each_ref().map(|layer| w.cache(layer.weight));
        Filters { first, second, precision: w.precision, caches }
    }
}

/// One set of edges at the current coordinates.
struct Encoded<'a> {
    edges: &'a Edges,
    /// `[M, W]`.
    codes: Matrix,
    /// `[M, 1]`.
    lengths: Matrix,
}

impl GeoDiff {
    pub fn new(config: &GeoDiffConfig, masks: bool, timed: bool, device: &Device) -> Self {
        let (mut layout, w) = (Layout::default(), config.width);
        let mut add = Builder::new(&mut layout, String::new());
        let head = |add: &mut Builder, name, inputs| {
            add.mlp(name, &[inputs, w, w / 2], Relu).then(add.scaled(0.1).head(
                &format!("{name}.2"),
                w / 2,
                1,
            ))
        };
        let block = |add: &mut Builder, index| {
            let mut add = add.within(&format!("global.{index}"));
            let (filter, source) =
                (["filter.0", "filter.1"].map(|name| add.dense(name, w, w)), add.projection("source", w, w));
            Interaction { filter, source, update: add.mlp("update", &[w, w, w], Softplus) }
        };
        let local_layer = |add: &mut Builder, index| {
            let layer = add.mlp(&format!("local.{index}"), &[w, w, w], Relu);
            if index + 1 < config.local_layers { layer.activated() } else { layer }
        };
        let table = |add: &mut Builder, name| add.scaled(3.0).embedding(name, TABLE_ROWS, w).weight;
        Self {
            config: config.clone(),
            time: timed.then(|| Sinusoids::new(w, [1.0, 30.0], device)),
            edge_types: table(&mut add, "edges.types"),
            edge_lengths: Mlp::new(add.offset("edges.lengths.0", 1, w), Relu).then(add.dense(
                "edges.lengths.1",
                w,
                w,
            )),
            global_atoms: table(&mut add, "global.atoms"),
            blocks: (0..config.layers).map(|index| block(&mut add, index)).collect(),
            global_head: head(&mut add, "global.head", 2 * w),
            local_atoms: table(&mut add, "local.atoms"),
            local_layers: (0..config.local_layers).map(|index| local_layer(&mut add, index)).collect(),
            local_head: head(&mut add, "local.head", 2 * w),
            mask_head: masks.then(|| head(&mut add, "mask", w)),
            layout,
        }
    }

    /// SchNet's atoms `[A, W]`, from its embedding `atoms`. `tables` has each block's distant filters `[KNOTS, W]`, or is empty.
    fn global(&self, w: &Weights, mut atoms: Matrix, sets: [&Encoded; 2], tables: &[Matrix]) -> Matrix {
        let scales = sets.map(|set| match self.config.smooth_cutoff {
            true => {
                (set.lengths.clone().clamp_max(CUTOFF) * (std::f32::consts::PI / CUTOFF)).cos() * 0.5 + 0.5
            }
            false => set.within_cutoff(),
        });
        for (index, block) in self.blocks.iter().enumerate() {
            let source = block.source.of(w, atoms.clone());
            let [local, distant] = [(0, None), (1, tables.get(index))].map(|(set, table)| {
                let (Encoded { edges, codes, lengths }, scales) = (sets[set], scales[set].clone());
                let Some(table) = table else {
                    return block.filters(w, edges.count()).convolve(
                        codes.clone(),
                        source.clone(),
                        scales,
                        edges,
                    );
                };
                let places = lengths.clone() * ((KNOTS - 1) as f32 / CUTOFF);
                convolve_from_table(table.clone(), places, source.clone(), scales, edges)
            });
            atoms = block.update.onto(w, local + distant, atoms);
        }
        atoms
    }
}

impl Encoded<'_> {
    /// `[M, 1]`: 1 or 0.
    fn within_cutoff(&self) -> Matrix {
        self.lengths.clone().lower_equal_elem(CUTOFF).float()
    }

    /// Each edge's scalar `[M, 1]`, doubled since the published sum meets each edge in both directions.
    fn scalars(&self, w: &Weights, head: &Mlp, atoms: Matrix) -> Matrix {
        head.of(w, Matrix::cat(vec![edge_products(atoms, self.edges), self.codes.clone()], 1)) * 2.0
    }
}

impl Network for GeoDiff {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Adds the local edges and the others, then the local ones' types as bits.
    fn pack(&self, graphs: &[&Graph], compute: &Compute) -> GraphBatch {
        let (mut local, mut distant, mut types, mut first) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for graph in graphs {
            for (i, j) in (0..graph.size()).flat_map(|i| (0..i).map(move |j| (i, j))) {
                let ends = [first + i as i32, first + j as i32];
                match edge_type(graph.pair(i, j)) {
                    0 => distant.push(ends),
                    kind => {
                        local.push(ends);
                        types.push(1 << kind);
                    }
                }
            }
            first += graph.size() as i32;
        }
        let mut batch = GraphBatch::new(graphs, compute);
        batch.edges = [local, distant].map(|ends| Edges::new(&ends, batch.packing.atoms(), compute)).into();
        types.resize(batch.edges[0].count(), 0);
        batch.indices.push(integers(types, &compute.device));
        batch
    }

    fn embed(&self, w: &Weights, graphs: &GraphBatch) -> Vec<Matrix> {
        let elements = unpack_bits(graphs.atom_codes.clone(), ATOM_WORDS).narrow(1, 0, ELEMENT_BITS);
        let [global, local] =
            [self.global_atoms, self.local_atoms].map(|table| w.look_up(table, elements.clone()));
        let excess = (((global.clone() * global.clone()).sum_dim(1) + 1e-10).sqrt() / 10.0).clamp_min(1.0);
        let local_types = w.look_up(self.edge_types, unpack_bits(graphs.indices[0].clone(), 1));
        let distant_type = w.get(self.edge_types).narrow(0, 0, 1);
        let mut embedding = vec![global / excess, local, local_types, distant_type.clone()];
        let device = graphs.packing.device();
        if w.precision == Precision::Bf16 && device == Device::flex() {
            let lengths = (0..KNOTS).map(|knot| knot as f32 * CUTOFF / (KNOTS - 1) as f32).collect();
            let codes = self.edge_lengths.of(w, matrix(lengths, 1, &device)) * distant_type;
            embedding.extend(self.blocks.iter().map(|block| block.filters(w, KNOTS).of(codes.clone())));
        }
        embedding
    }

    fn predict(&self, w: &Weights, graphs: &GraphBatch, embedding: &[Matrix], input: &Input) -> Prediction {
        let time = self.time.as_ref().map(|code| code.of(input.t.clone().sqrt()));
        let start = |branch: usize| time.iter().cloned().fold(embedding[branch].clone(), Matrix::add);
        let encode = |set: usize| {
            let (edges, lengths) = (&graphs.edges[set], edge_lengths(input.x.clone(), &graphs.edges[set]));
            Encoded {
                edges,
                codes: self.edge_lengths.of(w, lengths.clone()) * embedding[2 + set].clone(),
                lengths,
            }
        };
        let local = encode(0);
        let atoms = self.local_layers.iter().fold(start(1), |atoms, layer| {
            layer.onto(w, rectified_sum(local.codes.clone(), atoms.clone(), local.edges), atoms)
        });
        let scalars = local.scalars(w, &self.local_head, atoms);
        let mut prediction = Prediction::of(along_edges(scalars, input.x.clone(), local.edges));
        if !input.local_only {
            let distant = encode(1);
            let atoms = self.global(w, start(0), [&local, &distant], &embedding[4..]);
            let scalars = distant.scalars(w, &self.global_head, atoms.clone()) * distant.within_cutoff();
            prediction.distant = Some(along_edges(scalars, input.x.clone(), distant.edges));
            prediction.mask = self.mask_head.as_ref().map(|head| head.of(w, atoms));
        }
        prediction
    }

    fn cost(&self, atoms: usize) -> usize {
        atoms * (atoms + 8) * self.config.width / 64
    }
}
