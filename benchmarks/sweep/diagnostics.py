"""Circuit diagnostics over random angles. Each implementation draws its own, so tolerances are loose."""

from typing import Any

import numpy as np

from benchmarks.circuits import draw_angles, make_layered_circuit, make_rng
from benchmarks.libraries import jax, jnp
from benchmarks.registry import KETLEARN, Implementations, make_peer_rule, register_job
from benchmarks.sweep._jax import (
    ON_JAX,
    compute_bloch_vectors,
    compute_iqp_state,
    compute_layered_state,
    compute_overlaps,
    compute_z_values,
    make_jax_implementation,
    vectorize_rows,
)
from ketlearn import diagnostics, templates
from ketlearn.kernel import FidelityKernel

SAMPLES = "{} samples, 5 qubits"


def _compute_states(draws: Any) -> Any:
    """Return the state of two layers for each draw of the inputs and weights."""
    return jax.vmap(
        lambda parameters: compute_layered_state(parameters[:5], parameters[5:].reshape(2, 5, 3))
    )(draws)


@register_job(
    "diagnostics.gradient_variance diagnostics.barren_plateau",
    SAMPLES,
    389,
    make_peer_rule(0.2),
    smoke_size=389,
)
def benchmark_barren_plateau(sample_count: int) -> Implementations:
    """Compute the mean gradient variance."""

    def append_ansatz(circuit: Any, n_layers: int) -> None:
        for k in range(n_layers):
            templates.strongly_entangling(circuit, n_layers=1, name=f"layer{k}")

    def compute_variance(draws: Any) -> Any:
        return (
            jax.vmap(jax.grad(lambda w: compute_z_values(compute_layered_state(jnp.zeros(5), w))[0]))(draws)
            .var(0)
            .mean()
        )

    return {
        KETLEARN: lambda: diagnostics.barren_plateau(append_ansatz, [5], [2], n_samples=sample_count),
        ON_JAX: make_jax_implementation(compute_variance, draw_angles(sample_count, 2, 5, 3)),
    }


@register_job("diagnostics.expressibility", SAMPLES, 1103, make_peer_rule(0.02), smoke_size=1103)
def benchmark_expressibility(sample_count: int) -> Implementations:
    """Compare the distribution of pairwise fidelities with that of Haar-random states."""
    circuit, haar_probabilities = make_layered_circuit(5, 2), -np.diff((1 - np.linspace(0, 1, 76)) ** 31)

    def compute_fidelities(draws: Any) -> Any:
        first, second = _compute_states(draws).reshape(2, sample_count, -1)
        return abs((first * second.conj()).sum(1)) ** 2

    def compute_divergence(fidelities: Any) -> Any:
        frequencies = np.histogram(fidelities, 75, (0, 1))[0] / sample_count
        return (
            1
            + frequencies[frequencies > 0]
            @ np.log(frequencies / haar_probabilities, where=frequencies > 0, out=np.zeros(75))[
                frequencies > 0
            ]
        )

    return {
        KETLEARN: lambda: 1 + diagnostics.expressibility(circuit, n_samples=sample_count),
        ON_JAX: make_jax_implementation(
            compute_fidelities, draw_angles(2 * sample_count, 35), postprocess=compute_divergence
        ),
    }


@register_job("diagnostics.entangling_capability", SAMPLES, 1103, make_peer_rule(0.02), smoke_size=1103)
def benchmark_entangling_capability(sample_count: int) -> Implementations:
    """Compute the mean Meyer-Wallach entanglement."""
    circuit = make_layered_circuit(5, 2)
    peer = make_jax_implementation(
        lambda draws: 1 - 3 * (jax.vmap(compute_bloch_vectors)(_compute_states(draws)) ** 2).mean(),
        draw_angles(sample_count, 35),
    )
    return {
        KETLEARN: lambda: diagnostics.entangling_capability(circuit, n_samples=sample_count),
        ON_JAX: peer,
    }


@register_job(
    "diagnostics.kernel_concentration",
    "{} rows, 5 qubits",
    191,
    make_peer_rule(1e-2),
    growth_exponent=2,
    smoke_size=191,
)
def benchmark_kernel_concentration(row_count: int) -> Implementations:
    """Compute the mean and variance of the off-diagonal kernel entries."""
    X, kernel = make_rng().uniform(-1, 1, (row_count, 5)), FidelityKernel("iqp", 2)

    def compute_moments(row_states: Any) -> Any:
        gram, pairs = compute_overlaps(row_states, row_states), row_count * (row_count - 1)
        mean = (gram.sum() - row_count) / pairs
        return mean, (np.vdot(gram, gram) - row_count) / pairs - mean**2

    return {
        KETLEARN: lambda: tuple(diagnostics.kernel_concentration(kernel, X)),
        ON_JAX: make_jax_implementation(vectorize_rows(compute_iqp_state), X, postprocess=compute_moments),
    }
