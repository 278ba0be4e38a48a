//! The operations on [`Edges`]. A row of threads takes an atom or an edge.

#![allow(clippy::too_many_arguments)]

use super::thread::*;
use super::{Buffer, device_integers, dims, empty, empty_like, launch, launch_flat};
use crate::Edges;
use crate::edges::{AlongEdges, EdgeLengths, Messages, RectifiedSum};
use crate::extension::{Gpu, Op, unpack};
use cubecl::prelude::*;

fn lists(edges: &Edges) -> [Buffer; 3] {
    [&edges.ends, &edges.starts, &edges.incident].map(device_integers)
}

#[cube(launch)]
fn gather(
    starts: &[i32],
    incident: &[i32],
    values: &[f32],
    atoms: &[f32],
    scales: &[f32],
    sums: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
    #[comptime] scaled: bool,
) {
    let atom = own_row(rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = 0.0f32;
        for place in starts[atom] as usize..starts[atom + 1] as usize {
            let (edge, other) = (incident[2 * place] as usize, incident[2 * place + 1] as usize);
            let mut value = values[edge * width + column];
            if scaled {
                value *= scales[edge];
            }
            sum += value * atoms[other * width + column];
        }
        sums[atom * width + column] = sum;
    }
}

#[cube(launch)]
fn cross(
    ends: &[i32],
    a: &[f32],
    b: &[f32],
    scales: &[f32],
    products: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
    #[comptime] scaled: bool,
) {
    let edge = own_row(rows);
    let (i, j) = (ends[2 * edge] as usize * width, ends[2 * edge + 1] as usize * width);
    let mut scale = 0.5f32;
    if scaled {
        scale = scales[edge];
    }
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let sum = a[i + column] * b[j + column] + a[j + column] * b[i + column];
        products[edge * width + column] = select(i == j, 0.0f32, scale * sum);
    }
}

impl Messages for Gpu {
    fn gather(edges: &Edges, [values, atoms]: [&Buffer; 2], scales: Option<&Buffer>) -> Buffer {
        let ([_, starts, incident], [rows, width], sums) = (lists(edges), dims(atoms), empty_like(atoms));
        launch!(
            gather,
            rows,
            [starts, incident, values, atoms, scales.unwrap_or(values), sums],
            width,
            scales.is_some()
        );
        sums
    }

    fn cross(edges: &Edges, [a, b]: [&Buffer; 2], scales: Option<&Buffer>) -> Buffer {
        let ([ends, ..], width) = (lists(edges), dims(a)[1]);
        let products = empty(a, [edges.count(), width]);
        launch!(cross, edges.count(), [ends, a, b, scales.unwrap_or(a), products], width, scales.is_some());
        products
    }
}

#[cube(launch)]
fn rectify(
    starts: &[i32],
    incident: &[i32],
    codes: &[f32],
    atoms: &[f32],
    sums: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = own_row(rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let mut sum = atoms[atom * width + column];
        for place in starts[atom] as usize..starts[atom + 1] as usize {
            let (edge, other) = (incident[2 * place] as usize, incident[2 * place + 1] as usize);
            sum += (codes[edge * width + column] + atoms[other * width + column]).max(0.0);
        }
        sums[atom * width + column] = sum;
    }
}

#[cube(launch)]
fn rectify_to_atoms(
    starts: &[i32],
    incident: &[i32],
    codes: &[f32],
    atoms: &[f32],
    d_sums: &[f32],
    d_atoms: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let atom = own_row(rows);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let own = atoms[atom * width + column];
        let mut sum = d_sums[atom * width + column];
        for place in starts[atom] as usize..starts[atom + 1] as usize {
            let (edge, other) = (incident[2 * place] as usize, incident[2 * place + 1] as usize);
            sum += select(codes[edge * width + column] + own > 0.0, d_sums[other * width + column], 0.0f32);
        }
        d_atoms[atom * width + column] = sum;
    }
}

#[cube(launch)]
fn rectify_to_codes(
    ends: &[i32],
    codes: &[f32],
    atoms: &[f32],
    d_sums: &[f32],
    d_codes: &mut [f32],
    rows: usize,
    #[comptime] width: usize,
) {
    let edge = own_row(rows);
    let (i, j) = (ends[2 * edge] as usize * width, ends[2 * edge + 1] as usize * width);
    for column in range_stepped(lane(), width, ROW_THREADS) {
        let code = codes[edge * width + column];
        let to_i = select(code + atoms[i + column] > 0.0, d_sums[j + column], 0.0f32);
        let to_j = select(code + atoms[j + column] > 0.0, d_sums[i + column], 0.0f32);
        d_codes[edge * width + column] = select(i == j, 0.0f32, to_i + to_j);
    }
}

impl Op<Gpu, 2> for RectifiedSum {
    fn forward(&self, [codes, atoms]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([_, starts, incident], [rows, width], sums) = (lists(&self.0), dims(&atoms), empty_like(&atoms));
        launch!(rectify, rows, [starts, incident, codes, atoms, sums], width);
        (sums, vec![codes, atoms])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([codes, atoms], [ends, starts, incident]) = (unpack(saved), lists(&self.0));
        let ([rows, width], d_codes, d_atoms) = (dims(atoms), empty_like(codes), empty_like(atoms));
        launch!(rectify_to_atoms, rows, [starts, incident, codes, atoms, gradient, d_atoms], width);
        launch!(rectify_to_codes, self.0.count(), [ends, codes, atoms, gradient, d_codes], width);
        [d_codes, d_atoms].map(Some)
    }
}

/// The difference of `vectors` between the two ends of `edge`.
#[cube]
fn across(ends: &[i32], vectors: &[f32], edge: usize) -> Vec3 {
    Vec3::read(vectors, ends[2 * edge] as usize).minus(Vec3::read(vectors, ends[2 * edge + 1] as usize))
}

#[cube(launch)]
fn measure(ends: &[i32], points: &[f32], lengths: &mut [f32], rows: usize, count: usize) {
    let edge = own_value(rows, count);
    lengths[edge] = across(ends, points, edge).length();
}

impl Op<Gpu, 1> for EdgeLengths {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([ends, ..], lengths) = (lists(&self.0), empty(&points, [self.0.count(), 1]));
        launch_flat!(measure, self.0.count(), [ends, points, lengths]);
        (lengths, Vec::new())
    }

    fn backward(&self, _: &[Buffer], _: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [None]
    }
}

#[cube(launch)]
fn spread(
    starts: &[i32],
    incident: &[i32],
    scalars: &[f32],
    points: &[f32],
    vectors: &mut [f32],
    rows: usize,
    count: usize,
) {
    let atom = own_value(rows, count);
    let mut sum = Vec3::zero();
    for place in starts[atom] as usize..starts[atom + 1] as usize {
        let offset = Vec3::read(points, atom).minus(Vec3::read(points, incident[2 * place + 1] as usize));
        sum.gain(offset.times(scalars[incident[2 * place] as usize] / offset.length()));
    }
    sum.write(vectors, atom);
}

#[cube(launch)]
fn project(
    ends: &[i32],
    points: &[f32],
    d_vectors: &[f32],
    d_scalars: &mut [f32],
    rows: usize,
    count: usize,
) {
    let edge = own_value(rows, count);
    let offset = across(ends, points, edge);
    d_scalars[edge] = across(ends, d_vectors, edge).dot(offset) / offset.length();
}

impl Op<Gpu, 2> for AlongEdges {
    fn forward(&self, [scalars, points]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let ([_, starts, incident], vectors) = (lists(&self.0), empty_like(&points));
        launch_flat!(spread, self.0.atoms(), [starts, incident, scalars, points, vectors]);
        (vectors, vec![points])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        let ([ends, ..], d_scalars) = (lists(&self.0), empty(&gradient, [self.0.count(), 1]));
        launch_flat!(project, self.0.count(), [ends, saved[0], gradient, d_scalars]);
        [Some(d_scalars), None]
    }
}
