"""Quantum annealing of Ising and QUBO problems."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from ketlearn import _arguments, _core, _options
from ketlearn.errors import InvalidArgumentError, ShapeError


@dataclass(frozen=True, eq=False)
class Annealed:
    """The result of `anneal`. The samples are sorted by increasing energy.

    Attributes
    ----------
    variables : list
        The label of each column.
    samples : array of shape (shots, variables)
        Spins of 1 and -1, or the bits of a QUBO.
    energies : array of shape (shots,)
        The energy of each sample.
    exact_energy : float or None
        The ground-state energy, for up to 20 variables. It equals `energy` if a sample reached it.
    """

    variables: list[Hashable]
    samples: NDArray[np.int8]
    energies: NDArray[np.float64]
    exact_energy: float | None

    @property
    def best(self) -> dict[Hashable, int]:
        """The sample with the lowest energy, by variable."""
        return dict(zip(self.variables, self.samples[0].tolist(), strict=True))

    @property
    def energy(self) -> float:
        """The energy of `best`."""
        return float(self.energies[0])

    @property
    def resources(self) -> dict[str, int]:
        """The qubit count and shot count on a fully connected annealer."""
        return {"qubits": len(self.variables), "shots": len(self.samples)}


def anneal(
    h: Any = None,
    J: Any = None,
    *,
    qubo: Any = None,
    schedule: ArrayLike = ((0, 1, 0), (1, 0, 1)),
    time: float = 200,
    shots: int = 100,
    dynamics: Literal["path-integral", "schrodinger"] = "path-integral",
    seed: int | None = None,
    threads: int | None = None,
) -> Annealed:
    """Minimize the energy ``E`` of a problem by annealing under ``H(s) = -A(s) sum(X) + B(s) E``.

    Parameters
    ----------
    h, J : array, dict, or pandas object with its labels
        An Ising problem: ``E`` is the sum of ``h[a] s_a``, and of ``J[a, b] s_a s_b`` over all entries.
    qubo : array or dict
        Alternatively, a binary problem: ``E`` is the sum of ``qubo[a, b] x_a x_b``.
    schedule : array of shape (points, 3)
        Rows of ``s``, ``A`` and ``B``, with ``s`` increasing from 0 to 1. They apply after ``E`` is scaled
        so that the local field on a spin is about 1.
    time : float
        The duration, or the number of sweeps of the path integral.
    shots : int
        The number of anneals.
    dynamics : {"path-integral", "schrodinger"}
        Simulated quantum annealing, or the exact evolution of a closed system of up to 20 spins.
    seed, threads : int or None
        The seed of the shots, and the maximum number of threads.

    Examples
    --------
    >>> from ketlearn.boltzmann import anneal
    >>> anneal({"a": 0.5}, {("a", "b"): 1.0}, seed=0).best
    {'a': -1, 'b': 1}
    """
    if (qubo is None) == (h is None and J is None):
        raise InvalidArgumentError(
            "the problem must be given either as h and J, or as qubo; got "
            + ("h=None, J=None and qubo=None" if qubo is None else "both qubo and h or J")
        )
    indices: dict[Hashable, int] = {}
    terms = [(a, a, value) for (a,), value in _list_terms("h", h, 1, indices)]
    for (a, b), value in (
        _list_terms("J", J, 2, indices) if qubo is None else _list_terms("qubo", qubo, 2, indices)
    ):
        if a == b and qubo is None and value:
            raise InvalidArgumentError(f"J must have a zero diagonal; got {value} at {list(indices)[a]!r}")
        terms.append((a, b, value))
    points = _arguments.to_real_array("the schedule", schedule)
    if points.shape[1:] != (3,) or not np.isfinite(points).all():
        raise InvalidArgumentError(
            f"the schedule must be finite rows of s, A and B; got shape {points.shape}"
        )
    settings = {
        "schedule": points.tolist(),
        "time": _options.check_positive("time", time),
        "shots": _arguments.check_count("shots", shots, 1),
        "dynamics": _options.check_choice("dynamics", dynamics, "path-integral", "schrodinger"),
        "seed": _options.resolve_seed(seed),
        "threads": _options.check_threads(threads),
    }
    samples, energies, exact_energy = _core.learn.Boltzmann.anneal(
        len(indices), terms, qubo is not None, settings
    )
    # The two energies are summed in different orders, so one state's may differ by rounding.
    if exact_energy is not None and energies[0] - exact_energy <= 1e-14 * sum(
        abs(value) for *_, value in terms
    ):
        exact_energy = float(energies[0])
    return Annealed(list(indices), samples, energies, exact_energy)


def _list_terms(
    arg_name: str, coefficients: Any, ndim: int, indices: dict[Hashable, int]
) -> list[tuple[list[int], float]]:
    """Return the indices and values of a vector, matrix or dict. New labels are added to ``indices``."""
    if coefficients is not None and not isinstance(coefficients, Mapping):
        array = _arguments.to_real_array(
            arg_name, coefficients.toarray() if issparse(coefficients) else coefficients
        )
        if array.ndim != ndim or len(set(array.shape)) > 1:
            raise ShapeError(
                f"{arg_name} must be a {'vector' if ndim == 1 else 'square matrix'}; got shape {array.shape}"
            )
        names = getattr(coefficients, "axes", [range(len(array))] * ndim)
        labels = np.array(
            [[indices.setdefault(label, len(indices)) for label in axis] for axis in names], int
        )
        term_indices = labels[np.arange(ndim), np.argwhere(array)]
        return list(zip(term_indices.tolist(), array[array != 0].tolist(), strict=True))
    entries = []
    for key, value in (coefficients or {}).items():
        if ndim == 2 and not (isinstance(key, tuple) and len(key) == 2):
            raise InvalidArgumentError(f"each key of {arg_name} must be a pair of variables; got {key!r}")
        key_indices = [indices.setdefault(label, len(indices)) for label in (key if ndim == 2 else [key])]
        entries.append((key_indices, _options.check_finite(f"{arg_name}[{key!r}]", value)))
    return entries
