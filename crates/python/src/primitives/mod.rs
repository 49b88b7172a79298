//! Bindings for `ketlearn.primitives`.

pub mod estimation;
pub mod qram;
pub mod search;
pub mod vectors;

use ketlearn::sim::support::random::{self, Stream};
use ketlearn::{Error, Method};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::arrays;
use crate::circuit::PublicCircuit;
use crate::detach::run_detached;
use crate::error::Result;

type Object<'py> = Bound<'py, PyAny>;
type Vector<'py> = Bound<'py, PyArray1<f64>>;

/// The maximum number of individual outcomes that a call returns.
const MAX_OUTCOMES: usize = 1 << 24;

/// The method and the seed of a call.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct Run {
    method: Method,
    seed: u64,
}

#[pymethods]
impl Run {
    #[new]
    fn new(use_circuit: bool, seed: u64) -> Self {
        Self { method: if use_circuit { Method::Circuit } else { Method::Emulate }, seed }
    }

    fn __getnewargs__(&self) -> (bool, u64) {
        (self.method == Method::Circuit, self.seed)
    }
}

impl Run {
    fn make_rng(&self, purpose: &str) -> Stream {
        random::stream(self.seed, purpose, 0, 0)
    }
}

fn extract_vector(arg_name: &str, value: &Object<'_>) -> Result<Vec<f64>> {
    let array = arrays::extract_real(arg_name, value)?;
    if array.ndim() != 1 {
        return Err(arrays::make_shape_error(arg_name, "a vector", array.shape()));
    }
    Ok(array.into_raw_vec_and_offset().0)
}

/// Allocates a buffer for `shot_count` outcomes.
fn allocate_outcomes<T: Clone + Default>(shot_count: usize) -> Result<Vec<T>> {
    if shot_count > MAX_OUTCOMES {
        return Err(Error::invalid("shots", format!("at most {MAX_OUTCOMES}"), shot_count).into());
    }
    Ok(vec![T::default(); shot_count])
}

/// Builds a circuit without the interpreter lock.
fn build_detached(
    py: Python<'_>,
    job: impl FnOnce() -> ketlearn::Result<ketlearn::Circuit> + Send,
) -> Result<PublicCircuit> {
    run_detached(py, job).map(PublicCircuit)
}

/// Computes a vector without the interpreter lock, and converts it to NumPy.
fn compute_detached(
    py: Python<'_>,
    job: impl FnOnce() -> ketlearn::Result<Vec<f64>> + Send,
) -> Result<Vector<'_>> {
    Ok(run_detached(py, job)?.into_pyarray(py))
}
