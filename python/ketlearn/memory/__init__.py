"""Associative memories, classical and quantum. Each has ``fit(patterns)`` and ``recall(probes)``."""

from ketlearn.memory._base import Recall
from ketlearn.memory._circuits import AdiabaticMemory, CompletionMemory, HammingMemory
from ketlearn.memory._compare import Comparison, compare
from ketlearn.memory._networks import FuzzyMemory, Hopfield, KakMemory, PerusMemory, TransverseHopfield
from ketlearn.memory._open import OpenHopfield, WalkMemory

__all__ = [
    "AdiabaticMemory",
    "Comparison",
    "CompletionMemory",
    "FuzzyMemory",
    "HammingMemory",
    "Hopfield",
    "KakMemory",
    "OpenHopfield",
    "PerusMemory",
    "Recall",
    "TransverseHopfield",
    "WalkMemory",
    "compare",
]
