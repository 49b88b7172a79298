"""Generate the gate methods and the gate reference from the Rust gate table.

Run it after changing the table and rebuilding. A test fails if either file is stale.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ketlearn as kl
from ketlearn import _core

ROOT = Path(__file__).resolve().parent.parent

METHODS = '''"""A method for each row of the gate table. Written by scripts/generate_gates.py; do not edit."""

from typing import Self, Unpack

from ketlearn._arguments import Qubit
from ketlearn._circuit.builder import Builder, Modifiers
from ketlearn.expression import Angle


class Gates(Builder):
    """The base class of `Circuit` that appends the standard gates."""
'''

METHOD = '''
    def {name}(self, {parameters}, **modifiers: Unpack[Modifiers]) -> Self:
        """{summary}"""
        return self._append_standard("{name}", [{angles}], [{qubits}], modifiers)
'''

REFERENCE = """<!-- Written by scripts/generate_gates.py from the gate table; do not edit. -->

# Gates

Each gate is a method of `Circuit` that takes angles, then qubits, and the keywords `controls`,
`control_values`, `adjoint` and `condition`. In Rust it is `circuit.gate(name, angles, qubits)`. The last two
columns count the gates of its decomposition. [Circuits](circuits.md) covers matrices, Pauli words and many
controls.

| Method | Gate | CX | One-qubit |
|---|---|--:|--:|
"""


class Row(NamedTuple):
    """A gate, with a name for each of its arguments."""

    name: str
    angles: list[str]
    qubits: list[str]
    summary: str


def iterate_gate_rows() -> Iterator[Row]:
    """Yield the rows of the gate table."""
    for name, angles, controls, qubits, summary in _core.Gate.list_standard():
        targets = make_argument_names("target" if controls else "qubit", qubits - controls)
        yield Row(name, angles, make_argument_names("control", controls) + targets, summary)


def make_argument_names(stem: str, count: int) -> list[str]:
    """Return names for ``count`` arguments of one kind."""
    return [stem] if count == 1 else [f"{stem}{k + 1}" for k in range(count)]


def generate_methods() -> str:
    """Return the source of ketlearn/_circuit/gates.py."""
    source = METHODS
    for name, angles, qubits, summary in iterate_gate_rows():
        parameters = ", ".join([f"{a}: Angle" for a in angles] + [f"{q}: Qubit" for q in qubits])
        source += METHOD.format(
            name=name,
            parameters=parameters,
            summary=summary,
            angles=", ".join(angles),
            qubits=", ".join(qubits),
        )
    command = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.run(command, input=source, cwd=ROOT, capture_output=True, text=True, check=True).stdout


def generate_reference() -> str:
    """Return the text of docs/gates.md."""
    text = REFERENCE
    for name, angles, qubits, summary in iterate_gate_rows():
        circuit = kl.Circuit(len(qubits) + 1)
        cost = circuit.gate(name, circuit.weights(len(angles)), range(len(qubits))).resources()
        call = f"{name}({', '.join(angles + qubits)})"
        text += f"| `{call}` | {summary} | {cost.cx_gates} | {cost.one_qubit_gates} |\n"
    return text


FILES = {
    ROOT / "python/ketlearn/_circuit/gates.py": generate_methods,
    ROOT / "docs/gates.md": generate_reference,
}

if __name__ == "__main__":
    for path, generate in FILES.items():
        path.write_text(generate(), encoding="utf-8")
