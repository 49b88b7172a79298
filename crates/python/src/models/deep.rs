//! Bindings for `ketlearn.deep`.

use ketlearn::models::deep::{self, UnitaryNetwork, UnitaryParams};
use ketlearn::{Complex64, Fit, Method, StateExamples, Transform};
use numpy::{IntoPyArray, PyArray1, PyArray3, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::circuit::PublicCircuit;
use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;

type States<'py> = PyReadonlyArray2<'py, Complex64>;

/// A namespace for the functions of `ketlearn.deep`.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Deep;

#[pymethods]
impl Deep {
    /// Returns the phase recognition circuit and the three qubits of its observable.
    #[staticmethod]
    fn build_phase_circuit(qubits: usize, depth: usize) -> Result<(PublicCircuit, Vec<usize>)> {
        let (circuit, observable) = deep::phase_recognition(qubits, depth)?;
        Ok((PublicCircuit(circuit), observable.terms[0].1.factors().iter().map(|factor| factor.0).collect()))
    }

    #[staticmethod]
    fn recognize_phase<'py>(
        states: States<'py>,
        depth: usize,
        method: Struct<Method>,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let (py, states, method) = (states.py(), states.as_array(), method.0);
        Ok(run_detached(py, || deep::recognize_phase(states, depth, method))?.into_pyarray(py))
    }

    /// Returns the hyperparameters of a network whose layers have `widths` qubits.
    #[staticmethod]
    fn make_layered_params(widths: Vec<usize>) -> Result<Struct<UnitaryParams>> {
        Ok(Struct(UnitaryParams::layered(&widths)?))
    }

    #[staticmethod]
    fn fit_network(
        params: Struct<UnitaryParams>,
        inputs: States<'_>,
        targets: States<'_>,
        context: Context,
        callbacks: Callbacks,
    ) -> Result<Model> {
        let dataset = StateExamples { inputs: inputs.as_array(), targets: targets.as_array() };
        run_fit(inputs.py(), context, callbacks, |context| {
            UnitaryNetwork::fit(&params.0, &dataset, context).map(Model::from)
        })
    }

    #[staticmethod]
    fn predict_density_matrices<'py>(
        model: &Model,
        inputs: States<'py>,
        context: Context,
    ) -> Result<Bound<'py, PyArray3<Complex64>>> {
        let (network, py, inputs) = (model.downcast::<UnitaryNetwork>()?, inputs.py(), inputs.as_array());
        Ok(run_detached(py, || network.transform(inputs, &context.0))?.into_pyarray(py))
    }

    #[staticmethod]
    fn compute_fidelities<'py>(
        model: &Model,
        inputs: States<'py>,
        targets: States<'py>,
        context: Context,
    ) -> Result<Bound<'py, PyArray1<f64>>> {
        let (network, py, inputs, targets) =
            (model.downcast::<UnitaryNetwork>()?, inputs.py(), inputs.as_array(), targets.as_array());
        Ok(run_detached(py, || network.fidelities(inputs, targets, &context.0))?.into_pyarray(py))
    }
}
