"""Quantum PageRank."""

import warnings
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from ketlearn import _options
from ketlearn._progress import progress_bar
from ketlearn.graph._edges import to_graph


@dataclass(frozen=True)
class PageRank:
    """The ranks of a graph's nodes.

    Attributes
    ----------
    ranks, variance : dict
        The time average of each node's probability, and its variance.
    classical : dict
        Classical PageRank, which is a different ranking.
    steps : int
        The number of simulated steps or, for the exact limit, the period of the slowest oscillation.
    change : float or None
        The L1 distance between the last two estimates of the limit, or 0 if it is exact. None with ``steps``.
    resources : dict
        One circuit run for each averaged time step, and the size of the largest circuit.
    """

    ranks: dict[Hashable, float]
    variance: dict[Hashable, float]
    classical: dict[Hashable, float]
    steps: int
    change: float | None
    resources: dict[str, int | None]


def pagerank(
    graph: Any,
    *,
    damping: float = 0.85,
    steps: int | None = None,
    shots: int | None = None,
    method: _options.Method = "emulate",
    weight: str | None = "weight",
    directed: bool | None = None,
    seed: int | None = None,
    threads: int | None = None,
) -> PageRank:
    """Rank nodes by the time-averaged distribution of Szegedy's walk (Paparo and Martin-Delgado 2012).

    Parameters
    ----------
    graph
        A NetworkX graph, an adjacency matrix whose entry ``[i, j]`` is the edge from ``i`` to ``j``, or edges
        as ``(source, target)`` or ``(source, target, weight)``, in a list or as a DataFrame's rows. Columns
        named "source" and "target" may be in any position.
    damping : float
        The probability of following an edge. Otherwise, or without edges, the walk moves to a random node.
    steps : int or None
        The number of time steps to average, starting from 0. None is the infinite-time limit.
    shots : int or None
        The number of shots at each time step. None gives exact probabilities.
    method : {"emulate", "circuit"}
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    weight : str or None
        The attribute or column that contains the edge weights. None ignores the weights of any graph.
        By default, the last of a DataFrame's three columns is the weight unless it has times, IDs or labels.
    directed : bool or None
        False makes every edge bidirectional. An undirected NetworkX graph is always undirected.
    seed, threads : int or None
        The seed of the shots, and the maximum number of threads.

    Examples
    --------
    >>> from ketlearn.graph import pagerank
    >>> result = pagerank([("a", "c"), ("b", "c"), ("c", "a")])
    >>> max(result.classical, key=result.classical.get)
    'c'
    """
    settings = {
        "damping": _options.check_finite("damping", damping),
        "steps": None if steps is None else _options.check_range("steps", steps, 1),
        "shots": None if shots is None else _options.check_range("shots", shots, 1),
        "method": _options.check_method(method),
        "seed": _options.resolve_seed(seed),
        "threads": _options.check_threads(threads),
    }
    labels, native = to_graph(graph, weight, directed)
    with progress_bar(always=False) as report:
        vectors, result = native.compute_pagerank(settings, report)
    ranks, variance, classical = (dict(zip(labels, vector.tolist(), strict=True)) for vector in vectors)
    if message := result.pop("warning"):
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    return PageRank(ranks, variance, classical, **result)
