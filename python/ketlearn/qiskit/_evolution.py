"""Exact time evolution. Qiskit defines ``PauliEvolutionGate`` by a product formula, which is approximate."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from qiskit.quantum_info import PauliList, SparseObservable, SparsePauliOp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ketlearn._circuit.builder import Modifiers
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError

# The limit of `Circuit.unitary`.
MAX_MATRIX_QUBITS = 10

# A term with k projectors expands to 2**k Pauli words.
_MAX_TERM_PROJECTORS = 12


def split_controls(operator: Any) -> tuple[dict[int, int], Any]:
    """Return the projectors on 0 or 1 that all terms share, by qubit, and the rest as a ``SparsePauliOp``.

    That undoes ``PauliEvolutionGate.control``, which multiplies the operator by such projectors.
    """
    summands = operator if isinstance(operator, list) else [operator]
    terms = [
        (dict(zip(qubits, letters, strict=True)), coefficient)
        for summand in summands
        for letters, qubits, coefficient in summand.to_sparse_list()
    ]
    shared = set.intersection(*(set(factors.items()) for factors, _ in terms)) if terms else set()
    controls = {qubit: int(letter) for qubit, letter in sorted(shared) if letter in "01"}
    remainder = []
    for factors, coefficient in terms:
        qubits = [qubit for qubit in factors if qubit not in controls]
        letters = "".join(factors[qubit] for qubit in qubits)
        if (count := sum(letter not in "XYZ" for letter in letters)) > _MAX_TERM_PROJECTORS:
            raise _make_limit_error(f"{_MAX_TERM_PROJECTORS} projectors in a term", count)
        remainder.append((letters, qubits, coefficient))
    observable = SparseObservable.from_sparse_list(remainder, summands[0].num_qubits)
    return controls, SparsePauliOp.from_sparse_observable(observable).simplify(atol=0, rtol=0)


def append_pauli_evolution(
    circuit: Circuit, operator: Any, time: Any, qubits: list[int], **modifiers: Unpack[Modifiers]
) -> None:
    """Append ``exp(-i time operator)`` for a ``SparsePauliOp``. ``modifiers`` must not set ``adjoint``."""
    for group in _group_noncommuting_terms(operator):
        x, z, coefficients = group.paulis.x, group.paulis.z, group.coeffs.real
        support = np.flatnonzero((x | z).any(axis=0))
        targets = [qubits[index] for index in support]
        if not targets:
            circuit.gphase(-coefficients[0] * time, **modifiers)
            continue
        words = PauliList.from_symplectic(z[:, support], x[:, support])
        if len(words) == 1:
            circuit.pauli_rotation(
                2 * coefficients[0] * time, words[0].to_label(), targets[::-1], **modifiers
            )
        elif len(targets) <= MAX_MATRIX_QUBITS:
            matrix = SparsePauliOp(words, coefficients).to_matrix()
            append_matrix_evolution(circuit, matrix, time, targets, **modifiers)
        else:
            raise _make_limit_error(
                f"{MAX_MATRIX_QUBITS} qubits in a group of noncommuting terms", len(targets)
            )


def append_matrix_evolution(
    circuit: Circuit, matrix: NDArray[Any], time: Any, qubits: list[int], **modifiers: Unpack[Modifiers]
) -> None:
    """Append ``exp(-i time matrix)`` for a Hermitian matrix whose least significant bit is ``qubits[0]``."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    inverse, qubits = eigenvectors.conj().T, qubits[::-1]
    if isinstance(time, float):
        circuit.unitary(eigenvectors * np.exp(-1j * time * eigenvalues) @ inverse, qubits, **modifiers)
        return
    # In the eigenbasis it is a diagonal of Z rotations, so that every gradient method and device applies.
    circuit.unitary(inverse, qubits, **modifiers)
    for index in reversed(range(len(qubits))):
        even_eigenvalues, odd_eigenvalues = eigenvalues[0::2], eigenvalues[1::2]
        angles = [difference * time for difference in (even_eigenvalues - odd_eigenvalues).tolist()]
        circuit.multiplexed_rotation(angles, "Z", qubits[:index], qubits[index], **modifiers)
        eigenvalues = (even_eigenvalues + odd_eigenvalues) / 2
    circuit.gphase(-float(eigenvalues[0]) * time, **modifiers)
    circuit.unitary(eigenvectors, qubits, **modifiers)


def _group_noncommuting_terms(operator: Any) -> Iterator[Any]:
    """Yield the connected components of the anticommutation graph. Terms of different ones commute."""
    overlaps = csr_array(operator.paulis.x, dtype=int) @ csr_array(operator.paulis.z, dtype=int).T
    graph = overlaps + overlaps.T
    graph.data %= 2
    graph.eliminate_zeros()
    count, labels = connected_components(graph, directed=False)
    return (operator[np.flatnonzero(labels == label)] for label in range(count))


def _make_limit_error(limit: str, actual: int) -> InvalidArgumentError:
    return InvalidArgumentError(
        f"a PauliEvolutionGate is converted exactly, which allows at most {limit}; got {actual}. To accept "
        "the gate's product formula instead, convert circuit.decompose('PauliEvolution')"
    )
