"""Appending PennyLane's operations to a circuit."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import autoray
import pennylane as qml
from pennylane.exceptions import DeviceError
from pennylane.ops import Adjoint, Conditional, Controlled, MidMeasure

from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.expression import Expression
from ketlearn.pennylane._lowering import lower_operation
from ketlearn.pennylane._operations import (
    ARGUMENT_NDIMS,
    CHANNELS,
    GATES,
    IDENTITIES,
    MAX_LINEAR_QUBITS,
    LinearOperator,
    Superoperator,
    get_constant_matrices,
    is_direct,
)

# PennyLane's array functions then take a symbol as they would a NumPy scalar.
autoray.register_backend(Expression, "numpy")


class Builder:
    """Appends operations to a circuit, in which each wire has a qubit index."""

    def __init__(self, circuit: Circuit, wire_map: Mapping[Hashable, int]) -> None:
        self.circuit, self.wire_map = circuit, wire_map
        self.is_noisy = False
        self._bits: dict[str, int] = {}

    def append(self, op: Any, data: Sequence[Any], **modifiers: Any) -> None:
        """Append an operation, with ``data``, which may hold symbols, instead of its own arguments."""
        circuit, kind, qubits = self.circuit, type(op), [self.wire_map[wire] for wire in op.wires]
        if kind in GATES:
            circuit.gate(GATES[kind], data, qubits, **modifiers)
        elif isinstance(op, MidMeasure | Conditional):
            self._append_dynamic(op, qubits)
        elif not is_direct(op) or isinstance(op, qml.Projector):
            parts = lower_operation(op)
            if any(part is op for part in parts):
                raise DeviceError(
                    f"Operator {op} is not supported by ketlearn here, and has no decomposition."
                )
            self._append_all(parts, modifiers)
        elif isinstance(op, Controlled):
            controls = [*modifiers.get("controls", ()), *(self.wire_map[wire] for wire in op.control_wires)]
            values = [*modifiers.get("control_values", ()), *map(int, op.control_values)]
            self.append(op.base, data, **modifiers | {"controls": controls, "control_values": values})
        elif isinstance(op, Adjoint):
            self.append(op.base, data, **modifiers | {"adjoint": not modifiers.get("adjoint")})
        elif kind is qml.GlobalPhase:
            circuit.gate("gphase", [-1 * data[0]], [], **modifiers)
        elif kind in (qml.PauliRot, qml.MultiRZ):
            word = op.hyperparameters.get("pauli_word", "Z" * len(qubits))
            circuit.pauli_rotation(data[0], word, qubits, **modifiers)
        elif kind is qml.SpecialUnitary:
            circuit.trainable_unitary(data[0], qubits, **modifiers)
        elif kind is LinearOperator:
            circuit.linear_operator(data[0], data[1], qubits, **modifiers)
        elif kind is qml.QubitUnitary:
            self._append_matrix(get_constant_matrices(op)[0], qubits, modifiers)
        elif isinstance(op, (Superoperator, *CHANNELS)):
            self._append_channel(op, data, qubits, modifiers)
        elif kind in ARGUMENT_NDIMS:
            self._append_all(op.compute_decomposition(*data, wires=op.wires, **op.hyperparameters), modifiers)
        else:
            assert kind in IDENTITIES

    def _append_all(self, operations: Sequence[Any], modifiers: Mapping[str, Any]) -> None:
        for op in reversed(operations) if modifiers.get("adjoint") else operations:
            self.append(op, op.data, **modifiers)

    def _append_matrix(self, matrix: Any, qubits: list[int], modifiers: Mapping[str, Any]) -> None:
        try:
            self.circuit.unitary(matrix, qubits, **modifiers)
        except InvalidArgumentError:
            # PennyLane's devices apply any matrix, as in imaginary-time evolution.
            if len(qubits) > MAX_LINEAR_QUBITS:
                raise
            self.circuit.linear_operator(matrix.real, matrix.imag, qubits, **modifiers)

    def _append_channel(
        self, op: Any, data: Sequence[Any], qubits: list[int], modifiers: Mapping[str, Any]
    ) -> None:
        if modifiers:
            raise DeviceError(
                f"a channel cannot be controlled, inverted or conditioned; got {op} with {modifiers}"
            )
        if isinstance(op, Superoperator):
            self.circuit.superoperator(data[0], data[1], qubits)
        else:
            self.circuit.kraus(get_constant_matrices(op), qubits, name=op.name)
        self.is_noisy = True

    def _append_dynamic(self, op: Any, qubits: list[int]) -> None:
        if isinstance(op, Conditional):
            bits = [self._bits[measurement.meas_uid] for measurement in op.meas_val.measurements]
            for values, is_true in op.meas_val.items():
                if is_true:
                    self.append(op.base, op.base.data, condition=dict(zip(bits, values, strict=True)))
        elif op.postselect is not None:
            raise DeviceError(
                "Postselection is supported by the device ketlearn.qubit, and not in a Circuit."
            )
        else:
            self._bits[op.meas_uid] = bit = len(self._bits)
            self.circuit.measure(qubits, bit)
            if op.reset:
                self.circuit.x(qubits[0], condition=bit)
