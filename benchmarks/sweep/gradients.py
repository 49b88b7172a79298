"""Values and derivatives of a batch, by every method, on two layers of the layered model."""

from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.circuits import draw_angles, make_layered_circuit, make_rng
from benchmarks.libraries import jax, jnp, qml
from benchmarks.registry import (
    KETLEARN,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._jax import (
    ON_JAX,
    apply_layered_gates,
    compute_layered_state,
    compute_z_values,
    make_jax_implementation,
    run_qnode,
    vectorize_rows,
)

QUBIT_COUNT = 5
WEIGHTS = draw_angles(2, QUBIT_COUNT, 3)
EACH_Z = [kl.Z(qubit) for qubit in range(QUBIT_COUNT)]


def _compute_values(x: Any, weights: Any) -> Any:
    return compute_z_values(compute_layered_state(x, weights))


def _compute_total(rows: Any, weights: Any) -> Any:
    return vectorize_rows(_compute_values)(rows, weights)[:, 0].sum()


def _make_gradient_step(rows: np.ndarray, **options: Any) -> Step:
    """Return a step that computes the gradient of `_compute_total`."""
    program = make_layered_circuit(QUBIT_COUNT, 2).compile([kl.Z(0)], input_gradients=False, **options)
    ones = np.ones((len(rows), 1))
    return lambda: program.vjp(rows, WEIGHTS, seed=1)[1](ones)[1]


@register_job("Probabilities", "{} rows, 5 qubits", 419, make_peer_rule())
def benchmark_probabilities(row_count: int) -> Implementations:
    """Compute all probabilities of every row."""
    X, program = (
        draw_angles(row_count, QUBIT_COUNT),
        make_layered_circuit(QUBIT_COUNT, 2).compile(kl.Probabilities()),
    )
    peer = make_jax_implementation(
        vectorize_rows(lambda x, w: abs(compute_layered_state(x, w)) ** 2), X, WEIGHTS
    )
    return {KETLEARN: lambda: program(X, WEIGHTS), ON_JAX: peer}


@register_job("", "{} rows, 5 qubits, 7,001 shots", 157, make_peer_rule(0.15))
def benchmark_shots(row_count: int) -> Implementations:
    """Estimate each qubit's Z from shots."""
    X, program, generator = (
        draw_angles(row_count, QUBIT_COUNT),
        make_layered_circuit(QUBIT_COUNT, 2).compile(EACH_Z, shots=7001),
        make_rng(),
    )
    signs = (1 - 2 * (np.arange(2**QUBIT_COUNT)[:, None] >> np.arange(QUBIT_COUNT)[::-1] & 1)) / 7001
    compute_probabilities = vectorize_rows(lambda x, w: abs(compute_layered_state(x, w)) ** 2)
    peer = make_jax_implementation(
        compute_probabilities,
        X,
        WEIGHTS,
        postprocess=lambda distributions: generator.multinomial(7001, distributions) @ signs,
    )
    return {KETLEARN: lambda: program(X, WEIGHTS, seed=1), ON_JAX: peer}


@register_job("", "{} rows, 5 qubits", 29, make_peer_rule())
def benchmark_jacobian(row_count: int) -> Implementations:
    """Differentiate each qubit's Z in each row, by the inputs and the weights."""
    X, program = draw_angles(row_count, QUBIT_COUNT), make_layered_circuit(QUBIT_COUNT, 2).compile(EACH_Z)
    peer = make_jax_implementation(
        vectorize_rows(lambda x, w: jax.jacrev(_compute_values, (0, 1))(x, w)), X, WEIGHTS
    )
    return {KETLEARN: lambda: program.jacobian(X, WEIGHTS), ON_JAX: peer}


@register_job("", "{} rows, 5 qubits", 17, make_peer_rule())
def benchmark_parameter_shift(row_count: int) -> Implementations:
    """Compute a gradient from two shifted runs per weight."""
    X, shifts = (
        draw_angles(row_count, QUBIT_COUNT),
        np.pi / 2 * np.eye(WEIGHTS.size).reshape(-1, *WEIGHTS.shape),
    )

    def compute_shift_gradient(X: Any, weights: Any) -> Any:
        totals = jax.vmap(lambda shift: _compute_total(X, weights + shift))(np.concatenate([shifts, -shifts]))
        return (totals[: len(shifts)] - totals[len(shifts) :]) / 2

    return {
        KETLEARN: _make_gradient_step(X, gradient="parameter-shift"),
        ON_JAX: make_jax_implementation(compute_shift_gradient, X, WEIGHTS),
    }


@register_job("SPSA", "{} rows, 5 qubits", 211, make_baseline_rule("in another random direction", 2))
def benchmark_spsa(row_count: int) -> Implementations:
    """Compute the values, and the derivative in one random direction."""
    X, direction = draw_angles(row_count, QUBIT_COUNT), make_rng().choice([-1.0, 1.0], WEIGHTS.shape)

    def estimate_gradient(X: Any, weights: Any) -> Any:
        totals = jax.vmap(lambda step: _compute_total(X, weights + step * direction))(
            jnp.array([0, 0.1, -0.1])
        )
        return totals[0], (totals[1] - totals[2]) / 0.2 * direction

    return {
        KETLEARN: _make_gradient_step(X, gradient=kl.SPSA()),
        ON_JAX: make_jax_implementation(estimate_gradient, X, WEIGHTS),
    }


@register_job("", "{} rows, 5 qubits", 11, make_peer_rule())
def benchmark_metric(row_count: int) -> Implementations:
    """Average the Fubini-Study metric over rows."""
    X, program = draw_angles(row_count, QUBIT_COUNT), make_layered_circuit(QUBIT_COUNT, 2).compile([kl.Z(0)])

    def compute_row_metric(x: Any, weights: Any) -> Any:
        state, jvp = jax.linearize(lambda w: compute_layered_state(x, w), weights)
        derivatives = jax.vmap(jvp)(np.eye(weights.size).reshape(-1, *weights.shape))
        projections = derivatives @ state.conj()
        return (derivatives.conj() @ derivatives.T - jnp.outer(projections.conj(), projections)).real

    peer = make_jax_implementation(lambda X, w: vectorize_rows(compute_row_metric)(X, w).mean(0), X, WEIGHTS)
    return {KETLEARN: lambda: program.metric(X, WEIGHTS), ON_JAX: peer}


@register_job("", "{} rows, 5 qubits", 47, make_peer_rule(1e-7))
def benchmark_second_derivative(row_count: int) -> Implementations:
    """Multiply the Hessian by a vector."""
    X, ones, direction = (
        draw_angles(row_count, QUBIT_COUNT),
        np.ones((row_count, 1)),
        make_rng().normal(size=WEIGHTS.shape),
    )
    program = make_layered_circuit(QUBIT_COUNT, 2).compile([kl.Z(0)], input_gradients=False)
    peer = make_jax_implementation(
        lambda X, w, v: jax.jvp(jax.grad(lambda w: _compute_total(X, w)), [w], [v])[1], X, WEIGHTS, direction
    )
    return {KETLEARN: lambda: program.vjp(X, WEIGHTS)[1].vjp(ones, None, direction)[2], ON_JAX: peer}


@register_job("", "{} rows, 3 qubits", 31, make_peer_rule())
def benchmark_noisy_gradient(row_count: int) -> Implementations:
    """Compute a gradient through a density matrix, with damping after each of two layers."""
    X, weights, circuit = draw_angles(row_count, 3), draw_angles(2, 1, 3, 3), kl.Circuit(3)
    x = circuit.inputs(3)
    for layer in circuit.weights(weights.shape):
        circuit.compose(make_layered_circuit(3, 1), inputs=x, weights=layer)
        for qubit in range(3):
            circuit.amplitude_damping(0.07, qubit)
    program, ones = circuit.compile([kl.Z(0)], input_gradients=False), np.ones((row_count, 1))

    def compute_expectation(x: Any, weights: Any) -> Any:
        def apply_gates() -> None:
            for layer in weights:
                apply_layered_gates(x, layer)
                for qubit in range(3):
                    qml.AmplitudeDamping(0.07, qubit)

        return run_qnode(3, apply_gates, lambda: qml.expval(qml.Z(0)), "default.mixed")

    peer = make_jax_implementation(
        lambda X, w: jax.grad(lambda w: vectorize_rows(compute_expectation)(X, w).sum())(w), X, weights
    )
    return {KETLEARN: lambda: program.vjp(X, weights)[1](ones)[1], ON_JAX: peer}
