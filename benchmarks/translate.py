"""Translation of a ketlearn circuit to a peer's native gates.

Native gates are passed through unchanged. Other gates are decomposed, and global phases are dropped.
"""

import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import pi
from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.problem import Angle, Gate, Problem, Term
from benchmarks.registry import UnsupportedError

# One-qubit gates as rotation sequences, in order of application. An integer indexes the gate's angles.
ROTATIONS: dict[str, list[tuple[str, int | float]]] = {
    "id": [],
    "gphase": [],
    **{name: [(name, 0)] for name in ("rx", "ry", "rz")},
    **{name: [(f"r{name}", pi)] for name in "xyz"},
    "h": [("rz", pi), ("ry", pi / 2)],
    "s": [("rz", pi / 2)],
    "sdg": [("rz", -pi / 2)],
    "t": [("rz", pi / 4)],
    "tdg": [("rz", -pi / 4)],
    "sx": [("rx", pi / 2)],
    "sxdg": [("rx", -pi / 2)],
    "p": [("rz", 0)],
    "u1": [("rz", 0)],
    "u2": [("rz", 1), ("ry", pi / 2), ("rz", 0)],
    "u": [("rz", 2), ("ry", 0), ("rz", 1)],
    "u3": [("rz", 2), ("ry", 0), ("rz", 1)],
    "rot": [("rz", 0), ("ry", 1), ("rz", 2)],
}

OPERATORS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power}


def translate(problem: Problem, native: Collection[str]) -> Problem:
    """Return ``problem`` with ``gates`` and ``columns`` set. ``native`` must include rx, ry, rz and cx."""
    translator = Translator(problem, native)
    gates = [
        gate
        for instruction in translator.serialized["instructions"]
        for gate in translator.translate_instruction(instruction)
    ]
    return replace(problem, gates=gates, columns=[list(column) for column in translator.columns])


class Translator:
    """Translates a serialized circuit, and collects the columns that its angles need."""

    def __init__(self, problem: Problem, native: Collection[str]) -> None:
        self.serialized = json.loads(problem.circuit)
        self.inputs, self.weights, self.native = np.array(problem.inputs), problem.weights, native
        self.columns: dict[tuple[float, ...], int] = {}

    def translate_instruction(self, serialized: dict[str, Any]) -> Iterator[Gate]:
        """Yield native gates for a gate or an amplitude encoding, which is padded and normalized here."""
        if "gate" in serialized:
            yield from self.translate_gate(serialized["gate"])
            return
        encoding, values, qubits = serialized["encode"]
        if encoding not in self.native:
            raise UnsupportedError(f"the {encoding} encoding is not supported")
        rows = np.array([self.evaluate(nodes, None) for nodes in values])
        angles = [Angle((self.make_term(column, None),)) for column in rows / np.linalg.norm(rows, axis=0)]
        yield Gate(encoding, angles + [Angle(())] * (2 ** len(qubits) - len(angles)), qubits)

    def translate_gate(self, operation: dict[str, Any]) -> Iterator[Gate]:
        """Yield native gates equivalent to ``operation``."""
        name = "" if operation["controls"] else operation["gate"].get("standard", "")
        qubits, adjoint = operation["qubits"], operation["adjoint"]
        if name in self.native and not adjoint:
            yield Gate(name, [self.linearize_angle(nodes) for nodes in operation["angles"]], qubits)
        elif name in ROTATIONS:
            sign = -1 if adjoint else 1
            for rotation, angle_source in ROTATIONS[name][::sign]:
                nodes = (
                    operation["angles"][angle_source]
                    if isinstance(angle_source, int)
                    else [{"constant": angle_source}]
                )
                yield Gate(rotation, [self.linearize_angle(nodes).multiply(sign)], qubits)
        else:
            single_gate_circuit = kl.Circuit.from_json(
                json.dumps(self.serialized | {"instructions": [{"gate": operation}]})
            )
            parts = [
                instruction["gate"]
                for instruction in json.loads(single_gate_circuit.decompose().to_json())["instructions"]
            ]
            if parts == [operation]:
                raise ValueError(f"peers have no counterpart of {operation['gate']}")
            for part in parts:
                yield from self.translate_gate(part)

    def linearize_angle(self, nodes: list[dict[str, Any]]) -> Angle:
        """Linearize the expression at the problem's weights, which preserves its value and gradient."""
        weight_indices = sorted({node["weight"] for node in nodes if "weight" in node})
        derivatives = {weight: self.evaluate(nodes, weight).imag / 1e-100 for weight in weight_indices}
        offset = self.evaluate(nodes, None).real - sum(
            derivative * self.weights[k] for k, derivative in derivatives.items()
        )
        factors = [(None, offset), *derivatives.items()]
        return Angle(
            tuple(self.make_term(factor, weight) for weight, factor in factors if np.any(abs(factor) > 1e-14))
        )

    def make_term(self, factor: Any, weight: int | None) -> Term:
        """Return the term for a scalar or per-row ``factor``."""
        if np.ndim(factor) == 0:
            return Term(float(factor), None, weight)
        return Term(1.0, self.columns.setdefault(tuple(factor.tolist()), len(self.columns)), weight)

    def evaluate(self, nodes: list[dict[str, Any]], perturbed_weight: int | None) -> Any:
        """Evaluate with an imaginary step in ``perturbed_weight``, for complex-step differentiation."""
        values: list[Any] = []
        for node in nodes:
            match next(iter(node.items())):
                case "constant", value:
                    values.append(value)
                case "input", column:
                    values.append(self.inputs[:, column])
                case "weight", weight:
                    values.append(self.weights[weight] + (1e-100j if weight == perturbed_weight else 0))
                case "unary", [function, a]:
                    values.append(getattr(np, function)(values[a]))
                case "binary", [operator, a, b]:
                    values.append(OPERATORS[operator](values[a], values[b]))
        return values[-1]
