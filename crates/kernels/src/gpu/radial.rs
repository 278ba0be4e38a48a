//! [`crate::radial_basis`]. A row's threads take two pairs at a time.

use super::thread::*;
use super::{Buffer, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::ops::{RADIAL_FUNCTIONS, RADIAL_SPACING, RadialBasis};
use cubecl::prelude::*;

const PAIRS_AT_ONCE: usize = ROW_THREADS / RADIAL_FUNCTIONS;

/// From `distance` to the centre of this thread's Gaussian, in spacings.
#[cube]
fn gap(distance: f32) -> f32 {
    (lane() % RADIAL_FUNCTIONS) as f32 - (distance + 1.0).ln() / RADIAL_SPACING
}

#[cube(launch)]
fn forward(table: &[i32], points: &[f32], basis: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    for j in range_stepped(lane() / RADIAL_FUNCTIONS, atom.i + 1, PAIRS_AT_ONCE) {
        let gap = gap(atom.offset(points, j).length());
        basis[atom.unordered(j) * RADIAL_FUNCTIONS + lane() % RADIAL_FUNCTIONS] = (-gap * gap).exp();
    }
}

#[cube(launch)]
fn backward(table: &[i32], points: &[f32], d_basis: &[f32], d_points: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for j in range_stepped(lane() / RADIAL_FUNCTIONS, atom.n, PAIRS_AT_ONCE) {
        let offset = atom.offset(points, j);
        let distance = offset.length();
        let gap = gap(distance);
        let slope = 2.0 * gap * (-gap * gap).exp() / (RADIAL_SPACING * (distance + 1.0) * distance);
        sum.gain(
            offset.times(slope * d_basis[atom.unordered(j) * RADIAL_FUNCTIONS + lane() % RADIAL_FUNCTIONS]),
        );
    }
    sum.row_sum().write(d_points, atom.row);
}

impl Op<Gpu, 1> for RadialBasis {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let basis = empty(&points, [self.0.unordered_pairs(), RADIAL_FUNCTIONS]);
        launch!(forward, self.0.atoms(), [table(&self.0), points, basis]);
        (basis, vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let [points] = unpack(saved);
        let d_points = empty_like(points);
        launch!(backward, self.0.atoms(), [table(&self.0), points, gradient, d_points]);
        [Some(d_points)]
    }
}
