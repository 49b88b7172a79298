"""A barren plateau, expressibility against depth, and the concentration of a kernel.

Run ``python examples/diagnostics.py [QUBITS]``. It needs matplotlib, and writes ``diagnostics.png``.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import ketlearn as kl
from ketlearn import diagnostics, templates
from ketlearn.kernel import FidelityKernel

widths = range(2, int(sys.argv[1]) + 1 if sys.argv[1:] else 11, 2)
figure, (plateau, expressibility_panel, kernel) = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")

variances = diagnostics.barren_plateau(templates.strongly_entangling, widths, n_layers=[20])
plateau.semilogy(widths, variances, "o-")
plateau.set(title="20 strongly entangling layers", xlabel="qubits", ylabel="variance of a derivative")

depths = range(1, 6)
for ansatz in templates.real_amplitudes, templates.hardware_efficient:
    divergences = [diagnostics.expressibility(ansatz(kl.Circuit(4), n_layers=depth)) for depth in depths]
    expressibility_panel.semilogy(depths, divergences, "o-", label=ansatz.__name__)
expressibility_panel.set(title="Expressibility on 4 qubits", xlabel="layers", ylabel="divergence")
expressibility_panel.legend()

rows = np.random.default_rng(0).uniform(-np.pi, np.pi, (100, widths[-1]))
for factor in 1, 0.1:
    concentrations = [
        diagnostics.kernel_concentration(FidelityKernel(), factor * rows[:, :width]) for width in widths
    ]
    kernel.semilogy(
        widths,
        [concentration.variance for concentration in concentrations],
        "o-",
        label=f"bandwidth {factor}",
    )
kernel.set(title="The IQP kernel", xlabel="qubits", ylabel="variance of an entry")
kernel.legend()
figure.savefig("diagnostics.png", dpi=70)
