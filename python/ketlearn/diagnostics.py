"""Trainability diagnostics for circuits and kernels, which require no training.

Each samples every input and weight of a circuit ``n_samples`` times, uniformly from 0 to 2 pi.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ketlearn import _arguments, _core, _options, readout
from ketlearn._core import PauliSum
from ketlearn.circuit import Circuit
from ketlearn.readout import Hermitian, Z

if TYPE_CHECKING:
    from ketlearn.kernel import FidelityKernel, ProjectedKernel

__all__ = [
    "Concentration",
    "barren_plateau",
    "entangling_capability",
    "expressibility",
    "gradient_variance",
    "kernel_concentration",
]


class Concentration(NamedTuple):
    """The mean and the variance of a kernel matrix's off-diagonal entries.

    Attributes
    ----------
    mean, variance : float
        The statistics over all pairs of distinct rows.
    """

    mean: float
    variance: float


def gradient_variance(
    circuit: Circuit,
    observable: PauliSum | Hermitian | None = None,
    *,
    n_samples: int = 500,
    seed: int = 0,
    threads: int | None = None,
) -> NDArray[np.float64]:
    """Return the variance of each weight's partial derivative of ``observable`` (default: Z on qubit 0).

    The weight groups are flattened and concatenated. The circuit may have noise channels.
    """
    native = readout.to_native(Z(0) if observable is None else observable, circuit.n_qubits)
    return np.array(
        _make_diagnostics(n_samples, seed, threads).compute_gradient_variance(circuit._native, native)
    )


def barren_plateau(
    ansatz: Callable[..., object],
    n_qubits: Iterable[int],
    n_layers: Iterable[int],
    observable: PauliSum | Hermitian | None = None,
    *,
    n_samples: int = 200,
    seed: int = 0,
    threads: int | None = None,
) -> NDArray[np.float64]:
    """Return the mean `gradient_variance` of the weights, with shape (len(n_qubits), len(n_layers)).

    ``ansatz(circuit, n_layers=...)`` appends to an empty circuit, as those of `ketlearn.templates` do. A
    variance that decays exponentially with the qubit count is a barren plateau (McClean et al. 2018).
    """

    def compute_mean_variance(width: int, depth: int) -> float:
        circuit = Circuit(width)
        ansatz(circuit, n_layers=depth)
        return float(
            gradient_variance(circuit, observable, n_samples=n_samples, seed=seed, threads=threads).mean()
        )

    depths = list(n_layers)
    return np.array([[compute_mean_variance(width, depth) for depth in depths] for width in n_qubits])


def expressibility(
    circuit: Circuit,
    *,
    bins: Literal["equal-mass", "equal-width"] = "equal-mass",
    n_samples: int = 5000,
    seed: int = 0,
    threads: int | None = None,
) -> float:
    """Return the divergence of the circuit's states from Haar-random states. Smaller is more expressive.

    It is the Kullback-Leibler divergence of the pairwise fidelities, over 75 bins (Sim, Johnson and
    Aspuru-Guzik, 2019). The sampling bias is about ``37 / n_samples``. By default the ``bins`` are
    equiprobable for Haar-random states. The paper's have equal width, and lose resolution at about 9 qubits.
    """
    name = _options.check_choice("bins", bins, "equal-mass", "equal-width")
    return _make_diagnostics(n_samples, seed, threads).compute_expressibility(circuit._native, name)


def entangling_capability(
    circuit: Circuit, *, n_samples: int = 5000, seed: int = 0, threads: int | None = None
) -> float:
    """Return the mean Meyer-Wallach entanglement of the circuit's states, from 0 for products to 1."""
    return _make_diagnostics(n_samples, seed, threads).compute_entangling_capability(circuit._native)


def kernel_concentration(kernel: "FidelityKernel | ProjectedKernel", X: ArrayLike) -> Concentration:
    """Return the mean and variance of a kernel over all pairs of distinct rows of ``X``.

    If the variance decays exponentially with the qubit count, a device needs exponentially many shots to
    distinguish rows (Thanasilp et al. 2024).
    """
    return Concentration(*kernel._make_native().compute_concentration(X))


def _make_diagnostics(n_samples: int, seed: int, threads: int | None) -> _core.learn.Diagnostics:
    max_threads = _options.check_threads(threads)
    return _core.learn.Diagnostics(
        _arguments.check_count("n_samples", n_samples), _arguments.check_count("seed", seed), max_threads
    )
