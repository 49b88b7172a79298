"""Primitives: known values, equal distributions for both methods, sampling, and input validation."""

import pickle
import runpy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from scipy.stats import chisquare, unitary_group

import ketlearn as kl
from ketlearn import primitives as qp
from tests.support.methods import METHODS
from tests.support.paths import ROOT

OVERLAP_TESTS = [qp.swap_test, qp.hadamard_test, qp.norm_state_test]
QUERY, MEMBERS = [1, 0], [[0, 1], [0.6, 0.8], [0.8, 0.6]]

parametrize_method = pytest.mark.parametrize("method", METHODS)


def assert_close(a, b, tolerance=1e-10):
    assert_allclose(a, b, rtol=0, atol=tolerance)


def compute_distribution(circuit, qubit_count):
    return circuit.compile(kl.Probabilities(range(qubit_count)))()


def assert_matches_distribution(outcomes, distribution):
    counts, expected = (
        np.bincount(outcomes, minlength=len(distribution)),
        len(outcomes) * np.asarray(distribution),
    )
    assert not counts[expected < 1e-12].any()
    # Merge rare outcomes into the most likely one, so that every bin is valid for the chi-square test.
    bins = np.where(expected < 5, expected.argmax(), np.arange(len(distribution)))
    counts, expected = (np.bincount(bins, histogram)[np.unique(bins)] for histogram in (counts, expected))
    assert chisquare(counts, expected).pvalue > 1e-3


def normalize(x):
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def make_bernoulli_circuit(probability):
    return kl.Circuit(1).ry(2 * np.arcsin(np.sqrt(probability)), 0)


def make_random_unitary_circuit(qubit_count):
    return kl.Circuit(qubit_count).unitary(
        unitary_group.rvs(2**qubit_count, random_state=qubit_count), range(qubit_count)
    )


@parametrize_method
@pytest.mark.parametrize(("item_count", "best", "success"), [(4, 1, 1), (8, 2, 0.9453125), (16, 3, 0.961319)])
def test_grover_values(method, item_count, best, success):
    result = qp.grover_search(item_count, 2, method=method, seed=0)
    assert (result.item, result.iterations, result.queries) == (2, best, best + 1)
    assert_close(result.success_probability, success, 1e-6)


@parametrize_method
def test_grover_with_edge_case_marked_fractions(method):
    def run_search(marked, iteration_count):
        return qp.grover_search(4, marked, iterations=iteration_count, method=method, seed=0)

    assert_close([run_search([0, 3], j).success_probability for j in range(4)], 0.5)
    assert_close(run_search([0, 1, 3], 1).success_probability, 0)
    assert run_search([0, 1, 3], 1).item is None
    assert run_search([False, True, True, True], "unknown").item in (1, 2, 3)
    assert run_search(range(4), "best").item is not None
    assert run_search([], "best").item is None
    timed_out = run_search([], "unknown")
    assert timed_out.item is None
    assert 48 < timed_out.queries <= 50


@pytest.mark.parametrize("iteration_count", [0, 1, 4])
def test_search_distribution_matches_circuit(iteration_count):
    preparation = kl.Circuit(3).encode_amplitudes([1, -2, 3, 0, 5])
    for result in [
        qp.grover_search(1, 0, iterations=iteration_count),
        qp.grover_search(11, [10, 3, 3], iterations=iteration_count),
        qp.amplify(make_random_unitary_circuit(3), [1, 6], iterations=iteration_count),
        qp.amplify(preparation, [0, 3], iterations=iteration_count),
    ]:
        assert_close(result.probabilities, compute_distribution(result.circuit, result.resources.qubits))


@parametrize_method
def test_measured_items_follow_distribution(method):
    results = [
        qp.amplify(make_random_unitary_circuit(2), [1, 2], iterations=1, method=method, seed=s)
        for s in range(300)
    ]
    distribution = results[0].probabilities
    assert_matches_distribution(
        [result.item or 0 for result in results],
        [distribution[0] + distribution[3], distribution[1], distribution[2]],
    )


def test_search_with_unknown_solution_count_takes_square_root_queries():
    results = [qp.grover_search(2**30, [5, 6, 7, 2**29], iterations="unknown", seed=s) for s in range(400)]
    assert_matches_distribution([[5, 6, 7, 2**29].index(result.item) for result in results], [0.25] * 4)
    assert 0.5 < np.mean([result.queries for result in results]) / 2**14 < 2.25
    assert (
        qp.amplify(make_bernoulli_circuit(1e-6), 1, iterations="unknown", least_weight=1e-6, seed=0).item == 1
    )


@parametrize_method
def test_find_minimum_returns_first_minimum(method, rng):
    for size in (1, 2, 5, 19):
        values = rng.integers(4, size=size)
        result = qp.find_minimum(values, runs=2, method=method, seed=size)
        assert (result.index, result.value) == (values.argmin(), values.min())
        assert_close(result.rank_probabilities.sum(), 1)
        assert result.rank_probabilities[0] > 0.999
    assert_close(compute_distribution(qp.find_minimum([2, np.inf, -np.inf, 2]).circuit, 2), [0, 0, 1, 0])


def test_find_minimum_query_budget_exceeds_size_only_below_about_700():
    assert qp.find_minimum(np.zeros(512)).queries > 512
    assert qp.find_minimum(np.zeros(1024)).queries == 860


def test_descent_visits_rank_r_with_probability_one_over_r(rng):
    visit_counts, size, trial_count = np.zeros(8), 8, 1500
    for _ in range(trial_count):
        rank = rng.integers(size)
        while rank:
            visit_counts[rank] += 1
            rank = qp.grover_search(size, range(rank), iterations="unknown", seed=rng.integers(2**60)).item
    assert_close(visit_counts[1:] / trial_count, 1 / np.arange(2, size + 1), 0.04)


@parametrize_method
def test_phase_values(method):
    gate, one_state = kl.Circuit(1).p(2 * np.pi / 3, 0), kl.Circuit(1).x(0)
    result = qp.estimate_phase(gate, one_state, clock_qubits=3, shots=5000, method=method, seed=0)
    assert_close(result.probabilities[[3, 2]], [0.687838, 0.174940], 1e-6)
    assert (result.phase, result.queries) == (3 / 8, 7 * 5000)
    assert_matches_distribution(result.outcomes, result.probabilities)

    # The worst case is a phase midway between two bins; here the clock register also wraps around.
    result = qp.estimate_phase(np.diag([np.exp(-1j * np.pi / 32), 1]), clock_qubits=5, method=method)
    assert min(result.probabilities[[0, 31]]) > 4 / np.pi**2


@pytest.mark.parametrize(
    "unitary",
    [make_random_unitary_circuit(3), kl.Circuit(3).h(0).cx(0, 1).rz(0.4, 1), kl.Circuit(3), -np.eye(8)],
    ids=range(4),
)
def test_phase_estimation_distribution_matches_circuit(unitary):
    result = qp.estimate_phase(
        unitary, make_random_unitary_circuit(3).h(1), clock_qubits=5, shots=5000, seed=0
    )
    assert_close(result.probabilities, compute_distribution(result.circuit, 5))


def test_emulator_supports_48_clock_qubits():
    assert_close(
        qp.estimate_phase(np.diag([np.exp(1j), 1]), clock_qubits=48, seed=0).phase, 0.5 / np.pi, 1e-14
    )
    assert_close(
        qp.estimate_amplitude(
            make_bernoulli_circuit(0.3), 0, clock_qubits=48, repeats=2**31 - 1, seed=0
        ).estimate,
        0.3,
        2e-14,
    )


@parametrize_method
def test_amplitude_values(method):
    results = [
        qp.estimate_amplitude(make_bernoulli_circuit(0.3), 0, clock_qubits=3, method=method, seed=s)
        for s in range(400)
    ]
    grid, distribution = results[0].grid, results[0].probabilities
    assert_close(grid, [0, 0.146447, 0.5, 0.853553, 1], 1e-6)
    assert_close(distribution, [0.051789, 0.472555, 0.388416, 0.065045, 0.022195], 1e-6)
    assert_matches_distribution(np.searchsorted(grid, [result.estimate for result in results]), distribution)
    assert results[0].queries == 15


@pytest.mark.parametrize("clock", [1, 2, 6])
def test_amplitude_estimation_matches_circuit_and_error_bound(clock):
    for preparation in (
        make_random_unitary_circuit(3),
        make_bernoulli_circuit(0),
        make_bernoulli_circuit(1),
        make_bernoulli_circuit(0.5),
        make_bernoulli_circuit(1e-4),
    ):
        emulated, simulated = (
            qp.estimate_amplitude(preparation, 0, clock_qubits=clock, method=m) for m in METHODS
        )
        assert_close(emulated.probabilities, simulated.probabilities)
        assert emulated.resources == simulated.circuit.resources()
        a, step = compute_distribution(preparation, 1)[1], np.pi / 2**clock
        within_bound = abs(emulated.grid - a) <= 2 * step * np.sqrt(abs(a * (1 - a))) + step**2
        assert emulated.probabilities[within_bound].sum() >= 8 / np.pi**2


@parametrize_method
def test_overlap_values(method):
    results = [test([1, 0], [3, 4], shots=None, method=method) for test in OVERLAP_TESTS]
    assert_close([result.probability for result in results], [0.68, 0.8, 0.692308], 1e-6)
    assert_close([(result.squared_distance, result.inner_product) for result in results], [(20, 3)] * 3)
    assert_close(
        [test([-1, 0], [3, 4], shots=None, method=method).inner_product for test in OVERLAP_TESTS],
        [3, -3, -3],
    )


@pytest.mark.parametrize("test", OVERLAP_TESTS)
def test_overlap_distribution_matches_circuit(test, rng):
    for size in (1, 2, 3, 13):
        a, b = rng.normal(size=(2, size))
        for pair in [(a, b), (a, a), (a, 0 * b), (0 * a, 0 * b), (1e-100 * a, 1e100 * b)]:
            result = test(*pair, shots=None)
            assert_close(result.probability, compute_distribution(result.circuit, 1)[0])
    p = test(a, b, shots=None).probability
    zeros = [round(2 * test(a, b, shots=2, seed=seed).probability) for seed in range(1000)]
    assert_matches_distribution(zeros, [(1 - p) ** 2, 2 * p * (1 - p), p**2])


@parametrize_method
def test_mean_distance_values(method):
    result = qp.mean_distance(QUERY, MEMBERS, shots=None, method=method)
    assert_close(
        [result.squared_distance, *result.angles, *result.probabilities], [0.924444, 0.955317, 0.231111], 1e-6
    )

    printed = qp.mean_distance(QUERY, MEMBERS, readout="A", weights=(0.1, 3 / 8), shots=None, method=method)
    assert_close(
        [printed.squared_distance, printed.angles[1], printed.probabilities[1]],
        [0.924444, np.pi / 4, 0.27],
        1e-6,
    )
    assert_close(compute_distribution(printed.circuit, 2), [0.73, 0.145, 0.055, 0.07])

    padded = qp.mean_distance([1, 2], [[3, 4], [0, 1], [2, 2], [4, 0], [1, 3]], shots=None, method=method)
    assert_close(
        [padded.radius, *padded.angles, *padded.probabilities, padded.squared_distance],
        [5, 1.107149, 0.01, 1],
        1e-6,
    )
    assert padded.resources.qubits == 3 + 1 + 1


@pytest.mark.parametrize(("slots", "size"), [(2, 2), (4, 3), (8, 4)])
def test_printed_circuit_state_matches_equation_13(slots, size, rng):
    x, t = normalize(rng.normal(size=(slots, size))), 0.7
    c, s = np.cos(t), np.sin(t)
    # Index k holds c² [k = 0] x_0 + i c s (x_0 - x_k) / sqrt(N) + s² sum_j (-1)^(j.k) x_j / N.
    expected = 1j * c * s * (x[0] - x) / np.sqrt(slots) + s**2 * hadamard(slots) @ x / slots
    expected[0] += c**2 * x[0]
    state = qp.mean_distance(x[0], x[1:]).printed_circuit(t).compile(kl.State())()
    assert_close(state.reshape(slots, -1)[:, :size], expected, 1e-14)


@parametrize_method
def test_both_readouts_give_distance_for_any_cluster_size(method, rng):
    for count in range(1, 34):
        x = rng.normal(size=(count + 1, 1 + count % 5))
        for readout, rows in [("B", x), ("A", normalize(x))]:
            result = qp.mean_distance(rows[0], rows[1:], readout=readout, shots=None, method=method)
            assert_close(result.squared_distance, np.sum((rows[0] - rows[1:].mean(axis=0)) ** 2))


def test_readout_b_shot_noise_matches_formula():
    estimates = [qp.mean_distance(QUERY, MEMBERS, shots=400, seed=s).squared_distance for s in range(1000)]
    assert_allclose(np.std(estimates), 2 * np.sqrt(0.924444 * (1 - 0.231111) / 400), rtol=0.1)


def test_qram_tree_values():
    qram = qp.QRAM([[1, 2, 3, 4], [0, 0, -0.0, -1]])
    assert_close(np.concatenate(qram.levels(0)), [30, 5, 25, 1, 4, 9, 16])
    assert_close(np.concatenate(qram.angles(0)), [2.300524, 2.214297, 1.854590], 1e-6)
    assert_close(np.concatenate(qram.angles(1)), [np.pi, 0, -np.pi])
    count = qp.QRAM([np.arange(32)]).circuit(0).resources()
    assert (count.one_qubit_gates, count.cx_gates) == (31, 30)


def test_qram_prepares_matrix_after_insert_update_and_delete(rng):
    rows = rng.normal(size=(6, 3))
    qram = qp.QRAM(np.empty((0, 3)))
    assert [qram.insert(row) for row in rows] == list(range(6))
    qram.update(2, 1, -1e100)
    qram.update(2, 1, -7)
    qram.delete(0)
    qram.delete(4)
    assert qram.insert([1, 0, -1]) == 4
    rows[2, 1], rows[0], rows[4] = -7, 0, [1, 0, -1]

    assert len(qram) == 5
    assert_array_equal(qram.row(2), rows[2])
    assert_close(qram.norm(), np.linalg.norm(rows))
    assert_close(qram.circuit(2).compile(kl.State())()[:3], normalize(rows[2]))
    assert_close(qram.circuit().compile(kl.State())().reshape(8, 4)[:6, :3], rows / qram.norm())
    for method in METHODS:
        assert_close(qram.probabilities(method=method), rows**2 / qram.norm() ** 2)
        assert_matches_distribution(
            qram.sample(5000, method=method, seed=0) @ [3, 1], qram.probabilities().ravel()
        )
        assert_matches_distribution(
            qram.sample(5000, 2, method=method, seed=0), qram.probabilities(2, method=method)
        )
    assert qram.queries == 2 * 5000 * (qram.preparation_queries() + qram.preparation_queries(2)) == 140_000


def test_qram_update_writes_one_path_per_tree():
    qram = qp.QRAM(np.ones((1024, 64)))
    initial_write_count = qram.writes
    qram.update(700, 9, 2.0)
    assert qram.writes - initial_write_count == 7 + 11
    qram.delete(3)
    assert qram.writes - initial_write_count == 7 + 11 + 11


@pytest.mark.parametrize("size", [1, 2, 5, 24])
def test_tomography_matches_circuits_and_error_bounds(size, rng):
    x = normalize(rng.normal(size=size))
    for method, norm, order in [("emulate", "l2", 2), ("emulate", "linf", np.inf), ("circuit", "l2", 2)]:
        for seed in range(10):
            result = qp.tomography(x, error=0.2, norm=norm, method=method, seed=seed)
            assert np.linalg.norm(result.vector - x, order) <= 0.2
            assert_close(np.linalg.norm(result.vector), 1)
        qubits = result.resources.qubits
        assert_close(result.probabilities, compute_distribution(result.circuit, qubits)[:size])
        assert_close(
            result.sign_probabilities,
            compute_distribution(result.sign_circuit, qubits + 1).reshape(2, -1)[:, :size],
        )


def test_tomography_large_copy_count_and_sign_rule():
    result = qp.tomography([0.6, -0.8], error=1e-5, seed=0)
    assert_allclose(result.copies, 36 * 2 * np.log(2) * 7e10)
    assert_close(result.vector, [0.6, -0.8], 1e-5)
    # One copy selects an entry. Its sign is positive if the second round measures it with ancilla 0.
    vectors = np.array([qp.tomography([0.6, -0.8], copies=1, seed=seed).vector for seed in range(2000)])
    outcomes = 2 * abs(vectors).argmax(axis=1) + (vectors.sum(axis=1) > 0)
    assert_matches_distribution(outcomes, [0.36 * 0.36, 0.36 * 0.64, 0.64 * 0.99, 0.64 * 0.01])


def test_pickled_result_still_builds_its_circuit():
    preparation = make_bernoulli_circuit(0.2)
    results = [
        qp.grover_search(5, 3),
        qp.amplify(preparation, 1),
        qp.find_minimum([np.inf, 1, 2]),
        qp.estimate_phase(preparation, clock_qubits=2),
        qp.estimate_amplitude(preparation, 0, clock_qubits=2),
        qp.norm_state_test([1, 2], [3, 4]),
        qp.mean_distance(QUERY, MEMBERS),
        qp.tomography([0.6, 0.8]),
    ]
    preparation.h(0)
    for copy, result in zip(pickle.loads(pickle.dumps(results)), results, strict=True):
        assert repr(copy) == repr(result)
        assert copy.circuit.to_json() == result.circuit.to_json()


def test_seeded_results_are_reproducible_and_unseeded_results_differ():
    x = normalize(np.arange(1, 50))
    assert_array_equal(qp.tomography(x, seed=2**64 - 1).vector, qp.tomography(x, seed=2**64 - 1).vector)
    assert (qp.tomography(x).vector != qp.tomography(x).vector).any()


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: qp.grover_search(2**40, 1, **options),
        lambda **options: qp.grover_search(2**22, 1, iterations="unknown", **options),
        lambda **options: qp.find_minimum(np.arange(100_000), **options),
        lambda **options: qp.estimate_phase(make_bernoulli_circuit(0.3), clock_qubits=20, **options),
        lambda **options: qp.amplify(make_random_unitary_circuit(6), 1, iterations=3000, **options),
        lambda **options: qp.estimate_amplitude(make_bernoulli_circuit(0.3), 0, error=1e-9, **options),
        lambda **options: qp.swap_test(np.ones(5000), np.ones(5000), **options),
        lambda **options: qp.mean_distance(np.ones(64), np.ones((5000, 64)), **options),
        lambda **options: qp.tomography(np.full(2**18, 2**-9), **options),
    ],
)
def test_oversized_circuit_error_suggests_emulation(call):
    with pytest.raises(kl.InvalidArgumentError, match='method="emulate" would work'):
        call(method="circuit")
    call(method="emulate")


def make_symbolic_circuit():
    circuit = kl.Circuit(1)
    return circuit.rx(circuit.inputs(1)[0], 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qp.grover_search(0, []), "n_items must be from 1"),
        (lambda: qp.grover_search(2**49, 0), "number of items must be from 1"),
        (lambda: qp.grover_search(5, [5]), "marked item must be from 0 to 4; got 5"),
        (lambda: qp.grover_search(5, [True, False]), r"shape \(5,\)"),
        (lambda: qp.grover_search(5, 1, iterations="many"), "'best', 'unknown'; got 'many'"),
        (lambda: qp.grover_search(5, 1, iterations=2**40), "iterations must be at most"),
        (lambda: qp.grover_search(5, 1, method="exact"), "method must be one of"),
        (lambda: qp.grover_search(5, 1, seed=-1), "seed must be from 0"),
        (lambda: qp.grover_search(2**30, 1).probabilities, "at most 24 qubits"),
        (lambda: qp.amplify(make_symbolic_circuit(), 1), "bind it first"),
        (lambda: qp.amplify(kl.Circuit(70), 2**40), "at most 24 qubits"),
        (lambda: qp.amplify(kl.Circuit(1).reset(0), 1), "without noise or measurements; got reset"),
        (
            lambda: qp.amplify(make_bernoulli_circuit(0.1), 1, iterations="unknown", least_weight=2),
            "least_weight",
        ),
        (lambda: qp.find_minimum([]), "at least 1"),
        (lambda: qp.find_minimum([1, np.nan]), "value 1 must be a number"),
        (lambda: qp.find_minimum([[1, 2]]), "must be a vector"),
        (lambda: qp.find_minimum([1, 2]).attempt(2, 1), "index below 2"),
        (lambda: qp.find_minimum(np.zeros(5000)).rank_probabilities, "at most 2048"),
        (lambda: qp.estimate_phase([[1, 1], [0, 1]]), "must be unitary"),
        (lambda: qp.estimate_phase(np.eye(3)), "power of two"),
        (lambda: qp.estimate_phase(np.eye(4), kl.Circuit(1)), "2, as for the unitary"),
        (lambda: qp.estimate_phase(kl.Circuit(11)), "at most 10 qubits"),
        (lambda: qp.estimate_phase(np.eye(2), clock_qubits=49), "from 1 to 48"),
        (lambda: qp.estimate_phase(np.eye(2), shots=2**30), "shots must be at most"),
        (lambda: qp.estimate_amplitude(make_bernoulli_circuit(0.1), 1), "acts on qubit 1"),
        (lambda: qp.estimate_amplitude(make_bernoulli_circuit(0.1), 0, error=0), "error must be a positive"),
        (
            lambda: qp.estimate_amplitude(make_bernoulli_circuit(0.1), 0, error=1e-20),
            "error must be at least",
        ),
        (lambda: qp.estimate_amplitude(make_bernoulli_circuit(0.1), 0, clock_qubits=3, repeats=2), "odd"),
        (lambda: qp.estimate_amplitude(make_bernoulli_circuit(0.1), 0, repeats=3), "unless clock_qubits"),
        (lambda: qp.swap_test([1], [1, 2]), r"b must have shape \(1,\)"),
        (lambda: qp.swap_test([], []), "empty"),
        (lambda: qp.swap_test([1j], [1]), "real numbers"),
        (lambda: qp.swap_test([1, np.inf], [1, 2]), "entry 1 of a is inf"),
        (lambda: qp.swap_test([1e200], [1]), "norm of a"),
        (lambda: qp.swap_test([1], [1], shots=0), "shots must be from 1"),
        (lambda: qp.mean_distance([1], np.empty((0, 1))), "number of members"),
        (lambda: qp.mean_distance([1], [[np.nan]]), "entry 0 of member 0"),
        (lambda: qp.mean_distance([1], [[2]], radius=1), "at least the maximum norm, 2"),
        (lambda: qp.mean_distance([1], [[2]], readout="A"), "member 0 must be a unit vector"),
        (lambda: qp.mean_distance([1], [[1]], readout="A", weights=(0.1, 0.9)), "at most 0.5"),
        (lambda: qp.mean_distance([1], [[1]], readout="A", weights=(0.1, 0.1)), "different"),
        (lambda: qp.tomography([1, 1]), "unit vector"),
        (lambda: qp.tomography([1], norm="l1"), "norm must be one of"),
        (lambda: qp.QRAM([[]]), "length of a row"),
        (lambda: qp.QRAM([[1, np.nan]]), "row 0, column 1"),
        (lambda: qp.QRAM([[1]]).insert([1, 2]), r"shape \(1,\)"),
        (lambda: qp.QRAM([[1]]).update(0, 1, 1), "column must be below 1"),
        (lambda: qp.QRAM([[1]]).delete(1), "inserted and not deleted"),
        (lambda: qp.QRAM([[0]]).sample(1), "only zeros"),
    ],
)
def test_invalid_input_is_rejected(call, message):
    with pytest.raises(kl.KetlearnError, match=message):
        call()


def test_example_factors_15_and_21(capsys):
    runpy.run_path(str(ROOT / "examples" / "shor.py"), run_name="__main__")
    assert {"15 = 3 x 5", "21 = 3 x 7"} <= set(capsys.readouterr().out.splitlines())


def test_qram_pickle_preserves_free_rows_and_counters():
    qram = qp.QRAM(np.arange(1, 16).reshape(5, 3))
    for row in (3, 1):
        qram.delete(row)
    qram.sample(4, seed=0)
    copy = pickle.loads(pickle.dumps(qram))
    assert (len(copy), copy.queries, copy.writes) == (3, qram.queries, qram.writes)
    assert copy.levels() == qram.levels()
    assert [copy.insert([1, 0, 0]) for _ in range(3)] == [1, 3, 5]
