"""Circuits as PyTorch modules. This module needs ``pip install ketlearn[torch]``."""

from ketlearn._extras import require_extra

with require_extra("torch"):
    from ketlearn.torch._convolution import QuantumConv2d
    from ketlearn.torch._layer import DressedCircuit, QuantumLayer

__all__ = ["DressedCircuit", "QuantumConv2d", "QuantumLayer"]
