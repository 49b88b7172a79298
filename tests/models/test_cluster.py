"""The k-means variants, against scikit-learn and against their own bounds and circuits."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import binom
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris, load_sample_image, make_blobs
from sklearn.exceptions import ConvergenceWarning

import ketlearn as kl
from ketlearn.cluster import CentroidFreeKMeans, DeltaKMeans, OverlapKMeans, QMeans, QuantumKMedians
from tests.support.cli import run_command
from tests.support.sampling import draw_normal

KMEANS_CLASSES = [DeltaKMeans, QMeans, CentroidFreeKMeans, OverlapKMeans]
ALL_CLASSES = [*KMEANS_CLASSES, QuantumKMedians]
OVERLAP_TESTS = ["hadamard", "norm-state", "swap"]
NOISELESS_MODELS = {
    "delta": partial(DeltaKMeans, delta=0),
    "q-means": partial(QMeans, delta=0),
    "centroid-free": partial(CentroidFreeKMeans, shots=None, minimum="exact"),
    **{test: partial(OverlapKMeans, shots=None, test=test) for test in OVERLAP_TESTS},
}
DATASETS = {
    "blobs": lambda: (make_blobs(600, 5, centers=6, random_state=0)[0], 6),
    "tight blobs": lambda: (make_blobs(300, 2, centers=5, cluster_std=0.001, random_state=0)[0], 5),
    "iris": lambda: (load_iris().data, 3),
    "digits": lambda: (load_digits().data, 10),
    "photo": lambda: (load_sample_image("china.jpg").reshape(-1, 3)[::150].astype(float), 16),
}


@pytest.mark.parametrize("name", NOISELESS_MODELS)
@pytest.mark.parametrize(
    ("row_count", "feature_count", "k"), [(2, 1, 2), (97, 3, 5), (5000, 17, 9), (700, 40, 70)]
)
def test_noiseless_fit_matches_lloyds_algorithm(name, row_count, feature_count, k):
    X, weights = draw_normal(row_count, feature_count), np.random.default_rng(1).uniform(0, 3, row_count)
    for weight in (None, weights):
        actual, expected = (
            estimator_class(k, init=X[:k], n_init=1).fit(X, sample_weight=weight)
            for estimator_class in (NOISELESS_MODELS[name], KMeans)
        )
        assert_array_equal(actual.labels_, expected.labels_)
        assert_allclose(actual.cluster_centers_, expected.cluster_centers_, atol=1e-10)
        assert (actual.n_iter_, actual.inertia_) == (
            expected.n_iter_,
            pytest.approx(expected.inertia_, abs=1e-9),
        )
    assert_allclose(actual.transform(X), cdist(X, expected.cluster_centers_), atol=1e-9)


@pytest.mark.parametrize("k", [3, 12, 20, 30, 100])
def test_float32_dtype_is_preserved_and_agrees(k):
    X = make_blobs(900, 11, centers=k, random_state=0)[0].astype(np.float32) + 1000
    start = KMeans(k, max_iter=1, random_state=0).fit(X).cluster_centers_
    actual, expected = (
        estimator_class(k, init=start, n_init=1).fit(X)
        for estimator_class in (NOISELESS_MODELS["delta"], KMeans)
    )
    assert actual.cluster_centers_.dtype == np.float32
    assert_array_equal(actual.labels_, expected.labels_)


def test_empty_cluster_is_relocated_to_farthest_row():
    X = draw_normal(200, 2)
    start = np.vstack([X[:3], [[50, 50]]])
    actual, expected = (
        estimator_class(4, init=start, n_init=1).fit(X)
        for estimator_class in (NOISELESS_MODELS["delta"], KMeans)
    )
    assert_array_equal(actual.labels_, expected.labels_)


@pytest.mark.parametrize("data", DATASETS)
def test_default_noise_preserves_inertia(data):
    X, k = DATASETS[data]()
    reference_inertia = KMeans(k, n_init=10, random_state=0).fit(X).inertia_
    for estimator_class in [
        *KMEANS_CLASSES,
        *(partial(OverlapKMeans, test=test) for test in OVERLAP_TESTS[1:]),
    ]:
        model = estimator_class(k, n_init=10, random_state=0).fit(X)
        assert model.inertia_ < 1.02 * reference_inertia
        assert model.n_iter_ < 100
        assert model.inertia_ == pytest.approx(((X - model.cluster_centers_[model.labels_]) ** 2).sum())


@pytest.mark.parametrize("estimator_class", ALL_CLASSES)
@pytest.mark.parametrize(
    ("unit", "offset", "dtype"),
    [(1e-9, 0, float), (1e100, 0, float), (1, 1e9, float), (1e-25, 0, "f4"), (1e25, 0, "f4")],
)
def test_inertia_is_invariant_to_scale_and_offset(estimator_class, unit, offset, dtype):
    X = load_iris().data
    original, transformed = (
        estimator_class(3, random_state=0).fit(rows) for rows in (X, (X * unit + offset).astype(dtype))
    )
    assert transformed.inertia_ / unit**2 == pytest.approx(original.inertia_, rel=0.01)


@pytest.mark.parametrize("estimator_class", [DeltaKMeans, QMeans])
@pytest.mark.parametrize(("delta", "unit"), [(0.05, 1.0), (1.0, 3.0)])
def test_one_iteration_respects_delta_bounds(estimator_class, delta, unit):
    X, centers = make_blobs(400, 5, centers=4, cluster_std=0.3, random_state=0, return_centers=True)[::2]
    labels = cdist(X, centers).argmin(1)
    means = np.array([X[labels == k].mean(0) for k in range(4)])
    for seed in range(20):
        model = estimator_class(4, init=centers, max_iter=1, delta=delta, unit=unit, random_state=seed).fit(X)
        errors = np.linalg.norm(model.cluster_centers_ - means, axis=1)
        assert np.all((errors > 0) & (errors < delta / (2 * unit)))
    X = draw_normal(20_000, 2)
    model = estimator_class(5, max_iter=1, delta=delta, unit=unit, random_state=0).fit(X)
    squared = cdist(X, model.cluster_centers_, "sqeuclidean")
    excess = (squared[np.arange(len(X)), model.labels_] - squared.min(1)).max()
    assert excess <= (delta if estimator_class is QMeans else 0)


@pytest.mark.parametrize(
    ("delta", "fractions"), [(0.19, [1, 0, 0]), (0.21, [0.5, 0.5, 0]), (0.5, [1 / 3] * 3)]
)
def test_delta_k_means_samples_uniformly_among_allowed_centers(delta, fractions):
    # The row's squared distances are 0.25, 0.45 and 0.65. A center's shift gives its number of copies.
    centers, row = np.array([[0.0, 0], [1, 0], [0, 1]]), np.array([0.4, 0.3])
    X = np.vstack([centers.repeat(3000, 0), np.tile(row, (3000, 1))])
    model = DeltaKMeans(3, init=centers, max_iter=1, delta=delta, unit=1e9, random_state=0).fit(X)
    assert_allclose(
        ((model.cluster_centers_ - centers) / (row - model.cluster_centers_))[:, 0], fractions, atol=0.03
    )


def compute_zero_probability(circuit, qubits):
    return circuit.compile(kl.Probabilities(qubits))()[0]


@pytest.mark.parametrize("test", [*OVERLAP_TESTS, "centroid-free"])
def test_label_distribution_matches_circuit(test):
    """Skipping draws must not bias the fraction of rows assigned to the farther center."""
    centers, row, shots = np.array([[1.0, 0.5, 0], [-1, -0.5, 0]]), np.array([0.08, 0.05, 0.4]), 40
    estimator_class = CentroidFreeKMeans if test == "centroid-free" else partial(OverlapKMeans, test=test)
    model = estimator_class(2, init=centers, max_iter=1, shots=None, random_state=0).fit(centers)
    circuits = [model.distance_circuit(row, center) for center in centers]
    # The centers have equal norms, so one count determines the label. Index and flag qubits come first.
    near_probability, far_probability = (
        compute_zero_probability(circuit, [0, 1] if test == "centroid-free" else [0]) for circuit in circuits
    )
    if test in ("hadamard", "swap"):
        near_probability, far_probability = 1 - near_probability, 1 - far_probability
    counts = np.arange(shots // 2 if test == "swap" else shots + 1)
    expected = binom.pmf(counts, shots, far_probability) @ binom.sf(counts, shots, near_probability)
    model = estimator_class(2, init=centers, max_iter=1, shots=shots, random_state=0).fit(centers)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    result = model.predict(row + 1e-9 * draw_normal(20_000, 3)).mean()
    assert 0.01 < expected < 0.4
    assert result == pytest.approx(expected, abs=4 * np.sqrt(expected / 20_000))


@pytest.mark.parametrize("name", [name for name in NOISELESS_MODELS if name != "delta"])
def test_exact_circuits_give_lloyds_labels(name):
    X = draw_normal(11, 3)
    actual, expected = (
        estimator_class(3, init=X[:3], n_init=1).fit(X)
        for estimator_class in (partial(NOISELESS_MODELS[name], method="circuit"), KMeans)
    )
    assert_array_equal(actual.labels_, expected.labels_)


@pytest.mark.parametrize(
    "estimator_class",
    [partial(QMeans, delta=8, failure_probability=0.01), CentroidFreeKMeans, OverlapKMeans, QuantumKMedians],
)
def test_noisy_circuits_find_well_separated_clusters(estimator_class):
    X = np.array([[0, 0], [0.2, 0], [0, 0.3], [4, 4], [4.1, 4], [4, 4.2]])
    model = estimator_class(2, init=X[[0, 3]], max_iter=2, method="circuit", random_state=0).fit(X)
    assert_allclose(model.cluster_centers_, [[0, 0], [4, 4]], atol=0.7)


@pytest.mark.parametrize("options", [{"shots": None, "method": "circuit"}, {"shots": None}, {}])
def test_readout_a_clusters_by_direction(options):
    X = draw_normal(12, 3) * 0.2 + np.eye(3).repeat(4, 0)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    model = CentroidFreeKMeans(3, readout="A", init=X[::4], random_state=0, **options)
    model.fit(X * np.arange(1, 13)[:, None])
    assert_allclose(model.cluster_centers_, KMeans(3, init=unit[::4]).fit(unit).cluster_centers_, atol=1e-12)


def test_median_minimizes_sum_of_distances():
    assert QuantumKMedians(1, random_state=0).fit([[0], [1], [2], [3], [10]]).cluster_centers_ == [[2]]
    for feature_count in (1, 2, 30):
        X, weights = draw_normal(300, feature_count), np.random.default_rng(1).uniform(size=300)
        model = QuantumKMedians(3, tol=0, random_state=0).fit(X, sample_weight=weights)
        for k, center in enumerate(model.cluster_centers_):
            members = X[model.labels_ == k]
            assert_allclose(center, members[(cdist(members, members) @ weights[model.labels_ == k]).argmin()])


@pytest.mark.parametrize("estimator_class", ALL_CLASSES)
def test_zero_vectors_identical_rows_and_ties(estimator_class):
    X = np.array([[0.0, 0], [-4, 0], [4, 0]]).repeat(5, 0)
    model = estimator_class(3, random_state=0).fit(X)
    assert_allclose(model.cluster_centers_[model.labels_], X, atol=1e-6)
    assert model.predict([[2, 0]])[0] in model.labels_[[0, -1]]
    for rows in (np.zeros((6, 2)), X):
        with pytest.warns(ConvergenceWarning, match="too few distinct rows"):
            assert estimator_class(4, random_state=0).fit(rows).inertia_ < 1e-9


@pytest.mark.parametrize("estimator_class", ALL_CLASSES)
def test_predictions_are_independent_of_thread_count_and_batch(estimator_class):
    X = draw_normal(5000, 2).astype(np.float32)
    serial, parallel = (
        estimator_class(4, n_init=1, max_iter=5, random_state=3, n_jobs=jobs).fit(X) for jobs in (1, 2)
    )
    assert_array_equal(serial.cluster_centers_, parallel.cluster_centers_)
    assert_array_equal(serial.predict(X[::-3]), parallel.labels_[::-3])


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_zero_weight_rows_are_ignored(init):
    X, weights = np.array([[0.0], [1], [10], [11], [1000]]), [1, 3, 1, 1, 0]
    model = DeltaKMeans(2, delta=0, init=init, random_state=0).fit(X, sample_weight=weights)
    assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0.75, 10.5])
    assert -model.score(X, sample_weight=weights) == model.inertia_ == pytest.approx(1.25)


@pytest.mark.parametrize("shape", [(300, 4), (5, 9)])
def test_q_means_reports_cost_parameters(shape):
    X = draw_normal(*shape) * np.arange(1, shape[1] + 1)
    result = QMeans(2, delta=0.4, unit=2, random_state=0).fit(X).cost_parameters_
    V = (X - X.mean(0)) / 2
    singular = np.linalg.svd(V, compute_uv=False)[: np.linalg.matrix_rank(V)]
    expected = [(V**2).sum(1).max(), singular[0] / singular[-1], np.linalg.norm(V) / singular[0], 0.1]
    assert_allclose([result[name] for name in ("eta", "kappa", "mu", "delta")], expected)


@pytest.mark.parametrize("estimator_class", [partial(QMeans, delta=3), CentroidFreeKMeans, OverlapKMeans])
def test_resources_match_built_circuit(estimator_class):
    X = draw_normal(14, 3)
    model = estimator_class(2, n_init=1, random_state=0).fit(X)
    expected_counts = model.distance_circuit(
        X[0], X[model.labels_ == np.bincount(model.labels_).argmax()]
    ).resources()
    fit, prediction = model.resources_["fit"], model.resources_["prediction"]
    assert {name: prediction[name] for name in vars(expected_counts)} == vars(expected_counts)
    assert prediction["circuit_runs"] == 2 + (33 if estimator_class is CentroidFreeKMeans else 0)
    assert fit["shots"] >= 14 * (model.n_iter_ + 1) * prediction["shots"] > 0


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (QMeans(5), draw_normal(4, 2), "n_clusters must be at most the number of rows, n_samples=4; got 5"),
        (QMeans(2, delta=-1), draw_normal(4, 2), "delta must be finite and at least 0"),
        (QMeans(2, init=[[0, 0]]), draw_normal(4, 2), r"init.*\(2, 2\).*\(1, 2\)"),
        (QMeans(2, init=len), draw_normal(4, 2), "init of QMeans must be a name, or a matrix"),
        (QMeans(2), [[0, 1], [2, np.nan]], "row 1, column 1 of X"),
        (QMeans(2), [[0, 1], [2, 1e200]], "row 1, column 1 of X must be at most 1e140"),
        (QMeans(2, delta=1e-6, method="circuit"), draw_normal(9, 2), "emulate"),
        (OverlapKMeans(2, method="circuit"), draw_normal(60_000, 2), 'at most 100000 .*"emulate" takes any'),
        (OverlapKMeans(2, shots=0), draw_normal(4, 2), r"shots must be from 1 to 2\^53"),
        (CentroidFreeKMeans(2, readout="A"), [[1, 0], [0, 0]], "row 1 of X must be nonzero"),
    ],
)
def test_invalid_input_error_names_cause(model, X, message):
    with pytest.raises(kl.KetlearnError, match=message):
        model.fit(X)


def run_and_check_status(*arguments, status=0):
    result = run_command(*arguments)
    assert result.returncode == status, result.stderr
    return result


def test_cli_clusters_numeric_columns_and_saves_loadable_model(tmp_path):
    frame = pd.DataFrame(load_iris().data, columns=list("abcd"))
    frame["kind"] = ["x", "y"] * 75
    frame.to_csv(tmp_path / "rows.csv", index=False)
    result = run_and_check_status("cluster", tmp_path / "rows.csv", "-k", 3, "--save", tmp_path / "model")
    expected = QMeans(3, random_state=0).fit(frame.iloc[:, :4])
    assert result.stdout.split() == ["cluster", *map(str, expected.labels_)]
    assert all(word in result.stderr for word in ("exact k-means", "QRAM queries", 'no distances: "kind"'))
    assert run_and_check_status("predict", tmp_path / "model", tmp_path / "rows.csv").stdout == result.stdout
    assert_array_equal(kl.load(tmp_path / "model").predict(frame), expected.labels_)


@pytest.mark.parametrize("model", ["delta", "centroid-free", "overlap", "k-medians"])
def test_cli_reports_exact_k_means_baseline(model, tmp_path):
    rows, labels = tmp_path / "rows.csv", tmp_path / "labels.csv"
    pd.DataFrame(load_iris().data, columns=list("abcd")).to_csv(rows)
    report = json.loads(
        run_and_check_status("cluster", rows, "-k", 3, "--model", model, "--json", "-o", labels).stdout
    )
    assert report["baseline_inertia"] == pytest.approx(78.85, abs=0.01)
    assert report["inertia"] == pytest.approx(78.85, rel=0.1)
    assert np.bincount(pd.read_csv(labels)["cluster"]).tolist() == report["sizes"]
    assert "it is an input" in run_and_check_status("cluster", rows, "-k", 3, "-o", rows, status=1).stderr


@pytest.mark.parametrize("estimator_class", KMEANS_CLASSES)
def test_outlier_does_not_increase_default_noise(estimator_class):
    X = np.r_[make_blobs(1000, 4, centers=5, random_state=1)[0], [[1e9, 0, 0, 0]]]
    expected = KMeans(5, n_init=10, random_state=0).fit(X[:-1])
    assert estimator_class(6, n_init=10, random_state=0).fit(X).inertia_ < 1.02 * expected.inertia_


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zero_inertia_fit_uses_exact_resources(dtype):
    X = np.repeat([[0, 0], [1, 2], [3, 1.1]], 10, axis=0).astype(dtype)
    model = QMeans(3, random_state=0).fit(X)
    assert (model.delta_, model.resources_) == (0, QMeans(3, delta=0, random_state=0).fit(X).resources_)


def test_cli_model_imputes_missing_values_in_python(tmp_path):
    frame = pd.DataFrame(load_iris().data, columns=list("abcd"))
    frame.iloc[::7, 1] = np.nan
    frame.to_csv(tmp_path / "rows.csv", index=False)
    labels = run_and_check_status(
        "cluster", tmp_path / "rows.csv", "-k", 3, "--save", tmp_path / "model"
    ).stdout
    model = kl.load(tmp_path / "model")
    assert ["cluster", *map(str, model.predict(frame))] == labels.split()
    with pytest.raises(kl.NotFiniteError, match="row 0, column 1"):
        model.fit(frame.fillna(3)).predict(frame)
