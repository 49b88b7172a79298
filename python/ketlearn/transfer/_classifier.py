"""The transfer classifier."""

import warnings
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from ketlearn import _core
from ketlearn._extras import require_extra
from ketlearn._load import to_estimator
from ketlearn._parameters import ParameterReader
from ketlearn.errors import DataError, DroppedColumnWarning, InvalidArgumentError, ModelFileError
from ketlearn.transfer._circuit import CircuitBackbone, is_quantum
from ketlearn.transfer._image_directory import list_labeled_images
from ketlearn.variational import VariationalClassifier


class Backbone(Protocol):
    """A frozen network."""

    def compute_features(self, X: Any, *, states: bool, progress: bool | None) -> Any:
        """Return the features of each row. With ``states``, a circuit returns its output states."""

    def serialize(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings and the binary parts for a model file."""


@dataclass(eq=False, repr=False)
class TransferClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A frozen backbone and a trained head, each of them classical or quantum (Mari et al. 2020).

    Parameters
    ----------
    backbone : str, path, torch module, fitted variational model or Circuit, default="resnet18.a1_in1k"
        A classical backbone is the name of a timm model, whose weights are downloaded from Hugging Face; a
        weights file named after such a model; or any module that outputs features. It accepts image paths or
        PIL images, and a module also accepts an array. A quantum backbone accepts the type that it was
        trained on: a table, or `ketlearn.States`.
    head : {"quantum", "classical"} or VariationalClassifier, default="quantum"
        The paper's dressed circuit, a linear model, or a custom model. A quantum head starts from the state
        of a quantum backbone, and a classical head measures X, Y and Z on each of its qubits.
    weights : path, optional
        A local file with the weights of the timm model that ``backbone`` names.
    preprocess : callable, optional
        Maps a PIL image to a tensor. The default is the timm model's transform, or else ImageNet's.
    cut : int, optional
        The number of layers of a quantum backbone to retain or, if negative, to drop. None retains all.
    random_state, n_jobs, verbose
        As in `ketlearn.variational.VariationalClassifier`.

    Attributes
    ----------
    head_ : VariationalClassifier
        The trained head.
    classes_ : array
        The sorted labels.
    resources_ : dict
        The device cost of the ``"fit"`` and of one ``"prediction"``, including a quantum backbone's gates.
        ``"backbone"`` is the cost of that backbone alone.
    """

    backbone: Any = "resnet18.a1_in1k"
    head: Literal["quantum", "classical"] | VariationalClassifier = "quantum"
    _: KW_ONLY
    weights: str | PathLike[str] | None = None
    preprocess: Any = None
    cut: int | None = None
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = None
    verbose: bool | Literal["auto"] = "auto"

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train the head. Without ``y``, ``X`` is a directory with a subdirectory of images per class."""
        X, y = list_labeled_images(X) if y is None else (X, y)
        if isinstance(X, str | PathLike) or not hasattr(X, "__len__"):
            raise DataError(f"with y, X must be a list of images or of rows; got {X!r:.200}")
        if len(X) != len(y):
            raise DataError(f"y must have a label for each of the {len(X)} rows; got {len(y)}")
        head, backbone = self._make_head(), self._make_backbone()
        features = self._compute_features(backbone, head, X)
        with warnings.catch_warnings():
            # The head's columns are internal features, so constant columns are expected.
            warnings.simplefilter("ignore", DroppedColumnWarning)
            head.fit(features, y, sample_weight)
        return self._set_fitted_attributes(backbone, head, len(X))

    def transform(self, X: Any) -> Any:
        """Return the input of the head: the backbone's features or states."""
        check_is_fitted(self)
        return self._compute_features(self._backbone, self.head_, X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the most probable label of each row."""
        features = self.transform(X)
        return self.head_.predict(features)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probability of each of ``classes_``."""
        features = self.transform(X)
        return self.head_.predict_proba(features)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy. Without ``y``, ``X`` is a directory as in `fit`."""
        return float(super().score(*(list_labeled_images(X) if y is None else (X, y)), sample_weight))

    def save(self, path: str | PathLike[str]) -> None:
        """Atomically write the head and the backbone's weights to one model file."""
        check_is_fitted(self)
        settings, parts = self._backbone.serialize()
        file_settings: dict[str, Any] = {
            "backbone": settings,
            "head": self.head if isinstance(self.head, str) else None,
        }
        if self._row_count is not None:
            file_settings["rows"] = self._row_count
        _core.learn.Transfer.save(
            path, file_settings, parts | {"head": self.head_._model.__getnewargs__()[0]}
        )

    @classmethod
    def load(cls, path: str | PathLike[str], backbone: Any = None, preprocess: Any = None) -> Self:
        """Like ``ketlearn.load``. Model files contain no code, so pass any custom module or transform."""
        if (stored := _core.learn.Transfer.load(path)) is None:
            raise ModelFileError(f"{path} holds another kind of model than a TransferClassifier")
        return cls._restore(*stored, backbone, preprocess)

    @classmethod
    def _restore(
        cls, settings: dict[str, Any], parts: dict[str, bytes], module: Any = None, preprocess: Any = None
    ) -> Self:
        try:
            head = to_estimator(_core.Model(parts["head"]))
            backbone: Backbone
            if "circuit" in settings["backbone"]:
                backbone, options = CircuitBackbone.restore(settings["backbone"], parts)
            else:
                with require_extra("transfer"):
                    from ketlearn.transfer import _network
                backbone, options = _network.restore(settings["backbone"], parts, module, preprocess)
            estimator = cls(head=settings["head"] or clone(head), random_state=head.random_state, **options)
            return estimator._set_fitted_attributes(backbone, head, settings.get("rows"))
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelFileError(
                f"not a usable ketlearn model file: its parts are damaged ({error!r})"
            ) from error

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's default clone would reset the trained backbone.
        params = self.get_params(deep=False)
        return type(self)(**params | {"head": clone(self.head, safe=False)})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _make_head(self) -> VariationalClassifier:
        reader = ParameterReader(self)
        if isinstance(self.head, VariationalClassifier):
            head: VariationalClassifier = clone(self.head)
            return head.set_params(random_state=reader.get_seed()) if head.random_state is None else head
        options: dict[str, Any] = {
            "random_state": reader.get_seed(),
            "n_jobs": self.n_jobs,
            "verbose": self.verbose,
            "reduce": None,
        }
        if reader.get_choice("head", "quantum", "classical") == "classical":
            return VariationalClassifier(architecture="linear", **options)
        if is_quantum(self.backbone):
            return VariationalClassifier(**options)
        return VariationalClassifier(architecture="dressed", n_layers=6, learning_rate=0.01, **options)

    def _make_backbone(self) -> Backbone:
        is_circuit = is_quantum(self.backbone)
        for name in ["weights", "preprocess"] if is_circuit else ["cut"]:
            if getattr(self, name) is not None:
                raise InvalidArgumentError(
                    f"{name} must be None with a {'quantum' if is_circuit else 'classical'} backbone; "
                    f"got {getattr(self, name)!r:.200}"
                )
        if is_circuit:
            return CircuitBackbone.from_source(self.backbone, self.cut)
        with require_extra("transfer"):
            from ketlearn.transfer import _network
        return _network.create_backbone(self.backbone, self.weights, self.preprocess)

    def _compute_features(self, backbone: Backbone, head: VariationalClassifier, X: Any) -> Any:
        verbose = ParameterReader(self).get_choice("verbose", "auto", True, False)
        return backbone.compute_features(
            X, states=_takes_states(head), progress=None if verbose == "auto" else verbose == "true"
        )

    def _set_fitted_attributes(
        self, backbone: Backbone, head: VariationalClassifier, row_count: int | None
    ) -> Self:
        self._backbone, self.head_, self.classes_ = backbone, head, head.classes_
        head_resources: dict[str, Any] = dict(head.resources_)
        self.resources_, self._row_count = dict(head_resources), None
        if isinstance(backbone, CircuitBackbone):
            states = _takes_states(head)
            # Only the cost of a classical head depends on the row count, which format 1 files lack.
            self._row_count = None if states else row_count
            for job, count in [("fit", self._row_count), ("prediction", 1)]:
                self.resources_[job] = backbone.add_resources(head_resources[job], count, states=states)
            self.resources_["backbone"] = vars(backbone.circuit.resources())
        return self


def _takes_states(head: VariationalClassifier) -> bool:
    return head.architecture != "linear"
