"""TensorCircuit-NG under JAX. It scans over repeated layers, without which it takes minutes to compile."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from benchmarks.peers.jitted import make_jax_training_step
from benchmarks.problem import Gate, Problem
from benchmarks.registry import Step

# TensorCircuit's T-adjoint is rounded to float32, so tdg is translated to a rotation instead.
GATES = {
    **{name: name for name in "x y z h s t rx ry rz cy cz crx cry crz swap rxx ryy rzz".split()},
    **{
        "amplitudes": "inputs",
        "sdg": "sd",
        "p": "phase",
        "cp": "cphase",
        "cx": "cnot",
        "ccx": "toffoli",
        "cswap": "fredkin",
    },
}


def split_layers(gates: Sequence[Gate]) -> tuple[Sequence[Gate], list[Sequence[Gate]]]:
    """Return the leading gates, and the longest suffix of layers that differ only in their angles."""
    signatures = [(gate.name, gate.qubits) for gate in gates]
    max_covered_count, best_period = 0, 1
    for period in range(1, len(gates) // 2 + 1):
        covered_count = period
        while signatures[-covered_count - period : -covered_count] == signatures[-period:]:
            covered_count += period
        if covered_count > max(max_covered_count, period):
            max_covered_count, best_period = covered_count, period
    start = len(gates) - max_covered_count
    return gates[:start], [
        gates[first : first + best_period] for first in range(start, len(gates), best_period)
    ]


def make_training_step(problem: Problem) -> Step:
    """Return a step by backpropagation."""
    import jax
    import jax.numpy as jnp
    import tensorcircuit as tc

    tc.set_backend("jax")
    tc.set_dtype("complex128" if problem.is_double else "complex64")
    head, layers = split_layers(problem.gates)

    def apply_gates(state: Any, gates: Iterable[Gate], values: Iterator[Any]) -> Any:
        circuit = tc.Circuit(problem.qubits, inputs=state)
        for name, angles, qubits in gates:
            getattr(circuit, GATES[name])(*qubits, **({"theta": next(values)} if angles else {}))
        return circuit.state()

    def compute_output(row: Any, weights: Any) -> Any:
        def iterate_angles(gates: Iterable[Gate]) -> Iterator[Any]:
            return (angle.evaluate(row, weights) for gate in gates for angle in gate.angles)

        def apply_layer(state: Any, angles: list[Any]) -> tuple[Any, None]:
            return apply_gates(state, layers[0], iter(angles)), None

        encoded = [gate for gate in head[:1] if gate.name == "amplitudes"]
        start = jnp.array(list(iterate_angles(encoded)), tc.dtypestr) if encoded else None
        state = apply_gates(start, head[len(encoded) :], iterate_angles(head[len(encoded) :]))
        if layers:
            stacked = [
                jnp.stack(layer_angles) for layer_angles in zip(*map(iterate_angles, layers), strict=True)
            ]
            state, _ = jax.lax.scan(apply_layer, state, stacked, length=len(layers))
        return tc.Circuit(problem.qubits, inputs=state).expectation_ps(z=[0]).real

    return make_jax_training_step(problem, compute_output)
