"""Rows that are quantum states."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments
from ketlearn.errors import ShapeError


class States:
    """A batch of initial states, which replace ``|0...0>``. Pass it to a program as the inputs.

    The gradient with respect to a `States` is a complex array with the shape of ``vectors``. With ``inputs``,
    the gradient is a pair of that array and the input gradient. Parameter shift and SPSA return None for the
    complex array.

    Parameters
    ----------
    vectors : array-like of shape (rows, 2**n_qubits)
        A unit vector for each row. A row-major complex128 array is used without a copy.
    inputs : array-like of shape (rows, n_inputs), optional
        The inputs of each row, for a circuit that has some.

    Examples
    --------
    >>> import ketlearn as kl
    >>> kl.Circuit(1).x(0).compile(kl.Z(0))(kl.States([[1, 0], [0, 1j]]))
    array([[-1.],
           [ 1.]])
    """

    def __init__(self, vectors: ArrayLike, inputs: ArrayLike | None = None) -> None:
        self.vectors = _arguments.to_complex_array("the states", vectors)
        self.inputs = None if inputs is None else _arguments.to_real_array("the inputs", inputs)
        if self.vectors.ndim != 2:
            raise ShapeError(f"the states must have shape (rows, 2**n_qubits); got {self.vectors.shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the vectors."""
        return tuple(self.vectors.shape)

    def __getitem__(self, rows: Any) -> "States":
        """Select rows by a slice, a mask or an index array, as cross-validation does."""
        indices = np.arange(len(self))[rows]
        if indices.ndim != 1:
            raise TypeError(f"states must be indexed by a slice, a mask or a list of rows; got {rows!r}")
        return States(self.vectors[indices], None if self.inputs is None else self.inputs[indices])

    def __len__(self) -> int:
        return len(self.vectors)

    def __repr__(self) -> str:
        return f"<States: rows={len(self)}, amplitudes={self.vectors.shape[1]}>"


def _to_vectors(states: States | ArrayLike) -> NDArray[np.complex128]:
    return (states if isinstance(states, States) else States(states)).vectors
