"""The gradient methods, the Jacobian, the metric and second derivatives."""

import numpy as np
import pennylane as qml
import pytest

import ketlearn as kl

parametrize_exact_gradient = pytest.mark.parametrize("gradient", ["adjoint", "parameter-shift"])
OPTIONS = [{}, {"gradient": "parameter-shift"}, {"gradient": "spsa"}, {"shots": 5}, {"trajectories": 2}]


@parametrize_exact_gradient
def test_batch_gradients_match_closed_form(gradient):
    c = kl.Circuit(1)
    program = c.ry(c.inputs(1)[0], 0).ry(c.weights(1)[0], 0).compile(kl.Z(0), gradient=gradient)
    dx, dw = program.vjp([[0.1], [0.2]], [0.3])[1](np.ones((2, 1)))
    np.testing.assert_allclose([*dx[:, 0], *dw], [-0.389418, -0.479426, -0.868844], atol=1e-6)
    c = kl.Circuit(1)
    dx, _ = c.rx(c.inputs(1)[0], 0).compile(kl.Z(0), gradient=gradient).jacobian([[0.1], [0.2]])
    np.testing.assert_allclose(dx, [[[-0.099833]], [[-0.198669]]], atol=1e-6)


@parametrize_exact_gradient
@pytest.mark.parametrize(
    ("build", "observable", "weights", "expected"),
    [
        (lambda c, w: c.rx(w[0], 0).rx(w[0], 0), kl.Z(0), [0.3], [-1.129285]),
        (lambda c, w: c.h(0).cry(w[0], 0, 1), kl.X(0), [0.6], [-0.147760]),
        (lambda c, w: c.ry(w[0], 0).ry(w[1], 1), kl.Hermitian(np.diag([1, -1]), 0), [1, 1], [-0.841471, 0]),
    ],
    ids=["a weight used twice", "a controlled rotation", "a matrix observable"],
)
def test_known_gradients(gradient, build, observable, weights, expected):
    c = kl.Circuit(2)
    program = build(c, c.weights(len(weights))).compile(observable, gradient=gradient)
    np.testing.assert_allclose(program.vjp(weights=weights)[1]([1])[1], expected, atol=1e-6)
    np.testing.assert_allclose(program.jacobian(weights=weights)[1], [expected], atol=1e-6)


def compile_two_group_program(**options):
    c = kl.Circuit(2)
    x, w, b = c.inputs(2), c.weights((2, 1)), c.weights((), name="bias")
    c.ry(x[0] * w[0, 0], 0).rx(x[1] + b.item(), 1).crz(w[1, 0], 0, 1).rxx(kl.sign(x[0]) * b.item(), 0, 1)
    return c.compile([kl.Z(0), kl.Y(1), kl.X(0)], **options)


X, W = np.linspace(-1, 2, 8).reshape(4, 2), {"weights": np.array([[0.4], [1.1]]), "bias": np.array(0.3)}


@parametrize_exact_gradient
def test_jacobian_structure_matches_arguments(gradient):
    program = compile_two_group_program(gradient=gradient, dtype="float32")
    (dx, dw), cotangent = program.jacobian(X, W), np.arange(12.0).reshape(4, 3)
    assert (dx.shape, dw["weights"].shape, dw["bias"].shape) == ((4, 3, 2), (4, 3, 2, 1), (4, 3))
    assert dx.dtype == dw["bias"].dtype == program.metric(X, W).dtype == np.float32
    gx, gw = compile_two_group_program().vjp(X, W)[1](cotangent)
    np.testing.assert_allclose(np.einsum("rv,rvi->ri", cotangent, dx), gx, atol=1e-4)
    for name in W:
        np.testing.assert_allclose(np.tensordot(cotangent, dw[name], 2), gw[name], atol=1e-4)


@pytest.mark.parametrize("options", OPTIONS)
def test_disabled_input_gradients_are_none(options):
    program = compile_two_group_program(input_gradients=False, **options)
    dx, dw = program.vjp(X, W)[1](np.ones((4, 3)))
    assert dx is None
    assert dw.keys() == W.keys()
    assert program.jacobian(X, W)[0] is None


def test_spsa_averages_to_gradient():
    estimate = compile_two_group_program(gradient=kl.SPSA(step=0.01, directions=5000)).jacobian(X, W, seed=0)[
        0
    ]
    np.testing.assert_allclose(estimate, compile_two_group_program().jacobian(X, W)[0], atol=0.1)


def test_shots_make_parameter_shift_default():
    actual = {
        name: compile_two_group_program(shots=20, gradient=name).jacobian(X, W, seed=1)[0]
        for name in ["auto", "parameter-shift", "adjoint"]
    }
    np.testing.assert_array_equal(actual["auto"], actual["parameter-shift"])
    np.testing.assert_allclose(actual["adjoint"], compile_two_group_program().jacobian(X, W)[0], atol=1e-12)
    assert not np.allclose(actual["auto"], actual["adjoint"])


@pytest.mark.parametrize("options", OPTIONS)
def test_empty_batch_and_parameter_free_circuit(options):
    program = compile_two_group_program(
        noise=kl.NoiseModel().add(kl.Channel.amplitude_damping(0.1)), **options
    )
    values, pullback = program.vjp(X[:0], W)
    assert values.shape == pullback.jvp(weights=W).shape == (0, 3)
    assert pullback(values)[1]["bias"] == pullback.vjp(values, weights=W)[2]["bias"] == 0
    assert program.jacobian(X[:0], W)[0].shape == (0, 3, 2)
    fixed = kl.Circuit(1).h(0).compile(kl.X(0), **options)
    assert fixed.vjp()[1]([1]) == fixed.jacobian() == (None, None)
    assert fixed.vjp()[1].vjp([1])[0].tolist() == [0]
    assert fixed.metric().shape == (0, 0)


def test_parameter_shift_gives_none_for_starting_states():
    c = kl.Circuit(1)
    program = c.ry(c.inputs(1)[0], 0).compile(kl.Z(0), gradient="parameter-shift")
    (state_gradient, input_gradient), _ = program.vjp(kl.States([[0, 1]], [[0.3]]))[1]([[1]])
    assert state_gradient is None
    np.testing.assert_allclose(input_gradient, [[np.sin(0.3)]])


def test_metric_of_shared_weight():
    c = kl.Circuit(2)
    w = c.weights(1)
    np.testing.assert_allclose(c.ry(w[0], 0).ry(w[0], 1).compile(kl.Z(0)).metric(weights=[0.3]), [[0.5]])


def test_metric_of_many_weights():
    c = kl.Circuit(1)
    scales = np.linspace(1, 2, 1500)
    for angle in c.weights(1500) * scales:
        c.ry(angle, 0)
    np.testing.assert_allclose(c.compile(kl.Z(0)).metric(weights=scales), np.outer(scales, scales) / 4)


def test_metric_matches_pennylane():
    @qml.qnode(qml.device("default.qubit", wires=4))
    def reference(w):
        qml.RY(w[0], 0)
        qml.RX(w[1], 1)
        qml.CNOT([0, 1])
        qml.CRY(w[2], [1, 2])
        qml.IsingXX(w[3] * w[0], [0, 2])
        qml.PhaseShift(w[1], 2)
        return qml.expval(qml.Z(0))

    c = kl.Circuit(3)
    w = c.weights(4)
    c.ry(w[0], 0).rx(w[1], 1).cx(0, 1).cry(w[2], 1, 2).rxx(w[3] * w[0], 0, 2).p(w[1], 2)
    weights = [0.3, 1.1, -0.7, 2.0]
    expected = qml.adjoint_metric_tensor(reference)(qml.numpy.array(weights))
    np.testing.assert_allclose(c.compile(kl.Z(0), shots=3).metric(weights=weights), expected, atol=1e-12)


@pytest.mark.parametrize("options", OPTIONS)
def test_second_derivative_includes_chain_rule_terms(options):
    c = kl.Circuit(1)
    _, pullback = c.rx(c.inputs(1)[0] ** 2, 0).compile(kl.Z(0), **options).vjp([[1.0]])
    first, second, _ = pullback.vjp([[1]], [[1]])
    np.testing.assert_allclose([first, second], [[[-1.682942]], [[-3.844151]]], atol=1e-6)
    np.testing.assert_array_equal(pullback.jvp([[1]]), first)


def test_second_derivatives_by_states_inputs_and_groups():
    program, cotangent, h = compile_two_group_program(), np.arange(12.0).reshape(4, 3), 1e-6
    states, direction = np.eye(4), 1j * np.ones((4, 4))

    def evaluate_at(t):
        return program.vjp(
            kl.States(states + t * direction, X + t), {name: w + t * w for name, w in W.items()}
        )

    (high, pull_high), (low, pull_low) = evaluate_at(h), evaluate_at(-h)
    (rows_high, weights_high), (rows_low, weights_low) = pull_high(cotangent), pull_low(cotangent)
    value_tangent, row_tangents, weight_tangents = evaluate_at(0)[1].vjp(
        cotangent, (direction, np.ones_like(X)), W
    )
    actual = [value_tangent, *row_tangents, *weight_tangents.values()]
    endpoints = [high, *rows_high, *weights_high.values()], [low, *rows_low, *weights_low.values()]
    for derivative, a, b in zip(actual, *endpoints, strict=True):
        np.testing.assert_allclose(derivative, (a - b) / (2 * h), atol=1e-6)


def make_bit_flip_circuit():
    return kl.Circuit(1).bit_flip(0.1, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compile_two_group_program(gradient="backprop"), "backprop"),
        (lambda: compile_two_group_program(gradient=kl.SPSA(step=0)), "step of SPSA"),
        (lambda: compile_two_group_program(gradient=kl.SPSA(directions=0)), "directions of SPSA"),
        (lambda: compile_two_group_program().vjp(X, W)[1].jvp(X[:1]), "direction of the inputs"),
        (lambda: compile_two_group_program().vjp(X, W)[1].jvp(X * np.nan), "direction of the inputs"),
        (lambda: make_bit_flip_circuit().compile(kl.State()).jacobian(), "readout of a Jacobian"),
        (lambda: make_bit_flip_circuit().compile(kl.Z(0)).metric(), "pure state"),
        (
            lambda: (
                make_bit_flip_circuit().compile(kl.Z(0), trajectories=2, gradient="adjoint").vjp()[1]([1])
            ),
            "trajectories",
        ),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.InvalidArgumentError, match=message):
        call()


@pytest.mark.parametrize("angle", [1.0, np.pi])
@pytest.mark.parametrize(("cotangent", "coefficient"), [(1e30, 1), (1, 1e30), (1e15, 1e15), (1e-30, 1)])
def test_float32_gradients_are_accurate_at_any_scale(angle, cotangent, coefficient):
    c = kl.Circuit(4)
    kl.templates.strongly_entangling(kl.templates.angle_encoding(c, c.inputs(4)), n_layers=20)
    x, w = np.linspace(0, 1, 12).reshape(3, 4), np.full((20, 4, 3), angle)
    expected = c.compile(kl.Z(3)).vjp(x, w)[1](np.ones((3, 1)))
    actual = c.compile(coefficient * kl.Z(3), dtype="float32").vjp(x, w)[1](np.full((3, 1), cotangent))
    for gradient, exact in zip(actual, expected, strict=True):
        np.testing.assert_allclose(gradient.astype(float) / (cotangent * coefficient), exact, atol=1e-4)


def test_amplitude_weights_have_gradients_without_input_gradients():
    c = kl.Circuit(2)
    x, w = c.inputs(3), c.weights(2)
    c.encode_amplitudes([x[0] * w[0], x[1], x[2] + w[0]]).ry(w[1], 0)
    X, W = np.array([[0.3, -1.0, 0.8], [2.0, 0.1, 0.4]]), np.array([0.7, -0.4])
    full_gradient_program, weights_only = (
        c.compile([kl.Z(0)], input_gradients=enabled) for enabled in (True, False)
    )
    np.testing.assert_allclose(
        weights_only.jacobian(X, W)[1], full_gradient_program.jacobian(X, W)[1], atol=1e-12
    )
    np.testing.assert_allclose(
        weights_only.vjp(X, W)[1](np.ones((2, 1)))[1], full_gradient_program.jacobian(X, W)[1].sum((0, 1))
    )
