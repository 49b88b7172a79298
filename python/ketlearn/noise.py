"""Noise that is attached to gates by rule."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from typing import TYPE_CHECKING, Self

from ketlearn import _arguments, _core
from ketlearn._arguments import Qubits
from ketlearn._core import Channel

if TYPE_CHECKING:
    from ketlearn.circuit import Circuit


class NoiseModel:
    """Rules that insert channels after gates, and readout errors. A new model is noiseless.

    Pass it as ``noise=`` to `Circuit.compile` or `Circuit.sample`, which copy it.

    Examples
    --------
    >>> import ketlearn as kl
    >>> noise = kl.NoiseModel().add(kl.Channel.bit_flip(0.1), "x").add_readout_error(0.05)
    >>> kl.Circuit(1).x(0).compile(kl.Z(0), noise=noise)().round(4)
    array([-0.72])
    """

    def __init__(self) -> None:
        self._native = _core.NoiseModel()

    def add(
        self, channel: Channel, gates: str | Iterable[str] | None = None, qubits: Qubits | None = None
    ) -> Self:
        """Add a rule that inserts a channel after gates, and return the model. Rules apply in order.

        Parameters
        ----------
        channel : Channel
            A one-qubit channel acts on each qubit of a gate. A wider one applies to gates of the same width.
        gates : str or sequence of str, default: every gate
            The gate names, with a ``c`` prefix for each additional control. Noise for ``"reset"``
            follows a reset, and noise for ``"measure"`` comes before a `Circuit.measure`.
        qubits : int or sequence of ints, default: all qubits
            The qubits that the channel may act on.
        """
        names = None if gates is None else [gates] if isinstance(gates, str) else list(gates)
        self._native.add(channel, names, _convert_qubits(qubits))
        return self

    def add_readout_error(
        self, zero_to_one: float, one_to_zero: float | None = None, *, qubits: Qubits | None = None
    ) -> Self:
        """Add a readout error to measurements, and return the model.

        Parameters
        ----------
        zero_to_one : float
            The probability that 0 is read as 1.
        one_to_zero : float, default: the same
            The probability that 1 is read as 0.
        qubits : int or sequence of ints, default: all qubits
            The qubits that have this error. It replaces their previous readout error.
        """
        one_to_zero = zero_to_one if one_to_zero is None else one_to_zero
        self._native.add_readout_error(zero_to_one, one_to_zero, _convert_qubits(qubits))
        return self

    def apply(self, circuit: Circuit) -> Circuit:
        """Return the circuit with the channels inserted. Readout error is not included."""
        return circuit._wrap(self._native.apply(circuit._native), circuit._family)

    def __copy__(self) -> Self:
        return deepcopy(self)


def _convert_qubits(qubits: Qubits | None) -> list[int] | None:
    return None if qubits is None else _arguments.to_qubit_list("a noise model", qubits)
