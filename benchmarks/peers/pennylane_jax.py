"""PennyLane's default.qubit under JAX's jit and vmap."""

from typing import Any

from benchmarks.peers import lightning
from benchmarks.peers.jitted import make_jax_training_step
from benchmarks.problem import Problem
from benchmarks.registry import Step

GATES = lightning.GATES | {"rot": "Rot", "u": "U3", "u3": "U3", "u2": "U2", "amplitudes": "StatePrep"}


def make_training_step(problem: Problem) -> Step:
    """Return a step by backpropagation."""
    import jax

    jax.config.update("jax_enable_x64", problem.is_double)
    import pennylane as qml

    def compute_output(row: Any, weights: Any) -> Any:
        for name, angles, qubits in problem.gates:
            values = [angle.evaluate(row, weights) for angle in angles]
            getattr(qml, GATES[name])(
                *([jax.numpy.array(values)] if name == "amplitudes" else values), wires=qubits
            )
        return qml.expval(qml.Z(0))

    return make_jax_training_step(
        problem, qml.QNode(compute_output, qml.device("default.qubit", problem.qubits), interface="jax")
    )
