"""Conversion of arrays and data frames to native columns. This module does not import scikit-learn."""

import sys
import warnings
from datetime import timedelta
from itertools import takewhile
from traceback import walk_stack
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ketlearn._data import frames
from ketlearn.errors import DroppedColumnWarning, ShapeError

#: A numeric column, or a string column and whether it is known to be categorical.
Column = NDArray[np.float64] | tuple[list[str], bool]


def to_columns(arg_name: str, data: Any, ndim: int) -> tuple[list[Column], list[str]]:
    """Convert a table (``ndim=2``) or a vector (``ndim=1``) to a list of columns and their names."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and ndim == 2 and isinstance(data, pandas.DataFrame):
        return [from_series(series) for _, series in data.items()], [str(name) for name in data.columns]
    if pandas is not None and ndim == 1 and isinstance(data, pandas.Series):
        return [from_series(data)], [data.name if isinstance(data.name, str) else arg_name]
    if ndim == 2 and (frame := frames.wrap_frame(data)) is not None:
        return [from_narwhals(series) for series in frame.iter_columns()], frame.columns
    if ndim == 1 and (series := frames.wrap_series(data)) is not None:
        return [from_narwhals(series)], [series.name or arg_name]
    array = fill_masked(data, np.asarray(data))
    if array.ndim != ndim and array.shape[1:] != (1,):
        raise ShapeError(f"{arg_name} must be a dense array with {ndim} axes; got shape {array.shape}")
    if ndim == 1:
        return [from_array(array.ravel())], [arg_name]
    return [from_array(column) for column in array.T], [str(index) for index in range(array.shape[1])]


def from_narwhals(series: Any) -> Column:
    """Convert one column of any data frame that Narwhals wraps."""
    values, is_categorical = frames.convert_series(series)
    return (_to_strings(values), True) if is_categorical else from_array(values)


def fill_masked(data: Any, array: NDArray[Any]) -> NDArray[Any]:
    """Return ``array``, the conversion of ``data``, with NaN wherever ``data`` is masked."""
    if not isinstance(data, np.ma.MaskedArray):
        return array
    return np.where(data.mask, np.nan, array if array.dtype.kind in "biuf" else array.astype(object))


def from_series(series: Any) -> Column:
    """Convert one column of a DataFrame."""
    if series.dtype.kind in "biuf":
        numbers: NDArray[np.float64] = series.to_numpy(dtype=np.float64, na_value=np.nan)
        return numbers
    if series.dtype.kind == "m":
        return from_array(series.to_numpy())
    if series.dtype.name == "category":
        return _to_strings(series.astype(object)), True
    return from_array(series.to_numpy(dtype=object))


def from_array(column: NDArray[Any]) -> Column:
    """Convert one column of an array."""
    if column.dtype.kind in "biuf":
        return column.astype(np.float64, copy=False)
    if column.dtype.kind == "m":
        return [_format_duration(seconds) for seconds in column / np.timedelta64(1, "s")], False
    return _to_strings(column.astype(str) if column.dtype.kind in "SM" else column), False


def _to_strings(cells: Any) -> list[str]:
    """Convert each cell to a string. The native module parses numbers, NaN and ``pandas.NA`` from it."""
    strings = []
    for cell in cells:
        if isinstance(cell, dict | list | set | tuple | complex | np.ndarray):
            raise TypeError(f"each cell of the X argument must be a string or a real number; got {cell!r}")
        if isinstance(cell, timedelta):
            strings.append(_format_duration(cell.total_seconds()))
        else:
            strings.append("" if cell is None else str(cell))
    return strings


def _format_duration(seconds: float) -> str:
    """Format a duration in ISO 8601, or NaN as an empty string."""
    return "" if np.isnan(seconds) else f"{'-' * int(seconds < 0)}PT{abs(seconds):.9f}S"


def warn_about_dropped_columns(messages: list[str]) -> None:
    """Issue a `DroppedColumnWarning` for each message, at the first caller outside this package."""
    packages = (
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_stack(sys._getframe())
    )
    depth = sum(1 for _ in takewhile("ketlearn".__eq__, packages))
    for message in messages:
        warnings.warn(f"ketlearn {message}", DroppedColumnWarning, stacklevel=depth + 1)
