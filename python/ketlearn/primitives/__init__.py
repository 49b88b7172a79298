"""Quantum subroutines: search, estimation, overlap tests, QRAM and tomography.

Each takes ``method="circuit"``, which simulates its gates, or ``method="emulate"``, which samples the same
distribution in closed form. The same ``seed`` gives the same result; the default is a random seed.

Examples
--------
>>> from ketlearn import primitives
>>> result = primitives.grover_search(16, [11], seed=0)
>>> result.item, result.iterations, round(result.success_probability, 6)
(11, 3, 0.961319)
"""

from ketlearn.primitives._estimation import (
    AmplitudeEstimate,
    PhaseEstimate,
    estimate_amplitude,
    estimate_phase,
)
from ketlearn.primitives._overlap import (
    MeanDistance,
    Overlap,
    hadamard_test,
    mean_distance,
    norm_state_test,
    swap_test,
)
from ketlearn.primitives._qram import QRAM
from ketlearn.primitives._search import Minimum, Search, amplify, find_minimum, grover_search
from ketlearn.primitives._tomography import Tomography, tomography

__all__ = [
    "QRAM",
    "AmplitudeEstimate",
    "MeanDistance",
    "Minimum",
    "Overlap",
    "PhaseEstimate",
    "Search",
    "Tomography",
    "amplify",
    "estimate_amplitude",
    "estimate_phase",
    "find_minimum",
    "grover_search",
    "hadamard_test",
    "mean_distance",
    "norm_state_test",
    "swap_test",
    "tomography",
]
