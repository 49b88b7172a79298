"""Ground states, thermal states and Trotter circuits of a time-independent Hamiltonian."""

from typing import NamedTuple, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from ketlearn import _arguments, _core
from ketlearn._core import PauliSum
from ketlearn.circuit import Circuit
from ketlearn.evolution._operators import OperatorLike, to_native_operator


class GroundState(NamedTuple):
    """The ground-state energy and a ground state.

    Attributes
    ----------
    energy : float
        The smallest eigenvalue.
    state : ndarray of shape (2**n,)
        A unit eigenvector.
    """

    energy: float
    state: NDArray[np.complex128]


class Trotter(NamedTuple):
    """A circuit, and a bound on the spectral norm of its difference from ``exp(-i H t)``.

    Attributes
    ----------
    circuit : Circuit
        The Pauli rotations of the product formula.
    error_bound : float
        The error bound. It is 0 if all terms commute.
    """

    circuit: Circuit
    error_bound: float


def ground_state(hamiltonian: OperatorLike, n_qubits: SupportsIndex | None = None) -> GroundState:
    """Return the ground-state energy and one ground state, on up to 11 qubits.

    For a diagonal Hamiltonian, the state is the first basis state with that energy. ``n_qubits`` defaults to
    the minimum that the Hamiltonian requires.
    """
    operator = to_native_operator(hamiltonian)
    return GroundState(*operator.compute_ground_state(_resolve_qubit_count(operator, n_qubits)))


def thermal_state(
    hamiltonian: OperatorLike, beta: float, n_qubits: SupportsIndex | None = None
) -> NDArray[np.complex128]:
    """Return ``exp(-beta H)`` divided by its trace, on up to 11 qubits.

    An infinite ``beta`` gives the uniform mixture of all ground states. ``n_qubits`` is as in `ground_state`.
    """
    operator = to_native_operator(hamiltonian)
    return operator.compute_thermal_state(_resolve_qubit_count(operator, n_qubits), beta)


def trotter(
    hamiltonian: PauliSum,
    time: float,
    steps: SupportsIndex = 1,
    *,
    order: SupportsIndex = 2,
    n_qubits: SupportsIndex | None = None,
) -> Trotter:
    """Return a circuit of Pauli rotations that approximates ``exp(-i H time)``, with its error bound.

    A step of ``order`` 1 applies the terms in order. Order 2 applies a half step forward and one in reverse.
    The bound scales as ``steps**-order``, or is 0 if all terms commute. ``n_qubits`` is as in `ground_state`.
    """
    if not isinstance(hamiltonian, PauliSum):
        raise TypeError(f"the Hamiltonian of a Trotter circuit must be a Pauli sum; got {hamiltonian!r}")
    qubits = _resolve_qubit_count(to_native_operator(hamiltonian), n_qubits)
    steps, order = (
        _arguments.check_count("the number of steps", steps),
        _arguments.check_count("the order", order),
    )
    return Trotter(*_core.build_trotter_circuit(hamiltonian, qubits, time, steps, order))


def _resolve_qubit_count(operator: _core.Operator, n_qubits: SupportsIndex | None) -> int:
    if n_qubits is None:
        return max(operator.get_min_qubits(), 1)
    return _arguments.check_count("the number of qubits", n_qubits, minimum=1)
