//! HHL's clock and conditional rotation, and their effect on one eigenvector.

use std::f64::consts::{PI, TAU};

use super::integer_sums;
use crate::primitives::MAX_CLOCK_QUBITS;
use crate::simd::{run_vectorized, sin_bounded};
use crate::threads;
use crate::{Error, Result};

/// The phase, in cycles, of the largest eigenvalue on a signed clock, with a margin for the tails of the estimate.
const LARGEST_PHASE: f64 = 0.45;

/// Phase estimation of `exp(i A time)`, a rotation to the amplitude `cutoff / y` for the outcome `y`, and the inverse
/// phase estimation. Outcomes with `|y| < cutoff` are not rotated, nor is `-T / 2`, whose sign is ambiguous.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Inversion {
    pub clock_qubits: u32,
    pub time: f64,
    pub signed: bool,
    pub cutoff: i64,
}

/// An eigenvector's component with the ancilla at 1.
#[derive(Debug, Clone, Copy)]
pub struct Response {
    /// The amplitude with the clock at 0.
    pub amplitude: f64,
    /// The probability, summed over all clock values.
    pub probability: f64,
}

/// The caller's constraints on an [`Inversion`]. Fields that are `None` are selected automatically.
#[derive(Debug, Clone, Copy)]
pub struct InversionOptions {
    pub precision: f64,
    pub clock_qubits: Option<u32>,
    pub time: Option<f64>,
    pub signed: bool,
}

impl Inversion {
    /// Selects the smallest clock that inverts all `values` to the requested precision, and returns their responses.
    pub fn choose(
        values: &[f64],
        options: InversionOptions,
        thread_count: usize,
    ) -> Result<(Self, Vec<Response>)> {
        let InversionOptions { precision, clock_qubits, time, signed } = options;
        let (smallest, largest) = find_magnitude_range(values);
        let max_phase = if signed { PI } else { TAU };
        if let Some(time) = time.filter(|time| time * largest >= max_phase) {
            let received = format!("{} times that", time * largest / max_phase);
            return Err(Error::invalid(
                "evolution_time",
                "below the one at which the largest phase wraps around",
                received,
            ));
        }
        if !signed && values.iter().any(|&value| value < 0.0) {
            return Err(Error::invalid("signed", "true for a matrix that is not positive definite", false));
        }
        let time = time.unwrap_or(2.0 * LARGEST_PHASE * max_phase / largest);
        // An eigenvalue at phase bin `u` is inverted with a relative error of up to about `0.2 / u`.
        let bin_count = (0.1 / precision).max(2.0) * TAU / (smallest * time);
        let first = clock_qubits.unwrap_or(bin_count.log2().ceil() as u32);
        for qubits in first..=MAX_CLOCK_QUBITS {
            let mut inversion = Self { clock_qubits: qubits, time, signed, cutoff: 1 };
            // A higher cutoff raises the success probability. An explicit clock uses the textbook cutoff of 1.
            if clock_qubits.is_none() {
                inversion.cutoff = ((inversion.position(smallest) / 2.0) as i64).max(1);
            }
            let compute_responses = |values: &[f64]| {
                Ok::<_, Error>(Vec::from_iter(values.iter().map(|&v| inversion.compute_response(v))))
            };
            let responses = threads::map(thread_count, values.chunks(64), compute_responses)?.concat();
            if clock_qubits.is_some() || inversion.error(values, &responses) <= precision {
                return Ok((inversion, responses));
            }
        }
        let allowed = format!(
            "attainable with {MAX_CLOCK_QUBITS} clock qubits at a condition number of {:.1e}",
            largest / smallest
        );
        Err(Error::invalid("precision", allowed, format!("{precision:e}")))
    }

    pub fn bin_count(&self) -> i64 {
        1 << self.clock_qubits
    }

    /// The real-valued phase bin of an eigenvalue.
    fn position(&self, value: f64) -> f64 {
        value * self.time / TAU * self.bin_count() as f64
    }

    /// The constant `C` for which an amplitude is about `C / value`.
    pub fn constant(&self) -> f64 {
        self.cutoff as f64 / self.position(1.0)
    }

    /// The ancilla's amplitude for a clock value from 0 to `T`.
    pub fn rotation(&self, clock: i64) -> f64 {
        let y = if self.signed && 2 * clock >= self.bin_count() { clock - self.bin_count() } else { clock };
        if y.abs() < self.cutoff || 2 * y == -self.bin_count() { 0.0 } else { self.cutoff as f64 / y as f64 }
    }

    /// The means of the rotation and of its square under the outcome distribution of phase estimation.
    fn compute_response(&self, value: f64) -> Response {
        let (bin_count, position) = (self.bin_count(), self.position(value));
        let (nearest_bin, fraction) = (position.round() as i64, position - position.round());
        if fraction.abs() < 1e-9 {
            let amplitude = self.rotation(nearest_bin.rem_euclid(bin_count));
            return Response { amplitude, probability: amplitude * amplitude };
        }
        let (poles, end) = (
            [0, nearest_bin - bin_count, nearest_bin, nearest_bin + bin_count],
            if self.signed { bin_count / 2 } else { bin_count },
        );
        let (period, cutoff) = (bin_count as f64, self.cutoff as f64);
        let sum = |range| {
            run_vectorized(
                #[inline(always)]
                || {
                    integer_sums::sum(
                        range,
                        &poles,
                        #[inline(always)]
                        |start, offset| {
                            // The distance to the nearest pole, whose integer part is exact.
                            let distance = (((nearest_bin - start + bin_count / 2) & (bin_count - 1))
                                - bin_count / 2) as f64
                                - offset;
                            let distance = distance + if distance < -0.5 * period { period } else { 0.0 };
                            let sine = sin_bounded((distance + fraction) * (PI / period));
                            let (weight, rotation) = (1.0 / (sine * sine), cutoff / (start as f64 + offset));
                            [weight * rotation, weight * rotation * rotation]
                        },
                    )
                },
            )
        };
        let (above, below) =
            (sum(self.cutoff..end), if self.signed { sum(1 - end..1 - self.cutoff) } else { [0.0; 2] });
        let factor = ((PI * fraction).sin() / bin_count as f64).powi(2);
        Response { amplitude: factor * (above[0] + below[0]), probability: factor * (above[1] + below[1]) }
    }

    /// The maximum relative error of an inverted eigenvalue, which bounds that of the solution for any `b`.
    pub fn error(&self, values: &[f64], responses: &[Response]) -> f64 {
        let error =
            |(value, response): (&f64, &Response)| (response.amplitude * value / self.constant() - 1.0).abs();
        values.iter().zip(responses).map(error).fold(0.0, f64::max)
    }
}

/// Returns the minimum and the maximum absolute value.
pub fn find_magnitude_range(values: &[f64]) -> (f64, f64) {
    values
        .iter()
        .fold((f64::INFINITY, 0.0), |(low, high), value| (low.min(value.abs()), high.max(value.abs())))
}
