"""PennyLane Lightning through its device API on prebuilt tapes, which avoids QNode overhead."""

import numpy as np

from benchmarks.peers.adjoint import evaluate_angles, make_loss_and_gradient
from benchmarks.problem import Problem
from benchmarks.registry import Step

# Lightning's adjoint method supports only gates with at most one angle.
GATES = {
    **{name: name.upper() for name in "x y z h s t sx rx ry rz cy cz ch crx cry crz swap ccz cswap".split()},
    **{f"r{word}": f"Ising{word.upper()}" for word in ("xx", "yy", "zz")},
    "cx": "CNOT",
    "ccx": "Toffoli",
    "p": "PhaseShift",
    "cp": "ControlledPhaseShift",
}


def make_training_step(problem: Problem) -> Step:
    """Return a step by the adjoint method."""
    import pennylane as qml

    angles = [angle for gate in problem.gates for angle in gate.angles]
    trained = [index for index, angle in enumerate(angles) if angle.is_trained]
    tapes = []
    for row in evaluate_angles(problem, angles):
        values = iter(row)
        gates = [
            getattr(qml, GATES[g.name])(*[next(values) for _ in g.angles], wires=g.qubits)
            for g in problem.gates
        ]
        tapes.append(qml.tape.QuantumScript(gates, [qml.expval(qml.Z(0))], trainable_params=trained))
    dtype = np.complex128 if problem.is_double else np.complex64
    device = qml.device(
        "lightning.gpu" if problem.device == "cuda" else "lightning.qubit",
        wires=problem.qubits,
        c_dtype=dtype,
    )
    config = qml.devices.ExecutionConfig(gradient_method="adjoint")
    compute_loss_and_gradient = make_loss_and_gradient(problem, [angles[index] for index in trained])
    return lambda: compute_loss_and_gradient(*device.execute_and_compute_derivatives(tapes, config))
