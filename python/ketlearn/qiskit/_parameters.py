"""Qiskit's parameters and parameter expressions, as inputs, weights and expressions."""

import functools
import operator
from collections.abc import Iterable, Mapping
from typing import Any

import sympy
from qiskit.circuit import ForLoopOp, ParameterExpression

from ketlearn.circuit import Circuit
from ketlearn.errors import InvalidArgumentError
from ketlearn.expression import Expression

# The method of `Expression` for each SymPy function that Qiskit's expressions can contain.
_FUNCTIONS = {name: name for name in ("sin", "cos", "tan", "exp", "log", "sign")} | {
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "Abs": "__abs__",
    "conjugate": "__pos__",
}


def declare_symbols(
    result: Circuit, source: Any, inputs: Iterable[Any] | None, weights: Iterable[Any] | None
) -> dict[str, Expression]:
    """Declare the inputs and weights of ``result``, and return them by the names of Qiskit's parameters."""
    free_parameters = _find_free_parameters(source)
    parameters = [parameter for parameter in source.parameters if parameter in free_parameters]
    weights = None if weights is None else list(weights)
    if inputs is None:
        candidates = _exclude(parameters, weights or [])
        inputs = _extend_to_vector([candidate for candidate in candidates if candidate.name.startswith("x[")])
    inputs = list(inputs)
    if weights is None:
        weights = _extend_to_vector(_exclude(parameters, inputs))
    symbols = [*result.inputs(len(inputs)), *(result.weights(len(weights)) if weights else [])]
    by_name: dict[str, Expression] = {}
    for parameter, symbol in zip(inputs + weights, symbols, strict=True):
        if by_name.setdefault(parameter.name, symbol) is not symbol:
            raise InvalidArgumentError(f"inputs and weights must be distinct; got {parameter.name!r} twice")
    if missing := [parameter.name for parameter in parameters if parameter.name not in by_name]:
        raise InvalidArgumentError(f"each parameter must be among the inputs or the weights; got {missing}")
    return by_name


def has_free_parameters(values: Iterable[Any]) -> bool:
    """Return whether any of an operation's ``params`` is symbolic."""
    return any(isinstance(value, ParameterExpression) and value.parameters for value in values)


def convert_angle(angle: Any, symbols: Mapping[str, Expression]) -> Any:
    """Return a number or a ``ParameterExpression`` as a float or an `Expression` of ``symbols``."""
    if getattr(angle, "name", None) in symbols:
        return symbols[angle.name]
    if has_free_parameters([angle]):
        # SymPy takes symbols to be complex, and would otherwise rewrite `abs` by real and imaginary parts.
        with sympy.evaluate(False):
            expression = angle.sympify()
        return _convert_node(expression, symbols)
    if (value := complex(angle)).imag:
        raise InvalidArgumentError(f"an angle must be real; got {value}")
    return value.real


def _convert_node(node: Any, symbols: Mapping[str, Expression]) -> Any:
    if node.is_Symbol:
        if node.name not in symbols:
            raise InvalidArgumentError(
                f"a gate's definition may only use the circuit's parameters; got {node.name!r}"
            )
        return symbols[node.name]
    if node.is_number and node.is_real:
        return float(node)
    name = node.func.__name__
    if node.is_number or name not in ("Add", "Mul", "Pow", *_FUNCTIONS):
        raise InvalidArgumentError(f"an angle must be a real expression of parameters; got {node}")
    operands = [_convert_node(operand, symbols) for operand in node.args]
    if name in _FUNCTIONS:
        return getattr(operands[0], _FUNCTIONS[name])()
    return functools.reduce(getattr(operator, name.lower()), operands)


def _find_free_parameters(circuit: Any) -> set[Any]:
    """Return the parameters other than loop variables, which Qiskit 2.1 lists in ``circuit.parameters``."""
    if not circuit.has_control_flow_op():
        return set(circuit.parameters)
    free_parameters = set(getattr(circuit.global_phase, "parameters", ()))
    for instruction in circuit.data:
        operation = instruction.operation
        if instruction.is_control_flow():
            loop_variables = {operation.params[1]} if isinstance(operation, ForLoopOp) else set()
            free_parameters |= set().union(*map(_find_free_parameters, operation.blocks)) - loop_variables
        else:
            free_parameters.update(*(getattr(value, "parameters", ()) for value in instruction.params))
    return free_parameters


def _exclude(parameters: list[Any], excluded: list[Any]) -> list[Any]:
    excluded_set = set(excluded)
    return [parameter for parameter in parameters if parameter not in excluded_set]


def _extend_to_vector(parameters: list[Any]) -> list[Any]:
    """Return the ``ParameterVector`` that contains all ``parameters``, or else the parameters themselves."""
    vector = getattr(parameters[0], "vector", ()) if parameters else ()
    return list(vector) if set(parameters) <= set(vector) else parameters
