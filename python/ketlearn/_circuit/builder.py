"""The methods that append one gate to a circuit, except those generated from the gate table."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, Self, SupportsIndex, TypedDict, Unpack
from uuid import UUID

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core
from ketlearn._arguments import Condition, Qubits
from ketlearn._tracing import require_constant
from ketlearn.errors import InvalidArgumentError, ShapeError
from ketlearn.expression import Angle, Angles, has_symbols, to_native


class Modifiers(TypedDict, total=False):
    """The keywords that every gate takes. `Circuit` describes them."""

    controls: Qubits
    control_values: Iterable[int] | None
    adjoint: bool
    condition: Condition


class Builder:
    """The base class of `Circuit` that appends instructions."""

    _native: _core.Circuit
    _family: UUID

    def gate(self, name: str, angles: Angles, qubits: Qubits, **modifiers: Unpack[Modifiers]) -> Self:
        """Append the standard gate ``name``: ``c.gate("ry", [t], [0])`` is ``c.ry(t, 0)``."""
        if not isinstance(name, str):
            raise TypeError(f"a gate's name must be a string, such as 'ry'; got {name!r}")
        return self._append_standard(name, angles, qubits, modifiers)

    def mcx(
        self,
        controls: Qubits,
        target: SupportsIndex,
        *,
        control_values: Iterable[int] | None = None,
        condition: Condition = None,
    ) -> Self:
        """Append a multi-controlled X gate."""
        return self.gate(
            "x", [], [target], controls=controls, control_values=control_values, condition=condition
        )

    def mcz(
        self,
        controls: Qubits,
        target: SupportsIndex,
        *,
        control_values: Iterable[int] | None = None,
        condition: Condition = None,
    ) -> Self:
        """Append a multi-controlled Z gate."""
        return self.gate(
            "z", [], [target], controls=controls, control_values=control_values, condition=condition
        )

    def pauli_rotation(self, theta: Angle, word: str, qubits: Qubits, **modifiers: Unpack[Modifiers]) -> Self:
        """Append ``exp(-i theta P / 2)``, for a word P such as ``"XIZ"`` with a letter for each qubit."""
        return self._append("pauli_rotation", _core.Gate.pauli_rotation(word), [theta], qubits, modifiers)

    def unitary(self, matrix: ArrayLike, qubits: Qubits, **modifiers: Unpack[Modifiers]) -> Self:
        """Append a fixed matrix on up to 10 qubits, the first being the most significant bit of its index."""
        if has_symbols(matrix):
            raise InvalidArgumentError(
                "the matrix of unitary must be constant; got expressions. linear_operator takes a matrix of "
                "inputs and weights"
            )
        return self._append("unitary", _core.Gate.unitary(matrix), [], qubits, modifiers)

    def linear_operator(
        self, real: Angles, imag: Angles, qubits: Qubits, **modifiers: Unpack[Modifiers]
    ) -> Self:
        """Append the matrix ``real + 1j * imag``, whose entries may depend on inputs and weights.

        The matrix is not projected, so each entry has its own partial derivative. If it is not unitary, the
        state is not normalized and the circuit is not physical. Shots, trajectories and export require a
        unitary matrix and a call of `Circuit.bind`.

        Parameters
        ----------
        real, imag : array-like of numbers or expressions, of shape (2**k, 2**k)
            The real and imaginary parts of the matrix.
        qubits : int or sequence of k ints
            Up to 8 qubits. The first is the most significant bit of the matrix's index.

        Examples
        --------
        >>> import ketlearn as kl
        >>> c = kl.Circuit(1)
        >>> c = c.linear_operator(c.inputs(4).reshape(2, 2), [[0, 0], [0, 0]], 0)
        >>> c.compile([kl.Z(0)])([[1, 0, 0, 1], [0, 1, 1, 0]])
        array([[ 1.],
               [-1.]])
        """
        name = "linear_operator"
        qubits = _arguments.to_qubit_list(name, qubits)
        parts = interleave_parts(name, real, imag, 2 ** len(qubits))
        return self._append(name, _core.Gate.linear(len(qubits)), parts, qubits, modifiers)

    def trainable_unitary(
        self,
        angles: Angles,
        qubits: Qubits,
        words: Sequence[str] | None = None,
        **modifiers: Unpack[Modifiers],
    ) -> Self:
        """Append ``exp(i sum a_P P)``, which can be any unitary on up to 6 qubits.

        Parameters
        ----------
        angles : array-like of numbers or expressions
            The coefficient ``a_P`` of each word.
        qubits : int or sequence of k ints
            The qubits, in the order of a word's letters.
        words : sequence of str, optional
            The words ``P``. By default, all ``4**k`` in alphabetical order: II, IX, IY, IZ, XI, and so on.
            The first only sets the global phase, and is omitted if there are ``4**k - 1`` angles.
        """
        name = "trainable_unitary"
        qubits, angles = _arguments.to_qubit_list(name, qubits), _flatten(angles)
        if words is None:
            word_count = 4 ** len(qubits)
            if len(angles) not in (word_count - 1, word_count):
                raise InvalidArgumentError(
                    f"the number of angles of {name} must be 4**{len(qubits)} or one fewer; got {len(angles)}"
                )
            words = ["".join(word) for word in product("IXYZ", repeat=len(qubits))][
                word_count - len(angles) :
            ]
        return self._append(name, _core.Gate.exponential(words), angles, qubits, modifiers)

    def multiplexed_rotation(
        self,
        angles: Angles,
        axis: str,
        selects: Qubits,
        target: SupportsIndex,
        **modifiers: Unpack[Modifiers],
    ) -> Self:
        """Append a uniformly controlled rotation.

        Parameters
        ----------
        angles : array-like of 2**k numbers or expressions
            The angle for each value of ``selects``.
        axis : {"X", "Y", "Z"}
            The axis of the rotation.
        selects : int or sequence of k ints
            The qubits that select the angle. The first is the most significant bit.
        target : int
            The qubit that is rotated.
        """
        name = "multiplexed_rotation"
        selects = _arguments.to_qubit_list(name, selects)
        gate = _core.Gate.multiplexed(axis, len(selects))
        return self._append(name, gate, angles, [*selects, target], modifiers)

    def _append_standard(self, name: str, angles: Angles, qubits: Qubits, modifiers: Modifiers) -> Self:
        if not modifiers and self._native.try_append_standard(name, angles, qubits, self._family):
            return self
        return self._append(name, _core.Gate.from_name(name), angles, qubits, modifiers)

    def _append(
        self, name: str, gate: _core.Gate, angles: Angles, qubits: Qubits, modifiers: Modifiers
    ) -> Self:
        if unknown := modifiers.keys() - Modifiers.__optional_keys__:
            raise TypeError(
                f"{name} takes the keywords controls, control_values, adjoint and condition; "
                f"got {sorted(unknown)}"
            )
        controls = _arguments.to_qubit_list(name, modifiers.get("controls", ()))
        values = _arguments.check_control_values(len(controls), modifiers.get("control_values"))
        self._native.append(
            gate,
            self._to_expressions(angles),
            _arguments.to_qubit_list(name, qubits),
            list(zip(controls, values, strict=True)),
            bool(modifiers.get("adjoint")),
            _arguments.to_condition_pairs(modifiers.get("condition")),
        )
        return self

    def _to_expressions(self, angles: Angles) -> list[_core.Expr]:
        return [to_native(angle, self._family) for angle in _flatten(angles)]


def _flatten(angles: Angles) -> list[object]:
    return list(angles.flat if isinstance(angles, np.ndarray) else angles)


def interleave_parts(name: str, real: Angles, imag: Angles, dimension: int) -> NDArray[Any]:
    """Return the entries of a square matrix with a last axis for their real and imaginary parts."""
    require_constant(f"the matrix of {name}", [real, imag])
    parts = [np.asarray(part, dtype=object) for part in (real, imag)]
    for label, part in zip(("real", "imag"), parts, strict=True):
        if part.shape != (dimension, dimension):
            raise ShapeError(f"{label} of {name} must have shape {(dimension, dimension)}; got {part.shape}")
    return np.stack(parts, axis=-1)
