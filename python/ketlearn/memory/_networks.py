"""The Hopfield network, and the other memories that are neither circuits nor open systems."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _schema
from ketlearn._parameters import ParameterReader
from ketlearn.memory._base import Memory, compute_hebb_weights, to_float_list, to_rows, to_single_probe


class Path(NamedTuple):
    """The initial state of a recall and the state after each sweep or time unit, with their energies.

    Attributes
    ----------
    states, energies : array
        A state and an energy for each time step.
    """

    states: NDArray[np.float64]
    energies: NDArray[np.float64]


@dataclass(eq=False, repr=False, kw_only=True)
class Hopfield(Memory):
    """The classical network (Hopfield 1982, 1984), for up to 16,384 units.

    A unit becomes 1 if its field exceeds its threshold, and is unchanged on a tie. Fields are computed from
    spins -1 and 1, in either alphabet. An unknown bit is initialized by the field of the known bits.

    Parameters
    ----------
    update : {"steepest", "ordered", "random", "synchronous"}, default="steepest"
        "steepest" first updates the unit whose field opposes it most, so an incorrect bit is corrected before
        it can flip its neighbors. Synchronous updates can end in a cycle, which gives no output.
    gain : float, optional
        With a gain the units are graded: ``du/dt = -u + w tanh(gain u) - thresholds``.
    thresholds : float or array of shape (bits,), optional
        The activation threshold of each unit. The default is 0.
    max_sweeps : int, default=1000
        The maximum number of sweeps over all units, or of time units for the graded network.
    tolerance : float, default=0.05
        The maximum fraction of bits in which a fixed point may differ from the pattern that it recalls.
    random_state, n_jobs
        The random seed, and the maximum number of threads. Every memory has these.

    Examples
    --------
    >>> from ketlearn.memory import Hopfield
    >>> Hopfield().fit([[1, 1, 1, 0, 0, 0]]).recall([[1, 0, 1, 0, 0, 0]]).patterns
    array([[1., 1., 1., 0., 0., 0.]])
    """

    update: Literal["steepest", "ordered", "random", "synchronous"] = "steepest"
    gain: float | None = None
    thresholds: ArrayLike | None = None
    max_sweeps: int = 1000
    tolerance: float = 0.05

    weights_ = property(compute_hebb_weights)

    def energy(self, states: ArrayLike) -> NDArray[np.float64]:
        """Return the energy of each state or, for graded units, their Lyapunov function."""
        return self._make_native().compute_energies(to_rows("state", states).astype(np.float64))

    def path(self, probe: ArrayLike) -> Path:
        """Return the trajectory of one recall. A graded unit's value lies between the two symbols."""
        return Path(*self._make_native().compute_trajectory(to_single_probe(probe)))

    def _make_params(self, reader: ParameterReader) -> _schema.HopfieldParams:
        return {
            "update": reader.get_choice("update", "steepest", "ordered", "random", "synchronous"),
            "gain": None if self.gain is None else reader.get_number("gain"),
            "thresholds": to_float_list("thresholds", self.thresholds),
            "max_sweeps": reader.get_count("max_sweeps"),
            "tolerance": reader.get_number("tolerance"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class TransverseHopfield(Memory):
    """The thermal state of Hebb's couplings in a transverse field (Nishimori and Nonomura 1996).

    The paper has no dynamics. Here a recall lets the mean field relax from the probe, and reads its signs.

    Parameters
    ----------
    field : float, default=0.2
        The strength of the transverse field.
    beta : float, default=10.0
        The inverse temperature, up to 100.
    tolerance : float, default=0.05
        As in `Hopfield`.
    """

    field: float = 0.2
    beta: float = 10.0
    tolerance: float = 0.05

    weights_ = property(compute_hebb_weights)

    def overlaps(self, probe: ArrayLike) -> NDArray[np.float64]:
        """Return the overlap with each pattern at the mean field's fixed point."""
        return self._make_native().compute_stationary_overlaps(to_single_probe(probe))

    def squared_overlaps(self, n_samples: int = 10_000) -> NDArray[np.float64]:
        """Return the thermal mean of each overlap's square: exact up to 10 units, and sampled beyond."""
        return self._make_native().compute_squared_overlaps(
            _arguments.check_count("n_samples", n_samples, minimum=1)
        )

    def _make_params(self, reader: ParameterReader) -> _schema.TransverseHopfieldParams:
        return {
            "field": reader.get_number("field"),
            "beta": reader.get_number("beta"),
            "tolerance": reader.get_number("tolerance"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class FuzzyMemory(Memory):
    """A classical network whose weights are fuzzy variables (Rigatos and Tzafestas 2006).

    A shot randomly rounds each weight to one of two adjacent centers, and runs ordered updates.

    Parameters
    ----------
    n_levels : int, default=5
        The number of centers, which are evenly spaced within plus and minus the largest absolute weight.
    shots : int, default=15
        The number of shots. The output is the most frequent outcome.
    tolerance : float, default=0.05
        As in `Hopfield`.
    """

    n_levels: int = 5
    shots: int = 15
    tolerance: float = 0.05

    weights_ = property(compute_hebb_weights)

    def memberships(self) -> list[NDArray[np.float64]]:
        """Return each weight's lower center, its upper center, and its membership of the lower one."""
        return self._make_native().compute_memberships()

    def _make_params(self, reader: ParameterReader) -> _schema.FuzzyMemoryParams:
        return {
            "n_levels": reader.get_count("n_levels"),
            "shots": reader.get_count("shots"),
            "tolerance": reader.get_number("tolerance"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class KakMemory(Memory):
    """One measurement of a weighted sum of the patterns' projectors, reconstructed from Kak (1995).

    The output is the signs of the collapsed state, which is a pattern only if the patterns are orthogonal.

    Parameters
    ----------
    eigenvalues : array of shape (patterns,), optional
        Positive weights, by default 1, 2, 3 and so on. Equal weights do not distinguish their patterns.
    """

    eigenvalues: ArrayLike | None = None

    def _make_params(self, reader: ParameterReader) -> _schema.KakMemoryParams:
        return {"eigenvalues": to_float_list("eigenvalues", self.eigenvalues)}


class PerusMemory(Memory):
    """One collapse of the probe onto a pattern, by their squared overlap, reconstructed from Peruš (2000).

    The patterns are first orthogonalized symmetrically. The remaining probability is "not recognized".
    """
