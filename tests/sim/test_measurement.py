"""Encodings, shots, mid-circuit measurements and classical conditions."""

import pickle

import numpy as np
import pytest
from scipy.stats import chisquare

import ketlearn as kl


def append_cx_ladder(c):
    for qubit in range(c.n_qubits - 1):
        c.cx(qubit, qubit + 1)
    return c


def test_amplitudes_have_gradient_where_they_are_zero():
    c = kl.Circuit(2)
    c.encode_amplitudes(c.inputs(4))
    for gradient in ["adjoint", "parameter-shift"]:
        values, pullback = c.compile(kl.Z(0), gradient=gradient).vjp([[3, 0, 0, 4]])
        np.testing.assert_allclose(values, [[-0.28]])
        np.testing.assert_allclose(pullback([[1]])[0], [[0.3072, 0, 0, -0.2304]], atol=1e-14)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_amplitudes_of_any_size_are_normalized(scale):
    c = kl.Circuit(2)
    program = c.encode_amplitudes(c.inputs(2), 1).compile(kl.State())
    np.testing.assert_allclose(program([[3 * scale, -4 * scale]]), [[0.6, -0.8, 0, 0]])


@pytest.mark.parametrize("options", [{}, {"shots": 5}, {"trajectories": 3}, {"gradient": "spsa"}])
def test_invalid_row_error_names_row_index(options):
    c = kl.Circuit(3)
    x = c.inputs(4)
    c.encode_amplitudes(x[:2], 0).encode_basis(x[2:3], 1).ry(kl.arccos(x[3]), 2).bit_flip(0.1, 0)
    program = c.compile(kl.Z(0) @ kl.Z(1) @ kl.Z(2), **options)
    for invalid_row, message in [
        ([0, 0, 1, 0], "zeros"),
        ([1, 1, 0.5, 0], "0 or 1"),
        ([1, 1, 1, 2], "arccos"),
    ]:
        rows = np.full((300, 4), [1, 1, 0, 0.5])
        rows[277] = invalid_row
        for call in [program, program.jacobian]:
            with pytest.raises(kl.InvalidArgumentError, match=f"row 277.*{message}"):
                call(rows)


def test_basis_encoding_is_big_endian():
    c = kl.Circuit(3)
    assert c.encode_basis(c.inputs(2)).bind([True, False]).sample(5) == {"100": 5}
    with pytest.raises(kl.InvalidArgumentError, match="has an encoding"):
        c.compile(kl.Z(0))(kl.States(np.eye(8)[:1], [[0, 1]]))


@pytest.mark.parametrize("options", [{}, {"shots": 10**12}, {"trajectories": 4}])
def test_teleportation(options):
    c = kl.Circuit(3)
    c.ry(c.inputs(1)[0], 0).h(1).cx(1, 2).cx(0, 1).h(0).measure([0, 1]).x(2, condition=1).z(2, condition=0)
    angles = np.array([[0.0], [0.7], [np.pi]])
    values, pullback = c.compile([kl.Z(2), kl.X(2)], **options).vjp(angles, seed=1)
    np.testing.assert_allclose(values, np.hstack([np.cos(angles), np.sin(angles)]), atol=1e-5)
    np.testing.assert_allclose(pullback([[1, 0]] * 3)[0], -np.sin(angles), atol=1e-5)


def test_count_keys_list_classical_bits():
    assert kl.Circuit(3).x(2).measure([2, 0]).sample(3) == {"10": 3}
    assert kl.Circuit(2).x(0).measure(0, bit=2).sample(3) == {"001": 3}
    assert kl.Circuit(2).x(0).measure().reset().x(1).measure().sample(3) == {"1001": 3}
    assert kl.Circuit(2).x(0).x(1, condition={3: 0}).measure(1, 0).sample(3) == {"1000": 3}
    c = kl.Circuit.from_json(kl.Circuit(2).measure(1).mcx([0], 1, condition={0: 0}).to_json())
    assert c.n_bits == 1
    assert [(step.name, step.bit, step.condition) for step in c.instructions] == [
        ("measure", 0, {}),
        ("x", None, {0: False}),
    ]


def test_repeated_measurements_need_no_extra_qubits():
    c = kl.Circuit(1)
    for _ in range(200):
        c.ry(0.1, 0).measure(0, 0)
    assert c.compile(kl.Z(0))() == pytest.approx([np.cos(0.1) ** 200])
    wide_circuit = append_cx_ladder(kl.Circuit(18).h(0)).measure()
    assert wide_circuit.compile(kl.Probabilities([0, 17]))() == pytest.approx([0.5, 0, 0, 0.5])
    history = kl.Circuit(1)
    for _ in range(100):
        history.x(0).measure(0)
    assert history.sample(10) == {"10" * 50: 10}


@pytest.mark.parametrize("shots", [1000, 10**12, 2**53])
def test_samples_match_probabilities_at_any_shot_count(shots):
    c = kl.Circuit(3).ry(1.0, 0).ry(2.0, 1).h(2).crx(1.3, 0, 1)
    counts, expected = c.sample(shots, seed=7), c.compile(kl.Probabilities())() * shots
    assert sum(counts.values()) == shots
    assert chisquare([counts[f"{index:03b}"] for index in range(8)], expected).pvalue > 1e-3
    frequencies = c.compile(kl.Probabilities(), shots=shots)(seed=7)
    assert chisquare(frequencies * shots, expected).pvalue > 1e-3


def test_seeded_samples_are_independent_of_thread_count():
    circuit = kl.Circuit(1).h(0)
    serial, parallel = (circuit.sample(1000, seed=3, threads=thread_count) for thread_count in (1, 2))
    assert serial == parallel
    assert 430 <= serial["1"] <= 570
    assert len({circuit.sample(10**12)["1"] for _ in range(3)}) > 1


def test_shots_are_independent_per_call_and_row_and_fixed_per_pullback():
    c = kl.Circuit(1)
    program, rows = c.rx(c.inputs(1)[0], 0).compile(kl.Z(0), shots=100), np.ones((2000, 1))
    values, pullback = program.vjp(rows)
    assert not np.array_equal(values, program(rows))
    assert values.var() == pytest.approx(np.sin(1) ** 2 / 100, rel=0.25)
    np.testing.assert_array_equal(pullback(rows)[0], pullback(rows)[0])
    assert not np.array_equal(pullback(rows)[0], program.vjp(rows)[1](rows)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"shots": 9, "input_gradients": False},
        {"trajectories": 3, "dtype": "float32"},
        {"gradient": kl.SPSA(step=0.3, directions=2), "device": "reference"},
    ],
)
def test_pickle_preserves_options(options):
    c = kl.Circuit(1)
    c.rx(c.inputs(1)[0], 0).ry(c.weights(1)[0], 0)
    noise = kl.NoiseModel().add(kl.Channel.amplitude_damping(0.3)).add_readout_error(0.1)
    program = c.compile(kl.Z(0), noise=noise, **options)
    arguments = np.ones((20, 1)), [0.5]
    results = [
        (program_copy(*arguments, seed=1), program_copy.jacobian(*arguments, seed=1), program_copy.shots)
        for program_copy in [program, pickle.loads(pickle.dumps(program))]
    ]
    np.testing.assert_equal(*results)


def test_shots_with_constant_or_empty_readout():
    c = kl.Circuit(1).h(0)
    assert c.compile([2 * kl.I(), kl.PauliSum([])], shots=3)().tolist() == [2, 0]
    assert c.compile(kl.Probabilities([]), shots=3)().tolist() == [1]


@pytest.mark.parametrize("qubit_count", [40, 64, 200])
@pytest.mark.parametrize(
    "call",
    [
        lambda c: append_cx_ladder(c.h(0)).sample(10),
        lambda c: c.sample(10),
        lambda c: append_cx_ladder(c.h(0)).measure().sample(10),
        lambda c: append_cx_ladder(c.h(0).measure(0)).measure().sample(10),
        lambda c: append_cx_ladder(c.h(0).bit_flip(0.1, 0)).sample(10),
        lambda c: append_cx_ladder(c.h(0).measure(0)).compile(kl.Probabilities()),
        lambda c: append_cx_ladder(c.h(0).reset(0)).compile(kl.Z(c.n_qubits - 1), trajectories=2),
        lambda c: append_cx_ladder(c.h(0)).compile(kl.Probabilities(), shots=10),
        lambda c: append_cx_ladder(c.h(0)).compile([kl.X(q) for q in range(c.n_qubits)], shots=10),
        lambda c: c.encode_amplitudes([1, 2], 0).compile(kl.Z(0)),
        lambda c: c.ry(c.weights(1)[0], 0).compile(kl.Z(0)).metric(weights=[0]),
    ],
)
def test_circuit_exceeding_memory_is_rejected(call, qubit_count):
    with pytest.raises(kl.TooLargeError, match=r"needs .* would fit"):
        call(kl.Circuit(qubit_count))


def test_observables_after_measurement_require_cut_that_fits_memory():
    def compile_program(qubit_count):
        return append_cx_ladder(kl.Circuit(qubit_count).h(0).measure(0)).compile(
            [kl.Z(q) for q in range(qubit_count)]
        )

    np.testing.assert_allclose(compile_program(34)(), np.zeros(34), atol=1e-12)
    for qubit_count in (64, 200):
        with pytest.raises(kl.TooLargeError, match=r"needs .* would fit"):
            compile_program(qubit_count)


def test_result_exceeding_memory_is_rejected():
    c = kl.Circuit(20)
    program = c.encode_amplitudes(c.inputs(1), 0).compile(kl.State())
    with pytest.raises(kl.TooLargeError, match="rows at a time would fit"):
        program(np.ones((1 << 20, 1)))


def test_wide_circuit_is_sampled_if_its_light_cone_is_narrow():
    c = kl.Circuit(200).x(150).amplitude_damping(1, 150).x(199).measure([150, 199])
    assert c.sample(10) == {"01": 10}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: c.encode_amplitudes([0, 0], 1), "only zeros"),
        (lambda c: c.encode_amplitudes([1, 2, 3], 1), "at most 2"),
        (lambda c: c.encode_amplitudes([1, 2]), "qubit 0, which is in use"),
        (lambda c: c.encode_basis([2], 1), "0 or 1"),
        (lambda c: c.measure([0, 2]), "qubit 2"),
        (lambda c: c.measure([0, 1], 0), "one for each qubit"),
        (lambda c: c.measure(0, -1), "classical bit"),
        (lambda c: c.x(0, condition=2**20), "classical bit"),
        (lambda c: c.x(0, condition={0: 2}), "0 or 1"),
        (lambda c: c.sample(0), "shots"),
        (lambda c: c.sample(2**64), "shots"),
        (lambda c: c.sample(1, seed=-1), "seed"),
        (lambda c: c.compile(kl.State(), shots=1), "readout with shots"),
        (lambda c: c.copy().measure().compile(kl.State()), "readout with a measurement"),
        (lambda c: c.copy().measure().inverse(), "measure"),
        (lambda c: (c.weights(1), c.sample(1)), "bind it first"),
    ],
)
def test_invalid_call_raises_and_leaves_circuit_unchanged(call, message):
    circuit = kl.Circuit(2).h(0)
    with pytest.raises(kl.InvalidArgumentError, match=message):
        call(circuit)
    assert (len(circuit), circuit.n_bits) == (1, 0)
