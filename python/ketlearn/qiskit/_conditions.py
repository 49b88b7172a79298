"""The condition of an ``if_test``, as disjoint conjunctions of bit values."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from ketlearn.errors import InvalidArgumentError

# The required value of each classical bit, by index.
Conjunction: TypeAlias = dict[int, int]

# The disjoint conjunctions under which a condition is true, and those under which it is false.
Branches: TypeAlias = tuple[list[Conjunction], list[Conjunction]]

_Op = expr.Binary.Op


def expand_condition(condition: Any, bit_indices: Mapping[Any, int]) -> Branches:
    """Return the branches of a ``(bit or register, value)`` pair or of a classical expression."""
    match condition:
        case (Clbit() as bit, value):
            return _compare([bit_indices[bit]], int(value))
        case (ClassicalRegister() as register, value):
            return _compare([bit_indices[bit] for bit in register], int(value))
        case expr.Value():
            return ([{}], []) if condition.value else ([], [{}])
        case expr.Var(var=Clbit() | ClassicalRegister() as source):
            return _negate(expand_condition((source, 0), bit_indices))
        case expr.Index(target=expr.Var(var=ClassicalRegister() as register), index=expr.Value(value=index)):
            return expand_condition((register[index], 1), bit_indices)
        case expr.Cast(type=types.Bool()):
            return expand_condition(condition.operand, bit_indices)
        case expr.Unary(type=types.Bool()):
            return _negate(expand_condition(condition.operand, bit_indices))
        case expr.Binary(left=expr.Expr(type=types.Bool())):
            left, right = (
                expand_condition(operand, bit_indices) for operand in (condition.left, condition.right)
            )
            return _combine(condition.op, left, right)
        case (
            expr.Binary(left=expr.Var(var=ClassicalRegister() as register), right=expr.Value(value=value))
            | expr.Binary(left=expr.Value(value=value), right=expr.Var(var=ClassicalRegister() as register))
        ) if condition.op in (_Op.EQUAL, _Op.NOT_EQUAL):
            is_equal = expand_condition((register, value), bit_indices)
            return is_equal if condition.op == _Op.EQUAL else _negate(is_equal)
    raise InvalidArgumentError(
        "the condition of an if_test must be a Boolean expression of classical bits and of registers "
        f"compared with constants by == or !=; got {condition}"
    )


def intersect(left: list[Conjunction], right: list[Conjunction]) -> list[Conjunction]:
    """Return each satisfiable combination of a conjunction of ``left`` and one of ``right``."""
    return [a | b for a in left for b in right if all(a[bit] == b[bit] for bit in a.keys() & b.keys())]


def _compare(bits: list[int], value: int) -> Branches:
    if value >> len(bits):
        return [], [{}]
    expected = [(bit, value >> index & 1) for index, bit in enumerate(bits)]
    # An unequal value differs at its first bit, or matches that and differs at its second, and so on.
    mismatch_conjunctions = [
        dict(expected[:index]) | {bit: 1 - digit} for index, (bit, digit) in enumerate(expected)
    ]
    return [dict(expected)], mismatch_conjunctions


def _negate(branches: Branches) -> Branches:
    return branches[1], branches[0]


def _combine(operator: Any, left: Branches, right: Branches) -> Branches:
    if operator in (_Op.LOGIC_OR, _Op.BIT_OR):
        return _negate(_combine(_Op.LOGIC_AND, _negate(left), _negate(right)))
    both_true, only_left_true = intersect(left[0], right[0]), intersect(left[0], right[1])
    if operator in (_Op.LOGIC_AND, _Op.BIT_AND):
        return both_true, left[1] + only_left_true
    is_equal = both_true + intersect(left[1], right[1]), only_left_true + intersect(left[1], right[0])
    # The other operators on Booleans are != and ^.
    return is_equal if operator == _Op.EQUAL else _negate(is_equal)
