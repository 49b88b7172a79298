"""The default PageRank matches time-average limits that are computed independently of its closed form."""

import json

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ketlearn.graph import pagerank
from tests.support.cli import run_command

pytestmark = pytest.mark.filterwarnings("error")


def to_array(values):
    return np.array([values[node] for node in sorted(values)])


def project_full_state(graph, damping):
    """Return the limit from the eigenspaces of the step operator on all N² amplitudes."""
    from scipy.linalg import block_diag, schur

    roots, n = np.sqrt(nx.google_matrix(graph, damping, nodelist=sorted(graph))), len(graph)
    reflection = block_diag(*(2 * np.outer(row, row) - np.eye(n) for row in roots))
    half_step = reflection[np.arange(n * n).reshape(n, n).T.ravel()]
    triangle, vectors = schur(half_step @ half_step, output="complex")
    components = vectors * (vectors.conj().T @ roots.ravel() / np.sqrt(n))
    eigenspaces = np.unique(abs(np.diag(triangle)[:, None] - np.diag(triangle)) < 1e-9, axis=0)
    return (abs(components @ eigenspaces.T) ** 2).reshape(n, n, -1).sum((0, 2))


def project_onto_modes(graph):
    """Return the limit from the eigenvectors `A v - exp(±iθ) SWAP A v` of Szegedy's spectral theorem."""
    google = nx.google_matrix(graph, nodelist=sorted(graph))
    discriminant = np.sqrt(google * google.T)
    cosines, vectors = np.linalg.eigh(discriminant)
    components = np.tile(vectors * vectors.sum(0) / np.sqrt(len(graph)), 2)
    eigenvalues = np.exp(1j * np.r_[np.arccos(cosines), -np.arccos(cosines)])
    a = components / (1 - eigenvalues**2)
    b = -a * eigenvalues
    # Rounding first keeps -1 + 0i and -1 - 0i together.
    _, eigenspaces = np.unique(np.round(eigenvalues**2, 10), return_inverse=True)
    membership = np.eye(eigenspaces.max() + 1)[eigenspaces]
    a, b = a @ membership, b @ membership
    return (google.T @ abs(a) ** 2 + abs(b) ** 2 + 2 * (b.conj() * (discriminant @ a)).real).sum(1)


@pytest.mark.parametrize("damping", [0, 0.85, 0.9999])
@pytest.mark.parametrize(
    "graph",
    [
        nx.scale_free_graph(14, seed=0),
        nx.DiGraph([(0, 1), (0, 2), (1, 3), (2, 4), (3, 1), (4, 2)]),
        nx.cycle_graph(6),
        nx.star_graph(7),
        nx.path_graph(9, nx.DiGraph),
        nx.empty_graph(1),
        nx.disjoint_union(nx.path_graph(4), nx.complete_graph(3)),
    ],
    ids=["scale-free", "two cycles", "cycle", "star", "path", "one node", "disconnected"],
)
def test_limit_matches_full_state_reference(graph, damping):
    assert_allclose(
        to_array(pagerank(graph, damping=damping).ranks), project_full_state(graph, damping), atol=1e-9
    )


@pytest.mark.parametrize(
    "graph",
    [nx.scale_free_graph(1000, seed=0), nx.barabasi_albert_graph(400, 2, seed=0), nx.path_graph(300)],
    ids=["directed scale-free", "undirected scale-free", "path"],
)
def test_large_graph_ranks_are_converged(graph):
    result = pagerank(graph)
    assert_allclose(to_array(result.ranks), project_onto_modes(graph), rtol=1e-6)
    assert_allclose(
        to_array(result.classical), to_array(nx.pagerank(graph, tol=1e-15, max_iter=999)), atol=1e-10
    )
    assert result.change == 0
    assert result == pagerank(graph, threads=1)


def test_cli_converges_on_scale_free_graph(tmp_path):
    graph = nx.scale_free_graph(1000, seed=1)
    nx.write_edgelist(graph, tmp_path / "edges", data=False)
    result = run_command("pagerank", tmp_path / "edges", "--json")
    ranks = {int(row["node"]): row["rank"] for row in json.loads(result.stdout)["nodes"]}
    assert_allclose(to_array(ranks), project_onto_modes(graph), rtol=1e-6)
    assert result.stderr == ""


def test_equivalent_nodes_do_not_count_toward_size_limit():
    result = pagerank(nx.balanced_tree(10, 4, nx.DiGraph).reverse())
    assert result.change == 0
    assert sum(result.ranks.values()) == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize("graph", [nx.scale_free_graph(12, seed=2), nx.star_graph(5)])
def test_long_walk_approaches_limit_and_its_variance(graph):
    limit, average = pagerank(graph), pagerank(graph, steps=100_000)
    assert 50 * limit.steps < average.steps
    assert_allclose(to_array(limit.ranks), to_array(average.ranks), atol=2e-4)
    assert_allclose(to_array(limit.variance), to_array(average.variance), rtol=0.01)
