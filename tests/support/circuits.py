"""Circuits and comparisons shared by the interoperability tests."""

import numpy as np
from qiskit.quantum_info import Statevector
from scipy.stats import unitary_group

import ketlearn as kl
from ketlearn import _core


def make_random_circuit(seed):
    """Return a circuit with every gate type and random modifiers, on 3 inputs and 3 weights."""
    rng, c, table = np.random.default_rng(seed), kl.Circuit(5), _core.Gate.list_standard()
    x, w = c.inputs(3), c.weights(3)
    for qubit in range(5):
        c.rot(1, qubit + 1, 2, qubit)
    for row in rng.permutation(len(table)):
        name, angles, _, width, _ = table[row]
        qubits = rng.permutation(5).tolist()
        controls = qubits[width : width + rng.choice([0, 0, 1, 2])]
        c.gate(
            name,
            [rng.choice(x) * rng.choice(w) - rng.normal() for _ in angles],
            qubits[:width],
            controls=controls,
            control_values=rng.integers(2, size=len(controls)).tolist(),
            adjoint=rng.random() < 0.3,
        )
    c.rx(kl.sin(x[0]) / (2 + w[1] ** 2) - (x[1] - kl.exp(-w[0])), 0).pauli_rotation(x[2], "XZY", [3, 0, 4])
    return c.unitary(unitary_group.rvs(4, random_state=rng), [4, 1], controls=2)


def make_dynamic_circuit():
    """Return a circuit with mid-circuit measurements, a reset, and classically conditioned gates."""
    c = kl.Circuit(3).ry(1.1, 0).ry(2.0, 1).measure([0, 1], [1, 0]).reset(0)
    c.ry(0.9, 2, condition={0: 1, 1: 0}).rx(2.2, 0, condition={1: 1}).cx(0, 2)
    return c.measure([0, 2], [2, 3])


def compute_state(circuit, *arguments):
    return circuit.compile(kl.State())(*arguments).ravel()


def compute_qiskit_state(circuit):
    """Return the state vector of a Qiskit circuit, in ketlearn's qubit order."""
    return Statevector(circuit).reverse_qargs().data


def distributions_match(reference, sample):
    """Return whether the counts in ``sample`` are within five standard deviations of ``reference``."""
    width, shots, total = max(map(len, [*reference, *sample])), sum(sample.values()), sum(reference.values())
    reference, sample = (
        {key.ljust(width, "0"): count for key, count in values.items()} for values in (reference, sample)
    )
    means = {key: reference.get(key, 0) * shots / total for key in reference | sample}
    return all(abs(sample.get(key, 0) - mean) <= 5 * mean**0.5 + 2 for key, mean in means.items())
