import _thread
import json
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from sklearn import datasets
from sklearn.model_selection import cross_val_score

import ketlearn as kl
from examples import study
from ketlearn.variational import VariationalClassifier, VariationalRegressor

X, y = datasets.load_iris(return_X_y=True)


def make_fast_classifier(**parameters):
    return VariationalClassifier(**{"max_iter": 20, "random_state": 0} | parameters)


@pytest.mark.parametrize(
    ("estimator_class", "name", "min_score"),
    [
        (VariationalClassifier, "iris", 0.96),
        (VariationalClassifier, "wine", 0.96),
        (VariationalClassifier, "breast_cancer", 0.96),
        (VariationalClassifier, "digits", 0.90),
        (VariationalRegressor, "diabetes", 0.45),
    ],
)
def test_defaults_reach_min_score_on_real_data(estimator_class, name, min_score):
    data = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert cross_val_score(estimator_class(random_state=0), *data, cv=5).mean() >= min_score


@pytest.mark.parametrize("seed", range(4))
def test_defaults_fit_two_moons(seed):
    train, test = (
        datasets.make_moons(row_count, noise=0.1, random_state=seed + row_count) for row_count in (100, 500)
    )
    assert VariationalClassifier(random_state=seed).fit(*train).score(*test) > 0.97


def test_defaults_reach_min_score_on_benchmark_study(external_data_directory):
    assert study.compute_default_accuracy(external_data_directory, VariationalClassifier, seeds=3) >= 0.92


def test_many_classes_with_text_labels():
    points, blob = datasets.make_blobs(80, centers=[[0, 0], [0, 9], [9, 0], [9, 9]], random_state=0)
    labels = np.array(list("abcd"))[blob]
    model = VariationalClassifier(random_state=0).fit(points, labels)
    assert_array_equal(model.predict(points), labels)
    assert_allclose(model.predict_proba(points).sum(axis=1), 1)


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], [1.0, 2.0], ["1", "é"]])
def test_label_dtype_survives_save_and_load(labels, tmp_path):
    make_fast_classifier().fit([[0], [1]], labels).save(tmp_path / "model")
    assert_array_equal(kl.load(tmp_path / "model").classes_, np.array(labels), strict=True)


def test_saved_tensors_and_circuit_reproduce_probabilities(tmp_path):
    model = make_fast_classifier(scale=None).fit(X, y)
    model.save(tmp_path / "model")
    with safe_open(tmp_path / "model", framework="numpy") as file:
        assert json.loads(file.metadata()["ketlearn"])["format_version"] == 2
        assert_allclose(
            model.encode(X), X @ file.get_tensor("encoder.weight") + file.get_tensor("encoder.bias")
        )
        values = model.circuit_.compile([kl.Z(qubit) for qubit in range(model.n_qubits_)])(model.encode(X))
        exp_logits = np.exp(values @ file.get_tensor("head.weight") + file.get_tensor("head.bias"))
    assert_allclose(model.predict_proba(X), exp_logits / exp_logits.sum(axis=1, keepdims=True))
    assert model.resources_["prediction"]["cx_gates"] == model.circuit_.resources().cx_gates


def test_all_pandas_column_types_are_preprocessed():
    row = np.arange(30)
    frame = pd.DataFrame(
        {
            "count": pd.array([None, *row[1:] % 7], dtype="Int64"),
            "flag": row % 2 == 0,
            "spelled": [None, *(str(value) for value in row[1:] / 4)],
            "colour": pd.array(["red", "blue", None] * 10, dtype="string"),
            "code": pd.Categorical(row % 3),
            "name": [f"person {value}" for value in row],
            "day": pd.to_datetime(["2024-01-01", "2024-02-01", None] * 10),
        }
    )
    model = make_fast_classifier().fit(frame, row % 2)
    assert model.notes_ == [
        'imputed missing values with the median: "count", "spelled"',
        'encoded as categories: "colour", "code"',
        'dropped as ids or free text: "name"',
        'converted to seconds, with the median for missing or unreadable values: "day"',
    ]
    assert model.score(frame, row % 2) == 1


def test_non_numeric_cell_is_reported():
    frame = pd.DataFrame({"width": [*X[:-1, 0], "wide"]})
    with pytest.raises(kl.DataError, match='row 149, column "width": "wide" is not a number'):
        make_fast_classifier().fit(frame, y)


def test_wide_table_retains_all_features():
    wide_rows = np.random.default_rng(0).normal(size=(12, 400))
    model = make_fast_classifier().fit(wide_rows, np.arange(12) % 2)
    assert model.notes_ == []
    assert model.score(wide_rows, np.arange(12) % 2) == 1


def test_float32_matches_float64():
    float32_result, float64_result = (
        make_fast_classifier(dtype=dtype).fit(X, y).predict_proba(X) for dtype in ("float32", "float64")
    )
    assert 0 < abs(float32_result - float64_result).max() < 1e-3


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_qubits", "many"),
        ("n_qubits", 31),
        ("n_layers", -1),
        ("n_layers", 2.5),
        ("max_iter", 0),
        ("batch_size", 0),
        ("learning_rate", float("nan")),
        ("penalty", -1),
        ("architecture", "deep"),
        ("entangle", "no"),
        ("optimizer", "sgd"),
        ("validation_fraction", 1),
        ("n_iter_no_change", 0),
        ("tol", -1),
        ("warm_start", None),
        ("callback", 3),
        ("shots", 0),
        ("noise", 0.1),
        ("scale", "robust"),
        ("reduce", 3),
        ("dtype", "float16"),
        ("random_state", -1),
        ("n_jobs", 0),
        ("verbose", "yes"),
    ],
)
def test_invalid_parameter_error_names_parameter_and_value(name, value):
    with pytest.raises(kl.InvalidArgumentError, match=f"^{name} .*must be .*; got '?{value}"):
        make_fast_classifier(**{name: value}).fit(X, y)


def test_one_class_is_rejected():
    with pytest.raises(kl.InvalidArgumentError, match="one class"):
        make_fast_classifier().fit(X[:50], y[:50])


def test_progress_bar_requires_verbose_or_terminal(capsys):
    make_fast_classifier().fit(X, y)
    assert capsys.readouterr().err == ""
    make_fast_classifier(verbose=True).fit(X, y)
    assert "20/20" in capsys.readouterr().err


def test_interrupt_stops_fit():
    model = make_fast_classifier(max_iter=10_000_000)
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y)
    assert not hasattr(model, "classes_")


def test_outliers_do_not_dominate_column_scaling():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y, with_outliers = X[:, 0] > 0, X.copy()
    with_outliers[:3, 0] = 999999, -9999, 999999
    assert VariationalClassifier(random_state=0).fit(with_outliers, y).score(X, y) > 0.95
