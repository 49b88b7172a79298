"""Matrices and superoperators that are arguments of a program."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import unitary_group

import ketlearn as kl

UNITARIES = unitary_group.rvs(4, size=3, random_state=0)
ROWS = np.stack([UNITARIES.real, UNITARIES.imag], axis=1).reshape(3, 32)


def make_circuit(**modifiers):
    circuit = kl.Circuit(3).h(0).h(1)
    return circuit.linear_operator(*circuit.inputs(32).reshape(2, 4, 4), [2, 0], **modifiers)


@pytest.mark.parametrize("modifiers", [{}, {"adjoint": True}, {"controls": 1, "control_values": [0]}])
def test_each_row_matches_fixed_unitary(modifiers):
    program = pickle.loads(pickle.dumps(make_circuit(**modifiers).compile(kl.State())))
    for actual, matrix in zip(program(ROWS), UNITARIES, strict=True):
        fixed = kl.Circuit(3).h(0).h(1).unitary(matrix, [2, 0], **modifiers)
        assert_allclose(actual, fixed.compile(kl.State())(), atol=1e-14)


def test_binding_unitary_matrix_allows_shots_and_export():
    circuit = make_circuit()
    with pytest.raises(kl.InvalidArgumentError, match=r"shots.*bind.*linear_operator on qubits \[2, 0\]"):
        circuit.compile([kl.Z(0)], shots=10)
    with pytest.raises(kl.InvalidArgumentError, match="bind the circuit first"):
        circuit.to_qasm()
    bound = circuit.bind(ROWS[0])
    assert bound.resources() == circuit.resources()
    assert sum(bound.sample(10).values()) == 10
    exported = kl.Circuit.from_qasm(bound.to_qasm())
    assert_allclose(exported.compile(kl.State())(), circuit.compile(kl.State())(ROWS)[0], atol=1e-12)
    with pytest.raises(kl.InvalidArgumentError, match="shots"):
        circuit.bind(2 * ROWS[0]).sample(10)


def test_superoperator_gives_gradient_of_noise_rate():
    circuit, flip = kl.Circuit(1), np.fliplr(np.eye(4))
    (p,) = circuit.weights(1)
    circuit.superoperator(np.eye(4) * (1 - p) + flip * p, np.zeros((4, 4)), 0)
    values, pullback = circuit.compile([kl.Z(0)]).vjp(None, [0.5])
    assert_allclose([*values, *pullback([1.0])[1]], [0, -2], atol=1e-15)


@pytest.mark.parametrize(
    ("append", "message"),
    [
        (
            lambda c, w: c.linear_operator(np.eye(2), np.eye(4), [0, 1]),
            r"real of linear_operator .* got \(2, 2\)",
        ),
        (lambda c, w: c.linear_operator(*np.zeros((2, 512, 512)), range(9)), "from 1 to 8; got 9"),
        (lambda c, w: c.superoperator(np.eye(2), np.eye(2), 0), r"shape \(4, 4\); got \(2, 2\)"),
        (lambda c, w: c.unitary([[w, 0], [0, w]], 0), "linear_operator takes a matrix of inputs and weights"),
        (lambda c, w: c.depolarizing(w, 0), r"must be a number; got the expression w\[0\].*superoperator"),
        (lambda c, w: c.amplitude_damping(2 * w, 0), "must be a number; got the expression"),
        (lambda c, w: c.encode_amplitudes([1, 1j], 0), r"must be real; got 1j.*kl.States"),
        (lambda c, w: c.compile([kl.Z(0), kl.Probabilities()]), "one type of readout"),
    ],
)
def test_invalid_operator_is_rejected(append, message):
    circuit = kl.Circuit(9)
    with pytest.raises((kl.InvalidArgumentError, TypeError), match=message):
        append(circuit, circuit.weights(1)[0])
