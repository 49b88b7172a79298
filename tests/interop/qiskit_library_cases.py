"""Example instances of everything that ``qiskit.circuit.library`` exports."""

import inspect

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import library
from qiskit.quantum_info import (
    Operator,
    Pauli,
    SparseObservable,
    SparsePauliOp,
    random_hermitian,
    random_statevector,
    random_unitary,
)
from qiskit.synthesis import SuzukiTrotter

EXPORTS = {name: value for name, value in vars(library).items() if name[0] != "_" and callable(value)}

EXCLUSION_REASONS = {
    "BlueprintCircuit": "an abstract class",
    "FunctionalPauliRotations": "an abstract class",
    "get_standard_gate_name_mapping": "not a circuit; its gates are exports too",
    "Measure": "Statevector and DensityMatrix reject it; see test_qiskit.py",
    "PauliProductMeasurement": "Statevector and DensityMatrix reject it; see test_qiskit.py",
    "WeightedSumGate": "it has no definition, so Statevector and from_qiskit reject it; see test_qiskit.py",
}

# A required argument with one of these names is an angle, unless the export has an entry in ARGUMENTS.
ANGLE_NAMES = {"theta", "phi", "lam", "gamma", "phase", "v_x", "v_y", "v_z"}

# The value of any other required argument, by its name.
COMMON_ARGUMENTS = {
    "adjacency_matrix": [[0, 1, 1], [1, 0, 0], [1, 0, 0]],
    "diag": list(np.exp(1j * np.arange(8) ** 2)),
    "expression": "(a | ~b) & (b ^ c)",
    "f": [1, -1, -1, -1],
    "g": [1, 1, -1, -1],
    "feature_dimension": 3,
    "interactions": [[6, 5, 3], [5, 4, 5], [3, 5, 1]],
    "num_ctrl_qubits": 3,
    "num_qubits": 3,
    "num_state_qubits": 2,
    "num_variable_qubits": 3,
    "angle_list": [0.3, -1.2, 2.5, 4.0],
    "scaling": 0.25,
}

# It stands for an angle in ARGUMENTS.
ANGLE = object()

NONCOMMUTING = SparsePauliOp(["IXZ", "ZZI", "YIX", "III"], [0.7, -0.4, 1.1, 0.3])
COMMUTING = SparsePauliOp(["IZZ", "ZIZ", "XXX", "III"], [0.7, -0.4, 1.1, 0.3])
PROJECTORS = SparseObservable.from_list([("1+Z", 0.8), ("1r0", -0.5), ("1XI", 0.3)])
AMPLITUDES = random_statevector(8, seed=0).data
SPARSE_AMPLITUDES = [0, 0.6, 0, 0, -0.8, 0, 0, 0]
ONE_QUBIT_MATRICES = [random_unitary(2, seed=seed).data for seed in range(4)]
PIECEWISE_LINEAR = {"breakpoints": [0, 2], "slopes": [0.3, -0.7], "offsets": [0.1, 0.9]}
PIECEWISE_POLYNOMIAL = {"breakpoints": [0, 2, 4], "coeffs": [[0.1, 0.4], [0.3, -0.2, 0.5]]}
QUADRATIC = {"num_result_qubits": 3, "quadratic": [[1, 2], [0, 1]], "linear": [1, -1], "offset": 1}
LINEAR_AMPLITUDE = {"slope": 0.5, "offset": 0.1, "domain": (0, 3), "image": (0, 2)}


def make_evolution_circuit():
    circuit = QuantumCircuit(3)
    circuit.append(library.PauliEvolutionGate(NONCOMMUTING, 0.8), [2, 0, 1])
    return circuit


def make_oracle():
    circuit = QuantumCircuit(3)
    circuit.cz(0, 2)
    return circuit


def make_ansatz():
    return library.real_amplitudes(2, reps=1)


# The keyword arguments of each instance, beyond the common ones. A function is called for its value.
ARGUMENTS = {
    ("AND", "AndGate", "OR", "OrGate"): [{}, {"flags": [1, 0, -1]}],
    ("BitwiseXorGate", "XOR"): [{"amount": 5}],
    ("CDKMRippleCarryAdder", "VBERippleCarryAdder"): [{"kind": kind} for kind in ("full", "half", "fixed")],
    ("CUGate", "CRYGate", "CXGate", "CCXGate", "CSwapGate", "MCPhaseGate"): [{}, {"ctrl_state": 0}],
    ("DraperQFTAdder",): [{"kind": "half"}, {"kind": "fixed"}],
    ("EfficientSU2", "ExcitationPreserving", "RealAmplitudes"): [{"num_qubits": 3, "reps": 1}],
    ("efficient_su2", "real_amplitudes"): [{"reps": 1}],
    ("excitation_preserving",): [{"reps": 1}, {"reps": 1, "mode": "fsim"}],
    ("EvolvedOperatorAnsatz", "evolved_operator_ansatz"): [
        {"operators": [NONCOMMUTING, COMMUTING], "flatten": False},
        {"operators": [NONCOMMUTING], "flatten": True},
        {"operators": [Operator(NONCOMMUTING)]},
    ],
    ("GMS",): [{"theta": [[0, 0.3, 0.5], [0, 0, -1.1], [0, 0, 0]]}],
    # These format their angles as numbers, and so cannot take parameters.
    ("GR",): [{"theta": 0.7, "phi": -1.9}],
    ("GRX", "GRY"): [{"theta": 0.7}],
    ("GroverOperator", "grover_operator"): [{"oracle": make_oracle}],
    ("HamiltonianGate",): [{"data": random_hermitian(4, seed=0), "time": ANGLE}],
    ("hamiltonian_variational_ansatz",): [{"hamiltonian": NONCOMMUTING}],
    ("HRSCumulativeMultiplier",): [{"num_state_qubits": 1}],
    ("Initialize", "StatePreparation"): [
        {"params": AMPLITUDES},
        {"params": SPARSE_AMPLITUDES},
        {"params": "+r1l-"},
        {"params": 6},
    ],
    ("IntegerComparator", "IntegerComparatorGate"): [{"num_state_qubits": 2, "value": 2, "geq": False}],
    ("Isometry",): [
        {"isometry": random_unitary(8, seed=0).data[:, :2], "num_ancillas_zero": 0, "num_ancillas_dirty": 0}
    ],
    ("LinearAmplitudeFunction", "LinearAmplitudeFunctionGate"): [LINEAR_AMPLITUDE],
    ("LinearFunction",): [{"linear": [[1, 1, 0], [0, 1, 1], [0, 0, 1]]}],
    ("LinearPauliRotations", "LinearPauliRotationsGate"): [
        {"num_state_qubits": 2, "slope": 0.4, "offset": 1}
    ],
    ("MCGupDiag",): [
        {"gate": ONE_QUBIT_MATRICES[0], "num_controls": 2, "num_ancillas_zero": 0, "num_ancillas_dirty": 0}
    ],
    ("MCMT", "MCMTGate", "MCMTVChain"): [
        {"gate": gate, "num_ctrl_qubits": 2, "num_target_qubits": count}
        for gate, count in [(library.HGate(), 2), (library.RYGate(0.7), 1)]
    ],
    ("MCXGate", "MCXGrayCode", "MCXRecursive"): [
        {"num_ctrl_qubits": 5},
        {"num_ctrl_qubits": 3, "ctrl_state": 2},
    ],
    ("MCXVChain",): [
        {"num_ctrl_qubits": 3},
        {"num_ctrl_qubits": 2, "dirty_ancillas": True, "relative_phase": True},
        {"num_ctrl_qubits": 4, "dirty_ancillas": True, "relative_phase": True, "action_only": True},
    ],
    ("RGQFTMultiplier",): [{"num_result_qubits": 2}],
    ("NLocal",): [
        {
            "num_qubits": 3,
            "rotation_blocks": make_ansatz,
            "entanglement_blocks": library.CZGate(),
            "entanglement": "linear",
        }
    ],
    ("n_local", "TwoLocal"): [
        {"num_qubits": 3, "rotation_blocks": "ry", "entanglement_blocks": "crx", "reps": 1}
    ],
    ("PauliEvolutionGate",): [
        {"operator": NONCOMMUTING, "time": ANGLE},
        {"operator": NONCOMMUTING, "time": ANGLE, "synthesis": SuzukiTrotter()},
        {"operator": COMMUTING, "time": ANGLE},
        {"operator": [COMMUTING, NONCOMMUTING], "time": ANGLE},
        {"operator": PROJECTORS, "time": ANGLE},
        {"operator": SparseObservable("10"), "time": ANGLE},
        {"operator": Pauli("-XIY"), "time": ANGLE},
        {"operator": SparsePauliOp(["IIIX", "IIIZ", "XXII", "ZIII", "IIYI"]), "time": ANGLE},
    ],
    ("PauliFeatureMap", "pauli_feature_map"): [{"feature_dimension": 3, "paulis": ["X", "YZ"], "reps": 1}],
    ("PauliGate",): [{"label": "XIYZ"}],
    ("PauliProductRotationGate",): [{"pauli": Pauli("-XIYZ"), "angle": ANGLE}],
    ("PauliTwoDesign", "pauli_two_design"): [{"num_qubits": 3, "reps": 1, "seed": 0}],
    ("Permutation", "PermutationGate"): [{"pattern": [2, 0, 1]}],
    ("PhaseEstimation", "phase_estimation"): [
        {"num_evaluation_qubits": 2, "unitary": make_oracle},
        {"num_evaluation_qubits": 1, "unitary": make_evolution_circuit},
    ],
    ("PiecewiseChebyshev", "PiecewiseChebyshevGate"): [
        {"f_x": lambda: np.arctan, "degree": 1, "breakpoints": [1, 3], "num_state_qubits": 2}
    ],
    ("PiecewiseLinearPauliRotations", "PiecewiseLinearPauliRotationsGate"): [
        {"num_state_qubits": 2, **PIECEWISE_LINEAR}
    ],
    ("PiecewisePolynomialPauliRotations", "PiecewisePolynomialPauliRotationsGate"): [
        {"num_state_qubits": 2, **PIECEWISE_POLYNOMIAL}
    ],
    ("PolynomialPauliRotations", "PolynomialPauliRotationsGate"): [
        {"num_state_qubits": 2, "coeffs": [0.1, 0.5, -0.3]}
    ],
    ("QAOAAnsatz", "qaoa_ansatz"): [
        {"cost_operator": COMMUTING},
        {"cost_operator": NONCOMMUTING, "mixer_operator": COMMUTING, "flatten": False},
    ],
    ("QFT",): [{"num_qubits": 3}, {"num_qubits": 4, "approximation_degree": 1, "inverse": True}],
    ("QuadraticForm", "QuadraticFormGate"): [QUADRATIC],
    ("QuantumVolume", "quantum_volume", "random_bitwise_xor", "random_iqp"): [{"seed": 1}],
    ("UCGate",): [{"gate_list": ONE_QUBIT_MATRICES, "up_to_diagonal": flag} for flag in (False, True)],
    ("UCPauliRotGate",): [{"rot_axis": "X"}],
    ("UniformSuperpositionGate",): [{"num_superpos_states": 6}],
    ("UnitaryGate",): [{"data": random_unitary(dimension, seed=0)} for dimension in (2, 4, 8)],
    ("UnitaryOverlap", "unitary_overlap"): [{"unitary1": make_ansatz, "unitary2": make_ansatz}],
    ("WeightedAdder",): [{"num_state_qubits": 2, "weights": [1, 2]}],
    ("XXMinusYYGate", "XXPlusYYGate"): [{"beta": ANGLE}],
}


def list_arguments(name):
    """Return the keyword arguments of each instance of an export. One that lacks a value raises KeyError."""
    parameters = inspect.signature(EXPORTS[name]).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    instances = next((value for names, value in ARGUMENTS.items() if name in names), [{}])
    defaults = COMMON_ARGUMENTS | dict.fromkeys(ANGLE_NAMES, ANGLE)
    return [
        {key: defaults[key] for key in required if key not in instance} | instance for instance in instances
    ]


def create_instance(name, arguments, create_angle):
    """Return the gate or the circuit that an export makes of ``arguments``."""
    values = {
        key: create_angle(key) if value is ANGLE else value() if inspect.isfunction(value) else value
        for key, value in arguments.items()
    }
    return EXPORTS[name](**values)
