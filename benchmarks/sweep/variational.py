"""Variational models, the model file, and the comparison of models."""

import pickle
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import ketlearn as kl
from benchmarks.libraries import jax, jnp, qml
from benchmarks.processes import make_rust_implementation
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step, make_raw_table
from benchmarks.sweep._jax import ON_JAX, compute_z_values, make_jax_implementation, run_qnode
from ketlearn.neighbors import QuantumKNeighborsClassifier
from ketlearn.variational import VariationalClassifier, VariationalRegressor

QUBIT_COUNT, LAYER_COUNT, FEATURE_COUNT, STEP_COUNT, RATE, PENALTY = 5, 2, 7, 70, 0.05, 0.005
SETTINGS: dict[str, Any] = {
    "n_layers": LAYER_COUNT,
    "max_iter": STEP_COUNT,
    "learning_rate": RATE,
    "penalty": PENALTY,
}
MLP_RULE = make_baseline_rule("a 16-unit MLP with the same step count")
ROWS = "{} rows, 7 features"


def make_mlp(row_count: int, step_count: int, estimator_class: Any = MLPClassifier, **options: Any) -> Any:
    """Return a classical MLP that takes ``step_count`` full-batch steps."""
    return estimator_class(
        hidden_layer_sizes=16,
        batch_size=row_count,
        max_iter=step_count,
        n_iter_no_change=step_count,
        tol=0,
        random_state=1,
        **options,
    )


def _make_classifier(rows: int, **options: Any) -> Any:
    batch: Any = "auto" if options.get("optimizer") in ("lbfgs", "nelder-mead") else rows
    return VariationalClassifier(
        QUBIT_COUNT, batch_size=batch, scale=None, random_state=1, **SETTINGS | options
    )


def _flatten_parameters(model: Any) -> Any:
    return np.concatenate([array.ravel() for array in model.parameters_.values()])


def _compute_log_probabilities(weights: Any, rows: Any) -> tuple[Any, Any]:
    """Return the re-uploading classifier's log probabilities in PennyLane, and its penalty."""
    offsets = list(
        accumulate(
            [
                FEATURE_COUNT * LAYER_COUNT * QUBIT_COUNT,
                LAYER_COUNT * QUBIT_COUNT,
                QUBIT_COUNT,
                2 * QUBIT_COUNT,
            ]
        )
    )
    encoder, bias, last, head, head_bias = jnp.split(weights, offsets)

    def apply_gates(rotation_angles: Any) -> None:
        for layer in rotation_angles.reshape(LAYER_COUNT, QUBIT_COUNT):
            qml.AngleEmbedding(layer, range(QUBIT_COUNT), rotation="Y")
            for control in [*range(0, QUBIT_COUNT - 1, 2), *range(1, QUBIT_COUNT - 1, 2)]:
                qml.CNOT([control, control + 1])
        qml.AngleEmbedding(last, range(QUBIT_COUNT), rotation="Y")

    run = jax.vmap(
        lambda rotation_angles: compute_z_values(
            run_qnode(QUBIT_COUNT, lambda: apply_gates(rotation_angles), qml.state)
        )
    )
    values = run(rows @ encoder.reshape(FEATURE_COUNT, -1) + bias)
    return jax.nn.log_softmax(values @ head.reshape(QUBIT_COUNT, 2) + head_bias), PENALTY * (
        encoder @ encoder + head @ head
    )


def _train_with_adam(start: Any, rows: Any, labels: Any) -> Any:
    """Return each step's loss, from a single JIT-compiled loop."""

    def compute_loss(weights: Any) -> Any:
        log_probabilities, penalty = _compute_log_probabilities(weights, rows)
        return penalty - jnp.sum(log_probabilities * labels) / len(rows)

    def take_step(state: Any, step: Any) -> Any:
        weights, mean, square = state
        value, gradient = jax.value_and_grad(compute_loss)(weights)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.99 * square + 0.01 * gradient**2
        rate = RATE * (1 + jnp.cos(jnp.pi * step / STEP_COUNT)) / 2
        direction = mean / (1 - 0.9 ** (step + 1)) / (jnp.sqrt(square / (1 - 0.99 ** (step + 1))) + 1e-8)
        return (weights - rate * direction, mean, square), value

    return jax.lax.scan(take_step, (start, 0 * start, 0 * start), jnp.arange(STEP_COUNT, dtype=float))[1]


@register_job("variational.VariationalClassifier", "{} rows, 5 qubits, 70 steps", 53, make_peer_rule(2e-6))
def benchmark_whole_fit(row_count: int) -> Implementations:
    """Fit by Adam, compared with the same model and initial weights in JAX."""
    (X, y), model = make_blobs(row_count, FEATURE_COUNT, 2), _make_classifier(row_count)
    # A negligible learning rate leaves the initial weights unchanged.
    start = _flatten_parameters(_make_classifier(row_count, max_iter=1, learning_rate=1e-300).fit(X, y))
    return {
        KETLEARN: lambda: model.fit(X, y).loss_history_,
        ON_JAX: make_jax_implementation(_train_with_adam, start, X, np.eye(2)[y]),
    }


@register_job("", "{} rows, 5 qubits", 1013, make_peer_rule())
def benchmark_variational_predict(row_count: int) -> Implementations:
    """Compute the fitted classifier's probabilities."""
    X, model = (
        make_blobs(row_count, FEATURE_COUNT, 2, 1)[0],
        _make_classifier(53).fit(*make_blobs(53, FEATURE_COUNT, 2)),
    )
    peer = make_jax_implementation(
        lambda weights, X: jnp.exp(_compute_log_probabilities(weights, X)[0]), _flatten_parameters(model), X
    )
    return {KETLEARN: lambda: model.predict_proba(X), ON_JAX: peer}


def _compare_with_mlp(row_count: int, step_count: int, **options: Any) -> Implementations:
    X, y = make_blobs(row_count, FEATURE_COUNT)
    model = _make_classifier(row_count, max_iter=step_count, **options)
    peer_model = make_mlp(
        row_count, step_count, solver="lbfgs" if options.get("optimizer") == "lbfgs" else "adam"
    )
    return {
        KETLEARN: make_fit_predict_step(model, X, y),
        "scikit-learn": make_fit_predict_step(peer_model, X, y),
    }


@register_job("", ROWS, 89, MLP_RULE)
def benchmark_fit_lbfgs(row_count: int) -> Implementations:
    """Fit the dressed architecture by L-BFGS."""
    return _compare_with_mlp(row_count, 30, optimizer="lbfgs", architecture="dressed")


@register_job("", ROWS, 89, MLP_RULE)
def benchmark_fit_spsa(row_count: int) -> Implementations:
    """Fit the amplitude architecture by SPSA."""
    return _compare_with_mlp(row_count, 70, optimizer="spsa", architecture="amplitude")


@register_job("", ROWS, 89, MLP_RULE)
def benchmark_fit_nelder_mead(row_count: int) -> Implementations:
    """Fit without gradients."""
    return _compare_with_mlp(row_count, 150, optimizer="nelder-mead")


@register_job("", ROWS, 43, MLP_RULE)
def benchmark_fit_natural(row_count: int) -> Implementations:
    """Fit by the natural gradient."""
    return _compare_with_mlp(row_count, 20, optimizer="natural")


@register_job("", ROWS, 43, MLP_RULE)
def benchmark_fit_shots(row_count: int) -> Implementations:
    """Fit by parameter shifts, with 1,009 shots each."""
    return _compare_with_mlp(row_count, 10, shots=1009)


@register_job("", ROWS, 43, MLP_RULE)
def benchmark_fit_noisy(row_count: int) -> Implementations:
    """Fit on density matrices."""
    return _compare_with_mlp(
        row_count, 10, noise=kl.NoiseModel().add(kl.Channel.depolarizing(0.013, 2), "cx")
    )


@register_job("", ROWS, 1009, MLP_RULE)
def benchmark_partial_fit(row_count: int) -> Implementations:
    """Run one incremental pass over a batch."""
    (X, y), classes = make_blobs(row_count, FEATURE_COUNT), [0, 1, 2]
    model, peer_model = _make_classifier(128), make_mlp(128, 1)
    return {
        KETLEARN: lambda: model.partial_fit(X, y, classes),
        "scikit-learn": lambda: peer_model.partial_fit(X, y, classes=classes),
    }


@register_job(
    "",
    "{} rows of a raw table",
    149,
    make_baseline_rule("a 16-unit MLP with default parameters"),
)
def benchmark_fit_defaults(row_count: int) -> Implementations:
    """Fit with defaults, on a DataFrame with text and missing values."""
    X = make_raw_table(row_count)
    y, numeric_pipeline = X.pop("kind"), make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer((OneHotEncoder(), ["color"]), remainder=numeric_pipeline)
    peer_model = make_pipeline(prepare, MLPClassifier(16, random_state=1))
    return {
        KETLEARN: make_fit_predict_step(VariationalClassifier(random_state=1), X, y),
        "scikit-learn": make_fit_predict_step(peer_model, X, y),
    }


@register_job("variational.VariationalRegressor", ROWS, 101, MLP_RULE)
def benchmark_fit_regressor(row_count: int) -> Implementations:
    """Fit a regressor, with the penalty selected by cross-validation."""
    X = make_blobs(row_count, FEATURE_COUNT)[0]
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    return {
        KETLEARN: make_fit_predict_step(
            VariationalRegressor(max_iter=70, batch_size=row_count, random_state=1), X, y
        ),
        "scikit-learn": make_fit_predict_step(make_mlp(row_count, 70, MLPRegressor), X, y),
    }


@register_job(
    "load",
    "{} stored rows, 19 features",
    7001,
    make_baseline_rule("pickle, without validation or fsync"),
)
def benchmark_model_file(row_count: int) -> Implementations:
    """Save and load a model that stores its training rows."""
    (X, y), path = make_blobs(row_count, 19), Path("model")

    def prepare_ketlearn() -> Step:
        model = QuantumKNeighborsClassifier(random_state=1).fit(X, y)

        def run_step() -> Any:
            model.save(path)
            return kl.load(path)

        return run_step

    def prepare_sklearn() -> Step:
        model = KNeighborsClassifier().fit(X, y)
        return lambda: (path.write_bytes(pickle.dumps(model)), pickle.loads(path.read_bytes()))

    return {KETLEARN: Implementation(prepare_ketlearn), "scikit-learn": Implementation(prepare_sklearn)}


@register_job(
    "compare",
    "{} rows, 2 folds, 2 settings",
    37,
    make_baseline_rule("only the three classical models"),
    growth_exponent=2,
)
def benchmark_compare_models(row_count: int) -> Implementations:
    """Compare ten models on a table."""
    X, y = make_blobs(row_count, FEATURE_COUNT)
    grids = [(LogisticRegression(), "C"), (SVC(), "C"), (KNeighborsClassifier(), "n_neighbors")]
    searches = [
        make_pipeline(StandardScaler(), GridSearchCV(model, {name: [1, 3]}, cv=2)) for model, name in grids
    ]
    return {
        KETLEARN: lambda: kl.compare(X, y, n_folds=2, budget=2, n_qubits=3).to_html(),
        "scikit-learn": lambda: [cross_val_score(search, X, y, cv=2) for search in searches],
    }


@register_job("", "{} rows, 5 qubits, 70 steps", 53, make_peer_rule(2e-6), interface="Rust")
def benchmark_rust_fit(row_count: int) -> Implementations:
    """Fit by Adam, compared with the same model and initial weights in JAX."""
    X, y = make_blobs(row_count, FEATURE_COUNT, 2)
    settings = SETTINGS | {"n_qubits": QUBIT_COUNT, "batch_size": row_count, "scale": "none", "seed": 1}
    return {
        **benchmark_whole_fit(row_count),
        KETLEARN: make_rust_implementation("fit", settings=settings, rows=X, labels=y),
    }
