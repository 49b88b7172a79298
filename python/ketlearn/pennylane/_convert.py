"""PennyLane's circuit functions, as circuits and programs."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import pennylane as qml
from pennylane.measurements import ExpectationMP, ProbabilityMP, StateMP

from ketlearn._core import Program
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.expression import has_symbols
from ketlearn.pennylane._builder import Builder
from ketlearn.pennylane._observables import get_pauli_terms, to_observable
from ketlearn.pennylane._plan import get_wire_order
from ketlearn.readout import Probabilities, Readout, State

Shape: TypeAlias = int | Sequence[int]


def to_circuit(
    function: Callable[..., Any],
    inputs: int = 0,
    weights: Shape | Mapping[str, Shape] | None = None,
    wires: int | Iterable[Hashable] | None = None,
) -> Circuit:
    """Return the circuit that a PennyLane function or QNode builds when it is called on symbols.

    Its final measurements are omitted, and mid-circuit measurements write classical bits in order. The
    function must not branch on the values of its arguments. For amplitudes, start it with
    ``qml.StatePrep(x, wires)``, which then normalizes.

    Parameters
    ----------
    function : callable or QNode
        It is called with one row of inputs, if there are any, and then with the weights.
    inputs : int, default=0
        The number of input columns.
    weights : shape or dict of shapes, optional
        The shape of the weights. With a dict, each group is passed under its name, as a keyword.
    wires : int or sequence of labels, optional
        The wire of each qubit. The default is the wires of a QNode's device, or else those that are used.

    Examples
    --------
    >>> import pennylane as qml
    >>> def model(x, w):
    ...     qml.AngleEmbedding(x, wires=[0, 1])
    ...     qml.BasicEntanglerLayers(w, wires=[0, 1])
    >>> to_circuit(model, inputs=2, weights=(3, 2))
    <Circuit: qubits=2, inputs=2, weights={'weights': (3, 2)}, instructions=11>
    """
    return _trace(function, inputs, weights, wires)[0]


def to_program(
    function: Callable[..., Any],
    inputs: int = 0,
    weights: Shape | Mapping[str, Shape] | None = None,
    wires: int | Iterable[Hashable] | None = None,
    **options: Any,
) -> Program:
    """Return `to_circuit`'s circuit, compiled for what the function returns.

    That must be expectation values, one ``qml.probs`` of wires, or ``qml.state()``. Further keywords go to
    `Circuit.compile`, and a QNode's shots are the default for ``shots``.

    Examples
    --------
    >>> import pennylane as qml
    >>> def model(x):
    ...     qml.RX(x[0], wires="a")
    ...     return qml.expval(qml.Z("a"))
    >>> to_program(model, inputs=1)([[0.54]]).round(4)
    array([[0.8577]])
    """
    circuit, measurements, wire_map = _trace(function, inputs, weights, wires)
    if isinstance(function, qml.QNode):
        options = {"shots": function.shots.total_shots} | options
    return circuit.compile(_to_readout(measurements, wire_map), **options)


def _trace(
    function: Any, input_count: int, weights: Any, wires: Any
) -> tuple[Circuit, list[Any], dict[Any, int]]:
    if isinstance(function, qml.QNode):
        if len(function.compile_pipeline):
            raise InvalidArgumentError("a QNode that is converted must have no transforms; convert its func")
        function, wires = function.func, function.device.wires if wires is None else wires
    # The width is known only after the call, so the symbols are first those of a narrow circuit.
    placeholder = Circuit(1)
    groups = weights if isinstance(weights, Mapping) else {} if weights is None else {"weights": weights}
    row, weight_symbols = (
        placeholder.inputs(input_count),
        {name: placeholder.weights(shape, name) for name, shape in groups.items()},
    )
    positional = ([row] if input_count else []) + (
        [] if isinstance(weights, Mapping) else list(weight_symbols.values())
    )
    try:
        tape = qml.tape.make_qscript(function)(
            *positional, **weight_symbols if isinstance(weights, Mapping) else {}
        )
    except TypeError as error:
        error.add_note("The function was called on symbols, which have no values. See to_circuit.")
        raise
    order = get_wire_order(tape, None) if wires is None else range(wires) if isinstance(wires, int) else wires
    wire_map = {wire: index for index, wire in enumerate(order)}
    if extra := [wire for wire in tape.wires if wire not in wire_map]:
        raise InvalidArgumentError(f"the function must act on the wires {list(wire_map)}; got {extra}")
    circuit = Circuit._wrap(Circuit(len(wire_map))._native, placeholder._family)
    circuit.inputs(input_count)
    for name, shape in groups.items():
        circuit.weights(shape, name)
    builder = Builder(circuit, wire_map)
    with qml.QueuingManager.stop_recording():
        for op in tape.operations:
            if isinstance(op, qml.StatePrep) and has_symbols(op.data):
                circuit.encode_amplitudes(op.data[0], [wire_map[wire] for wire in op.wires])
            else:
                builder.append(op, op.data)
    return circuit, tape.measurements, wire_map


def _to_readout(measurements: list[Any], wire_map: dict[Any, int]) -> Readout:
    if measurements and all(
        type(measurement) is ExpectationMP and measurement.obs is not None for measurement in measurements
    ):
        return [
            to_observable(get_pauli_terms(measurement.obs) or measurement.obs, wire_map)
            for measurement in measurements
        ]
    match measurements:
        case [only] if type(only) is ProbabilityMP and only.obs is None and only.mv is None:
            return Probabilities([wire_map[wire] for wire in only.wires] or None)
        case [only] if type(only) is StateMP:
            return State()
    raise InvalidArgumentError(
        f"the function must return expectation values, probabilities or the state; got {measurements}"
    )
