"""The k-means variants that estimate each distance from the shots of a circuit."""

from dataclasses import dataclass
from typing import Literal

from ketlearn import _schema
from ketlearn._estimator import Auto
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.cluster._base import Clusterer, distance_circuit


@dataclass(eq=False, repr=False, kw_only=True)
class CentroidFreeKMeans(Clusterer):
    """k-means whose circuit measures the distance to a cluster's mean on its members (Ohno 2022).

    It has the parameters and attributes of `DeltaKMeans`, with these instead of ``delta`` and ``unit``.

    Parameters
    ----------
    shots : int, "auto" or None, default="auto"
        The number of shots per distance. "auto" makes the shot noise small relative to the cluster variance,
        and None gives exact distances. ``shots_`` is the resolved value.
    readout : {"B", "A"}, default="B"
        "A" measures the paper's Eq. 13 as printed, at two angles. It needs unit vectors, so it clusters rows
        by direction. "B" is our design, and takes any vectors.
    minimum : {"quantum", "exact"}, default="quantum"
        Whether the minimum distance is found by Dürr and Høyer's algorithm, which can fail.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Examples
    --------
    >>> from ketlearn.cluster import CentroidFreeKMeans
    >>> model = CentroidFreeKMeans(2, random_state=0).fit([[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]])
    >>> sorted(abs(model.cluster_centers_).round().tolist())
    [[0.0, 1.0], [9.0, 1.0]]
    """

    shots: int | Auto | None = "auto"
    readout: Literal["A", "B"] = "B"
    minimum: Literal["quantum", "exact"] = "quantum"
    method: Method = "emulate"

    distance_circuit = distance_circuit

    def _make_params(self, reader: ParameterReader) -> _schema.CentroidFreeKMeansParams:
        return {
            "shots": reader.get_limit("shots"),
            "readout": reader.get_choice("readout", "A", "B"),
            "minimum": reader.get_choice("minimum", "quantum", "exact"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class OverlapKMeans(Clusterer):
    """Lloyd's algorithm, with each distance from an overlap test between a row and a center.

    It has the parameters and attributes of `DeltaKMeans`, with these instead of ``delta`` and ``unit``.

    Parameters
    ----------
    test : {"hadamard", "norm-state", "swap"}, default="hadamard"
        The swap test loses the sign of an inner product, so a coordinate is appended to make it positive.
    shots : int, "auto" or None, default="auto"
        The number of shots per distance. "auto" makes the shot noise small relative to the cluster variance,
        and None gives exact distances. ``shots_`` is the resolved value.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Examples
    --------
    >>> from ketlearn.cluster import OverlapKMeans
    >>> model = OverlapKMeans(2, random_state=0).fit([[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]])
    >>> sorted(abs(model.cluster_centers_).round().tolist())
    [[0.0, 1.0], [9.0, 1.0]]
    """

    test: Literal["hadamard", "norm-state", "swap"] = "hadamard"
    shots: int | Auto | None = "auto"
    method: Method = "emulate"

    distance_circuit = distance_circuit

    def _make_params(self, reader: ParameterReader) -> _schema.OverlapKMeansParams:
        return {
            "shots": reader.get_limit("shots"),
            "test": reader.get_choice("test", "hadamard", "norm-state", "swap"),
        }
