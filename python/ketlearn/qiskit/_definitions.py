"""The circuit that replaces a Qiskit operation: its definition, unless that is missing or inexact."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import ControlledGate, Gate, Instruction, library
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, Operator, Statevector
from qiskit.synthesis import synth_permutation_basic

from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.qiskit._evolution import MAX_MATRIX_QUBITS
from ketlearn.qiskit._export import to_qiskit
from ketlearn.qiskit._parameters import has_free_parameters

# The largest error in an amplitude or a matrix element for which a definition counts as exact.
_TOLERANCE = 1e-9


def is_builtin(operation: Any) -> bool:
    """Return whether an operation's name has Qiskit's meaning. A custom gate may have a standard name."""
    module = getattr(operation, "base_class", type(operation)).__module__
    return module.startswith("qiskit.") and type(operation) not in (Gate, Instruction, ControlledGate)


def get_exact_definition(operation: Any) -> Any:
    """Return a ``QuantumCircuit`` that equals ``operation``, including its global phase."""
    match operation:
        case library.PermutationGate():
            return synth_permutation_basic(operation.pattern)
        case Clifford():
            return operation.to_circuit()
        case library.StatePreparation() if _has_amplitudes(operation):
            return _define_state_preparation(operation)
    if (matrix := _get_custom_matrix(operation)) is None:
        return _get_definition(operation)
    with suppress(InvalidArgumentError, QiskitError):
        definition = _get_definition(operation)
        if np.allclose(Operator(definition).data, matrix, rtol=0, atol=_TOLERANCE):
            return definition
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(library.UnitaryGate(matrix, check_input=False), circuit.qubits)
    return circuit


def define_initial_state(operation: Any) -> Any:
    """Return a ``QuantumCircuit`` that takes all zeros to the state of an initializing instruction."""
    if isinstance(operation, library.Initialize) and not _has_amplitudes(operation):
        return _get_definition(operation).data[-1].operation.definition
    return _prepare_amplitudes([complex(value) for value in operation.params])


def _get_definition(operation: Any) -> Any:
    try:
        definition = getattr(operation, "definition", None)
    except (QiskitError, TypeError, ValueError) as error:
        hint = "; assign its parameters first" if has_free_parameters(operation.params) else ""
        raise InvalidArgumentError(
            f"Qiskit could not build the definition of {operation.name!r} ({error}){hint}"
        ) from error
    if definition is None:
        raise InvalidArgumentError(
            "a Qiskit circuit must consist of gates that have a definition or a matrix, measurements, "
            f"resets, for_loop and if_test; got {operation.name!r}"
        )
    return definition


def _get_custom_matrix(operation: Any) -> Any:
    """Return the matrix that a custom gate declares, if any. ``Operator`` prefers it to the definition."""
    if is_builtin(operation) or not isinstance(operation, Gate) or has_free_parameters(operation.params):
        return None
    with suppress(QiskitError):
        return operation.to_matrix() if operation.num_qubits <= MAX_MATRIX_QUBITS else None
    return None


def _has_amplitudes(operation: Any) -> bool:
    """Return whether a state is specified by its amplitudes, and not by a label or an integer."""
    return bool(len(operation.params) == 2**operation.num_qubits)


def _define_state_preparation(gate: Any) -> Any:
    """Return Qiskit's definition, unless its synthesis fails, as it can for amplitudes close to zero."""
    is_inverse = gate.name.endswith("_dg")
    with suppress(InvalidArgumentError):
        definition = _get_definition(gate)
        state = Statevector(definition.inverse() if is_inverse else definition)
        if np.allclose(state.data, gate.params, rtol=0, atol=_TOLERANCE):
            return definition
    circuit = _prepare_amplitudes(gate.params)
    return circuit.inverse() if is_inverse else circuit


def _prepare_amplitudes(amplitudes: ArrayLike) -> Any:
    values = np.asarray(amplitudes)
    qubit_count, is_complex = len(values).bit_length() - 1, values.imag.any()
    encoding = Circuit(qubit_count).encode_amplitudes(
        abs(values) if is_complex else values.real, range(qubit_count)[::-1]
    )
    circuit = to_qiskit(encoding)
    if is_complex:
        circuit.append(library.DiagonalGate(np.exp(1j * np.angle(values))), circuit.qubits)
    return circuit
