//! Kernel matrices and kernel alignment.

use ketlearn::models::kernel::{self, AlignmentParams};
use ketlearn::sim;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::arrays::extract_rows;
use crate::circuit::Circuit;
use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;
use crate::table::Target;
use crate::weights;

/// A kernel, with the context that it runs in.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Kernel(kernel::Kernel, Context);

#[pymethods]
impl Kernel {
    #[new]
    fn new(kernel: Struct<kernel::Kernel>, context: Context) -> Self {
        Self(kernel.0, context)
    }

    /// Validates a circuit's weights, and flattens them.
    #[staticmethod]
    fn flatten_weights(circuit: &Circuit, values: Option<&Bound<'_, PyAny>>) -> Result<Vec<f64>> {
        let (flat_weights, _) = weights::flatten(circuit.0.weight_groups(), values)?;
        sim::Error::check_finite(flat_weights.iter().copied(), |index| format!("weight {index}"))?;
        Ok(flat_weights)
    }

    fn compute_matrix<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let (py, x, y) = (x.py(), extract_rows("X", x)?, y.map(|y| extract_rows("Y", y)).transpose()?);
        Ok(run_detached(py, || self.0.matrix(x.view(), y.as_ref().map(|y| y.view()), &self.1.0))?
            .into_pyarray(py))
    }

    /// Computes a block of a kernel matrix. Sampled entries are not post-processed.
    fn compute_block<'py>(
        &self,
        x: &Bound<'py, PyAny>,
        y: Option<&Bound<'py, PyAny>>,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let (py, x, y) = (x.py(), extract_rows("X", x)?, y.map(|y| extract_rows("Y", y)).transpose()?);
        Ok(run_detached(py, || self.0.block(x.view(), y.as_ref().map(|y| y.view()), &self.1.0))?
            .into_pyarray(py))
    }

    /// Applies the positive semidefinite projection to a Gram matrix that was assembled from blocks.
    fn project_gram_matrix<'py>(&self, matrix: &Bound<'py, PyAny>) -> Result<Bound<'py, PyArray2<f64>>> {
        let (py, matrix) = (matrix.py(), extract_rows("a kernel matrix", matrix)?);
        Ok(run_detached(py, || self.0.project_gram_matrix(matrix, &self.1.0))?.into_pyarray(py))
    }

    fn compute_alignment(&self, x: &Bound<'_, PyAny>, target: &Target) -> Result<f64> {
        let (py, x) = (x.py(), extract_rows("X", x)?);
        run_detached(py, || self.0.alignment(x.view(), &target.0, &self.1.0))
    }

    /// Returns the mean and the variance of the off-diagonal entries.
    fn compute_concentration(&self, x: &Bound<'_, PyAny>) -> Result<(f64, f64)> {
        let (py, x) = (x.py(), extract_rows("X", x)?);
        run_detached(py, || {
            ketlearn::evaluation::diagnostics::kernel_concentration(&self.0, x.view(), &self.1.0)
        })
        .map(|c| (c.mean, c.variance))
    }

    /// Returns the trained weights and the alignment at each step. `settings` is `max_iter`, `learning_rate`,
    /// `batch_size` and the seed.
    fn align(
        &self,
        x: &Bound<'_, PyAny>,
        target: &Target,
        settings: (usize, f64, usize, u64),
        callbacks: Callbacks,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (py, x, mut kernel) = (x.py(), extract_rows("X", x)?, self.0.clone());
        let (max_iter, learning_rate, batch_size, seed) = settings;
        let settings = AlignmentParams { max_iter, learning_rate, batch_size, seed };
        let history = run_fit(py, Context(self.1.0.clone()), callbacks, |context| {
            kernel.align(x.view(), &target.0, &settings, context)
        })?;
        Ok((kernel.map().map_or_else(Vec::new, |map| map.weights().into()), history))
    }
}
