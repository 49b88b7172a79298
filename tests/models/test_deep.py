"""The two convolutional networks, and unitary networks."""

import copy
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from sklearn.base import clone
from torch import nn

import ketlearn as kl
from examples import unitary_network
from examples.phases import ground_states
from ketlearn.deep import (
    BellPair,
    ConvPoolClassifier,
    Dephase,
    SampledConv,
    UnitaryNetwork,
    phase_recognition,
    recognise_phase,
)
from ketlearn.torch import QuantumConv2d
from tests.support.methods import METHODS
from tests.support.sampling import draw_normal

NOISELESS_OPTIONS = {"precision": 0, "gradient_error": 0, "cap": None, "sampling_ratio": None}
BELL_STATES = np.array([[1, 0, 0, 1], [1, 0, 0, -1], [0, 1, 1, 0], [0, 1, -1, 0]]) / np.sqrt(2)
AXIS_STATES = np.array([[2**0.5, 0], [0, 2**0.5], [1, 1], [1, -1], [1, 1j], [1, -1j]]) / np.sqrt(2)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stride": (2, 1), "padding": 1, "bias": False},
        {"groups": 2, "dilation": 2, "padding": "same", "padding_mode": "reflect"},
    ],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_noiseless_layer_matches_conv2d_and_relu(options, dtype):
    layer, reference = (
        QuantumConv2d(4, 6, (3, 2), dtype=dtype, **options, **NOISELESS_OPTIONS),
        nn.Conv2d(4, 6, (3, 2), dtype=dtype, **options),
    )
    reference.load_state_dict(layer.state_dict())
    x = torch.tensor(draw_normal(3, 4, 7, 6), dtype=dtype, requires_grad=True)
    actual, expected = layer(x), reference(x).relu()
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(copy.deepcopy(layer)(x[0]), expected[0])
    gradients = [
        torch.autograd.grad(y.sin().sum(), [x, *module.parameters()])
        for y, module in [(actual, layer), (expected, reference)]
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("pooling", ["max", "average"])
def test_rust_layer_matches_torch_layer(pooling):
    options = NOISELESS_OPTIONS | {
        "cap": 1.0,
        "pool_size": 2,
        "pooling": pooling,
        "stride": (1, 2),
        "padding": (2, 1),
    }
    layer, x = (
        QuantumConv2d(2, 3, 3, bias=False, dtype=torch.float64, **options),
        torch.tensor(draw_normal(2, 2, 7, 8), requires_grad=True),
    )
    values, pullback = SampledConv(**options).vjp(x.detach(), layer.weight.detach())
    assert_allclose(values, layer(x).detach(), atol=1e-12)
    expected = torch.autograd.grad(layer(x), [x, layer.weight], torch.tensor(draw_normal(*values.shape)))
    for actual, expected_gradient in zip(pullback(draw_normal(*values.shape)), expected, strict=True):
        assert_allclose(actual, expected_gradient, atol=1e-12)


@pytest.mark.parametrize("noise", ["amplitude-estimation", "gaussian"])
def test_noise_magnitudes_match_documented_bounds(noise):
    torch.manual_seed(0)
    layer = QuantumConv2d(
        2, 4, 5, bias=False, dtype=torch.float64, noise=noise, cap=None, sampling_ratio=None
    )
    nn.init.uniform_(layer.weight)
    x = torch.rand(20, 2, 9, 9, dtype=torch.float64)
    exact, values = nn.functional.conv2d(x, layer.weight), layer(x)
    norms = nn.functional.unfold(x, 5).norm(dim=1)[:, None] * layer.weight.flatten(1).norm(dim=1)[:, None]
    actual_gradient, expected_gradient = (
        torch.autograd.grad(y.sum(), layer.weight)[0] for y in (values, exact)
    )
    for errors in [
        (values - exact).flatten(2) / (0.02 * norms),
        (actual_gradient - expected_gradient) / (0.01 * expected_gradient.norm()),
    ]:
        assert 0.85 < errors.std() < 1.15 if noise == "gaussian" else 0 < errors.abs().max() <= 1


@pytest.mark.parametrize(("weighting", "power"), [("square", 2), ("value", 1)])
def test_sampling_retains_values_with_expected_probability(weighting, power):
    values = np.array([0, 1, 2, 3, 0.5, 4])
    layer = SampledConv(**NOISELESS_OPTIONS | {"sampling_ratio": 0.5, "weighting": weighting})
    actual = layer(np.tile(values, (20_000, 1, 1, 1)), np.ones((1, 1, 1, 1)), seed=0)[:, 0, 0]
    assert np.all((actual == 0) | (actual == values))
    assert_allclose((actual > 0).mean(0), 1 - (1 - values**power / np.sum(values**power)) ** 3, atol=0.012)


def test_emulated_inner_products_match_circuit_distribution():
    images, kernels = abs(draw_normal(1, 1, 2, 3)), abs(draw_normal(2, 1, 2, 2, seed=1))
    assert_allclose(
        *(SampledConv(**NOISELESS_OPTIONS, method=m)(images, kernels) for m in METHODS), atol=1e-10
    )
    low_precision_layers = [SampledConv(**NOISELESS_OPTIONS | {"precision": 0.3}, method=m) for m in METHODS]
    emulated, simulated = (
        layer(np.tile([[[[1, 0.35]]]], (n, 1, 1, 1)), [[[[1, 0]]]], seed=0).round(9)
        for layer, n in zip(low_precision_layers, [20_000, 150], strict=True)
    )
    values, counts = np.unique(emulated, return_counts=True)
    mode = values[counts.argmax()]
    assert set(simulated.flat) <= set(values)
    assert (
        chisquare(
            [(simulated == mode).sum() + 1, (simulated != mode).sum() + 1],
            np.array([counts.max() * 150 / 20_000 + 1, 151 - counts.max() * 150 / 20_000]),
        ).pvalue
        > 1e-3
    )


def test_layer_uses_torch_seed_and_reports_resources():
    layer, x = QuantumConv2d(1, 2, 3), torch.rand(2, 1, 6, 6)
    outputs = [(torch.manual_seed(seed), pickle.loads(pickle.dumps(layer))(x))[1] for seed in (0, 0, 1)]
    assert outputs[0].equal(outputs[1])
    assert not outputs[0].equal(outputs[2])
    assert layer.resources(6, 6)["shots"] == 16


@pytest.mark.parametrize("method", METHODS)
def test_exact_circuit_recognizes_phase(method):
    states = ground_states(11, [(0.5, 0), (1, 0), (1.5, 0), (0.5, 0.8)])
    assert_allclose(
        recognise_phase(states, method=method), [0.933660, 0.417757, 0.181005, 0.120829], atol=2e-6
    )


@pytest.mark.parametrize(("qubit_count", "depth"), [(3, 0), (7, 1), (8, 1), (12, 1), (19, 2)])
def test_phase_emulator_matches_circuit_on_random_states(qubit_count, depth):
    state = draw_normal(1, 2 << qubit_count).view(complex) + 0.5
    state /= np.linalg.norm(state)
    assert_allclose(*(recognise_phase(state, depth, method=m) for m in METHODS), atol=1e-10)


@pytest.mark.parametrize("flipped", range(13))
def test_cluster_state_is_recognized_after_any_bit_flip(flipped):
    circuit, (recognition, observable) = kl.Circuit(13), phase_recognition(13)
    for qubit in range(13):
        circuit.h(qubit)
    for qubit in range(12):
        circuit.cz(qubit, qubit + 1)
    assert circuit.x(flipped).compose(recognition).compile(observable)() == pytest.approx([1])


def test_trained_network_generalizes_off_training_line(tmp_path):
    line = np.linspace(0.05, 1.95, 20)
    training = ground_states(9, [(h1, 0) for h1 in line])
    cluster = [(0.2, 0.2), (0.3, -0.4), (0.6, -0.3), (0.9, -0.5)]
    paramagnet = [(0.5, 0.8), (0.2, 1.3), (0.9, 0.6), (1.5, 0.3)]
    states, unseen_phase = (
        ground_states(9, cluster + paramagnet),
        ground_states(9, [(0.3, -1.5), (1, -1.6)]),
    )
    rejections = 0
    for seed in range(5):
        model = ConvPoolClassifier(random_state=seed).fit(training, line < 1)
        assert model.predict(states).tolist() == [True] * 4 + [False] * 4
        rejections += not model.predict(unseen_phase).any()
    assert rejections >= 3
    model.save(tmp_path / "model")
    assert_array_equal(kl.load(tmp_path / "model").predict_proba(states), model.predict_proba(states))


@pytest.mark.parametrize(("state_count", "fidelity"), [(2, 1), (4, 0.5)])
def test_autoencoder_fidelity_is_limited_by_one_qubit_bottleneck(state_count, fidelity):
    network = UnitaryNetwork([[0, 1], [1, 2]], [1, 2], random_state=0).fit(
        BELL_STATES[:state_count], BELL_STATES[:state_count]
    )
    assert network.score(BELL_STATES[:state_count], BELL_STATES[:state_count]) == pytest.approx(
        fidelity, abs=1e-4
    )
    errors = network.predict(BELL_STATES[:state_count]) - np.einsum(
        "ri,rj->rij", BELL_STATES[:state_count], BELL_STATES[:state_count]
    )
    assert network.loss_history_[-1] == pytest.approx(4 * np.sum(abs(errors) ** 2) / state_count, abs=1e-10)


def test_teleportation_is_learned_only_with_bell_pair(tmp_path):
    test_states = [[0.6, 0.8j]]
    unitary_network.fit_task("teleportation")[0].save(tmp_path / "model")
    network = kl.load(tmp_path / "model")
    assert network.wiring == [BellPair(1, 2), [0, 1], Dephase([0, 1]), [0, 1, 2]]
    assert network.score(test_states, test_states) > 0.9999
    assert network.resources_["prediction"]["cx_gates"] == network.circuit_.resources().cx_gates
    assert unitary_network.fit_task("without the Bell pair")[1] < 2 / 3 + 1e-9


def test_layers_learn_unitary_and_preserve_output_order():
    targets = AXIS_STATES @ np.array([[1, 1j], [1j, 1]]) / np.sqrt(2)
    assert (
        UnitaryNetwork.layered([1, 2, 1], random_state=0)
        .fit(AXIS_STATES, targets)
        .score(AXIS_STATES, targets)
        > 0.999
    )
    copies = np.eye(4)[[1, 2]]
    assert (
        UnitaryNetwork([[0, 1]], [1, 0], locality=1, random_state=0)
        .fit(np.eye(2), copies)
        .score(np.eye(2), copies)
        > 0.999
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SampledConv(cap=0), "cap must be"),
        (lambda: QuantumConv2d(1, 1, 1, precision=2), "precision must be at least 0 and below 1"),
        (lambda: SampledConv()(np.ones((1, 1, 2, 2)), np.ones((1, 1, 3, 3))), "leave an output"),
        (lambda: SampledConv()(np.ones((1, 2, 2, 2)), np.ones((1, 1, 1, 1))), r"kernels.*\(1, 2, 1, 1\)"),
        (lambda: phase_recognition(9, 2), "19 with two"),
        (lambda: recognise_phase(np.ones((1, 128))), "length|unit|norm"),
        (lambda: UnitaryNetwork([[0, 0]], [0]).fit(AXIS_STATES, AXIS_STATES), "twice|distinct"),
        (
            lambda: UnitaryNetwork([range(7)], [0]).fit(AXIS_STATES, AXIS_STATES),
            "wires of a neuron must be from 1 to 6",
        ),
        (lambda: UnitaryNetwork([[0, 99]], [0]).fit(AXIS_STATES, AXIS_STATES), "at most 24"),
        (lambda: UnitaryNetwork([[0, 1]], [0, 1]).fit(AXIS_STATES, AXIS_STATES), r"targets.*\(6, 4\)"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


@pytest.mark.parametrize("wiring", [[BellPair(0, 1), [0, 1]], [[0, 1], BellPair(1, 2)]])
def test_bell_pair_requires_unused_wires(wiring):
    with pytest.raises(kl.InvalidArgumentError, match="Bell pair must be fresh"):
        UnitaryNetwork(wiring, [0]).fit(np.eye(2), np.eye(2))


@pytest.mark.parametrize("qubit_count", [4, 5])
def test_pooling_to_one_qubit_separates_four_classes(qubit_count):
    states, labels = kl.States(np.tile(np.eye(4, 1 << qubit_count), (3, 1))), np.tile(np.arange(4), 3)
    assert ConvPoolClassifier(random_state=0).fit(states, labels).score(states, labels) == 1


def test_unitary_network_is_cloned_unfitted_and_pickled_fitted():
    states = np.eye(2)
    network = UnitaryNetwork([BellPair(1, 2), [0, 1], Dephase([1])], [0], max_iter=3, random_state=0)
    copy = clone(network.fit(states, states))
    assert copy.get_params() == network.get_params()
    assert not hasattr(copy, "loss_history_")
    for other in (copy.fit(states, states), pickle.loads(pickle.dumps(network))):
        assert_allclose(other.predict(states), network.predict(states))
