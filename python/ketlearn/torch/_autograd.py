"""Programs as differentiable functions of tensors, in reverse and forward mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from numpy.typing import NDArray
from torch import Tensor

from ketlearn._core import Program, Pullback
from ketlearn._tracing import is_traced, to_constant
from ketlearn.errors import InvalidArgumentError
from ketlearn.states import States
from ketlearn.torch._resident import run_on_gpu


@dataclass(frozen=True)
class Function:
    """A program, and the names of its weight groups."""

    program: Program
    groups: tuple[str, ...]

    def __call__(self, seed: int | None, *tensors: Tensor | None) -> Tensor:
        """Return the values for the rows, which may be None, and for each weight group."""
        if is_traced(tensors):
            values: Tensor = _Values.apply(self, seed, *tensors)
            return values
        if run := run_on_gpu(self.program, *tensors):
            return _convert_values(run[1], tensors)
        return _convert_values(self.program(*self.convert_arguments(tensors), seed=seed), tensors)

    def convert_arguments(self, tensors: Sequence[Any]) -> tuple[Any, Any]:
        """Return the rows and the weights in the form that a program takes."""
        rows, weights = self.convert_tangents(tensors)
        return States(rows) if rows is not None and rows.dtype.kind == "c" else rows, weights

    def convert_tangents(self, tensors: Sequence[Any]) -> tuple[Any, Any]:
        """Return tangents of the rows and of the weights in the form that a pullback takes."""
        rows, *weights = (None if tensor is None else _to_array(tensor) for tensor in tensors)
        return rows, dict(zip(self.groups, weights, strict=True)) if weights else None

    def convert_gradients(self, gradients: Sequence[Any], tensors: Sequence[Any]) -> tuple[Any, ...]:
        """Return a pullback's gradients as one tensor for each of ``tensors``."""
        rows, weights = gradients
        arrays = (rows, *(weights[name] for name in self.groups))
        return tuple(_convert_like(array, tensor) for array, tensor in zip(arrays, tensors, strict=True))


def _to_array(tensor: Tensor) -> NDArray[Any]:
    return to_constant("a tensor that is passed to the engine", tensor)


def _convert_like(array: NDArray[Any] | Tensor | None, template: Tensor | None) -> Any:
    if array is None or template is None:
        return None
    return torch.as_tensor(array).to(template.device, template.dtype)


def _convert_values(array: NDArray[Any] | Tensor, tensors: Sequence[Any]) -> Tensor:
    """Cast the values to the precision and device of the rows, or else of the weights."""
    values = array if isinstance(array, Tensor) else torch.from_numpy(array)
    for template in tensors:
        if template is not None and (template.is_floating_point() or template.is_complex()):
            real = template.dtype.to_real()
            dtype = torch.promote_types(real, torch.complex64) if values.is_complex() else real
            return values.to(template.device, dtype)
    return values


def _get_pullback(ctx: Any) -> Pullback:
    """Return the host pullback of a `_Values` call. After a GPU run it is computed on first use."""
    if ctx.pullback is None:
        with torch.no_grad():
            tensors = [None if tensor is None else tensor.detach() for tensor in ctx.saved_tensors]
        ctx.pullback = ctx.function.program.vjp(*ctx.function.convert_arguments(tensors))[1]
    pullback: Pullback = ctx.pullback
    return pullback


class _Values(torch.autograd.Function):
    """The values of a program, as a function of its rows and weights."""

    @staticmethod
    def forward(ctx: Any, function: Function, seed: int | None, *tensors: Tensor | None) -> Tensor:
        ctx.function, ctx.pullback = function, None
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)
        ctx.gpu_run, values = run_on_gpu(function.program, *tensors) or (None, None)
        if values is None:
            array, ctx.pullback = function.program.vjp(*function.convert_arguments(tensors), seed=seed)
            return _convert_values(array, tensors)
        return _convert_values(values, tensors)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
        function, tensors = ctx.function, ctx.saved_tensors
        if is_traced((cotangent, *tensors)):
            gradients = _Gradients.apply(function, _get_pullback(ctx), cotangent, *tensors)
        elif ctx.gpu_run:
            gradients = tuple(map(_convert_like, ctx.gpu_run.backward(cotangent), tensors))
        else:
            gradients = function.convert_gradients(ctx.pullback(_to_array(cotangent)), tensors)
        if ctx.needs_input_grad[2] and gradients[0] is None:
            raise InvalidArgumentError(
                "the inputs require a gradient, so the program must give one: compile it with "
                "input_gradients=True, and for states with gradient='adjoint'"
            )
        return None, None, *gradients

    @staticmethod
    def jvp(ctx: Any, _function: None, _seed: None, *tangents: Tensor | None) -> Tensor:
        tangent: Tensor = _Tangent.apply(ctx.function, _get_pullback(ctx), *ctx.saved_tensors, *tangents)
        return tangent


class _Gradients(torch.autograd.Function):
    """The gradients, as a function of the cotangent, the rows and the weights."""

    @staticmethod
    def forward(
        ctx: Any, function: Function, pullback: Pullback, cotangent: Tensor, *tensors: Tensor | None
    ) -> tuple[Any, ...]:
        ctx.function, ctx.pullback = function, pullback
        ctx.save_for_backward(cotangent, *tensors)
        ctx.save_for_forward(cotangent, *tensors)
        return function.convert_gradients(pullback(_to_array(cotangent)), tensors)

    @staticmethod
    def backward(ctx: Any, *direction: Tensor | None) -> tuple[Any, ...]:
        return None, None, *_SecondOrder.apply(ctx.function, ctx.pullback, *ctx.saved_tensors, *direction)

    @staticmethod
    def jvp(ctx: Any, _function: None, _pullback: None, tangent: Tensor, *direction: Any) -> tuple[Any, ...]:
        call = ctx.function, ctx.pullback
        linear = _Gradients.apply(*call, tangent, *ctx.saved_tensors[1:])
        _, *products = _SecondOrder.apply(*call, *ctx.saved_tensors, *direction)
        return tuple(None if a is None else a + b for a, b in zip(linear, products, strict=True))


class _Tangent(torch.autograd.Function):
    """The Jacobian-vector product, as a function of the rows and the weights and then of their tangents."""

    @staticmethod
    def forward(ctx: Any, function: Function, pullback: Pullback, *arguments: Tensor | None) -> Tensor:
        ctx.call, count = (function, pullback), len(arguments) // 2
        ctx.save_for_backward(*arguments)
        return _convert_values(pullback.jvp(*function.convert_tangents(arguments[count:])), arguments[:count])

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
        tensors = ctx.saved_tensors[: len(ctx.saved_tensors) // 2]
        _, *products = _SecondOrder.apply(*ctx.call, cotangent, *ctx.saved_tensors)
        return None, None, *products, *_Gradients.apply(*ctx.call, cotangent, *tensors)


class _SecondOrder(torch.autograd.Function):
    """The Jacobian-vector and Hessian-vector products, from a cotangent, the arguments and their tangents."""

    @staticmethod
    def forward(
        _ctx: Any, function: Function, pullback: Pullback, cotangent: Tensor, *arguments: Tensor | None
    ) -> tuple[Any, ...]:
        count = len(arguments) // 2
        tangent, *products = pullback.vjp(_to_array(cotangent), *function.convert_tangents(arguments[count:]))
        return _convert_like(tangent, cotangent), *function.convert_gradients(products, arguments[:count])

    @staticmethod
    def backward(_ctx: Any, *_cotangents: Any) -> NoReturn:
        raise NotImplementedError("a program has first and second derivatives, and no third")

    jvp = backward  # type: ignore[assignment]
