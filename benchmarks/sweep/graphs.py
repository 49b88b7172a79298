"""Walks, PageRank and Bayesian networks."""

from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.circuits import make_rng
from benchmarks.libraries import import_lazily, pd
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from ketlearn import graph
from ketlearn.bayes import BayesianNetwork

CLASSICAL_WALK = make_baseline_rule("a classical walk with the same step count")


def draw_edges(node_count: int) -> Any:
    """Return the sources and targets of seven random edges from each node."""
    return np.arange(node_count).repeat(7), make_rng().integers(node_count, size=7 * node_count)


def _draw_adjacency(node_count: int) -> Any:
    return sparse.csr_array((np.ones(7 * node_count), draw_edges(node_count)), shape=(node_count, node_count))


def _make_classical_step(adjacency: Any, step_count: int) -> Step:
    def run_walk() -> Any:
        transitions, distribution = (
            adjacency.T * (0.85 / adjacency.sum(1)),
            np.full(adjacency.shape[0], 1 / adjacency.shape[0]),
        )
        transitions = transitions.tocsr()
        for _ in range(step_count):
            distribution = transitions @ distribution + 0.15 / len(distribution)
        return distribution

    return run_walk


@register_job("graph.pagerank", "{} steps, 1,013 nodes", 23, make_peer_rule(target=50), smoke_size=3)
def benchmark_pagerank(step_count: int) -> Implementations:
    """Compute the mean quantum ranks, compared with a dense walk on all node pairs."""
    adjacency = _draw_adjacency(1013)

    def prepare_dense_walk() -> Step:
        roots = np.sqrt(0.85 * adjacency.toarray() / 7 + 0.15 / 1013)
        transposed_roots = np.ascontiguousarray(roots.T)

        def run_step() -> Any:
            state, total, scratch = roots / np.sqrt(1013), np.zeros(1013), np.empty_like(roots)
            for _ in range(step_count):
                total += np.einsum("jk,jk->k", state, state)
                # Reflecting each register alternately, up to a global sign, avoids the swaps.
                state -= np.multiply(roots, 2 * np.einsum("jk,jk->j", roots, state)[:, None], out=scratch)
                state -= np.multiply(
                    transposed_roots, 2 * np.einsum("jk,jk->k", transposed_roots, state), out=scratch
                )
            return total / step_count

        return run_step

    return {
        KETLEARN: lambda: list(graph.pagerank(adjacency, steps=step_count).ranks.values()),
        "NumPy": Implementation(prepare_dense_walk),
    }


@register_job("", "{} nodes, 7 edges each, 101 steps", 3001, CLASSICAL_WALK)
def benchmark_pagerank_large(node_count: int) -> Implementations:
    """Rank a graph that is too large for the dense walk."""
    adjacency = _draw_adjacency(node_count)
    return {
        KETLEARN: lambda: graph.pagerank(adjacency, steps=101),
        "SciPy": _make_classical_step(adjacency, 101),
    }


@register_job("graph.SzegedyWalk", "{} nodes, 14 edges each, 101 steps", 2003, CLASSICAL_WALK)
def benchmark_walk_search(node_count: int) -> Implementations:
    """Search for a marked node with a Szegedy walk."""
    adjacency = _draw_adjacency(node_count) + _draw_adjacency(node_count).T
    return {
        KETLEARN: lambda: graph.SzegedyWalk(adjacency).search([3], steps=101),
        "SciPy": _make_classical_step(adjacency, 101),
    }


@register_job("graph.OpenWalk", "{} steps, 307 nodes", 41, make_peer_rule())
def benchmark_open_walk(step_count: int) -> Implementations:
    """Evolve an open walk with two internal states on a ring."""
    left, right = np.linalg.qr(make_rng().normal(size=(4, 4)).view(complex))[0].reshape(2, 2, 2)
    walk = graph.OpenWalk.line(left, right, 153)
    order, (left_superoperator, right_superoperator) = (
        np.argsort(np.array(walk.nodes)),
        (np.kron(B, B.conj()).T for B in (left, right)),
    )

    def run_block_walk() -> Any:
        state, distributions = np.zeros((307, 4), complex), np.zeros((step_count + 1, 307))
        state[153, 0] = distributions[0, 153] = 1
        for distribution in distributions[1:]:
            state = np.roll(state @ left_superoperator, -1, 0) + np.roll(state @ right_superoperator, 1, 0)
            distribution[:] = state[:, 0].real + state[:, 3].real
        return distributions[-1]

    return {KETLEARN: lambda: walk.probabilities(step_count, 0, [1, 0])[-1, order], "NumPy": run_block_walk}


def _draw_parents(node_count: int) -> dict[str, list[str]]:
    """Return up to two parents for each node, drawn from the five preceding nodes."""
    generator = make_rng()
    return {
        f"n{k}": [f"n{j}" for j in generator.permutation(range(max(k - 5, 0), k))[:2]]
        for k in range(node_count)
    }


def _build_pgmpy_model(parents: dict[str, list[str]]) -> Any:
    model = import_lazily("pgmpy.models").DiscreteBayesianNetwork(
        [(a, b) for b in parents for a in parents[b]]
    )
    model.add_nodes_from(parents)
    return model


@register_job(
    "bayes.BayesianNetwork",
    "{} nodes of 3 states",
    13,
    make_baseline_rule("exact inference, with no samples", tolerance=1e-8),
)
def benchmark_bayes_query(node_count: int) -> Implementations:
    """Compute a posterior given evidence on the last three nodes."""
    parents, generator = _draw_parents(node_count), make_rng()
    tables = {
        node: generator.dirichlet(np.ones(3), (3,) * len(node_parents))
        for node, node_parents in parents.items()
    }
    evidence, network = dict.fromkeys(list(parents)[-3:], 1), BayesianNetwork(tables, parents)

    def prepare_pgmpy() -> Step:
        model, table = _build_pgmpy_model(parents), import_lazily("pgmpy.factors.discrete").TabularCPD
        for node, node_parents in parents.items():
            model.add_cpds(
                table(node, 3, tables[node].reshape(-1, 3).T, node_parents, [3] * len(node_parents))
            )
        inference = import_lazily("pgmpy.inference").VariableElimination(model)
        return lambda: inference.query(["n1"], evidence, show_progress=False).values

    return {
        KETLEARN: lambda: list(network.query("n1", evidence, seed=1).exact.values()),
        "pgmpy": Implementation(prepare_pgmpy),
    }


@register_job("", "{} rows, 13 nodes", 9001, make_peer_rule(), smoke_size=1009)
def benchmark_bayes_fit(row_count: int) -> Implementations:
    """Estimate the conditional probability tables from a DataFrame."""
    parents = _draw_parents(13)
    frame = pd.DataFrame(make_rng().integers(3, size=(row_count, 13)), columns=list(parents))
    return {
        KETLEARN: lambda: BayesianNetwork.fit(frame, parents, pseudo_count=0).tables["n1"],
        "pgmpy": lambda: _build_pgmpy_model(parents).fit(frame).get_cpds("n1").values.T,
    }
