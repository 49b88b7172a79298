"""Programs as PyTorch modules."""

import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ketlearn import _arguments
from ketlearn._core import Program
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError, ShapeError
from ketlearn.readout import Z
from ketlearn.torch._autograd import Function

Init: TypeAlias = Callable[[Tensor], object] | Tensor | ArrayLike


class QuantumLayer(nn.Module):
    """A compiled program as a module, with one ``Parameter`` for each weight group, under the group's name.

    It maps inputs of shape (..., n_inputs) to values of shape (..., values), in the inputs' precision. A
    circuit without inputs takes no argument, or complex states of shape (..., 2**n_qubits). Inputs and
    weights have first and second derivatives. Shots are sampled with PyTorch's random generator.

    Parameters
    ----------
    program : Program
        From `Circuit.compile`. The parameters have its precision.
    init : callable, array or dict, optional
        The initial weights: a function that fills a tensor, such as ``torch.nn.init.normal_``; the values;
        or a dict of either by group. The default is uniform from 0 to 2 pi.

    Examples
    --------
    >>> import torch
    >>> import ketlearn as kl
    >>> from ketlearn.torch import QuantumLayer
    >>> c = kl.Circuit(1)
    >>> layer = QuantumLayer(c.ry(c.inputs(1)[0] + c.weights(1)[0], 0).compile([kl.Z(0)]), init=[0.3])
    >>> layer(torch.tensor([[0.1], [0.2]])).sum().backward()
    >>> round(layer.weights.grad.item(), 6)
    -0.868844
    """

    def __init__(self, program: Program, init: Init | Mapping[str, Init] | None = None) -> None:
        super().__init__()
        if not isinstance(program, Program):
            raise TypeError(f"program must be the result of Circuit.compile; got {program!r}")
        circuit = program.circuit
        self.program, self._groups, self._columns = program, tuple(circuit.weight_shapes), circuit.n_inputs
        inits = init if isinstance(init, Mapping) else dict.fromkeys(self._groups, init)
        if unknown := inits.keys() - set(self._groups):
            raise InvalidArgumentError(f"the keys of init must be among {self._groups}; got {min(unknown)!r}")
        for name, shape in circuit.weight_shapes.items():
            weights = torch.empty(shape, dtype=getattr(torch, program.dtype))
            self.register_parameter(name, nn.Parameter(_initialize_weights(name, weights, inits.get(name))))

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, inputs: Tensor | None = None) -> Tensor:
        """Run the circuit on each row of the last axis."""
        rows = None
        if inputs is not None:
            if inputs.ndim == 0 or (inputs.shape[-1] != self._columns and not inputs.is_complex()):
                raise ShapeError(
                    f"the inputs must have shape (..., {self._columns}); got {tuple(inputs.shape)}"
                )
            rows = (
                inputs if inputs.ndim == 2 else inputs.reshape(math.prod(inputs.shape[:-1]), inputs.shape[-1])
            )
        seed = int(torch.randint(2**62, ())) if self.program.is_random else None
        values = Function(self.program, self._groups)(
            seed, rows, *(getattr(self, name) for name in self._groups)
        )
        if inputs is None or inputs.ndim == 2:
            return values
        return values.reshape(*inputs.shape[:-1], *values.shape[1:])

    def extra_repr(self) -> str:
        """Return the program's description, for ``repr``."""
        return repr(self.program)


class DressedCircuit(nn.Module):
    """A circuit between two linear layers (Mari et al., Quantum 4, 340, 2020).

    The first layer gives the angles ``pi / 2 * tanh(W x + b)``. Each qubit gets H and RY of its angle. Each
    of ``n_layers`` has CX on neighbors, even pairs first, and a trained RY on each qubit. The last linear
    layer reads Z of every qubit. With ``entangle=False`` there are no CX gates. Further keywords, such as
    ``shots`` and ``noise``, go to `Circuit.compile`.

    Parameters
    ----------
    in_features, out_features : int
        The sizes of each input and output sample.
    n_qubits : int, default=4
        The number of qubits.

    Examples
    --------
    >>> import torch
    >>> from ketlearn.torch import DressedCircuit
    >>> DressedCircuit(512, 2, n_qubits=4)(torch.zeros(8, 512)).shape
    torch.Size([8, 2])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        n_qubits: int = 4,
        n_layers: int = 6,
        *,
        entangle: bool = True,
        **options: Any,
    ) -> None:
        super().__init__()
        circuit = Circuit(n_qubits)
        for qubit, angle in enumerate(circuit.inputs(n_qubits)):
            circuit.h(qubit).ry(angle, qubit)
        for layer in circuit.weights((_arguments.check_count("n_layers", n_layers), n_qubits)):
            for control in [*range(0, n_qubits - 1, 2), *range(1, n_qubits - 1, 2)] if entangle else []:
                circuit.cx(control, control + 1)
            for qubit, angle in enumerate(layer):
                circuit.ry(angle, qubit)
        program = circuit.compile([Z(qubit) for qubit in range(n_qubits)], **options)
        self.encoder = nn.Linear(in_features, n_qubits)
        self.circuit = QuantumLayer(program, lambda weights: weights.normal_(std=0.01)).to(
            self.encoder.weight.dtype
        )
        self.head = nn.Linear(n_qubits, out_features)

    def forward(self, inputs: Tensor) -> Tensor:
        """Map shape (..., in_features) to (..., out_features)."""
        outputs: Tensor = self.head(self.circuit(math.pi / 2 * torch.tanh(self.encoder(inputs))))
        return outputs


def _initialize_weights(name: str, weights: Tensor, init: Init | None) -> Tensor:
    if init is None:
        return weights.uniform_(0, 2 * math.pi)
    initial_values = init(weights) if callable(init) else init
    if initial_values is None:
        return weights
    values = torch.as_tensor(initial_values, dtype=weights.dtype).detach()
    if values.shape != weights.shape:
        raise ShapeError(
            f"init of {name!r} must have shape {tuple(weights.shape)}; got {tuple(values.shape)}"
        )
    return weights.copy_(values)
