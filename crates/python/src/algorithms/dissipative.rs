//! Bindings for `ketlearn.dissipative`.

use ketlearn::{Complex64, algorithms::dissipative};
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::detach::run_detached;
use crate::error::Result;

type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;
/// Returns the joint distribution of clock and data, the density matrix if `time` is set, and the
/// relaxation time.
#[pyfunction]
pub fn run_dissipative_computation<'py>(
    py: Python<'py>,
    circuit: &Circuit,
    start: usize,
    time: Option<f64>,
) -> Result<(Matrix<'py>, Option<Matrix<'py, Complex64>>, f64)> {
    let (distribution, state) = run_detached(py, || match time {
        Some(time) => dissipative::evolve(&circuit.0, start, time)
            .map(|(distribution, state)| (distribution, Some(state))),
        None => dissipative::steady_state(&circuit.0).map(|distribution| (distribution, None)),
    })?;
    let relaxation = dissipative::relaxation_time(distribution.nrows() - 1);
    Ok((distribution.into_pyarray(py), state.map(|state| state.into_pyarray(py)), relaxation))
}
