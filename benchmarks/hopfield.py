"""An open Hopfield network as sparse matrices, for the jobs and tests that compare with QuTiP."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import expm_multiply

BETA, OMEGA, DURATION = 2.0, 0.3, 5.0


def build_network(spin_count: int, patterns: Any = None) -> tuple[Any, list[Any], Any]:
    """Return the Hamiltonian, the jumps, and the spins of each basis state. The default pattern is 00...0."""
    stored = np.ones((1, spin_count)) if patterns is None else patterns.astype(float)
    weights = (stored.T @ stored - len(stored) * np.eye(spin_count)) / spin_count
    states = np.arange(2**spin_count)
    signs = 1 - 2 * (states >> np.arange(spin_count)[::-1, None] & 1)
    flips = [
        sparse.eye_array(2**spin_count, format="csr")[states ^ 1 << bit] for bit in range(spin_count)[::-1]
    ]
    jumps = []
    for unit_signs, flip, field in zip(signs, flips, BETA * weights @ signs, strict=True):
        for sign in (1, -1):
            amplitude = (unit_signs == sign) * np.exp(sign * field / 2) / np.sqrt(2 * np.cosh(field))
            jumps.append(sparse.diags_array(amplitude) @ flip)
    return OMEGA * sum(flips), jumps, signs


def make_initial_state(spin_count: int) -> Any:
    """Return the density matrix of 00...0."""
    return np.diag(np.arange(2**spin_count) == 0).astype(complex)


def compute_reference_state(spin_count: int) -> Any:
    """Return the final density matrix to rounding error, by exponentiating the full Liouvillian."""
    hamiltonian, jumps, _ = build_network(spin_count)
    identity, drift = (
        sparse.eye_array(2**spin_count),
        -1j * hamiltonian - sum(jump.T @ jump for jump in jumps) / 2,
    )
    liouvillian = sparse.kron(drift, identity) + sparse.kron(identity, drift.conj())
    liouvillian += sum(sparse.kron(jump, jump) for jump in jumps)
    return expm_multiply(DURATION * liouvillian.tocsr(), make_initial_state(spin_count).ravel()).reshape(
        hamiltonian.shape
    )
