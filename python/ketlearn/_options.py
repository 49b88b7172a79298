"""Validation of the options that the algorithms share."""

import math
import secrets
from numbers import Real
from typing import Literal, SupportsIndex, TypeAlias

from ketlearn import _arguments
from ketlearn.errors import InvalidArgumentError

Method: TypeAlias = Literal["emulate", "circuit"]


def check_method(value: Method) -> str:
    """Validate ``check_method``."""
    return check_choice("method", value, "emulate", "circuit")


def resolve_seed(value: SupportsIndex | None) -> int:
    """Validate a seed, or draw a new one for None."""
    return secrets.randbits(64) if value is None else check_range("the seed", value, 0, 2**64 - 1)


def check_threads(value: SupportsIndex | None) -> int | None:
    """Validate the maximum number of threads."""
    return None if value is None else _arguments.check_count("the number of threads", value, minimum=1)


def check_choice(arg_name: str, value: object, *options: str) -> str:
    """Validate that ``value`` is one of ``options``."""
    if isinstance(value, str) and value in options:
        return value
    raise InvalidArgumentError(f"{arg_name} must be one of {', '.join(map(repr, options))}; got {value!r}")


def check_range(arg_name: str, value: SupportsIndex, minimum: int = 0, maximum: int = 2**53) -> int:
    """Validate an integer from ``minimum`` to ``maximum``, which may exceed 32 bits."""
    number = _arguments.check_integer(arg_name, value)
    if not minimum <= number <= maximum:
        raise InvalidArgumentError(f"{arg_name} must be from {minimum} to {maximum}; got {number}")
    return number


def check_finite(arg_name: str, value: float) -> float:
    """Validate a finite number."""
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise InvalidArgumentError(f"{arg_name} must be a finite number; got {value!r}")
    return float(value)


def check_positive(arg_name: str, value: float) -> float:
    """Validate a positive, finite number."""
    if not (isinstance(value, Real) and 0 < value < math.inf):
        raise InvalidArgumentError(f"{arg_name} must be a positive, finite number; got {value!r}")
    return float(value)
