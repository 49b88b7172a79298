//! The quantum Fourier transform.

use std::f64::consts::PI;

use super::append;
use crate::sim::{Circuit, Result};

/// Appends `|j> -> sum_k exp(2 pi i j k / N) |k> / sqrt(N)`. The first qubit is the most significant bit.
pub fn qft(circuit: &mut Circuit, qubits: &[usize]) -> Result<()> {
    append_transform(circuit, qubits, PI)
}

/// Appends the inverse of [`qft`].
pub fn inverse_qft(circuit: &mut Circuit, qubits: &[usize]) -> Result<()> {
    // The transform's matrix is symmetric, so its inverse is its conjugate.
    append_transform(circuit, qubits, -PI)
}

fn append_transform(circuit: &mut Circuit, qubits: &[usize], signed_pi: f64) -> Result<()> {
    let n = qubits.len();
    append(circuit, "qft", qubits, &[n, n / 2 + 1], |circuit| {
        for (i, &target) in qubits.iter().enumerate() {
            circuit.gate("h", [], [target])?;
            for (distance, &control) in (1..).zip(&qubits[i + 1..]) {
                circuit.gate("cp", [(signed_pi * 0.5f64.powi(distance)).into()], [control, target])?;
            }
        }
        (0..n / 2).try_for_each(|i| circuit.gate("swap", [], [qubits[i], qubits[n - 1 - i]]).map(drop))
    })
}
