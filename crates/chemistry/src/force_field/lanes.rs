//! Sixteen vectors at once. Everything here must inline, to take on its caller's instruction set.

use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::f32x4;
pub(super) use fearless_simd::f32x16 as Lanes;
pub(super) use fearless_simd::prelude::*;

pub(super) const LANES: usize = 16;

/// An atom's position or gradient. The fourth coordinate is zero except while untangling.
pub(super) type Quad = [f32; 4];

/// Squared lengths are held above this, so that coincident and collinear atoms give finite results.
pub(super) const TINY: f32 = 1e-8;

#[derive(Clone, Copy)]
pub(super) struct Vectors<S: Simd>(pub Lanes<S>, pub Lanes<S>, pub Lanes<S>);

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn splat(simd: S, [x, y, z, _]: Quad) -> Self {
        Self(Lanes::splat(simd, x), Lanes::splat(simd, y), Lanes::splat(simd, z))
    }

    #[inline(always)]
    pub fn load(simd: S, [x, y, z]: &[[f32; LANES]; 3]) -> Self {
        Self((*x).simd_into(simd), (*y).simd_into(simd), (*z).simd_into(simd))
    }

    #[inline(always)]
    pub fn store(self) -> [[f32; LANES]; 3] {
        [self.0.to_array(), self.1.to_array(), self.2.to_array()]
    }

    #[inline(always)]
    pub fn gather(simd: S, points: &[Quad], atoms: &[u16; LANES]) -> Self {
        let mut rows = [Lanes::splat(simd, 0.0); 4];
        for (row, atoms) in rows.iter_mut().zip(atoms.as_chunks::<4>().0) {
            let mut four = [f32x4::splat(simd, 0.0); 4];
            for k in 0..4 {
                four[k] = points[usize::from(atoms[k])].simd_into(simd);
            }
            *row = four[0].combine(four[1]).combine(four[2].combine(four[3]));
        }
        let [a, b, c, d] = rows;
        let (even, odd) = ([a.unzip_low(b), c.unzip_low(d)], [a.unzip_high(b), c.unzip_high(d)]);
        Self(even[0].unzip_low(even[1]), odd[0].unzip_low(odd[1]), even[0].unzip_high(even[1]))
    }

    #[inline(always)]
    pub fn quads(self) -> [Quad; LANES] {
        let zero = Lanes::splat(self.0.simd, 0.0);
        let even = [self.0.zip_low(self.2), self.0.zip_high(self.2)];
        let odd = [self.1.zip_low(zero), self.1.zip_high(zero)];
        let mut quads = [[0.0; 4]; LANES];
        for (half, out) in quads.as_flattened_mut().as_chunks_mut::<{ 2 * LANES }>().0.iter_mut().enumerate()
        {
            even[half].zip_low(odd[half]).store_slice(&mut out[..LANES]);
            even[half].zip_high(odd[half]).store_slice(&mut out[LANES..]);
        }
        quads
    }

    #[inline(always)]
    pub fn scatter_add(self, sums: &mut [Quad], atoms: &[u16; LANES]) {
        let simd = self.0.simd;
        for (quad, &atom) in self.quads().iter().zip(atoms) {
            let sum = &mut sums[usize::from(atom)];
            *sum = (f32x4::from_slice(simd, sum) + f32x4::from_slice(simd, quad)).to_array();
        }
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Lanes<S> {
        self.0.mul_add(other.0, self.1.mul_add(other.1, self.2 * other.2))
    }

    #[inline(always)]
    pub fn cross(self, Self(x, y, z): Self) -> Self {
        Self(self.1.mul_sub(z, self.2 * y), self.2.mul_sub(x, self.0 * z), self.0.mul_sub(y, self.1 * x))
    }
}

macro_rules! componentwise {
    ($trait:ident, $method:ident) => {
        impl<S: Simd> $trait for Vectors<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0), self.1.$method(other.1), self.2.$method(other.2))
            }
        }
    };
}
componentwise!(Add, add);
componentwise!(Sub, sub);

impl<S: Simd> Mul<Lanes<S>> for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Lanes<S>) -> Self {
        Self(self.0 * factor, self.1 * factor, self.2 * factor)
    }
}

impl<S: Simd> Neg for Vectors<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0, -self.1, -self.2)
    }
}

/// A bond as a direction and a length.
#[derive(Clone, Copy)]
pub(super) struct Arm<S: Simd> {
    pub unit: Vectors<S>,
    pub length: Lanes<S>,
    pub inverse: Lanes<S>,
}

impl<S: Simd> Arm<S> {
    #[inline(always)]
    pub fn new(offset: Vectors<S>) -> Self {
        let length = offset.dot(offset).max(TINY).sqrt();
        let inverse = 1.0 / length;
        Self { unit: offset * inverse, length, inverse }
    }

    /// Turns a gradient with respect to the direction into one with respect to the far atom.
    #[inline(always)]
    pub fn swing(self, gradient: Vectors<S>) -> Vectors<S> {
        (gradient - self.unit * self.unit.dot(gradient)) * self.inverse
    }
}

/// 1/√(1 − x²), held finite: the slope of the arcsine.
#[inline(always)]
pub(super) fn asin_slope<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    1.0 / (1.0 - x * x).max(1e-6).sqrt()
}

/// The arcsine to single precision, of `x` held within ±1.
#[inline(always)]
pub(super) fn asin<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let size = x.abs().min(1.0);
    // Above one half, asin x = π/2 − 2 asin √((1 − x)/2).
    let is_large = size.simd_gt(0.5);
    let square = is_large.select((1.0 - size) * 0.5, size * size);
    let root = is_large.select(square.sqrt(), size);
    let mut series = Lanes::splat(x.simd, 4.216_32e-2);
    for coefficient in [2.418_131e-2, 4.547_002_6e-2, 7.495_300_3e-2, 0.166_667_52, 1.0] {
        series = series.mul_add(square, coefficient);
    }
    let small = series * root;
    is_large.select(small.mul_add(-2.0, std::f32::consts::FRAC_PI_2), small).copysign(x)
}
