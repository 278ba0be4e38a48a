//! [`crate::convolve_from_table`], an edge at a time, so that no filter is stored.

use super::edges::{Lists, cross};
use super::filters::scatter;
use super::simd::*;
use super::{Buffer, buffer, dims, read, unwritten};
use crate::extension::{Op, unpack};
use crate::filters::FilterTable;
use burn::backend::Flex;

/// Where the two rows around `place` start in a table of this shape, and the weight of the second.
fn locate(place: f32, [rows, width]: [usize; 2]) -> (usize, f32) {
    let row = (place as usize).min(rows - 2);
    (row * width, (place - row as f32).clamp(0.0, 1.0))
}

#[inline(always)]
fn interpolate<S: Simd>(simd: S, table: &[f32], (start, weight): (usize, f32), filter: &mut [f32]) {
    let (first, second) = table[start..][..2 * filter.len()].split_at(filter.len());
    for at in (0..filter.len()).step_by(LANES) {
        let low = load(simd, first, at);
        store((load(simd, second, at) - low).mul_add(weight, low), filter, at);
    }
}

/// The ends, place and scale of each edge that counts.
fn edges<'a>(
    lists: &'a Lists,
    [places, scales]: [&'a [f32]; 2],
) -> impl Iterator<Item = ([usize; 2], f32, f32)> {
    let all = lists.ends().zip(places).zip(scales).map(|((ends, &place), &scale)| (ends, place, scale));
    all.filter(|&(_, _, scale)| scale != 0.0)
}

impl Op<Flex, 4> for FilterTable {
    fn forward(&self, inputs: [Buffer; 4], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([table, atoms, places, scales], shape @ [_, width]) =
            (inputs.each_ref().map(read), dims(&inputs[0]));
        let (lists, mut received, mut filter) =
            (Lists::of(&self.0), vec![0.0; atoms.len()], unwritten(width));
        vectorised!(simd => for (ends, place, scale) in edges(&lists, [places, scales]) {
            interpolate(simd, table, locate(place, shape), &mut filter);
            scatter(simd, (&[ends], &[scale]), &filter, atoms, &mut received);
        });
        (buffer(received, width), inputs.into())
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 4]) -> [Option<Buffer>; 4] {
        let ([table, atoms, places, scales], shape @ [_, width]) =
            (unpack(saved).each_ref().map(read), dims(&saved[0]));
        let (lists, d_received, mut row) = (Lists::of(&self.0), read(&gradient), unwritten(width));
        let (mut d_table, mut d_atoms) = (vec![0.0; table.len()], vec![0.0; atoms.len()]);
        vectorised!(simd => for (ends, place, scale) in edges(&lists, [places, scales]) {
            let (start, weight) = locate(place, shape);
            interpolate(simd, table, (start, weight), &mut row);
            scatter(simd, (&[ends], &[scale]), &row, d_received, &mut d_atoms);
            cross(simd, ends, [d_received, atoms], scale, &mut row);
            for at in (0..width).step_by(LANES) {
                let d_filter = load(simd, &row, at);
                accumulate(d_filter * (1.0 - weight), &mut d_table, start + at);
                accumulate(d_filter * weight, &mut d_table, start + width + at);
            }
        });
        [Some(buffer(d_table, width)), Some(buffer(d_atoms, width)), None, None]
    }
}
