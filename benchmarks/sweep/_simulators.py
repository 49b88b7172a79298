"""Parameter-free circuits in Qulacs, Aer and qsim. Circuit conversion is excluded from the timing."""

from collections.abc import Callable, Iterable
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np

import ketlearn as kl
from benchmarks.libraries import aer, cirq, import_lazily, qiskit, qulacs
from benchmarks.peers import THREADS
from benchmarks.registry import Implementation, Step

qsimcirq = import_lazily("qsimcirq")


def select_fastest(*steps: Step) -> Step:
    """Return the fastest of ``steps`` on this machine."""
    return min(steps, key=lambda step: timeit(step, number=1))


def to_qulacs(circuit: kl.Circuit, after_cx: Callable[..., Any] | None = None) -> Any:
    """Convert to Qulacs U and CX gates. Qubits are reversed, so that states have ketlearn's order."""
    native_circuit, last = qulacs.QuantumCircuit(circuit.n_qubits), circuit.n_qubits - 1
    transpiled = qiskit.transpile(circuit.to_qiskit(), basis_gates=["u", "cx"], optimization_level=0)
    for gate in transpiled.data:
        qubits = [last - transpiled.find_bit(qubit).index for qubit in gate.qubits]
        if gate.name == "u":
            native_circuit.add_U3_gate(*qubits, *gate.params)
            continue
        native_circuit.add_CNOT_gate(*qubits)
        if after_cx:
            native_circuit.add_gate(after_cx(*qubits))
    return native_circuit


def add_controls(gate: Any, controls: Iterable[tuple[int, int]]) -> Any:
    """Return a Qulacs gate controlled on each (qubit, value) pair of ``controls``."""
    matrix = qulacs.gate.to_matrix_gate(gate)
    for qubit, value in controls:
        matrix.add_control_qubit(qubit, value)
    return matrix


def make_qulacs_run(
    circuit: kl.Circuit, extract_result: Callable[[Any], Any], extra_gates: Callable[[], Iterable[Any]] = list
) -> Implementation:
    """Return the faster of a fused and an unfused Qulacs run. ``extract_result`` receives the state."""

    def prepare_step() -> Step:
        unfused, state = to_qulacs(circuit), qulacs.QuantumState(circuit.n_qubits)
        fused = unfused.copy()
        qulacs.circuit.QuantumCircuitOptimizer().optimize_light(fused)
        # Fusing the extra gates would create a dense matrix on all of a gate's controls.
        for gate in extra_gates():
            unfused.add_gate(gate)
            fused.add_gate(gate)

        def run_simulation(native_circuit: Any) -> Any:
            state.set_zero_state()
            native_circuit.update_quantum_state(state)
            return extract_result(state)

        return select_fastest(partial(run_simulation, unfused), partial(run_simulation, fused))

    return Implementation(prepare_step)


def make_aer_run(
    circuit: kl.Circuit,
    add_outputs: Callable[[Any], object],
    extract_result: Callable[[Any], Any],
    shots: int = 1,
    **options: Any,
) -> Implementation:
    """Return an Aer run. ``add_outputs`` appends save instructions; ``extract_result`` reads them."""

    def prepare_step() -> Step:
        simulator = aer.AerSimulator(
            **{name: value() if callable(value) else value for name, value in options.items()}
        )
        native_circuit = circuit.to_qiskit()
        if not set(native_circuit.count_ops()) <= set(simulator.configuration().basis_gates) | {
            "measure",
            "if_else",
        }:
            native_circuit = qiskit.transpile(native_circuit, simulator, optimization_level=0)
        add_outputs(native_circuit)
        return lambda: extract_result(simulator.run(native_circuit, shots=shots, seed_simulator=1).result())

    return Implementation(prepare_step)


def make_qsim_run(circuit: kl.Circuit, indices: list[int]) -> Implementation:
    """Return the moduli of amplitudes from qsim, at its fastest fusion size, without copying the state."""

    def prepare_step() -> Step:
        def make_gate(angles: Any) -> Any:
            if not angles:
                return cirq.CNOT
            theta, phi, lam = map(float, angles)
            rotations = cirq.rz(phi), cirq.ry(theta), cirq.rz(lam)
            return cirq.MatrixGate(np.linalg.multi_dot([cirq.unitary(rotation) for rotation in rotations]))

        native_circuit = cirq.Circuit(
            make_gate(instruction.angles).on(*map(cirq.LineQubit, instruction.qubits))
            for instruction in circuit.instructions
        )

        def run_simulation(simulator: Any) -> Any:
            return np.abs(simulator.compute_amplitudes(native_circuit, indices))

        settings = [qsimcirq.QSimOptions(cpu_threads=THREADS, max_fused_gate_size=size) for size in (2, 3, 4)]
        return select_fastest(
            *(partial(run_simulation, qsimcirq.QSimSimulator(setting)) for setting in settings)
        )

    return Implementation(prepare_step, "cirq")
