"""Tomography of a real state vector."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _core
from ketlearn._options import Method, check_choice, check_positive, check_range
from ketlearn.circuit import Circuit
from ketlearn.primitives._result import Result, Seed, make_run_config


@dataclass(frozen=True, eq=False)
class Tomography(Result):
    """The result of `tomography`. Its circuit is the first round's, which estimates the magnitudes.

    Attributes
    ----------
    vector : ndarray of shape (d,)
        The estimate, which has unit norm.
    copies : int
        The copies of the state in each of the two rounds.
    """

    vector: NDArray[np.float64]
    copies: int
    _native: _core.primitives.Tomography = field(repr=False)
    _run: _core.primitives.Run = field(repr=False)

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of each entry in the first round."""
        return self._native.compute_probabilities(None, self._run)

    @cached_property
    def sign_circuit(self) -> Circuit:
        """The circuit of the second round, which finds the signs. Qubit 0 is its ancilla."""
        return self._native.build_circuit(np.abs(self.vector).tolist())

    @cached_property
    def sign_probabilities(self) -> NDArray[np.float64]:
        """The probability of each ancilla value and entry in the second round, with shape (2, d)."""
        return self._native.compute_probabilities(np.abs(self.vector).tolist(), self._run).reshape(2, -1)

    def _build_circuit(self) -> Circuit:
        return self._native.build_circuit(None)


def tomography(
    x: ArrayLike,
    *,
    error: float = 0.05,
    norm: Literal["l2", "linf"] = "l2",
    copies: SupportsIndex | None = None,
    method: Method = "emulate",
    seed: Seed = None,
) -> Tomography:
    """Estimate a real unit vector, with its signs, from copies of its state.

    Parameters
    ----------
    x : array-like of shape (d,)
        The vector.
    error : float, default=0.05
        With high probability, the ``norm`` of the estimate's error is at most this.
    norm : {"l2", "linf"}, default="l2"
        The norm in which ``error`` is measured. The number of copies scales as ``d log d`` or ``log d``.
    copies : int, optional
        The number of copies in each round, up to 2**53. It overrides ``error`` and ``norm``.

    Examples
    --------
    >>> tomography([0.6, -0.8], error=0.001, seed=0).vector.round(2).tolist()
    [0.6, -0.8]
    """
    state, run_config = _core.primitives.Tomography(x), make_run_config(method, seed)
    required_copies = state.count_copies(
        check_positive("error", error), check_choice("norm", norm, "l2", "linf") == "linf"
    )
    count = required_copies if copies is None else check_range("copies", copies, minimum=1)
    return Tomography(state.estimate(count, run_config), count, state, run_config)
