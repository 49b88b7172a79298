"""Linear algebra by phase estimation: linear systems, a support vector machine and principal components."""

from ketlearn.linalg._hhl import Solution, hhl
from ketlearn.linalg._pca import QuantumPCA, exponentiate
from ketlearn.linalg._svm import LeastSquaresQSVM

__all__ = ["LeastSquaresQSVM", "QuantumPCA", "Solution", "exponentiate", "hhl"]
