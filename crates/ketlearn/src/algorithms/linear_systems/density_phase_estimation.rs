//! Phase estimation of a density matrix on itself, which samples its eigenvalues and projects onto its eigenvectors.

use std::f64::consts::TAU;
use std::sync::Arc;

use faer::Mat;
use ndarray::{Array1, Array2, ArrayView2, s};

use super::circuit::{build_evolution_gate, check_size};
use super::exponentiation::{
    build_replacement_channel, check_copy_circuit, compute_step_power, partial_swap,
};
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{Tomography, append_phase_estimation, count_index_qubits};
use crate::random::{self, Stream};
use crate::{
    Batch, Circuit, Complex64, Gate, Instruction, Operation, Options, Readout, Resources, Result, interrupt,
};

/// Phase estimation of `exp(i ρ time)` on `ρ` itself. The highest power is applied first.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DensityPhaseEstimation<'a> {
    /// The eigenvalues of `ρ` that are not 0.
    pub eigenvalues: &'a [f64],
    pub time: f64,
    pub clock_qubits: u32,
    /// The number of copies of `ρ` per application of the unitary.
    pub copies: Option<u64>,
}

impl DensityPhaseEstimation<'_> {
    /// Calls `visit` with each outcome sampled in `runs`, its count, and the weight of each eigenvector in the
    /// post-measurement state. If `runs` is `None`, it visits the outcomes whose low bits pass `filter`.
    ///
    /// The state stays diagonal, and each bit of the outcome depends only on the lower bits, so the runs are split
    /// bit by bit.
    pub fn visit_outcomes(
        &self,
        mut runs: Option<(u64, &mut Stream)>,
        filter: impl Fn(u64, u32) -> bool,
        mut visit: impl FnMut(u64, u64, &[f64]),
    ) -> Result<()> {
        let powers = Vec::from_iter((0..self.clock_qubits).rev().map(|k| self.compute_power_factors(1 << k)));
        let mut stack = vec![(0, 0, runs.as_ref().map_or(0, |runs| runs.0), self.eigenvalues.to_vec())];
        while let Some((bit_count, outcome, count, state)) = stack.pop() {
            let Some((coherences, retention)) = powers.get(bit_count as usize) else {
                visit(outcome, count, &state);
                continue;
            };
            interrupt::check()?;
            let (phase_correction, trace) = (
                Complex64::cis(-TAU * outcome as f64 / (2u64 << bit_count) as f64),
                state.iter().sum::<f64>(),
            );
            let [zero, one] = [1.0, -1.0].map(|sign| {
                let weight = |((weight, coherence), value): ((&f64, &Complex64), &f64)| {
                    (weight * (1.0 + retention + 2.0 * sign * (phase_correction * coherence).re)
                        + (1.0 - retention) * trace * value)
                        .max(0.0)
                        / 4.0
                };
                Vec::from_iter(state.iter().zip(coherences).zip(self.eigenvalues).map(weight))
            });
            let ones = runs
                .as_mut()
                .map_or(0, |(_, rng)| random::binomial(rng, count, one.iter().sum::<f64>() / trace));
            for (outcome, count, state) in
                [(outcome, count - ones, zero), (outcome | 1 << bit_count, ones, one)]
            {
                if count > 0 || (runs.is_none() && filter(outcome, bit_count + 1)) {
                    stack.push((bit_count + 1, outcome, count, state));
                }
            }
        }
        Ok(())
    }

    /// The outcome nearest to each eigenvector's phase.
    pub fn compute_peak_outcomes(&self) -> impl Iterator<Item = u64> {
        let bin_count = (1u64 << self.clock_qubits) as f64;
        self.compute_power_factors(1)
            .0
            .into_iter()
            .map(move |factor| (factor.arg().rem_euclid(TAU) / TAU * bin_count).round() as u64)
    }

    /// For `exponent` applications of the unitary, returns each eigenvector's factor in the control's off-diagonal
    /// block, and the fraction of the state that is preserved in the block where the control is 1.
    fn compute_power_factors(&self, exponent: u64) -> (Vec<Complex64>, f64) {
        let factor = |value: f64| match self.copies {
            None => Complex64::cis(TAU * (value * self.time / TAU * exponent as f64).fract()),
            Some(n) => {
                let (modulus, angle) = compute_step_power(-self.time / n as f64, value, n).to_polar();
                Complex64::from_polar(modulus.powf(exponent as f64), angle * exponent as f64)
            }
        };
        (self.eigenvalues.iter().map(|&value| factor(value)).collect(), factor(0.0).norm_sqr())
    }

    /// The circuit: the clock, the system, and a register that purifies it or holds the copies. `eigenvectors` has the
    /// eigenvectors as rows.
    pub fn build_circuit(&self, eigenvectors: &Array2<f64>) -> Result<Circuit> {
        let (clock_qubit_count, qubit_count) =
            (self.clock_qubits as usize, count_index_qubits(eigenvectors.ncols()));
        match self.copies {
            None => check_size(
                "quantum PCA",
                clock_qubit_count + 2 * qubit_count,
                [clock_qubit_count as f64, qubit_count as f64],
                4f64.powi(qubit_count as i32),
            )?,
            Some(n) => check_copy_circuit(
                clock_qubit_count,
                qubit_count,
                n as f64 * (clock_qubit_count as f64).exp2(),
            )?,
        }
        let mut root = Array2::zeros((1 << qubit_count, 1 << qubit_count));
        let scaled =
            &eigenvectors.t() * &Array1::from_iter(self.eigenvalues.iter().map(|value| value.sqrt()));
        root.slice_mut(s![..eigenvectors.ncols(), ..eigenvectors.nrows()]).assign(&scaled);
        let rho = root.dot(&root.t()).mapv(Complex64::from);
        let (values, vectors) = crate::math::eigh(&rho)?;

        let (mut circuit, register_qubits) = (
            Circuit::new(clock_qubit_count + 2 * qubit_count)?,
            Vec::from_iter(clock_qubit_count..clock_qubit_count + 2 * qubit_count),
        );
        circuit.compose(
            &Tomography::magnitude_circuit(&Vec::from_iter(root))?,
            &register_qubits,
            &[],
            &[],
        )?;
        append_phase_estimation(&mut circuit, clock_qubit_count, |circuit, control_index| {
            for control in (0..clock_qubit_count).rev().filter(|_| control_index + 1 == clock_qubit_count) {
                let Some(n) = self.copies else {
                    let gate = build_evolution_gate(
                        &values.to_vec(),
                        &vectors,
                        self.time * (1u64 << control) as f64,
                    );
                    circuit.append(
                        Operation::new(gate, [], register_qubits[..qubit_count].to_vec())
                            .controlled([control]),
                    )?;
                    continue;
                };
                let swap = Operation::new(
                    partial_swap(qubit_count, -self.time / n as f64),
                    [],
                    register_qubits.clone(),
                );
                let step = [
                    Instruction::Channel(
                        build_replacement_channel(&rho)?,
                        register_qubits[qubit_count..].into(),
                    ),
                    swap.controlled([control]).into(),
                ];
                (0..n << control).try_for_each(|_| circuit.extend(step.clone()).map(drop))?;
            }
            Ok(())
        })?;
        Ok(circuit)
    }

    /// Simulates the circuit and returns the joint distribution of outcomes (rows) and eigenvectors (columns).
    pub fn compute_joint_distribution(&self, eigenvectors: &Array2<f64>) -> Result<Array2<f64>> {
        let (mut circuit, clock_qubit_count, qubit_count) = (
            self.build_circuit(eigenvectors)?,
            self.clock_qubits as usize,
            count_index_qubits(eigenvectors.ncols()),
        );
        let basis =
            orthonormalize(eigenvectors.view(), 1 << qubit_count, 1 << qubit_count).mapv(Complex64::from);
        circuit.append(Operation::new(
            Gate::Unitary(Arc::new(basis)),
            [],
            clock_qubit_count..clock_qubit_count + qubit_count,
        ))?;
        let program = circuit.compile(
            Readout::Probabilities((0..clock_qubit_count + qubit_count).collect()),
            &Options::default(),
        )?;
        let distribution = program.run(&Batch::single(&[]))?.into_real()?;
        Ok(Array2::from_shape_fn((1 << clock_qubit_count, eigenvectors.nrows()), |(y, j)| {
            distribution[[0, y << qubit_count | j]]
        }))
    }

    /// The number of copies of `ρ` consumed per run. With exact exponentiation, each application of the unitary
    /// counts as one copy.
    pub fn count_queries(&self) -> u64 {
        ((1u64 << self.clock_qubits) - 1).saturating_mul(self.copies.unwrap_or(1)).saturating_add(1)
    }

    /// The resource counts of the circuit. Its channel is counted as preparing a new copy, with a purifying register.
    pub fn count_resources(&self, feature_count: usize) -> Resources {
        let (clock_qubit_count, qubit_count) =
            (self.clock_qubits as usize, count_index_qubits(feature_count));
        let loading = GateCounts::loading(2 * qubit_count);
        let (powers, register_count) = match self.copies {
            None => (GateCounts::controlled_unitary(qubit_count) * clock_qubit_count as f64, 2),
            Some(copies) => {
                let copy_count = copies as f64 * ((clock_qubit_count as f64).exp2() - 1.0);
                ((loading + GateCounts::controlled_unitary(2 * qubit_count)) * copy_count, 3)
            }
        };
        (loading + powers + GateCounts::clock(clock_qubit_count))
            .to_resources(clock_qubit_count + register_count * qubit_count)
    }
}

/// Returns `count` orthonormal rows of length `width`, starting with the Gram-Schmidt orthogonalization of `rows`.
pub(crate) fn orthonormalize(rows: ArrayView2<'_, f64>, count: usize, width: usize) -> Array2<f64> {
    let mut padded = Array2::zeros((count, width));
    padded.slice_mut(s![..rows.nrows(), ..rows.ncols()]).assign(&rows);
    let basis = Mat::from_fn(width, count, |i, j| padded[[j, i]]).qr().compute_thin_Q();
    Array2::from_shape_fn((count, width), |(i, j)| basis[(j, i)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn emulated_distribution_matches_circuit() -> Result<()> {
        let eigenvectors = orthonormalize(ndarray::array![[1.0, 2.0, -1.0], [0.5, 0.0, 3.0]].view(), 3, 3);
        for copies in [None, Some(1), Some(3)] {
            let estimation =
                DensityPhaseEstimation { eigenvalues: &[0.6, 0.3, 0.1], time: 3.0, clock_qubits: 3, copies };
            let mut differences = estimation.compute_joint_distribution(&eigenvectors)?;
            let visit = |y: u64, _, weights: &[f64]| {
                differences.row_mut(y as usize).scaled_add(-1.0, &ndarray::aview1(weights))
            };
            estimation.visit_outcomes(None, |_, _| true, visit)?;
            assert!(
                differences.iter().all(|difference| difference.abs() < 1e-10),
                "{copies:?}: {differences}"
            );
        }
        Ok(())
    }
}
