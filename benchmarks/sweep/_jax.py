"""PennyLane's default.qubit under JAX, which is the fastest peer for batches of small circuits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.libraries import jax, jnp, qml
from benchmarks.registry import Implementation, Step

ON_JAX = "PennyLane on JAX"


def make_jax_implementation(
    function: Callable[..., Any], *arguments: Any, postprocess: Callable[[Any], Any] | None = None
) -> Implementation:
    """Return a JIT-compiled float64 call of ``function``. ``postprocess`` runs on its result in NumPy."""

    def prepare_step() -> Step:
        jax.config.update("jax_enable_x64", True)
        compiled, device_arguments = jax.jit(function), [jnp.asarray(argument) for argument in arguments]
        if postprocess:
            return lambda: postprocess(np.asarray(compiled(*device_arguments)))
        return lambda: jax.block_until_ready(compiled(*device_arguments))

    return Implementation(prepare_step, compiles=True)


def apply_layered_gates(x: Any, weights: Any) -> None:
    """Queue the layered model as PennyLane templates."""
    wires = range(weights.shape[1])
    qml.AngleEmbedding(x, wires, rotation="Y")
    qml.StronglyEntanglingLayers(weights, wires, ranges=[1] * weights.shape[0])


def run_qnode(
    qubit_count: int,
    apply_gates: Callable[[], object],
    queue_measurement: Callable[[], Any],
    device: str = "default.qubit",
) -> Any:
    """Run ``apply_gates`` once and return the result of ``queue_measurement``."""
    return qml.QNode(
        lambda: (apply_gates(), queue_measurement())[1], qml.device(device, qubit_count), interface="jax"
    )()


def compute_layered_state(x: Any, weights: Any) -> Any:
    """Return the state of the layered model for one row."""
    return run_qnode(len(x), lambda: apply_layered_gates(x, weights), qml.state)


def compute_z_values(state: Any) -> Any:
    """Return each qubit's Z expectation, by one matrix product with the probabilities."""
    qubit_count = len(state).bit_length() - 1
    return (state.real**2 + state.imag**2) @ (
        1.0 - 2 * (np.arange(len(state))[:, None] >> np.arange(qubit_count)[::-1] & 1)
    )


def compute_bloch_vectors(state: Any) -> Any:
    """Return the concatenated X, Y and Z expectations of all qubits."""
    qubit_views = [state.reshape(1 << qubit, 2, -1) for qubit in range(len(state).bit_length() - 1)]
    products = jnp.stack([2 * jnp.vdot(view[:, 0], view[:, 1]) for view in qubit_views])
    return jnp.concatenate([products.real, products.imag, compute_z_values(state)])


def compute_iqp_state(x: Any) -> Any:
    """Return the state of one row under two repeats of the IQP encoding."""
    return run_qnode(len(x), lambda: qml.IQPEmbedding(x, range(len(x)), n_repeats=2), qml.state)


def vectorize_rows(function: Callable[..., Any]) -> Callable[..., Any]:
    """Vectorize ``function`` over its first argument; the other arguments are shared."""
    return lambda rows, *shared: jax.vmap(lambda row: function(row, *shared))(rows)


def compute_overlaps(first: Any, second: Any) -> Any:
    """Return the fidelity of each pair of states, by one BLAS product."""
    products = first @ second.conj().T
    return products.real**2 + products.imag**2
