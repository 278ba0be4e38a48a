//! [`crate::radial_basis`]. A pair's sixteen Gaussians are one vector.

use super::cloud::Cloud;
use super::simd::*;
use super::{Buffer, Table, buffer, read, unwritten, zeros_like};
use crate::extension::{Op, unpack};
use crate::ops::{RADIAL_SPACING, RadialBasis};
use burn::backend::Flex;

/// Where each distance lies among the Gaussians' centres.
#[inline(always)]
fn positions<S: Simd>(distance: Lanes<S>) -> [f32; LANES] {
    (ln(distance + 1.0) * RADIAL_SPACING.recip()).to_array()
}

impl Op<Flex, 1> for RadialBasis {
    fn forward(&self, [points]: [Buffer; 1], _: bool) -> (Buffer, Vec<Buffer>) {
        let (mut basis, mut cloud) = (unwritten(self.0.unordered_pairs() * LANES), Cloud::default());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            cloud.fill(&read(&points)[span.atoms(3)]);
            for i in 0..span.n {
                let row = &mut basis[span.unordered(i, 0) * LANES..][..(i + 1) * LANES];
                for (block, pairs) in row.chunks_mut(LANES * LANES).enumerate() {
                    let positions = positions(cloud.separations(simd, i, block * LANES).1);
                    for (pair, position) in pairs.chunks_exact_mut(LANES).zip(positions) {
                        let gap = lane_numbers(simd) - position;
                        store(exp(-gap * gap), pair, 0);
                    }
                }
            }
        });
        let basis = buffer(basis, LANES);
        (basis.clone(), vec![points, basis])
    }

    fn backward(&self, saved: &[Buffer], gradient: Buffer, _: [bool; 1]) -> [Option<Buffer>; 1] {
        let [points, basis] = unpack(saved);
        let (basis, d_basis) = (read(basis), read(&gradient));
        let (mut d_points, mut cloud, mut d_cloud) = (zeros_like(points), Cloud::default(), Cloud::default());
        vectorised!(simd => for span in Table::of(&self.0).molecules() {
            cloud.fill(&read(points)[span.atoms(3)]);
            d_cloud.clear(span.n);
            for i in 0..span.n {
                for j in (0..i).step_by(LANES) {
                    let ([x, y, z], distance) = cloud.separations(simd, i, j);
                    // Lanes from i on belong to later rows, and stay zero.
                    let (positions, mut d_positions) = (positions(distance), [0.0; LANES]);
                    for lane in 0..LANES.min(i - j) {
                        let at = span.unordered(i, j + lane) * LANES;
                        let d_exponent = load(simd, d_basis, at) * load(simd, basis, at);
                        d_positions[lane] = (d_exponent * (lane_numbers(simd) - positions[lane])).reduce_sum();
                    }
                    let scale = load(simd, &d_positions, 0) * (2.0 / RADIAL_SPACING) / ((distance + 1.0) * distance);
                    d_cloud.spread(i, j, [x * scale, y * scale, z * scale]);
                }
            }
            d_cloud.add_to(&mut d_points[span.atoms(3)]);
        });
        [Some(buffer(d_points, 3))]
    }
}
