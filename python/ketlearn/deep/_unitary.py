"""Feed-forward networks of unitary neurons."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _schema
from ketlearn._estimator import NativeEstimator
from ketlearn._parameters import ParameterReader
from ketlearn._progress import progress_bar
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.states import States, _to_vectors


class Dephase(NamedTuple):
    """Complete dephasing of some wires, which then carry classical bits.

    Parameters
    ----------
    wires : list of int
        The wires, each of which is dephased in Z.
    """

    wires: Sequence[int]


class BellPair(NamedTuple):
    """A Bell pair, prepared on two unused wires.

    Parameters
    ----------
    first, second : int
        The wires.
    """

    first: int
    second: int


@dataclass(eq=False, repr=False)
class UnitaryNetwork(NativeEstimator):
    """A network of unitary neurons that learns to map states to states (Wan et al. 2017).

    The inputs are on the wires 0, 1, ..., and every other wire is an ancilla in ``|0>``.

    Parameters
    ----------
    wiring : list
        The elements, in time order. A list of up to six wires is a neuron: an arbitrary unitary on them. On
        one input and ancillas, it is a trainable fan-out. `Dephase` and `BellPair` are fixed elements.
    outputs : list of int
        The output wires, at most six. All others are traced out.
    locality : int or None
        The cost is the squared error of the output Pauli strings up to this weight. None includes all.
    max_iter : int
        The maximum number of L-BFGS iterations per initialization.
    n_init : int
        The maximum number of initializations. The best result is returned.
    random_state, n_jobs
        As in `ketlearn.variational.VariationalClassifier`.

    Attributes
    ----------
    loss_history_ : array
        The cost after each step.
    circuit_ : Circuit
        The trained circuit.
    resources_ : dict
        The device cost of the fit and of one prediction.

    Examples
    --------
    >>> import numpy as np
    >>> from ketlearn.deep import UnitaryNetwork
    >>> bell = np.array([[1, 0, 0, 1], [1, 0, 0, -1]]) / np.sqrt(2)
    >>> autoencoder = UnitaryNetwork([[0, 1], [1, 2]], outputs=[1, 2], random_state=0)
    >>> round(autoencoder.fit(bell, bell).score(bell, bell), 3)
    1.0
    """

    _is_tabular = False
    wiring: Sequence[Sequence[int] | Dephase | BellPair]
    outputs: Sequence[int]
    _: KW_ONLY
    locality: int | None = None
    max_iter: int = 300
    n_init: int = 3

    @classmethod
    def layered(cls, widths: Sequence[int], **options: Any) -> Self:
        """Create a layered network. Each qubit is a neuron on an ancilla and on the previous layer."""
        params = _core.learn.Deep.make_layered_params(
            [_arguments.check_count("a width", width) for width in widths]
        )
        return cls(list(map(_deserialize_element, params["wiring"])), params["outputs"], **options)

    def fit(self, inputs: States | ArrayLike, targets: States | ArrayLike) -> Self:
        """Train the network to map each input, a unit vector, to its target."""
        params: _schema.UnitaryParams = {
            "wiring": list(map(_serialize_element, self.wiring)),
            "outputs": _arguments.to_qubit_list("the outputs", self.outputs),
            "locality": None if self.locality is None else _arguments.check_count("locality", self.locality),
            "max_iter": _arguments.check_count("max_iter", self.max_iter),
            "n_init": _arguments.check_count("n_init", self.n_init),
            "seed": ParameterReader(self).get_seed(),
        }
        context = self._get_context()
        with progress_bar(always=False) as report:
            model = _core.learn.Deep.fit_network(
                params, _to_vectors(inputs), _to_vectors(targets), context, (report, None)
            )
        self._finish_fit(model)
        return self

    def predict(self, inputs: States | ArrayLike) -> NDArray[np.complex128]:
        """Return the density matrix of the outputs, for each input."""
        return _core.learn.Deep.predict_density_matrices(
            self._get_model(), _to_vectors(inputs), self._get_context()
        )

    def score(self, inputs: States | ArrayLike, targets: States | ArrayLike) -> float:
        """Return the mean fidelity of the outputs with their targets."""
        pair = _to_vectors(inputs), _to_vectors(targets)
        return float(
            _core.learn.Deep.compute_fidelities(self._get_model(), *pair, self._get_context()).mean()
        )

    @property
    def circuit_(self) -> Circuit:
        """The trained circuit, on all wires. The last qubits are the ancillas that implement dephasing."""
        return self._get_model().build_circuit()

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.loss_history_ = np.array(model.attributes["loss_history"])

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        return {"wiring": list(map(_deserialize_element, model.params["wiring"]))}


def _serialize_element(element: Sequence[int] | Dephase | BellPair) -> Any:
    if isinstance(element, Dephase):
        return {"dephase": _arguments.to_qubit_list("a dephasing", element.wires)}
    if not isinstance(element, Iterable):
        raise InvalidArgumentError(
            f"each part of the wiring must be a list of wires, as in [[0, 1]]; got {element!r}"
        )
    return {
        "bell_pair" if isinstance(element, BellPair) else "neuron": _arguments.to_qubit_list(
            "a neuron", element
        )
    }


def _deserialize_element(struct: Any) -> Sequence[int] | Dephase | BellPair:
    ((kind, wires),) = struct.items()
    return Dephase(wires) if kind == "dephase" else BellPair(*wires) if kind == "bell_pair" else wires
