"""The training step of peers that run on JAX."""

from collections.abc import Callable
from typing import Any

from benchmarks.problem import Problem
from benchmarks.registry import Step


def make_jax_training_step(problem: Problem, model: Callable[[Any, Any], Any]) -> Step:
    """Return a JIT-compiled step for the full batch. ``model`` takes one row and the weights."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_default_device", jax.devices(problem.device)[0])

    def compute_loss(weights: Any, rows: Any, targets: Any) -> Any:
        return jnp.mean((jax.vmap(model, (0, None))(rows, weights) - targets) ** 2)

    step = jax.jit(jax.value_and_grad(compute_loss))
    weights, columns, targets = (
        jnp.asarray(data, problem.dtype) for data in (problem.weights, problem.columns, problem.targets)
    )
    rows = columns.T
    return lambda: tuple(jax.block_until_ready(step(weights, rows, targets)))
