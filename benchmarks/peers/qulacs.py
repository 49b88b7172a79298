"""Qulacs, one row at a time. It always computes in float64, and its rotations have the opposite sign."""

from typing import Any

from benchmarks.peers.adjoint import evaluate_angles, make_loss_and_gradient
from benchmarks.problem import Problem
from benchmarks.registry import Step

_FIXED = {
    **{name: name.upper() for name in "x y z h s t cz swap".split()},
    **{"sdg": "Sdag", "tdg": "Tdag", "sx": "sqrtX", "sxdg": "sqrtXdag"},
    **{"cx": "CNOT", "ccx": "TOFFOLI", "cswap": "FREDKIN"},
}
GATES = [*_FIXED, "rx", "ry", "rz", "rxx", "ryy", "rzz", "rzx"]


def make_training_step(problem: Problem) -> Step:
    """Return a step by the adjoint method."""
    import qulacs

    circuit, symbolic = qulacs.ParametricQuantumCircuit(problem.qubits), []
    for name, angles, qubits in problem.gates:
        if not angles:
            circuit.add_gate(getattr(qulacs.gate, _FIXED[name])(*qubits))
            continue
        angle = angles[0].multiply(-1)
        is_symbolic = angle.is_per_row or angle.is_trained
        word = ["ixyz".index(letter) for letter in name[1:]]
        gate_type, operands = (
            (name.upper(), qubits) if len(word) == 1 else ("multi_Pauli_rotation", [qubits, word])
        )
        add = getattr(circuit, f"add_{'parametric_' if is_symbolic else ''}{gate_type}_gate")
        add(*operands, 0.0 if is_symbolic else angle.evaluate(None, None))
        symbolic += [angle] if is_symbolic else []

    rows = evaluate_angles(problem, symbolic).tolist()
    for index, value in enumerate(rows[0]):
        circuit.set_parameter(index, value)
    per_row_indices = [index for index, angle in enumerate(symbolic) if angle.is_per_row]
    observable, state = qulacs.Observable(problem.qubits), qulacs.QuantumState(problem.qubits)
    observable.add_operator(1.0, "Z 0")
    compute_loss_and_gradient = make_loss_and_gradient(problem, symbolic)

    def run_step() -> tuple[Any, ...]:
        values, derivatives = [], []
        for row in rows:
            for index in per_row_indices:
                circuit.set_parameter(index, row[index])
            state.set_zero_state()
            circuit.update_quantum_state(state)
            values.append(observable.get_expectation_value(state))
            derivatives.append(circuit.backprop(observable))
        return compute_loss_and_gradient(values, derivatives)

    return run_step
