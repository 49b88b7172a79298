"""q-means, and the classical algorithm with the same error bounds."""

from dataclasses import dataclass

from ketlearn import _core, _schema
from ketlearn._estimator import Auto
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.cluster._base import Clusterer, distance_circuit


def _make_bound_params(reader: ParameterReader) -> _schema.DeltaKMeansParams:
    return {"delta": reader.get_number_or_auto("delta"), "unit": reader.get_number_or_auto("unit")}


@dataclass(eq=False, repr=False, kw_only=True)
class DeltaKMeans(Clusterer):
    """The classical model of q-means' errors (Kerenidis, Landman, Luongo and Prakash 2019).

    A row is assigned to any center whose squared distance is within ``delta`` of the minimum, and a center is
    sampled from the ball of radius ``delta / (2 * unit)`` around its cluster's mean. Columns are not scaled.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    delta : float or "auto", default="auto"
        In squared data units. 0 gives Lloyd's algorithm. "auto" is small relative to the cluster variance.
    unit : float or "auto", default="auto"
        The norm that the paper normalizes to 1. "auto" is the square root of the total variance.
    init : {"k-means++", "random"} or array of shape (n_clusters, n_features), default="k-means++"
        The initialization method, or the initial centers.
    n_init : int or "auto", default="auto"
        The number of initializations; the best is returned. "auto" is 10 up to 10,000 rows, and 1 for more
        rows or for an array ``init``.
    max_iter : int, default=300
        The maximum number of iterations per initialization.
    tol : float, default=1e-4
        As in ``KMeans``. A noisy run also stops when five iterations have not reduced its best inertia by
        this fraction. With 0 it runs for ``max_iter`` iterations.
    random_state : int, RandomState or None, default=None
        The random seed.
    n_jobs : int or None, default=None
        The maximum number of threads. None is every core.
    verbose : bool or "auto", default="auto"
        Whether to show a progress bar. "auto" shows one in a terminal, once a fit has taken a second.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        The centers.
    labels_ : array of shape (rows,)
        The result of ``predict`` on the training rows.
    inertia_ : float
        The weighted sum of exact squared distances from the training rows to their assigned centers.
    n_iter_ : int
        The number of iterations of the best run.
    delta_, unit_ : float
        As specified, or as resolved from "auto".
    resources_ : dict
        The device cost of the fit and of one prediction, which is zero for this classical model.

    Examples
    --------
    >>> from ketlearn.cluster import DeltaKMeans
    >>> model = DeltaKMeans(2, random_state=0).fit([[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]])
    >>> sorted(abs(model.cluster_centers_).round().tolist())
    [[0.0, 1.0], [9.0, 1.0]]
    """

    delta: float | Auto = "auto"
    unit: float | Auto = "auto"

    def _make_params(self, reader: ParameterReader) -> _schema.DeltaKMeansParams:
        return _make_bound_params(reader)


@dataclass(eq=False, repr=False, kw_only=True)
class QMeans(Clusterer):
    """q-means (Kerenidis, Landman, Luongo and Prakash 2019).

    Distances are estimated by amplitude estimation, and centers by tomography, precisely enough that each
    iteration is a valid one of δ-k-means. It has the parameters and attributes of `DeltaKMeans`, and these.

    Parameters
    ----------
    failure_probability : float, default=1e-9
        The maximum probability that one amplitude estimate exceeds its error bound.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.

    Attributes
    ----------
    cost_parameters_ : dict or None
        The paper's ``eta``, ``kappa``, ``mu`` and ``delta`` for the centered rows, and the ``step_cost`` that
        its theorem gives. None if all rows are equal, or if the row and column counts both exceed 2,048.

    Examples
    --------
    >>> from ketlearn.cluster import QMeans
    >>> model = QMeans(2, random_state=0).fit([[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]])
    >>> sorted(abs(model.cluster_centers_).round().tolist())
    [[0.0, 1.0], [9.0, 1.0]]
    """

    delta: float | Auto = "auto"
    unit: float | Auto = "auto"
    failure_probability: float = 1e-9
    method: Method = "emulate"

    distance_circuit = distance_circuit

    def _make_params(self, reader: ParameterReader) -> _schema.QMeansParams:
        return {**_make_bound_params(reader), "failure_probability": reader.get_number("failure_probability")}

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.cost_parameters_ = model.attributes["summary"]["cost_parameters"]
