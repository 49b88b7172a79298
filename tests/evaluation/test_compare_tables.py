"""The verdict of `compare` warns about imbalanced, duplicated and heavy-tailed data."""

import numpy as np
import pytest

import ketlearn as kl

FAST_OPTIONS = {"budget": 1, "n_folds": 3, "n_qubits": 2}
X = np.random.default_rng(0).normal(size=(60, 2))


def test_perfect_recall_of_rare_class_beats_chance():
    is_minority = np.arange(200) < 10
    rows = np.random.default_rng(0).normal(size=(200, 2)) + 8 * is_minority[:, None]
    comparison = kl.compare(rows, is_minority, **FAST_OPTIONS)
    assert comparison.outcome == "no_difference"
    assert "One class has 190 of the 200 rows" in comparison.verdict[-1]


def test_verdict_warns_of_target_with_outliers():
    assert "variance is in 2 row(s)" in kl.compare(X, np.exp(4 * X[:, 0]), **FAST_OPTIONS).verdict[-1]


def test_duplicate_rows_with_random_labels_do_not_beat_chance():
    labels = np.random.default_rng(1).integers(2, size=60)
    assert (
        kl.compare(np.tile(X, (4, 1)), np.tile(labels, 4), **FAST_OPTIONS).outcome == "no_better_than_chance"
    )


@pytest.mark.parametrize(("rows", "y"), [(X, X[:, 0]), (X > 0, X[:, 0] > 0)])
def test_clean_table_gives_no_data_warning(rows, y):
    assert kl.compare(rows, y, **FAST_OPTIONS).verdict[-1].startswith("With 1000 shots")


def test_undersampled_class_error_names_max_rows():
    with pytest.raises(kl.InvalidArgumentError, match="in a sample of max_rows rows"):
        kl.compare(X, np.arange(60) < 6, max_rows=20)


def test_ignore_accepts_column_index():
    y = np.arange(60) % 2
    assert kl.compare(np.c_[X, y, y], 3, ignore=2, **FAST_OPTIONS).outcome == "no_better_than_chance"
