"""The base class of the primitives' results, and their shared argument conversions."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import SupportsIndex, TypeAlias

from ketlearn import _core, _options
from ketlearn._options import Method
from ketlearn.circuit import Circuit, Resources

Seed: TypeAlias = SupportsIndex | None


class Result(ABC):
    """The result of a primitive. Its circuit may be large, so it is built lazily."""

    @cached_property
    def circuit(self) -> Circuit:
        """The circuit that ``method="circuit"`` runs."""
        return self._build_circuit()

    @cached_property
    def resources(self) -> Resources:
        """The qubits, gates and depth of one run of `circuit`."""
        return self.circuit.resources()

    @abstractmethod
    def _build_circuit(self) -> Circuit: ...


def make_run_config(method: Method, seed: Seed) -> _core.primitives.Run:
    """Convert ``method`` and ``seed`` to a native run configuration."""
    return _core.primitives.Run(_options.check_method(method) == "circuit", _options.resolve_seed(seed))


def to_native_circuit(arg_name: str, circuit: Circuit) -> _core.Circuit:
    """Validate a circuit, and return its native circuit."""
    if not isinstance(circuit, Circuit):
        raise TypeError(f"{arg_name} must be a kl.Circuit; got {circuit!r}")
    return circuit._native
