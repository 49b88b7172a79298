//! Bindings for `ketlearn.Circuit`.

use std::collections::BTreeMap;

use ketlearn_sim::qasm::{self, Version};
use ketlearn_sim::{self as sim, Control, Encoding, Error, Instruction, Operation};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyList, PyType};
use pyo3::{intern, type_hint_identifier};

use crate::detach::run_detached;
use crate::error::Result;
use crate::expr::Expr;
use crate::gate::Gate;
use crate::noise::Channel;
use crate::settings::{self, Settings};
use crate::structs::Struct;
use crate::{arrays, json, weights};

/// A sequence of validated instructions.
#[pyclass(module = "ketlearn._core")]
pub struct Circuit(pub sim::Circuit);

/// A circuit that converts to the public Python class `ketlearn.Circuit`.
pub struct PublicCircuit(pub sim::Circuit);

impl<'py> IntoPyObject<'py> for PublicCircuit {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;
    const OUTPUT_TYPE: PyStaticExpr = type_hint_identifier!("ketlearn", "Circuit");

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("ketlearn.circuit")?.getattr("Circuit")?.call_method1("_wrap", (Circuit(self.0),))
    }
}

/// An instruction's name, angles, qubits, additional controls with their values, adjoint flag, condition
/// and output bit.
type InstructionTuple =
    (String, Vec<Expr>, Vec<usize>, Vec<(usize, bool)>, bool, Vec<(usize, bool)>, Option<usize>);

#[pymethods]
impl Circuit {
    #[new]
    fn new(qubits: usize) -> Result<Self> {
        Ok(Self(sim::Circuit::new(qubits)?))
    }

    /// The number of qubits.
    #[getter]
    fn n_qubits(&self) -> usize {
        self.0.n_qubits()
    }

    /// The number of classical bits.
    #[getter]
    fn n_bits(&self) -> usize {
        self.0.n_bits()
    }

    /// The number of input columns.
    #[getter]
    fn n_inputs(&self) -> usize {
        self.0.n_inputs()
    }

    /// The name and shape of each weight group.
    #[getter]
    fn weight_groups(&self) -> Vec<(&str, &[usize])> {
        self.0.weight_groups().iter().map(|group| (&group.name[..], &group.shape[..])).collect()
    }

    /// Declares input columns.
    fn declare_inputs(&mut self, count: usize) -> Result<Vec<Expr>> {
        Ok(Expr::wrap(self.0.inputs(count)?))
    }

    /// Declares a group of weights.
    fn declare_weights(&mut self, name: &str, shape: Vec<usize>) -> Result<Vec<Expr>> {
        if shape.len() > arrays::MAX_AXES {
            let allowed = format!("at most {}", arrays::MAX_AXES);
            return Err(Error::invalid("the number of axes of a weight group", allowed, shape.len()).into());
        }
        Ok(Expr::wrap(self.0.weights(name, &shape)?))
    }

    /// Returns the input symbols and the weight symbols.
    fn get_symbols(&self) -> (Vec<Expr>, Vec<Expr>) {
        (Expr::wrap(self.0.input_symbols()), Expr::wrap(self.0.weight_symbols()))
    }

    /// Appends a gate, which is applied only if the classical bits match `condition`.
    fn append(
        &mut self,
        gate: &Gate,
        angles: Vec<Expr>,
        qubits: Vec<usize>,
        controls: Vec<(usize, bool)>,
        adjoint: bool,
        condition: Vec<(usize, bool)>,
    ) -> Result<()> {
        let controls = controls.into_iter().map(|(qubit, value)| Control { qubit, value }).collect();
        let operation =
            Operation { gate: gate.0.clone(), angles: Expr::unwrap(angles), qubits, controls, adjoint };
        self.0.append(if condition.is_empty() {
            operation.into()
        } else {
            Instruction::Conditional(condition, operation)
        })?;
        Ok(())
    }

    /// The fast path for a standard gate whose `angles` are a list of floats or of expressions of `family`,
    /// and whose `qubits` are a list of integers. If it returns false, call [`append`](Self::append), which
    /// handles other arguments and reports errors.
    fn try_append_standard(
        &mut self,
        name: &str,
        angles: &Bound<'_, PyAny>,
        qubits: &Bound<'_, PyAny>,
        family: &Bound<'_, PyAny>,
    ) -> bool {
        let py = family.py();
        let angle = |argument: Bound<'_, PyAny>| match argument.cast::<PyFloat>() {
            Ok(number) => Some(number.value()).filter(|number| number.is_finite()).map(sim::Expr::from),
            Err(_) => {
                argument
                    .getattr(intern!(py, "_family"))
                    .ok()
                    .filter(|angle_family| angle_family.is(family))?;
                Some(argument.getattr(intern!(py, "_native")).ok()?.cast::<Expr>().ok()?.get().0.clone())
            }
        };
        let operation = || {
            let gate = sim::Gate::Standard(sim::circuit::Standard::named(name).ok()?);
            let angles = angles.cast::<PyList>().ok()?.iter().map(angle).collect::<Option<_>>()?;
            let qubits = qubits
                .cast::<PyList>()
                .ok()?
                .iter()
                .map(|qubit| qubit.extract().ok())
                .collect::<Option<_>>()?;
            Some(Operation { gate, angles, qubits, controls: Vec::new(), adjoint: false })
        };
        operation().is_some_and(|operation| self.0.append(operation).is_ok())
    }

    /// Appends `channel` once for each list of qubits in `targets`.
    fn append_channel(&mut self, channel: &Channel, targets: Vec<Vec<usize>>) -> Result<()> {
        self.0.extend(targets.into_iter().map(|qubits| Instruction::Channel(channel.0.clone(), qubits)))?;
        Ok(())
    }

    /// Appends a superoperator, from the real and imaginary part of each entry.
    fn append_superoperator(&mut self, parts: Vec<Expr>, qubits: Vec<usize>) -> Result<()> {
        self.0.append(Instruction::Superoperator(Expr::unwrap(parts), qubits))?;
        Ok(())
    }

    /// Appends an amplitude encoding.
    fn encode_amplitudes(&mut self, values: Vec<Expr>, qubits: Vec<usize>) -> Result<()> {
        self.0.append(Instruction::Encode(Encoding::Amplitudes, Expr::unwrap(values), qubits))?;
        Ok(())
    }

    /// Appends a basis encoding.
    fn encode_basis(&mut self, bits: Vec<Expr>, qubits: Vec<usize>) -> Result<()> {
        self.0.append(Instruction::Encode(Encoding::Basis, Expr::unwrap(bits), qubits))?;
        Ok(())
    }

    /// Appends a measurement for each (qubit, bit) pair.
    fn measure(&mut self, pairs: Vec<(usize, usize)>) -> Result<()> {
        self.0.extend(pairs.into_iter().map(|(qubit, bit)| Instruction::Measure { qubit, bit }))?;
        Ok(())
    }

    /// Appends a reset of each qubit.
    fn reset(&mut self, qubits: Vec<usize>) -> Result<()> {
        self.0.extend(qubits.into_iter().map(Instruction::Reset))?;
        Ok(())
    }

    /// Appends `other`, substituting `inputs` and `weights` for its symbols.
    fn compose(
        &mut self,
        other: &Self,
        qubits: Vec<usize>,
        inputs: Vec<Expr>,
        weights: Vec<Expr>,
    ) -> Result<()> {
        self.0.compose(&other.0, &qubits, &Expr::unwrap(inputs), &Expr::unwrap(weights))?;
        Ok(())
    }

    /// Returns the instructions in order.
    fn list_instructions(&self) -> Vec<InstructionTuple> {
        let to_tuple = |instruction: &Instruction| {
            let (name, angles) = (instruction.name().into(), Expr::wrap(instruction.expressions().to_vec()));
            let (operation, condition) = match instruction {
                Instruction::Gate(operation) => (operation, vec![]),
                Instruction::Conditional(condition, operation) => (operation, condition.clone()),
                other => return (name, angles, other.qubits(), vec![], false, vec![], other.bits().pop()),
            };
            let controls = operation.controls.iter().map(|control| (control.qubit, control.value)).collect();
            (name, angles, operation.qubits.clone(), controls, operation.adjoint, condition, None)
        };
        self.0.instructions().iter().map(to_tuple).collect()
    }

    /// Samples the circuit with the shots of `settings`, and returns the count of each outcome.
    #[pyo3(signature = (settings: "dict[str, Any]", seed))]
    fn sample(
        &self,
        py: Python<'_>,
        settings: Settings,
        seed: Option<&Bound<'_, PyAny>>,
    ) -> Result<BTreeMap<String, u64>> {
        let options = settings.to_options(py)?;
        let seed = settings::resolve_seed(py, seed, &options)?;
        run_detached(py, || self.0.sample(options.shots.unwrap_or(0), seed, &options))
    }

    /// Returns an independent copy.
    fn copy(&self) -> Self {
        Self(self.0.clone())
    }

    /// Returns the circuit with `inputs` and `weights` substituted for its symbols.
    fn bind(&self, inputs: Option<&Bound<'_, PyAny>>, weights: Option<&Bound<'_, PyAny>>) -> Result<Self> {
        let count = self.0.n_inputs();
        let row = match inputs {
            Some(inputs) => arrays::extract_real("the inputs", inputs)?,
            None if count == 0 => ndarray::ArrayD::zeros(&[0][..]),
            None => return Err(Error::invalid("the inputs", format!("a row of {count}"), "None").into()),
        };
        Error::check_shape("the inputs", &[count], row.shape())?;
        let (weights, _) = weights::flatten(self.0.weight_groups(), weights)?;
        Ok(Self(self.0.bind(&Vec::from_iter(row), &weights)?))
    }

    /// Returns the inverse circuit.
    fn inverse(&self) -> Result<Self> {
        Ok(Self(self.0.inverse()?))
    }

    /// Returns the circuit controlled on new leading qubits, with the control values `values`.
    fn controlled(&self, values: Vec<bool>) -> Result<Self> {
        Ok(Self(self.0.controlled(&values)?))
    }

    /// Decomposes the circuit into CX and one-qubit gates.
    fn decompose(&self, py: Python<'_>) -> Result<Self> {
        run_detached(py, || self.0.decompose()).map(Self)
    }

    /// Decomposes the gates that other libraries do not support.
    fn to_portable(&self, py: Python<'_>) -> Result<Self> {
        run_detached(py, || self.0.portable()).map(Self)
    }

    /// Exports OpenQASM 2 if `version` is 2, and OpenQASM 3 otherwise.
    fn to_qasm(&self, py: Python<'_>, version: u8) -> Result<String> {
        run_detached(py, || self.0.to_qasm(if version == 2 { Version::Two } else { Version::Three }))
    }

    /// Parses OpenQASM.
    #[staticmethod]
    fn from_qasm(py: Python<'_>, text: &str) -> Result<Self> {
        run_detached(py, || qasm::parse(text)).map(|source| Self(source.circuit))
    }

    /// Returns the qubit count, CX count, one-qubit gate count and depth.
    fn count_resources(&self, py: Python<'_>) -> Result<(usize, u64, u64, u64)> {
        let count = run_detached(py, || self.0.resources())?;
        Ok((count.qubits, count.cx_gates, count.one_qubit_gates, count.depth))
    }

    /// Renders a text diagram.
    fn draw(&self, width: usize) -> String {
        self.0.draw(width)
    }

    /// Renders an SVG diagram.
    fn to_svg(&self, width: usize) -> String {
        self.0.to_svg(width)
    }

    /// Converts it to the value that hyperparameters contain.
    fn to_struct(&self) -> Struct<&ketlearn_sim::Circuit> {
        Struct(&self.0)
    }

    /// Validates and converts the value that hyperparameters contain.
    #[staticmethod]
    fn from_struct(value: Struct<ketlearn_sim::Circuit>) -> Self {
        Self(value.0)
    }

    /// Serializes the circuit.
    fn to_json(&self) -> String {
        json::serialize(&self.0)
    }

    /// Deserializes and validates a circuit.
    #[classmethod]
    fn from_json(_class: &Bound<'_, PyType>, text: &str) -> Result<Self> {
        json::deserialize("a stored circuit", text).map(Self)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<json::ReduceTuple<'py>> {
        json::reduce(slf, &slf.try_borrow()?.0)
    }

    fn __len__(&self) -> usize {
        self.0.instructions().len()
    }
}
