//! The graph network that predicts the Fourier coefficients of every dihedral. It runs once for a molecule.

use super::profile::{BASIS, HARMONIC_COUNT, OBSERVATION, compute_harmonics};
use super::{ANGLE_COUNT, Coefficients, TorsionBond, list_torsion_bonds};
use crate::graph::ATOM_WORDS;
use crate::layers::{Builder, Dense, Mlp, Norm};
use crate::weights::SlotId;
use crate::{Environment, Error, ExplicitAtoms, FlagshipConfig, Graph, GraphBatch, Layout, Weights};
use burn::tensor::activation::log_softmax;
use ssd_chemistry::Molecule;
use ssd_dynamics::ConfigError;
use ssd_geometry::Point;
use ssd_kernels::{
    Activation, Compute, DeviceError, Edges, HEADS, Matrix, Packing, activate, bundle, convolve,
    edge_products, matrix, pair_attention, pair_features, symmetrise, try_values, unpack_bits,
};

/// A GPU's bond count is rounded up to a multiple of this, so that shapes recur.
const BOND_PADDING: usize = 1024;

/// The input of the network for one molecule.
#[derive(Clone, Debug)]
pub struct TorsionGraph {
    /// The bonds that get a density.
    pub bonds: Vec<TorsionBond>,
    graph: Graph,
    /// The dihedrals of all bonds, as rows of `graph`.
    dihedrals: Vec<[usize; 4]>,
}

impl TorsionGraph {
    /// The united-atom features of `molecule`. Tetrahedral centres are left out, since open ones must not matter.
    pub fn new(molecule: &Molecule, environment: Environment) -> Result<Self, Error> {
        let (explicit, bonds) = (ExplicitAtoms::new(molecule, true), list_torsion_bonds(molecule));
        let mut achiral = molecule.clone();
        achiral.stereo.centres.clear();
        let graph = Graph::of(&achiral)?.restrict(&explicit, environment);
        let get_row =
            |atom| usize::from(explicit.get_row(atom).expect("a dihedral has no hydrogen on carbon"));
        let dihedrals =
            bonds.iter().flat_map(|bond| &bond.dihedrals).map(|atoms| atoms.map(get_row)).collect();
        Ok(Self { bonds, graph, dihedrals })
    }
}

/// One conformer to train on.
#[derive(Clone, Debug)]
pub struct TorsionExample {
    graph: TorsionGraph,
    /// `[dihedrals, 2K]`.
    harmonics: Vec<f32>,
    /// Whether each bond counts in the loss.
    observed: Vec<bool>,
}

impl TorsionExample {
    /// Crystallography does not resolve hydrogens, so in `Environment::Bound` their rotamers do not count.
    pub fn new(molecule: &Molecule, positions: &[Point], environment: Environment) -> Result<Self, Error> {
        let graph = TorsionGraph::new(molecule, environment)?;
        let dihedrals = graph.bonds.iter().flat_map(|bond| &bond.dihedrals);
        let harmonics = dihedrals.flat_map(|&atoms| compute_harmonics(atoms, positions)).collect();
        let is_observed =
            |bond: &TorsionBond| environment == Environment::Vacuum || !bond.moves_only_hydrogens;
        Ok(Self { observed: graph.bonds.iter().map(is_observed).collect(), harmonics, graph })
    }

    /// The number of bonds that count in the loss.
    pub fn count_observed_bonds(&self) -> usize {
        self.observed.iter().filter(|&&observed| observed).count()
    }
}

/// Examples on a device, with Q dihedrals and B bonds, padding included.
#[derive(Clone, Debug)]
pub struct TorsionBatch {
    graphs: GraphBatch,
    /// `[Q, 2K]`.
    harmonics: Matrix,
    /// Edge q joins the bond of dihedral q to a spare row, which makes `convolve` a sum over each bond.
    membership: Edges,
    /// `[2K, ANGLE_COUNT]`.
    basis: Matrix,
    /// `[2B, ANGLE_COUNT]`: the observed distribution times the bond's weight in the loss. Spare rows are zero.
    targets: Matrix,
}

bundle!(TorsionBatch { graphs, harmonics, membership, basis, targets });

/// Attention biased by pair features, as in the flagship, but without coordinates.
struct Layer {
    attention_norm: Norm,
    ends: Dense,
    qkv: Dense,
    logit_bias: SlotId,
    attended: Dense,
    messages: Dense,
    mlp_norm: Norm,
    mlp: Mlp,
}

/// SiLU(pairs_ij + a_i + b_j), `[E, P]`, where `ends` `[A, 2P]` holds a, then b.
fn combine_pairs(pairs: Matrix, ends: Matrix, packing: &Packing) -> Matrix {
    let zeros = Matrix::zeros([packing.unordered_pairs(), pairs.dims()[1]], &packing.device());
    pair_features(Some(pairs), zeros, ends, packing)
}

impl Layer {
    fn new(mut add: Builder, config: &FlagshipConfig) -> Self {
        let (width, pair_width) = (config.width, config.pair_width);
        Self {
            attention_norm: add.norm("attention_norm", width),
            ends: add.dense("ends", width, 2 * pair_width),
            qkv: add.dense("qkv", width, 3 * width),
            logit_bias: add.scaled(3.0).projection("logit_bias", pair_width, HEADS).weight,
            attended: add.dense("attended", width + pair_width, width),
            messages: add.projection("messages", pair_width, pair_width),
            mlp_norm: add.norm("mlp_norm", width),
            mlp: add.mlp("mlp", &[width, width * config.mlp_ratio, width], Activation::Silu),
        }
    }

    /// The new `atoms` `[A, W]` and `pairs` `[E, P]`.
    fn forward(&self, w: &Weights, (atoms, pairs): (Matrix, Matrix), packing: &Packing) -> (Matrix, Matrix) {
        let normed = self.attention_norm.of(w, atoms.clone());
        let features = combine_pairs(pairs.clone(), self.ends.of(w, normed.clone()), packing);
        let attended =
            pair_attention(self.qkv.of(w, normed), features.clone(), w.get(self.logit_bias), packing);
        let atoms = self.attended.onto(w, attended, atoms);
        (self.mlp.onto(w, self.mlp_norm.of(w, atoms.clone()), atoms), self.messages.onto(w, features, pairs))
    }
}

/// A graph transformer whose output for a dihedral a–b–c–d is the same as for d–c–b–a.
pub struct TorsionNetwork {
    config: FlagshipConfig,
    layout: Layout,
    atoms: Dense,
    pairs: Dense,
    layers: Vec<Layer>,
    output_norm: Norm,
    output_ends: Dense,
    /// The factors of the products over atoms, and over pairs.
    factors: [Dense; 2],
    /// One for each edge list of [`pack`](Self::pack).
    products: [Dense; 4],
    head: Mlp,
}

impl TorsionNetwork {
    /// Fails if `config` is out of range.
    pub fn new(config: &FlagshipConfig) -> Result<Self, ConfigError> {
        config.validate()?;
        let (width, pair_width, mut layout) = (config.width, config.pair_width, Layout::default());
        let mut add = Builder::new(&mut layout, String::new());
        let hidden = add.dense("hidden", width, width);
        Ok(Self {
            config: config.clone(),
            head: Mlp::new(hidden, Activation::Silu).then(add.head("coefficients", width, HARMONIC_COUNT)),
            atoms: add.embedding("atoms", 32 * ATOM_WORDS, width),
            pairs: add.scaled(3.0).embedding("pairs", 32, pair_width),
            layers: (0..config.layers)
                .map(|index| Layer::new(add.within(&format!("layers.{index}")), config))
                .collect(),
            output_norm: add.norm("output_norm", width),
            output_ends: add.dense("output_ends", width, 2 * pair_width),
            factors: [
                add.offset("atom_factors", width, width),
                add.offset("pair_factors", pair_width, 2 * pair_width),
            ],
            products: std::array::from_fn(|index| {
                add.dense(&format!("products.{index}"), [width, 2 * pair_width][index / 2], width)
            }),
            layout,
        })
    }

    /// Its parameters.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The size of the tensors of `example`, in the units of [`Network::cost`](crate::Network::cost).
    pub fn compute_cost(&self, example: &TorsionExample) -> usize {
        self.config.cost(example.graph.graph.size())
    }

    /// Adds four edges for each dihedral: the atoms b–c and a–d, then the pair rows ad–bc and ac–bd.
    fn pack(graphs: &[&TorsionGraph], compute: &Compute) -> GraphBatch {
        let mut batch = GraphBatch::new(&graphs.iter().map(|each| &each.graph).collect::<Vec<_>>(), compute);
        let (mut lists, mut first_atom, mut first_pair) = (<[Vec<[i32; 2]>; 4]>::default(), 0, 0);
        for TorsionGraph { graph, dihedrals, .. } in graphs {
            let atom = |index: usize| (first_atom + index) as i32;
            let pair = |i: usize, j: usize| (first_pair + i * graph.size() + j) as i32;
            for &[a, b, c, d] in dihedrals {
                let edges = [
                    [atom(b), atom(c)],
                    [atom(a), atom(d)],
                    [pair(a, d), pair(b, c)],
                    [pair(a, c), pair(b, d)],
                ];
                lists.iter_mut().zip(edges).for_each(|(list, edge)| list.push(edge));
            }
            (first_atom, first_pair) = (first_atom + graph.size(), first_pair + graph.size().pow(2));
        }
        let row_counts = [batch.packing.atoms(), batch.packing.pairs()];
        batch.edges = (0..4).map(|index| Edges::new(&lists[index], row_counts[index / 2], compute)).collect();
        batch
    }

    /// `[Q, K]`.
    fn forward(&self, w: &Weights, graphs: &GraphBatch) -> Matrix {
        let (packing, edges) = (&graphs.packing, &graphs.edges);
        let embedded = (
            self.atoms.of(w, unpack_bits(graphs.atom_codes.clone(), ATOM_WORDS)),
            self.pairs.of(w, unpack_bits(graphs.pair_codes.clone(), 1)),
        );
        let (atoms, pairs) =
            self.layers.iter().fold(embedded, |state, layer| layer.forward(w, state, packing));
        let atoms = self.output_norm.of(w, atoms);
        let pairs = symmetrise(combine_pairs(pairs, self.output_ends.of(w, atoms.clone()), packing), packing);
        let factors = [self.factors[0].of(w, atoms), self.factors[1].of(w, pairs)];
        let product = |index: usize| edge_products(factors[index / 2].clone(), &edges[index]);
        let first = self.products[0].of(w, product(0));
        let sum = (1..4).fold(first, |sum, index| self.products[index].onto(w, product(index), sum));
        self.head.of(w, activate(sum, Activation::Silu))
    }

    /// For each bond of `graph`, the coefficients of each of its dihedrals.
    pub fn predict(
        &self,
        weights: &Weights,
        graph: &TorsionGraph,
        compute: &Compute,
    ) -> Result<Vec<Vec<Coefficients>>, DeviceError> {
        if graph.bonds.is_empty() {
            return Ok(Vec::new());
        }
        let values = try_values(self.forward(weights, &Self::pack(&[graph], compute)))?;
        let mut rows = values.as_chunks().0.iter().copied();
        Ok(graph.bonds.iter().map(|bond| rows.by_ref().take(bond.dihedrals.len()).collect()).collect())
    }

    /// Packs `examples`. Each observed bond has `bond_weight` in the loss.
    pub fn build_batch(
        &self,
        examples: &[&TorsionExample],
        bond_weight: f32,
        compute: &Compute,
    ) -> TorsionBatch {
        let graphs = Self::pack(&examples.iter().map(|example| &example.graph).collect::<Vec<_>>(), compute);
        let bonds = || examples.iter().flat_map(|example| example.graph.bonds.iter().zip(&example.observed));
        let bond_count =
            bonds().count().max(1).next_multiple_of(if compute.is_cpu() { 1 } else { BOND_PADDING });
        let members = (0..).zip(bonds()).flat_map(|(row, (bond, _))| {
            std::iter::repeat_n([row, row + bond_count as i32], bond.dihedrals.len())
        });
        let membership = Edges::new(&members.collect::<Vec<_>>(), 2 * bond_count, compute);
        let harmonics = examples.iter().flat_map(|example| &example.harmonics).copied().collect();
        let targets =
            bonds().flat_map(|(_, &observed)| OBSERVATION.map(|p| p * bond_weight * f32::from(observed)));
        TorsionBatch {
            harmonics: graphs.filled(harmonics, [membership.count(), 2 * HARMONIC_COUNT]),
            basis: matrix(BASIS.as_flattened().into(), ANGLE_COUNT, &compute.device),
            targets: graphs.filled(targets.collect(), [2 * bond_count, ANGLE_COUNT]),
            membership,
            graphs,
        }
    }

    /// The weighted sum of [`TorsionProfile::compute_loss`](super::TorsionProfile::compute_loss), `[1, 1]`.
    pub fn compute_loss(&self, weights: &Weights, batch: &TorsionBatch) -> Matrix {
        let (coefficients, edges) = (self.forward(weights, &batch.graphs), &batch.membership);
        let terms = Matrix::cat(vec![coefficients.clone(), coefficients], 1) * batch.harmonics.clone();
        let ones = |shape: [usize; 2]| Matrix::ones(shape, &batch.graphs.packing.device());
        let amplitudes =
            convolve(terms, ones([edges.atoms(), 2 * HARMONIC_COUNT]), ones([edges.count(), 1]), edges);
        let log_density = log_softmax(weights.product(amplitudes, batch.basis.clone()), 1);
        -(log_density * batch.targets.clone()).sum().reshape([1, 1])
    }
}
