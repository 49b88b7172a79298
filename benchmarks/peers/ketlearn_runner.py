"""ketlearn, through its public Python API."""

from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.problem import Problem
from benchmarks.registry import Step


def make_training_step(problem: Problem) -> Step:
    """Return a step through `vjp`."""
    circuit = kl.Circuit.from_json(problem.circuit)
    program = circuit.compile([kl.Z(0)], dtype=problem.dtype, input_gradients=False, device=problem.device)
    inputs, flat_weights = np.array(problem.inputs, problem.dtype), np.array(problem.weights, problem.dtype)
    targets = np.array(problem.targets, problem.dtype)[:, None]
    (shape,) = circuit.weight_shapes.values()
    weights, row_count = flat_weights.reshape(shape), len(targets)

    def run_step() -> tuple[Any, ...]:
        values, pullback = program.vjp(inputs, weights)
        error = values - targets
        return np.vdot(error, error) / row_count, pullback(error * (2 / row_count))[1]

    return run_step
