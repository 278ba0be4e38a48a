//! Operations that make one simple pass.

use super::cloud::Cloud;
use super::simd::*;
use super::{Buffer, Table, buffer, dims, read, unwritten_like};
use crate::Packing;
use crate::extension::Op;
use crate::ops::{Blend, Centre, Constants};
use burn::backend::Flex;

impl Op<Flex, 2> for Blend {
    fn forward(&self, [x, y]: [Buffer; 2], _: bool) -> (Buffer, Vec<Buffer>) {
        let [a, b] = self.0;
        let (xs, ys, mut sum) = (read(&x), read(&y), unwritten_like(&x));
        vectorised!(_simd => for ((sum, x), y) in sum.iter_mut().zip(xs).zip(ys) {
            *sum = a * x + b * y;
        });
        (buffer(sum, dims(&x)[1]), Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 2]) -> [Option<Buffer>; 2] {
        self.gradients::<Flex>(gradient)
    }
}

impl Op<Flex, 1> for Centre {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let mut centred = read(&points).to_vec();
        for span in Table::of(&self.0).molecules() {
            let points = centred[span.atoms(3)].as_chunks_mut::<3>().0;
            for axis in 0..3 {
                let mean = points.iter().map(|point| point[axis]).sum::<f32>() / span.n as f32;
                points.iter_mut().for_each(|point| point[axis] -= mean);
            }
        }
        (buffer(centred, 3), Vec::new())
    }

    fn backward(&self, _: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        [Some(Op::<Flex, 1>::forward(self, [gradient], false).0)]
    }
}

impl Constants for Flex {
    fn repulsion(points: Buffer, reach: f32, packing: &Packing) -> Buffer {
        let (mut forces, mut cloud) = (unwritten_like(&points), Cloud::default());
        vectorised!(simd => for span in Table::of(packing).molecules() {
            cloud.fill(&read(&points)[span.atoms(3)]);
            for i in 0..span.n {
                let mut force = [splat(simd, 0.0); 3];
                for j in (0..span.n).step_by(LANES) {
                    let (offsets, distance) = cloud.separations(simd, i, j);
                    let push = (-distance + reach).max(0.0) / distance * cloud.present(simd, j);
                    for axis in 0..3 {
                        force[axis] += offsets[axis] * push;
                    }
                }
                for (total, force) in forces[span.atom(i, 3)].iter_mut().zip(force) {
                    *total = force.reduce_sum();
                }
            }
        });
        buffer(forces, 3)
    }

    fn unpack_bits(codes: Buffer) -> Buffer {
        let codes = codes.to_contiguous();
        let codes = codes.as_slice::<i32>().expect("codes are i32");
        let mut bits = vec![0.0; 32 * codes.len()];
        for (row, &code) in bits.chunks_exact_mut(32).zip(codes) {
            let mut left = code as u32;
            while left != 0 {
                row[left.trailing_zeros() as usize] = 1.0;
                left &= left - 1;
            }
        }
        buffer(bits, 32)
    }
}
