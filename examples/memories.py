"""All associative memories on the same patterns, and the effect of a coherent drive on the open network.

Run ``python examples/memories.py [BITS TRIALS]``. It needs matplotlib, and writes ``memories.png``.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from ketlearn.memory import OpenHopfield, compare


def compute_mean_field_overlap(beta, omega, times):
    """Return the open network's mean-field overlap with its single pattern, starting from 0.5."""
    model = OpenHopfield(beta=beta, omega=omega, solver="mean-field").fit([1, 1, 1, 1])
    return model.overlaps([1, 1, 1, 0], times).z


if __name__ == "__main__":
    bit_count, trial_count = map(int, sys.argv[1:] or [10, 100])
    patterns = np.random.default_rng(4).choice([-1, 1], (6, bit_count))
    low_load = compare(patterns[:2], trials=trial_count, seed=0)
    high_load = compare(patterns, corruptions=[], trials=trial_count, seed=0)
    drives = {omega: OpenHopfield(omega=omega) for omega in (0, 0.05, 0.1, 0.2)}
    driven_results = compare(patterns[:2], drives, corruptions=[2], trials=trial_count, seed=0).results
    print(low_load, {omega: result["flipped"] for omega, result in driven_results.items()}, sep="\n")

    figure, panels = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
    corruption, capacity, outcomes, cycle = panels.flat
    for (name, result), marker in zip(low_load.results.items(), "os^v<>Dx+*", strict=False):
        corruption.plot(result["corruptions"], result["flipped"], marker=marker, fillstyle="none", label=name)
        high_load_result = high_load.results.get(name, {"loads": [], "by_load": []})
        capacity.plot(high_load_result["loads"], high_load_result["by_load"], marker=marker, fillstyle="none")
    corruption.set(
        xlabel="flipped bits", ylabel="fraction restored", title=f"Two patterns of {bit_count} bits"
    )
    capacity.set(xlabel="stored patterns", ylabel="fraction restored", title="One corrupted bit")
    figure.legend(loc="outside upper center", ncols=5)

    left = np.zeros(len(low_load.results))
    for outcome in "nearest", "spurious", "unanswered":
        fractions = [result[outcome] for result in low_load.results.values()]
        outcomes.barh(list(low_load.results), fractions, left=left, label=outcome)
        left += fractions
    outcomes.set(title="Outcomes of random probes", ylim=(len(left), -2))
    outcomes.legend(ncols=3, loc="upper center")

    times = np.linspace(0, 30, 300)
    for beta, omega in (2, 0.1), (2, 0.6), (1.2, 0.6):
        cycle.plot(times, compute_mean_field_overlap(beta, omega, times), label=f"beta {beta}, omega {omega}")
    cycle.set(xlabel="time", ylabel="overlap", title="Mean field of OpenHopfield", ylim=(-1.2, 1))
    cycle.legend(ncols=2, loc="lower center", fontsize="small")
    figure.savefig("memories.png", dpi=80)
