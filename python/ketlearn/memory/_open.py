"""The memories that are open quantum systems."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _options, _schema
from ketlearn._parameters import ParameterReader
from ketlearn.memory._base import Memory, compute_hebb_weights, to_float_list, to_single_probe


class Overlaps(NamedTuple):
    """The overlaps of Z and of Y, by time and pattern, and the standard error of the first.

    Attributes
    ----------
    z, y, standard_error : array
        Each has the shape (times, patterns).
    """

    z: NDArray[np.float64]
    y: NDArray[np.float64]
    standard_error: NDArray[np.float64]


def density_matrix(self: Memory, probe: ArrayLike, time: float) -> NDArray[np.complex128]:
    """Return the density matrix at ``time``, starting from ``probe``, for up to 10 units."""
    return self._make_native().compute_density_matrix(
        to_single_probe(probe), _options.check_finite("time", time)
    )


def flip_rates(self: Memory, string: ArrayLike) -> NDArray[np.float64]:
    """Return the rate at which the jumps flip each unit of a string."""
    return self._make_native().compute_flip_rates(to_single_probe(string))


@dataclass(eq=False, repr=False, kw_only=True)
class WalkMemory(Memory):
    """A stochastic quantum walk on all strings, with the patterns as sinks (Schuld et al. 2014).

    Parameters
    ----------
    kappa : float, default=0.1
        The strength of the coherent hopping. With 0 the walk is a Markov chain.
    gamma : float, default=1.0
        The rate of the jump along each edge that leads strictly nearer to a pattern.
    time : float, default=20.0
        The evolution time before the measurement.
    shots : int, default=15
        The number of shots. The output is the most frequent outcome.
    solver : {"trajectories", "density"}, default="trajectories"
        They support up to 20 and 10 units. The density matrix gives exact probabilities.
    """

    kappa: float = 0.1
    gamma: float = 1.0
    time: float = 20.0
    shots: int = 15
    solver: Literal["trajectories", "density"] = "trajectories"

    density_matrix = density_matrix
    flip_rates = flip_rates

    def _make_params(self, reader: ParameterReader) -> _schema.WalkMemoryParams:
        return {
            "kappa": reader.get_number("kappa"),
            "gamma": reader.get_number("gamma"),
            "time": reader.get_number("time"),
            "shots": reader.get_count("shots"),
            "solver": reader.get_choice("solver", "trajectories", "density"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class OpenHopfield(Memory):
    """Spins that flip at rates set by Hebb's weights, under a coherent drive (Rotondo et al. 2018).

    Parameters
    ----------
    beta : float, default=10.0
        The inverse temperature. A spin s in the field h flips at the rate ``(1 - s tanh(beta h)) / 2``.
    omega : float, default=0.05
        The Hamiltonian is ``omega sum(X_i)``. With 0 this is Glauber's dynamics.
    time : float, default=3.0
        The evolution time before the measurement.
    shots : int, default=15
        The number of shots. The output is the most frequent outcome, or the signs of the mean field.
    solver : {"trajectories", "density", "mean-field"}, default="trajectories"
        They support up to 20 units, up to 10, and any number.
    """

    beta: float = 10.0
    omega: float = 0.05
    time: float = 3.0
    shots: int = 15
    solver: Literal["trajectories", "density", "mean-field"] = "trajectories"

    density_matrix = density_matrix
    flip_rates = flip_rates
    weights_ = property(compute_hebb_weights)

    def overlaps(self, probe: ArrayLike, times: ArrayLike, *, count: int = 100) -> Overlaps:
        """Return the overlaps at increasing ``times``. ``count`` is the number of trajectories."""
        time_list, count = to_float_list("the times", times) or [], _arguments.check_count("count", count)
        return Overlaps(*self._make_native().compute_overlaps(to_single_probe(probe), time_list, count))

    def _make_params(self, reader: ParameterReader) -> _schema.OpenHopfieldParams:
        return {
            "beta": reader.get_number("beta"),
            "omega": reader.get_number("omega"),
            "time": reader.get_number("time"),
            "shots": reader.get_count("shots"),
            "solver": reader.get_choice("solver", "trajectories", "density", "mean-field"),
        }
