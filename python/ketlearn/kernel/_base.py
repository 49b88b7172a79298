"""The base class of the kernel classifier and regressor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ketlearn import _core, _methods, _schema
from ketlearn._devices import Device, shares_device
from ketlearn._estimator import Auto, NativeEstimator, Reduce, Scale
from ketlearn._parameters import ParameterReader
from ketlearn.kernel._kernels import KINDS, QuantumKernel

Kernel = Literal["fidelity", "projected", "rbf"] | QuantumKernel


@shares_device
@dataclass(eq=False, repr=False)
class KernelModel(NativeEstimator):
    """The common implementation of both estimators. ``QuantumSVC`` documents the parameters."""

    kernel: Kernel = "fidelity"
    _: KW_ONLY
    bandwidth: float | Auto = "auto"
    n_qubits: int | Auto = "auto"
    tol: float = 1e-3
    cache_size: float = 1000.0
    device: Device = "cpu"
    scale: Scale = "auto"
    reduce: Reduce = "auto"
    verbose: bool | Auto = "auto"

    predict = _methods.predict
    circuit_ = property(_methods.build_circuit)
    encode = _methods.encode

    def _make_params(self, reader: ParameterReader) -> _schema.KernelParams:
        """Return the shared hyperparameters, with defaults for estimator-specific hyperparameters."""
        seed = reader.get_seed()
        kernel = (
            self.kernel
            if isinstance(self.kernel, QuantumKernel)
            else reader.get_choice("kernel", *KINDS, "rbf")
        )
        if isinstance(kernel, str) and kernel in KINDS:
            kernel = KINDS[kernel]()
        return {
            "kernel": "rbf" if isinstance(kernel, str) else kernel._to_struct(seed),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
            "bandwidth": reader.get_number_or_auto("bandwidth"),
            "C": None,
            "class_weight": "none",
            "alpha": None,
            "fit_intercept": True,
            "scale": reader.get_scale(),
            "reduce": reader.get_reduce(),
            "tol": reader.get_number("tol"),
            "cache_size": reader.get_number("cache_size"),
            "seed": seed,
        }

    def _get_device(self) -> Device:
        """Return the estimator's device or, if that is the default, its kernel's."""
        return getattr(self.kernel, "device", "cpu") if self.device == "cpu" else self.device

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        attributes: _schema.KernelAttributes = model.attributes
        self.bandwidth_ = attributes["bandwidth"]
        self.support_: NDArray[np.intp] = np.array(attributes["support"], dtype=np.intp)

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        struct = model.params["kernel"]
        if struct == "rbf":
            return {}
        ((kind, fields),) = struct.items()
        is_default = struct == KINDS[kind]()._to_struct(0)
        return {"kernel": kind if is_default else KINDS[kind]._from_struct(fields)}
