"""Encodings, ansatz families and the Fourier transform, as functions that append to a circuit.

Each returns the circuit, and ``qubits`` defaults to all of its qubits. An encoding takes features ``x``,
which are numbers or expressions. A trainable template takes ``weights`` with the shape that `weight_shape`
returns, or else declares a group called ``name`` for ``n_layers`` layers (default 1).

Examples
--------
>>> import ketlearn as kl
>>> c = kl.Circuit(3)
>>> c = kl.templates.iqp_encoding(c, c.inputs(3), repeats=2)
>>> kl.templates.strongly_entangling(c, n_layers=4).weight_shapes
{'weights': (4, 3, 3)}
"""

from __future__ import annotations

from collections.abc import Callable
from typing import SupportsIndex

import numpy as np

from ketlearn import _arguments, _core
from ketlearn._arguments import Qubits
from ketlearn._core.learn import Templates
from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError, ShapeError
from ketlearn.expression import Angles, to_native

__all__ = [
    "amplitude_encoding",
    "angle_encoding",
    "hardware_efficient",
    "iqp_encoding",
    "qft",
    "real_amplitudes",
    "reuploading",
    "strongly_entangling",
    "tree",
    "weight_shape",
    "zz_encoding",
]


def angle_encoding(
    circuit: Circuit, x: Angles, qubits: Qubits | None = None, *, axis: str = "Y", repeats: SupportsIndex = 1
) -> Circuit:
    """Rotate each qubit about ``axis`` by its feature. A chain of CZ gates separates the repeats."""
    qubit_indices, repeats = (
        _resolve_qubits("angle_encoding", circuit, qubits),
        _arguments.check_count("repeats", repeats, minimum=1),
    )
    Templates.append_angle_encoding(
        circuit._native, _convert_features(circuit, x), qubit_indices, axis, repeats
    )
    return circuit


def amplitude_encoding(circuit: Circuit, x: Angles, qubits: Qubits | None = None) -> Circuit:
    """Encode the features, padded and normalized, as the amplitudes of qubits that are still unused."""
    qubit_indices = _resolve_qubits("amplitude_encoding", circuit, qubits)
    Templates.append_amplitude_encoding(circuit._native, _convert_features(circuit, x), qubit_indices)
    return circuit


def iqp_encoding(
    circuit: Circuit, x: Angles, qubits: Qubits | None = None, *, repeats: SupportsIndex = 1
) -> Circuit:
    """Append PennyLane's ``IQPEmbedding``.

    Each repeat is H and ``RZ(x_i)`` on each qubit, then ``RZZ(x_i x_j)`` on all pairs.
    """
    qubit_indices, repeats = (
        _resolve_qubits("iqp_encoding", circuit, qubits),
        _arguments.check_count("repeats", repeats, minimum=1),
    )
    Templates.append_iqp_encoding(circuit._native, _convert_features(circuit, x), qubit_indices, repeats)
    return circuit


def zz_encoding(
    circuit: Circuit, x: Angles, qubits: Qubits | None = None, *, repeats: SupportsIndex = 1
) -> Circuit:
    """Append Qiskit's ``zz_feature_map``, up to a global phase.

    Each repeat is H and ``RZ(2 x_i)`` on each qubit, then ``RZZ(2 (pi - x_i) (pi - x_j))`` on all pairs.
    """
    qubit_indices, repeats = (
        _resolve_qubits("zz_encoding", circuit, qubits),
        _arguments.check_count("repeats", repeats, minimum=1),
    )
    Templates.append_zz_encoding(circuit._native, _convert_features(circuit, x), qubit_indices, repeats)
    return circuit


def reuploading(
    circuit: Circuit,
    x: Angles,
    weights: Angles | None = None,
    qubits: Qubits | None = None,
    *,
    n_layers: SupportsIndex | None = None,
    name: str = "weights",
) -> Circuit:
    """Append layers that rotate each qubit by ``scale * x_j + shift`` for each feature.

    A qubit's rotations alternate between RY and RZ, also across layers. A chain of CZ gates separates the
    layers. The weights have shape (layers, qubits, features, 2), with the scale before the shift.
    """
    qubit_indices = _resolve_qubits("reuploading", circuit, qubits)
    Templates.append_reuploading(
        circuit._native,
        _convert_features(circuit, x),
        _convert_weights(circuit, weights, n_layers, name),
        qubit_indices,
    )
    return circuit


def hardware_efficient(
    circuit: Circuit,
    weights: Angles | None = None,
    qubits: Qubits | None = None,
    *,
    n_layers: SupportsIndex | None = None,
    name: str = "weights",
) -> Circuit:
    """Append layers of RY and RZ on each qubit, and CX from each qubit to the next.

    The weights have shape (layers, qubits, 2).
    """
    return _append_ansatz("hardware_efficient", circuit, weights, qubits, n_layers, name)


def strongly_entangling(
    circuit: Circuit,
    weights: Angles | None = None,
    qubits: Qubits | None = None,
    *,
    n_layers: SupportsIndex | None = None,
    name: str = "weights",
) -> Circuit:
    """Append PennyLane's ``StronglyEntanglingLayers``: ``rot`` on each qubit, and a ring of CX.

    The range of the CX gates increases by one in each layer. The weights have shape (layers, qubits, 3).
    """
    return _append_ansatz("strongly_entangling", circuit, weights, qubits, n_layers, name)


def real_amplitudes(
    circuit: Circuit,
    weights: Angles | None = None,
    qubits: Qubits | None = None,
    *,
    n_layers: SupportsIndex | None = None,
    name: str = "weights",
) -> Circuit:
    """Append Qiskit's ``real_amplitudes``: RY on each qubit, before and after each chain of CX.

    The weights have shape (layers + 1, qubits).
    """
    return _append_ansatz("real_amplitudes", circuit, weights, qubits, n_layers, name)


def tree(
    circuit: Circuit,
    weights: Angles | None = None,
    qubits: Qubits | None = None,
    *,
    n_layers: SupportsIndex | None = None,
    name: str = "weights",
) -> Circuit:
    """Append binary trees whose root, the readout qubit, is the first qubit.

    Each node is RY on two qubits and CX from the second to the first, which is the input of the parent node.
    RY on the root ends the layer. The weights have shape (layers, 2 * qubits - 1).
    """
    return _append_ansatz("tree", circuit, weights, qubits, n_layers, name)


def qft(circuit: Circuit, qubits: Qubits | None = None, *, adjoint: bool = False) -> Circuit:
    """Append the Fourier transform ``|j> -> sum_k exp(2 pi i j k / N) |k> / sqrt(N)``, or its inverse."""
    Templates.append_qft(circuit._native, _resolve_qubits("qft", circuit, qubits), bool(adjoint))
    return circuit


def weight_shape(
    template: Callable[..., Circuit] | str,
    n_qubits: SupportsIndex,
    n_layers: SupportsIndex = 1,
    *,
    n_features: SupportsIndex | None = None,
) -> tuple[int, ...]:
    """Return the weight shape of ``template``, which is a function or its name.

    ``n_features`` applies only to `reuploading`, and defaults to ``n_qubits``.

    Examples
    --------
    >>> weight_shape(real_amplitudes, 5, n_layers=2)
    (3, 5)
    """
    family = getattr(template, "__name__", str(template))
    qubit_count = _arguments.check_count("the number of qubits", n_qubits, minimum=1)
    layer_count = _arguments.check_count("the number of layers", n_layers, minimum=1)
    if family != "reuploading":
        return tuple(Templates.get_ansatz_shape(family, qubit_count, layer_count))
    features = (
        qubit_count if n_features is None else _arguments.check_count("n_features", n_features, minimum=1)
    )
    return tuple(Templates.get_reuploading_shape(qubit_count, layer_count, features))


def _append_ansatz(
    family: str,
    circuit: Circuit,
    weights: Angles | None,
    qubits: Qubits | None,
    n_layers: SupportsIndex | None,
    name: str,
) -> Circuit:
    qubit_indices = _resolve_qubits(family, circuit, qubits)
    Templates.append_ansatz(
        circuit._native, family, _convert_weights(circuit, weights, n_layers, name), qubit_indices
    )
    return circuit


def _resolve_qubits(arg_name: str, circuit: Circuit, qubits: Qubits | None) -> list[int]:
    if not isinstance(circuit, Circuit):
        raise TypeError(f"the first argument of {arg_name} must be a kl.Circuit; got {circuit!r}")
    return _arguments.to_qubit_list(arg_name, range(circuit.n_qubits) if qubits is None else qubits)


def _convert_features(circuit: Circuit, x: Angles) -> list[_core.Expr]:
    features = np.asarray(x, object)
    if features.ndim != 1:
        raise ShapeError(
            f"the features must be one row, such as circuit.inputs(n); got shape {features.shape}"
        )
    return [to_native(feature, circuit._family) for feature in features]


def _convert_weights(
    circuit: Circuit, weights: Angles | None, n_layers: SupportsIndex | None, name: str
) -> tuple[str, int] | tuple[list[_core.Expr], list[int]]:
    if weights is None:
        if not isinstance(name, str):
            raise TypeError(f"the name of a weight group must be a string; got {name!r}")
        return name, _arguments.check_count(
            "the number of layers", 1 if n_layers is None else n_layers, minimum=1
        )
    if n_layers is not None:
        raise InvalidArgumentError(f"n_layers must be None when weights is set; got {n_layers}")
    array = np.asarray(weights, object)
    return [to_native(weight, circuit._family) for weight in array.flat], list(array.shape)
