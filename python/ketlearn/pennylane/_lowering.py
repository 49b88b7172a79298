"""Rewriting any PennyLane operation as operations that the engine runs directly.

A traced matrix becomes an argument of the engine. It is not decomposed into rotations, whose angles have no
derivative at many matrices, the identity among them.
"""

from collections.abc import Hashable, Sequence
from itertools import combinations
from math import ceil, log2
from typing import Any

import numpy as np
import pennylane as qml
from autograd import numpy as anp
from autograd.tracer import getval
from pennylane.allocation import DynamicWire
from pennylane.exceptions import DeviceError
from pennylane.ops import Adjoint, Conditional, Controlled, Evolution, Exp, MidMeasure, Pow, Prod
from pennylane.wires import Wires

from ketlearn._tracing import find_framework, is_traced, require_constant, require_traced_result, to_constant
from ketlearn.expression import has_symbols
from ketlearn.pennylane._observables import get_pauli_terms
from ketlearn.pennylane._operations import (
    CHANNELS,
    MAX_CHANNEL_QUBITS,
    MAX_LINEAR_QUBITS,
    MAX_UNITARY_QUBITS,
    LinearOperator,
    Superoperator,
    has_constant_data,
    is_direct,
    list_parameters,
)

# Up to this many qubits, an operation runs as its matrix even if it has a decomposition.
_MAX_PREFERRED_MATRIX_QUBITS = 4

# These run as their matrices at any size that the engine takes.
_MATRIX_OPERATIONS = (qml.QubitUnitary, qml.DiagonalQubitUnitary, qml.BlockEncode, qml.SpecialUnitary, Exp)

_STATE_PREPS = (qml.StatePrep, qml.MottonenStatePreparation, qml.MultiplexerStatePreparation)

# The number of Taylor terms that reach float64 precision for a norm of at most 1/2.
_TAYLOR_TERMS = 15


def lower_circuit(operations: Sequence[Any]) -> list[Any]:
    """Lower each operation. The result may start with a ``StatePrep``, whose state the engine starts from.

    Traced and batched preparations of unused wires are merged into that one. As rotations they would have
    no derivative at an amplitude of 0.
    """
    state_preps: list[Any] = []
    lowered: list[Any] = []
    used_wires: set[Hashable] = set()
    # Superposition prepares its coefficients first, and then permutes them.
    expanded = (
        part for op in operations for part in (op.decomposition() if type(op) is qml.Superposition else [op])
    )
    for index, op in enumerate(expanded):
        is_initial = index == 0 and isinstance(op, qml.StatePrep)
        if is_initial or (
            isinstance(op, _STATE_PREPS) and used_wires.isdisjoint(op.wires) and not has_constant_data(op)
        ):
            state_preps.append(op)
        else:
            lowered += lower_operation(op)
        used_wires.update(op.wires)
    if not state_preps or (
        len(state_preps) == 1 and state_preps[0] is operations[0] and isinstance(operations[0], qml.StatePrep)
    ):
        return state_preps + lowered
    return [_merge_state_preps(state_preps, Wires.all_wires([op.wires for op in operations])), *lowered]


def _merge_state_preps(state_preps: list[Any], wire_order: Wires) -> Any:
    math, vector = qml.math, None
    for op in state_preps:
        factor = op.data[0].toarray()[0] if getattr(op, "is_sparse", False) else op.data[0] + 0j
        if vector is not None:
            vector, factor = math.coerce([vector, factor])
            product = vector[..., :, None] * factor[..., None, :]
            factor = math.reshape(product, (*product.shape[:-2], -1))
        vector = factor
    merged = qml.StatePrep(vector, Wires.all_wires([op.wires for op in state_preps]))
    # On all wires, so that their order stays that of their first use.
    wire_order = Wires([wire for wire in wire_order if not isinstance(wire, DynamicWire)])
    batch_shape = () if merged.batch_size is None else (merged.batch_size,)
    return qml.StatePrep(math.reshape(merged.state_vector(wire_order), (*batch_shape, -1)), wire_order)


def lower_operation(op: Any) -> list[Any]:
    """Return direct operations that are equivalent to ``op``. Unsupported operations are not lowered."""
    if is_direct(op) or isinstance(op, MidMeasure | qml.Projector):
        return [op]
    if isinstance(op, Conditional):
        return [Conditional(op.meas_val, part) for part in lower_operation(op.base)]
    if isinstance(op, CHANNELS):
        return [_lower_channel(op)]
    if isinstance(op, Controlled | Adjoint) and all(map(is_direct, parts := lower_operation(op.base))):
        if isinstance(op, Adjoint):
            return [Adjoint(part) for part in reversed(parts)]
        return [Controlled(part, op.control_wires, op.control_values) for part in parts]
    if isinstance(op, Exp) and (rotations := _lower_commuting_exponential(op)):
        return rotations
    if _runs_as_matrix(op):
        return [_lower_matrix(op)]
    if not op.has_decomposition:
        return [op]
    if isinstance(op, qml.FABLE) and is_traced(op.data) and not op.hyperparameters["tol"]:
        # A tolerance of 0 would omit the rotations by 0, and with them their derivatives.
        parts = op.compute_decomposition(*op.data, wires=op.wires, tol=-1)
    else:
        parts = op.decomposition()
    # The decomposition of a power of Exp is one operator, and not a list.
    parts = parts if isinstance(parts, Sequence) else [parts]
    require_traced_result(
        f"the decomposition of {op.name}", list_parameters(op), list(map(list_parameters, parts))
    )
    # The identity keeps the order of the wires as on a device that applies the matrix.
    wire_order = [qml.Identity(op.wires)] if op.has_matrix and op.wires else []
    return wire_order + [lowered_op for part in parts for lowered_op in lower_operation(part)]


def _runs_as_matrix(op: Any) -> bool:
    if not 0 < len(op.wires) <= (MAX_UNITARY_QUBITS if has_constant_data(op) else MAX_LINEAR_QUBITS):
        return False
    if has_symbols(op.data):
        return type(op) is qml.QubitUnitary
    if not (op.has_matrix or op.has_sparse_matrix):
        return False
    if is_traced(list(op.hyperparameters.values())) and op.has_decomposition:
        return False
    is_small = len(op.wires) <= _MAX_PREFERRED_MATRIX_QUBITS and not isinstance(op, Prod | Pow)
    return is_small or isinstance(op, _MATRIX_OPERATIONS) or not op.has_decomposition


def _lower_matrix(op: Any) -> Any:
    if has_symbols(op.data):
        return LinearOperator(op.data[0], np.zeros(op.data[0].shape), wires=op.wires)
    if isinstance(op, qml.BlockEncode) and find_framework(op.data) == "torch":
        require_constant("the matrix of BlockEncode, which PennyLane detaches,", op.data)
    if isinstance(op, Exp) and qml.math.get_interface(*list_parameters(op)) == "autograd":
        # For Autograd's arrays PennyLane diagonalizes the base, which gives wrong matrices and derivatives.
        matrix = _exponentiate(anp.expand_dims(op.coeff, (-1, -2)) * op.base.matrix())
    else:
        matrix = op.matrix() if op.has_matrix else op.sparse_matrix().toarray()
    require_traced_result(f"the matrix of {op.name}", list_parameters(op), matrix)
    if is_traced(matrix) or qml.math.ndim(matrix) > 2:
        return LinearOperator(*_split_complex(matrix), wires=op.wires)
    return qml.QubitUnitary(to_constant(op.name, matrix), op.wires)


def _lower_channel(op: Any) -> Any:
    if len(op.wires) > MAX_CHANNEL_QUBITS:
        raise DeviceError(f"{op.name} must act on at most {MAX_CHANNEL_QUBITS} wires; got {len(op.wires)}")
    if has_symbols(op.data):
        raise DeviceError(
            f"the parameters of {op.name} must be numbers in a converted circuit; got {op.data}"
        )
    math, dimension = qml.math, 2 ** len(op.wires)
    if isinstance(op, qml.QubitDensityMatrix):
        # The map rho -> trace(rho) sigma.
        column = math.reshape(op.data[0], (*math.shape(op.data[0])[:-2], dimension**2, 1))
        matrix = column * math.convert_like(np.eye(dimension).ravel(), column)
    elif isinstance(op, qml.ThermalRelaxationError):
        matrix = _compute_relaxation_superoperator(*op.data)
    else:
        operators = math.stack([math.cast(kraus_matrix, complex) for kraus_matrix in op.kraus_matrices()])
        products = operators[:, :, None, :, None] * math.conj(operators)[:, None, :, None, :]
        matrix = math.reshape(math.sum(products, axis=0), (dimension**2, dimension**2))
    require_traced_result(f"the channel {op.name}", op.data, matrix)
    return Superoperator(*_split_complex(matrix), wires=op.wires)


def _compute_relaxation_superoperator(*parameters: Any) -> Any:
    """Return the matrix of ``ThermalRelaxationError``, whose Kraus operators PyTorch cannot differentiate."""
    math = qml.math
    if not any(map(math.is_abstract, parameters)):
        qml.ThermalRelaxationError.compute_kraus_matrices(*math.unwrap(parameters))  # Validates their ranges.
    population, t1, t2, time = math.stack([parameter * 1.0 for parameter in parameters])
    reset, coherence = 1 - math.exp(-time / t1), math.exp(-time / t2)
    excitation_probability, decay_probability, zero = reset * population, reset * (1 - population), 0 * reset
    rows = [
        [1 - excitation_probability, zero, zero, decay_probability],
        [zero, coherence, zero, zero],
        [zero, zero, coherence, zero],
        [excitation_probability, zero, zero, 1 - decay_probability],
    ]
    return math.stack([math.stack(row) for row in rows])


def _split_complex(matrix: Any) -> tuple[Any, Any]:
    matrix = matrix + 0j
    return qml.math.real(matrix), qml.math.imag(matrix)


def _lower_commuting_exponential(op: Any) -> list[Any]:
    """Return a rotation for each term, if ``op`` is unitary and its Pauli terms commute. Else return []."""
    if isinstance(op, Evolution) and not _is_complex(op.param):
        time = op.param
    elif not (is_traced(op.coeff) or has_symbols(op.coeff) or to_constant(op.name, op.coeff).real.any()):
        time = -qml.math.imag(op.coeff)
    else:
        return []
    words = op.base.pauli_rep or {}
    if any(map(_is_complex, words.values())) or not all(
        a.commutes_with(b) for a, b in combinations(words, 2)
    ):
        return []
    rotations = [
        qml.PauliRot(
            2 * coefficient * time, "".join(letter for _, letter in word), [wire for wire, _ in word]
        )
        if word
        else qml.GlobalPhase(coefficient * time)
        for coefficient, word in get_pauli_terms(op.base) or ()
    ]
    return rotations and [qml.Identity(op.wires), *rotations]


def _is_complex(value: Any) -> bool:
    if is_traced(value):
        return "complex" in qml.math.get_dtype_name(value)
    return not has_symbols(value) and bool(to_constant("a coefficient", value).imag.any())


def _exponentiate(matrix: Any) -> Any:
    """Return the matrix exponential by scaling and squaring, since Autograd has none."""
    squarings = ceil(log2(2 * np.abs(getval(matrix)).sum(axis=-1).max() + 1))
    result = identity = np.eye(matrix.shape[-1])
    for term in range(_TAYLOR_TERMS, 0, -1):
        result = identity + anp.matmul(matrix / (term * 2**squarings), result)
    for _ in range(squarings):
        result = anp.matmul(result, result)
    return result
