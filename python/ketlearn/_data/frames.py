"""Data frames and series of libraries other than pandas, such as Polars and PyArrow."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from ketlearn.errors import InvalidArgumentError


def is_frame(data: Any) -> bool:
    """Return whether ``data`` is a data frame of any library, including pandas."""
    # Narwhals rejects the duplicate column names that pandas allows.
    return nw.dependencies.is_pandas_dataframe(data) or wrap_frame(data) is not None


def wrap_frame(data: Any) -> nw.DataFrame[Any] | None:
    """Wrap ``data`` in Narwhals, or return None if it is not a data frame."""
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise InvalidArgumentError(f"a data frame must be in memory; got a lazy {type(data).__name__}")
    return frame if isinstance(frame, nw.DataFrame) else None


def wrap_series(data: Any) -> nw.Series[Any] | None:
    """Like `wrap_frame`, for a series."""
    series = nw.from_native(data, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def convert_series(series: nw.Series[Any]) -> tuple[NDArray[Any], bool]:
    """Return the values of a series, and whether its type is categorical."""
    if series.dtype.is_numeric() or series.dtype == nw.Boolean:
        return series.cast(nw.Float64).to_numpy(), False
    values = np.fromiter(series.to_list(), dtype=object, count=len(series))
    return values, series.dtype in (nw.Categorical, nw.Enum)
