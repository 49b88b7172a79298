"""Channels and noise models, against Qiskit Aer and against closed forms."""

import copy
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer import noise as aer

import ketlearn as kl

DILATION = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 2, 2)) @ [1, 1j])[0]
CHANNELS = {
    "depolarizing": (kl.Channel.depolarizing(0.2), aer.depolarizing_error(0.2, 1)),
    "bit_flip": (kl.Channel.bit_flip(0.2), aer.pauli_error([("X", 0.2), ("I", 0.8)])),
    "phase_flip": (kl.Channel.phase_flip(0.2), aer.pauli_error([("Z", 0.2), ("I", 0.8)])),
    "amplitude_damping": (kl.Channel.amplitude_damping(0.2), aer.amplitude_damping_error(0.2)),
    "phase_damping": (kl.Channel.phase_damping(0.2), aer.phase_damping_error(0.2)),
    "short t2": (kl.Channel.thermal_relaxation(5, 3, 1, 0.1), aer.thermal_relaxation_error(5, 3, 1, 0.1)),
    "long t2": (kl.Channel.thermal_relaxation(5, 9, 1, 0.3), aer.thermal_relaxation_error(5, 9, 1, 0.3)),
    "infinite t1": (kl.Channel.thermal_relaxation(np.inf, 2, 1), aer.thermal_relaxation_error(np.inf, 2, 1)),
    "kraus": (kl.Channel([DILATION[:2], DILATION[2:]]), aer.kraus_error([DILATION[:2], DILATION[2:]])),
}


def append_layers(circuit):
    """Append the same gates to a ketlearn or Qiskit circuit."""
    for angles in np.random.default_rng(1).uniform(-3, 3, (2, 3, 2)):
        for qubit, (a, b) in enumerate(angles):
            circuit.ry(a, qubit)
            circuit.rz(b, qubit)
        circuit.cx(0, 1)
        circuit.cx(2, 1)
        circuit.cz(0, 2)
    return circuit


@pytest.mark.parametrize("name", CHANNELS)
def test_noise_model_matches_aer(name):
    channel, aer_error = CHANNELS[name]
    noise = kl.NoiseModel().add(channel, ["ry", "cz"]).add(channel, "rz", qubits=2)
    noise.add(kl.Channel.depolarizing(0.1, 2), "cx")
    model = aer.NoiseModel()
    model.add_all_qubit_quantum_error(aer_error, "ry")
    model.add_all_qubit_quantum_error(aer_error.tensor(aer_error), "cz")
    model.add_quantum_error(aer_error, "rz", [2])
    model.add_all_qubit_quantum_error(aer.depolarizing_error(0.1, 2), "cx")
    qiskit_circuit = append_layers(QuantumCircuit(3))
    qiskit_circuit.save_density_matrix()
    result = AerSimulator(method="density_matrix", noise_model=model).run(qiskit_circuit).result()
    expected = result.data()["density_matrix"].reverse_qargs().data

    circuit = append_layers(kl.Circuit(3))
    np.testing.assert_allclose(circuit.compile(kl.State(), noise=noise)(), expected, atol=1e-9)
    np.testing.assert_allclose(noise.apply(circuit).compile(kl.State())(), expected, atol=1e-9)
    sampled = circuit.compile(kl.Probabilities(), noise=noise, trajectories=10_000)(seed=0)
    np.testing.assert_allclose(sampled, expected.diagonal().real, atol=0.015)


def test_readout_error_matches_aer():
    model = aer.NoiseModel()
    model.add_readout_error([[0.9, 0.1], [0.3, 0.7]], [0])
    qiskit_circuit = append_layers(QuantumCircuit(3))
    qiskit_circuit.measure_all()
    counts = (
        AerSimulator(noise_model=model, seed_simulator=0)
        .run(qiskit_circuit, shots=50_000)
        .result()
        .get_counts()
    )
    expected = [counts.get(f"{index:03b}"[::-1], 0) / 50_000 for index in range(8)]
    noise = kl.NoiseModel().add_readout_error(0.1, 0.3, qubits=0)
    actual = append_layers(kl.Circuit(3)).compile(kl.Probabilities(), noise=noise)()
    np.testing.assert_allclose(actual, expected, atol=0.008)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, [0.2]) for name in list(CHANNELS)[1:5]] + [("thermal_relaxation", [5, 3, 1])],
)
def test_channel_method_applies_to_each_qubit(name, arguments):
    channel = getattr(kl.Channel, name)(*arguments)
    actual = getattr(append_layers(kl.Circuit(3)), name)(*arguments, [0, 2])
    expected = append_layers(kl.Circuit(3)).kraus(channel.operators, 0).channel(channel, 2)
    np.testing.assert_allclose(actual.compile(kl.State())(), expected.compile(kl.State())(), atol=1e-14)


def test_depolarizing_acts_jointly_on_its_qubits():
    state = kl.Circuit(2).depolarizing(0.4, [0, 1]).compile(kl.State())()
    np.testing.assert_allclose(state, np.diag([0.7, 0.1, 0.1, 0.1]), atol=1e-14)


def test_noisy_state_is_density_matrix_and_has_gradients():
    c = kl.Circuit(1)
    program = c.ry(c.inputs(1)[0], 0).compile(kl.State(), noise=kl.NoiseModel().add(kl.Channel.bit_flip(0.1)))
    states, pullback = program.vjp([[0.1], [0.2], [0.3]])
    assert states.shape == (3, 2, 2)
    gradients, _ = pullback(np.broadcast_to(np.diag([1, -1]), states.shape))
    np.testing.assert_allclose(gradients[:, 0], -0.8 * np.sin([0.1, 0.2, 0.3]))


def test_sparse_images_without_noise_match_pure_result():
    images = np.zeros((2, 784))
    images[0, [3, 500]], images[1, 783] = [1, 2], 5
    c = kl.Circuit(10)
    c.encode_amplitudes(c.inputs(784)).ry(0.3, 0).cx(0, 9)
    noisy = c.compile(kl.Probabilities([0, 9]), noise=kl.NoiseModel().add(kl.Channel.depolarizing(0)))
    np.testing.assert_allclose(noisy(images), c.compile(kl.Probabilities([0, 9]))(images), atol=1e-13)
    images[1] = 0
    with pytest.raises(kl.InvalidArgumentError, match=r"row 1 .* only zeros"):
        noisy(images)


def test_noise_model_is_snapshotted_at_compile_time_and_copyable():
    noise, circuit = kl.NoiseModel().add(kl.Channel.bit_flip(0.1)), kl.Circuit(1).x(0)
    program = circuit.compile(kl.Z(0), noise=noise)
    copies = [copy.copy(noise), pickle.loads(pickle.dumps(noise))]
    noise.add_readout_error(0.5)
    for program_copy in [
        program,
        copy.deepcopy(program),
        *(circuit.compile(kl.Z(0), noise=n) for n in copies),
    ]:
        assert program_copy() == pytest.approx([-0.8])
    channel = pickle.loads(pickle.dumps(kl.Channel.depolarizing(0.1, 2)))
    assert (channel.name, channel.n_qubits, len(channel.operators)) == ("depolarizing", 2, 16)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.unitary([[1, 1], [0, 1]], 0), "unitary gate must be unitary"),
        (lambda c: c.kraus([np.eye(2) / 2], 0, name="leak"), "Kraus operators of leak must be complete"),
        (lambda c: c.kraus([], 0), "at least one matrix"),
        (lambda c: c.bit_flip(1.5, 0), r"probability of bit_flip must be in \[0, 1\]; got 1.5"),
        (lambda c: c.phase_flip(np.nan, 0), "probability of phase_flip"),
        (lambda c: c.depolarizing(-0.1, 0), "probability of depolarizing"),
        (lambda c: c.depolarizing(0.1, []), "qubits of depolarizing"),
        (lambda c: c.amplitude_damping(2, 0), "gamma of amplitude_damping"),
        (lambda c: c.phase_damping(0.1, [0, 5]), "qubit 5"),
        (lambda c: c.thermal_relaxation(1, 3, 1, 0), "t2 of thermal_relaxation"),
        (lambda c: c.channel(kl.Channel.depolarizing(0.1, 2), 0), "qubits of depolarizing must be 2"),
        (lambda c: kl.Channel.depolarizing(0.1, -1), "qubits of depolarizing"),
        (lambda c: kl.NoiseModel().add_readout_error(0.1, 1.1), "readout error"),
        (lambda c: kl.NoiseModel().add(kl.Channel.bit_flip(0), "cnot"), "cnot"),
        (lambda c: c.compile(kl.State(), trajectories=5), "readout with trajectories"),
        (lambda c: c.compile(kl.Z(0), trajectories=0), "trajectories"),
    ],
)
def test_invalid_call_raises_and_leaves_circuit_unchanged(call, message):
    circuit = kl.Circuit(2)
    with pytest.raises(kl.InvalidArgumentError, match=message):
        call(circuit)
    assert len(circuit) == 0


def test_trajectories_run_where_density_matrix_is_rejected():
    c = kl.Circuit(20).x(0).bit_flip(0.25, 0)
    for qubit in range(19):
        c.cx(qubit, qubit + 1)
    for options in [{}, {"shots": 100, "gradient": "adjoint"}]:
        with pytest.raises(kl.TooLargeError, match=r"density matrix of 20 qubits needs .* would fit"):
            c.compile([kl.Z(qubit) for qubit in range(20)], **options)
    # When only the last qubit is read, a CX ladder has two live qubits at a time.
    assert c.compile(kl.Z(19))() == pytest.approx([-0.5])
    assert c.compile(kl.Z(19), trajectories=32, dtype="float32")(seed=0) == pytest.approx([-0.5], abs=0.45)
    assert c.sample(4, seed=0).keys() <= {"0" * 20, "1" * 20}
    with pytest.raises(kl.InvalidArgumentError, match="each is a trajectory"):
        c.sample(10**12)
