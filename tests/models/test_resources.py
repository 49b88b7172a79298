"""Every estimator's `resources_` follows docs/resources.md, and equals the count of its own circuits."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, is_regressor

import ketlearn as kl
from ketlearn import cluster, deep, linalg, memory, neighbors, neuron, primitives, variational
from ketlearn.transfer import TransferClassifier
from tests.support.discovery import discover_exported_classes

ESTIMATORS = {
    cls.__name__: cls
    for cls in discover_exported_classes()
    if issubclass(cls, BaseEstimator) and hasattr(cls, "fit")
}
SIZE_KEYS = ["qubits", "cx_gates", "one_qubit_gates", "depth"]
TOTAL_KEYS = ["circuit_runs", "shots", "qram_queries"]

X = np.random.default_rng(0).normal(size=(6, 3))
Y, PATTERNS = np.arange(6) % 2, [[0, 0, 1, 1], [0, 1, 0, 1]]
STATES = np.array([[1, 0, 0, 0], [0.6, 0, 0, 0.8j]])

# Coarse precisions keep the circuits short enough to build.
PARAMETERS = {
    **{name: {"n_clusters": 2, "n_init": 1} for name in cluster.__all__},
    "QMeans": {"n_clusters": 2, "n_init": 1, "delta": 3},
    "QuantumKNeighborsClassifier": {"epsilon": 1},
    "QuantumPCA": {"clock_qubits": 3},
    "AdiabaticMemory": {"time": 2.0},
    "SearchedNetwork": {"n_hidden": 1},
    "WeightlessNetwork": {"n_qubits": 4},
    "UnitaryNetwork": {"wiring": [[0, 1]], "outputs": [0, 1]},
}


def fit_estimator(name, **parameters):
    if name == "TransferClassifier":
        head = variational.VariationalClassifier(max_iter=2)
        parameters = {"backbone": fit_estimator("VariationalClassifier"), "head": head} | parameters
    model = ESTIMATORS[name](**PARAMETERS.get(name, {}) | parameters)
    model.set_params(
        **{key: 2 for key in ["max_iter", "random_state"] if key in model.get_params(deep=False)}
    )
    if hasattr(model, "recall"):
        return model.fit(PATTERNS)
    if isinstance(model, neuron.AltaiskyPerceptron):
        return model.fit(np.eye(2), np.eye(2))
    if isinstance(model, deep.UnitaryNetwork):
        return model.fit(STATES, STATES)
    if isinstance(model, neuron.DotArray):
        return model.fit(STATES, [0, 1])
    return model.fit(X, X[:, 0] if is_regressor(model) else Y)


def build_search(item_count):
    """Return the longest attempt of a search, with every item marked."""
    iteration_count = int(np.ceil(np.sqrt(2 ** np.ceil(np.log2(item_count))))) - 1
    return primitives.grover_search(item_count, range(item_count), iterations=iteration_count, seed=0).circuit


def append_unitary(loading, qubit_count):
    circuit = kl.Circuit(qubit_count).compose(loading, range(loading.n_qubits))
    return circuit.unitary(np.eye(2**qubit_count), range(qubit_count))


def concatenate(first, second):
    """Return two circuits in sequence, with numbers for their inputs."""
    first, second = (operand.bind(np.linspace(0.1, 0.9, operand.n_inputs)) for operand in (first, second))
    return first.compose(second, range(second.n_qubits))


def build_distance(model):
    return model.distance_circuit(X[0], X[model.labels_ == np.bincount(model.labels_).argmax()])


def build_neighbor_circuits(model):
    distance = model.distance_circuit(X[:1], 1)[0]
    if model.epsilon == 0:
        return [distance]
    estimation = primitives.estimate_amplitude(distance, flag=0, clock_qubits=model.clock_qubits_, seed=0)
    return [estimation.circuit, build_search(2 if model.nearest == "mean" else len(X))]


def build_kernel_circuits(model):
    feature_map = model.circuit_.bind(model.encode(X)[0])
    return [concatenate(feature_map, feature_map.inverse())]


def build_projection_circuits(model):
    return [append_unitary(primitives.QRAM([[1, 2, 3, 4]]).circuit(0), 2)]


# For each estimator that has gates, the circuits of its prediction or, if that is classical, of its fit.
CIRCUITS = {
    **{
        name: lambda model: [model.circuit_]
        for name in "VariationalClassifier VariationalRegressor ConvPoolClassifier UnitaryNetwork DotNetwork "
        "DotArray WeightlessNetwork QuantumPCA".split()
    },
    **{
        name: lambda model: [model.circuit(PATTERNS[0])]
        for name in ["CompletionMemory", "HammingMemory", "AdiabaticMemory"]
    },
    "KakMemory": build_projection_circuits,
    "PerusMemory": build_projection_circuits,
    "QuantumSVC": build_kernel_circuits,
    "QuantumKernelRidge": build_kernel_circuits,
    "QMeans": lambda model: [build_distance(model)],
    "OverlapKMeans": lambda model: [build_distance(model)],
    "CentroidFreeKMeans": lambda model: [build_distance(model), build_search(2)],
    "QuantumKMedians": lambda model: [build_search(np.bincount(model.labels_).max())],
    "QuantumKNeighborsClassifier": build_neighbor_circuits,
    "LeastSquaresQSVM": lambda model: [model.overlap_circuit(X[:1])],
    "SearchedNetwork": lambda model: [build_search(2 ** model.parameters_["weights"].size)],
    "SiomauPerceptron": lambda model: [append_unitary(kl.Circuit(3).ry(1, 0).ry(1, 1).ry(1, 2), 3 + 2)],
    "TransferClassifier": lambda model: [concatenate(model.backbone.circuit_, model.head_.circuit_)],
}
ANALOG = {"BoltzmannMachine", "OpenHopfield", "WalkMemory", "TransverseHopfield"}
CLASSICAL = {
    *["DeltaKMeans", "Hopfield", "FuzzyMemory", "Perceptron", "AltaiskyPerceptron"],
    *["SuperposedNetworks", "MultiLevelNetwork"],
}


def assert_counts_circuits(cost, circuits):
    expected = {key: max(getattr(circuit.resources(), key) for circuit in circuits) for key in SIZE_KEYS}
    assert [cost[key] for key in SIZE_KEYS[:3]] == [expected[key] for key in SIZE_KEYS[:3]]
    assert expected["depth"] <= cost["depth"] <= 2 * expected["depth"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_reports_consistent_resources(name):
    assert name in {*CIRCUITS, *ANALOG, *CLASSICAL}, "add the estimator to CIRCUITS, ANALOG or CLASSICAL"
    model = fit_estimator(name)
    costs = [model.resources_[stage] for stage in ("fit", "prediction")]
    for cost in costs:
        assert sorted(cost) == sorted(SIZE_KEYS + TOTAL_KEYS)
        if cost["circuit_runs"] == 0:
            assert set(cost.values()) == {0}
            continue
        assert cost["qubits"] > 0
        assert cost["shots"] is None or cost["shots"] >= cost["circuit_runs"]
        if name in ANALOG:
            assert [cost[key] for key in SIZE_KEYS[1:]] == [None] * 3
        else:
            assert cost["depth"] > 0
    quantum_costs = [cost for cost in costs if cost["circuit_runs"]]
    assert (not quantum_costs) == (name in CLASSICAL)
    if name in CIRCUITS:
        assert_counts_circuits(quantum_costs[-1], CIRCUITS[name](model))


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("CentroidFreeKMeans", {"readout": "A"}),
        ("OverlapKMeans", {"test": "swap"}),
        ("QuantumKNeighborsClassifier", {"nearest": "mean"}),
        ("QuantumKNeighborsClassifier", {"epsilon": 0}),
        ("VariationalClassifier", {"architecture": "amplitude"}),
    ],
)
def test_non_default_parameters_match_circuit_counts(name, parameters):
    model = fit_estimator(name, **parameters)
    assert_counts_circuits(model.resources_["prediction"], CIRCUITS[name](model))


def test_classical_and_analog_settings():
    for model in (
        fit_estimator("QuantumSVC", kernel="rbf"),
        fit_estimator("BoltzmannMachine", machine="classical"),
    ):
        assert {count for cost in model.resources_.values() for count in cost.values()} == {0}
    assert memory.AdiabaticMemory(time=None).fit(PATTERNS).resources_["prediction"]["depth"] is None


def test_weightless_fit_counts_its_search():
    assert_counts_circuits(fit_estimator("WeightlessNetwork").resources_["fit"], [build_search(2**4)])


def test_search_adds_its_budget_to_totals():
    budget = int(22.5 * 8**0.5 + 1.4 * 3**2)
    model = neighbors.QuantumKNeighborsClassifier(1, epsilon=1).fit(X, Y)
    load_count = len(X) * model.repeats_ * (2 ** (model.clock_qubits_ + 1) - 1)
    expected = [len(X) + budget, len(X) * model.repeats_ + budget, load_count + budget]
    assert [model.resources_["prediction"][key] for key in TOTAL_KEYS] == expected

    model = cluster.CentroidFreeKMeans(5, shots=10, random_state=0).fit(X)
    assert [model.resources_["prediction"][key] for key in TOTAL_KEYS] == [
        5 + budget,
        50 + budget,
        50 + budget,
    ]


def test_pca_loads_each_fresh_copy():
    model = linalg.QuantumPCA(clock_qubits=3, copies=2, shots=None).fit(X)
    actual, circuit_counts = model.resources_["fit"], model.circuit_.resources()
    loading = primitives.QRAM([np.arange(1, 17)]).circuit(0).resources()
    assert actual["qubits"] == circuit_counts.qubits + 2
    assert actual["cx_gates"] == circuit_counts.cx_gates + 2 * 7 * loading.cx_gates


def test_classical_head_runs_its_quantum_backbone_in_three_bases(tmp_path):
    model = fit_estimator("TransferClassifier", head="classical")
    assert_counts_circuits(model.resources_["prediction"], [model.backbone.circuit_])
    assert [model.resources_[stage]["circuit_runs"] for stage in ("fit", "prediction")] == [3 * len(X), 3]
    model.save(tmp_path / "model")
    assert TransferClassifier.load(tmp_path / "model").resources_ == model.resources_
