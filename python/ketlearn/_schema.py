"""The Rust structs that models take and return. scripts/generate_schema.py generates this file."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Method: TypeAlias = Literal["emulate", "circuit"]


class AdiabaticMemory(TypedDict):
    gamma: float
    method: Method
    shots: int
    steps: int | None
    time: float | None


class AltaiskyParams(TypedDict):
    activation: Sequence[Sequence[Sequence[float]]] | None
    learning_rate: float | None
    max_iter: int


class AmplitudeEstimation(TypedDict):
    clock_qubits: int
    repeats: int


class ArchitectureCircuit(TypedDict):
    circuit: Any


Architecture: TypeAlias = (
    Literal["reuploading", "dressed", "amplitude", "conv-pool", "linear"] | ArchitectureCircuit
)

Array: TypeAlias = Literal["spatial", "time"]

MachineType: TypeAlias = Literal["classical", "quantum", "bound"]

Sampler: TypeAlias = Literal["exact", "monte-carlo", "annealer"]


class BoltzmannParams(TypedDict):
    field: float
    hidden_links: bool
    learning_rate: float
    machine: MachineType | None
    max_iter: int | None
    n_hidden: int
    penalty: float
    sampler: Sampler | None
    seed: int
    threshold: float


class BoltzmannSummary(TypedDict):
    loss_history: Sequence[float]
    machine: MachineType
    sampler: Sampler
    signed: bool


class Bounds(TypedDict):
    delta: float | None
    unit: float | None


ClassWeight: TypeAlias = Literal["none", "balanced"] | Sequence[float]


class CostParameters(TypedDict):
    delta: float
    eta: float
    kappa: float
    mu: float
    step_cost: float | None


class ClusterSummary(TypedDict):
    cost_parameters: CostParameters | None
    delta: float | None
    inertia: float
    n_iter: int
    shots: int | None
    single_precision: bool
    unit: float | None


class ClusterAttributes(TypedDict):
    from_table: bool
    summary: ClusterSummary


class DeltaKMeansParams(TypedDict):
    delta: float | None
    unit: float | None


class QMeansParams(TypedDict):
    delta: float | None
    failure_probability: float
    unit: float | None


Minimum: TypeAlias = Literal["quantum", "exact"]

ClusterReadout: TypeAlias = Literal["A", "B"]

Shots: TypeAlias = Literal["auto", "none"] | int


class CentroidFreeKMeansParams(TypedDict):
    minimum: Minimum
    readout: ClusterReadout
    shots: Shots


Overlap: TypeAlias = Literal["hadamard", "norm-state", "swap"]


class OverlapKMeansParams(TypedDict):
    shots: Shots
    test: Overlap


class QuantumKMediansParams(TypedDict):
    minimum: Minimum


Init: TypeAlias = Literal["k-means++", "random"] | Sequence[Sequence[float]]


class ClusterParams(TypedDict):
    init: Init
    max_iter: int
    method: Method
    n_clusters: int
    n_init: int | None
    seed: int
    tol: float


Collapse: TypeAlias = Literal["nearest", "sample"]


class CompletionMemory(TypedDict):
    iterations: int | None
    max_attempts: Shots
    method: Method


Components: TypeAlias = Literal["none"] | int | float


class DotArrayParams(TypedDict):
    max_iter: int
    n_init: int
    n_slices: int
    seed: int
    shared: bool


class DotNetwork(TypedDict):
    array: Array
    max_iter: int
    n_init: int
    n_qubits: int | None
    n_slices: int


class ElementNeuron(TypedDict):
    neuron: Sequence[int]


class ElementDephase(TypedDict):
    dephase: Sequence[int]


class ElementBellPair(TypedDict):
    bell_pair: Sequence[int]


Element: TypeAlias = ElementNeuron | ElementDephase | ElementBellPair

Encoding: TypeAlias = Literal["angle", "amplitude", "iqp", "zz"]

Precision: TypeAlias = Literal["float32", "float64"]


class SourceTemplateTemplateFields(TypedDict):
    encoding: Encoding
    repeats: int


class SourceTemplate(TypedDict):
    template: SourceTemplateTemplateFields


class SourceCircuitCircuitFields(TypedDict):
    circuit: Any
    weights: Sequence[float]


class SourceCircuit(TypedDict):
    circuit: SourceCircuitCircuitFields


Source: TypeAlias = SourceTemplate | SourceCircuit


class FeatureMap(TypedDict):
    dtype: Precision
    noise: Any
    seed: int
    shots: int | None
    source: Source


class FidelityKernel(TypedDict):
    feature_map: FeatureMap


class FuzzyMemory(TypedDict):
    n_levels: int
    shots: int
    tolerance: float


class HammingMemory(TypedDict):
    b: int | None
    max_attempts: Shots
    method: Method


Update: TypeAlias = Literal["steepest", "ordered", "random", "synchronous"]


class Hopfield(TypedDict):
    gain: float | None
    max_sweeps: int
    thresholds: Sequence[float] | None
    tolerance: float
    update: Update


class JobResources(TypedDict):
    circuit_runs: int
    cx_gates: int | None
    depth: int | None
    one_qubit_gates: int | None
    qram_queries: int
    qubits: int
    shots: int | None


class KakMemory(TypedDict):
    eigenvalues: Sequence[float] | None


class KernelFidelity(TypedDict):
    fidelity: FidelityKernel


class ProjectedKernel(TypedDict):
    feature_map: FeatureMap
    gamma: float


class KernelProjected(TypedDict):
    projected: ProjectedKernel


Kernel: TypeAlias = Literal["rbf"] | KernelFidelity | KernelProjected


class KernelAttributes(TypedDict):
    bandwidth: float
    regularization: float
    support: Sequence[int]


Reduce: TypeAlias = Literal["auto", "pca", "none"]

Scale: TypeAlias = Literal["auto", "standard", "minmax", "none"]


class KernelParams(TypedDict):
    C: float | None
    alpha: float | None
    bandwidth: float | None
    cache_size: float
    class_weight: ClassWeight
    fit_intercept: bool
    kernel: Kernel
    n_qubits: int | None
    reduce: Reduce
    scale: Scale
    seed: int
    tol: float


class LossHistory(TypedDict):
    loss_history: Sequence[float]


class MemoryAttributes(TypedDict):
    b: int | None
    max_attempts: int | None


class HopfieldParams(TypedDict):
    gain: float | None
    max_sweeps: int
    thresholds: Sequence[float] | None
    tolerance: float
    update: Update


class FuzzyMemoryParams(TypedDict):
    n_levels: int
    shots: int
    tolerance: float


class KakMemoryParams(TypedDict):
    eigenvalues: Sequence[float] | None


class PerusMemoryParams(TypedDict):
    pass


class CompletionMemoryParams(TypedDict):
    iterations: int | None
    max_attempts: Shots
    method: Method


class HammingMemoryParams(TypedDict):
    b: int | None
    max_attempts: Shots
    method: Method


class AdiabaticMemoryParams(TypedDict):
    gamma: float
    method: Method
    shots: int
    steps: int | None
    time: float | None


class TransverseHopfieldParams(TypedDict):
    beta: float
    field: float
    tolerance: float


Solver: TypeAlias = Literal["trajectories", "density", "mean-field"]


class WalkMemoryParams(TypedDict):
    gamma: float
    kappa: float
    shots: int
    solver: Solver
    time: float


class OpenHopfieldParams(TypedDict):
    beta: float
    omega: float
    shots: int
    solver: Solver
    time: float


class MemoryParams(TypedDict):
    seed: int


class ModelResources(TypedDict):
    fit: JobResources
    prediction: JobResources


class MultiLevelNetwork(TypedDict):
    learning_rate: float
    max_iter: int
    n_hidden: int
    n_levels: int
    steepness: float


Nearest: TypeAlias = Literal["points", "mean"]


class NeighborsAttributes(TypedDict):
    epsilon: float
    estimation: AmplitudeEstimation | None


class NeighborsParams(TypedDict):
    epsilon: float | None
    method: Method
    n_neighbors: int
    n_qubits: int | None
    nearest: Nearest
    reduce: Reduce
    scale: Scale
    seed: int


class PerceptronParams(TypedDict):
    max_iter: int


class SiomauPerceptronParams(TypedDict):
    n_qubits: int | None


class SuperposedNetworksParams(TypedDict):
    collapse: Collapse


class DotNetworkParams(TypedDict):
    array: Array
    max_iter: int
    n_init: int
    n_qubits: int | None
    n_slices: int


class SearchedNetworkParams(TypedDict):
    method: Method
    n_hidden: int
    n_qubits: int | None
    weight_bits: int


class WeightlessNetworkParams(TypedDict):
    fan_in: int
    method: Method
    n_qubits: int | None


class MultiLevelNetworkParams(TypedDict):
    learning_rate: float
    max_iter: int
    n_hidden: int
    n_levels: int
    steepness: float


class NeuronParams(TypedDict):
    reduce: Reduce
    scale: Scale
    seed: int


class OpenHopfield(TypedDict):
    beta: float
    omega: float
    shots: int
    solver: Solver
    time: float


Optimizer: TypeAlias = Literal["adam", "lbfgs", "spsa", "natural", "nelder-mead"]


class PcaParams(TypedDict):
    clock_qubits: int | None
    copies: int | None
    method: Method
    n_components: Components
    precision: float
    seed: int
    shots: Shots


class PcaSummary(TypedDict):
    clock_qubits: int
    mean: Sequence[float]
    noise_variance: float
    rank: int
    ratios: Sequence[float]
    resources: Any
    rows: int
    total_variance: float
    unseen: int


class Perceptron(TypedDict):
    max_iter: int


class PerusMemory(TypedDict):
    pass


class Polynomial(TypedDict):
    coef0: float
    degree: int


class SearchedNetwork(TypedDict):
    method: Method
    n_hidden: int
    n_qubits: int | None
    weight_bits: int


class SiomauPerceptron(TypedDict):
    n_qubits: int | None


class SuperposedNetworks(TypedDict):
    collapse: Collapse


class SvmParams(TypedDict):
    C: float
    method: Method
    polynomial: Polynomial | None
    precision: float
    reduce: Reduce
    scale: Scale
    seed: int
    shots: Shots


class TransverseHopfield(TypedDict):
    beta: float
    field: float
    tolerance: float


class UnitaryParams(TypedDict):
    locality: int | None
    max_iter: int
    n_init: int
    outputs: Sequence[int]
    seed: int
    wiring: Sequence[Element]


class VariationalAttributes(TypedDict):
    loss_history: Sequence[float]
    penalty: float
    validation_history: Sequence[float]


class VariationalParams(TypedDict):
    architecture: Architecture
    batch_size: int | None
    dtype: Precision
    early_stopping: bool
    entangle: bool
    learning_rate: float
    max_iter: int | None
    n_iter_no_change: int
    n_layers: int
    n_qubits: int | None
    noise: Any
    optimizer: Optimizer
    penalty: float | None
    reduce: Reduce
    scale: Scale
    seed: int
    shots: int | None
    tol: float
    validation_fraction: float


class WalkMemory(TypedDict):
    gamma: float
    kappa: float
    shots: int
    solver: Solver
    time: float


class WeightlessNetwork(TypedDict):
    fan_in: int
    method: Method
    n_qubits: int | None
