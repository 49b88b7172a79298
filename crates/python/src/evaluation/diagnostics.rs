//! Bindings for `ketlearn.diagnostics`.

use std::num::NonZero;

use ketlearn::evaluation::diagnostics::{self, Bins, Sampling};
use ketlearn::{Error, Options, sim};
use pyo3::prelude::*;

use crate::circuit::Circuit;
use crate::detach::run_detached;
use crate::error::Result;
use crate::readout::Readout;

/// The options for sampling a circuit's symbols, and the diagnostics that use them.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Diagnostics(Sampling);

#[pymethods]
impl Diagnostics {
    #[new]
    fn new(n_samples: usize, seed: u64, threads: Option<NonZero<usize>>) -> Self {
        Self(Sampling { n_samples, seed, options: Options { threads, ..Options::default() } })
    }

    fn compute_gradient_variance(
        &self,
        py: Python<'_>,
        circuit: &Circuit,
        readout: &Readout,
    ) -> Result<Vec<f64>> {
        let observable = match &readout.0 {
            sim::Readout::Expectations(observables) if observables.len() == 1 => observables[0].clone(),
            other => {
                let received = match other {
                    sim::Readout::Expectations(observables) => format!("{} observables", observables.len()),
                    sim::Readout::State => "State()".into(),
                    _ => "Probabilities()".into(),
                };
                return Err(Error::invalid("observable", "one Pauli sum or matrix", received).into());
            }
        };
        Ok(run_detached(py, || diagnostics::gradient_variance(&circuit.0, observable, &self.0))?.to_vec())
    }

    fn compute_expressibility(&self, py: Python<'_>, circuit: &Circuit, bins: &str) -> Result<f64> {
        let bins = match bins {
            "equal-mass" => Bins::EqualMass,
            "equal-width" => Bins::EqualWidth,
            _ => {
                return Err(
                    Error::invalid("bins", r#""equal-mass" or "equal-width""#, format!("{bins:?}")).into()
                );
            }
        };
        run_detached(py, || diagnostics::expressibility(&circuit.0, bins, &self.0))
    }

    fn compute_entangling_capability(&self, py: Python<'_>, circuit: &Circuit) -> Result<f64> {
        run_detached(py, || diagnostics::entangling_capability(&circuit.0, &self.0))
    }
}
