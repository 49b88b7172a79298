"""Diagnostics, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ketlearn as kl
from ketlearn import diagnostics, templates
from ketlearn.kernel import FidelityKernel


def make_rotation_circuit(qubit_count):
    circuit = kl.Circuit(qubit_count)
    for qubit, angle in enumerate(circuit.weights(qubit_count)):
        circuit.ry(angle, qubit)
    return circuit


def test_global_cost_halves_variance_with_each_qubit():
    variance = diagnostics.gradient_variance(
        make_rotation_circuit(3), kl.Z(0) @ kl.Z(1) @ kl.Z(2), n_samples=20_000
    )
    assert_allclose(variance, 1 / 8, rtol=0.05)
    assert_allclose(
        diagnostics.gradient_variance(make_rotation_circuit(2), n_samples=20_000), [0.5, 0], atol=0.01
    )


def test_deep_circuits_show_barren_plateau():
    table = diagnostics.barren_plateau(templates.strongly_entangling, [4, 6, 8], [1, 20])
    assert table.shape == (3, 2)
    assert_allclose(table[:-1, 1] / table[1:, 1], 4, rtol=0.25)


def test_expressibility_of_identity_rotation_and_haar_like_circuits():
    for bins, expected in [("equal-mass", np.log(75)), ("equal-width", 3 * np.log(75))]:
        assert diagnostics.expressibility(kl.Circuit(2), bins=bins, n_samples=10) == pytest.approx(expected)
    edges = np.linspace(0, 1, 76)
    bin_probabilities = np.diff(2 / np.pi * np.arcsin(np.sqrt(edges)))
    expected = np.sum(bin_probabilities * np.log(bin_probabilities * 75))
    assert diagnostics.expressibility(make_rotation_circuit(1), n_samples=100_000) == pytest.approx(
        expected, abs=0.01
    )
    assert 0 < diagnostics.expressibility(templates.strongly_entangling(kl.Circuit(3), n_layers=10)) < 0.01


def test_expressibility_separates_depths_at_12_qubits():
    shallow_circuit, deep_circuit = (
        templates.hardware_efficient(kl.Circuit(12), n_layers=count) for count in (2, 20)
    )
    assert diagnostics.expressibility(shallow_circuit) == pytest.approx(0.21, abs=0.03)
    # Sampling alone gives about 37 / n_samples.
    assert diagnostics.expressibility(deep_circuit, n_samples=1000) == pytest.approx(0.037, abs=0.02)


def test_entangling_capability_of_product_bell_and_random_states():
    assert diagnostics.entangling_capability(make_rotation_circuit(3)) < 1e-12
    assert diagnostics.entangling_capability(kl.Circuit(2).h(0).cx(0, 1)) == pytest.approx(1)
    deep_circuit = templates.strongly_entangling(kl.Circuit(4), n_layers=10)
    assert diagnostics.entangling_capability(deep_circuit) == pytest.approx(14 / 17, abs=0.01)


def test_product_kernel_concentrates_exponentially():
    rows = np.random.default_rng(0).uniform(0, 2 * np.pi, (600, 5))
    actual = diagnostics.kernel_concentration(FidelityKernel("angle"), rows)
    assert actual == pytest.approx((0.5**5, 0.375**5 - 0.25**5), rel=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: diagnostics.gradient_variance(kl.Circuit(1)), "number of weights"),
        (lambda: diagnostics.gradient_variance(make_rotation_circuit(1), kl.Z(3)), "qubit 3"),
        (lambda: diagnostics.expressibility(make_rotation_circuit(1), n_samples=1), "from 2 to"),
        (lambda: diagnostics.expressibility(make_rotation_circuit(1), bins="wide"), "bins must be"),
        (lambda: diagnostics.expressibility(make_rotation_circuit(1), bins=75), "bins must be"),
        (lambda: diagnostics.expressibility(make_rotation_circuit(50)), "50 qubits needs"),
        (lambda: diagnostics.entangling_capability(make_rotation_circuit(2).bit_flip(0.1, 0)), "pure state"),
        (lambda: diagnostics.kernel_concentration(FidelityKernel(), [[1.0]]), "at least 2"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()
