//! Quantum random access memory (QRAM).

use ketlearn::primitives::QRAM;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use pyo3::types::PyType;

use super::{
    Object, PublicCircuit, Run, Vector, allocate_outcomes, build_detached, compute_detached, extract_vector,
};
use crate::arrays;
use crate::detach::run_detached;
use crate::error::Result;
use crate::json;

/// The Kerenidis-Prakash trees of a matrix. `row=None` selects the full matrix.
#[pyclass(module = "ketlearn._core.primitives")]
pub struct Qram(QRAM);

#[pymethods]
impl Qram {
    #[new]
    fn new(rows: &Object<'_>) -> Result<Self> {
        let (py, rows) = (rows.py(), arrays::extract_rows("the rows", rows)?);
        run_detached(py, || QRAM::from_rows(rows.view())).map(Self)
    }

    #[classmethod]
    fn from_json(_class: &Bound<'_, PyType>, text: &str) -> Result<Self> {
        json::deserialize("a stored QRAM", text).map(Self)
    }

    fn __reduce__<'py>(slf: &Bound<'py, Self>) -> PyResult<json::ReduceTuple<'py>> {
        json::reduce(slf, &slf.try_borrow()?.0)
    }

    /// Returns the row, column, query and write counts.
    fn get_counts(&self) -> (usize, usize, u64, u64) {
        (self.0.len(), self.0.dimension(), self.0.queries(), self.0.writes())
    }

    fn insert(&mut self, values: &Object<'_>) -> Result<usize> {
        Ok(self.0.insert(&extract_vector("the row", values)?)?)
    }

    fn update(&mut self, row: usize, column: usize, value: f64) -> Result<()> {
        Ok(self.0.update(row, column, value)?)
    }

    fn delete(&mut self, row: usize) -> Result<()> {
        Ok(self.0.delete(row)?)
    }

    fn get_row<'py>(&self, py: Python<'py>, row: usize) -> Result<Vector<'py>> {
        Ok(PyArray1::from_slice(py, self.0.row(row)?))
    }

    fn get_norm(&self, row: Option<usize>) -> Result<f64> {
        Ok(self.0.norm(row)?)
    }

    fn get_levels(&self, row: Option<usize>) -> Result<Vec<Vec<f64>>> {
        Ok(self.0.levels(row)?)
    }

    fn get_angles(&self, row: Option<usize>) -> Result<Vec<Vec<f64>>> {
        Ok(self.0.angles(row)?)
    }

    fn count_preparation_queries(&self, row: Option<usize>) -> u64 {
        self.0.preparation_queries(row)
    }

    fn build_circuit(&self, py: Python<'_>, row: Option<usize>) -> Result<PublicCircuit> {
        build_detached(py, || self.0.circuit(row))
    }

    fn compute_probabilities<'py>(
        &self,
        py: Python<'py>,
        row: Option<usize>,
        run: &Run,
    ) -> Result<Vector<'py>> {
        compute_detached(py, || self.0.probabilities(row, run.method))
    }

    /// Returns the (row, column) pair of each shot, flattened.
    fn sample<'py>(
        &mut self,
        py: Python<'py>,
        shots: usize,
        row: Option<usize>,
        run: &Run,
    ) -> Result<Bound<'py, PyArray1<usize>>> {
        let mut outcomes = allocate_outcomes(shots)?;
        run_detached(py, || self.0.sample(row, run.method, &mut run.make_rng("qram"), &mut outcomes))?;
        Ok(outcomes.into_flattened().into_pyarray(py))
    }
}
