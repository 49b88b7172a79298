"""Quantum random access memory (QRAM) for the rows of a matrix."""

from typing import SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _core
from ketlearn._options import Method, check_range
from ketlearn.circuit import Circuit
from ketlearn.primitives._result import Seed, make_run_config

Row: TypeAlias = SupportsIndex | None


class QRAM:
    """The trees of Kerenidis and Prakash: one for each row of a matrix ``A``, and one over the row norms.

    Methods take a ``row`` index, for the normalized state of that row, or None for the state of the full
    matrix, whose amplitude at ``|i>|j>`` is ``A[i, j] / |A|``.

    Parameters
    ----------
    rows : array-like of shape (n, d)
        The initial rows. ``np.empty((0, d))`` creates an empty memory.

    Examples
    --------
    >>> memory = QRAM([[1, 2, 3, 4]])
    >>> memory.insert([0, 5, 0, 0])
    1
    >>> memory.sample(3, row=1).tolist(), memory.queries
    ([1, 1, 1], 12)
    """

    def __init__(self, rows: ArrayLike) -> None:
        self._native = _core.primitives.Qram(rows)

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return self._native.get_counts()[1]

    @property
    def queries(self) -> int:
        """The total number of queries by `sample`."""
        return self._native.get_counts()[2]

    @property
    def writes(self) -> int:
        """The total number of tree nodes written by updates."""
        return self._native.get_counts()[3]

    def insert(self, values: ArrayLike) -> int:
        """Store a row and return its index, which is that of the last deleted row if one is free."""
        return self._native.insert(values)

    def update(self, row: SupportsIndex, column: SupportsIndex, value: float) -> None:
        """Change one entry, in logarithmic time."""
        self._native.update(check_range("the row", row), check_range("the column", column), value)

    def delete(self, row: SupportsIndex) -> None:
        """Remove a row, in logarithmic time. The indices of other rows do not change."""
        self._native.delete(check_range("the row", row))

    def row(self, row: SupportsIndex) -> NDArray[np.float64]:
        """Return a copy of a row."""
        return self._native.get_row(check_range("the row", row))

    def norm(self, row: Row = None) -> float:
        """Return the Euclidean norm of a row, or the Frobenius norm of the matrix."""
        return self._native.get_norm(_check_row(row))

    def levels(self, row: Row = None) -> list[list[float]]:
        """Return the sums of squares in a row's tree, or in the tree over the rows, from the root down."""
        return self._native.get_levels(_check_row(row))

    def angles(self, row: Row = None) -> list[list[float]]:
        """Return the angles of that tree's rotations, qubit by qubit."""
        return self._native.get_angles(_check_row(row))

    def preparation_queries(self, row: Row = None) -> int:
        """Return the queries of one preparation, on hardware that reads the trees in superposition."""
        return self._native.count_preparation_queries(_check_row(row))

    def circuit(self, row: Row = None) -> Circuit:
        """Return the circuit that prepares the state without such hardware: a rotation for each entry."""
        return self._native.build_circuit(_check_row(row))

    def probabilities(self, row: Row = None, *, method: Method = "emulate") -> NDArray[np.float64]:
        """Return the probability of each column of a row, or of each entry of the matrix."""
        flat_values = self._native.compute_probabilities(_check_row(row), make_run_config(method, 0))
        return flat_values.reshape(-1, self.dimension) if row is None else flat_values

    def sample(
        self, shots: SupportsIndex, row: Row = None, *, method: Method = "emulate", seed: Seed = None
    ) -> NDArray[np.intp]:
        """Prepare and measure the state, and return each shot's column, or its row and column."""
        flat_values = self._native.sample(
            check_range("shots", shots), _check_row(row), make_run_config(method, seed)
        )
        pairs = flat_values.astype(np.intp).reshape(-1, 2)
        return pairs if row is None else pairs[:, 1]

    def __len__(self) -> int:
        return self._native.get_counts()[0]

    def __repr__(self) -> str:
        return f"<QRAM of {len(self)} rows and {self.dimension} columns>"


def _check_row(row: Row) -> int | None:
    return None if row is None else check_range("the row", row)
