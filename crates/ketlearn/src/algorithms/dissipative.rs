//! Running any circuit by dissipation alone (Verstraete, Wolf and Cirac 2009).
//!
//! A clock counts the `T` gates. Jumps `U_t ⊗ |t><t-1|` and their adjoints move it in both directions, and at clock 0
//! other jumps reset the data. The unique steady state holds the circuit's state after `t` gates at clock value `t`.
//!
//! ```
//! let mut circuit = ketlearn::Circuit::new(1)?;
//! circuit.gate("h", [], [0])?.gate("z", [], [0])?.gate("h", [], [0])?;
//! assert!((ketlearn::algorithms::dissipative::steady_state(&circuit)?[[3, 1]] - 0.25).abs() < 1e-12);
//! # Ok::<(), ketlearn::Error>(())
//! ```

use std::f64::consts::PI;

use ndarray::{Array1, Array2};

use crate::error::check_range;
use crate::evolution::{self, EvolutionOptions, Hamiltonian, InitialState, Operator};
use crate::memory_limit::{Bytes, require};
use crate::primitives::{MAX_CIRCUIT_QUBITS, count_index_qubits, to_unitary_circuit};
use crate::{Batch, Circuit, Complex64, Matrix, Options, Readout, Result, matrix, reference};

/// The most qubits, of data and clock together, whose Lindblad equation is solved.
pub const MAX_QUBITS: usize = 10;

/// Splits `circuit` into one circuit per gate.
fn split_gates(circuit: &Circuit) -> Result<Vec<Circuit>> {
    let unitary_circuit = to_unitary_circuit("the circuit", circuit)?;
    let single_gate = |gate: &crate::Instruction| {
        let mut single_gate = unitary_circuit.empty_like();
        single_gate.append(gate.clone())?;
        Ok(single_gate)
    };
    unitary_circuit.instructions().iter().map(single_gate).collect()
}

/// The probability of each clock value and basis state in the steady state, in closed form.
pub fn steady_state(circuit: &Circuit) -> Result<Array2<f64>> {
    check_range("the number of qubits", circuit.n_qubits(), 1..=MAX_CIRCUIT_QUBITS)?;
    let (gates, dimension) = (split_gates(circuit)?, 1usize << circuit.n_qubits());
    require(Bytes(8.0 * dimension as f64 * (gates.len() as f64 + 9.0)), |_| {
        (format!("storing the state after each of {} gates", gates.len()), "use fewer gates or qubits".into())
    })?;
    let (mut distribution, mut state) =
        (Array2::zeros((gates.len() + 1, dimension)), Matrix::zeros((1, dimension)));
    (distribution[[0, 0]], state[[0, 0]]) = (1.0, Complex64::ONE);
    for (gate, mut row) in gates.iter().zip(distribution.outer_iter_mut().skip(1)) {
        let start = Batch { states: Some(state.view()), ..Batch::single(&[]) };
        state = gate.compile(Readout::State, &Options::default())?.run(&start)?.into_complex();
        row.assign(&state.row(0).mapv(|amplitude| amplitude.norm_sqr()));
    }
    Ok(distribution / (gates.len() as f64 + 1.0))
}

/// The time in which a single bit error decays by a factor of e. It is quadratic in the gate count `gate_count`.
///
/// This is the slowest mode of the clock's random walk back to 0.
pub fn relaxation_time(gate_count: usize) -> f64 {
    0.25 / (PI / (4.0 * gate_count as f64 + 6.0)).sin().powi(2)
}

/// Solves the Lindblad equation up to `time`, from clock 0 and the basis state `start`. Returns the probability of
/// each clock value and basis state, and the density matrix, whose first qubits are the clock.
pub fn evolve(circuit: &Circuit, start: usize, time: f64) -> Result<(Array2<f64>, Matrix)> {
    let gates = split_gates(circuit)?;
    let qubit_count = circuit.n_qubits() + count_index_qubits(gates.len() + 1);
    check_range("the number of qubits, with those of the clock,", qubit_count, 1..=MAX_QUBITS)?;
    let (data, dimension) = (1 << circuit.n_qubits(), 1 << qubit_count);
    check_range("the start", start, 0..=data - 1)?;

    let reset = |bit: usize| {
        (0..data).filter(move |s| s >> bit & 1 == 1).map(move |s| (s ^ 1 << bit, s, Complex64::ONE))
    };
    let mut jumps = (0..circuit.n_qubits())
        .map(|bit| Operator::sparse(dimension, reset(bit)))
        .collect::<Result<Vec<_>, _>>()?;
    for (clock_value, gate) in gates.iter().enumerate() {
        let unitary = reference::unitary(gate, &[], &[])?;
        let (before, after, inverse) =
            (clock_value * data, (clock_value + 1) * data, matrix::adjoint(&unitary));
        let forward = unitary.indexed_iter().map(|((i, j), &entry)| (after + i, before + j, entry));
        let inverse_entries = inverse.indexed_iter().map(|((i, j), &entry)| (before + i, after + j, entry));
        jumps.push(Operator::sparse(dimension, forward.chain(inverse_entries))?);
    }
    let psi = Array1::from_shape_fn(dimension, |state| Complex64::from(f64::from(state == start)));
    let options = EvolutionOptions { tolerance: 1e-11, ..EvolutionOptions::at([time]) };
    let states =
        evolution::lindblad(&Hamiltonian::default(), &jumps, InitialState::Pure(psi.view()), &options)?
            .states;
    let rho = states.into_shape_with_order((dimension, dimension)).expect("it is one matrix");
    Ok((
        Array2::from_shape_fn((gates.len() + 1, data), |(clock_value, s)| {
            rho[[clock_value * data + s; 2]].re
        }),
        rho,
    ))
}
