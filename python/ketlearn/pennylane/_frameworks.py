"""Calling a program on the arrays of NumPy, Autograd, PyTorch or JAX, which can then differentiate it.

Each framework sees a real function of a matrix of rows and a vector of weights, whose derivatives the engine
computes.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml
from autograd import extend
from autograd import numpy as anp
from autograd.tracer import getval
from numpy.typing import NDArray
from pennylane.exceptions import DeviceError

from ketlearn._core import Program, Pullback
from ketlearn._tracing import to_constant
from ketlearn.states import States

_RealArray = NDArray[np.float64]

_ARGUMENT = "a gate parameter outside the QNode's interface, or with shots and no gradient method,"


class RealProgram:
    """Adapts a program with complex input or output states to real arrays: two columns per amplitude."""

    def __init__(self, program: Program, inputs: int | None, returns_state: bool) -> None:
        self._program, self._inputs, self._returns_state = program, inputs, returns_state

    def __call__(self, rows: _RealArray, weights: Any, seed: int | None = None) -> Any:
        """Return the values."""
        return self._convert_values(self._program(self._convert_rows(rows), weights, seed=seed))

    def vjp(self, rows: _RealArray, weights: Any, seed: int | None = None) -> tuple[Any, "_RealPullback"]:
        """Return the values and their pullback."""
        values, pullback = self._program.vjp(self._convert_rows(rows), weights, seed=seed)
        return self._convert_values(values), _RealPullback(self, pullback, values.shape)

    def _convert_rows(self, rows: _RealArray) -> Any:
        return rows if self._inputs is None else States(*self._split_rows(rows))

    def _split_rows(self, rows: _RealArray | None) -> Any:
        if self._inputs is None or rows is None:
            return rows
        return _to_complex(rows[:, self._inputs :]), rows[:, : self._inputs]

    def _join_rows(self, rows: Any) -> Any:
        return rows if self._inputs is None or rows is None else np.hstack([rows[1], _to_real(rows[0])])

    def _convert_values(self, values: NDArray[Any]) -> Any:
        return _to_real(values) if self._returns_state else values


class _RealPullback:
    def __init__(self, program: RealProgram, pullback: Pullback, shape: tuple[int, ...]) -> None:
        self._program, self._pullback, self._shape = program, pullback, shape

    def _convert_cotangent(self, cotangent: _RealArray) -> Any:
        return _to_complex(cotangent).reshape(self._shape) if self._program._returns_state else cotangent

    def __call__(self, cotangent: _RealArray) -> tuple[Any, Any]:
        rows, weights = self._pullback(self._convert_cotangent(cotangent))
        return self._program._join_rows(rows), weights

    def jvp(self, rows: _RealArray | None, weights: Any) -> Any:
        return self._program._convert_values(self._pullback.jvp(self._program._split_rows(rows), weights))

    def vjp(self, cotangent: _RealArray, rows: _RealArray | None, weights: Any) -> tuple[Any, Any, Any]:
        tangent, rows, weights = self._pullback.vjp(
            self._convert_cotangent(cotangent), self._program._split_rows(rows), weights
        )
        return self._program._convert_values(tangent), self._program._join_rows(rows), weights


def _to_complex(pairs: _RealArray) -> Any:
    return np.ascontiguousarray(pairs, float).view(complex)


def _to_real(numbers: NDArray[Any]) -> Any:
    return np.ascontiguousarray(numbers).reshape(len(numbers), -1).view(numbers.real.dtype)


class NumPy:
    """The NumPy framework, without tracing. The other frameworks override these methods."""

    def join_rows(self, values: Sequence[Any], count: int) -> Any:
        """Concatenate the columns of real arrays that each have ``count`` rows."""
        columns = [self.to_real(value).reshape(count, -1) for value in values]
        return self.concatenate(columns, 1) if columns else self.to_real(np.zeros((count, 0)))

    def join_weights(self, values: Sequence[Any]) -> Any:
        """Flatten and concatenate real arrays."""
        return self.concatenate(
            [self.to_real(value).reshape(-1) for value in values] or [self.to_real(np.zeros(0))], 0
        )

    def to_real(self, value: Any) -> Any:
        """Return the real part of a number or an array, as this framework's float64 array."""
        return to_constant(_ARGUMENT, value).real.astype(float, copy=False)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        """Concatenate ``arrays`` along ``axis``."""
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis)

    def call(self, program: Any, rows: Any, weights: Any, width: int) -> Any:
        """Return ``width`` values for each row."""
        return program(rows, weights)


class Autograd(NumPy):
    """The Autograd framework, which ``pennylane.numpy`` wraps."""

    def to_real(self, value: Any) -> Any:
        """Return the real part."""
        if not isinstance(value, extend.Box):
            return super().to_real(value)
        return anp.real(value) if np.iscomplexobj(getval(value)) else value

    def join_weights(self, values: Sequence[Any]) -> Any:
        """Flatten and concatenate ``values``, in one traced operation if they are all scalars."""
        if values and not any(getattr(value, "shape", ()) for value in values):
            return anp.array([self.to_real(value) for value in values])
        return super().join_weights(values)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        """Concatenate ``arrays`` along ``axis``."""
        return arrays[0] if len(arrays) == 1 else anp.concatenate(arrays, axis)

    def call(self, program: Any, rows: Any, weights: Any, width: int) -> Any:
        """Return the values, traced if the arguments are."""
        if isinstance(rows, extend.Box) or isinstance(weights, extend.Box):
            return _compute_values(_Call(program, rows.shape), anp.concatenate([anp.ravel(rows), weights]))
        return qml.numpy.tensor(program(rows, weights))


class _Call:
    """One call under Autograd, whose argument is the rows and the weights as one vector."""

    pullback: Any

    def __init__(self, program: Any, shape: tuple[int, int]) -> None:
        self.program, self.shape = program, shape

    def split(self, vector: _RealArray) -> tuple[_RealArray, _RealArray]:
        rows, weights = np.split(np.asarray(vector), [self.shape[0] * self.shape[1]])
        return rows.reshape(self.shape), weights

    def join(self, rows: _RealArray | None, weights: _RealArray) -> _RealArray:
        return np.concatenate([np.ravel(np.zeros(self.shape) if rows is None else rows), weights])


@extend.primitive  # type: ignore[untyped-decorator]
def _compute_values(call: _Call, vector: _RealArray) -> Any:
    values, call.pullback = call.program.vjp(*call.split(vector))
    return values


@extend.primitive  # type: ignore[untyped-decorator]
def _compute_vjp(call: _Call, cotangent: _RealArray, _vector: _RealArray) -> _RealArray:
    return call.join(*call.pullback(np.asarray(cotangent)))


# These two have no rules, so a third derivative is an error.
@extend.primitive  # type: ignore[untyped-decorator]
def _compute_jvp(call: _Call, tangent: _RealArray, _vector: _RealArray) -> Any:
    return call.pullback.jvp(*call.split(tangent))


@extend.primitive  # type: ignore[untyped-decorator]
def _compute_hvp(call: _Call, tangent: _RealArray, cotangent: _RealArray, _vector: _RealArray) -> _RealArray:
    return call.join(*call.pullback.vjp(np.asarray(cotangent), *call.split(tangent))[1:])


extend.defvjp(
    _compute_values, lambda _, call, x: lambda cotangent: _compute_vjp(call, cotangent, x), argnums=[1]
)
extend.defvjp(
    _compute_vjp,
    lambda _, call, cotangent, x: lambda tangent: _compute_jvp(call, tangent, x),
    lambda _, call, cotangent, x: lambda tangent: _compute_hvp(call, tangent, cotangent, x),
    argnums=[1, 2],
)


@functools.cache
def get_framework(interface: str) -> NumPy:
    """Return the framework for a PennyLane ``interface`` name."""
    if interface == "torch":
        from ketlearn.pennylane._torch import Torch

        return Torch()
    if interface in ("jax", "jax-jit"):
        from ketlearn.pennylane._jax import Jax

        return Jax()
    if interface not in ("autograd", "numpy", "auto"):
        raise DeviceError(f"interface must be numpy, autograd, torch or jax; got {interface!r}")
    return Autograd() if interface == "autograd" else NumPy()
