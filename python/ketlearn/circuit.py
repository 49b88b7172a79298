"""Quantum circuits with symbolic inputs and weights."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, Self, SupportsIndex
from uuid import UUID, uuid4

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ketlearn import _arguments, _core, _settings
from ketlearn import readout as _readout
from ketlearn._arguments import Qubits
from ketlearn._circuit.gates import Gates
from ketlearn._circuit.nonunitary import NonUnitary
from ketlearn._devices import Device
from ketlearn.errors import InvalidArgumentError, ShapeError
from ketlearn.expression import Angles, Expression, make_symbol_array, to_native
from ketlearn.noise import NoiseModel


@dataclass(frozen=True)
class Resources:
    """The cost of one run of a circuit in CX and one-qubit gates, with all-to-all connectivity.

    Attributes
    ----------
    qubits, cx_gates, one_qubit_gates : int
        The qubit count and the gate counts.
    depth : int
        The length of the longest path of dependent gates.
    """

    qubits: int
    cx_gates: int
    one_qubit_gates: int
    depth: int


@dataclass(frozen=True)
class Instruction:
    """One instruction of a circuit.

    ``controls`` maps each additional control qubit to its control value, and ``condition`` maps each
    classical bit to its required value. ``bit`` is the output bit of a measurement.

    Attributes
    ----------
    name, angles, qubits
        The operation, its parameters and its qubits.
    adjoint : bool
        Whether the gate is inverted.
    """

    name: str
    angles: tuple[Expression, ...]
    qubits: tuple[int, ...]
    controls: Mapping[int, bool]
    adjoint: bool
    condition: Mapping[int, bool]
    bit: int | None


class Circuit(Gates, NonUnitary):
    """A sequence of gates on qubits that start in ``|0...0>``.

    Each gate is a method with its OpenQASM name. It takes angles, then qubits, and returns the circuit.
    Every gate also takes these keywords:

    - ``controls``: further control qubits.
    - ``control_values``: the control value of each, 0 or 1. The default is 1.
    - ``adjoint``: whether to apply the gate's inverse.
    - ``condition``: classical bits that must be 1 for the gate to act, or a dict of the value of each.

    Parameters
    ----------
    n_qubits : int
        The number of qubits. Qubit 0 is the leftmost, most significant bit.

    Examples
    --------
    >>> import ketlearn as kl
    >>> c = kl.Circuit(2)
    >>> x, w = c.inputs(1), c.weights(1)
    >>> print(c.ry(x[0] + w[0], 0).cx(0, 1))
    0: ─RY(x[0] + w[0])─╭●─
    1: ─────────────────╰X─
    >>> c.compile([kl.Z(1)])([[0.1], [0.2]], [0.3]).round(4)
    array([[0.9211],
           [0.8776]])
    """

    def __init__(self, n_qubits: SupportsIndex) -> None:
        self._native = _core.Circuit(_arguments.check_count("the number of qubits", n_qubits, minimum=1))
        self._family = uuid4()

    @classmethod
    def _wrap(cls, native: _core.Circuit, family: UUID | None = None) -> Self:
        """Wrap a native circuit. Circuits with the same ``family`` accept each other's symbols."""
        circuit = cls.__new__(cls)
        circuit._native, circuit._family = native, family or uuid4()
        return circuit

    @property
    def n_qubits(self) -> int:
        """The number of qubits."""
        return self._native.n_qubits

    @property
    def n_bits(self) -> int:
        """The number of classical bits: one more than the highest that is used."""
        return self._native.n_bits

    @property
    def n_inputs(self) -> int:
        """The number of input columns."""
        return self._native.n_inputs

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each weight group, in order of declaration."""
        return {name: tuple(shape) for name, shape in self._native.weight_groups}

    @property
    def instructions(self) -> list[Instruction]:
        """The instructions, in order."""
        return [
            Instruction(
                name,
                tuple(Expression(angle, self._family) for angle in angles),
                tuple(qubits),
                dict(controls),
                adjoint,
                dict(condition),
                bit,
            )
            for name, angles, qubits, controls, adjoint, condition, bit in self._native.list_instructions()
        ]

    def inputs(self, count: SupportsIndex) -> NDArray[Any]:
        """Declare ``count`` more input columns, and return their symbols. Each row has its own values."""
        count = _arguments.check_count("the number of inputs", count)
        return make_symbol_array(self._native.declare_inputs(count), self._family, [count])

    def weights(self, shape: SupportsIndex | Iterable[SupportsIndex], name: str = "weights") -> NDArray[Any]:
        """Declare a group of weights, and return their symbols in that shape. All rows share their values.

        Each group requires a unique ``name``.
        """
        dimensions = shape if isinstance(shape, Iterable) else [shape]
        sizes = [
            _arguments.check_count("a dimension of a weight group", dimension) for dimension in dimensions
        ]
        return make_symbol_array(self._native.declare_weights(name, sizes), self._family, sizes)

    def symbols(self) -> tuple[NDArray[Any], dict[str, NDArray[Any]]]:
        """Return the symbols declared so far: the inputs, and each weight group by name."""
        inputs, weights = self._native.get_symbols()
        remaining = iter(weights)
        return make_symbol_array(inputs, self._family, [len(inputs)]), {
            name: make_symbol_array(islice(remaining, math.prod(shape)), self._family, shape)
            for name, shape in self.weight_shapes.items()
        }

    def compose(
        self,
        other: Circuit,
        qubits: Qubits | None = None,
        *,
        inputs: Angles | None = None,
        weights: Angles | Mapping[str, Angles] | None = None,
    ) -> Self:
        """Append another circuit, and return this one.

        Parameters
        ----------
        other : Circuit
            The circuit to append.
        qubits : sequence of ints, default: 0, 1, ...
            The qubit of this circuit that each qubit of ``other`` is mapped to.
        inputs, weights : arrays of numbers or expressions
            The values to substitute for its symbols, in the declared shapes; a dict for several groups.
            They may be omitted if ``other`` was derived from this circuit, as by `inverse` or `controlled`.
        """
        shapes = other.weight_shapes
        if other._family == self._family:
            default_inputs, default_weights = other.symbols()
            inputs = default_inputs if inputs is None else inputs
            weights = default_weights if weights is None else weights
        if not isinstance(weights, Mapping):
            weights = {} if weights is None else {next(iter(shapes), "weights"): weights}
        if weights.keys() != shapes.keys():
            raise InvalidArgumentError(
                f"the weights of the composed circuit must be the groups {shapes}; got {list(weights)}"
            )
        self._native.compose(
            other._native.copy(),
            _arguments.to_qubit_list("compose", range(other.n_qubits) if qubits is None else qubits),
            self._convert_substitution("the inputs", [] if inputs is None else inputs, (other.n_inputs,)),
            [
                angle
                for name, shape in shapes.items()
                for angle in self._convert_substitution(f"the group {name!r}", weights[name], shape)
            ],
        )
        return self

    def _convert_substitution(
        self, arg_name: str, angles: Angles, shape: tuple[int, ...]
    ) -> list[_core.Expr]:
        array = np.asarray(angles, dtype=object)
        if array.shape != shape:
            raise ShapeError(f"{arg_name} of the composed circuit must have shape {shape}; got {array.shape}")
        return [to_native(angle, self._family) for angle in array.flat]

    def compile(
        self,
        readout: _readout.Readout,
        *,
        dtype: DTypeLike = "float64",
        threads: SupportsIndex | None = None,
        device: Device = "cpu",
        shots: SupportsIndex | None = None,
        gradient: _settings.Gradient = "auto",
        input_gradients: bool = True,
        noise: NoiseModel | None = None,
        trajectories: SupportsIndex | None = None,
    ) -> _core.Program:
        """Compile a snapshot of the circuit into a program that runs on a batch of rows.

        Parameters
        ----------
        readout : list of observables, Probabilities or State
            The output for each row. A single observable is equivalent to a list of one.
        dtype : {"float64", "float32"}
            The precision of the simulation, its values and its gradients. float32 is about twice as fast.
        threads : int, default: ``OMP_NUM_THREADS``, or else every core
            The maximum number of threads. It does not affect the result.
        device : {"cpu", "reference"} or a Qiskit sampler
            The optimized engine, the slow reference simulator that it is tested against, or hardware.
        shots : int, default: exact values, or a sampler's default
            The shots for each row and each measurement basis, up to 2**53.
        gradient : {"auto", "adjoint", "parameter-shift", "spsa"} or SPSA
            The gradient method. "auto" is parameter shift with shots or trajectories, and otherwise adjoint.
        input_gradients : bool
            If False, the input gradient is None, and parameter shift skips the runs for it.
        noise : NoiseModel, optional
            Noise in addition to the circuit's channels.
        trajectories : int, default: a density matrix
            Average noise and measurements over this many random pure states for each row. With ``shots``,
            each shot is one trajectory and this number is ignored.
        """
        settings = _settings.to_native(
            dtype=dtype,
            threads=threads,
            device=device,
            shots=shots,
            gradient=gradient,
            input_gradients=input_gradients,
            noise=noise,
            trajectories=trajectories,
        )
        return _core.Program(self._native, _readout.to_native(readout, self.n_qubits), settings)

    def sample(
        self,
        shots: SupportsIndex,
        seed: int | None = None,
        *,
        noise: NoiseModel | None = None,
        dtype: DTypeLike = "float64",
        threads: SupportsIndex | None = None,
        device: Device = "cpu",
    ) -> dict[str, int]:
        """Run a circuit that has no symbols, and return the count of each outcome.

        A key lists the classical bits from bit 0, or all qubits from qubit 0 if nothing is measured.

        Parameters
        ----------
        shots : int
            The number of runs, up to 2**53.
        seed : int, default: a random seed
            The same seed gives the same counts.
        noise, dtype, threads, device
            As in `compile`.

        Examples
        --------
        >>> Circuit(3).x(0).cx(0, 2).sample(1000)
        {'101': 1000}
        """
        shots = _arguments.check_integer("shots", shots)
        settings = _settings.to_native(dtype=dtype, threads=threads, device=device, shots=shots, noise=noise)
        return self._native.sample(settings, seed)

    def bind(
        self, inputs: ArrayLike | None = None, weights: ArrayLike | dict[str, Any] | None = None
    ) -> Self:
        """Return the circuit with one row of ``inputs`` and the ``weights`` substituted for its symbols."""
        return self._wrap(self._native.bind(inputs, weights))

    def inverse(self) -> Self:
        """Return the inverse circuit, which has the same inputs and weights."""
        return self._wrap(self._native.inverse(), self._family)

    def controlled(
        self, n_controls: SupportsIndex = 1, *, control_values: Iterable[int] | None = None
    ) -> Self:
        """Return the circuit controlled on ``n_controls`` new leading qubits. It has the same symbols."""
        n_controls = _arguments.check_count("the number of controls", n_controls)
        _core.Circuit(self.n_qubits + n_controls)  # Validates the width before the list is allocated.
        values = _arguments.check_control_values(n_controls, control_values)
        return self._wrap(self._native.controlled(values), self._family)

    def decompose(self) -> Self:
        """Return the same circuit in CX gates, one-qubit gates and a global phase. Angles stay symbolic.

        A circuit with a `trainable_unitary` on several qubits, or under controls, must be bound first,
        as must one with `encode_amplitudes`.
        """
        return self._wrap(self._native.decompose(), self._family)

    def resources(self) -> Resources:
        """Count the gates of the result of `decompose`, without building it.

        Examples
        --------
        >>> Circuit(2).h(0).swap(0, 1).resources()
        Resources(qubits=2, cx_gates=3, one_qubit_gates=1, depth=4)
        """
        return Resources(*self._native.count_resources())

    def draw(self, width: SupportsIndex = 100) -> str:
        """Return a text diagram, wrapped at ``width`` characters."""
        return self._native.draw(_arguments.check_count("the width of a drawing", width, minimum=1))

    def to_svg(self, width: SupportsIndex = 120) -> str:
        """Return an SVG diagram, wrapped at about ``width`` characters."""
        return self._native.to_svg(_arguments.check_count("the width of a drawing", width, minimum=1))

    def _repr_svg_(self) -> str | None:
        # The SVG of a very large circuit would freeze a notebook. With None, it displays the repr instead.
        return self.to_svg() if (len(self) + 1) * self.n_qubits <= 20_000 else None

    def to_json(self) -> str:
        """Serialize the circuit and its symbols, in the format of `from_json` and the Rust library."""
        return self._native.to_json()

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Deserialize the output of `to_json`, and validate every instruction."""
        return cls._wrap(_core.Circuit.from_json(text))

    def to_qasm(self, version: Literal[2, 3] = 3) -> str:
        """Return the circuit in OpenQASM. Version 3 declares the inputs, and then the weights, as inputs.

        Version 2 needs a circuit without symbols, and drops the global phase. Neither has channels.

        Examples
        --------
        >>> print(Circuit(2).h(0).cx(0, 1).to_qasm(2), end="")
        OPENQASM 2.0;
        include "qelib1.inc";
        qreg q[2];
        h q[0];
        cx q[0], q[1];
        """
        if version not in (2, 3):
            raise InvalidArgumentError(f"the version of OpenQASM must be 2 or 3; got {version!r}")
        return self._native.to_qasm(version)

    @classmethod
    def from_qasm(cls, text: str) -> Self:
        """Parse OpenQASM 2 or 3 source, or raise `QasmError`. No file is read.

        Qubits, classical bits and inputs are each numbered in the order of their declaration.

        Examples
        --------
        >>> Circuit.from_qasm("input float t; qubit[3] q; rx(t) q;")
        <Circuit: qubits=3, inputs=1, weights={}, instructions=3>
        """
        return cls._wrap(_core.Circuit.from_qasm(text))

    def to_qiskit(self) -> Any:
        """Convert to a Qiskit circuit, with parameters for symbols. See `ketlearn.qiskit.to_qiskit`."""
        from ketlearn.qiskit import to_qiskit

        return to_qiskit(self)

    @staticmethod
    def from_qiskit(
        circuit: Any, inputs: Iterable[Any] | None = None, weights: Iterable[Any] | None = None
    ) -> Circuit:
        """Convert a Qiskit circuit, with symbols for its parameters. See `ketlearn.qiskit.from_qiskit`."""
        from ketlearn.qiskit import from_qiskit

        return from_qiskit(circuit, inputs, weights)

    def copy(self) -> Self:
        """Return an independent copy, which accepts the same symbols."""
        return self._wrap(self._native.copy(), self._family)

    __copy__ = copy

    def __len__(self) -> int:
        return len(self._native)

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return self.draw()

    def __repr__(self) -> str:
        return (
            f"<Circuit: qubits={self.n_qubits}, inputs={self.n_inputs}, "
            f"weights={self.weight_shapes}, instructions={len(self)}>"
        )
