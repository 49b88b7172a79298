"""Gate phases and modifiers in the specification and in Qiskit's exports, and Braket's gates and pragmas."""

from functools import reduce

import numpy as np
import pytest
from numpy import cos, exp, pi, sin
from numpy.testing import assert_allclose
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit import library
from qiskit.quantum_info import Operator
from scipy.linalg import block_diag, expm, fractional_matrix_power

import ketlearn as kl
from tests.support.circuits import compute_state
from tests.support.qasm import compute_unitary

HEADER = 'OPENQASM 3.0; include "stdgates.inc";'
PAULIS = {"I": np.eye(2), "X": np.eye(2)[::-1], "Y": np.array([[0, -1j], [1j, 0]]), "Z": np.diag([1, -1])}
X = PAULIS["X"]
A, B, C = 0.7, -1.9, 2.3
QISKIT_U = library.UGate(A, B, C).to_matrix()
SPECIFICATION_U = 0.5 * np.array(
    [
        [1 + exp(1j * A), -1j * exp(1j * C) * (1 - exp(1j * A))],
        [1j * exp(1j * B) * (1 - exp(1j * A)), exp(1j * (B + C)) * (1 + exp(1j * A))],
    ]
)


def build_pauli(word):
    return reduce(np.kron, [PAULIS[letter] for letter in word])


def add_control(matrix):
    return block_diag(np.eye(len(matrix)), matrix)


def build_operator(circuit):
    return Operator(circuit).reverse_qargs().data


@pytest.mark.parametrize("header", [HEADER, "OPENQASM 3;", ""])
def test_x_defined_by_u_and_gphase_is_cx_under_control(header):
    text = f"{header} gate flip a {{ U(pi, 0, pi) a; gphase(-pi/2); }} qubit[2] q; ctrl @ flip q[0], q[1];"
    assert_allclose(compute_unitary(text), add_control(X), atol=1e-14)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (f"ctrl @ U({A}, {B}, {C}) q[0], q[1];", add_control(SPECIFICATION_U)),
        (f"negctrl @ inv @ U({A}, {B}, {C}) q[0], q[1];", block_diag(SPECIFICATION_U.conj().T, np.eye(2))),
        (
            f"pow(0.3) @ U({A}, {B}, {C}) q[0];",
            np.kron(fractional_matrix_power(SPECIFICATION_U, 0.3), np.eye(2)),
        ),
        (f"U({A}, {B}, {C}) q[0]; gphase(1);", exp(1j) * np.kron(SPECIFICATION_U, np.eye(2))),
        (f"ctrl @ u({A}, {B}, {C}) q[0], q[1];", add_control(QISKIT_U)),
        (f"ctrl @ gphase({A}) q[0];", np.diag([1, 1, exp(1j * A), exp(1j * A)])),
        ("ctrl @ pow(0.5) @ gphase(3 * pi / 2) q[0];", np.diag([1, 1, exp(-0.25j * pi), exp(-0.25j * pi)])),
        ("pow(0.5) @ cp(-pi) q[0], q[1];", np.diag([1, 1, 1, 1j])),
        ("pow(0.5) @ inv @ cz q[0], q[1];", np.diag([1, 1, 1, 1j])),
        ("inv @ pow(0.5) @ cz q[0], q[1];", np.diag([1, 1, 1, -1j])),
        ("pow(0.3) @ rxx(7) q[0], q[1];", fractional_matrix_power(expm(-3.5j * build_pauli("XX")), 0.3)),
        ("pow(0.5) @ swap q[0], q[1];", library.SwapGate().power(0.5).to_matrix()),
        (
            "gate flip a { U(pi, 0, pi) a; gphase(-pi / 2); } gate root a { pow(0.5) @ flip a; }"
            "ctrl @ pow(-1.0) @ root q[0], q[1];",
            add_control(library.SXdgGate().to_matrix()),
        ),
        ("gate CX a, b { ctrl @ U(π, 0, π) a, b; } CX q[0], q[1]; gphase(0);", add_control(X)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_modifiers_follow_specification(statement, expected):
    assert_allclose(compute_unitary(f"{HEADER} qubit[2] q; {statement}"), expected, atol=1e-13)


@pytest.mark.parametrize("angle", [0.4, pi, -pi, 5.0])
def test_power_of_input_rotation_matches_that_of_constant_one(angle):
    actual = compute_unitary("input float t; input float k; qubit q; pow(k) @ p(t) q;", angle, 0.3)
    assert_allclose(
        actual, compute_unitary(f"qubit q; gate g a {{ p({angle}) a; }} pow(0.3) @ g q;"), atol=1e-13
    )


@pytest.mark.parametrize("options", [{}, {"includes": []}, {"includes": [], "disable_constants": True}])
def test_qiskit_exports_keep_qiskit_phases(options):
    circuit = QuantumCircuit(2)
    circuit.u(A, B, C, 0)
    circuit.cx(0, 1)
    circuit.r(B, C, 1)
    circuit.cu(A, B, C, 0.2, 1, 0)
    assert_allclose(compute_unitary(qasm3.dumps(circuit, **options)), build_operator(circuit), atol=1e-13)


@pytest.mark.parametrize("options", [{}, {"includes": []}])
def test_every_standard_gate_exported_by_qiskit_matches_its_operator(options):
    gates = library.get_standard_gate_name_mapping()
    # The exporter cannot define the identity without its include file.
    for name in gates.keys() - {"measure", "reset", "delay", "global_phase", "id"}:
        circuit = QuantumCircuit(gates[name].num_qubits)
        circuit.append(gates[name].base_class(*[A, B, C, 4][: len(gates[name].params)]), circuit.qubits)
        # The exporter drops global phases.
        assert Operator(compute_unitary(qasm3.dumps(circuit, **options))).equiv(build_operator(circuit)), name


def test_qiskit_divides_loop_variable_as_float():
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(4)) as index:
        circuit.rx(index / 2, 0)
    assert_allclose(compute_unitary(qasm3.dumps(circuit)), library.RXGate(3).to_matrix(), atol=1e-14)


def test_delay_in_version_two_has_no_effect():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.delay(100, 0)
    text = qasm2.dumps(circuit)
    for variant in text, text.replace("opaque delay(param0) q0;", ""):
        assert_allclose(compute_unitary(variant), library.HGate().to_matrix(), atol=1e-14)


def build_pswap(phase):
    return np.array([[1, 0, 0, 0], [0, 0, phase, 0], [0, phase, 0, 0], [0, 0, 0, 1]])


def build_axis(phi):
    return cos(phi) * X + sin(phi) * PAULIS["Y"]


SQRT_X = library.SXGate().to_matrix()
BRAKET_GATES = {
    "i": np.eye(2),
    "si": np.diag([1, -1j]),
    "ti": np.diag([1, exp(-0.25j * pi)]),
    "v": SQRT_X,
    "vi": SQRT_X.conj(),
    f"phaseshift({A})": np.diag([1, exp(1j * A)]),
    "cnot": add_control(X),
    "cv": add_control(SQRT_X),
    "ccnot": add_control(add_control(X)),
    f"cphaseshift({A})": np.diag([1, 1, 1, exp(1j * A)]),
    f"cphaseshift00({A})": np.diag([exp(1j * A), 1, 1, 1]),
    f"cphaseshift01({A})": np.diag([1, exp(1j * A), 1, 1]),
    f"cphaseshift10({A})": np.diag([1, 1, exp(1j * A), 1]),
    f"xx({A})": expm(-0.5j * A * build_pauli("XX")),
    f"yy({A})": expm(-0.5j * A * build_pauli("YY")),
    f"zz({A})": expm(-0.5j * A * build_pauli("ZZ")),
    f"xy({A})": block_diag(1, expm(0.5j * A * X), 1),
    "iswap": build_pswap(1j),
    f"pswap({A})": build_pswap(exp(1j * A)),
    "ecr": (build_pauli("XI") - build_pauli("YX")) / 2**0.5,
    f"gpi({A})": build_axis(A),
    f"gpi2({A})": expm(-0.25j * pi * build_axis(A)),
    f"prx({A}, {B})": expm(-0.5j * A * build_axis(B)),
    f"ms({A}, {B}, {C})": expm(-0.5j * C * np.kron(build_axis(A), build_axis(B))),
}


@pytest.mark.parametrize("call", BRAKET_GATES)
def test_braket_gates(call):
    expected = add_control(BRAKET_GATES[call])
    count = len(expected).bit_length() - 1
    operands = ", ".join(f"q[{index}]" for index in range(count))
    assert_allclose(compute_unitary(f"qubit[{count}] q; ctrl @ {call} {operands};"), expected, atol=1e-14)


def test_program_may_define_braket_name_itself():
    assert_allclose(compute_unitary("gate v a { x a; } qubit q; v q;"), X)
    with pytest.raises(kl.QasmError, match="`zz` is not defined"):
        kl.Circuit.from_qasm("OPENQASM 2.0; qreg q[2]; zz(1) q[0], q[1];")


def test_braket_program_has_braket_phase_of_u():
    text = f"OPENQASM 3.0; qubit[2] q; ctrl @ U({A}, {B}, {C}) q[0], q[1]; gphase(0.5); i q[0];"
    assert_allclose(compute_unitary(text), exp(0.5j) * add_control(QISKIT_U), atol=1e-14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("OPENQASM 3.0; bit[2] b; qubit[2] q; ctrl @ U(1, 2, 3) q[0], q[1];", "`U` has one phase"),
        ("OPENQASM 3.0; bit[1] b; qubit[1] q; rx(1/2) q[0];", "write 1.0/2 or 0"),
        ("input float a; qubit q; phaseshift(a/2 + 1/2) q;", "write 1.0/2 or 0"),
        (f"{HEADER} qubit[2] q; pow(0.5) @ U(1, 2, 3) q[0]; cnot q[0], q[1];", "`U` has one phase"),
        ("gate g _gate_q_0 { U(1, 2, 3) _gate_q_0; } qubit[2] q; ctrl @ g q[0], q[1];", "`U` has one phase"),
        (f"{HEADER} qubit[2] q; ctrl @ u3(1, 2, 3) q[0], q[1];", "`u3` has one phase"),
        (f"{HEADER} qubit[2] q; ctrl @ u2(2, 3) q[0], q[1];", "`u2` has one phase"),
    ],
)
def test_ambiguous_programs_are_rejected(text, message):
    with pytest.raises(kl.QasmError, match=message):
        kl.Circuit.from_qasm(text)


@pytest.mark.parametrize(
    ("pragma", "expected"),
    [
        ("#pragma braket unitary([[0, 1], [1, 0]]) q[0]", build_pauli("XI")),
        ("pragma braket unitary([[0, -1.0im], [1 im, 0]]) q[1] // Y", build_pauli("IY")),
        ("#pragma braket unitary([[0.6 + 0.8im, 0], [0, 1e-20 - 1im]]) q[1]", np.diag([0.6 + 0.8j, -1j] * 2)),
        (
            "#pragma braket unitary([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]) q[1], q[0]",
            library.CXGate().to_matrix(),
        ),
        ("#pragma braket verbatim\nbox { x q[1]; }", build_pauli("IX")),
        ("#pragma braket result state_vector\n#pragma braket result probability all", np.eye(4)),
        ("pragma ibm.user alice 'account\n@openqasm.noswap\nz q[0];", build_pauli("ZI")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unitary_pragmas_are_applied_and_hints_have_no_effect(pragma, expected):
    assert_allclose(compute_unitary(f"OPENQASM 3.0;\nqubit[2] q;\n{pragma}\n"), expected, atol=1e-14)


def mix_paulis(**probabilities):
    identity = "I" * len(next(iter(probabilities)))
    probabilities[identity] = 1 - sum(probabilities.values())
    return [probability**0.5 * build_pauli(word) for word, probability in probabilities.items()]


DAMPING = np.array([[[1, 0], [0, 0.8]], [[0, 0.6], [0, 0]]])
BRAKET_CHANNELS = {
    "bit_flip(0.1)": mix_paulis(X=0.1),
    "phase_flip(0.1)": mix_paulis(Z=0.1),
    "pauli_channel(0.1, 0.2, 0.3)": mix_paulis(X=0.1, Y=0.2, Z=0.3),
    "depolarizing(0.3)": mix_paulis(X=0.1, Y=0.1, Z=0.1),
    "two_qubit_dephasing(0.3)": mix_paulis(IZ=0.1, ZI=0.1, ZZ=0.1),
    "two_qubit_depolarizing(0.3)": mix_paulis(
        **{a + b: 0.02 for a in PAULIS for b in PAULIS if a + b != "II"}
    ),
    "amplitude_damping(0.36)": DAMPING,
    "generalized_amplitude_damping(0.36, 0.25)": [*0.5 * DAMPING, *0.75**0.5 * DAMPING[:, ::-1, ::-1]],
    "phase_damping(0.36)": [np.diag([1, 0.8]), np.diag([0, 0.6])],
    "kraus([[1, 0], [0, 0.8im]], [[0, 0.6], [0, 0]])": [np.diag([1, 0.8j]), DAMPING[1]],
}


@pytest.mark.parametrize("channel", BRAKET_CHANNELS)
def test_braket_noise(channel):
    operators = BRAKET_CHANNELS[channel]
    preparation = f"qubit[{len(operators[0]) // 2}] q; h q; rz(1) q; ry(0.7) q[0];"
    state = compute_state(kl.Circuit.from_qasm(preparation))
    expected = sum(np.outer(operator @ state, np.conj(operator @ state)) for operator in operators)
    circuit = kl.Circuit.from_qasm(f"{preparation}\n#pragma braket noise {channel} q")
    assert_allclose(compute_state(circuit), expected.ravel(), atol=1e-14)


@pytest.mark.parametrize(
    ("directive", "message"),
    [
        ("#pragma braket unitary([[1, 1], [1, 0]]) q[0]", "must be unitary"),
        ("#pragma braket unitary([[0, 1], [1]]) q[0]", "row 1 of a square matrix"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q", "number of qubits"),
        ("#pragma braket unitary([[0, 1], [1, 0]]) q[0] q[1]", "expected the end of the line"),
        ("#pragma braket noise bit_flip(1.5) q[0]", r"bit_flip must be in \[0, 1\]; got 1.5"),
        ("#pragma braket noise pauli_channel(0.5, 0.5, 0.5) q[0]", "at most 1; got 1.5"),
        ("#pragma braket noise pauli_channel(0.5) q[0]", "must be 3; got 1"),
        ("#pragma braket noise leakage(0.1) q[0]", "one of bit_flip"),
        ("#pragma braket result expectation x(q[0])", "got `expectation`.*readout"),
        ("#pragma braket result probability q[0]", "got `probability`.*readout"),
        ("#pragma braket result sample h(q[0])", "got `sample`.*readout"),
        ("#pragma braket rewire", "in a Braket pragma"),
        ('pragma qiskit.simulator noise model "qpu1.noise"', "`noise` may change the result"),
        ("@openqasm.reversible", "`reversible` may change the result"),
    ],
)
def test_directives_that_cannot_be_applied_are_rejected(directive, message):
    with pytest.raises(kl.QasmError, match=f"^line 2, .*{message}"):
        kl.Circuit.from_qasm(f"qubit[2] q;\n{directive}\nh q;")
