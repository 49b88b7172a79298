"""The trained neurons whose inputs are quantum states."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _schema
from ketlearn._estimator import NativeEstimator
from ketlearn._parameters import ParameterReader
from ketlearn.circuit import Circuit
from ketlearn.errors import ShapeError
from ketlearn.neuron._base import set_training_attributes
from ketlearn.states import States, _to_vectors


@dataclass(eq=False, repr=False, kw_only=True)
class AltaiskyPerceptron(NativeEstimator):
    """Maps ``n`` qubit states to ``F sum(W_j x_j)`` (Altaisky 2001). It is not physical: W is not unitary.

    Parameters
    ----------
    learning_rate : float or "auto", default="auto"
        It must be less than ``2 / n``. "auto" is ``0.5 / n``.
    max_iter : int, default=1000
        The maximum number of epochs.
    activation : array of shape (2, 2), optional
        The unitary F.
    """

    _is_tabular = False
    learning_rate: float | Literal["auto"] = "auto"
    max_iter: int = 1000
    activation: ArrayLike | None = None

    def fit(self, inputs: States | ArrayLike, targets: States | ArrayLike) -> Self:
        """Train on unit vectors of shape (examples, n, 2) or (examples, 2), with a target state for each."""
        reader, entries = ParameterReader(self), None
        if self.activation is not None:
            unitary = _arguments.to_complex_array("activation", self.activation)
            if unitary.shape != (2, 2) or not np.isfinite(unitary).all():
                raise ShapeError(
                    f"activation must be a finite matrix of shape (2, 2); got {self.activation!r}"
                )
            entries = unitary.view(float).reshape(2, 2, 2).tolist()
        learning_rate = reader.get_number_or_auto("learning_rate")
        params: _schema.AltaiskyParams = {
            "learning_rate": learning_rate,
            "max_iter": reader.get_count("max_iter"),
            "activation": entries,
        }
        model = _core.learn.Neurons.fit_altaisky(params, _convert_inputs(inputs), _to_vectors(targets))
        self._finish_fit(model)
        return self

    def predict(self, inputs: States | ArrayLike) -> NDArray[np.complex128]:
        """Return the output for each example, which need not be a unit vector."""
        return _core.learn.Neurons.predict_altaisky(self._get_model(), _convert_inputs(inputs))

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        set_training_attributes(self, model)
        self.parameters_["weights"] = _core.learn.Neurons.copy_altaisky_weights(model)

    @classmethod
    def _convert_params(cls, model: _core.Model) -> dict[str, Any]:
        activation = model.params["activation"]
        return (
            {} if activation is None else {"activation": np.array(activation).view(complex)[..., 0].tolist()}
        )


@dataclass(eq=False, repr=False, kw_only=True)
class DotArray(NativeEstimator):
    """A spatial array of 2 to 6 dots, from a state to ``<Z_0 Z_1>**2`` at the end (Behrman et al. 2008).

    Parameters
    ----------
    n_slices : int, default=4
        The number of time slices. The Hamiltonian is constant within each.
    shared : bool, default=True
        Whether all dots have one tunneling amplitude and one field in each slice.
    max_iter, n_init : int, default=300 and 5
        The maximum numbers of L-BFGS iterations and of initializations.
    """

    _is_tabular = False
    n_slices: int = 4
    shared: bool = True
    max_iter: int = 300
    n_init: int = 5

    def fit(self, states: States | ArrayLike, targets: ArrayLike) -> Self:
        """Train on unit vectors, with a target from 0 to 1 for each."""
        reader, target_values = (
            ParameterReader(self),
            _arguments.to_real_array("the targets", targets).reshape(-1).tolist(),
        )
        params: _schema.DotArrayParams = {
            "n_slices": reader.get_count("n_slices"),
            "max_iter": reader.get_count("max_iter"),
            "n_init": reader.get_count("n_init"),
            "shared": reader.get_flag("shared"),
            "seed": reader.get_seed(),
        }
        model = _core.learn.Neurons.fit_dot_array(
            params, _to_vectors(states), target_values, self._get_context()
        )
        self._finish_fit(model)
        return self

    def predict(self, states: States | ArrayLike) -> NDArray[np.float64]:
        """Return the output for each state."""
        return _core.learn.Neurons.predict_dot_array(
            self._get_model(), _to_vectors(states), self._get_context()
        )

    @property
    def circuit_(self) -> Circuit:
        """The trained evolution."""
        return self._get_model().build_circuit()

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        set_training_attributes(self, model)


def _convert_inputs(inputs: States | ArrayLike) -> NDArray[np.complex128]:
    array = (
        inputs.vectors if isinstance(inputs, States) else _arguments.to_complex_array("the inputs", inputs)
    )
    if array.ndim not in (2, 3):
        raise ShapeError(f"the inputs must have shape (examples, n, 2) or (examples, 2); got {array.shape}")
    return array if array.ndim == 3 else array[:, None]
