"""Conversion to Qiskit's circuits."""

import json
import operator
from collections.abc import Callable, Sequence
from functools import cache, reduce
from itertools import groupby
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.classical import expr
from qiskit.circuit.library import XGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Kraus

from ketlearn.circuit import Circuit

_STANDARD_GATES = get_standard_gate_name_mapping()

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
}

# The functions that are not methods of Qiskit's expressions.
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "sqrt": lambda x: x**0.5,
    "tanh": lambda x: 1 - 2 / ((2 * x).exp() + 1),
}

# Aer 0.18.4 silently ignores the values that a job gives for the parameters of these gates, but not of `cu`.
_CU_ANGLES: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    "cp": lambda angle: (0, 0, angle, 0),
    "crx": lambda angle: (angle, -np.pi / 2, np.pi / 2, 0),
    "cry": lambda angle: (angle, 0, 0, 0),
    "crz": lambda angle: (0, 0, angle, -angle / 2),
}


def to_qiskit(circuit: Circuit) -> Any:
    """Return the circuit as a ``QuantumCircuit``, with the same indices for qubits and classical bits.

    Qiskit writes qubit 0 rightmost, so its states and count keys are those of ketlearn reversed. The inputs
    become the ``ParameterVector`` ``x``, and the weights, with all groups concatenated, the vector ``w``.
    Channels become Kraus instructions, which Aer runs. Gates that Qiskit lacks are decomposed.

    Examples
    --------
    >>> import ketlearn as kl
    >>> c = kl.Circuit(1)
    >>> to_qiskit(c.ry(c.inputs(1)[0] + c.weights(1)[0], 0)).num_parameters
    2
    """
    return export_circuit(circuit, use_cu=False)


def export_circuit(circuit: Circuit, use_cu: bool) -> Any:
    """Return the circuit of `to_qiskit`. With ``use_cu``, each controlled rotation is a ``cu`` gate."""
    inputs, weights = circuit._native.get_symbols()
    symbols = {"input": ParameterVector("x", len(inputs)), "weight": ParameterVector("w", len(weights))}
    result = QuantumCircuit(circuit.n_qubits, *([circuit.n_bits] if circuit.n_bits else []))
    instructions = json.loads(circuit._native.to_portable().to_json())["instructions"]
    # Successive gates with the same condition share one `if_test`.
    for condition, group in groupby(
        instructions, lambda instruction: instruction.get("conditional", [None])[0]
    ):
        if condition is None:
            for instruction in group:
                _append_instruction(result, instruction, symbols, use_cu)
        # The global phase of one branch cannot be observed.
        elif gates := [
            gate for _, gate in (instruction["conditional"] for instruction in group) if gate["qubits"]
        ]:
            with result.if_test(_convert_condition(condition, result.clbits)):
                for gate in gates:
                    _append_gate(result, gate, symbols, use_cu)
    return result


def _convert_condition(condition: list[tuple[int, bool]], clbits: Sequence[Any]) -> Any:
    """Return a single condition on all bits, since IBM's devices reject nested ``if_test`` blocks."""
    if len(condition) == 1:
        ((bit, value),) = condition
        return clbits[bit], value
    literals = [expr.lift(clbits[bit]) if value else expr.logic_not(clbits[bit]) for bit, value in condition]
    return reduce(expr.logic_and, literals)


def _append_instruction(
    result: Any, instruction: dict[str, Any], symbols: dict[str, Any], use_cu: bool
) -> None:
    match instruction:
        case {"gate": gate}:
            _append_gate(result, gate, symbols, use_cu)
        case {"measure": {"qubit": qubit, "bit": bit}}:
            result.measure(qubit, bit)
        case {"reset": qubit}:
            result.reset(qubit)
        case {"channel": [channel, qubits]}:
            operators = [np.array(k["data"]).view(complex).reshape(k["dim"]) for k in channel["operators"]]
            result.append(Kraus(operators).to_instruction(), qubits[::-1])


def _append_gate(result: Any, gate: dict[str, Any], symbols: dict[str, Any], use_cu: bool) -> None:
    name, qubits, controls = gate["gate"]["standard"], gate["qubits"], gate["controls"]
    angles = [_convert_expression(nodes, symbols) for nodes in gate["angles"]]
    if controls:
        state = sum(control["value"] << index for index, control in enumerate(controls))
        controlled_x = XGate().control(len(controls), ctrl_state=state, annotated=False)
        result.append(controlled_x, [control["qubit"] for control in controls] + qubits)
    elif use_cu and name in _CU_ANGLES:
        result.cu(*_CU_ANGLES[name](angles[0]), *qubits)
    elif name == "gphase":
        result.global_phase += angles[0]
    elif name == "rot":
        for append_rotation, angle in zip((result.rz, result.ry, result.rz), angles, strict=True):
            append_rotation(angle, qubits[0])
    elif name not in _STANDARD_GATES:
        for part in _decompose_gate(name, len(angles), len(qubits)):
            relocated = part | {"qubits": [qubits[index] for index in part["qubits"]]}
            _append_gate(result, relocated, {"weight": angles}, use_cu)
    else:
        # Every simulator supports the newer names.
        name = {"u1": "p", "u3": "u"}.get(name, name)
        result.append(_STANDARD_GATES[name].base_class(*angles), qubits)


@cache
def _decompose_gate(name: str, angle_count: int, qubit_count: int) -> list[dict[str, Any]]:
    """Return the serialized decomposition of a gate that Qiskit lacks. Its weights are the gate's angles."""
    circuit = Circuit(qubit_count)
    # An adjoint is always decomposed, even on one qubit.
    circuit.gate(name, circuit.weights(angle_count), range(qubit_count), adjoint=True)
    decomposition = circuit._native.to_portable().inverse().to_portable()
    return [instruction["gate"] for instruction in json.loads(decomposition.to_json())["instructions"]]


def _convert_expression(nodes: Sequence[dict[str, Any]], symbols: dict[str, Any]) -> Any:
    """Return the number or ``ParameterExpression`` of a serialized expression."""
    values: list[Any] = []
    for node in nodes:
        match next(iter(node.items())):
            case "constant", value:
                values.append(value)
            case "unary", [name, a]:
                values.append(_FUNCTIONS.get(name, operator.methodcaller(name))(values[a]))
            case "binary", [name, a, b]:
                values.append(_OPERATORS[name](values[a], values[b]))
            case kind, index:
                values.append(symbols[kind][index])
    return values[-1]
