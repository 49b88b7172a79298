"""Scores of the default estimators on typical tables, compared with scikit-learn's default RBF SVM.

Run it as ``python -m benchmarks.defaults``. The baseline imputes, standardizes and one-hot encodes, and
converts dates to int64. Each score is the mean over random splits: accuracy, balanced accuracy for
imbalanced tables, or R². The exit code is 1 if a target is missed.
"""

import argparse
import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from benchmarks.default_tables import TABLES, Split
from ketlearn import DroppedColumnWarning
from ketlearn.kernel import QuantumKernelRidge, QuantumSVC
from ketlearn.variational import VariationalClassifier, VariationalRegressor

MAX_MEAN_DEFICIT = 0.02
MAX_KERNEL_DEFICIT = 0.10
ESTIMATORS = {
    "classification": {"variational": VariationalClassifier, "kernel": QuantumSVC},
    "regression": {"variational": VariationalRegressor, "kernel": QuantumKernelRidge},
}


def score_baseline(split: Split, task: str) -> float:
    """Return the test score of scikit-learn's pipeline."""
    train, test = (
        frame.apply(lambda column: column.astype("int64") if column.dtype.kind in "mM" else column)
        for frame in (split.X_train, split.X_test)
    )
    encoder = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = SVC() if task == "classification" else SVR()
    model.fit(encoder.fit_transform(train), split.y_train, split.sample_weight)
    return split.score(model.predict(encoder.transform(test)))


def evaluate_split(name: str, seed: int) -> dict[str, Any]:
    """Return the scores and fit times on one split of a table."""
    task, make_split = TABLES[name]
    split = make_split(np.random.default_rng(seed))
    record = {"task": task, "table": name, "baseline": score_baseline(split, task)}
    for family, estimator in ESTIMATORS[task].items():
        start = time.perf_counter()
        model = estimator(random_state=seed).fit(
            split.X_train, split.y_train, sample_weight=split.sample_weight
        )
        record[f"{family} seconds"] = time.perf_counter() - start
        record[family] = split.score(model.predict(split.X_test))
    return record


def main() -> None:
    """Print a row for each table, and the mean of each task."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help="the default is all")
    parser.add_argument("--splits", type=int, default=5, help="the number of random splits of each table")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DroppedColumnWarning)
    records = [evaluate_split(name, seed) for name in arguments.tables for seed in range(arguments.splits)]
    scores = pd.DataFrame(records).groupby(["task", "table"], sort=False).mean()
    means = scores.groupby("task").mean()
    deficits = (scores["baseline"] - scores["kernel"]).sort_values()
    print(scores.round(3).to_string(), means.round(3).to_string(), sep="\n\n")
    print(f"\nThe kernel's largest deficit is {deficits.iloc[-1]:.3f}, on {deficits.index[-1][1]}.")
    mean_deficit = (means["baseline"] - means[["variational", "kernel"]].min(axis=1)).max()
    sys.exit(int(mean_deficit > MAX_MEAN_DEFICIT or deficits.iloc[-1] > MAX_KERNEL_DEFICIT))


if __name__ == "__main__":
    main()
