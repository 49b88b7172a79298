"""Quantum principal component analysis."""

import warnings
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ketlearn import _arguments, _core, _options, _schema
from ketlearn._data.tables import to_matrix
from ketlearn._estimator import NativeEstimator
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit


def exponentiate(
    rho: ArrayLike,
    sigma: ArrayLike,
    time: float,
    *,
    copies: int | None = None,
    method: Method = "emulate",
) -> NDArray[np.complex128]:
    """Evolve ``sigma`` by partial swaps with ``copies`` copies of the density matrix ``rho``.

    It approaches ``exp(-i rho time) sigma exp(i rho time)``, with an error of order ``time**2 / copies``.
    """
    use_circuit = _options.check_method(method) == "circuit"
    return _core.learn.Linalg.exponentiate(
        rho, sigma, time, None if copies is None else _options.check_range("copies", copies, 1), use_circuit
    )


class QuantumPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NativeEstimator):  # type: ignore[misc]
    """Principal components, by phase estimation on the covariance (Lloyd, Mohseni and Rebentrost 2014).

    Columns are centered, and never rescaled.

    Parameters
    ----------
    n_components : int, float or None, default=None
        A count, or the fraction of the variance to explain. None retains all components.
    precision : float, default=1e-3
        The relative error of the smallest retained variance, and the error of a component.
    clock_qubits : int or "auto", default="auto"
        The size of the clock register. "auto" derives it from ``precision``.
    copies : int or None, default=None
        The number of copies of the state per application of the unitary. None is the infinite limit. Accurate
        results require many more copies than clock values.
    shots : int, "auto" or None, default="auto"
        The number of phase estimation runs. "auto" samples the smallest component about 200 times. None gives
        exact probabilities and exact tomography.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    random_state : int, RandomState or None, default=None
        The random seed.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_ : array
        As in scikit-learn's ``PCA``.
    n_components_, n_samples_, noise_variance_
        As in scikit-learn's ``PCA``.
    clock_qubits_ : int
        As specified, or as resolved from "auto".
    resources_ : dict
        The device cost of the fit and of one prediction.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from ketlearn.linalg import QuantumPCA
    >>> QuantumPCA(2, random_state=0).fit(load_iris().data).explained_variance_ratio_.round(3)
    array([0.925, 0.053])
    """

    # It is single-threaded, so it omits the inherited ``n_jobs``.
    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        precision: float = 1e-3,
        clock_qubits: int | Literal["auto"] = "auto",
        copies: int | None = None,
        shots: int | Literal["auto"] | None = "auto",
        method: Method = "emulate",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_components = n_components
        self.precision = precision
        self.clock_qubits = clock_qubits
        self.copies = copies
        self.shots = shots
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the principal components of ``X``. ``y`` is ignored."""
        with self._restore_on_error():
            reader, clock = ParameterReader(self), self.clock_qubits
            get_value = reader.get_count if isinstance(self.n_components, Integral) else reader.get_number
            params: _schema.PcaParams = {
                "n_components": "none" if self.n_components is None else get_value("n_components"),
                "precision": reader.get_number("precision"),
                "clock_qubits": None if clock == "auto" else _arguments.check_count("clock_qubits", clock),
                "copies": None if self.copies is None else reader.get_count("copies"),
                "shots": reader.get_limit("shots"),
                "method": reader.get_method(),
                "seed": reader.get_seed(),
            }
            rows = to_matrix(self, X, reset=True).astype(np.float64, copy=False)
            model = _core.learn.Linalg.fit_pca(params, rows, self._get_feature_names())
            self._finish_fit(model)
        for message in self.notes_:
            warnings.warn(message, stacklevel=2)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return each row's coordinates along the components."""
        check_is_fitted(self)
        rows = to_matrix(self, X, reset=False).astype(np.float64, copy=False)
        return _core.learn.Linalg.project(self._model, rows, False)

    def inverse_transform(self, X: Any) -> NDArray[np.float64]:
        """Map component coordinates back to the original feature space."""
        check_is_fitted(self)
        return _core.learn.Linalg.project(self._model, _arguments.to_real_array("X", check_array(X)), True)

    @property
    def circuit_(self) -> Circuit:
        """Phase estimation. The clock is first, and its value ``y`` of ``T`` is a variance ratio ``2y/T``."""
        return self._get_model().build_circuit()

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        summary: _schema.PcaSummary = model.attributes
        self.components_, self.mean_ = dict(model.copy_arrays())["components"], np.array(summary["mean"])
        self.explained_variance_ratio_ = np.array(summary["ratios"])
        self.explained_variance_ = self.explained_variance_ratio_ * summary["total_variance"]
        self.singular_values_ = np.sqrt(self.explained_variance_ * (summary["rows"] - 1))
        self.n_components_ = self._n_features_out = len(self.components_)
        self.n_samples_, self.clock_qubits_ = summary["rows"], summary["clock_qubits"]
        self.noise_variance_, self.n_qubits_ = summary["noise_variance"], self.resources_["fit"]["qubits"]
