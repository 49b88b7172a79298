"""Szegedy's walk."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ketlearn import _core, _options
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.graph._edges import to_graph


@dataclass(frozen=True, eq=False)
class WalkSearch:
    """The result of `SzegedyWalk.search`.

    Attributes
    ----------
    success : array
        The probability of finding a marked node after 0, 1, 2, ... steps.
    steps : int
        The first step count that maximizes ``success``.
    probability : float
        The success probability after ``steps`` steps.
    probabilities : dict
        The probability of each node after ``steps`` steps.
    resources : dict
        The cost of one run of ``steps`` steps.
    """

    success: NDArray[np.float64]
    steps: int
    probability: float
    probabilities: dict[Hashable, float]
    resources: dict[str, int | None]


class SzegedyWalk:
    """The quantum walk of a graph's Markov chain (Szegedy 2004).

    Two registers each encode a node. A step applies a reflection and a swap twice, and the second register is
    the walker's position. The parameters are those of `pagerank`, but ``damping`` defaults to 1.

    Attributes
    ----------
    nodes : list
        The labels, in the order of their indices in a register.

    Examples
    --------
    >>> from ketlearn.graph import SzegedyWalk
    >>> walk = SzegedyWalk([(a, b) for a in range(100) for b in range(100)])
    >>> result = walk.search([7])
    >>> result.steps, round(result.probability, 1)
    (6, 0.4)
    """

    def __init__(
        self,
        graph: Any,
        *,
        damping: float = 1.0,
        weight: str | None = "weight",
        directed: bool | None = None,
        threads: int | None = None,
    ) -> None:
        self.nodes, native = to_graph(graph, weight, directed)
        self._numbers = {node: index for index, node in enumerate(self.nodes)}
        self._native = _core.learn.Walk(
            native, _options.check_finite("damping", damping), _options.check_threads(threads)
        )

    def probabilities(
        self, steps: int, *, marked: Iterable[Hashable] = (), method: _options.Method = "emulate"
    ) -> dict[Hashable, float]:
        """Return the probability of each node after ``steps`` steps."""
        steps, name = _options.check_range("steps", steps), _options.check_method(method)
        return self._to_node_dict(
            self._native.compute_probabilities(steps, self._get_marked_indices(marked), name)
        )

    def search(
        self, marked: Iterable[Hashable], *, steps: int | None = None, method: _options.Method = "emulate"
    ) -> WalkSearch:
        """Search for the ``marked`` nodes, for ``steps`` steps or until after the first success peak."""
        steps, name = (
            None if steps is None else _options.check_range("steps", steps),
            _options.check_method(method),
        )
        success, distribution, best_step, resources = self._native.search(
            self._get_marked_indices(marked), steps, name
        )
        return WalkSearch(
            success, best_step, float(success[best_step]), self._to_node_dict(distribution), resources
        )

    def circuit(self, steps: int, *, marked: Iterable[Hashable] = ()) -> Circuit:
        """Return the circuit for ``steps`` steps. The second half of its qubits encodes the position."""
        return self._native.build_circuit(
            _options.check_range("steps", steps), self._get_marked_indices(marked)
        )

    def _get_marked_indices(self, marked: Iterable[Hashable]) -> list[int]:
        if (
            isinstance(marked, str)
            or not isinstance(marked, Iterable)
            or (isinstance(marked, tuple) and marked in self._numbers)
        ):
            marked = [marked]
        try:
            return [self._numbers[node] for node in marked]
        except KeyError as error:
            raise InvalidArgumentError(
                f"marked must be a list of the graph's nodes; got the unknown node {error}"
            ) from None

    def _to_node_dict(self, values: NDArray[np.float64]) -> dict[Hashable, float]:
        return dict(zip(self.nodes, values.tolist(), strict=True))
