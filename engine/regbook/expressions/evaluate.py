"""The value of a tree, row by row."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from regbook.arrays import Numbers
from regbook.errors import refusal
from regbook.expressions.operations import OPERATIONS
from regbook.expressions.show import show
from regbook.expressions.stable import stabilize
from regbook.expressions.tree import Call, Name, Node, Number, Text


def evaluate(node: Node, values: Mapping[str, Numbers]) -> Numbers:
    """NaN is missing and truth is 1.0 or 0.0. A bare name gives its array itself, and constants give a float."""
    return values[node.name] if isinstance(node, Name) else evaluate_all((node,), values)[0]


def evaluate_all(nodes: Sequence[Node], values: Mapping[str, Numbers]) -> list[Numbers]:
    """Several expressions, such as a function and its derivatives, with each common part computed once."""
    return _program(tuple(map(_Identity, nodes))).run(values)


class _Identity:
    """Keys a cache by the object, as hashing a tree would take longer than evaluating it on a block of rows."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __hash__(self) -> int:
        return id(self.node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.node is self.node


_Step = tuple[Callable[..., Numbers] | Name | Number, tuple[int, ...]]


class _Program:
    """The distinct subtrees in the order of their evaluation. A step's operands are the numbers of earlier steps."""

    def __init__(self, nodes: list[Node]) -> None:
        self.steps: list[_Step] = []
        known: dict[Hashable, int] = {}
        self.results = [self._add(node, known) for node in nodes]
        last_uses = {
            operand: step for step, (_, operands) in enumerate(self.steps) for operand in operands
        }
        self.spent: list[list[int]] = [[] for _ in self.steps]
        for operand in last_uses.keys() - self.results:
            self.spent[last_uses[operand]].append(operand)

    def _add(self, node: Node, known: dict[Hashable, int]) -> int:
        if id(node) not in known:
            step: _Step
            if isinstance(node, Call) and node.function in OPERATIONS:
                step = (
                    OPERATIONS[node.function],
                    tuple([self._add(part, known) for part in node.arguments]),
                )
            elif isinstance(node, Call | Text):
                raise refusal(
                    f"{show(node)} cannot be used here.",
                    "Define a variable with 'from', and use that.",
                )
            else:
                step = node, ()
            if step not in known:
                known[step] = len(self.steps)
                self.steps.append(step)
            known[id(node)] = known[step]
        return known[id(node)]

    def run(self, values: Mapping[str, Numbers]) -> list[Numbers]:
        held: dict[int, Numbers] = {}
        with np.errstate(all="ignore"):
            for step, (action, operands) in enumerate(self.steps):
                if isinstance(action, Name):
                    held[step] = values[action.name]
                elif isinstance(action, Number):
                    held[step] = action.value
                else:
                    held[step] = action(*[held[operand] for operand in operands])
                for operand in self.spent[step]:
                    del held[operand]
        return [held[step] if np.ndim(held[step]) else float(held[step]) for step in self.results]


@lru_cache(maxsize=4096)
def _program(keys: tuple[_Identity, ...]) -> _Program:
    done: dict[int, Node] = {}
    return _Program([stabilize(key.node, done) for key in keys])
