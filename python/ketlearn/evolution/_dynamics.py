"""The Schrödinger and Lindblad equations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn.errors import ShapeError
from ketlearn.evolution._operators import (
    HamiltonianLike,
    OperatorLike,
    to_native_hamiltonian,
    to_native_operators,
)
from ketlearn.states import States


@dataclass(frozen=True, eq=False)
class Evolution:
    """The states at each time, or their expectation values.

    Both arrays have a leading row axis for a batch of states, and a time axis if ``times`` is a list.

    Attributes
    ----------
    values : ndarray of shape (..., observables)
        The expectation values. It is empty without observables.
    states : ndarray of shape (..., 2**n) or (..., 2**n, 2**n), or None
        The states, or None with observables.
    error : float
        The maximum distance from the exact state: in the Euclidean norm for vectors, and in the trace norm
        for density matrices. It is a bound for a constant Hamiltonian, and otherwise an estimate.
    """

    values: NDArray[np.float64]
    states: NDArray[np.complex128] | None
    error: float


@dataclass(frozen=True, eq=False)
class Trajectories:
    """The result of `trajectories`: a sample of quantum jump trajectories.

    Attributes
    ----------
    mean, standard_error : ndarray of shape (times, observables)
        The estimate of the Lindblad equation's expectation values, and its sampling error.
    samples : Evolution
        A row for each trajectory.
    jumps : list of lists of (float, int)
        For each trajectory, the time of each jump and the index of its operator.
    """

    mean: NDArray[np.float64]
    standard_error: NDArray[np.float64]
    samples: Evolution
    jumps: list[list[tuple[float, int]]]


def schrodinger(
    hamiltonian: HamiltonianLike,
    state: ArrayLike | States,
    times: ArrayLike,
    observables: Iterable[OperatorLike] | OperatorLike = (),
    *,
    tolerance: float = 1e-8,
    threads: SupportsIndex | None = None,
) -> Evolution:
    """Solve ``psi' = -i H(t) psi`` from time 0.

    Parameters
    ----------
    hamiltonian : operator, or list of operators and of pairs (coefficient, operator)
        Hermitian operators. A coefficient is a number, a `Schedule`, or a real function of time.
    state : array-like of shape (2**n,) or (rows, 2**n), or States
        A unit vector, or one for each row.
    times : float or array-like of shape (times,)
        The output times, in increasing order.
    observables : list of Hermitian operators, optional
        The observables to evaluate. Without them, the states are returned.
    tolerance : float, default: 1e-8
        The maximum `Evolution.error`, from 1e-13 to 0.1.
    threads : int, default: ``OMP_NUM_THREADS``, or else every core
        The maximum number of threads. It never changes a result.
    """
    vectors = (
        state.vectors if isinstance(state, States) else _check_state(state, 2, "(2**n,) or (rows, 2**n)")
    )
    dynamics, time_shape = _make_dynamics(hamiltonian, (), times, observables, tolerance, threads)
    result = dynamics.solve_schrodinger(np.atleast_2d(vectors))
    return _to_evolution(result, vectors.shape[:-1] + time_shape, vectors.shape[-1:])


def lindblad(
    hamiltonian: HamiltonianLike,
    jumps: Iterable[OperatorLike] | OperatorLike,
    state: ArrayLike,
    times: ArrayLike,
    observables: Iterable[OperatorLike] | OperatorLike = (),
    *,
    tolerance: float = 1e-8,
    threads: SupportsIndex | None = None,
) -> Evolution:
    """Solve ``rho' = -i [H(t), rho] + sum (L rho L† - {L†L, rho} / 2)`` from time 0.

    Parameters
    ----------
    hamiltonian : as in `schrodinger`, or None
        The coherent part.
    jumps : list of operators
        The jump operators ``L``, each scaled by the square root of its rate.
    state : array-like of shape (2**n,) or (2**n, 2**n)
        A unit vector or a density matrix.
    times, observables, tolerance, threads
        As in `schrodinger`.

    Examples
    --------
    >>> import ketlearn as kl
    >>> lindblad(None, [kl.evolution.sigma_plus(0)], [0, 1], 1.0).states.real.round(4)
    array([[0.6321, 0.    ],
           [0.    , 0.3679]])
    """
    initial_state = _check_state(state, 2, "(2**n,) or (2**n, 2**n)")
    dynamics, time_shape = _make_dynamics(hamiltonian, jumps, times, observables, tolerance, threads)
    return _to_evolution(dynamics.solve_lindblad(initial_state), time_shape, initial_state.shape[:1] * 2)


def trajectories(
    hamiltonian: HamiltonianLike,
    jumps: Iterable[OperatorLike] | OperatorLike,
    state: ArrayLike,
    times: ArrayLike,
    observables: Iterable[OperatorLike] | OperatorLike = (),
    *,
    count: SupportsIndex = 500,
    seed: SupportsIndex | None = None,
    tolerance: float = 1e-8,
    threads: SupportsIndex | None = None,
) -> Trajectories:
    """Sample the Lindblad equation by quantum jumps, which need only state vectors.

    Parameters
    ----------
    hamiltonian, jumps, times, observables, tolerance, threads
        As in `lindblad`.
    state : array-like of shape (2**n,)
        A unit vector.
    count : int, default: 500
        The number of trajectories.
    seed : int, optional
        A seed gives bitwise identical results on any number of threads. The default is a random seed.
    """
    initial_state = _check_state(state, 1, "(2**n,)")
    count = _arguments.check_count("the number of trajectories", count, minimum=1)
    seed = _options.resolve_seed(seed)
    dynamics, time_shape = _make_dynamics(hamiltonian, jumps, times, observables, tolerance, threads)
    result, mean, standard_error, jump_records = dynamics.sample_trajectories(initial_state, count, seed)
    shape = time_shape + mean.shape[-1:]
    samples = _to_evolution(result, (count, *time_shape), initial_state.shape)
    return Trajectories(mean.reshape(shape), standard_error.reshape(shape), samples, jump_records)


def _check_state(state: ArrayLike, max_ndim: int, shapes: str) -> NDArray[np.complex128]:
    array = _arguments.to_complex_array("the state", state)
    if not 1 <= array.ndim <= max_ndim:
        raise ShapeError(f"the state must have shape {shapes}; got {array.shape}")
    return array


def _make_dynamics(
    hamiltonian: HamiltonianLike,
    jumps: Any,
    times: ArrayLike,
    observables: Any,
    tolerance: float,
    threads: SupportsIndex | None,
) -> tuple[_core.Dynamics, tuple[int, ...]]:
    """Return the native problem, and the shape of ``times``."""
    time_array = _arguments.to_real_array("the times", times)
    if time_array.ndim > 1:
        raise ShapeError(f"the times must be a number or have shape (times,); got {time_array.shape}")
    max_threads = _options.check_threads(threads)
    options = time_array.ravel().tolist(), to_native_operators(observables), tolerance, max_threads
    return _core.Dynamics(to_native_hamiltonian(hamiltonian), to_native_operators(jumps), options), np.shape(
        times
    )


def _to_evolution(
    result: tuple[NDArray[Any], NDArray[Any], float],
    leading_shape: tuple[int, ...],
    state_shape: tuple[int, ...],
) -> Evolution:
    values, states, error = result
    observable_count = values.shape[-1]
    return Evolution(
        values.reshape((*leading_shape, observable_count)),
        None if observable_count else states.reshape(leading_shape + state_shape),
        error,
    )
