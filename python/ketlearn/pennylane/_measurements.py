"""The results of one tape.

The engine computes expectation values and probabilities. For any other measurement it returns the state,
which PennyLane's own functions measure.
"""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices import qubit, qubit_mixed
from pennylane.measurements import (
    ClassicalShadowMP,
    CountsMP,
    ExpectationMP,
    ProbabilityMP,
    SampleMP,
    ShadowExpvalMP,
    Shots,
    StateMP,
    VarianceMP,
)
from pennylane.wires import Wires

from ketlearn._tracing import is_traced, require_constant, require_traced_result
from ketlearn.pennylane._frameworks import NumPy, RealProgram
from ketlearn.pennylane._observables import get_pauli_terms, is_small_matrix, to_observable
from ketlearn.pennylane._operations import hash_array
from ketlearn.pennylane._plan import Arguments, Plan
from ketlearn.pennylane._state_measurements import FinalState
from ketlearn.readout import Probabilities, State

SHADOWS = ClassicalShadowMP, ShadowExpvalMP

# Without an observable, these depend only on the probabilities of their wires.
_DIAGONAL = ProbabilityMP, SampleMP, CountsMP, ExpectationMP, VarianceMP


class Execution:
    """A plan, and the arguments of one tape in a framework's arrays."""

    def __init__(self, plan: Plan, arguments: Arguments, framework: NumPy) -> None:
        self.plan, self.framework, self.batch_size = plan, framework, arguments.batch_size
        self.row_count = 1 if self.batch_size is None else self.batch_size
        columns, self.has_state_prep = arguments.per_row, arguments.state_prep is not None
        if self.has_state_prep:
            columns = [*columns, self._get_initial_states(arguments.state_prep)]
        self.rows = framework.join_rows(columns, self.row_count)
        self.weights = framework.join_weights(arguments.shared)

    def _get_initial_states(self, state_prep: Any) -> Any:
        """Return the initial state of each row, as pairs of real numbers."""
        math, ancillas = qml.math, [object() for _ in self.plan.postselected_values]
        vector = state_prep.state_vector(Wires([*self.plan.wires, *ancillas]))
        require_traced_result(f"the state of {state_prep.name}", state_prep.data, vector)
        vector = vector.toarray() if state_prep.is_sparse else vector
        vector = math.reshape(vector, (-1, 2**self.plan.circuit.n_qubits))
        pairs = math.stack([self.framework.to_real(vector), self.framework.to_real(-1j * vector)], axis=-1)
        return (
            pairs if pairs.shape[0] == self.row_count else math.concatenate([pairs] * self.row_count, axis=0)
        )

    def _run(self, key: Hashable, readout: Any, width: int, shots: tuple[int, int] | None = None) -> Any:
        """Return ``width`` values for each row. ``shots`` is the shot count and the seed."""
        program: Any = self.plan.get_program(
            key, readout, input_gradients=is_traced(self.rows), shots=shots and shots[0]
        )
        if self.has_state_prep or key is State:
            program = RealProgram(
                program, self.plan.circuit.n_inputs if self.has_state_prep else None, key is State
            )
        if shots:
            return program(self.rows, self.weights, seed=shots[1])
        return self.framework.call(program, self.rows, self.weights, width)

    def _unbatch(self, values: Any) -> Any:
        return values[0] if self.batch_size is None else values

    def _compute_expectations(
        self, measurements: list[Any], shots: tuple[int, int] | None = None
    ) -> dict[int, Any]:
        """Return the results of the measurements that map to native observables, keyed by index."""
        columns: dict[Hashable, tuple[int, Any]] = {}

        def get_column(key: Hashable, source: Any = None) -> int:
            return columns.setdefault(key, (len(columns), key if source is None else source))[0]

        # For each result: its column, or a coefficient for each of several columns, or a variance's second
        # moment and the column of its mean.
        formulas: dict[int, Any] = {}
        for index, measurement in enumerate(measurements):
            kind, observable = type(measurement), measurement.obs
            terms = get_pauli_terms(observable) if kind in (ExpectationMP, VarianceMP) else None
            is_constant = terms is not None and all(type(coefficient) is float for coefficient, _ in terms)
            if kind is ExpectationMP and is_constant:
                formulas[index] = get_column(terms)
            elif kind is ExpectationMP and terms is not None:
                formulas[index] = [(coefficient, get_column(((1.0, word),))) for coefficient, word in terms]
            elif kind is ExpectationMP and is_small_matrix(observable):
                key = observable.wires.labels, hash_array(observable.name, observable.matrix())
                formulas[index] = get_column(key, observable)
            elif kind is VarianceMP and is_constant and terms is not None and len(terms) == 1:
                formulas[index] = terms[0][0] ** 2, get_column(terms)
        if not columns or (shots and len(formulas) < len(measurements)):
            return {}

        def make_readout() -> Any:
            return [to_observable(source, self.plan.wire_map) for _, source in columns.values()]

        values = self._run(tuple(columns), make_readout, len(columns), shots)
        means = [values[0 if self.batch_size is None else slice(None), k] for k in range(len(columns))]
        results = {}
        for index, formula in formulas.items():
            if isinstance(formula, list):
                results[index] = sum(coefficient * means[k] for coefficient, k in formula)
            else:
                results[index] = (
                    means[formula] if isinstance(formula, int) else formula[0] - means[formula[1]] ** 2
                )
        return results

    def _compute_probabilities(self, wires: Any, shots: tuple[int, int] | None = None) -> Any:
        """Return the probabilities of some wires, or of all."""
        qubits = tuple(self.plan.wire_map[wire] for wire in wires or self.plan.wires)
        key = Probabilities, qubits
        return self._unbatch(self._run(key, lambda: Probabilities(qubits), 2 ** len(qubits), shots))

    @cached_property
    def _postselected_state(self) -> tuple[FinalState, Any]:
        """The final state, and the probability of the postselected outcome."""
        math, plan = qml.math, self.plan
        ndim, values = 2 if plan.is_noisy else 1, plan.postselected_values
        pairs = self._run(State, State, 2 * 2 ** (ndim * plan.circuit.n_qubits))
        state = self._unbatch(pairs[:, ::2] + 1j * pairs[:, 1::2])
        probability = 1.0
        if values:
            outcome, dimension = int("".join(map(str, values)), 2), 2 ** len(plan.wires)
            state = math.reshape(state, (dimension, 2 ** len(values)) * ndim)[(slice(None), outcome) * ndim]
            probability = math.real(
                math.trace(state) if plan.is_noisy else math.sum(state * math.conj(state))
            )
            state = state / (probability if plan.is_noisy else math.sqrt(probability))
        batch_shape = () if self.batch_size is None else (self.batch_size,)
        tensor = math.reshape(state, batch_shape + (2,) * (ndim * len(plan.wires)))
        return FinalState(tensor, len(plan.wires), plan.is_noisy, bool(batch_shape)), probability

    def measure_exactly(self, measurements: list[Any]) -> list[Any]:
        """Return each measurement's result for infinitely many shots."""
        results = {} if self.plan.postselected_values else self._compute_expectations(measurements)
        return [
            results[k] if k in results else self._measure(measurement)
            for k, measurement in enumerate(measurements)
        ]

    def _measure(self, measurement: Any) -> Any:
        kind, plan = type(measurement), self.plan
        if kind in _DIAGONAL and measurement.obs is None:
            if plan.postselected_values:
                probabilities = self._postselected_state[0].measure(
                    ProbabilityMP(wires=measurement.wires.map(plan.wire_map))
                )
            else:
                probabilities = self._compute_probabilities(measurement.wires)
            if kind is ProbabilityMP:
                return probabilities
            eigenvalues = self.framework.to_real(measurement.eigvals())
            mean = (probabilities * eigenvalues).sum(-1)
            return mean if kind is ExpectationMP else (probabilities * eigenvalues**2).sum(-1) - mean**2
        if kind is StateMP and plan.is_noisy:
            measurement = qml.density_matrix(measurement.wires or plan.wires)
        return self._postselected_state[0].measure(measurement.map_wires(plan.wire_map))

    def sample(
        self, measurements: list[Any], shots: int, rng: np.random.Generator, discards_shots: bool
    ) -> list[Any]:
        """Return each measurement's result from new shots. Postselection may discard some."""
        plan, shots_and_seed = self.plan, (shots, int(rng.integers(2**63)))
        require_constant(
            "an observable with shots",
            [measurement.obs.data for measurement in measurements if measurement.obs is not None],
        )
        is_batched, is_postselected = self.batch_size is not None, bool(plan.postselected_values)
        is_diagonal = all(
            type(measurement) in _DIAGONAL and measurement.obs is None for measurement in measurements
        )
        if not is_postselected and (results := self._compute_expectations(measurements, shots_and_seed)):
            return list(results.values())
        if is_diagonal and not is_postselected:
            if len(measurements) == 1 and type(measurements[0]) is ProbabilityMP:
                return [self._compute_probabilities(measurements[0].wires, shots_and_seed)]
            measured = {wire for measurement in measurements for wire in measurement.wires or plan.wires}
            wires = [wire for wire in plan.wires if wire in measured]
            probabilities = self._compute_probabilities(wires)
            bits = (
                np.stack([_sample_bits(row, shots, rng) for row in probabilities])
                if is_batched
                else _sample_bits(probabilities, shots, rng)
            )
            return [measurement.process_samples(bits, Wires(wires)) for measurement in measurements]
        with np.errstate(invalid="ignore", divide="ignore"):
            state, probability = self._postselected_state
        if is_postselected and not discards_shots and np.isclose(probability, 0):
            raise RuntimeError("The postselected outcome has probability 0, so no shots can be filled.")
        shots = int(rng.binomial(shots, min(probability, 1))) if is_postselected and discards_shots else shots
        if shots == 0:
            return [_make_empty_result(measurement, len(plan.wires)) for measurement in measurements]
        simulator = qubit_mixed if plan.is_noisy else qubit
        mapped = [_map_wires(measurement, plan.wire_map) for measurement in measurements]
        return list(simulator.measure_with_samples(mapped, state.tensor, Shots(shots), is_batched, rng))


def _sample_bits(probabilities: Any, shots: int, rng: np.random.Generator) -> Any:
    """Return a row of bits for each shot."""
    weights = probabilities.astype(float).clip(0)
    counts = rng.multinomial(shots, weights / weights.sum())
    outcomes = np.flatnonzero(counts)
    bits = outcomes[:, None] >> np.arange(len(weights).bit_length() - 1)[::-1] & 1
    return bits.take(rng.permutation(np.repeat(np.arange(len(outcomes)), counts[outcomes])), axis=0)


def _map_wires(measurement: Any, wire_map: Any) -> Any:
    if not isinstance(measurement, ShadowExpvalMP):
        return measurement.map_wires(wire_map)
    # Its own method leaves its observables on their old wires.
    observables = measurement.H
    mapped = (
        [observable.map_wires(wire_map) for observable in observables]
        if isinstance(observables, list | tuple)
        else observables.map_wires(wire_map)
    )
    return ShadowExpvalMP(mapped, seed=measurement.seed, k=measurement.k)


def _make_empty_result(measurement: Any, wire_count: int) -> Any:
    """Return PennyLane's result for when postselection has discarded every shot."""
    if isinstance(measurement, CountsMP):
        return {}
    shape = measurement.shape(shots=1, num_device_wires=wire_count)
    return np.empty((0, *shape[1:])) if isinstance(measurement, SampleMP) else np.full(shape, np.nan)
