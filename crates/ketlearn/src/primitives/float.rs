//! The floating-point types of input rows.

use fearless_simd::SimdFloatElement;
use ndarray::NdFloat;

/// The element type of input rows: `f32` or `f64`. Distances and convolutions are computed in it.
pub trait Float: SimdFloatElement + NdFloat + Into<f64> {
    /// The largest coordinate, in units of the training rows' extent, whose products cannot overflow.
    #[doc(hidden)]
    const MAX_COORDINATE: f64;

    /// Rounds `value` to this type.
    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;

    /// Converts an integer value below 2^23 to `u32`.
    #[doc(hidden)]
    fn to_index(self) -> u32;
}

impl Float for f32 {
    const MAX_COORDINATE: f64 = 1e15;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as Self
    }

    #[inline(always)]
    fn to_index(self) -> u32 {
        // Unlike a cast, which must saturate, this becomes one vector addition.
        (self + 8_388_608.0).to_bits() & 0x7f_ffff
    }
}

impl Float for f64 {
    const MAX_COORDINATE: f64 = 1e100;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn to_index(self) -> u32 {
        (self as f32).to_index()
    }
}
