"""Parameter-free circuits. ketlearn's time includes compilation."""

from collections.abc import Iterator
from functools import reduce
from itertools import product
from operator import matmul
from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.circuits import add_layers, draw_angles, make_fixed_circuit, make_rng
from benchmarks.libraries import aer, import_lazily, qiskit, qulacs
from benchmarks.registry import (
    KETLEARN,
    Implementation,
    Implementations,
    Step,
    make_baseline_rule,
    make_peer_rule,
    register_job,
)
from benchmarks.sweep._simulators import add_controls, make_aer_run, make_qsim_run, make_qulacs_run, to_qulacs

ketlearn_qiskit, primitives = import_lazily("ketlearn.qiskit"), import_lazily("qiskit_aer.primitives")


def _get_one_fraction(counts: dict[str, int], bit: int) -> float:
    """Return the fraction of shots whose bit at index ``bit`` is 1."""
    return sum(count for key, count in counts.items() if key[bit] == "1") / sum(counts.values())


def _get_probabilities(result: Any) -> Any:
    return result.data()["probabilities"]


@register_job("State", "{} layers, 19 qubits, float32", 3, make_peer_rule(1e-3), smoke_size=1)
def benchmark_state(layer_count: int) -> Implementations:
    """Compute the state vector."""
    circuit, indices = make_fixed_circuit(19, layer_count), [0, 2**19 - 1]
    return {
        KETLEARN: lambda: abs(circuit.compile(kl.State(), dtype="float32")()[indices]),
        "qsim": make_qsim_run(circuit, indices),
        "Aer": make_aer_run(
            circuit,
            lambda native_circuit: native_circuit.save_amplitudes(indices),
            lambda result: abs(result.data()["amplitudes"]),
            precision="single",
        ),
    }


@register_job("PauliSum I X Y", "{} Pauli strings, 14 qubits", 43, make_peer_rule())
def benchmark_expectation(term_count: int) -> Implementations:
    """Compute the expectation of a sum of random weight-4 Pauli strings."""
    circuit, generator = make_fixed_circuit(14, 2), make_rng()
    strings = [
        list(zip(generator.choice(list("XYZ"), 4), generator.permutation(14).tolist(), strict=False))
        for _ in range(term_count)
    ]
    energy = sum((reduce(matmul, (getattr(kl, p)(q) for p, q in string)) for string in strings), kl.I())

    def prepare_qulacs() -> Any:
        observable = qulacs.Observable(14)
        for string in strings:
            observable.add_operator(1.0, " ".join(f"{letter} {13 - qubit}" for letter, qubit in string))
        return make_qulacs_run(circuit, lambda state: 1 + observable.get_expectation_value(state)).prepare()

    def add_save_instruction(native_circuit: Any) -> None:
        term_list = [("".join(p for p, _ in string), [q for _, q in string], 1) for string in strings]
        native_circuit.save_expectation_value(
            import_lazily("qiskit.quantum_info").SparsePauliOp.from_sparse_list(term_list, 14), range(14)
        )

    return {
        KETLEARN: lambda: circuit.compile(energy)(),
        "Qulacs": Implementation(prepare_qulacs),
        "Aer": make_aer_run(
            circuit, add_save_instruction, lambda result: 1 + result.data()["expectation_value"]
        ),
    }


@register_job("Hermitian", "{} matrices on 3 of 14 qubits", 7, make_peer_rule())
def benchmark_matrices(count: int) -> Implementations:
    """Apply fixed unitary matrices, and measure a matrix observable."""
    generator, circuit = make_rng(), kl.Circuit(14)
    gates = [
        (
            np.linalg.qr(generator.normal(size=(8, 16)).view(complex))[0],
            [(2 * k + step) % 14 for step in (5, 0, 2)],
        )
        for k in range(count)
    ]
    for matrix, qubits in gates:
        circuit.unitary(matrix, qubits)
    observable = np.add.outer(*[draw_angles(4)] * 2)

    def prepare_qulacs() -> Step:
        native_circuit, state, readout = (
            qulacs.QuantumCircuit(14),
            qulacs.QuantumState(14),
            qulacs.gate.DenseMatrix([2, 0], observable),
        )
        for matrix, qubits in gates:
            native_circuit.add_dense_matrix_gate(qubits[::-1], matrix)

        def compute_expectation() -> Any:
            state.set_zero_state()
            native_circuit.update_quantum_state(state)
            readout.update_quantum_state(transformed := state.copy())
            return qulacs.state.inner_product(state, transformed).real

        return compute_expectation

    return {
        KETLEARN: lambda: circuit.compile(kl.Hermitian(observable, [0, 2]))(),
        "Qulacs": Implementation(prepare_qulacs),
    }


@register_job("", "{} rounds, 15 qubits", 3, make_peer_rule())
def benchmark_many_controls(round_count: int) -> Implementations:
    """Apply X gates with five controls, and rotations multiplexed by four qubits."""
    circuit, generator = make_fixed_circuit(15, 1), make_rng()
    plan = [
        (rotation_angles, [generator.permutation(15)[:6].tolist() for _ in range(4)])
        for rotation_angles in draw_angles(round_count, 16)
    ]
    for rotation_angles, qubit_lists in plan:
        for target, *controls in qubit_lists:
            circuit.mcx(controls, target)
        rotation_target, *selectors = qubit_lists[-1][:5]
        circuit.multiplexed_rotation(rotation_angles, "Y", selectors, rotation_target)

    def generate_qulacs_gates() -> Iterator[Any]:
        for rotation_angles, qubit_lists in plan:
            for target, *controls in (14 - np.array(qubit_lists)).tolist():
                yield add_controls(qulacs.gate.X(target), zip(controls, [1] * 5, strict=True))
            rotation_target, *selectors = (14 - qubit for qubit in qubit_lists[-1][:5])
            for angle, values in zip(rotation_angles, product([0, 1], repeat=4), strict=True):
                rotation = qulacs.gate.RotY(rotation_target, angle)
                yield add_controls(rotation, zip(selectors, values, strict=True))

    return {
        KETLEARN: lambda: circuit.compile(kl.Probabilities())(),
        "Qulacs": make_qulacs_run(
            make_fixed_circuit(15, 1), lambda state: abs(state.get_vector()) ** 2, generate_qulacs_gates
        ),
    }


@register_job("", "{} shots, 13 qubits", 5003, make_peer_rule(0.1), smoke_size=5003)
def benchmark_counts(shots: int) -> Implementations:
    """Count the outcomes of measuring every qubit."""
    circuit = make_fixed_circuit(13, 3)

    def sample_fraction(state: Any) -> Any:
        outcomes, counts = np.unique(state.sampling(shots, 1), return_counts=True)
        return _get_one_fraction(
            {f"{key:013b}": count for key, count in zip(outcomes.tolist(), counts.tolist(), strict=True)}, 0
        )

    return {
        KETLEARN: lambda: _get_one_fraction(circuit.sample(shots, 1), 0),
        "Qulacs": make_qulacs_run(circuit, sample_fraction),
        "Aer": make_aer_run(
            circuit,
            lambda native_circuit: native_circuit.measure_all(),
            lambda result: _get_one_fraction(result.get_counts(), -1),
            shots,
        ),
    }


@register_job("", "{} measurements, 9 qubits, 503 shots", 3, make_peer_rule(0.2))
def benchmark_mid_circuit(measurement_count: int) -> Implementations:
    """Sample a circuit with mid-circuit measurements and conditional gates."""
    circuit = kl.Circuit(9)
    for k, layer in enumerate(draw_angles(measurement_count, 1, 9, 3)):
        add_layers(circuit, "u", layer).measure(k % 9, 0).x((k + 1) % 9, condition=0)
    circuit.measure(4, 1)

    def make_aer_variant(branching: bool) -> Implementation:
        extract_fraction = lambda result: _get_one_fraction(result.get_counts(), 0)  # noqa: E731
        return make_aer_run(circuit, lambda _: None, extract_fraction, 503, shot_branching_enable=branching)

    return {
        KETLEARN: lambda: _get_one_fraction(circuit.sample(503, 1), 1),
        "Aer": make_aer_variant(False),
        "Aer, branching": make_aer_variant(True),
    }


def _make_noise() -> kl.NoiseModel:
    return kl.NoiseModel().add(kl.Channel.depolarizing(0.013, 2), "cx")


def _make_aer_noise() -> Any:
    model = aer.noise.NoiseModel()
    model.add_all_qubit_quantum_error(aer.noise.depolarizing_error(0.013, 2), "cx")
    return model


@register_job("Channel NoiseModel", "{} layers, 7 qubits", 5, make_peer_rule())
def benchmark_density(layer_count: int) -> Implementations:
    """Run a density matrix, with depolarizing noise after each CX and relaxation after each other gate."""
    circuit, noise = (
        make_fixed_circuit(7, layer_count),
        _make_noise().add(kl.Channel.thermal_relaxation(70, 50, 0.3), "u"),
    )

    def make_aer_thermal_noise() -> Any:
        model = _make_aer_noise()
        model.add_all_qubit_quantum_error(aer.noise.thermal_relaxation_error(70, 50, 0.3), "u")
        return model

    def add_save_instruction(native_circuit: Any) -> None:
        native_circuit.save_probabilities(range(6, -1, -1))

    return {
        KETLEARN: lambda: circuit.compile(kl.Probabilities(), noise=noise)(),
        "Aer": make_aer_run(
            circuit,
            add_save_instruction,
            _get_probabilities,
            method="density_matrix",
            noise_model=make_aer_thermal_noise,
        ),
    }


@register_job("", "{} trajectories, 11 qubits", 131, make_peer_rule(0.1))
def benchmark_noisy_trajectories(count: int) -> Implementations:
    """Average over random pure states, with depolarizing noise after each CX."""
    circuit, noise = make_fixed_circuit(11, 3), _make_noise()

    def prepare_qulacs() -> Step:
        native_circuit = to_qulacs(
            circuit, lambda *pair: qulacs.gate.TwoQubitDepolarizingNoise(*pair, 0.013 * 15 / 16)
        )
        state = qulacs.QuantumState(11)

        def run_trajectory() -> Any:
            state.set_zero_state()
            native_circuit.update_quantum_state(state)
            return state.get_zero_probability(10)

        return lambda: np.mean([run_trajectory() for _ in range(count)])

    return {
        KETLEARN: lambda: circuit.compile(kl.Probabilities(0), noise=noise, trajectories=count)(seed=1)[0],
        "Qulacs": Implementation(prepare_qulacs),
        "Aer": make_aer_run(
            circuit,
            lambda native_circuit: native_circuit.save_probabilities([0]),
            lambda result: _get_probabilities(result)[0],
            count,
            method="statevector",
            noise_model=_make_aer_noise,
        ),
    }


@register_job(
    "qiskit.SamplerDevice",
    "{} rows, 5 qubits",
    3,
    make_baseline_rule("the wrapped sampler", tolerance=0.1),
    smoke_size=3,
)
def benchmark_sampler(row_count: int) -> Implementations:
    """Run rows on Aer's sampler, at 1,009 shots each."""
    X, circuit = draw_angles(row_count, 5), kl.Circuit(5)
    kl.templates.angle_encoding(circuit, circuit.inputs(5)).compose(make_fixed_circuit(5, 2))

    def prepare_ketlearn() -> Step:
        program = circuit.compile(
            kl.Probabilities(0), device=ketlearn_qiskit.SamplerDevice(primitives.SamplerV2(), shots=1009)
        )
        return lambda: program(X)[:, 1]

    def prepare_aer() -> Step:
        native_circuit, device = circuit.to_qiskit(), primitives.SamplerV2()
        native_circuit.add_register(qiskit.ClassicalRegister(1, "c"))
        native_circuit.measure(0, 0)
        return lambda: device.run([(native_circuit, X)], shots=1009).result()[0].data.c.array.mean((1, 2))

    return {KETLEARN: Implementation(prepare_ketlearn), "Aer": Implementation(prepare_aer)}
