# scripts/generate_stubs.py generates this file from crates/python.

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, SupportsFloat, SupportsIndex, final

from numpy.typing import NDArray

import ketlearn
from ketlearn import _schema
from ketlearn._core import Circuit, Expr, Model, Readout, Table, Target

@final
class Boltzmann:
    def __new__(cls, model: Model, context: tuple[SupportsIndex | None, Any]) -> Boltzmann: ...
    @staticmethod
    def anneal(
        variable_count: SupportsIndex,
        terms: Sequence[tuple[SupportsIndex, SupportsIndex, SupportsFloat | SupportsIndex]],
        is_qubo: bool,
        settings: Mapping[str, Any],
    ) -> tuple[NDArray[Any], NDArray[Any], float | None]: ...
    def compute_log_likelihoods(self, x: NDArray[Any], use_bound: bool) -> NDArray[Any]: ...
    def compute_log_partition(self) -> float: ...
    def copy_parameters(self) -> tuple[float, NDArray[Any], NDArray[Any]]: ...
    def estimate_moments(
        self, count: SupportsIndex, sampler: Any | None, seed: SupportsIndex
    ) -> tuple[NDArray[Any], NDArray[Any], float]: ...
    @staticmethod
    def fit(
        params: _schema.BoltzmannParams,
        x: NDArray[Any],
        names: Sequence[str] | None,
        context: tuple[SupportsIndex | None, Any],
        callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
    ) -> Model: ...
    @staticmethod
    def from_ising(
        field: SupportsFloat | SupportsIndex,
        bias: NDArray[Any],
        weights: NDArray[Any],
        n_hidden: SupportsIndex,
    ) -> Model: ...
    def sample(self, count: SupportsIndex, sampler: Any | None, seed: SupportsIndex) -> NDArray[Any]: ...

@final
class Clustering:
    def __new__(cls, model: Model, context: tuple[SupportsIndex | None, Any]) -> Clustering: ...
    def assign(self, rows: NDArray[Any]) -> NDArray[Any]: ...
    def build_distance_circuit(self, row: NDArray[Any], members: NDArray[Any]) -> ketlearn.Circuit: ...
    def compute_inertia(self, rows: NDArray[Any], weights: NDArray[Any] | None) -> float: ...
    def copy_centers(self) -> NDArray[Any]: ...
    def copy_labels(self) -> NDArray[Any]: ...
    @staticmethod
    def fit(
        params: Mapping[str, Any],
        rows: NDArray[Any],
        weights: NDArray[Any] | None,
        names: Sequence[str] | None,
        context: tuple[SupportsIndex | None, Any],
        callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
    ) -> Model: ...
    def transform(self, rows: NDArray[Any]) -> NDArray[Any]: ...

@final
class Convolution:
    def __new__(cls, settings: Mapping[str, Any]) -> Convolution: ...
    def apply_readout(
        self, arrays: tuple[Any, Any, Sequence[Any]], seed: SupportsIndex, threads: SupportsIndex
    ) -> NDArray[Any]: ...
    def backward(
        self, saved_arrays: Sequence[NDArray[Any]], cotangent: NDArray[Any], seed: SupportsIndex
    ) -> list[NDArray[Any]]: ...
    def count_resources(
        self, patch_size: SupportsIndex, output_count: SupportsIndex
    ) -> dict[str, int | None]: ...
    def forward(
        self, images: NDArray[Any], kernels: NDArray[Any], seed: SupportsIndex
    ) -> list[NDArray[Any]]: ...
    def perturb_gradient(
        self, gradient: NDArray[Any], is_weight_gradient: bool, seed: SupportsIndex
    ) -> None: ...

@final
class Deep:
    @staticmethod
    def build_phase_circuit(
        qubits: SupportsIndex, depth: SupportsIndex
    ) -> tuple[ketlearn.Circuit, list[int]]: ...
    @staticmethod
    def compute_fidelities(
        model: Model, inputs: NDArray[Any], targets: NDArray[Any], context: tuple[SupportsIndex | None, Any]
    ) -> NDArray[Any]: ...
    @staticmethod
    def fit_network(
        params: _schema.UnitaryParams,
        inputs: NDArray[Any],
        targets: NDArray[Any],
        context: tuple[SupportsIndex | None, Any],
        callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
    ) -> Model: ...
    @staticmethod
    def make_layered_params(widths: Sequence[SupportsIndex]) -> _schema.UnitaryParams: ...
    @staticmethod
    def predict_density_matrices(
        model: Model, inputs: NDArray[Any], context: tuple[SupportsIndex | None, Any]
    ) -> NDArray[Any]: ...
    @staticmethod
    def recognize_phase(states: NDArray[Any], depth: SupportsIndex, method: str) -> NDArray[Any]: ...

@final
class Diagnostics:
    def __new__(
        cls, n_samples: SupportsIndex, seed: SupportsIndex, threads: SupportsIndex | None
    ) -> Diagnostics: ...
    def compute_entangling_capability(self, circuit: Circuit) -> float: ...
    def compute_expressibility(self, circuit: Circuit, bins: str) -> float: ...
    def compute_gradient_variance(self, circuit: Circuit, readout: Readout) -> list[float]: ...

@final
class Graph:
    def __getnewargs__(self) -> tuple[int, list[NDArray[Any]], NDArray[Any], bool, Any | None]: ...
    def __new__(
        cls,
        nodes: SupportsIndex,
        endpoints: Sequence[NDArray[Any]],
        weights: NDArray[Any],
        directed: bool,
        describe_edge: Any | None,
    ) -> Graph: ...
    def compute_pagerank(
        self, settings: Mapping[str, Any], report: Callable[..., object] | None
    ) -> tuple[list[NDArray[Any]], dict[str, Any]]: ...
    @staticmethod
    def select_columns(names: Sequence[str], weight: str | None, get_column: Any) -> list[int]: ...

@final
class HhlSolution:
    def __new__(
        cls,
        a: NDArray[Any] | tuple[Sequence[SupportsIndex], NDArray[Any], NDArray[Any], NDArray[Any]],
        b: NDArray[Any],
        settings: Mapping[str, Any],
    ) -> HhlSolution: ...
    def build_circuit(self) -> ketlearn.Circuit: ...
    @staticmethod
    def compute_expectation(
        observable: NDArray[Any] | tuple[Sequence[SupportsIndex], NDArray[Any], NDArray[Any], NDArray[Any]],
        state: NDArray[Any],
    ) -> float: ...
    def copy_vectors(self) -> list[NDArray[Any]]: ...
    def get_fields(self) -> dict[str, Any]: ...

@final
class Kernel:
    def __new__(cls, kernel: Any, context: tuple[SupportsIndex | None, Any]) -> Kernel: ...
    def align(
        self,
        x: Any,
        target: Target,
        settings: tuple[SupportsIndex, SupportsFloat | SupportsIndex, SupportsIndex, SupportsIndex],
        callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
    ) -> tuple[list[float], list[float]]: ...
    def compute_alignment(self, x: Any, target: Target) -> float: ...
    def compute_block(self, x: Any, y: Any | None) -> NDArray[Any]: ...
    def compute_concentration(self, x: Any) -> tuple[float, float]: ...
    def compute_matrix(self, x: Any, y: Any | None) -> NDArray[Any]: ...
    @staticmethod
    def flatten_weights(circuit: Circuit, values: Any | None) -> list[float]: ...
    def project_gram_matrix(self, matrix: Any) -> NDArray[Any]: ...

@final
class Linalg:
    @staticmethod
    def build_overlap_circuit(
        model: Model, row: Table, classifier_index: SupportsIndex
    ) -> ketlearn.Circuit: ...
    @staticmethod
    def exponentiate(
        rho: Any,
        sigma: Any,
        time: SupportsFloat | SupportsIndex,
        copies: SupportsIndex | None,
        use_circuit: bool,
    ) -> NDArray[Any]: ...
    @staticmethod
    def fit_pca(params: _schema.PcaParams, x: NDArray[Any], names: Sequence[str] | None) -> Model: ...
    @staticmethod
    def project(model: Model, x: NDArray[Any], inverse: bool) -> NDArray[Any]: ...

@final
class MeasuredWalk:
    def __new__(cls, unitary: Circuit, method: str) -> MeasuredWalk: ...
    def build_circuit(self, start: SupportsIndex, steps: SupportsIndex) -> ketlearn.Circuit: ...
    def compute_probabilities(self, start: SupportsIndex, steps: SupportsIndex) -> NDArray[Any]: ...
    def copy_transitions(self) -> NDArray[Any]: ...
    def sample(self, start: SupportsIndex, steps: SupportsIndex, seed: SupportsIndex) -> NDArray[Any]: ...

@final
class Memory:
    def __new__(
        cls, model: Model, seed: SupportsIndex, context: tuple[SupportsIndex | None, Any]
    ) -> Memory: ...
    def build_circuit(self, probe: NDArray[Any] | None) -> ketlearn.Circuit: ...
    def compute_density_matrix(
        self, probe: NDArray[Any], time: SupportsFloat | SupportsIndex
    ) -> NDArray[Any]: ...
    def compute_energies(self, states: NDArray[Any]) -> NDArray[Any]: ...
    def compute_flip_rates(self, bitstring: NDArray[Any]) -> NDArray[Any]: ...
    def compute_memberships(self) -> list[NDArray[Any]]: ...
    def compute_overlaps(
        self, probe: NDArray[Any], times: Sequence[SupportsFloat | SupportsIndex], count: SupportsIndex
    ) -> list[NDArray[Any]]: ...
    def compute_recall_distribution(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def compute_squared_overlaps(self, samples: SupportsIndex) -> NDArray[Any]: ...
    def compute_stationary_overlaps(self, probe: NDArray[Any]) -> NDArray[Any]: ...
    def compute_trajectory(self, probe: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def compute_weights(self) -> NDArray[Any]: ...
    def copy_patterns(self) -> NDArray[Any]: ...
    def evaluate(self, trials: Mapping[str, Any]) -> dict[str, Any]: ...
    @staticmethod
    def fit(params: Mapping[str, Any], rows: NDArray[Any]) -> Model: ...
    def recall(self, rows: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], NDArray[Any]]: ...

@final
class Neighbors:
    @staticmethod
    def build_distance_circuit(
        model: Model, table: Table, index: SupportsIndex
    ) -> tuple[ketlearn.Circuit, float]: ...
    @staticmethod
    def find_neighbors(
        model: Model, table: Table, context: tuple[SupportsIndex | None, Any]
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...

@final
class Network:
    def __getnewargs__(self) -> tuple[list[tuple[str, int, list[int], list[float]]]]: ...
    def __new__(
        cls,
        nodes: Sequence[
            tuple[str, SupportsIndex, Sequence[SupportsIndex], Sequence[SupportsFloat | SupportsIndex]]
        ],
    ) -> Network: ...
    def build_circuit(
        self, evidence: Sequence[tuple[SupportsIndex, SupportsIndex]], iterations: SupportsIndex
    ) -> ketlearn.Circuit: ...
    def compute_acceptance(
        self, evidence: Sequence[tuple[SupportsIndex, SupportsIndex]], iterations: SupportsIndex, method: str
    ) -> float: ...
    def copy_tables(self) -> list[list[float]]: ...
    @staticmethod
    def fit(
        nodes: Sequence[
            tuple[str, SupportsIndex, Sequence[SupportsIndex], Sequence[SupportsFloat | SupportsIndex]]
        ],
        columns: Sequence[NDArray[Any]],
        pseudo_count: SupportsFloat | SupportsIndex,
    ) -> Network: ...
    def get_registers(self) -> list[tuple[int, int]]: ...
    def query(
        self,
        variables: Sequence[SupportsIndex],
        evidence: Sequence[tuple[SupportsIndex, SupportsIndex]],
        shots: SupportsIndex | None,
        method: str,
        seed: SupportsIndex,
    ) -> tuple[list[NDArray[Any]], dict[str, Any]]: ...

@final
class Neurons:
    @staticmethod
    def apply_gate(gate: Mapping[str, Any], state: NDArray[Any], qubits: SupportsIndex) -> NDArray[Any]: ...
    @staticmethod
    def compute_activations(
        model: Model, table: Table, context: tuple[SupportsIndex | None, Any]
    ) -> NDArray[Any]: ...
    @staticmethod
    def copy_altaisky_weights(model: Model) -> Any: ...
    @staticmethod
    def count_selectors(shape: Sequence[SupportsIndex]) -> int: ...
    @staticmethod
    def fit_altaisky(
        params: _schema.AltaiskyParams, inputs: NDArray[Any], targets: NDArray[Any]
    ) -> Model: ...
    @staticmethod
    def fit_dot_array(
        params: _schema.DotArrayParams,
        states: NDArray[Any],
        targets: Sequence[SupportsFloat | SupportsIndex],
        context: tuple[SupportsIndex | None, Any],
    ) -> Model: ...
    @staticmethod
    def predict_altaisky(model: Model, inputs: NDArray[Any]) -> NDArray[Any]: ...
    @staticmethod
    def predict_dot_array(
        model: Model, states: NDArray[Any], context: tuple[SupportsIndex | None, Any]
    ) -> NDArray[Any]: ...
    @staticmethod
    def run_neuron(gate: Mapping[str, Any], values: NDArray[Any], method: str | None) -> Any: ...
    @staticmethod
    def run_ram_network(
        shape: Sequence[SupportsIndex],
        inputs: Sequence[SupportsFloat | SupportsIndex],
        selectors: Sequence[SupportsFloat | SupportsIndex],
        method: str | None,
    ) -> Any: ...
    @staticmethod
    def search_selectors(
        shape: Sequence[SupportsIndex],
        search: tuple[Sequence[tuple[SupportsIndex, bool]], SupportsIndex, SupportsIndex],
        method: str | None,
    ) -> Any: ...
    @staticmethod
    def teleport(network: Mapping[str, Any], state: NDArray[Any], method: str | None) -> Any: ...

@final
class OpenWalk:
    def __new__(
        cls, names: Sequence[str], edges: Sequence[tuple[SupportsIndex, SupportsIndex, NDArray[Any]]]
    ) -> OpenWalk: ...
    def evolve(
        self, start: SupportsIndex, state: NDArray[Any], steps: SupportsIndex
    ) -> tuple[NDArray[Any], NDArray[Any]]: ...
    def sample_trajectories(
        self,
        start: SupportsIndex,
        state: NDArray[Any],
        sizes: Sequence[SupportsIndex],
        seed: SupportsIndex,
        max_threads: SupportsIndex | None,
    ) -> NDArray[Any]: ...

@final
class Templates:
    @staticmethod
    def append_amplitude_encoding(
        circuit: Circuit, x: Sequence[Expr], qubits: Sequence[SupportsIndex]
    ) -> None: ...
    @staticmethod
    def append_angle_encoding(
        circuit: Circuit,
        x: Sequence[Expr],
        qubits: Sequence[SupportsIndex],
        axis: str,
        repeats: SupportsIndex,
    ) -> None: ...
    @staticmethod
    def append_ansatz(
        circuit: Circuit,
        family: str,
        weights: tuple[str, SupportsIndex] | tuple[Sequence[Expr], Sequence[SupportsIndex]],
        qubits: Sequence[SupportsIndex],
    ) -> None: ...
    @staticmethod
    def append_iqp_encoding(
        circuit: Circuit, x: Sequence[Expr], qubits: Sequence[SupportsIndex], repeats: SupportsIndex
    ) -> None: ...
    @staticmethod
    def append_qft(circuit: Circuit, qubits: Sequence[SupportsIndex], adjoint: bool) -> None: ...
    @staticmethod
    def append_reuploading(
        circuit: Circuit,
        x: Sequence[Expr],
        weights: tuple[str, SupportsIndex] | tuple[Sequence[Expr], Sequence[SupportsIndex]],
        qubits: Sequence[SupportsIndex],
    ) -> None: ...
    @staticmethod
    def append_zz_encoding(
        circuit: Circuit, x: Sequence[Expr], qubits: Sequence[SupportsIndex], repeats: SupportsIndex
    ) -> None: ...
    @staticmethod
    def get_ansatz_shape(family: str, qubits: SupportsIndex, layers: SupportsIndex) -> list[int]: ...
    @staticmethod
    def get_reuploading_shape(
        qubits: SupportsIndex, layers: SupportsIndex, features: SupportsIndex
    ) -> list[int]: ...

@final
class Transfer:
    @staticmethod
    def count_layers(circuit: Circuit) -> int: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, bytes]] | None: ...
    @staticmethod
    def save(path: str | PathLike[str], settings: dict[str, Any], parts: dict[str, bytes]) -> None: ...
    @staticmethod
    def truncate_circuit(circuit: Circuit, count: SupportsIndex | None) -> ketlearn.Circuit: ...

@final
class Walk:
    def __getnewargs__(self) -> tuple[Graph, float, int | None]: ...
    def __new__(
        cls, graph: Graph, damping: SupportsFloat | SupportsIndex, threads: SupportsIndex | None
    ) -> Walk: ...
    def build_circuit(self, steps: SupportsIndex, marked: Sequence[SupportsIndex]) -> ketlearn.Circuit: ...
    def compute_probabilities(
        self, steps: SupportsIndex, marked: Sequence[SupportsIndex], method: str
    ) -> NDArray[Any]: ...
    def search(
        self, marked: Sequence[SupportsIndex], steps: SupportsIndex | None, method: str
    ) -> tuple[NDArray[Any], NDArray[Any], int, dict[str, int | None]]: ...

def fit_variational(
    params: _schema.VariationalParams,
    dataset: tuple[Table, Target, NDArray[Any] | None],
    start: Model | None,
    partial: bool,
    context: tuple[SupportsIndex | None, Any],
    callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
) -> Model: ...
def run_comparison(
    table: Table,
    target: str,
    ignore: Sequence[str],
    options: tuple[str, Mapping[str, Any]],
    context: tuple[SupportsIndex | None, Any],
    callbacks: tuple[Callable[..., object] | None, Callable[..., object] | None],
) -> tuple[dict[str, Any], str, str, str]: ...
def run_dissipative_computation(
    circuit: Circuit, start: SupportsIndex, time: SupportsFloat | SupportsIndex | None
) -> tuple[NDArray[Any], NDArray[Any] | None, float]: ...
def write_text(path: str | PathLike[str], text: str) -> None: ...
