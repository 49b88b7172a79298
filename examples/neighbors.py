"""Accuracy and circuit size of the nearest-neighbor classifier as a function of ``epsilon``.

Run ``python examples/neighbors.py``. It needs matplotlib, and writes ``neighbors.png``.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits

from ketlearn.neighbors import QuantumKNeighborsClassifier

X, y = load_digits(return_X_y=True)
train, test = (X[:300], y[:300]), (X[300:500], y[300:500])
bounds = [0.3, 1, 3, 10, 30, 100]

figure, (accuracy, cost) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
for nearest in "points", "mean":
    models = [
        QuantumKNeighborsClassifier(nearest=nearest, epsilon=bound, scale=None, random_state=0).fit(*train)
        for bound in bounds
    ]
    accuracy.semilogx(bounds, [model.score(*test) for model in models], "o-", label=f"nearest {nearest}")
    cost.loglog(bounds, [model.resources_["prediction"]["cx_gates"] for model in models], "o-")
accuracy.set(xlabel="epsilon", ylabel="test accuracy")
cost.set(xlabel="epsilon", ylabel="CX gates of the largest circuit")
accuracy.legend()
figure.savefig("neighbors.png", dpi=70)
