"""The memories that are circuits or open systems."""

import itertools

import numpy as np
import pytest
import qutip
from numpy.testing import assert_allclose

import ketlearn as kl
from benchmarks import hopfield
from examples.memories import compute_mean_field_overlap
from ketlearn.memory import (
    AdiabaticMemory,
    CompletionMemory,
    HammingMemory,
    Hopfield,
    OpenHopfield,
    WalkMemory,
)

SIX_PATTERNS = [[int(bit) for bit in text] for text in "0000 0011 0110 1001 1100 1111".split()]


def compute_recall_probabilities(model, probe):
    return (model.acceptance(probe)[:, None] * model.probabilities(probe))[0]


def draw_distinct_patterns(count, units, seed=0):
    return np.random.default_rng(seed).permutation(2**units)[:count, None] >> np.arange(units) & 1


def test_storage_is_uniform_superposition_where_standard_grover_fails():
    circuit = CompletionMemory().fit(SIX_PATTERNS).storage_circuit()
    state = circuit.compile(kl.State())()[::2].real
    assert_allclose(state, np.isin(np.arange(16), [0, 3, 6, 9, 12, 15]) / 6**0.5, atol=1e-14)
    result = []
    for _ in range(4):
        state[6] *= -1
        state = 2 * state.mean() - state
        result.append(state[6] ** 2)
    assert max(result) == pytest.approx(0.440104, abs=1e-6)


@pytest.mark.parametrize("method", ["emulate", "circuit"])
def test_circuits_match_reference_values(method):
    for iterations, expected in [(0, 0.84375), (1, 0.990234), (2, 0.677124), ("auto", 0.990234)]:
        model = CompletionMemory(iterations=iterations, method=method).fit(SIX_PATTERNS)
        assert compute_recall_probabilities(model, SIX_PATTERNS[2])[2] == pytest.approx(expected, abs=1e-6)
    model, probe = CompletionMemory(iterations=1, method=method).fit(SIX_PATTERNS), [0, 1, 1, np.nan]
    assert (compute_recall_probabilities(model, probe)[2], *model.acceptance(probe)) == pytest.approx(
        (0.940104, 0.963542), abs=1e-6
    )

    for b, expected in [(1, (0.5, 0.853553)), (2, (0.375, 0.971405))]:
        model = HammingMemory(b=b, method=method).fit([[0, 0, 0, 1], [1, 1, 1, 0]])
        assert (*model.acceptance([0] * 4), model.probabilities([0] * 4)[0, 0]) == pytest.approx(
            expected, abs=1e-6
        )

    model = AdiabaticMemory(gamma=0.5, steps=1000, method=method).fit([1, -1])
    assert model.probabilities([[1, np.nan], [np.nan] * 2])[:, 0] == pytest.approx([0.9995, 0.4992], abs=1e-4)
    assert model.circuit([np.nan] * 2).compile(kl.Probabilities([0, 1]))()[2] == pytest.approx(
        0.4992, abs=1e-4
    )


@pytest.mark.parametrize("model", [CompletionMemory(), HammingMemory(), AdiabaticMemory(time=3.0)], ids=repr)
@pytest.mark.parametrize(("count", "unit_count"), [(2, 1), (5, 4), (9, 8)])
def test_emulator_and_resources_match_circuit(model, count, unit_count):
    patterns, rng = draw_distinct_patterns(count, unit_count), np.random.default_rng(1)
    masked = np.where(rng.random((2, unit_count)) < 0.4, np.nan, patterns[:2])
    probes = [*masked, rng.integers(2, size=unit_count), np.full(unit_count, np.nan)]
    emulated, simulated = (
        [compute_recall_probabilities(fitted, probe) for probe in probes]
        for fitted in (model.set_params(method=method).fit(patterns) for method in ("emulate", "circuit"))
    )
    assert_allclose(emulated, simulated, atol=1e-10, rtol=0)
    expected_counts, actual_counts = model.circuit(patterns[0]).resources(), model.resources_["prediction"]
    assert all(
        getattr(expected_counts, key) == actual_counts[key]
        for key in ("qubits", "cx_gates", "one_qubit_gates")
    )
    assert expected_counts.depth <= actual_counts["depth"]


def test_near_duplicate_patterns_do_not_change_recall_of_other_patterns():
    rng = np.random.default_rng(0)
    patterns = rng.integers(2, size=(10, 64))
    patterns = np.vstack([patterns, patterns[0] ^ (np.arange(64) < 3)])
    model = HammingMemory(random_state=0).fit(patterns)
    for error_count in (3, 10):
        probes = [pattern ^ (rng.permutation(64) < error_count) for pattern in patterns[1:10]]
        assert model.recall(probes).indices.tolist() == list(range(1, 10))
    assert model.probabilities(patterns).diagonal().min() > 0.999
    assert model.recall(rng.integers(2, size=(200, 64))).recalled.mean() < 0.05


def test_per_probe_round_count_matches_circuit():
    patterns = np.array([[0] * 10, [0] * 9 + [1], [1] * 7 + [0] * 3])
    probes = [patterns[2] ^ (np.arange(10) < error_count) for error_count in range(3)]
    emulated, simulated = (HammingMemory(method=method).fit(patterns) for method in ("emulate", "circuit"))
    for probe in probes:
        assert_allclose(
            compute_recall_probabilities(emulated, probe),
            compute_recall_probabilities(simulated, probe),
            atol=1e-10,
        )
    round_counts = [emulated.circuit(probe).n_bits - 10 for probe in probes]
    assert emulated.b_ == round_counts[0] > round_counts[2]


def test_measured_hamming_circuit_matches_distribution():
    counts = HammingMemory(b=2).fit([[0, 0, 0, 1], [1, 1, 1, 0]]).circuit([0] * 4).sample(20_000, seed=0)
    assert counts["000100"] / 20_000 == pytest.approx(0.375 * 0.971405, abs=0.015)


def test_attempts_are_counted_and_limited():
    patterns, probes = [[0, 0, 0, 1], [1, 1, 1, 0]], np.zeros((4000, 4))
    assert HammingMemory(b=2, random_state=0).fit(patterns).recall(probes).attempts.mean() == pytest.approx(
        8 / 3, rel=0.05
    )
    result = HammingMemory(b=2, max_attempts=2, random_state=0).fit(patterns).recall(probes)
    assert result.recalled.mean() == pytest.approx(1 - 0.625**2, abs=0.03)
    assert np.isnan(result.states[~result.recalled]).all()
    assert result.attempts.max() == 2
    with pytest.raises(kl.InvalidArgumentError, match="pattern 0 again as pattern 2"):
        HammingMemory().fit([*patterns, patterns[0]])


def test_unstored_completion_is_not_recognized():
    result = CompletionMemory(random_state=0).fit(SIX_PATTERNS).recall(np.tile([0, 1, 1, np.nan], (2000, 1)))
    assert (~result.recalled).mean() == pytest.approx(0.0243, abs=0.012)
    assert (result.states[~result.recalled] == [0, 1, 1, 1]).all()
    assert np.isnan(result.patterns[~result.recalled]).all()


def test_hamming_recalls_from_100000_patterns_without_underflow():
    rng = np.random.default_rng(0)
    rows = np.unpackbits(rng.integers(256, size=(100_001, 125), dtype=np.uint8), axis=1).view(np.int8)
    probes = np.stack([rows[77_777] ^ (np.arange(1000) < 100), rows[-1]])
    assert HammingMemory(random_state=0).fit(rows[:-1]).recall(probes).indices.tolist() == [77_777, -1]
    low_temperature_memory = HammingMemory(b=10**6, max_attempts=None, random_state=0).fit(
        rows[77_000:78_000]
    )
    assert low_temperature_memory.recall(probes).indices.tolist() == [
        777,
        (rows[77_000:78_000] != rows[-1]).sum(1).argmin(),
    ]
    assert low_temperature_memory.acceptance(probes[0], log=True) == pytest.approx(
        2e6 * np.log(np.cos(np.pi / 20)) - np.log(1000)
    )


@pytest.mark.parametrize("errors", [1, 2, 3])
def test_pattern_is_ground_state_below_critical_gamma(errors):
    probe, critical_gamma = np.arange(8) < errors, 1 - errors / 8
    result = [
        AdiabaticMemory(gamma=g, time=None).fit([0] * 8).probabilities(probe)[0, 0]
        for g in (0, 0.01, critical_gamma - 0.01, critical_gamma + 0.01)
    ]
    assert result == [0.5, 1, 1, 0]


@pytest.mark.parametrize(("kappa", "expected"), [(0, 1), (0.2, 0.915021), (1, 0.541775)])
def test_walk_matches_reference_values(kappa, expected):
    sinks, model = [[1, 0, 1], [1, 1, 1]], WalkMemory(kappa=kappa, time=200.0, shots=3000, random_state=0)
    assert model.fit(sinks).probabilities([0] * 3)[0, 0] == pytest.approx(expected, abs=0.025)
    assert model.set_params(solver="density").fit(sinks).probabilities([0] * 3)[0, 0] == pytest.approx(
        expected, abs=1e-6
    )
    assert_allclose(model.fit([[0, 1, 1], [1, 0, 1]]).probabilities([0] * 3), 0.5, atol=1e-6)


@pytest.mark.parametrize("omega", [0.05, 0])
def test_open_network_recall_matches_classical_at_12_units(omega):
    rng, recall_rates = np.random.default_rng(0), []
    for _ in range(10 if omega else 3):
        patterns, sources = rng.choice([-1, 1], (2, 12)), np.arange(12) % 2
        flips = [rng.permutation(12) < 1 + k // 6 for k in range(12)]
        probes = np.where(flips, -1, 1) * patterns[sources]
        models = Hopfield(), OpenHopfield(omega=omega, random_state=0)
        recall_rates.append(
            [
                (model.fit(patterns).recall(probes).patterns == patterns[sources]).all(1).mean()
                for model in models
            ]
        )
    classical, quantum = np.mean(recall_rates, 0)
    assert classical > 0.8
    assert quantum >= classical - 0.03


def test_hebbian_flip_rates_give_gibbs_state():
    model = OpenHopfield(beta=1.5, omega=0).fit([[1, -1, 1, 1], [1, 1, -1, 1]])
    spins = np.array(list(itertools.product([1, -1], repeat=4)))
    fields = spins @ model.weights_
    assert_allclose([model.flip_rates(s) for s in spins], (1 - spins * np.tanh(1.5 * fields)) / 2)
    gibbs = np.exp(1.5 * (spins * fields).sum(1) / 2)
    assert_allclose(model.density_matrix(spins[3], 300), np.diag(gibbs / gibbs.sum()), atol=1e-7)


def test_dynamics_match_qutip_and_retain_coherence():
    patterns, probe, times = np.array([[1, -1, 1, 1, -1], [1, 1, -1, 1, -1]]), [-1, -1, 1, 1, -1], [0, 0.7, 2]
    hamiltonian, jumps, _ = hopfield.build_network(5, patterns)
    solved = qutip.mesolve(
        qutip.Qobj(hamiltonian),
        qutip.basis(32, 0b11001),
        times,
        [qutip.Qobj(jump) for jump in jumps],
        options={"atol": 1e-12, "rtol": 1e-10},
    )
    model = OpenHopfield(beta=hopfield.BETA, omega=hopfield.OMEGA, solver="density", random_state=0).fit(
        patterns
    )
    rho = model.density_matrix(probe, 2)
    assert_allclose(rho, solved.final_state.full(), atol=1e-8)
    assert np.trace(rho) == pytest.approx(1)
    assert np.linalg.eigvalsh(rho).min() > 0
    assert abs(rho - np.diag(np.diag(rho))).max() > 0.02

    for start in probe, [np.nan, *probe[1:]]:
        exact = model.set_params(solver="density").fit(patterns).overlaps(start, times)
        sampled = model.set_params(solver="trajectories").fit(patterns).overlaps(start, times, count=4000)
        assert (abs(sampled.z - exact.z) <= 4 * sampled.standard_error + 1e-12).all()
        assert_allclose(sampled.y, exact.y, atol=0.012)
        assert abs(exact.y).max() > 0.1
        assert sampled.standard_error.max() < 0.01


def test_trajectories_run_at_16_units():
    pattern = np.resize([1, -1], 16)
    result = OpenHopfield(omega=0.3, random_state=0).fit(pattern).overlaps(pattern, [0.1], count=2)
    assert result.y[0, 0] == pytest.approx(-0.06, abs=0.01)


@pytest.mark.parametrize(
    ("beta", "omega", "low", "high"),
    [(2, 0.1, 0.870739, 0.870739), (2, 0.6, -0.60386, 0.60386), (1.2, 0.6, 0, 0), (1.05, 0.1, 0, 0)],
)
def test_mean_field_converges_oscillates_or_decays(beta, omega, low, high):
    z = compute_mean_field_overlap(beta, omega, np.linspace(400, 408, 1500))
    assert (z.min(), z.max()) == pytest.approx((low, high), abs=1e-5)
