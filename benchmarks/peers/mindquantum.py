"""MindQuantum's batched adjoint method, with per-row angles as its encoder and shared ones as its ansatz."""

from typing import Any

import numpy as np

from benchmarks.peers import THREADS
from benchmarks.peers.adjoint import evaluate_angles, make_loss_and_gradient
from benchmarks.problem import Angle, Problem
from benchmarks.registry import Step

_BASE_GATES = {
    **{name: name.upper() for name in "x y z h s t sx rx ry rz swap".split()},
    **{name: name.capitalize() for name in ("rxx", "ryy", "rzz")},
    "p": "PhaseShift",
}

# Maps each gate to MindQuantum's name for its uncontrolled base gate, and its control count.
GATES = {
    **{name: (native_name, 0) for name, native_name in _BASE_GATES.items()},
    **{f"c{name}": (_BASE_GATES[name], 1) for name in "x y z h sx rx ry rz p swap".split()},
    **{f"cc{name}": (_BASE_GATES[name], 2) for name in "xz"},
}


def make_training_step(problem: Problem) -> Step:
    """Return a step by the adjoint method."""
    import mindquantum as mq

    circuit = mq.Circuit()
    symbols: dict[str, Angle] = {}
    for name, angles, qubits in problem.gates:
        native_name, controls = GATES[name]
        gate, angle = getattr(mq, native_name), angles[0] if angles else Angle(())
        if angle.is_per_row or angle.is_trained:
            symbol = f"a{len(symbols)}"
            symbols[symbol] = angle
            gate = gate(symbol)
        elif angles:
            gate = gate(angle.evaluate(None, None))
        subcircuit = mq.Circuit([gate.on(qubits[controls:], qubits[:controls])])
        subcircuit = subcircuit.as_encoder() if angle.is_per_row else subcircuit.as_ansatz()
        circuit += subcircuit if angle.is_trained else subcircuit.no_grad()

    dtype = mq.complex128 if problem.is_double else mq.complex64
    run = mq.Simulator("mqvector", problem.qubits, dtype=dtype).get_expectation_with_grad(
        mq.Hamiltonian(mq.QubitOperator("Z0"), dtype=dtype), circuit, parallel_worker=THREADS
    )
    groups = [
        [symbols[name] for name in names]
        for names in (circuit.encoder_params_name, circuit.ansatz_params_name)
    ]
    arguments = [evaluate_angles(problem, groups[0])] + (
        [evaluate_angles(problem, groups[1])[0]] if groups[1] else []
    )
    compute_loss_and_gradient = make_loss_and_gradient(problem, groups[0] + groups[1])

    def run_step() -> tuple[Any, ...]:
        values, *derivatives = run(*arguments)
        return compute_loss_and_gradient(values.real, np.concatenate(derivatives, axis=-1).real)

    return run_step
