"""Hopfield recall in NumPy: float32 sweeps over unconverged probes, with fields from pattern overlaps."""

from typing import Any

import numpy as np

from benchmarks.registry import Step


def make_recall_step(spins: np.ndarray, probes: np.ndarray, update: str) -> Step:
    """Return a step that recalls all probes and returns their final states."""
    patterns = spins.astype(np.float32)
    # A self-coupling of 0.5 is retained; it only breaks ties.
    columns, self_coupling = np.ascontiguousarray(patterns.T), np.float32(len(patterns) - 0.5)

    def sweep_synchronous(x: np.ndarray) -> np.ndarray:
        fields: np.ndarray = x @ columns @ patterns
        fields -= self_coupling * x
        return np.clip(2 * fields, -1, 1, out=fields)

    def sweep_ordered(x: np.ndarray) -> np.ndarray:
        units, overlaps = x.T.copy(), x @ columns
        for unit, column in zip(units, columns, strict=True):
            flips = np.flatnonzero(overlaps @ column * unit < self_coupling)
            unit[flips] *= -1
            overlaps[flips] += np.outer(2 * unit[flips], column)
        return units.T

    couplings = (columns @ patterns - len(patterns) * np.eye(len(columns))).astype(np.int16)
    # Row 2j is the change in the fields when unit j flips to -1, and row 2j + 1 when it flips to +1.
    changes = np.stack([-2 * couplings, 2 * couplings], axis=1).reshape(-1, len(columns))

    def sweep_steepest(x: np.ndarray) -> np.ndarray:
        fields = (x @ columns @ patterns - len(patterns) * x).astype(np.int16)
        x, unflipped, rows = x.copy(), x.astype(np.int16), np.arange(len(x))
        while len(rows):
            alignment = fields * unflipped
            units, row_indices = alignment.argmin(1), np.arange(len(rows))
            has_flip = alignment[row_indices, units] < 0
            if not has_flip.all():
                fields, unflipped, rows, units = (
                    fields[has_flip],
                    unflipped[has_flip],
                    rows[has_flip],
                    units[has_flip],
                )
            x[rows, units] *= -1
            unflipped[row_indices[: len(rows)], units] = 0
            fields += changes[2 * units + (x[rows, units] > 0)]
        return x

    sweep = {"steepest": sweep_steepest, "ordered": sweep_ordered, "synchronous": sweep_synchronous}[update]

    def run_step() -> Any:
        states, active = np.empty_like(probes), np.arange(len(probes))
        x = previous = probes
        while len(active):
            updated = sweep(x)
            converged = (updated == x).all(1)
            cycles = ~converged & (updated == previous).all(1)
            states[active[converged]], states[active[cycles]] = updated[converged], np.nan
            unfinished = ~(converged | cycles)
            x, previous, active = (
                (updated, x, active)
                if unfinished.all()
                else (updated[unfinished], x[unfinished], active[unfinished])
            )
        return np.nan_to_num(states[::7, ::5])

    return run_step
