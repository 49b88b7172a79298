"""Variational models: a trained circuit, and a linear head on the Z of its qubits."""

from ketlearn.variational._classifier import VariationalClassifier
from ketlearn.variational._regressor import VariationalRegressor

__all__ = ["VariationalClassifier", "VariationalRegressor"]
