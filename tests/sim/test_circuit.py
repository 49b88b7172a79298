"""Building, transforming and storing circuits."""

import copy
import math
import pickle
import runpy
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ketlearn as kl
from tests.support.paths import ROOT

FUNCTIONS = ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "tanh", "exp", "log", "sqrt"]
ROW, WEIGHTS = np.array([0.3, 0.7]), np.array([0.4, -0.2])


def simulate_circuit(circuit, *arguments):
    return circuit.bind(*arguments).compile(kl.State())()


def make_example_circuit():
    c = kl.Circuit(3)
    x, w = c.inputs(2), c.weights(2)
    c.h(0).ry(x[0] * w[0], 1).cu(x[1], w[1], 0.3, w[0], 0, 2).rzx(
        kl.sin(x @ w), 2, 1, controls=0, adjoint=True
    )
    return c.unitary(np.roll(np.eye(4), 1, axis=0), [2, 0])


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, w: 2 - x[0] / w[1] + 1 / x[1] - -w[0],
        lambda x, w: x[0] ** 2 + 2 ** w[0] + x[1] ** w[1] + abs(+w[1]),
        lambda x, w: x @ w + sum(x) + w.sum() + np.mean(x * w) + np.prod(np.square(x)),
        lambda x, w: (np.array([[1.0, 2.0], [3.0, 4.0]]) @ x)[1] + np.float32(2) * w[0] + x[0] * np.int8(3),
        lambda x, w: (x[0] * np.array([2.0]))[0] + (np.array([1, 2]) - w[1])[1],
        lambda x, w: kl.sin([x[0], 0.5]).sum(),
        *[lambda x, w, f=f: getattr(kl, f)(x[0]) + getattr(kl, f)(x)[1] for f in FUNCTIONS],
        *[lambda x, w, f=f: getattr(np, f)(x[0]) + getattr(np, f)(x)[1] for f in FUNCTIONS],
    ],
)
def test_symbolic_expression_matches_numeric_evaluation(formula):
    c = kl.Circuit(1)
    c.ry(formula(c.inputs(2), c.weights(2)), 0)
    angle = formula(ROW, WEIGHTS)
    assert_allclose(
        c.compile([kl.Z(0), kl.X(0)])([ROW], WEIGHTS), [[np.cos(angle), np.sin(angle)]], atol=1e-12
    )
    assert float(c.bind(ROW, WEIGHTS).instructions[0].angles[0]) == pytest.approx(angle)


def test_sum_of_many_terms_runs_and_pickles():
    c = kl.Circuit(1)
    c.ry(sum(c.inputs(30_000)), 0)
    program = pickle.loads(pickle.dumps(c)).compile(kl.Z(0))
    assert_allclose(program(np.full((1, 30_000), 1e-5)), [[np.cos(0.3)]])


def test_qubit_zero_is_most_significant_bit_and_idle_qubits_are_retained():
    assert np.argmax(abs(simulate_circuit(kl.Circuit(3).x(0).x(2).ccx(0, 1, 2)))) == 0b101
    assert np.argmax(kl.Circuit(3).x(0).compile(kl.Probabilities([1, 2, 0]))()) == 0b001


def test_control_values_can_be_zero():
    assert (
        np.argmax(abs(simulate_circuit(kl.Circuit(4).x(1).mcx([0, 1, 2], 3, control_values=[0, 1, 0]))))
        == 0b0101
    )
    assert_allclose(simulate_circuit(kl.Circuit(3).x(0).x(1).x(2).mcz([0, 1], 2))[7], -1)


def test_inverse_undoes_circuit():
    c = make_example_circuit()
    assert_allclose(simulate_circuit(c.compose(c.inverse()), ROW, WEIGHTS), np.eye(8)[0], atol=1e-12)


def test_controlled_circuit_acts_in_one_branch():
    c = kl.Circuit(4).h(0)
    c.compose(make_example_circuit().controlled(control_values=[0]), inputs=ROW, weights=WEIGHTS)
    expected = np.concatenate(
        [simulate_circuit(make_example_circuit(), ROW, WEIGHTS), np.eye(8)[0]]
    ) / np.sqrt(2)
    assert_allclose(simulate_circuit(c), expected, atol=1e-12)


def test_composition_maps_qubits_and_symbols():
    c = kl.Circuit(3)
    t = c.weights((), name="t")
    c.compose(make_example_circuit(), [2, 1, 0], inputs=ROW, weights=[2 * t, -t])
    expected = simulate_circuit(make_example_circuit(), ROW, WEIGHTS).reshape(2, 2, 2).T.ravel()
    assert_allclose(simulate_circuit(c, None, 0.2), expected, atol=1e-12)


def test_circuit_can_be_composed_with_itself():
    c = kl.Circuit(1).sx(0)
    assert_allclose(simulate_circuit(c.compose(c)), [0, 1], atol=1e-12)


def test_decomposition_preserves_state_and_matches_resource_counts():
    decomposed = make_example_circuit().decompose()
    assert_allclose(
        simulate_circuit(decomposed, ROW, WEIGHTS),
        simulate_circuit(make_example_circuit(), ROW, WEIGHTS),
        atol=1e-12,
    )
    widths = [len(instruction.qubits) for instruction in decomposed.instructions]
    cost = make_example_circuit().resources()
    assert (cost.cx_gates, cost.one_qubit_gates) == (widths.count(2), widths.count(1))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, kl.Circuit.copy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_copy_is_equal_independent_and_shares_symbols(duplicate):
    c = make_example_circuit()
    copied = duplicate(c)
    assert_array_equal(simulate_circuit(copied, ROW, WEIGHTS), simulate_circuit(c, ROW, WEIGHTS))
    copied.rx(c.symbols()[1]["weights"][0], 0)
    assert len(copied) == len(c) + 1


def test_json_and_pickle_keep_symbols_and_observables():
    assert kl.Circuit.from_json(make_example_circuit().to_json()).draw() == make_example_circuit().draw()
    c = kl.Circuit(1)
    c, x, z = pickle.loads(pickle.dumps((c, c.inputs(1), 2 * kl.Z(0))))
    assert_allclose(c.rx(x[0], 0).compile(z)([[0.5]]), [[2 * np.cos(0.5)]])


def test_observable_arithmetic():
    observable = 1 - sum(kl.Z(q) for q in range(2)) / 2 + np.float64(3) * -kl.X(0) @ (kl.Y(1) - kl.I())
    expected = [(1, {}), (-0.5, {0: "Z"}), (-0.5, {1: "Z"}), (-3, {0: "X", 1: "Y"}), (3, {0: "X"})]
    assert observable == kl.PauliSum(expected)
    assert observable.terms == expected


def test_symbol_cannot_convert_to_float():
    with pytest.raises(TypeError, match=r"kl\.sin"):
        math.sin(kl.Circuit(1).inputs(1)[0])


def test_generated_files_are_current():
    files = runpy.run_path(str(ROOT / "scripts/generate_gates.py"))["FILES"]
    stale = [path.name for path, generate in files.items() if path.read_text(encoding="utf-8") != generate()]
    assert not stale, "run scripts/generate_gates.py"


def test_importing_ketlearn_does_not_import_scikit_learn():
    code = "import sys, ketlearn; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_sum_of_5000_pauli_terms_preserves_order():
    terms = [(1.0 + index, {index % 50: "Z"}) for index in range(5000)]
    addends = [kl.PauliSum([term]) for term in terms]
    assert sum(addends).terms == terms
    assert reduce(lambda total, addend: addend + total, addends).terms == terms[::-1]


def test_pauli_sums_that_share_prefix_are_immutable():
    x, y, z = (1.0, {0: "X"}), (1.0, {1: "Y"}), (1.0, {2: "Z"})
    prefix = kl.X(0) + kl.Y(1)
    doubled_sum, first, second = prefix + prefix, prefix + kl.Z(2), prefix - kl.Z(2)
    prepended = [kl.Z(2) + prefix, 1 + prefix, kl.Z(2) + first]
    extended_sum = first + first
    extended_sum += 1
    assert [observable.terms for observable in (prefix, doubled_sum, first, second, extended_sum)] == [
        [x, y],
        [x, y, x, y],
        [x, y, z],
        [x, y, (-1.0, {2: "Z"})],
        [x, y, z, x, y, z, (1.0, {})],
    ]
    assert [observable.terms for observable in prepended] == [[z, x, y], [(1.0, {}), x, y], [z, x, y, z]]
    assert prefix == kl.PauliSum([x, y]) == pickle.loads(pickle.dumps(prefix))
    assert kl.Circuit(2).h(0).compile(prefix)() == pytest.approx(1)
