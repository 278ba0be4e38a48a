//! The group SE(3).

use nalgebra::{IsometryMatrix3, Quaternion, UnitQuaternion};
use rand::Rng;
use rand_distr::{Distribution, StandardNormal};

use crate::{Point, Vector, narrow, widen};

/// A proper rotation about the origin followed by a translation: x ↦ Rx + t. The default moves nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RigidMotion(IsometryMatrix3<f64>);

impl RigidMotion {
    pub(crate) fn new(rotation: UnitQuaternion<f64>, translation: Vector) -> Self {
        Self(IsometryMatrix3::from_parts(translation.into(), rotation.to_rotation_matrix()))
    }

    /// A shift by `offset`.
    pub fn translation(offset: Point) -> Self {
        Self::new(UnitQuaternion::identity(), widen(offset))
    }

    /// A right-handed turn by `angle` about the line from the origin along `axis`. A zero axis turns nothing.
    pub fn rotation(axis: Point, angle: f32) -> Self {
        let axis = widen(axis).try_normalize(0.0).unwrap_or_default();
        Self::new(UnitQuaternion::from_scaled_axis(axis * f64::from(angle)), Vector::zeros())
    }

    /// A right-handed turn by `angle` about the line from `start` to `end`.
    pub fn rotation_about([start, end]: [Point; 2], angle: f32) -> Self {
        let (shift, axis) = (Self::translation(start), narrow(widen(end) - widen(start)));
        shift.compose(&Self::rotation(axis, angle)).compose(&shift.inverse())
    }

    /// A rotation about the origin, uniform over SO(3).
    pub fn random_rotation<R: Rng + ?Sized>(rng: &mut R) -> Self {
        let gaussian: [f64; 4] = std::array::from_fn(|_| StandardNormal.sample(rng));
        Self::new(UnitQuaternion::from_quaternion(Quaternion::from(gaussian)), Vector::zeros())
    }

    /// The motion that does `first`, then `self`.
    pub fn compose(&self, first: &Self) -> Self {
        Self(self.0 * first.0)
    }

    /// The motion that undoes this one.
    pub fn inverse(&self) -> Self {
        Self(self.0.inverse())
    }

    /// Moves the points.
    pub fn apply(&self, points: &mut [Point]) {
        for point in points {
            *point = narrow(self.0.rotation * widen(*point) + self.0.translation.vector);
        }
    }

    /// Turns displacements, such as velocities or forces, which a translation leaves as they are.
    pub fn rotate(&self, displacements: &mut [Point]) {
        for displacement in displacements {
            *displacement = narrow(self.0.rotation * widen(*displacement));
        }
    }
}
