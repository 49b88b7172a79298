"""Phase estimation and amplitude estimation."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core
from ketlearn._options import Method, check_positive
from ketlearn.circuit import Circuit, Resources
from ketlearn.errors import InvalidArgumentError, ShapeError
from ketlearn.primitives._result import Result, Seed, make_run_config, to_native_circuit


@dataclass(frozen=True, eq=False)
class PhaseEstimate(Result):
    """The result of `estimate_phase`. The clock register is the first qubits of its circuit.

    Attributes
    ----------
    phase : float
        The most frequent estimate, in turns from 0 to 1.
    outcomes : ndarray of shape (shots,)
        Each measured clock value ``y``, which represents the phase ``y / 2**clock_qubits``.
    clock_qubits : int
        The size of the clock.
    queries : int
        The total number of applications of the unitary.
    """

    phase: float
    outcomes: NDArray[np.int64]
    clock_qubits: int
    queries: int
    _native: _core.primitives.PhaseEstimation = field(repr=False)
    _run: _core.primitives.Run = field(repr=False)

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of each clock value, for up to 24 clock qubits."""
        return self._native.compute_probabilities(self._run)

    def _build_circuit(self) -> Circuit:
        return self._native.build_circuit()


@dataclass(frozen=True, eq=False)
class AmplitudeEstimate(Result):
    """The result of `estimate_amplitude`. Its circuit is one repeat, with the clock first.

    Attributes
    ----------
    estimate : float
        The median estimate of the probability.
    clock_qubits, repeats : int
        The specified or selected values.
    queries : int
        The total number of applications of the preparation or its inverse.
    """

    estimate: float
    clock_qubits: int
    repeats: int
    queries: int
    _native: _core.primitives.AmplitudeEstimation = field(repr=False)
    _run: _core.primitives.Run = field(repr=False)

    @cached_property
    def resources(self) -> Resources:
        """The qubit count, gate counts and depth of one repeat, computed without building the circuit."""
        return Resources(*self._native.count_resources())

    @cached_property
    def grid(self) -> NDArray[np.float64]:
        """The values that an estimate can take, for a clock of up to 24 qubits."""
        return self._native.list_estimates()

    @cached_property
    def probabilities(self) -> NDArray[np.float64]:
        """The probability of each value of `grid`, in one repeat."""
        return self._native.compute_probabilities(self._run)

    def _build_circuit(self) -> Circuit:
        return self._native.build_circuit()


def estimate_phase(
    unitary: Circuit | ArrayLike,
    preparation: Circuit | None = None,
    *,
    clock_qubits: SupportsIndex = 8,
    shots: SupportsIndex = 15,
    method: Method = "emulate",
    seed: Seed = None,
) -> PhaseEstimate:
    """Estimate a phase ``p`` for which a unitary has the eigenvalue ``exp(2 pi i p)``.

    Parameters
    ----------
    unitary : Circuit or matrix
        A circuit is repeated, and a matrix is squared. The emulator diagonalizes either, up to 10 qubits.
    preparation : Circuit, default: the all-zero state
        The state preparation. Each shot samples an eigenvector with probability its squared overlap.
    clock_qubits : int, default=8
        The number of bits of the estimate, up to 48.
    shots : int, default=15
        The number of measurements.

    Examples
    --------
    >>> from ketlearn import Circuit
    >>> estimate_phase(Circuit(1).t(0), Circuit(1).x(0)).phase
    0.125
    """
    if not isinstance(unitary, Circuit):
        matrix = _arguments.to_complex_array("the unitary", unitary)
        if matrix.ndim != 2:
            raise ShapeError(f"the unitary must be a kl.Circuit or a matrix; got shape {matrix.shape}")
        qubit_count = max(len(matrix) - 1, 1).bit_length()
        unitary = Circuit(qubit_count).unitary(matrix, range(qubit_count))
    state = to_native_circuit(
        "the preparation", Circuit(unitary.n_qubits) if preparation is None else preparation
    )
    clock, run_config = (
        _arguments.check_count("clock_qubits", clock_qubits, minimum=1),
        make_run_config(method, seed),
    )
    estimation = _core.primitives.PhaseEstimation(unitary._native, state, clock)
    outcomes, queries = estimation.measure(_arguments.check_count("shots", shots, minimum=1), run_config)
    values, counts = np.unique(outcomes, return_counts=True)
    phase = int(values[counts.argmax()]) / 2**clock
    return PhaseEstimate(
        phase, outcomes.astype(np.int64), clock, queries * len(outcomes), estimation, run_config
    )


def estimate_amplitude(
    preparation: Circuit,
    flag: SupportsIndex,
    *,
    error: float = 0.01,
    failure_probability: float = 0.01,
    clock_qubits: SupportsIndex | None = None,
    repeats: SupportsIndex | None = None,
    method: Method = "emulate",
    seed: Seed = None,
) -> AmplitudeEstimate:
    """Estimate the probability that a qubit is 1 at the end of a circuit.

    Parameters
    ----------
    preparation : Circuit
        A circuit without symbols, noise or measurements.
    flag : int
        The qubit whose probability is estimated.
    error, failure_probability : float, default=0.01
        The estimation error exceeds ``error`` with probability at most ``failure_probability``.
    clock_qubits : int, optional
        The number of clock qubits, up to 48. It overrides ``error`` and ``failure_probability``.
    repeats : int, default=1
        With ``clock_qubits``, the odd number of estimates whose median is taken.

    Examples
    --------
    >>> from ketlearn import Circuit
    >>> round(estimate_amplitude(Circuit(2).h(0).ch(0, 1), 1, error=1e-6, seed=0).estimate, 5)
    0.25
    """
    circuit, run_config = to_native_circuit("the preparation", preparation), make_run_config(method, seed)
    if clock_qubits is not None:
        clock = _arguments.check_count("clock_qubits", clock_qubits, minimum=1)
        repeat_count = 1 if repeats is None else _arguments.check_count("repeats", repeats, minimum=1)
    elif repeats is None:
        clock, repeat_count = _core.primitives.AmplitudeEstimation.select_config(
            check_positive("error", error), check_positive("failure_probability", failure_probability)
        )
    else:
        raise InvalidArgumentError(f"repeats must be None unless clock_qubits is given; got {repeats!r}")
    estimation = _core.primitives.AmplitudeEstimation(
        circuit, _arguments.check_qubit("the flag", flag), clock, repeat_count
    )
    estimate, queries = estimation.measure(run_config)
    return AmplitudeEstimate(estimate, clock, repeat_count, queries, estimation, run_config)
