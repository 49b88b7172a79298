"""The nearest-neighbor classifier, against scikit-learn and against its own circuits."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy.spatial.distance import cdist
from scipy.stats import chi2_contingency
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

import ketlearn as kl
from ketlearn.neighbors import QuantumKNeighborsClassifier
from tests.support.model_editing import update_checksum

X5, Y5 = [[0, 0], [1, 0], [0, 2], [3, 3], [4, 3]], [0, 0, 0, 1, 1]


def make_unscaled_classifier(*arguments, **settings):
    return QuantumKNeighborsClassifier(*arguments, **{"scale": None, "random_state": 0} | settings)


def make_gaussian_blobs(row_count, column_count):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=row_count)
    return (
        rng.normal(size=(row_count, column_count)) + y[:, None],
        y,
        2 * rng.normal(size=(150, column_count)),
    )


@pytest.mark.parametrize(("row_count", "column_count", "k"), [(7, 1, 7), (600, 3, 1), (1100, 37, 6)])
def test_noiseless_classifier_matches_scikit_learn(row_count, column_count, k):
    X, y, queries = make_gaussian_blobs(row_count, column_count)
    actual, expected = make_unscaled_classifier(k, epsilon=0).fit(X, y), KNeighborsClassifier(k).fit(X, y)
    assert_allclose(actual.kneighbors(queries)[0], expected.kneighbors(queries)[0])
    assert_array_equal(actual.kneighbors(queries)[1], expected.kneighbors(queries)[1])
    assert_array_equal(actual.predict_proba(queries), expected.predict_proba(queries))
    assert_array_equal(actual.predict(queries), expected.predict(queries))
    means = make_unscaled_classifier(nearest="mean", epsilon=0).fit(X, y)
    assert_array_equal(means.predict(queries), NearestCentroid().fit(X, y).predict(queries))


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
@pytest.mark.parametrize("nearest", ["points", "mean"])
def test_default_noise_changes_few_predictions(load, nearest):
    X, queries, y, y_test = train_test_split(*load(return_X_y=True), random_state=0)
    noisy, exact = (
        make_unscaled_classifier(nearest=nearest, epsilon=setting, scale="auto").fit(X, y)
        for setting in ("auto", 0)
    )
    assert noisy.epsilon_ > 0
    assert np.mean(noisy.predict(queries) == exact.predict(queries)) > 0.97
    assert noisy.score(queries, y_test) > 0.8


@pytest.mark.parametrize("epsilon", ["auto", 0.5])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_distances_and_neighbors_are_within_epsilon(epsilon, scale, offset):
    X, y, queries = make_gaussian_blobs(700, 4)
    queries[0] = 1e4
    model = make_unscaled_classifier(epsilon=epsilon if epsilon == "auto" else epsilon * scale).fit(
        X * scale + offset, y
    )
    estimates, indices = model.kneighbors(queries * scale + offset)
    true_distances, bound = cdist(queries, X), model.epsilon_ / scale
    neighbor_distances = np.take_along_axis(true_distances, indices, axis=1)
    assert 0.05 * bound < abs(estimates / scale - neighbor_distances).max() <= bound
    assert (neighbor_distances <= np.sort(true_distances)[:, :5] + 2 * bound).all()


def test_matrix_product_rounding_does_not_drop_neighbors():
    X, y, _ = make_gaussian_blobs(900, 5)
    X[::2] += 1e7
    queries = np.vstack([X[:50] + 0.1, np.full(5, 1e3)])
    assert_array_equal(
        make_unscaled_classifier(epsilon=0).fit(X, y).kneighbors(queries)[1],
        cdist(queries, X).argsort()[:, :5],
    )
    assert_allclose(make_unscaled_classifier().fit(X, y).kneighbors([[1e60, 0, 0, 0, 0]])[0], 1e60)


@pytest.mark.parametrize("epsilon", [0, "auto"])
def test_zero_vectors_identical_rows_and_ties(epsilon):
    X, y = [[0, 0]] * 40 + [[1, 0], [0, 1], [-1, 0], [0, -1]] * 10, [0] * 40 + [1] * 40
    distances, indices = make_unscaled_classifier(3, epsilon=epsilon).fit(X, y).kneighbors([[0, 0], [0, 1]])
    assert_array_equal(distances, 0)
    assert_array_equal(indices, [[0, 1, 2], [41, 45, 49]])
    assert make_unscaled_classifier(1, epsilon=epsilon).fit(X[40:], np.arange(40) % 4).kneighbors([[0, 0]])[
        0
    ] == pytest.approx(1, 0.02)
    # Both classes have the mean 0.
    assert make_unscaled_classifier(nearest="mean", epsilon=epsilon).fit(X, y).predict([[0, 0]]) == [0]
    zeros = make_unscaled_classifier(3, epsilon=epsilon).fit(np.zeros((4, 2)), [1, 0, 1, 0])
    assert zeros.predict([[0, 0]]) == [1]
    assert_allclose(zeros.kneighbors([[3, 4]])[0], 5, rtol=0.01)


@pytest.mark.parametrize("qubit_count", ["auto", 2])
def test_prediction_depends_only_on_row_and_seed(qubit_count):
    X, y, queries = make_gaussian_blobs(600, 9)
    model = make_unscaled_classifier(epsilon=1, n_qubits=qubit_count, n_jobs=2).fit(X, y)
    batched = np.hstack(model.kneighbors(queries))
    assert_array_equal(np.hstack(model.set_params(n_jobs=1).kneighbors(queries[::-1]))[::-1], batched)
    for row in (0, 77, 149):
        assert_array_equal(np.hstack(model.kneighbors(queries[[row]]))[0], batched[row])
    assert (np.hstack(model.set_params(random_state=1).fit(X, y).kneighbors(queries)) != batched).any()


@pytest.mark.parametrize("nearest", ["points", "mean"])
def test_exact_circuits_give_exact_neighbors(nearest):
    queries = [[0.2, 0.1], [3, 2], [-9, 9]]
    emulated, simulated = (
        make_unscaled_classifier(2, nearest=nearest, epsilon=0, method=m).fit(X5, Y5)
        for m in ("emulate", "circuit")
    )
    assert_allclose(simulated.kneighbors(queries), emulated.kneighbors(queries), atol=1e-10)

    distances, indices = simulated.kneighbors(queries[2:])
    circuit, radius = simulated.distance_circuit(queries[2:], indices[0, 0])
    assert_allclose(circuit.compile(kl.Probabilities([0]))()[1], (distances[0, 0] / 2 / radius) ** 2)
    # The distance circuit has one extra, uncounted qubit that flags the estimated branch.
    assert circuit.n_qubits + (simulated.clock_qubits_ or 0) == simulated.n_qubits_


def test_noisy_circuit_and_emulator_distributions_match():
    # The rows are equal up to rounding, but each gets independent random draws.
    queries = 0.6 + 1e-12 * np.arange(4000)[:, None]
    samples = []
    for method, rows in [("emulate", 4000), ("circuit", 120)]:
        model = make_unscaled_classifier(2, epsilon=1.3, method=method).fit(
            [[-1], [0], [0.1], [1]], [0, 0, 1, 1]
        )
        samples.append([tuple(row) for row in np.hstack(model.kneighbors(queries[:rows])).round(6)])
    common = [index for index in set(samples[0]) if samples[0].count(index) > 150]
    assert len(common) > 1
    assert sum(index in common for index in samples[1]) > 90
    assert chi2_contingency([[rows.count(index) for index in common] for rows in samples]).pvalue > 1e-3


def test_loading_circuit_encodes_centered_rows():
    model = make_unscaled_classifier(2, epsilon=0.1).fit(X5, Y5)
    state = model.circuit_.compile(kl.State())(model.encode(X5))
    centered = X5 - np.mean(X5, axis=0)
    assert_allclose(state[:, :2], centered / np.linalg.norm(centered, axis=1).max(), atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be at least 1"),
        ({"n_neighbors": 6}, "at most the 5 training rows"),
        ({"epsilon": -1}, "epsilon must be finite and at least 0"),
        ({"nearest": "median"}, "one of 'points', 'mean'"),
        ({"n_qubits": 21}, "from 1 to 20"),
        ({"n_qubits": 1, "reduce": None}, "enough for 4 features"),
        ({"method": "circuit", "epsilon": 1e-4}, 'method="emulate" would work'),
    ],
)
def test_invalid_parameters_are_rejected(settings, message):
    with pytest.raises(kl.InvalidArgumentError, match=message):
        make_unscaled_classifier(**settings).fit(np.hstack([X5, X5]), Y5)


def test_invalid_rows_are_rejected():
    model = make_unscaled_classifier().fit(X5, Y5)
    with pytest.raises(kl.DataError, match="row 1: it is too far"):
        model.predict([[0, 0], [1e300, 0]])
    with pytest.raises(kl.InvalidArgumentError, match="numbers or text; got states"):
        make_unscaled_classifier(1).fit(kl.States(np.eye(2)), [0, 1])
    with pytest.raises(kl.InvalidArgumentError, match="index must be below 5"):
        model.distance_circuit(X5[:1], 5)


@pytest.mark.parametrize(("field", "value"), [("classes", [0]), ("epsilon", -1), ("rows", 0), ("rows", 9)])
def test_inconsistent_file_is_rejected(field, value, tmp_path):
    path = tmp_path / "model"
    make_unscaled_classifier().fit(X5, Y5).save(path)
    with safe_open(path, "np") as file:
        tensors, fields = {name: file.get_tensor(name) for name in file.offset_keys()}, file.metadata()
    save_file(
        tensors, tmp_path / "other", {"ketlearn": json.dumps(json.loads(fields["ketlearn"]) | {field: value})}
    )
    update_checksum(tmp_path / "other")
    with pytest.raises(kl.ModelFileError):
        kl.load(tmp_path / "other")
