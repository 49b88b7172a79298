"""Loading of model files."""

from importlib import import_module
from os import PathLike
from typing import Any

from ketlearn import _core


def load(path: str | PathLike[str]) -> Any:
    """Return the fitted estimator in a file that ``save`` or ``ketlearn fit`` wrote.

    Loading runs no code from the file.

    Raises
    ------
    ModelFileError
        If the file is corrupt, is not a model file, or requires a newer ketlearn.
    """
    if bundle := _core.learn.Transfer.load(path):
        return import_module("ketlearn.transfer").TransferClassifier._restore(*bundle)
    return to_estimator(_core.Model.load(path))


def to_estimator(model: _core.Model) -> Any:
    """Return the estimator of a native model."""
    params = model.params
    if model.kind == "VariationalClassifier" and params["architecture"] == "conv-pool":
        conv_pool = import_module("ketlearn.deep").ConvPoolClassifier
        if conv_pool._matches_fixed_params(params):
            return conv_pool._from_model(model)
    # A native type that implements several estimators has the class name in its hyperparameters.
    class_name = params.get("kind", model.kind)
    return getattr(import_module(f"ketlearn.{model.family}"), class_name)._from_model(model)
