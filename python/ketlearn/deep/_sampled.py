"""The convolution layer of Kerenidis, Landman and Prakash."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn.errors import InvalidArgumentError, ShapeError

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, kw_only=True)
class SampledConv:
    """A convolution whose products are estimated, capped, sampled and pooled (Kerenidis et al. 2020).

    Images have the shape (images, channels, height, width), and kernels (filters, channels, height, width).

    Parameters
    ----------
    precision : float
        The error of a product is at most ``2 * precision`` times the norms of its patch and its kernel.
    gradient_error : float
        The error of a gradient entry is at most ``gradient_error`` times the gradient's norm.
    cap : float or None
        The maximum output of the ReLU.
    sampling_ratio : float or None
        The number of positions sampled with replacement from each image, as a fraction of all positions.
        The others become 0. None retains every value.
    noise : {"amplitude-estimation", "gaussian"}
        "gaussian" is the authors' simplified model, in which the two bounds are standard deviations.
    weighting : {"auto", "square", "value"}
        The sampling weight of a position. "auto" is its square, or its value with "gaussian" noise.
    pool_size : int
        The size of a pooling window. 1 disables pooling.
    pooling : {"max", "average"}
        The reduction over a window.
    stride, padding : int or pair of int
        The step between patches, and the zero padding on each side of an image.
    method : {"emulate", "circuit"}
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Examples
    --------
    >>> import numpy as np
    >>> from ketlearn.deep import SampledConv
    >>> SampledConv(sampling_ratio=None)(np.ones((1, 1, 3, 3)), np.ones((1, 1, 2, 2))).round(1)
    array([[[[4., 4.],
             [4., 4.]]]])
    """

    precision: float = 0.01
    gradient_error: float = 0.01
    cap: float | None = 10.0
    sampling_ratio: float | None = 0.5
    noise: Literal["amplitude-estimation", "gaussian"] = "amplitude-estimation"
    weighting: Literal["auto", "square", "value"] = "auto"
    pool_size: int = 1
    pooling: Literal["max", "average"] = "max"
    stride: int | tuple[int, int] = 1
    padding: int | tuple[int, int] = 0
    method: _options.Method = "emulate"

    def __post_init__(self) -> None:
        self._make_native()

    def __call__(self, images: ArrayLike, kernels: ArrayLike, *, seed: int | None = None) -> Array:
        """Return the output, of shape (images, filters, height, width)."""
        return self.vjp(images, kernels, seed=seed)[0]

    def vjp(
        self, images: ArrayLike, kernels: ArrayLike, *, seed: int | None = None
    ) -> tuple[Array, Callable[[ArrayLike], list[Array]]]:
        """Return the output, and a pullback from its cotangent to the noisy image and kernel gradients."""
        native, resolved_seed = self._make_native(), _options.resolve_seed(seed)
        arrays = _to_4d_array("the images", images).copy(), _to_4d_array("the kernels", kernels).copy()
        pooled, sampled = native.forward(*arrays, resolved_seed)
        return pooled, lambda cotangent: native.backward(
            (*arrays, sampled), _to_4d_array("the cotangent", cotangent), resolved_seed
        )

    def _make_native(self) -> _core.learn.Convolution:
        def get_pair(name: str, minimum: int) -> list[int]:
            value = getattr(self, name)
            if isinstance(value, str) or np.shape(value) not in [(), (1,), (2,)]:
                raise InvalidArgumentError(f"{name} must be an integer or a pair of them; got {value!r}")
            return [_arguments.check_count(name, size, minimum) for size in np.broadcast_to(value, 2)]

        weighting, ratio = (
            _options.check_choice("weighting", self.weighting, "auto", "square", "value"),
            self.sampling_ratio,
        )
        settings = {
            "precision": _options.check_finite("precision", self.precision),
            "gradient_error": _options.check_finite("gradient_error", self.gradient_error),
            "cap": None if self.cap in (None, np.inf) else _options.check_positive("cap", self.cap or 0),
            "sampling_ratio": None if ratio is None else _options.check_positive("sampling_ratio", ratio),
            "noise": _options.check_choice("noise", self.noise, "amplitude-estimation", "gaussian"),
            "weighting": None if weighting == "auto" else weighting,
            "pool_size": _arguments.check_count("pool_size", self.pool_size, 1),
            "pooling": _options.check_choice("pooling", self.pooling, "max", "average"),
            "stride": get_pair("stride", 1),
            "padding": get_pair("padding", 0),
            "method": _options.check_method(self.method),
        }
        return _core.learn.Convolution(settings)


def _to_4d_array(arg_name: str, value: ArrayLike) -> Array:
    array = _arguments.to_real_array(arg_name, value)
    if array.ndim != 4:
        raise ShapeError(f"{arg_name} must have four axes; got shape {array.shape}")
    return array
