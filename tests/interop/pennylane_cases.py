"""A case for each operation, template, channel, observable and measurement that PennyLane exports.

A case builds its object from ``t``, an array of shape (3,), or (rows, 3) if the class supports broadcasting.
Where it is possible, ``t = 0`` gives zero angles, identity matrices and basis states: values at which
decompositions omit gates, and so lose derivatives.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np
import pennylane as qml
from pennylane import math
from pennylane.measurements import MeasurementProcess
from pennylane.operation import Operator
from scipy import sparse
from scipy.stats import unitary_group

X, Y, Z = qml.X, qml.Y, qml.Z


@dataclass(frozen=True)
class Case:
    build: Callable
    wire_count: int = 3
    #: "gate"; "preparation", which needs wires in the zero state; "dynamic"; "channel"; or "measurement".
    kind: str = "gate"
    #: Whether the case is also run at t = 0, which is outside the domain of some.
    includes_zero: bool = True
    supports_broadcasting: bool = False


def make_array(t, *shape, seed=0):
    """Return a fixed linear function of t."""
    coefficients = np.random.default_rng([seed, *shape]).normal(size=(3, prod(shape)))
    return math.reshape(t @ math.convert_like(coefficients, t), (*t.shape[:-1], *shape))


def make_unitary(t, dimension):
    basis = math.convert_like(unitary_group.rvs(dimension, random_state=dimension), t)
    phases = math.exp(1j * make_array(t, 1, dimension))
    return (basis * phases) @ math.conj(basis).T


def make_hermitian(t, dimension):
    matrix = make_array(t, dimension, dimension) + 1j * make_array(t, dimension, dimension, seed=1)
    return matrix + math.conj(math.swapaxes(matrix, -1, -2))


def make_state(t, dimension, *, is_real=False):
    vector = make_array(t, dimension) + math.convert_like(np.eye(dimension)[0], t)
    vector = vector if is_real else vector + 1j * make_array(t, dimension, seed=1)
    return vector / math.sqrt(math.sum(math.real(vector * math.conj(vector)), axis=-1))[..., None]


def make_density_matrix(t, dimension):
    vector = make_state(t, dimension)
    return 0.7 * vector[:, None] * math.conj(vector) + math.convert_like(
        0.3 * np.eye(dimension) / dimension, t
    )


def make_probability(t, index):
    return 0.2 + 0.15 * math.sin(t[index])


def make_hamiltonian(t):
    return qml.dot([t[0], t[1], 0.5], [X(0) @ X(1), Z(0), Y(1) @ Z(2)])


def apply_block(weights, wires):
    qml.RY(weights[0], wires[0])
    qml.CRX(weights[1], wires)


def apply_evolution(time, angle, wires):
    qml.RX(time * angle, wires[0])
    qml.IsingZZ(time, wires)


def apply_feedback(t, **options):
    outcome = qml.measure(0, **options)
    qml.cond(outcome, qml.RX, qml.RY)(t[..., 1], 1)
    qml.cond(outcome == 0, qml.QubitUnitary)(make_unitary(t, 2), 2)


def apply_on_allocated_wire(t):
    with qml.allocate(1, state="zero", restored=True) as wires:
        qml.CNOT([0, wires[0]])
        qml.CRX(t[1], [wires[0], 1])
        qml.CNOT([0, wires[0]])


@qml.templates.Subroutine
def apply_subroutine(angle, wires):
    qml.CRX(angle, wires)


def make_pulse(t):
    hamiltonian = qml.pulse.constant * (X(0) @ X(1)) + (lambda p, time: p * time) * Z(0)
    return qml.evolve(hamiltonian, atol=1e-12, rtol=1e-12)([t[0], t[1]], 1.0)


def make_gate_case(cls):
    """Return the case of a gate that takes only angles and a fixed number of wires."""
    wires, count = list(range(cls.num_wires))[::-1], cls.num_params
    return Case(
        lambda t: cls(*(t[..., index] for index in range(count)), wires=wires),
        max(3, cls.num_wires),
        supports_broadcasting=cls.__name__ in qml.ops.qubit.attributes.supports_broadcasting,
    )


def broadcast(build, wire_count=3, kind="gate"):
    return Case(build, wire_count, kind, supports_broadcasting=True)


def prepare(build, wire_count=3, **options):
    return Case(build, wire_count, "preparation", **options)


def measure(build):
    return Case(build, kind="measurement")


def observe(build):
    return measure(lambda t: (qml.expval(build(t)), qml.var(build(t))))


def add_noise(build):
    return Case(build, kind="channel")


_FIXED_SIZE_GATES = """PauliX PauliY PauliZ Hadamard S T SX SWAP ISWAP SISWAP ECR CNOT CY CZ CH CSWAP Toffoli
    CCZ RX RY RZ PhaseShift U1 U2 U3 Rot CRX CRY CRZ CRot ControlledPhaseShift CPhaseShift00 CPhaseShift01
    CPhaseShift10 IsingXX IsingYY IsingZZ IsingXY PSWAP SingleExcitation SingleExcitationPlus
    SingleExcitationMinus DoubleExcitation DoubleExcitationPlus DoubleExcitationMinus OrbitalRotation
    FermionicSWAP QubitCarry QubitSum""".split()

W2, W3, W4, W5 = (list(range(count)) for count in (2, 3, 4, 5))
HARTREE_FOCK = np.array([1, 1, 0, 0])
SPARSE = sparse.csr_matrix(qml.matrix(X(0) @ Y(1) + 0.5 * Z(0)))
QRAM_DATA = [[0], [1], [1], [0]]

# A name is that of the class, and may be followed by a hyphen and a variant.
OPERATIONS = {
    **{name: make_gate_case(getattr(qml, name)) for name in _FIXED_SIZE_GATES},
    "Identity": Case(lambda t: qml.Identity(W2)),
    "Barrier": Case(lambda t: qml.Barrier(W2)),
    "WireCut": Case(lambda t: qml.WireCut(0)),
    "Snapshot": Case(lambda t: qml.Snapshot("state")),
    "GlobalPhase": Case(lambda t: qml.GlobalPhase(t[1])),
    "MultiRZ": broadcast(lambda t: qml.MultiRZ(t[..., 1], [2, 0, 1])),
    "PauliRot": broadcast(lambda t: qml.PauliRot(t[..., 1], "XIY", [2, 0, 1])),
    "PauliRot-identity": broadcast(lambda t: qml.PauliRot(t[..., 1], "II", W2)),
    "PCPhase": broadcast(lambda t: qml.PCPhase(t[..., 1], 3, W3)),
    "PCPhase-wide": Case(lambda t: qml.PCPhase(t[1], 11, W5), 5),
    "MultiControlledX": Case(lambda t: qml.MultiControlledX([2, 0, 1], control_values=[0, 1])),
    "IntegerComparator": Case(lambda t: qml.IntegerComparator(2, W3)),
    "QubitUnitary": broadcast(lambda t: qml.QubitUnitary(make_unitary(t, 2), 1)),
    "QubitUnitary-four": broadcast(lambda t: qml.QubitUnitary(make_unitary(t, 16), [3, 0, 2, 1]), 4),
    "QubitUnitary-real": Case(lambda t: qml.QubitUnitary(math.real(qml.RY.compute_matrix(t[1])), 1)),
    "QubitUnitary-nonunitary": Case(
        lambda t: qml.QubitUnitary(make_unitary(t, 4) + make_array(t, 4, 4) / 8, W2)
    ),
    "QubitUnitary-sparse": Case(
        lambda t: qml.QubitUnitary(sparse.csr_matrix(qml.ISWAP.compute_matrix()), W2)
    ),
    "ControlledQubitUnitary": broadcast(
        lambda t: qml.ControlledQubitUnitary(make_unitary(t, 4), [2, 0, 1], [0])
    ),
    "DiagonalQubitUnitary": broadcast(
        lambda t: qml.DiagonalQubitUnitary(math.exp(1j * make_array(t, 4)), [2, 0])
    ),
    "SpecialUnitary": broadcast(lambda t: qml.SpecialUnitary(make_array(t, 15), [2, 0])),
    "BlockEncode": Case(lambda t: qml.BlockEncode(make_array(t, 2, 2) / 8, W2), includes_zero=False),
    "Adjoint": broadcast(lambda t: qml.ops.Adjoint(qml.QubitUnitary(make_unitary(t, 4), W2))),
    "Controlled": Case(lambda t: qml.ops.Controlled(qml.ArbitraryUnitary(t, [1]), [2, 0], [0, 1])),
    "ControlledOp": broadcast(lambda t: qml.ctrl(qml.PSWAP(t[..., 1], W2), 2)),
    "Pow": Case(lambda t: qml.pow(qml.CRX(t[1], W2), 0.7)),
    "Pow-matrix": Case(lambda t: qml.pow(qml.QubitUnitary(make_unitary(t, 2), 0), 3)),
    "Pow-root": Case(lambda t: qml.pow(qml.ISWAP(W2), 0.3)),
    "Prod": broadcast(lambda t: qml.RX(t[..., 1], 0) @ qml.CRY(t[..., 2], W2)),
    "SProd": Case(lambda t: qml.s_prod(math.exp(1j * t[1]), qml.H(0))),
    "Sum": Case(lambda t: qml.dot([math.cos(t[1]), math.sin(t[1])], [X(0), Z(0) @ Y(1)])),
    "ChangeOpBasis": Case(lambda t: qml.change_op_basis(qml.CRX(t[1], W2), qml.RY(t[2], 1))),
    "Exp": Case(lambda t: qml.exp(X(0) + X(1), -1j * t[1])),
    "Exp-coefficients": Case(lambda t: qml.exp(make_hamiltonian(t), -0.8j)),
    "Exp-both": Case(lambda t: qml.exp(make_hamiltonian(t), -1j * (t[2] + 1))),
    "Exp-real": Case(lambda t: qml.exp(X(0) @ Z(1), t[1])),
    "Evolution": Case(lambda t: qml.evolve(X(0) @ X(1) + Z(0), t[1])),
    "Evolution-coefficients": Case(lambda t: qml.evolve(make_hamiltonian(t), t[2] + 1)),
    "Evolution-constant_time": Case(lambda t: qml.evolve(make_hamiltonian(t), 0.8)),
    "Evolution-constant_time_matrix": Case(
        lambda t: qml.evolve(qml.Hermitian(make_hermitian(t, 4), W2), 0.8)
    ),
    "Evolution-commuting": Case(
        lambda t: qml.evolve(qml.dot([t[0], 1.0, t[1]], [Z(0) @ Z(1), X(2), qml.I(0)]), t[2] + 1)
    ),
    "Evolution-matrix": Case(lambda t: qml.evolve(qml.Hermitian(make_hermitian(t, 4), W2), t[2] + 1)),
    "ParametrizedEvolution": Case(make_pulse),
    "MidMeasure": Case(lambda t: apply_feedback(t, reset=True), kind="dynamic"),
    "MidMeasure-postselect": Case(lambda t: apply_feedback(t, postselect=1), kind="dynamic"),
    "Conditional": broadcast(apply_feedback, kind="dynamic"),
    "Allocate": Case(apply_on_allocated_wire, kind="dynamic"),
    "BasisStateProjector-gate": Case(lambda t: qml.Projector([1], 0), kind="dynamic"),
    "BasisState": prepare(lambda t: qml.BasisState(np.array([1, 0]), [2, 0])),
    "StatePrep": prepare(lambda t: qml.StatePrep(make_state(t, 4), [2, 0]), supports_broadcasting=True),
    "StatePrep-several": prepare(
        lambda t: [
            qml.H(1),
            qml.StatePrep(make_state(t, 2), 2),
            qml.AmplitudeEmbedding(make_state(-t, 2), 0),
        ],
        supports_broadcasting=True,
    ),
    "StatePrep-later": Case(lambda t: qml.StatePrep(make_state(t, 4), [2, 0]), includes_zero=False),
}

CHANNELS = {
    **{
        name: add_noise(lambda t, name=name: getattr(qml, name)(make_probability(t, 1), 1))
        for name in "AmplitudeDamping PhaseDamping DepolarizingChannel BitFlip PhaseFlip".split()
    },
    "GeneralizedAmplitudeDamping": add_noise(
        lambda t: qml.GeneralizedAmplitudeDamping(make_probability(t, 1), make_probability(t, 2), 1)
    ),
    "ResetError": add_noise(lambda t: qml.ResetError(make_probability(t, 1), make_probability(t, 2), 1)),
    "PauliError": add_noise(lambda t: qml.PauliError("XY", make_probability(t, 1), [2, 0])),
    "ThermalRelaxationError": add_noise(
        lambda t: qml.ThermalRelaxationError(make_probability(t, 1), 3.0, 2.0, make_probability(t, 2), 1)
    ),
    "QubitChannel": add_noise(
        lambda t: qml.QubitChannel([make_unitary(t, 8)[k : k + 4, :4] for k in (0, 4)], [2, 0])
    ),
    "QubitDensityMatrix": Case(
        lambda t: qml.QubitDensityMatrix(make_density_matrix(t, 4), [2, 0]), kind="channel"
    ),
}

TEMPLATES = {
    "AmplitudeEmbedding": prepare(
        lambda t: qml.AmplitudeEmbedding(2 * make_state(t, 3, is_real=True), W2, pad_with=0.5),
        supports_broadcasting=True,
    ),
    "AmplitudeEmbedding-adjoint": Case(
        lambda t: qml.adjoint(qml.AmplitudeEmbedding)(make_state(t, 3, is_real=True), W2, pad_with=0),
        includes_zero=False,
    ),
    "AngleEmbedding": broadcast(lambda t: qml.AngleEmbedding(t, W3, rotation="Y")),
    "BasisEmbedding": prepare(lambda t: qml.BasisEmbedding(5, W3)),
    "IQPEmbedding": broadcast(lambda t: qml.IQPEmbedding(t, W3, n_repeats=2)),
    "QAOAEmbedding": broadcast(lambda t: qml.QAOAEmbedding(t, make_array(t, 1, 6), W3)),
    "BasicEntanglerLayers": broadcast(lambda t: qml.BasicEntanglerLayers(make_array(t, 2, 3), W3)),
    "StronglyEntanglingLayers": broadcast(lambda t: qml.StronglyEntanglingLayers(make_array(t, 2, 3, 3), W3)),
    "SimplifiedTwoDesign": Case(lambda t: qml.SimplifiedTwoDesign(t, make_array(t, 1, 2, 2), W3)),
    "RandomLayers": Case(lambda t: qml.RandomLayers(make_array(t, 2, 3), W3, seed=1)),
    "GateFabric": prepare(lambda t: qml.GateFabric(make_array(t, 1, 1, 2), W4, HARTREE_FOCK, True), 4),
    "ParticleConservingU1": prepare(lambda t: qml.ParticleConservingU1(make_array(t, 1, 1, 2), W2, [1, 0])),
    "ParticleConservingU2": prepare(lambda t: qml.ParticleConservingU2(make_array(t, 1, 3), W2, [1, 0])),
    "AllSinglesDoubles": prepare(
        lambda t: qml.AllSinglesDoubles(t, W4, HARTREE_FOCK, [[0, 2], [1, 3]], [W4]), 4
    ),
    "UCCSD": prepare(lambda t: qml.UCCSD(t[1:], W4, [[0, 1, 2]], [[[0, 1], [2, 3]]], HARTREE_FOCK), 4),
    "kUpCCGSD": prepare(lambda t: qml.kUpCCGSD(make_array(t, 1, 6), W4, init_state=HARTREE_FOCK), 4),
    "FermionicSingleExcitation": Case(lambda t: qml.FermionicSingleExcitation(t[1], W3)),
    "FermionicDoubleExcitation": Case(lambda t: qml.FermionicDoubleExcitation(t[1], [0, 1], [2, 3]), 4),
    "BasisRotation": Case(lambda t: qml.BasisRotation(W3, make_unitary(t, 3))),
    "ArbitraryStatePreparation": Case(lambda t: qml.ArbitraryStatePreparation(make_array(t, 6), W2)),
    "ArbitraryUnitary": broadcast(lambda t: qml.ArbitraryUnitary(make_array(t, 15), W2)),
    "CosineWindow": prepare(lambda t: qml.CosineWindow(W3)),
    "MottonenStatePreparation": prepare(lambda t: qml.MottonenStatePreparation(make_state(t, 4), [2, 0])),
    "MultiplexerStatePreparation": prepare(
        lambda t: qml.MultiplexerStatePreparation(make_state(t, 4), W2), includes_zero=False
    ),
    "QROMStatePreparation": prepare(
        lambda t: qml.QROMStatePreparation(make_state(t, 2), [0], [1, 2], [3]), 4, includes_zero=False
    ),
    "MPSPrep": prepare(
        lambda t: qml.MPSPrep(
            [math.reshape(make_state(t, 4), (2, 2)), math.convert_like(np.eye(2) + 0j, t)], W2, [2]
        ),
        includes_zero=False,
    ),
    "Superposition": prepare(
        lambda t: qml.Superposition(make_state(t, 2), np.array([[1, 1], [0, 1]]), W2, 2)
    ),
    "AmplitudeAmplification": Case(
        lambda t: qml.AmplitudeAmplification(qml.CRY(t[1], W2), qml.FlipSign(2, W2), 2)
    ),
    "Reflection": Case(lambda t: qml.Reflection(qml.CRY(t[1], W2), t[2])),
    "FlipSign": Case(lambda t: qml.FlipSign([1, 0, 1], W3)),
    "GroverOperator": Case(lambda t: qml.GroverOperator(W3)),
    "GroverOperator-wide": Case(lambda t: qml.GroverOperator(W5), 5),
    "QFT": Case(lambda t: qml.QFT(W3)),
    "QFT-wide": Case(lambda t: qml.QFT(W5), 5),
    "AQFT": Case(lambda t: qml.AQFT(1, W3)),
    "Permute": Case(lambda t: qml.Permute([2, 0, 1], W3)),
    "Adder": Case(lambda t: qml.Adder(3, W3)),
    "PhaseAdder": Case(lambda t: qml.PhaseAdder(3, W3)),
    "Multiplier": Case(lambda t: qml.Multiplier(3, W2, work_wires=[2, 3]), 4),
    "OutAdder": Case(lambda t: qml.OutAdder([0], [1], [2, 3]), 4),
    "OutMultiplier": Case(lambda t: qml.OutMultiplier([0], [1], [2, 3]), 4),
    "OutPoly": Case(lambda t: qml.OutPoly(lambda x, y: x * y + x, [[0], [1]], [2, 3]), 4),
    "ModExp": Case(lambda t: qml.ModExp([0], [1, 2], 3, work_wires=[3, 4]), 5),
    "SemiAdder": Case(lambda t: qml.SemiAdder([0], [1, 2], [3]), 4),
    "TemporaryAND": Case(lambda t: qml.TemporaryAND(W3, control_values=(1, 0))),
    "ControlledSequence": Case(lambda t: qml.ControlledSequence(qml.RX(t[1], 2), W2)),
    "Select": Case(
        lambda t: qml.Select([qml.RX(t[1], 2), qml.QubitUnitary(make_unitary(t, 2), 2), X(2)], W2)
    ),
    "SelectPauliRot": Case(lambda t: qml.SelectPauliRot(make_array(t, 4), W2, 2, "Y")),
    "PrepSelPrep": Case(
        lambda t: qml.PrepSelPrep(qml.dot(t[1:], [X(1), Z(1) @ Y(2)]), [0]), includes_zero=False
    ),
    "Qubitization": Case(
        lambda t: qml.Qubitization(qml.dot(t[1:], [X(1), Z(1) @ Y(2)]), [0]), includes_zero=False
    ),
    "FABLE": Case(lambda t: qml.FABLE(make_array(t, 2, 2) / 8, W3)),
    "GQSP": Case(lambda t: qml.GQSP(qml.RX(t[1], 1), make_array(t, 3, 2), 0)),
    "QSVT": Case(
        lambda t: qml.QSVT(qml.RY(t[0], 0), [qml.PCPhase(t[1], 1, 0), qml.RZ(t[2], 0), qml.RZ(0.3, 0)])
    ),
    "HilbertSchmidt": Case(lambda t: qml.HilbertSchmidt(qml.RX(t[1], 1), qml.RY(t[2], 0))),
    "LocalHilbertSchmidt": Case(lambda t: qml.LocalHilbertSchmidt(qml.CRX(t[1], [2, 3]), qml.CZ(W2)), 4),
    "IQP": Case(lambda t: qml.IQP(t, 3, [[[0]], [[1, 2]], [[0, 2]]])),
    "QuantumPhaseEstimation": Case(lambda t: qml.QuantumPhaseEstimation(make_unitary(t, 2), [0], [1, 2])),
    "QuantumPhaseEstimation-gate": Case(
        lambda t: qml.QuantumPhaseEstimation(qml.RX(t[1], 0), estimation_wires=[1, 2])
    ),
    "QuantumPhaseEstimation-evolution": Case(
        lambda t: qml.QuantumPhaseEstimation(qml.evolve(X(0) + Z(0), t[1]), estimation_wires=[1, 2])
    ),
    "QuantumMonteCarlo": Case(
        lambda t: qml.QuantumMonteCarlo(np.array([0.3, 0.7]), lambda k: 0.2 + k / 2, W2, [2])
    ),
    "QROM": Case(lambda t: qml.QROM(QRAM_DATA, W2, [2], [3]), 4),
    "BBQRAM": Case(lambda t: qml.BBQRAM(QRAM_DATA[:2], [0], [1], [2, 3, 4, 5]), 6),
    "HybridQRAM": Case(lambda t: qml.HybridQRAM(QRAM_DATA, W2, [2], [3, 4, 5, 6, 7], 1), 8),
    "SelectOnlyQRAM": Case(lambda t: qml.SelectOnlyQRAM(QRAM_DATA, W2, [2])),
    "ApproxTimeEvolution": Case(lambda t: qml.ApproxTimeEvolution(make_hamiltonian(t), t[2] + 1, 2)),
    "CommutingEvolution": Case(
        lambda t: qml.CommutingEvolution(qml.dot([t[0], -1.0], [X(0) @ Y(1), Y(0) @ X(1)]), t[2] + 1)
    ),
    "TrotterProduct": Case(
        lambda t: qml.TrotterProduct(make_hamiltonian(t), t[2] + 1, 2, 2, check_hermitian=False)
    ),
    "TrotterProduct-constant_time": Case(
        lambda t: qml.TrotterProduct(make_hamiltonian(t), 0.8, 2, check_hermitian=False)
    ),
    "ApproxTimeEvolution-constant_time": Case(lambda t: qml.ApproxTimeEvolution(make_hamiltonian(t), 0.8, 2)),
    "QDrift": Case(lambda t: qml.QDrift(X(0) @ X(1) + 0.5 * Z(0), t[1], n=4, seed=1)),
    "TrotterizedQfunc": Case(lambda t: qml.trotterize(apply_evolution, n=2)(t[1], t[2], wires=W2)),
    "TwoLocalSwapNetwork": Case(
        lambda t: qml.templates.TwoLocalSwapNetwork(W3, lambda index, wires, param: qml.CRY(param, index), t)
    ),
    "MERA": Case(lambda t: qml.MERA(W4, 2, apply_block, 2, make_array(t, 5, 2)), 4),
    "MPS": Case(lambda t: qml.MPS(W3, 2, apply_block, 2, make_array(t, 2, 2))),
    "TTN": Case(lambda t: qml.TTN(W4, 2, apply_block, 2, make_array(t, 3, 2)), 4),
    "SubroutineOp": Case(lambda t: apply_subroutine(t[1], W2)),
}

MEASUREMENTS = {
    **{f"{cls.__name__}-observable": observe(lambda t, cls=cls: cls(1)) for cls in (X, Y, Z, qml.H, qml.I)},
    "Hermitian": observe(lambda t: qml.Hermitian(make_hermitian(t, 4), [2, 0])),
    "Hermitian-constant": observe(lambda t: qml.Hermitian(SPARSE.toarray(), [2, 0])),
    "BasisStateProjector": observe(lambda t: qml.Projector([1, 0], [2, 0])),
    "StateVectorProjector": observe(lambda t: qml.Projector(make_state(t, 4), [2, 0])),
    "LinearCombination": observe(lambda t: qml.Hamiltonian(t, [X(0) @ X(1), Z(0), qml.I(2)])),
    "LinearCombination-list": observe(lambda t: qml.Hamiltonian([t[1], 0.5], [Z(0), qml.H(1)])),
    "Sum-observable": observe(lambda t: make_hamiltonian(t) + qml.Hermitian(make_hermitian(t, 2), 1)),
    "SProd-observable": observe(lambda t: qml.s_prod(t[1], qml.s_prod(t[2], Y(0)))),
    "Prod-observable": observe(
        lambda t: qml.prod(qml.s_prod(t[1], Z(0)), qml.Hermitian(make_hermitian(t, 2), 1))
    ),
    "Prod-pauli": observe(lambda t: qml.prod(qml.s_prod(t[1], Z(0)) + X(0), qml.s_prod(t[2], Y(1)) + Z(2))),
    "Pow-observable": observe(lambda t: qml.pow(make_hamiltonian(t), 2)),
    "Adjoint-observable": observe(lambda t: qml.adjoint(make_hamiltonian(t))),
    "Exp-observable": observe(lambda t: qml.exp(Z(0) @ X(1), t[1])),
    "SparseHamiltonian": measure(lambda t: qml.expval(qml.SparseHamiltonian(SPARSE, [2, 0]))),
    "SparseHamiltonian-sum": measure(
        lambda t: qml.expval(qml.SparseHamiltonian(SPARSE, [2, 0]) + qml.s_prod(t[1], X(1)))
    ),
    "ExpectationMP": measure(lambda t: qml.expval(2 * qml.measure(0) + qml.measure(1))),
    "ExpectationMP-eigenvalues": measure(
        lambda t: qml.measurements.ExpectationMP(wires=qml.wires.Wires(1), eigvals=t[1:])
    ),
    "VarianceMP": measure(lambda t: qml.var(qml.measure(0))),
    "ProbabilityMP": measure(lambda t: (qml.probs([2, 0]), qml.probs(), qml.probs(op=X(0) @ Y(1)))),
    "StateMP": measure(lambda t: qml.state()),
    "DensityMatrixMP": measure(lambda t: qml.density_matrix([2, 0])),
    "PurityMP": measure(lambda t: qml.purity([2, 0])),
    "VnEntropyMP": measure(lambda t: qml.vn_entropy([1], log_base=2)),
    "MutualInfoMP": measure(lambda t: qml.mutual_info([0], [2])),
}

CASES = OPERATIONS | CHANNELS | TEMPLATES | MEASUREMENTS

#: Measurements that need shots, each with an estimate of <Z(0)> from its result.
SAMPLED_MEASUREMENTS = {
    "SampleMP": (lambda: qml.sample(Z(0)), np.mean),
    "CountsMP": (lambda: qml.counts(wires=0), lambda counts: 2 * counts["0"] / sum(counts.values()) - 1),
    "ClassicalShadowMP": (lambda: qml.classical_shadow(0), lambda x: qml.ClassicalShadow(*x).expval(Z(0))),
    "ShadowExpvalMP": (lambda: qml.shadow_expval(Z(0)), float),
}

_EXCLUDED_NAMES = {
    "abstract, or its constructor returns a subclass": """Operator Operation Channel
        StatePrepBase CompositeOp SymbolicOp ScalarSymbolicOp Projector MeasurementProcess
        MeasurementTransform SampleMeasurement StateMeasurement""",
    "a placeholder that PennyLane uses internally": "NullMeasurement TmpPauliRot",
    "part of the case of Allocate": "Deallocate",
    "for continuous-variable devices": """CVOperation CVObservable DisplacementEmbedding SqueezingEmbedding
        CVNeuralNetLayers Interferometer""",
    "for qutrit devices": "QutritBasisStatePreparation",
    "not run by default.qubit": "PauliMeasure SumOfSlatersPrep",
    "a wrapper for Qualtran, which decomposes into the classes here": "FromBloq",
}
_EXCLUDED_MODULES = {
    "pennylane.ops.cv": "for continuous-variable devices",
    "pennylane.ops.qutrit": "for qutrit devices",
}


def discover_classes():
    """Return every class of operator or measurement that PennyLane exports, by name."""
    modules = [
        qml,
        qml.ops,
        qml.ops.op_math,
        qml.ops.qubit,
        qml.templates,
        qml.measurements,
        qml.pulse,
        qml.allocation,
    ]
    return {
        cls.__name__: cls
        for module in modules
        for name, cls in inspect.getmembers(module, inspect.isclass)
        if issubclass(cls, Operator | MeasurementProcess) and not name.startswith("_")
    }


def get_exclusion_reason(cls):
    """Return why a class has no case, or None."""
    reasons = [reason for module, reason in _EXCLUDED_MODULES.items() if cls.__module__.startswith(module)]
    reasons += [reason for reason, names in _EXCLUDED_NAMES.items() if cls.__name__ in names.split()]
    return reasons[0] if reasons else None
