"""Circuit construction, transformation, drawing and serialization, compared with Qiskit."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import ketlearn as kl
from benchmarks.circuits import draw_angles, make_rng
from benchmarks.libraries import cirq, import_lazily, qiskit, qulacs
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)

bridge, qasm2, qasm3, qpy = map(
    import_lazily, ["ketlearn.qiskit", "qiskit.qasm2", "qiskit.qasm3", "qiskit.qpy"]
)

QUBIT_COUNT = 17
GATES = "{} gates, 17 qubits"

Gates = list[tuple[str, tuple[Any, ...]]]


def draw_gates(count: int, names: str = "h cx rz ry", rotation_angles: Any = None) -> Gates:
    """Return each gate's method name and arguments, which are the same in both libraries."""
    generator, shapes = make_rng(), {"h": (0, 1), "rz": (1, 1), "ry": (1, 1), "cx": (0, 2), "ccx": (0, 3)}
    gates: Gates = []
    choices = (
        generator.choice(names.split(), count).tolist(),
        generator.integers(QUBIT_COUNT, size=count).tolist(),
    )
    for name, first, angle in zip(
        *choices, draw_angles(count).tolist() if rotation_angles is None else rotation_angles, strict=True
    ):
        angle_count, width = shapes.get(name, (1, 2))
        gates.append((name, (*[angle] * angle_count, *((first + 5 * k) % QUBIT_COUNT for k in range(width)))))
    return gates


def append_gates(circuit: Any, gates: Gates) -> Any:
    """Append gates to a circuit of either library."""
    for name, arguments in gates:
        getattr(circuit, name)(*arguments)
    return circuit


def _compare_with_qiskit(
    gates: Gates, ketlearn_function: Callable[[Any], Any], qiskit_function: Callable[[Any], Any]
) -> dict[str, Implementation]:
    """Return implementations that apply each library's function to its prebuilt circuit."""
    return {
        KETLEARN: Implementation(
            lambda: partial(ketlearn_function, append_gates(kl.Circuit(QUBIT_COUNT), gates))
        ),
        "Qiskit": Implementation(
            lambda: partial(qiskit_function, append_gates(qiskit.QuantumCircuit(QUBIT_COUNT), gates))
        ),
    }


def _to_cirq(gates: Gates) -> Any:
    def make_operation(name: str, arguments: Any) -> Any:
        gate = getattr(cirq, name)(arguments[0]) if name[0] == "r" else getattr(cirq, name.upper())
        return gate.on(*map(cirq.LineQubit, arguments[name[0] == "r" :]))

    return cirq.Circuit(make_operation(*gate) for gate in gates)


def _decompose_in_qiskit(circuit: Any) -> Any:
    return qiskit.transpile(circuit, basis_gates=["cx", "h", "t", "tdg", "ry", "rz"], optimization_level=0)


@register_job("", GATES, 1303, make_peer_rule())
def benchmark_building(count: int) -> Implementations:
    """Append gates one at a time."""
    gates = draw_gates(count)

    def prepare_qulacs() -> Step:
        names = {"h": "add_H_gate", "cx": "add_CNOT_gate", "rz": "add_RotZ_gate", "ry": "add_RotY_gate"}
        qulacs_gates = [
            (names[name], arguments[::-1] if name[0] == "r" else arguments) for name, arguments in gates
        ]
        return lambda: append_gates(qulacs.QuantumCircuit(QUBIT_COUNT), qulacs_gates).get_gate_count()

    return {
        KETLEARN: lambda: len(append_gates(kl.Circuit(QUBIT_COUNT), gates)),
        "Qiskit": lambda: len(append_gates(qiskit.QuantumCircuit(QUBIT_COUNT), gates)),
        "Qulacs": Implementation(prepare_qulacs),
    }


@register_job("Circuit.compile", GATES, 709, make_baseline_rule("transpiling, which also merges gates"))
def benchmark_compiling(count: int) -> Implementations:
    """Compile a circuit."""
    return _compare_with_qiskit(
        draw_gates(count),
        lambda circuit: circuit.compile(kl.State()),
        lambda circuit: qiskit.transpile(circuit, basis_gates=["u", "cx"], optimization_level=1),
    )


@register_job("Circuit.bind", GATES, 1109, make_peer_rule())
def benchmark_bind(count: int) -> Implementations:
    """Bind a value to the weight of every gate."""
    values = draw_angles(count)

    def prepare_ketlearn() -> Step:
        circuit = kl.Circuit(QUBIT_COUNT)
        append_gates(circuit, draw_gates(count, "ry rzz", circuit.weights(count)))
        return lambda: len(circuit.bind(None, values))

    def prepare_qiskit() -> Step:
        gates = draw_gates(count, "ry rzz", qiskit.circuit.ParameterVector("w", count))
        circuit = append_gates(qiskit.QuantumCircuit(QUBIT_COUNT), gates)
        return lambda: len(circuit.assign_parameters(values))

    return {KETLEARN: Implementation(prepare_ketlearn), "Qiskit": Implementation(prepare_qiskit)}


@register_job("Circuit.compose Circuit.copy Circuit.inverse", GATES, 907, make_peer_rule())
def benchmark_composing(count: int) -> Implementations:
    """Compose a copy of a circuit with its inverse."""
    return _compare_with_qiskit(
        draw_gates(count),
        lambda circuit: len(circuit.copy().compose(circuit.inverse())),
        lambda circuit: len(circuit.compose(circuit.inverse())),
    )


@register_job("Circuit.controlled", GATES, 97, make_baseline_rule("a controlled gate for each"))
def benchmark_controlling(count: int) -> Implementations:
    """Add one control to a circuit."""
    return _compare_with_qiskit(
        draw_gates(count),
        lambda circuit: circuit.controlled(),
        lambda circuit: [gate.operation.control(annotated=False) for gate in circuit.data],
    )


@register_job("Circuit.decompose", GATES, 811, make_peer_rule())
def benchmark_decompose(count: int) -> Implementations:
    """Decompose multi-qubit gates into CX and one-qubit gates."""
    return _compare_with_qiskit(
        draw_gates(count, "h ccx cry rzz"),
        lambda circuit: circuit.decompose().n_qubits,
        lambda circuit: _decompose_in_qiskit(circuit).num_qubits,
    )


@register_job("Circuit.resources", GATES, 811, make_peer_rule())
def benchmark_resources(count: int) -> Implementations:
    """Count the CX gates and the depth of the decomposed circuit."""

    def count_cx_gates(circuit: Any) -> Any:
        lowered = _decompose_in_qiskit(circuit)
        lowered.depth()
        return lowered.count_ops()["cx"]

    return _compare_with_qiskit(
        draw_gates(count, "h ccx cry rzz"), lambda circuit: circuit.resources().cx_gates, count_cx_gates
    )


@register_job("Circuit.draw", GATES, 53, make_baseline_rule("a different diagram style", 2))
def benchmark_draw_text(count: int) -> Implementations:
    """Draw a circuit as text."""
    gates = draw_gates(count)
    implementations = _compare_with_qiskit(
        gates, lambda circuit: circuit.draw(), lambda circuit: str(circuit.draw("text"))
    )
    return implementations | {"Cirq": Implementation(lambda: _to_cirq(gates).to_text_diagram, "cirq")}


@register_job("Circuit.to_svg", GATES, 31, make_baseline_rule("a different diagram style", 2))
def benchmark_draw_svg(count: int) -> Implementations:
    """Draw a circuit as SVG."""
    gates = draw_gates(count)
    peer = Implementation(
        lambda: partial(import_lazily("cirq.contrib.svg").circuit_to_svg, _to_cirq(gates)), "cirq"
    )
    return {KETLEARN: append_gates(kl.Circuit(QUBIT_COUNT), gates).to_svg, "Cirq": peer}


@register_job("Circuit.to_json Circuit.from_json", GATES, 1201, make_peer_rule())
def benchmark_stored_form(count: int) -> Implementations:
    """Serialize and deserialize a circuit, compared with Qiskit's QPY."""

    def round_trip(circuit: Any) -> int:
        qpy.dump(circuit, file := io.BytesIO())
        return len(qpy.load(io.BytesIO(file.getvalue()))[0])

    return _compare_with_qiskit(
        draw_gates(count), lambda circuit: len(kl.Circuit.from_json(circuit.to_json())), round_trip
    )


@register_job("Circuit.from_qasm", GATES, 3701, make_peer_rule())
def benchmark_read_qasm2(count: int) -> Implementations:
    """Read OpenQASM 2."""
    text = append_gates(kl.Circuit(QUBIT_COUNT), draw_gates(count)).to_qasm(2)
    return {KETLEARN: lambda: len(kl.Circuit.from_qasm(text)), "Qiskit": lambda: len(qasm2.loads(text))}


@register_job("", GATES, 307, make_peer_rule())
def benchmark_read_qasm3(count: int) -> Implementations:
    """Read OpenQASM 3."""
    text = append_gates(kl.Circuit(QUBIT_COUNT), draw_gates(count)).to_qasm(3)
    return {
        KETLEARN: lambda: len(kl.Circuit.from_qasm(text)),
        "Qiskit": lambda: len(qasm3.loads(text)),
        "Qiskit, native": lambda: len(qasm3.loads_experimental(text)),
    }


@register_job("Circuit.to_qasm", GATES, 1009, make_peer_rule())
def benchmark_write_qasm(count: int) -> Implementations:
    """Write OpenQASM 3."""
    gates, export = draw_gates(count), lambda circuit: circuit.to_qasm().count(";")
    native = _compare_with_qiskit(
        gates, export, lambda circuit: qasm3.dumps_experimental(circuit).count(";")
    )["Qiskit"]
    return _compare_with_qiskit(gates, export, lambda circuit: qasm3.dumps(circuit).count(";")) | {
        "Qiskit, native": native
    }


@register_job(
    "qiskit.to_qiskit Circuit.to_qiskit",
    GATES,
    503,
    make_baseline_rule("building the circuit in Qiskit", tolerance=0),
)
def benchmark_to_qiskit(count: int) -> Implementations:
    """Convert a circuit to Qiskit's."""
    gates = draw_gates(count)
    circuit = append_gates(kl.Circuit(QUBIT_COUNT), gates)
    return {
        KETLEARN: lambda: len(bridge.to_qiskit(circuit)),
        "Qiskit": lambda: len(append_gates(qiskit.QuantumCircuit(QUBIT_COUNT), gates)),
    }


@register_job(
    "qiskit.from_qiskit Circuit.from_qiskit", GATES, 503, make_baseline_rule("writing it as OpenQASM 2")
)
def benchmark_from_qiskit(count: int) -> Implementations:
    """Convert Qiskit's circuit."""
    circuit = append_gates(qiskit.QuantumCircuit(QUBIT_COUNT), draw_gates(count))
    return {KETLEARN: lambda: bridge.from_qiskit(circuit), "Qiskit": lambda: qasm2.dumps(circuit)}
