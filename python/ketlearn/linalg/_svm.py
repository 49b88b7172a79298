"""The least-squares support vector machine."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ketlearn import _arguments, _core, _methods, _schema
from ketlearn._estimator import NativeEstimator, Reduce, Scale
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit


@dataclass(eq=False, repr=False)
class LeastSquaresQSVM(ClassifierMixin, NativeEstimator):  # type: ignore[misc]
    """A classifier that trains by HHL and predicts by an overlap test (Rebentrost, Mohseni and Lloyd 2014).

    With more than two classes, it trains one machine per class (one-vs-rest). Like the other classifiers, it
    accepts a raw table.

    Parameters
    ----------
    kernel : {"linear", "poly"}, default="linear"
        ``x·y``, or ``(x·y / n_features + coef0) ** degree``.
    C : float, default=1.0
        The penalty on the squared error, which the paper calls gamma.
    degree : int, default=2
        The power of the "poly" kernel.
    coef0 : float, default=1.0
        The constant of the "poly" kernel.
    precision : float, default=1e-3
        The relative error of HHL.
    shots : int, "auto" or None, default="auto"
        The number of shots per overlap test. "auto" targets an error of 0.01 in a decision value, and None is
        exact. If 2**53 shots are insufficient, as for unscaled columns or a large ``C``, "auto" is None.
    scale : {"auto", "standard", "minmax"} or None, default="auto"
        How numeric columns are scaled.
    reduce : {"auto", "pca"} or None, default="auto"
        "pca" retains 32 principal components. Otherwise every feature is encoded.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    random_state : int, RandomState or None, default=None
        The random seed.
    n_jobs : int or None, default=None
        The maximum number of threads. None is ``OMP_NUM_THREADS`` or all cores. It never changes the result.

    Attributes
    ----------
    classes_ : array
        The sorted labels.
    intercept_ : array of shape (machines,)
        Each machine's intercept.
    dual_coef_ : array of shape (machines, rows)
        Each machine's dual coefficient for each training row.
    resources_ : dict
        The device cost of the fit and of one prediction.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from ketlearn.linalg import LeastSquaresQSVM
    >>> X, y = load_wine(return_X_y=True)
    >>> LeastSquaresQSVM(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    True
    """

    kernel: Literal["linear", "poly"] = "linear"
    _: KW_ONLY
    C: float = 1.0
    degree: int = 2
    coef0: float = 1.0
    precision: float = 1e-3
    shots: int | Literal["auto"] | None = "auto"
    method: Literal["emulate", "circuit"] = "emulate"
    scale: Scale = "auto"
    reduce: Reduce = "auto"

    predict = _methods.predict

    def fit(self, X: Any, y: Any) -> Self:
        """Train on ``X``, an array or DataFrame of shape (rows, columns), and a label for each row."""
        return self._fit_supervised("LeastSquaresQSVM", self._make_params, X, y)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return each machine's decision value. For two classes there is one, positive for the second."""
        scores = _methods.compute_scores(self, X)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def overlap_circuit(self, X: Any, machine: int = 0) -> Circuit:
        """Return the overlap test of one row. A positive decision value makes 0 likelier on qubit 0."""
        return _core.learn.Linalg.build_overlap_circuit(
            self._get_model(), self._to_table(X), _arguments.check_count("machine", machine)
        )

    def _make_params(self, reader: ParameterReader) -> _schema.SvmParams:
        polynomial: _schema.Polynomial = {
            "degree": _arguments.check_count("degree", self.degree),
            "coef0": reader.get_number("coef0"),
        }
        return {
            "polynomial": polynomial if reader.get_choice("kernel", "linear", "poly") == "poly" else None,
            "C": reader.get_number("C"),
            "precision": reader.get_number("precision"),
            "shots": reader.get_limit("shots"),
            "method": reader.get_method(),
            "scale": reader.get_scale(),
            "reduce": reader.get_reduce(),
            "seed": reader.get_seed(),
        }

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        coefficients = dict(model.copy_arrays())["coefficients"]
        self.intercept_, self.dual_coef_ = coefficients[0], coefficients[1:].T

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        polynomial: _schema.Polynomial | None = model.params["polynomial"]
        return {"kernel": "poly", **polynomial} if polynomial else {}
