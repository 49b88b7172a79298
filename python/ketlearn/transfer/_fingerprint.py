"""Content hashes of modules and tensors, for the feature cache."""

import hashlib
import io
import pickle
from collections.abc import Hashable
from types import FunctionType
from typing import Any

import torch


class _HashingPickler(pickle.Pickler):
    """Pickles tensors as hashes of their values, and classes and functions by identity."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.code: dict[Any, int] = {}

    def persistent_id(self, item: Any) -> str | int | None:
        if isinstance(item, type | FunctionType):
            return self.code.setdefault(item, len(self.code))
        if not isinstance(item, torch.Tensor):
            return None
        values = item.detach().cpu().flatten().contiguous().view(torch.uint8).numpy()
        return f"{item.dtype}{item.shape}{hashlib.sha256(values.data).hexdigest()}"


def compute_fingerprint(item: Any) -> Hashable:
    """Return a key that depends on the code and every attribute, or a unique key if pickling fails."""
    pickler = _HashingPickler(file := io.BytesIO())
    try:
        pickler.dump(item)
    # An unpicklable object may raise any exception.
    except Exception:
        return object()
    return hashlib.sha256(file.getvalue()).digest(), *pickler.code
