//! Van der Waals and electrostatic energy between all atoms three or more bonds apart, with no cutoff.

use super::lanes::*;
use super::rules;
use super::tables::AtomType;

/// Coulomb's constant in kcal Å/mol.
const COULOMB: f64 = 332.0716;

/// One atom against sixteen earlier ones. Excluded pairs have zero depth and charge.
#[derive(Clone, Debug)]
#[repr(align(64))]
struct Block {
    inverse_radius: [f32; LANES],
    depth: [f32; LANES],
    charge: [f32; LANES],
}

/// Working space: the positions and gradients of sixteen atoms, by coordinate.
#[derive(Clone, Default)]
#[repr(align(64))]
pub(super) struct Column {
    points: [[f32; LANES]; 3],
    gradient: [[f32; LANES]; 3],
}

#[derive(Clone, Debug)]
pub(super) struct Pairs {
    atom_count: usize,
    /// The lower triangle, row by row.
    blocks: Vec<Block>,
}

impl Pairs {
    pub fn new(atoms: &[AtomType], charges: &[f64], graph_distances: &[u8]) -> Self {
        let mut kinds = atoms.to_vec();
        let get_key = |atom: &AtomType| atom.van_der_waals.map(f64::to_bits);
        kinds.sort_unstable_by_key(get_key);
        kinds.dedup_by_key(|kind| get_key(kind));
        let wells: Vec<Vec<_>> =
            kinds.iter().map(|a| kinds.iter().map(|b| rules::van_der_waals(a, b)).collect()).collect();
        let kind_of: Vec<_> =
            atoms.iter().map(|atom| kinds.partition_point(|kind| get_key(kind) < get_key(atom))).collect();
        let mut blocks = Vec::new();
        for (i, row) in graph_distances.chunks(atoms.len()).enumerate() {
            for (column, bonds) in row[..i].chunks(LANES).enumerate() {
                let mut block =
                    Block { inverse_radius: [0.25; LANES], depth: [0.0; LANES], charge: [0.0; LANES] };
                for (lane, &bonds) in bonds.iter().enumerate().filter(|&(_, &bonds)| bonds >= 3) {
                    let j = column * LANES + lane;
                    let [radius, depth] = wells[kind_of[i]][kind_of[j]];
                    let share = if bonds == 3 { 0.75 } else { 1.0 };
                    block.inverse_radius[lane] = radius.recip() as f32;
                    block.depth[lane] = depth as f32;
                    block.charge[lane] = (COULOMB * share * charges[i] * charges[j]) as f32;
                }
                blocks.push(block);
            }
        }
        Self { atom_count: atoms.len(), blocks }
    }

    /// Returns the energy and sets `gradient`. Both slices hold sixteen atoms for each of `columns`.
    ///
    /// With ρ = r/R, a pair has E = ε (1.07/(ρ + 0.07))⁷ (1.12/(ρ⁷ + 0.12) − 2) + q/(r + 0.05).
    #[inline(always)]
    pub fn evaluate<S: Simd>(
        &self,
        simd: S,
        electrostatics: f32,
        points: &[Quad],
        gradient: &mut [Quad],
        columns: &mut [Column],
    ) -> f64 {
        const IN_ORDER: [u16; LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];
        for (column, points) in columns.iter_mut().zip(points.as_chunks::<LANES>().0) {
            *column =
                Column { points: Vectors::gather(simd, points, &IN_ORDER).store(), ..Default::default() };
        }
        gradient.fill([0.0; 4]);
        let mut total = 0.0;
        let mut blocks = self.blocks.iter();
        for i in 1..self.atom_count {
            let point = Vectors::splat(simd, points[i]);
            let (mut energy, mut sum) = (Lanes::splat(simd, 0.0), Vectors::splat(simd, [0.0; 4]));
            for (column, block) in columns[..i.div_ceil(LANES)].iter_mut().zip(&mut blocks) {
                let offset = point - Vectors::load(simd, &column.points);
                let r = offset.dot(offset).max(TINY).min(1.0 / TINY).sqrt();
                let inverse_radius = Lanes::from_slice(simd, &block.inverse_radius);
                let rho = r * inverse_radius;
                let rho6 = sixth_power(rho);
                let (near, far, buffered) = (rho + 0.07, rho6.mul_add(rho, 0.12), r + 0.05);
                // Each division serves two denominators.
                let (over_both, over_lengths) = (1.0 / (near * far), 1.0 / (r * buffered));
                let (over_near, over_far) = (over_both * far, over_both * near);
                let ratio = over_near * 1.07;
                let wall = Lanes::from_slice(simd, &block.depth) * ratio * sixth_power(ratio);
                let dispersion = wall * over_far.mul_add(1.12, -2.0);
                let coulomb = Lanes::from_slice(simd, &block.charge) * electrostatics * over_lengths * r;
                energy += dispersion + coulomb;
                let by_rho = dispersion.mul_add(over_near, wall * (rho6 * over_far) * over_far * 1.12) * 7.0;
                let repulsion = (by_rho * inverse_radius).mul_add(buffered, coulomb) * over_lengths;
                let push = offset * repulsion;
                sum = sum - push;
                column.gradient = (Vectors::load(simd, &column.gradient) + push).store();
            }
            gradient[i] = [sum.0.reduce_sum(), sum.1.reduce_sum(), sum.2.reduce_sum(), 0.0];
            total += f64::from(energy.reduce_sum());
        }
        for (column, gradient) in columns.iter().zip(gradient.as_chunks_mut::<LANES>().0) {
            Vectors::load(simd, &column.gradient).scatter_add(gradient, &IN_ORDER);
        }
        total
    }
}

#[inline(always)]
fn sixth_power<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let square = x * x;
    square * square * square
}
