"""The linear solver of Harrow, Hassidim and Lloyd."""

import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from ketlearn import _arguments, _core, _options
from ketlearn.circuit import Circuit
from ketlearn.errors import ShapeError
from ketlearn.states import States


@dataclass(frozen=True, eq=False)
class Solution:
    """The result of `hhl`.

    Attributes
    ----------
    x : array of shape (n,)
        The solution, including its norm and sign. It is real if the system is real.
    state : array of shape (n,)
        The normalized state after postselecting the ancilla on 1 and the clock on 0.
    success_probability : float
        The probability of measuring the ancilla as 1.
    branch_probability : float
        The probability of also measuring the clock as 0, which determines the norm of ``x``.
    error_bound : float
        A bound on the relative error of ``x`` in the Euclidean norm. With shots it holds with high
        probability.
    condition_number, clock_qubits, evolution_time
        The condition number of the matrix, and the parameters of the circuit.
    resources : dict
        The size of the circuit and its shots. ``qram_queries`` counts the uses of ``exp(i A t)``.
    """

    x: NDArray[Any]
    state: NDArray[Any]
    success_probability: float
    branch_probability: float
    error_bound: float
    condition_number: float
    clock_qubits: int
    evolution_time: float
    resources: dict[str, int | None]
    _problem: tuple[Any, NDArray[np.complex128], Any] = field(repr=False)

    @property
    def circuit(self) -> Circuit:
        """The circuit, built on access. Its registers are the ancilla, the clock and the system."""
        matrix, right_hand_side, settings = self._problem
        if isinstance(settings, str):  # Pickles from earlier releases contain JSON text.
            settings = json.loads(settings)
        return _core.learn.HhlSolution(matrix, right_hand_side, settings).build_circuit()

    def expectation(self, observable: Any) -> float:
        """Return the expectation value in ``state`` of a dense or sparse Hermitian matrix, or a Pauli sum.

        A device could measure this without tomography. For a Pauli sum, the state is zero-padded to a power
        of two.
        """
        if not isinstance(observable, _core.PauliSum):
            return _core.learn.HhlSolution.compute_expectation(
                _convert_matrix("the observable", observable), self.state.astype(complex)
            )
        qubit_count = max(len(self.state) - 1, 1).bit_length()
        padded = np.pad(self.state, (0, 2**qubit_count - len(self.state)))
        return float(Circuit(qubit_count).compile([observable])(States(padded[None]))[0, 0])


def hhl(
    A: Any,
    b: ArrayLike,
    *,
    precision: float = 1e-3,
    shots: int | None = None,
    method: _options.Method = "emulate",
    clock_qubits: int | None = None,
    evolution_time: float | None = None,
    signed: bool = True,
    seed: int | None = None,
    threads: int | None = None,
) -> Solution:
    """Solve ``A x = b`` by the algorithm of Harrow, Hassidim and Lloyd (2009).

    Parameters
    ----------
    A : array or SciPy sparse matrix of shape (n, n)
        Any invertible matrix, real or complex.
    b : array of shape (n,)
        The right-hand side.
    precision : float
        The maximum relative error of the solution. The smallest clock register that achieves it is used.
    shots : int or None
        The number of copies in each of the two rounds of tomography. None returns the exact amplitudes.
    method : {"emulate", "circuit"}
        Whether to sample the outcome distribution in closed form, or to simulate the circuit.
    clock_qubits : int or None
        A fixed clock size. Every nonzero clock value ``y`` is then rotated to the amplitude ``1 / y``.
    evolution_time : float or None
        The ``t`` of ``exp(i A t)``. None maps the largest eigenvalue to 90% of the clock's range.
    signed : bool
        Whether clock values are signed. False requires a positive definite matrix.
    seed, threads : int or None
        The seed of the shots, and the maximum number of threads.

    Examples
    --------
    >>> from ketlearn.linalg import hhl
    >>> hhl([[1, 2], [3, 0.5]], [11, 11]).x.round(2)
    array([3., 4.])
    """
    matrix, right_hand_side = _convert_matrix("A", A), _arguments.to_complex_array("b", b).copy()
    if right_hand_side.ndim != 1:
        raise ShapeError(f"b must be a vector; got shape {right_hand_side.shape}")
    settings = {
        "precision": _options.check_positive("precision", precision),
        "shots": None if shots is None else _options.check_range("shots", shots, 1),
        "method": _options.check_method(method),
        "clock_qubits": None
        if clock_qubits is None
        else _arguments.check_count("clock_qubits", clock_qubits),
        "evolution_time": None
        if evolution_time is None
        else _options.check_positive("evolution_time", evolution_time),
        "signed": bool(signed),
        "seed": _options.resolve_seed(seed),
        "threads": _options.check_threads(threads),
    }
    native = _core.learn.HhlSolution(matrix, right_hand_side, settings)
    fields, vectors = native.get_fields(), native.copy_vectors()
    x, state = (vector.real.copy() for vector in vectors) if fields.pop("real") else vectors
    return Solution(x, state, **fields, _problem=(matrix, right_hand_side, settings))


def _convert_matrix(arg_name: str, matrix: Any) -> Any:
    """Return a copy of a dense matrix, or the shape, rows, columns and values of a sparse one."""
    if not issparse(matrix):
        matrix = _arguments.to_complex_array(arg_name, matrix)
    if matrix.ndim != 2:
        raise ShapeError(f"{arg_name} must be a square matrix; got shape {matrix.shape}")
    if not issparse(matrix):
        return matrix.copy() if matrix.imag.any() else matrix.real.copy()
    entries = matrix.tocoo()
    return (
        entries.shape,
        entries.row.astype(np.uintp),
        entries.col.astype(np.uintp),
        entries.data.astype(complex),
    )
