"""The value of a tree, row by row."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from regbook.arrays import Numbers
from regbook.errors import refusal
from regbook.expressions.operations import OPERATIONS
from regbook.expressions.show import show
from regbook.expressions.stable import stabilize
from regbook.expressions.tree import Call, Name, Node, Number


def evaluate(node: Node, values: Mapping[str, Numbers]) -> Numbers:
    """An expression at these values of its names.

    NaN is missing, and truth is 1.0 or 0.0. A bare name gives its array itself, not a copy, and an
    expression in constants gives a float.
    """
    if isinstance(node, Name):
        return values[node.name]
    return evaluate_all((node,), values)[0]


def evaluate_all(nodes: Sequence[Node], values: Mapping[str, Numbers]) -> list[Numbers]:
    """Several expressions, such as a function and its derivatives, sharing their common parts."""
    return _program(tuple(map(_Identity, nodes))).run(values)


class _Identity:
    """Keys a cache by the object: hashing a tree takes longer than evaluating it on a block."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __hash__(self) -> int:
        return id(self.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.node is self.node


class _Step(NamedTuple):
    """A name, a constant, or an operation on the results of earlier steps."""

    action: Callable[..., Numbers] | Name | Number
    operands: tuple[int, ...] = ()


class _Program:
    """The distinct subtrees of some expressions, in the order of their evaluation."""

    def __init__(self, nodes: list[Node]) -> None:
        self.steps: dict[_Step, int] = {}  # each with its number
        visited: dict[int, int] = {}
        self.results = [self._add(node, visited) for node in nodes]

        # An array is dropped after the last step that reads it.
        last_reader = {}
        for step, number in self.steps.items():
            last_reader.update(dict.fromkeys(step.operands, number))
        self.spent: list[list[int]] = [[] for _ in self.steps]
        for operand in last_reader.keys() - self.results:
            self.spent[last_reader[operand]].append(operand)

    def _add(self, node: Node, visited: dict[int, int]) -> int:
        """The number of the node's step. `visited` has those of the objects already seen."""
        if id(node) in visited:
            return visited[id(node)]
        if isinstance(node, Name | Number):
            step = _Step(node)
        elif isinstance(node, Call) and node.function in OPERATIONS:
            operands = [self._add(argument, visited) for argument in node.arguments]
            step = _Step(OPERATIONS[node.function], tuple(operands))
        else:
            remedy = "Define a variable with 'from', and use that."
            raise refusal(f"{show(node)} cannot be used here.", remedy)
        visited[id(node)] = self.steps.setdefault(step, len(self.steps))
        return visited[id(node)]

    def run(self, values: Mapping[str, Numbers]) -> list[Numbers]:
        held: dict[int, Numbers] = {}
        with np.errstate(all="ignore"):
            for (action, operands), number in self.steps.items():
                if isinstance(action, Name):
                    held[number] = values[action.name]
                elif isinstance(action, Number):
                    held[number] = action.value
                else:
                    held[number] = action(*[held[operand] for operand in operands])
                for operand in self.spent[number]:
                    del held[operand]
        results = [held[number] for number in self.results]
        return [result if np.ndim(result) else float(result) for result in results]


@lru_cache(maxsize=4096)
def _program(keys: tuple[_Identity, ...]) -> _Program:
    rewritten: dict[int, Node] = {}
    return _Program([stabilize(key.node, rewritten) for key in keys])
