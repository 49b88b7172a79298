"""Quantum k-medians."""

from dataclasses import dataclass
from typing import Literal

from ketlearn import _schema
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.cluster._base import Clusterer


@dataclass(eq=False, repr=False, kw_only=True)
class QuantumKMedians(Clusterer):
    """Clustering whose centers are training rows (Aïmeur, Brassard and Gambs 2007).

    A center is the member that minimizes the sum of distances to the others, and the best initialization is
    the one with the lowest total distance. It has the parameters and attributes of `DeltaKMeans`, with these
    instead of ``delta`` and ``unit``.

    Parameters
    ----------
    minimum : {"quantum", "exact"}, default="quantum"
        Whether that member is found by Dürr and Høyer's algorithm, which can fail.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Examples
    --------
    >>> from ketlearn.cluster import QuantumKMedians
    >>> model = QuantumKMedians(2, random_state=0).fit([[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]])
    >>> sorted(abs(model.cluster_centers_).round().tolist())
    [[0.0, 1.0], [9.0, 1.0]]
    """

    minimum: Literal["quantum", "exact"] = "quantum"
    method: Method = "emulate"

    def _make_params(self, reader: ParameterReader) -> _schema.QuantumKMediansParams:
        return {"minimum": reader.get_choice("minimum", "quantum", "exact")}
