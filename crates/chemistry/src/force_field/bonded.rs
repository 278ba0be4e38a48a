//! The bonded terms of MMFF, in kcal/mol, ångströms and radians.

use std::f32::consts::FRAC_PI_2;

use super::lanes::*;
use super::stiffness::Stiffness;
use super::terms::{Response, Term, Terms};

#[derive(Clone, Debug)]
pub(super) struct Bonded {
    pub stretches: Terms<2, 2>,
    pub bends: Terms<3, 6>,
    pub straights: Terms<3, 1>,
    pub out_of_plane: Terms<4, 1>,
    pub torsions: Terms<4, 6>,
    /// Dihedrals whose atoms may be more than three bonds apart.
    pub extra_torsions: Terms<4, 6>,
}

impl Bonded {
    /// Returns the energy, and adds to `gradient`.
    #[inline(always)]
    pub fn evaluate<S: Simd>(&self, simd: S, points: &[Quad], gradient: &mut [Quad]) -> f64 {
        let energy = self.stretches.evaluate::<S, Stretch>(simd, points, gradient)
            + self.bends.evaluate::<S, Bend>(simd, points, gradient)
            + self.straights.evaluate::<S, Straight>(simd, points, gradient)
            + self.out_of_plane.evaluate::<S, OutOfPlane>(simd, points, gradient)
            + self.torsions.evaluate::<S, Torsion>(simd, points, gradient)
            + self.extra_torsions.evaluate::<S, Torsion>(simd, points, gradient);
        energy.reduce_sum().into()
    }

    #[inline(always)]
    pub fn stiffen<S: Simd>(&self, simd: S, points: &[Quad], stiffness: &mut Stiffness) {
        self.stretches.stiffen::<S, Stretch>(simd, points, stiffness);
        self.bends.stiffen::<S, Bend>(simd, points, stiffness);
        self.out_of_plane.stiffen::<S, OutOfPlane>(simd, points, stiffness);
        self.torsions.stiffen::<S, Torsion>(simd, points, stiffness);
        self.extra_torsions.stiffen_unlisted::<S, Torsion>(simd, points, stiffness);
        // A straight angle has no plane of its own: it resists bending every way.
        for (atoms, [constant]) in self.straights.iter() {
            for axis in 0..3 {
                let mut mode = [[0.0; 4]; 3];
                for (quad, share) in mode.iter_mut().zip([0.75, -1.5, 0.75]) {
                    quad[axis] = share * constant.sqrt();
                }
                stiffness.add_spring(atoms, mode);
            }
        }
    }
}

/// E = ½ k d² (1 − 2d + 7/3 d²), for a bond longer than at rest by d.
pub(super) struct Stretch;

impl Stretch {
    pub fn parameters(constant: f64, length: f64) -> [f32; 2] {
        [constant as f32, length as f32]
    }
}

impl Term<2, 2> for Stretch {
    #[inline(always)]
    fn respond<S: Simd>([a, b]: [Vectors<S>; 2], [constant, rest]: [Lanes<S>; 2]) -> Response<S, 2> {
        let arm = Arm::new(a - b);
        let d = arm.length - rest;
        let secant = constant * d.mul_add(14.0 / 3.0, -3.0).mul_add(d, 1.0);
        let pull = arm.unit * (secant * d);
        Response {
            energy: constant * d * d * d.mul_add(7.0 / 6.0, -1.0).mul_add(d, 0.5),
            gradient: [pull, -pull],
            mode: [arm.unit, -arm.unit],
            curvature: secant,
        }
    }
}

/// E = ½ k t² (1 − 0.4 t) + t (k₁d₁ + k₂d₂), for an angle wider by t whose bonds are longer by d₁ and d₂.
pub(super) struct Bend;

impl Bend {
    pub fn parameters(constant: f64, degrees: f64, couplings: [f64; 2], lengths: [f64; 2]) -> [f32; 6] {
        [constant, degrees.to_radians(), couplings[0], couplings[1], lengths[0], lengths[1]].map(|x| x as f32)
    }

    pub fn rest_angle([_, angle, ..]: [f32; 6]) -> f32 {
        angle
    }

    /// The distance between the outer atoms at rest.
    pub fn span([_, angle, _, _, a, b]: [f32; 6]) -> f32 {
        (a * a + b * b - 2.0 * a * b * angle.cos()).sqrt()
    }
}

impl Term<3, 6> for Bend {
    #[inline(always)]
    fn respond<S: Simd>([a, apex, c]: [Vectors<S>; 3], parameters: [Lanes<S>; 6]) -> Response<S, 3> {
        let [constant, rest, coupling_a, coupling_c, rest_a, rest_c] = parameters;
        let (a, c) = (Arm::new(a - apex), Arm::new(c - apex));
        let cosine = a.unit.dot(c.unit);
        let t = FRAC_PI_2 - asin(cosine) - rest;
        let stretch = coupling_a * (a.length - rest_a) + coupling_c * (c.length - rest_c);
        let slope = constant * t * t.mul_add(-0.6, 1.0) + stretch;
        let cosecant = asin_slope(cosine);
        let open_a = (a.unit * cosine - c.unit) * (a.inverse * cosecant);
        let open_c = (c.unit * cosine - a.unit) * (c.inverse * cosecant);
        let at_a = open_a * slope + a.unit * (coupling_a * t);
        let at_c = open_c * slope + c.unit * (coupling_c * t);
        Response {
            energy: t * (constant * t * t.mul_add(-0.2, 0.5) + stretch),
            gradient: [at_a, -(at_a + at_c), at_c],
            mode: [open_a, -(open_a + open_c), open_c],
            curvature: constant,
        }
    }
}

/// E = k (1 + cos θ), for an angle that is straight at rest.
pub(super) struct Straight;

impl Straight {
    pub fn parameters(constant: f64) -> [f32; 1] {
        [constant as f32]
    }
}

impl Term<3, 1> for Straight {
    #[inline(always)]
    fn respond<S: Simd>([a, apex, c]: [Vectors<S>; 3], [constant]: [Lanes<S>; 1]) -> Response<S, 3> {
        let (a, c) = (Arm::new(a - apex), Arm::new(c - apex));
        let (at_a, at_c) = (a.swing(c.unit), c.swing(a.unit));
        let mode = [at_a, -(at_a + at_c), at_c];
        // Half its square is 1 + cos θ, without the cancellation.
        let sum = a.unit + c.unit;
        Response {
            energy: constant * sum.dot(sum) * 0.5,
            gradient: [mode[0] * constant, mode[1] * constant, mode[2] * constant],
            mode,
            curvature: constant,
        }
    }
}

/// E = ½ k Σ χ², over the angle χ of each of a centre's three bonds to the plane of the other two.
pub(super) struct OutOfPlane;

impl OutOfPlane {
    pub fn parameters(constant: f64) -> [f32; 1] {
        [constant as f32]
    }
}

impl Term<4, 1> for OutOfPlane {
    #[inline(always)]
    fn respond<S: Simd>([centre, a, b, c]: [Vectors<S>; 4], [constant]: [Lanes<S>; 1]) -> Response<S, 4> {
        let arms = [Arm::new(a - centre), Arm::new(b - centre), Arm::new(c - centre)];
        let [a, b, c] = [arms[0].unit, arms[1].unit, arms[2].unit];
        let normals = [b.cross(c), c.cross(a), a.cross(b)];
        let volume = a.dot(normals[0]);
        // sin χ is the volume over the sine of the opposite angle, so the energy depends on four numbers.
        let cosines = [b.dot(c), c.dot(a), a.dot(b)];
        let zero = Lanes::splat(volume.simd, 0.0);
        let (mut energy, mut by_volume, mut by_cosine) = (zero, zero, [zero; 3]);
        for k in 0..3 {
            let cosecant = asin_slope(cosines[k]);
            let sine = volume * cosecant;
            let angle = asin(sine);
            let slope = constant * angle * asin_slope(sine) * cosecant;
            energy += constant * angle * angle * 0.5;
            by_volume += slope;
            by_cosine[k] = slope * sine * cosines[k] * cosecant;
        }
        let mut gradient = [Vectors(zero, zero, zero); 4];
        let mut mode = gradient;
        for k in 0..3 {
            let (next, last) = ((k + 1) % 3, (k + 2) % 3);
            let in_plane = arms[next].unit * by_cosine[last] + arms[last].unit * by_cosine[next];
            gradient[k + 1] = arms[k].swing(normals[k] * by_volume + in_plane);
            gradient[0] = gradient[0] - gradient[k + 1];
            mode[k + 1] = arms[k].swing(normals[k]);
            mode[0] = mode[0] - mode[k + 1];
        }
        Response { energy, gradient, mode, curvature: constant.max(0.5) * 4.0 }
    }
}

/// E = ½ [V₁ (1 + cos φ) + V₂ (1 − cos 2φ) + V₃ (1 + cos 3φ)], plus k (1 − cos(φ − φ₀)) if it is held.
pub(super) struct Torsion;

impl Torsion {
    pub fn parameters([v1, v2, v3]: [f64; 3]) -> [f32; 6] {
        [v1, v2, v3, 0.0, 0.0, 0.0].map(|x| 0.5 * x as f32)
    }

    pub fn held([v1, v2, v3, ..]: [f32; 6], stiffness: f32, angle: f32) -> [f32; 6] {
        [v1, v2, v3, stiffness, angle.cos(), angle.sin()]
    }
}

impl Term<4, 6> for Torsion {
    #[inline(always)]
    fn respond<S: Simd>([a, b, c, d]: [Vectors<S>; 4], parameters: [Lanes<S>; 6]) -> Response<S, 4> {
        let [v1, v2, v3, hold, held_cos, held_sin] = parameters;
        let (first, axis, last) = (b - a, Arm::new(c - b), d - c);
        let (near, far) = (Arm::new(first.cross(axis.unit)), Arm::new(axis.unit.cross(last)));
        let cos = near.unit.dot(far.unit);
        let sin = first.dot(far.unit) * near.inverse;
        let square = cos * cos;
        let (cos_gap, sin_gap) = (cos - held_cos, sin - held_sin);
        let energy = v1 * (cos + 1.0)
            + v2 * sin * sin * 2.0
            + v3 * square.mul_add(4.0, -3.0).mul_add(cos, 1.0)
            + hold * (cos_gap * cos_gap + sin_gap * sin_gap) * 0.5;
        let slope = sin * (v2 * cos * 4.0 - v1 - v3 * square.mul_add(12.0, -3.0))
            + hold * (sin * held_cos - cos * held_sin);
        let (at_a, at_d) = (-near.unit * near.inverse, far.unit * far.inverse);
        let shared =
            at_a * (first.dot(axis.unit) * axis.inverse) - at_d * (last.dot(axis.unit) * axis.inverse);
        let mode = [at_a, -(at_a + shared), shared - at_d, at_d];
        // Nearly straight angles make the mode huge, and a spring that stiff would freeze its atoms.
        let lever = (near.length.min(far.length).min(axis.length) * 2.0).min(1.0);
        Response {
            energy,
            gradient: [mode[0] * slope, mode[1] * slope, mode[2] * slope, mode[3] * slope],
            mode,
            curvature: (v2.abs() * 4.0 + v3.abs() * 9.0 + hold + 0.2) * lever * lever,
        }
    }
}
