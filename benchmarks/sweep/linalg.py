"""Linear algebra by phase estimation, compared with the classical decomposition that the emulator uses."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeClassifier

from benchmarks.circuits import make_rng
from benchmarks.processes import make_rust_implementation
from benchmarks.registry import KETLEARN, Implementations, make_baseline_rule, make_peer_rule, register_job
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step
from ketlearn import linalg

DECOMPOSITION = make_baseline_rule("the classical decomposition", 1 / 2, 2e-3)


def make_linear_system(dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a random real matrix and right-hand side."""
    return make_rng().normal(size=(dimension, dimension)), make_rng(1).normal(size=dimension)


@register_job("linalg.hhl", "{} unknowns", 71, DECOMPOSITION, growth_exponent=3)
def benchmark_hhl(dimension: int) -> Implementations:
    """Solve a real system that is not symmetric."""
    A, b = make_linear_system(dimension)

    def solve_by_svd() -> Any:
        left, values, right = np.linalg.svd(A)
        return b @ left / values @ right

    return {KETLEARN: lambda: linalg.hhl(A, b).x, "NumPy svd": solve_by_svd}


@register_job("", "{} unknowns", 59, DECOMPOSITION, growth_exponent=3)
def benchmark_hhl_hermitian(dimension: int) -> Implementations:
    """Solve a complex Hermitian system."""
    A, b = make_linear_system(dimension)
    A = A + A.T + 1j * (A - A.T)

    def compute_by_eigh() -> Any:
        values, vectors = np.linalg.eigh(A)
        return vectors @ (b @ vectors.conj() / values)

    return {KETLEARN: lambda: linalg.hhl(A, b).x, "NumPy eigh": compute_by_eigh}


@register_job(
    "", "{} unknowns", 3011, make_baseline_rule("conjugate gradients", tolerance=5e-3), smoke_size=601
)
def benchmark_hhl_sparse(dimension: int) -> Implementations:
    """Solve a banded positive definite system."""
    A = sparse.diags_array(
        [-1.0, -1, 4.3, -1, -1], offsets=[-17, -1, 0, 1, 17], shape=(dimension, dimension), format="csr"
    )
    b = make_rng().normal(size=dimension)
    return {KETLEARN: lambda: linalg.hhl(A, b).x, "SciPy": lambda: cg(A, b, rtol=1e-4)[0]}


@register_job(
    "linalg.LeastSquaresQSVM",
    "{} rows, 29 features",
    2003,
    make_baseline_rule("the exact SVM", tolerance=0.05),
    smoke_size=101,
)
def benchmark_qsvm(row_count: int) -> Implementations:
    """Fit a linear SVM for each of three classes, and score each row."""
    X, y = make_blobs(row_count, 29)
    return {
        KETLEARN: make_fit_predict_step(
            linalg.LeastSquaresQSVM(scale=None, random_state=1), X, y, "decision_function"
        ),
        "scikit-learn": make_fit_predict_step(RidgeClassifier(), X, y, "decision_function"),
    }


@register_job(
    "",
    "{} rows, 11 features",
    67,
    make_baseline_rule("the exact SVM with a penalized intercept", tolerance=0.2),
    growth_exponent=3,
)
def benchmark_qsvm_polynomial(row_count: int) -> Implementations:
    """Fit an SVM with a quadratic kernel for each of three classes, and score each row."""
    X, y = make_blobs(row_count, 11)
    return {
        KETLEARN: make_fit_predict_step(
            linalg.LeastSquaresQSVM("poly", scale=None, random_state=1), X, y, "decision_function"
        ),
        "scikit-learn": make_fit_predict_step(KernelRidge(kernel="poly", degree=2), X, 2 * np.eye(3)[y] - 1),
    }


@register_job(
    "linalg.QuantumPCA",
    "{} rows, 53 columns",
    3109,
    make_baseline_rule("exact", tolerance=0.01),
    smoke_size=101,
)
def benchmark_pca(row_count: int) -> Implementations:
    """Find seven components, and project the rows."""
    X = make_rng().normal(size=(row_count, 53)) * 0.9 ** np.arange(53)
    model, peer_model = linalg.QuantumPCA(7, random_state=1), PCA(7)
    return {
        KETLEARN: lambda: model.fit_transform(X)[:99] ** 2,
        "scikit-learn": lambda: peer_model.fit_transform(X)[:99] ** 2,
    }


@register_job("linalg.exponentiate", "{} copies, 7 qubits", 13, make_peer_rule())
def benchmark_exponentiate(copy_count: int) -> Implementations:
    """Evolve one density matrix by partial swaps with copies of another."""
    roots = make_rng().normal(size=(2, 128, 256)).view(complex)
    rho, sigma = (root @ root.conj().T / np.vdot(root, root) for root in roots)
    cos, sin = np.cos(1.3 / copy_count), np.sin(1.3 / copy_count)

    def compute_by_eigh() -> Any:
        values, vectors = np.linalg.eigh(rho)
        factors, adjoint = (
            (cos**2 - 1j * sin * cos * (values[:, None] - values)) ** copy_count,
            vectors.conj().T,
        )
        return vectors @ (adjoint @ sigma @ vectors * factors) @ adjoint + (1 - cos ** (2 * copy_count)) * rho

    return {
        KETLEARN: lambda: linalg.exponentiate(rho, sigma, 1.3, copies=copy_count),
        "NumPy": compute_by_eigh,
    }


@register_job("", "{} unknowns", 71, DECOMPOSITION, growth_exponent=3, interface="Rust")
def benchmark_rust_hhl(dimension: int) -> Implementations:
    """Solve a real system that is not symmetric."""
    A, b = make_linear_system(dimension)
    return {**benchmark_hhl(dimension), KETLEARN: make_rust_implementation("hhl", rows=A, right=b)}
