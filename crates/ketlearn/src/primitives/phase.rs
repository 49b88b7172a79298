//! Phase estimation (Kitaev 1995; Cleve and others 1998).

use std::f64::consts::PI;
use std::sync::Arc;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::method::{
    MAX_CIRCUIT_QUBITS, Method, check_gates, check_run, compute_outcome_probabilities, count_weighted_gates,
    draw, to_unitary_circuit,
};
use super::spectrum::{Spectrum, check_pair};
use crate::error::check_range;
use crate::random::Stream;
use crate::{Circuit, Error, Gate, Instruction, Operation, Result, interrupt};

/// The maximum number of clock qubits of an emulator. More would exceed the precision of a float64 phase.
pub const MAX_CLOCK_QUBITS: u32 = 48;

const SUBROUTINE_NAME: &str = "phase estimation";

/// Phase estimation with a clock of `T = 2^clock_qubits` bins. The outcome `y` represents the phase `y / T`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct PhaseEstimation {
    /// From 1 to [`MAX_CLOCK_QUBITS`].
    pub clock_qubits: u32,
}

impl PhaseEstimation {
    /// The circuit, with the clock first. A `unitary` that is one matrix gate is raised to its powers by squaring,
    /// and any other is repeated.
    pub fn circuit(&self, unitary: &Circuit, preparation: &Circuit) -> Result<Circuit> {
        let clock_qubit_count = check_clock(self.clock_qubits)?;
        let qubit_count = clock_qubit_count + check_pair(unitary, preparation)?;
        let (unitary, preparation) = (
            to_unitary_circuit("the unitary", unitary)?,
            to_unitary_circuit("the preparation", preparation)?,
        );
        check_gates(SUBROUTINE_NAME, self.count_gates(&unitary))?;
        let system = Vec::from_iter(clock_qubit_count..qubit_count);
        let mut circuit = Circuit::new(qubit_count)?;
        circuit.compose(&preparation, &system, &[], &[])?;
        let (mut power, mut repeat_count) = (unitary.into_owned(), 1u64);
        append_phase_estimation(&mut circuit, clock_qubit_count, |circuit, control| {
            let (controlled, wires) = (power.controlled(&[true])?, [&[control], &system[..]].concat());
            for _ in 0..repeat_count {
                circuit.compose(&controlled, &wires, &[], &[])?;
            }
            match power.instructions() {
                [] => {}
                [Instruction::Gate(operation @ Operation { gate: Gate::Unitary(matrix), .. })] => {
                    let square = Operation {
                        gate: Gate::Unitary(Arc::new(matrix.dot(&**matrix))),
                        ..operation.clone()
                    };
                    power = power.empty_like();
                    power.append(square)?;
                }
                _ => repeat_count *= 2,
            }
            Ok(())
        })?;
        Ok(circuit)
    }

    /// The probability of each outcome.
    pub fn probabilities(
        &self,
        unitary: &Circuit,
        preparation: &Circuit,
        method: Method,
    ) -> Result<Vec<f64>> {
        let clock_qubit_count = check_clock(self.clock_qubits)?;
        if method == Method::Emulate {
            return self.distribution(&Spectrum::new(unitary, preparation)?);
        }
        check_run(SUBROUTINE_NAME, clock_qubit_count + unitary.n_qubits(), self.count_gates(unitary))?;
        compute_outcome_probabilities(&self.circuit(unitary, preparation)?, 0..clock_qubit_count)
    }

    /// The probability of each outcome, in closed form.
    pub fn distribution(&self, spectrum: &Spectrum) -> Result<Vec<f64>> {
        let mut distribution = vec![0.0; 1 << check_enumerable_clock(self.clock_qubits)?];
        let bin_count = distribution.len() as f64;
        for (phase, weight) in spectrum.phases.iter().zip(&spectrum.weights) {
            interrupt::check()?;
            distribution
                .iter_mut()
                .enumerate()
                .for_each(|(y, sum)| *sum += weight * fejer_kernel(phase * bin_count - y as f64, bin_count));
        }
        Ok(distribution)
    }

    /// Fills `outcomes` with independent measurements of the clock.
    pub fn measure(
        &self,
        unitary: &Circuit,
        preparation: &Circuit,
        method: Method,
        rng: &mut Stream,
        outcomes: &mut [u64],
    ) -> Result<()> {
        check_clock(self.clock_qubits)?;
        let (weights, phases) = match method {
            Method::Emulate => Spectrum::new(unitary, preparation).map(|s| (s.weights, Some(s.phases)))?,
            Method::Circuit => (self.probabilities(unitary, preparation, method)?, None),
        };
        for outcome in outcomes {
            interrupt::check()?;
            let index = draw(&weights, rng);
            *outcome = phases.as_ref().map_or(index as u64, |phases| self.sample(phases[index], rng));
        }
        Ok(())
    }

    /// Samples an outcome for an eigenvector with this phase, in time linear in `clock_qubits`.
    pub fn sample(&self, phase: f64, rng: &mut Stream) -> u64 {
        // The distribution factorizes into one squared cosine per bit, conditioned only on the lower bits.
        let clock_qubit_count = self.clock_qubits.min(MAX_CLOCK_QUBITS);
        (0..clock_qubit_count).fold(0, |y, bit| {
            let residual_phase = (phase * (1u64 << (clock_qubit_count - 1 - bit)) as f64).fract()
                - y as f64 / (2u64 << bit) as f64;
            y | u64::from(rng.random::<f64>() < (PI * residual_phase).sin().powi(2)) << bit
        })
    }

    /// The number of applications of the unitary in one run.
    pub fn queries(&self) -> u64 {
        2u64.saturating_pow(self.clock_qubits) - 1
    }

    /// The approximate gate count.
    fn count_gates(&self, unitary: &Circuit) -> f64 {
        let clock_qubit_count = f64::from(self.clock_qubits);
        let squared =
            matches!(unitary.instructions(), [Instruction::Gate(Operation { gate: Gate::Unitary(_), .. })]);
        count_weighted_gates(unitary) * if squared { clock_qubit_count } else { self.queries() as f64 }
            + clock_qubit_count * clock_qubit_count / 2.0
    }
}

/// The Fejér kernel: the probability of the outcome `offset` bins from the phase, on a clock of `bin_count` bins.
pub(super) fn fejer_kernel(offset: f64, bin_count: f64) -> f64 {
    let offset = offset - bin_count * (offset / bin_count).round();
    if offset.abs() < 1e-9 {
        return 1.0;
    }
    ((PI * (offset - offset.round())).sin() / (bin_count * (PI * offset / bin_count).sin())).powi(2)
}

pub(super) fn check_clock(clock_qubits: u32) -> Result<usize> {
    check_range("clock_qubits", clock_qubits, 1..=MAX_CLOCK_QUBITS)?;
    Ok(clock_qubits as usize)
}

/// Validates `clock_qubits` for an enumeration of all outcomes, and returns it.
pub(super) fn check_enumerable_clock(clock_qubits: u32) -> Result<usize> {
    match check_clock(clock_qubits)? {
        clock @ ..=MAX_CIRCUIT_QUBITS => Ok(clock),
        clock => {
            let allowed = format!("at most {MAX_CIRCUIT_QUBITS} for the probabilities to be listed");
            Err(Error::invalid("clock_qubits", allowed, clock))
        }
    }
}

/// Appends Hadamard gates on the first `clock_qubit_count` qubits, the controlled powers, and the inverse Fourier
/// transform.
///
/// `power` is called for the powers 1, 2, 4 and so on, with the qubit that controls each. Qubit `k` controls power
/// `2^k`, which reverses the usual order and eliminates the transform's swaps.
pub(crate) fn append_phase_estimation(
    circuit: &mut Circuit,
    clock_qubit_count: usize,
    mut power: impl FnMut(&mut Circuit, usize) -> Result<()>,
) -> Result<()> {
    for qubit in 0..clock_qubit_count {
        interrupt::check()?;
        circuit.gate("h", [], [qubit])?;
        power(circuit, qubit)?;
    }
    for qubit in (0..clock_qubit_count).rev() {
        for lower in (qubit + 1..clock_qubit_count).rev() {
            circuit.gate("cp", [(-PI / (1u64 << (lower - qubit)) as f64).into()], [lower, qubit])?;
        }
        circuit.gate("h", [], [qubit])?;
    }
    Ok(())
}
