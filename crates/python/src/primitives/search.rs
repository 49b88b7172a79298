//! Search and minimum finding.

use ketlearn::{Error, primitives};
use pyo3::prelude::*;

use super::{Object, PublicCircuit, Run, Vector, build_detached, compute_detached, extract_vector};
use crate::circuit::Circuit;
use crate::detach::run_detached;
use crate::error::Result;

/// The maximum number of values for the rank distribution, which then takes about a second.
const MAX_RANKS: usize = 2048;

/// An amplitude amplification problem, with its constructor arguments for pickling.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct Search(primitives::Search, Py<PyAny>, Vec<usize>);

#[pymethods]
impl Search {
    /// `source` is a number of items, or a state preparation that must not be mutated afterward.
    #[new]
    fn new(source: Object<'_>, marked: Vec<usize>) -> Result<Self> {
        let search = match source.cast::<Circuit>() {
            Ok(preparation) => {
                let preparation = &preparation.borrow().0;
                run_detached(source.py(), || primitives::Search::amplify(preparation, &marked))?
            }
            Err(_) => primitives::Search::grover(source.extract()?, &marked)?,
        };
        Ok(Self(search, source.unbind(), marked))
    }

    fn __getnewargs__(&self) -> (&Py<PyAny>, &[usize]) {
        (&self.1, &self.2)
    }

    fn get_optimal_iterations(&self) -> u64 {
        self.0.best_iterations()
    }

    /// Returns the measured item if it is marked.
    fn measure(&self, py: Python<'_>, iterations: u64, run: &Run) -> Result<Option<usize>> {
        let item = run_detached(py, || self.0.measure(iterations, run.method, &mut run.make_rng("search")))?;
        Ok(self.0.is_marked(item).then_some(item))
    }

    /// Returns the item, the last attempt's iteration count, the attempt count and the query count.
    fn find(
        &self,
        py: Python<'_>,
        min_weight: Option<f64>,
        run: &Run,
    ) -> Result<(Option<usize>, u64, u64, u64)> {
        let result = run_detached(py, || self.0.find(min_weight, run.method, &mut run.make_rng("search")))?;
        Ok((result.item, result.iterations, result.attempts, result.queries))
    }

    fn compute_success_probability(&self, py: Python<'_>, iterations: u64, run: &Run) -> Result<f64> {
        run_detached(py, || self.0.success_probability(iterations, run.method))
    }

    fn compute_probabilities<'py>(&self, py: Python<'py>, iterations: u64, run: &Run) -> Result<Vector<'py>> {
        compute_detached(py, || self.0.probabilities(iterations, run.method))
    }

    fn build_circuit(&self, py: Python<'_>, iterations: u64) -> Result<PublicCircuit> {
        build_detached(py, || self.0.circuit(iterations))
    }
}

/// Minimum finding over a list of values.
#[pyclass(frozen, module = "ketlearn._core.primitives")]
pub struct MinimumFinding(Vec<f64>, primitives::MinimumFinding);

#[pymethods]
impl MinimumFinding {
    #[new]
    fn new(values: &Object<'_>, runs: u32) -> Result<Self> {
        Ok(Self(extract_vector("the values", values)?, primitives::MinimumFinding { runs }))
    }

    fn __getnewargs__(&self) -> (&[f64], u32) {
        (&self.0, self.1.runs)
    }

    /// Returns the index, its value and the query count.
    fn find(&self, py: Python<'_>, run: &Run) -> Result<(usize, f64, u64)> {
        let index = run_detached(py, || self.1.find(&self.0, run.method, &mut run.make_rng("minimum")))?;
        Ok((index, self.0[index], self.1.queries(self.0.len())))
    }

    fn compute_rank_distribution<'py>(&self, py: Python<'py>) -> Result<Vector<'py>> {
        compute_detached(py, || match self.0.len() {
            n @ ..=MAX_RANKS => Ok(self.1.rank_distribution(n)),
            n => Err(Error::invalid(
                "the number of values for rank_probabilities",
                format!("at most {MAX_RANKS}"),
                n,
            )),
        })
    }

    fn build_circuit(&self, py: Python<'_>, threshold: usize, iterations: u64) -> Result<PublicCircuit> {
        build_detached(py, || primitives::MinimumFinding::circuit(&self.0, threshold, iterations))
    }
}
