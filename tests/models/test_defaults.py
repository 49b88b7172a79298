"""Default settings on ordinary tables: duplicates, outliers, categories, dates, weights and many columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_moons
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_score

import ketlearn as kl
from ketlearn.kernel import QuantumKernelRidge, QuantumSVC
from ketlearn.variational import VariationalClassifier, VariationalRegressor

parametrize_classifier = pytest.mark.parametrize("estimator", [VariationalClassifier, QuantumSVC])
parametrize_regressor = pytest.mark.parametrize("estimator", [VariationalRegressor, QuantumKernelRidge])


def score_second_half(estimator, X, y):
    split_index = len(y) // 2
    return (
        estimator(random_state=0)
        .fit(X[:split_index], y[:split_index])
        .score(X[split_index:], y[split_index:])
    )


@parametrize_regressor
@pytest.mark.parametrize("copy_count", [3, 6])
@pytest.mark.parametrize("jitter", [0, 1e-3])
def test_duplicate_rows_do_not_leak_into_tuning(estimator, copy_count, jitter, rng):
    X = rng.normal(size=(1150, 5))
    y = X[:, 0] + np.sin(X[:, 1])
    rows = np.repeat(np.arange(150), copy_count)
    X_train, y_train = (
        X[rows] + jitter * rng.normal(size=(len(rows), 5)),
        (y + 0.7 * rng.normal(size=1150))[rows],
    )
    assert estimator(random_state=0).fit(X_train, y_train).score(X[150:], y[150:]) >= 0.85


def draw_outlier_groups(rng):
    groups = rng.choice(3, 1000, p=[0.96, 0.02, 0.02])
    return (np.array([0, 100, 1000])[groups] + rng.random(1000))[:, None], groups


@parametrize_regressor
def test_regressor_separates_large_values(estimator, rng):
    X, _ = draw_outlier_groups(rng)
    assert_allclose(
        estimator(random_state=0).fit(X, X[:, 0]).predict([[100.5], [1000.5]]), [100, 1000], rtol=0.1
    )


@parametrize_classifier
def test_classifier_separates_large_values(estimator, rng):
    model = estimator(random_state=0).fit(*draw_outlier_groups(rng))
    assert model.predict([[0.5], [100.5], [1000.5]]).tolist() == [0, 1, 2]


@parametrize_classifier
@pytest.mark.parametrize("level_count", [200, 1000])
def test_every_category_is_encoded(estimator, level_count, rng):
    codes, classes = np.tile(np.arange(level_count), 11), rng.integers(2, size=level_count)
    X, y = pd.DataFrame({"city": [f"c{code}" for code in codes]}), classes[codes]
    model = estimator(random_state=0).fit(X[level_count:], y[level_count:])
    assert model.score(X[:level_count], y[:level_count]) >= 0.95


def draw_dates(rng, count, day_step=1):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(day_step * rng.integers(100, size=count), "D")


COLUMNS = {
    "store_id": lambda y, rng: rng.permutation(20)[2 * rng.integers(10, size=len(y)) + y],
    "Comments": lambda y, rng: np.array(["good", "bad"])[y],
    "slot": lambda y, rng: np.array(["09:00", "17:30"])[y],
    "quarter": lambda y, rng: [f"2024Q{quarter}" for quarter in 1 + y + 2 * rng.integers(2, size=len(y))],
    "date": lambda y, rng: (
        pd.Timestamp("2024-01-01") + pd.to_timedelta(100 * (y + 0.9 * rng.random(len(y))), "D")
    ),
    "duration": lambda y, rng: pd.to_timedelta(y + 0.9 * rng.random(len(y)), "h"),
    "flag": lambda y, rng: np.where(y, 1, np.nan),
    "income": lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
    "closed": lambda y, rng: np.where(y, draw_dates(rng, len(y)).astype(str), "never"),
    "hour": lambda y, rng: draw_dates(rng, len(y)) + pd.to_timedelta(12 * y + 8 * rng.random(len(y)), "h"),
    "weekday": lambda y, rng: (
        draw_dates(rng, len(y), 7) + pd.to_timedelta(rng.integers(2, size=len(y)) + 4 * y, "D")
    ),
    "answer": lambda y, rng: np.r_[
        ["I prefer not to answer this question", "I did not understand what this question means"],
        np.array(["I agree with this statement in full", "I do not agree with this statement at all"])[y[2:]],
    ],
}


@parametrize_classifier
@pytest.mark.parametrize("name", COLUMNS)
def test_no_informative_column_is_dropped_for_its_name_or_type(estimator, name, rng, tmp_path):
    y = rng.integers(2, size=600)
    X = pd.DataFrame({"noise": rng.normal(size=600), name: COLUMNS[name](y, rng)})
    estimator(random_state=0).fit(X[:300], y[:300]).save(tmp_path / "model")
    assert kl.load(tmp_path / "model").score(X[300:], y[300:]) >= 0.97


@parametrize_classifier
@pytest.mark.parametrize("counter", [np.r_[1:201], np.r_[1001:1201], np.r_[1:200, np.nan], np.r_[1:200, 199]])
def test_row_counter_is_dropped_with_warning(estimator, counter, rng):
    X, y = np.c_[counter, rng.normal(size=200)], np.repeat([0, 1], 100)
    with pytest.warns(kl.DroppedColumnWarning, match='row counter: "0"'):
        scores = cross_val_score(estimator(random_state=0), X, y, cv=KFold(5, shuffle=True, random_state=0))
    assert scores.mean() < 0.62


def test_compare_drops_row_counter(rng, tmp_path):
    table = np.c_[1:201, rng.normal(size=200), np.repeat([0, 1], 100)]
    np.savetxt(tmp_path / "table.csv", table, "%g", ",")
    with pytest.warns(kl.DroppedColumnWarning, match="row counter"):
        assert kl.compare(tmp_path / "table.csv", "2", budget=1).outcome == "no_better_than_chance"


@parametrize_classifier
def test_sample_weights_match_repeated_row_probabilities(estimator):
    X, y = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (2, 1)), np.array([0, 1, 1, 0, 1, 0, 0, 1])
    model = estimator(random_state=0).fit(X, y, sample_weight=np.repeat([90, 10], 4))
    assert_allclose(model.predict_proba(X[:4])[:, 1], [0.1, 0.9, 0.9, 0.1], atol=0.04)


@parametrize_regressor
def test_wide_table_uses_all_columns(estimator, rng):
    X = rng.normal(size=(600, 30))
    assert score_second_half(estimator, X, X.sum(1)) >= 0.9


def test_kernel_learns_sphere_in_20_dimensions(rng):
    X = rng.normal(size=(1200, 20))
    assert score_second_half(QuantumSVC, X, (X**2).sum(1) > 19.3) >= 0.85


def test_variational_model_learns_from_hundreds_of_correlated_columns(rng):
    factors = rng.normal(size=(800, 5))
    X = factors @ rng.normal(size=(5, 600)) + rng.normal(size=(800, 600))
    assert score_second_half(VariationalClassifier, X, factors.argmax(1)) >= 0.88


@pytest.mark.parametrize("entangle", [False, True])
def test_two_moons_are_learned_from_every_seed(entangle):
    X, y = make_moons(300, noise=0.1, random_state=0)
    models = (VariationalClassifier(entangle=entangle, random_state=seed) for seed in range(20))
    assert min(model.fit(X, y).score(X, y) for model in models) >= 0.98


@pytest.mark.parametrize("is_classification", [False, True])
def test_compare_random_forest_matches_scikit_learn(is_classification, rng):
    X = rng.uniform(-1, 1, (500, 12))
    y = (X[:, 0] > 0.3) ^ (X[:, 1] > -0.3) if is_classification else np.sign(X[:, 0]) + X[:, 1] ** 2
    comparison = kl.compare(X, y, budget=2, n_folds=3, n_qubits=4)
    forest = RandomForestClassifier if is_classification else RandomForestRegressor
    expected = cross_val_score(forest(max_features=None, random_state=0), X, y, cv=3).mean()
    assert comparison.to_frame().set_index("name").loc["random forest", "score"] == pytest.approx(
        expected, abs=0.03
    )
    assert comparison.outcome != "quantum_better"
