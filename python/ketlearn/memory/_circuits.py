"""The associative memories that are implemented as circuits."""

from dataclasses import dataclass
from typing import Literal

from numpy.typing import ArrayLike

from ketlearn import _core, _schema
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit
from ketlearn.memory._base import Memory, compute_hebb_weights, to_single_probe


def circuit(self: Memory, probe: ArrayLike) -> Circuit:
    """Return the circuit of one attempt. Its first qubits are the units, and the spin -1 is the bit 1."""
    return self._make_native().build_circuit(to_single_probe(probe))


def storage_circuit(self: Memory) -> Circuit:
    """Return the circuit that prepares the patterns' uniform superposition. Its last qubit ends in 0."""
    return self._make_native().build_circuit(None)


@dataclass(eq=False, repr=False, kw_only=True)
class CompletionMemory(Memory):
    """Grover's search for a stored pattern that has the probe's known bits (Ventura and Martinez 2000).

    It does not correct errors. An attempt is rejected if its outcome does not match those bits.

    Parameters
    ----------
    iterations : int or "auto", default="auto"
        The number of iterations after the two initial rounds. "auto" stops at the first peak of success.
    max_attempts : int, "auto" or None, default="auto"
        The maximum number of attempts. "auto" is 100 per stored pattern, and None is unlimited.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    """

    iterations: int | Literal["auto"] = "auto"
    max_attempts: int | Literal["auto"] | None = "auto"
    method: Method = "emulate"

    circuit = circuit
    storage_circuit = storage_circuit

    def _make_params(self, reader: ParameterReader) -> _schema.CompletionMemoryParams:
        return {
            "iterations": reader.get_count_or_auto("iterations"),
            "max_attempts": reader.get_limit("max_attempts"),
            "method": reader.get_method(),
        }

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.MemoryAttributes = model.attributes
        self.max_attempts_ = attributes["max_attempts"]


@dataclass(eq=False, repr=False, kw_only=True)
class HammingMemory(Memory):
    """Recall by Hamming distance (Trugenberger 2001, 2002).

    Each of ``b`` rounds accepts a pattern at distance ``d`` with probability ``cos(pi d / 2n)**2``, for ``n``
    known bits. The classical bits of `circuit` are the units, and then each round's control, which must be 0.

    Parameters
    ----------
    b : int or "auto", default="auto"
        The number of rounds. "auto" is the minimum that distinguishes the stored patterns, and is stored in
        ``b_``. If similar patterns make it large, a probe that would be rejected uses fewer rounds.
    max_attempts, method
        As in `CompletionMemory`.

    Examples
    --------
    >>> from ketlearn.memory import HammingMemory
    >>> HammingMemory(b=2).fit([[0, 0, 0, 1], [1, 1, 1, 0]]).probabilities([0, 0, 0, 0]).round(3)
    array([[0.971, 0.029]])
    """

    b: int | Literal["auto"] = "auto"
    max_attempts: int | Literal["auto"] | None = "auto"
    method: Method = "emulate"

    circuit = circuit
    storage_circuit = storage_circuit

    def _make_params(self, reader: ParameterReader) -> _schema.HammingMemoryParams:
        return {
            "b": reader.get_count_or_auto("b"),
            "max_attempts": reader.get_limit("max_attempts"),
            "method": reader.get_method(),
        }

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.MemoryAttributes = model.attributes
        self.b_, self.max_attempts_ = attributes["b"], attributes["max_attempts"]


@dataclass(eq=False, repr=False, kw_only=True)
class AdiabaticMemory(Memory):
    """Adiabatic evolution from a transverse field to Hebbian and probe terms (Neigovzen et al. 2009).

    Parameters
    ----------
    gamma : float, default=0.25
        The strength of the probe's bias field. A large value returns the probe itself.
    time : float or None, default=50.0
        The evolution time. None is the adiabatic limit, which is uniform over all ground states.
    steps : int or "auto", default="auto"
        The number of second-order Trotter steps. "auto" is at least four per unit of time.
    shots : int, default=15
        The number of shots. The output is the most frequent outcome.
    method : {"emulate", "circuit"}, default="emulate"
        Both support up to 20 units.
    """

    gamma: float = 0.25
    time: float | None = 50.0
    steps: int | Literal["auto"] = "auto"
    shots: int = 15
    method: Method = "emulate"

    circuit = circuit
    weights_ = property(compute_hebb_weights)

    def _make_params(self, reader: ParameterReader) -> _schema.AdiabaticMemoryParams:
        return {
            "gamma": reader.get_number("gamma"),
            "time": None if self.time is None else reader.get_number("time"),
            "steps": reader.get_count_or_auto("steps"),
            "shots": reader.get_count("shots"),
            "method": reader.get_method(),
        }
