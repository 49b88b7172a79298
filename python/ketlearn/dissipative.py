"""Dissipative quantum computation (Verstraete, Wolf and Cirac 2009)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ketlearn import _arguments, _core, _options
from ketlearn.circuit import Circuit
from ketlearn.primitives._result import to_native_circuit

__all__ = ["Computation", "compute"]


@dataclass(frozen=True, eq=False)
class Computation:
    """The state of the data register, and of a clock register that counts the applied gates.

    Attributes
    ----------
    probabilities : array of shape (gates + 1, 2**n_qubits)
        The probability of each clock value and basis state.
    state : array or None
        The density matrix, whose first qubits are the clock, if the equation was solved.
    relaxation_time : float
        The time constant with which one incorrect bit of the initial state decays.
    """

    probabilities: NDArray[np.float64]
    state: NDArray[np.complex128] | None
    relaxation_time: float

    @property
    def success_probability(self) -> float:
        """The probability that the clock is at the last gate."""
        return float(self.probabilities[-1].sum())

    @property
    def output(self) -> NDArray[np.float64]:
        """The distribution of the data conditioned on success. In the steady state it is the circuit's."""
        return np.asarray(self.probabilities[-1] / self.success_probability)


def compute(circuit: Circuit, *, time: float | None = None, start: int = 0) -> Computation:
    """Run a circuit by jump operators that step a clock in both directions, and reset the data at clock 0.

    Parameters
    ----------
    circuit : Circuit
        The circuit to run, which must contain only gates.
    time : float, optional
        Solve the Lindblad equation up to this time, for up to 10 qubits with those of the clock. The default
        is the steady state, from its closed form.
    start : int, default=0
        The initial basis state of the data. The steady state does not depend on it.
    """
    end_time = None if time is None else _options.check_positive("time", time)
    return Computation(
        *_core.learn.run_dissipative_computation(
            to_native_circuit("the circuit", circuit), _arguments.check_count("start", start), end_time
        )
    )
