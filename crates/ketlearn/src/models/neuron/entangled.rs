//! Weigang's entangled network (2000), in which each unit teleports a qubit to the next.

use ndarray::{Array2, Axis, array};
use serde::Deserialize;

use crate::error::check_range;
use crate::primitives::check_run;
use crate::{Batch, Circuit, Complex64, Error, Matrix, Method, Options, Pauli, Readout, Result, matrix};

/// A chain of teleportations. The paper gives no cost function, so nothing is trained.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct EntangledNetwork {
    /// The number of units.
    pub n_units: usize,
    /// Whether each receiver gets the sender's two bits, and corrects its qubit.
    pub corrected: bool,
    /// The outcome, from 0 to 3, on which every unit is post-selected. The paper's learning amplifies one outcome, but
    /// no unitary of the sender raises its probability above ½, so the other runs are discarded.
    pub keep: Option<usize>,
}

/// The output of an [`EntangledNetwork`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Received {
    /// The probability of each unit's four outcomes, before any run is discarded.
    pub outcomes: Array2<f64>,
    /// The fraction of runs that pass post-selection.
    pub acceptance: f64,
    /// The last receiver's density matrix.
    pub state: Matrix,
    /// Its fidelity with the state that was sent.
    pub fidelity: f64,
}

impl EntangledNetwork {
    fn check(&self, [a, b]: [Complex64; 2]) -> Result<()> {
        check_range("n_units", self.n_units, 1..=500)?;
        check_range("keep", self.keep.unwrap_or(0), 0..=3)?;
        match a.norm().hypot(b.norm()) {
            norm if (norm - 1.0).abs() <= matrix::TOLERANCE => Ok(()),
            norm => Err(Error::invalid("the state", "a unit vector", format!("a vector of norm {norm}"))),
        }
    }

    /// The circuit, with deferred measurements. Unit `k` measures qubits `2k` and `2k + 1`, and the last qubit receives.
    pub fn circuit(&self, state: [Complex64; 2]) -> Result<Circuit> {
        self.check(state)?;
        let ([a, b], mut circuit) = (state, Circuit::new(2 * self.n_units + 1)?);
        circuit.gate("u", [2.0 * b.norm().atan2(a.norm()), b.arg() - a.arg(), 0.0].map(Into::into), [0])?;
        for [sender, pair_qubit, receiver] in
            (0..self.n_units).map(|unit| [2 * unit, 2 * unit + 1, 2 * unit + 2])
        {
            circuit.gate("h", [], [pair_qubit])?.gate("cx", [], [pair_qubit, receiver])?;
            circuit.gate("cx", [], [sender, pair_qubit])?.gate("h", [], [sender])?;
            if self.corrected {
                circuit.gate("cx", [], [pair_qubit, receiver])?.gate("cz", [], [sender, receiver])?;
            }
        }
        Ok(circuit)
    }

    /// Teleports the state `a|0> + b|1>` along the chain.
    pub fn send(&self, state: [Complex64; 2], method: Method) -> Result<Received> {
        self.check(state)?;
        let sent = array![[state[0]], [state[1]]];
        let (outcomes, acceptance, state) =
            if method == Method::Emulate { self.emulate(&sent) } else { self.run(state)? };
        let fidelity = matrix::adjoint(&sent).dot(&state).dot(&sent)[[0, 0]].re;
        Ok(Received { outcomes, acceptance, state, fidelity })
    }

    fn emulate(&self, sent: &Matrix) -> (Array2<f64>, f64, Matrix) {
        let projector = |psi: Matrix| psi.dot(&matrix::adjoint(&psi));
        let state = match self.keep {
            None if !self.corrected => Matrix::eye(2) / 2.0,
            // Each unit leaves the same Pauli operator, so they cancel in pairs.
            Some(outcome) if !self.corrected && self.n_units % 2 == 1 => {
                projector([Pauli::I, Pauli::X, Pauli::Z, Pauli::Y][outcome].matrix().dot(sent))
            }
            _ => projector(sent.clone()),
        };
        let acceptance = self.keep.map_or(1.0, |_| 0.25f64.powi(self.n_units as i32));
        (Array2::from_elem((self.n_units, 4), 0.25), acceptance, state)
    }

    fn run(&self, state: [Complex64; 2]) -> Result<(Array2<f64>, f64, Matrix)> {
        let unit_count = self.n_units;
        check_run("an entangled network", 2 * unit_count + 1, 6.0 * unit_count as f64)?;
        let psi = self
            .circuit(state)?
            .compile(Readout::State, &Options::default())?
            .run(&Batch::single(&[]))?
            .into_complex();
        let (mut outcomes, mut state) = (Array2::zeros((unit_count, 4)), Matrix::zeros((2, 2)));
        for (record, pair) in psi.row(0).axis_chunks_iter(Axis(0), 2).enumerate() {
            let outcome = |unit: usize| record >> (2 * (unit_count - 1 - unit)) & 3;
            (0..unit_count)
                .for_each(|unit| outcomes[[unit, outcome(unit)]] += pair[0].norm_sqr() + pair[1].norm_sqr());
            if self.keep.is_none_or(|keep| (0..unit_count).all(|unit| outcome(unit) == keep)) {
                state.indexed_iter_mut().for_each(|((i, j), entry)| *entry += pair[i] * pair[j].conj());
            }
        }
        let acceptance = state.diag().sum().re;
        Ok((outcomes, acceptance, state / acceptance))
    }
}
