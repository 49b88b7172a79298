"""Associative memories: a fitted memory recalls probes with 10% of their bits flipped."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import hopfield
from benchmarks.circuits import make_rng
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep import _hopfield
from benchmarks.sweep._estimators import make_prediction
from benchmarks.sweep.evolution import make_qutip_trajectories
from ketlearn import memory

LARGE, SMALL = "{} probes, 43 patterns of 709 bits", "{} probes, 2 patterns of 9 bits"
CLASSICAL, NEAREST = (
    make_baseline_rule("Hopfield's network"),
    make_baseline_rule("the nearest pattern, by one product"),
)


def _draw_patterns_and_probes(count: int, bit_count: int, probe_count: int) -> tuple[Any, Any]:
    """Return random patterns of spins, and the probes."""
    patterns = 1 - 2 * make_rng().integers(2, size=(count, bit_count), dtype=np.int8)
    flips = make_rng(1).permuted(
        np.tile(np.arange(bit_count) < max(bit_count // 10, 1), (probe_count, 1)), axis=1
    )
    return patterns, (patterns[np.arange(probe_count) % count] * (1 - 2 * flips)).astype(np.float32)


def _compare_with_hopfield(model: Any, patterns: Any, probes: Any) -> Implementations:
    def prepare_ketlearn() -> Step:
        fitted = model.set_params(random_state=1).fit(patterns)
        return lambda: np.nan_to_num(fitted.recall(probes).states[::7, ::5])

    return {
        KETLEARN: Implementation(prepare_ketlearn),
        "NumPy": Implementation(
            partial(_hopfield.make_recall_step, patterns, probes, getattr(model, "update", "synchronous"))
        ),
    }


def _compare_with_nearest(model: Any, patterns: Any, probes: Any) -> Implementations:
    columns, filled_probes = patterns.T.astype(np.float32), np.nan_to_num(probes)
    ketlearn_implementation = make_prediction(
        model.set_params(random_state=1), patterns, None, probes, "recall"
    )
    return {KETLEARN: ketlearn_implementation, "NumPy": lambda: (filled_probes @ columns).argmax(1)}


@register_job("memory.Hopfield", LARGE, 131, make_peer_rule(target=5))
def benchmark_hopfield_steepest(probe_count: int) -> Implementations:
    """Update the unit with the most negative field alignment first."""
    return _compare_with_hopfield(memory.Hopfield(), *_draw_patterns_and_probes(43, 709, probe_count))


@register_job("", LARGE, 131, make_peer_rule(target=5))
def benchmark_hopfield_ordered(probe_count: int) -> Implementations:
    """Update the units in order."""
    return _compare_with_hopfield(
        memory.Hopfield(update="ordered"), *_draw_patterns_and_probes(43, 709, probe_count)
    )


@register_job("", LARGE, 131, make_peer_rule(target=5))
def benchmark_hopfield_synchronous(probe_count: int) -> Implementations:
    """Update all units at once."""
    return _compare_with_hopfield(
        memory.Hopfield(update="synchronous"), *_draw_patterns_and_probes(43, 709, probe_count)
    )


@register_job("", "{} patterns of 709 bits", 43, make_peer_rule())
def benchmark_hopfield_fit(count: int) -> Implementations:
    """Store patterns, and return the Hebbian weights."""
    patterns = _draw_patterns_and_probes(count, 709, 1)[0]

    def compute_hebbian_weights() -> Any:
        spins = patterns.astype(np.float32)
        weights = (spins.T @ spins).astype(float)
        np.fill_diagonal(weights, 0)
        return np.divide(weights, 709, out=weights)

    return {KETLEARN: lambda: memory.Hopfield().fit(patterns).weights_, "NumPy": compute_hebbian_weights}


@register_job("memory.FuzzyMemory", "{} probes, 7 patterns of 101 bits", 31, CLASSICAL)
def benchmark_fuzzy_memory(probe_count: int) -> Implementations:
    """Recall by 15 random roundings of the weights."""
    return _compare_with_hopfield(memory.FuzzyMemory(), *_draw_patterns_and_probes(7, 101, probe_count))


@register_job("memory.TransverseHopfield", "{} probes, 7 patterns of 101 bits", 31, CLASSICAL)
def benchmark_transverse_hopfield(probe_count: int) -> Implementations:
    """Iterate the mean-field equations to convergence."""
    return _compare_with_hopfield(
        memory.TransverseHopfield(), *_draw_patterns_and_probes(7, 101, probe_count)
    )


@register_job("memory.AdiabaticMemory", SMALL, 7, CLASSICAL, smoke_size=1)
def benchmark_adiabatic_memory(probe_count: int) -> Implementations:
    """Evolve a state adiabatically for each probe."""
    return _compare_with_hopfield(memory.AdiabaticMemory(), *_draw_patterns_and_probes(2, 9, probe_count))


@register_job("memory.WalkMemory", SMALL, 3, CLASSICAL, smoke_size=1)
def benchmark_walk_memory(probe_count: int) -> Implementations:
    """Recall by 15 trajectories of a stochastic walk."""
    return _compare_with_hopfield(memory.WalkMemory(), *_draw_patterns_and_probes(2, 9, probe_count))


@register_job("memory.OpenHopfield", "{} trajectories, 9 units", 17, make_peer_rule(0.2))
def benchmark_open_hopfield(count: int) -> Implementations:
    """Fit, and compute the mean overlap over trajectories from one probe."""
    patterns, probes = _draw_patterns_and_probes(2, 9, 1)
    model = memory.OpenHopfield(beta=hopfield.BETA, omega=hopfield.OMEGA, random_state=1)
    hamiltonian, jumps, signs = hopfield.build_network(9, patterns)
    start, overlap = int((probes[0] @ signs).argmax()), sparse.diags_array(patterns[0] @ signs / 9)
    return {
        KETLEARN: lambda: 1 + model.fit(patterns).overlaps(probes[0], [2.0], count=count).z[0, 0],
        **make_qutip_trajectories(hamiltonian, jumps, start, overlap, 2.0, count),
    }


@register_job("memory.HammingMemory", "{} patterns of 709 bits, 61 probes", 3001, NEAREST)
def benchmark_hamming_memory(count: int) -> Implementations:
    """Recall by Hamming distance."""
    return _compare_with_nearest(memory.HammingMemory(), *_draw_patterns_and_probes(count, 709, 61))


@register_job("memory.CompletionMemory", "{} patterns of 101 bits, 61 probes", 1009, NEAREST)
def benchmark_completion_memory(count: int) -> Implementations:
    """Complete probes with a third of their bits unknown."""
    patterns = _draw_patterns_and_probes(count, 101, 1)[0]
    probes = np.where(np.arange(101) % 3, patterns[np.arange(61) % count], np.float32("nan"))
    return _compare_with_nearest(memory.CompletionMemory(), patterns, probes)


@register_job("memory.KakMemory", LARGE, 131, NEAREST)
def benchmark_kak_memory(probe_count: int) -> Implementations:
    """Measure a sum of projectors."""
    return _compare_with_nearest(memory.KakMemory(), *_draw_patterns_and_probes(43, 709, probe_count))


@register_job("memory.PerusMemory", LARGE, 131, NEAREST)
def benchmark_perus_memory(probe_count: int) -> Implementations:
    """Collapse each probe onto a pattern."""
    return _compare_with_nearest(memory.PerusMemory(), *_draw_patterns_and_probes(43, 709, probe_count))


@register_job(
    "memory.compare",
    "{} trials, 2 patterns of 7 bits",
    3,
    make_baseline_rule("only Hopfield's network"),
    smoke_size=1,
)
def benchmark_compare_memories(trial_count: int) -> Implementations:
    """Compare all ten memories."""
    compare = partial(memory.compare, _draw_patterns_and_probes(2, 7, 1)[0], trials=trial_count, seed=1)
    return {KETLEARN: compare, "memory.compare": lambda: compare([memory.Hopfield()])}
