"""A driven spin with decay, and the error of Trotter circuits compared with their bounds.

Run ``python examples/evolution.py``. It needs matplotlib, and writes ``evolution.png``.
"""

import matplotlib.pyplot as plt
import numpy as np

import ketlearn as kl
from ketlearn import evolution as ev

figure, (decay, errors) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")

times = np.linspace(0, 20, 200)
problem = 0.5 * kl.X(0), [np.sqrt(0.3) * ev.sigma_minus(0)], [1, 0], times, [kl.Z(0)]
sampled = ev.trajectories(*problem, count=200, seed=0)
decay.plot(times, sampled.samples.values[0], color="silver", label="one trajectory")
decay.plot(times, sampled.mean, label="mean of 200")
decay.plot(times, ev.lindblad(*problem).values, "--", label="Lindblad equation")
decay.set(title="A driven spin that decays", xlabel="time", ylabel="Z", ylim=(-1.1, 1.9))
decay.legend(ncols=2, loc="upper center", fontsize="small")

# An Ising chain of six spins in a transverse field.
H = sum(kl.Z(q) @ kl.Z(q + 1) for q in range(5)) + sum(kl.X(q) for q in range(6))
exact, steps = ev.schrodinger(H, np.eye(64)[0], 1.0).states, [4, 8, 16, 32, 64]
for order in 1, 2:
    circuits, bounds = zip(*(ev.trotter(H, 1.0, count, order=order) for count in steps), strict=True)
    actual_errors = [np.linalg.norm(circuit.compile(kl.State())() - exact) for circuit in circuits]
    errors.loglog(steps, bounds, color=f"C{order}", label=f"order {order}: bound")
    errors.loglog(steps, actual_errors, "o", color=f"C{order}", label=f"order {order}: error")
errors.set(title="Trotter circuits", xlabel="steps", xticks=steps, xticklabels=steps)
errors.minorticks_off()
errors.legend(fontsize="small")
figure.savefig("evolution.png", dpi=70)
