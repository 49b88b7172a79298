//! Bindings for `ketlearn.evolution`.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};

use ketlearn_sim::evolution::{self, Coefficient, Evolution, EvolutionOptions, Hamiltonian, InitialState};
use ketlearn_sim::{self as sim, Complex64};
use ndarray::{Array, Dimension};
use numpy::{Element, PyArray, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::arrays;
use crate::circuit::PublicCircuit;
use crate::detach::run_detached;
use crate::error::Result;
use crate::readout::PauliSum;
use numpy::PyUntypedArray;

type NumpyArray<'py> = Bound<'py, PyUntypedArray>;

/// The times, the observables, the tolerance and the maximum number of threads.
type OptionsTuple = (Vec<f64>, Vec<Operator>, f64, Option<NonZero<usize>>);

/// The expectation values, the states and the error bound.
type EvolutionTuple<'py> = (NumpyArray<'py>, NumpyArray<'py>, f64);

/// The samples, the mean, its standard error, and each trajectory's jumps.
type TrajectoriesTuple<'py> = (EvolutionTuple<'py>, NumpyArray<'py>, NumpyArray<'py>, Vec<Vec<(f64, usize)>>);

/// A complex combination of Pauli strings and matrices.
#[pyclass(module = "ketlearn._core", frozen, from_py_object)]
#[derive(Clone)]
pub struct Operator(evolution::Operator);

#[pymethods]
impl Operator {
    #[staticmethod]
    fn from_paulis(sum: PauliSum) -> Self {
        Self(sum.to_native().into())
    }

    #[staticmethod]
    fn from_local(matrix: &Bound<'_, PyAny>, qubits: Vec<usize>) -> Result<Self> {
        Ok(Self(evolution::Operator::local(
            arrays::extract_matrix("the matrix of an operator", matrix)?,
            qubits,
        )?))
    }

    #[staticmethod]
    fn from_sparse(
        dimension: usize,
        rows: PyReadonlyArray1<'_, usize>,
        columns: PyReadonlyArray1<'_, usize>,
        values: PyReadonlyArray1<'_, Complex64>,
    ) -> Result<Self> {
        let indices = rows.as_array().into_iter().zip(columns.as_array());
        let entries = indices.zip(values.as_array()).map(|((&row, &column), &value)| (row, column, value));
        Ok(Self(evolution::Operator::sparse(dimension, entries)?))
    }

    #[staticmethod]
    fn combine(terms: Vec<(f64, f64, Self)>) -> Self {
        let scaled = terms.into_iter().map(|(re, im, term)| term.0 * Complex64::new(re, im));
        Self(scaled.fold(evolution::Operator::default(), |sum, term| sum + term))
    }

    fn get_min_qubits(&self) -> usize {
        self.0.min_qubits()
    }

    fn compute_ground_state<'py>(&self, py: Python<'py>, qubits: usize) -> Result<(f64, NumpyArray<'py>)> {
        let (energy, state) = run_detached(py, || evolution::ground_state(&self.0, qubits))?;
        Ok((energy, to_numpy(py, state)))
    }

    fn compute_thermal_state<'py>(
        &self,
        py: Python<'py>,
        qubits: usize,
        beta: f64,
    ) -> Result<NumpyArray<'py>> {
        Ok(to_numpy(py, run_detached(py, || evolution::thermal_state(&self.0, qubits, beta))?))
    }
}

#[derive(FromPyObject)]
enum CoefficientArgument {
    Constant(f64),
    Sampled(Vec<f64>, Vec<f64>),
    Function(Py<PyAny>),
}

#[derive(FromPyObject)]
enum InitialStateArgument<'py> {
    Pure(PyReadonlyArray1<'py, Complex64>),
    Mixed(PyReadonlyArray2<'py, Complex64>),
}

/// A Hamiltonian, jump operators and solver options.
#[pyclass(module = "ketlearn._core", frozen)]
pub struct Dynamics {
    hamiltonian: Hamiltonian,
    jumps: Vec<evolution::Operator>,
    options: EvolutionOptions,
    /// The exception that a coefficient function raised. It then returns NaN, which stops the solver.
    exception: Arc<OnceLock<PyErr>>,
}

#[pymethods]
impl Dynamics {
    #[new]
    fn new(
        terms: Vec<(CoefficientArgument, Operator)>,
        jumps: Vec<Operator>,
        options: OptionsTuple,
    ) -> Result<Self> {
        let exception = Arc::default();
        let terms = terms
            .into_iter()
            .map(|(argument, operator)| Ok((convert_coefficient(argument, &exception)?, operator.0)));
        let hamiltonian = Hamiltonian { terms: terms.collect::<Result<_>>()? };
        let unwrap = |operators: Vec<Operator>| operators.into_iter().map(|operator| operator.0).collect();
        let (times, observables, tolerance, threads) = options;
        let options = EvolutionOptions { times, observables: unwrap(observables), tolerance, threads };
        Ok(Self { hamiltonian, jumps: unwrap(jumps), options, exception })
    }

    fn solve_schrodinger<'py>(
        &self,
        states: PyReadonlyArray2<'py, Complex64>,
    ) -> Result<EvolutionTuple<'py>> {
        let (py, states) = (states.py(), states.as_array());
        Ok(convert_evolution(
            py,
            self.run(py, || evolution::schrodinger(&self.hamiltonian, states, &self.options))?,
        ))
    }

    fn solve_lindblad<'py>(
        &self,
        py: Python<'py>,
        state: InitialStateArgument<'py>,
    ) -> Result<EvolutionTuple<'py>> {
        let start = match &state {
            InitialStateArgument::Pure(psi) => InitialState::Pure(psi.as_array()),
            InitialStateArgument::Mixed(rho) => InitialState::Mixed(rho.as_array()),
        };
        Ok(convert_evolution(
            py,
            self.run(py, || evolution::lindblad(&self.hamiltonian, &self.jumps, start, &self.options))?,
        ))
    }

    fn sample_trajectories<'py>(
        &self,
        state: PyReadonlyArray1<'py, Complex64>,
        count: usize,
        seed: u64,
    ) -> Result<TrajectoriesTuple<'py>> {
        let (py, state) = (state.py(), state.as_array());
        let Self { hamiltonian, jumps, options, .. } = self;
        let result =
            self.run(py, || evolution::trajectories(hamiltonian, jumps, state, count, seed, options))?;
        Ok((
            convert_evolution(py, result.samples),
            to_numpy(py, result.mean),
            to_numpy(py, result.standard_error),
            result.jumps,
        ))
    }
}

impl Dynamics {
    fn run<T: Send>(&self, py: Python<'_>, job: impl FnOnce() -> sim::Result<T> + Send) -> Result<T> {
        let result = run_detached(py, job);
        self.exception.get().map_or(result, |error| Err(error.clone_ref(py).into()))
    }
}

/// Returns the product formula's circuit and its error bound.
#[pyfunction]
pub fn build_trotter_circuit(
    py: Python<'_>,
    hamiltonian: PauliSum,
    qubits: usize,
    time: f64,
    steps: usize,
    order: usize,
) -> Result<(PublicCircuit, f64)> {
    let hamiltonian = hamiltonian.to_native();
    let formula = run_detached(py, || evolution::trotter(&hamiltonian, qubits, time, steps, order))?;
    Ok((PublicCircuit(formula.circuit), formula.error_bound))
}

fn convert_coefficient(
    argument: CoefficientArgument,
    exception: &Arc<OnceLock<PyErr>>,
) -> Result<Coefficient> {
    let exception = Arc::clone(exception);
    Ok(match argument {
        CoefficientArgument::Constant(value) => Coefficient::Constant(value),
        CoefficientArgument::Sampled(times, values) => {
            Coefficient::Sampled(evolution::Schedule::new(times, values)?)
        }
        CoefficientArgument::Function(function) => Coefficient::Function(Arc::new(move |time| {
            Python::attach(|py| function.call1(py, (time,))?.extract::<f64>(py)).unwrap_or_else(|error| {
                exception.get_or_init(|| error);
                f64::NAN
            })
        })),
    })
}

fn convert_evolution(py: Python<'_>, evolution: Evolution) -> EvolutionTuple<'_> {
    (to_numpy(py, evolution.values), to_numpy(py, evolution.states), evolution.error)
}

fn to_numpy<T: Element, D: Dimension>(py: Python<'_>, array: Array<T, D>) -> NumpyArray<'_> {
    PyArray::from_owned_array(py, array).as_untyped().clone()
}
