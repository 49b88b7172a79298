"""Conversion from Qiskit's circuits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from qiskit import circuit as qiskit
from qiskit.circuit import library
from qiskit.quantum_info import Operator

from ketlearn import _core
from ketlearn._circuit.builder import Modifiers
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.expression import Expression
from ketlearn.qiskit import _evolution
from ketlearn.qiskit._conditions import Conjunction, expand_condition, intersect
from ketlearn.qiskit._definitions import define_initial_state, get_exact_definition, is_builtin
from ketlearn.qiskit._parameters import convert_angle, declare_symbols, has_free_parameters
from ketlearn.readout import State
from ketlearn.states import States

_GATE_NAMES = {row[0] for row in _core.Gate.list_standard()}

# Higher powers of a gate without parameters are computed as one matrix.
_MAX_REPETITIONS = 1024


def from_qiskit(
    circuit: Any, inputs: Iterable[Any] | None = None, weights: Iterable[Any] | None = None
) -> Circuit:
    """Return a ``QuantumCircuit`` as a `Circuit`, with the same indices for qubits and classical bits.

    Parameters stay symbols. Every gate is converted exactly, including its global phase, or raises
    `InvalidArgumentError`. In particular, a ``PauliEvolutionGate`` is not replaced by its product formula.

    Parameters
    ----------
    circuit : QuantumCircuit
        It may contain measurements, resets, ``for_loop``, and gates under ``if_test``.
    inputs : sequence of Parameter, optional
        The parameters that become the input columns. The default is the ``ParameterVector`` named ``x``, as
        in Qiskit's feature maps.
    weights : sequence of Parameter, optional
        The parameters that become the one group of weights. The default is the remaining parameters in
        Qiskit's order or, if they all belong to one vector, that entire vector.

    Examples
    --------
    >>> from qiskit.circuit.library import real_amplitudes, zz_feature_map
    >>> model = from_qiskit(zz_feature_map(2).compose(real_amplitudes(2, reps=1)))
    >>> model.n_inputs, model.weight_shapes
    (2, {'weights': (4,)})
    """
    if not isinstance(circuit, qiskit.QuantumCircuit):
        raise TypeError(f"circuit must be a QuantumCircuit; got {circuit!r}")
    result = Circuit(circuit.num_qubits)
    converter = _Converter(result, declare_symbols(result, circuit, inputs, weights))
    converter.append_circuit(circuit, range(circuit.num_qubits), range(circuit.num_clbits))
    return result


@dataclass(frozen=True)
class _Converter:
    """Appends Qiskit's operations to ``result``, under ``controls``, ``condition`` and ``adjoint``."""

    result: Circuit
    symbols: Mapping[str, Expression]
    controls: Mapping[int, int] = field(default_factory=dict)
    condition: Conjunction = field(default_factory=dict)
    adjoint: bool = False

    def append_circuit(self, circuit: Any, qubits: Sequence[int], bits: Sequence[int]) -> None:
        indices = dict(zip([*circuit.qubits, *circuit.clbits], [*qubits, *bits], strict=True))
        if isinstance(circuit.global_phase, qiskit.ParameterExpression) or circuit.global_phase:
            self.append_gate("gphase", [circuit.global_phase], [])
        for instruction in reversed(circuit.data) if self.adjoint else circuit.data:
            operation = instruction.operation
            operands = [indices[q] for q in instruction.qubits], [indices[b] for b in instruction.clbits]
            if isinstance(operation, qiskit.IfElseOp):
                branches = expand_condition(operation.condition, indices)
                for body, conjunctions in zip(operation.blocks, branches, strict=False):
                    for condition in intersect([self.condition], conjunctions):
                        replace(self, condition=condition).append_circuit(body, *operands)
            else:
                self.append_operation(operation, *operands)

    def append_operation(self, operation: Any, qubits: list[int], bits: list[int]) -> None:
        match operation:
            case _ if operation.name in _GATE_NAMES and is_builtin(operation):
                self.append_gate(operation.name, operation.params, qubits)
            case qiskit.Barrier() | qiskit.Delay():
                pass
            case qiskit.Measure():
                self.require_unmodified(operation).measure(qubits, bits)
            case qiskit.Reset():
                self.require_unmodified(operation).reset(qubits)
            case _ if operation.name == "kraus" and operation.definition is None:
                self.require_unmodified(operation).kraus(operation.params, qubits[::-1])
            case _ if isinstance(operation, library.Initialize) or _is_raw_feature_vector(operation):
                self.append_initialization(operation, qubits)
            case library.UnitaryGate():
                self.append_matrix(operation.params[0], qubits[::-1])
            case library.GlobalPhaseGate():
                self.append_gate("gphase", operation.params, [])
            case library.RVGate() if has_free_parameters(operation.params):
                angles = [-convert_angle(component, self.symbols) / 2 for component in operation.params]
                self.result.trainable_unitary(angles, qubits, ["X", "Y", "Z"], **self.get_modifiers())
            case library.PauliEvolutionGate() | library.HamiltonianGate():
                self.append_evolution(operation, qubits)
            case qiskit.BoxOp():
                self.append_circuit(operation.body, qubits, bits)
            case qiskit.ForLoopOp(params=[values, variable, body]):
                for value in values:
                    binding = {variable: float(value)} if isinstance(variable, qiskit.Parameter) else {}
                    self.append_circuit(body.assign_parameters(binding, strict=False), qubits, bits)
            case qiskit.AnnotatedOperation():
                self.append_annotated(operation.base_op, operation.modifiers, qubits)
            case qiskit.ControlledGate() if _equals_controlled_base(operation):
                control = qiskit.ControlModifier(operation.num_ctrl_qubits, operation.ctrl_state)
                self.append_annotated(operation.base_gate, [control], qubits)
            case _:
                self.append_circuit(get_exact_definition(operation), qubits, bits)

    def append_annotated(self, base: Any, modifiers: list[Any], qubits: list[int]) -> None:
        """Append ``base`` under Qiskit's ``modifiers``, of which the last is the outermost."""
        match modifiers:
            case []:
                self.append_operation(base, qubits, [])
            case [*inner, qiskit.ControlModifier(num_ctrl_qubits=count, ctrl_state=state)]:
                controls = {qubit: state >> index & 1 for index, qubit in enumerate(qubits[:count])}
                self.add_controls(controls).append_annotated(base, inner, qubits[count:])
            # `DiagonalGate.inverse` passes the class instead of an instance.
            case [*inner, qiskit.InverseModifier() | qiskit.InverseModifier]:
                self.append_power(base, inner, -1, qubits)
            case [*inner, qiskit.PowerModifier(power=power)]:
                self.append_power(base, inner, power, qubits)
            case [*_, modifier]:
                raise InvalidArgumentError(f"a modifier must be a control, inverse or power; got {modifier}")

    def append_power(self, base: Any, modifiers: list[Any], power: Any, qubits: list[int]) -> None:
        if has_free_parameters([power]):
            raise InvalidArgumentError(f"the power of {base.name!r} must be a number; got {power}")
        is_symbolic, power = has_free_parameters(getattr(base, "params", ())), float(power)
        has_matrix = not is_symbolic and len(qubits) <= _evolution.MAX_MATRIX_QUBITS
        if power.is_integer() and (abs(power) <= _MAX_REPETITIONS or not has_matrix):
            for _ in range(abs(int(power))):
                replace(self, adjoint=self.adjoint != (power < 0)).append_annotated(base, modifiers, qubits)
        elif has_matrix:
            circuit, dimension = Circuit(max(len(qubits), 1)), 2 ** len(qubits)
            _Converter(circuit, {}).append_annotated(base, modifiers, list(range(len(qubits))))
            matrix = circuit.compile(State())(States(np.eye(2**circuit.n_qubits))).T[:dimension, :dimension]
            # Qiskit's matrix power determines the branch of a fractional one.
            self.append_matrix(Operator(matrix).power(power).data, qubits)
        else:
            raise InvalidArgumentError(
                f"the power of {base.name!r} must be an integer, since the gate has free parameters or more "
                f"than {_evolution.MAX_MATRIX_QUBITS} qubits; got {power}"
            )

    def append_evolution(self, gate: Any, qubits: list[int]) -> None:
        time = convert_angle(gate.params[-1], self.symbols) * (-1 if self.adjoint else 1)
        forward = replace(self, adjoint=False)
        if isinstance(gate, library.HamiltonianGate):
            modifiers = forward.get_modifiers()
            _evolution.append_matrix_evolution(self.result, gate.params[0], time, qubits, **modifiers)
        else:
            projectors, operator = _evolution.split_controls(gate.operator)
            controls = {qubits[index]: value for index, value in projectors.items()}
            modifiers = forward.add_controls(controls).get_modifiers()
            _evolution.append_pauli_evolution(self.result, operator, time, qubits, **modifiers)

    def append_initialization(self, operation: Any, qubits: list[int]) -> None:
        result = self.require_unmodified(operation)
        if has_free_parameters(operation.params):
            amplitudes = [convert_angle(value, self.symbols) for value in operation.params]
            result.encode_amplitudes(amplitudes, qubits[::-1])
            return
        for qubit in qubits:
            # A qubit that nothing has acted on needs no reset, which would rule out a `State` readout.
            try:
                result.encode_basis([0], qubit)
            except InvalidArgumentError:
                result.reset(qubit)
        self.append_circuit(define_initial_state(operation), qubits, [])

    def append_matrix(self, matrix: Any, qubits: list[int]) -> None:
        if qubits:
            self.result.unitary(matrix, qubits, **self.get_modifiers())
        else:
            self.append_gate("gphase", np.angle(matrix[0]), [])

    def append_gate(self, name: str, angles: Iterable[Any], qubits: list[int]) -> None:
        converted = [convert_angle(angle, self.symbols) for angle in angles]
        self.result.gate(name, converted, qubits, **self.get_modifiers())

    def add_controls(self, controls: Mapping[int, int]) -> Self:
        return replace(self, controls={**self.controls, **controls})

    def get_modifiers(self) -> Modifiers:
        return Modifiers(
            controls=list(self.controls),
            control_values=list(self.controls.values()),
            adjoint=self.adjoint,
            condition=self.condition,
        )

    def require_unmodified(self, operation: Any) -> Circuit:
        """Return ``result``, after checking that no modifier applies to a non-unitary ``operation``."""
        if self.condition or self.controls or self.adjoint:
            raise InvalidArgumentError(
                f"only gates may be under a condition, a control or an inverse; got {operation.name!r}"
            )
        return self.result


def _is_raw_feature_vector(operation: Any) -> bool:
    """Return whether the instruction comes from Qiskit Machine Learning's ``raw_feature_vector``."""
    return type(operation).__name__ == "ParameterizedInitialize"


def _equals_controlled_base(gate: Any) -> bool:
    """Return whether a ``ControlledGate`` is exactly its ``base_gate`` under its controls."""
    base = gate.base_gate
    if gate.num_qubits != gate.num_ctrl_qubits + base.num_qubits:
        return False  # It has ancillas, or several targets.
    if not base.params:
        return not _contains_pauli_evolution(base)
    # ``assign_parameters`` updates the base's parameters but not its definition, so the base must be a gate
    # that is converted from its parameters. A fourth parameter of ``u`` is the phase of ``cu``.
    names = (*_GATE_NAMES, "unitary", "hamiltonian", "PauliEvolution")
    return is_builtin(base) and base.name in names and not (base.name == "u" and len(gate.params) > 3)


def _contains_pauli_evolution(gate: Any) -> bool:
    """Return whether ``control(annotated=False)`` would substitute a product formula inside this gate."""
    if isinstance(gate, qiskit.AnnotatedOperation):
        return _contains_pauli_evolution(gate.base_op)
    if type(gate) is not qiskit.Gate or gate.definition is None:
        return isinstance(gate, library.PauliEvolutionGate)
    return any(_contains_pauli_evolution(instruction.operation) for instruction in gate.definition.data)
