"""A traced value is differentiated or rejected, and never becomes a constant."""

import jax
import numpy as np
import pennylane as qml
import pytest
import torch
from jax import numpy as jnp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import unitary_group
from torch.autograd import forward_ad

import ketlearn as kl
from ketlearn.evolution import schrodinger
from ketlearn.kernel import FidelityKernel
from ketlearn.pennylane import to_circuit
from ketlearn.torch import QuantumLayer
from ketlearn.variational import VariationalRegressor

math = qml.math


@pytest.fixture(autouse=True)
def _use_float64():
    with jax.experimental.enable_x64():
        yield


def differentiate_in_forward_mode(function, t):
    with forward_ad.dual_level():
        point = forward_ad.make_dual(*torch.tensor([t, 1.0], dtype=torch.float64).clone().split(1))[0]
        return forward_ad.unpack_dual(function(point)).tangent


def differentiate_with_torch(function, t):
    point = torch.tensor(t, dtype=torch.float64, requires_grad=True)
    return torch.autograd.grad(function(point), point)[0]


DERIVATIVES = {
    "autograd": lambda function, t: qml.grad(function)(qml.numpy.array(t)),
    "torch": differentiate_with_torch,
    "torch_forward": differentiate_in_forward_mode,
    "jax": lambda function, t: jax.grad(function)(t),
    "jacfwd": lambda function, t: jax.jacfwd(function)(t),
    "jit": lambda function, t: jax.jit(jax.grad(function))(t),
}


def make_qnode(apply_gates, get_observable=lambda t: qml.Z(0), **options):
    @qml.qnode(qml.device("ketlearn.qubit"), **options)
    def circuit(t):
        apply_gates(t)
        return qml.expval(get_observable(t))

    return circuit


def apply_special_unitary(t):
    qml.SpecialUnitary(t * math.convert_like(np.linspace(0, 1, 15), t), [0, 1])


KNOWN_DERIVATIVES = {
    "amplitudes": (
        [lambda t: qml.AmplitudeEmbedding(math.stack([math.cos(t), math.sin(t)]), 0)],
        0.4,
        -1.434712,
    ),
    "matrix": ([lambda t: qml.QubitUnitary(qml.RY.compute_matrix(t), 0)], 0.4, -0.389418),
    "hamiltonian": ([lambda t: qml.RY(t, 0), lambda t: qml.Hamiltonian([t], [qml.Z(0)])], 0.4, 0.765294),
    "channel": ([lambda t: qml.BitFlip(t, 0)], 0.4, -2),
    "evolution": ([lambda t: qml.evolve(qml.X(0) @ qml.X(1) + qml.Z(0), t)], 0.3, -1.061096),
    "exponential": ([lambda t: qml.exp(qml.X(0) + qml.X(1), -1j * t)], 0.4, -1.434712),
    "special_unitary": ([apply_special_unitary], 0.3, -1.843742),
}


@pytest.mark.parametrize("framework", DERIVATIVES)
@pytest.mark.parametrize("name", KNOWN_DERIVATIVES)
def test_known_derivatives(name, framework):
    functions, t, expected = KNOWN_DERIVATIVES[name]
    assert float(DERIVATIVES[framework](make_qnode(*functions), t)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["amplitudes", "matrix", "channel", "evolution"])
def test_second_derivatives_equal_finite_differences(name):
    circuit, t = make_qnode(*KNOWN_DERIVATIVES[name][0]), 0.4
    expected = (circuit(t + 1e-4) - 2 * circuit(t) + circuit(t - 1e-4)) / 1e-8
    assert jax.hessian(circuit)(t) == pytest.approx(expected, abs=1e-6)
    assert torch.autograd.functional.hessian(circuit, torch.tensor(t, dtype=torch.float64)) == pytest.approx(
        expected, abs=1e-6
    )


def test_a_traced_matrix_is_one_instruction_with_a_derivative_for_each_entry():
    def apply_circuit(matrix):
        qml.H(0)
        qml.QubitUnitary(matrix, range(1, 5))
        return qml.expval(qml.X(0))

    matrix, device = unitary_group.rvs(16, random_state=0), qml.device("ketlearn.qubit")
    actual, expected = (
        jax.jit(jax.grad(qml.QNode(apply_circuit, target_device)))(matrix)
        for target_device in (device, qml.device("default.qubit"))
    )
    assert_allclose(actual, expected, atol=1e-12)
    (plan,) = device._plans.values()
    assert [instruction.name for instruction in plan.circuit.instructions] == ["h", "linear_operator"]


@pytest.mark.parametrize("interface", [None, "auto"])
def test_the_framework_follows_from_the_parameters(interface):
    circuit = make_qnode(lambda t: qml.RY(t, 0), interface=interface)
    assert differentiate_with_torch(circuit, 0.4) == pytest.approx(-np.sin(0.4))


def test_a_batch_of_matrices_runs_with_shots():
    circuit = qml.set_shots(make_qnode(lambda matrices: qml.QubitUnitary(matrices, 0)), 10)
    assert_array_equal(circuit(np.array([np.eye(2), np.eye(2)[::-1]])), [1, -1])


def make_program():
    circuit = kl.Circuit(1)
    return circuit.ry(circuit.inputs(1)[0] * circuit.weights(1)[0], 0).compile([kl.Z(0)])


def fit_regressor():
    return VariationalRegressor(max_iter=1).fit([[0.0], [1.0], [2.0]], [0, 1, 2])


CONSTANT_ARGUMENTS = {
    "angle": lambda t: kl.Circuit(1).rx(t, 0),
    "matrix": lambda t: kl.Circuit(1).unitary([[t, 0], [0, 1]], 0),
    "linear_operator": lambda t: kl.Circuit(1).linear_operator([[t, 0], [0, 1]], np.zeros((2, 2)), 0),
    "amplitudes": lambda t: kl.Circuit(1).encode_amplitudes([t, 1]),
    "kraus": lambda t: kl.Channel([[[t, 0], [0, 1]]]),
    "depolarizing": lambda t: kl.Circuit(1).depolarizing(t, 0),
    "thermal_relaxation": lambda t: kl.Channel.thermal_relaxation(1, 1, t),
    "readout_error": lambda t: kl.NoiseModel().add_readout_error(t, 0.1),
    "coefficient": lambda t: kl.PauliSum([(t, {0: "Z"})]),
    "product": lambda t: kl.Z(0) * t,
    "sum": lambda t: kl.Z(0) + t,
    "quotient": lambda t: kl.Z(0) / t,
    "observable": lambda t: kl.Hermitian([[t, 0], [0, 1]], 0),
    "states": lambda t: kl.States([[t, 0]]),
    "inputs": lambda t: make_program()([[t]], [0.1]),
    "weights": lambda t: make_program()([[0.1]], math.reshape(t, (1,))),
    "bind": lambda t: make_program().circuit.bind([t], [0.1]),
    "evolution": lambda t: schrodinger([(lambda _: t, kl.X(0))], [1, 0], [1.0]),
    "kernel": lambda t: FidelityKernel()(math.reshape(t, (1, 1))),
    "estimator": lambda t: fit_regressor().predict(math.reshape(t, (1, 1))),
    "to_circuit": lambda t: to_circuit(lambda: qml.RX(t, 0)),
    "seed": lambda t: qml.device("ketlearn.qubit", seed=t),
}


@pytest.mark.parametrize("framework", DERIVATIVES)
@pytest.mark.parametrize("name", CONSTANT_ARGUMENTS)
def test_a_traced_value_is_rejected_where_it_would_be_a_constant(name, framework):
    with pytest.raises(kl.TracedValueError, match=r"traced by (autograd|torch|jax)"):
        DERIVATIVES[framework](CONSTANT_ARGUMENTS[name], 0.4)


@pytest.mark.parametrize("convert", [qml.numpy.array, torch.tensor, jnp.array])
def test_an_array_that_is_not_traced_is_a_constant(convert):
    assert make_program()(convert([[0.5]]), convert([2.0])) == pytest.approx(np.cos(1))
    assert kl.Z(0) * convert(0.5) == 0.5 * kl.Z(0)


@pytest.mark.parametrize("is_frozen", [False, True])
def test_a_layer_has_every_mode_of_first_and_second_derivatives(is_frozen):
    layer = QuantumLayer(make_program(), init=[0.7]).requires_grad_(not is_frozen)
    rows = torch.tensor([[0.3], [-0.8]], dtype=torch.float64, requires_grad=True)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(rows.detach(), torch.ones_like(rows))
        tangent = forward_ad.unpack_dual(layer(dual) + dual).tangent
    torch.testing.assert_close(tangent, 1 - 0.7 * torch.sin(0.7 * rows))

    def call(rows, weights):
        return torch.func.functional_call(layer, {"weights": weights}, rows)

    arguments = rows, layer.weights.detach().requires_grad_()
    assert torch.autograd.gradcheck(call, arguments, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(call, arguments, check_fwd_over_rev=True)
    if not is_frozen:
        (gradient,) = torch.autograd.grad(tangent.sum(), layer.weights)
        torch.testing.assert_close(
            gradient[0], -(torch.sin(0.7 * rows) + 0.7 * rows * torch.cos(0.7 * rows)).sum()
        )


def test_results_do_not_depend_on_the_callers_floating_point_mode():
    """XLA calls the engine with subnormal numbers flushed to zero, as PyTorch can."""
    circuit, weights = kl.Circuit(2), 0.3 * np.linspace(0, 1, 15)
    program = circuit.trainable_unitary(circuit.weights(15), [0, 1]).compile(kl.State())
    expected, subnormal = program(None, weights), np.float64(5e-324)
    is_flushing = torch.set_flush_denormal(True)
    try:
        actual, product = program(None, weights), subnormal * 2
    finally:
        torch.set_flush_denormal(False)
    assert_array_equal(actual, expected)
    assert (product == 0) == is_flushing


@pytest.mark.parametrize("make_key", [jax.random.PRNGKey, jax.random.key])
def test_a_jax_key_seeds_the_shots(make_key):
    tape = qml.tape.QuantumScript([qml.H(0)], [qml.sample(wires=0)], shots=64)
    first, repeated, other = (qml.device("ketlearn.qubit", seed=make_key(k)).execute(tape) for k in (0, 0, 1))
    assert_array_equal(first, repeated)
    assert (first != other).any()


@pytest.mark.parametrize("name", ["ketlearn.qubit", "default.qubit"])
def test_numpys_global_stream_continues_as_with_default_qubit(name):
    np.random.seed(42)  # noqa: NPY002
    qml.QNode(lambda: qml.expval(qml.Z(0)), qml.device(name))()
    assert np.random.random() == pytest.approx(0.1834, abs=1e-4)  # noqa: NPY002
