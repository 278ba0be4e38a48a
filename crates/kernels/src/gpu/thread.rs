//! What every kernel's threads share: finding their place, summing across a row, and small vectors.

use crate::ops::DISTANCE_GUARD;
use crate::packing::ENTRY;
use cubecl::prelude::*;

pub(super) const ROW_THREADS: usize = 32;
pub(super) const CUBE_ROWS: usize = 4;

/// This thread's row. Threads past the end repeat the last one, so that all of them reach every barrier.
/// A kernel must therefore never read a value that it later changes.
#[cube]
pub(super) fn own_row(rows: usize) -> usize {
    (CUBE_POS * CUBE_ROWS + UNIT_POS_Y as usize).min(rows - 1)
}

/// This thread's place in its row.
#[cube]
pub(super) fn lane() -> usize {
    UNIT_POS_X as usize
}

/// This thread's value under `launch_flat`. Threads past the end repeat the last one.
#[cube]
pub(super) fn own_value(rows: usize, count: usize) -> usize {
    (own_row(rows) * ROW_THREADS + lane()).min(count - 1)
}

/// The sum of `value` over the row's threads. Through shared memory, since a subgroup may be narrower than a row.
#[cube]
pub(super) fn row_sum(value: f32) -> f32 {
    let mut terms = Shared::<[f32]>::new_slice(ROW_THREADS * CUBE_ROWS);
    let start = UNIT_POS_Y as usize * ROW_THREADS;
    terms[start + lane()] = value;
    sync_cube();
    let mut sum = 0.0f32;
    for index in 0..ROW_THREADS {
        sum += terms[start + index];
    }
    sync_cube();
    sum
}

#[cube]
pub(super) fn sigmoid(z: f32) -> f32 {
    1.0 / (1.0 + (-z).min(80.0).exp())
}

#[cube]
pub(super) fn silu(z: f32) -> f32 {
    z * sigmoid(z)
}

#[cube]
pub(super) fn silu_slope(z: f32) -> f32 {
    let gate = sigmoid(z);
    gate + z * gate * (1.0 - gate)
}

/// An atom and its molecule.
#[derive(CubeType, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Atom {
    /// Its row in the batch.
    pub row: usize,
    /// Its number in the molecule.
    pub i: usize,
    pub n: usize,
    pub first_atom: usize,
    pub first_pair: usize,
}

#[cube]
impl Atom {
    pub fn own(table: &[i32], rows: usize) -> Atom {
        let row = own_row(rows);
        let first_atom = table[row * ENTRY] as usize;
        let (n, first_pair) = (table[row * ENTRY + 1] as usize, table[row * ENTRY + 2] as usize);
        Atom { row, i: row - first_atom, n, first_atom, first_pair }
    }

    /// The row of the pair (i, j).
    pub fn outgoing(&self, j: usize) -> usize {
        self.first_pair + self.i * self.n + j
    }

    /// The row of the pair (j, i).
    pub fn incoming(&self, j: usize) -> usize {
        self.first_pair + j * self.n + self.i
    }

    pub fn unordered(&self, j: usize) -> usize {
        let larger = self.i.max(j);
        (self.first_pair + self.first_atom + larger * (larger + 1)) / 2 + self.i.min(j)
    }

    /// y_i − y_j.
    pub fn offset(&self, points: &[f32], j: usize) -> Vec3 {
        Vec3::read(points, self.row).minus(Vec3::read(points, self.first_atom + j))
    }
}

#[derive(CubeType, CubeTypeMut, Clone, Copy)]
#[expand(derive(Clone, Copy))]
pub(super) struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

#[cube]
impl Vec3 {
    pub fn zero() -> Vec3 {
        Vec3 { x: 0.0, y: 0.0, z: 0.0 }
    }

    pub fn read(points: &[f32], row: usize) -> Vec3 {
        Vec3 { x: points[3 * row], y: points[3 * row + 1], z: points[3 * row + 2] }
    }

    pub fn write(&self, points: &mut [f32], row: usize) {
        points[3 * row] = self.x;
        points[3 * row + 1] = self.y;
        points[3 * row + 2] = self.z;
    }

    pub fn plus(&self, other: Vec3) -> Vec3 {
        Vec3 { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }

    pub fn minus(&self, other: Vec3) -> Vec3 {
        self.plus(other.times(-1.0))
    }

    pub fn times(&self, factor: f32) -> Vec3 {
        Vec3 { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }

    pub fn gain(&mut self, other: Vec3) {
        self.x += other.x;
        self.y += other.y;
        self.z += other.z;
    }

    pub fn dot(&self, other: Vec3) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn cross(&self, other: Vec3) -> Vec3 {
        Vec3 {
            x: self.y * other.z - self.z * other.y,
            y: self.z * other.x - self.x * other.z,
            z: self.x * other.y - self.y * other.x,
        }
    }

    /// Guarded at zero.
    pub fn length(&self) -> f32 {
        (self.x * self.x + self.y * self.y + self.z * self.z + DISTANCE_GUARD).sqrt()
    }

    pub fn row_sum(&self) -> Vec3 {
        Vec3 { x: row_sum(self.x), y: row_sum(self.y), z: row_sum(self.z) }
    }
}
