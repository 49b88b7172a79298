//! Bindings for `ketlearn.memory`.

use ketlearn::models::memory::{self, MemoryParams, Retrieval};
use ketlearn::{Fit, FitContext};
use numpy::{Complex64, IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::circuit::PublicCircuit;
use crate::context::Context;
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;

type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;
type Probe<'py> = PyReadonlyArray1<'py, f64>;
type RecallTuple<'py> = (Vector<'py, isize>, Matrix<'py, f32>, Vector<'py>, Vector<'py, u64>);

/// Patterns or probes, in the dtypes that are read without a copy.
#[derive(FromPyObject)]
enum Rows<'py> {
    Int8(PyReadonlyArray2<'py, i8>),
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// Evaluates `$job` without the interpreter lock, with `$rows` bound to a view of any dtype.
macro_rules! with_rows {
    ($py:ident, $rows:ident => $job:expr) => {
        with_rows!($py, $rows, $job, Int8 Single Double)
    };
    ($py:ident, $rows:ident, $job:expr, $($variant:ident)*) => {
        match &$rows {
            $(Rows::$variant(array) => {
                let $rows = array.as_array();
                run_detached($py, || $job)
            })*
        }
    };
}

/// The methods of a fitted associative memory.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Memory {
    model: Py<Model>,
    seed: u64,
    context: Context,
}

impl Memory {
    fn get_retrieval(&self) -> Retrieval<'_> {
        let memory: &memory::Memory = self.model.get().downcast().expect("the constructor checks the type");
        memory.retrieve(self.seed, &self.context.0)
    }
}

#[pymethods]
impl Memory {
    #[new]
    fn new(model: Py<Model>, seed: u64, context: Context) -> Result<Self> {
        model.get().downcast::<memory::Memory>()?;
        Ok(Self { model, seed, context })
    }

    #[staticmethod]
    fn fit(py: Python<'_>, params: Struct<MemoryParams>, rows: Rows<'_>) -> Result<Model> {
        Ok(with_rows!(py, rows => memory::Memory::fit(&params.0, &rows, &mut FitContext::default()))?.into())
    }

    fn copy_patterns<'py>(&self, py: Python<'py>) -> Matrix<'py, i8> {
        self.get_retrieval().patterns().into_pyarray(py)
    }

    /// The index is -1 for a probe that was not recognized.
    fn recall<'py>(&self, py: Python<'py>, rows: Rows<'py>) -> Result<RecallTuple<'py>> {
        let result = with_rows!(py, rows => self.get_retrieval().recall(rows))?;
        let indices =
            PyArray1::from_iter(py, result.indices.iter().map(|index| index.map_or(-1, |i| i as isize)));
        Ok((
            indices,
            result.states.into_pyarray(py),
            result.probability.into_pyarray(py),
            result.attempts.into_pyarray(py),
        ))
    }

    fn compute_recall_distribution<'py>(
        &self,
        py: Python<'py>,
        rows: Rows<'py>,
    ) -> Result<(Vector<'py>, Matrix<'py>)> {
        let distribution = with_rows!(py, rows => self.get_retrieval().compute_recall_distribution(rows))?;
        Ok((distribution.log_acceptance.into_pyarray(py), distribution.probabilities.into_pyarray(py)))
    }

    fn evaluate(&self, py: Python<'_>, trials: Struct<memory::Trials>) -> Result<Struct<memory::Assessment>> {
        Ok(Struct(run_detached(py, || self.get_retrieval().assess(&trials.0))?))
    }

    /// Builds the recall circuit for `probe`, or the storage circuit if it is `None`.
    fn build_circuit(&self, py: Python<'_>, probe: Option<Probe<'_>>) -> Result<PublicCircuit> {
        let probe = probe.as_ref().map(Probe::as_array);
        let circuit = run_detached(py, || {
            probe.map_or_else(
                || self.get_retrieval().storage_circuit(),
                |probe| self.get_retrieval().recall_circuit(probe),
            )
        })?;
        Ok(PublicCircuit(circuit))
    }

    fn compute_weights<'py>(&self, py: Python<'py>) -> Result<Matrix<'py>> {
        Ok(run_detached(py, || self.get_retrieval().weights())?.into_pyarray(py))
    }

    fn compute_memberships<'py>(&self, py: Python<'py>) -> Result<[Matrix<'py>; 3]> {
        Ok(self.get_retrieval().memberships()?.map(|array| array.into_pyarray(py)))
    }

    fn compute_energies<'py>(&self, states: PyReadonlyArray2<'py, f64>) -> Result<Vector<'py>> {
        let (py, states) = (states.py(), states.as_array());
        Ok(run_detached(py, || self.get_retrieval().energies(states))?.into_pyarray(py))
    }

    fn compute_trajectory<'py>(&self, probe: Probe<'py>) -> Result<(Matrix<'py>, Vector<'py>)> {
        let (py, probe) = (probe.py(), probe.as_array());
        let path = run_detached(py, || self.get_retrieval().path(probe))?;
        Ok((path.states.into_pyarray(py), path.energies.into_pyarray(py)))
    }

    fn compute_stationary_overlaps<'py>(&self, probe: Probe<'py>) -> Result<Vector<'py>> {
        let (py, probe) = (probe.py(), probe.as_array());
        Ok(run_detached(py, || self.get_retrieval().resting_overlaps(probe))?.into_pyarray(py))
    }

    fn compute_squared_overlaps<'py>(&self, py: Python<'py>, samples: usize) -> Result<Vector<'py>> {
        Ok(run_detached(py, || self.get_retrieval().squared_overlaps(samples))?.into_pyarray(py))
    }

    fn compute_overlaps<'py>(
        &self,
        probe: Probe<'py>,
        times: Vec<f64>,
        count: usize,
    ) -> Result<[Matrix<'py>; 3]> {
        let (py, probe) = (probe.py(), probe.as_array());
        let result = run_detached(py, || self.get_retrieval().overlaps(probe, &times, count))?;
        Ok([result.z, result.y, result.standard_error].map(|array| array.into_pyarray(py)))
    }

    fn compute_density_matrix<'py>(&self, probe: Probe<'py>, time: f64) -> Result<Matrix<'py, Complex64>> {
        let (py, probe) = (probe.py(), probe.as_array());
        Ok(run_detached(py, || self.get_retrieval().density_matrix(probe, time))?.into_pyarray(py))
    }

    fn compute_flip_rates<'py>(&self, bitstring: Probe<'py>) -> Result<Vector<'py>> {
        Ok(self.get_retrieval().flip_rates(bitstring.as_array())?.into_pyarray(bitstring.py()))
    }
}
