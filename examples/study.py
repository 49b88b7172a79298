"""Six data sets of the benchmark study of Bowles, Ahmed and Schuld (2024), and ketlearn's models on them.

``python -m examples.published`` prints the results. docs/published.md says where the files come from.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from ketlearn.kernel import FidelityKernel


class Published(NamedTuple):
    """The study's ``C`` and accuracies for its IQP kernel, and its best quantum model's test accuracy."""

    cost: float
    train: float
    test: float
    best: float


PUBLISHED_RESULTS = {
    "linearly_separable_2d": Published(100, 1, 1, 1),
    "linearly_separable_10d": Published(10, 1, 0.8167, 1),
    "hidden_manifold-6manifold-10d": Published(1, 1, 0.85, 0.9),
    "mnist_3-5_2d-250": Published(1, 0.776, 0.728, 0.728),
    "two_curves-5degree-0.1offset-10d": Published(10, 1, 1, 1),
    "two_curves-10d-10degree": Published(100, 0.9958, 0.95, 0.967),
}


def load_split(data_directory, name):
    """Return the training rows and labels, and the test rows and labels."""
    paths = [Path(data_directory, "qml-benchmarks", f"{name}_{part}.csv") for part in ("train", "test")]
    return [(table[:, :-1], table[:, -1]) for table in (np.loadtxt(path, delimiter=",") for path in paths)]


def compute_iqp_accuracies(data_directory, name):
    """Return the train and the test accuracy of the IQP kernel, with the study's scaling and settings."""
    (rows, labels), test = load_split(data_directory, name)
    scale = MinMaxScaler((-np.pi / 2, np.pi / 2)).fit(rows).transform
    model = SVC(kernel=FidelityKernel("iqp", repeats=1), C=PUBLISHED_RESULTS[name].cost).fit(
        scale(rows), labels
    )
    return [model.score(scale(X), y) for X, y in [(rows, labels), test]]


def compute_default_accuracy(data_directory, estimator_class, seeds):
    """Return the mean test accuracy of a classifier with its defaults, over the sets and the seeds."""
    splits = [load_split(data_directory, name) for name in PUBLISHED_RESULTS]
    return np.mean(
        [
            estimator_class(random_state=n).fit(*train).score(*test)
            for train, test in splits
            for n in range(seeds)
        ]
    )
