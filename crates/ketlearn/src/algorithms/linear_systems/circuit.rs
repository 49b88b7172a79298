//! The gates of HHL. The ancilla comes first, then the clock, then the system.

use std::sync::Arc;

use faer::Mat;
use ndarray::{Array1, ArrayView1, s};

use super::Operator;
use super::inversion::Inversion;
use crate::math::eigh_faer;
use crate::primitives::gate_counts::GateCounts;
use crate::primitives::{PhaseEstimation, Tomography, check_run, count_index_qubits};
use crate::{Batch, Circuit, Complex64, Gate, Matrix, Operation, Options, Pauli, Readout, Resources, Result};

/// A normalized linear system, and the inversion parameters selected for it.
#[derive(Debug, Clone)]
pub struct Plan {
    pub a: Arc<Operator>,
    pub hermitian: bool,
    /// A unit vector.
    pub b: Array1<Complex64>,
    pub inversion: Inversion,
}

/// The resource counts of the circuit for a system register of `qubit_count` qubits.
pub fn resources(qubit_count: usize, complex: bool, clock_qubits: u32) -> Resources {
    let clock_qubit_count = clock_qubits as usize;
    let estimation = GateCounts::clock(clock_qubit_count)
        + GateCounts::controlled_unitary(qubit_count) * clock_qubit_count as f64;
    let loading = GateCounts::loading(qubit_count) * if complex { 2.0 } else { 1.0 };
    (loading + estimation * 2.0 + GateCounts::multiplexed(clock_qubit_count))
        .to_resources(1 + clock_qubit_count + qubit_count)
}

/// Fails if a circuit on `qubit_count` qubits, with `count` matrix gates of `width` qubits each, is too large to run.
pub fn check_size(
    subject: &str,
    qubit_count: usize,
    [count, width]: [f64; 2],
    other_gates: f64,
) -> Result<()> {
    let too_wide = width > crate::matrix::MAX_QUBITS as f64;
    check_run(
        subject,
        qubit_count,
        if too_wide { count * (2.0 * width).exp2() } else { count * width.exp2() + other_gates },
    )
}

/// The gate `exp(i H time)`, from the eigenvalues of `H` and its eigenvectors as columns.
pub fn build_evolution_gate(values: &[f64], vectors: &Matrix, time: f64) -> Gate {
    let phases = Array1::from_iter(values.iter().map(|value| Complex64::cis(value * time)));
    Gate::Unitary(Arc::new((vectors * &phases).dot(&crate::matrix::adjoint(vectors))))
}

impl Plan {
    /// The qubit count of the system register. In a Hermitian embedding, the first qubit selects the block.
    fn qubits(&self) -> usize {
        count_index_qubits(self.b.len()) + usize::from(!self.hermitian)
    }

    fn is_complex(&self) -> bool {
        self.b.iter().any(|z| z.im != 0.0)
    }

    pub fn resources(&self) -> Resources {
        resources(self.qubits(), self.is_complex(), self.inversion.clock_qubits)
    }

    /// The offset of the solution in the system register.
    fn offset(&self) -> usize {
        if self.hermitian { 0 } else { 1 << (self.qubits() - 1) }
    }

    pub fn circuit(&self) -> Result<Circuit> {
        let (Inversion { clock_qubits, time, .. }, qubit_count, dimension) =
            (self.inversion, self.qubits(), self.b.len());
        let (clock_qubit_count, bin_count) = (clock_qubits as usize, self.inversion.bin_count());
        check_size(
            "HHL",
            1 + clock_qubit_count + qubit_count,
            [2.0 * clock_qubit_count as f64, qubit_count as f64],
            (bin_count as f64).sqrt(),
        )?;
        crate::primitives::check_gates("HHL", bin_count as f64)?;

        // Only the lower triangle is read. The right-hand side has no overlap with the padding.
        let (a, mut padded) =
            (self.a.dense(dimension, 1.0, |z| z)?, Mat::zeros(1 << qubit_count, 1 << qubit_count));
        padded.submatrix_mut(self.offset(), 0, dimension, dimension).copy_from(a.adjoint());
        let (values, vectors) = eigh_faer(padded)?;
        let vectors = Matrix::from_shape_fn(vectors.shape(), |(i, j)| vectors[(i, j)]);
        let mut unitary = Circuit::new(qubit_count)?;
        unitary.append(Operation::new(build_evolution_gate(&values, &vectors, time), [], 0..qubit_count))?;
        let estimation = PhaseEstimation { clock_qubits }.circuit(&unitary, &unitary.empty_like())?;

        let (mut circuit, clock_and_system) = (
            Circuit::new(1 + clock_qubit_count + qubit_count)?,
            Vec::from_iter(1..=clock_qubit_count + qubit_count),
        );
        self.append_state_preparation(&mut circuit, &clock_and_system[clock_qubit_count..])?;
        circuit.compose(&estimation, &clock_and_system, &[], &[])?;
        let angles = (0..bin_count).map(|y| (2.0 * self.inversion.rotation(y).asin()).into());
        circuit.append(Operation::new(
            Gate::Multiplexed { axis: Pauli::Y, selects: clock_qubit_count },
            angles,
            (1..=clock_qubit_count).chain([0]),
        ))?;
        circuit.compose(&estimation.inverse()?, &clock_and_system, &[], &[])?;
        Ok(circuit)
    }

    fn append_state_preparation(&self, circuit: &mut Circuit, system: &[usize]) -> Result<()> {
        let padded =
            || self.b.iter().copied().chain(std::iter::repeat(Complex64::ZERO)).take(1 << system.len());
        let complex = self.is_complex();
        let magnitudes = Vec::from_iter(padded().map(|z| if complex { z.norm() } else { z.re }));
        circuit.compose(&Tomography::magnitude_circuit(&magnitudes)?, system, &[], &[])?;
        if complex {
            let (gate, angles) = (
                Gate::Multiplexed { axis: Pauli::I, selects: system.len() },
                padded().map(|z| (-2.0 * z.arg()).into()),
            );
            circuit.append(Operation::new(gate, angles, system.iter().copied().chain([0])))?;
        }
        Ok(())
    }

    /// The amplitudes of the solution with the ancilla at 1 and the clock at 0, and the probability of that ancilla.
    pub fn run(&self, threads: Option<std::num::NonZero<usize>>) -> Result<(Array1<Complex64>, f64)> {
        let program = self.circuit()?.compile(Readout::State, &Options { threads, ..Options::default() })?;
        let state = program.run(&Batch::single(&[]))?.into_complex();
        let success: ArrayView1<'_, _> = state.slice(s![0, state.ncols() / 2..]);
        let branch = success.slice(s![self.offset()..self.offset() + self.b.len()]);
        Ok((branch.to_owned(), success.iter().map(Complex64::norm_sqr).sum()))
    }
}
