"""The chain rule for peers whose adjoint method returns per-row derivatives with respect to angles."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.problem import Angle, Problem


def evaluate_angles(problem: Problem, angles: Sequence[Angle]) -> Any:
    """Return the angles of every row, with shape (rows, angles)."""
    columns, values = np.array(problem.columns), np.empty((len(problem.targets), len(angles)))
    for index, angle in enumerate(angles):
        values[:, index] = angle.evaluate(columns, problem.weights)
    return values


def make_loss_and_gradient(
    problem: Problem, angles: Sequence[Angle]
) -> Callable[[Any, Any], tuple[Any, ...]]:
    """Return a function that maps values and derivatives with respect to ``angles`` to loss and gradient."""
    targets, row_count = np.array(problem.targets), len(problem.targets)
    terms = [
        (index, term) for index, angle in enumerate(angles) for term in angle.terms if term.weight is not None
    ]
    angle_indices, weight_indices = np.array([(index, term.weight) for index, term in terms]).T
    factors = evaluate_angles(problem, [Angle((term._replace(weight=None),)) for _, term in terms]) * (
        2 / row_count
    )

    def compute_loss_and_gradient(values: Any, derivatives: Any) -> tuple[Any, ...]:
        error = np.ravel(values) - targets
        contributions = error @ (np.reshape(derivatives, (row_count, -1))[:, angle_indices] * factors)
        return error @ error / row_count, np.bincount(weight_indices, contributions, len(problem.weights))

    return compute_loss_and_gradient
