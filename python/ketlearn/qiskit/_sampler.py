"""A Qiskit sampler, as a device."""

import copy
import hashlib
import weakref
from contextlib import suppress
from typing import Any, Self

from ketlearn import _arguments
from ketlearn._devices import OmittedSampler, describe_device, make_device_error, survives_pickling
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.qiskit._call import DeviceCache, SamplerCall
from ketlearn.qiskit._transpilation import TranspiledCircuit, get_backend, transpile_circuit

_MAX_CACHED_CIRCUITS = 64

# The cache of each live bare sampler, by id, since a sampler need not be hashable.
_BARE_SAMPLER_CACHES: dict[int, DeviceCache] = {}

# Existing pickles refer to these classes by these names.
_Memory, _SignedOut = DeviceCache, OmittedSampler


class SamplerDevice:
    """A ``SamplerV2`` with settings. Pass it as ``device=``; a bare sampler has the default settings.

    Each circuit is transpiled once, with its angles as parameters. If a job fails, the call raises
    `DeviceError`, and repeating the call submits only the jobs that had not finished. Ctrl-C cancels the
    current job. A pickle omits ``sampler`` unless it is a known local simulator.

    Parameters
    ----------
    sampler : BaseSamplerV2
        The sampler that runs the jobs.
    shots : int, default: the sampler's own default, or 1,024
        The shots of each circuit, if the program or model specifies none.
    pass_manager : PassManager, optional
        The transpiler. The default is Qiskit's preset for the sampler's back end, if it has one.
    max_executions : int, default=1_000_000
        The maximum of rows times shots in one job. IBM's service accepts up to ten million.
    max_circuits : int, default: the back end's ``max_circuits``
        The maximum number of rows in one job.
    max_shots : int, default: the limit in the back end's options
        The maximum number of shots of one row in one job. More are split into several jobs.
    retries : int, default=0
        The number of retries for each job before the call fails. A job that failed is submitted again, a
        job that could not be polled is polled again, and a job that was cancelled is not retried.

    Examples
    --------
    >>> import ketlearn as kl
    >>> from qiskit.primitives import StatevectorSampler
    >>> kl.Circuit(2).x(0).sample(100, device=SamplerDevice(StatevectorSampler(), max_shots=60))
    {'10': 100}
    """

    def __init__(
        self,
        sampler: Any,
        *,
        shots: int | None = None,
        pass_manager: Any = None,
        max_executions: int = 1_000_000,
        max_circuits: int | None = None,
        max_shots: int | None = None,
        retries: int = 0,
    ) -> None:
        if not hasattr(sampler, "run") or hasattr(sampler, "target"):
            hint = "; wrap a back end as BackendSamplerV2(backend=...)" if hasattr(sampler, "target") else ""
            raise InvalidArgumentError(
                f"sampler must be a Qiskit SamplerV2{hint}; got {describe_device(sampler)}"
            )
        self.sampler, self.pass_manager, self._cache = sampler, pass_manager, DeviceCache()
        backend = get_backend(sampler)
        owners = sampler, getattr(sampler, "options", None)
        default_shots = [getattr(owner, "default_shots", None) for owner in owners]
        shot_range = getattr(getattr(backend, "options", None), "validator", {}).get("shots")
        backend_max_shots = shot_range[1] if isinstance(shot_range, tuple) else None
        backend_max_circuits = getattr(backend, "max_circuits", None)
        self.max_executions = _choose_count("max_executions", max_executions)
        self.shots = _choose_count("shots", shots, *(n for n in default_shots if isinstance(n, int)), 1024)
        self.max_circuits = _choose_count("max_circuits", max_circuits, backend_max_circuits, max_executions)
        self.max_shots = _choose_count("max_shots", max_shots, backend_max_shots, max_executions)
        self.retries = _arguments.check_count("retries", retries)

    def __repr__(self) -> str:
        return f"<SamplerDevice: {type(self.sampler).__name__}, shots={self.shots}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_cache"}
        return (
            state if survives_pickling(self) else state | {"sampler": OmittedSampler(), "pass_manager": None}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy that had the saved results too would use the same shots twice.
        vars(self).update(state, _cache=DeviceCache())

    def __copy__(self) -> Self:
        result = object.__new__(type(self))
        result.__setstate__(vars(self))
        return result

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return copy.copy(self)

    @classmethod
    def _from_bare_sampler(cls, sampler: Any) -> Self:
        """Return a device with the default settings, whose cache lasts as long as ``sampler`` does."""
        device, key = cls(sampler), id(sampler)
        with suppress(TypeError):  # The sampler does not support weak references.
            if key not in _BARE_SAMPLER_CACHES:
                weakref.finalize(sampler, _BARE_SAMPLER_CACHES.pop, key, None)
            device._cache = _BARE_SAMPLER_CACHES.setdefault(key, device._cache)
        return device

    def _start_call(self) -> SamplerCall:
        return SamplerCall(self, self._cache)

    def _transpile(self, circuit: Circuit) -> tuple[bytes, TranspiledCircuit]:
        """Return the digest and the transpiled form of a circuit whose angles are numbers or inputs."""
        digest, cached = hashlib.sha256(circuit.to_json().encode()).digest(), self._cache.circuits
        try:
            transpiled = cached.pop(digest, None) or transpile_circuit(
                circuit, get_backend(self.sampler), self.pass_manager
            )
        except Exception as error:
            template = f"a circuit of {circuit.n_qubits} qubits could not be transpiled: {{cause}}"
            failure = make_device_error(template, error, self.sampler, self.pass_manager)
        else:
            cached[digest] = transpiled
            for expired in list(cached)[:-_MAX_CACHED_CIRCUITS]:
                cached.pop(expired, None)
            return digest, transpiled
        raise failure


def _choose_count(name: str, *candidates: int | None) -> int:
    """Return the first candidate that is not None, validated as a positive integer."""
    return _arguments.check_count(
        name, next((candidate for candidate in candidates if candidate is not None), 0), minimum=1
    )
