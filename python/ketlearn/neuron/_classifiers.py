"""The neurons and networks that classify. All take ``scale``, ``reduce``, ``random_state`` and ``n_jobs``."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from ketlearn import _methods, _schema
from ketlearn._options import Method
from ketlearn._parameters import ParameterReader
from ketlearn.neuron._base import NeuronClassifier


@dataclass(eq=False, repr=False, kw_only=True)
class Perceptron(NeuronClassifier):
    """The threshold unit of McCulloch and Pitts under Rosenblatt's rule: the classical baseline.

    Parameters
    ----------
    max_iter : int, default=100
        The maximum number of epochs. The weights of the epoch with the fewest errors are restored.
    """

    max_iter: int = 100

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return each unit's field minus its threshold. Two classes have one unit, for the second class."""
        scores = _methods.compute_scores(self, X)
        return scores[:, 1] if scores.shape[1] == 2 else scores

    def _make_params(self, reader: ParameterReader) -> _schema.PerceptronParams:
        return {"max_iter": reader.get_count("max_iter")}


@dataclass(eq=False, repr=False, kw_only=True)
class SiomauPerceptron(NeuronClassifier):
    """A measurement whose operator for each class sums the projectors on its rows (Siomau 2014).

    Each feature rotates a qubit from 0 to 1 across its range. On bits it is a lookup table. Each operator has
    a factor that minimizes the training errors.

    Parameters
    ----------
    n_qubits : int or "auto", default="auto"
        The maximum number of features, up to 10. "auto" is 8.

    Examples
    --------
    >>> from ketlearn.neuron import SiomauPerceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> SiomauPerceptron().fit(X, [0, 1, 1, 0]).predict(X).tolist()
    [0, 1, 1, 0]
    """

    n_qubits: int | Literal["auto"] = "auto"

    predict_proba = _methods.predict_proba

    def outcome_probabilities(self, X: Any) -> NDArray[np.float64]:
        """Return the probability of each class's outcome, followed by that of the inconclusive outcome."""
        return self._compute_hidden_values(X)

    def _make_params(self, reader: ParameterReader) -> _schema.SiomauPerceptronParams:
        return {"n_qubits": reader.get_count_or_auto("n_qubits")}


@dataclass(eq=False, repr=False, kw_only=True)
class SuperposedNetworks(NeuronClassifier):
    """A classical network for each training row; an input selects one (Menneer and Narayanan 1995).

    Parameters
    ----------
    collapse : {"nearest", "sample"}, default="nearest"
        Select by the largest overlap, which is the nearest neighbor, or sample by the squared overlaps.
    """

    collapse: Literal["nearest", "sample"] = "nearest"

    predict_proba = _methods.predict_proba

    def collapse_probabilities(self, X: Any) -> NDArray[np.float64]:
        """Return the probability that each training row's network is selected."""
        return self._compute_hidden_values(X)

    def _make_params(self, reader: ParameterReader) -> _schema.SuperposedNetworksParams:
        return {"collapse": reader.get_choice("collapse", "nearest", "sample")}


@dataclass(eq=False, repr=False, kw_only=True)
class DotNetwork(NeuronClassifier):
    """Quantum dots with a trained, piecewise constant Hamiltonian (Behrman et al. 2000).

    Each feature rotates a qubit from 0 to 1 across its range, and the output is qubit 0. With more than two
    classes each has its own array, and ``circuit_`` contains them on disjoint qubits.

    Parameters
    ----------
    array : {"spatial", "time"}, default="spatial"
        Coupled dots, or one dot with a bath whose modes are the other qubits.
    n_slices : int, default=4
        The number of time slices. The Hamiltonian is constant within each.
    n_qubits : int or "auto", default="auto"
        The maximum number of features, up to 6. "auto" is 4.
    max_iter, n_init : int, default=50 and 1
        The maximum number of L-BFGS iterations, and the number of initializations.
    """

    array: Literal["spatial", "time"] = "spatial"
    n_slices: int = 4
    n_qubits: int | Literal["auto"] = "auto"
    max_iter: int = 50
    n_init: int = 1

    predict_proba = _methods.predict_proba
    circuit_ = property(_methods.build_circuit)
    encode = _methods.encode

    def _make_params(self, reader: ParameterReader) -> _schema.DotNetworkParams:
        return {
            "n_slices": reader.get_count("n_slices"),
            "max_iter": reader.get_count("max_iter"),
            "n_init": reader.get_count("n_init"),
            "array": reader.get_choice("array", "spatial", "time"),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class SearchedNetwork(NeuronClassifier):
    """Threshold units whose quantized weights are found by exhaustive search (Panella and Martinelli 2011).

    Minimum finding replaces the paper's nonlinear operator. The simulation scores every weight assignment.

    Parameters
    ----------
    n_hidden : int, default=2
        The number of hidden units.
    weight_bits : int, default=1
        One bit gives the weights -1 and 1, and two give -3, -1, 1 and 3.
    n_qubits : int or "auto", default="auto"
        The maximum total number of weight bits, up to 20. "auto" is 13.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    """

    _has_poor_score = True
    n_hidden: int = 2
    weight_bits: int = 1
    n_qubits: int | Literal["auto"] = "auto"
    method: Method = "emulate"

    predict_proba = _methods.predict_proba

    def _make_params(self, reader: ParameterReader) -> _schema.SearchedNetworkParams:
        return {
            "n_hidden": reader.get_count("n_hidden"),
            "weight_bits": reader.get_count("weight_bits"),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
            "method": reader.get_method(),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class WeightlessNetwork(NeuronClassifier):
    """A `RAMNetwork` on whether each feature lies above its mean, trained by minimum finding.

    Selectors that no training row addresses remain undetermined.

    Parameters
    ----------
    fan_in : int, default=2
        The maximum number of input wires of a node, up to 4.
    n_qubits : int or "auto", default="auto"
        The maximum number of selectors, up to 20. "auto" is 12, or those of one full node.
    method : {"emulate", "circuit"}, default="emulate"
        Whether to sample the outcome distributions in closed form, or to simulate the circuits.
    """

    _has_poor_score = True
    fan_in: int = 2
    n_qubits: int | Literal["auto"] = "auto"
    method: Method = "emulate"

    predict_proba = _methods.predict_proba
    circuit_ = property(_methods.build_circuit)
    encode = _methods.encode

    def _make_params(self, reader: ParameterReader) -> _schema.WeightlessNetworkParams:
        return {
            "fan_in": reader.get_count("fan_in"),
            "n_qubits": reader.get_count_or_auto("n_qubits"),
            "method": reader.get_method(),
        }


@dataclass(eq=False, repr=False, kw_only=True)
class MultiLevelNetwork(NeuronClassifier):
    """A classical network with multilevel sigmoid hidden units (Purushothaman and Karayiannis 1997).

    Parameters
    ----------
    n_hidden, n_levels : int, default=8 and 3
        One level gives an ordinary network.
    steepness : float, default=4.0
        The slope of the sigmoid at each level.
    max_iter : int, default=100
        The number of steps. Each trains the weights, and shifts the levels to reduce within-class variance.
    learning_rate : float, default=0.05
        The step size.
    """

    n_hidden: int = 8
    n_levels: int = 3
    steepness: float = 4.0
    max_iter: int = 100
    learning_rate: float = 0.05

    predict_proba = _methods.predict_proba

    def hidden(self, X: Any) -> NDArray[np.float64]:
        """Return the outputs of the hidden units."""
        return self._compute_hidden_values(X)

    def _make_params(self, reader: ParameterReader) -> _schema.MultiLevelNetworkParams:
        return {
            "n_hidden": reader.get_count("n_hidden"),
            "n_levels": reader.get_count("n_levels"),
            "max_iter": reader.get_count("max_iter"),
            "steepness": reader.get_number("steepness"),
            "learning_rate": reader.get_number("learning_rate"),
        }
