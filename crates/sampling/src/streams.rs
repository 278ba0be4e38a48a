//! The random streams of a batch's samples, one for each, so that no sample depends on its neighbours.

use rand::RngExt;
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;
use ssd_kernels::{Matrix, centre};
use ssd_models::GraphBatch;

/// Each sample's generator and atom count.
pub(crate) struct Streams(pub Vec<(Pcg64Mcg, usize)>);

impl Streams {
    /// `[A, columns]` of normals with this `width`.
    pub fn normals(&mut self, graphs: &GraphBatch, columns: usize, width: f32) -> Matrix {
        let mut values = Vec::with_capacity(graphs.packing.atoms() * columns);
        for (rng, size) in &mut self.0 {
            values.extend((0..*size * columns).map(|_| width * rng.sample::<f32, _>(StandardNormal)));
        }
        graphs.filled(values, [graphs.packing.atoms(), columns])
    }

    /// `[A, 3]` of them, centred.
    pub fn shifts(&mut self, graphs: &GraphBatch, width: f32) -> Matrix {
        centre(self.normals(graphs, 3, width), &graphs.packing)
    }
}
