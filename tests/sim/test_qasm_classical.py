"""Classical types and control flow of OpenQASM 3, on values that do not depend on measurements."""

import numpy as np
import pytest
from numpy import pi
from numpy.testing import assert_allclose
from qiskit.circuit.library import CRXGate, RYGate

import ketlearn as kl
from tests.support.circuits import compute_state
from tests.support.qasm import compute_unitary


def evaluate(declarations, expression, *inputs):
    """Return the value of an expression, from a rotation by a small multiple of it."""
    text = f"OPENQASM 3.0; qubit q; {declarations} ry(float({expression}) / 1024) q;"
    cosine, sine = compute_state(kl.Circuit.from_qasm(text).bind(inputs)).real
    return 2048 * np.arctan2(sine, cosine)


def test_angle_wraps_before_it_is_divided():
    actual = compute_unitary("qubit q; angle a = -pi/2; ry(a/2) q;")
    assert_allclose(actual, RYGate(3 * pi / 4).to_matrix(), atol=1e-14)


# These declarations and most of the values below are the specification's examples.
ANGLES = "angle[4] a = 7 * (pi / 8); angle[4] b = pi / 8; angle[4] c = 5 * (pi / 4); uint[4] two = 2;"
BITS = 'bit[8] a = "10001111"; bit[8] b = "0111_0000";'
ARRAYS = "array[int[8], 2, 3] m = {{1, 2, 3}, {4, 5, 6}}; array[int[8], 2] v = {7, 8};"


@pytest.mark.parametrize(
    ("declarations", "expression", "expected"),
    [
        (ANGLES, "a + b", pi),
        (ANGLES, "b - a", 5 * pi / 4),
        (ANGLES, "a / two", 3 * pi / 8),
        (ANGLES, "two * c", pi / 2),
        (ANGLES, "c / b", 10),
        (ANGLES, "-b", 15 * pi / 8),
        (ANGLES, "c > a && 2 * c < c && a + b == pi", 1),
        (ANGLES, "uint[4](bit[4](c))", 10),
        (ANGLES, "sin(c)", np.sin(5 * pi / 4)),
        (ANGLES + "c += c;", "c", pi / 2),
        ("angle[4] a = 9 * (pi / 8);", "a << 2", pi / 2),
        ("angle[4] a = 9 * (pi / 8);", "a >> 2", pi / 4),
        ("angle a = 2 * pi;", "a / 2", 0),
        ("const angle a = 5 * pi;", "a / 4", pi / 4),
        ("angle[3] a = 1.0;", "a", pi / 4),
        ("", "angle[8](tau * (127. / 512.))", pi / 2),
        ("", 'angle[4]("0011")', 3 * pi / 8),
        ("angle a = 7 * pi / 8; angle[4] b = a; angle[6] c = b;", "c / 4", 7 * pi / 32),
        ("def half(angle a) -> angle { return a / 2; }", "half(-pi / 2)", 3 * pi / 4),
        ("uint[4] n = 19;", "n", 3),
        ("uint[4] n = -1;", "n", 15),
        ("int[4] n = 7; n += 1;", "n", -8),
        ("uint[4] n = 15;", "n + n", 30),
        ("uint n = 2;", "-n", -2),
        ("uint[64] n = 0;", "n - 1 > 0", 1),
        ("int[8] n = -3;", "int[8](uint[8](n)) * 1000 + uint[8](n)", -2747),
        ("int[200] n = -3;", "n * 2", -6),
        ("", "1/2", 0),
        ("", "-7 / 2 * 10 + -7 % 2", -31),
        ("", "7 / 2.0", 3.5),
        ("", "2 ** 3 ** 2 - -2 ** 2", 516),
        ("", "int(-2.9) + uint[3](9.5)", -1),
        ("float[32] f = 0.1;", "(f - 0.1) * 1e9", (float(np.float32(0.1)) - 0.1) * 1e9),
        ("float[16] f = 0.1;", "f", float(np.float16(0.1))),
        ("", 'int[2]("11") * 10 + uint[2]("11") + 100 * int("11")', 293),
        (BITS, "a << 1", 0b00011110),
        (BITS, "rotl(a, 2)", 0b00111110),
        (BITS, "rotr(a, 2) == rotl(a, -2)", 1),
        (BITS, "a | b", 255),
        (BITS, "a & b", 0),
        (BITS, "~a ^ b", 0),
        (BITS, "a[4:7] ++ b[{4, 0}]", 0b011000),
        (BITS + "let low = a[0:3]; low[1] = 0;", "a", 0b10001101),
        ("uint[6] b = 37;", "popcount(b) * 100 + rotl(b, 3)", 344),
        ("uint[4] n = 5;", "bool(n[0]) && !bool(n[1]) && n[-2]", 1),
        ('int[32] n = 15; n[4:7] = "1010";', "n", 0xAF),
        ("int[8] n = -8;", "n >> 1", -4),
        ("", "1 | 6 ^ 3 & 5 << 0 + 0", 7),
        ("", "(1 << 70) >> 68", 4),
        ("", "floor(-2.5) * 10 + ceiling(2.1)", -27),
        ("", "mod(17, 5) + mod(7.5, 2)", 3.5),
        ("", "arccos(0.5) + log(euler) + pow(2, 3)", pi / 3 + 9),
        ("complex[float[64]] z = (10.0 + 5.0im) ** (-2.0 - 7.0 im);", "imag(z)", 0.17536481119721312),
        ("", "real(exp(pi * 1im)) + imag(sqrt(-4 + 0im))", 1),
        ("duration d = 500ns; d += 1 us;", "d / 10ns", 150),
        (ARRAYS, "m[1, 2] * 10 + m[0][-2]", 62),
        (ARRAYS + "m[0:1, 0] = v; v[0] = 0;", "m[0, 0] * 10 + m[1, 0]", 78),
        (ARRAYS + "array[int[8], 5] w = v ++ m[0];", "w[3] + 10 * sizeof(w) + 100 * sizeof(m, 1)", 352),
        (ARRAYS + "def f(mutable array[int[8], #dim = 1] a) { a[1] *= 30; } f(m[1]);", "m[1, 1]", -106),
        ("int n; for int i in {1, 5, 10} { n += i; }", "n", 16),
        ("float s; for float f in {0.5, 2} s += f;", "s", 2.5),
        ('int n; bit[3] c = "011"; for bit b in c n = 2 * n + b;', "n", 6),
        ("int n; for uint[2] i in [3:5] n += i;", "n", 4),
        ("int i; int n; while (i < 9) { i += 1; if (i == 2) continue; if (i == 5) break; n += i; }", "n", 8),
        ("int n = 3; { n *= 2; int n = 1; n *= 5; }", "n", 6),
        ("int n; switch (3) { case 1 { n = 1; } case 2, 3 { n = 2; } default { n = 3; } }", "n", 2),
        ("def f(int n) -> int { if (n > 1) return 10; n += 1; return n; }", "f(f(1)) + f(0)", 11),
        ("int n;", "n != 0 && 1 / n > 0 || n == 0", 1),
    ],
)
def test_expression_values(declarations, expression, expected):
    assert evaluate(declarations, expression) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("value", [0, 0.4, -pi / 2, pi, 2 * pi, 7.5, -3])
@pytest.mark.parametrize(
    ("declared_type", "expression"),
    [
        ("angle", "a / 2"),
        ("angle", "(3 * a - pi) / 4"),
        ("angle[40]", "-a * 0.5"),
        ("angle[4]", "a"),
        ("angle[5]", "(a + a) / 3"),
        ("float", "angle[6](a) / 2"),
        ("float", "floor(a) + 10 * ceiling(a) + mod(a, 1.5)"),
    ],
)
def test_input_behaves_as_variable_of_its_type(declared_type, expression, value):
    expected = evaluate(f"{declared_type} a = {value!r};", expression)
    assert evaluate(f"input {declared_type} a;", expression, value) == pytest.approx(expected, abs=1e-9)


def test_input_angle_wraps_in_controlled_gate():
    actual = compute_unitary("input angle a; qubit[2] q; crx(a) q[1], q[0];", -0.3)
    assert_allclose(actual, CRXGate(2 * pi - 0.3).to_matrix(), atol=1e-14)


def test_wrapped_input_has_derivative():
    program = kl.Circuit.from_qasm("input angle[32] a; qubit q; ry(a / 2) q;").compile(kl.Z(0))
    inputs = np.array([[-pi / 2], [0], [1]])
    gradients, _ = program.vjp(inputs, [])[1](np.ones((3, 1)))
    assert_allclose(gradients, -np.sin(inputs % (2 * pi) / 2) / 2, atol=1e-12)


def test_input_array_is_one_input_for_each_element():
    assert evaluate("input array[float, 2, 2] a;", "a[0, 1] + 10 * a[1][0]", 1, 2, 3, 4) == pytest.approx(32)


def test_ripple_carry_adder_reads_its_operands_from_integers():
    text = """
        qubit[4] a; qubit[5] b; qubit carry; bit[5] sum;
        def load(uint[4] n, qubit[4] r) { for uint i in [0:3] if (bool(n[i])) x r[i]; }
        gate majority c, b, a { cx a, b; cx a, c; ccx c, b, a; }
        gate unmajority c, b, a { ccx c, b, a; cx a, c; cx c, b; }
        load(11, a); load(14) b[0:3];
        let chain = carry ++ a;
        for int i in [0:3] majority chain[i], b[i], a[i];
        cx a[3], b[4];
        for int i in [3:-1:0] unmajority chain[i], b[i], a[i];
        sum = measure b;
    """
    assert kl.Circuit.from_qasm(text).sample(5) == {f"{11 + 14:05b}"[::-1]: 5}


def test_timing_has_no_effect():
    text = """qubit[2] q; stretch g; duration d = durationof({ x q[0]; }) + 2 * g;
        box[100dt] { delay[d] q; nop q[0]; h[20ns] q[0]; } barrier; end; x q;"""
    assert [instruction.name for instruction in kl.Circuit.from_qasm(text).instructions] == ["h"]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ('bit[4] c = "01";', r"cannot convert .*bit\[2\].* to bit\[4\]"),
        ("bit[2] c = 4;", r"cannot convert the int 4 to bit\[2\]"),
        ("angle a = pi; int n = int(a);", "cannot convert the angle"),
        ("bit[4] c; uint[2] n = c;", r"cannot convert .*bit\[4\].* to uint\[2\]"),
        ("int n = 2 ** 70;", "integer overflow"),
        ("int n = 1 / 0;", "division by zero"),
        ("int[0] n;", "size of this type must be from 1"),
        ("angle a = 1 / 0.0;", "must be finite"),
        ("rx(1.5 & 1) q;", "operand of a bit operation .* got the float 1.5"),
        ("rx(1im) q;", "must be a real number"),
        ("rx(1dt / 1ns) q;", "ratio of durations"),
        ("uint[4] n = 1 << -1;", "distance of a shift"),
        ("const int n = 1; n = 2;", "cannot assign to `n`"),
        ("int n; int n;", "`n` is declared twice"),
        ("{ int n; } n = 1;", "`n` is not declared"),
        ("input int n;", "input `n` must be a float or an angle"),
        ("input float t; if (t > 0) x q;", "depends on an input"),
        ("output float f;", "output `f` must be"),
        ("array[int, 2] a = {1, 2, 3};", "array of length 2; got an array of length 3"),
        ("array[int, 2] a; a[2] = 1;", "index 2 is out of range"),
        ("def f(int n) { f(n); }", "recursion is not supported"),
        ("def f() -> int { } int n = f();", "must return a value of type int"),
        ("def f(qubit a, qubit b) { } f(q, q);", "distinct"),
        ("def f(qubit[2] a) { } f(q);", r"cannot convert a qubit to qubit\[2\]"),
        ("gate g a { reset a; }", "gate definition may contain only"),
        ("switch (1) { case 1 { } case 1 { } }", "got 1 twice"),
        ("break;", "inside a loop"),
        ("if (true) { qubit r; }", "only in the global scope"),
        ("extern f(int) -> int;", "`extern` functions are not supported"),
        ("defcal x $0 { }", "pulse-level"),
    ],
)
def test_invalid_programs_are_rejected(statements, message):
    with pytest.raises(kl.QasmError, match=f"^line 2, .*{message}"):
        kl.Circuit.from_qasm(f"qubit q;\n{statements}")
