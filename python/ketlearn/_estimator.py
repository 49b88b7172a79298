"""The base class of all estimators: a fitted native model, its attributes and its file.

An estimator declares its parameters as dataclass fields. It derives from `NativeEstimator`, directly or
through the one base class of its family, and takes its public methods from ``ketlearn._methods``.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from inspect import signature
from os import PathLike
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from ketlearn import _core
from ketlearn._data.columns import warn_about_dropped_columns
from ketlearn._data.tables import to_classes, to_numbers, to_table, to_weights
from ketlearn._devices import Device
from ketlearn._parameters import ParameterReader

Auto: TypeAlias = Literal["auto"]
Scale: TypeAlias = Literal["auto", "standard", "minmax"] | None
Reduce: TypeAlias = Literal["auto", "pca"] | None


@dataclass(eq=False, repr=False, kw_only=True)
class NativeEstimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator whose fitted state is a native model.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        The seed of all random numbers.
    n_jobs : int or None, default=None
        The maximum number of threads. None is ``OMP_NUM_THREADS`` or all cores. It never changes the result.
    """

    # Whether it is fitted to the rows of a table, so that scikit-learn's estimator checks apply.
    _is_tabular: ClassVar[bool] = True

    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None

    def save(self, path: str | PathLike[str]) -> None:
        """Atomically write the model file that ``ketlearn.load`` and ``ketlearn predict`` read."""
        self._get_model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self._is_tabular
        # An estimator with this parameter preprocesses its table, which imputes missing values.
        tags.input_tags.allow_nan = hasattr(self, "scale")
        return tags

    def _get_model(self) -> _core.Model:
        check_is_fitted(self)
        return self._model

    def _get_device(self) -> Device:
        return getattr(self, "device", "cpu")

    def _get_context(self) -> tuple[int | None, Device]:
        return ParameterReader(self).get_threads(), self._get_device()

    def _get_class_name(self) -> str:
        """Return the name of its class or, for a user's subclass, of the nearest one in ketlearn."""
        return next(cls.__name__ for cls in type(self).__mro__ if cls.__module__.startswith("ketlearn."))

    def _get_feature_names(self) -> list[str] | None:
        return list(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None

    def _to_table(self, X: Any) -> _core.Table:
        check_is_fitted(self)
        return to_table(self, X, reset=False)

    @contextmanager
    def _restore_on_error(self) -> Iterator[None]:
        """Restore the previous fit if this one fails or is interrupted."""
        previous_state = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = previous_state
            raise

    def _fit_supervised(
        self,
        kind: str,
        make_params: Callable[[ParameterReader], Mapping[str, object]],
        X: Any,
        y: Any,
        sample_weight: Any = None,
    ) -> Self:
        """Fit the native model type ``kind``. ``make_params`` is called after ``classes_`` is set."""
        with self._restore_on_error():
            table, reader = to_table(self, X, reset=True), ParameterReader(self)
            if is_classifier(self):
                target, self.classes_ = to_classes(self, y)
            else:
                target = to_numbers(self, y)
            params, dataset = make_params(reader), (table, target, to_weights(sample_weight))
            with reader.open_progress_bar() as report:
                model = _core.Model.fit(kind, params, dataset, self._get_context(), (report, None))
            self._finish_fit(model)
        return self

    def _finish_fit(self, model: _core.Model) -> None:
        self._set_fitted_attributes(model)
        warn_about_dropped_columns(model.dropped_columns)

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        """Set the fitted attributes, after a fit or a load."""
        self._model = model
        self.notes_ = model.notes
        self.resources_ = model.count_resources()
        self.n_qubits_ = self.resources_["prediction"]["qubits"]

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        """Return the constructor arguments whose values differ from the native hyperparameters."""
        return {}

    @classmethod
    def _from_model(cls, model: _core.Model) -> Self:
        """Return the estimator that fitted ``model``."""
        params = model.params
        params |= {"random_state": params.get("seed")} | cls._convert_params(model)
        estimator = cls(
            **{
                name: _to_argument(params[name], parameter.default)
                for name, parameter in signature(cls).parameters.items()
                if name in params
            }
        )
        if cls._is_tabular:
            estimator.n_features_in_ = model.column_count
        if model.column_names is not None:
            estimator.feature_names_in_ = np.array(model.column_names, dtype=object)
        if model.classes is not None:
            estimator.classes_ = np.array(model.classes)
        estimator._set_fitted_attributes(model)
        return estimator


def _to_argument(value: Any, default: Any) -> Any:
    """Convert a native hyperparameter to an argument. None becomes ``"auto"`` if that is the default."""
    if value is None and default == "auto":
        return "auto"
    return None if isinstance(value, str) and value == "none" else value
