"""The nearest-neighbor classifier."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ketlearn import _arguments, _core, _methods, _schema
from ketlearn._estimator import NativeEstimator, Reduce, Scale
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit


@dataclass(eq=False, repr=False)
class QuantumKNeighborsClassifier(ClassifierMixin, NativeEstimator):  # type: ignore[misc]
    """A nearest-neighbor classifier whose distances come from amplitude estimation.

    Grover searches then select the smallest (Wiebe, Kapoor and Svore 2015). It accepts a raw table.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of training rows that vote. ``nearest="mean"`` does not use it.
    nearest : {"points", "mean"}, default="points"
        Whether a row is compared with the training rows, or with the mean of each class.
    epsilon : float or "auto", default="auto"
        The maximum error of a distance between preprocessed rows. "auto" is 1% of a small distance between
        neighbors. 0 gives exact distances and an exact search.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    n_qubits : int or "auto", default="auto"
        The maximum number of qubits that amplitude-encode a row. "auto" is 10, for 1,024 features.
    scale : {"auto", "standard", "minmax", None}, default="auto"
        How numeric columns are scaled. None also retains those that are constant in the training rows.
    reduce : {"auto", "pca", None}, default="auto"
        Unless it is None, features that outnumber those amplitudes are replaced by principal components.
    random_state : int, RandomState or None, default=None
        The seed of all measurements. A fitted model's prediction for a row is deterministic.
    n_jobs : int or None, default=None
        The maximum number of threads. None is ``OMP_NUM_THREADS`` or all cores. It never changes the result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    epsilon_ : float
        As specified, or as resolved from "auto".
    clock_qubits_, repeats_ : int or None
        The amplitude estimation parameters that achieve ``epsilon_`` within the range of the training rows.
    circuit_ : Circuit
        The circuit that loads one row, whose inputs ``encode`` returns. See also `distance_circuit`.
    resources_ : dict
        The device cost of the ``"fit"`` and of one ``"prediction"``.
    notes_ : list of str
        Messages about dropped, imputed and encoded columns.

    Examples
    --------
    >>> from ketlearn.neighbors import QuantumKNeighborsClassifier
    >>> model = QuantumKNeighborsClassifier(3).fit([[1], [2], [3], [7], [8], [9]], list("aaabbb"))
    >>> model.predict([[8.5]]).tolist()
    ['b']
    """

    n_neighbors: int = 5
    _: KW_ONLY
    nearest: Literal["points", "mean"] = "points"
    epsilon: float | Literal["auto"] = "auto"
    method: Literal["emulate", "circuit"] = "emulate"
    n_qubits: int | Literal["auto"] = "auto"
    scale: Scale = "auto"
    reduce: Reduce = "auto"

    predict = _methods.predict
    predict_proba = _methods.predict_proba
    circuit_ = property(_methods.build_circuit)
    encode = _methods.encode

    def fit(self, X: Any, y: Any) -> Self:
        """Store ``X``, an array or DataFrame of shape (rows, columns), and a label for each row."""
        return self._fit_supervised("QuantumKNeighborsClassifier", self._make_params, X, y)

    def kneighbors(self, X: Any) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """Return the estimated distances and the indices of each row's neighbors, the nearest first.

        Both have shape (rows, n_neighbors). With ``nearest="mean"`` there is one, an index into ``classes_``.
        """
        return _core.learn.Neighbors.find_neighbors(self._get_model(), self._to_table(X), self._get_context())

    def distance_circuit(self, X: Any, index: SupportsIndex) -> tuple[Circuit, float]:
        """Return the circuit for the distance ``D`` from one row to a neighbor, and its radius ``R``.

        Amplitude estimation reads the probability that its qubit 0 is 1, which is ``D**2 / (4 R**2)``.
        """
        return _core.learn.Neighbors.build_distance_circuit(
            self._get_model(), self._to_table(X), _arguments.check_count("the index", index)
        )

    def _make_params(self, reader: ParameterReader) -> _schema.NeighborsParams:
        return {
            "n_neighbors": reader.get_count("n_neighbors"),
            "nearest": reader.get_choice("nearest", "points", "mean"),
            "epsilon": reader.get_number_or_auto("epsilon"),
            "method": reader.get_method(),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
            "scale": reader.get_scale(),
            "reduce": reader.get_reduce(),
            "seed": reader.get_seed(),
        }

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.NeighborsAttributes = model.attributes
        estimation, self.epsilon_ = attributes["estimation"], attributes["epsilon"]
        self.clock_qubits_ = estimation["clock_qubits"] if estimation else None
        self.repeats_ = estimation["repeats"] if estimation else None
