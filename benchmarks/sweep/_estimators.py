"""Synthetic tables, and benchmark steps for estimators."""

from typing import Any

import numpy as np

from benchmarks.circuits import make_rng
from benchmarks.libraries import pd
from benchmarks.registry import Implementation, Step


def make_blobs(
    row_count: int, feature_count: int, class_count: int = 3, stream: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return slightly overlapping Gaussian blobs and their labels. All streams share the centers."""
    centers, labels = (
        make_rng(feature_count).normal(size=(class_count, feature_count)),
        np.arange(row_count) % class_count,
    )
    return centers[labels] * 3 / feature_count**0.5 + make_rng(stream).normal(
        size=(row_count, feature_count)
    ), labels


def make_raw_table(row_count: int) -> Any:
    """Return a DataFrame of five numeric columns with missing values, a text column and the target."""
    X, labels = make_blobs(row_count, 6)
    frame = pd.DataFrame(X[:, :5].round(3)).add_prefix("x").mask(make_rng().random((row_count, 5)) < 0.03)
    colors = np.array(["red", "green", "blue"])[np.digitize(X[:, 5], [-0.5, 0.5])]
    return frame.assign(color=colors, kind=np.array(["ash", "elm", "oak"])[labels])


def make_fit_predict_step(model: Any, X: Any, y: Any, method_name: str = "predict") -> Step:
    """Return a step that fits ``model`` and calls ``method_name`` on the training rows."""
    return lambda: getattr(model.fit(X, y), method_name)(X)


def make_prediction(model: Any, X: Any, y: Any, rows: Any, method_name: str = "predict") -> Implementation:
    """Return an implementation that calls ``method_name`` of a prefitted model on ``rows``."""

    def prepare_step() -> Step:
        method = getattr(model.fit(X, y), method_name)
        return lambda: method(rows)

    return Implementation(prepare_step)
