//! Least-squares superposition by translation and proper rotation.
//!
//! The best rotation is the leading eigenvector of Horn's 4×4 matrix, read as a quaternion. Theobald's QCP finds
//! the eigenvalue by Newton's method on the characteristic polynomial. That loses half the digits at a double
//! root (points in line, some mirror images), so those cases go to a symmetric eigensolver.

use nalgebra::{Matrix3, Matrix4, Quaternion, UnitQuaternion, Vector4};

use crate::measure::mean;
use crate::{Point, RigidMotion, Vector, widen};

/// Below this slope of the normalised polynomial, its leading root counts as repeated.
const SIMPLE_ROOT_SLOPE: f64 = 1e-3;

/// The motion (R, t) with det R = +1 that minimises Σ |R·mobileᵢ + t − targetᵢ|².
/// Where several do, as for points in line, it is one of them.
///
/// ```
/// let mut mobile = [[0.0, 0.0, 0.0], [0.0, 2.0, 0.0]];
/// let target = [[1.0, 0.0, 0.0], [3.0, 0.0, 0.0]];
/// ssd_geometry::kabsch(&mobile, &target).apply(&mut mobile);
/// assert!(ssd_geometry::distance(mobile[1], target[1]) < 1e-6);
/// ```
///
/// # Panics
/// If the two sets differ in length.
pub fn kabsch(mobile: &[Point], target: &[Point]) -> RigidMotion {
    let moments = Moments::new(mobile, target);
    let rotation = moments.horn().map_or_else(UnitQuaternion::identity, |horn| horn.rotation());
    RigidMotion::new(rotation, moments.target_centre - rotation * moments.mobile_centre)
}

/// √(Σ |R·aᵢ + t − bᵢ|² / n) under the best motion. Mirror images do not superpose.
/// It is 0 for empty sets, and NaN if a coordinate is not finite.
///
/// # Panics
/// If the two sets differ in length.
pub fn superposed_rmsd(a: &[Point], b: &[Point]) -> f32 {
    let moments = Moments::new(a, b);
    let overlap = moments.horn().map_or(0.0, |horn| horn.overlap());
    // Unlike `max`, `clamp` keeps a NaN.
    let residual = (moments.squares - 2.0 * overlap).clamp(0.0, f64::INFINITY);
    (residual / a.len().max(1) as f64).sqrt() as f32
}

/// All that superposition needs to know of two point sets.
struct Moments {
    mobile_centre: Vector,
    target_centre: Vector,
    /// Σ mobileᵢ targetᵢᵀ, both centred.
    covariance: Matrix3<f64>,
    /// Σ |mobileᵢ|² + |targetᵢ|², both centred.
    squares: f64,
}

impl Moments {
    fn new(mobile: &[Point], target: &[Point]) -> Self {
        assert_eq!(mobile.len(), target.len(), "superposition pairs the points one to one");
        let (mobile_centre, target_centre) = (mean(mobile), mean(target));
        let (mut covariance, mut squares) = (Matrix3::zeros(), 0.0);
        for (&a, &b) in mobile.iter().zip(target) {
            let (a, b) = (widen(a) - mobile_centre, widen(b) - target_centre);
            covariance += a * b.transpose();
            squares += a.norm_squared() + b.norm_squared();
        }
        Self { mobile_centre, target_centre, covariance, squares }
    }

    /// `None` if no rotation is better than another.
    fn horn(&self) -> Option<Horn> {
        let scale = self.covariance.norm();
        if !scale.is_normal() {
            return None;
        }
        let unit = self.covariance / scale;
        let [[xx, yx, zx], [xy, yy, zy], [xz, yz, zz]] = unit.data.0;
        let matrix = Matrix4::from([
            [xx + yy + zz, yz - zy, zx - xz, xy - yx],
            [yz - zy, xx - yy - zz, xy + yx, zx + xz],
            [zx - xz, xy + yx, yy - xx - zz, yz + zy],
            [xy - yx, zx + xz, yz + zy, zz - xx - yy],
        ]);
        let upper_bound = (0.5 * self.squares / scale).min(3f64.sqrt());
        Some(Horn { matrix, scale, simple_root: leading_simple_root(&unit, upper_bound) })
    }
}

/// The largest root of λ⁴ − 2λ² − 8·det(M)·λ + 2|MᵀM|² − 1 for |M| = 1, unless it is nearly repeated.
fn leading_simple_root(unit: &Matrix3<f64>, upper_bound: f64) -> Option<f64> {
    let linear = -8.0 * unit.determinant();
    let constant = 2.0 * unit.tr_mul(unit).norm_squared() - 1.0;
    let mut root = upper_bound;
    // All roots are real, so from above the steps shrink steadily and never overshoot.
    loop {
        let square = root * root;
        let slope = 4.0 * (square - 1.0) * root + linear;
        if slope < SIMPLE_ROOT_SLOPE {
            return None;
        }
        let step = ((square - 2.0) * square + linear * root + constant) / slope;
        root -= step;
        if step < 1e-11 {
            return Some(root);
        }
    }
}

/// Horn's matrix divided by `scale`.
struct Horn {
    matrix: Matrix4<f64>,
    scale: f64,
    simple_root: Option<f64>,
}

impl Horn {
    /// The largest Σ (R·mobileᵢ)·targetᵢ.
    fn overlap(&self) -> f64 {
        self.scale * self.simple_root.unwrap_or_else(|| self.matrix.symmetric_eigenvalues().max())
    }

    fn rotation(&self) -> UnitQuaternion<f64> {
        let leading = match self.simple_root {
            Some(root) => null_vector(&(self.matrix - Matrix4::from_diagonal_element(root))),
            None => {
                let eigen = self.matrix.symmetric_eigen();
                eigen.eigenvectors.column(eigen.eigenvalues.imax()).into()
            }
        };
        UnitQuaternion::from_quaternion(Quaternion::new(leading[0], leading[1], leading[2], leading[3]))
    }
}

/// Every column of a rank-3 matrix's adjugate is a null vector. That of the largest diagonal entry is the most exact.
fn null_vector(symmetric: &Matrix4<f64>) -> Vector4<f64> {
    const OTHERS: [[usize; 3]; 4] = [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]];
    let cofactor = |row: usize, column: usize| {
        let minor = Matrix3::from_fn(|i, j| symmetric[(OTHERS[row][i], OTHERS[column][j])]).determinant();
        if (row + column).is_multiple_of(2) { minor } else { -minor }
    };
    let column = Vector4::from_fn(|i, _| cofactor(i, i)).iamax();
    Vector4::from_fn(|row, _| cofactor(row, column))
}
