"""The layered model through PyTorch and PennyLane."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.circuits import draw_angles, make_layered_circuit, make_problem, make_rng
from benchmarks.libraries import import_lazily, jax, qml, torch
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._jax import apply_layered_gates, make_jax_implementation

plugin, modules = import_lazily("ketlearn.pennylane"), import_lazily("ketlearn.torch")

# The fastest differentiation options of each PennyLane device under PyTorch.
DEVICES: dict[str, dict[str, Any]] = {
    "default.qubit": {},
    "lightning.qubit": {"diff_method": "adjoint", "device_vjp": True},
}


def _make_backward_step(model: Callable[[Any], Any], weights: Any, inputs: Any, targets: Any) -> Step:
    """Return a step that computes the loss of ``model`` and its gradient."""
    x, y = torch.tensor(inputs), torch.tensor(targets)

    def run_step() -> Any:
        loss = torch.nn.functional.mse_loss(model(x).reshape(y.shape), y)
        return loss.item(), torch.autograd.grad(loss, weights)[0]

    return run_step


def _apply_templates(inputs: Any, weights: Any) -> Any:
    apply_layered_gates(inputs, weights)
    return qml.expval(qml.Z(0))


def _apply_gates(inputs: Any, weights: Any) -> Any:
    wires = range(weights.shape[1])
    for wire in wires:
        qml.RY(inputs[..., wire], wire)
    for layer in weights:
        for wire in wires:
            qml.Rot(*layer[wire], wire)
        for wire in wires:
            qml.CNOT([wire, (wire + 1) % len(wires)])
    return qml.expval(qml.Z(0))


def _compare_devices(
    qubit_count: int, prepare: Callable[[Any], Any], compiles: bool = False
) -> Implementations:
    """Return one implementation per device, all running the same PennyLane code."""

    def make_implementation(device: str) -> Implementation:
        return Implementation(lambda: prepare(qml.device(device, wires=qubit_count)), compiles=compiles)

    return {KETLEARN: make_implementation("ketlearn.qubit")} | {
        device: make_implementation(device) for device in DEVICES
    }


@register_job("torch.QuantumLayer", "{} rows, 6 qubits", 7, make_peer_rule(), interface="PyTorch")
def benchmark_torch_layer(row_count: int) -> Implementations:
    """Run forward and backward passes of a layer."""
    # Otherwise Lightning rounds its results to float32.
    torch.set_default_dtype(torch.float64)
    circuit = make_layered_circuit(6, 3)
    training_problem = make_problem(circuit, row_count)
    start = np.reshape(training_problem.weights, (3, 6, 3))

    def make_layer_step(layer: Any) -> Step:
        return _make_backward_step(layer, layer.weights, training_problem.inputs, training_problem.targets)

    def prepare_torch_layer(device: str) -> Step:
        node = qml.QNode(_apply_templates, qml.device(device, 6), "torch", **DEVICES[device])
        return make_layer_step(
            qml.qnn.TorchLayer(node, {"weights": start.shape}, {"weights": torch.tensor(start)})
        )

    ketlearn_implementation = Implementation(
        lambda: make_layer_step(modules.QuantumLayer(circuit.compile([kl.Z(0)]), start))
    )
    return {KETLEARN: ketlearn_implementation} | {
        device: Implementation(partial(prepare_torch_layer, device)) for device in DEVICES
    }


def make_dressed_peer(device: str, encoder: Any, rotation_angles: Any, head: Any) -> Callable[[Any], Any]:
    """Return the dressed circuit of Mari et al. in PennyLane, between two linear layers."""
    wires = range(rotation_angles.shape[1])

    def apply_circuit(inputs: Any, rotation_angles: Any) -> Any:
        qml.AngleEmbedding(inputs + np.pi / 2, wires, rotation="Y")  # This is H and then RY.
        for layer in rotation_angles:
            for control in [*wires[:-1:2], *wires[1:-1:2]]:
                qml.CNOT([control, control + 1])
            qml.AngleEmbedding(layer, wires, rotation="Y")
        return [qml.expval(qml.Z(wire)) for wire in wires]

    node = qml.QNode(apply_circuit, qml.device(device, len(wires)), "torch", **DEVICES[device])
    return lambda x: head(torch.stack(node(np.pi / 2 * encoder(x).tanh(), rotation_angles), 1))


@register_job(
    "torch.DressedCircuit", "{} rows, 129 features, 5 qubits", 11, make_peer_rule(), interface="PyTorch"
)
def benchmark_dressed_circuit(row_count: int) -> Implementations:
    """Run forward and backward passes of the dressed circuit."""
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    dressed, data = (
        modules.DressedCircuit(129, 3, 5, 4),
        (make_rng().normal(size=(row_count, 129)), draw_angles(row_count, 3)),
    )

    def prepare_peer(device: str) -> Step:
        model = make_dressed_peer(device, dressed.encoder, dressed.circuit.weights, dressed.head)
        return _make_backward_step(model, dressed.encoder.weight, *data)

    return {KETLEARN: _make_backward_step(dressed, dressed.encoder.weight, *data)} | {
        name: Implementation(partial(prepare_peer, name)) for name in DEVICES
    }


@register_job("pennylane.KetlearnQubit", "{} rows, 6 qubits", 9, make_peer_rule(), interface="PennyLane")
def benchmark_qnode_autograd(row_count: int) -> Implementations:
    """Run a training step of templates under Autograd; only the device name differs."""
    X, y = draw_angles(row_count, 6), draw_angles(row_count) / 7

    def prepare_step(device: Any) -> Step:
        node = qml.QNode(_apply_templates, device)
        return partial(
            qml.grad(lambda w: ((node(X, w) - y) ** 2).mean()), qml.numpy.array(draw_angles(3, 6, 3))
        )

    return _compare_devices(6, prepare_step)


@register_job("", "{} rows, 9 qubits", 5, make_peer_rule(), interface="PennyLane")
def benchmark_qnode_torch(row_count: int) -> Implementations:
    """Run a training step of individual gates under PyTorch."""
    torch.set_default_dtype(torch.float64)

    def prepare_step(device: Any) -> Step:
        node, weights = (
            qml.QNode(_apply_gates, device),
            torch.tensor(draw_angles(3, 9, 3), requires_grad=True),
        )
        return _make_backward_step(
            lambda x: node(x, weights), weights, draw_angles(row_count, 9), draw_angles(row_count) / 7
        )

    return _compare_devices(9, prepare_step)


@register_job("", "{} rows, 6 qubits", 29, make_peer_rule(), interface="PennyLane", smoke_size=3)
def benchmark_qnode_jit(row_count: int) -> Implementations:
    """Run a training step of templates under ``jax.jit``."""

    def prepare_step(device: Any) -> Any:
        def compute_gradient(weights: Any, X: Any) -> Any:
            return jax.grad(lambda w: (qml.QNode(_apply_templates, device)(X, w) ** 2).mean())(weights)

        return make_jax_implementation(
            compute_gradient, draw_angles(2, 6, 3), draw_angles(row_count, 6)
        ).prepare()

    return {
        name: implementation
        for name, implementation in _compare_devices(6, prepare_step, True).items()
        if name != "lightning.qubit"
    }


@register_job("", "{} layers, 3 qubits, 1 row", 3, make_peer_rule(), interface="PennyLane")
def benchmark_qnode_forward(layer_count: int) -> Implementations:
    """Call a QNode of individual gates once, where PennyLane's overhead dominates."""
    return _compare_devices(
        3,
        lambda device: partial(
            qml.QNode(_apply_gates, device), draw_angles(3), draw_angles(layer_count, 3, 3)
        ),
    )


@register_job(
    "", "{} shots, 11 qubits", 10_007, make_peer_rule(0.05), interface="PennyLane", smoke_size=10_007
)
def benchmark_qnode_samples(shots: int) -> Implementations:
    """Draw samples of every wire."""

    def sample_circuit(x: Any, weights: Any) -> Any:
        apply_layered_gates(x, weights)
        return qml.sample()

    def prepare_step(device: Any) -> Step:
        node, arguments = (
            qml.set_shots(qml.QNode(sample_circuit, device), shots),
            (draw_angles(11), draw_angles(2, 11, 3)),
        )
        return lambda: node(*arguments)[:5000].mean(0)

    return _compare_devices(11, prepare_step)


@register_job(
    "pennylane.to_circuit pennylane.to_program",
    "{} layers, 7 qubits",
    3,
    make_baseline_rule("recording its tape"),
    interface="PennyLane",
)
def benchmark_to_program(layer_count: int) -> Implementations:
    """Convert a quantum function to a program."""
    x, weights = draw_angles(7), draw_angles(layer_count, 7, 3)
    return {
        KETLEARN: lambda: plugin.to_program(_apply_gates, 7, weights.shape),
        "PennyLane": lambda: qml.tape.make_qscript(_apply_gates)(x, weights),
    }
