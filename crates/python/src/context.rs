//! The threads, the device and the progress reporting of a fit or a prediction.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ketlearn::estimator::progress::{Progress, Stage};
use ketlearn::{ExecutionContext, FitContext};
use pyo3::inspect::PyStaticExpr;
use pyo3::prelude::*;

use crate::detach::run_detached;
use crate::device;
use crate::error::Result;

/// The minimum time between two progress reports, each of which acquires the interpreter lock.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// An [`ExecutionContext`], from a tuple of the maximum number of threads and the device.
#[derive(Default)]
pub struct Context(pub ExecutionContext);

impl<'py> FromPyObject<'_, 'py> for Context {
    type Error = PyErr;
    const INPUT_TYPE: PyStaticExpr = <(Option<usize>, Py<PyAny>)>::INPUT_TYPE;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (threads, device): (Option<NonZero<usize>>, Bound<'py, PyAny>) = object.extract()?;
        Ok(Self(ExecutionContext { threads, device: device::resolve(&device)? }))
    }
}

/// A Python callable.
pub struct Callback(Py<PyAny>);

impl<'py> FromPyObject<'_, 'py> for Callback {
    type Error = PyErr;
    const INPUT_TYPE: PyStaticExpr = PyStaticExpr::Name { id: "Callable[..., object]" };

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(object.to_owned().unbind()))
    }
}

/// The Python functions that a fit calls.
#[derive(FromPyObject)]
pub struct Callbacks(
    /// `report(step, steps, loss)` is called at intervals, and after the last step.
    Option<Callback>,
    /// `callback(step, loss)` is called after every training step. A true result stops the training.
    Option<Callback>,
);

impl Callbacks {
    pub fn from_report(report: Option<Callback>) -> Self {
        Self(report, None)
    }
}

/// Runs `fit` without the interpreter lock. If a callback raises, the fit stops with that exception.
pub fn run_fit<T: Send>(
    py: Python<'_>,
    context: Context,
    Callbacks(report, callback): Callbacks,
    fit: impl FnOnce(&mut FitContext<'_>) -> ketlearn::Result<T> + Send,
) -> Result<T> {
    let (mut last_report, mut training_step, mut exception) = (Instant::now(), 0usize, None);
    let mut should_stop = |&Progress { stage, step, steps, loss, .. }: &Progress| -> PyResult<bool> {
        if let Some(report) =
            report.as_ref().filter(|_| step == steps || last_report.elapsed() >= REPORT_INTERVAL)
        {
            Python::attach(|py| report.0.call1(py, (step, steps, loss)))?;
            last_report = Instant::now();
        }
        let Some(callback) = callback.as_ref().filter(|_| stage == Stage::Training) else { return Ok(false) };
        training_step += 1;
        Python::attach(|py| callback.0.call1(py, (training_step, loss))?.is_truthy(py))
    };
    let on_progress = |progress: &Progress| match should_stop(progress) {
        Ok(false) => ControlFlow::Continue(()),
        result => {
            exception = result.err();
            ControlFlow::Break(())
        }
    };
    let result = run_detached(py, || fit(&mut FitContext::new(context.0, on_progress)));
    exception.map_or(result, |error| Err(error.into()))
}
