//! Bindings for the HHL algorithm.

use ketlearn::Complex64;
use ketlearn::algorithms::linear_systems::{self, HhlSettings, Operator};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::circuit::PublicCircuit;
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;

#[derive(FromPyObject)]
enum MatrixArgument<'py> {
    Real(PyReadonlyArray2<'py, f64>),
    Complex(PyReadonlyArray2<'py, Complex64>),
    Sparse(
        [usize; 2],
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, Complex64>,
    ),
}

impl From<MatrixArgument<'_>> for Operator {
    fn from(entries: MatrixArgument<'_>) -> Self {
        match entries {
            MatrixArgument::Real(matrix) => Self::Real(matrix.as_array().to_owned()),
            MatrixArgument::Complex(matrix) => Self::Complex(matrix.as_array().to_owned()),
            MatrixArgument::Sparse(shape, rows, columns, values) => {
                let indices = rows.as_array().into_iter().zip(columns.as_array());
                Self::Sparse(shape, indices.zip(values.as_array()).map(|((&i, &j), &z)| (i, j, z)).collect())
            }
        }
    }
}

/// The result of the HHL algorithm.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct HhlSolution(linear_systems::Solution);

#[pymethods]
impl HhlSolution {
    #[new]
    fn new(
        a: MatrixArgument<'_>,
        b: PyReadonlyArray1<'_, Complex64>,
        settings: Struct<HhlSettings>,
    ) -> Result<Self> {
        let (a, settings) = (a.into(), settings.0);
        let (py, b) = (b.py(), b.as_array());
        run_detached(py, || linear_systems::hhl(a, b, &settings)).map(Self)
    }

    /// Returns the solution vector and the normalized state.
    fn copy_vectors<'py>(&self, py: Python<'py>) -> [Bound<'py, PyArray1<Complex64>>; 2] {
        [self.0.x.to_pyarray(py), self.0.state.to_pyarray(py)]
    }

    /// Returns the other fields of `Solution`, and whether the system is real.
    fn get_fields(&self) -> Struct<Value> {
        let solution = &self.0;
        Struct(json!({
            "success_probability": solution.success_probability,
            "branch_probability": solution.branch_probability,
            "error_bound": solution.error_bound,
            "condition_number": solution.condition_number,
            "clock_qubits": solution.clock_qubits,
            "evolution_time": solution.evolution_time,
            "resources": solution.resources,
            "real": solution.real,
        }))
    }

    #[staticmethod]
    fn compute_expectation(
        observable: MatrixArgument<'_>,
        state: PyReadonlyArray1<'_, Complex64>,
    ) -> Result<f64> {
        Ok(Operator::from(observable).expectation(state.as_array())?)
    }

    fn build_circuit(&self, py: Python<'_>) -> Result<PublicCircuit> {
        Ok(PublicCircuit(run_detached(py, || self.0.circuit())?))
    }
}
