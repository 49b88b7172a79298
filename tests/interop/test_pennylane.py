"""The PennyLane device compared with PennyLane's simulators, and conversion of quantum functions."""

import pickle
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pennylane as qml
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import unitary_group

import ketlearn as kl
from ketlearn.pennylane import _device, to_circuit, to_program

WIRES = ["a", 3, "b"]
A, B, C = ([wire] for wire in WIRES)
X, W = np.random.default_rng(0).normal(size=(4, 3)), np.random.default_rng(1).normal(size=(2, 3, 3))
MATRIX = unitary_group.rvs(4, random_state=0)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.experimental.enable_x64():
        yield


def apply_layers(x, w):
    qml.AngleEmbedding(x, WIRES, rotation="Y")
    qml.StronglyEntanglingLayers(w, WIRES)


def apply_assorted_gates(x, w):
    qml.IQPEmbedding(x, WIRES)
    qml.ctrl(qml.adjoint(qml.Rot), A, control_values=[0])(*w[0, 0], wires=B)
    qml.QubitUnitary(MATRIX, C + A)
    qml.PauliRot(x[..., 0] * w[1, 1, 1], "XY", B + C)
    qml.QFT(WIRES)
    qml.SpecialUnitary(w[1, 0], A)
    qml.CRot(*w[1, 2], wires=A + C)
    qml.IsingXY(w[0, 1, 0], A + B)
    qml.GlobalPhase(w[0, 1, 1])


def apply_amplitude_embedding(x, w):
    qml.AmplitudeEmbedding(x, A + C, pad_with=0.5, normalize=True)
    qml.BasicEntanglerLayers(w[0], WIRES)


def apply_feedback(x, w):
    apply_layers(x, w)
    qml.cond(qml.measure(A, reset=True), qml.RX, qml.RY)(w[0, 0, 0], B)
    qml.CRY(x[..., 1], B + A)


def apply_postselection(x, w):
    apply_layers(x, w)
    qml.measure(A, postselect=1)
    qml.CRY(w[0, 0, 0], A + B)


def apply_noise(x, w):
    apply_layers(x, w)
    qml.AmplitudeDamping(0.2, A)
    qml.DepolarizingChannel(0.1, B)
    qml.CRX(w[0, 0, 0], A + B)


def measure_observables():
    return (
        qml.expval(qml.Z(A)),
        qml.expval(0.5 * qml.X(B) @ qml.Y(C) - qml.Z(A) + 2 * qml.I(A)),
        qml.expval(qml.Hermitian(MATRIX + MATRIX.conj().T, C + B)),
        qml.var(qml.Y(B)),
        qml.var(qml.Z(A) + qml.X(A)),
        qml.probs(C + A),
        qml.purity(B),
    )


def make_qnode(apply_gates, name="ketlearn.qubit", measure=measure_observables, **options):
    def apply_circuit(x, w):
        apply_gates(x, w)
        return measure()

    return qml.QNode(apply_circuit, qml.device(name), **options)


def make_loss(node):
    return lambda x, w: sum(qml.math.sum(output**2) for output in node(x, w))


def compute_gradient(interface, function, x):
    if interface == "autograd":
        return qml.grad(function)(qml.numpy.array(x), qml.numpy.array(W))
    if interface == "torch":
        arguments = [torch.tensor(array, requires_grad=True) for array in (x, W)]
        return torch.autograd.grad(function(*arguments), arguments)
    return (jax.jit if interface == "jit" else lambda f: f)(jax.grad(function, (0, 1)))(x, W)


@pytest.mark.parametrize(
    "apply_gates",
    [
        apply_layers,
        apply_assorted_gates,
        apply_amplitude_embedding,
        apply_feedback,
        apply_postselection,
        apply_noise,
    ],
)
def test_values_and_gradients_match_pennylane(apply_gates):
    ketlearn_node, reference_node = (
        make_qnode(apply_gates),
        make_qnode(apply_gates, "default.mixed" if apply_gates is apply_noise else "default.qubit"),
    )
    by_row = [reference_node(row, W) for row in X]
    for actual, *expected in zip(ketlearn_node(X, W), *by_row, strict=True):
        assert_allclose(actual, expected, atol=1e-12)
    for actual, expected in zip(ketlearn_node(X[0], W), by_row[0], strict=True):
        assert np.shape(actual) == np.shape(expected)
        assert_allclose(actual, expected, atol=1e-12)
    expected = compute_gradient(
        "torch", lambda x, w: sum(make_loss(reference_node)(row, w) for row in x), X[:2]
    )
    for interface in "autograd", "torch", "jit":
        for actual, expected_gradient in zip(
            compute_gradient(interface, make_loss(ketlearn_node), X[:2]), expected, strict=True
        ):
            assert_allclose(actual, expected_gradient, atol=1e-10, err_msg=interface)


@pytest.mark.parametrize("interface", ["autograd", "torch", "jax"])
@pytest.mark.parametrize("options", [{}, {"diff_method": "adjoint", "device_vjp": True}])
def test_batch_and_its_gradient_are_one_execution(interface, options):
    def measure():
        return qml.expval(qml.Z(A)), qml.probs(B)

    node = make_qnode(apply_layers, measure=measure, **options)
    with qml.Tracker(node.device) as tracker:
        actual = compute_gradient(interface, make_loss(node), X)
    assert tracker.totals["simulations"] == 1
    assert_allclose(
        actual[1],
        compute_gradient("torch", make_loss(make_qnode(apply_layers, "default.qubit", measure)), X)[1],
        atol=1e-12,
    )


def test_jacobian_hessian_and_vmap_match_pennylane():
    ketlearn_node, reference_node = (
        make_qnode(apply_layers, name, lambda: qml.probs(A)) for name in ("ketlearn.qubit", "default.qubit")
    )
    expected = torch.autograd.functional.hessian(lambda x: reference_node(x, W)[0], torch.tensor(X[0]))
    assert_allclose(
        torch.autograd.functional.hessian(lambda x: ketlearn_node(x, W)[0], torch.tensor(X[0])), expected
    )
    assert_allclose(qml.jacobian(qml.grad(lambda x: ketlearn_node(x, W)[0]))(qml.numpy.array(X[0])), expected)
    assert_allclose(jax.hessian(lambda x: ketlearn_node(x, W)[0])(X[0]), expected)
    assert_allclose(jax.jacfwd(ketlearn_node)(X[0], W), jax.jacrev(ketlearn_node)(X[0], W), atol=1e-14)
    assert_allclose(jax.jit(jax.vmap(ketlearn_node, (0, None)))(X, W), reference_node(X, W))
    assert_allclose(jax.vmap(ketlearn_node, (None, 0))(X, np.stack([W, 2 * W]))[1], reference_node(X, 2 * W))


def test_device_derivative_methods_match_default_qubit():
    tape = qml.tape.QuantumScript(
        [qml.RX(0.3, 0), qml.CRY(0.5, [0, 1]), qml.RY(0.7, 1)], [qml.expval(qml.Z(0)), qml.expval(qml.X(1))]
    )
    tape.trainable_params = [0, 2]
    ketlearn_device, reference_device = qml.device("ketlearn.qubit"), qml.device("default.qubit")
    assert_allclose(
        ketlearn_device.compute_derivatives(tape), reference_device.compute_derivatives(tape), atol=1e-14
    )
    assert_allclose(
        ketlearn_device.compute_vjp(tape, (2.0, 3.0)), reference_device.compute_vjp(tape, (2.0, 3.0))
    )


def test_trained_channel_and_shots_fall_back_on_parameter_shift():
    def apply_circuit(p):
        qml.RX(p, 0)
        qml.BitFlip(p, 0)
        return qml.expval(qml.Z(0))

    actual = qml.grad(qml.QNode(apply_circuit, qml.device("ketlearn.qubit")))(qml.numpy.array(0.3))
    assert actual == pytest.approx(-0.4 * np.sin(0.3) - 2 * np.cos(0.3))
    node = make_qnode(apply_layers, measure=lambda: [qml.expval(qml.Z(A))])
    expected = compute_gradient("torch", make_loss(node), X[0])[1]
    assert_allclose(
        compute_gradient("torch", make_loss(qml.set_shots(node, 10**7)), X[0])[1], expected, atol=0.01
    )


@pytest.mark.parametrize("apply_gates", [apply_layers, apply_feedback, apply_noise])
def test_shot_vectors_have_expected_shapes_and_means(apply_gates):
    def measure():
        return (
            qml.expval(qml.X(A)),
            qml.probs(B + A),
            qml.sample(wires=C),
            qml.sample(qml.Y(B)),
            qml.counts(wires=A),
        )

    low_shot, high_shot = qml.set_shots(make_qnode(apply_gates, measure=measure), [5, 20_000])(X[:2], W)
    assert [np.shape(estimate) for estimate in low_shot] == [(2,), (2, 4), (2, 5, 1), (2, 5), (2,)]
    exact = make_qnode(
        apply_gates, measure=lambda: (qml.expval(qml.X(A)), qml.probs(B + A), qml.expval(qml.Y(B)))
    )(X[:2], W)
    for actual, expected in zip([high_shot[0], high_shot[1], high_shot[3].mean(axis=1)], exact, strict=True):
        assert_allclose(actual, expected, atol=0.04)
    assert sum(high_shot[4][0].values()) == 20_000


def test_classical_shadows_of_batch():
    actual, expected = (
        qml.set_shots(
            make_qnode(apply_layers, measure=lambda measurement=measurement: measurement(qml.X(B))), shots
        )(X[:2], W)
        for measurement, shots in [(qml.shadow_expval, 4000), (qml.expval, None)]
    )
    assert_allclose(actual, expected, atol=0.15)


def test_seed_is_reproducible_and_calls_draw_new_shots():
    tape = qml.tape.QuantumScript([qml.H(0)], [qml.sample(wires=0)], shots=64)
    first, second = (qml.device("ketlearn.qubit", seed=1) for _ in range(2))
    assert_array_equal(first.execute(tape), second.execute(tape))
    assert (first.execute(tape) != first.execute(tape)).any()


@pytest.mark.parametrize("wires", [None, [*WIRES[::-1], "idle"]])
def test_states_use_pennylane_wire_order(wires):
    def apply_circuit():
        apply_assorted_gates(X[0], W)
        return qml.state(), qml.probs(), qml.density_matrix(C + A)

    actual_results, expected_results = (
        qml.QNode(apply_circuit, qml.device(name, wires))() for name in ("ketlearn.qubit", "default.qubit")
    )
    for actual, expected in zip(actual_results, expected_results, strict=True):
        assert_allclose(actual, expected, atol=1e-12)


def test_plan_is_cached_by_structure_including_constants(mocker):
    plan_spy, node = mocker.spy(_device, "Plan"), make_qnode(apply_layers)
    for x, w in [(X, W), (X[:2] + 1, W + 1)]:
        node(x, w)
    assert plan_spy.call_count == 1
    flips = make_qnode(lambda x, _: qml.QubitUnitary(x, A), measure=lambda: qml.expval(qml.Z(A)))
    assert [flips(matrix, None) for matrix in (np.eye(2), np.eye(2)[::-1])] == [1, -1]
    assert pickle.loads(pickle.dumps(node.device)).name == "ketlearn.qubit"


@pytest.mark.parametrize("apply_gates", [apply_layers, apply_assorted_gates, apply_feedback, apply_noise])
def test_to_program_matches_qnode(apply_gates):
    node = make_qnode(apply_gates, measure=lambda: [qml.expval(qml.Z(A)), qml.expval(qml.X(B) @ qml.Y(C))])
    assert_allclose(to_program(node, inputs=3, weights=W.shape)(X, W), np.transpose(node(X, W)), atol=1e-12)


def test_to_circuit_supports_named_weights():
    def compute_output(x, first, second):
        qml.StatePrep(x, [0, 1])
        qml.RX(first[0] * qml.math.sin(second[1, 0]), 1)

    circuit = to_circuit(compute_output, inputs=4, weights={"first": 1, "second": (2, 1)})
    x, weights = np.full(4, 0.5), {"first": np.array([0.3]), "second": np.array([[0.1], [0.9]])}
    expected = qml.matrix(compute_output, wire_order=[0, 1])(x, **weights)[:, 0]
    assert_allclose(circuit.compile(kl.State())([x], weights)[0], expected, atol=1e-14)


@pytest.mark.parametrize("shots", [None, 20_000])
def test_pennylane_device_test_suite_passes(shots, tmp_path):
    """Run ``pl-device-test`` with its default settings. No test may be skipped as unsupported."""
    suite = Path(qml.devices.__file__).parent / "tests"
    (tmp_path / "pytest.ini").touch()
    options = [
        "-q",
        "-rs",
        "-c",
        "pytest.ini",
        "--no-flaky-report",
        "-p",
        "no:cacheprovider",
        "--device=ketlearn.qubit",
        f"--shots={shots}",
    ]
    command = [sys.executable, "-m", "pytest", suite, *options]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    print(result.stdout)
    assert result.returncode == 0
    assert not [line for line in result.stdout.splitlines() if "SKIPPED" in line and "not support" in line]


@pytest.mark.parametrize("interface", ["autograd", "torch", "jit"])
def test_trainable_matrix_gradient_is_correct_at_identity(interface):
    def apply_gates(x, w):
        apply_layers(X[1], W)
        qml.QubitUnitary(qml.RX.compute_matrix(x[0] - X[0, 0]), A)
        qml.adjoint(qml.QubitUnitary(qml.IsingXY.compute_matrix(x[1]), C + A))
        qml.ops.Controlled(qml.QubitUnitary(qml.U3.compute_matrix(*w[0, 0]), B), C, control_values=[0])
        apply_layers(X[2], W)

    expected = compute_gradient("torch", make_loss(make_qnode(apply_gates, "default.qubit")), X[0])
    for actual, expected_gradient in zip(
        compute_gradient(interface, make_loss(make_qnode(apply_gates)), X[0]), expected, strict=True
    ):
        assert_allclose(actual, expected_gradient, atol=1e-7)


def test_observable_samples_share_shots_with_mid_circuit_measurement():
    @qml.qnode(qml.device("ketlearn.qubit", seed=0), shots=50)
    def circuit(*extra_arguments):
        qml.H(0)
        outcome = qml.measure(0, reset=True)
        qml.cond(outcome, qml.X)(1)
        qml.H(1)
        return (
            qml.sample(outcome),
            qml.sample(qml.X(1)),
            *(qml.sample(operand(1)) for operand in extra_arguments),
        )

    outcomes, signs = circuit()
    assert_array_equal(1 - 2 * outcomes.ravel(), signs)
    with pytest.raises(qml.exceptions.DeviceError, match="commute"):
        circuit(qml.Z)
