//! Phase and amplitude estimation.

use ketlearn::{Error, Method, primitives};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::{PublicCircuit, Run, Vector, allocate_outcomes, build_detached, compute_detached};
use crate::circuit::Circuit;
use crate::detach::run_detached;
use crate::error::Result;

/// Phase estimation of a unitary on a prepared state.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct PhaseEstimation {
    unitary: ketlearn::Circuit,
    preparation: ketlearn::Circuit,
    config: primitives::PhaseEstimation,
}

#[pymethods]
impl PhaseEstimation {
    #[new]
    fn new(unitary: &Circuit, preparation: &Circuit, clock_qubits: u32) -> Self {
        let config = primitives::PhaseEstimation { clock_qubits };
        Self { unitary: unitary.0.clone(), preparation: preparation.0.clone(), config }
    }

    fn __getnewargs__(&self) -> (Circuit, Circuit, u32) {
        (Circuit(self.unitary.clone()), Circuit(self.preparation.clone()), self.config.clock_qubits)
    }

    /// Returns the outcomes, and the number of queries to the unitary per shot.
    fn measure<'py>(
        &self,
        py: Python<'py>,
        shots: usize,
        run: &Run,
    ) -> Result<(Bound<'py, PyArray1<u64>>, u64)> {
        let (mut outcomes, mut rng) = (allocate_outcomes(shots)?, run.make_rng("phase"));
        run_detached(py, || {
            self.config.measure(&self.unitary, &self.preparation, run.method, &mut rng, &mut outcomes)
        })?;
        Ok((outcomes.into_pyarray(py), self.config.queries()))
    }

    fn compute_probabilities<'py>(&self, py: Python<'py>, run: &Run) -> Result<Vector<'py>> {
        compute_detached(py, || self.config.probabilities(&self.unitary, &self.preparation, run.method))
    }

    fn build_circuit(&self, py: Python<'_>) -> Result<PublicCircuit> {
        build_detached(py, || self.config.circuit(&self.unitary, &self.preparation))
    }
}

/// Amplitude estimation for the `flag` qubit of a state preparation.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct AmplitudeEstimation {
    preparation: ketlearn::Circuit,
    flag: usize,
    config: primitives::AmplitudeEstimation,
}

#[pymethods]
impl AmplitudeEstimation {
    #[new]
    fn new(preparation: &Circuit, flag: usize, clock_qubits: u32, repeats: u32) -> Result<Self> {
        let config = primitives::AmplitudeEstimation { clock_qubits, repeats };
        config.check()?;
        Ok(Self { preparation: preparation.0.clone(), flag, config })
    }

    fn __getnewargs__(&self) -> (Circuit, usize, u32, u32) {
        (Circuit(self.preparation.clone()), self.flag, self.config.clock_qubits, self.config.repeats)
    }

    /// Returns the clock qubit count and repeat count that achieve `error` and `failure_probability`.
    #[staticmethod]
    fn select_config(error: f64, failure_probability: f64) -> Result<(u32, u32)> {
        let min_error = primitives::AmplitudeEstimation::MIN_ERROR;
        if error < min_error {
            return Err(
                Error::invalid("error", format!("at least {min_error:.1e}"), format!("{error:e}")).into()
            );
        }
        let config = primitives::AmplitudeEstimation::within(error, failure_probability);
        Ok((config.clock_qubits, config.repeats))
    }

    /// Returns the estimate, and the number of queries to the state preparation.
    fn measure(&self, py: Python<'_>, run: &Run) -> Result<(f64, u64)> {
        let mut rng = run.make_rng("amplitude");
        let estimate = run_detached(py, || match run.method {
            Method::Circuit => self.config.run(&self.preparation, self.flag, &mut rng),
            Method::Emulate => {
                primitives::AmplitudeEstimation::flag_probability(&self.preparation, self.flag)
                    .map(|a| self.config.sample(a, &mut rng))
            }
        })?;
        Ok((estimate, self.config.preparations()))
    }

    /// Returns the qubit count, CX count, one-qubit gate count and depth, without building the circuit.
    fn count_resources(&self, py: Python<'_>) -> Result<(usize, u64, u64, u64)> {
        let count = run_detached(py, || self.config.resources(&self.preparation, self.flag))?;
        Ok((count.qubits, count.cx_gates, count.one_qubit_gates, count.depth))
    }

    fn list_estimates<'py>(&self, py: Python<'py>) -> Result<Vector<'py>> {
        compute_detached(py, || self.config.estimates())
    }

    fn compute_probabilities<'py>(&self, py: Python<'py>, run: &Run) -> Result<Vector<'py>> {
        compute_detached(py, || self.config.probabilities(&self.preparation, self.flag, run.method))
    }

    fn build_circuit(&self, py: Python<'_>) -> Result<PublicCircuit> {
        build_detached(py, || self.config.circuit(&self.preparation, self.flag))
    }
}
