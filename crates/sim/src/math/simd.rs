//! Branch-free reductions and elementary functions that the compiler vectorizes.
//!
//! The results are bitwise identical at every vector width.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LOG2_E};
use std::ops::{Add, Mul};

use fearless_simd::{Level, Simd, SimdFloatElement, dispatch};
use fearless_simd_macros::simd;

/// The maximum argument, in radians, for exact range reduction. Larger arguments use the standard library.
const MAX_REDUCED: f64 = 1e5;

/// `pi / 2` as a sum of three terms (Cody-Waite). The first two have so few bits that their multiples are exact.
const HALF_PI_TERMS: [f64; 3] = {
    let head = f64::from_bits(FRAC_PI_2.to_bits() >> 20 << 20);
    [head, FRAC_PI_2 - head, 6.123_233_995_736_766e-17]
};

/// Adding this rounds to an integer, which is then stored in the low bits of the mantissa.
const ROUND: f64 = (3u64 << 51) as f64;

/// `(-1)^(k / 2) / k!`: the Taylor coefficients of cosine and sine, interleaved.
const SERIES: [f64; 24] = {
    let (mut series, mut k) = ([1.0; 24], 2);
    while k < series.len() {
        series[k] = -series[k - 2] / (k * (k - 1)) as f64;
        k += 1;
    }
    series
};

/// `f32` or `f64`.
pub(crate) trait Float: SimdFloatElement {
    /// The number of Taylor terms of sine and cosine that reach this precision on `[-pi / 4, pi / 4]`.
    const SERIES_TERMS: usize;

    fn from_f64(value: f64) -> Self;
}

impl Float for f32 {
    const SERIES_TERMS: usize = 5;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Float for f64 {
    const SERIES_TERMS: usize = 9;

    #[inline(always)]
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Runs `body` compiled for the best instruction set of this CPU. Its loops must be inlined into it.
#[inline(always)]
pub fn run_vectorized<R>(body: impl FnOnce() -> R) -> R {
    dispatch!(Level::new(), _simd => body())
}

/// Reduces `term(a[i], b[i])` with `combine`, in eight independent accumulators that start at `initial`.
#[inline(always)]
fn reduce(
    [a, b]: [&[f64]; 2],
    initial: f64,
    term: impl Fn(f64, f64) -> f64,
    combine: impl Fn(f64, f64) -> f64,
) -> f64 {
    let ((a, a_tail), (b, b_tail), mut lanes) = (a.as_chunks::<8>(), b.as_chunks::<8>(), [initial; 8]);
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            lanes[lane] = combine(lanes[lane], term(a[lane], b[lane]));
        }
    }
    let tail = a_tail.iter().zip(b_tail).fold(initial, |tail, (&a, &b)| combine(tail, term(a, b)));
    (0..4).fold(tail, |total, lane| combine(total, combine(lanes[lane], lanes[lane + 4])))
}

/// Returns the inner product of two vectors of equal length.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    reduce([a, b], 0.0, f64::mul, f64::add)
}

/// Returns the index of the first entry with the maximum `key`. No key may be NaN.
#[inline(always)]
pub fn argmax_by_key(values: &[f64], key: impl Fn(f64) -> f64) -> usize {
    const BLOCK_LEN: usize = 128;
    let (mut offset, mut max) = (0, f64::NEG_INFINITY);
    for (index, block) in values.chunks(BLOCK_LEN).enumerate() {
        let block_max = reduce([block; 2], max, |x, _| key(x), |a, b| if a > b { a } else { b });
        if block_max > max {
            (offset, max) = (index * BLOCK_LEN, block_max);
        }
    }
    offset + values[offset..].iter().position(|&x| key(x) == max).unwrap_or(0)
}

/// Returns `e^x` to about two ULPs. It underflows to 0 below -708.7, and saturates above 709.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Leaves the biased exponent of the power of two in the low bits.
    const BIASED_ROUND: f64 = ROUND + 1023.0;
    // The first term has so few bits that its multiples are exact.
    const LN_2_TERMS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    let x = x.clamp(-709.0, 709.0);
    let rounded = x * LOG2_E + BIASED_ROUND;
    let reduced = x - (rounded - BIASED_ROUND) * LN_2_TERMS[0] - (rounded - BIASED_ROUND) * LN_2_TERMS[1];
    let pair = |k: usize| SERIES[2 * k].abs() + SERIES[2 * k + 1].abs() * reduced;
    let series = (0..6).rev().fold(pair(6), |sum, k| sum * (reduced * reduced) + pair(k));
    series * f64::from_bits(rounded.to_bits() << 52)
}

/// Sums `term_count` Taylor terms of `cos(x)` if `parity` is 0, or of `sin(x) / x` if it is 1.
#[inline(always)]
fn evaluate_series<T: Float>(x: T, parity: usize, term_count: usize) -> T {
    let mut sum = T::from_f64(SERIES[2 * (term_count - 1) + parity]);
    for k in (0..term_count - 1).rev() {
        sum = sum * (x * x) + T::from_f64(SERIES[2 * k + parity]);
    }
    sum
}

/// Returns `sin(x)` for `x` in `[-2, 2]`, without range reduction.
#[inline(always)]
pub fn sin_bounded(x: f64) -> f64 {
    x * evaluate_series(x, 1, 12)
}

/// Writes `cos(angle / 2)` and `sin(angle / 2)` for each of `angles`.
#[simd]
pub(crate) fn compute_half_angles<S: Simd, T: Float>(
    _: S,
    angles: &[f64],
    cosines: &mut [T],
    sines: &mut [T],
) {
    let mut any_large = false;
    for ((&angle, cosine), sine) in angles.iter().zip(&mut *cosines).zip(&mut *sines) {
        let x = angle / 2.0;
        any_large |= x.abs() > MAX_REDUCED;
        let rounded = x * FRAC_2_PI + ROUND;
        let (multiple, quadrant) = (rounded - ROUND, rounded.to_bits());
        *sine = T::from_f64(
            x - multiple * HALF_PI_TERMS[0] - multiple * HALF_PI_TERMS[1] - multiple * HALF_PI_TERMS[2],
        );
        *cosine = T::from_f64(f64::from(quadrant as i32 & 3));
    }
    // A separate loop, so that it is vectorized at the lane count of `T` and not of `f64`.
    for (cosine, sine) in cosines.iter_mut().zip(&mut sines[..angles.len()]) {
        let (r, quadrant) = (*sine, *cosine);
        let (c, s) = (evaluate_series(r, 0, T::SERIES_TERMS), evaluate_series(r, 1, T::SERIES_TERMS));
        let (c, s) = if (quadrant == T::from_f64(1.0)) | (quadrant == T::from_f64(3.0)) {
            (-s * r, c)
        } else {
            (c, s * r)
        };
        (*cosine, *sine) = if quadrant >= T::from_f64(2.0) { (-c, -s) } else { (c, s) };
    }
    if any_large {
        for (index, angle) in angles.iter().enumerate().filter(|(_, angle)| angle.abs() / 2.0 > MAX_REDUCED) {
            let (sin, cos) = (angle / 2.0).sin_cos();
            (cosines[index], sines[index]) = (T::from_f64(cos), T::from_f64(sin));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_angles_match_the_standard_library() {
        let steps = (-4000..4000).map(f64::from);
        let angles: Vec<_> = steps.flat_map(|k| [k * FRAC_PI_2, k * 0.0137, k * 49.7, k * 1e9]).collect();
        let (mut cosines, mut sines) = (vec![0.0; angles.len()], vec![0.0; angles.len()]);
        dispatch!(Level::new(), simd => compute_half_angles::<_, f64>(simd, &angles, &mut cosines, &mut sines));
        for ((angle, cos), sin) in angles.iter().zip(cosines).zip(sines) {
            assert!(
                (cos - (angle / 2.0).cos()).abs() < 4e-16 && (sin - (angle / 2.0).sin()).abs() < 4e-16,
                "{angle}"
            );
        }
    }

    #[test]
    fn exp_and_sin_match_the_standard_library() {
        for x in (-100_000..=100_000).map(|k| f64::from(k) / 100_000.0) {
            assert!((exp(708.0 * x) / (708.0 * x).exp() - 1.0).abs() < 1e-15);
            assert!((sin_bounded(2.0 * x) - (2.0 * x).sin()).abs() <= 1e-15 * x.abs());
        }
        assert_eq!([0.0, -709.0, f64::NEG_INFINITY].map(exp), [1.0, 0.0, 0.0]);
    }

    #[test]
    fn reductions_match_scalar_loops() {
        for length in 1..400 {
            let x = Vec::from_iter((0..length).map(|k| f64::from((k * k + length) % 311)));
            assert_eq!(dot(&x, &x), x.iter().map(|x| x * x).sum::<f64>());
            let argmin = (0..x.len()).min_by(|&a, &b| x[a].total_cmp(&x[b]));
            assert_eq!(Some(argmax_by_key(&x, |x| -x)), argmin);
        }
    }
}
