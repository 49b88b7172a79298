//! Tomography of a real vector from copies of its state (Kerenidis and Prakash 2018).

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use super::method::{
    Method, check_gates, check_run, compute_outcome_probabilities, count_index_qubits, to_unit_vector,
};
use super::overlap::Overlap;
use super::tree::{Tree, load};
use crate::error::check_range;
use crate::random::{self, Stream};
use crate::{Circuit, MAX_SHOTS, Result, sim};

const SUBROUTINE_NAME: &str = "tomography";

/// An entry is positive if its count in the second round exceeds this fraction of its count in the first.
const SIGN_THRESHOLD: f64 = 0.4;

/// Tomography in two rounds. The first measures the state, which gives the magnitude of each entry. The second
/// interferes the state with the state of those magnitudes, which gives the signs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tomography {
    /// The copies of the state in each round, from 1 to [`MAX_SHOTS`].
    pub copies: u64,
}

impl Tomography {
    /// Uses `252 d ln(d) / error²` copies, capped at [`MAX_SHOTS`], so that the L2 error is at most `error` with high
    /// probability.
    pub fn l2(dimension: usize, error: f64) -> Self {
        Self::with_copy_factor(dimension, dimension as f64 * 7.0 / (error * error))
    }

    /// Uses `210 ln(d) / error²` copies, capped at [`MAX_SHOTS`], so that the error of every entry is at most `error`
    /// with high probability (Kerenidis, Landman and Prakash 2020).
    pub fn linf(dimension: usize, error: f64) -> Self {
        Self::with_copy_factor(dimension, ((1.0 + SQRT_2) / error).powi(2))
    }

    fn with_copy_factor(dimension: usize, factor: f64) -> Self {
        // In one dimension the sign must still be estimated, so the logarithm must be positive.
        let copies = 36.0 * (dimension.max(2) as f64).ln() * factor;
        Self { copies: (copies.ceil() as u64).clamp(1, MAX_SHOTS) }
    }

    /// Returns a normalized estimate of the unit vector `x`. The emulator's time is independent of `copies`.
    pub fn estimate(&self, x: &[f64], method: Method, rng: &mut Stream) -> Result<Vec<f64>> {
        check_range("the number of copies", self.copies, 1..=MAX_SHOTS)?;
        let mut measure = |mut distribution: Vec<f64>| {
            let mut counts = vec![0.0; distribution.len()];
            random::multinomial(rng, self.copies, &mut distribution, &mut |outcome, count| {
                counts[outcome] = count as f64
            });
            counts
        };
        let first = measure(Self::magnitude_distribution(x, method)?);
        let magnitudes: Vec<_> = first.iter().map(|count| (count / self.copies as f64).sqrt()).collect();
        let second = measure(Self::sign_distribution(x, &magnitudes, method)?);
        let signed = |i: usize| {
            if second[i] > SIGN_THRESHOLD * first[i] { magnitudes[i] } else { 0.0 - magnitudes[i] }
        };
        Ok((0..x.len()).map(signed).collect())
    }

    /// The circuit of the first round, which prepares `x`.
    pub fn magnitude_circuit(x: &[f64]) -> Result<Circuit> {
        let qubit_count = count_index_qubits(x.len());
        check_gates(SUBROUTINE_NAME, (qubit_count as f64).exp2())?;
        let mut circuit = Circuit::new(qubit_count)?;
        load(&mut circuit, 0..0, 0..qubit_count, &[&Tree::new(to_unit_vector("x", x)?, qubit_count)])?;
        Ok(circuit)
    }

    /// The circuit of the second round: a Hadamard test of `x` and the `magnitudes`, with all qubits measured.
    pub fn sign_circuit(x: &[f64], magnitudes: &[f64]) -> Result<Circuit> {
        Overlap::Hadamard.circuit(x, magnitudes)
    }

    /// The probability of each entry in the first round.
    pub fn magnitude_distribution(x: &[f64], method: Method) -> Result<Vec<f64>> {
        if method == Method::Emulate {
            return Ok(to_unit_vector("x", x)?.iter().map(|x| x * x).collect());
        }
        let qubit_count = check_size(x)?;
        Ok(compute_outcome_probabilities(&Self::magnitude_circuit(x)?, 0..qubit_count)?[..x.len()].to_vec())
    }

    /// The probability of each entry in the second round with the ancilla 0, and then with the ancilla 1.
    pub fn sign_distribution(x: &[f64], magnitudes: &[f64], method: Method) -> Result<Vec<f64>> {
        sim::Error::check_shape("the magnitudes", &[x.len()], &[magnitudes.len()])?;
        let (x, magnitudes) = (to_unit_vector("x", x)?, to_unit_vector("the magnitudes", magnitudes)?);
        if method == Method::Emulate {
            let half = |sign: f64| {
                x.iter().zip(&magnitudes).map(move |(x, magnitude)| (x + sign * magnitude).powi(2) / 4.0)
            };
            return Ok(half(1.0).chain(half(-1.0)).collect());
        }
        let qubit_count = check_size(&x)?;
        let padded = compute_outcome_probabilities(&Self::sign_circuit(&x, &magnitudes)?, 0..=qubit_count)?;
        Ok(padded.chunks(1 << qubit_count).flat_map(|half| &half[..x.len()]).copied().collect())
    }
}

/// Returns the qubit count of `x`, or an error if the larger of the two circuits is too large to run.
fn check_size(x: &[f64]) -> Result<usize> {
    let qubit_count = count_index_qubits(x.len());
    check_run(SUBROUTINE_NAME, qubit_count + 1, 2.0 * (qubit_count as f64).exp2())?;
    Ok(qubit_count)
}
