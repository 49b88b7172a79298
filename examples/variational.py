"""A variational classifier on two moons, compared with its unentangled control and a linear model.

Run ``python examples/variational.py``. It needs matplotlib, and writes ``variational.png``.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from ketlearn import plot
from ketlearn.variational import VariationalClassifier

train, test = (make_moons(200, noise=0.15, random_state=seed) for seed in range(2))
settings = {
    "Re-uploading": {},
    "Without entanglement": {"entangle": False},
    "Linear": {"architecture": "linear"},
}

figure, panels = plt.subplots(1, 3, figsize=(10, 3.2), layout="constrained")
for panel, (name, setting) in zip(panels, settings.items(), strict=True):
    model = VariationalClassifier(random_state=0, **setting).fit(*train)
    plot.decision_boundary(model, *test, ax=panel)
    panel.set_title(f"{name}: accuracy {model.score(*test):.3f}")
figure.savefig("variational.png", dpi=70)
