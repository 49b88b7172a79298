"""Quantum machine learning on a fast, batched circuit simulator.

Qubit 0 is the leftmost, most significant bit, and ``RY(t) = exp(-i t Y / 2)``.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ketlearn._core import Channel, PauliSum, Program, Pullback, __version__
from ketlearn.errors import (
    DataError,
    DeviceError,
    DroppedColumnWarning,
    InvalidArgumentError,
    KetlearnError,
    ModelFileError,
    NotFiniteError,
    QasmError,
    QubitError,
    ShapeError,
    TooLargeError,
    TracedValueError,
)

if TYPE_CHECKING:
    from ketlearn._compare import Comparison, compare
    from ketlearn._load import load
    from ketlearn._settings import SPSA
    from ketlearn.circuit import Circuit, Instruction, Resources
    from ketlearn.expression import (
        Expression,
        arccos,
        arcsin,
        arctan,
        cos,
        exp,
        log,
        sign,
        sin,
        sqrt,
        tan,
        tanh,
    )
    from ketlearn.noise import NoiseModel
    from ketlearn.readout import Hermitian, I, Probabilities, State, X, Y, Z
    from ketlearn.states import States

__all__ = [
    "SPSA",
    "Channel",
    "Circuit",
    "Comparison",
    "DataError",
    "DeviceError",
    "DroppedColumnWarning",
    "Expression",
    "Hermitian",
    "I",
    "Instruction",
    "InvalidArgumentError",
    "KetlearnError",
    "ModelFileError",
    "NoiseModel",
    "NotFiniteError",
    "PauliSum",
    "Probabilities",
    "Program",
    "Pullback",
    "QasmError",
    "QubitError",
    "Resources",
    "ShapeError",
    "State",
    "States",
    "TooLargeError",
    "TracedValueError",
    "X",
    "Y",
    "Z",
    "__version__",
    "arccos",
    "arcsin",
    "arctan",
    "compare",
    "cos",
    "exp",
    "load",
    "log",
    "sign",
    "sin",
    "sqrt",
    "tan",
    "tanh",
]

if not TYPE_CHECKING:
    # These names and all submodules are imported lazily: importing NumPy takes 0.2 s and scikit-learn 1 s,
    # and the command line needs neither.
    _LAZY_EXPORTS = {
        "_compare": "Comparison compare",
        "_load": "load",
        "_settings": "SPSA",
        "circuit": "Circuit Instruction Resources",
        "expression": "Expression arccos arcsin arctan cos exp log sign sin sqrt tan tanh",
        "noise": "NoiseModel",
        "readout": "Hermitian I Probabilities State X Y Z",
        "states": "States",
    }

    def __dir__():
        return sorted({*globals(), *__all__})

    def __getattr__(name):
        for module_name, names in _LAZY_EXPORTS.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(f"{__name__}.{module_name}"), name))
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
