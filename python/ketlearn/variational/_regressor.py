"""The variational regressor."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from ketlearn._data.tables import to_numbers
from ketlearn.variational._base import VariationalModel


class VariationalRegressor(RegressorMixin, VariationalModel):  # type: ignore[misc]
    """A regressor made of a trained circuit and a linear head on the Z of its qubits.

    It has the parameters and attributes of `VariationalClassifier`, apart from ``classes_``.
    ``n_qubits="auto"`` is 4, and ``penalty="auto"`` is chosen by cross-validation on the training rows.
    The loss is the mean squared error of the standardized target.

    Examples
    --------
    >>> import numpy as np
    >>> from ketlearn.variational import VariationalRegressor
    >>> X = np.linspace(-3, 3, 40).reshape(-1, 1)
    >>> model = VariationalRegressor(random_state=0).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.0]]).round(1)
    array([0.8])
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on ``X``, an array, DataFrame or `States`, and a number for each row.

        Only the ratios of ``sample_weight`` matter, and a row of weight 0 is ignored.
        """
        return self._train(X, lambda _: to_numbers(self, y), sample_weight, partial=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on ``X``, continuing from any previous fit.

        The first call fixes how the columns and the target are scaled.
        """
        return self._train(X, lambda _: to_numbers(self, y), sample_weight, partial=True)
