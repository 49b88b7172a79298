"""Converting PennyLane's observables."""

from collections.abc import Hashable, Mapping
from typing import Any, TypeAlias

import pennylane as qml

from ketlearn._core import PauliSum
from ketlearn._tracing import is_traced, to_constant
from ketlearn.readout import Hermitian, Observable

# Each coefficient, and the letter on each wire.
Terms: TypeAlias = tuple[tuple[Any, tuple[tuple[Hashable, str], ...]], ...]

_LETTERS = {qml.X: "X", qml.Y: "Y", qml.Z: "Z"}

# A larger matrix has too many Pauli terms, and is measured on the state.
_MAX_MATRIX_QUBITS = 6


def get_pauli_terms(observable: Any) -> Terms | None:
    """Return the terms of a sum of Pauli strings, or None. A coefficient is a float unless it is traced."""
    if letter := _LETTERS.get(type(observable)):
        return ((1.0, ((observable.wires[0], letter),)),)
    sentence = None if observable is None else observable.pauli_rep
    if sentence is None or (is_traced(observable.data) and not is_traced(list(sentence.values()))):
        return None
    return tuple((_get_real_part(coefficient), tuple(word.items())) for word, coefficient in sentence.items())


def _get_real_part(value: Any) -> Any:
    return qml.math.real(value) if is_traced(value) else float(to_constant("a coefficient", value).real)


def is_small_matrix(observable: Any) -> bool:
    """Return whether an observable is a constant matrix that the engine takes."""
    is_matrix = isinstance(observable, qml.Hermitian | qml.Projector)
    return is_matrix and len(observable.wires) <= _MAX_MATRIX_QUBITS and not is_traced(observable.data)


def to_observable(source: Any, wire_map: Mapping[Hashable, int]) -> Observable:
    """Return the observable of constant `Terms`, or of an operator that has a matrix."""
    if isinstance(source, tuple):
        return PauliSum(
            [(coefficient, {wire_map[wire]: letter for wire, letter in word}) for coefficient, word in source]
        )
    return Hermitian(source.matrix(), [wire_map[wire] for wire in source.wires])
