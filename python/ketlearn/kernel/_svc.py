"""The support vector classifier."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ketlearn import _core, _methods, _schema
from ketlearn._estimator import Auto
from ketlearn._parameters import ParameterReader
from ketlearn.errors import InvalidArgumentError
from ketlearn.kernel._base import KernelModel


@dataclass(eq=False, repr=False, kw_only=True)
class QuantumSVC(ClassifierMixin, KernelModel):  # type: ignore[misc]
    """A support vector classifier on a quantum kernel.

    It accepts a raw table, and by default selects its bandwidth and ``C`` by cross-validation.

    Parameters
    ----------
    kernel : {"fidelity", "projected", "rbf"}, FidelityKernel or ProjectedKernel, default="fidelity"
        The first two names select those kernels with their defaults. "rbf" is the classical baseline.
    C : float or "auto", default="auto"
        The penalty for a margin violation. "auto" tries 1, 10 and 100, divided by the mean sample weight.
    bandwidth : float or "auto", default="auto"
        The scale factor of the preprocessed features. "auto" tries powers of two from 0.25 to 4.
    class_weight : dict, "balanced" or None, default=None
        A multiplier of ``C`` for each label. "balanced" gives every class the same total weight.
    n_qubits : int or "auto", default="auto"
        The maximum number of qubits of a template. "auto" is 10, up to 12 for wide tables, and 6 for
        repeated features.
    scale : {"auto", "standard", "minmax", None}, default="auto"
        How numeric columns are scaled. Unless it is None, they are then divided by their total standard
        deviation.
    reduce : {"auto", "pca", None}, default="auto"
        "auto" gives a template several features on each qubit of a wide table, and repeats few features to
        fill its qubits. "pca" reduces the features to one principal component for each input.
    tol : float, default=1e-3
        The solver's stopping tolerance.
    cache_size : float, default=1000
        The maximum size of a cached kernel matrix, in MB. A larger one is computed in blocks on demand.
    device : "cpu" or a Qiskit sampler, default="cpu"
        The device. With "cpu", the kernel's own device is used. It may be changed after the
        fit, and is not saved in a model file.
    random_state : int, RandomState or None, default=None
        The seed of the folds, and of the shots of a kernel that has no seed.
    n_jobs : int or None, default=None
        The maximum number of threads. None is ``OMP_NUM_THREADS`` or all cores. It never changes the result.
    verbose : bool or "auto", default="auto"
        Whether to show a progress bar. "auto" shows one after a second, in a terminal or a notebook.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    support_ : ndarray of shape (n_support,)
        The indices of the support vectors, grouped by class.
    circuit_ : Circuit
        The kernel's circuit, whose inputs ``encode`` returns.
    resources_ : dict
        The device cost of the ``"fit"`` and of one ``"prediction"``.
    notes_ : list of str
        Messages about dropped, imputed and encoded columns.
    C_, bandwidth_, n_qubits_
        As specified, or as resolved from "auto".

    Examples
    --------
    >>> from ketlearn.kernel import QuantumSVC
    >>> model = QuantumSVC(random_state=0).fit([[1.0], [2.0], [3.0], [7.0], [8.0], [9.0]], list("aaabbb"))
    >>> model.predict([[8.5]]).tolist()
    ['b']
    """

    C: float | Auto = "auto"
    class_weight: dict[Any, float] | Literal["balanced"] | None = None

    predict_proba = _methods.predict_proba

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on ``X``, an array or DataFrame of shape (rows, columns), and a label for each row."""
        return self._fit_supervised("QuantumSVC", self._make_params, X, y, sample_weight)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return a score for each row and class. For two classes, one score is positive for the second."""
        scores = _methods.compute_scores(self, X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _make_params(self, reader: ParameterReader) -> _schema.KernelParams:
        params = super()._make_params(reader)
        return {**params, "C": reader.get_number_or_auto("C"), "class_weight": self._get_class_weight()}

    def _get_class_weight(self) -> _schema.ClassWeight:
        if not isinstance(self.class_weight, dict):
            return (
                "balanced" if ParameterReader(self).get_choice("class_weight", "balanced", None) else "none"
            )
        classes = self.classes_.tolist()
        # A fold may lack a class, so an unknown key is an error only if some class has no weight.
        unknown = [label for label in self.class_weight if label not in classes]
        if unknown and len(self.class_weight) - len(unknown) < len(classes):
            raise InvalidArgumentError(
                f"the keys of class_weight must be among {classes}; got {unknown[0]!r}"
            )
        return [float(self.class_weight.get(label, 1)) for label in classes]

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.C_ = model.attributes["regularization"]

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        arguments, class_weight = super()._convert_params(model), model.params["class_weight"]
        if isinstance(class_weight, list):
            arguments["class_weight"] = dict(zip(model.classes or [], class_weight, strict=False))
        return arguments
