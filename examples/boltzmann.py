"""The experiment of Amin et al. (2018): three machines learn a mixture of eight modes.

Run ``python examples/boltzmann.py [UNITS DRAWS]``. It needs matplotlib, and writes ``boltzmann.png``.
"""

import itertools
import sys

import matplotlib.pyplot as plt
import numpy as np

from ketlearn.boltzmann import BoltzmannMachine


def compute_divergences(units, seed):
    """Return each machine's KL divergence from one random mixture with bit-flip probability 0.1."""
    rng, states = np.random.default_rng(seed), np.array(list(itertools.product([0, 1], repeat=units)))
    flips = (states[:, None] != rng.integers(2, size=(8, units))).sum(2)
    distribution = (0.1**flips * 0.9 ** (units - flips)).mean(1)
    rows = rng.choice(states, 20_000, p=distribution)
    machines = {
        machine_type: BoltzmannMachine(machine=machine_type, field=2, random_state=seed)
        for machine_type in ("classical", "bound", "quantum")
    }
    return {
        machine_type: distribution @ (np.log(distribution) - machine.fit(rows).score_samples(states))
        for machine_type, machine in machines.items()
    }


if __name__ == "__main__":
    units, draws = map(int, sys.argv[1:] or [8, 10])
    results = [compute_divergences(units, seed) for seed in range(draws)]
    print(
        {
            machine_type: round(float(np.mean([draw[machine_type] for draw in results])), 3)
            for machine_type in results[0]
        }
    )
    figure, panel = plt.subplots(figsize=(5, 3.2), layout="constrained")
    for draw in results:
        panel.plot(list(draw), list(draw.values()), "o-")
    panel.set(ylabel="KL divergence", title=f"{units} units; a line for each draw")
    figure.savefig("boltzmann.png", dpi=80)
