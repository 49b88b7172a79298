"""Time evolution. Each solver runs at its loosest tolerance that gives a relative error of 1e-6."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add, matmul
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh, expm_multiply

import ketlearn as kl
from benchmarks import hopfield
from benchmarks.circuits import draw_states, make_rng
from benchmarks.libraries import import_lazily, qutip
from benchmarks.peers import THREADS
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from ketlearn import evolution as ev

ERROR = 1e-6
PAULIS = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}

# The coefficient of each Pauli string, and its Pauli letter on each qubit.
Terms = list[tuple[float, dict[int, str]]]


def make_chain_terms(qubit_count: int, *words: str) -> Terms:
    """Return ``words`` at every offset of a chain, with random coefficients."""
    positions = [(word, first) for word in words for first in range(qubit_count - len(word) + 1)]
    factors = make_rng().uniform(0.3, 1, len(positions)).tolist()
    return [
        (factor, dict(enumerate(word, first)))
        for factor, (word, first) in zip(factors, positions, strict=True)
    ]


def draw_terms(qubit_count: int, count: int) -> Terms:
    """Return random Pauli strings of weight three."""
    generator = make_rng()
    return [
        (
            generator.normal(),
            {
                int(qubit): str(generator.choice(list("XYZ")))
                for qubit in generator.permutation(qubit_count)[:3]
            },
        )
        for _ in range(count)
    ]


def to_pauli_sum(terms: Terms) -> Any:
    """Convert ``terms`` to a ketlearn `PauliSum`."""
    return reduce(
        add, (c * reduce(matmul, (getattr(kl, p)(q) for q, p in word.items())) for c, word in terms)
    )


def to_sparse_matrix(terms: Terms, qubit_count: int) -> Any:
    """Convert ``terms`` to a sparse matrix, which is excluded from the peers' timings."""
    kron = partial(sparse.kron, format="csr")
    parts = (c * reduce(kron, (PAULIS[word.get(q, "I")] for q in range(qubit_count))) for c, word in terms)
    return reduce(add, parts).tocsr()


def to_qutip(operator: Any) -> Any:
    """Convert a matrix to a QuTiP CSR operator."""
    return qutip.Qobj(operator).to("csr")


def calibrate_tolerance(solve: Callable[[float], Any], exact: Step) -> Implementation:
    """Return ``solve`` at the loosest tolerance, in steps of √10, that is within `ERROR` of ``exact``."""

    def prepare_step() -> Step:
        expected = np.ravel(exact())
        errors = (
            (candidate_tolerance, np.linalg.norm(np.ravel(solve(candidate_tolerance)) - expected))
            for candidate_tolerance in np.logspace(-4, -13, 19)
        )
        return partial(
            solve,
            next(
                candidate_tolerance
                for candidate_tolerance, error in errors
                if error <= ERROR * np.linalg.norm(expected)
            ),
        )

    return Implementation(prepare_step)


def _compare_with_qutip(
    solve: Callable[..., Any], make_solver: Callable[[], Callable[..., Any]]
) -> dict[str, Implementation]:
    """Return ketlearn and QuTiP at equal error. Verner's seventh-order method is QuTiP's fastest here."""

    def solve_accurately() -> Any:
        return solve(tolerance=ERROR / 1000).states

    def prepare_qutip() -> Any:
        run, options = make_solver(), {"method": "vern7", "nsteps": 10**6}
        return calibrate_tolerance(
            lambda solver_tolerance: run(
                options | {"rtol": solver_tolerance, "atol": solver_tolerance / 100}
            ).final_state.full(),
            solve_accurately,
        ).prepare()

    return {
        KETLEARN: calibrate_tolerance(
            lambda solver_tolerance: solve(tolerance=solver_tolerance).states, solve_accurately
        ),
        "QuTiP": Implementation(prepare_qutip),
    }


@register_job("evolution.schrodinger", "time {}, 11 spins", 1, make_peer_rule(2 * ERROR))
def benchmark_schrodinger(time: int) -> Implementations:
    """Evolve a state under a random Heisenberg chain."""
    terms, start = make_chain_terms(11, "XX", "YY", "ZZ", "X"), draw_states(1, 11)[0]

    def make_solver() -> Any:
        arguments = to_qutip(to_sparse_matrix(terms, 11)), qutip.Qobj(start), [0, time]
        return lambda options: qutip.sesolve(*arguments, options=options)

    series = Implementation(lambda: partial(expm_multiply, -1j * time * to_sparse_matrix(terms, 11), start))
    return _compare_with_qutip(partial(ev.schrodinger, to_pauli_sum(terms), start, time), make_solver) | {
        "SciPy": series
    }


@register_job("evolution.Schedule", "time {}, 9 spins", 3, make_peer_rule(2 * ERROR), smoke_size=1)
def benchmark_scheduled(time: int) -> Implementations:
    """Interpolate from a transverse field to an Ising Hamiltonian."""
    parts, start = (
        [(make_chain_terms(9, "X"), [1.0, 0.0]), (make_chain_terms(9, "ZZ", "Z"), [0.0, 1.0])],
        draw_states(1, 9)[0],
    )
    hamiltonian = [(ev.Schedule([0, time], endpoints), to_pauli_sum(terms)) for terms, endpoints in parts]

    def make_solver() -> Any:
        term_list = [
            [to_qutip(to_sparse_matrix(terms, 9)), np.array(endpoints)] for terms, endpoints in parts
        ]
        arguments = (
            qutip.QobjEvo(term_list, tlist=np.array([0.0, time]), order=1),
            qutip.Qobj(start),
            [0, time],
        )
        return lambda options: qutip.sesolve(*arguments, options=options)

    return _compare_with_qutip(partial(ev.schrodinger, hamiltonian, start, time), make_solver)


@register_job("evolution.lindblad", "time {}, 6 spins", 1, make_peer_rule(2 * ERROR))
def benchmark_lindblad(time: int) -> Implementations:
    """Evolve the density matrix of an open Hopfield network, from sparse matrices."""
    (hamiltonian, jumps, _), start = (
        hopfield.build_network(6, make_rng().choice([-1, 1], (2, 6))),
        hopfield.make_initial_state(6),
    )

    def make_solver() -> Any:
        arguments = to_qutip(hamiltonian), qutip.Qobj(start), [0, time], [to_qutip(jump) for jump in jumps]
        return lambda options: qutip.mesolve(*arguments, options=options | {"matrix_form": True})

    return _compare_with_qutip(partial(ev.lindblad, hamiltonian, jumps, start, time), make_solver)


def make_qutip_trajectories(
    hamiltonian: Any, jumps: list[Any], start: int, observable: Any, time: float, count: int
) -> dict[str, Implementation]:
    """Return 1 plus the mean over QuTiP trajectories, from a prebuilt solver, serial and parallel."""

    def prepare_step(mapping: str) -> Step:
        options = {"map": mapping, "num_cpus": THREADS, "progress_bar": False}
        solver = qutip.MCSolver(to_qutip(hamiltonian), [to_qutip(jump) for jump in jumps], options=options)
        state, observables = qutip.basis(hamiltonian.shape[0], start), [to_qutip(observable)]
        return lambda: 1 + solver.run(state, [0, time], count, e_ops=observables, seeds=1).expect[0][-1].real

    return {
        "QuTiP": Implementation(partial(prepare_step, "serial")),
        "QuTiP, parallel": Implementation(partial(prepare_step, "parallel")),
    }


@register_job(
    "evolution.trajectories evolution.Operator evolution.sigma_minus evolution.sigma_plus",
    "{} trajectories, 7 spins",
    23,
    make_peer_rule(0.2),
)
def benchmark_trajectories(count: int) -> Implementations:
    """Sample trajectories of a spin chain with decay and pumping."""
    terms, observable = make_chain_terms(7, "XX", "Z"), [(1 / 7, {qubit: "Z"}) for qubit in range(7)]
    rates = [(0.4, ev.sigma_minus, -1), (0.2, ev.sigma_plus, 1)]
    jumps = [ev.Operator(rate * jump(qubit)) for rate, jump, _ in rates for qubit in range(7)]
    jump_matrices = [
        rate
        / 2
        * (to_sparse_matrix([(1, {qubit: "X"})], 7) + sign * 1j * to_sparse_matrix([(1, {qubit: "Y"})], 7))
        for rate, _, sign in rates
        for qubit in range(7)
    ]
    arguments = to_pauli_sum(terms), jumps, np.eye(128)[0], 2.0, [to_pauli_sum(observable)]
    # QuTiP's default relative tolerance.
    implementations = {
        KETLEARN: lambda: 1 + ev.trajectories(*arguments, count=count, seed=1, tolerance=1e-6).mean
    }
    return {
        **implementations,
        **make_qutip_trajectories(
            to_sparse_matrix(terms, 7), jump_matrices, 0, to_sparse_matrix(observable, 7), 2.0, count
        ),
    }


@register_job("evolution.ground_state", "{} Pauli strings, 9 qubits", 19, make_peer_rule())
def benchmark_ground_state(count: int) -> Implementations:
    """Compute the ground state and its energy."""
    terms = draw_terms(9, count)
    hamiltonian = to_pauli_sum(terms)
    hamiltonian_matrix = to_sparse_matrix(terms, 9)
    return {
        KETLEARN: lambda: ev.ground_state(hamiltonian, 9).energy,
        "SciPy eigsh": lambda: eigsh(hamiltonian_matrix, 1, which="SA", tol=1e-10)[0],
        "SciPy eigh": lambda: eigh(hamiltonian_matrix.toarray(), subset_by_index=[0, 0])[0],
    }


@register_job("evolution.thermal_state", "{} Pauli strings, 8 qubits", 19, make_peer_rule())
def benchmark_thermal_state(count: int) -> Implementations:
    """Compute the Gibbs state."""
    terms = draw_terms(8, count)
    hamiltonian = to_pauli_sum(terms)

    def compute_gibbs_state(hamiltonian_matrix: Any) -> Any:
        energies, vectors = np.linalg.eigh(hamiltonian_matrix)
        weights = np.exp(-0.7 * (energies - energies[0]))
        return vectors * (weights / weights.sum()) @ vectors.conj().T

    peer = Implementation(lambda: partial(compute_gibbs_state, to_sparse_matrix(terms, 8).toarray()))
    return {KETLEARN: lambda: ev.thermal_state(hamiltonian, 0.7, 8), "NumPy": peer}


@register_job(
    "evolution.trotter",
    "{} Pauli strings, 23 qubits, 7 steps",
    29,
    make_baseline_rule("with no error bound", 2),
)
def benchmark_trotter(count: int) -> Implementations:
    """Build a second-order product formula."""
    terms = draw_terms(23, count)
    hamiltonian = to_pauli_sum(terms)

    def prepare_qiskit() -> Step:
        term_list = [("".join(word.values()), list(word), factor) for factor, word in terms]
        operator = import_lazily("qiskit.quantum_info").SparsePauliOp.from_sparse_list(term_list, 23)
        gate = import_lazily("qiskit.circuit.library").PauliEvolutionGate(operator, 1.3)
        return partial(import_lazily("qiskit.synthesis").SuzukiTrotter(order=2, reps=7).synthesize, gate)

    return {KETLEARN: lambda: ev.trotter(hamiltonian, 1.3, 7), "Qiskit": Implementation(prepare_qiskit)}
