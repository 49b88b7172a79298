"""Circuits and random data for the benchmark jobs."""

import numpy as np

import ketlearn as kl
from benchmarks.problem import Problem
from ketlearn import _core, templates


def make_rng(stream: int = 0) -> np.random.Generator:
    """Return a generator with a seed that is not used by any test, example or tuning run."""
    return np.random.default_rng([7919, stream])


def draw_angles(*shape: int) -> np.ndarray:
    """Return random angles, seeded by ``shape``."""
    return np.random.default_rng([7919, *shape]).uniform(0, 2 * np.pi, shape)


def draw_states(row_count: int, qubit_count: int, stream: int = 0) -> np.ndarray:
    """Return Haar-random state vectors."""
    vectors = make_rng(stream).normal(size=(row_count, 2 << qubit_count)).view(complex)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def make_problem(circuit: kl.Circuit, row_count: int, dtype: str = "float64") -> Problem:
    """Return a training problem for a circuit with inputs and one weight group."""
    generator = make_rng()
    inputs, targets = (
        generator.uniform(0, np.pi, (row_count, circuit.n_inputs)),
        generator.choice([-1.0, 1.0], row_count),
    )
    weights = generator.uniform(
        0, 2 * np.pi, sum(int(np.prod(shape)) for shape in circuit.weight_shapes.values())
    )
    return Problem(
        circuit.n_qubits, dtype, circuit.to_json(), inputs.tolist(), weights.tolist(), targets.tolist()
    )


def make_encoding_circuit(qubit_count: int) -> kl.Circuit:
    """Return a circuit that rotates each qubit by one input."""
    circuit = kl.Circuit(qubit_count)
    return templates.angle_encoding(circuit, circuit.inputs(qubit_count))


def add_layers(circuit: kl.Circuit, gate: str, angles: np.ndarray) -> kl.Circuit:
    """Append layers of one gate on each qubit and a ring of CX. ``angles`` has shape (layers, qubits, 3)."""
    for layer in angles:
        for qubit, gate_angles in enumerate(layer):
            circuit.gate(gate, gate_angles, qubit)
        for qubit in range(circuit.n_qubits):
            circuit.cx(qubit, (qubit + 1) % circuit.n_qubits)
    return circuit


def make_layered_circuit(qubit_count: int, layer_count: int) -> kl.Circuit:
    """Return the layered model."""
    circuit = make_encoding_circuit(qubit_count)
    return add_layers(circuit, "rot", circuit.weights((layer_count, qubit_count, 3)))


def make_fixed_circuit(qubit_count: int, layer_count: int) -> kl.Circuit:
    """Return a layered circuit without symbols."""
    return add_layers(kl.Circuit(qubit_count), "u", draw_angles(layer_count, qubit_count, 3))


def make_random_circuit(qubit_count: int, pass_count: int) -> kl.Circuit:
    """Return a circuit with every table gate once per pass. 25% of the angles also depend on an input."""
    generator, table = make_rng(qubit_count), _core.Gate.list_standard()
    circuit = make_encoding_circuit(qubit_count)
    inputs = circuit.symbols()[0]
    weights = iter(circuit.weights(pass_count * sum(len(angle_names) for _, angle_names, *_ in table)))
    for _ in range(pass_count):
        for row in generator.permutation(len(table)):
            name, angle_names, _, width, _ = table[row]
            symbols = [
                next(weights) * generator.choice(inputs) if generator.random() < 0.25 else next(weights)
                for _ in angle_names
            ]
            circuit.gate(name, symbols, generator.permutation(qubit_count)[:width])
    return circuit
