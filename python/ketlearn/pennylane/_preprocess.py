"""The transform that validates a tape, and rewrites it for the engine."""

from typing import Any

import pennylane as qml
from pennylane.allocation import Allocate
from pennylane.devices import preprocess
from pennylane.devices.default_qubit import accepted_analytic_measurement, accepted_sample_measurement
from pennylane.exceptions import DeviceError
from pennylane.measurements import MeasurementTransform, SampleMP
from pennylane.ops import Conditional, MidMeasure

from ketlearn.pennylane._lowering import lower_circuit
from ketlearn.pennylane._measurements import SHADOWS
from ketlearn.pennylane._operations import GATES, LinearOperator, is_direct, is_postselection, strip_modifiers

DEVICE_NAME = "ketlearn.qubit"


@qml.transform  # type: ignore[untyped-decorator]
def prepare_tape(tape: Any, wires: Any) -> tuple[Any, Any]:
    """Validate ``tape``, and rewrite the operations and measurements that the engine does not support."""
    is_ready = all(is_direct(op) and not _needs_single_rows(op) for op in _split_state_prep(tape)[1])
    pipeline = qml.CompilePipeline()
    if not is_ready:
        lowered = _lower_tape(tape)
        if tape.shots and tape.batch_size is not None and any(map(_is_matrix_argument, lowered.operations)):
            # The engine samples only constant matrices, so each row needs a tape.
            tapes, postprocess = qml.CompilePipeline(
                qml.transforms.broadcast_expand, prepare_tape(wires=wires)
            )((tape,))
            return tapes, lambda results: postprocess(results)[0]
        tape = lowered
        if any(isinstance(op, Allocate) for op in tape.operations):
            pipeline.add_transform(preprocess.device_resolve_dynamic_wires, wires=wires)
    pipeline.add_transform(preprocess.validate_device_wires, wires, name=DEVICE_NAME)
    if not is_ready:
        pipeline.add_transform(_defer_measurements)
        pipeline.add_transform(_share_shots)
        # This applies PennyLane's graph-based rules if they are enabled, and rejects unsupported operations.
        has_state_prep = bool(_split_state_prep(tape)[0])
        pipeline.add_transform(
            preprocess.decompose, is_direct, skip_initial_state_prep=has_state_prep, name=DEVICE_NAME
        )
    if not is_ready or any(isinstance(measurement, SHADOWS) for measurement in tape.measurements):
        pipeline.add_transform(_split_batch)
    pipeline.add_transform(preprocess.validate_measurements, _is_analytic, _is_sampled, name=DEVICE_NAME)
    tapes, postprocess = pipeline((tape,))
    return tapes, lambda results: postprocess(results)[0]


def is_transform(measurement: Any) -> bool:
    """Return whether a measurement executes the tape itself. The shadows do so only on legacy devices."""
    return isinstance(measurement, MeasurementTransform) and not isinstance(measurement, SHADOWS)


def _is_analytic(measurement: Any) -> bool:
    return is_transform(measurement) or accepted_analytic_measurement(measurement)


def _is_sampled(measurement: Any) -> bool:
    return is_transform(measurement) or accepted_sample_measurement(measurement)


def _split_state_prep(tape: Any) -> tuple[list[Any], list[Any]]:
    """Return a list with the tape's initial ``StatePrep``, if it has one, and the other operations."""
    operations = tape.operations
    count = int(bool(operations) and isinstance(operations[0], qml.StatePrep))
    return operations[:count], operations[count:]


def _lower_tape(tape: Any) -> Any:
    with qml.QueuingManager.stop_recording():
        return tape.copy(operations=lower_circuit(tape.operations))


def _needs_single_rows(op: Any) -> bool:
    return type(op) not in GATES and is_postselection(op)


def _is_matrix_argument(op: Any) -> bool:
    return type(strip_modifiers(op.base if isinstance(op, Conditional) else op)) is LinearOperator


def _get_only_result(results: Any) -> Any:
    return results[0]


@qml.transform  # type: ignore[untyped-decorator]
def _defer_measurements(tape: Any) -> tuple[Any, Any]:
    """Replace mid-circuit measurements with lowered controlled gates."""
    if not any(isinstance(op, MidMeasure) for op in tape.operations):
        return (tape,), _get_only_result
    tapes, postprocess = qml.defer_measurements(tape)
    return [_lower_tape(deferred_tape) for deferred_tape in tapes], postprocess


@qml.transform  # type: ignore[untyped-decorator]
def _share_shots(tape: Any) -> tuple[Any, Any]:
    """Sample observables from the same shots as the outcomes of mid-circuit measurements."""
    samples = [measurement for measurement in tape.measurements if isinstance(measurement, SampleMP)]
    if not (
        any(sample.mv is not None for sample in samples) and any(sample.obs is not None for sample in samples)
    ):
        return (tape,), _get_only_result
    try:
        (tape,), postprocess = qml.transforms.diagonalize_measurements(tape, to_eigvals=True)
    except ValueError as error:
        raise DeviceError(
            f"{DEVICE_NAME} samples a mid-circuit measurement only with observables that commute "
            "on each wire."
        ) from error
    return (_lower_tape(tape),), postprocess


@qml.transform  # type: ignore[untyped-decorator]
def _split_batch(tape: Any) -> tuple[Any, Any]:
    """Make a tape for each row, for postselection and classical shadows."""
    has_shadows = any(isinstance(measurement, SHADOWS) for measurement in tape.measurements)
    if has_shadows or any(map(_needs_single_rows, tape.operations)):
        return qml.transforms.broadcast_expand(tape)  # type: ignore[no-any-return]
    return (tape,), _get_only_result
