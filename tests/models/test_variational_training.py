"""Architectures, optimizers and training options of the variational models."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import ketlearn as kl
from ketlearn.variational import VariationalClassifier, VariationalRegressor

X, y = datasets.load_iris(return_X_y=True)
OPTIMIZERS = ["adam", "lbfgs", "spsa", "natural", "nelder-mead"]
DAMPING = kl.NoiseModel().add(kl.Channel.amplitude_damping(0.05)).add_readout_error(0.02)


def make_fast_model(estimator_class=VariationalClassifier, **parameters):
    return estimator_class(**{"max_iter": 10, "random_state": 0} | parameters)


def make_custom_circuit():
    circuit = kl.Circuit(2)
    x, scales, angles = (
        circuit.inputs(4),
        circuit.weights(4, name="scales"),
        circuit.weights(3, name="angles"),
    )
    circuit.ry(x[2] * scales[2] + angles[0], 0).ry(x[3] * scales[3] + angles[1], 1).cry(angles[2], 0, 1)
    return circuit.ry(x[0] * scales[0] / 4, 0).ry(x[1] * scales[1] / 4, 1)


def make_conjugate_states(row_count=40):
    """Return two-qubit states near |+i>|+i> and |-i>|-i>, which no real circuit can tell apart."""
    rng, labels = np.random.default_rng(0), np.arange(row_count) % 2
    vectors = np.array([[1, 1j, 1j, -1], [1, -1j, -1j, -1]])[labels] + 0.2 * rng.normal(size=(row_count, 4))
    return kl.States(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)), labels


ARCHITECTURES = {name: name for name in ("reuploading", "dressed", "amplitude")} | {
    "custom": make_custom_circuit()
}
parametrize_architecture = pytest.mark.parametrize("architecture", ARCHITECTURES.values(), ids=ARCHITECTURES)


def compute_reference_probabilities(model, rows, **options):
    values = model.circuit_.compile([kl.Z(qubit) for qubit in range(model.n_qubits_)], **options)(rows)
    exp_logits = np.exp(values @ model.parameters_["head.weight"] + model.parameters_["head.bias"])
    return exp_logits / exp_logits.sum(axis=1, keepdims=True)


@parametrize_architecture
def test_each_architecture_learns_and_exposes_circuit(architecture):
    model = make_fast_model(architecture=architecture, max_iter=200).fit(X, y)
    assert model.score(X, y) > 0.9
    assert_allclose(model.predict_proba(X), compute_reference_probabilities(model, model.encode(X)))


@parametrize_architecture
def test_entangle_false_removes_only_entangling_gates(architecture):
    entangled, control = (
        make_fast_model(architecture=architecture, entangle=on).fit(X, y) for on in (True, False)
    )
    gates = [
        [(gate.name, gate.qubits) for gate in model.circuit_.instructions] for model in (entangled, control)
    ]
    assert gates[1] == [gate for gate in gates[0] if gate[0] not in ("cx", "cry")] != gates[0]
    assert [array.shape for array in control.parameters_.values()] == [
        array.shape for array in entangled.parameters_.values()
    ]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_each_optimizer_learns(optimizer):
    steps = {"spsa": 600, "nelder-mead": 600}.get(optimizer, 60)
    assert (
        make_fast_model(n_qubits=2, n_layers=1, optimizer=optimizer, max_iter=steps).fit(X, y).score(X, y)
        > 0.9
    )


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_callback_receives_every_step_and_can_stop_fit(optimizer):
    calls = []
    model = make_fast_model(optimizer=optimizer, max_iter=5, callback=lambda *step: calls.append(step)).fit(
        X, y
    )
    assert calls == list(zip(range(1, 6), model.loss_history_, strict=True))
    assert model.set_params(callback=lambda step, _: step == 3).fit(X, y).n_iter_ == 3


def test_exception_in_callback_fails_fit():
    model = make_fast_model(callback=lambda step, _: 1 / (step - 2) > 0)
    with pytest.raises(ZeroDivisionError):
        model.fit(X, y)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    "parameters",
    [
        {"architecture": "dressed", "optimizer": "lbfgs", "entangle": False},
        {"architecture": "amplitude", "optimizer": "nelder-mead", "early_stopping": True},
        {"architecture": make_custom_circuit(), "optimizer": "natural", "noise": DAMPING},
        {"optimizer": "spsa", "shots": 100, "noise": DAMPING, "batch_size": 16},
    ],
    ids=lambda parameters: parameters["optimizer"],
)
@pytest.mark.parametrize("estimator_class", [VariationalClassifier, VariationalRegressor])
def test_parameters_survive_save_pickle_and_clone(estimator_class, parameters, tmp_path):
    model = make_fast_model(estimator_class, max_iter=3, penalty=0.01, **parameters).fit(X, y)
    model.save(tmp_path / "model")
    loaded_model = kl.load(tmp_path / "model")
    for copy in loaded_model, pickle.loads(pickle.dumps(model)), clone(loaded_model).fit(X, y):
        copy.save(tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == (tmp_path / "model").read_bytes()
        assert copy.resources_ == model.resources_
        assert_array_equal(copy.predict(X[::10]), model.predict(X[::10]))


def test_minibatch_training_counts_only_batch_rows():
    model = make_fast_model(batch_size=15, max_iter=150).fit(X, y)
    assert model.score(X, y) > 0.9
    assert model.resources_["fit"]["circuit_runs"] == 150 * 15 * (1 + 2 * 16)


@pytest.mark.parametrize("shots", [None, 1000])
def test_spsa_learns_wide_table_with_defaults(shots):
    features, labels = datasets.load_wine(return_X_y=True)
    model = VariationalClassifier(optimizer="spsa", shots=shots, random_state=0).fit(
        features[::2], labels[::2]
    )
    assert model.score(features[1::2], labels[1::2]) > 0.9


def test_spsa_costs_two_runs_for_each_row_and_step():
    assert make_fast_model(optimizer="spsa").fit(X, y).resources_["fit"]["circuit_runs"] == 10 * 150 * 2


def test_early_stopping_restores_best_parameters():
    labels, stop = np.random.default_rng(0).permutation(y), {"early_stopping": True, "n_iter_no_change": 5}
    model = make_fast_model(max_iter=1000, tol=0, **stop).fit(X, labels)
    best_iteration = model.validation_history_.argmin() + 1
    assert model.n_iter_ == len(model.validation_history_) == best_iteration + 5
    truncated = make_fast_model(max_iter=1000, callback=lambda step, _: step == best_iteration, **stop).fit(
        X, labels
    )
    assert_array_equal(model.predict_proba(X), truncated.predict_proba(X))


def test_warm_start_resumes_from_fitted_parameters():
    model = make_fast_model(warm_start=True, penalty=0).fit(X, y)
    loss, runs = log_loss(y, model.predict_proba(X)), model.resources_["fit"]["circuit_runs"]
    model.fit(X, y)
    assert (model.n_iter_, model.resources_["fit"]["circuit_runs"]) == (20, 2 * runs)
    assert model.loss_history_[10] == pytest.approx(loss)
    with pytest.raises(kl.InvalidArgumentError, match=r"n_layers=2 .* a fit that had n_layers=3"):
        model.set_params(n_layers=2).fit(X, y)


def test_partial_fit_accepts_batch_with_one_class_and_constant_column():
    rows, labels = np.c_[X, y > 0], np.array(["a", "b", "c"])[y]
    model = make_fast_model(scale=None).partial_fit(rows[:50], labels[:50], classes=["c", "b", "a"])
    assert model.predict_proba(rows).shape == (150, 3)
    assert len(model.parameters_["encoder.weight"]) == 5
    for batch in np.random.default_rng(0).integers(150, size=(150, 20)):
        model.partial_fit(rows[batch], labels[batch])
    assert model.score(rows, labels) > 0.9
    with pytest.raises(kl.DataError, match=r"one of the classes .*; got 'd'"):
        model.partial_fit(rows[:1], ["d"])
    with pytest.raises(kl.InvalidArgumentError, match="those of the earlier fit"):
        model.partial_fit(rows[:1], ["a"], classes=["a", "b"])


def test_partial_fit_resumes_identically_after_load(tmp_path):
    model = make_fast_model(VariationalRegressor, batch_size=40).partial_fit(X, y)
    model.save(tmp_path / "model")
    loaded_model = kl.load(tmp_path / "model").partial_fit(X, y)
    assert_array_equal(loaded_model.predict(X), model.partial_fit(X, y).predict(X))
    assert model.n_iter_ == 2 * 4


@pytest.mark.parametrize("estimator_class", [VariationalClassifier, VariationalRegressor])
def test_sample_weights_match_repeated_rows(estimator_class):
    counts, model = np.arange(150) % 3, make_fast_model(estimator_class, scale=None, penalty=0.01)
    target = np.arange(150) // 75
    weighted = clone(model).fit(X, target, sample_weight=7.5 * counts)
    repeated = clone(model).fit(X.repeat(counts, axis=0), target.repeat(counts))
    assert_allclose(weighted.loss_history_, repeated.loss_history_)


def test_shot_based_predictions_are_independent_of_batch_and_threads():
    parameters = {"n_qubits": 2, "n_layers": 1, "shots": 200, "max_iter": 60, "batch_size": 30}
    model, on_one_thread = (make_fast_model(n_jobs=jobs, **parameters).fit(X, y) for jobs in (2, 1))
    sampled = model.predict_proba(X)
    assert model.score(X, y) > 0.85
    assert 0 < abs(sampled - compute_reference_probabilities(model, model.encode(X))).max() < 0.2
    assert_array_equal(on_one_thread.predict_proba(X[::-3]), sampled[::-3])
    fit, prediction = model.resources_["fit"], model.resources_["prediction"]
    assert (fit["shots"], prediction["shots"]) == (200 * fit["circuit_runs"], 200)


def test_noise_applies_to_training_and_prediction():
    noisy_model, noiseless_model = (
        make_fast_model(n_qubits=2, noise=noise).fit(X, y) for noise in (DAMPING, None)
    )
    assert noisy_model.loss_history_[-1] > noiseless_model.loss_history_[-1]
    assert_allclose(
        noisy_model.predict_proba(X),
        compute_reference_probabilities(noisy_model, noisy_model.encode(X), noise=DAMPING),
    )


def test_states_are_classified_and_cross_validated(tmp_path):
    states, labels = make_conjugate_states()
    assert cross_val_score(make_fast_model(max_iter=40), states, labels, cv=2, error_score="raise").min() == 1
    make_fast_model(optimizer="natural").fit(states, labels).save(tmp_path / "model")
    model = kl.load(tmp_path / "model")
    assert_allclose(model.predict_proba(states), compute_reference_probabilities(model, states))


def test_custom_circuit_accepts_states_with_inputs():
    states = kl.States(make_conjugate_states(150)[0].vectors, X)
    model = make_fast_model(architecture=make_custom_circuit()).fit(states, y)
    expected = compute_reference_probabilities(model, kl.States(states.vectors, model.encode(states)))
    assert_allclose(model.predict_proba(states), expected)


def test_mismatched_input_types_are_rejected():
    states, labels = make_conjugate_states()
    for fit, message in [
        (
            lambda: make_fast_model().fit(states, labels).predict(kl.States([[1, 0]])),
            r"of 2 qubit\(s\); got states of 1",
        ),
        (lambda: make_fast_model().fit(X, y).predict(states), "numbers or text; got states"),
        (lambda: make_fast_model(n_qubits=3).fit(states, labels), "must be 3, those of the circuit; got 2"),
        (
            lambda: make_fast_model().fit(kl.States([[1, 0], [1, 1]]), [0, 1]),
            "state in row 1 must be a unit vector",
        ),
        (lambda: make_fast_model().fit(kl.States(np.eye(3)), [0, 1, 1]), "power of 2; got 3"),
        (
            lambda: make_fast_model(architecture=make_custom_circuit()).fit(X[:, :3], y),
            "4, the inputs of the circuit; got 3",
        ),
        (lambda: make_fast_model(architecture=kl.Circuit(1)).fit(X, y), "the circuit has no inputs"),
    ]:
        with pytest.raises(kl.InvalidArgumentError, match=message):
            fit()


@pytest.mark.parametrize("parameters", [{"shots": 10}, {"batch_size": 10}])
def test_deterministic_optimizer_rejects_stochastic_loss(parameters):
    with pytest.raises(kl.InvalidArgumentError, match=r'"lbfgs".* use "adam", "spsa" or "natural"'):
        make_fast_model(optimizer="lbfgs", **parameters).fit(X, y)


def test_feature_overflow_error_suggests_scaling():
    with pytest.raises(kl.DataError, match="overflowed; scale the features"):
        make_fast_model(scale=None).fit(X * 1e200, y)


@parametrize_architecture
@pytest.mark.parametrize("early_stopping", [False, True])
def test_fit_handles_degenerate_tables(architecture, early_stopping):
    wide_rows = np.random.default_rng(0).normal(size=(12, 30))
    for rows, labels in [
        (np.c_[X[:, 1:], np.ones(150)], y),
        (np.tile(X[::25], (5, 1)), np.tile(y[::25], 5)),
        (wide_rows, np.arange(12) % 2),
        (X[:102], y[:102]),
    ]:
        model = make_fast_model(architecture=architecture, early_stopping=early_stopping).fit(rows, labels)
        assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
        assert_array_equal(model.classes_, np.unique(labels))
        assert model.loss_history_[-1] < model.loss_history_[0]
