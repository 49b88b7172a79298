"""The Boltzmann machine."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import DensityMixin

from ketlearn import _arguments, _core, _options, _schema
from ketlearn._data.tables import to_matrix
from ketlearn._estimator import NativeEstimator
from ketlearn._parameters import ParameterReader
from ketlearn.errors import DataError, ShapeError

Sampler: TypeAlias = Literal["auto", "exact", "monte-carlo", "annealer"]


class Averages(NamedTuple):
    """The thermal means of the spins and of their pairwise products.

    Attributes
    ----------
    spins, pairs : array
        The means, of shape (units,) and (units, units).
    error : float
        The largest standard error of any mean.
    """

    spins: NDArray[np.float64]
    pairs: NDArray[np.float64]
    error: float


@dataclass(eq=False, repr=False)
class BoltzmannMachine(DensityMixin, NativeEstimator):  # type: ignore[misc]
    """A generative model of binary rows: a thermal state of spins in a transverse field (Amin et al. 2018).

    Its Hamiltonian is ``-field sum(X_a) - sum(bias_a Z_a) - sum(weights_ab Z_a Z_b)``, with each pair once.
    If it is trained on values -1 and 1, the values are spins. Otherwise, and always with `from_parameters`,
    they are bits, and the bit 0 is the spin 1.

    Parameters
    ----------
    n_hidden : int, default=0
        The number of hidden units.
    machine : {"auto", "classical", "quantum", "bound"}, default="auto"
        "classical" has no field. "quantum" trains the field too, by the exact gradient, on up to 12 units.
        "bound" minimizes a bound on the loss, with a fixed field. "auto" is "quantum" for the exact sampler,
        and otherwise "bound".
    sampler : {"auto", "exact", "monte-carlo", "annealer"}, default="auto"
        "auto" is exact up to 8 units, or 16 for a classical machine, and path-integral Monte Carlo beyond.
    field : float, default=1.0
        The transverse field, or its initial value if it is trained.
    hidden_links : bool, default=False
        Whether hidden units, up to 12, are coupled to each other. All other pairs are always coupled.
    max_iter : int or "auto", default="auto"
        "auto" is 100 steps of L-BFGS with the exact sampler, and otherwise 500 of Adam.
    learning_rate : float, default=0.2
        Adam's initial step size, multiplied by the square root of the number of units.
    penalty : float, default=1e-5
        The L2 regularization coefficient of the biases and weights.
    threshold : float, default=0.5
        The binarization threshold: larger values become 1.
    random_state, n_jobs, verbose
        As in `ketlearn.variational.VariationalClassifier`.

    Attributes
    ----------
    field_, bias_, weights_
        The Hamiltonian, with the visible units first.
    machine_, sampler_ : str
        As specified, or as resolved from "auto".
    loss_history_ : array
        The loss at each step or, with sampling, the gradient norm.
    resources_ : dict
        The device cost of the fit and of one prediction.

    Examples
    --------
    >>> import numpy as np
    >>> from ketlearn.boltzmann import BoltzmannMachine
    >>> machine = BoltzmannMachine(random_state=0).fit([[0, 0], [1, 1], [1, 1], [1, 1]])
    >>> np.exp(machine.score_samples([[0, 0], [0, 1], [1, 1]])).round(2)
    array([0.25, 0.  , 0.75])
    """

    n_hidden: int = 0
    _: KW_ONLY
    machine: Literal["auto", "classical", "quantum", "bound"] = "auto"
    sampler: Sampler = "auto"
    field: float = 1.0
    hidden_links: bool = False
    max_iter: int | Literal["auto"] = "auto"
    learning_rate: float = 0.2
    penalty: float = 1e-5
    threshold: float = 0.5
    verbose: bool | Literal["auto"] = "auto"

    @classmethod
    def from_parameters(
        cls, bias: ArrayLike, weights: ArrayLike, *, field: float = 1.0, n_hidden: int = 0
    ) -> Self:
        """Create a machine from its Hamiltonian. ``weights`` is symmetric, and the last units are hidden."""
        bias_vector, weight_matrix = (
            _arguments.to_real_array("bias", bias),
            _arguments.to_real_array("weights", weights),
        )
        if (bias_vector.ndim, weight_matrix.ndim) != (1, 2):
            raise ShapeError(
                "bias must be a vector, and weights a matrix; "
                f"got {bias_vector.shape} and {weight_matrix.shape}"
            )
        model = _core.learn.Boltzmann.from_ising(
            _options.check_finite("field", field),
            bias_vector,
            weight_matrix,
            _arguments.check_count("n_hidden", n_hidden),
        )
        machine = cls._from_model(model)
        # Without a seed, each call of `sample` draws different rows.
        machine.random_state, machine.field = None, machine.field_ or machine.field
        return machine

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the rows of ``X``. ``y`` is ignored."""
        with self._restore_on_error():
            reader = ParameterReader(self)
            machine: _schema.MachineType | Literal["auto"] = reader.get_choice(
                "machine", "auto", "classical", "quantum", "bound"
            )
            params: _schema.BoltzmannParams = {
                "field": reader.get_number("field"),
                "learning_rate": reader.get_number("learning_rate"),
                "penalty": reader.get_number("penalty"),
                "threshold": reader.get_number("threshold"),
                "n_hidden": reader.get_count("n_hidden"),
                "machine": None if machine == "auto" else machine,
                "sampler": _convert_sampler(self.sampler),
                "hidden_links": reader.get_flag("hidden_links"),
                "max_iter": reader.get_count_or_auto("max_iter"),
                "seed": reader.get_seed(),
            }
            rows = to_matrix(self, X, reset=True).astype(np.float64, copy=False)
            with reader.open_progress_bar() as report:
                model = _core.learn.Boltzmann.fit(
                    params, rows, self._get_feature_names(), self._get_context(), (report, None)
                )
            self._finish_fit(model)
        return self

    def sample(
        self, n_samples: int = 1, *, sampler: Sampler = "auto", seed: int | None = None
    ) -> NDArray[np.int64]:
        """Sample rows. ``sampler="auto"`` uses the sampler of the fit."""
        count, name = _arguments.check_count("n_samples", n_samples), _convert_sampler(sampler)
        return self._make_native().sample(count, name, self._resolve_seed(seed)).astype(np.int64)

    def averages(
        self, n_samples: int = 10_000, *, sampler: Sampler = "auto", seed: int | None = None
    ) -> Averages:
        """Return the thermal averages of all units' spins."""
        count, name = _arguments.check_count("n_samples", n_samples), _convert_sampler(sampler)
        return Averages(*self._make_native().estimate_moments(count, name, self._resolve_seed(seed)))

    def score_samples(self, X: Any, *, bound: bool = False) -> NDArray[np.float64]:
        """Return the log-probability of each row or, with ``bound``, its Golden-Thompson lower bound.

        It is exact up to 12 units, or 24 without a field. Beyond that it is an approximation, whose error is
        documented in the manual.
        """
        native, rows = self._make_native(), to_matrix(self, X, reset=False).astype(np.float64, copy=False)
        # Binarization would flip every spin.
        if self._given_bits and (abs(rows) == 1).all() and (rows < 0).any():
            raise DataError("the rows of this machine must be bits, (1 - spins) / 2; got spins of -1 and 1")
        return native.compute_log_likelihoods(rows, bool(bound))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean of `score_samples`. ``y`` is ignored."""
        return float(self.score_samples(X).mean())

    def log_partition(self) -> float:
        """Return the log of the partition function, which is an estimate for a large machine."""
        return self._make_native().compute_log_partition()

    def _resolve_seed(self, seed: int | None) -> int:
        return ParameterReader(self).get_seed() if seed is None else _options.resolve_seed(seed)

    def _make_native(self) -> _core.learn.Boltzmann:
        return _core.learn.Boltzmann(self._get_model(), self._get_context())

    def _set_fitted_attributes(self, model: _core.Model) -> None:
        super()._set_fitted_attributes(model)
        self.field_, self.bias_, self.weights_ = _core.learn.Boltzmann(model, (None, "cpu")).copy_parameters()
        summary: _schema.BoltzmannSummary = model.attributes
        self._given_bits = not (summary["signed"] or summary["loss_history"])
        self.machine_, self.sampler_ = summary["machine"], summary["sampler"]
        self.loss_history_, self.n_iter_ = np.array(summary["loss_history"]), len(summary["loss_history"])


def _convert_sampler(name: Sampler) -> _schema.Sampler | None:
    _options.check_choice("sampler", name, "auto", "exact", "monte-carlo", "annealer")
    return None if name == "auto" else name
