"""Cluster-phase recognition, by the exact circuit and by a network trained on the line h2 = 0.

Run ``python examples/phases.py [SPINS SEEDS]``. It needs matplotlib, and writes ``phases.png``.
"""

import sys
from functools import reduce

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh

import ketlearn as kl
from ketlearn.deep import ConvPoolClassifier, recognise_phase

PAULIS = {"I": np.eye(2), "X": np.array([[0.0, 1], [1, 0]]), "Z": np.diag([1.0, -1])}


def ground_states(qubits, points):
    """Return the ground state of -sum ZXZ - h1 sum X - h2 sum XX on an open chain, for each (h1, h2)."""

    def sum_over_sites(word):
        words = (("I" * start + word).ljust(qubits, "I") for start in range(qubits - len(word) + 1))
        return sum(reduce(lambda a, b: sparse.kron(a, b, "csr"), map(PAULIS.get, full)) for full in words)

    cluster, field, coupling = map(sum_over_sites, ["ZXZ", "X", "XX"])
    start = np.random.default_rng(0).normal(size=2**qubits)
    matrices = (-cluster - h1 * field - h2 * coupling for h1, h2 in points)
    return kl.States([eigsh(matrix, 1, which="SA", v0=start, tol=1e-10)[1][:, 0] for matrix in matrices])


if __name__ == "__main__":
    spins, seeds = map(int, sys.argv[1:] or [9, 5])
    line = np.linspace(0.05, 1.95, 20)
    training = ground_states(spins, [(h1, 0) for h1 in line])
    models = [ConvPoolClassifier(random_state=seed).fit(training, line < 1) for seed in range(seeds)]

    fields, couplings = np.linspace(0.1, 1.6, 11), np.linspace(-1.6, 1.6, 13)
    states = ground_states(spins, [(h1, h2) for h2 in couplings for h1 in fields])
    exact = recognise_phase(states)
    trained = np.array([model.predict_proba(states)[:, 1] for model in models])
    outputs = {
        "Exact circuit": exact,
        f"Trained on h2 = 0, median of {seeds}": np.median(trained, axis=0),
    }
    is_unambiguous = abs(exact - 0.5) > 0.2
    print("agreement:", np.mean(((trained > 0.5) == (exact > 0.5))[:, is_unambiguous], axis=1).round(2))
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for panel, (title, values) in zip(panels, outputs.items(), strict=True):
        figure.colorbar(panel.pcolormesh(fields, couplings, values.reshape(13, 11), vmin=0, vmax=1))
        panel.set(title=title, xlabel="h1", ylabel="h2")
    figure.savefig("phases.png", dpi=80)
