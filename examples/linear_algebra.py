"""HHL's error as a function of the clock register size, and quantum PCA with two clock sizes.

Run ``python examples/linear_algebra.py``. It needs matplotlib, and writes ``linear_algebra.png``.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from ketlearn.linalg import QuantumPCA, hhl

figure, (errors, variance_ratios) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")

# Poisson's equation on a line of 16 points.
A, b = 2 * np.eye(16) - np.eye(16, k=1) - np.eye(16, k=-1), np.ones(16)
exact = np.linalg.solve(A, b)
solutions = [hhl(A, b, precision=10.0**-digits) for digits in range(1, 6)]
clocks = [solution.clock_qubits for solution in solutions]
errors.semilogy(clocks, [solution.error_bound for solution in solutions], label="error_bound")
actual_errors = [np.linalg.norm(solution.x - exact) / np.linalg.norm(exact) for solution in solutions]
errors.semilogy(clocks, actual_errors, "o", label="true error")
errors.set(title="HHL", xlabel="clock qubits", ylabel="relative error", xticks=clocks)
errors.legend()

X, ranks = load_digits().data, range(1, 11)
variance_ratios.plot(ranks, PCA(10).fit(X).explained_variance_ratio_, label="exact")
for clock in 7, 10:
    model = QuantumPCA(10, clock_qubits=clock, random_state=0).fit(X)
    variance_ratios.plot(
        ranks, model.explained_variance_ratio_, "o", fillstyle="none", label=f"{clock} clock qubits"
    )
variance_ratios.set(title="Quantum PCA of the digits", xlabel="component", ylabel="explained variance ratio")
variance_ratios.legend()
figure.savefig("linear_algebra.png", dpi=70)
