"""The neurons, open walks and dissipative computation."""

import itertools
import pickle
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm
from scipy.stats import unitary_group
from sklearn.datasets import load_breast_cancer, load_iris

import ketlearn as kl
from ketlearn import dissipative, neuron
from ketlearn.graph import OpenWalk
from tests.support.methods import METHODS

X, XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
H, PAULI_X, PAULI_Z = np.array([[1, 1], [1, -1]]) / 2**0.5, np.array([[0, 1], [1, 0]]), np.diag([1, -1])


@pytest.mark.parametrize(
    "model",
    [
        neuron.SiomauPerceptron(),
        neuron.WeightlessNetwork(),
        neuron.WeightlessNetwork(method="circuit"),
        neuron.DotNetwork(),
        neuron.DotNetwork(array="time"),
        neuron.SearchedNetwork(),
        neuron.SuperposedNetworks(),
        neuron.MultiLevelNetwork(),
    ],
    ids=repr,
)
def test_xor_is_learned(model):
    for seed in range(10):
        assert model.set_params(random_state=seed).fit(X, XOR).predict(X).tolist() == XOR


def test_classical_perceptron_learns_and_but_not_xor():
    assert neuron.Perceptron(random_state=0).fit(X, [0, 0, 0, 1]).score(X, [0, 0, 0, 1]) == 1
    assert neuron.Perceptron(random_state=0).fit(X, XOR).score(X, XOR) < 1


def test_siomau_operators_match_closed_form():
    model = neuron.SiomauPerceptron().fit(X, XOR)
    assert_allclose(
        model.parameters_["operators"], np.vstack([np.diag([1, 0, 0, 1]), np.diag(XOR)]), atol=1e-14
    )
    assert_allclose(model.outcome_probabilities(X)[:, 2], 0, atol=1e-14)
    assert_allclose(model.fit(X[:3], XOR[:3]).outcome_probabilities(X[3:]), [[0, 0, 1]], atol=1e-14)


@pytest.mark.parametrize("labels", [[0, 1], [1, 0]])
def test_undecided_row_falls_back_to_nearest_class(labels):
    rows = np.repeat([[0, 0, 0, 0, 0], [1, 1, 1, 1, 1]], [3, 2], axis=0)
    model = neuron.SiomauPerceptron().fit(rows, np.repeat(labels, [3, 2]))
    probes = [[0, 0, 0, 1, 0], [1, 0, 1, 1, 1]]
    assert_allclose(model.outcome_probabilities(probes)[:, 2], 1)
    assert model.predict(probes).tolist() == labels


def test_siomau_perceptron_is_not_dominated_by_majority_class():
    rows, labels = load_breast_cancer(return_X_y=True)
    model = neuron.SiomauPerceptron(random_state=0).fit(rows[::2], labels[::2])
    assert model.score(rows[1::2], labels[1::2]) > 0.9
    assert model.outcome_probabilities(rows).sum(1) == pytest.approx(1)


def test_row_with_no_active_classifier_gets_class_priors():
    labels = np.tile(["a", "a", "b", "b", "c", "c", "c"], 2)
    model = neuron.WeightlessNetwork(random_state=0).fit(np.repeat([[0], [1]], 7, axis=0), labels)
    assert_allclose(model.predict_proba([[0]]), [[2 / 7, 2 / 7, 3 / 7]])
    assert model.predict([[0]]).tolist() == ["c"]


def test_dot_network_interpolation_matches_direct_training():
    rows, labels = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    # Three features have 27 interpolation nodes, so only the repeated rows are interpolated.
    direct, interpolated = (
        neuron.DotNetwork(max_iter=8, scale=None, random_state=0).fit(
            rows.repeat(count, 0), labels.repeat(count)
        )
        for count in (1, 1000)
    )
    assert_allclose(interpolated.parameters_["weights"], direct.parameters_["weights"], atol=1e-7)
    assert interpolated.resources_["fit"]["circuit_runs"] == 1000 * direct.resources_["fit"]["circuit_runs"]


def test_superposed_networks_reproduce_their_rows_or_sample():
    rows, labels = load_iris(return_X_y=True)
    assert neuron.SuperposedNetworks().fit(rows, labels).score(rows, labels) == 1
    model = neuron.SuperposedNetworks(collapse="sample").fit(X, XOR)
    assert_allclose(model.collapse_probabilities(X[:1]), np.array([[9, 1, 1, 1]]) / 12)


@pytest.mark.parametrize("method", METHODS)
def test_search_over_weights_matches_exhaustive_search(method):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(30, 2)), rng.integers(2, size=30)
    settings = itertools.product([-1, 1], repeat=5)
    max_accuracy = max(np.mean((np.sign(rows @ w[:2] + w[2]) * w[3] + w[4] > 0) == labels) for w in settings)
    model = neuron.SearchedNetwork(n_hidden=1, scale=None, method=method, random_state=0).fit(rows, labels)
    assert model.score(rows, labels) == pytest.approx(max_accuracy) == 1 - model.loss_history_[0]


def test_multi_level_units():
    rows, labels = load_iris(return_X_y=True)
    single_level = neuron.MultiLevelNetwork(n_levels=1, steepness=1, scale=None, random_state=0).fit(
        rows, labels
    )
    weights, levels = single_level.parameters_["hidden"], single_level.parameters_["levels"]
    assert_allclose(single_level.hidden(rows), 1 / (1 + np.exp(levels - rows @ weights[:-1] - weights[-1])))
    steps = 4 * neuron.MultiLevelNetwork(n_levels=4, steepness=1e6, max_iter=1, random_state=0).fit(
        rows, labels
    ).hidden(rows)
    assert np.unique(steps.round(6)).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("array", ["spatial", "time"])
def test_dot_network_matches_hamiltonian_evolution(array):
    model, states = neuron.DotNetwork(array=array, max_iter=2, random_state=0).fit(X, XOR), np.eye(4)
    identity = np.eye(2)
    terms = np.array(
        [
            np.kron(*pair)
            for pair in [
                (PAULI_X, identity),
                (identity, PAULI_X),
                (PAULI_Z, identity),
                (identity, PAULI_Z),
                (PAULI_Z, PAULI_Z),
            ]
        ]
    )
    for w in model.parameters_["weights"].reshape(4, -1):
        states = (
            expm(-1j * np.tensordot(w if array == "spatial" else [1, 0.1, w[0], 0, w[1]], terms, 1)) @ states
        )
    assert_allclose(model.predict_proba(X)[:, 1], (abs(states[2:]) ** 2).sum(0), atol=1e-10)
    assert_allclose(
        model.circuit_.compile(kl.Probabilities(0))(model.encode(X)), model.predict_proba(X), atol=1e-10
    )


def test_dot_array_fits_entanglement_targets(tmp_path):
    states, targets = np.array([[1, 0, 0, 1], [1, 1, 1, 1], [0, 0, 0.5, 1], [0, 1, 1, 1]]), [1, 0, 0, 0.44]
    states /= np.linalg.norm(states, axis=1, keepdims=True)
    model = neuron.DotArray(random_state=0).fit(states, targets)
    assert ((model.predict(states) - targets) ** 2).sum() < 1e-7
    assert model.parameters_["weights"].shape == (
        4,
        3,
    )
    model.save(tmp_path / "model")
    for other in kl.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(other.predict(states), model.predict(states))


@pytest.mark.parametrize("activation", [None, [[0, 1j], [1, 0]]])
def test_altaisky_learns_hadamard_gate(activation, tmp_path):
    states = np.vstack([unitary_group.rvs(2, random_state=seed) for seed in range(3)])
    neuron.AltaiskyPerceptron(activation=activation).fit(states[:3], states[:3] @ H).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(kl.load(tmp_path / "model")))
    assert_allclose(model.predict(states), states @ H, atol=1e-10)
    assert model.activation == activation


def test_altaisky_error_decays_geometrically():
    inputs = [[H[0], H[1], [0, 1j]]]
    errors = neuron.AltaiskyPerceptron(learning_rate=0.1, max_iter=6).fit(inputs, [[1, 0]]).loss_history_
    assert_allclose(errors, 0.7 ** np.arange(6))
    with pytest.raises(kl.InvalidArgumentError, match="below 2 / n"):
        neuron.AltaiskyPerceptron(learning_rate=0.7).fit(inputs, [[1, 0]])


@pytest.mark.parametrize("method", METHODS)
def test_dissipative_gate_computes_majority(method):
    gate = neuron.DissipativeGate(0.25)
    for signs in itertools.product([-1, 1], repeat=4):
        assert gate.neuron(np.divide(signs, 2), method=method) == (
            pytest.approx(sum(signs) / 4, abs=1e-10),
            sum(signs) > 0,
        )
    assert_allclose(gate.apply([0.5, -0.5, 0.5, 0.5], 1), np.array([1, 0, 0.5, 0.5]) / 1.5**0.5)
    assert neuron.DissipativeGate(0.25, signed=False).neuron([-1, -1], method=method).fires


def test_weightless_nodes_and_their_search():
    node, tree, rng = neuron.RAMNetwork(2), neuron.RAMNetwork(3), np.random.default_rng(0)
    assert node.output([0.5, 1], [0, 1, 1, 0.5]) == 0.75
    inputs, selectors = rng.random(3), rng.random(tree.n_selectors)
    assert tree.output(inputs, selectors) == pytest.approx(
        tree.output(inputs, selectors, method="circuit"), abs=1e-10
    )
    assert node.search(X, XOR, 3, method="circuit")[0b0110] == pytest.approx(0.961319, abs=1e-6)
    rows = rng.integers(2, size=(3, 3))
    assert_allclose(*(tree.search(rows, [0, 1, 1], 1, max_errors=1, method=m) for m in METHODS), atol=1e-10)
    assert neuron.WeightlessNetwork().fit(X[:3], XOR[:3]).parameters_["selectors"].tolist() == [
        [0, 1, 1, 0.5]
    ]


def test_teleportation():
    state = [0.6, 0.8j * np.exp(0.3j)]
    for options in itertools.product([1, 2, 3], [True, False], [None, 0, 1, 2, 3]):
        emulated, simulated = (
            neuron.EntangledNetwork(*options).send(state, method=method) for method in METHODS
        )
        for a, b in zip(emulated, simulated, strict=True):
            assert_allclose(a, b, atol=1e-10)
    assert_allclose(simulated.outcomes, 0.25)
    assert neuron.EntangledNetwork(2).send(state, method="circuit").fidelity == pytest.approx(1)
    uncorrected = neuron.EntangledNetwork(corrected=False)
    assert_allclose(uncorrected.send(state, method="circuit").state, np.eye(2) / 2, atol=1e-14)
    # Upper bound on the probability that a sender-side unitary can concentrate on one outcome.
    assert np.linalg.norm(
        uncorrected.circuit(state).compile(kl.State())().reshape(4, 2), 2
    ) ** 2 == pytest.approx(0.5)


@pytest.mark.parametrize("method", METHODS)
def test_measured_walk(method):
    walk = pickle.loads(pickle.dumps(neuron.MeasuredWalk(kl.Circuit(1).ry(0.7, 0), method=method)))
    assert_allclose(walk.probabilities(5)[:, 0], (1 + np.cos(0.7) ** np.arange(6)) / 2)
    assert walk.circuit(3, start=1).sample(20_000, seed=0)["1"] / 20_000 == pytest.approx(0.7237, abs=0.015)
    assert abs(np.diff(walk.sample(5000, seed=0))).mean() == pytest.approx(np.sin(0.35) ** 2, abs=0.02)
    unitary = unitary_group.rvs(4, random_state=0)
    assert_allclose(neuron.MeasuredWalk(unitary, method=method).transitions, abs(unitary.T) ** 2, atol=1e-10)


def test_dissipative_steady_state_is_independent_of_initial_state():
    circuit = kl.Circuit(1).ry(0.4, 0).ry(1.1, 0).ry(0.7, 0)
    steady = dissipative.compute(circuit)
    assert steady.probabilities[3, 0] == pytest.approx(0.051437, abs=1e-6)
    assert_allclose(steady.probabilities.sum(1), 0.25)
    early_result, late_result = (
        dissipative.compute(circuit, time=t * steady.relaxation_time, start=1) for t in (5, 6)
    )
    errors = [abs(result.output - steady.output).sum() for result in (early_result, late_result)]
    assert errors[0] / errors[1] == pytest.approx(np.e, rel=1e-3)

    circuit = kl.Circuit(2).h(0).s(0).cx(0, 1).rx(0.3, 1)
    steady, solved = (
        dissipative.compute(circuit),
        [dissipative.compute(circuit, time=400, start=s) for s in (1, 3)],
    )
    assert_allclose(solved[0].state, solved[1].state, atol=1e-10)
    assert_allclose(solved[1].probabilities, steady.probabilities, atol=1e-10)
    assert_allclose(steady.output, circuit.compile(kl.Probabilities([0, 1]))())


def test_open_walk_on_line():
    left, right = np.array([[[1, 1], [0, 1]], [[1, 0], [-1, 1]]]) / 3**0.5
    walk = pickle.loads(pickle.dumps(OpenWalk.line(left, right, 60)))
    distributions, nodes = walk.probabilities(60, 0, [1, 0]), np.array(walk.nodes)
    for step, counts in enumerate([(1, 2), (1, 3, 5), (1, 5, 11, 10), (1, 10, 27, 26, 17)], 1):
        assert_allclose(distributions[step, 60 - step : 61 + step : 2] * 3**step, counts)
    assert np.diff(distributions @ nodes**2 - (distributions @ nodes) ** 2)[-1] == pytest.approx(
        8 / 9, abs=1e-5
    )
    final_nodes = walk.trajectories(4, 0, [1, 0], count=5000, seed=0)[:, -1]
    assert_allclose(np.bincount(final_nodes, minlength=121) / 5000, distributions[4], atol=0.025)
    assert np.trace(walk.states(4, 0, [1, 0])[4]) == pytest.approx(17 / 81)


def test_unitary_edges_give_markov_chain_and_incomplete_operators_are_rejected():
    chain = np.array([[0.2, 0.8], [0.6, 0.4]])
    walk = OpenWalk(
        {(i, j): p**0.5 * unitary_group.rvs(3, random_state=i + j) for (i, j), p in np.ndenumerate(chain)}
    )
    assert_allclose(walk.probabilities(3, 0, np.eye(3) / 3)[3], reduce(np.dot, [chain] * 3)[0])
    with pytest.raises(kl.InvalidArgumentError, match="leave node 'b' must be the identity"):
        OpenWalk({("a", "b"): np.eye(2)})
    with pytest.raises(kl.InvalidArgumentError, match="a unit vector or a density matrix"):
        walk.probabilities(1, 0, [1, 1, 0])


@pytest.mark.parametrize("dimension", [1, 2, 3, 9])
def test_open_walk_applies_operators_of_any_dimension(dimension):
    left, right = unitary_group.rvs(2 * dimension, random_state=dimension)[:, :dimension].reshape(
        2, dimension, dimension
    )
    psi = np.exp(1j * np.arange(dimension)) / dimension**0.5
    result = OpenWalk.line(np.asfortranarray(left), right, 3).states(2, 0, psi)[0]
    path_amplitudes = np.array([left @ right @ psi, right @ left @ psi])
    assert_allclose(result, path_amplitudes.T @ path_amplitudes.conj(), atol=1e-14)
