"""The base class of the clustering estimators."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from ketlearn import _core, _schema
from ketlearn._data.tables import to_matrix, to_table, to_weights
from ketlearn._estimator import Auto, NativeEstimator
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit

Init: TypeAlias = Literal["k-means++", "random"] | ArrayLike


@dataclass(eq=False, repr=False)
class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, NativeEstimator):  # type: ignore[misc]
    """A variant of Lloyd's algorithm. `DeltaKMeans` documents the common parameters and attributes."""

    n_clusters: int = 8
    _: KW_ONLY
    init: Init = "k-means++"
    n_init: int | Auto = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    verbose: bool | Auto = "auto"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of ``X``. float32 input is processed in float32. ``y`` is ignored."""
        with self._restore_on_error():
            reader = ParameterReader(self)
            is_init_name = isinstance(self.init, str)
            shared: _schema.ClusterParams = {
                "n_clusters": reader.get_count("n_clusters"),
                "init": reader.get_choice("init", "k-means++", "random")
                if is_init_name
                else reader.get_matrix("init"),
                "n_init": reader.get_count_or_auto("n_init"),
                "max_iter": reader.get_count("max_iter"),
                "tol": reader.get_number("tol"),
                "method": reader.get_method() if hasattr(self, "method") else "emulate",
                "seed": reader.get_seed(),
            }
            rows = to_matrix(self, X, reset=True)
            with reader.open_progress_bar() as report:
                model = _core.learn.Clustering.fit(
                    {"kind": self._get_class_name(), **self._make_params(reader), **shared},
                    rows,
                    to_weights(sample_weight),
                    self._get_feature_names(),
                    self._get_context(),
                    (report, None),
                )
            self._finish_fit(model)
        for message in self.notes_:
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Predict the cluster of each row, including any circuit noise. It is deterministic for each row."""
        return self._make_native().assign(self._convert_rows(X)).view(np.int32)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the negative inertia of ``X``. ``y`` is ignored."""
        return -self._make_native().compute_inertia(self._convert_rows(X), to_weights(sample_weight))

    def transform(self, X: Any) -> NDArray[np.floating[Any]]:
        """Return the exact distance of each row from each center."""
        return self._make_native().transform(self._convert_rows(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @abstractmethod
    def _make_params(self, reader: ParameterReader) -> Mapping[str, object]:
        """Return the hyperparameters that are specific to this variant."""

    def _convert_rows(self, X: Any) -> NDArray[np.floating[Any]]:
        # ``ketlearn cluster`` fits a raw table: it drops some columns, and imputes missing values.
        if self._from_table:
            return self._model.encode(to_table(self, X, reset=False))
        return to_matrix(self, X, reset=False)

    def _make_native(self) -> _core.learn.Clustering:
        return _core.learn.Clustering(self._get_model(), self._get_context())

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.ClusterAttributes = model.attributes
        native, summary = _core.learn.Clustering(model, (None, "cpu")), attributes["summary"]
        self.cluster_centers_ = native.copy_centers().astype(
            np.float32 if summary["single_precision"] else np.float64
        )
        self._from_table = attributes["from_table"]
        self.labels_ = native.copy_labels().view(np.int32)
        self.inertia_, self.n_iter_ = summary["inertia"], summary["n_iter"]
        self._n_features_out = len(self.cluster_centers_)
        for name in ("delta", "unit", "shots"):
            if hasattr(self, name):
                setattr(self, f"{name}_", summary.get(name))

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        init = model.params["init"]
        return {"init": np.array(init)} if isinstance(init, list) else {}


def distance_circuit(self: Clusterer, row: ArrayLike, members: ArrayLike) -> Circuit:
    """Return the circuit that measures the distance of ``row`` from the mean of ``members``.

    Both are centered and scaled as in the fit. ``members`` is one center, or the rows of a cluster.
    """
    return self._make_native().build_distance_circuit(
        np.ravel(row).astype(np.float64), np.atleast_2d(members).astype(np.float64)
    )
