"""Open quantum walks."""

from collections.abc import Hashable, Mapping
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn.errors import InvalidArgumentError, ShapeError

Edges: TypeAlias = Mapping[tuple[Hashable, Hashable], ArrayLike]


class OpenWalk:
    """An open quantum walk, in which each edge applies an operator to an internal state (Attal et al. 2012).

    A walk starts at one node, with a ``state`` that is a unit vector or a density matrix.

    Parameters
    ----------
    edges : dict
        The matrix B of each ``(source, target)``. Over the edges that leave a node, B†B sums to the identity.

    Attributes
    ----------
    nodes : list
        The labels, in the order in which they first appear.
    """

    def __init__(self, edges: Edges) -> None:
        if not isinstance(edges, Mapping) or not all(isinstance(e, tuple) and len(e) == 2 for e in edges):
            raise InvalidArgumentError(
                f"edges must be a dict from (source, target) to a matrix; got {edges!r:.200}"
            )
        self._edges = {
            edge: _arguments.to_complex_array(f"the operator of {edge}", B).copy()
            for edge, B in edges.items()
        }
        for edge, B in self._edges.items():
            if B.ndim != 2:
                raise ShapeError(f"the operator of {edge} must be a matrix; got shape {B.shape}")
        self.nodes = list(dict.fromkeys(node for edge in edges for node in edge))
        self._numbers = {node: index for index, node in enumerate(self.nodes)}
        indexed_edges = [(self._numbers[a], self._numbers[b], B) for (a, b), B in self._edges.items()]
        self._native = _core.learn.OpenWalk([f"node {node!r}" for node in self.nodes], indexed_edges)

    def __reduce__(self) -> tuple[type[Self], tuple[Edges]]:
        return type(self), (self._edges,)

    @classmethod
    def line(cls, left: ArrayLike, right: ArrayLike, radius: int) -> Self:
        """Return the walk on the integers from ``-radius`` to ``radius``, with periodic boundaries."""
        nodes = range(-_options.check_range("radius", radius, 1, 10**6), radius + 1)
        moves = [(1, right), (-1, left)]
        return cls(
            {
                (node, nodes[(k + offset) % len(nodes)]): B
                for offset, B in moves
                for k, node in enumerate(nodes)
            }
        )

    def probabilities(self, steps: int, start: Hashable, state: ArrayLike) -> NDArray[np.float64]:
        """Return the probability of each of `nodes`, with a row for each of 0 to ``steps`` steps."""
        return self._native.evolve(
            *self._convert_initial_state(start, state), _arguments.check_count("steps", steps)
        )[0]

    def states(self, steps: int, start: Hashable, state: ArrayLike) -> dict[Hashable, NDArray[np.complex128]]:
        """Return each node's block of the density matrix. Its trace is the node's probability."""
        blocks = self._native.evolve(
            *self._convert_initial_state(start, state), _arguments.check_count("steps", steps)
        )[1]
        return dict(zip(self.nodes, blocks, strict=True))

    def trajectories(
        self,
        steps: int,
        start: Hashable,
        state: ArrayLike,
        *,
        count: int = 100,
        seed: int | None = None,
        threads: int | None = None,
    ) -> NDArray[np.int64]:
        """Sample ``count`` trajectories, and return the index in `nodes` of each visited node."""
        sizes = _arguments.check_count("steps", steps), _arguments.check_count("count", count)
        visits = self._native.sample_trajectories(
            *self._convert_initial_state(start, state),
            sizes,
            _options.resolve_seed(seed),
            _options.check_threads(threads),
        )
        return visits.astype(np.int64)

    def _convert_initial_state(self, start: Hashable, state: ArrayLike) -> tuple[int, NDArray[np.complex128]]:
        if start not in self._numbers:
            raise InvalidArgumentError(f"start must be one of the walk's nodes; got {start!r}")
        array = _arguments.to_complex_array("the state", state)
        if array.ndim not in (1, 2):
            raise ShapeError(f"the state must be a vector or a matrix; got shape {array.shape}")
        return self._numbers[start], array if array.ndim == 2 else np.outer(array, array.conj())
