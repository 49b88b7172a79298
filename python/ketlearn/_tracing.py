"""The rule for traced values: each is differentiated or rejected, and never becomes a constant.

A value is traced while Autograd, PyTorch or JAX records the operations on it, to differentiate, vectorize or
compile them. Every conversion of a caller's value to a constant goes through this module. It imports no
framework, since one that has not been imported is tracing nothing.
"""

import sys
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ketlearn.errors import TracedValueError

FrameworkName: TypeAlias = Literal["autograd", "torch", "jax"]

_SCALAR_TYPES = frozenset({bool, int, float, complex, str, np.float64, np.complex128, type(None)})


def find_framework(value: object) -> FrameworkName | None:
    """Return the framework that is tracing a value, or any element of nested lists, tuples and arrays."""
    if type(value) in _SCALAR_TYPES:
        return None
    if isinstance(value, np.ndarray):
        return find_framework(value.ravel().tolist()) if value.dtype == object else None
    if isinstance(value, list | tuple):
        if _SCALAR_TYPES.issuperset(map(type, value)):
            return None
        return next(filter(None, map(find_framework, value)), None)
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return "torch" if _is_traced_tensor(torch, value) else None
    if (autograd := sys.modules.get("autograd")) and isinstance(value, autograd.extend.Box):
        return "autograd"
    if (jax := sys.modules.get("jax")) and isinstance(value, jax.core.Tracer):
        return "jax"
    return None


def _is_traced_tensor(torch: Any, tensor: Any) -> bool:
    """Return whether reverse mode, a ``torch.func`` transform or forward mode is tracing a tensor."""
    return bool(
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch._C._functorch.is_functorch_wrapped_tensor(tensor)
        or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None
    )


def is_traced(value: object) -> bool:
    """Return whether any framework is tracing a value or one of its elements."""
    return find_framework(value) is not None


def require_constant(name: str, value: object) -> None:
    """Raise `TracedValueError` if a value is traced. ``name`` is used in the error message."""
    if framework := find_framework(value):
        raise _make_error(f"{name} must be constant; got a value that is traced by {framework}", framework)


def to_constant(name: str, value: Any) -> NDArray[Any]:
    """Return a value as a NumPy array, or raise `TracedValueError` if it is traced."""
    require_constant(name, value)
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    return np.asarray(value)


def require_traced_result(name: str, arguments: object, result: object) -> None:
    """Raise `TracedValueError` if another library has computed a constant from traced arguments."""
    if not is_traced(result) and (framework := find_framework(arguments)):
        raise _make_error(
            f"{name} is not differentiable; got an argument that is traced by {framework}", framework
        )


def _make_error(problem: str, framework: FrameworkName) -> TracedValueError:
    stop_gradient = {
        "autograd": "autograd.tracer.getval(value)",
        "torch": "value.detach()",
        "jax": "a concrete array, outside jax.jit and jax.vmap",
    }[framework]
    return TracedValueError(
        f"{problem}, whose derivative would be lost. If it needs none, pass {stop_gradient}. Derivatives "
        "pass through ketlearn.torch.QuantumLayer and the PennyLane device ketlearn.qubit."
    )
