"""Conversion of the execution options to native types."""

import copy
from dataclasses import dataclass
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ketlearn import _arguments, _core, _options
from ketlearn._devices import Device
from ketlearn.errors import InvalidArgumentError
from ketlearn.noise import NoiseModel

# The largest count that float64 represents exactly.
_MAX_SHOTS = 2**53


@dataclass(frozen=True)
class SPSA:
    """Gradient estimation by simultaneous perturbation of all angles. Pass it as ``gradient=``.

    Parameters
    ----------
    step : float
        The perturbation of each angle, in radians. The estimate's bias is proportional to its square.
    directions : int
        The number of random perturbations that are averaged for each row. Each takes two runs.
    """

    step: float = 0.1
    directions: int = 1


Gradient: TypeAlias = Literal["auto", "adjoint", "parameter-shift", "spsa"] | SPSA


def to_native(
    *,
    dtype: DTypeLike,
    threads: SupportsIndex | None,
    device: Device,
    shots: SupportsIndex | None,
    noise: NoiseModel | None,
    gradient: Gradient = "auto",
    input_gradients: bool = True,
    trajectories: SupportsIndex | None = None,
) -> dict[str, Any]:
    """Validate the keywords of `Circuit.compile`, and return them as a dict of built-in and native types."""
    try:
        precision = np.dtype(dtype).name
    except TypeError:
        raise InvalidArgumentError(f"dtype must be float32 or float64; got {dtype!r}") from None
    if shots is not None:
        shots = _arguments.check_integer("shots", shots)
        if not 1 <= shots <= _MAX_SHOTS:
            raise InvalidArgumentError(f"shots must be from 1 to 2**53; got {shots}")
    _check_noise(noise)
    if not isinstance(gradient, str | SPSA):
        raise TypeError(f"gradient must be the name of a method, or a kl.SPSA; got {gradient!r}")
    return {
        "dtype": precision,
        "threads": _options.check_threads(threads),
        "device": device,
        "shots": shots,
        "gradient": gradient if isinstance(gradient, str) else _convert_spsa(gradient),
        "input_gradients": bool(input_gradients),
        # A program is pickled as these settings, so copy the model in case the caller mutates it.
        "noise": None if noise is None else copy.copy(noise)._native,
        "trajectories": None
        if trajectories is None
        else _arguments.check_count("trajectories", trajectories, minimum=1),
    }


def _convert_spsa(method: SPSA) -> tuple[float, int]:
    return float(method.step), _arguments.check_count("the directions of SPSA", method.directions, minimum=1)


def serialize_noise(noise: NoiseModel | None) -> Any:
    """Convert a noise model to its representation in hyperparameters."""
    _check_noise(noise)
    return (noise or NoiseModel())._native.to_struct()


def deserialize_noise(struct: dict[str, Any]) -> NoiseModel | None:
    """Invert `serialize_noise`. A model without rules becomes None."""
    if not any(struct.values()):
        return None
    noise = NoiseModel()
    noise._native = _core.NoiseModel.from_struct(struct)
    return noise


def _check_noise(noise: object) -> None:
    if not isinstance(noise, NoiseModel | None):
        raise TypeError(f"noise must be a kl.NoiseModel; got {noise!r}")
