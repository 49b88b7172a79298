"""Conversion of arrays and DataFrames to native tables and targets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from ketlearn import _core
from ketlearn._data.columns import fill_masked, from_array, to_columns
from ketlearn._data.frames import is_frame
from ketlearn._tracing import require_constant
from ketlearn.errors import DataError, ShapeError
from ketlearn.states import States


def to_table(estimator: Any, X: Any, *, reset: bool) -> _core.Table:
    """Convert ``X``, and record (if ``reset``) or check the estimator's column count and names."""
    if isinstance(X, States):
        return _from_states(estimator, X, reset=reset)
    require_constant("X", X)
    if is_frame(X):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        names = getattr(estimator, "feature_names_in_", None)
        return _core.Table(to_columns("X", X, ndim=2)[0], None if names is None else list(names))
    array = fill_masked(X, validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False))
    names = list(estimator.feature_names_in_) if hasattr(estimator, "feature_names_in_") else None
    if array.dtype.kind in "biuf":
        return _core.Table.from_matrix(np.require(array, np.float64, ["ALIGNED"]), names)
    return _core.Table([from_array(column) for column in array.T], names)


def _from_states(estimator: Any, X: States, *, reset: bool) -> _core.Table:
    """Convert states. Their inputs, if they have any, are the columns."""
    inputs = np.empty((len(X), 0)) if X.inputs is None else X.inputs
    if inputs.ndim != 2 or len(inputs) != len(X):
        raise ShapeError(f"the inputs of the states must have shape ({len(X)}, n_inputs); got {inputs.shape}")
    if reset:
        estimator.n_features_in_ = inputs.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    return _core.Table([from_array(column) for column in inputs.T], None).with_states(X.vectors)


def to_matrix(estimator: Any, X: Any, *, reset: bool) -> NDArray[np.floating[Any]]:
    """Like `to_table`, but return a float array, without copying if possible. Rust checks finiteness."""
    require_constant("X", X)
    dtypes = [np.float64, np.float32]
    rows = validate_data(estimator, X, reset=reset, dtype=dtypes, order="C", ensure_all_finite=False)
    if isinstance(X, np.ma.MaskedArray):
        rows = np.where(X.mask, np.nan, rows)
    matrix: NDArray[np.floating[Any]] = np.require(rows, requirements=["C_CONTIGUOUS", "ALIGNED"])
    return matrix


def to_classes(estimator: Any, y: Any, known_classes: Any = None) -> tuple[_core.Target, NDArray[Any]]:
    """Convert class labels, and also return the classes: ``known_classes``, or else the distinct labels."""
    labels = _check_target(estimator, y, dtype=None)
    if labels.dtype == object and any(label is None for label in labels):
        raise DataError(f"row {labels.tolist().index(None)} of y is missing; fill it or drop the row")
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if known_classes is not None:
        observed_classes, classes = classes.tolist(), np.unique(known_classes)
        class_codes = {label: code for code, label in enumerate(classes.tolist())}
        if unknown := [label for label in observed_classes if label not in class_codes]:
            raise DataError(
                f"each label in y must be one of the classes {list(class_codes)}; got {unknown[0]!r}"
            )
        codes = np.array([class_codes[label] for label in observed_classes])[codes]
    native_classes = classes if classes.dtype.kind in "biuf" else classes.astype(str)
    return _core.Target.from_classes(
        _get_target_name(y), native_classes.tolist(), codes.astype(np.uintp)
    ), classes


def to_numbers(estimator: Any, y: Any) -> _core.Target:
    """Convert a regression target."""
    return _core.Target.from_numbers(_get_target_name(y), _check_target(estimator, y, dtype=np.float64))


def to_weights(sample_weight: Any) -> NDArray[np.float64] | None:
    """Return the sample weights as a contiguous float64 array, or None."""
    if sample_weight is None:
        return None
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.ndim != 1:
        raise DataError(f"sample_weight must have one number for each row; got shape {weights.shape}")
    contiguous_weights: NDArray[np.float64] = np.require(weights, requirements=["C_CONTIGUOUS", "ALIGNED"])
    return contiguous_weights


def _check_target(estimator: Any, y: Any, dtype: Any) -> NDArray[Any]:
    if y is None:
        raise DataError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    vector: NDArray[Any] = column_or_1d(
        check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True
    )
    return vector


def _get_target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "prediction"
