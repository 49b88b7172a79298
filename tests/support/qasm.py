"""Helpers for the OpenQASM tests."""

import numpy as np
from qiskit import transpile
from qiskit_aer import AerSimulator

import ketlearn as kl


def compute_unitary(text, *inputs):
    """Return the matrix of a program, with qubit 0 as the most significant bit."""
    circuit = kl.Circuit.from_qasm(text).bind(inputs)
    return circuit.compile(kl.State())(kl.States(np.eye(2**circuit.n_qubits))).T


def sample_with_aer(circuit, shots):
    """Return Aer's counts, with bit 0 first."""
    simulator = AerSimulator(seed_simulator=0)
    counts = (
        simulator.run(transpile(circuit, simulator, optimization_level=0), shots=shots).result().get_counts()
    )
    return {key.replace(" ", "")[::-1]: count for key, count in counts.items()}
