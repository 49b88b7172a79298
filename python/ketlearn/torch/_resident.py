"""Execution of a program on CUDA tensors without host copies, on PyTorch's current stream."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ketlearn._core import Program, ResidentCall


def get_gpu_index(tensor: Tensor) -> int | None:
    """Return the index of the GPU that holds a tensor."""
    return tensor.device.index if tensor.is_cuda else None


def get_stream(tensor: Tensor) -> int:
    """Return the handle of the stream on which PyTorch is queueing work for a tensor's GPU."""
    return int(torch.cuda.current_stream(tensor.device).cuda_stream)


def run_on_gpu(program: Program, rows: Tensor | None, *groups: Any) -> "tuple[Run, Tensor] | None":
    """Run the program on the GPU and return the run and its values, or None if that needs a host copy.

    For invalid arguments it returns None too, so that the call on the host raises the CPU's error.
    """
    tensors = [tensor for tensor in (rows, *groups) if tensor is not None]
    if (
        not tensors
        or get_gpu_index(tensors[0]) is None
        or (signature := ResidentCall.get_signature(program)) is None
    ):
        return None
    if any(get_gpu_index(tensor) != signature["gpu_index"] for tensor in tensors) or any(
        map(torch.is_complex, groups)
    ):
        return None
    # The kernels receive raw pointers, so the shapes must be validated here.
    columns = (0,) if rows is None else rows.shape[1:]
    width = signature["amplitudes" if rows is not None and rows.is_complex() else "inputs"]
    if columns != (width,) or [list(group.shape) for group in groups] != signature["groups"]:
        return None
    run = Run(program, signature, rows, groups)
    values = run.forward()
    return (run, values) if run.is_valid(values, signature["bits"]) else None


class Run:
    """One run of a program on a GPU, forward and then backward."""

    def __init__(
        self, program: Program, signature: dict[str, Any], rows: Tensor | None, groups: Sequence[Tensor]
    ) -> None:
        template, self._shapes = groups[0] if rows is None else rows, [group.shape for group in groups]
        complex_type = getattr(torch, program.dtype).to_complex()
        empty = template.new_empty((1, 0), dtype=torch.float64)
        self._rows = (
            empty
            if rows is None
            else _make_contiguous(rows, complex_type if rows.is_complex() else empty.dtype)
        )
        flat_weights = [_make_contiguous(group, torch.float64).view(-1) for group in groups]
        self._weights = (
            torch.cat(flat_weights)
            if len(flat_weights) > 1
            else flat_weights[0]
            if flat_weights
            else empty[0]
        )
        self._dtype = complex_type if signature["is_state"] else torch.float64
        self._shape = tuple(signature["values"]) if rows is None else (len(rows), *signature["values"])
        self._has_row_gradient = rows is not None and (rows.is_complex() or signature["input_gradients"])
        self._program = program

    def forward(self) -> Tensor:
        """Queue the run, and return its values."""
        values = self._rows.new_empty(self._shape, dtype=self._dtype)
        self._call = ResidentCall(self._program, self._get_batch(), values.data_ptr())
        return values

    def is_valid(self, values: Tensor, bit_columns: list[int]) -> bool:
        """Return whether the CPU would accept the arguments. This synchronizes the stream, once.

        An angle that is not finite, or encoded amplitudes that are all zero, make the values NaN.
        """
        is_valid = (self._rows.sum() + self._weights.sum() + values.sum()).isfinite()
        if self._rows.is_complex():
            is_valid &= ((torch.linalg.vector_norm(self._rows, dim=1) - 1).abs() < 1e-5).all()
        elif bit_columns:
            bits = self._rows[:, bit_columns]
            is_valid &= ((bits == 0) | (bits == 1)).all()
        return bool(is_valid)

    def backward(self, cotangent: Tensor) -> list[Tensor | None]:
        """Queue the backward pass, and return the gradients of the rows and of each weight group."""
        cotangent = _make_contiguous(cotangent, self._dtype)
        row_gradient, weight_gradient = torch.empty_like(self._rows), torch.zeros_like(self._weights)
        self._call.backward(
            self._get_batch(),
            cotangent.data_ptr(),
            (*_get_addresses(row_gradient), weight_gradient.data_ptr()),
        )
        parts = torch.split(weight_gradient, [shape.numel() for shape in self._shapes])
        group_gradients = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return [row_gradient if self._has_row_gradient else None, *group_gradients]

    def _get_batch(self) -> tuple[int, int, int, int, int]:
        return get_stream(self._rows), len(self._rows), *_get_addresses(self._rows), self._weights.data_ptr()


def _get_addresses(rows: Tensor) -> tuple[int, int]:
    """Return the pointers to the inputs and to the states. ``rows`` is one of them, and the other is null."""
    return (0, rows.data_ptr()) if rows.is_complex() else (rows.data_ptr(), 0)


def _make_contiguous(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    """Return a row-major tensor with any lazy conjugation or negation materialized."""
    return tensor.detach().to(dtype).resolve_conj().resolve_neg().contiguous()
