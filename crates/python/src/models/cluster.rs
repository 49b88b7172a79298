//! Bindings for `ketlearn.cluster`, which read NumPy arrays without copying them.

use ketlearn::models::cluster::{self, ClusterParams};
use ketlearn::{Fit, Samples, Transform};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;

#[derive(FromPyObject)]
enum Rows<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// Evaluates `$body` with `$x` bound to a view of the rows, in their own precision.
macro_rules! with_rows {
    ($rows:expr, $x:ident => $body:expr) => {
        match &$rows {
            Rows::Single(rows) => {
                let $x = rows.as_array();
                $body
            }
            Rows::Double(rows) => {
                let $x = rows.as_array();
                $body
            }
        }
    };
}

type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;

fn as_slice<'a>(weights: &'a Weights<'_>) -> PyResult<Option<&'a [f64]>> {
    Ok(weights.as_ref().map(|weights| weights.as_slice()).transpose()?)
}

/// The methods of a fitted clustering model.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Clustering {
    model: Py<Model>,
    context: Context,
}

impl Clustering {
    fn get_model(&self) -> Result<&cluster::Clustering> {
        self.model.get().downcast()
    }
}

#[pymethods]
impl Clustering {
    #[new]
    fn new(model: Py<Model>, context: Context) -> Self {
        Self { model, context }
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        params: Struct<ClusterParams>,
        rows: Rows<'_>,
        weights: Weights<'_>,
        names: Option<Vec<String>>,
        context: Context,
        callbacks: Callbacks,
    ) -> Result<Model> {
        let (weights, names) = (as_slice(&weights)?, names.as_deref());
        with_rows!(rows, x => run_fit(py, context, callbacks, |context| {
            let samples = Samples { x: x.view(), weights, names };
            cluster::Clustering::fit(&params.0, &samples, context).map(Model::from)
        }))
    }

    fn copy_labels<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyArray1<u32>>> {
        Ok(PyArray1::from_slice(py, self.get_model()?.labels()))
    }

    fn copy_centers<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyArray2<f64>>> {
        Ok(self.get_model()?.centers().into_pyarray(py))
    }

    fn assign<'py>(&self, py: Python<'py>, rows: Rows<'_>) -> Result<Bound<'py, PyArray1<u32>>> {
        let model = self.get_model()?;
        Ok(with_rows!(rows, x => run_detached(py, || model.assign(x, &self.context.0)))?.into_pyarray(py))
    }

    fn compute_inertia(&self, py: Python<'_>, rows: Rows<'_>, weights: Weights<'_>) -> Result<f64> {
        let (model, weights) = (self.get_model()?, as_slice(&weights)?);
        with_rows!(rows, x => {
            let samples = Samples { x: x.view(), weights, names: None };
            run_detached(py, || model.compute_inertia(&samples, &self.context.0))
        })
    }

    #[pyo3(signature = (rows) -> "NDArray[Any]")]
    fn transform<'py>(&self, py: Python<'py>, rows: Rows<'_>) -> Result<Bound<'py, PyAny>> {
        let model = self.get_model()?;
        with_rows!(rows, x => {
            Ok(run_detached(py, || model.transform(x, &self.context.0))?.into_pyarray(py).into_any())
        })
    }

    fn build_distance_circuit<'py>(
        &self,
        row: PyReadonlyArray1<'py, f64>,
        members: PyReadonlyArray2<'py, f64>,
    ) -> Result<crate::circuit::PublicCircuit> {
        Ok(crate::circuit::PublicCircuit(
            self.get_model()?.distance_circuit(row.as_array(), members.as_array())?,
        ))
    }
}
