"""A kernel matrix, with each block as a joblib task."""

from typing import Any

import numpy as np
from joblib import Parallel, delayed
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core
from ketlearn._devices import survives_pickling
from ketlearn.errors import ShapeError

_Matrix = NDArray[np.float64]


def compute_matrix(
    kernel_args: tuple[Any, ...], X: ArrayLike, Y: ArrayLike | None, block_size: int, n_jobs: int | None
) -> _Matrix:
    """Compute the matrix of the native kernel whose constructor arguments are ``kernel_args``."""
    kernel, rows = _core.learn.Kernel(*kernel_args), _arguments.to_real_array("X", X)
    columns = rows if Y is None else _arguments.to_real_array("Y", Y)
    if rows.ndim != 2 or columns.shape[1:] != rows.shape[1:]:
        raise ShapeError(
            f"X and Y must be matrices of one width; got shapes {rows.shape} and {columns.shape}"
        )
    if not (np.isfinite(rows).all() and np.isfinite(columns).all()):
        # An unblocked call reports the absolute row index in its error, where a block's would be relative.
        return kernel.compute_matrix(rows, columns)
    _, (_, device) = kernel_args
    if not survives_pickling(device):
        # Worker processes would not receive the sampler, which splits the matrix into jobs itself.
        return kernel.compute_matrix(rows, columns)
    is_symmetric = np.array_equal(rows, columns)
    result = np.empty((len(rows), len(columns)))
    slices = [
        (slice(row_start, row_start + block_size), slice(column_start, column_start + block_size))
        for row_start in range(0, len(rows), block_size)
        for column_start in range(row_start if is_symmetric else 0, len(columns), block_size)
    ]
    # A tuple embeds the rows in their task, so Dask can retry it after any worker fails.
    tasks = (
        delayed(_compute_block)((kernel_args, rows[i], None if is_symmetric and i == j else columns[j]))
        for i, j in slices
    )
    # A generator holds fewer blocks in memory, but not every back end can return one.
    backend, _ = get_active_backend()
    return_as = "generator" if backend.supports_return_generator else "list"
    for block, (i, j) in zip(Parallel(n_jobs, return_as=return_as)(tasks), slices, strict=True):
        result[i, j] = block
        if is_symmetric:
            result[j, i] = block.T
    return kernel.project_gram_matrix(result) if is_symmetric else result


def _compute_block(task: tuple[tuple[Any, ...], _Matrix, _Matrix | None]) -> _Matrix:
    kernel_args, rows, columns = task
    return _core.learn.Kernel(*kernel_args).compute_block(rows, columns)
