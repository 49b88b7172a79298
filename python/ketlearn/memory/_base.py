"""The base class of the associative memories."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from ketlearn import _arguments, _core
from ketlearn._estimator import NativeEstimator
from ketlearn._parameters import ParameterReader
from ketlearn.errors import ShapeError


@dataclass(frozen=True, eq=False)
class Recall:
    """The result of ``recall``, with a row for each probe.

    Attributes
    ----------
    indices : array of int
        The index of the recalled pattern, or -1 if the probe was not recognized.
    states : array of shape (probes, bits)
        The final state, which may be spurious. It is NaN if there was no output.
    probability : array
        The probability of that state in an accepted shot, or its frequency if shots are simulated one by one.
        It is 0 without an output, and NaN after a single simulated shot.
    attempts : array of int
        The number of shots, including rejected ones.
    """

    indices: NDArray[np.intp]
    states: NDArray[np.float32]
    probability: NDArray[np.float64]
    attempts: NDArray[np.uint64]
    _stored: NDArray[np.int8] = field(repr=False)

    @property
    def recalled(self) -> NDArray[np.bool_]:
        """Whether a stored pattern was recalled for each probe."""
        return self.indices >= 0

    @cached_property
    def patterns(self) -> NDArray[np.float64]:
        """The recalled pattern, or a row of NaN. It is never a spurious state."""
        return np.where(self.recalled[:, None], self._stored[self.indices], np.nan)


class Memory(NativeEstimator):
    """An associative memory of patterns in one alphabet: 0 and 1, or -1 and 1. NaN is an unknown probe bit.

    Attributes
    ----------
    patterns_ : array of shape (patterns, bits)
        The stored patterns.
    resources_ : dict
        Its ``"prediction"`` is the cost of recalling the first pattern, which is zero for a classical model.
    """

    _is_tabular = False

    def fit(self, patterns: ArrayLike, y: None = None) -> Self:
        """Store the rows of ``patterns``, which determine the alphabet."""
        reader = ParameterReader(self)
        params = {"kind": self._get_class_name(), **self._make_params(reader), "seed": reader.get_seed()}
        model = _core.learn.Memory.fit(params, to_rows("pattern", patterns))
        self._finish_fit(model)
        return self

    def recall(self, probes: ArrayLike) -> Recall:
        """Recall a pattern for each row of ``probes``. Repeated probes are sampled independently."""
        return Recall(*self._make_native().recall(to_rows("probe", probes)), self.patterns_)

    def probabilities(self, probes: ArrayLike) -> NDArray[np.float64]:
        """Return the probability of each stored pattern in an accepted shot. Spurious states have the rest.

        It is exact, except if shots are simulated one by one, where it is an empirical frequency.
        """
        return self._make_native().compute_recall_distribution(to_rows("probe", probes))[1]

    def acceptance(self, probes: ArrayLike, *, log: bool = False) -> NDArray[np.float64]:
        """Return the probability that a shot is accepted, or its ``log``, which does not underflow."""
        log_acceptance = self._make_native().compute_recall_distribution(to_rows("probe", probes))[0]
        return log_acceptance if log else np.exp(log_acceptance)

    def _make_params(self, reader: ParameterReader) -> Mapping[str, object]:
        return {}

    def _make_native(self) -> _core.learn.Memory:
        check_is_fitted(self)
        reader = ParameterReader(self)
        return _core.learn.Memory(self._model, reader.get_seed(), self._get_context())

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.patterns_ = _core.learn.Memory(model, 0, (None, "cpu")).copy_patterns()
        self.n_features_in_ = self.patterns_.shape[1]


def compute_hebb_weights(self: Memory) -> NDArray[np.float64]:
    """Compute Hebb's weights: the spin patterns' summed outer products per unit, with a zero diagonal."""
    return self._make_native().compute_weights()


def to_rows(arg_name: str, value: ArrayLike) -> NDArray[Any]:
    """Convert to a matrix with a dtype that the native module accepts. A vector becomes one row."""
    if isinstance(value, list | tuple):
        lengths = [len(row) for row in value if isinstance(row, Sized)]
        if ragged_rows := [row for row, length in enumerate(lengths) if length != lengths[0]]:
            raise ShapeError(
                f"all {arg_name}s must have the same length; {arg_name} 0 has {lengths[0]} bits, "
                f"and {arg_name} {ragged_rows[0]} has {lengths[ragged_rows[0]]}"
            )
    rows: NDArray[Any]
    if type(value) is np.ndarray and value.dtype in (np.int8, np.float32, np.float64):
        rows = np.require(value, requirements=["C_CONTIGUOUS", "ALIGNED"])
    elif (
        type(value) is np.ndarray
        and value.dtype.kind in "biu"
        and -1 <= value.min(initial=0) <= value.max(initial=0) <= 1
    ):
        rows = value.astype(np.int8, order="C")
    else:
        rows = _arguments.to_real_array(f"the {arg_name}s", value)
    if rows.ndim not in (1, 2):
        raise ShapeError(f"the {arg_name}s must have shape ({arg_name}s, bits); got {rows.shape}")
    return np.atleast_2d(rows)


def to_single_probe(value: ArrayLike) -> NDArray[np.float64]:
    """Return a single probe as a vector."""
    rows = to_rows("probe", value)
    if len(rows) != 1:
        raise ShapeError(f"the probe must have shape (bits,); got {rows.shape}")
    return rows.reshape(-1).astype(np.float64)


def to_float_list(arg_name: str, value: ArrayLike | None) -> list[float] | None:
    """Convert a finite scalar or vector to a list. None is returned unchanged."""
    if value is None:
        return None
    array = _arguments.to_real_array(arg_name, value)
    if array.ndim > 1 or not np.isfinite(array).all():
        raise ShapeError(f"{arg_name} must be a finite number, or a vector of them; got {value!r}")
    return list(array.reshape(-1).tolist())
