"""OpenQASM programs whose classical values depend on measurements."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3
from qiskit.circuit.classical import expr

import ketlearn as kl
from tests.support.circuits import distributions_match
from tests.support.cli import run_command
from tests.support.qasm import sample_with_aer


def sample(text, shots=2000):
    return kl.Circuit.from_qasm(text).sample(shots, seed=0)


def to_signed(value):
    return value - 16 * (value >= 8)


@pytest.mark.parametrize(
    ("condition", "predicate"),
    [
        ("c < 2", lambda c: c < 2),
        ("5 >= c", lambda c: c <= 5),
        ("c > 20 || c <= -1", lambda c: False),
        ("int[4](c) == 1", lambda c: c == 1),
        ("int[4](c) < -2", lambda c: to_signed(c) < -2),
        ("int[2](c[0:1]) == -1", lambda c: c & 3 == 3),
        ("uint[4](c) >= 11", lambda c: c >= 11),
        ('c != "0110"', lambda c: c != 6),
        ("c[0] ^ c[3]", lambda c: (c ^ c >> 3) & 1),
        ("(c & 5) == 4", lambda c: c & 5 == 4),
        ("(~c | c >> 1) == 15", lambda c: (15 - c | c >> 1) == 15),
        ("c[0:1] > c[2:3]", lambda c: c & 3 > c >> 2),
        ("c[0] == c[1] && !bool(c[2:3])", lambda c: c in (0, 3)),
        ("popcount(c) == 2", lambda c: c.bit_count() == 2),
        ("rotl(c, 1) < 6", lambda c: (c << 1 & 15 | c >> 3) < 6),
        ("(uint(c) * 3 + 1) % 5 == 2", lambda c: (c * 3 + 1) % 5 == 2),
        ("int[4](c) / 2.0 < 1.25", lambda c: to_signed(c) < 2.5),
        ("angle[4](c) > pi", lambda c: c > 8),
        ("c[uint(c[0:1])]", lambda c: c >> (c & 3) & 1),
    ],
)
def test_condition_holds_for_exactly_expected_outcomes(condition, predicate):
    text = f"qubit[4] q; qubit r; bit[4] c; bit d; h q; c = measure q; if ({condition}) x r; d = measure r;"
    assert set(sample(text)) == {f"{bool(predicate(c)):d}{c:04b}"[::-1] for c in range(16)}


@pytest.mark.parametrize(
    ("statements", "function"),
    [
        ("d = c;", lambda c: c),
        ('d = "101"; d[1] = c[0] & c[2];', lambda c: 7 if c & 5 == 5 else 5),
        ("d = c; d <<= 1; d ^= c;", lambda c: (c << 1 ^ c) & 7),
        ("d[uint(c[0:1]) % 3] = 1;", lambda c: 1 << (c & 3) % 3),
        ("int n; for bit b in c if (b) n += 2; d = n;", lambda c: 2 * c.bit_count()),
        ("uint[3] n = 6; if (c[0]) n[0:1] = c[1:2]; d = n;", lambda c: 4 + (c >> 1) if c & 1 else 6),
        ("array[int, 2] a = {1, 2}; a[c[0]] += 3; d = a[c[1]];", lambda c: [4, 1, 2, 5][c & 3]),
        ("for int i in [0:2] { if (c[i]) break; d[i] = 1; }", lambda c: ~c & c - 1 & 7),
        ("for int i in [0:2] { if (c[i]) continue; d[i] = 1; }", lambda c: 7 - c),
        ("int i; while (i < 3 && c[i]) i += 1; d = i;", lambda c: [0, 1, 0, 2, 0, 1, 0, 3][c]),
        ("def f(bit[3] b) -> int { if (b > 4) return 1; if (b[0]) return 2; return 3; } d = f(c);",
         lambda c: 1 if c > 4 else 2 if c & 1 else 3),
        ("switch (int(c)) { case 1, 2 { d = 5; } case 7 { } default { d = 3; } }",
         lambda c: {1: 5, 2: 5, 7: 0}.get(c, 3)),
        ("d = 1; if (c == 3) end; d = 6;", lambda c: 1 if c == 3 else 6),
        ("reset q; x q[uint(c) % 3]; d = measure q;", lambda c: 1 << c % 3),
        ("reset q; pow(uint(c)) @ x q[1]; rx(c[2] * pi) q[0]; d = measure q;",
         lambda c: 2 * (c & 1) + (c >> 2)),
        ("if (c > 4) reset q[0]; d = measure q;", lambda c: c & 6 if c > 4 else c),
        ("d = 6; x q; if (c[0]) d[1] = measure q[1]; else d[0] = measure q[0];",
         lambda c: 4 + (~c & 2) if c & 1 else 7),
        ("def m(qubit a) -> bit { x a; return measure a; } if (c[0] && m(q[1])) d = 7;",
         lambda c: 7 * (c & 3 == 1)),
    ],
)  # fmt: skip
def test_outputs_are_expected_function_of_outcomes(statements, function):
    text = f"qubit[3] q; bit[3] c; bit[3] d; h q; c = measure q; {statements}"
    circuit = kl.Circuit.from_qasm(text)
    expected = {f"{function(c):03b}{c:03b}"[::-1] for c in range(8)}
    for candidate_circuit in circuit, kl.Circuit.from_qasm(circuit.to_qasm()):
        assert {key[:6].ljust(6, "0") for key in candidate_circuit.sample(300, seed=0)} == expected


def test_dynamic_circuits_exported_by_qiskit_match_aer():
    bits = ClassicalRegister(3, "c")
    circuit = QuantumCircuit(QuantumRegister(3, "q"), bits)
    circuit.ry(1.1, range(3))
    circuit.measure([0, 1], [0, 1])
    circuit.cx(2, 0)
    with circuit.switch(bits) as case:
        with case(0, 3):
            circuit.rx(0.8, 2)
        with case(case.DEFAULT):
            circuit.measure(0, 1)
    condition = expr.logic_and(expr.not_equal(expr.bit_xor(bits, 1), 0), expr.less(bits, 2))
    with circuit.if_test(condition) as else_branch:
        circuit.reset(2)
    with else_branch:
        circuit.h(2)
    circuit.measure(2, 2)
    with circuit.if_test(expr.bit_xor(bits[0], bits[2])):
        circuit.measure(1, 0)
    assert distributions_match(sample(qasm3.dumps(circuit), 10**6), sample_with_aer(circuit, 20000))


@pytest.mark.parametrize("statement", ["measure q[1] -> d[0];", "reset q[1];"])
def test_conditional_measurement_and_reset_in_version_two_match_aer(statement):
    text = f"""OPENQASM 2.0; include "qelib1.inc"; qreg q[3]; creg c[1]; creg d[1]; creg e[2];
        h q; ch q[1], q[2]; measure q[0] -> c[0]; if (c == 1) {statement}
        h q[1]; measure q[1] -> e[0]; measure q[2] -> e[1];"""
    assert distributions_match(sample(text, 10**6), sample_with_aer(qasm2.loads(text), 20000))


def test_initialized_register_preserves_unmeasured_bits():
    assert sample('qubit q; bit[4] c = "0000"; x q; c[1] = measure q;', 3) == {"0100": 3}
    assert sample('qubit q; bit[4] c = "1001"; c[0] = measure q;', 3) == {"0001": 3}


def test_program_without_measurements_has_no_ancilla():
    circuit = kl.Circuit.from_qasm('qubit[2] q; bit[2] c = "10"; if (c == 2) x q[1];')
    assert_allclose(circuit.compile(kl.State())().ravel(), [0, 1, 0, 0])


def test_condition_register_allocates_all_bits():
    text = "OPENQASM 2.0; qreg q[2]; creg c[3]; x q[0]; measure q[0] -> c[0]; if (c == 1) x q[1];"
    assert sample(text, 3) == {"100": 3}


@pytest.mark.parametrize(("flipped", "expected"), [(0, "00010"), (1, "00011"), (2, "00001")])
def test_subroutine_result_needs_no_extra_bits(flipped, expected):
    text = f"""qubit[3] q; qubit[2] a; bit[3] c; bit[2] s;
        def extract(qubit[3] d, qubit[2] a) -> bit[2] {{
            cx d[0:1], a; cx d[1:2], a; bit[2] b = measure a; return b;
        }}
        x q[{flipped}]; s = extract(q, a);
        if (s == 1) x q[0]; else if (s == 3) x q[1]; else if (s == 2) x q[2];
        c = measure q;"""
    assert kl.Circuit.from_qasm(text).n_qubits == 5
    assert sample(text, 3) == {expected: 3}


def test_temporary_bits_are_reused_and_cli_omits_them():
    text = """qubit[2] q; bit result;
        for int i in [1:5] { h q[0]; bit b = measure q[0]; if (b) x q[1]; cx q[0], q[1]; }
        x q[1]; result = measure q[1];"""
    assert kl.Circuit.from_qasm(text).n_bits == 2
    assert run_command("run", "-", input=text).stdout == "result,count\n1,1000\n"


def test_iterative_phase_estimation_reports_its_angle():
    text = """const int n = 10; qubit q; qubit r; angle[n] estimate; x r;
        for int i in [0:n - 1] {
            reset q; h q; estimate >>= 1;
            ctrl @ pow(2 ** (n - 1 - i)) @ p(tau * 723 / 1024) q, r;
            inv @ p(estimate) q; h q;
            estimate[n - 1] = measure q;
        }"""
    output = run_command("run", "-", "--shots=20", input=text).stdout
    assert output == f"estimate[0:9],count\n{f'{723:010b}'[::-1]},20\n"


def test_output_variables_and_unassigned_measurements_follow_registers():
    text = "output uint[2] n; qubit[2] q; bit c; x q[1]; measure q; c = measure q[1]; n = 1 + c;"
    assert run_command("run", "-", input=text).stdout == "c,n[0:1],measure[0:1],count\n1,01,01,1000\n"


def test_conditional_measurement_collapses_state_only_in_taken_branch():
    text = """qubit[2] q; bit[2] c; input float t;
        ry(t) q[0]; h q[1]; c[0] = measure q[0]; if (c[0]) c[1] = measure q[1];"""
    angles = np.array([[0.0], [1.0], [np.pi]])
    assert_allclose(
        kl.Circuit.from_qasm(text).compile(kl.X(1))(angles).ravel(), np.cos(angles[:, 0] / 2) ** 2, atol=1e-12
    )


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("while (c) { h q; c = measure q; }", "column 1: a while loop must end after a bounded number"),
        ("while (true) { h q; c = measure q; if (c) break; }", "column 1: a while loop must end"),
        ("for int i in [0:int(c)] x q;", "range must not depend on measurements"),
        ("bit[2] d = measure q;", "cannot measure 1 qubits into 2 bits"),
        ("if (c) { #pragma braket noise bit_flip(0.1) q\n}", "bit_flip must not depend on measurements"),
    ],
)
def test_unsupported_dependencies_on_measurements_are_rejected(statements, message):
    with pytest.raises(kl.QasmError, match=f"^line 2, .*{message}"):
        kl.Circuit.from_qasm(f"qubit q; h q; bit c = measure q;\n{statements}")
