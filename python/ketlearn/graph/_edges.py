"""Conversion of the supported graph formats to node indices and edges."""

import sys
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from ketlearn import _arguments, _core
from ketlearn._data import frames
from ketlearn._data.columns import Column, from_narwhals, from_series
from ketlearn.errors import DataError, InvalidArgumentError, ShapeError


def to_graph(
    graph: Any, weight: str | None, directed: bool | None
) -> tuple[list[Hashable], _core.learn.Graph]:
    """Return the labels of the nodes, and the native graph."""
    networkx, pandas, sparse = (sys.modules.get(name) for name in ("networkx", "pandas", "scipy.sparse"))
    if networkx and isinstance(graph, networkx.Graph):
        edges = graph.edges() if weight is None else graph.edges(data=weight, default=1)
        labels, endpoints, weights = _read_edges(edges, weight, graph.nodes)
        directed = graph.is_directed() and directed is not False
    elif networkx and isinstance(graph, networkx.classes.reportviews.OutEdgeView):
        # Iterating over a multigraph's view would give each edge's key instead of its weight.
        labels, endpoints, weights = _read_edges(graph.data(), weight)
    elif (sparse and sparse.issparse(graph)) or _is_adjacency(graph):
        labels, endpoints, weights = _read_adjacency(graph)
    elif pandas and isinstance(graph, pandas.DataFrame):
        labels, endpoints, weights = _read_pandas_frame(graph, weight)
    elif (frame := frames.wrap_frame(graph)) is not None:
        labels, endpoints, weights = _read_narwhals_frame(frame, weight)
    elif isinstance(graph, Iterable) and not isinstance(graph, str | dict):
        labels, endpoints, weights = _read_edges(
            graph.tolist() if isinstance(graph, np.ndarray) else graph, weight
        )
    else:
        raise InvalidArgumentError(
            "the graph must be a NetworkX graph, an adjacency matrix, or edges in a list or a DataFrame; "
            f"got a {type(graph).__name__}"
        )
    weight_array = _arguments.to_real_array("the weights of the edges", weights)
    weight_array = weight_array if weight is not None else (weight_array != 0).astype(float)
    sources, targets = (np.asarray(nodes, np.uintp) for nodes in endpoints)

    def describe_edge(edge: int) -> str:
        return f"the edge from {labels[sources[edge]]!r} to {labels[targets[edge]]!r}"

    return labels, _core.learn.Graph(
        len(labels), (sources, targets), weight_array, directed is not False, describe_edge
    )


def _is_adjacency(graph: Any) -> bool:
    if not (isinstance(graph, np.ndarray) and graph.ndim == 2 and graph.dtype.kind in "biuf"):
        return False
    if graph.shape in [(2, 2), (3, 3)]:
        raise ShapeError(
            f"an array of shape {graph.shape} could be an adjacency matrix or a list of edges; "
            "pass scipy.sparse.csr_array(graph) or graph.tolist()"
        )
    return graph.shape[1] not in (2, 3)


def _read_adjacency(matrix: Any) -> tuple[list[Hashable], Any, Any]:
    from scipy.sparse import coo_array

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ShapeError(f"an adjacency matrix must be square; got shape {matrix.shape}")
    entries = coo_array(matrix)
    return list(range(matrix.shape[0])), (entries.row, entries.col), entries.data


def _read_pandas_frame(frame: Any, weight: str | None) -> tuple[list[Hashable], Any, Any]:
    """Read a DataFrame: an adjacency matrix if its rows have its columns' labels, and otherwise edges."""
    columns = list(frame.columns)
    if frame.index.equals(frame.columns):
        if columns in ([0, 1], [0, 1, 2]):
            raise ShapeError(
                f"a DataFrame of shape {frame.shape} without names could be an adjacency matrix or a list of "
                'edges; pass scipy.sparse.csr_array(graph), or name its columns "source" and "target"'
            )
        return columns, *_read_adjacency(_arguments.to_real_array("an adjacency matrix", frame))[1:]
    edges = frame.iloc[:, _select_columns(columns, weight, lambda index: from_series(frame.iloc[:, index]))]
    if (is_missing := edges.isna().any(axis=1)).any():
        raise DataError(f"an edge must have no missing value; row {is_missing.idxmax()!r} has one")
    return _read_edges(edges.itertuples(index=False, name=None), weight)


def _read_narwhals_frame(frame: Any, weight: str | None) -> tuple[list[Hashable], Any, Any]:
    indices = _select_columns(frame.columns, weight, lambda index: from_narwhals(frame[:, index]))
    edges = list(zip(*(frame[:, index].to_list() for index in indices), strict=True))
    if rows := [row for row, edge in enumerate(edges) if None in edge]:
        raise DataError(f"an edge must have no missing value; row {rows[0]} has one")
    return _read_edges(edges, weight)


def _select_columns(names: list[Any], weight: str | None, get_column: Callable[[int], Column]) -> list[int]:
    """Return the indices of the source, the target and any weight, as for a file of edges."""
    return _core.learn.Graph.select_columns(
        [str(name) for name in names],
        None if weight is None else str(weight),
        lambda index: _core.Table([get_column(index)], None),
    )


def _read_edges(
    edges: Iterable[Any], weight: str | None, nodes: Iterable[Hashable] = ()
) -> tuple[list[Hashable], Any, Any]:
    indices = {node: index for index, node in enumerate(nodes)}
    sources, targets, weights = [], [], []
    for edge in edges:
        match edge.tolist() if isinstance(edge, np.ndarray) else edge:
            case [source, target, *rest] if len(rest) < 2 and source == source and target == target:
                sources.append(indices.setdefault(source, len(indices)))
                targets.append(indices.setdefault(target, len(indices)))
                value = rest[0] if rest else 1
                weights.append(value.get(weight, 1) if isinstance(value, dict) else value)
            case _:
                raise DataError(
                    f"edge {len(weights)} must be a source, a target and optionally a weight; got {edge!r}"
                )
    return list(indices), (sources, targets), weights
