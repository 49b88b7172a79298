"""Operators and Hamiltonians, and their conversion to native types."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Complex, Real
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ketlearn import _arguments, _core
from ketlearn._arguments import Qubits
from ketlearn._core import PauliSum
from ketlearn.errors import ShapeError
from ketlearn.readout import Hermitian, X, Y

# An `Operator`, a Pauli sum, a `Hermitian`, or a NumPy or SciPy matrix on all qubits.
OperatorLike: TypeAlias = Any
# An operator, or a list of operators and of pairs (coefficient, operator).
HamiltonianLike: TypeAlias = Any

NativeCoefficient: TypeAlias = float | tuple[list[float], list[float]] | Callable[[float], float]


class Operator:
    """An operator that need not be Hermitian. Operators can be added, and multiplied by complex numbers.

    Parameters
    ----------
    source : PauliSum, Hermitian, array-like or SciPy sparse matrix
        A matrix is copied.
    qubits : int or sequence of ints, default: all qubits
        The qubits, up to 10, on which a matrix acts. The first is the most significant bit of its index.

    Examples
    --------
    >>> import ketlearn as kl
    >>> jump = 0.5j * Operator(kl.Y(0)) + Operator([[0, 1], [0, 0]], qubits=2)
    """

    # With a NumPy scalar on the left of `*`, this makes NumPy defer to `__rmul__`.
    __array_ufunc__ = None

    def __init__(self, source: OperatorLike, qubits: Qubits | None = None) -> None:
        self._terms: list[tuple[complex, str, tuple[Any, ...]]]
        is_sparse = hasattr(source, "tocoo")
        if qubits is not None:
            dense = source.toarray() if is_sparse else source
            matrix = _arguments.to_complex_array("the matrix of an operator", dense).copy()
            self._terms = [(1, "local", (matrix, _arguments.to_qubit_list("an operator", qubits)))]
        elif isinstance(source, Operator):
            self._terms = source._terms
        elif isinstance(source, PauliSum):
            self._terms = [(1, "paulis", (source,))]
        elif isinstance(source, Hermitian):
            self._terms = Operator(source.matrix, source.qubits)._terms
        elif isinstance(source, list | tuple) and any(
            isinstance(item, Operator | PauliSum) for item in source
        ):
            raise TypeError("an operator must be one sum, such as kl.Z(0) + kl.X(0); got a list of operators")
        elif is_sparse or isinstance(source, np.ndarray | list | tuple):
            self._terms = [(1, "sparse", _to_coordinate_format(source))]
        else:
            raise TypeError(
                "an operator must be a Pauli sum, an Operator, a Hermitian, or a NumPy or SciPy matrix; "
                f"got {source!r}"
            )

    def __add__(self, other: OperatorLike) -> Operator:
        total = Operator(self)
        if isinstance(other, Complex):
            # A number represents that multiple of the identity, as in a Pauli sum.
            other = Operator(PauliSum([(1.0, {})] if other else [])) * complex(other)
        total._terms = self._terms + Operator(other)._terms
        return total

    def __mul__(self, factor: complex) -> Operator:
        if not isinstance(factor, Complex):
            return NotImplemented
        product = Operator(self)
        product._terms = [
            (coefficient * complex(factor), kind, arguments) for coefficient, kind, arguments in self._terms
        ]
        return product

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Operator:
        return self * -1

    def __sub__(self, other: OperatorLike) -> Operator:
        return self + (-complex(other) if isinstance(other, Complex) else -Operator(other))

    def __rsub__(self, other: OperatorLike) -> Operator:
        return (-self).__add__(other)

    def __repr__(self) -> str:
        return f"<Operator: {len(self._terms)} terms>"


def sigma_plus(qubit: SupportsIndex) -> Operator:
    """Return ``(X + iY) / 2 = |0><1|``, which raises Z to +1."""
    return 0.5 * Operator(X(qubit)) + 0.5j * Operator(Y(qubit))


def sigma_minus(qubit: SupportsIndex) -> Operator:
    """Return ``(X - iY) / 2 = |1><0|``, which lowers Z to -1."""
    return 0.5 * Operator(X(qubit)) - 0.5j * Operator(Y(qubit))


class Schedule:
    """A piecewise linear coefficient, which is constant outside the sampled interval.

    Parameters
    ----------
    times : array-like of shape (samples,)
        The sample times, in increasing order.
    values : array-like of shape (samples,)
        The value at each time.
    """

    def __init__(self, times: ArrayLike, values: ArrayLike) -> None:
        self.times = _arguments.to_real_array("the times of a schedule", times).copy()
        self.values = _arguments.to_real_array("the values of a schedule", values).copy()
        if self.times.ndim != 1 or self.values.shape != self.times.shape:
            raise ShapeError(
                "the times and values of a schedule must both have shape (samples,); "
                f"got {self.times.shape} and {self.values.shape}"
            )

    def __repr__(self) -> str:
        return f"Schedule({self.times!r}, {self.values!r})"


def to_native_operator(operator: OperatorLike) -> _core.Operator:
    """Convert an operator to a native operator."""
    terms = Operator(operator)._terms
    return _core.Operator.combine(
        [
            (c.real, c.imag, getattr(_core.Operator, f"from_{kind}")(*arguments))
            for c, kind, arguments in terms
        ]
    )


def to_native_operators(operators: Any) -> list[_core.Operator]:
    """Convert a list of operators, or a single operator, to a list of native operators."""
    is_single = getattr(operators, "ndim", None) == 2 or not np.iterable(operators)
    return [to_native_operator(item) for item in ([operators] if is_single else operators)]


def to_native_hamiltonian(hamiltonian: HamiltonianLike) -> list[tuple[NativeCoefficient, _core.Operator]]:
    """Return each term's coefficient and operator."""
    terms = [] if hamiltonian is None else hamiltonian if isinstance(hamiltonian, list) else [hamiltonian]
    pairs = [term if isinstance(term, tuple | list) else (1.0, term) for term in terms]
    for pair in pairs:
        if len(pair) != 2 or isinstance(pair[1], Complex):
            raise TypeError(
                "a term of a Hamiltonian must be an operator or a pair (coefficient, operator), and a "
                f"matrix must be a NumPy or SciPy array; got {pair!r}"
            )
    return [
        (_convert_coefficient(coefficient), to_native_operator(operator)) for coefficient, operator in pairs
    ]


def _convert_coefficient(coefficient: object) -> NativeCoefficient:
    if isinstance(coefficient, Schedule):
        return coefficient.times.tolist(), coefficient.values.tolist()
    if isinstance(coefficient, Real):
        return float(coefficient)
    if not callable(coefficient):
        raise TypeError(
            f"a coefficient must be a real number, a Schedule or a function of time; got {coefficient!r}"
        )

    def evaluate(time: float) -> float:
        if (value := coefficient(time)) is None:
            raise TypeError(f"a function of time must return a real number; got None at time {time}")
        return float(_arguments.to_real_array("the value of a coefficient", value))

    return evaluate


def _to_coordinate_format(matrix: Any) -> tuple[Any, ...]:
    """Return the dimension of a dense or sparse matrix, and the rows, columns and values of its entries."""
    arg_name, is_sparse = "the matrix of an operator", hasattr(matrix, "tocoo")
    matrix = matrix.tocoo() if is_sparse else _arguments.to_complex_array(arg_name, matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ShapeError(f"{arg_name} must be square; got shape {matrix.shape}")
    rows, columns = (matrix.row, matrix.col) if is_sparse else matrix.nonzero()
    values = matrix.data.astype(np.complex128) if is_sparse else matrix[rows, columns]
    return matrix.shape[0], rows.astype(np.uintp), columns.astype(np.uintp), values
