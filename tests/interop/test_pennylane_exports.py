"""Everything that PennyLane exports, on ``ketlearn.qubit``, in every framework.

Values are compared with ``default.qubit`` or ``default.mixed``, and gradients with that device's and with
finite differences. A seeded sample runs by default, and ``--exhaustive`` runs every combination.
"""

import random
import warnings
from functools import cache
from itertools import product

import jax
import numpy as np
import pennylane as qml
import pytest
import torch
from numpy.testing import assert_allclose
from pennylane import math
from torch.autograd import forward_ad

from tests.interop.pennylane_cases import CASES, SAMPLED_MEASUREMENTS, discover_classes, get_exclusion_reason
from tests.support.paths import ROOT

TOLERANCE = 1e-6
SAMPLE_SIZE = 80
POINTS = np.array([[0.4, -0.7, 0.9], [-0.3, 0.5, 0.2]])

#: The classes that ``ketlearn.qubit`` rejects in some combination that ``default.qubit`` differentiates.
REJECTED = {"QROMStatePreparation"}


@pytest.fixture(autouse=True)
def _use_float64():
    with jax.experimental.enable_x64(), warnings.catch_warnings(action="ignore"):
        yield


@pytest.fixture(autouse=True, scope="module")
def _compile_without_optimization():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def make_loss(name, variant, device_name):
    """Return a function of t that gives a scalar loss, and all results as one real vector."""
    case = CASES[name]
    wires = list(range(case.wire_count + (variant == "controlled")))
    is_mixed = case.kind == "channel" or variant == "noisy"
    if device_name is None:
        device_name = "default.mixed" if is_mixed else "default.qubit"

    def apply_layer(t, seed):
        angles = np.random.default_rng(seed).normal(size=(len(wires), 2))
        for wire in wires:
            qml.RY(t[..., wire % 3] + angles[wire, 0], wire)
            qml.RZ(angles[wire, 1], wire)
        for wire in wires[1:]:
            qml.CNOT([wire - 1, wire])

    @qml.qnode(qml.device(device_name))
    def circuit(t):
        arguments = t[0] if variant == "batched" and not case.supports_broadcasting else t
        if case.kind != "preparation":
            apply_layer(t, seed=0)
        if variant == "controlled":
            qml.ctrl(qml.adjoint(case.build), wires[-1], control_values=[0])(arguments)
        elif case.kind != "measurement":
            case.build(arguments)
        apply_layer(t, seed=1)
        if variant == "noisy":
            qml.AmplitudeDamping(0.2, 0)
        if case.kind == "measurement":
            return case.build(arguments)
        results = qml.expval(qml.X(0) @ qml.Y(1) + 0.5 * qml.Z(2)), qml.probs([2, 0])
        return results if case.kind == "dynamic" else (*results, qml.state())

    def compute_loss(t):
        results = circuit(t)
        flat_results = [
            math.reshape(result + 0j, (-1,))
            for result in (results if isinstance(results, tuple) else [results])
        ]
        values = math.concatenate([part(array) for array in flat_results for part in (math.real, math.imag)])
        weights = np.random.default_rng(2).normal(size=values.shape)
        return math.sum(values * math.convert_like(weights, values)), values

    return compute_loss


def differentiate_with_autograd(loss, points):
    point = qml.numpy.array(points[0])
    return [(loss(point)[1], qml.grad(lambda t: loss(t)[0])(point))]


def differentiate_with_torch(loss, points):
    point = torch.tensor(points[0], requires_grad=True)
    total, values = loss(point)
    return [(values.detach(), torch.autograd.grad(total, point)[0])]


def differentiate_with_torch_forward_mode(loss, points):
    point, gradient = torch.tensor(points[0]), []
    with forward_ad.dual_level():
        for tangent in torch.eye(point.numel(), dtype=point.dtype):
            total, values = loss(forward_ad.make_dual(point, tangent.view_as(point)))
            gradient.append(forward_ad.unpack_dual(total).tangent)
        return [(forward_ad.unpack_dual(values).primal, torch.stack(gradient).view_as(point))]


def differentiate_with_jax(loss, points, transform=lambda function: function):
    gradient, values = transform(jax.grad(loss, has_aux=True))(jax.numpy.array(points[0]))
    return [(values, gradient)]


def differentiate_with_vmap(loss, points):
    gradients, values = jax.vmap(jax.grad(loss, has_aux=True))(jax.numpy.array(points))
    return list(zip(values, gradients, strict=True))


FRAMEWORKS = {
    "autograd": differentiate_with_autograd,
    "torch": differentiate_with_torch,
    "torch_forward": differentiate_with_torch_forward_mode,
    "jax": differentiate_with_jax,
    "jit": lambda loss, points: differentiate_with_jax(loss, points, jax.jit),
    "vmap": differentiate_with_vmap,
}


def get_points(variant):
    """Return two values of t. Only ``vmap`` uses the second."""
    return {"zero": POINTS * [[0], [1]], "batched": np.stack([POINTS, POINTS[::-1] / 2])}.get(variant, POINTS)


@cache
def compute_reference(name, variant):
    """Return the reference device's values, and their gradient by finite differences, at each point."""
    reference_loss, step = make_loss(name, variant, None), 1e-3
    loss = (
        (lambda t: reference_loss(jax.numpy.array(t))) if name == "ParametrizedEvolution" else reference_loss
    )

    def differentiate(point, unit):
        inner_difference, outer_difference = (
            loss(point + k * step * unit)[0] - loss(point - k * step * unit)[0] for k in (1, 2)
        )
        return (8 * inner_difference - outer_difference) / (12 * step)

    points = get_points(variant)
    units = np.eye(points[0].size).reshape(-1, *points[0].shape)
    return [
        (loss(point)[1], np.reshape([differentiate(point, unit) for unit in units], point.shape))
        for point in points
    ]


def list_combinations():
    for (name, case), framework in product(CASES.items(), FRAMEWORKS):
        variants = ["single", "batched", *["zero"] * case.includes_zero]
        variants += {"gate": ["controlled"], "measurement": ["noisy"]}.get(case.kind, [])
        # Pulses are solved with JAX.
        if name != "ParametrizedEvolution" or framework in ("jax", "jit", "vmap"):
            yield from ((name, variant, framework) for variant in variants)


def pytest_generate_tests(metafunc):
    if "variant" in metafunc.fixturenames:
        combinations = list(list_combinations())
        if not metafunc.config.getoption("exhaustive"):
            combinations = random.Random(0).sample(combinations, SAMPLE_SIZE)
        metafunc.parametrize(("name", "variant", "framework"), sorted(combinations))


def run_or_none(function, *arguments):
    try:
        return function(*arguments)
    except Exception:
        return None


@cache
def compute_reference_gradients(name, variant, framework):
    """Return the reference gradients, or None if they are an error or differ from finite differences."""
    results = run_or_none(FRAMEWORKS[framework], make_loss(name, variant, None), get_points(variant)) or []
    gradients = [gradient for _, gradient in results]
    pairs = zip(gradients, compute_reference(name, variant), strict=False)
    is_correct = all(
        np.allclose(gradient, expected, rtol=0, atol=TOLERANCE) for gradient, (_, expected) in pairs
    )
    return gradients if gradients and is_correct else None


def test_values_and_gradients(name, variant, framework):
    expected = run_or_none(compute_reference, name, variant)
    if expected is None:
        assert variant in ("batched", "controlled", "noisy")
        pytest.skip("PennyLane does not evaluate this combination")
    try:
        actual = FRAMEWORKS[framework](make_loss(name, variant, "ketlearn.qubit"), get_points(variant))
    except Exception as error:
        if compute_reference_gradients(name, variant, framework) is None:
            pytest.skip(f"rejected, and PennyLane has no correct gradient either: {name}, {error!r:.100}")
        if name.split("-")[0] not in REJECTED:
            raise
        pytest.skip(f"rejected, although PennyLane differentiates it: {name}")
    for (values, gradient), (expected_values, finite_differences) in zip(actual, expected, strict=False):
        assert_allclose(values, expected_values, rtol=0, atol=TOLERANCE)
        if np.isnan(np.asarray(gradient)).any() and not compute_reference_gradients(name, variant, framework):
            pytest.skip(f"the gradient is NaN, and PennyLane has no correct one either: {name}")
        assert_allclose(gradient, finite_differences, rtol=0, atol=TOLERANCE)
    # The reference device's gradient is the same in each framework, and JAX takes seconds to compile it.
    if reference := compute_reference_gradients(name, variant, "torch"):
        assert_allclose(actual[0][1], reference[0], rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("name", SAMPLED_MEASUREMENTS)
@pytest.mark.parametrize("convert", [qml.numpy.array, torch.tensor, jax.numpy.array])
def test_sampled_measurements(name, convert):
    measurement, estimate = SAMPLED_MEASUREMENTS[name]

    @qml.qnode(qml.device("ketlearn.qubit", seed=0), shots=20_000)
    def circuit(angle):
        qml.RX(angle, 0)
        return measurement()

    result = circuit(convert(0.9))
    assert estimate(result if isinstance(result, dict) else np.asarray(result)) == pytest.approx(
        np.cos(0.9), abs=0.05
    )


def test_every_class_has_case_or_reason():
    classes = discover_classes()
    covered_names = {name.split("-")[0] for name in CASES} | set(SAMPLED_MEASUREMENTS)
    assert covered_names == {name for name, cls in classes.items() if get_exclusion_reason(cls) is None}


def test_manual_lists_rejected_classes():
    manual = (ROOT / "docs/pennylane.md").read_text("utf-8")
    assert [name for name in REJECTED if f"`{name}`" not in manual] == []
