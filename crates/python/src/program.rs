//! Compiled circuits. A training loop calls these methods directly, without a Python wrapper.

use std::num::NonZero;

use ketlearn_sim as sim;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};

use crate::arrays;
use crate::call::{Call, Pair};
use crate::circuit::{Circuit, PublicCircuit};
use crate::detach::run_detached;
use crate::device;
use crate::error::Result;
use crate::pullback::Pullback;
use crate::readout::Readout;
use crate::settings::Settings;

/// A circuit and a readout, created by `Circuit.compile`. It is immutable and thread-safe.
///
/// `program(inputs, weights)` returns the readout of every row, with shape (rows, values).
///
/// `inputs` has shape (rows, n_inputs), or is a `States`. Without it there is one run, and no row axis.
/// `weights` has exactly the declared shape; for several groups it is a dict by name.
/// `seed` seeds any sampling; by default each call draws a new seed.
#[pyclass(module = "ketlearn._core", frozen, weakref)]
pub struct Program {
    pub program: sim::Program,
    settings: Settings,
    /// The dict that the settings were read from.
    keywords: Py<PyDict>,
}

/// The arguments of the constructor of [`Program`].
type Arguments<'py> = (Circuit, Readout, Bound<'py, PyDict>);

#[pymethods]
impl Program {
    #[new]
    fn new(
        py: Python<'_>,
        circuit: &Circuit,
        readout: &Readout,
        settings: &Bound<'_, PyDict>,
    ) -> Result<Self> {
        let (keywords, settings): (_, Settings) = (settings.copy()?.unbind(), settings.extract()?);
        let options = settings.to_options(py)?;
        Ok(Self {
            program: run_detached(py, || circuit.0.compile(readout.0.clone(), &options))?,
            settings,
            keywords,
        })
    }

    /// A copy of the circuit that was compiled.
    #[getter]
    fn circuit(&self) -> PublicCircuit {
        PublicCircuit(self.program.circuit().clone())
    }

    /// The precision of the simulation, its values and its gradients: "float32" or "float64".
    #[getter]
    fn dtype(&self) -> &str {
        &self.settings.dtype
    }

    /// The device that runs the circuit.
    #[getter]
    fn device(&self) -> &Py<PyAny> {
        &self.settings.device
    }

    /// The shots for each row and measurement basis, or None for exact values.
    #[getter]
    fn shots(&self) -> Option<u64> {
        self.program.options().shots
    }

    /// The requested maximum number of threads, or None for the default.
    #[getter]
    fn threads(&self) -> Option<NonZero<usize>> {
        self.program.options().threads
    }

    /// Whether a call or its gradient samples anything, and so depends on its seed.
    #[getter]
    fn is_random(&self) -> bool {
        self.program.options().is_random()
    }

    #[pyo3(signature = (
        inputs: "_Inputs" = None, weights: "_Weights" = None, *, seed: "int | None" = None
    ) -> "NDArray[Any]")]
    fn __call__<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
        seed: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let call = Call::new(py, &self.program, inputs, weights, seed)?;
        let values = call.run(py, |batch| self.program.run(batch))?;
        Ok(call.convert_values(py, &self.program, values))
    }

    /// Returns the values, as a call does, and a `Pullback` that computes gradients at these arguments.
    #[pyo3(signature = (
        inputs: "_Inputs" = None, weights: "_Weights" = None, *, seed: "int | None" = None
    ) -> "tuple[NDArray[Any], Pullback]")]
    fn vjp<'py>(
        slf: &Bound<'py, Self>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
        seed: Option<&Bound<'py, PyAny>>,
    ) -> Result<(Bound<'py, PyAny>, Pullback)> {
        let (py, this) = (slf.py(), slf.get());
        let call = Call::new(py, &this.program, inputs, weights, seed)?.into_owned(py)?;
        let (values, saved_context) = call.run(py, |batch| this.program.vjp(batch))?;
        Ok((
            call.convert_values(py, &this.program, values),
            Pullback::new(slf.clone().unbind(), call, saved_context),
        ))
    }

    /// Returns the Jacobians of each row's values with respect to the inputs and the weights.
    ///
    /// The first has shape (rows, values, n_inputs). The second has shape (rows, values, *shape) for each
    /// weight group, and is a dict if `weights` is. Each is None if its argument was omitted. The program's
    /// gradient method is used, and the readout must be observables or probabilities.
    #[pyo3(signature = (inputs: "_Inputs" = None, weights: "_Weights" = None, *, seed: "int | None" = None))]
    fn jacobian<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
        seed: Option<&Bound<'py, PyAny>>,
    ) -> Result<Pair<'py>> {
        let call = Call::new(py, &self.program, inputs, weights, seed)?;
        let jacobian = call.run(py, |batch| self.program.jacobian(batch))?;
        call.convert_jacobian(py, &self.program, jacobian)
    }

    /// The Fubini-Study metric of the weights, averaged over the rows: 1/4 of the quantum Fisher information.
    ///
    /// It has shape (n_weights, n_weights), with the groups flattened in order of declaration. It
    /// is exact regardless of `shots`, and the circuit must end in a pure state.
    #[pyo3(signature = (inputs: "_Inputs" = None, weights: "_Weights" = None) -> "NDArray[Any]")]
    fn metric<'py>(
        &self,
        py: Python<'py>,
        inputs: Option<&Bound<'py, PyAny>>,
        weights: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyAny>> {
        let call = Call::new(py, &self.program, inputs, weights, None)?;
        let metric = call.run(py, |batch| self.program.metric(batch))?;
        let shape = [metric.nrows(); 2];
        Ok(arrays::to_real_numpy(py, metric, &shape, self.program.options().dtype))
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<(Bound<'py, PyType>, Arguments<'py>)> {
        let Self { program, settings, keywords } = slf.get();
        let keywords = keywords.bind(slf.py()).copy()?;
        keywords.set_item("device", device::make_picklable(settings.device.bind(slf.py()))?)?;
        Ok((
            slf.get_type(),
            (Circuit(program.circuit().clone()), Readout(program.readout().clone()), keywords),
        ))
    }

    /// The program itself, which is immutable. Unlike a pickle, a copy therefore retains any sampler.
    fn __copy__(slf: Py<Self>) -> Py<Self> {
        slf
    }

    /// The program itself, as for `copy.copy`.
    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__(slf: Py<Self>, _memo: &Bound<'_, PyAny>) -> Py<Self> {
        slf
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let circuit = self.program.circuit();
        Ok(format!(
            "<Program: qubits={}, inputs={}, weights={}, values={}, dtype={}, device={}>",
            circuit.n_qubits(),
            circuit.n_inputs(),
            circuit.n_weights(),
            self.program.width(),
            self.dtype(),
            device::describe(self.device().bind(py))?
        ))
    }
}
