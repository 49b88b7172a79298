"""The PyTorch layers."""

import copy
import pickle

import numpy as np
import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.testing import assert_close
from torch.utils.data import DataLoader

import ketlearn as kl
from ketlearn.torch import DressedCircuit, QuantumLayer


def make_layer(readout=None, **options):
    c = kl.Circuit(3)
    x, w, scale = c.inputs(2), c.weights((2, 2)), c.weights(1, name="scale")
    c.ry(x[0] * scale[0], 0).rx(x[1] + w[0, 0], 1).cry(w[0, 1], 0, 2).rzz(x[0] * x[1], 1, 2)
    c.u(w[1, 0], w[1, 1], w[0, 0], 1).cx(1, 0)
    torch.manual_seed(0)
    return QuantumLayer(c.compile(readout or [kl.Z(0), kl.X(1) @ kl.Y(2)], **options))


def make_amplitude_layer():
    c = kl.Circuit(2)
    x, w = c.inputs(2), c.weights(2)
    return QuantumLayer(
        c.encode_amplitudes([x[0], 1, x[1]]).trainable_unitary([w[0], w[1], 0.3], 0).compile([kl.Z(0)])
    )


@pytest.mark.parametrize(
    "make_module",
    [
        make_layer,
        make_amplitude_layer,
        lambda: make_layer(kl.State()),
        lambda: make_layer(kl.Probabilities([2, 0]), gradient="parameter-shift"),
        lambda: make_layer(noise=kl.NoiseModel().add(kl.Channel.amplitude_damping(0.1))),
    ],
)
def test_first_and_second_derivatives(make_module):
    module = make_module()
    names, weights = zip(*module.named_parameters(), strict=True)

    def run(inputs, *weights):
        return functional_call(module, dict(zip(names, weights, strict=True)), inputs)

    arguments = (torch.rand(3, 2, dtype=torch.float64, requires_grad=True), *weights)
    assert torch.autograd.gradcheck(run, arguments)
    assert torch.autograd.gradgradcheck(run, arguments)


def test_state_inputs_are_differentiable():
    c = kl.Circuit(1)
    module = QuantumLayer(c.rx(c.weights(1)[0], 0).compile([kl.Z(0)]))
    vectors = torch.rand(2, 2, dtype=torch.complex128, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda v: module(v / v.norm(dim=1, keepdim=True)), vectors)
    assert_close(module(), torch.cos(module.weights))


def test_second_derivative_is_exact_and_third_is_rejected():
    c = kl.Circuit(1)
    module = QuantumLayer(c.rx(c.inputs(1)[0], 0).compile([kl.Z(0)]))
    x = torch.ones(1, dtype=torch.float64, requires_grad=True)
    (first,) = torch.autograd.grad(module(x**2).sum(), x, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), x, create_graph=True)
    assert second.item() == pytest.approx(-3.844151)
    with pytest.raises(NotImplementedError, match="no third"):
        second.sum().backward()


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 3), (2, 0, 3)])
def test_layer_accepts_any_batch_shape(shape):
    module, inputs = make_layer(), torch.rand(*shape, 2, requires_grad=True)
    values = module(inputs)
    assert values.shape == (*shape, 2)
    assert_close(values.reshape(-1, 2), module(inputs.reshape(-1, 2)))
    values.sum().backward()
    assert inputs.grad.shape == inputs.shape


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float32_dtype_is_preserved(dtype):
    model = nn.Sequential(nn.Linear(4, 2), make_layer(dtype=dtype), nn.Linear(2, 1))
    inputs = torch.rand(5, 4, requires_grad=True)
    outputs = model(inputs)
    outputs.sum().backward()
    assert outputs.dtype == inputs.grad.dtype == model[0].weight.grad.dtype == torch.float32
    assert model[1].weights.grad.dtype == getattr(torch, dtype)


def test_copies_and_state_dicts_give_same_values():
    module, inputs = make_layer(), torch.rand(4, 2)
    assert list(module.state_dict()) == ["weights", "scale"]
    other = QuantumLayer(module.program, {"weights": nn.init.zeros_, "scale": [2.0]})
    assert (other.weights.sum().item(), other.scale.item()) == (0, 2)
    other.load_state_dict(module.state_dict())
    with torch.no_grad():
        for duplicate in other, copy.deepcopy(module), pickle.loads(pickle.dumps(module)):
            assert torch.equal(duplicate(inputs), module(inputs))
        assert not module(inputs).requires_grad


def test_shots_use_torch_seed():
    module, inputs = make_layer(shots=100), torch.rand(8, 2)
    torch.manual_seed(1)
    first, second = module(inputs), module(inputs)
    torch.manual_seed(1)
    assert torch.equal(module(inputs), first)
    assert not torch.equal(first, second)


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_forked_workers_run_after_threaded_call():
    module, inputs = make_layer(), torch.rand(20_000, 2)

    def run(rows):
        return module(inputs[rows]).detach()

    slices = [slice(10_000), slice(10_000, None)]
    expected = torch.cat([run(rows) for rows in slices])
    loader = DataLoader(
        slices, None, num_workers=2, collate_fn=run, multiprocessing_context="fork", timeout=60
    )
    assert torch.equal(torch.cat(list(loader)), expected)


def test_layer_runs_under_torch_compile():
    model, inputs = nn.Sequential(nn.Linear(4, 2), nn.Tanh(), make_layer(), nn.Linear(2, 1)), torch.rand(5, 4)
    compiled = torch.compile(model, backend="aot_eager")
    actual, expected = (
        torch.autograd.grad(run(inputs).sum(), list(model.parameters())) for run in (compiled, model)
    )
    assert_close(actual, expected)


def test_dressed_circuit_matches_paper_and_trains():
    small_circuit = DressedCircuit(2, 2, n_qubits=2, n_layers=1).circuit
    small_circuit.load_state_dict({"weights": torch.tensor([[0.1, 0.2]])})
    assert_close(small_circuit(torch.tensor([0.3, -0.5])), torch.tensor([-0.377743, -0.313205]))
    assert DressedCircuit(2, 2, entangle=False).circuit.program.circuit.resources().cx_gates == 0

    torch.manual_seed(0)
    model, inputs = DressedCircuit(2, 2, n_layers=3), torch.randn(200, 2)
    labels = (inputs.norm(dim=1) > np.sqrt(2 * np.log(2))).long()
    optimizer = torch.optim.Adam(model.parameters(), 0.05)
    for _ in range(200):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimizer.step()
    assert (model(inputs).argmax(dim=1) == labels).float().mean() > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make_layer()(torch.zeros(4, 3)), r"shape \(\.\.\., 2\); got \(4, 3\)"),
        (lambda: make_layer()(torch.tensor([[0, torch.nan]])), "row 0, column 1"),
        (lambda: QuantumLayer(make_layer().program, {"bias": [0]}), "keys of init"),
        (lambda: QuantumLayer(make_layer().program, [0.0]), r"'weights' must have shape \(2, 2\)"),
        (
            lambda: make_layer(input_gradients=False)(torch.rand(2, requires_grad=True)).sum().backward(),
            "input_gradients",
        ),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()
