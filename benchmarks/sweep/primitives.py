"""Primitives: each emulator against the classical computation, and two circuits against Qulacs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.circuits import make_fixed_circuit, make_rng
from benchmarks.libraries import qulacs
from benchmarks.registry import KETLEARN, Implementations, make_baseline_rule, make_peer_rule, register_job
from benchmarks.sweep._simulators import add_controls, make_qulacs_run
from ketlearn import Circuit, State, States
from ketlearn import primitives as qp

ENTRIES = "{} entries"


@register_job(
    "primitives.grover_search",
    "{} items, 1 in 997 marked",
    100_003,
    make_baseline_rule("a linear scan"),
    smoke_size=2003,
)
def benchmark_grover(item_count: int) -> Implementations:
    """Search without knowing how many items are marked."""
    flags = np.arange(item_count) % 997 == 996
    marked = np.flatnonzero(flags).tolist()
    return {
        KETLEARN: lambda: qp.grover_search(item_count, marked, iterations="unknown", seed=1),
        "NumPy": flags.argmax,
    }


@register_job(
    "primitives.find_minimum", "{} values", 50_021, make_baseline_rule("a linear scan", tolerance=0)
)
def benchmark_find_minimum(count: int) -> Implementations:
    """Find the minimum value."""
    values = make_rng().normal(size=count)
    return {KETLEARN: lambda: qp.find_minimum(values, seed=1).value, "NumPy": values.min}


@register_job(
    "primitives.amplify", "{} layers, 13 qubits", 3, make_baseline_rule("one run of the preparation")
)
def benchmark_amplify(layer_count: int) -> Implementations:
    """Amplify three outcomes of a circuit."""
    circuit = make_fixed_circuit(13, layer_count)
    peer = make_qulacs_run(circuit, lambda state: state.get_vector())
    return {KETLEARN: lambda: qp.amplify(circuit, [3, 77, 1009], seed=1), "Qulacs": peer}


@register_job(
    "primitives.estimate_amplitude",
    "{} layers, 13 qubits",
    3,
    make_baseline_rule("the exact probability", tolerance=0.01),
)
def benchmark_estimate_amplitude(layer_count: int) -> Implementations:
    """Estimate a qubit's probability with an error of 0.001."""
    circuit = make_fixed_circuit(13, layer_count)
    return {
        KETLEARN: lambda: qp.estimate_amplitude(circuit, 0, error=1e-3, seed=1).estimate,
        "Qulacs": make_qulacs_run(circuit, lambda state: 1 - state.get_zero_probability(12)),
    }


@register_job(
    "primitives.estimate_phase",
    "{} layers, 7 qubits",
    3,
    make_baseline_rule("eigendecomposition of the precomputed matrix"),
)
def benchmark_estimate_phase(layer_count: int) -> Implementations:
    """Estimate an eigenphase with a clock of 11 qubits."""
    circuit = make_fixed_circuit(7, layer_count)
    matrix = circuit.compile(State())(States(np.eye(128)))
    return {
        KETLEARN: lambda: qp.estimate_phase(circuit, clock_qubits=11, seed=1),
        "NumPy": lambda: np.linalg.eig(matrix),
    }


@register_job(
    "primitives.hadamard_test primitives.swap_test primitives.norm_state_test",
    ENTRIES,
    30_011,
    make_baseline_rule("the exact distance, three times", tolerance=0.1),
)
def benchmark_overlap_tests(entry_count: int) -> Implementations:
    """Estimate a squared distance by each of the three tests."""
    a, noise = make_rng().normal(size=(2, entry_count))
    b, tests = a + noise, (qp.hadamard_test, qp.swap_test, qp.norm_state_test)
    return {
        KETLEARN: lambda: [test(a, b, seed=1).squared_distance for test in tests],
        "NumPy": lambda: [a @ a + b @ b - 2 * (a @ b) for _ in tests],
    }


@register_job(
    "primitives.mean_distance",
    "{} members, 37 entries",
    1511,
    make_baseline_rule("the exact distance", tolerance=0.2),
)
def benchmark_mean_distance(member_count: int) -> Implementations:
    """Estimate the squared distance from a mean."""
    query, rows = make_rng(1).normal(size=37), make_rng().normal(size=(member_count, 37))
    return {
        KETLEARN: lambda: qp.mean_distance(query, rows, seed=1).squared_distance,
        "NumPy": lambda: np.square(query - np.ones(member_count) @ rows / member_count).sum(),
    }


@register_job("primitives.QRAM", "{} rows, 53 entries", 601, make_baseline_rule("running sums"))
def benchmark_qram(row_count: int) -> Implementations:
    """Store a matrix, and draw one entry per row with probability proportional to its square."""
    X, generator = make_rng().normal(size=(row_count, 53)), make_rng()

    def sample_by_cumsum() -> Any:
        sums = np.square(X).cumsum()
        return sums.searchsorted(generator.uniform(0, sums[-1], row_count))

    return {KETLEARN: lambda: qp.QRAM(X).sample(row_count, seed=1), "NumPy": sample_by_cumsum}


@register_job("primitives.tomography", ENTRIES, 3001, make_baseline_rule("its two multinomial draws"))
def benchmark_tomography(entry_count: int) -> Implementations:
    """Reconstruct a real unit vector with an error of 0.05."""
    x, generator = make_rng().normal(size=entry_count), make_rng()
    x /= np.linalg.norm(x)
    copy_count = int(252 * entry_count * np.log(entry_count) / 0.05**2)

    def draw_counts() -> Any:
        magnitudes = np.sqrt(generator.multinomial(copy_count, x**2) / copy_count)
        return generator.multinomial(copy_count, np.concatenate([x + magnitudes, x - magnitudes]) ** 2 / 4)

    return {KETLEARN: lambda: qp.tomography(x, seed=1).vector, "NumPy": draw_counts}


@register_job("", "{} iterations, 13 qubits", 7, make_peer_rule(), smoke_size=1)
def benchmark_grover_circuit(iteration_count: int) -> Implementations:
    """Build and run the gates of a search."""

    def generate_gates() -> Iterator[Any]:
        hadamards = [qulacs.gate.H(qubit) for qubit in range(13)]
        oracle, diffusion = (
            add_controls(
                qulacs.gate.DenseMatrix(0, np.diag([-1, 1])), [(k, item >> k & 1) for k in range(1, 13)]
            )
            for item in (4098, 0)
        )
        yield from hadamards + [oracle, *hadamards, diffusion, *hadamards] * iteration_count

    return {
        KETLEARN: lambda: (
            qp.grover_search(
                2**13, [4098], iterations=iteration_count, method="circuit", seed=1
            ).probabilities
        ),
        "Qulacs": make_qulacs_run(Circuit(13), lambda state: abs(state.get_vector()) ** 2, generate_gates),
    }


@register_job("", "{} layers, 3 + 5 qubits", 1, make_peer_rule())
def benchmark_phase_circuit(layer_count: int) -> Implementations:
    """Build and run the gates of a phase estimation."""
    run = partial(
        qp.estimate_phase, make_fixed_circuit(3, layer_count), clock_qubits=5, method="circuit", seed=1
    )
    peer = make_qulacs_run(run().circuit, lambda state: (abs(state.get_vector()) ** 2).reshape(32, -1).sum(1))
    return {KETLEARN: lambda: run().probabilities, "Qulacs": peer}
