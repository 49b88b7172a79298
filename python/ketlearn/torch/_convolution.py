"""The sampled convolution as a PyTorch module."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from ketlearn import _core
from ketlearn.deep._sampled import SampledConv
from ketlearn.errors import InvalidArgumentError

_CONV2D_KEYWORDS = {"stride", "padding", "dilation", "groups", "bias", "padding_mode", "device", "dtype"}


class QuantumConv2d(nn.Conv2d):
    """``Conv2d`` and a capped ReLU, with the errors of Kerenidis, Landman and Prakash (2020).

    It takes the arguments of ``Conv2d``, and as keywords those of `ketlearn.deep.SampledConv` from
    ``precision`` to ``pooling``. The bias is added classically. Noise is sampled with PyTorch's random
    generator, also in evaluation mode, as on a device.

    Parameters
    ----------
    in_channels, out_channels, kernel_size
        As in ``Conv2d``.

    Attributes
    ----------
    quantum : SampledConv
        The quantum parameters. ``layer.quantum = dataclasses.replace(layer.quantum, ...)`` changes them.

    Examples
    --------
    >>> import torch
    >>> from ketlearn.torch import QuantumConv2d
    >>> QuantumConv2d(1, 5, 7, sampling_ratio=0.3, pool_size=2)(torch.rand(8, 1, 28, 28)).shape
    torch.Size([8, 5, 11, 11])
    """

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: Any, *arguments: Any, **options: Any
    ) -> None:
        quantum_options = {name: options.pop(name) for name in options.keys() - _CONV2D_KEYWORDS}
        super().__init__(in_channels, out_channels, kernel_size, *arguments, **options)
        self.quantum = SampledConv(**quantum_options)
        if self.quantum.method != "emulate":
            raise InvalidArgumentError(
                f"QuantumConv2d is emulated; got method={self.quantum.method!r}, which SampledConv supports"
            )

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, images: Tensor) -> Tensor:
        """Return the sampled and pooled values of images of shape ([batch,] channels, height, width)."""
        if images.dim() == 3:
            output: Tensor = self.forward(images[None])[0]
            return output
        quantum, native = self.quantum, self.quantum._make_native()
        images, weight = (
            _NoisyGradient.apply(images, native, False),
            _NoisyGradient.apply(self.weight, native, True),
        )
        products = self._conv_forward(images, weight, None)
        bias = (
            weight.new_zeros(len(weight))
            if self.bias is None
            else _NoisyGradient.apply(self.bias, native, True)
        )
        with torch.no_grad():
            norms = self._compute_patch_norms(images), weight.flatten(1).norm(dim=1)
        values: Tensor = _Readout.apply(products, bias, norms, native, quantum.cap)
        if quantum.pool_size == 1:
            return values
        pool = nn.functional.max_pool2d if quantum.pooling == "max" else nn.functional.avg_pool2d
        return pool(values, quantum.pool_size)

    def resources(self, height: int, width: int) -> dict[str, int | None]:
        """Return the device cost of one image of ``height`` by ``width`` pixels."""
        image = self.weight.new_zeros(1, self.in_channels, height, width)
        outputs = self._conv_forward(image, self.weight.detach(), None).numel()
        return self.quantum._make_native().count_resources(self.weight[0].numel(), outputs)

    def _compute_patch_norms(self, images: Tensor) -> Tensor:
        squares = torch.unflatten(images.square(), 1, (self.groups, -1)).sum(2)
        sums: Tensor = self._conv_forward(squares, images.new_ones(self.groups, 1, *self.kernel_size), None)
        return sums.clamp_(0).sqrt_()


def _draw_seed() -> int:
    return int(torch.randint(2**62, ()))


def _to_array(tensor: Tensor, template: Tensor) -> Any:
    return (
        tensor.detach()
        .to("cpu", torch.float64 if template.dtype == torch.float64 else torch.float32)
        .contiguous()
        .numpy()
    )


class _Readout(torch.autograd.Function):
    """Maps exact products to sampled values. The gradient is zero unless ``0 < value < cap``."""

    @staticmethod
    def forward(
        ctx: Any,
        products: Tensor,
        bias: Tensor,
        norms: tuple[Tensor, Tensor],
        native: _core.learn.Convolution,
        cap: float | None,
    ) -> Tensor:
        exact, patches, *filters = (
            _to_array(x, products) for x in (products.flatten(2), norms[0].flatten(2), norms[1], bias)
        )
        sampled = native.apply_readout((exact, patches, filters), _draw_seed(), torch.get_num_threads())
        # Reshaping in torch would create a view, which the next layer could not modify in place.
        values = torch.from_numpy(sampled.reshape(products.shape)).to(products)
        ctx.save_for_backward(values > 0 if cap is None else (values > 0) & (values < cap))
        return values

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> Any:
        gradient = cotangent * ctx.saved_tensors[0]
        return gradient, gradient.sum((0, 2, 3)), None, None, None


class _NoisyGradient(torch.autograd.Function):
    """The identity, with estimation error added to its gradient."""

    @staticmethod
    def forward(
        ctx: Any, tensor: Tensor, native: _core.learn.Convolution, is_weight_gradient: bool
    ) -> Tensor:
        ctx.arguments = native, is_weight_gradient, _draw_seed()
        return tensor.view_as(tensor)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Any:
        native, is_weight_gradient, seed = ctx.arguments
        entries = _to_array(gradient, gradient).flatten()
        native.perturb_gradient(entries, is_weight_gradient, seed)
        return torch.from_numpy(entries).to(gradient).reshape(gradient.shape), None, None
