"""The convolutional network for quantum states."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options
from ketlearn._devices import Device
from ketlearn.circuit import Circuit
from ketlearn.noise import NoiseModel
from ketlearn.readout import X, Z
from ketlearn.states import States, _to_vectors
from ketlearn.variational import VariationalClassifier


class ConvPoolClassifier(VariationalClassifier):
    """Convolutions and poolings along a chain of qubits (Cong, Choi and Lukin 2019).

    It classifies `ketlearn.States`, or amplitude-encoded rows of a table. Each stage retains a third of the
    qubits, so the weight count is logarithmic in the qubit count. It is a `VariationalClassifier` with the
    architecture ``"conv-pool"``, and inherits its attributes and the parameters in this signature.

    With two classes, one qubit's Z is trained toward 1 for the second of ``classes_`` and 0 for the first,
    so the phase to be recognized should have the label that sorts last.

    Parameters
    ----------
    n_layers : int, default=2
        The number of convolutions in each stage.

    Examples
    --------
    >>> import numpy as np
    >>> import ketlearn as kl
    >>> from ketlearn.deep import ConvPoolClassifier
    >>> states = kl.States(np.eye(32)[[0, 1, 30, 31]])
    >>> ConvPoolClassifier(random_state=0).fit(states, list("aabb")).predict(states).tolist()
    ['a', 'a', 'b', 'b']
    """

    def __init__(
        self,
        n_layers: int = 2,
        *,
        entangle: bool = True,
        optimizer: Literal["adam", "lbfgs", "spsa", "natural", "nelder-mead"] = "adam",
        max_iter: int | Literal["auto"] = "auto",
        batch_size: int | Literal["auto"] = "auto",
        learning_rate: float = 0.05,
        penalty: float | Literal["auto"] = "auto",
        warm_start: bool = False,
        callback: Callable[[int, float], object] | None = None,
        shots: int | None = None,
        noise: NoiseModel | None = None,
        dtype: Literal["float64", "float32"] = "float64",
        device: Device = "cpu",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        verbose: bool | Literal["auto"] = "auto",
    ) -> None:
        self.n_layers = n_layers
        self.entangle = entangle
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.warm_start = warm_start
        self.callback = callback
        self.shots = shots
        self.noise = noise
        self.dtype = dtype
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    # The parameters of the parent class that this one fixes.
    architecture: Any = "conv-pool"
    n_qubits = scale = reduce = "auto"
    early_stopping, validation_fraction, n_iter_no_change, tol = False, 0.1, 20, 1e-4

    @classmethod
    def _matches_fixed_params(cls, params: dict[str, Any]) -> bool:
        """Return whether ``params`` match the parameters that this class fixes."""
        fixed_param_names = (
            "n_qubits scale reduce early_stopping validation_fraction n_iter_no_change tol".split()
        )
        return all(
            getattr(cls, name) == ("auto" if params[name] is None else params[name])
            for name in fixed_param_names
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


def phase_recognition(n_qubits: int, depth: int = 1) -> tuple[Circuit, _core.PauliSum]:
    """Return the exact circuit of ``depth`` units that recognizes the cluster phase, and its observable."""
    counts = _arguments.check_count("n_qubits", n_qubits), _arguments.check_count("depth", depth)
    circuit, (left, middle, right) = _core.learn.Deep.build_phase_circuit(*counts)
    return circuit, Z(left) @ X(middle) @ Z(right)


def recognise_phase(
    states: States | ArrayLike, depth: int = 1, *, method: _options.Method = "emulate"
) -> NDArray[np.float64]:
    """Return the `phase_recognition` observable of each state: near 1 in the cluster phase, else near 0."""
    vectors = _to_vectors(states)
    return _core.learn.Deep.recognize_phase(
        vectors, _arguments.check_count("depth", depth), _options.check_method(method)
    )
