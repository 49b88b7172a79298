"""The PennyLane device ``ketlearn.qubit``, and PennyLane's circuit functions as circuits."""

from ketlearn._extras import require_extra

with require_extra("pennylane"):
    from ketlearn.pennylane._convert import to_circuit, to_program
    from ketlearn.pennylane._device import KetlearnQubit

__all__ = ["KetlearnQubit", "to_circuit", "to_program"]
