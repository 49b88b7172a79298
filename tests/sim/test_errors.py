"""Invalid input raises a typed error that names the argument, its value and the allowed values."""

import re

import numpy as np
import pytest

import ketlearn as kl
from ketlearn import InvalidArgumentError, NotFiniteError, QubitError, ShapeError

X, W = np.zeros((4, 2)), np.zeros(3)


@pytest.fixture
def circuit():
    c = kl.Circuit(2)
    return c.ry(c.inputs(2).sum() + c.weights(3).sum(), 0)


@pytest.mark.parametrize(
    ("invalid_call", "error", "message"),
    [
        (lambda c: kl.Circuit(0), InvalidArgumentError, "the number of qubits must be at least 1; got 0"),
        (lambda c: kl.Circuit(10**6), InvalidArgumentError, "from 1 to 4096"),
        (lambda c: kl.Circuit(2.0), TypeError, "must be an integer; got 2.0"),
        (lambda c: c.cx(0, 2), QubitError, "cx acts on qubit 2, but there are only qubits 0 to 1"),
        (lambda c: c.h(-1), QubitError, "h acts on qubit -1"),
        (lambda c: c.h(10**30), QubitError, "h acts on qubit 1000"),
        (lambda c: c.ry(0, 0.5), TypeError, "a qubit of ry must be an integer; got 0.5"),
        (lambda c: c.cx(1, 1), InvalidArgumentError, "the qubits of cx must be distinct; got 1 twice"),
        (lambda c: c.x(0, controls=0), InvalidArgumentError, "distinct"),
        (lambda c: c.x(0, control=1), TypeError, "got ['control']"),
        (
            lambda c: c.mcx([0], 1, control_values=[2]),
            InvalidArgumentError,
            "a 0 or a 1 for each of 1 controls",
        ),
        (lambda c: c.gate("cnot", [], [0, 1]), InvalidArgumentError, "one of id, x, y"),
        (lambda c: c.gate(3, [], 0), TypeError, "a gate's name must be a string"),
        (lambda c: c.gate("rx", [], 0), InvalidArgumentError, "the number of angles of rx must be 1; got 0"),
        (lambda c: c.rx(np.nan, 0), NotFiniteError, "angle is NaN"),
        (lambda c: c.rx(np.ma.masked, 0), NotFiniteError, "angle is NaN"),
        (lambda c: c.compile("Z0"), TypeError, "got 'Z0'"),
        (lambda c: kl.Z(0) * kl.Z(1), TypeError, "Use @ for a product"),
        (lambda c: c.bit_flip(1e300, 0), InvalidArgumentError, "got 1e300"),
        (lambda c: c.rx(1j, 0), TypeError, "an angle must be a real number"),
        (lambda c: c.rx(kl.Circuit(1).inputs(1)[0], 0), InvalidArgumentError, "x[0] from another"),
        (
            lambda c: c.symbols()[0][0] + kl.Circuit(1).inputs(1)[0],
            InvalidArgumentError,
            "symbols of one circuit",
        ),
        (lambda c: c.weights(2), InvalidArgumentError, '"weights" twice'),
        (lambda c: c.weights((2, -1), "b"), InvalidArgumentError, "at least 0; got -1"),
        (
            lambda c: c.weights((10**6,) * 4, "b"),
            InvalidArgumentError,
            "the number of weights must be at most 16777216",
        ),
        (lambda c: c.weights((1,) * 40, "b"), InvalidArgumentError, "at most 32"),
        (lambda c: c.unitary([[1, 1], [0, 1]], 0), InvalidArgumentError, "must be unitary"),
        (lambda c: c.unitary([1, 0], 0), ShapeError, "must be a matrix; got shape (2,)"),
        (
            lambda c: c.unitary(np.eye(4), 0),
            InvalidArgumentError,
            "the number of qubits of unitary must be 2; got 1",
        ),
        (lambda c: c.pauli_rotation(1, "XQ", [0, 1]), InvalidArgumentError, "letters I, X, Y and Z"),
        (lambda c: c.trainable_unitary([1, 2], range(40)), InvalidArgumentError, "4**40 or one fewer; got 2"),
        (lambda c: c.multiplexed_rotation([1], "Y", 0, 1), InvalidArgumentError, "must be 2; got 1"),
        (
            lambda c: c.kraus([np.eye(2) / 2], 0, name="leak"),
            InvalidArgumentError,
            "operators of leak must be complete",
        ),
        (lambda c: c.compose(kl.Circuit(3)), QubitError, "acts on qubit 2"),
        (
            lambda c: kl.Circuit(2).compose(c, inputs=[1, 2]),
            InvalidArgumentError,
            "the groups {'weights': (3,)}",
        ),
        (lambda c: kl.Circuit(2).compose(c, weights=W), ShapeError, "must have shape (2,); got (0,)"),
        (lambda c: c.controlled(10**9), InvalidArgumentError, "from 1 to 4096"),
        (lambda c: c.bind(X, W), ShapeError, "the inputs must have shape (2,); got (4, 2)"),
        (
            lambda c: kl.Circuit.from_json(c.to_json()[:-9]),
            InvalidArgumentError,
            "a stored circuit must be JSON",
        ),
        (lambda c: c.compile(kl.Z(2)), QubitError, "observable 0 acts on qubit 2"),
        (lambda c: c.compile([]), InvalidArgumentError, "an empty list"),
        (lambda c: c.compile(kl.State), TypeError, "kl.State()"),
        (lambda c: c.compile(kl.Z(0) @ kl.X(0)), InvalidArgumentError, "qubit 0 twice"),
        (lambda c: c.compile(kl.Hermitian([[0, 1], [0, 0]], 0)), InvalidArgumentError, "must be Hermitian"),
        (
            lambda c: c.compile(kl.Z(0), dtype="float16"),
            InvalidArgumentError,
            "float32 or float64; got float16",
        ),
        (lambda c: c.compile(kl.Z(0), dtype="fast"), InvalidArgumentError, "float32 or float64; got 'fast'"),
        (lambda c: c.compile(kl.Z(0), threads=0), InvalidArgumentError, "threads must be at least 1"),
        (lambda c: c.compile(kl.Z(0), device="qpu"), InvalidArgumentError, 'got "qpu"'),
    ],
)
def test_invalid_circuit_call_raises_and_leaves_circuit_unchanged(circuit, invalid_call, error, message):
    original_json = circuit.to_json()
    with pytest.raises(error, match=re.escape(message)):
        invalid_call(circuit)
    assert circuit.to_json() == original_json


@pytest.mark.parametrize(
    ("invalid_call", "error", "message"),
    [
        (lambda p: p(X[:, :1], W), ShapeError, "the inputs must have shape (4, 2); got (4, 1)"),
        (lambda p: p(X[0], W), ShapeError, "an array of shape (rows, 2); got shape (2,)"),
        (lambda p: p(X, W[None]), ShapeError, "the weights must have shape (3,); got (1, 3)"),
        (lambda p: p(weights=W), InvalidArgumentError, "(rows, 2); got None"),
        (lambda p: p(X), InvalidArgumentError, "an array of shape (3,); got None"),
        (lambda p: p(X, {"w": W}), InvalidArgumentError, "the keys ['w']"),
        (lambda p: p(X, {"weights": W, "more": W}), InvalidArgumentError, "'more'"),
        (lambda p: p([[0, 0], [0, np.nan]], W), NotFiniteError, "row 1, column 1 of the inputs is NaN"),
        (lambda p: p(X, [0, 0, -np.inf]), NotFiniteError, "weight 2 is -inf"),
        (lambda p: p(X + 1j, W), InvalidArgumentError, "the inputs must be an array of real numbers"),
        (lambda p: p([["a", "b"]], W), InvalidArgumentError, "the inputs must be an array of real numbers"),
        (lambda p: p([[1, 2], [3]], W), InvalidArgumentError, "the inputs must be an array of real numbers"),
        (lambda p: p(X, W, seed=-1), InvalidArgumentError, "the seed must be an integer from 0"),
        (
            lambda p: p(kl.States(np.ones((4, 4)), X), W),
            InvalidArgumentError,
            "state in row 0 must be a unit vector",
        ),
        (lambda p: p(kl.States(np.eye(2), X[:2]), W), ShapeError, "must have shape (2, 4); got (2, 2)"),
        (lambda p: p(kl.States([1, 0, 0, 0]), W), ShapeError, "(rows, 2**n_qubits); got (4,)"),
        (lambda p: p.vjp(X, W)[1](np.ones(4)), ShapeError, "the cotangent must have shape (4, 1); got (4,)"),
        (lambda p: p.vjp(X, W)[1](np.full((4, 1), np.nan)), NotFiniteError, "of the cotangent is NaN"),
        (lambda p: kl.Circuit(1).compile(kl.Z(0))(W), ShapeError, "pass weights as weights="),
    ],
)
def test_invalid_program_call_raises(circuit, invalid_call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        invalid_call(circuit.compile(kl.Z(0)))
