"""Bayesian networks, queried by amplified rejection sampling (Low, Yoder and Chuang 2014)."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn.circuit import Circuit
from ketlearn.errors import DataError, InvalidArgumentError, ShapeError

__all__ = ["BayesianNetwork", "Posterior"]


@dataclass(frozen=True)
class Posterior:
    """The result of a query.

    Attributes
    ----------
    probabilities : dict
        The frequency of each state among the accepted samples or, for a list of nodes, of each state tuple.
    exact : dict
        The same distribution, computed by exact inference.
    evidence_probability : float
        The exact probability of the evidence.
    preparations : float or None
        The total number of applications of the network's circuit or its inverse.
    classical_preparations : float or None
        The expected number of joint samples that classical rejection sampling would need.
    resources : dict
        The number of attempts, and the size of the largest circuit.
    """

    probabilities: dict[Any, float]
    exact: dict[Any, float]
    evidence_probability: float
    preparations: float | None
    classical_preparations: float | None
    resources: dict[str, int | None]


class BayesianNetwork:
    """Discrete random variables, each with a conditional probability table.

    Parameters
    ----------
    tables : dict
        For each node, an array with an axis for each parent and then one for its own states.
    parents : dict or None
        The list of each node's parents, for those that have any.
    states : dict or None
        The names of each node's states. By default they are 0, 1, 2, ...

    Attributes
    ----------
    tables, parents, states : dict
        The constructor arguments, with defaults applied.
    qubits : dict
        The qubits of each node in `circuit`, which encode the index of its state.

    Examples
    --------
    >>> from ketlearn.bayes import BayesianNetwork
    >>> network = BayesianNetwork({"rain": [0.8, 0.2], "wet": [[0.9, 0.1], [0.1, 0.9]]}, {"wet": ["rain"]})
    >>> round(network.query("rain", {"wet": 1}, seed=0).probabilities[1], 1)
    0.7
    """

    def __init__(
        self,
        tables: Mapping[Any, ArrayLike],
        parents: Mapping[Any, Sequence[Hashable]] | None = None,
        states: Mapping[Any, Sequence[Hashable]] | None = None,
    ) -> None:
        arrays = {
            node: _arguments.to_real_array(f"the table of {node!r}", table) for node, table in tables.items()
        }
        default_states = {node: range(np.atleast_1d(array).shape[-1]) for node, array in arrays.items()}
        native_nodes = self._set_structure(default_states, parents or {}, states or {})
        for native_node, (node, array) in zip(native_nodes, arrays.items(), strict=True):
            if array.shape != self._get_table_shape(node):
                raise ShapeError(
                    f"the table of {node!r} must have shape {self._get_table_shape(node)}, with an axis "
                    f"for each parent and then its own; got {array.shape}"
                )
            native_node[3].extend(array.ravel().tolist())
        self._set_native(_core.learn.Network(native_nodes))

    @classmethod
    def fit(cls, data: Any, parents: Mapping[Any, Sequence[Hashable]], *, pseudo_count: float = 1.0) -> Self:
        """Estimate the tables from the counts in a DataFrame, with a node for each column.

        ``pseudo_count`` is added to every count, so that unobserved combinations have nonzero probability. A
        row is counted for a node if neither that node nor its parents have a missing value.
        """
        if not hasattr(data, "columns"):
            raise InvalidArgumentError(f"data must be a pandas DataFrame; got a {type(data).__name__}")
        columns = {name: column.astype("category").cat for name, column in data.items()}
        if len(columns) < data.shape[1]:
            raise DataError(f"the columns must have different names; got {list(data.columns)}")
        network = cls.__new__(cls)
        native_nodes = network._set_structure(
            {name: column.categories.tolist() for name, column in columns.items()}, parents, {}
        )
        codes = [column.codes.to_numpy(np.int64) for column in columns.values()]
        network._set_native(
            _core.learn.Network.fit(native_nodes, codes, _options.check_finite("pseudo_count", pseudo_count))
        )
        return network

    def query(
        self,
        variables: Hashable | list[Hashable],
        evidence: Mapping[Any, Hashable] | None = None,
        *,
        shots: int | None = 10_000,
        method: _options.Method = "emulate",
        seed: int | None = None,
    ) -> Posterior:
        """Estimate the distribution of a node, or of a list of nodes, from ``shots`` accepted samples.

        ``evidence`` maps other nodes to their states. With ``shots=None`` the result is exact.
        """
        nodes = variables if isinstance(variables, list) else [variables]
        distributions, fields = self._native.query(
            [self._get_index(node) for node in nodes],
            self._convert_evidence(evidence),
            None if shots is None else _options.check_range("shots", shots, 1),
            _options.check_method(method),
            _options.resolve_seed(seed),
        )
        combinations = itertools.product(*(self.states[node] for node in nodes))
        keys = [key if isinstance(variables, list) else key[0] for key in combinations]
        sampled, exact = (
            dict(zip(keys, distribution.tolist(), strict=True)) for distribution in distributions
        )
        return Posterior(sampled, exact, **fields)

    def acceptance(
        self, evidence: Mapping[Any, Hashable], iterations: int = 0, *, method: _options.Method = "emulate"
    ) -> float:
        """Return the probability of measuring the evidence after ``iterations`` Grover iterations."""
        count, name = _options.check_range("iterations", iterations), _options.check_method(method)
        return self._native.compute_acceptance(self._convert_evidence(evidence), count, name)

    def circuit(self, evidence: Mapping[Any, Hashable] | None = None, iterations: int = 0) -> Circuit:
        """Return the circuit that prepares the joint distribution, and then amplifies the evidence."""
        return self._native.build_circuit(
            self._convert_evidence(evidence), _options.check_range("iterations", iterations)
        )

    def _set_structure(
        self,
        default_states: Mapping[Any, Sequence[Hashable]],
        parents: Mapping[Any, Any],
        state_names: Mapping[Any, Any],
    ) -> list[tuple[str, int, list[int], list[float]]]:
        """Set the states and the parents, and return the native nodes with empty tables."""
        if not isinstance(parents, Mapping):
            raise InvalidArgumentError(
                "parents must be a dict from a node to the list of its parents, such as "
                f"{{'wet': ['rain']}}; got a {type(parents).__name__}"
            )
        self._numbers = {node: index for index, node in enumerate(default_states)}
        for node in [*parents, *state_names]:
            self._get_index(node)
        self.states = {node: list(state_names.get(node, value)) for node, value in default_states.items()}
        parent_lists = {node: parents.get(node, []) for node in default_states}
        self.parents = {
            node: list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            for node, value in parent_lists.items()
        }
        for node, states in self.states.items():
            if not states or len(set(states)) < len(states):
                raise InvalidArgumentError(
                    f"the states of {node!r} must be distinct and non-empty; got {states}"
                )
        return [
            (
                repr(node),
                len(self.states[node]),
                [self._get_index(parent) for parent in self.parents[node]],
                [],
            )
            for node in default_states
        ]

    def _set_native(self, native: _core.learn.Network) -> None:
        self._native = native
        tables = zip(self.states, native.copy_tables(), strict=True)
        registers = zip(self.states, native.get_registers(), strict=True)
        self.tables: dict[Any, NDArray[Any]] = {
            node: np.reshape(table, self._get_table_shape(node)) for node, table in tables
        }
        self.qubits = {node: range(*register) for node, register in registers}

    def _get_table_shape(self, node: Hashable) -> tuple[int, ...]:
        return tuple(len(self.states[member]) for member in [*self.parents[node], node])

    def _get_index(self, node: Hashable) -> int:
        if node not in self._numbers:
            raise InvalidArgumentError(f"a node must be one of {list(self._numbers)[:30]}; got {node!r}")
        return self._numbers[node]

    def _convert_evidence(self, evidence: Mapping[Any, Hashable] | None) -> list[tuple[int, int]]:
        pairs = []
        for node, state in () if evidence is None else evidence.items():
            index = self._get_index(node)
            if state not in self.states[node]:
                raise InvalidArgumentError(
                    f"the state of {node!r} must be one of {self.states[node][:30]}; got {state!r}"
                )
            pairs.append((index, self.states[node].index(state)))
        return pairs
