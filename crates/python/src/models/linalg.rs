//! Bindings for the estimators of `ketlearn.linalg`, and for density matrix exponentiation.

use ketlearn::algorithms::linear_systems;
use ketlearn::models::linalg::{LeastSquaresQSVM, PcaParams, QuantumPCA};
use ketlearn::{Complex64, ExecutionContext, Fit, FitContext, Method, Samples, Transform};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays;
use crate::circuit::PublicCircuit;
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;
use crate::table::Table;

/// A namespace for the functions of `ketlearn.linalg`.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Linalg;

type Rows<'py> = Bound<'py, PyArray2<f64>>;

#[pymethods]
impl Linalg {
    #[staticmethod]
    fn exponentiate<'py>(
        rho: &Bound<'py, PyAny>,
        sigma: &Bound<'py, PyAny>,
        time: f64,
        copies: Option<u64>,
        use_circuit: bool,
    ) -> Result<Bound<'py, PyArray2<Complex64>>> {
        let (py, rho, sigma) =
            (rho.py(), arrays::extract_matrix("rho", rho)?, arrays::extract_matrix("sigma", sigma)?);
        let method = if use_circuit { Method::Circuit } else { Method::Emulate };
        Ok(run_detached(py, || linear_systems::exponentiate(&rho, &sigma, time, copies, method))?
            .into_pyarray(py))
    }

    #[staticmethod]
    fn build_overlap_circuit(model: &Model, row: &Table, classifier_index: usize) -> Result<PublicCircuit> {
        Ok(PublicCircuit(model.downcast::<LeastSquaresQSVM>()?.overlap_circuit(&row.0, classifier_index)?))
    }

    #[staticmethod]
    fn fit_pca(
        params: Struct<PcaParams>,
        x: PyReadonlyArray2<'_, f64>,
        names: Option<Vec<String>>,
    ) -> Result<Model> {
        let samples = Samples { x: x.as_array(), weights: None, names: names.as_deref() };
        run_detached(x.py(), || {
            QuantumPCA::fit(&params.0, &samples, &mut FitContext::default()).map(Model::from)
        })
    }

    #[staticmethod]
    fn project<'py>(model: &Model, x: PyReadonlyArray2<'py, f64>, inverse: bool) -> Result<Rows<'py>> {
        let (pca, py, x) = (model.downcast::<QuantumPCA>()?, x.py(), x.as_array());
        Ok(run_detached(py, || {
            if inverse { pca.inverse_transform(x) } else { pca.transform(x, &ExecutionContext::default()) }
        })?
        .into_pyarray(py))
    }
}
