"""Quantum kernels, and the support vector classifier and ridge regressor on them."""

from ketlearn.kernel._kernels import FidelityKernel, ProjectedKernel
from ketlearn.kernel._ridge import QuantumKernelRidge
from ketlearn.kernel._svc import QuantumSVC

__all__ = ["FidelityKernel", "ProjectedKernel", "QuantumKernelRidge", "QuantumSVC"]
