//! The definition of each operation in plain burn tensors, one molecule at a time.
//!
//! These are slow. Tests hold the fused versions and their gradients to them.

mod edges;
mod vectors;

pub use crate::tokens::in_plain_tensors as attention;
pub use edges::*;
pub use vectors::*;

use crate::linear::GELU;
use crate::ops::{DISTANCE_GUARD, FAINTEST_NORM, NEWTON_SCHULZ, NORM_GUARD, RADIAL_SPACING, VOLUME_SCALE};
use crate::packing::Entry;
use crate::{Activation, HEADS, Linear, Matrix, Packing, RADIAL_FUNCTIONS, integers, matrix};
use burn::tensor::Tensor;
use burn::tensor::activation::{relu, sigmoid, silu, softmax};

/// One molecule's rows.
struct Rows(Vec<Entry>);

impl Rows {
    fn size(&self) -> usize {
        self.0.len()
    }

    /// `[n, C]`.
    fn atoms(&self, all: &Matrix) -> Matrix {
        all.clone().narrow(0, self.0[0].first_atom as usize, self.size())
    }

    /// `[n, n, C]`.
    fn pairs(&self, all: &Matrix) -> Tensor<3> {
        let n = self.size();
        all.clone().narrow(0, self.0[0].first_pair as usize, n * n).reshape([n, n, all.dims()[1]])
    }

    /// y_i − y_j `[n, n, 3]` and d_ij `[n, n, 1]`.
    fn separations(&self, points: &Matrix) -> (Tensor<3>, Tensor<3>) {
        let y = self.atoms(points);
        let offsets = y.clone().unsqueeze_dim::<3>(1) - y.unsqueeze_dim(0);
        (offsets.clone(), (offsets.square().sum_dim(2) + DISTANCE_GUARD).sqrt())
    }

    /// `[n, n, 1]`: 1 for two different atoms, else 0.
    fn apart(&self, like: &Matrix) -> Tensor<3> {
        let n = self.size();
        matrix((0..n * n).map(|at| f32::from(at / n != at % n)).collect(), 1, &like.device())
            .reshape([n, n, 1])
    }

    /// The unordered pairs' rows of a symmetric `[n, n, C]`.
    fn lower(&self, pairs: Tensor<3>) -> Matrix {
        let ([n, _, width], device) = (pairs.dims(), pairs.device());
        let lower = (0..n).flat_map(|i| (0..=i).map(move |j| (i * n + j) as i32)).collect();
        pairs.reshape([n * n, width]).select(0, integers(lower, &device))
    }

    /// a_i + b_j `[n, n, P]`.
    fn ends(&self, ends: &Matrix) -> Tensor<3> {
        let (ends, width) = (self.atoms(ends), ends.dims()[1] / 2);
        ends.clone().narrow(1, 0, width).unsqueeze_dim::<3>(1) + ends.narrow(1, width, width).unsqueeze_dim(0)
    }

    /// For each atom's centre: whether there is one `[n, 1]`, its corners one-hot (4 × `[n, n]`), V `[n, 1]`,
    /// and ∇V (4 × `[n, 3]`).
    fn centres(&self, points: &Matrix) -> (Matrix, [Matrix; 4], Matrix, [Matrix; 4]) {
        let (n, device) = (self.size(), points.device());
        let present = matrix(self.0.iter().map(|entry| entry.is_centre as f32).collect(), 1, &device);
        let pick: [Matrix; 4] = std::array::from_fn(|corner| {
            let row = |entry: &Entry| {
                let chosen = entry.corners[corner] as usize;
                (0..n).map(move |atom| f32::from(atom == chosen))
            };
            matrix(self.0.iter().flat_map(row).collect(), n, &device)
        });
        let [a, b, c, d] = pick.clone().map(|pick| pick.matmul(self.atoms(points)));
        let [ab, ac, ad] = [b, c, d].map(|corner| corner - a.clone());
        let at_b = ac.clone().cross(ad.clone(), 1);
        let (at_c, at_d) = (ad.cross(ab.clone(), 1), ab.clone().cross(ac, 1));
        let at_a = -(at_b.clone() + at_c.clone() + at_d.clone());
        (present, pick, (ab * at_b.clone()).sum_dim(1), [at_a, at_b, at_c, at_d])
    }
}

fn per_molecule(packing: &Packing, rows_of: impl Fn(&Rows) -> Matrix) -> Matrix {
    let table: Vec<i32> = packing.table().into_data().try_into_vec().expect("the table holds i32");
    let molecules = bytemuck::cast_slice::<_, Entry>(&table).chunk_by(|a, b| a.first_atom == b.first_atom);
    Tensor::cat(molecules.map(|entries| rows_of(&Rows(entries.to_vec()))).collect(), 0)
}

/// Defines [`Linear::apply`].
pub fn linear(layer: Linear, x: Matrix, residual: Option<Matrix>) -> Matrix {
    let inner = layer.bias.into_iter().fold(x.matmul(layer.weight), Matrix::add);
    residual.into_iter().fold(activate(inner, layer.activation), Matrix::add)
}

/// Defines [`crate::activate`].
pub fn activate(z: Matrix, activation: Activation) -> Matrix {
    match activation {
        Activation::Identity => z,
        Activation::Silu => silu(z),
        Activation::Relu => relu(z),
        Activation::Gelu => z.clone() * sigmoid(z.clone() * (z.square() * GELU[1] + GELU[0])),
        Activation::Softplus => relu(z.clone()) + ((-z.abs()).exp() * 0.5 + 0.5).log(),
    }
}

/// Defines [`crate::blend`].
pub fn blend(a: f32, x: Matrix, b: f32, y: Matrix) -> Matrix {
    x * a + y * b
}

/// Defines [`crate::layer_norm`].
pub fn layer_norm(x: Matrix, gain: Matrix, bias: Matrix) -> Matrix {
    let centred = x.clone() - x.mean_dim(1);
    centred.clone() / (centred.square().mean_dim(1) + NORM_GUARD).sqrt() * gain + bias
}

/// Defines [`crate::centre`].
pub fn centre(points: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| rows.atoms(&points) - rows.atoms(&points).mean_dim(0))
}

/// Defines [`crate::radial_basis`].
pub fn radial_basis(points: Matrix, packing: &Packing) -> Matrix {
    let device = points.device();
    let centres = matrix((0..RADIAL_FUNCTIONS).map(|k| k as f32).collect(), RADIAL_FUNCTIONS, &device);
    per_molecule(packing, |rows| {
        let distances = rows.lower(rows.separations(&points).1);
        (-((distances + 1.0).log() / RADIAL_SPACING - centres.clone()).square()).exp()
    })
}

/// Defines [`crate::pair_features`].
pub fn pair_features(ordered: Option<Matrix>, unordered: Matrix, ends: Matrix, packing: &Packing) -> Matrix {
    let width = unordered.dims()[1];
    let ordered = ordered.unwrap_or_else(|| Matrix::zeros([packing.pairs(), width], &unordered.device()));
    per_molecule(packing, |rows| {
        let (n, entry) = (rows.size(), rows.0[0]);
        let row =
            |i: i32, j: i32| (entry.first_pair + entry.first_atom + i.max(j) * (i.max(j) + 1)) / 2 + i.min(j);
        let mirrored = (0..entry.size).flat_map(|i| (0..entry.size).map(move |j| row(i, j))).collect();
        let unordered = unordered.clone().select(0, integers(mirrored, &ordered.device()));
        silu((rows.pairs(&ordered) + rows.ends(&ends)).reshape([n * n, width]) + unordered)
    })
}

/// Defines [`crate::symmetrise`].
pub fn symmetrise(pairs: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| (rows.pairs(&pairs) + rows.pairs(&pairs).swap_dims(0, 1)).flatten(0, 1))
}

/// Defines [`crate::squared_distances`].
pub fn squared_distances(points: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| rows.lower(rows.separations(&points).0.square().sum_dim(2)))
}

/// Defines [`crate::gated_sum`].
pub fn gated_sum(messages: Matrix, weight: Matrix, bias: Matrix, packing: &Packing) -> Matrix {
    let gated = sigmoid((messages.clone() * weight).sum_dim(1) + bias) * messages;
    per_molecule(packing, |rows| (rows.pairs(&gated) * rows.apart(&gated)).sum_dim(1).flatten(0, 1))
}

/// Defines [`crate::steer`].
pub fn steer(points: Matrix, strengths: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let (offsets, distances) = rows.separations(&points);
        (offsets * rows.pairs(&strengths).tanh() / (distances + 1.0)).sum_dim(1).flatten(0, 1)
    })
}

/// Defines [`crate::pair_attention`].
pub fn pair_attention(qkv: Matrix, pairs: Matrix, bias_weight: Matrix, packing: &Packing) -> Matrix {
    let bias = pairs.clone().matmul(bias_weight);
    let (width, pair_width) = (qkv.dims()[1] / 3, pairs.dims()[1]);
    per_molecule(packing, |rows| {
        let (n, depth) = (rows.size(), width / HEADS);
        let part =
            |index: usize| rows.atoms(&qkv).narrow(1, index * width, width).reshape([1, n, depth, HEADS]);
        let logits = (part(0).swap_dims(0, 1) * part(1)).sum_dim(2) / (depth as f32).sqrt();
        let weights = softmax(logits + rows.pairs(&bias).unsqueeze_dim(2), 1);
        let pairs = rows.pairs(&pairs).reshape([n, n, pair_width / HEADS, HEADS]);
        let of_atoms = (weights.clone() * part(2)).sum_dim(1).reshape([n, width]);
        Tensor::cat(vec![of_atoms, (weights * pairs).sum_dim(1).reshape([n, pair_width])], 1)
    })
}

/// Defines [`crate::move_along_pairs`].
pub fn move_along_pairs(
    points: Matrix,
    pairs: Matrix,
    ends: Matrix,
    weight: Matrix,
    packing: &Packing,
) -> Matrix {
    per_molecule(packing, |rows| {
        let (offsets, distances) = rows.separations(&points);
        let strengths =
            (silu(rows.pairs(&pairs) + rows.ends(&ends)) * weight.clone().unsqueeze_dim(0)).sum_dim(2);
        rows.atoms(&points)
            + (offsets * strengths / (distances.square() + 1.0)).sum_dim(1).reshape([rows.size(), 3])
    })
}

/// Defines [`crate::handedness`].
pub fn handedness(points: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let (present, _, volumes, _) = rows.centres(&points);
        (volumes / VOLUME_SCALE).tanh() * present
    })
}

/// Defines [`crate::push_centres`].
pub fn push_centres(points: Matrix, amounts: Matrix, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let (present, pick, _, slopes) = rows.centres(&points);
        let length = (Tensor::cat(slopes.to_vec(), 1).square().sum_dim(1) + 1.0).sqrt();
        let scale = rows.atoms(&amounts) * present / length;
        let moves =
            pick.into_iter().zip(slopes).map(|(pick, slope)| pick.transpose().matmul(slope * scale.clone()));
        moves.fold(rows.atoms(&points), Matrix::add)
    })
}

/// Defines [`crate::repulsion`].
pub fn repulsion(points: Matrix, reach: f32, packing: &Packing) -> Matrix {
    per_molecule(packing, |rows| {
        let (offsets, distances) = rows.separations(&points);
        let overlaps = (-distances.clone() + reach).clamp_min(0.0);
        (offsets * overlaps / distances).sum_dim(1).reshape([rows.size(), 3])
    })
}

/// Defines [`crate::orthogonalise`].
pub fn orthogonalise(stack: Matrix, [rows, columns]: [usize; 2]) -> Matrix {
    let (([a, b, c], iterations), count) = (NEWTON_SCHULZ, stack.dims()[0]);
    let norms = stack.clone().square().sum_dim(1).sqrt().clamp_min(FAINTEST_NORM);
    let widen = |x: Tensor<3>| if rows > columns { x.transpose() } else { x };
    let mut x = widen((stack / norms).reshape([count, rows, columns]));
    for _ in 0..iterations {
        let gram = x.clone().matmul(x.clone().transpose());
        x = x.clone() * a + (gram.clone() * b + gram.clone().matmul(gram) * c).matmul(x);
    }
    widen(x).reshape([count, rows * columns])
}
