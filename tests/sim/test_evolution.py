"""Time evolution matches SciPy and QuTiP within the reported error bound."""

import _thread
import pickle
import threading
from functools import reduce

import numpy as np
import pytest
import qutip
from scipy import integrate, linalg, sparse, stats
from scipy.sparse.linalg import expm_multiply

import ketlearn as kl
from benchmarks import hopfield
from ketlearn import evolution as ev

PAULIS = {"I": np.eye(2), "X": [[0, 1], [1, 0]], "Y": [[0, -1j], [1j, 0]], "Z": np.diag([1, -1])}
QUTIP_OPTIONS = {"atol": 1e-13, "rtol": 1e-12, "method": "vern9", "nsteps": 10**6}
UP = np.array([1.0, 0.0])


def make_random_pauli_sum(n, term_count, letters="IXYZ"):
    rng = np.random.default_rng([n, term_count])
    words = rng.choice(list(letters), (term_count, n)).tolist()
    return kl.PauliSum([(rng.normal(), dict(enumerate(word))) for word in words])


def to_sparse_matrix(paulis, n):
    def build_pauli_string(letters):
        return reduce(sparse.kron, [sparse.csr_array(PAULIS[letters.get(q, "I")]) for q in range(n)])

    return sum(c * build_pauli_string(letters) for c, letters in paulis.terms).tocsr()


def draw_complex_normal(*shape):
    return np.random.default_rng(shape).normal(size=(*shape, 2)) @ [1, 1j]


def draw_unit_vectors(*shape):
    vectors = draw_complex_normal(*shape)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize("n", [1, 3, 6, 11])
@pytest.mark.parametrize("tolerance", [1e-3, 1e-11])
def test_constant_hamiltonian_matches_scipy(n, tolerance):
    h, psi, times = (
        make_random_pauli_sum(n, 9) + make_random_pauli_sum(n, 5, "IZ"),
        draw_unit_vectors(3, 2**n),
        [0, 0.3, 0.3, 4],
    )
    exact = np.stack([expm_multiply(-1j * t * to_sparse_matrix(h, n), psi.T).T for t in times], axis=1)
    for hamiltonian in (h, to_sparse_matrix(h, n)):
        result = ev.schrodinger(hamiltonian, psi, times, tolerance=tolerance)
        assert np.linalg.norm(result.states - exact, axis=-1).max() <= result.error <= tolerance
    observable, final_state = make_random_pauli_sum(n, 4), exact[0, -1]
    result = ev.schrodinger(h, psi[0], 4, observable)
    assert result.states is None
    np.testing.assert_allclose(
        result.values, [np.vdot(final_state, to_sparse_matrix(observable, n) @ final_state)], atol=1e-7
    )


def test_schedules_and_functions():
    n, knots = 3, ([0.5, 1, 2.5], [0, 2, -1])
    a, b, c = (make_random_pauli_sum(n, term_count) for term_count in (3, 4, 5))
    ma, mb, mc = (to_sparse_matrix(operator, n) for operator in (a, b, c))

    def compute_derivative(t, y):
        return -1j * (ma @ y + np.sin(3 * t) * (mb @ y) + np.interp(t, *knots) * (mc @ y))

    exact = integrate.solve_ivp(
        compute_derivative, (0, 3), draw_unit_vectors(8), "DOP853", rtol=1e-13, atol=1e-13
    ).y[:, -1]
    result = ev.schrodinger(
        [a, (lambda t: np.sin(3 * t), b), (ev.Schedule(*knots), c)], draw_unit_vectors(8), 3
    )
    assert np.linalg.norm(result.states - exact) <= result.error <= 1e-8


@pytest.mark.parametrize(
    "pulse", [lambda t: 0.25 * (31.4 < t < 33.4), ev.Schedule([70, 70.001, 70.002], [0, 500, 0])]
)
def test_adaptive_stepper_detects_short_pulse(pulse):
    result = ev.schrodinger([(pulse, kl.X(0))], UP, 100, kl.Z(0))
    assert result.values == pytest.approx([np.cos(1)], abs=1e-7)


def test_adiabatic_recall():
    ramp_up, ramp_down = ev.Schedule([0, 50], [0, 1]), ev.Schedule([0, 50], [1, 0])
    h = [(ramp_down, -kl.X(0) - kl.X(1)), (ramp_up, 0.5 * kl.Z(0) @ kl.Z(1) - 0.5 * kl.Z(0))]
    assert abs(ev.schrodinger(h, np.full(4, 0.5), 50).states[0b01]) ** 2 == pytest.approx(0.9995, abs=1e-4)


def make_jump_operators(n):
    """Return jump operators of every supported type, and their matrices."""
    local, dense, z = (
        draw_complex_normal(4, 4) / 4,
        draw_complex_normal(2**n, 2**n) / 2**n,
        make_random_pauli_sum(n, 2),
    )
    random_sparse = sparse.random_array((2**n, 2**n), density=3 / 4**n, rng=0) * 1j
    # The first qubit of the local matrix is the circuit's last.
    embedded = np.einsum("abcd,ij->biadjc", local.reshape(2, 2, 2, 2), np.eye(2 ** (n - 2))).reshape(2**n, -1)
    lower = (to_sparse_matrix(kl.X(1), n) - 1j * to_sparse_matrix(kl.Y(1), n)) / 2
    mixed = 0.7 * ev.sigma_minus(1) - 0.2j * ev.Operator(z) + 0.1
    jumps = [pickle.loads(pickle.dumps(mixed)), ev.Operator(local, [n - 1, 0]), dense, random_sparse]
    return jumps, [
        0.7 * lower - 0.2j * to_sparse_matrix(z, n) + 0.1 * np.eye(2**n),
        embedded,
        dense,
        random_sparse,
    ]


@pytest.mark.parametrize(("n", "driven"), [(2, False), (2, True), (4, False), (4, True)])
def test_lindblad_against_qutip(n, driven):
    (jumps, matrices), h, drive = (
        make_jump_operators(n),
        make_random_pauli_sum(n, 6),
        make_random_pauli_sum(n, 3),
    )
    rho, times = draw_unit_vectors(3, 2**n).T @ draw_unit_vectors(3, 2**n).conj() / 3, [0, 0.4, 2]
    qutip_hamiltonian = [qutip.Qobj(to_sparse_matrix(h, n))] + [
        [qutip.Qobj(to_sparse_matrix(drive, n)), lambda t: np.cos(t)]
    ] * driven
    exact = qutip.mesolve(
        qutip_hamiltonian, qutip.Qobj(rho), times, [qutip.Qobj(m) for m in matrices], options=QUTIP_OPTIONS
    )
    exact, hamiltonian = np.array([state.full() for state in exact.states]), [h] + [(np.cos, drive)] * driven
    for tolerance in (1e-2, 1e-8):
        result = ev.lindblad(hamiltonian, jumps, rho, times, tolerance=tolerance)
        assert np.linalg.norm(result.states - exact, "nuc", axis=(1, 2)).max() <= result.error <= tolerance
    expected = np.einsum("ij,tji->t", to_sparse_matrix(drive, n).toarray(), exact)
    np.testing.assert_allclose(
        ev.lindblad(hamiltonian, jumps, rho, times, [drive]).values[:, 0], expected, atol=1e-7
    )


def test_state_dependent_rates_match_reference():
    arguments = *hopfield.build_network(7)[:2], hopfield.make_initial_state(7), hopfield.DURATION
    serial, parallel = (ev.lindblad(*arguments, threads=count) for count in (1, 2))
    assert np.linalg.norm(serial.states - hopfield.compute_reference_state(7), "nuc") <= serial.error <= 1e-8
    np.testing.assert_array_equal(serial.states, parallel.states)


def test_closed_system_stays_pure():
    h, psi = make_random_pauli_sum(7, 8), draw_unit_vectors(2**7)
    final_state = ev.schrodinger(h, psi, 1).states
    np.testing.assert_allclose(
        ev.lindblad(h, [], psi, 1).states, np.outer(final_state, final_state.conj()), atol=1e-8
    )


def test_strong_damping_reaches_steady_state():
    result = ev.lindblad(
        kl.Z(0), [30 * ev.sigma_plus(0), 10 * ev.sigma_minus(0)], draw_unit_vectors(2), [0, 20]
    )
    np.testing.assert_allclose(result.states[1], np.diag([0.9, 0.1]), atol=1e-8)


@pytest.mark.parametrize("drive", [1.0, ev.Schedule([0, 2], [0, 1])], ids=["constant", "scheduled"])
def test_trajectories_average_to_lindblad_equation(drive):
    arguments = (
        [(drive, make_random_pauli_sum(2, 4))],
        make_jump_operators(2)[0],
        draw_unit_vectors(4),
        [0.5, 2],
        [kl.Z(0), kl.Y(1)],
    )
    result = ev.trajectories(*arguments, count=2000, seed=1, tolerance=1e-5)
    assert np.all(abs(result.mean - ev.lindblad(*arguments).values) < 4 * result.standard_error)
    assert result.standard_error.max() < 0.02
    subset_result = ev.trajectories(*arguments, count=50, seed=1, tolerance=1e-5, threads=1)
    np.testing.assert_array_equal(subset_result.samples.values, result.samples.values[:50])
    assert subset_result.jumps == result.jumps[:50] != ev.trajectories(*arguments, count=50, seed=2).jumps


def test_waiting_times_are_exponential():
    result = ev.trajectories(None, [2 * ev.sigma_minus(0), ev.sigma_minus(0)], UP, 10, count=2000, seed=0)
    times, operators = np.transpose([trajectory_jumps for (trajectory_jumps,) in result.jumps])
    assert stats.kstest(times, "expon", (0, 1 / 5)).pvalue > 0.01
    assert stats.binomtest(int(operators.sum()), 2000, 1 / 5).pvalue > 0.01
    np.testing.assert_allclose(abs(result.samples.states), [[0, 1]] * 2000, atol=1e-8)


@pytest.mark.parametrize("order", [1, 2])
def test_trotter_error_is_within_bound(order):
    def compute_error_and_bound(h, step_count):
        circuit, bound = ev.trotter(h, -0.7, step_count, order=order, n_qubits=3)
        unitary = circuit.compile(kl.State())(kl.States(np.eye(8))).T
        return np.linalg.norm(unitary - linalg.expm(0.7j * to_sparse_matrix(h, 3).toarray()), 2), bound

    for h in (make_random_pauli_sum(3, 7) + 0.4, kl.X(0) + 0.1 * kl.Z(0), 0.1 * kl.X(0) + kl.Z(0)):
        (coarse_error, _), (fine_error, bound) = (
            compute_error_and_bound(h, 10),
            compute_error_and_bound(h, 20),
        )
        assert bound / 30 < fine_error <= bound
        assert coarse_error / fine_error == pytest.approx(2**order, rel=0.05)
    assert compute_error_and_bound(make_random_pauli_sum(3, 5, "IZ"), 1) == pytest.approx((0, 0), abs=1e-12)


def test_ground_and_thermal_states():
    h = make_random_pauli_sum(4, 12)
    dense = to_sparse_matrix(h, 4).toarray()
    energy, state = ev.ground_state(h)
    assert energy == pytest.approx(linalg.eigvalsh(dense)[0])
    np.testing.assert_allclose(dense @ state / np.linalg.norm(state), energy * state, atol=1e-12)
    gibbs = linalg.expm(-0.8 * dense)
    np.testing.assert_allclose(ev.thermal_state(h, 0.8), gibbs / gibbs.trace(), atol=1e-12)
    zero_temperature_state = ev.thermal_state(kl.X(0) @ kl.X(1), np.inf)
    np.testing.assert_allclose(
        zero_temperature_state, to_sparse_matrix(1 - kl.X(0) @ kl.X(1), 2).toarray() / 4, atol=1e-12
    )


@pytest.mark.parametrize(
    "h",
    [
        make_random_pauli_sum(7, 25),
        1e150 * make_random_pauli_sum(6, 9),
        make_random_pauli_sum(8, 12, "IZ"),
        0 * kl.X(6),
        # Two levels 1e-9 apart, and then a cluster of nearly degenerate levels.
        sum(-1 * kl.Z(q) @ kl.Z(q + 1) - 0.07 * kl.X(q) for q in range(7)) - 0.07 * kl.X(7),
        kl.Z(0) + 1e-7 * make_random_pauli_sum(7, 30),
    ],
)
def test_larger_ground_state_is_lowest_eigenvector(h):
    dense = to_sparse_matrix(h, 8).toarray()
    (energy, state), size = ev.ground_state(h, 8), np.abs(dense).sum(1).max() + 1e-300
    assert abs(energy - linalg.eigvalsh(dense)[0]) <= 1e-12 * size
    assert np.linalg.norm(state) == pytest.approx(1)
    assert np.abs(dense @ state - energy * state).max() <= 1e-12 * size


@pytest.mark.parametrize("qubit_count", [3, 6, 11])
def test_ising_ground_state_is_basis_state(qubit_count):
    energy, state = ev.ground_state(sum(kl.Z(q) @ kl.Z(q + 1) for q in range(qubit_count - 1)))
    assert (energy, *np.flatnonzero(state)) == (1 - qubit_count, int(("01" * qubit_count)[:qubit_count], 2))


def test_interrupt_stops_evolution():
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ev.lindblad(make_random_pauli_sum(6, 9), [ev.sigma_minus(0)], draw_unit_vectors(64), 1e6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ev.schrodinger(kl.X(1), UP, 1), kl.QubitError, "the Hamiltonian acts on qubit 1"),
        (lambda: ev.ground_state([kl.Z(0), kl.X(0)]), TypeError, "got a list of operators"),
        (lambda: ev.schrodinger([(lambda _: None, kl.X(0))], UP, 1), TypeError, "got None at time"),
        (lambda: ev.schrodinger(ev.sigma_plus(0), UP, 1), ValueError, "must be Hermitian"),
        (lambda: ev.schrodinger(np.eye(4), UP, 1), kl.ShapeError, r"\(2, 2\); got \(4, 4\)"),
        (lambda: ev.schrodinger([[0, 1], [1, 0]], UP, 1), TypeError, "NumPy or SciPy"),
        (lambda: ev.schrodinger(kl.X(0), [1, 1], 1), ValueError, "unit vector"),
        (lambda: ev.schrodinger(kl.X(0), [1, 0, 0], 1), ValueError, "power of two"),
        (lambda: ev.schrodinger(kl.X(0), UP, [2, 1]), ValueError, "1 after 2"),
        (lambda: ev.schrodinger(kl.X(0), UP, np.nan), kl.NotFiniteError, "time 0"),
        (lambda: ev.schrodinger(kl.X(0), UP, 1e15), ValueError, "at most 1e9"),
        (lambda: ev.schrodinger(kl.X(0), UP, 1, tolerance=0), ValueError, "from 1e-13"),
        (lambda: ev.schrodinger([(lambda t: 1 / 0, kl.X(0))], UP, 1), ZeroDivisionError, "zero"),
        (lambda: ev.schrodinger([(lambda t: np.nan, kl.X(0))], UP, 1), kl.NotFiniteError, "term 0 at time"),
        (lambda: ev.schrodinger([(lambda t: np.exp(1j * t), kl.X(0))], UP, 1), ValueError, "real numbers"),
        (
            lambda: ev.schrodinger([(ev.Schedule([0], [1e200]), kl.X(0))], UP, 1),
            ValueError,
            "did not converge",
        ),
        (
            lambda: ev.schrodinger([(ev.Schedule([1, 1], [0, 1]), kl.X(0))], UP, 1),
            ValueError,
            "strictly increasing",
        ),
        (lambda: ev.lindblad(None, [], np.eye(2), 1), ValueError, "trace"),
        (lambda: ev.lindblad(None, [kl.X(0), kl.X(4)], UP, 1), kl.QubitError, "jump operator 1"),
        (lambda: ev.lindblad(None, [], np.eye(1, 2**20)[0], 1), kl.TooLargeError, "qubits would fit"),
        (lambda: ev.trajectories(None, [], UP, 1, seed=-1), ValueError, "seed"),
        (lambda: ev.ground_state(kl.Z(39)), ValueError, "from 1 to 11; got 40"),
        (lambda: ev.thermal_state(kl.Z(0), -1), ValueError, "beta"),
        (lambda: ev.trotter(kl.Z(0), 1, 10**9), ValueError, "steps"),
    ],
)
def test_invalid_input_is_rejected(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    ("start", "width"), [(33.3, 0.2), (33.3, 0.01), (0, 0.01), (99.99, 0.01), (71.2345, 0.01)]
)
@pytest.mark.parametrize("drive", [0, 0.3])
def test_short_pulse_is_resolved(start, width, drive):
    def get_coefficient(time):
        return drive * np.sin(time) + np.pi / 2 / width * (start <= time < start + width)

    hamiltonian, expected = [(get_coefficient, kl.X(0))], np.cos(np.pi + 2 * drive * (1 - np.cos(100)))
    for actual in [
        ev.schrodinger(hamiltonian, UP, 100.0, [kl.Z(0)]).values,
        ev.lindblad(hamiltonian, [], UP, 100.0, [kl.Z(0)]).values,
        # This jump commutes with the Hamiltonian and changes no state.
        ev.trajectories(hamiltonian, [0.1 * kl.I()], UP, 100.0, [kl.Z(0)], count=2, seed=0).mean,
    ]:
        assert actual == pytest.approx([expected], abs=1e-7)
