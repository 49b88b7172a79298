"""The neuron models that require no training."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn._options import Method
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError, ShapeError


class Firing(NamedTuple):
    """The amplitude that encodes a neuron's weighted sum, and whether the neuron fires.

    Attributes
    ----------
    amplitude
        The weighted sum, as the amplitude that the gate tests.
    fires
        Whether it exceeds the threshold.
    """

    amplitude: float
    fires: bool


class Received(NamedTuple):
    """The result of `EntangledNetwork.send`.

    Attributes
    ----------
    outcomes, acceptance
        The probabilities of a sender's four outcomes, and the postselection probability.
    state, fidelity
        The last receiver's state, and its fidelity with the input state.
    """

    outcomes: NDArray[np.float64]
    acceptance: float
    state: NDArray[np.complex128]
    fidelity: float


@dataclass(frozen=True)
class DissipativeGate:
    """Sets an amplitude to ``constant`` if it exceeds ``threshold``, and otherwise 0 (Gupta and Zia 2001).

    It is nonlinear, and therefore not physical. It tests the real part if ``signed``, and else the modulus.
    """

    threshold: float
    constant: float = 1.0
    signed: bool = True

    def apply(self, state: ArrayLike, n_qubits: int) -> NDArray[np.complex128]:
        """Apply the gate where the first ``n_qubits`` are all 0, and normalize the state if it is nonzero."""
        vector = _check_vector("the state", _arguments.to_complex_array("the state", state))
        return _core.learn.Neurons.apply_gate(
            self._make_params(), vector, _arguments.check_count("n_qubits", n_qubits)
        )

    def neuron(self, values: ArrayLike, *, method: Method = "emulate") -> Firing:
        """Load weighted inputs as amplitudes, sum them by Hadamard gates, and test the sum."""
        return Firing(
            *_core.learn.Neurons.run_neuron(
                self._make_params(), _to_real_vector("the values", values), _options.check_method(method)
            )
        )

    def circuit(self, values: ArrayLike) -> Circuit:
        """Return the neuron's unitary part."""
        return _as_circuit(
            _core.learn.Neurons.run_neuron(self._make_params(), _to_real_vector("the values", values), None)
        )

    def _make_params(self) -> dict[str, Any]:
        numbers = {
            name: _options.check_finite(name, getattr(self, name)) for name in ("threshold", "constant")
        }
        return numbers | {"signed": bool(self.signed)}


@dataclass(frozen=True)
class EntangledNetwork:
    """A chain of ``n_units`` teleportations (Weigang 2000).

    Unless ``corrected``, the receivers apply no Pauli correction. ``keep``, from 0 to 3, postselects every
    unit on that outcome, which models the paper's learning by amplification.
    """

    n_units: int = 1
    corrected: bool = True
    keep: int | None = None

    def send(self, state: ArrayLike, *, method: Method = "emulate") -> Received:
        """Teleport a normalized one-qubit state through the chain."""
        return Received(*self._teleport(state, _options.check_method(method)))

    def circuit(self, state: ArrayLike) -> Circuit:
        """Return the circuit, with deferred measurements. The last qubit is the receiver."""
        return _as_circuit(self._teleport(state, None))

    def _teleport(self, state: ArrayLike, method: str | None) -> Any:
        vector = _arguments.to_complex_array("the state", state)
        if vector.shape != (2,):
            raise ShapeError(f"the state must have shape (2,); got {vector.shape}")
        keep = None if self.keep is None else _arguments.check_count("keep", self.keep)
        settings = {
            "n_units": _arguments.check_count("n_units", self.n_units),
            "corrected": bool(self.corrected),
            "keep": keep,
        }
        return _core.learn.Neurons.teleport(settings, vector, method)


@dataclass(frozen=True)
class RAMNetwork:
    """A tree of weightless nodes, each of which outputs the selector qubit at its address (da Silva et al.).

    A node reads up to ``fan_in`` wires. A circuit's qubits are the selectors, the inputs and the outputs.

    Parameters
    ----------
    n_inputs : int
        The number of input bits.
    """

    n_inputs: int
    fan_in: int = 2

    @property
    def n_selectors(self) -> int:
        """The total number of selector qubits."""
        return _core.learn.Neurons.count_selectors(self._get_shape())

    def output(self, inputs: ArrayLike, selectors: ArrayLike, *, method: Method = "emulate") -> float:
        """Return the probability that the output is 1, from that probability for each input and selector."""
        probabilities = (
            _to_real_vector("the inputs", inputs).tolist(),
            _to_real_vector("the selectors", selectors).tolist(),
        )
        return float(
            _core.learn.Neurons.run_ram_network(
                self._get_shape(), *probabilities, _options.check_method(method)
            )
        )

    def circuit(self, selectors: ArrayLike) -> Circuit:
        """Return the circuit, whose inputs are those probabilities and whose last qubit is the output."""
        return _as_circuit(
            _core.learn.Neurons.run_ram_network(
                self._get_shape(), [], _to_real_vector("the selectors", selectors).tolist(), None
            )
        )

    def search(
        self, X: ArrayLike, y: ArrayLike, iterations: int, *, max_errors: int = 0, method: Method = "emulate"
    ) -> NDArray[np.float64]:
        """Return the distribution of the selectors after Grover's search for a fit to ``X`` and ``y``."""
        return np.asarray(self._search(X, y, iterations, max_errors, _options.check_method(method)))

    def search_circuit(self, X: ArrayLike, y: ArrayLike, iterations: int, *, max_errors: int = 0) -> Circuit:
        """Return the circuit of `search`. Its last qubits count the errors."""
        return _as_circuit(self._search(X, y, iterations, max_errors, None))

    def _search(
        self, X: ArrayLike, y: ArrayLike, iteration_count: int, max_errors: int, method: str | None
    ) -> Any:
        bits, targets = _arguments.to_real_array("X", X), _to_real_vector("y", y)
        _options.check_range("the number of inputs of a search", self.n_inputs, 1, 20)
        if bits.shape != (len(targets), self.n_inputs):
            raise ShapeError(f"X must have shape ({len(targets)}, {self.n_inputs}); got {bits.shape}")
        if (invalid := np.setdiff1d(np.append(bits, targets), [0, 1])).size:
            raise InvalidArgumentError(f"X and y must contain only 0 and 1; got {invalid[0]}")
        addresses = (bits @ 2 ** np.arange(self.n_inputs)[::-1]).astype(int).tolist()
        rows = list(zip(addresses, (targets == 1).tolist(), strict=True))
        counts = (
            _arguments.check_count("max_errors", max_errors),
            _arguments.check_count("iterations", iteration_count),
        )
        return _core.learn.Neurons.search_selectors(self._get_shape(), (rows, *counts), method)

    def _get_shape(self) -> tuple[int, int]:
        return _arguments.check_count("n_inputs", self.n_inputs), _arguments.check_count(
            "fan_in", self.fan_in
        )


class MeasuredWalk:
    """Applies a circuit or a matrix on up to 10 qubits, measures, and repeats (Zak and Williams 1998).

    It is a Markov chain without attractors. A pattern is the index of its basis state.

    Parameters
    ----------
    unitary : Circuit or matrix
        One step.
    method : {"emulate", "circuit"}
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Attributes
    ----------
    transitions : array
        The transition probabilities, from the row's pattern to the column's.
    """

    def __init__(self, unitary: Circuit | ArrayLike, *, method: Method = "emulate") -> None:
        if not isinstance(unitary, Circuit):
            matrix = np.atleast_1d(_arguments.to_complex_array("the unitary", unitary))
            qubits = max(len(matrix).bit_length() - 1, 1)
            unitary = Circuit(qubits).unitary(matrix, range(qubits))
        self.__setstate__((unitary.copy(), _options.check_method(method)))

    def __getstate__(self) -> tuple[Circuit, str]:
        return self._arguments

    def __setstate__(self, state: tuple[Circuit, str]) -> None:
        # Pickles from earlier releases have the method in double quotes.
        self._arguments = unitary, method = state[0], state[1].strip('"')
        self._native = _core.learn.MeasuredWalk(unitary._native, method)
        self.transitions = self._native.copy_transitions()

    def probabilities(self, steps: int, *, start: int = 0) -> NDArray[np.float64]:
        """Return the distribution of the pattern after 0 to ``steps`` steps."""
        return self._native.compute_probabilities(
            _arguments.check_count("start", start), _arguments.check_count("steps", steps)
        )

    def sample(self, steps: int, *, start: int = 0, seed: int | None = None) -> NDArray[np.int64]:
        """Return ``start``, followed by the measured pattern after each step."""
        counts = _arguments.check_count("start", start), _arguments.check_count("steps", steps)
        return self._native.sample(*counts, _options.resolve_seed(seed)).astype(np.int64)

    def circuit(self, steps: int, *, start: int = 0) -> Circuit:
        """Return the circuit for ``steps`` steps. Its classical bits contain the last pattern."""
        return self._native.build_circuit(
            _arguments.check_count("start", start), _arguments.check_count("steps", steps)
        )


def _as_circuit(circuit: Circuit) -> Circuit:
    """Narrow the type of a native function's result for ``method=None``."""
    return circuit


def _check_vector(arg_name: str, array: NDArray[Any]) -> NDArray[Any]:
    if array.ndim != 1:
        raise ShapeError(f"{arg_name} must be a vector; got shape {array.shape}")
    return array


def _to_real_vector(arg_name: str, values: ArrayLike) -> NDArray[np.float64]:
    return _check_vector(arg_name, _arguments.to_real_array(arg_name, values))
