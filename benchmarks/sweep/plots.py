"""Rasterized plots, compared with a minimal matplotlib plot of the same data."""

from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
from sklearn.inspection import DecisionBoundaryDisplay

from benchmarks.circuits import make_rng
from benchmarks.libraries import import_lazily
from benchmarks.registry import KETLEARN, Implementations, Step, make_baseline_rule, register_job
from benchmarks.sweep._estimators import make_blobs
from ketlearn.cluster import DeltaKMeans
from ketlearn.variational import VariationalClassifier

figures, plot = import_lazily("matplotlib.figure"), import_lazily("ketlearn.plot")

MINIMAL_PLOT_RULE = make_baseline_rule("a minimal plot")


def _compare_plots(
    draw_ketlearn: Callable[[Any], object], draw_matplotlib: Callable[[Any], object]
) -> Implementations:
    def make_step(draw: Callable[[Any], object]) -> Step:
        def render_plot() -> None:
            figure = figures.Figure()
            draw(figure.subplots())
            figure.savefig(BytesIO(), format="raw")

        return render_plot

    return {KETLEARN: make_step(draw_ketlearn), "matplotlib": make_step(draw_matplotlib)}


@register_job("plot.training_curve", "{} steps", 211, MINIMAL_PLOT_RULE)
def benchmark_plot_curve(step_count: int) -> Implementations:
    """Plot the loss."""
    model = VariationalClassifier(2, max_iter=step_count, random_state=1).fit(*make_blobs(12, 2))
    return _compare_plots(
        lambda ax: plot.training_curve(model, ax=ax), lambda ax: ax.plot(model.loss_history_)
    )


@register_job("plot.decision_boundary", "{} rows", 307, MINIMAL_PLOT_RULE)
def benchmark_plot_boundary(row_count: int) -> Implementations:
    """Plot a classifier's regions."""
    X, y = make_blobs(row_count, 2)
    model = VariationalClassifier(max_iter=10, random_state=1).fit(X, y)

    def draw_minimal(ax: Any) -> None:
        DecisionBoundaryDisplay.from_estimator(model, X, response_method="predict", ax=ax)
        ax.scatter(*X.T, c=y)

    return _compare_plots(lambda ax: plot.decision_boundary(model, X, y, ax=ax), draw_minimal)


@register_job("plot.clusters", "{} rows", 1009, MINIMAL_PLOT_RULE)
def benchmark_plot_clusters(row_count: int) -> Implementations:
    """Plot rows by cluster."""
    X = make_blobs(row_count, 2)[0]
    model = DeltaKMeans(3, n_init=1, random_state=1).fit(X)
    return _compare_plots(
        lambda ax: plot.clusters(model, X, ax=ax), lambda ax: ax.scatter(*X.T, c=model.predict(X))
    )


@register_job("plot.gram", "{} rows", 101, MINIMAL_PLOT_RULE, growth_exponent=2)
def benchmark_plot_gram(row_count: int) -> Implementations:
    """Plot a kernel matrix."""
    matrix = make_rng().random((row_count, row_count))
    return _compare_plots(
        lambda ax: plot.gram(matrix, np.arange(row_count) % 3, ax=ax), lambda ax: ax.imshow(matrix)
    )


@register_job("plot.patterns", "{} patterns of 49 bits", 3, MINIMAL_PLOT_RULE)
def benchmark_plot_patterns(count: int) -> Implementations:
    """Plot patterns as tiles."""
    bits = make_rng().integers(2, size=(count, 49))
    return _compare_plots(
        lambda ax: plot.patterns({"stored": bits}, ax=ax), lambda ax: ax.imshow(bits.reshape(-1, 7).T)
    )
