"""Checks common to all associative memories, and tests of the classical ones."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import expm, hadamard
from sklearn.exceptions import NotFittedError

import ketlearn as kl
from ketlearn import memory
from ketlearn.memory import FuzzyMemory, Hopfield, KakMemory, PerusMemory, TransverseHopfield
from tests.support.model_editing import update_checksum

MEMORY_CLASSES = [
    memory_class for name in memory.__all__ if hasattr(memory_class := getattr(memory, name), "fit")
]
SPINS = hadamard(8)[[1, 2]]
BITS = (1 + SPINS) // 2


def make_single_flip_probes(spins):
    """Return every single-bit flip of each pattern, and the index of its source pattern."""
    count, unit_count = spins.shape
    return (spins[:, None] * (1 - 2 * np.eye(unit_count))).reshape(-1, unit_count), np.arange(count).repeat(
        unit_count
    )


@pytest.mark.parametrize(
    "memory_class",
    [memory_class for memory_class in MEMORY_CLASSES if memory_class not in (KakMemory, PerusMemory)],
)
@pytest.mark.parametrize("bits", [False, True])
def test_defaults_correct_one_bit_flip(memory_class, bits):
    probes, sources = make_single_flip_probes(SPINS)
    if memory_class is memory.CompletionMemory:
        probes[(probes != SPINS[sources]) | (np.arange(8) == 0)] = np.nan
    patterns, probes = (BITS, (1 + probes) / 2) if bits else (SPINS, probes)
    result = memory_class(random_state=0).fit(patterns).recall(np.tile(probes, (3, 1)))
    assert (result.patterns == np.tile(patterns[sources], (3, 1))).all(1).mean() >= 0.9


@pytest.mark.parametrize("memory_class", [Hopfield, memory.AdiabaticMemory])
@pytest.mark.parametrize(
    "patterns", [["00001111", "00110011", "01010101"], ["0011100111", "1001000000", "0001011001"]]
)
def test_defaults_correct_one_bit_flip_with_three_patterns(memory_class, patterns):
    probes, sources = make_single_flip_probes(
        spins := 1 - 2 * np.array([list(map(int, pattern)) for pattern in patterns])
    )
    assert (memory_class(random_state=0).fit(spins).recall(probes).indices == sources).mean() >= 0.9


@pytest.mark.parametrize("memory_class", MEMORY_CLASSES)
def test_recall_is_invariant_to_serialization_threads_and_batch_order(memory_class, tmp_path):
    probes = np.unique(np.random.default_rng(0).choice([0, 1, np.nan], (8, 8), p=[0.4, 0.4, 0.2]), axis=0)
    model = memory_class(random_state=3).fit(BITS)
    model.save(tmp_path / "model")
    loaded_model, result = kl.load(tmp_path / "model"), model.recall(probes)
    assert (type(loaded_model), loaded_model.get_params(), loaded_model.resources_) == (
        memory_class,
        model.get_params(),
        model.resources_,
    )
    for other in loaded_model.set_params(n_jobs=1), pickle.loads(pickle.dumps(model)):
        assert_array_equal(other.recall(probes[::-1]).states[::-1], result.states)
    assert np.isnan(result.patterns[~result.recalled]).all()
    assert_array_equal(result.patterns[result.recalled], result.states[result.recalled])


@pytest.mark.parametrize(
    ("original_text", "replacement_text"), [(b'units\\":8', b'units\\":3'), (b'shots\\":15', b'shots\\": 0')]
)
def test_inconsistent_model_file_is_rejected(original_text, replacement_text, tmp_path):
    memory.WalkMemory().fit(BITS).save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes().replace(original_text, replacement_text))
    update_checksum(path)
    with pytest.raises(kl.ModelFileError, match="must be"):
        kl.load(path)


@pytest.mark.parametrize("memory_class", MEMORY_CLASSES)
def test_bad_patterns_and_probes_are_rejected(memory_class):
    with pytest.raises(NotFittedError):
        memory_class().recall(BITS)
    for patterns, message in [
        ([[0, 1], [0, 1, 1]], "pattern 0 has 2 bits, and pattern 1 has 3"),
        ([[0, 1], [-1, 1]], "bit 0 of pattern 1 must be 0 or 1.*got -1"),
        (np.array([[1, 257]]), "got 257"),
        ([[0, np.nan]], "got NaN"),
        (np.empty((0, 3)), "at least 1"),
        ([], "number of bits"),
    ]:
        with pytest.raises(kl.InvalidArgumentError, match=message):
            memory_class().fit(patterns)
    with pytest.raises(kl.InvalidArgumentError, match="of probe 0 must be -1 or 1"):
        memory_class().fit(SPINS).recall(BITS)
    with pytest.raises(kl.ShapeError, match=r"\(8,\); got \(3,\)"):
        memory_class().fit(BITS).recall([0, 1, 0])
    assert memory_class().fit(np.ones((1, 1))).recall(np.empty((0, 1))).patterns.shape == (0, 1)


@pytest.mark.parametrize(
    ("model", "unit_count"),
    [
        (Hopfield(), 20_000),
        (memory.AdiabaticMemory(), 21),
        (memory.WalkMemory(), 64),
        (memory.OpenHopfield(), 21),
        (memory.OpenHopfield(solver="density"), 11),
        (memory.CompletionMemory(), 1001),
        (memory.HammingMemory(method="circuit"), 30),
    ],
)
def test_size_above_limit_is_rejected(model, unit_count):
    with pytest.raises(kl.InvalidArgumentError, match=r"must be (from 1 to|at most) \d+"):
        model.fit(np.ones((1, unit_count)))


def iterate_steepest_units(x, couplings, thresholds):
    """Yield the units of one steepest sweep, while the caller flips them in ``x``."""
    start = x.copy()
    while (agreement := x * (couplings @ x - thresholds) * (x == start)).min() < 0:
        yield agreement.argmin()


@pytest.mark.parametrize("update", ["steepest", "ordered", "synchronous"])
@pytest.mark.parametrize(("count", "unit_count", "bias"), [(4, 70, 0.5), (30, 130, 0.5), (300, 200, 0.97)])
def test_hopfield_matches_reference_update_rule(update, count, unit_count, bias):
    """The last case has patterns so correlated that the local fields need 32 bits."""
    rng = np.random.default_rng(unit_count)
    patterns = rng.choice([1, -1], (count, unit_count), p=[bias, 1 - bias])
    couplings, thresholds = (
        patterns.T @ patterns - count * np.eye(unit_count),
        rng.integers(-9, 9, unit_count),
    )
    model = Hopfield(update=update, thresholds=thresholds / unit_count).fit(patterns)
    assert_allclose(model.weights_, couplings / unit_count)
    for flip_fraction in 0.02, 0.1, 0.3, 0.5:
        x = patterns[0] * rng.choice([1, -1], unit_count, p=[1 - flip_fraction, flip_fraction])
        path = model.path(x)
        for state in path.states:
            assert_array_equal(state, x)
            steepest = iterate_steepest_units(x, couplings, thresholds)
            for part in {"steepest": steepest, "ordered": range(unit_count), "synchronous": [slice(None)]}[
                update
            ]:
                x[part] = np.sign(2 * (couplings[part] @ x - thresholds[part]) + x[part])
        assert_array_equal(x, path.states[-1 if (x == path.states[-1]).all() else -2])
        assert_allclose(
            path.energies[0], path.states[0] @ (thresholds - couplings @ path.states[0] / 2) / unit_count
        )


def test_single_pattern_energy_and_basin_of_attraction():
    model, strings = Hopfield().fit(np.ones(9)), np.array(list(itertools.product([0, 1], repeat=9)))
    assert model.energy(np.ones(9)) == pytest.approx(-4)
    assert model.recall(strings[strings.sum(1) > 5]).recalled.all()
    inverted = model.recall(np.zeros(9))
    assert not inverted.recalled[0]
    assert not inverted.states.any()


def test_threshold_biases_against_one_for_bits_and_spins():
    assert (Hopfield(thresholds=5).fit(BITS).recall(BITS).states == 0).all()
    assert (Hopfield(thresholds=5).fit(SPINS).recall(SPINS).states == -1).all()


def test_synchronous_cycle_gives_nan_state():
    assert np.isnan(Hopfield(update="synchronous").fit([[1, -1]]).recall([1, 1]).states).all()


@pytest.mark.parametrize("options", [{}, {"update": "random"}, {"gain": 4.0}])
def test_energy_is_non_increasing(options):
    rng = np.random.default_rng(0)
    model = Hopfield(**options, thresholds=0.05, random_state=0).fit(rng.integers(2, size=(8, 60)))
    path = model.path(probe := rng.integers(2, size=60))
    assert len(path.energies) > 2
    assert np.diff(path.energies).max() < 1e-12
    assert_array_equal(path.states[-1].round(), model.recall(probe).states[0])


def test_capacity_is_about_0_138():
    overlaps = []
    for count in 100, 130, 138, 160, 200:
        patterns = np.random.default_rng(count).choice([-1, 1], (count, 1000))
        overlaps.append((Hopfield().fit(patterns).recall(patterns[:40]).states * patterns[:40]).mean())
    assert min(overlaps[:3]) > 0.95
    assert overlaps[3] < 0.85
    assert overlaps[4] < 0.5


# With a zero diagonal, the local field of one pattern is this fraction of its overlap.
PATTERN, FIELD_FRACTION = np.resize([1, -1], 10), 0.9


def test_graded_overlap():
    assert Hopfield(gain=2 / FIELD_FRACTION).fit(PATTERN).path(PATTERN).states[-1, 0] == pytest.approx(
        0.957504, abs=1e-6
    )


@pytest.mark.parametrize(("beta", "overlap"), [(80, 0.8), (2, 0.746200), (1.1, 0)])
def test_transverse_mean_field(beta, overlap):
    """Retrieval ends where tanh(0.6 beta) = 0.6, at beta = 1.155."""
    model = TransverseHopfield(field=0.6 * FIELD_FRACTION, beta=beta / FIELD_FRACTION).fit(PATTERN)
    assert model.overlaps(PATTERN) == pytest.approx(overlap, abs=1e-6)
    assert model.recall(PATTERN).recalled[0] == (overlap > 0)


def test_transverse_thermal_state():
    model = TransverseHopfield(field=0.6, beta=2).fit([[1, -1, 1, 1]])
    spins = np.array(list(itertools.product([1, -1], repeat=4)))
    energies = -np.einsum("si,ij,sj->s", spins, model.weights_, spins) / 2
    distribution = np.diag(expm(-2 * (np.diag(energies) - 0.6 * (spins @ spins.T == 2))))
    assert model.squared_overlaps() == pytest.approx(
        distribution @ (spins @ model.patterns_[0] / 4) ** 2 / distribution.sum()
    )


@pytest.mark.parametrize("memory_class", [KakMemory, PerusMemory])
def test_recall_probability_equals_squared_overlap(memory_class):
    model, probe = (
        memory_class(random_state=0).fit(hadamard(16)[1:4]),
        hadamard(16)[2] * np.repeat([-1, 1], [3, 13]),
    )
    assert model.acceptance(probe) * model.probabilities(probe)[0, 1] == pytest.approx((1 - 6 / 16) ** 2)
    assert (model.recall(np.tile(probe, (3000, 1))).indices == 1).mean() == pytest.approx(0.39, abs=0.03)


def test_degenerate_eigenvalues_preserve_probe_and_overlapping_patterns_are_normalized():
    basis, probe = hadamard(4), [1, 1, 1, -1]
    assert_array_equal(KakMemory(eigenvalues=[1] * 4).fit(basis).recall(probe).states[0], probe)
    correlated = [[1, 1, 1, 1, -1], [1, 1, 1, -1, -1], [1, 1, 1, -1, -1]]
    assert PerusMemory().fit(correlated).acceptance(correlated) == pytest.approx(1)


def test_fuzzy_weights_average_to_hebbian_weights():
    model = FuzzyMemory(n_levels=4).fit(np.random.default_rng(0).integers(2, size=(7, 12)))
    lower, upper, membership = model.memberships()
    assert_allclose(membership * lower + (1 - membership) * upper, model.weights_, atol=1e-14)
    assert len(np.unique([lower, upper])) == 4
    assert 0 <= membership.min() <= membership.max() <= 1


def test_compare_reports_metrics_and_skips_oversized_models():
    patterns = np.random.default_rng(0).integers(2, size=(20, 40))
    result = memory.compare(patterns, trials=10, corruptions=[0, 2], seed=0)
    hopfield, hamming = result.results["Hopfield"], result.results["HammingMemory"]
    assert 1 <= hopfield["capacity"] < 10
    assert hopfield["spurious"] > 0.5
    assert (hamming["capacity"], hamming["spurious"], hamming["flipped"]) == (20, 0, [1, 1])
    assert result.results["CompletionMemory"]["flipped"] == [1, 0]
    assert "OpenHopfield was skipped" in str(result)
    assert len(result.results) == 7
    with pytest.raises(kl.InvalidArgumentError, match="bit 1 of pattern 0"):
        memory.compare([[0, 2]])
