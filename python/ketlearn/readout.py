"""Readouts: the expectation values, probabilities or state that a program returns for each row."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import SupportsIndex, TypeAlias

from numpy.typing import ArrayLike

from ketlearn import _arguments, _core
from ketlearn._arguments import Qubits
from ketlearn._core import PauliSum
from ketlearn.errors import InvalidArgumentError


def X(qubit: SupportsIndex) -> PauliSum:
    """Return Pauli X on one qubit."""
    return _make_pauli("X", qubit)


def Y(qubit: SupportsIndex) -> PauliSum:
    """Return Pauli Y on one qubit."""
    return _make_pauli("Y", qubit)


def Z(qubit: SupportsIndex) -> PauliSum:
    """Return Pauli Z on one qubit, which is +1 on ``|0>`` and -1 on ``|1>``.

    Examples
    --------
    >>> 0.5 * X(1) @ Z(2) + Z(0)
    0.5 * X(1) @ Z(2) + Z(0)
    """
    return _make_pauli("Z", qubit)


def I(qubit: SupportsIndex = 0) -> PauliSum:  # noqa: E743
    """Return the identity, which is the same on every qubit."""
    return _make_pauli("I", qubit)


def _make_pauli(letter: str, qubit: SupportsIndex) -> PauliSum:
    return PauliSum([(1.0, {_arguments.check_qubit(letter, qubit): letter})])


class Hermitian:
    """An observable defined by a Hermitian matrix.

    Parameters
    ----------
    matrix : array-like of shape (2**k, 2**k)
        A Hermitian matrix. It is copied.
    qubits : int or sequence of k ints
        The qubits that it acts on. The first is the most significant bit of the matrix's index.
    """

    def __init__(self, matrix: ArrayLike, qubits: Qubits) -> None:
        self.matrix = _arguments.to_complex_array("the matrix of an observable", matrix).copy()
        self.qubits = _arguments.to_qubit_list("Hermitian", qubits)

    def __repr__(self) -> str:
        return f"Hermitian({self.matrix!r}, {self.qubits})"


class Probabilities:
    """The probability of each basis state of ``qubits``.

    Parameters
    ----------
    qubits : int or sequence of ints, default: all qubits
        The first is the most significant bit of the result's index.
    """

    def __init__(self, qubits: Qubits | None = None) -> None:
        self.qubits = None if qubits is None else _arguments.to_qubit_list("Probabilities", qubits)

    def __repr__(self) -> str:
        return f"Probabilities({self.qubits})"


@dataclass(frozen=True)
class State:
    """The state vector or, if the circuit or its noise model has a channel, the density matrix."""


Observable: TypeAlias = PauliSum | Hermitian
Readout: TypeAlias = Observable | Iterable[Observable] | Probabilities | State


def to_native(readout: Readout, n_qubits: int) -> _core.Readout:
    """Convert a readout to a native readout for a circuit of ``n_qubits``."""
    if isinstance(readout, State):
        return _core.Readout.state()
    if isinstance(readout, Probabilities):
        return _core.Readout.probabilities(range(n_qubits) if readout.qubits is None else readout.qubits)
    observables = (
        list(readout) if isinstance(readout, Iterable) and not isinstance(readout, str) else [readout]
    )
    for observable in observables:
        if isinstance(observable, Probabilities | State):
            raise InvalidArgumentError(
                f"a list of readouts must contain only observables; got {observable!r}. A program has one "
                "type of readout, so compile another for it, and pass it without a list"
            )
        if not isinstance(observable, Observable):
            raise TypeError(
                "a readout must be an observable such as kl.Z(0), a list of observables, "
                f"kl.Probabilities(qubits) or kl.State(); got {observable!r}"
            )
    return _core.Readout.expectations(
        [
            (observable.matrix, observable.qubits) if isinstance(observable, Hermitian) else observable
            for observable in observables
        ]
    )
