"""Angles, as expressions of a row's inputs and the shared weights."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from numbers import Real
from typing import Any, SupportsFloat, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from ketlearn import _core
from ketlearn._tracing import require_constant
from ketlearn.errors import InvalidArgumentError

Angle: TypeAlias = "Expression | SupportsFloat"
Angles: TypeAlias = "NDArray[Any] | Sequence[Any]"

_NUMBER_TYPES = (Real, np.bool_)


def _make_operator(symbol: str, *, reflected: bool = False) -> Callable[[Expression, Angle], Expression]:
    def method(self: Expression, other: Angle) -> Any:
        if not isinstance(other, (Expression, *_NUMBER_TYPES)):
            return NotImplemented
        family = self._family or getattr(other, "_family", None)
        left, right = self._native, to_native(other, family)
        return Expression(
            right.apply_binary(symbol, left) if reflected else left.apply_binary(symbol, right), family
        )

    return method


def _make_method(name: str) -> Callable[[Expression], Expression]:
    def method(self: Expression) -> Expression:
        return Expression(self._native.apply_unary(name), self._family)

    method.__doc__ = f"Return ``{name}`` of this expression."
    return method


class Expression:
    """An angle that depends on inputs or weights.

    `Circuit.inputs` and `Circuit.weights` return NumPy arrays of these. Combine them with ``+ - * / **``,
    `abs`, and functions such as `ketlearn.sin`. NumPy's own ``@``, ``sum`` and ``np.sin`` work too.

    Examples
    --------
    >>> import ketlearn as kl
    >>> c = kl.Circuit(1)
    >>> x, w = c.inputs(2), c.weights(2)
    >>> kl.arctan(x @ w) / 2
    arctan(x[0] * w[0] + x[1] * w[1]) / 2
    """

    __slots__ = ("_family", "_native")

    def __init__(self, native: _core.Expr, family: UUID | None) -> None:
        self._native = native
        # A symbol is only an index, which would silently refer to another value in an unrelated circuit.
        self._family = family if native.constant is None else None

    __add__, __radd__ = _make_operator("+"), _make_operator("+", reflected=True)
    __sub__, __rsub__ = _make_operator("-"), _make_operator("-", reflected=True)
    __mul__, __rmul__ = _make_operator("*"), _make_operator("*", reflected=True)
    __truediv__, __rtruediv__ = _make_operator("/"), _make_operator("/", reflected=True)
    __pow__, __rpow__ = _make_operator("**"), _make_operator("**", reflected=True)
    __abs__ = _make_method("abs")

    # NumPy applies its functions to an object by calling the method of the same name.
    sin, cos, tan = _make_method("sin"), _make_method("cos"), _make_method("tan")
    arcsin, arccos, arctan = _make_method("arcsin"), _make_method("arccos"), _make_method("arctan")
    tanh, exp, log, sqrt = (
        _make_method("tanh"),
        _make_method("exp"),
        _make_method("log"),
        _make_method("sqrt"),
    )
    sign = _make_method("sign")

    def __neg__(self) -> Expression:
        return -1 * self

    def __pos__(self) -> Expression:
        return self

    def __float__(self) -> float:
        if (value := self._native.constant) is None:
            raise TypeError(f"{self} has no value until the circuit runs; use kl.sin, not math.sin")
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self._native, self._family)

    def __repr__(self) -> str:
        return repr(self._native)


def to_native(angle: object, family: UUID | None) -> _core.Expr:
    """Convert a number, or an expression whose symbols belong to ``family``, to a native expression."""
    if isinstance(angle, np.ndarray) and angle.ndim == 0:
        angle = np.nan if np.ma.is_masked(angle) else angle.item()
    if isinstance(angle, _NUMBER_TYPES):
        return _core.Expr(float(angle))
    if not isinstance(angle, Expression):
        require_constant("an angle", angle)
        raise TypeError(f"an angle must be a real number or an expression of symbols; got {angle!r}")
    if angle._family not in (None, family):
        raise InvalidArgumentError(
            f"an angle must use the symbols of one circuit, the one that it is added to; got {angle} "
            "from another. Circuit.compose joins circuits."
        )
    return angle._native


def has_symbols(value: object) -> bool:
    """Return whether a value, or any element of nested lists, tuples and arrays, depends on a symbol."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and any(map(has_symbols, value.flat))
    if isinstance(value, list | tuple):
        return any(map(has_symbols, value))
    return isinstance(value, Expression) and value._native.constant is None


def make_symbol_array(natives: Iterable[_core.Expr], family: UUID, shape: Sequence[int]) -> NDArray[Any]:
    """Return an object array of expressions."""
    return np.fromiter((Expression(native, family) for native in natives), object).reshape(shape)


def _make_function(name: str) -> Callable[[Any], Any]:
    def apply_to_scalar(value: Any) -> Any:
        return getattr(value, name)() if isinstance(value, Expression) else getattr(np, name)(value)

    def function(x: Any) -> Any:
        # Unlike NumPy's function, this accepts arrays that mix numbers and expressions.
        return (
            np.frompyfunc(apply_to_scalar, 1, 1)(x) if np.asarray(x).dtype == object else apply_to_scalar(x)
        )

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Return `numpy.{name}` of an expression, a number, or an array of either."
    return function


sin, cos, tan = _make_function("sin"), _make_function("cos"), _make_function("tan")
arcsin, arccos, arctan = _make_function("arcsin"), _make_function("arccos"), _make_function("arctan")
tanh, exp, log, sqrt = (
    _make_function("tanh"),
    _make_function("exp"),
    _make_function("log"),
    _make_function("sqrt"),
)
sign = _make_function("sign")
