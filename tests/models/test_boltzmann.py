"""Boltzmann machines and annealing."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

import ketlearn as kl
from benchmarks.boltzmann_scores import make_rows, score_approximately
from examples.boltzmann import compute_divergences
from ketlearn.boltzmann import BoltzmannMachine, anneal


def list_bit_strings(count):
    return np.array(list(itertools.product([0, 1], repeat=count)))


def make_random_machine(unit_count, field, **options):
    rng = np.random.default_rng(unit_count)
    weights = np.triu(rng.normal(0, unit_count**-0.5, (unit_count, unit_count)), 1)
    return BoltzmannMachine.from_parameters(
        rng.normal(0, 0.5, unit_count), weights + weights.T, field=field, **options
    )


def test_thermal_states_match_closed_forms():
    size = np.hypot(0.3, 0.7)
    assert BoltzmannMachine.from_parameters([0.3], [[0]], field=0.7).averages().spins == pytest.approx(
        [0.3 / size * np.tanh(size)]
    )
    machine = BoltzmannMachine.from_parameters([0.3, -0.2], [[0, 0.5], [0.5, 0]])
    assert np.exp(machine.log_partition()) == pytest.approx(10.588417)
    assert_allclose(
        np.exp(machine.score_samples(list_bit_strings(2))),
        [0.339805, 0.247317, 0.124251, 0.288627],
        atol=1e-6,
    )
    assert_allclose(
        np.exp(machine.score_samples(list_bit_strings(2), bound=True)),
        [0.172086, 0.094443, 0.034744, 0.140892],
        atol=1e-6,
    )


@pytest.mark.parametrize("field", [0, 0.8])
def test_hidden_units_are_marginalized(field):
    visible_only, hidden = (make_random_machine(5, field, n_hidden=n) for n in (0, 2))
    marginal = np.exp(visible_only.score_samples(list_bit_strings(5))).reshape(8, 4).sum(1)
    assert_allclose(np.exp(hidden.score_samples(list_bit_strings(3))), marginal)
    assert np.all(np.exp(hidden.score_samples(list_bit_strings(3), bound=True)) <= marginal + 1e-12)


@pytest.mark.parametrize("field", [0, 0.3, 2])
@pytest.mark.parametrize("sampler", ["monte-carlo", "annealer"])
def test_sampled_averages_match_exact_values(field, sampler):
    machine = make_random_machine(6, field)
    exact, result = machine.averages(), machine.averages(4000, sampler=sampler, seed=0)
    assert 0 < result.error < 0.025
    assert_allclose(result.spins, exact.spins, atol=3.5 * result.error)
    assert_allclose(result.pairs, exact.pairs, atol=3.5 * result.error)


@pytest.mark.parametrize("sampler", ["exact", "monte-carlo", "annealer"])
def test_samples_match_probabilities(sampler):
    machine = make_random_machine(4, 1, n_hidden=1)
    counts = np.bincount(machine.sample(3000, sampler=sampler, seed=0) @ [4, 2, 1])
    assert chisquare(counts, 3000 * np.exp(machine.score_samples(list_bit_strings(3)))).pvalue > 1e-3


def test_log_partition_estimate_for_large_machine():
    small_machine = make_random_machine(7, 1)
    tiled_machine = BoltzmannMachine.from_parameters(
        np.tile(small_machine.bias_, 2), np.kron(np.eye(2), small_machine.weights_)
    )
    assert tiled_machine.log_partition() == pytest.approx(2 * small_machine.log_partition(), abs=0.1)


@pytest.mark.parametrize(("column_count", "hidden_count", "tolerance"), [(13, 0, 1e-9), (15, 3, 0.1)])
def test_large_machine_scores_match_true_distribution(column_count, hidden_count, tolerance):
    rows, expected = make_rows(column_count)
    machine = BoltzmannMachine(hidden_count, random_state=0).fit(rows)
    assert np.exp(machine.score_samples(list_bit_strings(column_count))).sum() == pytest.approx(
        1, abs=tolerance
    )
    assert machine.score(rows) == pytest.approx(expected, abs=0.15)
    assert np.all(machine.score_samples(rows, bound=True) < machine.score_samples(rows))


@pytest.mark.parametrize("hidden_count", [0, 2])
def test_approximate_scores_are_near_exact_values(hidden_count):
    rows, _ = make_rows(10 - hidden_count)
    machine = BoltzmannMachine(hidden_count, random_state=0).fit(rows)
    errors = score_approximately(machine, rows, 3) - machine.score_samples(rows)
    assert abs(errors.mean()) < 0.05
    assert abs(errors).mean() < 0.15


def test_scores_are_exact_at_12_units():
    half_machine, rows = make_random_machine(6, 1), list_bit_strings(12)[::37]
    machine = BoltzmannMachine.from_parameters(
        np.tile(half_machine.bias_, 2), np.kron(np.eye(2), half_machine.weights_)
    )
    expected = half_machine.score_samples(rows[:, :6]) + half_machine.score_samples(rows[:, 6:])
    assert_allclose(machine.score_samples(rows), expected, atol=1e-9)


@pytest.mark.parametrize("machine_type", ["bound", "classical"])
def test_separate_modes_are_learned_and_sampled_with_their_frequencies(machine_type):
    rng = np.random.default_rng(0)
    prototypes, frequencies = rng.choice([-1, 1], (3, 30)), [0.6, 0.3, 0.1]
    rows = prototypes.repeat([300, 150, 50], 0) * rng.choice([1, -1], (500, 30), p=[0.98, 0.02])
    overlaps = (
        BoltzmannMachine(machine=machine_type, random_state=0).fit(rows).sample(1000) @ prototypes.T / 30
    )
    assert_allclose((overlaps > 0.7).mean(0), frequencies, rtol=0.1, atol=0.09)


def test_quantum_machine_has_lowest_divergence_on_mixture():
    result = [compute_divergences(7, seed) for seed in range(10)]
    classical, bound, quantum = np.mean([list(draw.values()) for draw in result], 0)
    assert quantum < bound < classical


@pytest.mark.parametrize(
    ("machine", "sampler"), [("bound", "auto"), ("classical", "auto"), ("classical", "annealer")]
)
def test_hundred_units_learn_their_patterns(machine, sampler):
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (3, 90))
    rows = patterns.repeat(200, 0) * rng.choice([1, -1], (600, 90), p=[0.9, 0.1])
    fitted = BoltzmannMachine(10, machine=machine, sampler=sampler, max_iter=150, random_state=0).fit(rows)
    overlaps = fitted.sample(100) @ patterns.T / 90
    assert overlaps.max(1).mean() == pytest.approx(0.8, abs=0.1)


def test_results_are_independent_of_thread_count():
    rows = list_bit_strings(12)[::7]
    serial, parallel = (
        BoltzmannMachine(max_iter=5, random_state=0, n_jobs=jobs).fit(rows) for jobs in (1, 2)
    )
    assert_array_equal(serial.weights_, parallel.weights_)
    assert_array_equal(serial.sample(9), parallel.sample(9))


@pytest.mark.parametrize("dynamics", ["path-integral", "schrodinger"])
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_anneal_finds_minimum_energy(dynamics, scale):
    rng, states = np.random.default_rng(0), list_bit_strings(9)
    h, Q = rng.normal(size=9) * scale, rng.normal(size=(9, 9)) * scale
    J, spins = Q - np.diag(Q.diagonal()), 1 - 2 * states
    for result, all_states, energy in [
        (anneal(h, J, dynamics=dynamics, seed=0), spins, lambda s: s @ h + (s @ J * s).sum(1)),
        (anneal(qubo=Q, dynamics=dynamics, seed=0), states, lambda x: (x @ Q * x).sum(1)),
    ]:
        assert_allclose(result.energies, energy(result.samples))
        assert_allclose([result.energy, result.exact_energy], energy(all_states).min())


def test_slow_anneal_has_higher_success_rate_and_scales_to_200_spins():
    J = {(k, k + 1): (-1.0) ** k for k in range(5)}
    fast_result, slow_result = (
        anneal(J=J, dynamics="schrodinger", time=time, shots=1000, seed=0) for time in (1, 50)
    )
    assert np.mean(fast_result.energies == -5) < 0.3 < 0.9 < np.mean(slow_result.energies == -5)
    hidden = np.random.default_rng(0).choice([-1, 1], 200)
    result = anneal(-0.1 * hidden, np.triu(-np.outer(hidden, hidden), 1), shots=8, seed=0)
    assert (list(result.best.values()), result.exact_energy) == (hidden.tolist(), None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BoltzmannMachine(machine="quantum").fit(np.eye(13)), "at most 12"),
        (lambda: BoltzmannMachine(machine="quantum", sampler="annealer").fit(np.eye(2)), "cannot be sampled"),
        (lambda: BoltzmannMachine(10**6).fit(np.eye(2)), "from 1 to 4096"),
        (lambda: BoltzmannMachine.from_parameters([0, 0], [[0, 1], [0, 0]]), "symmetric"),
        (lambda: anneal(), "either as h and J"),
        (lambda: anneal([1, np.nan]), r"\(1, 1\)"),
        (lambda: anneal(J=np.eye(2)), "a zero diagonal"),
        (lambda: anneal([1], schedule=[[0, 1, 0], [0.5, 0, 1]]), "s increasing from 0 to 1"),
        (lambda: anneal(np.ones(30), dynamics="schrodinger"), "path-integral"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


def test_annealed_minimum_matches_exact_energy():
    for seed in range(10):
        result = anneal(J=np.triu(np.random.default_rng(seed).normal(size=(8, 8)), 1), shots=20, seed=0)
        assert result.energy == result.exact_energy


def test_anneal_preserves_labels_of_pandas():
    assert anneal(pd.Series({"a": 1, "b": -1}), {("a", "b"): 0.1}, seed=0).best == {"a": -1, "b": 1}
    qubo = pd.DataFrame([[3, -2], [-1, 0]], index=["a", "b"], columns=["b", "a"])
    assert anneal(qubo=qubo, seed=0).best == {"a": 1, "b": 0}


def test_from_parameters_draws_new_samples_and_rejects_spin_input():
    machine = make_random_machine(4, 0.3)
    assert machine.field == 0.3
    assert not np.array_equal(machine.sample(100), machine.sample(100))
    with pytest.raises(kl.DataError, match="must be bits"):
        machine.score_samples([[1, -1, 1, 1]])


def test_limits_depend_on_machine_type():
    rows = np.eye(3)
    assert BoltzmannMachine(machine="classical", field=0).fit(rows).score_samples(rows).min() > -2
    with pytest.raises(kl.InvalidArgumentError, match="with hidden_links, must be at most 12"):
        BoltzmannMachine(13, hidden_links=True).fit(rows)


@pytest.mark.parametrize("field", [0, 1])
def test_sparse_machine_sampled_averages_match_exact(field):
    weights = np.roll(np.diag(np.linspace(-1, 1, 8)), 1, axis=1)
    machine = BoltzmannMachine.from_parameters(np.full(8, 0.2), weights + weights.T, field=field)
    exact, result = machine.averages(), machine.averages(4000, sampler="monte-carlo", seed=0)
    assert 0 < result.error < 0.025
    assert_allclose(result.pairs, exact.pairs, atol=3.5 * result.error)
