"""The kernel ridge regressor."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import RegressorMixin

from ketlearn import _core, _schema
from ketlearn._estimator import Auto
from ketlearn._parameters import ParameterReader
from ketlearn.kernel._base import KernelModel


@dataclass(eq=False, repr=False, kw_only=True)
class QuantumKernelRidge(RegressorMixin, KernelModel):  # type: ignore[misc]
    """Ridge regression on a quantum kernel.

    It has the parameters and attributes of `QuantumSVC`, with these instead of ``C`` and ``class_weight``.

    Parameters
    ----------
    alpha : float or "auto", default="auto"
        The L2 regularization strength, as in scikit-learn's ``KernelRidge``. "auto" selects a value from 1e-6
        to 10 by leave-one-out cross-validation, and ``alpha_`` is the resolved value.
    fit_intercept : bool, default=True
        Whether to center the target first. ``KernelRidge`` does not.

    Examples
    --------
    >>> import numpy as np
    >>> from ketlearn.kernel import QuantumKernelRidge
    >>> X = np.linspace(-1, 1, 40).reshape(-1, 1)
    >>> QuantumKernelRidge().fit(X, np.sin(X[:, 0])).predict([[0.5]]).round(2)
    array([0.48])
    """

    alpha: float | Auto = "auto"
    fit_intercept: bool = True

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on ``X``, an array or DataFrame of shape (rows, columns), and a number for each row."""
        return self._fit_supervised("QuantumKernelRidge", self._make_params, X, y, sample_weight)

    def _make_params(self, reader: ParameterReader) -> _schema.KernelParams:
        alpha, fit_intercept = reader.get_number_or_auto("alpha"), reader.get_flag("fit_intercept")
        return {**super()._make_params(reader), "alpha": alpha, "fit_intercept": fit_intercept}

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.alpha_ = model.attributes["regularization"]
