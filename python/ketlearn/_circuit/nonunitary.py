"""The methods that append non-unitary instructions: encodings, measurements, resets and channels."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ketlearn import _arguments
from ketlearn._arguments import Bits, Qubits
from ketlearn._circuit.builder import Builder, interleave_parts
from ketlearn._core import Channel
from ketlearn._tracing import require_constant
from ketlearn.errors import InvalidArgumentError
from ketlearn.expression import Angles

_COMPLEX_TYPES = complex, np.complexfloating


class NonUnitary(Builder):
    """The base class of `Circuit` that appends encodings, measurements, resets and channels."""

    def encode_amplitudes(self, x: Angles, qubits: Qubits | None = None) -> Self:
        """Initialize qubits to the state whose amplitudes are ``x``, zero-padded and normalized.

        Parameters
        ----------
        x : array-like of at most 2**k real numbers or expressions
            The amplitudes. The normalization is differentiable. A row of zeros is an error.
        qubits : int or sequence of k ints, default: all qubits
            Up to 21 qubits that no instruction has used. The first is the most significant bit.

        Examples
        --------
        >>> import ketlearn as kl
        >>> c = kl.Circuit(2)
        >>> c.encode_amplitudes(c.inputs(3)).compile(kl.Probabilities())([[3, 0, 4]]).round(2)
        array([[0.36, 0.  , 0.64, 0.  ]])
        """
        require_constant("x of encode_amplitudes", x)
        if values := [
            value for value in np.ravel(np.asarray(x, dtype=object)) if isinstance(value, _COMPLEX_TYPES)
        ]:
            raise InvalidArgumentError(
                f"x of encode_amplitudes must be real; got {values[0]}. Pass complex states to the program "
                "as kl.States"
            )
        self._native.encode_amplitudes(
            self._to_expressions(x), self._resolve_qubits("encode_amplitudes", qubits)
        )
        return self

    def encode_basis(self, bits: Angles, qubits: Qubits | None = None) -> Self:
        """Initialize qubits to a computational basis state.

        Parameters
        ----------
        bits : array-like of k numbers or expressions
            The value of each qubit, which must be 0 or 1.
        qubits : int or sequence of k ints, default: the first k
            Qubits that no instruction has used.
        """
        values = self._to_expressions(bits)
        qubits = range(len(values)) if qubits is None else qubits
        self._native.encode_basis(values, _arguments.to_qubit_list("encode_basis", qubits))
        return self

    def measure(self, qubit: Qubits | None = None, bit: Bits | None = None) -> Self:
        """Measure qubits in the Z basis into classical bits. The measurement may be mid-circuit.

        Parameters
        ----------
        qubit : int or sequence of ints, default: all qubits
            The qubits to measure.
        bit : int or sequence of ints, default: new bits, from `n_bits` on
            The bit that each outcome is written to. A gate's ``condition`` can read it.

        Examples
        --------
        >>> import ketlearn as kl
        >>> kl.Circuit(2).h(0).measure(0, bit=0).x(0, condition=0).measure(0, bit=0).sample(100)
        {'0': 100}
        """
        qubits, first_bit = self._resolve_qubits("measure", qubit), self._native.n_bits
        bits = _arguments.to_bit_list(range(first_bit, first_bit + len(qubits)) if bit is None else bit)
        if len(bits) != len(qubits):
            raise InvalidArgumentError(
                f"the number of bits of measure must be {len(qubits)}, one for each qubit; got {len(bits)}"
            )
        self._native.measure(list(zip(qubits, bits, strict=True)))
        return self

    def reset(self, qubit: Qubits | None = None) -> Self:
        """Reset qubits to ``|0>``. The default is all qubits."""
        self._native.reset(self._resolve_qubits("reset", qubit))
        return self

    def channel(self, channel: Channel, qubits: Qubits) -> Self:
        """Append a channel. A one-qubit channel is applied to each of ``qubits``.

        The circuit then runs on a density matrix, or as trajectories.
        """
        if not isinstance(channel, Channel):
            raise TypeError(f"a channel must be a kl.Channel; got {channel!r}")
        indices = _arguments.to_qubit_list(channel.name, qubits)
        self._native.append_channel(
            channel, [[index] for index in indices] if channel.n_qubits == 1 else [indices]
        )
        return self

    def kraus(self, operators: Iterable[ArrayLike], qubits: Qubits, *, name: str = "kraus") -> Self:
        """Append the channel ``rho -> sum K rho K†``, with as many qubits as the operators have, up to 4.

        ``name`` appears in diagrams and error messages.
        """
        self._native.append_channel(Channel(operators, name), [_arguments.to_qubit_list(name, qubits)])
        return self

    def superoperator(self, real: Angles, imag: Angles, qubits: Qubits) -> Self:
        """Append a linear map of the density matrix, whose entries may depend on inputs and weights.

        For Kraus operators ``K`` the matrix is the sum of ``numpy.kron(K, K.conj())``. It need not be
        physical, but its result is projected to its Hermitian part. Shots and trajectories are unsupported.

        Parameters
        ----------
        real, imag : array-like of numbers or expressions, of shape (4**k, 4**k)
            The real and imaginary parts of the matrix, which acts on the row-major flattened density matrix.
        qubits : int or sequence of k ints
            Up to 4 qubits.
        """
        qubits = _arguments.to_qubit_list("superoperator", qubits)
        parts = interleave_parts("superoperator", real, imag, 4 ** len(qubits))
        self._native.append_superoperator(self._to_expressions(parts), qubits)
        return self

    def depolarizing(self, p: float, qubits: Qubits) -> Self:
        """With probability ``p``, jointly replace up to 4 qubits by the maximally mixed state."""
        indices = _arguments.to_qubit_list("depolarizing", qubits)
        return self.channel(Channel.depolarizing(p, len(indices)), indices)

    def bit_flip(self, p: float, qubits: Qubits) -> Self:
        """Append `Channel.bit_flip` on each of ``qubits``."""
        return self.channel(Channel.bit_flip(p), qubits)

    def phase_flip(self, p: float, qubits: Qubits) -> Self:
        """Append `Channel.phase_flip` on each of ``qubits``."""
        return self.channel(Channel.phase_flip(p), qubits)

    def amplitude_damping(self, gamma: float, qubits: Qubits) -> Self:
        """Append `Channel.amplitude_damping` on each of ``qubits``."""
        return self.channel(Channel.amplitude_damping(gamma), qubits)

    def phase_damping(self, gamma: float, qubits: Qubits) -> Self:
        """Append `Channel.phase_damping` on each of ``qubits``."""
        return self.channel(Channel.phase_damping(gamma), qubits)

    def thermal_relaxation(
        self, t1: float, t2: float, time: float, qubits: Qubits, *, excited_population: float = 0.0
    ) -> Self:
        """Append `Channel.thermal_relaxation` on each of ``qubits``."""
        return self.channel(Channel.thermal_relaxation(t1, t2, time, excited_population), qubits)

    def _resolve_qubits(self, name: str, qubits: Qubits | None) -> list[int]:
        return _arguments.to_qubit_list(name, range(self._native.n_qubits) if qubits is None else qubits)
