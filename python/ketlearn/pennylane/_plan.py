"""Tapes of one structure, as a circuit and its compiled programs."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from cachetools import LRUCache

from ketlearn._core import Program
from ketlearn.circuit import Circuit
from ketlearn.pennylane._builder import Builder
from ketlearn.pennylane._operations import describe_operation, is_postselection
from ketlearn.readout import Readout

# The maximum number of programs that are cached for one structure.
_MAX_PROGRAMS = 32


class Arguments(NamedTuple):
    """A tape's batched values, unbatched values and optional initial state."""

    per_row: list[Any]
    shared: list[Any]
    state_prep: Any
    batch_size: int | None


def get_wire_order(tape: Any, declared: Any) -> list[Hashable]:
    """Return the tape's wires: in the device's order, or else as ``default.qubit`` orders them."""
    if declared is not None:
        return [
            *(wire for wire in declared if wire in tape.wires),
            *(w for w in tape.wires if w not in declared),
        ]
    op_wires, all_wires = list(tape.op_wires), list(tape.wires)
    is_standard = set(op_wires) == set(range(len(op_wires))) and set(all_wires) == set(range(len(all_wires)))
    return list(range(len(all_wires))) if is_standard else all_wires


def split_tape(tape: Any) -> tuple[Hashable, Arguments]:
    """Return the structure of a tape of direct operations, and its values."""
    operations, start = tape.operations, None
    if operations and isinstance(operations[0], qml.StatePrep):
        start, *operations = operations
    arguments: list[tuple[Any, int]] = []
    structure = tuple([describe_operation(op, arguments) for op in operations])
    per_row, shared, shapes = [], [], []
    batch_sizes = set() if start is None or start.batch_size is None else {start.batch_size}
    for value, ndim in arguments:
        shape = _get_shape(value)
        if len(shape) > ndim:
            per_row.append(value)
            batch_sizes.add(shape[0])
            shapes.append((None, *shape[1:]))
        else:
            shared.append(value)
            shapes.append(shape)
    if len(batch_sizes) > 1:
        raise ValueError(
            f"The batch sizes of the operations do not match, they include {sorted(batch_sizes)}."
        )
    key = structure, tuple(shapes), start and start.wires.labels, tape.wires.labels
    return key, Arguments(per_row, shared, start, batch_sizes.pop() if batch_sizes else None)


class Plan:
    """The circuit of a structure. Values with a batch axis are its inputs, and the others its weights."""

    def __init__(self, tape: Any, declared: Any, options: dict[str, Any]) -> None:
        operations = tape.operations
        operations = operations[1:] if operations and isinstance(operations[0], qml.StatePrep) else operations
        # A circuit needs a qubit, even if it only has a phase.
        self.wires = get_wire_order(tape, declared) or [0]
        self.wire_map = {wire: index for index, wire in enumerate(self.wires)}
        # The value that each ancilla must have. It holds the outcome of a postselected measurement.
        self.postselected_values: list[int] = []
        ancilla_count = sum(len(op.wires) for op in operations if is_postselection(op))
        self.circuit = Circuit(len(self.wires) + ancilla_count)
        self._options, self._programs = options, LRUCache[Hashable, Program](_MAX_PROGRAMS)

        arguments: list[list[tuple[Any, int]]] = [[] for _ in operations]
        for op, op_arguments in zip(operations, arguments, strict=True):
            describe_operation(op, op_arguments)
        total = sum(
            math.prod(_get_shape(x))
            for op_arguments in arguments
            for x, ndim in op_arguments
            if len(_get_shape(x)) <= ndim
        )
        weights, builder = iter(self.circuit.weights(total)), Builder(self.circuit, self.wire_map)

        def declare_symbols(value: Any, ndim: int) -> Any:
            shape = _get_shape(value)
            if len(shape) > ndim + 1:
                raise ValueError(
                    f"An argument with {ndim} axes may have one more for a batch; got shape {shape}."
                )
            source = weights if len(shape) <= ndim else iter(self.circuit.inputs(math.prod(shape[1:])))
            shape = shape[len(shape) > ndim :]
            return np.fromiter(source, object, math.prod(shape)).reshape(shape)[()]

        for op, op_arguments in zip(operations, arguments, strict=True):
            if is_postselection(op):
                self._postselect(op)
            else:
                builder.append(op, [declare_symbols(*argument) for argument in op_arguments])
        self.is_noisy = builder.is_noisy

    def _postselect(self, projector: Any) -> None:
        for wire, value in zip(projector.wires, projector.data[0], strict=True):
            self.circuit.cx(self.wire_map[wire], len(self.wires) + len(self.postselected_values))
            self.postselected_values.append(int(value))

    def get_program(self, key: Hashable, readout: Callable[[], Readout], **options: Any) -> Program:
        """Return the program for a readout that ``key`` identifies, and for more keywords of `compile`."""
        key = key, *options.items()
        program = self._programs.get(key)
        if program is None:
            program = self._programs[key] = self.circuit.compile(readout(), **self._options, **options)
        return program


def _get_shape(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, "shape", ()))
