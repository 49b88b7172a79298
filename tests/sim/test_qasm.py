"""OpenQASM import and export, compared with Qiskit's importers and simulators."""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from qiskit import qasm2, qasm3
from qiskit.quantum_info import Statevector

import ketlearn as kl
from ketlearn.variational import VariationalClassifier
from tests.support.circuits import (
    compute_qiskit_state,
    compute_state,
    distributions_match,
    make_dynamic_circuit,
    make_random_circuit,
)
from tests.support.cli import run_command
from tests.support.paths import IRIS_PATH
from tests.support.qasm import sample_with_aer

QASMBENCH_DIRECTORY = Path(os.environ.get("KETLEARN_TEST_DATA", "nowhere"), "qasmbench")
INVALID = ["vqe_uccsd_n4", "vqe_uccsd_n6", "vqe_uccsd_n8"]
VALID = sorted({path.stem for path in QASMBENCH_DIRECTORY.glob("*.qasm")} - set(INVALID))
needs_data = pytest.mark.skipif(not VALID, reason="KETLEARN_TEST_DATA is not set")


def load_with_qiskit(text):
    return (qasm2 if text.startswith("OPENQASM 2") else qasm3).loads(text)


@needs_data
@pytest.mark.parametrize("name", VALID)
def test_qasmbench_results_match_qiskit(name):
    text = (QASMBENCH_DIRECTORY / f"{name}.qasm").read_text()
    qiskit_circuit = qasm2.loads(text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
    circuit, gates = kl.Circuit.from_qasm(text), qiskit_circuit.remove_final_measurements(inplace=False)
    if not {"measure", "reset", "if_else"} & set(gates.count_ops()):
        unmeasured = "\n".join(line for line in text.splitlines() if not line.strip().startswith("measure"))
        assert_allclose(
            compute_state(kl.Circuit.from_qasm(unmeasured)), compute_qiskit_state(gates), atol=1e-11
        )
    if "measure" in qiskit_circuit.count_ops():
        expected = sample_with_aer(qiskit_circuit, 4000)
        assert distributions_match(circuit.sample(10**6, seed=0), expected)
        assert distributions_match(kl.Circuit.from_qasm(circuit.to_qasm()).sample(10**6, seed=0), expected)


@needs_data
@pytest.mark.parametrize("name", INVALID)
def test_invalid_qasmbench_files_are_rejected_at_same_location_as_in_qiskit(name):
    text = (QASMBENCH_DIRECTORY / f"{name}.qasm").read_text()
    with pytest.raises(qasm2.QASM2ParseError) as qiskit_error:
        qasm2.loads(text)
    line, column = map(int, qiskit_error.value.message.split(":")[1].split(","))
    with pytest.raises(kl.QasmError, match=f"line {line}, column {column + 1}: .*q"):
        kl.Circuit.from_qasm(text)


@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_round_trip_and_load_in_qiskit(seed):
    circuit, values = make_random_circuit(seed), np.random.default_rng(seed).normal(size=6)
    expected = compute_state(circuit, [values[:3]], values[3:])
    assert_allclose(compute_state(kl.Circuit.from_qasm(circuit.to_qasm()), [values]), expected, atol=1e-12)
    bound = circuit.bind(values[:3], values[3:])
    for text in bound.to_qasm(2), bound.to_qasm(3):
        for actual in compute_state(kl.Circuit.from_qasm(text)), compute_qiskit_state(load_with_qiskit(text)):
            assert abs(np.vdot(actual, expected)) == pytest.approx(1, abs=1e-12)
    assert_allclose(actual, expected, atol=1e-12)


def test_symbols_load_in_qiskit_as_parameters():
    c = kl.Circuit(2)
    x, w = c.inputs(2), c.weights(1)
    qiskit_circuit = qasm3.loads(c.ry(x[0] * w[0] - 1, 0).crx(-x[1] / 2, 0, 1).to_qasm())
    qiskit_circuit = qiskit_circuit.assign_parameters({"x_0": 0.3, "x_1": 0.5, "w_0": 0.7})
    assert_allclose(compute_qiskit_state(qiskit_circuit), compute_state(c, [[0.3, 0.5]], [0.7]), atol=1e-14)


@pytest.mark.parametrize("version", [2, 3])
def test_measurements_and_conditions_load_in_qiskit(version):
    circuit = make_dynamic_circuit()
    text, expected = circuit.to_qasm(version), circuit.sample(10**6, seed=0)
    assert distributions_match(expected, sample_with_aer(load_with_qiskit(text), 4000))
    assert distributions_match(expected, kl.Circuit.from_qasm(text).sample(4000, seed=1))


@pytest.mark.parametrize("version", [2, 3])
def test_export_preserves_qubit_indices(version):
    text = kl.Circuit(3).x(0).x(2).ccx(0, 1, 2).to_qasm(version)
    assert "x q[2];" in text
    assert Statevector(load_with_qiskit(text)).probabilities_dict() == {"101": 1}


def test_version_three_syntax():
    text = """OPENQASM 3.0;
        include "stdgates.inc";
        const int n = 3;
        input angle theta;
        qubit[n] q;
        qubit r;
        gate pair(a) c, d { ry(a / 2) c; cx c, d; gphase(a); }
        h q;
        for int i in [0:n - 2] { pair(theta * (i + 1)) q[i], q[i + 1]; }
        negctrl @ inv @ pair(sin(theta) + π) r, q[0], q[-1];
        pow(0.5) @ x r;  /* square root */
        let ends = q[{0, 2}];
        pow(2) @ s ends;
    """
    c = kl.Circuit(4).h(0).h(1).h(2)
    for i in range(2):
        c.ry(0.4 * (i + 1) / 2, i).cx(i, i + 1).gphase(0.4 * (i + 1))
    a, modifiers = np.sin(0.4) + np.pi, {"controls": [3], "control_values": [0], "adjoint": True}
    c.gphase(a, **modifiers).cx(0, 2, **modifiers).ry(a / 2, 0, **modifiers).sx(3).z(0).z(2)
    assert_allclose(compute_state(kl.Circuit.from_qasm(text), [[0.4]]), compute_state(c), atol=1e-14)


def test_integer_gate_argument_is_converted_to_float():
    text = "OPENQASM 3.0; gate half(a) r { rx(a / 2) r; } qubit q; half(1) q; for int k in [3:3] half(k) q;"
    assert_allclose(
        compute_state(kl.Circuit.from_qasm(text)), compute_state(kl.Circuit(1).rx(2, 0)), atol=1e-14
    )


DOUBLING_GATES = "gate g0 a { x a; }\n" + "".join(
    f"gate g{k + 1} a {{ g{k} a; g{k} a; }}\n" for k in range(60)
)
DOUBLING_SUBROUTINES = "".join(f"def f{k + 1}(qubit a) {{ f{k}(a); f{k}(a); }}" for k in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("qreg q[2];\n  foo q[0];", "line 2, column 3: .*foo"),
        ("qreg q[2];\nh q[2];", "line 2, column"),
        ("qreg q[2];\ncx q[0], q[0];", "line 2, column"),
        ("qreg q[2];\nrx q[0];", "line 2, column"),
        ("qreg q[1];\nrx(1/0.0) q[0];", "line 2, column"),
        ("qreg q[1];\nh q[0]", "line 2, column"),
        ("qubit q;\nwhile (true) { x q; }", "line 2, column 1: .*while"),
        ("qubit[3] q;\nx q[:-1:];", "line 2, column 1: .*empty"),
        ("gate g a { g a; }", "line 1, column 12"),
        ("qreg q[99999999999];", "4096"),
        ("qreg q[1]; creg c[99999999999];", "65536"),
        ("qreg q[1]; rx(" + "(" * 10**5 + "1", "64"),
        ("qreg q[1]; rx(" + "-" * 10**5 + "1) q;", "64"),
        ("qubit q;" + "if (true) " * 10**5, "64"),
        (f"qreg q[1];\n{DOUBLING_GATES}g60 q;", "more than the"),
        (f"qreg q[1];\n{DOUBLING_GATES.replace('x a;', '')}g60 q;", "more than the"),
        ("qubit q; for int i in [0:4000000000000] { }", "more than the"),
        ("qubit q; def f0(qubit a) { x a; }" + DOUBLING_SUBROUTINES + "f30(q);", "more than the"),
        ("qubit q; int n; while (n >= 0) { n += 1; }", "column 17: .*while.*more than the"),
        ("qubit q; array[float, 100000, 100000] a;", "more than the"),
        ("qubit q; bit[60000] c; for int i in [0:99999] c = ~c;", "more than the"),
        ("qubit[30] q; bit[30] c = measure q; rx(c * 0.1) q[0];", "256 cases"),
        ("qubit[30] q; bit[30] c = measure q; if (popcount(c) == 15) x q[0];", "256 cases"),
        ("qubit[2000] q; bit[2000] c = measure q; if (c != 0) x q[0];", "1024 measured bits"),
        ("gate g0 a { }" + "".join(f"gate g{k + 1} a {{ g{k} a; }}" for k in range(10**4)), "64"),
        ("qubit[2] q; x q" + "[0:1]" * 10**5, "64"),
        ("qubit[2] q; gate g a, b { h a; cx a, b; } pow(4000000000000) @ g q[0], q[1];", "more than the"),
    ],
    ids=lambda value: value[:24],
)
def test_invalid_and_unbounded_programs_are_rejected(text, message):
    with pytest.raises(kl.QasmError, match=message):
        kl.Circuit.from_qasm(text)


def test_large_loop_is_fully_unrolled():
    circuit = kl.Circuit.from_qasm("qubit q; for int i in [1:100000] rx(1e-5) q;")
    assert len(circuit) == 100000
    assert_allclose(compute_state(circuit), [np.cos(0.5), -1j * np.sin(0.5)], atol=1e-10)


def test_condition_on_wide_register_is_one_instruction():
    text = "OPENQASM 2.0; qreg q[3000]; creg c[3000]; measure q -> c; if (c == 5) x q[0];"
    assert len(kl.Circuit.from_qasm(text)) == 3001


def test_include_opens_no_file(tmp_path):
    (tmp_path / "custom.inc").write_text("gate g a { x a; }")
    with pytest.raises(kl.QasmError, match=r"qelib1\.inc"):
        kl.Circuit.from_qasm(f'include "{tmp_path}/custom.inc"; qreg q[1]; g q;')


def test_export_rejects_what_openqasm_cannot_express():
    c = kl.Circuit(1)
    with pytest.raises(kl.InvalidArgumentError, match="OpenQASM 2"):
        c.rx(c.inputs(1)[0], 0).to_qasm(2)
    with pytest.raises(kl.InvalidArgumentError, match="channel"):
        kl.Circuit(1).kraus([np.eye(2)], 0).to_qasm()


def test_cli_runs_file():
    text = "input float t; qubit[3] q; bit[2] c; bit d; rx(t) q[0]; c = measure q[0:1]; d = measure q[2];"
    assert (
        run_command("run", "-", "--input=t=3.141592653589793", input=text).stdout
        == "c[0:1],d,count\n10,0,1000\n"
    )
    assert "--input t=" in run_command("run", "-", input=text).stderr
    report = json.loads(run_command("run", "-", "--json", "--shots=7", input="qreg q[2]; x q[0];").stdout)
    assert report["counts"] == {"10": 7}
    result = run_command("run", "-", input="qreg q[1];\nh r;")
    assert result.returncode == 1
    assert "line 2, column 3" in result.stderr


def test_cli_exports_model_that_qiskit_runs(tmp_path):
    X = pd.read_csv(IRIS_PATH)
    y, path = X.pop("species"), tmp_path / "model"
    model = VariationalClassifier(max_iter=5, random_state=0).fit(X, y)
    model.save(path)
    expected = abs(compute_state(model.circuit_, model.encode(X[2:3]))) ** 2
    for version in 2, 3:
        qiskit_circuit = load_with_qiskit(
            run_command("export", path, "--data", IRIS_PATH, "--row=3", "--qasm", version).stdout
        )
        assert qiskit_circuit.count_ops()["measure"] == qiskit_circuit.num_qubits
        assert_allclose(
            abs(compute_qiskit_state(qiskit_circuit.remove_final_measurements(False))) ** 2,
            expected,
            atol=1e-12,
        )
    assert qasm3.loads(run_command("export", path).stdout).num_parameters == model.circuit_.n_inputs
