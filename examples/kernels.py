"""The effect of the bandwidth on a fidelity kernel, on scikit-learn's wine data set.

Run ``python examples/kernels.py``. It needs matplotlib, and writes ``kernels.png``.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from ketlearn import plot
from ketlearn.kernel import FidelityKernel, QuantumSVC

X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True), test_size=0.5, random_state=0)

figure, panels = plt.subplots(1, 3, figsize=(10, 3.1), layout="constrained")
for panel, bandwidth in zip(panels, [0.25, 2, 8], strict=True):
    model = QuantumSVC(bandwidth=bandwidth, C=10, n_qubits=8, random_state=0).fit(X, y)
    plot.gram(FidelityKernel()(model.encode(X)), y, ax=panel)
    panel.set_title(f"Bandwidth {bandwidth}\naccuracy {model.score(X_test, y_test):.2f}")
figure.savefig("kernels.png", dpi=70)
