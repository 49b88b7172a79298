"""Random circuits over every gate type, built in both ketlearn and PennyLane."""

from itertools import product

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.stats import unitary_group

import ketlearn as kl
from ketlearn import _core

QUBIT_COUNT = 5
GATE_TABLE = {name: (len(angles), qubits) for name, angles, _, qubits, _ in _core.Gate.list_standard()}


def make_controlled_u(theta, phi, lam, gamma, wires):
    return qml.prod(qml.PhaseShift(gamma, wires[0]), qml.ctrl(qml.U3(theta, phi, lam, wires[1]), wires[0]))


# A gate that is not listed here is still checked against Qiskit, in test_qiskit.py and test_qasm.py.
PENNYLANE_GATES = {
    **{"id": qml.I, "x": qml.X, "y": qml.Y, "z": qml.Z, "h": qml.H, "s": qml.S, "t": qml.T, "sx": qml.SX},
    **{"sdg": qml.adjoint(qml.S), "tdg": qml.adjoint(qml.T), "sxdg": qml.adjoint(qml.SX)},
    **{"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "p": qml.PhaseShift, "rot": qml.Rot},
    **{"u": qml.U3, "u1": qml.U1, "u2": qml.U2, "u3": qml.U3, "swap": qml.SWAP},
    **{"cx": qml.CNOT, "cy": qml.CY, "cz": qml.CZ, "ch": qml.CH, "cu": make_controlled_u},
    **{"crx": qml.CRX, "cry": qml.CRY, "crz": qml.CRZ, "cp": qml.ControlledPhaseShift},
    **{"rxx": qml.IsingXX, "ryy": qml.IsingYY, "rzz": qml.IsingZZ},
    **{"ccx": qml.Toffoli, "ccz": qml.CCZ, "cswap": qml.CSWAP},
    "csx": lambda wires: qml.ctrl(qml.SX(wires[1]), wires[0]),
    "rzx": lambda theta, wires: qml.PauliRot(theta, "ZX", wires),
    "gphase": lambda gamma, wires: qml.GlobalPhase(-gamma),
}


def generate_gates(seed):
    """Yield every gate in `PENNYLANE_GATES` in random order, with random qubits, modifiers and symbols."""
    rng = np.random.default_rng(seed)
    for name in rng.permutation([name for name in GATE_TABLE if name in PENNYLANE_GATES]):
        angles, width = GATE_TABLE[name]
        qubits = rng.permutation(QUBIT_COUNT).tolist()
        controls = qubits[width : width + rng.choice([0, 0, 1, 2])]
        modifiers = {"controls": controls, "control_values": rng.integers(2, size=len(controls)).tolist()}
        yield str(name), rng.integers(3, size=(angles, 2)), qubits[:width], modifiers, rng.random() < 0.3


def build_ketlearn_circuit(seed):
    c = kl.Circuit(QUBIT_COUNT)
    x, w = c.inputs(3), c.weights(3)
    for qubit in range(QUBIT_COUNT):
        c.rot(1, qubit + 1, 2, qubit)
    for name, symbol_indices, qubits, modifiers, adjoint in generate_gates(seed):
        getattr(c, name)(*[x[i] * w[j] + j for i, j in symbol_indices], *qubits, **modifiers, adjoint=adjoint)
    return c


def build_pennylane_gates(seed, x, w):
    gates = [qml.Rot(1, qubit + 1, 2, qubit) for qubit in range(QUBIT_COUNT)]
    for name, symbol_indices, qubits, modifiers, adjoint in generate_gates(seed):
        gate = PENNYLANE_GATES[name](*[x[i] * w[j] + j for i, j in symbol_indices], wires=qubits)
        gate = qml.adjoint(gate) if adjoint else gate
        gates.append(qml.ctrl(gate, *modifiers.values()) if modifiers["controls"] else gate)
    return gates


def run_pennylane(gates, *measurements):
    return qml.execute(
        [qml.tape.QuantumScript(gates, measurements)], qml.device("default.qubit", QUBIT_COUNT)
    )[0]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-10), ("float32", 1e-4)])
def test_readouts_match_pennylane(seed, dtype, tolerance):
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(2, 3)), rng.normal(size=3)
    matrix = rng.normal(size=(4, 8)).view(complex)
    matrix += matrix.conj().T
    observables = [0.5 * kl.X(1) @ kl.Z(2) - kl.Y(4), kl.Hermitian(matrix, [3, 0])]
    readouts = [kl.State(), kl.Probabilities([1, 4, 0]), observables]
    actual = np.hstack(
        [build_ketlearn_circuit(seed).compile(readout, dtype=dtype)(x, w) for readout in readouts]
    )
    measurements = [
        qml.state(),
        qml.probs([1, 4, 0]),
        qml.expval(0.5 * qml.X(1) @ qml.Z(2) - qml.Y(4)),
        qml.expval(qml.Hermitian(matrix, [3, 0])),
    ]
    assert_allclose(
        actual,
        [np.hstack(run_pennylane(build_pennylane_gates(seed, row, w), *measurements)) for row in x],
        atol=tolerance,
    )


@pytest.mark.parametrize("seed", range(2))
def test_gradients_match_finite_differences(seed):
    def compute_expectation(point):
        return run_pennylane(
            build_pennylane_gates(seed, point[:3], point[3:]), qml.expval(qml.Z(0) @ qml.Y(3))
        )

    point = np.random.default_rng(seed).normal(size=6)
    dx, dw = build_ketlearn_circuit(seed).compile(kl.Z(0) @ kl.Y(3)).vjp([point[:3]], point[3:])[1]([[1]])
    expected = [
        (compute_expectation(point + step) - compute_expectation(point - step)) / 2e-6
        for step in 1e-6 * np.eye(6)
    ]
    assert_allclose([*dx[0], *dw], expected, atol=1e-7)


def test_non_table_gates_match_pennylane():
    angles, matrix = np.random.default_rng(0).normal(size=16), unitary_group.rvs(8, random_state=0)
    words = [qml.pauli.string_to_pauli_word("".join(word)) for word in product("IXYZ", repeat=2)]
    generator = sum(a * qml.matrix(word, wire_order=[0, 1]) for a, word in zip(angles, words, strict=True))
    c = kl.Circuit(QUBIT_COUNT).unitary(matrix, [4, 0, 2]).pauli_rotation(0.7, "YIXZ", [3, 0, 1, 2])
    c.trainable_unitary(angles, [3, 1]).trainable_unitary(angles[1:], [0, 4])
    c.multiplexed_rotation(angles[:4], "Y", [2, 0], 3).mcx([0, 1, 2, 3], 4, control_values=[1, 0, 0, 1])
    gates = [
        qml.QubitUnitary(matrix, [4, 0, 2]),
        qml.PauliRot(0.7, "YIXZ", [3, 0, 1, 2]),
        qml.QubitUnitary(expm(1j * generator), [3, 1]),
        qml.QubitUnitary(expm(1j * generator) / np.exp(1j * angles[0]), [0, 4]),
        qml.SelectPauliRot(angles[:4], [2, 0], 3, "Y"),
        qml.MultiControlledX(range(5), [1, 0, 0, 1]),
    ]
    for circuit in (c, c.decompose()):
        assert_allclose(circuit.compile(kl.State())(), run_pennylane(gates, qml.state()), atol=1e-10)
