"""Every export of Qiskit's circuit library through `from_qiskit`, against Qiskit's own simulation.

By default a seeded sample of the cases runs. ``--exhaustive`` runs all of them.
"""

import random
import warnings
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    InverseModifier,
    Parameter,
    PowerModifier,
    library,
)
from qiskit.quantum_info import DensityMatrix, Operator, SparseObservable, SparsePauliOp, Statevector
from scipy.linalg import expm

import ketlearn as kl
from tests.interop.qiskit_library_cases import (
    ANGLE,
    EXCLUSION_REASONS,
    EXPORTS,
    create_instance,
    list_arguments,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning",
    "ignore::PendingDeprecationWarning",
    "ignore::scipy.sparse.SparseEfficiencyWarning",
)

SAMPLE_SIZE = 150
MAX_OPERATOR_QUBITS = 6
TOLERANCE = 1e-9
GRADIENT_TOLERANCE = 1e-6


def annotate(*modifiers):
    def apply(item):
        return AnnotatedOperation(item.to_gate() if isinstance(item, QuantumCircuit) else item, [*modifiers])

    return apply


MODIFIERS = {
    "none": lambda item: item,
    "inverse": lambda item: item.inverse(),
    "control": lambda item: item.control(1, annotated=False),
    "open_controls": lambda item: item.control(2, ctrl_state=1, annotated=False),
    "square": lambda item: item.power(2),
    "root": lambda item: item.power(0.5),
    "annotated_inverse": lambda item: item.inverse(annotated=True),
    "annotated_controls": annotate(ControlModifier(2, ctrl_state=2)),
    "annotated_power": annotate(PowerModifier(-2)),
    "annotated_root": annotate(PowerModifier(0.5)),
    "annotated_nested": annotate(InverseModifier(), ControlModifier(1, ctrl_state=0), PowerModifier(3)),
}


class Case(NamedTuple):
    """``binding`` is "bound" before the modifier applies, "assigned" after it, or "free"."""

    name: str
    index: int
    modifier: str
    binding: str

    def __str__(self):
        return "-".join(map(str, self))

    @property
    def is_supported(self):
        return (self.modifier, self.binding) != ("annotated_root", "free")


def has_parameters(name, arguments):
    if any(value is ANGLE for value in arguments.values()):
        return True
    with warnings.catch_warnings(action="ignore"):
        return bool(getattr(create_instance(name, arguments, Parameter), "num_parameters", 0))


@cache
def list_cases():
    cases = []
    for name in sorted(EXPORTS.keys() - EXCLUSION_REASONS.keys()):
        # An export without arguments fails its own test below, and not the collection of all the others.
        with suppress(KeyError):
            for index, arguments in enumerate(list_arguments(name)):
                bindings = ["bound", "assigned", "free"] if has_parameters(name, arguments) else ["bound"]
                cases += [
                    Case(name, index, modifier, binding) for modifier in MODIFIERS for binding in bindings
                ]
    return cases


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = list_cases()
        if not metafunc.config.getoption("exhaustive"):
            cases = random.Random(0).sample(cases, SAMPLE_SIZE)
        is_supported = "rejected" not in metafunc.function.__name__
        metafunc.parametrize("case", [case for case in cases if case.is_supported == is_supported], ids=str)


@pytest.fixture(autouse=True)
def exact_reference_evolution(monkeypatch):
    """Make the reference exact on Qiskit 2.1, which simulates PauliEvolutionGate by its product formula."""
    gate_class = library.PauliEvolutionGate

    def compute_matrix(gate):
        summands = gate.operator if isinstance(gate.operator, list) else [gate.operator]
        observable = sum(map(SparseObservable, summands), SparseObservable.zero(gate.num_qubits))
        return expm(-1j * float(gate.time) * SparsePauliOp.from_sparse_observable(observable).to_matrix())

    def add_controls(gate, count, ctrl_state=None, **_):
        return AnnotatedOperation(gate, ControlModifier(count, ctrl_state))

    if "to_matrix" not in vars(gate_class):
        monkeypatch.setattr(gate_class, "to_matrix", compute_matrix)
        monkeypatch.setattr(gate_class, "control", add_controls)
        monkeypatch.setattr(gate_class, "inverse", lambda gate, **_: gate_class(gate.operator, -gate.time))


def build_circuit(case, rng):
    """Return the case on shuffled qubits, after a layer that makes a generic product state."""
    create_angle = (lambda _: rng.uniform(-4, 4)) if case.binding == "bound" else Parameter
    item = create_instance(case.name, list_arguments(case.name)[case.index], create_angle)
    if case.binding == "bound" and isinstance(item, QuantumCircuit):
        item = item.assign_parameters(rng.uniform(-4, 4, item.num_parameters))
    item = MODIFIERS[case.modifier](item)
    circuit = QuantumCircuit(item.num_qubits + 1)
    for qubit in circuit.qubits:
        circuit.u(*rng.uniform(0.5, 2.5, 3), qubit)
    circuit.compose(item, rng.permutation(circuit.num_qubits)[1:].tolist(), inplace=True)
    if case.binding == "assigned":
        circuit.assign_parameters(rng.uniform(-4, 4, circuit.num_parameters), inplace=True)
    return circuit


def simulate_reference(case, circuit, values):
    simulate = DensityMatrix if case.name in ("Initialize", "Reset") else Statevector
    return simulate(circuit.assign_parameters(values))


def prepare_case(case):
    """Return the circuit, values for its parameters and its state. Skip what Qiskit itself cannot do."""
    rng = np.random.default_rng(list(str(case).encode()))
    try:
        circuit = build_circuit(case, rng)
        values = rng.uniform(-4, 4, circuit.num_parameters)
        return circuit, values, simulate_reference(case, circuit, values), rng
    except Exception as error:
        if case.modifier == "none":
            raise
        pytest.skip(f"Qiskit raises {type(error).__name__}")


def test_every_export_has_case_or_reason():
    assert {case.name for case in list_cases()} == EXPORTS.keys() - EXCLUSION_REASONS.keys()


def test_conversion_matches_qiskit(case):
    circuit, values, state, rng = prepare_case(case)
    converted = kl.Circuit.from_qiskit(circuit, inputs=[], weights=circuit.parameters)
    weights, qubit_count = values if len(values) else None, circuit.num_qubits
    if isinstance(state, Statevector):
        program = converted.compile(kl.State())
        assert_allclose(program(None, weights), state.reverse_qargs().data, rtol=0, atol=TOLERANCE)
    if isinstance(state, Statevector) and qubit_count <= MAX_OPERATOR_QUBITS:
        expected = Operator(circuit.assign_parameters(values)).reverse_qargs().data
        actual = program(kl.States(np.eye(2**qubit_count)), weights).T
        assert_allclose(actual, expected, rtol=0, atol=TOLERANCE)

    labels = ["".join(rng.choice(list("XYZ"), qubit_count)) for _ in range(4)]
    program = converted.compile(sum(map(convert_pauli_label, labels)))
    observable = SparsePauliOp(labels)
    assert_allclose(program(None, weights), state.expectation_value(observable).real, rtol=0, atol=TOLERANCE)
    if weights is not None:
        step, direction = 1e-6, rng.normal(size=len(values))
        upper, lower = (
            simulate_reference(case, circuit, values + shift * direction).expectation_value(observable).real
            for shift in (step, -step)
        )
        derivative = program.jacobian(None, weights)[1] @ direction
        assert_allclose(derivative, (upper - lower) / (2 * step), rtol=0, atol=GRADIENT_TOLERANCE)


def test_fractional_power_with_free_parameters_is_rejected(case):
    circuit = prepare_case(case)[0]
    with pytest.raises(kl.InvalidArgumentError, match=r"must be an integer, since .* free parameters"):
        kl.Circuit.from_qiskit(circuit)


def convert_pauli_label(label):
    return kl.PauliSum([(1.0, dict(enumerate(reversed(label))))])
