"""A circuit in the gates, qubits and angle ranges of a sampler's back end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler import generate_preset_pass_manager

from ketlearn.circuit import Circuit
from ketlearn.qiskit._export import export_circuit
from ketlearn.qiskit._parameters import has_free_parameters

# A universal set, in which Aer recognizes any Clifford circuit and chooses its stabilizer method.
_STABILIZER_BASIS = {"cx", "rz", "sx", "x", "measure", "reset", "if_else"}


@dataclass(frozen=True)
class TranspiledCircuit:
    """A ``QuantumCircuit`` that a sampler accepts, and the map from inputs to its parameter values."""

    circuit: Any
    # The angle of each symbolic RZZ gate before folding, and the three parameters that replace it.
    folded_angles: list[tuple[Any, Any]]

    def compute_values(self, inputs: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the value of each of ``circuit.parameters`` for each row of ``inputs``."""
        folded: dict[Any, NDArray[np.float64]] = {}
        for angle, parameters in self.folded_angles:
            values = [float(angle.bind({p: row[p.index] for p in angle.parameters})) for row in inputs]
            folded.update(zip(parameters, _fold_rzz_angle(np.array(values)), strict=True))
        columns = [folded[p] if p in folded else inputs[:, p.index] for p in self.circuit.parameters]
        return np.reshape(columns, (len(columns), len(inputs))).T.copy()


def get_backend(sampler: Any) -> Any:
    """Return the sampler's back end, or None."""
    # It is a property of Qiskit's sampler, a method of IBM's, and a private attribute of Aer's.
    backend = getattr(sampler, "backend", None) or getattr(sampler, "_backend", None)
    return backend() if callable(backend) else backend


def transpile_circuit(circuit: Circuit, backend: Any, pass_manager: Any) -> TranspiledCircuit:
    """Transpile a circuit whose angles are numbers or inputs. ``backend`` and ``pass_manager`` may be None.

    Its measurements are transpiled too, so each classical bit follows its qubit through layout and routing.
    """
    result = export_circuit(circuit, use_cu=True)
    if pass_manager is None and backend is not None:
        pass_manager = _create_pass_manager(backend, circuit.n_qubits)
    if pass_manager is not None:
        result = pass_manager.run(result)
    folded_angles: list[tuple[Any, Any]] = []
    has_fractional_gates = {"rx", "rz", "rzz"} <= set(getattr(backend, "operation_names", ()))
    if has_fractional_gates and not _is_unconstrained_aer(backend):
        result = _fold_rzz_gates(result, folded_angles)
    return TranspiledCircuit(result, folded_angles)


def _is_unconstrained_aer(backend: Any) -> bool:
    is_aer = any(kind.__module__.startswith("qiskit_aer.") for kind in type(backend).__mro__)
    return is_aer and backend.coupling_map is None


def _create_pass_manager(backend: Any, qubit_count: int) -> Any:
    if not _is_unconstrained_aer(backend):
        return generate_preset_pass_manager(backend=backend, seed_transpiler=0)
    # Aer's target has the width of the largest state vector, but its other methods can run wider circuits.
    names = set(backend.operation_names) & {*get_standard_gate_name_mapping(), "if_else"}
    if qubit_count > backend.num_qubits and names >= _STABILIZER_BASIS:
        names, level = _STABILIZER_BASIS, 1
    else:
        # Without noise, optimization gains nothing, and would merge Clifford gates into others.
        level = 0 if backend.options.noise_model is None else 2
    return generate_preset_pass_manager(level, basis_gates=sorted(names), seed_transpiler=0)


def _fold_rzz_gates(circuit: Any, folded_angles: list[tuple[Any, Any]]) -> Any:
    """Return the circuit, up to a global phase, with each RZZ angle in [0, pi/2], as IBM's devices require.

    Symbolic angles are replaced by new parameters, and appended with those to ``folded_angles``.
    """
    result = circuit.copy_empty_like()
    for instruction in circuit.data:
        if instruction.is_control_flow():
            blocks = [_fold_rzz_gates(block, folded_angles) for block in instruction.operation.blocks]
            result.append(instruction.replace(operation=instruction.operation.replace_blocks(blocks)))
        elif instruction.name == "rzz":
            if is_symbolic := has_free_parameters(instruction.params):
                angles: Any = ParameterVector(f"rzz{len(folded_angles)}", 3)
                folded_angles.append((instruction.params[0], angles))
            else:
                angles = [float(angle) for angle in _fold_rzz_angle(float(instruction.params[0]))]
            z_angle, x_angle, zz_angle = angles
            if is_symbolic or z_angle:
                result.rz(z_angle, instruction.qubits)
            x_qubits = instruction.qubits[:1] if is_symbolic or x_angle else ()
            for qubit in x_qubits:
                result.rx(x_angle, qubit)
            result.rzz(zz_angle, *instruction.qubits)
            for qubit in x_qubits:
                result.rx(x_angle, qubit)
        else:
            result.append(instruction)
    return result


def _fold_rzz_angle(angle: Any) -> tuple[Any, Any, Any]:
    """Return the angles of RZ on both qubits, of RX on one qubit before and after, and of the folded RZZ.

    RZZ(pi) is Z on both qubits up to a phase, and conjugation by X on one qubit negates the angle of RZZ.
    """
    multiple = np.round(angle / np.pi)
    remainder = angle - multiple * np.pi
    return np.pi * (multiple % 2), np.pi * (remainder < 0), np.minimum(abs(remainder), np.pi / 2)
