"""Validation and conversion of arguments. ``arg_name`` is the argument's name in error messages."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn._tracing import require_constant, to_constant
from ketlearn.errors import InvalidArgumentError, QubitError, TracedValueError
from ketlearn.expression import has_symbols

Qubit: TypeAlias = SupportsIndex
Qubits: TypeAlias = Qubit | Iterable[Qubit]
Bits: TypeAlias = SupportsIndex | Iterable[SupportsIndex]
Condition: TypeAlias = Bits | Mapping[int, int] | None

# The native module enforces the actual limits. This one only prevents integer overflow.
_MAX_INTEGER = 2**31 - 1


def to_real_array(arg_name: str, value: ArrayLike) -> NDArray[np.float64]:
    """Return an aligned, row-major float64 array."""
    return _to_array(arg_name, value, np.float64, "real numbers")


def to_complex_array(arg_name: str, value: ArrayLike) -> NDArray[np.complex128]:
    """Return an aligned, row-major complex128 array."""
    return _to_array(arg_name, value, np.complex128, "numbers")


def _to_array(arg_name: str, value: ArrayLike, dtype: type[np.generic], allowed: str) -> NDArray[Any]:
    try:
        array = to_constant(arg_name, value)
        # Object arrays come from lists of fractions, and from tables whose columns differ in type.
        array = array.astype(dtype, casting="unsafe" if array.dtype == object else "same_kind", copy=False)
    except TracedValueError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidArgumentError(f"{arg_name} must be an array of {allowed}: {error}") from error
    if isinstance(value, np.ma.MaskedArray):
        array = np.where(value.mask, np.nan, array)
    return np.require(array, requirements=["C_CONTIGUOUS", "ALIGNED"])


def check_number(value: object) -> None:
    """Reject a number that is traced or symbolic. The native module calls this."""
    name = "a coefficient or a channel's parameter"
    require_constant(name, value)
    if has_symbols(value):
        raise TypeError(
            f"{name} must be a number; got the expression {value}. Circuit.superoperator takes a "
            "channel that depends on inputs and weights"
        )


def check_integer(arg_name: str, value: SupportsIndex) -> int:
    """Return a Python integer."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{arg_name} must be an integer; got {value!r}") from None


def check_count(arg_name: str, value: SupportsIndex, minimum: int = 0) -> int:
    """Validate an integer from ``minimum`` to ``2**31 - 1``."""
    number = check_integer(arg_name, value)
    if number < minimum:
        raise InvalidArgumentError(f"{arg_name} must be at least {minimum}; got {number}")
    if number > _MAX_INTEGER:
        raise InvalidArgumentError(f"{arg_name} must be less than 2**31; got {number}")
    return number


def check_qubit(arg_name: str, value: SupportsIndex) -> int:
    """Validate a qubit index."""
    number = check_integer(f"a qubit of {arg_name}", value)
    if not 0 <= number <= _MAX_INTEGER:
        raise QubitError(f"{arg_name} acts on qubit {number}, but qubits are numbered from 0 to n_qubits - 1")
    return number


def to_qubit_list(arg_name: str, qubits: Qubits) -> list[int]:
    """Convert one qubit or an iterable of qubits to a list of indices."""
    return [check_qubit(arg_name, item) for item in (qubits if isinstance(qubits, Iterable) else [qubits])]


def to_bit_list(bits: Bits) -> list[int]:
    """Convert one classical bit or an iterable of bits to a list of indices."""
    return [check_count("a classical bit", item) for item in (bits if isinstance(bits, Iterable) else [bits])]


def to_condition_pairs(condition: Condition) -> list[tuple[int, bool]]:
    """Convert a condition to (bit, required value) pairs. The default value is 1."""
    if condition is None:
        return []
    # bool is a subclass of int, so True and False would be interpreted as the bit indices 1 and 0.
    if isinstance(condition, bool):
        raise TypeError(
            f"a condition must be a classical bit, several, or a dict of their values; got {condition}"
        )
    if not isinstance(condition, Mapping):
        return [(bit, True) for bit in to_bit_list(condition)]
    if any(value not in (0, 1) for value in condition.values()):
        raise InvalidArgumentError(f"the values in a condition must be 0 or 1; got {condition!r}")
    return list(zip(to_bit_list(condition), map(bool, condition.values()), strict=True))


def check_control_values(control_count: int, values: Iterable[int] | None) -> list[bool]:
    """Validate the control values, which default to 1."""
    bits = [1] * control_count if values is None else list(values)
    if len(bits) != control_count or any(bit not in (0, 1) for bit in bits):
        raise InvalidArgumentError(
            f"the control values must be a 0 or a 1 for each of {control_count} controls; got {values!r}"
        )
    return [bool(bit) for bit in bits]
