"""The PennyLane operations that the engine runs directly, and their structural cache keys."""

import hashlib
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.ops import Adjoint, Controlled

from ketlearn._tracing import is_traced, to_constant
from ketlearn.expression import has_symbols

# The engine's limits on the qubits of each kind of matrix.
MAX_UNITARY_QUBITS = 10
MAX_LINEAR_QUBITS = 8
MAX_EXPONENTIAL_QUBITS = 6
MAX_CHANNEL_QUBITS = 4


class LinearOperator(qml.operation.Operation):  # type: ignore[misc]
    """`Circuit.linear_operator`: a matrix that is traced or batched, as its real and imaginary parts."""

    ndim_params = (2, 2)


class Superoperator(qml.operation.Operation):  # type: ignore[misc]
    """`Circuit.superoperator`: a channel that is traced, as the real and imaginary parts of its matrix."""

    ndim_params = (2, 2)


GATES: dict[type, str] = {
    qml.X: "x",
    qml.Y: "y",
    qml.Z: "z",
    qml.H: "h",
    qml.S: "s",
    qml.T: "t",
    qml.SX: "sx",
    qml.RX: "rx",
    qml.RY: "ry",
    qml.RZ: "rz",
    qml.PhaseShift: "p",
    qml.U1: "u1",
    qml.U2: "u2",
    qml.U3: "u3",
    qml.Rot: "rot",
    qml.CNOT: "cx",
    qml.CY: "cy",
    qml.CZ: "cz",
    qml.CH: "ch",
    qml.CRX: "crx",
    qml.CRY: "cry",
    qml.CRZ: "crz",
    qml.ControlledPhaseShift: "cp",
    qml.SWAP: "swap",
    qml.IsingXX: "rxx",
    qml.IsingYY: "ryy",
    qml.IsingZZ: "rzz",
    qml.Toffoli: "ccx",
    qml.CCZ: "ccz",
    qml.CSWAP: "cswap",
}

IDENTITIES = {qml.Identity, qml.Barrier, qml.WireCut, qml.Snapshot}

CHANNELS = (qml.operation.Channel, qml.QubitDensityMatrix)

_ONE_ANGLE_GATES = (
    *(qml.CPhaseShift00, qml.CPhaseShift01, qml.CPhaseShift10, qml.IsingXY, qml.PSWAP),
    *(qml.SingleExcitation, qml.SingleExcitationMinus, qml.SingleExcitationPlus),
    *(qml.DoubleExcitation, qml.OrbitalRotation),
)

# The number of axes of each argument of an operation, without a batch. All but the first six are decomposed
# once, on symbols, which is correct only because their decompositions do not depend on the values.
ARGUMENT_NDIMS: dict[type, tuple[int, ...]] = {
    qml.GlobalPhase: (0,),
    qml.PauliRot: (0,),
    qml.MultiRZ: (0,),
    qml.SpecialUnitary: (1,),
    LinearOperator: (2, 2),
    Superoperator: (2, 2),
    qml.AngleEmbedding: (1,),
    qml.IQPEmbedding: (1,),
    qml.BasicEntanglerLayers: (2,),
    qml.StronglyEntanglingLayers: (3,),
    qml.SimplifiedTwoDesign: (1, 3),
    **dict.fromkeys(_ONE_ANGLE_GATES, (0,)),
    **dict.fromkeys([qml.ISWAP, qml.SISWAP, qml.ECR], ()),
}


def strip_modifiers(op: Any) -> Any:
    """Return an operation without its controls and adjoints."""
    while type(op) not in GATES and isinstance(op, Controlled | Adjoint):
        op = op.base
    return op


def is_direct(op: Any) -> bool:
    """Return whether `Builder` takes an operation without lowering."""
    if type(op) in GATES or is_postselection(op):
        return True
    if isinstance(op, CHANNELS):
        return len(op.wires) <= MAX_CHANNEL_QUBITS and has_constant_data(op)
    op = strip_modifiers(op)
    if type(op) is qml.QubitUnitary:
        return len(op.wires) <= MAX_UNITARY_QUBITS and op.has_matrix and has_constant_data(op)
    return type(op) in IDENTITIES or _is_symbolic(op)


def is_postselection(op: Any) -> bool:
    """Return whether an operation is the projector that represents a postselected measurement."""
    return isinstance(op, qml.Projector) and np.shape(op.data[0]) == (len(op.wires),)


def list_parameters(op: Any) -> list[Any]:
    """Return the data of an operator and its nested operators. ``Evolution.data`` has only the time."""
    children = [op.base] if hasattr(op, "base") else getattr(op, "operands", ())
    return [*op.data, *(parameter for child in children for parameter in list_parameters(child))]


def has_constant_data(op: Any) -> bool:
    """Return whether an operation's data can be a constant of a program, instead of an argument."""
    parameters = list_parameters(op)
    return not is_traced(parameters) and not has_symbols(parameters) and op.batch_size is None


def _is_symbolic(op: Any) -> bool:
    """Return whether an operation without modifiers runs with symbols for its arguments."""
    kind = type(op)
    if kind is qml.SpecialUnitary:
        return len(op.wires) <= MAX_EXPONENTIAL_QUBITS
    if kind in ARGUMENT_NDIMS:
        try:
            hash(_get_hyperparameters(op))
        except TypeError:
            return False
    return kind in GATES or kind in ARGUMENT_NDIMS


def describe_operation(op: Any, arguments: list[tuple[Any, int]]) -> tuple[Any, ...]:
    """Return all that `Builder` reads of a direct operation, apart from the arguments that become symbols.

    Each of those is appended to ``arguments``, with the number of axes that it has without a batch.
    """
    kind = type(op)
    if kind in GATES:
        arguments.extend([(angle, 0) for angle in op.data])
        return kind, op.wires.labels
    if isinstance(op, Controlled):
        return op.control_wires.labels, tuple(op.control_values), describe_operation(op.base, arguments)
    if isinstance(op, Adjoint):
        return Adjoint, describe_operation(op.base, arguments)
    if kind in IDENTITIES:
        return kind, op.wires.labels
    if kind in ARGUMENT_NDIMS:
        arguments.extend(zip(op.data, ARGUMENT_NDIMS[kind], strict=True))
        return kind, op.wires.labels, _get_hyperparameters(op)
    matrices = op.data[:1] if is_postselection(op) else get_constant_matrices(op)
    return kind, op.wires.labels, hash_array(op.name, [to_constant(op.name, matrix) for matrix in matrices])


def hash_array(name: str, array: Any) -> bytes:
    """Return a digest of the entries of a constant array."""
    return hashlib.sha256(np.asarray(to_constant(name, array), complex).tobytes()).digest()


def _get_hyperparameters(op: Any) -> tuple[Any, ...]:
    return tuple(op.hyperparameters.values())


def get_constant_matrices(op: Any) -> list[Any]:
    """Return the Kraus operators of a channel, or a list with the matrix of a gate."""
    name = f"the matrix of {op.name}"
    if isinstance(op, qml.QubitDensityMatrix):
        # Any state of the qubits is replaced by each eigenvector, with its probability.
        weights, vectors = np.linalg.eigh(to_constant(name, op.data[0]))
        columns = (vectors * np.sqrt(weights.clip(0))).T
        return [np.outer(column, unit) for column in columns for unit in np.eye(len(weights))]
    matrices = op.kraus_matrices() if isinstance(op, qml.operation.Channel) else [op.matrix()]
    return [to_constant(name, matrix) for matrix in matrices]
