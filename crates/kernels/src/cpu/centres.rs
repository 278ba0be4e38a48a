//! [`crate::handedness`] and [`crate::push_centres`]. Centres are few, so this is scalar code.

use super::{Buffer, Table, buffer, read, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{Handedness, PushCentres, VOLUME_SCALE};
use burn::backend::Flex;
use nalgebra::{Matrix3x4, Vector3};

/// The rows of a centre and of its corners.
struct Site {
    atom: usize,
    corners: [usize; 4],
}

/// A vector at each corner.
type AtCorners = Matrix3x4<f32>;

fn sites(table: &Table) -> impl Iterator<Item = Site> {
    let centres = table.entries().iter().enumerate().filter(|(_, entry)| entry.is_centre != 0);
    centres
        .map(|(atom, entry)| Site { atom, corners: entry.corners.map(|c| (entry.first_atom + c) as usize) })
}

impl Site {
    fn gather(&self, points: &[f32]) -> AtCorners {
        AtCorners::from_fn(|axis, corner| points[3 * self.corners[corner] + axis])
    }

    fn scatter(&self, vectors: AtCorners, sums: &mut [f32]) {
        for (corner, vector) in self.corners.into_iter().zip(vectors.column_iter()) {
            sums[3 * corner..].iter_mut().zip(&vector).for_each(|(sum, value)| *sum += value);
        }
    }
}

/// The bilinear form whose value at (y, y) is ∇V at y. So the Hessian of V takes w to its values at (y, w) and (w, y).
fn cofactors(left: &AtCorners, right: &AtCorners) -> AtCorners {
    let edge = |corners: &AtCorners, to: usize| -> Vector3<f32> { corners.column(to) - corners.column(0) };
    let [b, c, d] =
        [(2, 3), (3, 1), (1, 2)].map(|(first, second)| edge(left, first).cross(&edge(right, second)));
    AtCorners::from_columns(&[-(b + c + d), b, c, d])
}

/// tanh(V/10), and ∇V.
fn handedness(corners: &AtCorners) -> (f32, AtCorners) {
    let slope = cofactors(corners, corners);
    (((corners.column(1) - corners.column(0)).dot(&slope.column(1)) / VOLUME_SCALE).tanh(), slope)
}

/// ∇V divided by its softened length, and that length.
fn direction(corners: &AtCorners) -> (AtCorners, f32) {
    let slope = cofactors(corners, corners);
    let length = (slope.norm_squared() + 1.0).sqrt();
    (slope / length, length)
}

impl Op<Flex, 1> for Handedness {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let mut hands = vec![0.0; self.0.atoms()];
        for site in sites(&Table::of(&self.0)) {
            hands[site.atom] = handedness(&site.gather(read(&points))).0;
        }
        (buffer(hands, 1), vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let [points] = unpack(saved);
        let mut d_points = zeros_like(points);
        for site in sites(&Table::of(&self.0)) {
            let (hand, slope) = handedness(&site.gather(read(points)));
            site.scatter(
                slope * (read(&gradient)[site.atom] * (1.0 - hand * hand) / VOLUME_SCALE),
                &mut d_points,
            );
        }
        [Some(buffer(d_points, 3))]
    }
}

impl Op<Flex, 2> for PushCentres {
    fn forward(&self, [points, amounts]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let mut moved = read(&points).to_vec();
        for site in sites(&Table::of(&self.0)) {
            site.scatter(direction(&site.gather(read(&points))).0 * read(&amounts)[site.atom], &mut moved);
        }
        (buffer(moved, 3), vec![points, amounts])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let [points, amounts] = unpack(saved);
        let (mut d_points, mut d_amounts) = (read(&gradient).to_vec(), zeros_like(amounts));
        for site in sites(&Table::of(&self.0)) {
            let (corners, d_moved) = (site.gather(read(points)), site.gather(read(&gradient)));
            let (direction, length) = direction(&corners);
            d_amounts[site.atom] = d_moved.dot(&direction);
            let d_slope = (d_moved - direction * d_amounts[site.atom]) * (read(amounts)[site.atom] / length);
            site.scatter(cofactors(&corners, &d_slope) + cofactors(&d_slope, &corners), &mut d_points);
        }
        [buffer(d_points, 3), buffer(d_amounts, 1)].map(Some)
    }
}
