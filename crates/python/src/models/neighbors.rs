//! Bindings for `ketlearn.neighbors`.

use ketlearn::models::neighbors::QuantumKNeighborsClassifier;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::circuit::PublicCircuit;
use crate::context::Context;
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::table::Table;

/// A namespace for the functions of `ketlearn.neighbors`.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Neighbors;

type DistancesAndIndices<'py> = (Bound<'py, PyArray2<f64>>, Bound<'py, PyArray2<isize>>);

#[pymethods]
impl Neighbors {
    /// Returns the distances and indices of each row's neighbors.
    #[staticmethod]
    fn find_neighbors<'py>(
        py: Python<'py>,
        model: &Model,
        table: &Table,
        context: Context,
    ) -> Result<DistancesAndIndices<'py>> {
        let model: &QuantumKNeighborsClassifier = model.downcast()?;
        let neighbors = run_detached(py, || model.search().find_neighbors(&table.0, &context.0))?;
        Ok((
            neighbors.distances.into_pyarray(py),
            neighbors.indices.mapv(|index| index as isize).into_pyarray(py),
        ))
    }

    /// Returns the circuit that estimates one distance, and its normalization radius.
    #[staticmethod]
    fn build_distance_circuit(
        py: Python<'_>,
        model: &Model,
        table: &Table,
        index: usize,
    ) -> Result<(PublicCircuit, f64)> {
        let model: &QuantumKNeighborsClassifier = model.downcast()?;
        let (circuit, radius) = run_detached(py, || model.search().distance_circuit(&table.0, index))?;
        Ok((PublicCircuit(circuit), radius))
    }
}
