"""Checks common to all estimators. Classes are discovered, so new ones are covered automatically."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import ketlearn as kl
from tests.support.discovery import discover_exported_classes

# Tags are independent of parameters, and some constructors have required arguments.
ESTIMATORS = [
    cls
    for cls in discover_exported_classes()
    if issubclass(cls, BaseEstimator)
    and hasattr(cls, "fit")
    and get_tags(cls.__new__(cls)).input_tags.two_d_array
]


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return request.param(random_state=0)


@pytest.fixture
def data(estimator):
    return make_table(estimator)


def make_table(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=40), "colour": rng.choice(["red", "blue"], 40)})
    y = X["size"] + (X["colour"] == "red")
    if get_tags(estimator).input_tags.allow_nan:
        X.loc[3, "size"] = np.nan
    else:
        X["colour"] = X["colour"].eq("red") + rng.uniform(size=40)
    return X, y.gt(0.5).map({True: "high", False: "low"}) if is_classifier(estimator) else y


def get_output_method(model):
    names = ["predict_proba", "decision_function", "predict", "transform", "score_samples"]
    return next(getattr(model, name) for name in names if hasattr(model, name))


def compute_outputs(model, X):
    return get_output_method(model)(X)


def test_discovery_finds_every_family():
    assert {"VariationalClassifier", "VariationalRegressor", "QuantumSVC", "QuantumKernelRidge"} <= {
        cls.__name__ for cls in ESTIMATORS
    }


# Each BoltzmannMachine iteration diagonalizes a matrix of up to 1,024 rows.
FAST_PARAMETERS = {"BoltzmannMachine": {"max_iter": 2}}

# Elsewhere, folds and random draws depend on the row count. scikit-learn's SVC also fails this check.
SAMPLE_WEIGHT_XFAILS = {
    "check_sample_weight_equivalence_on_dense_data": "a weight is not the same as a repeated row"
}
SAMPLE_WEIGHT_EQUIVALENT = {"ConvPoolClassifier", "QuantumKernelRidge", "VariationalClassifier"}


@pytest.mark.filterwarnings("ignore:.*clusters are empty")
@parametrize_with_checks(
    [cls(**FAST_PARAMETERS.get(cls.__name__, {})) for cls in ESTIMATORS],
    expected_failed_checks=lambda estimator: (
        {} if type(estimator).__name__ in SAMPLE_WEIGHT_EQUIVALENT else SAMPLE_WEIGHT_XFAILS
    ),
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_save_load_round_trip(estimator, data, tmp_path):
    X, y = data
    estimator.fit(X, y).save(tmp_path / "model")
    loaded_model = kl.load(str(tmp_path / "model"))
    assert type(loaded_model) is type(estimator)
    assert loaded_model.get_params() == estimator.get_params()
    assert vars(loaded_model).keys() == vars(estimator).keys()
    assert loaded_model.resources_ == estimator.resources_
    assert_array_equal(compute_outputs(loaded_model, X), compute_outputs(estimator, X))


def test_pickles_predict_same_in_new_process():
    calls = []
    for cls in ESTIMATORS:
        X, y = make_table(estimator := cls(random_state=0))
        calls.append((get_output_method(estimator.fit(X, y)), X))
    code = "import pickle, sys; print([call(X).tolist() for call, X in pickle.load(sys.stdin.buffer)])"
    result = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(calls), capture_output=True, check=True
    )
    assert result.stdout.decode().strip() == str([call(X).tolist() for call, X in calls])


def test_clone_is_unfitted(estimator, data, tmp_path):
    with pytest.raises(NotFittedError):
        clone(estimator.fit(*data)).save(tmp_path / "model")


def test_parallel_search_over_pipeline_matches_serial_search(estimator, data):
    X, y = data[0][["size"]], data[1]
    pipeline = make_pipeline(StandardScaler(), estimator, *([] if hasattr(estimator, "score") else [Ridge()]))
    grid = {f"{pipeline.steps[1][0]}__random_state": [0, 1]}
    searches = [GridSearchCV(pipeline, grid, cv=2, n_jobs=n, error_score="raise").fit(X, y) for n in (1, 2)]
    assert_array_equal(*(search.cv_results_["mean_test_score"] for search in searches))


def test_failed_fit_preserves_previous_fit(estimator, data):
    X, y = data
    original_outputs = compute_outputs(estimator.fit(X, y), X)
    with pytest.raises(kl.KetlearnError, match=r"row 0, column .*inf"):
        estimator.fit(pd.DataFrame({"other": np.full(len(y), np.inf)}), y)
    assert_array_equal(compute_outputs(estimator, X), original_outputs)


def test_missing_or_truncated_file_raises_typed_error(estimator, data, tmp_path):
    path = tmp_path / "model"
    with pytest.raises(FileNotFoundError, match="model"):
        kl.load(path)
    estimator.fit(*data).save(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(kl.ModelFileError, match="truncated"):
        kl.load(path)
