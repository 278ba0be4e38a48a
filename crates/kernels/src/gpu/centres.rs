//! [`crate::handedness`] and [`crate::push_centres`]. Each atom gathers from the centres that it is a corner of.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, empty, empty_like, launch, table};
use crate::extension::{Gpu, Op, unpack};
use crate::ops::{Handedness, PushCentres, VOLUME_SCALE};
use crate::packing::ENTRY;
use cubecl::prelude::*;

/// A vector at each corner of a centre.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
struct Corners {
    a: Vec3,
    b: Vec3,
    c: Vec3,
    d: Vec3,
}

/// The row of corner `k` of the centre at row `centre`.
#[cube]
fn corner(table: &[i32], centre: usize, k: usize) -> usize {
    (table[centre * ENTRY] + table[centre * ENTRY + 4 + k]) as usize
}

#[cube]
fn is_centre(table: &[i32], row: usize) -> bool {
    table[row * ENTRY + 3] != 0
}

#[cube]
impl Corners {
    fn read(table: &[i32], points: &[f32], centre: usize) -> Corners {
        Corners {
            a: Vec3::read(points, corner(table, centre, 0)),
            b: Vec3::read(points, corner(table, centre, 1)),
            c: Vec3::read(points, corner(table, centre, 2)),
            d: Vec3::read(points, corner(table, centre, 3)),
        }
    }

    /// The vector at the atom of `row`, or zero if that is no corner.
    fn at(&self, table: &[i32], centre: usize, row: usize) -> Vec3 {
        let a = self.a.times(select(corner(table, centre, 0) == row, 1.0f32, 0.0));
        let b = self.b.times(select(corner(table, centre, 1) == row, 1.0f32, 0.0));
        let c = self.c.times(select(corner(table, centre, 2) == row, 1.0f32, 0.0));
        a.plus(b).plus(c).plus(self.d.times(select(corner(table, centre, 3) == row, 1.0f32, 0.0)))
    }

    fn dot(&self, other: Corners) -> f32 {
        self.a.dot(other.a) + self.b.dot(other.b) + self.c.dot(other.c) + self.d.dot(other.d)
    }

    fn plus_times(&self, other: Corners, factor: f32) -> Corners {
        Corners {
            a: self.a.plus(other.a.times(factor)),
            b: self.b.plus(other.b.times(factor)),
            c: self.c.plus(other.c.times(factor)),
            d: self.d.plus(other.d.times(factor)),
        }
    }

    /// The bilinear form whose value at (y, y) is ∇V at y.
    fn cofactors(&self, right: Corners) -> Corners {
        let b = self.c.minus(self.a).cross(right.d.minus(right.a));
        let c = self.d.minus(self.a).cross(right.b.minus(right.a));
        let d = self.b.minus(self.a).cross(right.c.minus(right.a));
        Corners { a: b.plus(c).plus(d).times(-1.0), b, c, d }
    }

    /// tanh(V/10). Some GPUs' tanh overflows for large arguments.
    fn hand(&self) -> f32 {
        let volume = self.b.minus(self.a).dot(self.c.minus(self.a).cross(self.d.minus(self.a)));
        (volume / VOLUME_SCALE).clamp(-20.0, 20.0).tanh()
    }
}

#[cube(launch)]
fn read_hands(table: &[i32], points: &[f32], hands: &mut [f32], rows: usize) {
    let row = own_row(rows);
    hands[row] = select(is_centre(table, row), Corners::read(table, points, row).hand(), 0.0);
}

#[cube(launch)]
fn back_from_hands(table: &[i32], points: &[f32], d_hands: &[f32], d_points: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for centre in range_stepped(atom.first_atom + lane(), atom.first_atom + atom.n, ROW_THREADS) {
        if is_centre(table, centre) {
            let corners = Corners::read(table, points, centre);
            let d_volume = d_hands[centre] * (1.0 - corners.hand() * corners.hand()) / VOLUME_SCALE;
            sum.gain(corners.cofactors(corners).at(table, centre, atom.row).times(d_volume));
        }
    }
    sum.row_sum().write(d_points, atom.row);
}

#[cube(launch)]
fn push(table: &[i32], points: &[f32], amounts: &[f32], moved: &mut [f32], rows: usize) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    for centre in range_stepped(atom.first_atom + lane(), atom.first_atom + atom.n, ROW_THREADS) {
        if is_centre(table, centre) {
            let corners = Corners::read(table, points, centre);
            let slope = corners.cofactors(corners);
            sum.gain(
                slope.at(table, centre, atom.row).times(amounts[centre] / (slope.dot(slope) + 1.0).sqrt()),
            );
        }
    }
    Vec3::read(points, atom.row).plus(sum.row_sum()).write(moved, atom.row);
}

#[cube(launch)]
fn back_from_push(
    table: &[i32],
    points: &[f32],
    amounts: &[f32],
    d_moved: &[f32],
    d_points: &mut [f32],
    d_amounts: &mut [f32],
    rows: usize,
) {
    let atom = Atom::own(table, rows);
    let mut sum = Vec3::zero();
    let mut d_amount = 0.0f32;
    for centre in range_stepped(atom.first_atom + lane(), atom.first_atom + atom.n, ROW_THREADS) {
        if is_centre(table, centre) {
            let (corners, d_corners) =
                (Corners::read(table, points, centre), Corners::read(table, d_moved, centre));
            let slope = corners.cofactors(corners);
            let length = (slope.dot(slope) + 1.0).sqrt();
            let along = d_corners.dot(slope) / length;
            d_amount += select(centre == atom.row, along, 0.0);
            let across = d_corners.plus_times(slope, -along / length);
            let bent = corners.cofactors(across).plus_times(across.cofactors(corners), 1.0);
            sum.gain(bent.at(table, centre, atom.row).times(amounts[centre] / length));
        }
    }
    d_amounts[atom.row] = row_sum(d_amount);
    Vec3::read(d_moved, atom.row).plus(sum.row_sum()).write(d_points, atom.row);
}

impl Op<Gpu, 1> for Handedness {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let hands = empty(&points, [self.0.atoms(), 1]);
        launch!(read_hands, self.0.atoms(), [table(&self.0), points, hands]);
        (hands, vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let [points] = unpack(saved);
        let d_points = empty_like(points);
        launch!(back_from_hands, self.0.atoms(), [table(&self.0), points, gradient, d_points]);
        [Some(d_points)]
    }
}

impl Op<Gpu, 2> for PushCentres {
    fn forward(&self, [points, amounts]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let moved = empty_like(&points);
        launch!(push, self.0.atoms(), [table(&self.0), points, amounts, moved]);
        (moved, vec![points, amounts])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [points, amounts] = unpack(saved);
        let [d_points, d_amounts] = [points, amounts].map(empty_like);
        launch!(
            back_from_push,
            self.0.atoms(),
            [table(&self.0), points, amounts, gradient, d_points, d_amounts]
        );
        [d_points, d_amounts].map(Some)
    }
}
