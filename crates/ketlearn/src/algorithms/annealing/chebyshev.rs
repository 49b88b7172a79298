//! The diagonal of `exp(-H)` without an eigendecomposition, in time that grows as `4^spins` and not as `8^spins`.
//!
//! An entry is the squared norm of `exp(-H / 2) |x>`, which a Chebyshev series gives to rounding error.

use std::f64::consts::PI;

use super::Ising;
use crate::simd::run_vectorized;
use crate::threads;
use crate::{Error, Result, interrupt};

/// The number of basis states that are propagated together.
const LANE_COUNT: usize = 8;

/// The maximum of `field * spins`. Cancellation multiplies rounding errors by up to `exp` of half of that.
const MAX_TRANSVERSE_NORM: f64 = 24.0;

/// The maximum half width of the spectrum. The number of terms grows with its square root.
const MAX_RADIUS: f64 = 2000.0;

type Lanes = [f64; LANE_COUNT];

/// `exp(-(H - min_energy) / 2)` as a Chebyshev series in `H`, which is scaled to a spectrum within [-1, 1].
pub(crate) struct HalfPropagator {
    min_energy: f64,
    diagonal: Vec<f64>,
    off_diagonal: f64,
    coefficients: Vec<f64>,
}

impl HalfPropagator {
    /// Returns `None` where the series would be inaccurate or too long.
    pub fn new(ising: &Ising) -> Option<Self> {
        let (energies, transverse_norm) = (ising.diagonal(), ising.field * ising.spins() as f64);
        let min_energy = energies.iter().copied().fold(f64::INFINITY, f64::min) - transverse_norm;
        let max_energy = energies.iter().copied().fold(f64::NEG_INFINITY, f64::max) + transverse_norm;
        let radius = ((max_energy - min_energy) / 2.0).max(1.0);
        if transverse_norm > MAX_TRANSVERSE_NORM || radius > MAX_RADIUS {
            return None;
        }
        // The coefficient of order k is about exp(-k² / radius).
        let term_count = (32.0 * radius).sqrt() as usize + 8;
        let compute_coefficient = |order: usize| {
            let angles = (0..term_count).map(|node| PI * (node as f64 + 0.5) / term_count as f64);
            let terms = angles.map(|t| (-radius * (1.0 + t.cos()) / 2.0).exp() * (order as f64 * t).cos());
            terms.sum::<f64>() * if order == 0 { 1.0 } else { 2.0 } / term_count as f64
        };
        Some(Self {
            min_energy,
            diagonal: energies.iter().map(|energy| (energy - min_energy) / radius - 1.0).collect(),
            off_diagonal: -ising.field / radius,
            coefficients: (0..term_count).map(compute_coefficient).collect(),
        })
    }

    /// `ln Tr exp(-H)`, and the probability of each basis state.
    pub fn compute_distribution(&self, thread_count: usize) -> Result<(f64, Vec<f64>)> {
        let chunks =
            threads::map(thread_count, (0..self.diagonal.len()).step_by(LANE_COUNT), |first_state| {
                interrupt::check()?;
                Ok::<_, Error>(run_vectorized(
                    #[inline(always)]
                    || self.compute_squared_norms(first_state),
                ))
            })?;
        let weights = &chunks.as_flattened()[..self.diagonal.len()];
        let total: f64 = weights.iter().sum();
        Ok((total.ln() - self.min_energy, weights.iter().map(|weight| weight / total).collect()))
    }

    /// The squared norm of the image of each basis state from `first_state`, by Clenshaw's recurrence.
    #[inline(always)]
    fn compute_squared_norms(&self, first_state: usize) -> Lanes {
        let dimension = self.diagonal.len();
        let [mut current, mut previous] = [(); 2].map(|()| vec![[0.0; LANE_COUNT]; dimension]);
        for (order, coefficient) in self.coefficients.iter().enumerate().rev() {
            let factor = if order == 0 { 1.0 } else { 2.0 };
            for (state, (output, diagonal)) in previous.iter_mut().zip(&self.diagonal).enumerate() {
                let mut neighbor_sum = [0.0; LANE_COUNT];
                for bit in 0..dimension.ilog2() {
                    neighbor_sum = combine_lanes(neighbor_sum, current[state ^ 1 << bit], |a, b| a + b);
                }
                let image =
                    combine_lanes(current[state], neighbor_sum, |a, b| diagonal * a + self.off_diagonal * b);
                *output = combine_lanes(image, *output, |a, b| factor * a - b);
            }
            for (lane, output) in previous[first_state..].iter_mut().take(LANE_COUNT).enumerate() {
                output[lane] += coefficient;
            }
            std::mem::swap(&mut current, &mut previous);
        }
        current.into_iter().fold([0.0; LANE_COUNT], |sum, lanes| combine_lanes(sum, lanes, |a, b| a + b * b))
    }
}

#[inline(always)]
fn combine_lanes(mut left: Lanes, right: Lanes, operation: impl Fn(f64, f64) -> f64) -> Lanes {
    for lane in 0..LANE_COUNT {
        left[lane] = operation(left[lane], right[lane]);
    }
    left
}

#[cfg(test)]
mod tests {
    use super::super::exact::Thermal;
    use super::*;

    #[test]
    fn the_series_equals_the_eigendecomposition() -> Result<()> {
        for (spin_count, field, coupling) in [(1, 0.5, 0.0), (2, 1e-3, 0.1), (6, 1.0, 1.0), (6, 4.0, 40.0)] {
            let ising = Ising::make_example(spin_count, field, coupling)?;
            let propagator = HalfPropagator::new(&ising).expect("the parameters are within the limits");
            let ((log_partition, actual), expected) =
                (propagator.compute_distribution(1)?, Thermal::new(&ising)?);
            assert!((log_partition - expected.log_partition).abs() < 1e-8);
            assert!(actual.iter().zip(&expected.distribution).all(|(a, b)| (a - b).abs() < 1e-8 * b + 1e-14));
        }
        Ok(())
    }
}
