"""Transfer learning, convolutions, unitary networks, Boltzmann machines and annealing."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import BernoulliRBM, MLPRegressor

import ketlearn as kl
from benchmarks.circuits import draw_angles, draw_states, make_encoding_circuit, make_fixed_circuit, make_rng
from benchmarks.libraries import import_lazily, qulacs, torch
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._estimators import make_blobs, make_fit_predict_step
from benchmarks.sweep._simulators import to_qulacs
from benchmarks.sweep.frameworks import DEVICES, make_dressed_peer
from benchmarks.sweep.variational import MLP_RULE, make_mlp
from ketlearn import deep
from ketlearn.boltzmann import BoltzmannMachine, anneal
from ketlearn.variational import VariationalClassifier

pil_image, ketlearn_torch, nn, transfer = map(
    import_lazily, ["PIL.Image", "ketlearn.torch", "torch.nn", "ketlearn.transfer"]
)

EXACT_CONVOLUTION = "an exact convolution and ReLU"


@register_job(
    "",
    "{} steps of 4 rows, 383 features",
    3,
    make_baseline_rule("the same head with different initial weights", 2),
)
def benchmark_transfer_head(step_count: int) -> Implementations:
    """Train the dressed head of Mari et al. on precomputed features."""
    X, y = make_blobs(44, 383, 2)
    options: dict[str, Any] = {
        "batch_size": 4,
        "learning_rate": 4e-4,
        "penalty": 0,
        "scale": None,
        "reduce": None,
    }
    classifier = VariationalClassifier(
        4, architecture="dressed", n_layers=6, max_iter=step_count, random_state=1, **options
    )

    def prepare_peer(device: str) -> Step:
        torch.set_default_dtype(torch.float64)
        encoder, rotation_angles, head = nn.Linear(383, 4), nn.Parameter(torch.randn(6, 4)), nn.Linear(4, 2)
        model, x, labels = (
            make_dressed_peer(device, encoder, rotation_angles, head),
            torch.tensor(X),
            torch.tensor(y),
        )
        optimizer = torch.optim.Adam([*encoder.parameters(), rotation_angles, *head.parameters()], 4e-4)

        def train_model() -> None:
            for batch in torch.randint(len(x), (step_count, 4)):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(x[batch]), labels[batch]).backward()
                optimizer.step()

        return train_model

    return {KETLEARN: lambda: classifier.fit(X, y)} | {
        device: Implementation(partial(prepare_peer, device)) for device in DEVICES
    }


@register_job(
    "transfer.TransferClassifier",
    "{} photos",
    5,
    make_baseline_rule("the same backbone, and a linear head"),
    smoke_size=4,
)
def benchmark_transfer_photos(count: int) -> Implementations:
    """Fit to JPEG files, with a backbone small enough that decoding and the head dominate."""
    paths, labels = [Path(f"{k}.jpg").resolve() for k in range(count)], np.arange(count) % 2
    for path, pixels in zip(
        paths, make_rng().integers(256, size=(count, 9, 13, 3), dtype=np.uint8), strict=True
    ):
        pil_image.fromarray(pixels).resize((331, 257)).save(path)
    backbone = nn.Sequential(nn.Conv2d(3, 32, 8, 8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def preprocess_image(image: Any) -> Any:
        return torch.tensor(np.asarray(image.resize((224, 224)))).permute(2, 0, 1) / 255

    def run_ketlearn() -> Any:
        # Change the modification times to invalidate the feature cache.
        for path in paths:
            path.touch()
        return transfer.TransferClassifier(backbone, preprocess=preprocess_image, random_state=1).fit(
            paths, labels
        )

    def run_peer() -> Any:
        with torch.inference_mode():
            batches = [
                [preprocess_image(pil_image.open(path)) for path in paths[k : k + 32]]
                for k in range(0, count, 32)
            ]
            features = torch.cat([backbone(torch.stack(batch)) for batch in batches])
        return LogisticRegression().fit(features, labels)

    return {KETLEARN: run_ketlearn, "PyTorch, scikit-learn": run_peer}


@register_job("", "{} rows, 5 qubits", 83, MLP_RULE)
def benchmark_transfer_circuit(row_count: int) -> Implementations:
    """Fit a quantum head on the states of a truncated circuit."""
    (X, y), backbone = make_blobs(row_count, 5), make_encoding_circuit(5).compose(make_fixed_circuit(5, 3))
    head = VariationalClassifier(max_iter=70, batch_size=row_count, random_state=1)
    return {
        KETLEARN: make_fit_predict_step(transfer.TransferClassifier(backbone, head, cut=-1), X, y),
        "scikit-learn": make_fit_predict_step(make_mlp(row_count, 70), X, y),
    }


def _make_backward_step(model: Any, count: int) -> Step:
    batch = torch.randn(count, 1, 27, 29)
    return lambda: torch.autograd.grad(model(batch).square().mean(), list(model.parameters()))


@register_job(
    "torch.QuantumConv2d",
    "{} images of 27 x 29",
    13,
    make_baseline_rule(EXACT_CONVOLUTION, 1 / 3),
    interface="PyTorch",
    smoke_size=2,
)
def benchmark_conv_network(count: int) -> Implementations:
    """Run forward and backward passes of the network of Kerenidis et al., with Gaussian noise."""

    def make_network_step(*conv_layers: Any) -> Step:
        dense = nn.Linear(10 * 15 * 17, 300), nn.ReLU(), nn.Linear(300, 50), nn.ReLU(), nn.Linear(50, 10)
        return _make_backward_step(nn.Sequential(*conv_layers, nn.Flatten(), *dense), count)

    sizes = [(1, 5, 7), (5, 10, 7)]
    return {
        KETLEARN: make_network_step(
            *(ketlearn_torch.QuantumConv2d(*size, noise="gaussian") for size in sizes)
        ),
        "PyTorch": make_network_step(*(nn.Sequential(nn.Conv2d(*size), nn.ReLU()) for size in sizes)),
    }


@register_job(
    "", "{} images of 27 x 29", 13, make_baseline_rule(EXACT_CONVOLUTION), interface="PyTorch", smoke_size=2
)
def benchmark_conv_layer(count: int) -> Implementations:
    """Run forward and backward passes of one layer, with amplitude-estimation noise."""
    classical = nn.Sequential(nn.Conv2d(1, 7, 5), nn.ReLU())
    return {
        KETLEARN: _make_backward_step(ketlearn_torch.QuantumConv2d(1, 7, 5), count),
        "PyTorch": _make_backward_step(classical, count),
    }


@register_job(
    "deep.SampledConv", "{} images of 3 x 19 x 23", 7, make_baseline_rule(EXACT_CONVOLUTION), smoke_size=2
)
def benchmark_sampled_conv(count: int) -> Implementations:
    """Compute the sampled convolution and both gradients in float64, without PyTorch."""
    arguments, layer = (
        (draw_angles(count, 3, 19, 23) / 7, make_rng().normal(size=(7, 3, 5, 5)) / 9),
        deep.SampledConv(),
    )

    def run_ketlearn() -> Any:
        values, pullback = layer.vjp(*arguments, seed=1)
        return pullback(values)

    def run_peer() -> Any:
        tensors = [torch.from_numpy(array).requires_grad_() for array in arguments]
        values = nn.functional.conv2d(*tensors).relu()
        return torch.autograd.grad(values, tensors, values)

    return {KETLEARN: run_ketlearn, "PyTorch": run_peer}


@register_job("deep.ConvPoolClassifier", "{} states, 7 qubits", 23, MLP_RULE)
def benchmark_conv_pool(row_count: int) -> Implementations:
    """Fit to states for 30 steps."""
    input_states, y = draw_states(row_count, 7), np.arange(row_count) % 2
    return {
        KETLEARN: make_fit_predict_step(
            deep.ConvPoolClassifier(max_iter=30, batch_size=row_count, random_state=1),
            kl.States(input_states),
            y,
        ),
        "scikit-learn": make_fit_predict_step(make_mlp(row_count, 30), input_states.view(float), y),
    }


@register_job(
    "deep.phase_recognition deep.recognise_phase", "{} states, 13 qubits", 7, make_peer_rule(), smoke_size=2
)
def benchmark_recognise_phase(row_count: int) -> Implementations:
    """Evaluate the exact recognition circuit of the cluster phase."""
    input_states = draw_states(row_count, 13)

    def prepare_qulacs() -> Step:
        circuit, readout = deep.phase_recognition(13)
        native_circuit, state, observable = to_qulacs(circuit), qulacs.QuantumState(13), qulacs.Observable(13)
        qulacs.circuit.QuantumCircuitOptimizer().optimize_light(native_circuit)
        for factor, word in readout.terms:
            observable.add_operator(
                factor, " ".join(f"{letter} {12 - qubit}" for qubit, letter in word.items())
            )

        def compute_expectation(vector: Any) -> Any:
            state.load(vector)
            native_circuit.update_quantum_state(state)
            return observable.get_expectation_value(state)

        return lambda: [compute_expectation(vector) for vector in input_states]

    return {KETLEARN: lambda: deep.recognise_phase(input_states), "Qulacs": Implementation(prepare_qulacs)}


@register_job("deep.UnitaryNetwork deep.BellPair deep.Dephase", "{} states, 30 steps", 13, MLP_RULE)
def benchmark_unitary_network(row_count: int) -> Implementations:
    """Learn teleportation."""
    input_states = draw_states(row_count, 1)
    wiring: list[Any] = [deep.BellPair(1, 2), [0, 1], deep.Dephase([0, 1]), [0, 1, 2]]
    model, real_features = (
        deep.UnitaryNetwork(wiring, [2], max_iter=30, n_init=1, random_state=1),
        input_states.view(float),
    )
    peer_model = make_mlp(row_count, 30, MLPRegressor, solver="lbfgs")
    return {
        KETLEARN: make_fit_predict_step(model, input_states, input_states),
        "scikit-learn": make_fit_predict_step(peer_model, real_features, real_features),
    }


def _draw_bits(row_count: int, unit_count: int) -> Any:
    return (make_blobs(row_count, unit_count)[0] > 0).astype(float)


RBM_RULE = make_baseline_rule("a classical RBM with the same step count")


@register_job("boltzmann.BoltzmannMachine", "{} rows, 5 + 2 units, 20 steps", 97, RBM_RULE)
def benchmark_boltzmann_exact(row_count: int) -> Implementations:
    """Fit a quantum machine by its exact gradient, and score the rows."""
    model, peer_model = (
        BoltzmannMachine(2, max_iter=20, random_state=1),
        BernoulliRBM(2, batch_size=row_count, n_iter=20),
    )
    X = _draw_bits(row_count, 5)
    return {
        KETLEARN: make_fit_predict_step(model, X, None, "score_samples"),
        "scikit-learn": make_fit_predict_step(peer_model, X, None, "score_samples"),
    }


@register_job("", "{} steps, 29 + 7 units, 211 rows", 7, RBM_RULE, smoke_size=2)
def benchmark_boltzmann_sampled(step_count: int) -> Implementations:
    """Fit by path-integral Monte Carlo."""
    model, peer_model = (
        BoltzmannMachine(7, max_iter=step_count, random_state=1),
        BernoulliRBM(7, batch_size=211, n_iter=step_count),
    )
    X = _draw_bits(211, 29)
    return {KETLEARN: lambda: model.fit(X), "scikit-learn": lambda: peer_model.fit(X)}


def _draw_couplings(spin_count: int) -> Any:
    """Return random couplings with an average degree of about six."""
    return np.triu(
        make_rng().normal(size=(spin_count, spin_count))
        * (make_rng(1).random((spin_count, spin_count)) < 6 / spin_count),
        1,
    )


@register_job(
    "boltzmann.anneal",
    "{} spins, 7 anneals of 100 sweeps",
    31,
    make_baseline_rule("a different annealing schedule", 2, 0.1),
)
def benchmark_annealing(spin_count: int) -> Implementations:
    """Anneal a sparse spin glass by path-integral Monte Carlo, and return the minimum energy."""
    couplings = _draw_couplings(spin_count)
    h, J = (
        dict.fromkeys(range(spin_count), 0.1),
        {(a, b): couplings[a, b] for a, b in np.argwhere(couplings).tolist()},
    )

    def run_peer() -> Any:
        sampler = import_lazily("dwave.samplers").PathIntegralAnnealingSampler()
        return sampler.sample_ising(h, J, num_reads=7, num_sweeps=100, seed=1).first.energy

    return {KETLEARN: lambda: anneal(h, J, time=100, shots=7, seed=1).energy, "dwave-samplers": run_peer}


@register_job("", "time {}, 11 spins", 7, make_baseline_rule("exhaustive search"), smoke_size=1)
def benchmark_annealing_closed(time: int) -> Implementations:
    """Anneal by the Schrödinger equation."""
    J, spins = _draw_couplings(11), 1.0 - 2 * (np.arange(2**11)[:, None] >> np.arange(11) & 1)
    return {
        KETLEARN: lambda: anneal(None, J, time=time, dynamics="schrodinger", seed=1),
        "NumPy": lambda: np.einsum("ij,ij->i", spins @ J, spins).min(),
    }
