"""Bayesian networks, against pgmpy and against their circuits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
from scipy.stats import chisquare

import ketlearn as kl
from ketlearn.bayes import BayesianNetwork
from tests.support.methods import METHODS


def make_sprinkler_network():
    true_probabilities = {"W": [[0, 0.9], [0.9, 0.99]], "S": [0.5, 0.1], "R": [0.2, 0.8], "C": 0.5}
    tables = {node: np.stack([1 - np.array(p), p], -1) for node, p in true_probabilities.items()}
    return BayesianNetwork(tables, {"W": ["S", "R"], "S": ["C"], "R": "C"})


def make_random_network(node_count, seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(2, 5, node_count)
    parents = {k: rng.permutation(k)[:3].tolist() for k in range(node_count)}
    tables = {k: rng.dirichlet(np.ones(states[k]), tuple(states[parents[k]])) for k in range(node_count)}
    return BayesianNetwork(tables, parents)


@pytest.mark.parametrize("method", METHODS)
def test_sprinkler_network_matches_known_posteriors(method):
    network = pickle.loads(pickle.dumps(make_sprinkler_network()))
    assert network.acceptance({"W": 1}, method=method) == pytest.approx(0.6471)
    for node, expected in [("R", 0.707928), ("S", 0.429764)]:
        result = network.query(node, {"W": 1}, shots=None, method=method)
        assert result.probabilities[1] == pytest.approx(expected, abs=1e-6)
    result = [network.acceptance({"C": 1, "S": 1}, j, method=method) for j in range(4)]
    assert_allclose(result, [0.05, 0.392, 0.81608, 0.999939], atol=1e-6)


@pytest.mark.parametrize("node_count", [4, 12, 30])
def test_posteriors_match_pgmpy(node_count):
    network, model = make_random_network(node_count, node_count), DiscreteBayesianNetwork()
    model.add_nodes_from(map(str, network.tables))
    for node, table in network.tables.items():
        parents = list(map(str, network.parents[node]))
        model.add_edges_from((parent, str(node)) for parent in parents)
        values = table.reshape(-1, table.shape[-1]).T
        model.add_cpds(
            TabularCPD(str(node), table.shape[-1], values, parents or None, table.shape[:-1] or None)
        )
    evidence = dict.fromkeys(range(node_count - 1, 2, -4), 1)
    factor = VariableElimination(model).query(["2", "0"], {str(k): 1 for k in evidence}, show_progress=False)
    expected = factor.values.transpose([factor.variables.index(name) for name in "20"]).ravel()
    result = network.query([2, 0], evidence, seed=0)
    assert_allclose(list(result.exact.values()), expected, atol=1e-12)
    assert (
        chisquare(np.multiply(list(result.probabilities.values()), 10_000), expected * 10_000).pvalue > 1e-3
    )


def test_emulator_matches_circuit():
    network, evidence = make_random_network(5, 1), {4: 1, 1: 0}
    for iteration_count in range(4):
        assert_allclose(
            *(network.acceptance(evidence, iteration_count, method=m) for m in METHODS), atol=1e-10
        )
    exact = [network.query([3, 0], evidence, shots=None, method=m).probabilities for m in METHODS]
    assert exact[0] == pytest.approx(exact[1], abs=1e-10)
    emulated, simulated = (network.query([3, 0], evidence, shots=4000, method=m, seed=0) for m in METHODS)
    assert simulated.probabilities == pytest.approx(simulated.exact, abs=0.03)
    assert simulated.preparations == pytest.approx(emulated.preparations, rel=0.1)
    gate_counts = [network.circuit(evidence, iteration_count).resources() for iteration_count in range(30)]
    assert (simulated.resources["cx_gates"], simulated.resources["one_qubit_gates"]) in [
        (s.cx_gates, s.one_qubit_gates) for s in gate_counts
    ]


def test_preparation_count_scales_as_square_root_of_classical_count():
    result = [
        BayesianNetwork({"a": [1 - p, p], "b": [0.5, 0.5]}).query("b", {"a": 1}, seed=0)
        for p in (1e-4, 1e-12)
    ]
    assert result[1].classical_preparations == pytest.approx(1e16)
    assert result[1].preparations / result[0].preparations == pytest.approx(1e4, rel=0.15)


def test_thousands_of_observed_children_do_not_underflow():
    children = range(2001)
    tables = {"class": [0.5, 0.5]} | {k: [[0.9, 0.1], [0.1, 0.9]] for k in children}
    network = BayesianNetwork(tables, dict.fromkeys(children, "class"))
    assert network.query("class", {k: k % 2 for k in children}, shots=None).exact[0] == pytest.approx(0.9)


def test_fit_estimates_tables_from_dataframe():
    frame = pd.DataFrame(
        {"sky": ["sun", "sun", "rain", "sun", None], "wet": [False, False, True, True, True]}
    )
    network = BayesianNetwork.fit(frame, {"wet": ["sky"]}, pseudo_count=0)
    assert network.states == {"sky": ["rain", "sun"], "wet": [False, True]}
    assert_allclose(network.tables["wet"], [[0, 1], [2 / 3, 1 / 3]])
    assert network.query("sky", {"wet": True}).exact == pytest.approx({"rain": 0.5, "sun": 0.5})
    assert_allclose(BayesianNetwork.fit(frame, {}).tables["sky"], [1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: BayesianNetwork(dict.fromkeys("abc", np.eye(2)), {"a": "b", "b": "c", "c": "b"}),
            "cycle '.' <- '.' <- '.'$",
        ),
        (lambda: BayesianNetwork({"a": [0.5, 0.4]}), "sum of row 0 of the table of 'a' must be 1; got 0.9"),
        (lambda: BayesianNetwork({"a": [1.5, -0.5]}), "from 0 to 1"),
        (lambda: BayesianNetwork({"a": [1, 0], "b": [1, 0]}, {"b": ["a"]}), r"'b' must have shape \(2, 2\)"),
        (lambda: BayesianNetwork({"a": [1, 0]}, {"a": ["z"]}), "got 'z'"),
        (
            lambda: make_sprinkler_network().query("C", {"W": 1, "S": 0, "R": 0}),
            "that evidence is impossible",
        ),
        (lambda: make_sprinkler_network().query("C", {"W": 2}), r"state of 'W' must be one of \[0, 1\]"),
        (lambda: make_sprinkler_network().query("C", {"C": 1}), "named once"),
        (lambda: make_random_network(30, 0).query(0, method="circuit"), "emulate"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


def test_fit_and_query_validate_argument_types():
    frame = pd.DataFrame([[0, 1], [1, 1], [1, 0]])
    network = BayesianNetwork.fit(frame, {1: 0})
    assert network.query(0, frame.loc[0, [1]]).exact == network.query(0, {1: 1}).exact
    with pytest.raises(kl.InvalidArgumentError, match="parents must be a dict"):
        BayesianNetwork.fit(frame, [(0, 1)])
    with pytest.raises(kl.InvalidArgumentError, match="DataFrame"):
        BayesianNetwork.fit(frame.to_numpy(), {})
