"""The two tasks of Wan et al. (2017): an autoencoder for two Bell states, and teleportation.

Run ``python examples/unitary_network.py``. It needs matplotlib, and writes ``unitary_network.png``.
"""

import matplotlib.pyplot as plt
import numpy as np

from ketlearn.deep import BellPair, Dephase, UnitaryNetwork

BELL = np.array([[1, 0, 0, 1], [1, 0, 0, -1]]) / np.sqrt(2)
AXES = np.array([[2**0.5, 0], [0, 2**0.5], [1, 1], [1, -1], [1, 1j], [1, -1j]]) / np.sqrt(2)
TASKS = {
    # Only wire 1 passes from the encoder to the decoder.
    "autoencoder": ([[0, 1], [1, 2]], [1, 2], BELL),
    # The sender has the wires 0 and 1, which reach the receiver as classical bits.
    "teleportation": ([BellPair(1, 2), [0, 1], Dephase([0, 1]), [0, 1, 2]], [2], AXES),
    "without the Bell pair": ([[0, 1], Dephase([0, 1]), [0, 1, 2]], [2], AXES),
}


def fit_task(task):
    """Return the network fitted to ``task``, and its mean fidelity on the task's states."""
    wiring, outputs, states = TASKS[task]
    network = UnitaryNetwork(wiring, outputs, random_state=0).fit(states, states)
    return network, network.score(states, states)


if __name__ == "__main__":
    figure, panel = plt.subplots(figsize=(6, 3.2), layout="constrained")
    for name in TASKS:
        network, fidelity = fit_task(name)
        panel.semilogy(network.loss_history_, label=f"{name}: fidelity {fidelity:.3f}")
    panel.set(xlabel="step", ylabel="cost")
    panel.legend()
    figure.savefig("unitary_network.png", dpi=80)
