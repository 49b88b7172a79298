"""Quantum and classical PageRank on a graph of seven nodes, and a walk's search on a torus.

Run ``python examples/graphs.py``. It needs matplotlib, and writes ``graphs.png``.
"""

import matplotlib.pyplot as plt
import numpy as np

from ketlearn.graph import SzegedyWalk, pagerank

LINKS = {1: [2, 5, 6, 7], 3: [1, 2, 7], 4: [3, 5, 6], 5: [7], 6: [3], 7: [5]}
SEVEN_NODE_EDGES = [(source, target) for source, targets in LINKS.items() for target in targets]


def compute_seven_node_ranks():
    """Return the quantum and the classical ranks of the nodes 1 to 7."""
    result = pagerank(SEVEN_NODE_EDGES)
    return [[ranks[node] for node in range(1, 8)] for ranks in (result.ranks, result.classical)]


def make_torus_edges(size):
    """Return the edges of a periodic square grid."""
    steps = (0, 1), (0, -1), (1, 0), (-1, 0)
    return [((x, y), ((x + i) % size, (y + j) % size)) for x, y in np.ndindex(size, size) for i, j in steps]


if __name__ == "__main__":
    figure, (bars, curves) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for name, shift, ranks in zip(
        ["quantum", "classical"], [-0.2, 0.2], compute_seven_node_ranks(), strict=True
    ):
        bars.bar(np.arange(1, 8) + shift, ranks, 0.4, label=name)
    bars.set(title="PageRank", xlabel="node", ylabel="rank", xticks=range(1, 8))
    bars.legend()
    for size in 8, 16, 32:
        curves.plot(SzegedyWalk(make_torus_edges(size)).search([(0, 0)]).success, label=f"{size} x {size}")
    curves.set(title="Search on a torus", xlabel="steps", ylabel="probability of the marked node")
    curves.legend()
    figure.savefig("graphs.png", dpi=70)
