"""The public methods that estimators of several families share.

A class takes one by assignment, as in ``predict = _methods.predict``, so it has exactly the methods that its
model supports without a mixin for each.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from ketlearn._estimator import NativeEstimator
from ketlearn.circuit import Circuit


def predict(self: NativeEstimator, X: Any) -> NDArray[Any]:
    """Predict the target of each row. A classifier selects the first of ``classes_`` with the top score."""
    values = self._get_model().predict(self._to_table(X), self._get_context())
    return self.classes_[values] if is_classifier(self) else values


def predict_proba(self: NativeEstimator, X: Any) -> NDArray[np.float64]:
    """Predict the probability of each of ``classes_``, with shape (rows, n_classes)."""
    return self._get_model().predict_proba(self._to_table(X), self._get_context())


def compute_scores(estimator: NativeEstimator, X: Any) -> NDArray[np.float64]:
    """Compute the native scores, from which each classifier derives its ``decision_function``."""
    return estimator._get_model().compute_scores(estimator._to_table(X), estimator._get_context())


def encode(self: NativeEstimator, X: Any) -> NDArray[np.float64]:
    """Compute the inputs of ``circuit_`` for each row."""
    return self._get_model().encode(self._to_table(X))


def build_circuit(self: NativeEstimator) -> Circuit:
    """Build the fitted circuit, with its weights bound. Its inputs, if any, are the result of ``encode``."""
    return self._get_model().build_circuit()
