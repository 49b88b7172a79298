"""Plots of fitted models. They require matplotlib: ``pip install 'ketlearn[plot]'``.

Each function draws on the axes ``ax``, or on a new figure, and returns the axes. Names and labels are
rendered literally, not as mathtext.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments
from ketlearn._extras import require_extra
from ketlearn.errors import InvalidArgumentError, ShapeError

with require_extra("plot"):
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import ListedColormap
    from matplotlib.ticker import MaxNLocator

__all__ = ["clusters", "decision_boundary", "gram", "patterns", "training_curve"]

#: The maximum number of legend entries or tick labels. More would obscure the plot.
_MAX_LABELS = 20


def training_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot a fitted model's training loss at each step, and its validation loss with early stopping."""
    losses = _get_fitted_attribute(model, "loss_history_")
    ax = _resolve_axes(ax)
    ax.plot(np.arange(1, len(losses) + 1), losses, label="training")
    if len(validation_losses := getattr(model, "validation_history_", ())):
        # The validation loss is measured after each epoch, and after the last step.
        steps = np.minimum(
            np.arange(1, len(validation_losses) + 1) * math.ceil(len(losses) / len(validation_losses)),
            len(losses),
        )
        ax.plot(steps, validation_losses, label="held out")
        ax.legend()
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="step", ylabel="loss")
    return ax


def decision_boundary(
    model: Any,
    X: Any,
    y: ArrayLike | None = None,
    *,
    columns: Sequence[int | str] = (0, 1),
    resolution: int = 100,
    ax: Axes | None = None,
) -> Axes:
    """Plot a fitted classifier's decision regions over two columns, and the rows of ``X``.

    ``columns`` contains their indices, or their names in a DataFrame. Every other column is fixed at its
    median or, if it is not numeric, at its mode. The rows are colored by ``y``, or else by their predicted
    class. The grid has ``resolution`` points along each axis.
    """
    classes = _get_fitted_attribute(model, "classes_")
    grid_size = _arguments.check_count("resolution", resolution, minimum=2)
    positions, names, points = _select_columns(X, columns)
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, 0.05 * (high - low), 0.5)
    mesh = np.meshgrid(*np.linspace(low - margin, high + margin, grid_size).T)
    grid_columns = {position: values.ravel() for position, values in zip(positions, mesh, strict=True)}
    regions = _encode_labels(classes, model.predict(_make_grid_rows(X, grid_columns, grid_size**2))).reshape(
        grid_size, grid_size
    )
    ax, colors = _resolve_axes(ax), _get_colors(len(classes))
    ax.pcolormesh(*mesh, regions, cmap=ListedColormap(colors), vmin=-0.5, vmax=len(classes) - 0.5, alpha=0.25)
    _scatter_by_group(
        ax, points, _encode_labels(classes, model.predict(X) if y is None else y), classes, names
    )
    return ax


def clusters(model: Any, X: Any, *, columns: Sequence[int | str] = (0, 1), ax: Axes | None = None) -> Axes:
    """Plot two columns of ``X``, colored by a fitted clustering's prediction, and mark its centers."""
    centers = _get_fitted_attribute(model, "cluster_centers_")
    positions, names, points = _select_columns(X, columns)
    ax = _resolve_axes(ax)
    _scatter_by_group(ax, points, model.predict(X), range(len(centers)), names)
    ax.scatter(
        centers[:, positions[0]],
        centers[:, positions[1]],
        marker="X",
        s=120,
        color="black",
        edgecolors="white",
    )
    return ax


def gram(matrix: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Show a kernel matrix. The rows and columns of a square one are grouped by their ``labels``."""
    entries = np.asarray(matrix, dtype=float)
    if entries.ndim != 2 or not entries.size:
        raise ShapeError(f"a kernel matrix must have rows and columns; got shape {entries.shape}")
    if labels is not None:
        if entries.shape != np.shape(labels) * 2:
            raise ShapeError(
                f"labels must be one for each row and column of {entries.shape}; got {np.shape(labels)}"
            )
        order = np.argsort(np.asarray(labels), kind="stable")
        entries = entries[np.ix_(order, order)]
    ax = _resolve_axes(ax)
    ax.figure.colorbar(ax.imshow(entries, vmin=min(0, entries.min())), ax=ax, label="kernel")
    if labels is not None:
        names, counts = np.unique(np.asarray(labels), return_counts=True)
        for axis in (ax.xaxis, ax.yaxis) if len(names) <= _MAX_LABELS else ():
            axis.set_ticks(
                np.cumsum(counts) - (counts + 1) / 2, [str(name) for name in names], parse_math=False
            )
    return ax


def patterns(rows: dict[str, Any], *, shape: tuple[int, int] | None = None, ax: Axes | None = None) -> Axes:
    """Show bit patterns as tiles, with one row of tiles for each entry of ``rows``.

    An entry is an array with a pattern in each row, or the result of a memory's ``recall``. Unknown bits
    are red, as is the entire tile of an unrecognized probe. ``shape`` is the shape of a tile, and defaults to
    the most nearly square factorization of the pattern length.
    """
    lines = [_to_bits(name, entry) for name, entry in rows.items()]
    lengths = {line.shape[1] for line in lines}
    if len(lengths) != 1 or 0 in lengths:
        raise ShapeError(f"the patterns must all have one length; got lengths {sorted(lengths)}")
    (length,) = lengths
    height = max(divisor for divisor in range(1, math.isqrt(length) + 1) if length % divisor == 0)
    height, width = shape or (height, length // height)
    if height * width != length or height < 1:
        raise ShapeError(f"shape must hold the {length} bits of a pattern; got {shape}")
    ax, colors = _resolve_axes(ax), plt.get_cmap("Greys").with_extremes(bad="tab:red")
    min_value = -1 if any((line < 0).any() for line in lines) else 0
    for index, line in enumerate(lines):
        for column, pattern in enumerate(line):
            left, top = column * (width + 1), index * (height + 1)
            extent = (left, left + width, top + height, top)
            ax.imshow(pattern.reshape(height, width), cmap=colors, vmin=min_value, vmax=1, extent=extent)
    ax.set(
        xlim=(-1, max(map(len, lines)) * (width + 1)),
        ylim=(len(lines) * (height + 1), -1),
        facecolor="#cfe0f0",
    )
    ax.set_xticks([])
    ax.set_yticks(
        np.arange(len(lines)) * (height + 1) + height / 2, [str(name) for name in rows], parse_math=False
    )
    return ax


def _to_bits(name: str, entry: Any) -> NDArray[np.float64]:
    bits = np.atleast_2d(np.asarray(getattr(entry, "patterns", entry), dtype=float))
    if bits.ndim != 2:
        raise ShapeError(f"{name!r} must have a pattern in each row; got shape {bits.shape}")
    return np.where(np.reshape(getattr(entry, "recalled", True), (-1, 1)), bits, np.nan)


def _resolve_axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _get_fitted_attribute(model: Any, attribute: str) -> Any:
    if not hasattr(model, attribute):
        raise InvalidArgumentError(f"the model must be fitted, and have {attribute}; got {model!r}")
    return getattr(model, attribute)


def _select_columns(X: Any, columns: Sequence[int | str]) -> tuple[list[int], list[str], NDArray[np.float64]]:
    """Return the indices, names and values of two numeric columns."""
    if np.ndim(X) != 2:
        raise ShapeError(f"X must have rows and columns; got shape {np.shape(X)}")
    width, names = np.shape(X)[1], list(getattr(X, "columns", ()))
    positions = [names.index(c) if isinstance(c, str) and c in names else c for c in columns]
    valid_indices = [int(position) for position in positions if position in range(width)]
    if len(set(valid_indices)) != 2 or len(positions) != 2:
        raise InvalidArgumentError(f"columns must be two of {names or list(range(width))}; got {columns!r}")
    values = X.iloc[:, valid_indices] if names else np.asarray(X)[:, valid_indices]
    return (
        valid_indices,
        [str(names[k]) if names else f"column {k}" for k in valid_indices],
        np.asarray(values, dtype=float),
    )


def _make_grid_rows(X: Any, grid_columns: dict[int, NDArray[np.float64]], count: int) -> Any:
    """Return ``count`` rows like those of ``X``, in which only ``grid_columns`` vary."""
    if not hasattr(X, "columns"):
        rows = np.tile(np.nanmedian(np.asarray(X, dtype=float), axis=0), (count, 1))
        rows[:, list(grid_columns)] = np.transpose(list(grid_columns.values()))
        return rows
    columns = {}
    for position, (name, series) in enumerate(X.items()):
        fill_value = (
            series.median() if series.dtype.kind in "iuf" else series.value_counts(dropna=False).index[0]
        )
        columns[name] = grid_columns.get(position, fill_value)
    return type(X)(columns)


def _encode_labels(classes: Iterable[Any], labels: Any) -> NDArray[np.intp]:
    codes = {label: code for code, label in enumerate(classes)}
    try:
        return np.array([codes[label] for label in np.asarray(labels)])
    except KeyError as error:
        raise InvalidArgumentError(f"each label must be one of the model's classes; got {error}") from None


def _get_colors(count: int) -> list[Any]:
    palette = plt.get_cmap("tab10" if count <= 10 else "turbo")
    return [palette(index if count <= 10 else index / (count - 1)) for index in range(count)]


def _scatter_by_group(
    ax: Axes, points: NDArray[Any], codes: NDArray[Any], groups: Sequence[Any], names: list[str]
) -> None:
    if len(codes) != len(points):
        raise ShapeError(f"y must have a label for each of the {len(points)} rows; got {len(codes)}")
    x, y = points.T
    handles = [
        ax.scatter(x[codes == code], y[codes == code], s=18, color=color, edgecolors="white", linewidths=0.4)
        for code, color in enumerate(_get_colors(len(groups)))
    ]
    if len(groups) <= _MAX_LABELS:
        # The labels are set afterward, since a legend omits labels that start with an underscore.
        for text, group in zip(ax.legend(handles, ["?"] * len(groups)).get_texts(), groups, strict=True):
            text.set(text=str(group), parse_math=False)
    ax.set_xlabel(names[0], parse_math=False)
    ax.set_ylabel(names[1], parse_math=False)
