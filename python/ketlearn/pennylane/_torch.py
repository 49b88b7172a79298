"""Programs on PyTorch's tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from ketlearn.pennylane._frameworks import NumPy
from ketlearn.torch._autograd import Function


class Torch(NumPy):
    """The PyTorch framework."""

    def to_real(self, value: Any) -> Any:
        """Return the real part, in double precision."""
        if not isinstance(value, torch.Tensor):
            return torch.tensor(super().to_real(value))
        return (value.real if value.is_complex() else value).double()

    def join_weights(self, values: Sequence[Any]) -> Any:
        """Flatten and concatenate ``values``, in one traced operation if they are all scalars."""
        if values and not any(getattr(value, "shape", ()) for value in values):
            return torch.stack(_move_to_common_device([self.to_real(value) for value in values]))
        return super().join_weights(values)

    def concatenate(self, arrays: Sequence[Any], axis: int) -> Any:
        """Concatenate ``arrays`` along ``axis``."""
        return arrays[0] if len(arrays) == 1 else torch.cat(_move_to_common_device(arrays), axis)

    def call(self, program: Any, rows: Any, weights: Any, width: int) -> Any:
        """Return the values, traced if the arguments are."""
        return Function(program, ("weights",))(None, *_move_to_common_device([rows, weights]))


def _move_to_common_device(tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    """Return the tensors on one device. Constants start on the CPU."""
    device = next((tensor.device for tensor in tensors if not tensor.is_cpu), None)
    return list(tensors) if device is None else [tensor.to(device) for tensor in tensors]
