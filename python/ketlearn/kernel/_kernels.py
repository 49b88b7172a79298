"""The kernels, as functions of two arrays of rows."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import type_of_target

from ketlearn import _arguments, _core, _options, _schema
from ketlearn._data.tables import to_classes, to_numbers
from ketlearn._devices import Device, shares_device
from ketlearn._parameters import ParameterReader
from ketlearn._progress import progress_bar
from ketlearn._settings import deserialize_noise, serialize_noise
from ketlearn._tracing import require_constant
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.kernel import _blocks
from ketlearn.noise import NoiseModel

Encoding = Literal["angle", "amplitude", "iqp", "zz"] | Circuit


@shares_device
@dataclass(eq=False, repr=False)
class QuantumKernel(BaseEstimator):  # type: ignore[misc]
    """The base class of both kernels. ``FidelityKernel`` documents the parameters."""

    _kind: ClassVar[str]

    encoding: Encoding = "iqp"
    repeats: int = 1
    _: KW_ONLY
    weights: Any = None
    shots: int | None = None
    noise: NoiseModel | None = None
    dtype: Literal["float64", "float32"] = "float64"
    seed: int | None = None
    threads: int | None = None
    device: Device = "cpu"

    def __call__(self, X: ArrayLike, Y: ArrayLike | None = None) -> NDArray[np.float64]:
        """Return the kernel of each row of ``X`` with each row of ``Y``, or of ``X`` again.

        If ``Y`` is None or equals ``X``, the matrix is symmetric and positive semidefinite. Two single
        rows give a single number, which is how scikit-learn's ``pairwise_kernels`` calls a kernel.
        """
        require_constant("X and Y of a kernel", [X, Y])
        if Y is not None and np.ndim(X) == np.ndim(Y) == 1:
            entry: NDArray[np.float64] = self._make_native().compute_matrix(
                np.atleast_2d(X), np.atleast_2d(Y)
            )[0, 0]
            return entry
        return self._make_native().compute_matrix(X, Y)

    def in_blocks(
        self, X: ArrayLike, Y: ArrayLike | None = None, *, block_size: int = 2048, n_jobs: int | None = -1
    ) -> NDArray[np.float64]:
        """Compute the kernel matrix with one joblib task per block, so that it can run on a cluster.

        Parameters
        ----------
        X, Y : array-like of shape (rows, features)
            As in a call. Only half of a symmetric matrix is computed.
        block_size : int, default=2048
            The maximum rows and columns of a block. Each task simulates its own rows and columns.
        n_jobs : int or None, default=-1
            As in ``joblib.Parallel``. -1 is every worker of the active back end.
        """
        return _blocks.compute_matrix(
            self._make_native_arguments(),
            X,
            Y,
            _arguments.check_count("block_size", block_size, minimum=1),
            n_jobs,
        )

    def alignment(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the centered alignment of the kernel with classes or numbers ``y``, from 0 to 1."""
        return self._make_native().compute_alignment(X, self._to_target(y))

    def align(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        max_iter: int = 100,
        learning_rate: float = 0.05,
        batch_size: int = 128,
        seed: int = 0,
    ) -> Self:
        """Train ``weights`` with Adam to maximize the `alignment`, and return the kernel.

        Each step samples ``batch_size`` rows, and ``alignment_history_`` records their alignment. Gradients
        include the kernel's noise model, but not shot noise.
        """
        steps, rows, seed = (
            _arguments.check_count(name, value)
            for name, value in [("max_iter", max_iter), ("batch_size", batch_size), ("seed", seed)]
        )
        with progress_bar(always=False) as report:
            flat_weights, history = self._make_native().align(
                X, self._to_target(y), (steps, learning_rate, rows, seed), (report, None)
            )
        self.weights, self.alignment_history_ = self._unflatten_weights(flat_weights), np.array(history)
        return self

    def _to_target(self, y: ArrayLike) -> _core.Target:
        return to_numbers(self, y) if type_of_target(y) == "continuous" else to_classes(self, y)[0]

    def _make_native(self) -> _core.learn.Kernel:
        return _core.learn.Kernel(*self._make_native_arguments())

    def _make_native_arguments(self) -> tuple[_schema.Kernel, tuple[int | None, Device]]:
        """Return the arguments of the native kernel, with the seed of one call."""
        threads = _options.check_threads(self.threads)
        return self._to_struct(_options.resolve_seed(None)), (threads, self.device)

    def _to_struct(self, fallback_seed: int) -> Any:
        """Convert to the native struct. Shots use ``fallback_seed`` if the kernel has no seed."""
        reader = ParameterReader(self)
        feature_map: _schema.FeatureMap = {
            "source": self._make_source(reader),
            "shots": None if self.shots is None else reader.get_count("shots"),
            "noise": serialize_noise(self.noise),
            "dtype": reader.get_choice("dtype", "float64", "float32"),
            "seed": reader.get_count("seed")
            if self.seed is not None
            else 0
            if self.shots is None
            else fallback_seed,
        }
        return {self._kind: {"feature_map": feature_map}}

    def _make_source(self, reader: ParameterReader) -> _schema.Source:
        if not isinstance(self.encoding, Circuit):
            encoding: _schema.Encoding = reader.get_choice("encoding", "angle", "amplitude", "iqp", "zz")
            if self.weights is not None:
                raise InvalidArgumentError(
                    f"weights must be None, since {encoding!r} has none; got {self.weights!r:.200}"
                )
            return {"template": {"encoding": encoding, "repeats": reader.get_count("repeats")}}
        if self.repeats != 1:
            raise InvalidArgumentError(f"repeats must be 1 for a custom circuit; got {self.repeats!r}")
        weights = _core.learn.Kernel.flatten_weights(self.encoding._native, self.weights)
        return {"circuit": {"circuit": self.encoding._native.to_struct(), "weights": weights}}

    def _unflatten_weights(self, flat_weights: list[float]) -> Any:
        """Reshape flat weights to the array or dict that a program accepts."""
        shapes = self.encoding.weight_shapes if isinstance(self.encoding, Circuit) else {}
        values = iter(flat_weights)
        groups = {
            name: np.fromiter(values, float, math.prod(shape)).reshape(shape)
            for name, shape in shapes.items()
        }
        return groups if len(groups) > 1 else next(iter(groups.values()), None)

    @classmethod
    def _from_struct(cls, struct: dict[str, Any]) -> Self:
        """Invert `_to_struct`. ``struct`` is the value under the key ``_kind``."""
        fields = dict(struct)
        feature_map = fields.pop("feature_map")
        source = feature_map["source"]
        kernel = cls(
            shots=feature_map["shots"], dtype=feature_map["dtype"], **source.get("template", {}), **fields
        )
        if "circuit" in source:
            kernel.encoding = Circuit._wrap(_core.Circuit.from_struct(source["circuit"]["circuit"]))
            kernel.weights = kernel._unflatten_weights(source["circuit"]["weights"])
        kernel.noise = deserialize_noise(feature_map["noise"])
        if kernel.shots is not None:
            kernel.seed = feature_map["seed"]
        return kernel


class FidelityKernel(QuantumKernel):
    """The kernel ``|<psi(x)|psi(y)>|**2`` of the states that a circuit prepares from two rows.

    Call it as ``kernel(X, Y=None)``, or pass it to ``SVC(kernel=...)`` or `QuantumSVC`. It never rescales its
    input. With noise it is ``Tr(rho(x) rho(y))``, which is what a swap test measures.

    Parameters
    ----------
    encoding : {"iqp", "zz", "angle", "amplitude"} or Circuit, default="iqp"
        A template, built for as many features as the rows have, or a circuit whose inputs are the features.
    repeats : int, default=1
        The number of repetitions of a template.
    weights : array or dict, optional
        The weights of the circuit, if it has any. `align` trains them.
    shots : int, optional
        The number of shots per circuit. None gives exact values.
    noise : NoiseModel, optional
        The noise of the circuit.
    dtype : {"float64", "float32"}, default="float64"
        The precision of the states and their products.
    seed : int, optional
        The seed of the shots, which are keyed by the rows' content. None draws new shots at each call.
    threads : int, optional
        The maximum number of threads. It never changes the result.
    device : "cpu" or a Qiskit sampler, default="cpu"
        The device. A sampler runs one row's circuit and the other's inverse, for each pair.

    References
    ----------
    Havlíček et al., "Supervised learning with quantum-enhanced feature spaces", Nature 567 (2019).

    Examples
    --------
    >>> from ketlearn.kernel import FidelityKernel
    >>> FidelityKernel("angle")([[0.6]], [[0.0], [0.6]]).round(4)
    array([[0.9127, 1.    ]])
    """

    _kind = "fidelity"


@dataclass(eq=False, repr=False, kw_only=True)
class ProjectedKernel(QuantumKernel):
    """The kernel ``exp(-gamma |f(x) - f(y)|**2)``, where ``f`` lists X, Y and Z of each qubit.

    It takes the parameters of `FidelityKernel`, and ``gamma``. A device needs three circuits for each row,
    and none for a pair. The paper's squared distance, between reduced density matrices, is half of this one.

    References
    ----------
    Huang et al., "Power of data in quantum machine learning", Nature Communications 12 (2021).

    Examples
    --------
    >>> from ketlearn.kernel import ProjectedKernel
    >>> ProjectedKernel("angle", gamma=0.25)([[0.0]], [[3.14159265]]).round(4)
    array([[0.3679]])
    """

    _kind = "projected"

    gamma: float = 1.0

    def _to_struct(self, fallback_seed: int) -> Any:
        struct = super()._to_struct(fallback_seed)
        struct[self._kind]["gamma"] = ParameterReader(self).get_number("gamma")
        return struct


KINDS: dict[str, type[QuantumKernel]] = {"fidelity": FidelityKernel, "projected": ProjectedKernel}
