"""HHL, against NumPy and against its own circuit."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sparse
from numpy.testing import assert_allclose
from scipy.sparse.linalg import spsolve

import ketlearn as kl
from ketlearn.linalg import hhl

MATRIX_TYPES = ["positive", "indefinite", "general"]


def make_linear_system(rng, n, matrix_type, is_complex, condition):
    def draw_normal(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)

    left, right = (np.linalg.qr(draw_normal(n, n))[0] for _ in range(2))
    values = condition ** -np.r_[0, 1, rng.uniform(size=n)][:n]
    signs = 1 if matrix_type == "positive" else rng.choice([-1, 1], n)
    A = left * (values * signs) @ (right if matrix_type == "general" else left).conj().T
    return A if matrix_type == "general" else (A + A.conj().T) / 2, draw_normal(n)


def compute_relative_error(actual, expected):
    scale = abs(expected).max()
    return np.linalg.norm((actual - expected) / scale) / np.linalg.norm(expected / scale)


@pytest.mark.parametrize(
    ("time", "probability", "branch"),
    [(3 * np.pi / 4, 0.625, [0.75, 0.25]), (2, 0.641808, [0.745623, 0.200784])],
)
@pytest.mark.parametrize("method", ["emulate", "circuit"])
def test_textbook_system_matches_known_values(time, probability, branch, method):
    result = hhl(
        [[1, -1 / 3], [-1 / 3, 1]], [1, 0], clock_qubits=2, evolution_time=time, signed=False, method=method
    )
    assert result.success_probability == pytest.approx(probability, abs=1e-6)
    assert_allclose(result.state * np.sqrt(result.branch_probability), branch, atol=1e-6)
    assert compute_relative_error(result.x, np.array([1.125, 0.375])) <= result.error_bound


def test_solves_negative_definite_and_non_hermitian_systems():
    assert_allclose(hhl(-np.eye(2) / 2, [2, 2]).x, [-4, -4], rtol=1e-3)
    assert_allclose(hhl([[1, 2], [3, 0.5]], [1, 1]).x, [3 / 11, 4 / 11], rtol=2e-3)


def test_random_systems_are_solved_within_error_bound():
    rng = np.random.default_rng(0)
    for seed in range(500):
        A, b = make_linear_system(
            rng, rng.integers(1, 24), MATRIX_TYPES[seed % 3], seed % 2, 10 ** rng.uniform(0, 3)
        )
        A, b = A * 10 ** rng.uniform(-100, 100), b * 10 ** rng.uniform(-100, 100)
        result = hhl(sparse.csr_array(A) if seed % 5 == 0 else A, b)
        assert result.x.dtype == b.dtype
        assert compute_relative_error(result.x, np.linalg.solve(A, b)) <= result.error_bound < 0.00101


@pytest.mark.parametrize(("precision", "condition"), [(0.3, 1), (1e-6, 1e4), (1e-3, 1e9), (1e-10, 10)])
def test_requested_precision_is_reached(precision, condition):
    A, b = make_linear_system(np.random.default_rng(1), 12, "indefinite", False, condition)
    result = hhl(A, b, precision=precision)
    assert compute_relative_error(result.x, np.linalg.solve(A, b)) <= result.error_bound < 1.1 * precision
    assert result.condition_number == pytest.approx(condition, rel=1e-5)


@pytest.mark.parametrize("matrix_type", MATRIX_TYPES)
@pytest.mark.parametrize(("n", "is_complex"), [(1, False), (2, True), (3, False), (5, True)])
@pytest.mark.parametrize("options", [{"precision": 0.01}, {"clock_qubits": 4}])
def test_emulator_matches_circuit(matrix_type, n, is_complex, options):
    A, b = make_linear_system(np.random.default_rng(n), n, matrix_type, is_complex, 4)
    emulated, simulated = (hhl(A, b, method=method, **options) for method in ("emulate", "circuit"))
    assert_allclose(emulated.x, simulated.x, atol=1e-10)
    assert emulated.success_probability == pytest.approx(simulated.success_probability, abs=1e-10)
    expected_counts, actual_counts = (
        pickle.loads(pickle.dumps(emulated)).circuit.resources(),
        emulated.resources,
    )
    assert (actual_counts["qubits"], actual_counts["cx_gates"]) == (
        expected_counts.qubits,
        expected_counts.cx_gates,
    )
    assert 0 <= actual_counts["one_qubit_gates"] - expected_counts.one_qubit_gates <= (2 if n <= 2 else 0)
    assert expected_counts.depth <= actual_counts["depth"] <= 2 * expected_counts.depth


@pytest.mark.parametrize(
    "diagonals", [[-1, 2.01, -1], [1, 3, 0.5j], [1, 0, 1]], ids=["positive", "general", "indefinite"]
)
def test_large_sparse_system_is_not_densified(diagonals):
    n = 20_000
    A = sparse.diags_array(np.array(diagonals, complex), offsets=[-1, 0, 1], shape=(n, n), format="csr")
    if not diagonals[1]:
        A += sparse.diags_array(np.resize([1.0, -1], n))
    b = np.random.default_rng(0).normal(size=n)
    result = hhl(A, b)
    assert compute_relative_error(result.x, spsolve(A, b)) <= result.error_bound < 0.0011


@pytest.mark.parametrize("n", [2000, 20_000])
def test_ill_conditioning_is_detected_for_badly_scaled_sparse_matrix(n):
    penalty = np.r_[1e9, np.ones(n - 1)]
    A = sparse.diags_array([-1, 2 + penalty, -1], offsets=[-1, 0, 1], shape=(n, n), format="csr", dtype=float)
    b = np.r_[1e9, np.full(n - 1, 1e-4)]
    result = hhl(A, b)
    assert compute_relative_error(result.x, spsolve(A, b)) <= result.error_bound < 0.01
    assert result.condition_number == pytest.approx(1e9, rel=0.05)


def test_singular_laplacian_is_rejected_for_consistent_rhs():
    n = 16_000
    A = sparse.diags_array([-1.0, np.r_[1, np.full(n - 2, 2), 1], -1.0], offsets=[-1, 0, 1], shape=(n, n))
    with pytest.raises(kl.InvalidArgumentError, match="singular or nearly so"):
        hhl(A, np.resize([1, -1], n))


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("method", ["emulate", "circuit"])
def test_tomography_recovers_solution(is_complex, method):
    A, b = make_linear_system(np.random.default_rng(2), 3, "indefinite", is_complex, 3)
    exact = hhl(A, b, precision=0.01)
    low_shot, high_shot = (
        hhl(A, b, precision=0.01, shots=shots, seed=1, method=method) for shots in (10**4, 10**10)
    )
    assert (
        0
        < 100 * compute_relative_error(high_shot.x, exact.x)
        < compute_relative_error(low_shot.x, exact.x)
        < 0.05
    )
    assert compute_relative_error(high_shot.x, np.linalg.solve(A, b)) <= high_shot.error_bound < 0.011
    assert high_shot.resources["shots"] == pytest.approx(2e10 / exact.branch_probability, rel=1e-3)


def test_expectation_values():
    result = hhl([[2, 1j, 0], [-1j, 2, 0], [0, 0, 1]], [1, 2, 3])
    weights = abs(result.state) ** 2
    assert result.expectation(kl.Z(0)) == pytest.approx(weights @ [1, 1, -1])
    assert result.expectation(sparse.diags_array([1.0, 2, 3])) == pytest.approx(weights @ [1, 2, 3])
    with pytest.raises(kl.InvalidArgumentError, match="Hermitian"):
        result.expectation(np.tri(3))


@pytest.mark.parametrize(
    ("A", "b", "options", "message"),
    [
        ([[1, 2], [2, 4]], [1, 1], {}, "singular"),
        ([[1, 2], [0, 0]], [1, 0], {}, "singular"),
        (np.zeros((2, 2)), [1, 1], {}, "singular"),
        (sparse.diags_array(np.r_[0, np.ones(20_000)]), np.ones(20_001), {}, "singular"),
        (np.ones((2, 3)), [1, 1], {}, r"square.*\(2, 3\)"),
        ([1, 2], [1, 1], {}, "square matrix"),
        (np.eye(2), [0, 0], {}, "b must be non-zero"),
        (np.eye(2), [1, 1, 1], {}, r"b .*\(2,\).*\(3,\)"),
        ([[1, 0], [np.nan, 1]], [1, 1], {}, "row 1, column 0 of A"),
        (np.eye(2), [1, np.inf], {}, "entry 1 of b"),
        (np.eye(2), [1, 1], {"evolution_time": 4}, "wraps around"),
        (-np.eye(2), [1, 1], {"signed": False}, "not positive definite"),
        (np.diag([1, 1e-6]), [1, 1], {"method": "circuit"}, "emulate"),
        (np.diag([1, 1e-11]), [1, 1], {"precision": 1e-9}, "48 clock qubits"),
    ],
)
def test_invalid_input_error_names_cause(A, b, options, message):
    with pytest.raises(kl.KetlearnError, match=message):
        hhl(A, b, **options)
