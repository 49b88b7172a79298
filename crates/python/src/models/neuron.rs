//! Bindings for `ketlearn.neuron`.

use ketlearn::models::neuron::{
    self, AltaiskyParams, AltaiskyPerceptron, DissipativeGate, DotArray, DotArrayParams, EntangledNetwork,
    NeuronClassifier, RAMNetwork, Received,
};
use ketlearn::{Complex64, ExecutionContext, Fit, FitContext, Method, StateExamples, Transform, sim};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3, ToPyArray,
};
use pyo3::prelude::*;
use std::convert::identity;

use crate::circuit::{Circuit, PublicCircuit};
use crate::context::Context;
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;
use crate::table::Table;

type Any<'py> = Bound<'py, PyAny>;
type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;
type States<'py> = PyReadonlyArray2<'py, Complex64>;

/// The training rows, the maximum number of errors and the number of Grover iterations.
type SearchArguments = (Vec<(usize, bool)>, usize, u64);

/// A namespace for the functions of `ketlearn.neuron`. With `method=None`, a function returns its circuit.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Neurons;

#[pymethods]
impl Neurons {
    /// Returns the intermediate values between a classifier's features and its scores.
    #[staticmethod]
    fn compute_activations<'py>(
        py: Python<'py>,
        model: &Model,
        table: &Table,
        context: Context,
    ) -> Result<Matrix<'py>> {
        let model: &NeuronClassifier = model.downcast()?;
        Ok(run_detached(py, || model.inner(&table.0, &context.0))?.into_pyarray(py))
    }

    #[staticmethod]
    fn copy_altaisky_weights<'py>(py: Python<'py>, model: &Model) -> Result<Any<'py>> {
        Ok(model.downcast::<AltaiskyPerceptron>()?.weights().into_pyarray(py).into_any())
    }

    #[staticmethod]
    fn fit_altaisky(
        params: Struct<AltaiskyParams>,
        inputs: PyReadonlyArray3<'_, Complex64>,
        targets: States<'_>,
    ) -> Result<Model> {
        let dataset = StateExamples { inputs: inputs.as_array(), targets: targets.as_array() };
        run_detached(inputs.py(), || {
            AltaiskyPerceptron::fit(&params.0, &dataset, &mut FitContext::default()).map(Model::from)
        })
    }

    #[staticmethod]
    fn predict_altaisky<'py>(
        model: &Model,
        inputs: PyReadonlyArray3<'py, Complex64>,
    ) -> Result<Matrix<'py, Complex64>> {
        let perceptron: &AltaiskyPerceptron = model.downcast()?;
        Ok(perceptron.transform(inputs.as_array(), &ExecutionContext::default())?.into_pyarray(inputs.py()))
    }

    #[staticmethod]
    fn fit_dot_array(
        params: Struct<DotArrayParams>,
        states: States<'_>,
        targets: Vec<f64>,
        context: Context,
    ) -> Result<Model> {
        let dataset = StateExamples { inputs: states.as_array(), targets: &targets[..] };
        run_detached(states.py(), || {
            DotArray::fit(&params.0, &dataset, &mut context.0.into()).map(Model::from)
        })
    }

    #[staticmethod]
    fn predict_dot_array<'py>(
        model: &Model,
        states: States<'py>,
        context: Context,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let array: &DotArray = model.downcast()?;
        let (py, states) = (states.py(), states.as_array());
        Ok(run_detached(py, || array.transform(states, &context.0))?.into_pyarray(py))
    }

    #[staticmethod]
    fn apply_gate<'py>(
        gate: Struct<DissipativeGate>,
        state: PyReadonlyArray1<'py, Complex64>,
        qubits: usize,
    ) -> Result<Bound<'py, PyArray1<Complex64>>> {
        let gate = gate.0;
        Ok(gate.apply(state.as_array(), qubits)?.into_pyarray(state.py()))
    }

    #[staticmethod]
    fn run_neuron<'py>(
        py: Python<'py>,
        gate: Struct<DissipativeGate>,
        values: PyReadonlyArray1<'py, f64>,
        method: Option<Struct<Method>>,
    ) -> Result<Any<'py>> {
        let gate = gate.0;
        let values = values.as_slice().map_err(PyErr::from)?;
        let run = |method| gate.neuron(values, method);
        run_or_build_circuit(py, method, run, identity, || DissipativeGate::summing_circuit(values))
    }

    #[staticmethod]
    fn count_selectors(shape: [usize; 2]) -> Result<usize> {
        Ok(RAMNetwork::new(shape[0], shape[1])?.selectors())
    }

    /// `shape` is the number of inputs, and the fan-in.
    #[staticmethod]
    fn run_ram_network<'py>(
        py: Python<'py>,
        shape: [usize; 2],
        inputs: Vec<f64>,
        selectors: Vec<f64>,
        method: Option<Struct<Method>>,
    ) -> Result<Any<'py>> {
        let network = RAMNetwork::new(shape[0], shape[1])?;
        let run = |method| network.output(&inputs, &selectors, method);
        run_or_build_circuit(py, method, run, identity, || network.circuit(&selectors))
    }

    #[staticmethod]
    fn search_selectors<'py>(
        py: Python<'py>,
        shape: [usize; 2],
        search: SearchArguments,
        method: Option<Struct<Method>>,
    ) -> Result<Any<'py>> {
        let (network, (rows, max_errors, iterations)) = (RAMNetwork::new(shape[0], shape[1])?, search);
        let run = |method| network.search(&rows, max_errors, iterations, method);
        run_or_build_circuit(
            py,
            method,
            run,
            |distribution| distribution.into_pyarray(py),
            || network.search_circuit(&rows, max_errors, iterations),
        )
    }

    #[staticmethod]
    fn teleport<'py>(
        py: Python<'py>,
        network: Struct<EntangledNetwork>,
        state: PyReadonlyArray1<'py, Complex64>,
        method: Option<Struct<Method>>,
    ) -> Result<Any<'py>> {
        let network = network.0;
        sim::Error::check_shape("the state", &[2], state.as_array().shape())?;
        let state = [0, 1].map(|k| state.as_array()[k]);
        let to_tuple = |result: Received| {
            (
                result.outcomes.into_pyarray(py),
                result.acceptance,
                result.state.into_pyarray(py),
                result.fidelity,
            )
        };
        run_or_build_circuit(
            py,
            method,
            |method| network.send(state, method),
            to_tuple,
            || network.circuit(state),
        )
    }
}

/// The measured walk of Zak and Williams.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct MeasuredWalk(neuron::MeasuredWalk);

#[pymethods]
impl MeasuredWalk {
    #[new]
    fn new(py: Python<'_>, unitary: &Circuit, method: Struct<Method>) -> Result<Self> {
        let method = method.0;
        run_detached(py, || neuron::MeasuredWalk::new(&unitary.0, method)).map(Self)
    }

    fn copy_transitions<'py>(&self, py: Python<'py>) -> Matrix<'py> {
        self.0.transitions().to_pyarray(py)
    }

    fn compute_probabilities<'py>(&self, py: Python<'py>, start: usize, steps: usize) -> Result<Matrix<'py>> {
        Ok(run_detached(py, || self.0.probabilities(start, steps))?.into_pyarray(py))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        start: usize,
        steps: usize,
        seed: u64,
    ) -> Result<Bound<'py, PyArray1<usize>>> {
        Ok(run_detached(py, || self.0.sample(start, steps, seed))?.into_pyarray(py))
    }

    fn build_circuit(&self, py: Python<'_>, start: usize, steps: usize) -> Result<PublicCircuit> {
        Ok(PublicCircuit(run_detached(py, || self.0.circuit(start, steps))?))
    }
}

/// Calls `run` with `method` and converts the result, or calls `build` if `method` is `None`.
fn run_or_build_circuit<'py, T: Send, R: IntoPyObject<'py>>(
    py: Python<'py>,
    method: Option<Struct<Method>>,
    run: impl FnOnce(Method) -> ketlearn::Result<T> + Send,
    convert: impl FnOnce(T) -> R,
    build: impl FnOnce() -> ketlearn::Result<ketlearn::Circuit> + Send,
) -> Result<Any<'py>> {
    let Some(method) = method else { return Ok(PublicCircuit(run_detached(py, build)?).into_pyobject(py)?) };
    let method = method.0;
    Ok(pyo3::IntoPyObjectExt::into_bound_py_any(convert(run_detached(py, || run(method))?), py)?)
}
