"""Conversion of an estimator's parameters to native types. Their ranges are validated in Rust."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral, Real
from typing import Any, Literal, TypeVar

import joblib
import numpy as np
from sklearn.utils import check_array, check_random_state

from ketlearn import _schema
from ketlearn._progress import progress_bar
from ketlearn.errors import InvalidArgumentError

_Option = TypeVar("_Option")


class ParameterReader:
    """Reads the parameters of one estimator by name, and validates their types."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def get_count(self, name: str, allowed: str = "a positive integer") -> int:
        """Return a non-negative integer."""
        value = getattr(self._estimator, name)
        if isinstance(value, Integral) and not isinstance(value, bool) and 0 <= int(value) < 2**64:
            return int(value)
        raise self._make_error(name, allowed)

    def get_count_or_auto(self, name: str) -> int | None:
        """Return a non-negative integer, or None for ``"auto"``."""
        return None if self._is_auto(name) else self.get_count(name, "a positive integer or 'auto'")

    def get_number(self, name: str, allowed: str = "a finite number") -> float:
        """Return a finite number."""
        value = getattr(self._estimator, name)
        if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
            return float(value)
        raise self._make_error(name, allowed)

    def get_number_or_auto(self, name: str) -> float | None:
        """Return a finite number, or None for ``"auto"``."""
        return None if self._is_auto(name) else self.get_number(name, "a finite number or 'auto'")

    def get_choice(self, name: str, *options: _Option) -> _Option:
        """Return one of ``options``."""
        value = getattr(self._estimator, name)
        for option in options:
            if isinstance(value, str | int | None) and value == option:
                return option
        raise self._make_error(name, f"one of {', '.join(map(repr, options))}")

    def get_flag(self, name: str) -> bool:
        """Return a boolean."""
        value = getattr(self._estimator, name)
        if isinstance(value, bool | np.bool_):
            return bool(value)
        raise self._make_error(name, "True or False")

    def get_instance(self, name: str, expected_type: type, allowed: str) -> Any:
        """Return None or an instance of ``expected_type``, which ``allowed`` describes."""
        value = getattr(self._estimator, name)
        if value is None or isinstance(value, expected_type):
            return value
        raise self._make_error(name, f"None or {allowed}")

    def get_matrix(self, name: str) -> list[list[float]]:
        """Return the rows of a matrix of finite numbers."""
        try:
            rows: list[list[float]] = check_array(getattr(self._estimator, name), dtype=float).tolist()
        except (TypeError, ValueError):
            raise self._make_error(name, "a name, or a matrix of finite numbers") from None
        return rows

    def get_method(self) -> _schema.Method:
        """Return ``method``, which selects how quantum subroutines are run."""
        return self.get_choice("method", "emulate", "circuit")

    def get_scale(self) -> _schema.Scale:
        """Return ``scale``, with ``"none"`` for None."""
        scale: _schema.Scale | None = self.get_choice("scale", "auto", "standard", "minmax", None)
        return scale or "none"

    def get_reduce(self) -> _schema.Reduce:
        """Return ``reduce``, with ``"none"`` for None."""
        reduce: _schema.Reduce | None = self.get_choice("reduce", "auto", "pca", None)
        return reduce or "none"

    def get_limit(self, name: str) -> int | Literal["auto", "none"]:
        """Return a count, ``"auto"``, or ``"none"`` for None, which is unlimited."""
        if getattr(self._estimator, name) is None:
            return "none"
        count = self.get_count_or_auto(name)
        return "auto" if count is None else count

    def get_seed(self) -> int:
        """Return ``random_state`` if it is an integer, and otherwise a seed that is drawn from it."""
        state = self._estimator.random_state
        if isinstance(state, Integral) and 0 <= int(state) < 2**64:
            return int(state)
        try:
            return int(check_random_state(state).randint(2**31 - 1))
        except ValueError:
            raise self._make_error("random_state", "None, an integer from 0 or a RandomState") from None

    def get_threads(self) -> int | None:
        """Return the maximum number of threads that ``n_jobs`` sets."""
        job_count = self._estimator.n_jobs
        if job_count is None:
            return None
        if not isinstance(job_count, Integral) or int(job_count) == 0:
            raise self._make_error("n_jobs", "None or an integer other than 0")
        return int(job_count) if int(job_count) > 0 else max(int(joblib.cpu_count()) + 1 + int(job_count), 1)

    def open_progress_bar(self) -> AbstractContextManager[Callable[[int, int, float], None] | None]:
        """Return the progress bar's context manager if the estimator's ``verbose`` parameter is set."""
        verbose = hasattr(self._estimator, "verbose") and self.get_choice("verbose", "auto", True, False)
        return progress_bar(always=verbose is True) if verbose else nullcontext()

    def _is_auto(self, name: str) -> bool:
        value = getattr(self._estimator, name)
        return isinstance(value, str) and value == "auto"

    def _make_error(self, name: str, allowed: str) -> InvalidArgumentError:
        class_name, value = type(self._estimator).__name__, getattr(self._estimator, name)
        return InvalidArgumentError(f"{name} of {class_name} must be {allowed}; got {value!r}")
