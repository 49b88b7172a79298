//! Bindings for `ketlearn.boltzmann`.

use ketlearn::algorithms::annealing::{self, Ising, Problem, Sampler};
use ketlearn::models::boltzmann::{BoltzmannMachine, BoltzmannParams};
use ketlearn::sim::support::threads;
use ketlearn::{Fit, Fitted, Samples};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::prelude::*;

use crate::context::{Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::model::Model;
use crate::structs::Struct;

type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Matrix<'py> = Bound<'py, PyArray2<f64>>;
type AnnealingTuple<'py> = (Bound<'py, PyArray2<i8>>, Vector<'py>, Option<f64>);

/// The methods of a fitted Boltzmann machine.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Boltzmann {
    model: Py<Model>,
    context: Context,
}

impl Boltzmann {
    fn get_model(&self) -> Result<&BoltzmannMachine> {
        self.model.get().downcast()
    }
}

#[pymethods]
impl Boltzmann {
    #[new]
    fn new(model: Py<Model>, context: Context) -> Self {
        Self { model, context }
    }

    #[staticmethod]
    fn fit(
        params: Struct<BoltzmannParams>,
        x: PyReadonlyArray2<'_, f64>,
        names: Option<Vec<String>>,
        context: Context,
        callbacks: Callbacks,
    ) -> Result<Model> {
        let (py, samples) = (x.py(), Samples { x: x.as_array(), weights: None, names: names.as_deref() });
        run_fit(py, context, callbacks, |context| {
            BoltzmannMachine::fit(&params.0, &samples, context).map(Model::from)
        })
    }

    #[staticmethod]
    fn from_ising(
        field: f64,
        bias: PyReadonlyArray1<'_, f64>,
        weights: PyReadonlyArray2<'_, f64>,
        n_hidden: usize,
    ) -> Result<Model> {
        let ising = Ising::new(
            field,
            bias.as_array().to_owned(),
            weights.as_array().as_standard_layout().into_owned(),
        )?;
        Ok(Model(BoltzmannMachine::from_ising(ising, n_hidden)?.into()))
    }

    fn copy_parameters<'py>(&self, py: Python<'py>) -> Result<(f64, Vector<'py>, Matrix<'py>)> {
        let ising = self.get_model()?.ising();
        Ok((ising.field(), ising.bias().to_pyarray(py), ising.weights().to_pyarray(py)))
    }

    fn sample<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        sampler: Struct<Option<Sampler>>,
        seed: u64,
    ) -> Result<Matrix<'py>> {
        let model = self.get_model()?;
        Ok(run_detached(py, || model.sample(count, sampler.0, seed, &self.context.0))?.into_pyarray(py))
    }

    fn estimate_moments<'py>(
        &self,
        py: Python<'py>,
        count: usize,
        sampler: Struct<Option<Sampler>>,
        seed: u64,
    ) -> Result<(Vector<'py>, Matrix<'py>, f64)> {
        let model = self.get_model()?;
        let sampler = sampler.0.unwrap_or(model.attributes().sampler);
        let result = run_detached(py, || {
            model.ising().averages(
                count,
                sampler,
                seed,
                threads::resolve_thread_count(self.context.0.threads),
            )
        })?;
        Ok((result.spins.into_pyarray(py), result.pairs.into_pyarray(py), result.error))
    }

    fn compute_log_likelihoods<'py>(
        &self,
        x: PyReadonlyArray2<'py, f64>,
        use_bound: bool,
    ) -> Result<Vector<'py>> {
        let (py, x, model, context) = (x.py(), x.as_array(), self.get_model()?, &self.context.0);
        Ok(run_detached(py, || {
            if use_bound { model.log_bounds(x, context) } else { model.log_probabilities(x, context) }
        })?
        .into_pyarray(py))
    }

    fn compute_log_partition(&self, py: Python<'_>) -> Result<f64> {
        let model = self.get_model()?;
        run_detached(py, || model.log_partition(&self.context.0))
    }

    #[staticmethod]
    fn anneal<'py>(
        py: Python<'py>,
        variable_count: usize,
        terms: Vec<(usize, usize, f64)>,
        is_qubo: bool,
        settings: Struct<annealing::AnnealSettings>,
    ) -> Result<AnnealingTuple<'py>> {
        let problem = if is_qubo {
            Problem::qubo(variable_count, &terms)
        } else {
            Problem::ising(variable_count, &terms)
        }?;
        let result = run_detached(py, || annealing::anneal(&problem, &settings.0))?;
        Ok((result.samples.into_pyarray(py), result.energies.into_pyarray(py), result.exact_energy))
    }
}
