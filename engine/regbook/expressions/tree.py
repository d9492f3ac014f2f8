"""Expressions as trees of four kinds of node."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

# Functions that summarize many rows, each with the number of its arguments before the group.
STATISTICS = {"mean": 1, "sd": 1, "sum": 1, "quantile": 2, "count": 0}


@dataclass(frozen=True)
class Number:
    """A constant. True and false are 1 and 0."""

    value: float


@dataclass(frozen=True)
class Text:
    """A quoted level or date. Binding it to data turns it into a number."""

    value: str


@dataclass(frozen=True)
class Name:
    """A variable, a coefficient or a parameter."""

    name: str


@dataclass(frozen=True)
class Call:
    """A named function or an operator, applied to its arguments.

    The operators are `+ - * / ^ neg == != < <= > >= and or not in`.
    """

    function: str
    arguments: tuple["Node", ...]


Node = Number | Text | Name | Call


def call(function: str, *arguments: Node) -> Call:
    """A `Call`, without the brackets around its arguments."""
    return Call(function, arguments)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, from left to right, with each call before its arguments."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Call):
            pending.extend(reversed(node.arguments))


def names(node: Node) -> tuple[str, ...]:
    """The names that an expression uses, in order of first use."""
    if isinstance(node, Name):
        return (node.name,)
    return tuple({part.name: None for part in walk(node) if isinstance(part, Name)})


def functions(node: Node) -> set[str]:
    """The functions and operators that an expression uses."""
    return {part.function for part in walk(node) if isinstance(part, Call)}


def has_group(statistic: Call) -> bool:
    """Whether a statistic is taken within groups, as `mean(x, firm)` is. The group comes last."""
    return len(statistic.arguments) > STATISTICS[statistic.function]


def statistics(node: Node) -> Iterator[Call]:
    """The calls in an expression that summarize many rows."""
    for part in walk(node):
        if isinstance(part, Call) and part.function in STATISTICS:
            yield part


def grouped_statistics(node: Node) -> Iterator[Call]:
    """The statistics that differ by group, and so are variables. The others are constants."""
    return filter(has_group, statistics(node))


def substitute(node: Node, replacements: Mapping[str, Node]) -> Node:
    """The expression with these names replaced."""
    if isinstance(node, Name):
        return replacements.get(node.name, node)
    if isinstance(node, Call):
        arguments = [substitute(argument, replacements) for argument in node.arguments]
        return call(node.function, *arguments)
    return node


def depth(node: Node) -> int:
    """How many operations nest, counted without recursion so that any tree can be measured."""
    count = 0
    level = [node]
    while calls := [part for part in level if isinstance(part, Call)]:
        count += 1
        level = [argument for parent in calls for argument in parent.arguments]
    return count
