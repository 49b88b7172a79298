//! Bindings for `ketlearn.bayes`.

use ketlearn::Method;
use ketlearn::algorithms::bayes::{BayesianNetwork, Node};
use ketlearn::sim::support::random;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::circuit::PublicCircuit;
use crate::detach::run_detached;
use crate::error::Result;
use crate::structs::Struct;

/// A node's name, state count, parent indices and conditional probability table.
type NodeTuple = (String, usize, Vec<usize>, Vec<f64>);
type Distribution<'py> = Bound<'py, PyArray1<f64>>;
type Evidence = Vec<(usize, usize)>;

fn to_nodes(nodes: Vec<NodeTuple>) -> Vec<Node> {
    nodes.into_iter().map(|(name, states, parents, table)| Node { name, states, parents, table }).collect()
}

/// A Bayesian network whose nodes and states are identified by index.
#[pyclass(frozen, module = "ketlearn._core.learn")]
pub struct Network(BayesianNetwork);

#[pymethods]
impl Network {
    #[new]
    fn new(nodes: Vec<NodeTuple>) -> Result<Self> {
        Ok(Self(BayesianNetwork::new(to_nodes(nodes))?))
    }

    fn __getnewargs__(&self) -> (Vec<NodeTuple>,) {
        (self
            .0
            .nodes()
            .iter()
            .cloned()
            .map(|node| (node.name, node.states, node.parents, node.table))
            .collect(),)
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        nodes: Vec<NodeTuple>,
        columns: Vec<PyReadonlyArray1<'_, i64>>,
        pseudo_count: f64,
    ) -> Result<Self> {
        let columns = columns.iter().map(|column| Ok(column.as_slice()?)).collect::<PyResult<Vec<_>>>()?;
        run_detached(py, || BayesianNetwork::fit(to_nodes(nodes), &columns, pseudo_count)).map(Self)
    }

    fn copy_tables(&self) -> Vec<Vec<f64>> {
        self.0.nodes().iter().map(|node| node.table.clone()).collect()
    }

    /// Returns the half-open qubit range of each node.
    fn get_registers(&self) -> Vec<(usize, usize)> {
        self.0.registers().into_iter().map(|register| (register.start, register.end)).collect()
    }

    /// Returns the sampled and the exact posterior, and the other fields of `Posterior`.
    fn query<'py>(
        &self,
        py: Python<'py>,
        variables: Vec<usize>,
        evidence: Evidence,
        shots: Option<u64>,
        method: Struct<Method>,
        seed: u64,
    ) -> Result<([Distribution<'py>; 2], Struct<Value>)> {
        let (method, mut rng) = (method.0, random::stream(seed, "query", 0, 0));
        let result = run_detached(py, || self.0.query(&variables, &evidence, shots, method, &mut rng))?;
        let fields = json!({
            "evidence_probability": result.evidence_probability,
            "preparations": result.preparations,
            "classical_preparations": result.classical_preparations,
            "resources": result.resources,
        });
        Ok((
            [result.probabilities, result.exact].map(|distribution| distribution.into_pyarray(py)),
            Struct(fields),
        ))
    }

    fn compute_acceptance(
        &self,
        py: Python<'_>,
        evidence: Evidence,
        iterations: u64,
        method: Struct<Method>,
    ) -> Result<f64> {
        let method = method.0;
        run_detached(py, || self.0.acceptance(&evidence, iterations, method))
    }

    fn build_circuit(&self, py: Python<'_>, evidence: Evidence, iterations: u64) -> Result<PublicCircuit> {
        Ok(PublicCircuit(run_detached(py, || self.0.circuit(&evidence, iterations))?))
    }
}
