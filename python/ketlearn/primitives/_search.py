"""Grover search, amplitude amplification and minimum finding."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core
from ketlearn._options import Method, check_choice, check_positive, check_range
from ketlearn.circuit import Circuit
from ketlearn.errors import ShapeError
from ketlearn.primitives._result import Result, Seed, make_run_config, to_native_circuit

Marked: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Iterations: TypeAlias = SupportsIndex | Literal["best", "unknown"]


@dataclass(frozen=True, eq=False)
class Search(Result):
    """The result of `grover_search` or `amplify`. Its circuit and probabilities are the last attempt's.

    Attributes
    ----------
    item : int or None
        The measured marked item, or None if the search failed or timed out.
    iterations : int
        The iterations of the last attempt.
    attempts : int
        The number of circuits that were measured.
    queries : int
        The oracle calls: one for each iteration, and one to test each measured item.
    """

    item: int | None
    iterations: int
    attempts: int
    queries: int
    _native: _core.primitives.Search = field(repr=False)
    _run: _core.primitives.Run = field(repr=False)

    @cached_property
    def success_probability(self) -> float:
        """The probability of a marked item."""
        return self._native.compute_success_probability(self.iterations, self._run)

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of every basis state, for up to 24 qubits."""
        return self._native.compute_probabilities(self.iterations, self._run)

    def _build_circuit(self) -> Circuit:
        return self._native.build_circuit(self.iterations)


@dataclass(frozen=True, eq=False)
class Minimum(Result):
    """The result of `find_minimum`. Its circuit is ``attempt(0, 1)``.

    Attributes
    ----------
    index, value
        The index and value of the result.
    queries : int
        The query budget of all runs. A device uses all of it.
    """

    index: int
    value: float
    queries: int
    _native: _core.primitives.MinimumFinding = field(repr=False)

    @cached_property
    def rank_probabilities(self) -> NDArray[np.float64]:
        """The probability that the result has each rank, smallest value first, for up to 2,048 values."""
        return self._native.compute_rank_distribution()

    def attempt(self, threshold: SupportsIndex, iterations: SupportsIndex) -> Circuit:
        """Return the circuit that searches for a value below the one at index ``threshold``."""
        return self._native.build_circuit(
            check_range("the threshold", threshold), check_range("iterations", iterations)
        )

    def _build_circuit(self) -> Circuit:
        return self.attempt(0, 1)


def grover_search(
    n_items: SupportsIndex,
    marked: Marked,
    *,
    iterations: Iterations = "best",
    method: Method = "emulate",
    seed: Seed = None,
) -> Search:
    """Search for a marked item.

    Parameters
    ----------
    n_items : int
        The number of items, up to 2**48. They are padded to a power of two with unmarked items.
    marked : int, ints, or a bool for each item
        The items that the oracle marks.
    iterations : int, "best" or "unknown", default="best"
        "best" uses the number of marked items, and measures once. "unknown" does not: it tries random
        numbers of iterations from a growing range, until it has a marked item or times out.

    Examples
    --------
    >>> grover_search(10**9, [123, 456], iterations="unknown", seed=0).item in (123, 456)
    True
    """
    item_count = check_range("n_items", n_items, minimum=1)
    return _run_search(
        _core.primitives.Search(item_count, _to_marked_indices(marked, item_count)),
        iterations,
        None,
        make_run_config(method, seed),
    )


def amplify(
    preparation: Circuit,
    marked: Marked,
    *,
    iterations: Iterations = "best",
    least_weight: float | None = None,
    method: Method = "emulate",
    seed: Seed = None,
) -> Search:
    """Amplify the marked basis states in the state that a circuit prepares, and measure.

    Parameters
    ----------
    preparation : Circuit
        A circuit without symbols, noise or measurements.
    marked, iterations
        As in `grover_search`.
    least_weight : float, default=2**-n_qubits
        A lower bound on the probability of the marked states. It sets the timeout of ``"unknown"``.
    """
    circuit = to_native_circuit("the preparation", preparation)
    search = _core.primitives.Search(
        preparation.copy()._native, _to_marked_indices(marked, 2**circuit.n_qubits)
    )
    weight = None if least_weight is None else check_positive("least_weight", least_weight)
    return _run_search(search, iterations, weight, make_run_config(method, seed))


def find_minimum(
    values: ArrayLike, *, runs: SupportsIndex = 1, method: Method = "emulate", seed: Seed = None
) -> Minimum:
    """Find the minimum by Dürr and Høyer's algorithm. Ties are broken by the lowest index.

    Parameters
    ----------
    values : array-like of shape (n,)
        They may be infinite, but not NaN.
    runs : int, default=1
        The number of independent runs. The best result is returned.

    Examples
    --------
    >>> find_minimum([4.0, 7.0, 1.5, 3.0], seed=0)
    Minimum(index=2, value=1.5, queries=50)
    """
    finding = _core.primitives.MinimumFinding(values, _arguments.check_count("runs", runs, minimum=1))
    return Minimum(*finding.find(make_run_config(method, seed)), finding)


def _run_search(
    search: _core.primitives.Search,
    iterations: Iterations,
    weight: float | None,
    run_config: _core.primitives.Run,
) -> Search:
    if not isinstance(iterations, str):
        count = check_range("iterations", iterations)
    elif check_choice("iterations, unless it is an integer,", iterations, "best", "unknown") == "best":
        count = search.get_optimal_iterations()
    else:
        return Search(*search.find(weight, run_config), search, run_config)
    return Search(search.measure(count, run_config), count, 1, count + 1, search, run_config)


def _to_marked_indices(marked: Marked, item_count: int) -> list[int]:
    entries = list(marked) if isinstance(marked, Iterable) else [marked]
    if not entries or not all(isinstance(entry, bool | np.bool_) for entry in entries):
        return [check_range("a marked item", entry, maximum=min(item_count - 1, 2**53)) for entry in entries]
    if len(entries) != item_count:
        raise ShapeError(f"a mask of marked items must have shape ({item_count},); got ({len(entries)},)")
    return [index for index, entry in enumerate(entries) if entry]
