"""A trained circuit as a backbone."""

from dataclasses import dataclass
from typing import Any, Self

from ketlearn import _arguments, _core, readout
from ketlearn._load import to_estimator
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.states import States
from ketlearn.variational._base import VariationalModel


def is_quantum(backbone: Any) -> bool:
    """Return whether ``backbone`` is a circuit or a variational model."""
    return isinstance(backbone, Circuit | VariationalModel)


@dataclass(frozen=True)
class CircuitBackbone:
    """The first layers of a circuit, and the optional model that encodes raw rows as its inputs."""

    circuit: Circuit
    model: VariationalModel | None

    @classmethod
    def from_source(cls, backbone: Circuit | VariationalModel, cut: int | None) -> Self:
        """Copy the first ``cut`` layers of a circuit or of a fitted model."""
        circuit = backbone if isinstance(backbone, Circuit) else backbone.circuit_
        if circuit.weight_shapes:
            raise InvalidArgumentError(
                "a circuit that is a backbone must have its weights bound; "
                f"got the weight groups {circuit.weight_shapes}"
            )
        if not isinstance(backbone, Circuit) and backbone.architecture == "linear":
            raise InvalidArgumentError(
                "a model that is a backbone must have a circuit; got architecture='linear'"
            )
        count = None if cut is None else max(min(_arguments.check_integer("cut", cut), 2**31), -(2**31))
        return cls(
            _core.learn.Transfer.truncate_circuit(circuit._native, count),
            None if isinstance(backbone, Circuit) else to_estimator(backbone._model),
        )

    @classmethod
    def restore(cls, settings: dict[str, Any], parts: dict[str, bytes]) -> tuple[Self, dict[str, Any]]:
        """Invert `serialize`, and also return the estimator parameters that would recreate the backbone."""
        model = to_estimator(_core.Model(parts["backbone"])) if "backbone" in parts else None
        backbone = cls(Circuit._wrap(_core.Circuit.from_struct(settings["circuit"])), model)
        return backbone, {"backbone": backbone.circuit} if model is None else {
            "backbone": model,
            "cut": settings["cut"],
        }

    def serialize(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings and the binary parts for a model file."""
        parts = {} if self.model is None else {"backbone": self.model._model.__getnewargs__()[0]}
        cut = _core.learn.Transfer.count_layers(self.circuit._native)
        return {"circuit": self.circuit._native.to_struct(), "cut": cut}, parts

    def add_resources(
        self, head_cost: dict[str, Any], row_count: int | None, *, states: bool
    ) -> dict[str, int | None]:
        """Add the backbone's cost for ``row_count`` rows. ``states`` is as in `compute_features`."""
        size = vars(self.circuit.resources())
        if not states:
            # Each row is measured in the X, Y and Z bases.
            run_count = None if row_count is None else 3 * row_count
            return {**head_cost, **size, "circuit_runs": run_count, "shots": None}
        qubit_count = max(size["qubits"], head_cost["qubits"])
        return (
            head_cost | {key: head_cost[key] + count for key, count in size.items()} | {"qubits": qubit_count}
        )

    def compute_features(self, X: Any, *, states: bool, progress: bool | None) -> Any:
        """Return the state of each row, or the expectation values of X, Y and Z on each qubit."""
        if self.model is not None:
            inputs = self.model.encode(X)
            X = (
                States(X.vectors, inputs if self.circuit.n_inputs else None)
                if isinstance(X, States)
                else inputs
            )
        if states:
            return States(self.circuit.compile(readout.State())(X))
        paulis = [
            pauli(qubit)
            for qubit in range(self.circuit.n_qubits)
            for pauli in (readout.X, readout.Y, readout.Z)
        ]
        return self.circuit.compile(paulis)(X)
