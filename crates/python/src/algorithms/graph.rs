//! Bindings for `ketlearn.graph`.

use std::num::NonZero;

use ketlearn::Method;
use ketlearn::algorithms::graph::{self, EdgeColumns, SzegedyWalk, WeightColumn};
use ketlearn::{Complex64, sim::support::threads};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::circuit::PublicCircuit;
use crate::context::{Callback, Callbacks, Context, run_fit};
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;
use crate::table::Table;

type Matrix<'py, T = f64> = Bound<'py, PyArray2<T>>;
type Operator<'py> = PyReadonlyArray2<'py, Complex64>;
type Vector<'py> = Bound<'py, PyArray1<f64>>;
type Endpoints<'py> = [Bound<'py, PyArray1<usize>>; 2];

/// A weighted graph whose nodes are identified by index.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Graph(graph::Graph);

#[pymethods]
impl Graph {
    /// `describe_edge(index)` returns an edge's description for error messages.
    #[new]
    fn new(
        nodes: usize,
        endpoints: [PyReadonlyArray1<'_, usize>; 2],
        weights: PyReadonlyArray1<'_, f64>,
        directed: bool,
        describe_edge: Option<&Bound<'_, PyAny>>,
    ) -> Result<Self> {
        let endpoints = endpoints[0].as_array().into_iter().zip(endpoints[1].as_array());
        let edges =
            endpoints.zip(weights.as_array()).map(|((&from, &to), &weight)| (from, to, weight)).collect();
        let graph = graph::Graph::checked(nodes, edges, |index| {
            describe_edge
                .and_then(|describe_edge| describe_edge.call1((index,)).ok())
                .map_or(format!("edge {index}"), |text| text.to_string())
        })?;
        Ok(Self(if directed { graph } else { graph.undirected() }))
    }

    /// Returns the indices of a data frame's source, target and optional weight columns. `get_column(index)`
    /// returns a table with that column.
    #[staticmethod]
    fn select_columns(
        names: Vec<String>,
        weight: Option<&str>,
        get_column: &Bound<'_, PyAny>,
    ) -> Result<Vec<usize>> {
        let weight = match weight {
            None => WeightColumn::Unweighted,
            Some("weight") => WeightColumn::Auto,
            Some(name) => WeightColumn::Named(name),
        };
        let columns = EdgeColumns::select(&names, weight, |index| -> Result<_> {
            let table = get_column.call1((index,))?.cast_into::<Table>().map_err(PyErr::from)?;
            Ok(table.get().0.columns()[0].clone())
        })?;
        Ok(columns.endpoints.into_iter().chain(columns.weight).collect())
    }

    fn __getnewargs__<'py>(
        &self,
        py: Python<'py>,
    ) -> (usize, Endpoints<'py>, Vector<'py>, bool, Option<Py<PyAny>>) {
        let (sources, targets, weights): (Vec<_>, Vec<_>, Vec<_>) = self.0.edges().iter().copied().collect();
        let endpoints = [sources, targets].map(|nodes| nodes.into_pyarray(py));
        (self.0.nodes(), endpoints, weights.into_pyarray(py), true, None)
    }

    /// Returns the ranks, their variances, the classical ranks, and the other fields of `PageRank`.
    fn compute_pagerank<'py>(
        &self,
        py: Python<'py>,
        settings: Struct<graph::PageRankSettings>,
        report: Option<Callback>,
    ) -> Result<([Vector<'py>; 3], Struct<Value>)> {
        let settings = settings.0;
        let result = run_fit(py, Context::default(), Callbacks::from_report(report), |context| {
            graph::pagerank(&self.0, &settings, &mut context.callback)
        })?;
        let fields = json!({
            "steps": result.steps,
            "change": result.change,
            "warning": result.note(),
            "resources": result.resources,
        });
        Ok((
            [result.ranks, result.variance, result.classical].map(|values| values.into_pyarray(py)),
            Struct(fields),
        ))
    }
}

/// Szegedy's walk, with the graph and the damping factor for pickling.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Walk(SzegedyWalk, Py<Graph>, f64);

#[pymethods]
impl Walk {
    #[new]
    fn new(py: Python<'_>, graph: Py<Graph>, damping: f64, threads: Option<NonZero<usize>>) -> Result<Self> {
        let mut walk = run_detached(py, || SzegedyWalk::new(&graph.get().0, damping))?;
        walk.threads = threads;
        Ok(Self(walk, graph, damping))
    }

    fn __getnewargs__(&self) -> (&Py<Graph>, f64, Option<NonZero<usize>>) {
        (&self.1, self.2, self.0.threads)
    }

    fn compute_probabilities<'py>(
        &self,
        py: Python<'py>,
        steps: usize,
        marked: Vec<usize>,
        method: Struct<Method>,
    ) -> Result<Vector<'py>> {
        let method = method.0;
        Ok(run_detached(py, || self.0.probabilities(steps, &marked, method))?.into_pyarray(py))
    }

    /// Returns the success probability at each step, the distribution at the best step, that step, and the
    /// resources.
    fn search<'py>(
        &self,
        py: Python<'py>,
        marked: Vec<usize>,
        steps: Option<usize>,
        method: Struct<Method>,
    ) -> Result<(Vector<'py>, Vector<'py>, usize, Struct<ketlearn::Cost>)> {
        let method = method.0;
        let result = run_detached(py, || self.0.search(&marked, steps, method))?;
        Ok((
            result.success.into_pyarray(py),
            result.probabilities.into_pyarray(py),
            result.steps,
            Struct(result.resources),
        ))
    }

    fn build_circuit(&self, py: Python<'_>, steps: usize, marked: Vec<usize>) -> Result<PublicCircuit> {
        Ok(PublicCircuit(run_detached(py, || self.0.circuit(steps, &marked))?))
    }
}

/// An open quantum walk whose nodes are identified by index.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct OpenWalk(graph::OpenWalk);

#[pymethods]
impl OpenWalk {
    #[new]
    fn new(names: Vec<String>, edges: Vec<(usize, usize, Operator<'_>)>) -> Result<Self> {
        let edges = edges.iter().map(|(from, to, operator)| (*from, *to, operator.as_array().to_owned()));
        Ok(Self(graph::OpenWalk::new(names.len(), edges.collect(), |node| names[node].clone())?))
    }

    fn evolve<'py>(
        &self,
        start: usize,
        state: Operator<'py>,
        steps: usize,
    ) -> Result<(Matrix<'py>, Bound<'py, PyArray3<Complex64>>)> {
        let (py, state) = (state.py(), state.as_array());
        let (distributions, blocks) = run_detached(py, || self.0.evolve(start, state, steps))?;
        Ok((distributions.into_pyarray(py), blocks.into_pyarray(py)))
    }

    /// `sizes` is the number of steps and the number of trajectories.
    fn sample_trajectories<'py>(
        &self,
        start: usize,
        state: Operator<'py>,
        sizes: [usize; 2],
        seed: u64,
        max_threads: Option<NonZero<usize>>,
    ) -> Result<Matrix<'py, usize>> {
        let (py, state) = (state.py(), state.as_array());
        Ok(run_detached(py, || {
            self.0.trajectories(start, state, sizes, seed, threads::resolve_thread_count(max_threads))
        })?
        .into_pyarray(py))
    }
}
