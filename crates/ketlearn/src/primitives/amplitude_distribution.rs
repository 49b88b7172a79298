//! The distribution of one amplitude estimate, with a CDF whose cost is independent of the clock size.

use std::f64::consts::PI;

use super::phase::fejer_kernel;

/// Terms closer to a pole than this are summed directly. The series for the remainder has error about 1e-12.
const POLE_RADIUS: f64 = 12.0;

/// Up to this many phase bins the series does not apply, and direct summation is cheap.
const MAX_SUMMED_BINS: i64 = 32;

/// The number of linear steps from the mode that the quantile search takes before exponential search.
const LINEAR_STEPS: i64 = 12;

/// The distribution of `min(y, T - y)`, from 0 to `T / 2`, for the outcome `y` of a clock with `T` phase bins.
///
/// The true angle is at `floor + fraction` bins. The parts are stored separately so that adding `T` is exact.
#[derive(Debug, Clone, Copy)]
pub(super) struct FoldedDistribution {
    bin_count: i64,
    floor: i64,
    fraction: f64,
    /// `sin²(pi fraction) / pi²`, the common factor of all terms.
    scale: f64,
}

impl FoldedDistribution {
    /// Creates the distribution for the probability `a`, clamped to [0, 1].
    #[inline]
    pub fn new(a: f64, clock_qubits: u32) -> Self {
        let bin_count = 1i64 << clock_qubits;
        let a = if a > 0.0 { a.min(1.0) } else { 0.0 };
        let position = a.sqrt().asin() / PI * bin_count as f64;
        let floor = position as i64;
        let fraction = position - floor as f64;
        Self { bin_count, floor, fraction, scale: ((PI * fraction.min(1.0 - fraction)).sin() / PI).powi(2) }
    }

    /// The probability of `k`.
    pub fn probability(&self, k: i64) -> f64 {
        let term = |y: i64| {
            let offset = self.floor - y;
            let nearest = if 2 * offset > self.bin_count { offset - self.bin_count } else { offset };
            fejer_kernel(nearest as f64 + self.fraction, self.bin_count as f64)
        };
        if k == 0 || 2 * k == self.bin_count { term(k) } else { term(k) + term(-k) }
    }

    /// The probability of an outcome at most `k`. `fraction` must be non-zero.
    pub fn cdf(&self, k: i64) -> f64 {
        let (floor, fraction) = (self.floor, self.fraction);
        match k {
            ..0 => 0.0,
            _ if 2 * k >= self.bin_count => 1.0,
            _ if self.bin_count <= MAX_SUMMED_BINS => (0..=k).map(|k| self.probability(k)).sum(),
            _ if k < floor => {
                self.scale * (self.sum_tail(floor - k, fraction) - self.sum_tail(floor + k + 1, fraction))
            }
            _ => {
                1.0 - self.scale
                    * (self.sum_tail(k + 1 - floor, -fraction) + self.sum_tail(k + 1 + floor, fraction))
            }
        }
    }

    /// The minimum `k` for which [`cdf`](Self::cdf) exceeds `u`.
    #[inline]
    pub fn quantile(&self, u: f64) -> i64 {
        // This close to a bin, the total probability of the other outcomes is below the resolution of `u`.
        if self.scale < 1e-18 {
            return self.floor + i64::from(self.fraction > 0.5);
        }
        // Lower bounds on the probabilities of the two adjacent bins, which decide most samples.
        let (below, above) = (self.scale / self.fraction.powi(2), self.scale / (1.0 - self.fraction).powi(2));
        let remainder = 1.0 - below - above;
        if remainder <= u && u < below {
            self.floor
        } else if 1.0 - above <= u && u < 1.0 - remainder {
            self.floor + 1
        } else {
            self.search_quantile(u)
        }
    }

    fn search_quantile(&self, u: f64) -> i64 {
        let (mut k, mut sum, last) = (self.floor, self.cdf(self.floor), self.bin_count / 2);
        let ascending = sum <= u;
        for _ in 0..LINEAR_STEPS {
            if ascending {
                k += 1;
                sum += self.probability(k);
                if sum > u || k == last {
                    return k;
                }
            } else {
                sum -= self.probability(k);
                if sum <= u || k == 0 {
                    return k;
                }
                k -= 1;
            }
        }
        // The quantile is in `(low, high]`.
        let (mut low, mut high, mut step) =
            if ascending { (k, last, LINEAR_STEPS) } else { (-1, k, LINEAR_STEPS) };
        while high - low > 1 {
            step = (2 * step).min((high - low) / 2);
            let probe = if ascending { low + step } else { high - step };
            if self.cdf(probe) > u { high = probe } else { low = probe }
        }
        high
    }

    /// A function of `v = floor + fraction` that decreases by `h² / sin²(h v)` from `v` to `v + 1`, where `h = pi / T`.
    /// It is the Euler-Maclaurin series about the midpoints, and is odd about `(T + 1) / 2`.
    fn sum_tail(&self, floor: i64, fraction: f64) -> f64 {
        let (sign, mut v) = if 2 * floor > self.bin_count {
            (-1.0, (self.bin_count + 1 - floor) as f64 - fraction)
        } else {
            (1.0, floor as f64 + fraction)
        };
        let (h, mut sum) = (PI / self.bin_count as f64, 0.0);
        while v < POLE_RADIUS {
            sum += (h / (h * v).sin()).powi(2);
            v += 1.0;
        }
        let z = h / (h * (v - 0.5)).tan();
        let (zz, q) = (z * z, h * h + z * z);
        let third = 7.0 / 720.0 * (2.0 * q + zz);
        let fifth = 31.0 / 60480.0 * (17.0 * q * q + 26.0 * zz * q + 2.0 * zz * zz);
        sign * (sum + z * (1.0 + q * (third - fifth - 1.0 / 12.0)))
    }
}
