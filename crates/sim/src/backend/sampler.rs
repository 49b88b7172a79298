//! Devices that only sample: quantum hardware, or a simulator behind the same interface.
//!
//! A [`Sampler`] is all that such a device must provide. As a [`Hardware`] executor it runs any program with shots,
//! whose measurement bases and shifted circuits are made as they are for the simulator.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use ndarray::{Array2, ArrayView2, s};

use crate::backend::chunking;
use crate::backend::columns::Columns;
use crate::support::interrupt;
use crate::{
    Batch, Circuit, Encoding, Error, Executable, Executor, Expr, Instruction, Precision, Readout, Result,
};

/// Receives a row index, the classical bits of one outcome starting at bit 0, and the outcome's count.
pub type Visitor<'a> = dyn FnMut(usize, &[bool], u64) + 'a;

/// A device that runs circuits and reports their classical bits.
pub trait Sampler: Debug + Send + Sync {
    /// The shot count of a job that does not specify one.
    fn default_shots(&self) -> u64;

    /// Prepares `circuit` for many calls.
    ///
    /// It has the gates of [`Circuit::portable`], at least one measurement, and no weights. Each angle is a number
    /// or an input.
    fn load(&self, circuit: &Circuit) -> Result<Box<dyn Loaded>>;
}

/// A circuit that a [`Sampler`] is ready to run.
pub trait Loaded: Send + Sync {
    /// Samples `shot_count` shots for each row of `inputs`.
    fn sample(&self, inputs: ArrayView2<'_, f64>, shot_count: u64, visit: &mut Visitor<'_>) -> Result<()>;
}

/// The executor of a [`Sampler`].
#[derive(Debug, Clone)]
pub struct Hardware(pub Arc<dyn Sampler>);

impl Executor for Hardware {
    fn compile(&self, _: &Circuit, _: &Readout, _: Precision, _: usize) -> Result<Box<dyn Executable>> {
        Err(create_simulator_required_error("states, exact values or their derivatives"))
    }

    fn sampler(&self) -> Option<&dyn Sampler> {
        Some(&*self.0)
    }
}

/// Creates the error for requesting `subject` from a sampler.
pub(crate) fn create_simulator_required_error(subject: &str) -> Error {
    Error::unsupported(format!("using a sampler for {subject}"), "the device must be a simulator")
}

/// A circuit whose encodings are lowered to rotations, so that it can be inverted or sent to a device.
pub struct LoweredEncodings {
    /// The circuit. After the original inputs it has one for each angle of an amplitude encoding.
    pub circuit: Circuit,
    amplitudes: Columns,
    /// The columns of each amplitude encoding, and its qubits.
    registers: Vec<(Range<usize>, Vec<usize>)>,
}

impl LoweredEncodings {
    /// Rewrites the encodings of `original`.
    pub fn new(original: &Circuit) -> Result<Self> {
        let (mut circuit, mut amplitudes, mut registers) = (original.empty_like(), Vec::new(), Vec::new());
        for instruction in original.instructions() {
            let Instruction::Encode(encoding, values, qubits) = instruction else {
                circuit.append(instruction.clone())?;
                continue;
            };
            if let Some(gates) = encoding.lower_to_gates(values, qubits) {
                circuit.extend(gates)?;
                continue;
            }
            registers.push((amplitudes.len()..amplitudes.len() + values.len(), qubits.clone()));
            amplitudes.extend_from_slice(values);
            for mut gate in encoding.lower_to_gates(&[], qubits).into_iter().flatten() {
                gate.angles = circuit.inputs(gate.angles.len())?;
                circuit.append(gate)?;
            }
        }
        Ok(Self { circuit, amplitudes: Columns::new(amplitudes), registers })
    }

    /// The new circuit's inputs for a batch of the original.
    pub fn compute_inputs(&self, batch: &Batch<'_>) -> Result<Array2<f64>> {
        let (mut inputs, input_count) =
            (chunking::zeros(batch.rows(), self.circuit.n_inputs())?, batch.inputs.ncols());
        inputs.slice_mut(s![.., ..input_count]).assign(&batch.inputs);
        for (row, amplitudes) in self.amplitudes.evaluate(batch)?.values.outer_iter().enumerate() {
            interrupt::check()?;
            let mut angles = Vec::new();
            for (columns, qubits) in &self.registers {
                let values = amplitudes.slice(s![columns.clone()]);
                if values.iter().all(|&value| value == 0.0) {
                    return Err(Encoding::create_zero_norm_error(Some(batch.first_row + row)));
                }
                let values: Vec<Expr> = values.iter().map(|&value| value.into()).collect();
                let gates = Encoding::Amplitudes.lower_to_gates(&values, qubits).into_iter().flatten();
                angles.extend(gates.flat_map(|gate| gate.angles).filter_map(|angle| angle.as_constant()));
            }
            inputs.slice_mut(s![row, input_count..]).assign(&ndarray::aview1(&angles));
        }
        Ok(inputs)
    }
}

/// Runs a circuit with measurements on a sampler. Expressions are evaluated on the host, so the device receives only
/// angles.
pub struct Remote {
    lowered: LoweredEncodings,
    angles: Columns,
    loaded: Box<dyn Loaded>,
}

impl Remote {
    /// Loads `circuit`, which must have a measurement.
    pub fn new(sampler: &dyn Sampler, circuit: &Circuit) -> Result<Self> {
        if circuit.is_noisy() {
            return Err(create_simulator_required_error("a circuit with channels or a noise model"));
        }
        let lowered = LoweredEncodings::new(circuit)?;
        let (mut device_circuit, mut angles) = (Circuit::new(circuit.n_qubits())?, Vec::new());
        for mut instruction in lowered.circuit.portable()?.instructions().iter().cloned() {
            if instruction.qubits().is_empty() {
                continue;
            }
            for angle in instruction.expressions_mut().iter_mut().filter(|a| a.as_constant().is_none()) {
                angles.push(std::mem::replace(angle, device_circuit.inputs(1)?.remove(0)));
            }
            device_circuit.append(instruction)?;
        }
        Ok(Self { loaded: sampler.load(&device_circuit)?, lowered, angles: Columns::new(angles) })
    }

    /// Samples `shot_count` shots for each row.
    pub fn sample(&self, batch: &Batch<'_>, shot_count: u64, visit: &mut Visitor<'_>) -> Result<()> {
        if batch.states.is_some() {
            return Err(create_simulator_required_error("rows that are states"));
        }
        let bytes_per_row = self.angles.bytes_per_row() + self.lowered.amplitudes.bytes_per_row();
        for rows in chunking::split_rows(batch.rows(), bytes_per_row).filter(|rows| !rows.is_empty()) {
            interrupt::check()?;
            let chunk = batch.slice(rows.clone());
            let inputs = self.lowered.compute_inputs(&chunk)?;
            let angles = self.angles.evaluate(&Batch { inputs: inputs.view(), ..chunk.view() })?.values;
            self.loaded.sample(angles.view(), shot_count, &mut |row, bits, count| {
                visit(rows.start + row, bits, count)
            })?;
        }
        Ok(())
    }
}
