"""Training steps: the loss of a batch, and its gradient with respect to all weights."""

import json
from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.circuits import (
    add_layers,
    draw_angles,
    draw_states,
    make_encoding_circuit,
    make_layered_circuit,
    make_problem,
    make_random_circuit,
)
from benchmarks.libraries import torch
from benchmarks.peers import PEERS, make_training_implementations
from benchmarks.processes import make_rust_implementation
from benchmarks.registry import KETLEARN, Implementation, Implementations, Step, make_peer_rule, register_job
from ketlearn import templates

# Of the six peers, the fastest on few qubits is in the first group, and on many qubits in the second.
FEW_QUBIT_PEERS = "PennyLane on JAX", "MindQuantum", "Qulacs"
MANY_QUBIT_PEERS = "MindQuantum", "Qulacs", "Lightning"


def _make_circuit_with_inputs(qubit_count: int, feature_count: int) -> tuple[kl.Circuit, Any]:
    circuit = kl.Circuit(qubit_count)
    return circuit, circuit.inputs(feature_count)


@register_job("Circuit Program Pullback Z", "{} rows, 7 qubits, float32", 37, make_peer_rule(1e-3))
def benchmark_train_layered(row_count: int) -> Implementations:
    """Train three layers of the layered model."""
    return make_training_implementations(
        make_problem(make_layered_circuit(7, 3), row_count, "float32"), *PEERS
    )


@register_job("", "{} rows, 15 qubits, float32", 3, make_peer_rule(1e-3), smoke_size=1)
def benchmark_train_wide(row_count: int) -> Implementations:
    """Train two layers on a few rows."""
    return make_training_implementations(
        make_problem(make_layered_circuit(15, 2), row_count, "float32"), *MANY_QUBIT_PEERS, "FlagQuantum"
    )


@register_job("", "{} layers, 11 qubits, 1 row", 7, make_peer_rule())
def benchmark_train_deep(layer_count: int) -> Implementations:
    """Train a deep model on one row."""
    return make_training_implementations(
        make_problem(make_layered_circuit(11, layer_count), 1), *MANY_QUBIT_PEERS
    )


@register_job("", "{} rows, 6 qubits", 23, make_peer_rule())
def benchmark_train_random(row_count: int) -> Implementations:
    """Train every gate of the table, in random order."""
    return make_training_implementations(make_problem(make_random_circuit(6, 1), row_count), *FEW_QUBIT_PEERS)


@register_job(
    "Expression arccos arcsin arctan cos exp log sign sin sqrt tan tanh",
    "{} rows, 3 qubits",
    311,
    make_peer_rule(),
)
def benchmark_train_expressions(row_count: int) -> Implementations:
    """Train angles that are functions of the inputs, which peers receive precomputed."""
    circuit, x = _make_circuit_with_inputs(3, 3)
    functions = [
        kl.arccos,
        kl.arcsin,
        kl.arctan,
        kl.cos,
        kl.exp,
        kl.log,
        kl.sign,
        kl.sin,
        kl.sqrt,
        kl.tan,
        kl.tanh,
    ]
    for k, (function, weight) in enumerate(zip(functions, circuit.weights(len(functions)), strict=True)):
        circuit.ry(weight * function(x[k % 3] / 4), k % 3).cx(k % 3, (k + 1) % 3)
    return make_training_implementations(make_problem(circuit, row_count), *FEW_QUBIT_PEERS)


@register_job("templates.reuploading", "{} rows, 3 qubits", 83, make_peer_rule())
def benchmark_train_reuploading(row_count: int) -> Implementations:
    """Train two layers that each take five features."""
    return make_training_implementations(
        make_problem(templates.reuploading(*_make_circuit_with_inputs(3, 5), n_layers=2), row_count),
        *FEW_QUBIT_PEERS,
    )


@register_job(
    "templates.amplitude_encoding templates.strongly_entangling", "{} rows, 6 qubits", 59, make_peer_rule()
)
def benchmark_train_amplitudes(row_count: int) -> Implementations:
    """Train on 43 amplitude-encoded features, which peers receive normalized."""
    circuit = templates.strongly_entangling(
        templates.amplitude_encoding(*_make_circuit_with_inputs(6, 43)), n_layers=2
    )
    return make_training_implementations(
        make_problem(circuit, row_count), "PennyLane on JAX", "TensorCircuit"
    )


@register_job("templates.zz_encoding templates.real_amplitudes", "{} rows, 6 qubits", 41, make_peer_rule())
def benchmark_train_zz(row_count: int) -> Implementations:
    """Train Qiskit's standard ZZ feature map and RealAmplitudes ansatz."""
    circuit = templates.real_amplitudes(templates.zz_encoding(*_make_circuit_with_inputs(6, 6)), n_layers=2)
    return make_training_implementations(make_problem(circuit, row_count), *FEW_QUBIT_PEERS)


@register_job(
    "templates.iqp_encoding templates.hardware_efficient templates.qft",
    "{} rows, 10 qubits",
    13,
    make_peer_rule(),
)
def benchmark_train_iqp(row_count: int) -> Implementations:
    """Train an IQP encoding, a Fourier transform and hardware-efficient layers."""
    circuit = templates.hardware_efficient(
        templates.qft(templates.iqp_encoding(*_make_circuit_with_inputs(10, 10))), n_layers=3
    )
    return make_training_implementations(make_problem(circuit, row_count), *MANY_QUBIT_PEERS)


@register_job("templates.angle_encoding templates.tree", "{} rows, 10 qubits", 19, make_peer_rule())
def benchmark_train_tree(row_count: int) -> Implementations:
    """Train a tree circuit, which favors tensor-network simulators."""
    return make_training_implementations(
        make_problem(templates.tree(make_encoding_circuit(10)), row_count), "TensorCircuit", "MindQuantum"
    )


@register_job("States", "{} states, 3 qubits", 173, make_peer_rule())
def benchmark_train_unitary(row_count: int) -> Implementations:
    """Train an arbitrary unitary followed by one fixed layer, on input states."""
    input_states, weights, fixed = (
        draw_states(row_count, 3),
        draw_angles(63) / 9,
        add_layers(kl.Circuit(3), "u", draw_angles(1, 3, 3)),
    )
    circuit = kl.Circuit(3)
    program = circuit.trainable_unitary(circuit.weights(63), range(3)).compose(fixed).compile([kl.Z(0)])
    batch = kl.States(input_states)

    def run_ketlearn() -> Any:
        values, pullback = program.vjp(batch, weights)
        return pullback(2 * values)[1]

    def prepare_torch() -> Step:
        paulis = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
        words = np.einsum("aij,bkl,cmn->abcikmjln", paulis, paulis, paulis).reshape(64, 8, 8)[1:]
        last = fixed.compile(kl.State())(kl.States(np.eye(8)))
        basis, start, fixed_matrix, signs = map(
            torch.tensor, (1j * words, input_states, last, np.repeat([1.0, -1.0], 8))
        )
        trained = torch.tensor(weights, requires_grad=True)

        def run_step() -> Any:
            end = start @ (torch.matrix_exp(torch.tensordot(trained + 0j, basis, 1)).T @ fixed_matrix)
            values = torch.view_as_real(end).flatten(1).square() @ signs
            return torch.autograd.grad(values @ values, trained)[0]

        return run_step

    return {KETLEARN: run_ketlearn, "PyTorch": Implementation(prepare_torch)}


@register_job("", "{} rows, 7 qubits, float32", 37, make_peer_rule(1e-3), interface="Rust")
def benchmark_rust_train(row_count: int) -> Implementations:
    """Train three layers of the layered model."""
    training_problem = make_problem(make_layered_circuit(7, 3), row_count, "float32")
    rust_implementation = make_rust_implementation(
        "train",
        circuit=json.loads(training_problem.circuit),
        rows=training_problem.inputs,
        weights=training_problem.weights,
        targets=training_problem.targets,
    )
    return {
        **make_training_implementations(training_problem, *FEW_QUBIT_PEERS, "TensorCircuit"),
        KETLEARN: rust_implementation,
    }
