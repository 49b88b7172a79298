"""Neurons and dissipative models. Each classifier is fitted, and predicts its training rows."""

from typing import Any

import numpy as np
from sklearn.linear_model import Perceptron
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.circuits import draw_states, make_fixed_circuit, make_rng
from benchmarks.registry import KETLEARN, Implementations, make_baseline_rule, make_peer_rule, register_job
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step
from benchmarks.sweep._simulators import make_qulacs_run
from benchmarks.sweep.variational import MLP_RULE, make_mlp
from ketlearn import State, States, dissipative, neuron

ROWS = "{} rows, 4 features"
TREE = make_baseline_rule("a decision tree on the same bits")


def _compare_classifiers(
    model: Any, peer_model: Any, row_count: int, feature_count: int = 4
) -> Implementations:
    X, y = make_blobs(row_count, feature_count, 2)
    return {
        KETLEARN: make_fit_predict_step(model.set_params(random_state=1), X, y),
        "scikit-learn": make_fit_predict_step(make_pipeline(StandardScaler(), peer_model), X, y),
    }


@register_job(
    "neuron.Perceptron",
    "{} rows, 19 features, 30 passes",
    1307,
    make_baseline_rule("returns the last epoch, not the best", 2),
)
def benchmark_perceptron(row_count: int) -> Implementations:
    """Train by Rosenblatt's rule."""
    return _compare_classifiers(
        neuron.Perceptron(max_iter=30), Perceptron(max_iter=30, tol=None), row_count, 19
    )


@register_job(
    "neuron.SiomauPerceptron", "{} rows, 7 features", 701, make_baseline_rule("the nearest class mean")
)
def benchmark_siomau_perceptron(row_count: int) -> Implementations:
    """Sum each class's projectors."""
    return _compare_classifiers(neuron.SiomauPerceptron(), NearestCentroid(), row_count, 7)


@register_job("neuron.SuperposedNetworks", "{} rows, 19 features", 503, make_peer_rule(), growth_exponent=2)
def benchmark_superposed_networks(row_count: int) -> Implementations:
    """Predict with the nearest row's network, which is equivalent to 1-nearest-neighbor."""
    return _compare_classifiers(neuron.SuperposedNetworks(), KNeighborsClassifier(1), row_count, 19)


@register_job("neuron.DotNetwork", ROWS, 47, MLP_RULE)
def benchmark_dot_network(row_count: int) -> Implementations:
    """Train quantum dots for 20 steps of L-BFGS."""
    return _compare_classifiers(
        neuron.DotNetwork(max_iter=20), make_mlp(row_count, 20, solver="lbfgs"), row_count
    )


@register_job("neuron.SearchedNetwork", ROWS, 211, make_baseline_rule("two trained units"))
def benchmark_searched_network(row_count: int) -> Implementations:
    """Search all settings of 13 one-bit weights."""
    return _compare_classifiers(
        neuron.SearchedNetwork(), MLPClassifier(2, solver="lbfgs", random_state=1), row_count
    )


@register_job("neuron.WeightlessNetwork", ROWS, 1009, TREE)
def benchmark_weightless_network(row_count: int) -> Implementations:
    """Search all settings of 12 selectors."""
    return _compare_classifiers(
        neuron.WeightlessNetwork(), make_pipeline(Binarizer(), DecisionTreeClassifier()), row_count
    )


@register_job("neuron.MultiLevelNetwork", "{} rows, 11 features", 211, MLP_RULE)
def benchmark_multilevel_network(row_count: int) -> Implementations:
    """Train 16 staircase units for 40 steps."""
    model = neuron.MultiLevelNetwork(n_hidden=16, max_iter=40)
    return _compare_classifiers(model, make_mlp(row_count, 40, activation="logistic"), row_count, 11)


@register_job(
    "neuron.AltaiskyPerceptron",
    "{} examples of 3 qubits",
    307,
    make_baseline_rule("least squares", tolerance=1e-4),
)
def benchmark_altaisky_perceptron(row_count: int) -> Implementations:
    """Learn a linear map of states."""
    inputs = draw_states(3 * row_count, 1).reshape(row_count, 3, 2)
    flat_inputs, targets = inputs.reshape(row_count, 6), inputs[:, 1, ::-1]
    return {
        KETLEARN: make_fit_predict_step(neuron.AltaiskyPerceptron(), inputs, targets),
        "NumPy": lambda: flat_inputs @ np.linalg.lstsq(flat_inputs, targets)[0],
    }


@register_job("neuron.DotArray", "{} states, 3 qubits", 37, MLP_RULE)
def benchmark_dot_array(row_count: int) -> Implementations:
    """Regress on states with 30 L-BFGS steps."""
    input_states = draw_states(row_count, 3)
    y = abs(input_states[:, 0]) ** 2
    return {
        KETLEARN: make_fit_predict_step(
            neuron.DotArray(max_iter=30, n_init=1, random_state=1), input_states, y
        ),
        "scikit-learn": make_fit_predict_step(
            make_mlp(row_count, 30, MLPRegressor, solver="lbfgs"), input_states.view(float), y
        ),
    }


@register_job("neuron.DissipativeGate", "{} inputs", 10_007, make_baseline_rule("the sum and the norm"))
def benchmark_dissipative_gate(input_count: int) -> Implementations:
    """Threshold a sum of amplitudes."""
    values, gate = make_rng().normal(size=input_count), neuron.DissipativeGate(0.1)
    return {
        KETLEARN: lambda: gate.neuron(values),
        "NumPy": lambda: values.sum() / np.linalg.norm(values) > 0.1,
    }


@register_job("neuron.EntangledNetwork", "{} units", 3, make_peer_rule())
def benchmark_entangled_network(unit_count: int) -> Implementations:
    """Teleport a state along a chain, postselecting one outcome per unit, without corrections."""
    state, chain = draw_states(1, 1)[0], neuron.EntangledNetwork(unit_count, corrected=False, keep=0)
    # A Bell pair, contracted with the postselected Bell state.
    transfer_matrix = np.eye(2) / 2

    def contract_chain() -> Any:
        rho = np.outer(state, state.conj())
        for _ in range(unit_count):
            rho = transfer_matrix @ rho @ transfer_matrix.T
        return rho / rho.trace()

    return {KETLEARN: lambda: chain.send(state).state, "NumPy": contract_chain}


@register_job("neuron.RAMNetwork", "{} rows, 12 selectors", 23, make_peer_rule())
def benchmark_ram_search(row_count: int) -> Implementations:
    """Compute the distribution of the selectors after five Grover iterations."""
    X, network = make_rng().integers(2, size=(row_count, 4)), neuron.RAMNetwork(4)
    y = (X[:, 0] ^ X[:, 1]) & X[:, 3]
    selectors = (np.arange(4096) >> np.arange(12)[::-1, None] & 1).astype(bool)

    def compute_closed_form() -> Any:
        a, b, c, d, targets = np.unique(np.c_[X, y], axis=0).T
        left, right, (s0, s1, s2, s3) = selectors[2 * a + b], selectors[4 + 2 * c + d], selectors[8:]
        outputs = np.where(left, np.where(right, s3, s2), np.where(right, s1, s0))
        is_solution = (outputs == targets[:, None]).all(0)
        angle = 11 * np.arcsin(np.sqrt(is_solution.mean()))
        return np.where(
            is_solution,
            np.sin(angle) ** 2 / is_solution.sum(),
            np.cos(angle) ** 2 / (4096 - is_solution.sum()),
        )

    return {KETLEARN: lambda: network.search(X, y, 5), "NumPy": compute_closed_form}


@register_job("neuron.MeasuredWalk", "{} steps, 7 qubits", 211, make_peer_rule())
def benchmark_measured_walk(step_count: int) -> Implementations:
    """Compute the distribution after each step."""
    circuit = make_fixed_circuit(7, 2)
    walk, transitions = neuron.MeasuredWalk(circuit), abs(circuit.compile(State())(States(np.eye(128)))) ** 2

    def run_markov_chain() -> Any:
        distributions = np.eye(step_count + 1, 128)
        for step in range(step_count):
            np.dot(distributions[step], transitions, out=distributions[step + 1])
        return distributions

    return {KETLEARN: lambda: walk.probabilities(step_count), "NumPy": run_markov_chain}


@register_job(
    "dissipative.compute",
    "{} layers, 9 qubits",
    3,
    make_baseline_rule("only the circuit's last state", tolerance=1e-8),
)
def benchmark_dissipative_computation(layer_count: int) -> Implementations:
    """Compute the steady state, which encodes the distribution after each gate."""
    circuit = make_fixed_circuit(9, layer_count)
    peer = make_qulacs_run(circuit, lambda state: abs(state.get_vector()) ** 2)
    return {KETLEARN: lambda: dissipative.compute(circuit).output, "Qulacs": peer}
