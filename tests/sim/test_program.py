"""Calling programs, and their gradients."""

import copy
import pickle
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ketlearn as kl

X, W = np.array([[1.0, 2.0], [3.0, 0.0], [0.0, 1.0]]), np.array([[1.0, 2.0], [3.0, 4.0]])


def compile_program(readout=None, **options):
    c = kl.Circuit(2)
    x, w = c.inputs(2), c.weights((2, 2))
    c.ry(x[0], 0).rx(x[1], 1).ry(w[0, 0], 0).crx(w[0, 1], 0, 1).rzz(w[1, 0] * x[0], 0, 1).rx(w[1, 1], 0)
    return c.compile(readout or [kl.Z(0), kl.Y(0) @ kl.Z(1)], **options)


def compute_gradients(program, *arguments, **keywords):
    values, pullback = program.vjp(*arguments, **keywords)
    return pullback(np.ones_like(values))


def test_gradients_of_batch():
    c = kl.Circuit(1)
    c.ry(c.inputs(1)[0], 0).ry(c.weights(1)[0], 0)
    dx, dw = compute_gradients(c.compile([kl.Z(0)]), [[0.1], [0.2]], [0.3])
    assert_allclose(dx, [[-0.389418], [-0.479426]], atol=1e-6)
    assert_allclose(dw, [-0.868844], atol=1e-6)


def test_batch_of_one_preserves_axis_and_absent_weights_have_no_gradient():
    c = kl.Circuit(1)
    program = c.rx(c.inputs(1)[0], 0).compile(kl.Z(0))
    assert_allclose(program([[0.54]]), np.array([[0.857709]]), atol=1e-6, strict=True)
    dx, dw = compute_gradients(program, [[0.1], [0.2]])
    assert_allclose(dx, [[-0.099833], [-0.198669]], atol=1e-6)
    assert dw is None


@pytest.mark.parametrize(
    ("build", "observable", "weights", "expected"),
    [
        (lambda c, w: c.rx(w[0], 0).rx(w[0], 0), kl.Z(0), [0.3], [-1.129285]),
        (lambda c, w: c.h(0).cry(w[0], 0, 1), kl.X(0), [0.6], [-0.147760]),
        (lambda c, w: c.ry(w[0], 0).ry(w[1], 1), kl.Hermitian(np.diag([1, -1]), 0), [1, 1], [-0.841471, 0]),
    ],
    ids=["a weight used twice", "a controlled rotation", "a matrix observable"],
)
def test_known_weight_gradients(build, observable, weights, expected):
    c = kl.Circuit(2)
    dx, dw = compute_gradients(build(c, c.weights(len(weights))).compile([observable]), weights=weights)
    assert_allclose(dw, expected, atol=1e-6)
    assert dx is None


def test_call_without_inputs_has_no_row_axis():
    program = kl.Circuit(2).h(0).compile(kl.Probabilities())
    assert_allclose(program(), np.array([0.5, 0, 0.5, 0]), atol=1e-12, strict=True)
    assert program(np.empty((3, 0))).shape == (3, 4)


def test_empty_batch_gives_empty_values_and_zero_gradients():
    dx, dw = compute_gradients(compile_program(), X[:0], W)
    assert (compile_program()(X[:0], W).shape, dx.shape) == ((0, 2), (0, 2))
    assert_array_equal(dw, np.zeros((2, 2)))


def make_unaligned(array):
    shifted = np.frombuffer(b"\0" + array.tobytes(), offset=1)
    return shifted.reshape(array.shape)


@pytest.mark.parametrize(
    "convert",
    [
        *[lambda a, t=t: a.astype(t) for t in ["f2", "f4", ">f8", np.longdouble, "i1", "u8", object]],
        np.asfortranarray,
        lambda a: np.asfortranarray(a, np.float32),
        lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        make_unaligned,
        np.ndarray.tolist,
        lambda a: [[Fraction(v) for v in row] for row in a],
        pd.DataFrame,
    ],
)
def test_any_numeric_type_and_memory_order_is_accepted(convert):
    expected, expected_pullback = compile_program().vjp(X, W)
    values, pullback = compile_program().vjp(convert(X), convert(W))
    assert_array_equal(values, expected, strict=True)
    for actual, expected_gradient in zip(pullback(convert(X)), expected_pullback(X), strict=True):
        assert_array_equal(actual, expected_gradient, strict=True)


@pytest.mark.parametrize(
    ("readout", "dtype"),
    [(kl.Z(0), np.float32), (kl.Probabilities(1), np.float32), (kl.State(), np.complex64)],
)
def test_float32_dtype_is_preserved(readout, dtype):
    float32_program, float64_program = compile_program(readout, dtype=np.float32), compile_program(readout)
    assert_allclose(float32_program(X, W), float64_program(X, W).astype(dtype), atol=1e-5, strict=True)
    for actual, expected in zip(
        compute_gradients(float32_program, X, W), compute_gradients(float64_program, X, W), strict=True
    ):
        assert_allclose(actual, expected.astype(np.float32), atol=1e-4, strict=True)


def test_multiple_weight_groups_use_dict():
    c = kl.Circuit(1)
    scale, bias = c.weights((1, 2), name="scale"), c.weights((), name="bias")
    program = c.ry((scale @ c.inputs(2))[0] + bias, 0).compile(kl.Z(0))
    _, dw = compute_gradients(program, X, {"bias": 0.1, "scale": [[0.2, 0.3]]})
    derivatives = -np.sin(X @ [0.2, 0.3] + 0.1)
    assert list(dw) == ["scale", "bias"]
    assert_allclose(dw["scale"], (derivatives @ X)[None], strict=True)
    assert_allclose(dw["bias"], derivatives.sum(), strict=True)


def draw_states(rows):
    vectors = np.random.default_rng(0).normal(size=(rows, 8)).view(complex)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_rows_can_be_states_and_have_gradients():
    psi, z = draw_states(3), np.array([1, -1, -1, 1])
    values, pullback = kl.Circuit(2).cx(0, 1).compile(kl.Z(1)).vjp(kl.States(psi))
    assert_allclose(values[:, 0], abs(psi) ** 2 @ z)
    assert_allclose(pullback(np.ones((3, 1)))[0], 2 * z * psi, atol=1e-9)


def test_states_can_be_combined_with_inputs():
    (dpsi, dx), dw = compute_gradients(compile_program(), kl.States(np.eye(4)[[0, 0, 0]], X), W)
    assert dpsi.shape == (3, 4)
    for actual, expected in zip((dx, dw), compute_gradients(compile_program(), X, W), strict=True):
        assert_allclose(actual, expected, atol=1e-9)


def test_gradient_through_state_matches_that_through_its_probabilities():
    psi, state_pullback = compile_program(kl.State()).vjp(X, W)
    _, probability_pullback = compile_program(kl.Probabilities()).vjp(X, W)
    cotangent = np.arange(12.0).reshape(3, 4)
    assert_allclose(state_pullback(2 * cotangent * psi)[1], probability_pullback(cotangent)[1], atol=1e-8)


def test_channel_gives_density_matrix():
    damping = [[[1, 0], [0, 0.8]], [[0, 0.6], [0, 0]]]
    rho = kl.Circuit(1).h(0).kraus(damping, 0).compile(kl.State())()
    assert_allclose(rho, np.array([[0.68, 0.4], [0.4, 0.32]], complex), atol=1e-12, strict=True)


@pytest.mark.parametrize("readout", [kl.Z(0), kl.State()])
def test_pullback_is_reusable_after_arguments_are_mutated(readout):
    arrays = psi, x, w = draw_states(3), X.copy(), W.copy()
    expected = compute_gradients(compile_program(readout), kl.States(psi, x), w)[1]
    values, pullback = compile_program(readout).vjp(kl.States(psi, x), w)
    for array in (*arrays, values):
        array[:] = 7
    assert_array_equal(pullback(np.ones_like(values))[1], expected)
    assert_allclose(pullback(np.ones_like(values))[1], expected, atol=1e-12)


def test_program_is_unaffected_by_later_circuit_changes():
    c = kl.Circuit(1)
    program = c.compile(kl.Z(0))
    c.x(0)
    program.circuit.x(0)
    assert (program()[0], len(program.circuit)) == (1, 0)


def test_program_is_same_after_deepcopy_and_in_new_process():
    program = compile_program([kl.Z(0), kl.Hermitian([[0, 1j], [-1j, 0.1]], 1)], dtype="float32", threads=1)
    copied = copy.deepcopy(program)
    assert (copied.dtype, copied.threads, copied.device) == ("float32", 1, "cpu")
    assert_array_equal(copied(X, W), program(X, W))
    code = (
        "import pickle, sys; f, *a = pickle.load(sys.stdin.buffer); sys.stdout.buffer.write(f(*a).tobytes())"
    )
    output = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((program, X, W)))
    assert output == program(X, W).tobytes()


def test_masked_entry_is_treated_as_nan():
    assert_array_equal(compile_program()(np.ma.array(X), W), compile_program()(X, W))
    with pytest.raises(kl.NotFiniteError, match="row 1, column 0"):
        compile_program()(np.ma.masked_equal(X, 3), W)


def test_states_for_very_wide_circuit_are_rejected():
    with pytest.raises(kl.InvalidArgumentError, match=r"2\^100 amplitudes"):
        kl.Circuit(100).compile(kl.Z(0))(kl.States([[1, 0]]))
