"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Add the pip command for ``extra`` to any `ModuleNotFoundError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        message = f"this part of ketlearn needs {error.name}; run: pip install 'ketlearn[{extra}]'"
        raise ModuleNotFoundError(message, name=error.name) from error
