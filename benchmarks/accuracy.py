"""Print the 5-fold scores and fit times of the default variational models on scikit-learn's data sets.

If ``KETLEARN_TEST_DATA`` is set, also print test accuracies on ``qml-benchmarks`` and ``clothing``.
"""

import argparse
import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ketlearn import DroppedColumnWarning
from ketlearn.variational import VariationalClassifier, VariationalRegressor

DATA_SETS = {
    "iris": (VariationalClassifier, LogisticRegression()),
    "wine": (VariationalClassifier, LogisticRegression()),
    "breast_cancer": (VariationalClassifier, LogisticRegression()),
    "digits": (VariationalClassifier, LogisticRegression(max_iter=1000)),
    "diabetes": (VariationalRegressor, RidgeCV()),
}


def print_study(directory: Path, seeds: range) -> None:
    """Print each architecture's mean test accuracy on ``directory``, with and without entanglement."""
    splits = [
        [
            np.loadtxt(str(path).removesuffix("train.csv") + part, delimiter=",")
            for part in ("train.csv", "test.csv")
        ]
        for path in sorted(directory.glob("*_train.csv"))
    ]

    def compute_accuracy(**parameters: Any) -> float:
        models = [VariationalClassifier(random_state=seed, verbose=False, **parameters) for seed in seeds]
        scores = [
            model.fit(train[:, :-1], train[:, -1]).score(test[:, :-1], test[:, -1])
            for model in models
            for train, test in splits
        ]
        return float(np.mean(scores))

    print("\n| Architecture | Mean test accuracy | With `entangle=False` |\n|---|---|---|")
    for name in "reuploading", "dressed", "amplitude":
        entangled, control = (
            compute_accuracy(architecture=name, entangle=entangle) for entangle in (True, False)
        )
        print(f"| {name} | {entangled:.3f} | {control:.3f} |", flush=True)


def print_transfer(directory: Path, seeds: range) -> None:
    """Print the test accuracy of each default head on the images in ``directory``."""
    from ketlearn.transfer import TransferClassifier

    print("\n| Head | Test accuracy by seed |\n|---|---|")
    for head in ("classical", "quantum"):
        models = [TransferClassifier(head=head, random_state=seed).fit(directory / "train") for seed in seeds]
        print(f"| {head} |", *(f"{model.score(directory / 'test'):.3f}" for model in models), "|", flush=True)


def main() -> None:
    """Print a Markdown table, with a linear model's score on the same folds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="the number of seeds to train with")
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore", DroppedColumnWarning)

    print("| Data | Metric | Mean | Worst seed | Linear model | Median fit | Slowest fit |")
    print("|---|---|---|---|---|---|---|")
    for name, (estimator_class, linear) in DATA_SETS.items():
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        runs = [
            cross_validate(estimator_class(random_state=seed, verbose=False), X, y, cv=5) for seed in seeds
        ]
        scores = [run["test_score"].mean() for run in runs]
        times = [run["fit_time"] for run in runs]
        baseline = cross_val_score(make_pipeline(StandardScaler(), linear), X, y, cv=5).mean()
        metric = "accuracy" if estimator_class is VariationalClassifier else "R²"
        print(
            f"| {name} | {metric} | {np.mean(scores):.3f} | {min(scores):.3f} | {baseline:.3f} "
            f"| {np.median(times):.2f} s | {np.max(times):.2f} s |",
            flush=True,
        )
    if "KETLEARN_TEST_DATA" in os.environ:
        print_study(Path(os.environ["KETLEARN_TEST_DATA"], "qml-benchmarks"), seeds)
        print_transfer(Path(os.environ["KETLEARN_TEST_DATA"], "clothing"), seeds)


if __name__ == "__main__":
    main()
