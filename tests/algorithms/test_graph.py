"""Szegedy's walk and PageRank, against the full state, their circuits and NetworkX."""

import io
import json
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ketlearn as kl
from examples.graphs import SEVEN_NODE_EDGES, compute_seven_node_ranks
from ketlearn.graph import SzegedyWalk, pagerank
from tests.support.cli import run_command

TREE = [(node, node // 2) for node in range(2, 8)]


def to_sorted_array(node_values):
    return np.array([node_values[node] for node in sorted(node_values)])


def make_random_graph(n, seed):
    """Return a graph with weights, parallel edges, self-loops and a dangling node."""
    rng, graph = np.random.default_rng(seed), nx.MultiDiGraph()
    graph.add_nodes_from(range(n))
    graph.add_weighted_edges_from(
        zip(*rng.integers(n, size=(2, 3 * n)).tolist(), rng.uniform(size=3 * n), strict=True)
    )
    graph.remove_edges_from(list(graph.out_edges(0, keys=True)))
    return graph


def test_seven_node_graphs_match_published_ranks():
    ranks, baseline = compute_seven_node_ranks()
    classical = [0.051019, 0.061860, 0.077924, 0.028940, 0.362387, 0.047981, 0.369889]
    assert_allclose(baseline, classical, atol=1e-6)
    limit = [0.089078, 0.126544, 0.130589, 0.076585, 0.217691, 0.131346, 0.228168]
    assert_allclose(ranks, limit, atol=1e-4)
    first = [0.079252, 0.109609, 0.200680, 0.038776, 0.231037, 0.109609, 0.231037]
    assert_allclose(
        to_sorted_array(SzegedyWalk(SEVEN_NODE_EDGES, damping=0.85).probabilities(1)), first, atol=1e-6
    )
    result = pagerank(TREE)
    assert_allclose(
        to_sorted_array(result.classical), np.repeat([0.372915, 0.180120, 0.066711], [1, 2, 4]), atol=1e-6
    )
    assert_allclose(
        to_sorted_array(result.ranks), np.repeat([0.355905, 0.151435, 0.085306], [1, 2, 4]), atol=1e-4
    )


@pytest.mark.parametrize("n", [1, 2, 9, 40])
def test_ranks_match_full_state_reference(n):
    graph = make_random_graph(n, n)
    roots = np.sqrt(nx.google_matrix(graph))
    state, distributions = roots / np.sqrt(n), []
    for _ in range(30):
        distributions.append((state**2).sum(0))
        for _ in range(2):
            state = (2 * roots * (roots * state).sum(1, keepdims=True) - state).T
    result = pagerank(graph, steps=30)
    assert_allclose(to_sorted_array(result.ranks), np.mean(distributions, 0), atol=1e-12)
    assert_allclose(to_sorted_array(result.variance), np.var(distributions, 0), atol=1e-12)
    assert_allclose(
        to_sorted_array(result.classical),
        to_sorted_array(nx.pagerank(graph, tol=1e-14, max_iter=999)),
        atol=1e-11,
    )
    assert_allclose(
        to_sorted_array(pagerank(graph, steps=30, shots=10**6, seed=0).ranks),
        np.mean(distributions, 0),
        atol=5e-4,
    )


@pytest.mark.parametrize("n", [2, 5, 8])
@pytest.mark.parametrize(("damping", "marked"), [(0.85, []), (1, [1]), (0.5, [0, 1])])
def test_emulator_matches_circuit(n, damping, marked):
    walk = SzegedyWalk(make_random_graph(n, 0), damping=damping)
    circuit = walk.circuit(4, marked=marked)
    distribution = circuit.compile(kl.Probabilities(range(circuit.n_qubits // 2, circuit.n_qubits)))()[:n]
    for method in ("emulate", "circuit"):
        assert_allclose(
            to_sorted_array(walk.probabilities(4, marked=marked, method=method)), distribution, atol=1e-10
        )
    if marked:
        result = walk.search(marked, steps=4)
        expected_counts, actual_counts = (
            walk.circuit(result.steps, marked=marked).resources(),
            result.resources,
        )
        assert (actual_counts["cx_gates"], actual_counts["one_qubit_gates"]) == (
            expected_counts.cx_gates,
            expected_counts.one_qubit_gates,
        )
        assert expected_counts.depth <= actual_counts["depth"] <= 2 * expected_counts.depth


def test_torus_search_time_scales_as_square_root_of_hitting_time():
    grid_sizes, steps, classical = [8, 16, 32], [], []
    for grid_size in grid_sizes:
        torus = nx.grid_2d_graph(grid_size, grid_size, periodic=True)
        result = SzegedyWalk(torus).search((0, 0))
        assert result.probability == result.probabilities[0, 0] > 0.15
        transitions = nx.to_numpy_array(torus)[1:, 1:] / 4
        steps.append(result.steps)
        classical.append(
            np.linalg.solve(np.eye(grid_size**2 - 1) - transitions, np.ones(grid_size**2 - 1)).mean()
        )
    assert np.polyfit(np.log(classical), np.log(steps), 1)[0] == pytest.approx(0.5, abs=0.06)


def test_all_graph_input_types_give_equal_ranks():
    graph = nx.DiGraph(make_random_graph(6, 1))
    edges, expected = list(graph.edges(data="weight")), pagerank(graph, steps=9).ranks
    graph_inputs = [
        edges,
        iter(edges),
        np.array(edges),
        graph.edges(data=True),
        nx.MultiDiGraph(graph).edges,
        pd.DataFrame(edges),
        nx.to_pandas_edgelist(graph)[["weight", "target", "source"]].assign(color="red"),
        nx.to_pandas_adjacency(graph),
        nx.to_scipy_sparse_array(graph),
        nx.to_numpy_array(graph),
    ]
    for graph_input in graph_inputs:
        assert pagerank(graph_input, steps=9).ranks == pytest.approx(expected)
    names = dict(enumerate(["a", ("b", 1), 2.5, frozenset(), "", -1]))
    assert pagerank(nx.relabel_nodes(graph, names), steps=9).ranks == pytest.approx(
        {names[k]: p for k, p in expected.items()}
    )
    assert pagerank(nx.Graph(TREE)).ranks == pytest.approx(pagerank(TREE, directed=False).ranks)
    assert pagerank(edges, weight=None).classical == pytest.approx(nx.pagerank(graph, weight=None), abs=1e-5)


def test_unconverged_simulated_estimate_warns():
    edges = [(0, 1), (0, 2), (1, 3), (2, 4), (3, 1), (4, 2)]
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert pagerank(edges, damping=0.9999, shots=10**12, seed=0).change > 0.01


@pytest.mark.parametrize("options", [{"shots": 10**12}, {"method": "circuit"}])
def test_simulated_estimate_converges_to_exact_limit(options):
    result = pagerank(TREE, seed=0, **options)
    assert result.ranks == pytest.approx(pagerank(TREE).ranks, abs=1e-4)
    assert 0 < result.change < 2e-4


def test_ranks_are_independent_of_thread_count():
    edges = np.random.default_rng(0).integers(20_000, size=(80_000, 2))
    assert pagerank(edges, steps=3, threads=1) == pagerank(edges, steps=3, threads=2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: pagerank([("a", "b", -1)]),
            "weight of the edge from 'a' to 'b' must be finite and not negative",
        ),
        (lambda: pagerank([("a", "b", np.nan)]), "finite and not negative"),
        (lambda: pagerank([(1, 2), (3,)]), "edge 1 must be a source, a target"),
        (lambda: pagerank({(1, 2): 5}), "edges in a list or a DataFrame; got a dict"),
        (lambda: pagerank(pd.DataFrame({"a": ["x", None], "b": "y"})), "row 1"),
        (lambda: pagerank(pd.DataFrame(TREE), weight="count"), "one of the columns"),
        (lambda: pagerank(nx.to_pandas_adjacency(nx.path_graph(3))), "adjacency matrix or a list of edges"),
        (lambda: pagerank([]), "number of nodes"),
        (lambda: pagerank(np.eye(3)), "adjacency matrix or a list of edges"),
        (lambda: pagerank(np.ones((4, 5))), "square"),
        (lambda: pagerank(TREE, damping=1), "damping must be from 0 to 0.9999"),
        (lambda: pagerank(TREE, steps=10**6), "at most 100000"),
        (lambda: pagerank(nx.path_graph(5000), method="circuit"), "emulate"),
        (lambda: SzegedyWalk(TREE).search([9]), "list of the graph's nodes; got the unknown node 9"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


def run_pagerank(text, *options):
    return run_command("pagerank", "-", *options, input=text)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{},{}\n"),
        ("Source,Target\n", "{},{}\n"),
        ("\ufeffvon;nach;w\r\n", "{} ; {};0,5\r\n"),
        ("to,from\n", "{1},{0}\n"),
        ("Weight,Source,Target,Type\n", "2,{},{},Directed\n"),
        ("# Links\nA\tB\n", "{}\t{}\n"),
    ],
)
def test_cli_reads_common_edge_list_dialects(header, line):
    result = run_pagerank(header + "".join(line.format(*edge) for edge in SEVEN_NODE_EDGES))
    ranks = pd.read_csv(io.StringIO(result.stdout), index_col="node")["rank"]
    assert ranks.to_dict() == pytest.approx(pagerank(SEVEN_NODE_EDGES).ranks, rel=1e-5)
    assert ranks.is_monotonic_decreasing


def test_cli_preserves_node_names_and_reports_invalid_input():
    text = "from,to\nNA,007\n7,=1+1\n"
    assert {row["node"] for row in json.loads(run_pagerank(text, "--json").stdout)["nodes"]} == {
        "NA",
        "007",
        "7",
        "=1+1",
    }
    assert "\n'=1+1," in run_pagerank(text).stdout
    for text, message in [
        ("a,b,1\nb,c,-2\n", "edge on line 2"),
        ("x,y\na,b\n", "--header"),
        ("1\n2\n", "1 column"),
        ("from,to\n", "no edge"),
    ]:
        result = run_pagerank(text)
        assert result.returncode == 1
        assert message in result.stderr


def test_walk_pickle_round_trip():
    walk = SzegedyWalk([("a", "b", 2), ("b", "c", 1), ("c", "c", 3)], damping=0.7, directed=False)
    assert pickle.loads(pickle.dumps(walk)).probabilities(3) == walk.probabilities(3)
