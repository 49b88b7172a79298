"""Grover's search, phase estimation and amplitude estimation, each as a circuit and as its emulator.

Run ``python examples/primitives.py``. It needs matplotlib, and writes ``primitives.png``.
"""

import matplotlib.pyplot as plt
import numpy as np

import ketlearn as kl
from ketlearn.primitives import estimate_amplitude, estimate_phase, grover_search

phase_gate = kl.Circuit(1).p(2 * np.pi / 3, 0)
preparation = kl.Circuit(1).ry(2 * np.arcsin(np.sqrt(0.3)), 0)

figure, (search, phase, amplitude) = plt.subplots(1, 3, figsize=(10, 3), layout="constrained")
for method, style in ("emulate", "-"), ("circuit", "o"):
    results = [grover_search(64, [5], iterations=count, method=method) for count in range(19)]
    search.plot([result.success_probability for result in results], style, label=method)
    distribution = estimate_phase(phase_gate, kl.Circuit(1).x(0), clock_qubits=4, method=method).probabilities
    phase.plot(np.arange(16) / 16, distribution, style)
    result = estimate_amplitude(preparation, 0, clock_qubits=5, method=method)
    amplitude.plot(result.grid, result.probabilities, style)
search.set(title="One item among 64", xlabel="iterations", ylabel="probability", xticks=range(0, 19, 3))
phase.set(title="The phase 1/3", xlabel="estimate")
amplitude.set(title="The probability 0.3", xlabel="estimate")
figure.legend(loc="outside right center")
figure.savefig("primitives.png", dpi=70)
