"""The device."""

import sys
import threading
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import autograd
import numpy as np
import pennylane as qml
from cachetools import LRUCache
from numpy.typing import DTypeLike
from pennylane.devices import Device, ExecutionConfig, MCMConfig
from pennylane.devices.modifiers import simulator_tracking, single_tape_support

from ketlearn._devices import describe_device
from ketlearn._tracing import find_framework, require_constant
from ketlearn.circuit import Circuit
from ketlearn.pennylane._frameworks import get_framework
from ketlearn.pennylane._measurements import Execution
from ketlearn.pennylane._plan import Plan, split_tape
from ketlearn.pennylane._preprocess import DEVICE_NAME, is_transform, prepare_tape
from ketlearn.readout import Z

# The maximum number of structures whose plans a device caches.
_MAX_PLANS = 128

# The names under which a QNode may ask for the engine's gradients.
_METHODS = ("best", "backprop", "adjoint", "device")

_CACHE_LOCK = threading.Lock()


@simulator_tracking
@single_tape_support
class KetlearnQubit(Device):  # type: ignore[misc]
    """ketlearn's engine as a PennyLane device: ``qml.device("ketlearn.qubit")``.

    Parameters
    ----------
    wires : int or sequence of labels, default: those of each circuit
        The wires.
    shots : int or sequence of ints, optional
        The default shots of its QNodes.
    seed : int, Generator, JAX key, None or "global", default="global"
        The seed of the shots. "global" draws one from NumPy's global generator, as ``default.qubit`` does.
    dtype, threads, device
        As in `Circuit.compile`.

    Examples
    --------
    >>> import pennylane as qml
    >>> @qml.qnode(qml.device("ketlearn.qubit"))
    ... def circuit(x):
    ...     qml.RX(x, wires="a")
    ...     return qml.expval(qml.Z("a"))
    >>> circuit([0.1, 0.2]).round(4)
    array([0.995 , 0.9801])
    """

    name = DEVICE_NAME

    def __init__(
        self,
        wires: Any = None,
        shots: Any = None,
        *,
        seed: Any = "global",
        dtype: DTypeLike = "float64",
        threads: int | None = None,
        device: str = "cpu",
    ) -> None:
        super().__init__(wires=wires, shots=shots)
        if not isinstance(device, str):
            raise TypeError(f"device must be the name of a simulator; got {describe_device(device)}")
        self._rng = _make_rng(seed)
        self._options: dict[str, Any] = {"dtype": dtype, "threads": threads, "device": device}
        Circuit(1).compile(Z(0), **self._options)  # Rejects an invalid option now.
        self._plans = LRUCache[Hashable, Plan](_MAX_PLANS)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": LRUCache(_MAX_PLANS)}

    def supports_derivatives(self, execution_config: Any = None, circuit: Any = None) -> bool:
        """Return whether the engine can differentiate. With shots, PennyLane must."""
        if execution_config is not None and execution_config.gradient_method not in _METHODS:
            return False
        return circuit is None or not circuit.shots

    supports_vjp = supports_derivatives

    def setup_execution_config(self, config: Any = None, circuit: Any = None) -> Any:
        """Return the settings of an execution.

        Every name of the engine's gradient method is reported to PennyLane as "backprop". PennyLane then
        passes the framework's native arrays, and the device registers its adjoint pass with that framework.
        """
        config = config or ExecutionConfig()
        changes: dict[str, Any] = {}
        if config.mcm_config.mcm_method != "deferred":
            changes["mcm_config"] = MCMConfig("deferred", config.mcm_config.postselect_mode)
        if config.gradient_method in _METHODS and not (
            config.gradient_method == "backprop" and config.use_device_gradient
        ):
            changes |= {"gradient_method": "backprop", "use_device_gradient": True}
        return replace(config, **changes) if changes else config

    def preprocess_transforms(self, execution_config: Any = None) -> Any:
        """Return the pipeline that rewrites a tape to the operations that `execute` supports."""
        config, pipeline = execution_config or ExecutionConfig(), qml.CompilePipeline()
        # With any other method, PennyLane differentiates, and converts the parameters after this transform.
        is_wrapped = config.gradient_method != "backprop" and config.interface.value not in ("numpy", "auto")
        if is_wrapped and config.convert_to_numpy and not config.use_device_gradient:
            pipeline.add_transform(qml.transforms.convert_to_numpy_parameters)
        pipeline.add_transform(prepare_tape, wires=self.wires)
        return pipeline

    def execute(self, circuits: Sequence[Any], execution_config: Any = None) -> tuple[Any, ...]:
        """Return the results of tapes that have been through `preprocess_transforms`."""
        config = execution_config or ExecutionConfig()
        with qml.QueuingManager.stop_recording():
            return tuple(self._execute(tape, config) for tape in circuits)

    def compute_vjp(
        self, circuits: Sequence[Any], cotangents: Sequence[Any], execution_config: Any = None
    ) -> Any:
        """Return each tape's vector-Jacobian product with respect to its trainable parameters."""
        return tuple(
            tuple(self._make_pullback(tape)[0](tape_cotangents))
            for tape, tape_cotangents in zip(circuits, cotangents, strict=True)
        )

    def compute_derivatives(self, circuits: Sequence[Any], execution_config: Any = None) -> tuple[Any, ...]:
        """Return each tape's Jacobian of its real results with respect to its trainable parameters."""
        return tuple(
            _unwrap_single([self._compute_jacobian(tape, measurement) for measurement in tape.measurements])
            for tape in circuits
        )

    def _execute(self, tape: Any, config: Any) -> Any:
        if not tape.measurements:
            return ()
        if is_transform(tape.measurements[0]):
            return _unwrap_single([measurement.process(tape, self) for measurement in tape.measurements])
        key, arguments = split_tape(tape)
        with _CACHE_LOCK:
            plan = self._plans.get(key)
        if plan is None:
            plan = Plan(tape, self.wires, self._options)
            with _CACHE_LOCK:
                self._plans[key] = plan
        if tape.shots:
            execution = Execution(plan, arguments, get_framework("numpy"))
            discards_shots = config.mcm_config.postselect_mode in (None, "hw-like")
            results = (
                execution.sample(tape.measurements, shot_count, self._rng, discards_shots)
                for shot_count in tape.shots
            )
            return _unwrap_single([_unwrap_single(shot_result) for shot_result in results])
        interface = config.interface.value
        if config.gradient_method != "backprop" or interface in ("numpy", "auto"):
            interface = find_framework(tape.get_parameters(trainable_only=False)) or "numpy"
        return _unwrap_single(
            Execution(plan, arguments, get_framework(interface)).measure_exactly(tape.measurements)
        )

    def _make_pullback(self, tape: Any) -> tuple[Any, Any]:
        """Return the pullback with respect to the tape's trainable parameters, and the tape's results."""
        config = ExecutionConfig(interface="autograd", gradient_method="backprop")

        def compute_results(values: Sequence[Any]) -> Any:
            bound = tape.bind_new_parameters(list(values), tape.trainable_params)
            tapes, postprocess = self.preprocess_transforms(config)((bound,))
            with qml.QueuingManager.stop_recording():
                (outputs,) = postprocess([self._execute(expanded_tape, config) for expanded_tape in tapes])
            return autograd.builtins.tuple(outputs) if len(tape.measurements) > 1 else outputs

        start = tuple(np.asarray(parameter) + 0.0 for parameter in tape.get_parameters())
        return autograd.make_vjp(compute_results)(start)  # type: ignore[no-any-return]

    def _compute_jacobian(self, tape: Any, measurement: Any) -> Any:
        trained = list(tape.trainable_params)
        pullback, values = self._make_pullback(
            tape.copy(measurements=[measurement], trainable_params=trained)
        )
        shape = np.shape(values)
        rows = [pullback(unit.reshape(shape)) for unit in np.eye(np.size(values))]
        return _unwrap_single(
            [np.reshape(column, shape + np.shape(column[0])) for column in zip(*rows, strict=True)]
        )


def _unwrap_single(results: Sequence[Any]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


def _make_rng(seed: Any) -> np.random.Generator:
    require_constant("seed", seed)
    if isinstance(seed, str) and seed == "global":
        # The same draw as in default.qubit, so that NumPy's global stream continues as it does there.
        seed = np.random.randint(10_000_000)  # noqa: NPY002
    elif (jax := sys.modules.get("jax")) and isinstance(seed, jax.Array):
        is_typed_key = jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key)
        seed = np.ravel(jax.random.key_data(seed) if is_typed_key else seed)
    return np.random.default_rng(seed)
