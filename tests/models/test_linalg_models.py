"""The least-squares SVM and quantum PCA, against exact solutions and against their circuits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, subspace_angles
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import ketlearn as kl
from ketlearn.linalg import LeastSquaresQSVM, QuantumPCA, exponentiate
from tests.support.methods import METHODS

POINTS, SIGNS = [[1, 0], [0, 1], [1, 1]], [1, -1, 1]


def matches_circuit_resources(actual, circuit):
    expected = circuit.resources()
    names = ["qubits", "cx_gates", "one_qubit_gates"]
    assert [actual[name] for name in names] == [getattr(expected, name) for name in names]
    return expected.depth <= actual["depth"] <= 2 * expected.depth


def test_svm_matches_closed_form_on_three_points():
    model = LeastSquaresQSVM(C=2, scale=None, shots=None, precision=1e-8).fit(POINTS, SIGNS)
    assert_allclose([*model.intercept_, *model.dual_coef_[0]], [-0.2, 4 / 15, -16 / 15, 0.8], atol=1e-7)
    assert model.decision_function([[1, 0.5]]) == pytest.approx([11 / 15])
    circuit = model.overlap_circuit([[1, 0.5]])
    assert circuit.compile(kl.Probabilities([0]))()[1] == pytest.approx(0.394206, abs=1e-6)
    assert matches_circuit_resources(model.resources_["prediction"], circuit)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_svm_emulator_matches_its_circuits(kernel):
    X, y = np.random.default_rng(0).normal(size=(6, 2)), list("abcabc")
    emulated, simulated = (
        LeastSquaresQSVM(kernel, precision=0.02, shots=None, method=m).fit(X, y) for m in METHODS
    )
    assert_allclose(emulated.dual_coef_, simulated.dual_coef_, atol=1e-10)
    assert_allclose(emulated.decision_function(X + 1), simulated.decision_function(X + 1), atol=1e-10)


@pytest.mark.parametrize(
    ("load", "kernel", "row_count"),
    [
        (load_breast_cancer, "linear", 400),
        (load_breast_cancer, "poly", 400),
        (load_digits, "linear", 1300),
        (load_digits, "poly", 400),
    ],
)
def test_svm_matches_exact_solution(load, kernel, row_count):
    X, y = load(return_X_y=True)
    X = StandardScaler().fit_transform(X[:, (X != 0).sum(0) > 30])
    train, test, y, y_test = train_test_split(X, y, train_size=row_count, random_state=0)
    K, cross = (
        A @ train.T if kernel == "linear" else (A @ train.T / X.shape[1] + 1) ** 2 for A in (train, test)
    )
    system = np.block([[0, np.ones(row_count)], [np.ones((row_count, 1)), K + np.eye(row_count)]])
    solution = np.linalg.solve(system, np.vstack([0 * np.unique(y), 2.0 * (y[:, None] == np.unique(y)) - 1]))
    exact = ((cross @ solution[1:] + solution[0]).argmax(1) == y_test).mean()
    model = LeastSquaresQSVM(kernel, scale=None, random_state=0).fit(train, y)
    assert model.score(test, y_test) == pytest.approx(exact, abs=0.01)
    assert_array_equal(model.decision_function(test[::-1]), model.decision_function(test)[::-1])


def test_pca_matches_scikit_learn_on_digits():
    X = load_digits().data
    actual, expected = QuantumPCA(10, random_state=0).fit(X), PCA(10).fit(X)
    for name in ("explained_variance_ratio_", "explained_variance_", "singular_values_", "noise_variance_"):
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=0.002)
    assert subspace_angles(actual.components_.T, expected.components_.T).max() < 1e-3
    assert_allclose(actual.transform(X), expected.transform(X), atol=0.02)
    assert_allclose(
        actual.inverse_transform(actual.transform(X)),
        expected.inverse_transform(expected.transform(X)),
        atol=0.02,
    )
    assert QuantumPCA(0.9, random_state=0).fit(X).n_components_ == PCA(0.9).fit(X).n_components_


@pytest.mark.parametrize("shape", [(30, 5), (4, 9), (10, 1)])
@pytest.mark.parametrize("shots", ["auto", None])
def test_all_components_reconstruct_input(shape, shots):
    X = np.random.default_rng(0).normal(size=shape) * 1e50
    model = QuantumPCA(shots=shots, random_state=0).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(shape)), atol=1e-12)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e47)
    assert_allclose(model.explained_variance_ratio_, PCA().fit(X).explained_variance_ratio_, atol=1e-3)


@pytest.mark.parametrize("n_components", [None, 5, 10])
def test_unscaled_columns_give_every_component(n_components):
    X = load_breast_cancer().data
    actual, expected = (
        QuantumPCA(n_components, random_state=0).fit(X),
        PCA(n_components, svd_solver="full").fit(X),
    )
    # The last of the 30 has 1.6e-12 of the variance, which the longest clock resolves to 0.3%.
    assert_allclose(actual.explained_variance_, expected.explained_variance_, rtol=3e-3)
    assert_allclose(abs((actual.components_ * expected.components_).sum(1)), 1, atol=1e-6)


def test_unsampled_component_warns():
    X = np.random.default_rng(0).normal(size=(50, 2)) * [1, 1e-3]
    with pytest.warns(UserWarning, match="1 components were too small"):
        assert QuantumPCA(shots=100, random_state=0).fit(X).explained_variance_[1] == 0


def test_clock_distribution_matches_variance_ratios():
    X = np.array([[3**0.5, 0], [-(3**0.5), 0], [0, 1], [0, -1]])
    circuit = QuantumPCA(clock_qubits=3, random_state=0).fit(X).circuit_
    assert_allclose(
        circuit.compile(kl.Probabilities([0, 1, 2]))(), [0, 0.25, 0, 0.75, 0, 0, 0, 0], atol=1e-10
    )


@pytest.mark.parametrize(("feature_count", "copy_count"), [(2, None), (3, None), (2, 3), (3, 2)])
def test_pca_emulator_matches_its_circuit(feature_count, copy_count):
    X = np.random.default_rng(3).normal(size=(20, feature_count)) * [2, 1, 1][:feature_count]
    models = [QuantumPCA(clock_qubits=3, copies=copy_count, shots=None, method=m).fit(X) for m in METHODS]
    assert_allclose(*(model.explained_variance_ratio_ for model in models))
    assert_allclose(*(model.components_ for model in models), atol=1e-10)
    assert copy_count or matches_circuit_resources(models[0].resources_["fit"], models[0].circuit_)


def make_density_matrix(seed, n=4):
    root = np.random.default_rng(seed).normal(size=(n, 2 * n)).view(complex)
    return root @ root.conj().T / np.sum(abs(root) ** 2)


@pytest.mark.parametrize("copies", [1, 5, None])
def test_exponentiation_matches_circuit_and_leaves_rho_invariant(copies):
    rho, sigma = make_density_matrix(0), make_density_matrix(1)
    assert_allclose(*(exponentiate(rho, sigma, 2, copies=copies, method=m) for m in METHODS), atol=1e-10)
    assert_allclose(exponentiate(rho, rho, 2, copies=copies), rho, atol=1e-12)


@pytest.mark.parametrize("dimension", [1, 3, 37])
def test_emulated_exponentiation_supports_any_dimension(dimension):
    rho, sigma = make_density_matrix(0, dimension), np.diag(np.eye(dimension)[0])
    expected, cos, sin = sigma, np.cos(2.0), np.sin(2.0)
    for _ in range(3):
        expected = cos**2 * expected + sin**2 * rho - 1j * sin * cos * (rho @ expected - expected @ rho)
    assert_allclose(exponentiate(rho, sigma, 6, copies=3), expected, atol=1e-12)


def test_error_of_finite_copies_is_time_squared_over_copies():
    rho, sigma = make_density_matrix(0), make_density_matrix(1)

    def compute_error(time, copy_count):
        U = expm(-1j * time * rho)
        return np.linalg.norm(exponentiate(rho, sigma, time, copies=copy_count) - U @ sigma @ U.conj().T)

    assert compute_error(1, 100) / compute_error(1, 10**4) == pytest.approx(100, rel=0.02)
    assert compute_error(1, 10**4) / compute_error(1, 10**9) == pytest.approx(1e5, rel=0.001)
    assert compute_error(0.2, 1000) / compute_error(0.1, 1000) == pytest.approx(4, rel=0.02)


def test_more_copies_give_better_variances():
    X = np.random.default_rng(0).normal(size=(99, 3)) * [3, 2, 1]
    exact = PCA().fit(X).explained_variance_ratio_
    result = [QuantumPCA(clock_qubits=12, copies=n, random_state=0).fit(X) for n in (3, 10**7)]
    coarse_error, fine_error = (abs(model.explained_variance_ratio_ - exact).max() for model in result)
    assert fine_error < 2**-11 < coarse_error / 10


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: QuantumPCA(3).fit(POINTS), "n_components must be from 1 to 2"),
        (lambda: QuantumPCA(1.5).fit(POINTS), "a fraction between 0 and 1"),
        (lambda: QuantumPCA().fit(np.ones((3, 2))), "difference between rows"),
        (lambda: QuantumPCA(method="circuit").fit(np.eye(40)), "emulate"),
        (lambda: exponentiate(np.eye(2), np.eye(2) / 2, 1), "rho must be a density matrix"),
        (lambda: exponentiate(np.eye(2) / 2, np.diag([1.001, -0.001]), 1), "sigma must be a density matrix"),
        (lambda: exponentiate(np.eye(2) / 2, [[0.5, 0.1], [0, 0.5]], 1), "sigma must be a density matrix"),
        (lambda: exponentiate(np.eye(3) / 3, np.eye(3) / 3, 1, method="circuit"), "power of two"),
        (lambda: LeastSquaresQSVM(C=0).fit(POINTS, SIGNS), "C must be from"),
        (lambda: LeastSquaresQSVM("poly", degree=0).fit(POINTS, SIGNS), "degree must be from 1 to 10"),
        (lambda: LeastSquaresQSVM(scale=None).fit(np.multiply(POINTS, 1e200), SIGNS), "overflows"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


@pytest.mark.parametrize("options", [{"scale": None}, {"C": 1e4}])
def test_default_shots_bound_error_for_large_norm_vectors(options):
    X, y = load_breast_cancer(return_X_y=True)
    default, exact = (LeastSquaresQSVM(shots=shots, **options).fit(X, y) for shots in ("auto", None))
    assert_allclose(default.decision_function(X), exact.decision_function(X), atol=0.06)


def test_small_variance_ratio_retains_precision():
    X = np.random.default_rng(0).normal(size=(100, 3)) * [1, 1e-2, 1e-5]
    result = QuantumPCA(shots=None).fit(X)
    assert_allclose(result.explained_variance_, PCA(svd_solver="full").fit(X).explained_variance_, rtol=1e-3)
