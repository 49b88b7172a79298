"""Classification by the nearest training rows or the nearest class mean."""

from ketlearn.neighbors._classifier import QuantumKNeighborsClassifier

__all__ = ["QuantumKNeighborsClassifier"]
