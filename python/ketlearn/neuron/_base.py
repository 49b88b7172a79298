"""The base class of the neuron classifiers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ketlearn import _core, _methods, _schema
from ketlearn._estimator import NativeEstimator, Reduce, Scale
from ketlearn._parameters import ParameterReader


def set_training_attributes(estimator: NativeEstimator, model: _core.Model) -> None:
    """Set ``parameters_``, ``loss_history_`` and ``n_iter_``."""
    attributes: _schema.LossHistory = model.attributes
    estimator.parameters_ = dict(model.copy_arrays())
    estimator.loss_history_ = np.array(attributes["loss_history"])
    estimator.n_iter_ = max(len(estimator.loss_history_), 1)


@dataclass(eq=False, repr=False, kw_only=True)
class NeuronClassifier(ClassifierMixin, NativeEstimator):  # type: ignore[misc]
    """A classifier of a table. ``scale`` and ``reduce`` are those of the variational models.

    Its trained arrays are in ``parameters_``, and the loss of each step in ``loss_history_``.
    """

    # Whether its weights are so coarse that it may fail even on separable classes.
    _has_poor_score = False

    scale: Scale = "auto"
    reduce: Reduce = "auto"

    predict = _methods.predict

    def fit(self, X: Any, y: Any) -> Self:
        """Train on ``X``, an array or DataFrame of shape (rows, columns), and a label for each row."""
        return self._fit_supervised("NeuronClassifier", self._make_all_params, X, y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self._has_poor_score
        return tags

    def _make_params(self, reader: ParameterReader) -> Mapping[str, object]:
        """Return the hyperparameters that only this classifier has."""
        return {}

    def _make_all_params(self, reader: ParameterReader) -> Mapping[str, object]:
        shared: _schema.NeuronParams = {
            "scale": reader.get_scale(),
            "reduce": reader.get_reduce(),
            "seed": reader.get_seed(),
        }
        return {"kind": self._get_class_name(), **self._make_params(reader), **shared}

    def _compute_hidden_values(self, X: Any) -> NDArray[np.float64]:
        return _core.learn.Neurons.compute_activations(
            self._get_model(), self._to_table(X), self._get_context()
        )

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        set_training_attributes(self, model)
