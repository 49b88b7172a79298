"""k-means, k-medians and nearest neighbors, with their default noise."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid

from benchmarks.circuits import make_rng
from benchmarks.processes import make_rust_implementation
from benchmarks.registry import (
    KETLEARN,
    Implementations,
    Rule,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step, make_prediction
from ketlearn import cluster
from ketlearn.neighbors import QuantumKNeighborsClassifier

CLUSTER_COUNT, STEP_COUNT = 11, 15
ROWS = "{} rows, 23 columns, 11 clusters"


def make_exact_rule(target: float | None = None) -> Rule:
    """Return the rule for comparing with the exact algorithm. Noise changes the result by under 2%."""
    return make_baseline_rule("exact, with no noise", target, 0.02)


def draw_points(row_count: int, dtype: Any = np.float64) -> np.ndarray:
    """Return rows on which Lloyd's algorithm does not converge early."""
    return make_rng().normal(size=(row_count, 23)).astype(dtype)


def _compare_lloyd(estimator_class: Any, X: np.ndarray) -> Implementations:
    """Return both fits, with equal initial centers and iteration counts. The result is the inertia."""

    def make_fit_step(estimator_class: Any) -> Step:
        model = estimator_class(
            CLUSTER_COUNT, init=X[:CLUSTER_COUNT], n_init=1, max_iter=STEP_COUNT, tol=0, random_state=1
        )
        return lambda: model.fit(X).inertia_

    return {KETLEARN: make_fit_step(estimator_class), "scikit-learn": make_fit_step(KMeans)}


@register_job("cluster.DeltaKMeans", ROWS + ", float32", 9103, make_exact_rule(2), smoke_size=101)
def benchmark_delta_kmeans(row_count: int) -> Implementations:
    """Take 15 steps of δ-k-means."""
    return _compare_lloyd(cluster.DeltaKMeans, draw_points(row_count, np.float32))


@register_job("cluster.QMeans", ROWS, 4507, make_exact_rule(1 / 15), smoke_size=101)
def benchmark_q_means(row_count: int) -> Implementations:
    """Take 15 steps of q-means."""
    return _compare_lloyd(cluster.QMeans, draw_points(row_count))


@register_job("cluster.CentroidFreeKMeans", ROWS, 4507, make_exact_rule(1 / 15), smoke_size=101)
def benchmark_centroid_free_kmeans(row_count: int) -> Implementations:
    """Take 15 steps of centroid-free k-means."""
    return _compare_lloyd(cluster.CentroidFreeKMeans, draw_points(row_count))


@register_job("cluster.OverlapKMeans", ROWS, 4507, make_exact_rule(), smoke_size=101)
def benchmark_overlap_kmeans(row_count: int) -> Implementations:
    """Take 15 steps with Hadamard tests."""
    return _compare_lloyd(cluster.OverlapKMeans, draw_points(row_count))


@register_job("", "{} rows, 5 columns, 7 clusters", 3001, make_exact_rule(2), smoke_size=101)
def benchmark_kmeans_defaults(row_count: int) -> Implementations:
    """Fit δ-k-means to convergence from three k-means++ initializations."""
    X = make_blobs(row_count, 5, 7)[0]
    model, peer_model = (
        estimator_class(7, n_init=3, random_state=1) for estimator_class in (cluster.DeltaKMeans, KMeans)
    )
    return {KETLEARN: lambda: model.fit(X).inertia_, "scikit-learn": lambda: peer_model.fit(X).inertia_}


@register_job("", ROWS, 19_001, make_peer_rule())
def benchmark_kmeans_predict(row_count: int) -> Implementations:
    """Label new rows by the nearest center."""
    X, X_test, options = (
        draw_points(503),
        draw_points(row_count),
        dict[str, Any](init=draw_points(CLUSTER_COUNT), n_init=1, max_iter=3),
    )
    return {
        KETLEARN: make_prediction(cluster.DeltaKMeans(CLUSTER_COUNT, delta=0, **options), X, None, X_test),
        "scikit-learn": make_prediction(KMeans(CLUSTER_COUNT, **options), X, None, X_test),
    }


@register_job(
    "cluster.QuantumKMedians",
    ROWS,
    601,
    make_baseline_rule("exact, with no search", tolerance=0.02),
    smoke_size=101,
    growth_exponent=2,
)
def benchmark_k_medians(row_count: int) -> Implementations:
    """Move each center to its cluster's medoid until convergence."""
    X = draw_points(row_count)
    model = cluster.QuantumKMedians(
        CLUSTER_COUNT, init=X[:CLUSTER_COUNT], n_init=1, max_iter=STEP_COUNT, tol=0, random_state=1
    )

    def run_k_medoids() -> Any:
        centers = X[:CLUSTER_COUNT]
        for _ in range(STEP_COUNT):
            labels, previous_centers = cdist(X, centers).argmin(1), centers
            groups = (X[labels == label] for label in range(CLUSTER_COUNT))
            centers = np.array([group[cdist(group, group).sum(1).argmin()] for group in groups])
            if (centers == previous_centers).all():
                break
        return centers

    return {KETLEARN: lambda: model.fit(X).cluster_centers_, "SciPy": run_k_medoids}


def _compare_neighbors(
    row_count: int, feature_count: int, query_count: int, **options: Any
) -> Implementations:
    """Return a fit and a prediction, compared with scikit-learn's brute-force and k-d tree searches."""
    (X, y), X_test = make_blobs(row_count, feature_count, 7), make_blobs(query_count, feature_count, 7, 1)[0]

    def make_accuracy_step(model: Any) -> Step:
        return lambda: 1 + model.fit(X, y).score(X_test, np.arange(query_count) % 7)

    return {
        KETLEARN: make_accuracy_step(QuantumKNeighborsClassifier(scale=None, random_state=1, **options))
    } | {
        f"scikit-learn, {name}": make_accuracy_step(KNeighborsClassifier(algorithm=name, n_jobs=-1))
        for name in ["brute", "kd_tree"][: 2 if feature_count < 16 else 1]
    }


@register_job(
    "neighbors.QuantumKNeighborsClassifier", "{} rows, 37 columns, 1,009 queries", 2903, make_exact_rule()
)
def benchmark_neighbours(row_count: int) -> Implementations:
    """Fit, and predict by five neighbors."""
    return _compare_neighbors(row_count, 37, 1009)


@register_job("", "{} rows, 37 columns, 1,009 queries", 2903, make_peer_rule(1e-12))
def benchmark_neighbours_exact(row_count: int) -> Implementations:
    """Fit, and predict by five neighbors without noise."""
    return _compare_neighbors(row_count, 37, 1009, epsilon=0)


@register_job("", "{} rows, 3 columns, as many queries", 2003, make_exact_rule())
def benchmark_neighbours_narrow(row_count: int) -> Implementations:
    """Fit and predict with noise in three dimensions, where a k-d tree prunes most pairs."""
    return _compare_neighbors(row_count, 3, row_count)


@register_job("", "{} rows, 37 columns", 2903, make_baseline_rule("exact, with no noise", tolerance=0.1))
def benchmark_nearest_mean(row_count: int) -> Implementations:
    """Fit, and predict by the nearest class mean."""
    X, y = make_blobs(row_count, 37, 7)
    model = QuantumKNeighborsClassifier(nearest="mean", scale=None, random_state=1)
    return {
        KETLEARN: make_fit_predict_step(model, X, y),
        "scikit-learn": make_fit_predict_step(NearestCentroid(), X, y),
    }


@register_job("", ROWS + ", float32", 9103, make_exact_rule(2), interface="Rust", smoke_size=101)
def benchmark_rust_kmeans(row_count: int) -> Implementations:
    """Take 15 steps of δ-k-means."""
    return {
        **benchmark_delta_kmeans(row_count),
        KETLEARN: make_rust_implementation(
            "cluster", rows=draw_points(row_count), clusters=CLUSTER_COUNT, steps=STEP_COUNT
        ),
    }
