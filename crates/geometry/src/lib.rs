//! Rigid motions, shell sampling and superposition of point sets. Lengths are in ångström, angles in radians.
//!
//! ```
//! use rand::SeedableRng;
//! use ssd_geometry::{RigidMotion, distance, kabsch, sample_shell, superposed_rmsd};
//!
//! let mut rng = rand_pcg::Pcg64::seed_from_u64(0);
//! let target = sample_shell(&mut rng, 12, 2.27);
//! let mut mobile = target.clone();
//! RigidMotion::random_rotation(&mut rng).apply(&mut mobile);
//! assert!(superposed_rmsd(&mobile, &target) < 1e-5);
//!
//! kabsch(&mobile, &target).apply(&mut mobile);
//! assert!(distance(mobile[0], target[0]) < 1e-5);
//! ```

mod assignment;
mod measure;
mod motion;
mod shell;
mod superpose;

pub use assignment::optimal_assignment;
pub use measure::{centre, centroid, dihedral, distance, mean_radius, signed_volume};
pub use motion::RigidMotion;
pub use shell::sample_shell;
pub use superpose::{kabsch, superposed_rmsd};

/// A position or a displacement, in ångström.
pub type Point = [f32; 3];

/// A point at the precision that sums and rotations are done in.
type Vector = nalgebra::Vector3<f64>;

fn widen(point: Point) -> Vector {
    point.map(f64::from).into()
}

fn narrow(vector: Vector) -> Point {
    [vector.x as f32, vector.y as f32, vector.z as f32]
}
