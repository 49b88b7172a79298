"""Exact measurements of a state that the engine has returned, in the operations of its framework."""

from dataclasses import dataclass
from typing import Any

import pennylane as qml
from pennylane.devices import qubit, qubit_mixed
from pennylane.measurements import ExpectationMP, VarianceMP
from pennylane.ops import SProd, Sum

from ketlearn._tracing import is_traced, require_constant, require_traced_result, to_constant


@dataclass(frozen=True)
class FinalState:
    """A state vector or density matrix, with an axis for each qubit index, after any batch axis."""

    tensor: Any
    qubit_count: int
    is_mixed: bool
    is_batched: bool

    def measure(self, measurement: Any) -> Any:
        """Return the result of a measurement whose wires are qubit indices."""
        kind, observable = type(measurement), measurement.obs
        if kind is ExpectationMP and (is_traced(observable.data) or _has_sparse_term(observable)):
            return self._compute_expectation(observable)
        if kind is VarianceMP and is_traced(observable.data):
            mean, second_moment = self._compute_moments(observable)
            return second_moment - mean**2
        return self._delegate(measurement)

    def _delegate(self, measurement: Any) -> Any:
        """Measure with PennyLane's functions, which diagonalize an observable and so need a constant one."""
        if (observable := measurement.obs) is not None:
            name = f"the observable of {measurement}"
            require_constant(name, observable.data)
            # They accept NumPy arrays together with any framework's, but not the arrays of two frameworks.
            if qml.math.get_interface(*observable.data, 0.0) not in ("numpy", "scipy"):
                data = [to_constant(name, parameter) for parameter in observable.data]
                measurement = type(measurement)(obs=qml.ops.functions.bind_new_parameters(observable, data))
        simulator = qubit_mixed if self.is_mixed else qubit
        result = simulator.measure(measurement, self.tensor, is_state_batched=self.is_batched)
        require_traced_result(type(measurement).__name__, self.tensor, result)
        return result

    def _compute_expectation(self, observable: Any) -> Any:
        if isinstance(observable, Sum):
            return sum(map(self._compute_expectation, observable.operands))
        if isinstance(observable, SProd):
            return qml.math.real(observable.scalar) * self._compute_expectation(observable.base)
        if isinstance(observable, qml.SparseHamiltonian):
            return self._compute_sparse_expectation(observable)
        if is_traced(observable.data):
            return self._compute_moments(observable)[0]
        return self._delegate(ExpectationMP(observable))

    def _compute_moments(self, observable: Any) -> tuple[Any, Any]:
        """Return the expectation values of a traced observable and of its square."""
        math, matrix = qml.math, observable.matrix()
        require_traced_result(f"the matrix of {observable.name}", observable.data, matrix)
        transposed = math.swapaxes(self._delegate(qml.density_matrix(observable.wires)), -1, -2)
        first, second = (
            math.real(math.sum(transposed * power, axis=(-1, -2))) for power in (matrix, matrix @ matrix)
        )
        return first, second

    def _compute_sparse_expectation(self, observable: Any) -> Any:
        math, dimension = qml.math, 2**self.qubit_count
        entries = observable.sparse_matrix(wire_order=range(self.qubit_count)).tocoo()
        rows, columns = entries.row.astype(int), entries.col.astype(int)
        flat_state = math.reshape(self.tensor, (*self.tensor.shape[: self.is_batched], -1))
        if self.is_mixed:
            products = flat_state[..., columns * dimension + rows]
        else:
            products = math.conj(flat_state[..., rows]) * flat_state[..., columns]
        return math.real(math.sum(products * math.convert_like(entries.data, products), axis=-1))


def _has_sparse_term(observable: Any) -> bool:
    if isinstance(observable, Sum):
        return any(map(_has_sparse_term, observable.operands))
    if isinstance(observable, SProd):
        return _has_sparse_term(observable.base)
    return isinstance(observable, qml.SparseHamiltonian)
