//! Amplitude estimation (Brassard, Høyer, Mosca and Tapp 2002).

use std::f64::consts::{PI, TAU};

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::amplitude_distribution::FoldedDistribution;
use super::method::{
    Method, check_gates, check_run, compute_outcome_probabilities, count_weighted_gates, to_unitary_circuit,
};
use super::phase::{MAX_CLOCK_QUBITS, append_phase_estimation, check_clock, check_enumerable_clock};
use super::search::{build_phase_flip, check_width};
use crate::primitives::gate_counts::GateCounts;
use crate::random::{self, Stream};
use crate::{Circuit, Cost, Error, Resources, Result};

/// A failure probability that the emulators treat as zero, and the default of the models' failure probabilities.
pub const NEGLIGIBLE_PROBABILITY: f64 = 1e-9;

const SUBROUTINE_NAME: &str = "amplitude estimation";

/// Phase estimation of a Grover iteration, which estimates the probability `a` that a flag qubit is 1.
///
/// With `T = 2^clock_qubits`, an estimate is `sin²(pi k / T)` for an integer `k` from 0 to `T / 2`. It is biased.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct AmplitudeEstimation {
    /// From 1 to [`MAX_CLOCK_QUBITS`].
    pub clock_qubits: u32,
    /// The result is the median of this many estimates, an odd number.
    pub repeats: u32,
}

impl AmplitudeEstimation {
    /// The smallest error bound that the largest clock register guarantees.
    pub const MIN_ERROR: f64 = PI / (1u64 << MAX_CLOCK_QUBITS) as f64;

    /// Returns the configuration with the fewest [`preparations`](Self::preparations) for which the bound below
    /// guarantees, for every `a`, an absolute error above `error` with probability at most `failure`.
    ///
    /// An outcome within `w` phase bins of the true angle has error at most `sin(pi w / T)`, and the median exceeds
    /// that only if a majority of outcomes do. `error` is clamped to at least [`MIN_ERROR`](Self::MIN_ERROR).
    pub fn within(error: f64, failure: f64) -> Self {
        if error >= 1.0 || failure >= 1.0 {
            return Self { clock_qubits: 1, repeats: 1 };
        }
        let phase_tolerance = (error.asin() / PI).max(0.5f64.powi(MAX_CLOCK_QUBITS as i32));
        let first = (-phase_tolerance.log2()).floor().max(1.0) as u32;
        let mut best = Self { clock_qubits: MAX_CLOCK_QUBITS, repeats: u32::MAX };
        for clock_qubits in first..=MAX_CLOCK_QUBITS {
            if (Self { clock_qubits, repeats: 1 }).preparations() >= best.preparations() {
                break;
            }
            let width = (phase_tolerance * (1u64 << clock_qubits) as f64) as u64;
            if width > 0 {
                let candidate = Self {
                    clock_qubits,
                    repeats: count_repeats(bound_tail_probability(width), failure.max(1e-300)),
                };
                best = std::cmp::min_by_key(best, candidate, Self::preparations);
            }
        }
        best
    }

    /// The number of applications of the preparation or its inverse, summed over all repeats.
    pub fn preparations(&self) -> u64 {
        (2u64.saturating_pow(self.clock_qubits.saturating_add(1)) - 1).saturating_mul(self.repeats.into())
    }

    /// Validates `clock_qubits` and `repeats`.
    pub fn check(&self) -> Result<()> {
        check_clock(self.clock_qubits)?;
        if self.repeats.is_multiple_of(2) {
            return Err(Error::invalid("repeats", "an odd number", self.repeats));
        }
        Ok(())
    }

    /// Samples an estimate of the probability `a`, in time independent of `clock_qubits` and `repeats`.
    ///
    /// `a` is clamped to [0, 1], and a configuration that fails [`check`](Self::check) to the nearest valid one.
    #[inline]
    pub fn sample(&self, a: f64, rng: &mut Stream) -> f64 {
        let clock = self.clock_qubits.clamp(1, MAX_CLOCK_QUBITS);
        // The median of uniform variates has a symmetric Beta distribution, sampled from two without rejection.
        let mut u: f64 = rng.random();
        if self.repeats > 1 {
            let radius = (1.0 - u.powf(2.0 / f64::from(self.repeats | 1))).sqrt();
            u = 0.5 + 0.5 * radius * (TAU * rng.random::<f64>()).cos();
        }
        compute_estimate(FoldedDistribution::new(a, clock).quantile(u), clock)
    }

    /// Runs the circuit to estimate the probability that qubit `flag` of `preparation` is 1.
    pub fn run(&self, preparation: &Circuit, flag: usize, rng: &mut Stream) -> Result<f64> {
        let mut distribution = self.probabilities(preparation, flag, Method::Circuit)?;
        let (repeat_count, mut cumulative, mut median) = (u64::from(self.repeats), 0, 0);
        random::multinomial(rng, repeat_count, &mut distribution, &mut |k, count| {
            if 2 * cumulative < repeat_count {
                (cumulative, median) = (cumulative + count, k);
            }
        });
        Ok(compute_estimate(median as i64, self.clock_qubits))
    }

    /// The circuit of one repeat, with the clock first. Only the two reflections need a control.
    pub fn circuit(&self, preparation: &Circuit, flag: usize) -> Result<Circuit> {
        self.check()?;
        preparation.check_qubits("the flag", [flag])?;
        let preparation = to_unitary_circuit("the preparation", preparation)?;
        check_gates(SUBROUTINE_NAME, self.count_gates(&preparation))?;
        self.build_with_iterations(&preparation, flag, |control| 1 << control)
    }

    /// The resource counts of [`circuit`](Self::circuit), even if it is too large to build.
    pub fn resources(&self, preparation: &Circuit, flag: usize) -> Result<Resources> {
        self.check()?;
        preparation.check_qubits("the flag", [flag])?;
        let preparation = to_unitary_circuit("the preparation", preparation)?;
        // Every further iteration adds the same gates, so two short circuits give all counts.
        let count = |last| {
            Ok::<_, Error>(
                self.build_with_iterations(&preparation, flag, |control| {
                    if control + 1 == self.clock_qubits as usize { last } else { 1 }
                })?
                .resources()?,
            )
        };
        let (one, two) = (count(1)?, count(2)?);
        let extra_iterations = (1u64 << self.clock_qubits) - 1 - u64::from(self.clock_qubits);
        let total = |one: u64, two: u64| one.saturating_add((two - one).saturating_mul(extra_iterations));
        Ok(Resources {
            qubits: one.qubits,
            cx_gates: total(one.cx_gates, two.cx_gates),
            one_qubit_gates: total(one.one_qubit_gates, two.one_qubit_gates),
            depth: total(one.depth, two.depth),
        })
    }

    /// [`resources`](Self::resources) from the preparation's resource counts alone. The depth is an upper bound.
    pub(crate) fn bound_resources(&self, preparation: Resources) -> Result<Resources> {
        let reflections = self.resources(&Circuit::new(preparation.qubits)?, 0)?;
        let use_count = Self { repeats: 1, ..*self }.preparations() as f64;
        Ok((GateCounts::from(reflections) + GateCounts::from(preparation) * use_count)
            .to_resources(reflections.qubits))
    }

    /// The totals of one estimate, for a preparation that makes `query_count` queries.
    pub(crate) fn count_totals(&self, query_count: u64) -> Cost {
        let query_count = Self { repeats: 1, ..*self }.preparations().saturating_mul(query_count);
        Cost::of_run(Some(self.repeats.into()), query_count)
    }

    /// Builds the circuit in which clock qubit `k` controls `count(k)` Grover iterations.
    fn build_with_iterations(
        &self,
        preparation: &Circuit,
        flag: usize,
        count: impl Fn(usize) -> u64,
    ) -> Result<Circuit> {
        let clock_qubit_count = self.clock_qubits as usize;
        let system = clock_qubit_count..clock_qubit_count + preparation.n_qubits();
        let mut forward = Circuit::new(system.end)?;
        forward.compose(preparation, &Vec::from_iter(system.clone()), &[], &[])?;
        let (backward, mut circuit) = (forward.inverse()?, forward.clone());
        append_phase_estimation(&mut circuit, clock_qubit_count, |circuit, control| {
            for _ in 0..count(control) {
                circuit.gate("cz", [], [control, clock_qubit_count + flag])?;
                circuit.extend(backward.instructions().iter().cloned())?;
                circuit.append(build_phase_flip(system.clone(), 0)?.controlled([control]))?;
                circuit.extend(forward.instructions().iter().cloned())?;
            }
            // Each iteration above lacks a factor of -1, which cancels in every power but the first.
            if control == 0 {
                circuit.gate("z", [], [control])?;
            }
            Ok(())
        })?;
        Ok(circuit)
    }

    /// The probability that qubit `flag` is 1, which is the emulator's only input from `preparation`.
    pub fn flag_probability(preparation: &Circuit, flag: usize) -> Result<f64> {
        check_width("the preparation", preparation)?;
        preparation.check_qubits("the flag", [flag])?;
        Ok(compute_outcome_probabilities(&*to_unitary_circuit("the preparation", preparation)?, [flag])?[1]
            .min(1.0))
    }

    /// The possible values of an estimate, in ascending order.
    pub fn estimates(&self) -> Result<Vec<f64>> {
        let half = 1 << (check_enumerable_clock(self.clock_qubits)? - 1);
        Ok((0..=half).map(|k| compute_estimate(k, self.clock_qubits)).collect())
    }

    /// The probability of each of the [`estimates`](Self::estimates) in one repeat, in closed form.
    pub fn distribution(&self, a: f64) -> Result<Vec<f64>> {
        let half = 1 << (check_enumerable_clock(self.clock_qubits)? - 1);
        let outcomes = FoldedDistribution::new(a, self.clock_qubits);
        Ok((0..=half).map(|k| outcomes.probability(k)).collect())
    }

    /// The probability of each of the [`estimates`](Self::estimates) in one repeat, by either method.
    pub fn probabilities(&self, preparation: &Circuit, flag: usize, method: Method) -> Result<Vec<f64>> {
        self.check()?;
        if method == Method::Emulate {
            return self.distribution(Self::flag_probability(preparation, flag)?);
        }
        let clock_qubit_count = self.clock_qubits as usize;
        check_run(
            SUBROUTINE_NAME,
            clock_qubit_count + preparation.n_qubits(),
            self.count_gates(preparation),
        )?;
        let mut distribution =
            compute_outcome_probabilities(&self.circuit(preparation, flag)?, 0..clock_qubit_count)?;
        let bin_count = distribution.len();
        (1..bin_count / 2).for_each(|k| distribution[k] += distribution[bin_count - k]);
        distribution.truncate(bin_count / 2 + 1);
        Ok(distribution)
    }

    fn count_gates(&self, preparation: &Circuit) -> f64 {
        Self { repeats: 1, ..*self }.preparations() as f64 * (count_weighted_gates(preparation) + 1.0)
    }
}

#[inline]
fn compute_estimate(k: i64, clock_qubits: u32) -> f64 {
    (PI * k as f64 / (1i64 << clock_qubits) as f64).sin().powi(2)
}

/// An upper bound on the probability that an outcome is more than `width` phase bins from the angle. The maximum
/// is attained halfway between two bins, in the limit of an infinite clock register.
fn bound_tail_probability(width: u64) -> f64 {
    const MAX_SUMMED_TERMS: u64 = 64;
    if width > MAX_SUMMED_TERMS {
        return 2.0 / (PI * PI * width as f64);
    }
    1.0 - 2.0 / (PI * PI) * (0..width).map(|j| (j as f64 + 0.5).powi(-2)).sum::<f64>()
}

/// Returns the minimum odd number of trials, each failing with probability `p < 1/2`, such that a majority fails
/// with probability at most `failure`.
fn count_repeats(p: f64, failure: f64) -> u32 {
    // `first_term` is the probability that exactly `half + 1` of the `2 half + 1` trials fail.
    let (mut half, mut first_term) = (0, p);
    loop {
        let ratio = |extra: u32| f64::from(half - extra) / f64::from(half + extra + 2) * p / (1.0 - p);
        if first_term <= failure
            && first_term * (0..half).rev().fold(1.0, |sum, extra| 1.0 + ratio(extra) * sum) <= failure
        {
            return 2 * half + 1;
        }
        first_term *= p * (1.0 - p) * f64::from(4 * half + 6) / f64::from(half + 2);
        half += 1;
    }
}
