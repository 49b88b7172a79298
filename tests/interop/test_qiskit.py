"""Circuits to and from Qiskit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, library
from qiskit.circuit.classical import expr
from qiskit.circuit.random import random_circuit as random_qiskit_circuit
from qiskit.quantum_info import DensityMatrix, Operator, Pauli, SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from qiskit_machine_learning.circuit.library import raw_feature_vector
from scipy.linalg import expm

import ketlearn as kl
from ketlearn.qiskit import _export
from tests.support.circuits import (
    compute_qiskit_state,
    compute_state,
    distributions_match,
    make_dynamic_circuit,
    make_random_circuit,
)


def sample_on_aer(circuit):
    simulator = AerSimulator(seed_simulator=0)
    counts = simulator.run(transpile(circuit, simulator), shots=4000).result().get_counts()
    return {key[::-1]: count for key, count in counts.items()}


@pytest.mark.parametrize("seed", range(3))
def test_round_trip_preserves_state_and_symbols(seed):
    circuit, (x, w) = make_random_circuit(seed), np.random.default_rng(seed).normal(size=(2, 3))
    exported, expected = circuit.to_qiskit(), compute_state(circuit, [x], w)
    assert_allclose(compute_qiskit_state(exported.assign_parameters([*w, *x])), expected, atol=1e-12)
    assert_allclose(compute_state(kl.Circuit.from_qiskit(exported), [x], w), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_random_circuits_preserve_their_state(seed):
    source = random_qiskit_circuit(6, 25, max_operands=4, seed=seed)
    assert_allclose(compute_state(kl.Circuit.from_qiskit(source)), compute_qiskit_state(source), atol=1e-12)


def test_every_standard_gate_and_library_stay_symbolic():
    source = library.zz_feature_map(4).compose(library.efficient_su2(4, reps=1))
    a, b = Parameter("a"), Parameter("b")
    for gate in library.get_standard_gate_name_mapping().values():
        if isinstance(gate, Gate):
            source.append(gate, range(gate.num_qubits))
    source.rx(a - (b - a) / (2 + a.cos()), 0).inverse()
    source.ry((a * b).sin() ** 2 - 1 / b.exp() + (a - 3).abs().log() + (a / 9).arcsin(), 1)
    source.append(
        library.QFTGate(3).control(1, ctrl_state=0, annotated=True).inverse(annotated=True), [2, 0, 3, 1]
    )
    source.append(
        library.real_amplitudes(2, parameter_prefix="r").to_gate().control(2, annotated=True), [3, 1, 0, 2]
    )
    converted = kl.Circuit.from_qiskit(source)
    values = np.random.default_rng(0).normal(size=source.num_parameters)
    is_input = np.array([parameter.name.startswith("x[") for parameter in source.parameters])
    expected = compute_qiskit_state(source.assign_parameters(values))
    assert_allclose(compute_state(converted, [values[is_input]], values[~is_input]), expected, atol=1e-12)


def test_measurements_and_conditions_convert_in_both_directions():
    assert distributions_match(
        make_dynamic_circuit().sample(10**6, seed=0), sample_on_aer(make_dynamic_circuit().to_qiskit())
    )
    source = QuantumCircuit(3, 3)
    source.h([0, 1])
    source.measure([0, 1], [0, 1])
    with source.if_test((source.cregs[0], 2)) as else_branch:
        source.x(2)
    with else_branch, source.for_loop(range(3)) as step:
        source.ry(0.3 * step, 2)
    source.measure(2, 2)
    assert distributions_match(kl.Circuit.from_qiskit(source).sample(10**6, seed=0), sample_on_aer(source))


def test_channels_convert_in_both_directions():
    operators = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)).view(complex))[0].reshape(2, 4, 4)
    circuit = kl.Circuit(3).h(0).ry(1, 2).kraus(operators, [2, 0])
    expected = compute_state(circuit)
    assert_allclose(DensityMatrix(circuit.to_qiskit()).reverse_qargs().data.ravel(), expected, atol=1e-14)
    assert_allclose(compute_state(kl.Circuit.from_qiskit(circuit.to_qiskit())), expected, atol=1e-14)


def test_custom_gate_is_converted_by_its_definition_and_not_its_name():
    inner, source = QuantumCircuit(1, name="h"), QuantumCircuit(1)
    inner.x(0)
    source.append(inner.to_gate(), [0])
    assert_allclose(compute_state(kl.Circuit.from_qiskit(source)), [0, 1])
    source.append(Gate("opaque", 1, []), [0])
    with pytest.raises(kl.InvalidArgumentError, match="opaque"):
        kl.Circuit.from_qiskit(source)


def test_controlled_custom_gate_uses_its_assigned_parameters():
    t, inner, source = Parameter("t"), QuantumCircuit(1), QuantumCircuit(2)
    inner.rx(t, 0)
    source.h(0)
    source.append(inner.to_gate().control(1, annotated=False), [0, 1])
    expected = compute_state(kl.Circuit(2).h(0).crx(0.6, 0, 1))
    assert_allclose(
        compute_state(kl.Circuit.from_qiskit(source.assign_parameters([0.6]))), expected, atol=1e-14
    )
    scaled_circuit = kl.Circuit.from_qiskit(source.assign_parameters([2 * t]))
    assert_allclose(compute_state(scaled_circuit, None, [0.3]), expected, atol=1e-14)


@pytest.mark.parametrize(
    "gate",
    [library.PermutationGate([2, 0, 1]), library.CUGate(0.1, 0.2, 0.3, 0.4).control(1, annotated=False)],
    ids=["permutation", "ccu"],
)
def test_gates_without_usable_definition_or_base_gate(gate):
    source = library.real_amplitudes(3, reps=1).assign_parameters(np.arange(1, 7))
    source.append(gate, [1, 0, 2])
    assert_allclose(compute_state(kl.Circuit.from_qiskit(source)), compute_qiskit_state(source), atol=1e-14)


def test_gate_missing_from_qiskit_is_decomposed(mocker):
    circuit = make_random_circuit(0).bind([0.1, 0.2, 0.3], [0.4, 0.5, 0.6])
    circuit.u2(0.7, 0.8, 1).sxdg(2).rzx(0.9, 3, 0).csx(4, 1).cswap(2, 0, 3)
    expected = Statevector(circuit.to_qiskit())
    missing_gates = {"u2", "sxdg", "rzx", "csx", "cswap"}
    mocker.patch.dict(
        _export._STANDARD_GATES,
        {k: v for k, v in _export._STANDARD_GATES.items() if k not in missing_gates},
        True,
    )
    exported = circuit.to_qiskit()
    assert not missing_gates & exported.count_ops().keys()
    assert Statevector(exported) == expected


def make_circuit(operation, qubit_count=None):
    circuit = QuantumCircuit(qubit_count or operation.num_qubits, operation.num_clbits)
    circuit.append(operation, range(operation.num_qubits), circuit.clbits)
    return circuit


def test_pauli_evolution_is_exact_and_its_product_formula_is_explicit():
    source = make_circuit(library.PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 1.0))
    assert_allclose(kl.Circuit.from_qiskit(source).compile(kl.Z(0))(), 0.02432, atol=5e-6)
    trotterized = kl.Circuit.from_qiskit(source.decompose("PauliEvolution"))
    assert_allclose(trotterized.compile(kl.Z(0))(), -0.41615, atol=5e-6)


def test_controlled_symbolic_evolution_has_exact_shift_gradients_and_exports():
    hamiltonian, source = SparsePauliOp(["XZ", "ZI", "YY"], [0.4, 1.2, -0.7]), QuantumCircuit(3)
    source.h(2)
    gate = library.PauliEvolutionGate(hamiltonian, Parameter("t"))
    source.append(gate.control(1, annotated=False), [2, 0, 1])
    converted = kl.Circuit.from_qiskit(source)
    expected = np.concatenate([[1, 0, 0, 0], expm(-0.9j * hamiltonian.to_matrix())[:, 0]]) / 2**0.5
    assert_allclose(Statevector(converted.to_qiskit().assign_parameters([0.9])).data, expected, atol=1e-12)
    shifted, adjoint = (
        converted.compile(kl.X(2) + kl.Z(0), gradient=method).jacobian(None, [0.9])[1]
        for method in ("parameter-shift", "adjoint")
    )
    assert_allclose(shifted, adjoint, atol=1e-12)


def test_only_noncommuting_terms_limit_width_of_evolution():
    couplings = SparsePauliOp.from_sparse_list([("ZZ", [i, i + 1], 0.5) for i in range(59)], 60)
    converted = kl.Circuit.from_qiskit(make_circuit(library.PauliEvolutionGate(couplings, 1.0)))
    assert [instruction.name for instruction in converted.instructions] == ["pauli_rotation"] * 59
    fields = SparsePauliOp.from_sparse_list([("X", [i], 0.5) for i in range(60)], 60)
    with pytest.raises(kl.InvalidArgumentError, match=r"at most 10 qubits .* got 60.*decompose"):
        kl.Circuit.from_qiskit(make_circuit(library.PauliEvolutionGate(couplings + fields, 1.0)))


def test_raw_feature_vector_is_amplitude_encoding():
    row, source = [0.1, 0.7, -0.5, 0.5], raw_feature_vector(4)
    readout, expected = kl.Probabilities([1, 0]), [0.01, 0.49, 0.25, 0.25]
    assert_allclose(kl.Circuit.from_qiskit(source).compile(readout)([row]), [expected])
    assert_allclose(kl.Circuit.from_qiskit(source.assign_parameters(row)).compile(readout)(), expected)
    model = source.compose(library.real_amplitudes(2, reps=1))
    inputs, weights = [3, -1, 0, 2], [0.1, 0.2, 0.3, 0.4]
    actual = compute_state(kl.Circuit.from_qiskit(model), [inputs], weights)
    assert_allclose(actual, compute_qiskit_state(model.assign_parameters(inputs + weights)), atol=1e-12)
    with pytest.raises(kl.InvalidArgumentError, match="nothing has acted on"):
        kl.Circuit.from_qiskit(model.compose(source))


@pytest.mark.parametrize("gate_class", [library.Initialize, library.StatePreparation])
def test_state_preparation_is_exact_for_amplitudes_close_to_zero(gate_class):
    rng = np.random.default_rng(0)
    for _ in range(40):
        amplitudes = rng.normal(size=16) * rng.choice([1, 1j, 0, 1e-4, 1e-7, 1e-9], 16)
        amplitudes /= np.linalg.norm(amplitudes)
        actual = compute_state(kl.Circuit.from_qiskit(make_circuit(gate_class(amplitudes))))
        assert_allclose(actual, Statevector(amplitudes).reverse_qargs().data, rtol=0, atol=1e-9)


class MatrixGate(Gate):
    """A gate with a matrix, and optionally a definition that only approximates it."""

    matrix = Operator(library.CRYGate(0.7)).data

    def __init__(self, has_definition):
        super().__init__("matrix", 2, [])
        self.definition = make_circuit(library.CRYGate(0.701)) if has_definition else None

    def __array__(self, dtype=None, copy=None):
        return np.array(self.matrix, dtype=dtype)


@pytest.mark.parametrize("has_definition", [False, True])
def test_matrix_of_custom_gate_takes_precedence(has_definition):
    source = QuantumCircuit(2)
    source.h(1)
    source.append(MatrixGate(has_definition), [1, 0])
    assert_allclose(compute_state(kl.Circuit.from_qiskit(source)), compute_qiskit_state(source), atol=1e-14)


def test_loop_variables_are_not_weights():
    source = QuantumCircuit(1)
    with source.for_loop(range(3)) as outer, source.for_loop([2, 5]) as inner:
        source.ry((outer + 1) / inner, 0)
    assert kl.Circuit.from_qiskit(source).weight_shapes == {}
    with source.for_loop(range(4)) as step:
        source.ry(step * Parameter("a"), 0)
    program = kl.Circuit.from_qiskit(source).compile(kl.Z(0))
    assert_allclose(program(None, [0.1]), np.cos(6 * (1 / 2 + 1 / 5) + 6 * 0.1))


@pytest.mark.parametrize(
    ("make_condition", "expected"),
    [
        (lambda c: expr.logic_and(c[0], expr.logic_not(c[1])), [0, 1, 0, 0]),
        (lambda c: expr.logic_or(c[0], c[1]), [0, 1, 1, 1]),
        (lambda c: expr.bit_xor(c[0], c[1]), [0, 1, 1, 0]),
        (lambda c: expr.equal(c[1], False), [1, 1, 0, 0]),
        (lambda c: expr.equal(2, c), [0, 0, 1, 0]),
        (lambda c: expr.not_equal(c, 1), [1, 0, 1, 1]),
        (expr.logic_not, [1, 0, 0, 0]),
        (lambda c: expr.index(c, 1), [0, 0, 1, 1]),
    ],
)
def test_classical_expressions_as_conditions(make_condition, expected):
    for value, is_true in enumerate(expected):
        source = QuantumCircuit(4, 2)
        source.prepare_state(value, [0, 1])
        source.measure([0, 1], [0, 1])
        with source.if_test(make_condition(source.cregs[0])) as else_branch:
            source.x(2)
        with else_branch:
            source.x(3)
        actual = kl.Circuit.from_qiskit(source).compile([kl.Z(2), kl.Z(3)])()
        assert_allclose(actual, [-1, 1] if is_true else [1, -1])


def test_condition_on_several_bits_is_one_if_test_and_converts_back():
    circuit = kl.Circuit(4).h(0).h(1).measure([0, 1])
    circuit.cswap(0, 2, 3, adjoint=True, condition={0: 1, 1: 0}).x(2, condition={0: 1, 1: 0}).measure(2)
    exported = circuit.to_qiskit()
    (block,) = (
        instruction.operation.blocks[0] for instruction in exported.data if instruction.is_control_flow()
    )
    assert not block.has_control_flow_op()
    assert set(sample_on_aer(exported)) == {"000", "010", "101", "110"}
    assert set(kl.Circuit.from_qiskit(exported).sample(200, seed=0)) == {"000", "010", "101", "110"}


@pytest.mark.skipif(not hasattr(library, "PauliProductMeasurement"), reason="this Qiskit lacks it")
@pytest.mark.parametrize(("label", "outcome"), [("XX", "0"), ("YY", "1"), ("-ZZ", "1")])
def test_pauli_product_measurement_of_bell_state(label, outcome):
    source = QuantumCircuit(2, 1)
    source.h(0)
    source.cx(0, 1)
    source.append(library.PauliProductMeasurement(Pauli(label)), [0, 1], [0])
    assert kl.Circuit.from_qiskit(source).sample(50) == {outcome: 50}


def test_unsupported_operations_raise_errors_that_name_them():
    with pytest.raises(kl.InvalidArgumentError, match="got 'WeightedSum'"):
        kl.Circuit.from_qiskit(make_circuit(library.WeightedSumGate(2, [1, 2])))
    source = QuantumCircuit(1, 2)
    with source.if_test(expr.less(source.cregs[0], 2)):
        source.x(0)
    with pytest.raises(kl.InvalidArgumentError, match=r"the condition of an if_test .*LESS"):
        kl.Circuit.from_qiskit(source)


def test_random_parameter_expressions_match_qiskit():
    rng, parameters = np.random.default_rng(0), [Parameter("a"), Parameter("b")]
    operations = [
        *(lambda u, v: u + v, lambda u, v: u - v, lambda u, v: u * v, lambda u, v: u / (2 + v.sin())),
        *(lambda u, _: 0.7 - u, lambda u, _: 2 / (1 + u.abs()), lambda u, _: 1.5 ** u.cos(), lambda u, _: -u),
        *(
            lambda u, _: u.arctan() ** 3,
            lambda u, _: (u.sin() / 2).arccos(),
            lambda u, _: u.sin().exp().abs(),
        ),
    ]
    for _ in range(30):
        terms = list(parameters)
        for _ in range(5):
            terms.append(rng.choice(operations)(terms[-1], terms[rng.integers(len(terms) - 1)]))
        source = make_circuit(library.RYGate(terms[-1]))
        values = rng.normal(size=source.num_parameters)
        actual = compute_state(kl.Circuit.from_qiskit(source), None, values)
        assert_allclose(actual, compute_qiskit_state(source.assign_parameters(values)), atol=1e-12)
