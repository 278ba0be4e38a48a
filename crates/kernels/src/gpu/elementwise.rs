//! Operations that make one simple pass.

use super::thread::*;
use super::{Buffer, empty, empty_like, launch, launch_flat, table};
use crate::Packing;
use crate::extension::{Gpu, Native, Op};
use crate::ops::{Blend, Centre, Constants};
use cubecl::prelude::*;

#[cube(launch)]
fn blend(x: &[f32], y: &[f32], sum: &mut [f32], rows: usize, count: usize, a: f32, b: f32) {
    let at = own_value(rows, count);
    sum[at] = a * x[at] + b * y[at];
}

impl Op<Gpu, 2> for Blend {
    fn forward(&self, [x, y]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let sum = empty_like(&x);
        launch_flat!(blend, x.meta.num_elements(), [x, y, sum], self.0[0], self.0[1]);
        (sum, Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        self.gradients::<Gpu>(gradient)
    }
}

#[cube(launch)]
fn centre(table: &[i32], points: &[f32], centred: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        sum.gain(Vec3::read(points, atom.first_atom + j));
    }
    Vec3::read(points, atom.row).minus(sum.row_sum().times(1.0 / atom.n as f32)).write(centred, atom.row);
}

impl Op<Gpu, 1> for Centre {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let centred = empty_like(&points);
        launch!(centre, self.0.atoms(), [table(&self.0), points, centred]);
        (centred, Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [Some(Op::<Gpu, 1>::forward(self, [gradient], false).0)]
    }
}

#[cube(launch)]
fn repel(table: &[i32], points: &[f32], forces: &mut [f32], rows: usize, reach: f32) {
    let atom = Atom::own(table, rows);
    let mut force = Vec3::zero();
    for j in range_stepped(lane(), atom.n, ROW_THREADS) {
        let offset = atom.offset(points, j);
        force.gain(offset.times((reach - offset.length()).max(0.0) / offset.length()));
    }
    force.row_sum().write(forces, atom.row);
}

#[cube(launch)]
fn spread_bits(codes: &[i32], bits: &mut [f32], rows: usize) {
    let row = own_row(rows);
    bits[row * ROW_THREADS + lane()] = ((codes[row] >> lane() as i32) & 1) as f32;
}

impl Constants for Gpu {
    fn repulsion(points: Buffer, reach: f32, packing: &Packing) -> Buffer {
        let forces = empty_like(&points);
        launch!(repel, packing.atoms(), [table(packing), points, forces], reach);
        forces
    }

    fn unpack_bits(codes: Buffer) -> Buffer {
        let count = codes.meta.num_elements();
        let bits = empty(&codes, [count, 32]);
        launch!(spread_bits, count, [Self::dense(codes), bits]);
        bits
    }
}
