"""A simulator-independent description of a circuit and its data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Term(NamedTuple):
    """The product of a scale, an optional per-row column and an optional weight."""

    scale: float
    column: int | None
    weight: int | None


class Angle(NamedTuple):
    """A sum of terms. Functions of the inputs are precomputed as columns, outside the peers' timings."""

    terms: tuple[Term, ...]

    @property
    def is_per_row(self) -> bool:
        """Whether the angle depends on the row."""
        return any(term.column is not None for term in self.terms)

    @property
    def is_trained(self) -> bool:
        """Whether the angle depends on a weight."""
        return any(term.weight is not None for term in self.terms)

    def multiply(self, factor: float) -> "Angle":
        """Return the angle multiplied by ``factor``."""
        return Angle(tuple(term._replace(scale=term.scale * factor) for term in self.terms))

    def evaluate(self, columns: Any, weights: Any) -> Any:
        """Evaluate the angle in any array library, without adding 0 or multiplying by 1."""
        total = None
        for scale, column, weight in self.terms:
            product = None if column is None else columns[column]
            if weight is not None:
                product = weights[weight] if product is None else product * weights[weight]
            if product is None or scale != 1:
                product = scale if product is None else scale * product
            total = product if total is None else total + product
        return 0.0 if total is None else total


class Gate(NamedTuple):
    """A gate of ketlearn's table."""

    name: str
    angles: Sequence[Angle]
    qubits: Sequence[int]


@dataclass(frozen=True)
class Problem:
    """A circuit with its data.

    A simulator's ``make_training_step`` returns a function that computes the loss
    ``mean((<Z_0> - targets)**2)`` and its gradient with respect to all weights.
    """

    qubits: int
    dtype: str
    circuit: str
    inputs: list[list[float]]
    weights: list[float]
    targets: list[float]
    device: str = "cpu"
    # The circuit translated to a peer's native gates, and the columns that their angles use.
    gates: list[Gate] = field(default_factory=list)
    columns: list[list[float]] = field(default_factory=list)

    @property
    def is_double(self) -> bool:
        """Whether the precision is float64."""
        return self.dtype == "float64"

    @property
    def tolerance(self) -> float:
        """The relative error allowed for rounding."""
        return 1e-8 if self.is_double else 1e-3

    @property
    def state_bytes(self) -> int:
        """The size of one state vector."""
        return (16 if self.is_double else 8) << self.qubits
