//! SIMD vectors of either precision, and amplitudes made of them.

use crate::math::simd::Float;
use std::cell::RefCell;
use std::ops::{Add, Mul};
use std::thread::LocalKey;

use fearless_simd::prelude::*;
use ndarray::Array2;
use num_complex::Complex;

use crate::Values;

/// `f32` or `f64`.
pub trait Real: Float + Into<f64> + bytemuck::Zeroable + Send + Sync + 'static {
    /// The minimum magnitude of a cosine, so that the tangent is finite. Clamping to it is within rounding error.
    const MIN_COSINE: f64;
    /// The minimum product of deferred cosines at the start of a pass. It leaves enough exponent range for one pass's
    /// tangents, and for the product of two amplitudes.
    const MIN_SCALE: f64;

    fn wrap_states(values: Array2<Complex<Self>>) -> Values;
    /// This thread's pool of free [`Buffer`](super::buffer::Buffer)s.
    fn buffer_pool() -> &'static LocalKey<RefCell<Vec<Vec<Complex<Self>>>>>;
}

macro_rules! real {
    ($type:ty, $variant:ident, $cosine:expr, $scale:expr) => {
        impl Real for $type {
            const MIN_COSINE: f64 = $cosine;
            const MIN_SCALE: f64 = $scale;

            fn wrap_states(values: Array2<Complex<Self>>) -> Values {
                Values::$variant(values)
            }

            fn buffer_pool() -> &'static LocalKey<RefCell<Vec<Vec<Complex<Self>>>>> {
                thread_local!(static POOL: RefCell<Vec<Vec<Complex<$type>>>> = const { RefCell::new(Vec::new()) });
                &POOL
            }
        }
    };
}

real!(f32, Complex32, 3e-8, 1e-7);
real!(f64, Complex64, 1e-17, 1e-100);

/// The widest vector of some [`Real`] that some instruction set has.
pub trait Vector: OnIsa + SimdFloat<<Self as OnIsa>::Isa, Element: Real> {
    /// `value` in every lane.
    #[inline(always)]
    fn broadcast(simd: Self::Isa, value: f64) -> Self {
        Self::splat(simd, Float::from_f64(value))
    }

    /// `self` in the lanes whose bit is set, and `other` in the rest.
    #[inline(always)]
    fn in_lanes(self, lanes: u32, other: Self) -> Self {
        Self::Mask::from_bitmask(self.token(), lanes.into()).select(self, other)
    }

    /// `self`, negated in the lanes whose bit is set.
    #[inline(always)]
    fn negated_in(self, lane_mask: u32) -> Self {
        (-self).in_lanes(lane_mask, self)
    }

    /// The sum of the lanes.
    #[inline(always)]
    fn sum_lanes(self) -> f64 {
        self.reduce_sum().into()
    }
}

impl<V: OnIsa + SimdFloat<<V as OnIsa>::Isa, Element: Real>> Vector for V {}

/// Names a vector's instruction set. As a part of [`Vector`] it would make that trait refer to itself.
pub trait OnIsa {
    /// The token that proves that the processor has the instruction set.
    type Isa: Simd;
}

macro_rules! vectors {
    ($($type:ident)*) => {$(
        impl<S: Simd> OnIsa for fearless_simd::$type<S> {
            type Isa = S;
        }
    )*};
}

vectors!(f32x4 f32x8 f32x16 f64x2 f64x4 f64x8);

/// One amplitude in each lane. Unless `COMPLEX`, `im` is never read or stored, and costs nothing.
///
/// A state is a slice of vectors, laid out `[element][re, im][lane]`, or `[element][lane]` if it is real.
#[derive(Clone, Copy)]
pub struct Amplitude<V, const COMPLEX: bool = true> {
    pub re: V,
    pub im: V,
}

impl<V: Vector, const COMPLEX: bool> Amplitude<V, COMPLEX> {
    /// The number of vectors in one element.
    pub const PARTS: usize = if COMPLEX { 2 } else { 1 };

    #[inline(always)]
    pub fn real(simd: V::Isa, value: f64) -> Self {
        Self { re: V::broadcast(simd, value), im: V::broadcast(simd, 0.0) }
    }

    #[inline(always)]
    pub fn splat(simd: V::Isa, value: Complex<V::Element>) -> Self {
        Self { re: V::splat(simd, value.re), im: V::splat(simd, value.im) }
    }

    /// The amplitude in the vectors of one element.
    #[inline(always)]
    pub fn read(parts: &[V]) -> Self {
        Self { re: parts[0], im: parts[Self::PARTS - 1] }
    }

    #[inline(always)]
    pub fn write(self, parts: &mut [V]) {
        parts[Self::PARTS - 1] = self.im;
        parts[0] = self.re;
    }

    #[inline(always)]
    pub fn load(state: &[V], element: usize) -> Self {
        Self::read(&state[element * Self::PARTS..][..Self::PARTS])
    }

    #[inline(always)]
    pub fn store(self, state: &mut [V], element: usize) {
        self.write(&mut state[element * Self::PARTS..][..Self::PARTS]);
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    /// `i self`, of a complex amplitude.
    #[inline(always)]
    pub fn times_i(self) -> Self {
        Self { re: -self.im, im: self.re }
    }

    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self * factor + sum`, for a real factor.
    #[inline(always)]
    pub fn scaled_add(self, factor: V, sum: Self) -> Self {
        Self { re: self.re.mul_add(factor, sum.re), im: self.im.mul_add(factor, sum.im) }
    }

    /// `self * other + sum`.
    #[inline(always)]
    pub fn mul_add(self, other: Self, sum: Self) -> Self {
        let direct = self.scaled_add(other.re, sum);
        if COMPLEX { self.times_i().scaled_add(other.im, direct) } else { direct }
    }

    /// The real part of `conj(self) other`.
    #[inline(always)]
    pub fn dot(self, other: Self) -> V {
        if COMPLEX { self.re.mul_add(other.re, self.im * other.im) } else { self.re * other.re }
    }

    /// The imaginary part of `conj(self) other`, for complex amplitudes.
    #[inline(always)]
    pub fn cross(self, other: Self) -> V {
        self.re.mul_sub(other.im, self.im * other.re)
    }

    /// `self` in the lanes whose bit is set, and `other` in the rest.
    #[inline(always)]
    pub fn in_lanes(self, lane_mask: u32, other: Self) -> Self {
        Self { re: self.re.in_lanes(lane_mask, other.re), im: self.im.in_lanes(lane_mask, other.im) }
    }
}

impl<V: Vector, const COMPLEX: bool> Add for Amplitude<V, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<V: Vector, const COMPLEX: bool> Mul for Amplitude<V, COMPLEX> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let direct = self.scaled(other.re);
        if COMPLEX { self.times_i().scaled_add(other.im, direct) } else { direct }
    }
}
