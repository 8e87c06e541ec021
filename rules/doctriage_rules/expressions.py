"""A parsed expression. Each $name is written out, and each term knows the fields it is sought in."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

Fields = tuple[str, ...]
Unit = Literal["sentence", "paragraph"]

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@dataclass(frozen=True, slots=True)
class Term:
    """A word or phrase. `symbols` is empty, or holds what must stand before, between and after the words."""

    fields: Fields
    words: tuple[str, ...]
    mode: Literal["plain", "stem", "exact"] = "plain"
    symbols: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Regex:
    fields: Fields
    pattern: str


@dataclass(frozen=True, slots=True)
class Or:
    parts: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class And:
    parts: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class AtLeast:
    parts: tuple["Expression", ...]
    minimum: int


@dataclass(frozen=True, slots=True)
class Not:
    part: "Expression"


@dataclass(frozen=True, slots=True)
class Near:
    left: "Expression"
    right: "Expression"
    distance: int
    ordered: bool


@dataclass(frozen=True, slots=True)
class Outside:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True, slots=True)
class Within:
    part: "Expression"
    unit: Unit


@dataclass(frozen=True, slots=True)
class Count:
    part: "Expression"
    comparison: str
    number: float


@dataclass(frozen=True, slots=True)
class Weight:
    term: Term
    comparison: str
    number: float


@dataclass(frozen=True, slots=True)
class Compare:
    field: str
    comparison: str
    value: str


Leaf = Term | Regex
Expression = Leaf | Or | And | AtLeast | Not | Near | Outside | Within | Count | Weight | Compare


def children(expression: Expression) -> tuple[Expression, ...]:
    match expression:
        case Term() | Regex() | Compare():
            return ()
        case Or() | And() | AtLeast():
            return expression.parts
        case Not() | Within() | Count():
            return (expression.part,)
        case Near() | Outside():
            return (expression.left, expression.right)
        case Weight():
            return (expression.term,)


def walk(expression: Expression) -> Iterator[tuple[Expression, int]]:
    """Every part of an expression, with its depth."""
    pending = [(expression, 0)]
    while pending:
        part, depth = pending.pop()
        yield part, depth
        pending.extend((child, depth + 1) for child in children(part))


def flatten(expression: Expression, kind: type[Or] | type[And]) -> Iterator[Expression]:
    """The operands of a run of `or`, or of `and`, however it is bracketed."""
    if isinstance(expression, kind):
        for part in children(expression):
            yield from flatten(part, kind)
    else:
        yield expression
