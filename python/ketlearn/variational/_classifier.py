"""The variational classifier."""

from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from ketlearn import _core, _methods
from ketlearn._data.tables import to_classes
from ketlearn.variational._base import VariationalModel


class VariationalClassifier(ClassifierMixin, VariationalModel):  # type: ignore[misc]
    """A classifier made of a trained circuit and a softmax head on the Z of its qubits.

    It accepts a raw table: the encoding of text columns, the imputation of missing values and the scaling are
    fitted on the training rows. It also accepts `ketlearn.States`.

    Parameters
    ----------
    n_qubits : int or "auto", default="auto"
        The number of qubits, from 1 to 30. "auto" is one qubit per class, from 4 to 8, or as many as the
        amplitudes, the states or a custom circuit require.
    architecture : {"reuploading", "dressed", "amplitude", "conv-pool", "linear"} or Circuit
        The encoding of a row: a trained linear map in every layer (the default), one such map before the
        layers, amplitudes, or the inputs of a custom circuit, whose weights are trained. "conv-pool" is
        that of `ketlearn.deep.ConvPoolClassifier`, and "linear" is the classical head alone.
    entangle : bool, default=True
        False omits every multi-qubit gate, as a control experiment.
    n_layers : int, default=3
        The number of layers. It does not apply to a custom circuit.
    optimizer : {"adam", "lbfgs", "spsa", "natural", "nelder-mead"}, default="adam"
        "lbfgs" and "nelder-mead" use full batches, and do not support shots.
    max_iter : int or "auto", default="auto"
        The maximum number of steps. "auto" is 300, or up to 3,000 on large tables; 5 times that for "spsa",
        and 10 times for "nelder-mead".
    batch_size : int or "auto", default="auto"
        The number of rows per step. "auto" is all rows, up to 512.
    learning_rate : float, default=0.05
        The initial step size. It decays to zero on a cosine schedule.
    penalty : float or "auto", default="auto"
        The L2 regularization coefficient of the two linear maps. "auto" decreases with the number of rows.
    early_stopping : bool, default=False
        Whether to stop when the validation loss stops improving. The parameters with the lowest validation
        loss are restored.
    validation_fraction : float, default=0.1
        The fraction of rows in the validation set for early stopping.
    n_iter_no_change : int, default=20
        The number of epochs without improvement after which early stopping ends the fit.
    tol : float, default=1e-4
        The minimum decrease of the validation loss that counts as an improvement.
    warm_start : bool, default=False
        Whether ``fit`` continues from the fitted parameters, with the same preprocessing and classes.
    callback : callable, optional
        Called as ``callback(step, loss)`` after every step. A true result stops at the current parameters.
    shots : int, optional
        The number of shots per circuit run, in training and in prediction. The default gives exact values.
    noise : NoiseModel, optional
        The noise of the circuit, in training and in prediction.
    scale : {"auto", "standard", "minmax", None}, default="auto"
        How numeric columns are scaled. "auto" standardizes robustly, and compresses the tails.
    reduce : {"auto", "pca", None}, default="auto"
        "pca" retains one principal component per qubit. "auto" reduces only if the circuit is too narrow.
    dtype : {"float64", "float32"}, default="float64"
        The precision of the simulation.
    device : "cpu" or a Qiskit sampler, default="cpu"
        The device that runs the circuit. It may be changed after the fit, and is not saved in a model file.
    random_state : int, RandomState or None, default=None
        The seed of the initial weights, of the shuffling and of the shots.
    n_jobs : int or None, default=None
        The maximum number of threads. None is ``OMP_NUM_THREADS`` or all cores. It never changes the result.
    verbose : bool or "auto", default="auto"
        Whether to show a progress bar. "auto" shows one after a second, in a terminal or a notebook.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    circuit_ : Circuit
        The trained circuit, whose inputs ``encode`` returns.
    loss_history_ : ndarray of shape (n_iter_,)
        The loss of each step's batch, including the penalty.
    validation_history_ : ndarray
        With early stopping, the validation loss after each epoch. Otherwise it is empty.
    parameters_ : dict of ndarray
        The trained arrays, such as ``"circuit.weight"`` and ``"head.weight"``.
    resources_ : dict
        The device cost of the ``"fit"`` and of one ``"prediction"``.
    notes_ : list of str
        Messages about dropped, imputed and encoded columns.
    n_qubits_, penalty_, n_iter_
        As specified, or as resolved from "auto".
    n_features_in_, feature_names_in_
        The number of training columns, and their names if they had any.

    Examples
    --------
    >>> from ketlearn.variational import VariationalClassifier
    >>> X = [[1.0, "red"], [2.0, "red"], [None, "red"], [8.0, "blue"], [9.0, "blue"], [7.0, "red"]]
    >>> model = VariationalClassifier(random_state=0).fit(X, ["a", "a", "a", "b", "b", "b"])
    >>> model.predict([[8.5, "blue"]]).tolist()
    ['b']
    """

    classes_: NDArray[Any]

    predict_proba = _methods.predict_proba

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on ``X``, an array, DataFrame or `States`, and a label for each row.

        Only the ratios of ``sample_weight`` matter, and a row of weight 0 is ignored.
        """
        return self._train(
            X,
            lambda is_warm_start: self._convert_target(y, None, is_warm_start),
            sample_weight,
            partial=False,
        )

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Train for one epoch on ``X``, continuing from any previous fit.

        The first call fixes the preprocessing, and the ``classes``: by default those in ``y``.
        """
        return self._train(
            X,
            lambda is_warm_start: self._convert_target(y, classes, is_warm_start),
            sample_weight,
            partial=True,
        )

    def _convert_target(self, y: Any, classes: Any, is_warm_start: bool) -> _core.Target:
        known_classes: Any = self.classes_ if is_warm_start and classes is None else classes
        target, self.classes_ = to_classes(self, y, known_classes)
        return target
