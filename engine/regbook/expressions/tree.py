"""Expressions as trees of four kinds of node."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    value: float


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Call:
    """An operator (`+ - * / ^ neg == != < <= > >= and or not in`) or a named function, applied to its arguments."""

    function: str
    arguments: tuple["Node", ...]


Node = Number | Text | Name | Call


def call(function: str, *arguments: Node) -> Call:
    return Call(function, arguments)


def names(node: Node) -> tuple[str, ...]:
    """The names that an expression uses, in order of first use."""
    if isinstance(node, Call):
        return tuple(dict.fromkeys(name for argument in node.arguments for name in names(argument)))
    return (node.name,) if isinstance(node, Name) else ()


def functions(node: Node) -> set[str]:
    return (
        {node.function}.union(*map(functions, node.arguments)) if isinstance(node, Call) else set()
    )


def substitute(node: Node, replacements: Mapping[str, Node]) -> Node:
    if isinstance(node, Call):
        return Call(
            node.function, tuple(substitute(argument, replacements) for argument in node.arguments)
        )
    return replacements.get(node.name, node) if isinstance(node, Name) else node


def depth(node: Node) -> int:
    """How many operations nest, counted without recursion so that any tree can be measured."""
    level, count = [node], 0
    while level := [
        argument for parent in level if isinstance(parent, Call) for argument in parent.arguments
    ]:
        count += 1
    return count
