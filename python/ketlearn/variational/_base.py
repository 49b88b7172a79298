"""The base class of the variational classifier and regressor."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ketlearn import _core, _methods, _schema
from ketlearn._data.tables import to_table, to_weights
from ketlearn._devices import Device, shares_device
from ketlearn._estimator import Auto, NativeEstimator, Reduce, Scale
from ketlearn._parameters import ParameterReader
from ketlearn._settings import deserialize_noise, serialize_noise
from ketlearn.circuit import Circuit
from ketlearn.noise import NoiseModel


@shares_device
@dataclass(eq=False, repr=False)
class VariationalModel(NativeEstimator):
    """The common implementation of both estimators. ``VariationalClassifier`` documents the parameters."""

    n_qubits: int | Auto = "auto"
    _: KW_ONLY
    architecture: Literal["reuploading", "dressed", "amplitude", "conv-pool", "linear"] | Circuit = (
        "reuploading"
    )
    entangle: bool = True
    n_layers: int = 3
    optimizer: Literal["adam", "lbfgs", "spsa", "natural", "nelder-mead"] = "adam"
    max_iter: int | Auto = "auto"
    batch_size: int | Auto = "auto"
    learning_rate: float = 0.05
    penalty: float | Auto = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 20
    tol: float = 1e-4
    warm_start: bool = False
    callback: Callable[[int, float], object] | None = None
    shots: int | None = None
    noise: NoiseModel | None = None
    dtype: Literal["float64", "float32"] = "float64"
    device: Device = "cpu"
    scale: Scale = "auto"
    reduce: Reduce = "auto"
    verbose: bool | Auto = "auto"

    predict = _methods.predict
    circuit_ = property(_methods.build_circuit)
    encode = _methods.encode

    @property
    def parameters_(self) -> dict[str, NDArray[np.float64]]:
        """Copies of the trained arrays, under their names in a model file."""
        return dict(self._get_model().copy_arrays())

    def _train(
        self, X: Any, convert_target: Callable[[bool], _core.Target], sample_weight: Any, *, partial: bool
    ) -> Self:
        """Fit the model. ``convert_target(is_warm_start)`` returns the native target."""
        reader = ParameterReader(self)
        start = getattr(self, "_model", None) if reader.get_flag("warm_start") or partial else None
        callback = reader.get_instance("callback", Callable, "a function of the step and its loss")  # type: ignore[arg-type]
        with self._restore_on_error(), reader.open_progress_bar() as report:
            model = _core.learn.fit_variational(
                self._make_params(reader),
                (
                    to_table(self, X, reset=start is None),
                    convert_target(start is not None),
                    to_weights(sample_weight),
                ),
                start,
                partial,
                self._get_context(),
                (report, callback),
            )
            self._finish_fit(model)
        return self

    def _make_params(self, reader: ParameterReader) -> _schema.VariationalParams:
        return {
            "architecture": {"circuit": self.architecture._native.to_struct()}
            if isinstance(self.architecture, Circuit)
            else reader.get_choice(
                "architecture", "reuploading", "dressed", "amplitude", "conv-pool", "linear"
            ),
            "entangle": reader.get_flag("entangle"),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
            "n_layers": reader.get_count("n_layers"),
            "optimizer": reader.get_choice("optimizer", "adam", "lbfgs", "spsa", "natural", "nelder-mead"),
            "max_iter": reader.get_count_or_auto("max_iter"),
            "batch_size": reader.get_count_or_auto("batch_size"),
            "learning_rate": reader.get_number("learning_rate"),
            "penalty": reader.get_number_or_auto("penalty"),
            "early_stopping": reader.get_flag("early_stopping"),
            "validation_fraction": reader.get_number("validation_fraction"),
            "n_iter_no_change": reader.get_count("n_iter_no_change"),
            "tol": reader.get_number("tol"),
            "shots": None if self.shots is None else reader.get_count("shots"),
            "noise": serialize_noise(reader.get_instance("noise", NoiseModel, "a kl.NoiseModel")),
            "scale": reader.get_scale(),
            "reduce": reader.get_reduce(),
            "dtype": reader.get_choice("dtype", "float64", "float32"),
            "seed": reader.get_seed(),
        }

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.VariationalAttributes = model.attributes
        self.penalty_ = attributes["penalty"]
        self.loss_history_ = np.array(attributes["loss_history"])
        self.validation_history_ = np.array(attributes["validation_history"])
        self.n_iter_ = len(self.loss_history_)

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        params: _schema.VariationalParams = model.params
        architecture: Any = params["architecture"]
        if isinstance(architecture, dict):
            architecture = Circuit._wrap(_core.Circuit.from_struct(architecture["circuit"]))
        return {"architecture": architecture, "noise": deserialize_noise(params["noise"])}
