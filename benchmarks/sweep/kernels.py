"""Kernels and kernel models. Peers compute one state per row, and one matrix product."""

from typing import Any

import numpy as np
from joblib import parallel_config
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import ketlearn as kl
from benchmarks.circuits import make_rng
from benchmarks.libraries import import_lazily, jax, jnp, qml
from benchmarks.processes import make_rust_implementation
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step
from benchmarks.sweep._jax import (
    ON_JAX,
    compute_bloch_vectors,
    compute_iqp_state,
    compute_overlaps,
    make_jax_implementation,
    run_qnode,
    vectorize_rows,
)
from ketlearn.kernel import FidelityKernel, ProjectedKernel, QuantumKernelRidge, QuantumSVC

ROWS = "{} rows, 7 qubits"

# These parameters disable preprocessing, so the kernel receives the raw columns.
NO_PREPROCESSING: dict[str, Any] = {
    "bandwidth": 1.0,
    "n_qubits": 7,
    "scale": None,
    "reduce": None,
    "random_state": 1,
}


def make_table(row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows scaled for the IQP encoding, and binary labels."""
    X, y = make_blobs(row_count, 7, 2)
    return X / 5, y


@register_job("kernel.FidelityKernel", ROWS, 173, make_peer_rule(), growth_exponent=2)
def benchmark_fidelity_kernel(row_count: int) -> Implementations:
    """Compute the Gram matrix of a twice-repeated IQP encoding."""
    X, kernel = make_table(row_count)[0], FidelityKernel("iqp", 2)
    return {
        KETLEARN: lambda: kernel(X),
        ON_JAX: make_jax_implementation(
            vectorize_rows(compute_iqp_state), X, postprocess=lambda s: compute_overlaps(s, s)
        ),
    }


@register_job("", ROWS + ", 1,009 shots", 61, make_peer_rule(0.15), growth_exponent=3)
def benchmark_sampled_kernel(row_count: int) -> Implementations:
    """Estimate the Gram matrix from shots, and project it to be positive semidefinite."""
    X, kernel, generator = make_table(row_count)[0], FidelityKernel("iqp", 2, shots=1009, seed=1), make_rng()

    def sample_gram(states: Any) -> Any:
        gram, lower_indices = np.eye(row_count), np.tril_indices(row_count, -1)
        gram[lower_indices] = (
            generator.binomial(1009, compute_overlaps(states, states)[lower_indices].clip(0, 1)) / 1009
        )
        values, vectors = np.linalg.eigh(gram)
        return vectors * values.clip(0) @ vectors.T

    return {
        KETLEARN: lambda: kernel(X),
        ON_JAX: make_jax_implementation(vectorize_rows(compute_iqp_state), X, postprocess=sample_gram),
    }


@register_job("kernel.ProjectedKernel", ROWS, 173, make_peer_rule(), growth_exponent=2)
def benchmark_projected_kernel(row_count: int) -> Implementations:
    """Compute the Gram matrix of an RBF kernel on the qubits' Bloch vectors."""
    X, kernel = make_table(row_count)[0], ProjectedKernel("iqp", 2, gamma=0.3)
    peer = make_jax_implementation(
        vectorize_rows(lambda x: compute_bloch_vectors(compute_iqp_state(x))),
        X,
        postprocess=lambda z: rbf_kernel(z, gamma=0.3),
    )
    return {KETLEARN: lambda: kernel(X), ON_JAX: peer}


@register_job("", "{} rows, 4 qubits, 20 steps", 29, make_peer_rule(0.02), growth_exponent=2)
def benchmark_kernel_alignment(row_count: int) -> Implementations:
    """Train a kernel's weights by full-batch Adam, and return the alignment."""
    (X, y), circuit = make_blobs(row_count, 4, 2), kl.Circuit(4)
    kl.templates.iqp_encoding(circuit, circuit.inputs(4) * circuit.weights(4))

    def run_ketlearn() -> float:
        kernel = FidelityKernel(circuit, weights=np.full(4, 0.3))
        return kernel.align(X, y, max_iter=20, learning_rate=0.01, batch_size=row_count).alignment(X, y)

    def compute_alignment(weights: Any, X: Any, signs: Any) -> Any:
        states = jax.vmap(lambda x: run_qnode(4, lambda: qml.IQPEmbedding(x * weights, range(4)), qml.state))(
            X
        )
        gram = compute_overlaps(states, states)
        gram = gram - gram.mean(0) - gram.mean(1)[:, None] + gram.mean()
        return signs @ gram @ signs / jnp.linalg.norm(gram) / (signs @ signs)

    def train_model(*data: Any) -> Any:
        def take_adam_step(state: Any, step: Any) -> Any:
            weights, mean, square = state
            value, gradient = jax.value_and_grad(compute_alignment)(weights, *data)
            mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
            update = mean / (1 - 0.9**step) / (jnp.sqrt(square / (1 - 0.99**step)) + 1e-8)
            return (weights + 0.01 * update, mean, square), value

        return jax.lax.scan(
            take_adam_step, (jnp.full(4, 0.3), jnp.zeros(4), jnp.zeros(4)), jnp.arange(1.0, 22)
        )[1][-1]

    return {KETLEARN: run_ketlearn, ON_JAX: make_jax_implementation(train_model, X, y - y.mean())}


@register_job(
    "dask.DaskBackend", ROWS, 173, make_baseline_rule("the same blocks", tolerance=1e-12), growth_exponent=2
)
def benchmark_kernel_on_dask(row_count: int) -> Implementations:
    """Distribute blocks of 400 rows over the threads of an in-process cluster."""
    X, kernel = make_table(row_count)[0], FidelityKernel("iqp", 2)

    def make_cluster_implementation(backend: Step) -> Implementation:
        def prepare_step() -> Step:
            client = import_lazily("distributed").Client(
                processes=False, dashboard_address=None, set_as_default=False
            )

            def run_step() -> Any:
                with client.as_current(), parallel_config(backend=backend()):
                    return kernel.in_blocks(X, block_size=400)

            return run_step

        return Implementation(prepare_step, KETLEARN)

    return {
        KETLEARN: make_cluster_implementation(lambda: import_lazily("ketlearn.dask").DaskBackend()),
        "joblib": make_cluster_implementation(lambda: "dask"),
    }


@register_job("kernel.QuantumSVC", ROWS, 157, make_peer_rule(0.02), growth_exponent=2)
def benchmark_svc(row_count: int) -> Implementations:
    """Fit with fixed hyperparameters, and compute each row's decision function."""
    X, y = make_table(row_count)

    def fit_precomputed(states: Any) -> Any:
        return make_fit_predict_step(
            SVC(kernel="precomputed"), compute_overlaps(states, states), y, "decision_function"
        )()

    return {
        KETLEARN: make_fit_predict_step(
            QuantumSVC(FidelityKernel("iqp", 2), C=1.0, **NO_PREPROCESSING), X, y, "decision_function"
        ),
        f"{ON_JAX}, SVC": make_jax_implementation(
            vectorize_rows(compute_iqp_state), X, postprocess=fit_precomputed
        ),
    }


@register_job("kernel.QuantumKernelRidge", ROWS, 157, make_peer_rule(1e-6), growth_exponent=3)
def benchmark_kernel_ridge(row_count: int) -> Implementations:
    """Fit with fixed hyperparameters, and predict each row."""
    X = make_table(row_count)[0]
    y = np.sin(5 * X[:, 0]) + X[:, 1]

    def fit_precomputed(states: Any) -> Any:
        return make_fit_predict_step(
            KernelRidge(0.1, kernel="precomputed"), compute_overlaps(states, states), y
        )()

    return {
        KETLEARN: make_fit_predict_step(
            QuantumKernelRidge(FidelityKernel("iqp", 2), alpha=0.1, fit_intercept=False, **NO_PREPROCESSING),
            X,
            y,
        ),
        f"{ON_JAX}, KernelRidge": make_jax_implementation(
            vectorize_rows(compute_iqp_state), X, postprocess=fit_precomputed
        ),
    }


@register_job(
    "",
    "{} rows, 9 features",
    71,
    make_baseline_rule("a classical kernel, with the same grid size"),
    growth_exponent=2,
)
def benchmark_svc_tuned(row_count: int) -> Implementations:
    """Fit with defaults, which cross-validate 15 settings."""
    X, y = make_blobs(row_count, 9)
    search = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": np.logspace(-2.5, 0, 5)})
    return {
        KETLEARN: make_fit_predict_step(QuantumSVC(random_state=1), X, y),
        "scikit-learn": make_fit_predict_step(search, X, y),
    }


@register_job("", ROWS, 173, make_peer_rule(), growth_exponent=2, interface="Rust")
def benchmark_rust_kernel(row_count: int) -> Implementations:
    """Compute the Gram matrix of a twice-repeated IQP encoding."""
    return {
        **benchmark_fidelity_kernel(row_count),
        KETLEARN: make_rust_implementation("kernel", rows=make_table(row_count)[0]),
    }
