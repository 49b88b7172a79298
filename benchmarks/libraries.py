"""Lazily imported libraries: each takes seconds to import, and no environment has all of them."""

from importlib import import_module
from typing import Any


class _LazyModule:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = value = getattr(import_module(self._module), name)
        return value


def import_lazily(module: str) -> Any:
    """Return a proxy that imports ``module`` on first attribute access."""
    return _LazyModule(module)


aer, cirq, qiskit, qulacs, qutip = map(import_lazily, ["qiskit_aer", "cirq", "qiskit", "qulacs", "qutip"])
jax, jnp, pd, qml, torch = map(import_lazily, ["jax", "jax.numpy", "pandas", "pennylane", "torch"])
