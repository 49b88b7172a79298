"""Comparison of quantum and classical models on a table."""

import json
from collections.abc import Iterable
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from ketlearn import _arguments, _core, _options
from ketlearn._data.columns import to_columns, warn_about_dropped_columns
from ketlearn._progress import progress_bar
from ketlearn.errors import InvalidArgumentError, ShapeError

_TASKS = ("auto", "classify", "regress")


class Comparison:
    """The result of `compare`. It prints as a table, and displays as an HTML report in a notebook.

    Attributes
    ----------
    outcome : str
        ``"no_better_than_chance"``, ``"no_difference"``, ``"quantum_better"`` or ``"classical_better"``.
    verdict : list of str
        The outcome as sentences, with the supporting metrics.
    models : list of dict
        For each model: its score, its difference from the best classical model, its time and its resources.
    notes : list of str
        Messages about skipped models, and about dropped, imputed and encoded columns.
    """

    def __init__(
        self, figures: dict[str, Any], text: str, page: str, fragment: str, source: Path | None
    ) -> None:
        self._figures, self._text, self._page, self._fragment = figures, text, page, fragment
        self._source = source
        fields = self.to_dict()
        self.outcome: str = fields["outcome"]
        self.verdict: list[str] = fields["verdict"]
        self.models: list[dict[str, Any]] = fields["models"]
        self.notes: list[str] = fields["notes"]

    def to_dict(self) -> dict[str, Any]:
        """Return all results, in the format of ``ketlearn compare --json``."""
        # Pickles from earlier releases contain JSON text.
        return dict(json.loads(self._figures) if isinstance(self._figures, str) else deepcopy(self._figures))

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each model. This requires pandas.

        An estimate such as ``score`` has its interval in the columns ``score_low`` and ``score_high``.
        """
        import pandas

        rows = [
            {key: model[key] for key in ("name", "family", "beats_chance", "seconds", "chosen")}
            | {
                key + suffix: model[key][part] if model[key] else float("nan")
                for key in ("score", "difference", "score_with_shots", "score_with_noise")
                for part, suffix in [("value", ""), ("low", "_low"), ("high", "_high")]
            }
            for model in self.models
        ]
        return pandas.DataFrame(rows)

    def to_html(self) -> str:
        """Return the report as a standalone HTML document."""
        return self._page

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report atomically."""
        _check_destination(Path(path), self._source)
        _core.learn.write_text(path, self._page)

    def __repr__(self) -> str:
        return "\n".join([self._text, *(f"note: {message}" for message in self.notes)])

    def _repr_html_(self) -> str:
        return self._fragment


def compare(
    data: Any,
    target: Any,
    *,
    report: str | PathLike[str] | None = None,
    task: Literal["auto", "classify", "regress"] = "auto",
    ignore: str | int | Iterable[str | int] = (),
    header: bool | None = None,
    n_folds: int = 5,
    budget: int = 10,
    n_qubits: int | None = None,
    shots: int = 1000,
    noise: float = 0.01,
    max_rows: int = 1000,
    seed: int = 0,
    threads: int | None = None,
) -> Comparison:
    """Test whether quantum models predict a target better than classical models.

    Three quantum models, their unentangled controls and five classical baselines get the same folds and the
    same tuning budget. All preprocessing and tuning are done within each fold.

    Parameters
    ----------
    data : path, DataFrame or array of shape (rows, columns)
        The table. A path names delimited text, ARFF, Parquet, Excel or ``.npy``, optionally in gzip.
        A DataFrame may be of pandas, Polars or PyArrow.
    target : str, int or array of shape (rows,)
        The column to predict or, unless ``data`` is a path, the values themselves.
    report : path, optional
        The output path of the HTML report.
    task : {"auto", "classify", "regress"}
        "auto" selects classification for strings, two distinct values, or up to 20 repeated integers.
    ignore : str, int or list
        The columns to exclude.
    header : bool, optional
        Whether the first row of a file contains the column names. By default this is inferred.
    n_folds : int
        The number of folds, from 2 to 20.
    budget : int
        The number of hyperparameter settings that each model evaluates in each fold, from 1 to 10.
    n_qubits : int, optional
        The width of every circuit, from 2 to 8. By default kernels have 6, and variational models 4 to 8.
    shots : int
        The number of shots per circuit when the fitted models are evaluated under device conditions.
    noise : float
        The depolarizing probability of a CX gate in that evaluation. One-qubit gates have ``noise / 10``.
    max_rows : int
        The maximum number of rows, up to 20,000. A larger table is subsampled.
    seed : int
        The seed of the folds, of training and of the shots.
    threads : int, optional
        The maximum number of threads. It does not affect the scores.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(60, 2))
    >>> compare(X, X[:, 0] > 0, budget=1).verdict[0]
    'There is no measurable difference between quantum and classical models.'
    """
    if task not in _TASKS:
        raise InvalidArgumentError(f"task must be one of {_TASKS}; got {task!r}")
    counts = {"n_folds": n_folds, "budget": budget, "shots": shots, "max_rows": max_rows, "seed": seed}
    counts |= {} if n_qubits is None else {"n_qubits": n_qubits}
    settings: dict[str, float] = {name: _arguments.check_count(name, value) for name, value in counts.items()}
    if not 0 <= noise <= 0.5:
        raise InvalidArgumentError(f"noise must be from 0 to 0.5; got {noise}")
    options = task, settings | {"noise": float(noise)}
    threads = _options.check_threads(threads)
    source = Path(data).resolve() if isinstance(data, str | PathLike) else None
    if report is not None:
        _check_destination(Path(report), source)
    table, name = _to_table(data, target, header)
    ignored = [str(column) for column in ([ignore] if isinstance(ignore, str | int) else ignore)]
    with progress_bar(always=False) as progress:
        comparison = Comparison(
            *_core.learn.run_comparison(table, name, ignored, options, (threads, "cpu"), (progress, None)),
            source,
        )
    warn_about_dropped_columns(comparison.to_dict()["dropped_columns"])
    if report is not None:
        comparison.save(report)
    return comparison


def _to_table(data: Any, target: Any, header: bool | None) -> tuple[_core.Table, str]:
    """Return a table that includes the target column, and the name of that column."""
    is_name = not isinstance(target, Iterable) or isinstance(target, str)
    if isinstance(data, str | PathLike):
        if not is_name:
            raise TypeError(f"the target of a file must be the name of a column; got {type(target).__name__}")
        return _core.Table.read(data, header), str(target)
    columns, names = to_columns("data", data, ndim=2)
    if is_name:
        return _core.Table(columns, names), str(target)
    (target_column,), (name,) = to_columns("target", target, ndim=1)
    if len(target) != len(data):
        raise ShapeError(f"target must have a value for each of the {len(data)} rows; got {len(target)}")
    if name in names:
        raise InvalidArgumentError(
            f"data must not contain the target, {name!r}; drop it, or pass target={name!r}"
        )
    return _core.Table([*columns, target_column], [*names, name]), name


def _check_destination(path: Path, source: Path | None) -> None:
    if source is not None and source.exists() and path.exists() and path.samefile(source):
        raise InvalidArgumentError(f"the report must not replace the data; got {path}")
    if path.is_dir() or not path.parent.is_dir():
        raise InvalidArgumentError(f"the report must be a file in an existing directory; got {path}")
