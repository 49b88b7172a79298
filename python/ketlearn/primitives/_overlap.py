"""Inner products and distances, between two vectors or from a vector to a mean."""

from dataclasses import dataclass, field
from typing import Literal, SupportsIndex

from numpy.typing import ArrayLike

from ketlearn import _arguments, _core
from ketlearn._options import Method, check_choice, check_range
from ketlearn.circuit import Circuit
from ketlearn.errors import ShapeError
from ketlearn.primitives._result import Result, Seed, make_run_config

_DEFAULT_SHOTS = 10_000


@dataclass(frozen=True, eq=False)
class Overlap(Result):
    """The result of a test on two real vectors. Qubit 0 of its circuit is the ancilla.

    Attributes
    ----------
    probability : float
        The fraction of shots in which the ancilla was 0.
    squared_distance, inner_product : float
        The estimates from ``probability`` and the two norms.
    shots : int or None
        The number of shots, or None for exact probabilities.
    """

    probability: float
    squared_distance: float
    inner_product: float
    shots: int | None
    _native: _core.primitives.OverlapTest = field(repr=False)

    def _build_circuit(self) -> Circuit:
        return self._native.build_circuit()


@dataclass(frozen=True, eq=False)
class MeanDistance(Result):
    """The result of `mean_distance`. Its circuit is that of the last run, with the index first.

    Attributes
    ----------
    squared_distance : float
        The estimate. Under readout A, shot noise can make it negative.
    probabilities : tuple of float
        For each run, the fraction of shots in which the index and the flag were 0 (readout B), or in which
        the index was not 0 (readout A).
    angles : tuple of float
        The angle ``t`` of each run.
    radius : float or None
        The normalization radius of readout B.
    shots : int or None
        The shots of each run.
    """

    squared_distance: float
    probabilities: tuple[float, ...]
    angles: tuple[float, ...]
    radius: float | None
    shots: int | None
    _native: _core.primitives.MeanDistance = field(repr=False)

    def printed_circuit(self, t: float) -> Circuit:
        """Return the circuit whose state is Ohno's equation 13 at the angle ``t``, for unit vectors."""
        return self._native.build_readout_a_circuit(t)

    def _build_circuit(self) -> Circuit:
        return (
            self.printed_circuit(self.angles[-1])
            if self.radius is None
            else self._native.build_circuit(self.radius)
        )


def hadamard_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    shots: SupportsIndex | None = _DEFAULT_SHOTS,
    method: Method = "emulate",
    seed: Seed = None,
) -> Overlap:
    """Run the test whose ancilla is 0 with probability ``(1 + cos) / 2``, for the angle between two vectors.

    Examples
    --------
    >>> round(hadamard_test([1, 0], [3, 4], shots=None).inner_product, 9)
    3.0
    """
    return _run_test("hadamard", a, b, shots, make_run_config(method, seed))


def swap_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    shots: SupportsIndex | None = _DEFAULT_SHOTS,
    method: Method = "emulate",
    seed: Seed = None,
) -> Overlap:
    """Run the test whose ancilla is 0 with probability ``(1 + cos**2) / 2``.

    It cannot distinguish ``b`` from ``-b``: it estimates the absolute inner product and the smaller distance.
    """
    return _run_test("swap", a, b, shots, make_run_config(method, seed))


def norm_state_test(
    a: ArrayLike,
    b: ArrayLike,
    *,
    shots: SupportsIndex | None = _DEFAULT_SHOTS,
    method: Method = "emulate",
    seed: Seed = None,
) -> Overlap:
    """Run the test whose ancilla is 0 with probability ``1/2 + |a - b|**2 / (4 (|a|**2 + |b|**2))``.

    Shot noise can make its squared distance negative.
    """
    return _run_test("norm-state", a, b, shots, make_run_config(method, seed))


def mean_distance(
    query: ArrayLike,
    members: ArrayLike,
    *,
    readout: Literal["A", "B"] = "B",
    radius: float | None = None,
    weights: ArrayLike = (1 / 6, 1 / 2),
    shots: SupportsIndex | None = _DEFAULT_SHOTS,
    method: Method = "emulate",
    seed: Seed = None,
) -> MeanDistance:
    """Estimate the squared distance from a vector to a cluster's mean, by Ohno's interference circuit.

    Parameters
    ----------
    query : array-like of shape (d,)
        The query vector.
    members : array-like of shape (m, d)
        The members of the cluster.
    readout : {"A", "B"}, default="B"
        "B" takes one run and any vectors. "A" measures the paper's equation 13 at two angles, and takes unit
        vectors.
    radius : float, default: the largest norm of any vector
        For readout B, an upper bound on all norms. Shot noise increases with it, so center the vectors first.
    weights : two floats, default=(1/6, 1/2)
        For readout A, the members' weight ``sin(t)**2 m / slots`` in each run. Any cluster allows up to 1/2.
    shots : int or None, default=10000
        The number of shots per run. None gives exact probabilities.

    Examples
    --------
    >>> round(mean_distance([1, 2], [[0, 0], [4, 4]], shots=None).squared_distance, 9)
    1.0
    """
    cluster, shot_count, run_config = (
        _core.primitives.MeanDistance(query, members),
        _check_shots(shots),
        make_run_config(method, seed),
    )
    if check_choice("readout", readout, "A", "B") == "B":
        radius = cluster.compute_min_radius() if radius is None else radius
        distance, frequency = cluster.measure(radius, shot_count, run_config)
        return MeanDistance(
            distance, (frequency,), (cluster.compute_angle(0.5),), radius, shot_count, cluster
        )
    pair = _arguments.to_real_array("the weights", weights)
    if pair.shape != (2,):
        raise ShapeError(f"the weights must have shape (2,); got {pair.shape}")
    distance, frequencies = cluster.measure_readout_a(pair.tolist(), shot_count, run_config)
    return MeanDistance(
        distance, tuple(frequencies), tuple(map(cluster.compute_angle, pair)), None, shot_count, cluster
    )


def _run_test(
    name: str, a: ArrayLike, b: ArrayLike, shots: SupportsIndex | None, run_config: _core.primitives.Run
) -> Overlap:
    test, shot_count = _core.primitives.OverlapTest(name, a, b), _check_shots(shots)
    return Overlap(*test.measure(shot_count, run_config), shot_count, test)


def _check_shots(shots: SupportsIndex | None) -> int | None:
    return None if shots is None else check_range("shots", shots, minimum=1)
