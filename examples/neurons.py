"""Decision regions of six early quantum-neuron classifiers on four blobs in an XOR layout.

Run ``python examples/neurons.py``. It needs matplotlib, and writes ``neurons.png``.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs

from ketlearn import neuron, plot

X, blob = make_blobs(60, centers=[[0, 0], [0, 1], [1, 1], [1, 0]], cluster_std=0.15, random_state=0)
y = blob % 2
estimator_classes = [
    neuron.Perceptron,
    neuron.SiomauPerceptron,
    neuron.SuperposedNetworks,
    neuron.DotNetwork,
    neuron.WeightlessNetwork,
    neuron.MultiLevelNetwork,
]

figure, panels = plt.subplots(2, 3, figsize=(9, 5), layout="constrained")
for panel, estimator_class in zip(panels.flat, estimator_classes, strict=True):
    model = estimator_class(random_state=0).fit(X, y)
    plot.decision_boundary(model, X, y, resolution=60, ax=panel).get_legend().remove()
    panel.set(
        title=f"{estimator_class.__name__}: {model.score(X, y):.2f}",
        xlabel="",
        ylabel="",
        xticks=[],
        yticks=[],
    )
figure.savefig("neurons.png", dpi=70)
