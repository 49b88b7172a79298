"""The error and the CPU time of `BoltzmannMachine.score_samples`, on noisy copies of three prototypes.

Run ``python -m benchmarks.boltzmann_scores``.
"""

from collections.abc import Callable
from functools import partial
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from ketlearn.boltzmann import BoltzmannMachine


def list_rows(column_count: int) -> NDArray[np.int64]:
    """Return every row of bits, in the order of their binary values."""
    return np.arange(2**column_count)[:, None] >> np.arange(column_count)[::-1] & 1


def make_rows(column_count: int, noise: float = 0.1, seed: int = 0) -> tuple[NDArray[np.int64], float]:
    """Return 500 rows whose bits flip with probability ``noise``, and their true mean log probability."""
    rng = np.random.default_rng(seed)
    prototypes = rng.integers(2, size=(3, column_count))
    rows = prototypes[rng.integers(3, size=500)] ^ (rng.random((500, column_count)) < noise)
    distances = (rows[:, None] != prototypes).sum(2)
    return rows, np.log((noise**distances * (1 - noise) ** (column_count - distances)).mean(1)).mean()


def score_approximately(machine: BoltzmannMachine, rows: Any, extra_count: int) -> NDArray[np.float64]:
    """Return the approximate scores of ``machine``, by adding ``extra_count`` uncoupled units."""
    padded = BoltzmannMachine.from_parameters(
        np.pad(machine.bias_, (extra_count, 0)),
        block_diag(np.zeros((extra_count, extra_count)), machine.weights_),
        field=machine.field_,
        n_hidden=machine.n_hidden,
    )
    return padded.score_samples(np.pad(rows, [(0, 0), (extra_count, 0)])) + extra_count * float(np.log(2))


def measure_cpu_time(function: Callable[[], Any]) -> float:
    """Return the CPU time of ``function`` in seconds, summed over all threads."""
    start = process_time()
    function()
    return process_time() - start


def main() -> None:
    """Print the errors against exact scores, and then the scores and times of larger machines."""
    for noise in (0.1, 0.02):
        for hidden_count in (0, 4):
            rows, _ = make_rows(12 - hidden_count, noise)
            machine = BoltzmannMachine(hidden_count, random_state=0, n_jobs=1).fit(rows)
            errors = score_approximately(machine, rows, 1) - machine.score_samples(rows)
            print(
                f"noise {noise}, {12 - hidden_count} + {hidden_count} units:",
                f"error of the mean {errors.mean():.3f},",
                f"of a row {abs(errors).mean():.3f} on average and {abs(errors).max():.2f} at most",
            )
        for column_count, hidden_count in [(10, 0), (12, 0), (13, 0), (16, 0), (16, 4), (16, 16), (64, 0)]:
            rows, true_score = make_rows(column_count, noise)
            machine = BoltzmannMachine(hidden_count, random_state=0, n_jobs=1)
            fit_time = measure_cpu_time(partial(machine.fit, rows))
            first, second = (measure_cpu_time(partial(machine.score_samples, rows[:1])) for _ in range(2))
            total = (
                np.exp(machine.score_samples(list_rows(column_count))).sum() if column_count <= 16 else np.nan
            )
            print(
                f"noise {noise}, {column_count} + {hidden_count} units: score {machine.score(rows):.2f}",
                f"(true {true_score:.2f}), sum {total:.3f}, fit {fit_time:.2f} s,",
                f"one row {1e3 * first:.1f} ms and then {1e3 * second:.1f} ms",
            )


if __name__ == "__main__":
    main()
