"""Fixed-size jobs for the headline measurements. They run only when selected by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

import ketlearn as kl
from benchmarks.circuits import make_fixed_circuit, make_layered_circuit, make_problem
from benchmarks.peers import PEERS, ketlearn_runner, make_training_implementations
from benchmarks.problem import Problem
from benchmarks.registry import KETLEARN, Implementations, Job, Rule, add_job, get_job_name, make_peer_rule

# Qubits, layers and rows.
TRAINING_SIZES = [(4, 4, 256), (8, 4, 256), (12, 4, 64), (16, 4, 16), (20, 4, 16)]


class Case(NamedTuple):
    """A training step at one size."""

    label: str
    problem: Problem


def make_layered_case(qubit_count: int, layer_count: int, row_count: int, dtype: str) -> Case:
    """Return a case of the layered model."""
    return Case(
        f"{qubit_count}x{layer_count}x{row_count}",
        make_problem(make_layered_circuit(qubit_count, layer_count), row_count, dtype),
    )


def benchmark_train_float32(size: tuple[int, int, int]) -> Implementations:
    """Loss and all weight gradients of the layered model in float32."""
    return make_training_implementations(make_layered_case(*size, "float32").problem, *PEERS)


def benchmark_train_float64(size: tuple[int, int, int]) -> Implementations:
    """Loss and all weight gradients of the layered model in float64."""
    return make_training_implementations(make_layered_case(*size, "float64").problem, *PEERS)


def benchmark_one_row(qubit_count: int) -> Implementations:
    """Value and gradient of the layered model for one row in float64."""
    return benchmark_train_float64((qubit_count, 4, 1))


def benchmark_memory_by_depth(layer_count: int) -> Implementations:
    """Peak memory of compiling and differentiating the layered model, by layer count."""
    deep_problem = make_layered_case(16, layer_count, 16, "float32").problem
    return {KETLEARN: lambda: ketlearn_runner.make_training_step(deep_problem)()}


def benchmark_memory_by_steps(step_count: int) -> Implementations:
    """Memory of many training steps of the layered model."""
    step = ketlearn_runner.make_training_step(make_layered_case(8, 4, 256, "float32").problem)
    return {KETLEARN: lambda: sum(step()[0] for _ in range(step_count))}


def benchmark_memory_of_state(qubit_count: int) -> Implementations:
    """Peak memory of one float32 state vector returned to NumPy."""
    return {KETLEARN: make_fixed_circuit(qubit_count, 2).compile(kl.State(), dtype="float32")}


def _add_fixed_size_job(
    factory: Callable[[Any], Implementations],
    label: str,
    sizes: list[Any],
    smoke_size: Any,
    rule: Rule | None = None,
) -> None:
    name = get_job_name(factory)
    add_job(Job(name, factory, label, tuple(sizes), smoke_size, rule or Rule(None, None), once=not rule))


_add_fixed_size_job(
    benchmark_train_float32,
    "{} qubits, layers, rows",
    TRAINING_SIZES,
    (3, 2, 8),
    make_peer_rule(1e-3, target=15),
)
_add_fixed_size_job(
    benchmark_train_float64,
    "{} qubits, layers, rows",
    TRAINING_SIZES[:-1],
    (3, 2, 8),
    make_peer_rule(target=6),
)
_add_fixed_size_job(benchmark_one_row, "{} qubits, 4 layers", [4, 8, 12, 16, 20], 3, make_peer_rule(target=3))
_add_fixed_size_job(benchmark_memory_by_depth, "{} layers, 16 qubits, 16 rows", [4, 16, 64, 256], 1)
_add_fixed_size_job(benchmark_memory_by_steps, "{} steps, 8 qubits, 256 rows", [100, 10_000], 10)
_add_fixed_size_job(benchmark_memory_of_state, "{} qubits", [28], 6)
