//! Bindings for `ketlearn.Channel` and `ketlearn.NoiseModel`.

use ketlearn_sim::{self as sim, Error};
use numpy::{Complex64, PyArray2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::Constant;
use crate::circuit::Circuit;
use crate::error::Result;
use crate::structs::Struct;
use crate::{arrays, json};

/// A noise channel: the map `rho -> sum K rho K†`, on up to 4 qubits.
///
/// `Channel(operators)` takes Kraus operators whose sum of `K†K` is the identity to within 1e-6. `name`
/// appears in diagrams and error messages. The static methods create the standard channels. Pass a channel
/// to `Circuit.channel` or `NoiseModel.add`.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct Channel(pub sim::Channel);

#[pymethods]
impl Channel {
    #[new]
    #[pyo3(signature = (operators: "Iterable[ArrayLike]", name="kraus"))]
    fn new(operators: &Bound<'_, PyAny>, name: &str) -> Result<Self> {
        let operators =
            operators.try_iter()?.map(|operator| arrays::extract_matrix("a Kraus operator", &operator?));
        Ok(Self(sim::Channel::kraus(name, &operators.collect::<Result<Vec<_>>>()?)?))
    }

    /// `rho -> (1 - p) rho + p I / 2**n_qubits`, as in Qiskit Aer.
    ///
    /// On one qubit, PennyLane's and Cirq's parameter is `3 p / 4`.
    #[staticmethod]
    #[pyo3(signature = (p, n_qubits=1))]
    fn depolarizing(p: Constant, n_qubits: i64) -> Result<Self> {
        let to_error = |_| Error::invalid("the number of qubits of depolarizing", "positive", n_qubits);
        Ok(Self(sim::Channel::depolarizing(p.0, n_qubits.try_into().map_err(to_error)?)?))
    }

    /// X with probability `p`.
    #[staticmethod]
    fn bit_flip(p: Constant) -> Result<Self> {
        Ok(Self(sim::Channel::bit_flip(p.0)?))
    }

    /// Z with probability `p`.
    #[staticmethod]
    fn phase_flip(p: Constant) -> Result<Self> {
        Ok(Self(sim::Channel::phase_flip(p.0)?))
    }

    /// Decay from `|1>` to `|0>` with probability `gamma`.
    #[staticmethod]
    fn amplitude_damping(gamma: Constant) -> Result<Self> {
        Ok(Self(sim::Channel::amplitude_damping(gamma.0)?))
    }

    /// Dephasing: off-diagonal entries are scaled by `sqrt(1 - gamma)`.
    #[staticmethod]
    fn phase_damping(gamma: Constant) -> Result<Self> {
        Ok(Self(sim::Channel::phase_damping(gamma.0)?))
    }

    /// Idling for `time`: populations relax as `exp(-time / t1)` and coherences as `exp(-time / t2)`.
    ///
    /// The qubit tends to `|1>` with probability `excited_population`. `t2` is at most twice `t1`, and both
    /// may be infinite.
    #[staticmethod]
    #[pyo3(
        signature = (t1, t2, time, excited_population=Constant(0.0)),
        text_signature = "(t1, t2, time, excited_population=0.0)"
    )]
    fn thermal_relaxation(
        t1: Constant,
        t2: Constant,
        time: Constant,
        excited_population: Constant,
    ) -> Result<Self> {
        Ok(Self(sim::Channel::thermal_relaxation(t1.0, t2.0, time.0, excited_population.0)?))
    }

    /// The name that appears in diagrams and error messages.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The number of qubits that it acts on.
    #[getter]
    fn n_qubits(&self) -> usize {
        self.0.qubits()
    }

    /// Copies of the Kraus operators.
    #[getter]
    fn operators<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyArray2<Complex64>>> {
        self.0.operators().iter().map(|kraus| kraus.as_standard_layout().to_pyarray(py)).collect()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (Vec<Bound<'py, PyArray2<Complex64>>>, &str) {
        (self.operators(py), self.name())
    }

    fn __repr__(&self) -> String {
        format!(
            "<Channel: {}, qubits={}, operators={}>",
            self.name(),
            self.n_qubits(),
            self.0.operators().len()
        )
    }
}

/// Rules that attach channels to gates, and readout errors.
#[pyclass(module = "ketlearn._core", from_py_object)]
#[derive(Clone, Default)]
pub struct NoiseModel(pub sim::NoiseModel);

#[pymethods]
impl NoiseModel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Adds a rule that applies `channel` after `gates` on `qubits`. `None` selects all.
    fn add(
        &mut self,
        channel: &Channel,
        gates: Option<Vec<String>>,
        qubits: Option<Vec<usize>>,
    ) -> Result<()> {
        let gates: Option<Vec<_>> = gates.as_ref().map(|gates| gates.iter().map(String::as_str).collect());
        self.0.add(channel.0.clone(), gates.as_deref(), qubits.as_deref())?;
        Ok(())
    }

    /// Sets the readout error of `qubits`. `None` selects all.
    fn add_readout_error(
        &mut self,
        zero_to_one: Constant,
        one_to_zero: Constant,
        qubits: Option<Vec<usize>>,
    ) -> Result<()> {
        self.0.add_readout_error(zero_to_one.0, one_to_zero.0, qubits.as_deref())?;
        Ok(())
    }

    /// Returns the circuit with the channels inserted.
    fn apply(&self, circuit: &Circuit) -> Result<Circuit> {
        Ok(Circuit(self.0.apply(&circuit.0)?))
    }

    /// Deserializes a pickled noise model.
    #[classmethod]
    fn from_json(_class: &Bound<'_, PyType>, text: &str) -> Result<Self> {
        json::deserialize("a stored noise model", text).map(Self)
    }

    /// Converts it to the value that hyperparameters contain.
    fn to_struct(&self) -> Struct<&ketlearn_sim::NoiseModel> {
        Struct(&self.0)
    }

    /// Validates and converts the value that hyperparameters contain.
    #[staticmethod]
    fn from_struct(value: Struct<ketlearn_sim::NoiseModel>) -> Self {
        Self(value.0)
    }

    /// Serializes the noise model.
    fn to_json(&self) -> String {
        json::serialize(&self.0)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<json::ReduceTuple<'py>> {
        json::reduce(slf, &slf.try_borrow()?.0)
    }
}
