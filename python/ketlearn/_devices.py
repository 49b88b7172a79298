"""The ``device`` keyword: the name of a simulator, or a Qiskit sampler.

A sampler may hold credentials. Copies within a process share it, a pickle omits it unless it is a known local
simulator, and its ``repr`` and its exceptions are shown only without credentials.
"""

import copy
import traceback
from numbers import Number
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from ketlearn._credentials import find_credentials, redact_text
from ketlearn.errors import DeviceError, InvalidArgumentError

if TYPE_CHECKING:
    from ketlearn.qiskit import SamplerDevice

_Estimator = TypeVar("_Estimator")

_IBM_LOCAL_MODULE = "qiskit_ibm_runtime.fake_provider."

# A sampler is a known local simulator if the modules that define it and its parts start with these.
_SAMPLER_MODULES = ("qiskit.primitives.", "qiskit_aer.primitives.", "qiskit_ibm_runtime.")
_LOCAL_PART_MODULES = {
    "_backend": (
        "qiskit.providers.basic_provider.",
        "qiskit.providers.fake_provider.",
        "qiskit_aer.backends.",
        _IBM_LOCAL_MODULE,
    ),
    "_service": (_IBM_LOCAL_MODULE,),
}
_SAMPLER_ATTRIBUTES = {*_LOCAL_PART_MODULES, "_default_shots", "_mode", "_options", "_seed", "options"}


class Sampler(Protocol):
    """Anything with the interface of Qiskit's ``BaseSamplerV2``."""

    def run(self, pubs: Any, *, shots: int | None = None) -> Any:
        """Submit a job."""


Device: TypeAlias = "str | Sampler | SamplerDevice"


class OmittedSampler:
    """The placeholder in a pickle for a sampler that may have credentials."""

    def run(self, pubs: Any, *, shots: int | None = None) -> Any:
        """Raise `DeviceError`."""
        raise DeviceError(
            "a pickle omits every sampler other than a known local simulator, since it may hold credentials; "
            "set the device again, or use joblib's 'threading' back end instead of worker processes"
        )

    def __repr__(self) -> str:
        return "<OmittedSampler>"


def to_sampler_device(device: object) -> "SamplerDevice":
    """Convert a ``device`` argument that is not a name to a `SamplerDevice`."""
    if not hasattr(device, "run") and not hasattr(device, "sampler"):
        raise InvalidArgumentError(
            f"device must be a name such as 'cpu', or a Qiskit sampler; got {describe_device(device)}"
        )
    from ketlearn.qiskit import SamplerDevice

    return device if isinstance(device, SamplerDevice) else SamplerDevice._from_bare_sampler(device)


def is_local_simulator(sampler: object) -> bool:
    """Return whether the sampler is an unmodified Qiskit sampler on a simulator or a fake back end."""
    if not type(sampler).__module__.startswith(_SAMPLER_MODULES):
        return False
    attributes = vars(sampler)
    return (
        attributes.keys() <= _SAMPLER_ATTRIBUTES
        and all(
            type(attributes[name]).__module__.startswith(modules)
            for name, modules in _LOCAL_PART_MODULES.items()
            if name in attributes
        )
        and not find_credentials(sampler)
    )


def survives_pickling(device: object) -> bool:
    """Return whether the device in a pickle can run circuits."""
    if _is_sampler_device(device):
        wrapper: Any = device
        return is_local_simulator(wrapper.sampler) and not find_credentials(wrapper.pass_manager)
    return isinstance(device, str | Number | None) or is_local_simulator(device)


def make_picklable(device: object) -> object:
    """Return ``device``, or a placeholder if it must not be pickled."""
    # A `SamplerDevice` omits its own sampler, and retains its settings.
    return device if _is_sampler_device(device) or survives_pickling(device) else OmittedSampler()


def describe_device(device: object) -> str:
    """Return a description of any ``device`` argument that has no credentials."""
    if isinstance(device, str | Number | None) or _is_sampler_device(device):
        return str(device)
    return f"<{type(device).__name__}>"


def make_device_error(
    template: str, cause: Exception, sampler: object, pass_manager: object = None
) -> DeviceError:
    """Return an error whose message is ``template``, with the sampler's exception in place of ``{cause}``.

    That exception becomes the ``__cause__`` only if nothing in its chain has a credential. Raise the result
    outside any ``except`` block, which would attach the exception as the ``__context__``.
    """
    exposed = find_credentials(cause)
    is_remote = not is_local_simulator(sampler)
    credentials = exposed | find_credentials((sampler, pass_manager), is_thorough=is_remote)
    summary = redact_text(f"{type(cause).__name__}: {cause}", credentials)
    error = DeviceError(template.replace("{cause}", summary))
    chain = "".join(traceback.format_exception(cause, limit=0))
    if not exposed and redact_text(chain, credentials) == chain:
        error.__cause__ = cause
    return error


def _is_sampler_device(device: object) -> bool:
    # A comparison of modules avoids importing Qiskit, which is optional.
    return any(kind.__module__ == "ketlearn.qiskit._sampler" for kind in type(device).__mro__)


def _has_revealing_repr(device: object) -> bool:
    if isinstance(device, str) or type(device).__repr__ is object.__repr__ or _is_sampler_device(device):
        return False
    text = repr(device)
    return redact_text(text, find_credentials(device, is_thorough=True)) != text


def shares_device(cls: type[_Estimator]) -> type[_Estimator]:
    """Decorate a scikit-learn class with a ``device`` parameter, which its clones and copies then share."""
    methods = {
        "get_params": get_params,
        "__getstate__": _get_state,
        "__copy__": _copy,
        "__deepcopy__": _deep_copy,
        "__sklearn_clone__": _clone,
    }
    for name, method in methods.items():
        setattr(cls, name, method)
    return cls


def get_params(self: Any, deep: bool = True) -> dict[str, Any]:
    """Return the parameters. A sampler whose ``repr`` shows a credential is in a `SamplerDevice`."""
    parameters: dict[str, Any] = _get_base_estimator().get_params(self, deep)
    # scikit-learn builds every repr from this dict, including that of an enclosing pipeline.
    if hasattr(self.device, "run") and _has_revealing_repr(self.device):
        parameters["device"] = to_sampler_device(self.device)
    return parameters


def _get_state(self: Any) -> dict[str, Any]:
    return {**_get_base_estimator().__getstate__(self), "device": make_picklable(self.device)}


def _copy(self: Any) -> Any:
    result = object.__new__(type(self))
    vars(result).update(vars(self))
    return result


def _deep_copy(self: Any, memo: dict[int, Any]) -> Any:
    result = memo[id(self)] = copy.copy(self)
    attributes = {name: value for name, value in vars(self).items() if name != "device"}
    vars(result).update(copy.deepcopy(attributes, memo))
    return result


def _clone(self: Any) -> Any:
    if isinstance(self.device, str):
        return _get_base_estimator().__sklearn_clone__(self)
    local = copy.copy(self)
    local.device = "cpu"
    clone = local.__sklearn_clone__()
    clone.device = self.device
    return clone


def _get_base_estimator() -> Any:
    # `import ketlearn` imports this module, and must not import scikit-learn.
    from sklearn.base import BaseEstimator

    return BaseEstimator
