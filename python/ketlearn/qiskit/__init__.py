"""Qiskit's circuits, and its samplers as devices."""

from ketlearn._extras import require_extra

with require_extra("qiskit"):
    from ketlearn.qiskit._export import to_qiskit
    from ketlearn.qiskit._import import from_qiskit
    from ketlearn.qiskit._sampler import SamplerDevice

__all__ = ["SamplerDevice", "from_qiskit", "to_qiskit"]
