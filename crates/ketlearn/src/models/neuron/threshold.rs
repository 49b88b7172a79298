//! The dissipative gate of Gupta and Zia (2001). It is nonlinear, so no quantum process implements it.

use ndarray::{Array1, ArrayView1, s};
use serde::Deserialize;

use crate::error::check_range;
use crate::math::norm;
use crate::primitives::{check_run, count_index_qubits};
use crate::{Batch, Circuit, Complex64, Encoding, Error, Instruction, Method, Options, Readout, Result, sim};

/// Sets an amplitude to `constant` if it exceeds `threshold`, and otherwise to 0.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct DissipativeGate {
    /// The threshold.
    pub threshold: f64,
    /// The amplitude of a unit that fires.
    pub constant: f64,
    /// Whether the real part is tested. Otherwise the modulus is.
    pub signed: bool,
}

impl DissipativeGate {
    fn fires(&self, amplitude: Complex64) -> bool {
        (if self.signed { amplitude.re } else { amplitude.norm() }) > self.threshold
    }

    /// Acts on each amplitude in which the first `qubit_count` qubits are all 0, and then normalizes the state, unless
    /// it is 0.
    pub fn apply(&self, state: ArrayView1<'_, Complex64>, qubit_count: usize) -> Result<Array1<Complex64>> {
        if !state.len().is_power_of_two() {
            return Err(Error::invalid("the length of a state", "a power of two", state.len()));
        }
        check_range("the number of qubits of the gate", qubit_count, 1..=state.len().ilog2() as usize)?;
        sim::Error::check_finite(state.iter().map(|z| z.l1_norm()), |index| format!("amplitude {index}"))?;
        let (mut state, tested) = (state.to_owned(), state.len() >> qubit_count);
        state.slice_mut(s![..tested]).mapv_inplace(|z| (f64::from(self.fires(z)) * self.constant).into());
        let vector_norm = norm(&Vec::from_iter(state.iter().flat_map(|z| [z.re, z.im])));
        Ok(if vector_norm > 0.0 { state / vector_norm } else { state })
    }

    /// The circuit that loads weighted inputs as amplitudes, and sums them on `|0...0>` by Hadamard gates.
    pub fn summing_circuit(values: &[f64]) -> Result<Circuit> {
        let qubit_count = count_index_qubits(values.len());
        let mut circuit = Circuit::new(qubit_count)?;
        let amplitudes = values.iter().map(|&value| value.into()).collect();
        circuit.append(Instruction::Encode(Encoding::Amplitudes, amplitudes, (0..qubit_count).collect()))?;
        (0..qubit_count).try_for_each(|qubit| circuit.gate("h", [], [qubit]).map(drop))?;
        Ok(circuit)
    }

    /// A neuron: the amplitude of `|0...0>` after that circuit, and whether the gate lets it fire.
    pub fn neuron(&self, values: &[f64], method: Method) -> Result<(f64, bool)> {
        sim::Error::check_finite(values.iter().copied(), |index| format!("weighted input {index}"))?;
        let (qubit_count, vector_norm) = (count_index_qubits(values.len()), norm(values));
        if vector_norm == 0.0 {
            return Err(Error::invalid(
                "the weighted inputs",
                "a vector that can be normalized",
                "only zeros",
            ));
        }
        let amplitude = if method == Method::Emulate {
            values.iter().map(|value| value / vector_norm).sum::<f64>() / (qubit_count as f64 / 2.0).exp2()
        } else {
            check_run("a neuron", qubit_count, 2.0 * values.len() as f64)?;
            let program = Self::summing_circuit(values)?.compile(Readout::State, &Options::default())?;
            program.run(&Batch::single(&[]))?.into_complex()[[0, 0]].re
        };
        Ok((amplitude, self.fires(amplitude.into())))
    }
}
