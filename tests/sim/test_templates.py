"""Templates match their PennyLane and Qiskit equivalents, or closed forms."""

import numpy as np
import pennylane as qml
import pytest
from qiskit.circuit import library
from qiskit.quantum_info import Operator

import ketlearn as kl
from ketlearn import templates

FAMILIES = ["hardware_efficient", "strongly_entangling", "real_amplitudes", "tree", "reuploading"]
SUBSETS = [[2], [3, 0], [4, 1, 0, 2]]


def draw_angles(*shape):
    return np.random.default_rng(shape).uniform(-3, 3, shape)


def compute_matrix(circuit):
    return circuit.compile(kl.State())(kl.States(np.eye(2**circuit.n_qubits))).T


def assert_matches_operations(circuit, *operations):
    expected = qml.matrix(qml.tape.QuantumScript(operations), wire_order=range(circuit.n_qubits))
    np.testing.assert_allclose(compute_matrix(circuit), expected, atol=1e-12)


@pytest.mark.parametrize("qubits", SUBSETS, ids=str)
def test_templates_match_pennylane(qubits):
    x, w = draw_angles(len(qubits)), draw_angles(5, len(qubits), 3)
    for axis in "XYZ":
        actual = templates.angle_encoding(kl.Circuit(5), x, qubits, axis=axis)
        assert_matches_operations(actual, qml.AngleEmbedding(x, qubits, axis))
    assert_matches_operations(
        templates.iqp_encoding(kl.Circuit(5), x, qubits, repeats=3), qml.IQPEmbedding(x, qubits, 3)
    )
    assert_matches_operations(
        templates.strongly_entangling(kl.Circuit(5), w, qubits), qml.StronglyEntanglingLayers(w, qubits)
    )
    assert_matches_operations(templates.qft(kl.Circuit(5), qubits), qml.QFT(qubits))
    assert_matches_operations(
        templates.qft(kl.Circuit(5), qubits, adjoint=True), qml.adjoint(qml.QFT(qubits))
    )


@pytest.mark.parametrize("n", [2, 5])
def test_templates_match_qiskit(n):
    x, w, reversed_qubits = draw_angles(n), draw_angles(4, n), range(n)[::-1]
    actual = Operator(compute_matrix(templates.zz_encoding(kl.Circuit(n), x, reversed_qubits, repeats=2)))
    assert actual.equiv(library.zz_feature_map(n, reps=2).assign_parameters(x))
    actual = Operator(compute_matrix(templates.real_amplitudes(kl.Circuit(n), w, reversed_qubits)))
    assert actual == Operator(library.real_amplitudes(n, reps=3).assign_parameters(w.ravel()))
    w, linear = draw_angles(2, n, 2), {"entanglement": "linear", "skip_final_rotation_layer": True}
    actual = Operator(compute_matrix(templates.hardware_efficient(kl.Circuit(n), w, reversed_qubits)))
    assert actual == Operator(library.efficient_su2(n, reps=2, **linear).assign_parameters(w.mT.ravel()))


def test_tree_connects_every_qubit_to_root():
    w = draw_angles(1, 9)
    nodes = zip([(0, 1), (2, 3), (0, 2), (0, 4)], w[0, :8].reshape(4, 2), strict=True)
    gates = [gate for (i, j), (a, b) in nodes for gate in (qml.RY(a, i), qml.RY(b, j), qml.CNOT([j, i]))]
    assert_matches_operations(templates.tree(kl.Circuit(5), w), *gates, qml.RY(w[0, 8], 0))


def test_reuploading_matches_explicit_gates():
    x, w = draw_angles(3), draw_angles(2, 2, 3, 2)
    angles = w[..., 0] * x + w[..., 1]
    first, second = (
        [gate(angles[layer, i, j], i) for i in range(2) for j, gate in enumerate(gates)]
        for layer, gates in enumerate([(qml.RY, qml.RZ, qml.RY), (qml.RZ, qml.RY, qml.RZ)])
    )
    assert_matches_operations(templates.reuploading(kl.Circuit(2), x, w), *first, qml.CZ([0, 1]), *second)
    embedding = qml.AngleEmbedding(x[:2], [0, 1], "Y")
    assert_matches_operations(
        templates.angle_encoding(kl.Circuit(2), x[:2], repeats=2), embedding, qml.CZ([0, 1]), embedding
    )


def test_amplitudes_are_padded_and_normalized():
    c = kl.Circuit(3)
    templates.amplitude_encoding(c, c.inputs(3), [2, 0])
    np.testing.assert_allclose(
        c.compile(kl.State())([[2, -1, 2]]) * 3, [[2, 2, 0, 0, -1, 0, 0, 0]], atol=1e-12
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n", [1, 3])
def test_declared_weight_group_matches_explicit_weights(family, n):
    template, features = getattr(templates, family), [draw_angles(2)] * (family == "reuploading")
    shape = templates.weight_shape(template, n, 2, n_features=2)
    declared = template(kl.Circuit(n), *features, n_layers=2, name="custom")
    assert declared.weight_shapes == {"custom": shape}
    explicit = template(kl.Circuit(n), *features, draw_angles(*shape))
    np.testing.assert_allclose(
        compute_matrix(declared.bind(None, draw_angles(*shape))), compute_matrix(explicit), atol=1e-12
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda c: templates.iqp_encoding(c, [1, 2]),
            kl.ShapeError,
            r"one for each qubit.*\(3,\); got \(2,\)",
        ),
        (lambda c: templates.zz_encoding(c, np.ones((1, 3))), kl.ShapeError, "one row"),
        (lambda c: templates.iqp_encoding(c, [1, 1e200, 1e200]), kl.NotFiniteError, "rzz"),
        (lambda c: templates.iqp_encoding(c, [1, 2, 3], repeats=10**9), ValueError, "at most 4194304"),
        (lambda c: templates.angle_encoding(c, [1, 2, 3], axis="I"), ValueError, "axis"),
        (lambda c: templates.tree(c, np.ones((2, 4))), kl.ShapeError, r"\(2, 5\); got \(2, 4\)"),
        (
            lambda c: templates.tree(c, np.ones((2, 5)), n_layers=2),
            ValueError,
            "must be None when weights is set",
        ),
        (lambda c: templates.tree(c, qubits=[0, 3]), kl.QubitError, "tree acts on qubit 3"),
        (lambda c: templates.tree(c, n_layers=10**9), ValueError, "at most 4194304"),
        (lambda c: templates.real_amplitudes(c, qubits=[]), ValueError, "at least 1"),
        (lambda c: templates.reuploading(c, []), ValueError, "features"),
        (lambda c: templates.qft(c, [1, 1]), ValueError, "distinct"),
        (lambda c: templates.weight_shape("forest", 3), ValueError, '"tree"; got "forest"'),
    ],
)
def test_invalid_call_leaves_circuit_unchanged(call, error, message):
    circuit = kl.Circuit(3)
    with pytest.raises(error, match=message):
        call(circuit)
    assert circuit.to_json() == kl.Circuit(3).to_json()
