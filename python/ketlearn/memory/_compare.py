"""Comparison of associative memories on the same patterns and probes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from ketlearn import _arguments, _options
from ketlearn.errors import InvalidArgumentError, TooLargeError
from ketlearn.memory._base import Memory, to_rows
from ketlearn.memory._circuits import AdiabaticMemory, CompletionMemory, HammingMemory
from ketlearn.memory._networks import FuzzyMemory, Hopfield, KakMemory, PerusMemory, TransverseHopfield
from ketlearn.memory._open import OpenHopfield, WalkMemory

_POLYNOMIAL = [
    Hopfield,
    FuzzyMemory,
    TransverseHopfield,
    KakMemory,
    PerusMemory,
    CompletionMemory,
    HammingMemory,
]
# These store an amplitude for every bit string, and by default run only up to `_MAX_BITS`.
_EXPONENTIAL, _MAX_BITS = [AdiabaticMemory, WalkMemory, OpenHopfield], 12


@dataclass(frozen=True)
class Comparison:
    """The metrics of each memory. It prints as a table.

    Attributes
    ----------
    results : dict
        The metrics by memory name. ``flipped`` and ``erased`` are the fractions of patterns recovered, for
        each bit count in ``corruptions``. ``by_load`` is that fraction for one bit, with the first ``loads``
        patterns stored, and ``capacity`` is the largest load up to which it is at least 0.9. ``nearest``,
        ``spurious`` and ``unanswered`` are fractions of random probes. ``resources`` is one recall's cost.
    skipped : dict
        The reason that each remaining memory was skipped.
    """

    results: dict[str, dict[str, Any]]
    skipped: dict[str, str]

    def __str__(self) -> str:
        headers = ["1 bit", "capacity", "nearest", "spurious", "no answer", "qubits", "CX", "shots"]
        rows = {"": headers}
        for name, metrics in self.results.items():
            fractions = [f"{metrics[key]:.2f}" for key in ("nearest", "spurious", "unanswered")]
            counts = [str(metrics["resources"][key] or "-") for key in ("qubits", "cx_gates", "shots")]
            rows[name] = [f"{metrics['by_load'][-1]:.2f}", str(metrics["capacity"]), *fractions, *counts]
        width = max(map(len, rows))
        lines = [f"{name:{width}}" + "".join(f" {cell:>9}" for cell in row) for name, row in rows.items()]
        return "\n".join(lines + [f"{name} was skipped: {reason}" for name, reason in self.skipped.items()])


def compare(
    patterns: ArrayLike,
    memories: Mapping[str, Memory] | Iterable[Memory] | None = None,
    *,
    corruptions: Iterable[int] | None = None,
    trials: int = 100,
    seed: int | None = None,
) -> Comparison:
    """Measure recall against corruption, capacity, spurious states and resources.

    Parameters
    ----------
    patterns : array of shape (patterns, bits)
        The patterns that each memory stores.
    memories : list or dict of memories, optional
        By default every type, with its defaults. Types that do not support the patterns are then skipped.
    corruptions : list of int, optional
        The numbers of bits to corrupt. By default they range from 0 to half of the bits.
    trials : int, default=100
        The number of probes for each metric. All memories receive the same probes.
    seed : int, optional
        The seed of the probes, and of the memories.
    """
    rows, seed = to_rows("pattern", patterns), _options.resolve_seed(seed)
    bits = (
        None
        if corruptions is None
        else [_arguments.check_count("a corruption", count) for count in corruptions]
    )
    options = {"count": _arguments.check_count("trials", trials), "corruptions": bits}
    comparison = Comparison({}, {})
    if isinstance(memories, Mapping):
        memories_by_name = dict(memories)
    elif memories is not None:
        memories_by_name = {repr(memory): memory for memory in memories}
    else:
        memories_by_name = {
            memory_type.__name__: memory_type()
            for memory_type in _POLYNOMIAL + (_EXPONENTIAL if rows.shape[1] <= _MAX_BITS else [])
        }
        reason = f"it is slow above {_MAX_BITS} bits; list it in memories to run it"
        comparison.skipped.update(
            {
                memory_type.__name__: reason
                for memory_type in _EXPONENTIAL
                if memory_type.__name__ not in memories_by_name
            }
        )
    errors = []
    for name, prototype in memories_by_name.items():
        try:
            memory = clone(prototype).set_params(random_state=seed).fit(rows)
        except (InvalidArgumentError, TooLargeError) as error:
            if memories is not None:
                raise
            errors.append(error)
            comparison.skipped[name] = str(error)
        else:
            metrics = memory._make_native().evaluate(options)
            comparison.results[name] = metrics | {"resources": memory.resources_["prediction"]}
    if errors and not comparison.results:
        raise errors[0]
    return comparison
