"""Kernels and the models on them, against PennyLane, scikit-learn and published accuracies."""

import pickle

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris, make_blobs, make_moons
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.svm import SVC

import ketlearn as kl
from examples import study
from ketlearn.kernel import FidelityKernel, ProjectedKernel, QuantumKernelRidge, QuantumSVC

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(-1, 1, (70, 3)), RNG.uniform(-1, 1, (9, 3))
NO_PREPROCESSING = {"bandwidth": 1, "scale": None, "reduce": None}


def make_damping_noise():
    return kl.NoiseModel().add(kl.Channel.amplitude_damping(0.1))


def make_trainable_circuit():
    circuit = kl.Circuit(2)
    x, scales, angle = circuit.inputs(2), circuit.weights(2, name="scales"), circuit.weights(1, name="angle")
    circuit.ry(x[0] * scales[0], 0).ry(x[1] * scales[1], 1).crx(angle[0], 0, 1)
    return circuit, {"scales": np.ones(2), "angle": np.array([0.3])}


@pytest.mark.parametrize("name", study.PUBLISHED_RESULTS)
def test_iqp_kernel_gives_published_accuracies(name, external_data_directory):
    expected = study.PUBLISHED_RESULTS[name]
    assert np.round(study.compute_iqp_accuracies(external_data_directory, name), 4).tolist() == [
        expected.train,
        expected.test,
    ]


def test_defaults_match_best_benchmark_study_models(external_data_directory):
    assert study.compute_default_accuracy(external_data_directory, QuantumSVC, seeds=1) >= 0.92


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-5)])
def test_both_kernels_match_pennylane(dtype, tolerance):
    @qml.qnode(qml.device("default.qubit", wires=3))
    def run(rows):
        qml.IQPEmbedding(rows, range(3), n_repeats=2)
        return qml.state(), *[qml.expval(pauli(q)) for q in range(3) for pauli in (qml.X, qml.Y, qml.Z)]

    (states, *x_expectations), (y_states, *y_expectations) = run(X), run(Y)
    fidelity, projected = (
        FidelityKernel("iqp", 2, dtype=dtype),
        ProjectedKernel("iqp", 2, gamma=0.3, dtype=dtype),
    )
    assert_allclose(fidelity(X), abs(states @ states.conj().T) ** 2, atol=tolerance)
    assert_allclose(fidelity(X, Y), abs(states @ y_states.conj().T) ** 2, atol=tolerance)
    distances = sum(np.subtract.outer(a, b) ** 2 for a, b in zip(x_expectations, y_expectations, strict=True))
    assert_allclose(projected(X, Y), np.exp(-0.3 * distances), atol=tolerance)


def test_mixed_real_and_complex_states_and_large_gram_matrices():
    circuit = kl.Circuit(1)
    x = circuit.inputs(2)
    kernel = FidelityKernel(circuit.ry(x[0], 0).rz(x[1], 0))
    assert_allclose(kernel([[np.pi / 2, 0]], [[np.pi / 2, 1]]), [[np.cos(0.5) ** 2]])
    rows = RNG.normal(size=(700, 5))
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert_allclose(FidelityKernel("amplitude")(rows), (unit @ unit.T) ** 2, atol=1e-12)
    assert FidelityKernel()(rows[:0], rows).shape == (0, 700)


def test_noisy_kernel_equals_density_matrix_overlap():
    circuit = kl.Circuit(3)
    kl.templates.iqp_encoding(circuit, circuit.inputs(3))
    rho = circuit.compile(kl.State(), noise=make_damping_noise())(X)
    assert_allclose(
        FidelityKernel(noise=make_damping_noise())(X), np.einsum("iab,jba->ij", rho, rho).real, atol=1e-12
    )


@pytest.mark.parametrize("kernel_class", [FidelityKernel, ProjectedKernel])
@pytest.mark.parametrize("noise", [None, make_damping_noise()])
def test_sampled_matrix_is_symmetric_psd_and_seeded_by_row_content(kernel_class, noise):
    rows = np.linspace(0, 3, 30)[:, None]
    kernel = kernel_class("angle", shots=20, noise=noise, seed=1)
    for gram in kernel(rows), kernel(rows, rows.copy()):
        assert_array_equal(gram, gram.T)
        assert np.linalg.eigvalsh(gram).min() >= -1e-10
    assert_allclose(kernel(rows[:4], rows[5:]), kernel(rows[3::-1], rows[5:])[::-1], atol=1e-12)
    assert_array_equal(kernel(rows), clone(kernel).set_params(threads=1)(rows))
    assert not np.array_equal(kernel(rows), clone(kernel).set_params(seed=2)(rows))
    high_shot = clone(kernel).set_params(shots=10**10)
    assert_allclose(high_shot(rows), kernel_class("angle", noise=noise)(rows), atol=1e-3)


def test_sampled_entries_have_binomial_variance():
    rows = np.linspace(0, 1e-9, 2000)[:, None]
    entries = FidelityKernel("angle", shots=50, seed=0)(rows, [[np.pi / 2]])
    assert abs(entries.mean() - 0.5) < 0.006
    assert entries.var() == pytest.approx(0.25 / 50, rel=0.1)


def test_rectangular_matrix_with_duplicate_rows_is_not_regularized():
    assert_allclose(FidelityKernel("angle")([[0.6]], [[0], [0], [0.6]]), [[0.912668, 0.912668, 1]], atol=1e-6)


@pytest.mark.parametrize("kernel_class", [FidelityKernel, ProjectedKernel])
def test_alignment_suppresses_noise_feature(kernel_class):
    rows = RNG.uniform(-2, 2, (60, 2))
    labels = np.where(rows[:, 0] > 0, "a", "b")
    circuit, weights = make_trainable_circuit()
    kernel = kernel_class(circuit, weights=weights)
    initial_alignment = kernel.alignment(rows, labels)
    assert kernel.align(rows, labels).alignment(rows, labels) > initial_alignment + 0.1
    assert abs(kernel.weights["scales"][1]) < 0.1
    assert kernel.alignment_history_[0] == pytest.approx(initial_alignment)


def test_kernels_work_inside_scikit_learn():
    labels = X[:, 0] > 0
    search = GridSearchCV(SVC(kernel=FidelityKernel()), {"kernel__repeats": [1, 2]}, cv=2).fit(X, labels)
    assert pickle.loads(pickle.dumps(search)).score(X, labels) > 0.9
    direct = KernelRidge(kernel=FidelityKernel()).fit(Y, Y[:, 0]).predict(Y)
    assert_allclose(
        direct,
        KernelRidge(kernel="precomputed").fit(FidelityKernel()(Y), Y[:, 0]).predict(FidelityKernel()(Y)),
    )


@pytest.mark.parametrize(
    ("row_count", "class_count", "cache_size"),
    [(150, 2, 1000), (150, 4, 1000), (150, 3, 1e-3), (1300, 2, 1000), (1300, 2, 1)],
)
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}])
def test_solver_matches_svc(row_count, class_count, cache_size, class_weight):
    features, labels = make_blobs(
        row_count, 3, centers=class_count, center_box=(-1, 1), cluster_std=0.5, random_state=1
    )
    weights = (
        np.ones(row_count)
        if class_weight == "balanced"
        else np.random.default_rng(0).uniform(0.2, 2, row_count)
    )
    labels[:20] = 0
    options = {"C": 2, "class_weight": class_weight, "tol": 1e-7}
    model = QuantumSVC(cache_size=cache_size, **NO_PREPROCESSING, **options).fit(features, labels, weights)
    reference = SVC(kernel="precomputed", **options).fit(FidelityKernel()(features), labels, weights)
    assert_allclose(
        model.decision_function(X), reference.decision_function(FidelityKernel()(X, features)), atol=1e-3
    )


@pytest.mark.parametrize(("row_count", "cache_size"), [(80, 1000), (1100, 1)])
def test_solver_matches_kernel_ridge(row_count, cache_size):
    features, weights = RNG.uniform(-2, 2, (row_count, 3)), RNG.uniform(0.2, 2, row_count)
    targets = np.sin(features).sum(axis=1) + 5
    model = QuantumKernelRidge(
        alpha=0.1, fit_intercept=False, cache_size=cache_size, tol=1e-10, **NO_PREPROCESSING
    )
    reference = KernelRidge(0.1, kernel="precomputed").fit(FidelityKernel()(features), targets, weights)
    expected = reference.predict(FidelityKernel()(X, features))
    assert_allclose(model.fit(features, targets, weights).predict(X), expected, atol=1e-6)


def test_defaults_give_calibrated_probabilities_on_real_data():
    features, labels = load_iris(return_X_y=True)
    probabilities = cross_val_predict(QuantumSVC(random_state=0), features, labels, method="predict_proba")
    assert np.mean(probabilities.argmax(axis=1) == labels) >= 0.95
    assert log_loss(labels, probabilities) < 0.2
    features, targets = load_diabetes(return_X_y=True)
    assert cross_val_score(QuantumKernelRidge(random_state=0), features, targets + 1e6, cv=3).mean() > 0.45


def test_defaults_fit_nonlinear_low_dimensional_data():
    assert (
        cross_val_score(QuantumSVC(random_state=0), *make_moons(200, noise=0.15, random_state=0)).mean()
        > 0.95
    )
    line = RNG.uniform(-3, 3, (150, 1))
    assert cross_val_score(QuantumKernelRidge(), line, np.sin(2 * line[:, 0])).mean() > 0.99


def test_fit_handles_degenerate_tables():
    features, labels = make_blobs(30, 50, centers=2, random_state=0)
    features = np.vstack([features, features, features[:2] + 40])
    features[:, 0] = 7
    labels = np.concatenate([labels, labels, [2, 2]])
    assert QuantumSVC(random_state=0).fit(features, labels).score(features, labels) == 1
    assert QuantumKernelRidge().fit(features, labels).score(features, labels) > 0.9


def test_zero_weight_rows_are_ignored():
    weights = np.arange(70) % 3 > 0
    for model, target in (QuantumSVC(random_state=0), X[:, 0] > 0), (QuantumKernelRidge(), X[:, 0]):
        expected = clone(model).fit(X[weights], target[weights])
        assert_array_equal(model.fit(X, target, weights).predict(Y), expected.predict(Y))
        assert weights[model.support_].all()


def test_noisy_sampled_custom_circuit_round_trips_and_reports_resources(tmp_path):
    features, labels = make_moons(60, noise=0.1, random_state=0)
    circuit, weights = make_trainable_circuit()
    kernel = FidelityKernel(circuit, weights=weights, shots=1000, noise=make_damping_noise())
    model = QuantumSVC(kernel, bandwidth=2, class_weight={0: 2.0}, random_state=0).fit(features, labels)
    model.save(tmp_path / "model")
    loaded_model = kl.load(tmp_path / "model")
    assert_array_equal(loaded_model.predict_proba(features), model.predict_proba(features))
    assert_array_equal(
        clone(loaded_model).fit(features, labels).predict_proba(features), model.predict_proba(features)
    )
    cost = model.resources_["prediction"]
    assert (cost["qubits"], cost["circuit_runs"], cost["shots"]) == (
        4,
        len(model.support_),
        1000 * len(model.support_),
    )


def test_resources_match_inversion_test_circuit():
    model = QuantumSVC(random_state=0).fit(X, X[:, 0] > 0)
    first, second = (model.circuit_.bind(row) for row in model.encode(X[:2]))
    test = first.compose(second.inverse())
    assert test.compile(kl.Probabilities(range(model.n_qubits_)))()[0] == pytest.approx(
        FidelityKernel()(model.encode(X[:2]))[0, 1]
    )
    actual_counts, expected_counts = model.resources_["prediction"], test.resources()
    assert (actual_counts["cx_gates"], actual_counts["one_qubit_gates"], actual_counts["depth"]) == (
        expected_counts.cx_gates,
        expected_counts.one_qubit_gates,
        expected_counts.depth,
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FidelityKernel("qaoa")(X), "encoding of FidelityKernel must be one of"),
        (lambda: FidelityKernel()(X, Y[:, :2]), r"must have shape \(9, 3\); got \(9, 2\)"),
        (lambda: FidelityKernel()([[0, np.nan]]), "row 0, column 1"),
        (lambda: FidelityKernel()(np.zeros((2, 50))), "50 qubits needs"),
        (lambda: FidelityKernel()(np.zeros((10**6, 1))), "1000000 by 1000000 rows needs"),
        (lambda: FidelityKernel(shots=0)(X), "shots must be from 1"),
        (lambda: FidelityKernel(make_trainable_circuit()[0])(X), "weights"),
        (lambda: FidelityKernel().align(X, X[:, 0]), "circuit with weights"),
        (lambda: ProjectedKernel(gamma=-1)(X), "gamma must be positive"),
        (lambda: QuantumSVC(C=0).fit(X, X[:, 0] > 0), "C must be from"),
        (lambda: QuantumSVC(class_weight={"x": 1}).fit(X, X[:, 0] > 0), "keys of class_weight"),
        (lambda: QuantumSVC().fit(X, X[:, 0] > 0, -np.ones(70)), "entry 0 of sample_weight"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


def make_noisy_linear_data():
    """Return training rows, a noisy target equal to their first column, and test rows."""
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(60, 3))
    return rows, rows[:, 0] + rng.normal(0, 0.5, 60), rng.normal(size=(200, 3))


def test_duplicate_rows_do_not_leak_into_tuning():
    rows, y, X_test = make_noisy_linear_data()
    assert QuantumKernelRidge().fit(rows.repeat(2, 0), y.repeat(2)).score(X_test, X_test[:, 0]) > 0.8
    copied = QuantumSVC(random_state=0).fit(rows.repeat(3, 0), y.repeat(3) > 0)
    assert copied.score(X_test, X_test[:, 0] > 0) > 0.85


def test_repeated_xor_rows_are_learned():
    rows = np.tile([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], (25, 1))
    y = abs(rows[:, 0] - rows[:, 1])
    assert QuantumKernelRidge().fit(rows, y).score(rows, y) > 0.999


@pytest.mark.parametrize("cache_size", [1000, 1e-6])
def test_tuned_alpha_regularizes_shot_noise(cache_size):
    rows, _, X_test = make_noisy_linear_data()
    model = QuantumKernelRidge(kernel=FidelityKernel(shots=1000), cache_size=cache_size, random_state=0)
    assert model.fit(rows, rows[:, 0]).score(X_test, X_test[:, 0]) > 0.9


def test_tuned_c_is_invariant_to_sample_weight_scale():
    rows, y, X_test = make_noisy_linear_data()
    unscaled, scaled = (
        QuantumSVC(random_state=0).fit(rows, y > 0, np.full(60, unit)) for unit in (1, 2**-20)
    )
    assert_allclose(scaled.decision_function(X_test), unscaled.decision_function(X_test), atol=1e-6)


def test_amplitude_encoding_distinguishes_opposite_signs():
    rows, _, X_test = make_noisy_linear_data()
    model = QuantumSVC(kernel=FidelityKernel("amplitude"), random_state=0).fit(rows, rows[:, 0] > 0)
    assert pickle.loads(pickle.dumps(model)).score(X_test, X_test[:, 0] > 0) > 0.9
    assert model.encode(X_test).shape[1] == model.circuit_.n_inputs == 4
    line = np.arange(61.0)[:, None]
    assert model.fit(line, line[:, 0] > 30).score(line, line[:, 0] > 30) > 0.95


def test_masked_entry_is_treated_as_missing():
    rows, y, _ = make_noisy_linear_data()
    masked, model = np.ma.masked_greater(rows, 1.5), QuantumKernelRidge().fit(rows, y)
    assert_array_equal(model.predict(masked), model.predict(masked.filled(np.nan)))
