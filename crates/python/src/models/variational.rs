//! Warm starts and partial fits of variational models.

use ketlearn::Target;
use ketlearn::models::variational::{VariationalClassifier, VariationalParams, VariationalRegressor};
use pyo3::prelude::*;

use crate::context::{Callbacks, Context, run_fit};
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;
use crate::table::Dataset;

/// Fits a classifier or a regressor, depending on the target. `start` is the model for a warm start.
#[pyfunction]
pub fn fit_variational(
    py: Python<'_>,
    params: Struct<VariationalParams>,
    dataset: Dataset,
    start: Option<&Model>,
    partial: bool,
    context: Context,
    callbacks: Callbacks,
) -> Result<Model> {
    let (params, dataset, start) = (&params.0, &dataset.0, start.map(|start| &start.0));
    run_fit(py, context, callbacks, |context| match dataset.target {
        Target::Classes(_) => {
            let start = start.map(TryInto::try_into).transpose()?;
            VariationalClassifier::resume(params, dataset, start, partial, context).map(Model::from)
        }
        Target::Numbers(_) => {
            let start = start.map(TryInto::try_into).transpose()?;
            VariationalRegressor::resume(params, dataset, start, partial, context).map(Model::from)
        }
    })
}
